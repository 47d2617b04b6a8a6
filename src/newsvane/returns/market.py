"""Returns laid out by trading day and ticker, so that a million look-ups are one array operation."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Mask
from newsvane.core.calendar import GRACE, TradingCalendar
from newsvane.core.universe import Universe
from newsvane.returns.daily import Basis, DailyReturns, issuers

LOOKBACK = 20
"""Trading days of history behind momentum, volatility and the like."""
_REACH = 3  # news further than this from any price has no return at any horizon
_MARGIN = LOOKBACK + 5


@dataclass(frozen=True)
class Market:
    """Tables of one line per trading day and one column per ticker and issuer, NaN where unknown."""

    returns: DailyReturns
    days: pl.Series
    securities: pl.DataFrame
    """`column`, `ticker`, `issuer` and `sector`."""
    tables: dict[str, Floats]
    """The value columns of `DailyReturns.frame`."""

    @staticmethod
    def around(news: pl.DataFrame, returns: DailyReturns, universe: Universe | None = None) -> Market:
        """Lay out the tickers and dates that rows with `ticker` and `published` can reach."""
        sessions = returns.calendar.sessions["day"]
        priced = returns.frame["session"].to_numpy()
        dates = news.select(first=pl.col("published").min(), last=pl.col("published").max()).to_numpy()[0]
        span = np.clip(np.searchsorted(sessions.to_numpy(), dates.astype("datetime64[D]")), priced.min(), priced.max())
        first, last = max(int(span[0]) - _MARGIN, 0), min(int(span[1]) + _MARGIN, len(sessions) - 1)
        rows = returns.frame.filter(pl.col("session").is_between(first, last))
        securities = _securities(rows.join(news.select("ticker").unique(), on="ticker", how="semi"), universe)
        rows = rows.join(securities, on=["ticker", "issuer"])
        place = rows["session"].to_numpy() - first, rows["column"].to_numpy()
        tables: dict[str, Floats] = {}
        for name in ("raw", "excess", "open_raw", "open_excess", "turnover"):
            tables[name] = np.full((last - first + 1, securities.height), np.nan)
            tables[name][place] = rows[name].to_numpy()
        return Market(returns, sessions[first : last + 1], securities, tables)

    @property
    def calendar(self) -> TradingCalendar:
        return self.returns.calendar

    @property
    def width(self) -> int:
        return self.securities.height

    def table(self, basis: Basis, open_to_close: bool = False) -> Floats:
        return self.tables[f"open_{basis}" if open_to_close else basis]

    def locate(self, news: pl.DataFrame) -> pl.DataFrame:
        """Place dated rows on the calendar and add their `column` and lines, which are null beyond the prices.

        `line` is that of the row's day and `tradable_line` that of its tradable day. `graced_line` is its day had it
        been published 15 minutes later.
        """
        placed = self.calendar.place(news)
        later = news.select(
            pl.col("published") + pl.when(pl.col("precision") == "exact").then(GRACE).otherwise(GRACE * 0), "precision"
        )
        holder = issuers(news.select("ticker", date=pl.col("published").dt.date()), "date", self.returns.handovers)
        keys = news.select("ticker", issuer=holder)
        return placed.with_columns(
            column=keys.join(self.securities, on=["ticker", "issuer"], how="left", maintain_order="left")["column"],
            line=self._lines(placed["day"]),
            tradable_line=self._lines(placed["tradable_day"]),
            graced_line=self._lines(self.calendar.place(later)["day"]),
        )

    def _lines(self, days: pl.Series) -> pl.Series:
        lines = self.days.search_sorted(days).cast(pl.Int32)
        edge = _MARGIN - 2 * _REACH
        return lines.set(days.is_null() | (lines < edge) | (lines >= len(self.days) - edge), None)


def _securities(rows: pl.DataFrame, universe: Universe | None) -> pl.DataFrame:
    sectors = {company.ticker: company.sector for company in (universe.companies if universe else ())}
    securities = rows.select("ticker", "issuer").unique().sort("ticker", "issuer")
    return securities.with_columns(
        column=pl.int_range(pl.len(), dtype=pl.Int32),
        sector=pl.Series([sectors.get(ticker) for ticker in securities["ticker"]], dtype=pl.String),
    )


def trailing_mean(table: Floats, days: int = LOOKBACK) -> Floats:
    """The mean of the known values over so many lines before each line; NaN unless half of them are known."""
    known = np.isfinite(table)
    totals, counts = (_trailing_sum(values, days) for values in (np.where(known, table, 0.0), known))
    return totals / np.where(2 * counts >= days, counts, np.nan)


def _trailing_sum(table: Floats | Mask, days: int) -> Floats:
    running = np.zeros((len(table) + days, table.shape[1]))
    np.cumsum(table[:-1], axis=0, out=running[days + 1 :])
    return running[days:] - running[:-days]

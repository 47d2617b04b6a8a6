"""Each asset's daily log returns beyond a benchmark, and what could be known of them before a given session."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.core.calendar import DEFAULT_EXCHANGE, TradingCalendar
from newsvane.core.universe import Universe
from newsvane.returns.checks import across_known_split
from newsvane.returns.daily import MARKET_TICKER, daily_returns

VOLATILITY_DAYS: Final = 20
FEWEST_DAYS: Final = 10
# Above the rounding of an adjusted close in cents, and below most dividends.
MATERIAL_ADJUSTMENT: Final = 0.002
_CHANGED_BASIS: Final = np.log(1.15)
_ROUNDING: Final = 1e-12


@dataclass(frozen=True)
class Market:
    """The prices that reactions are measured on. Either frame may be missing."""

    prices: pl.DataFrame | None = None
    """`schemas.PRICES`, one row per ticker and date, with optional `split`."""
    bars: pl.DataFrame | None = None
    """`ticker`, `start` (UTC) and `close` of one-minute bars."""
    exchange: str = DEFAULT_EXCHANGE
    benchmark: str = MARKET_TICKER
    universe: Universe | None = None

    def holds(self, ticker: str) -> bool:
        return any(frame is not None and ticker in frame["ticker"] for frame in (self.prices, self.bars))


class DailyHistory:
    """Tables with one line per asset and one column per session. The benchmark is the first of `tickers`.

    A day that the daily prices lack takes its return from `bar_closes`, the log closes of the minute bars.
    """

    def __init__(self, market: Market, tickers: pl.Series, calendar: TradingCalendar, bar_closes: Floats) -> None:
        quoted, checked, adjusted, factor, split = _tables(market, tickers, calendar)
        from_bars = _steps(bar_closes)
        self._quoted = _beyond_benchmark(np.where(np.isnan(quoted), from_bars, quoted))
        self._checked = _beyond_benchmark(np.where(np.isnan(quoted), from_bars, checked))
        self._adjustments = np.cumsum((np.abs(_steps(factor)) > MATERIAL_ADJUSTMENT) | (np.abs(split) > 0), axis=1)
        self._bar_basis = bar_closes - adjusted

    def over(self, assets: Ints, sessions: Ints) -> Floats:
        """The close-to-close return of each session, NaN where a price check set it aside."""
        return self._checked[assets, sessions]

    def before(self, assets: Ints, sessions: Ints) -> Floats:
        """The return of the session before. It is as quoted, since the price checks look one day ahead."""
        return self._quoted[assets, sessions - 1]

    def volatility(self, assets: Ints, sessions: Ints) -> Floats:
        """The sample standard deviation over the sessions before; NaN with too few returns or none that differ."""
        earlier = self._checked[assets[:, None], sessions[:, None] - np.arange(2, VOLATILITY_DAYS + 1)]
        returns = np.column_stack([self.before(assets, sessions), earlier])
        enough = np.isfinite(returns).sum(axis=1) >= FEWEST_DAYS
        deviation = np.full(len(assets), np.nan)
        deviation[enough] = np.nanstd(returns[enough], axis=1, ddof=1)
        return np.where(deviation > _ROUNDING, deviation, np.nan)

    def adjusted_between(self, assets: Ints, first: Ints, last: Ints) -> Mask:
        """Whether a split or a material dividend took effect after session `first` and by session `last`."""
        return np.asarray(self._adjustments[assets, last] > self._adjustments[assets, first])

    def bars_rebased_between(self, assets: Ints, first: Ints, last: Ints) -> Mask:
        """Whether the minute bars jump against the adjusted closes, as unadjusted bars do at a split."""
        return np.asarray(np.abs(self._bar_basis[assets, last] - self._bar_basis[assets, first]) > _CHANGED_BASIS)


def _tables(market: Market, tickers: pl.Series, calendar: TradingCalendar) -> Floats:
    """Logs of growth as quoted and as checked, the adjusted close, the adjustment factor and the split ratio."""
    tables = np.full((5, len(tickers), calendar.sessions.height), np.nan)
    if market.prices is None or market.prices.is_empty():
        return tables
    checked = daily_returns(market.prices, market.universe, market.exchange).frame.select("ticker", "day", "raw")
    rows = (
        market.prices.rename({"date": "day"})
        .join(tickers.to_frame("ticker").with_row_index("asset"), on="ticker")
        .join(calendar.sessions.select("day").with_row_index("session"), on="day")
        .join(checked, on=["ticker", "day"], how="left")
        .sort("asset", "session")
    )
    adjusted = pl.col("adj_close")
    split = pl.col("split") if "split" in rows.columns else pl.lit(None, pl.Float64)
    follows = (pl.col("asset").diff() == 0) & (pl.col("session").diff() == 1)
    logs = rows.select(
        quoted=across_known_split(pl.when(follows).then(adjusted / adjusted.shift()), split),
        checked=pl.col("raw") + 1,
        adjusted=adjusted,
        factor=adjusted / pl.col("close"),
        split=split,
    ).select(pl.all().log())
    values = logs.to_numpy().T
    tables[:, rows["asset"].to_numpy(), rows["session"].to_numpy()] = np.where(np.isfinite(values), values, np.nan)
    return tables


def _steps(levels: Floats) -> Floats:
    return np.diff(levels, axis=1, prepend=np.nan)


def _beyond_benchmark(returns: Floats) -> Floats:
    beyond: Floats = returns - returns[0]
    return beyond

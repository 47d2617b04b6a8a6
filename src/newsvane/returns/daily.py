"""Daily returns from prices, as fractions. Nothing is filled or clipped: a missing price gives a missing return."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Final, Literal, cast

import numpy as np
import polars as pl

from newsvane.core.calendar import DEFAULT_EXCHANGE, TradingCalendar
from newsvane.core.errors import InputError
from newsvane.core.schemas import PRICES, conform, tally
from newsvane.core.universe import Universe
from newsvane.returns import checks

Basis = Literal["raw", "excess"]
BASES: Final[tuple[Basis, ...]] = ("raw", "excess")
# Trading days from the headline's day; `tradable` counts from its tradable day and runs open to close.
HORIZONS: Final = {"previous": -1, "same": 0, "next": 1, "second": 2, "tradable": 0}
MARKET_TICKER = "SPY"
CLOSED = "not a trading day"
FILLED = "a copy of the day before"
OTHER_STOCKS = "mean of the other stocks"


@dataclass(frozen=True)
class DailyReturns:
    """Returns by ticker and trading day, with what was found wrong in the prices."""

    frame: pl.DataFrame
    """`ticker`, `day`, `session` (its place in the calendar), `issuer`, close-to-close `raw` and `excess`,
    open-to-close `open_raw` and `open_excess`, and `turnover` (close times volume)."""
    calendar: TradingCalendar
    benchmark: str | None
    """SPY, the mean of the other stocks, or None for a lone stock."""
    open_benchmark: str | None
    """The same for open-to-close returns. It differs when SPY has no opens."""
    flags: pl.DataFrame
    """`ticker`, `day`, `move`, `finding`, `same_as` (whose quote it equals) and `set_aside`."""
    read: int
    dropped: dict[str, int]
    """Price rows left out, by reason."""
    handovers: pl.DataFrame
    """The dates on which a ticker starts or stops belonging to an issuer."""

    def at(self, rows: pl.DataFrame, offset: int = 0, column: str = "raw", day: str = "day") -> pl.Series:
        """For rows with `ticker` and a trading day, the column's value `offset` trading days on; null if unknown."""
        sessions = self.calendar.sessions.select(pl.col("day").alias(day), session=pl.int_range(pl.len()) + offset)
        wanted = rows.select("ticker", day, issuer=issuers(rows, day, self.handovers))
        wanted = wanted.join(sessions, on=day, how="left", maintain_order="left")
        keys = ["ticker", "issuer", "session"]
        return wanted.join(self.frame.select(*keys, column), on=keys, how="left", maintain_order="left")[column]

    def horizon(self, placed: pl.DataFrame, horizon: str, basis: Basis = "raw") -> pl.Series:
        """The return at a named horizon, for rows that `TradingCalendar.place` has dated."""
        if horizon == "tradable":
            return self.at(placed, 0, f"open_{basis}", "tradable_day")
        return self.at(placed, HORIZONS[horizon], basis)


def daily_returns(
    prices: pl.DataFrame, universe: Universe | None = None, exchange: str = DEFAULT_EXCHANGE
) -> DailyReturns:
    """Returns from `schemas.PRICES`, with optional `split` (new shares per old) and `fetch` (later is greater).

    Both ends of a return come from one fetch, the latest that has both, and from one issuer of the universe.
    """
    prices = conform(prices, pl.Schema([*PRICES.items(), ("split", pl.Float64)])).rename({"date": "day"})
    if prices["day"].null_count() == prices.height:
        raise InputError("There are no prices. Give daily closes with a ticker and a date.")
    calendar = TradingCalendar.covering(cast(date, prices["day"].min()), cast(date, prices["day"].max()), exchange)
    handovers = _handovers(universe)
    usable, dropped = _usable(prices, calendar)
    if usable.is_empty():
        raise InputError(f"No price is above zero and dated on a trading day of {exchange}. Check --exchange.")
    steps = _checked_steps(usable.with_columns(issuer=issuers(usable, "day", handovers)))
    latest = _latest(steps)
    (excess, benchmark), (open_excess, open_benchmark) = _excess(latest, "raw"), _excess(latest, "open_raw")
    frame = latest.drop("move", "finding", "same_as").with_columns(open_excess=open_excess, excess=excess)
    flags = latest.filter(pl.col("finding").is_not_null()).select(
        "ticker", "day", "move", "finding", "same_as", set_aside=pl.col("finding").is_in(checks.SET_ASIDE)
    )
    return DailyReturns(frame, calendar, benchmark, open_benchmark, flags, prices.height, dropped, handovers)


def issuers(rows: pl.DataFrame, column: str, handovers: pl.DataFrame) -> pl.Series:
    """Which holder of each row's ticker its date falls under, counted from 0."""
    passed = rows.select("ticker", when=column).with_row_index("at").join(handovers, on="ticker")
    at = passed.filter(pl.col("when") >= pl.col("since"))["at"].to_numpy()
    return pl.Series("issuer", np.bincount(at, minlength=rows.height), dtype=pl.Int32)


def _handovers(universe: Universe | None) -> pl.DataFrame:
    companies = universe.companies if universe else ()
    starts = {(company.ticker, company.valid_from) for company in companies if company.valid_from}
    ends = {(c.ticker, c.valid_to + timedelta(days=1)) for c in companies if c.valid_to and c.valid_to < date.max}
    return pl.DataFrame(sorted(starts | ends), {"ticker": pl.String, "since": pl.Date}, orient="row")


def _usable(prices: pl.DataFrame, calendar: TradingCalendar) -> tuple[pl.DataFrame, dict[str, int]]:
    quotes = pl.col("open", "close", "adj_close")
    sessions = calendar.sessions.select("day", session=pl.int_range(pl.len()))
    if "fetch" not in prices.columns:
        prices = prices.with_columns(fetch=0)
    rows = prices.with_columns(pl.when(quotes.is_finite() & (quotes > 0)).then(quotes))
    rows = rows.join(sessions, on="day", how="left").with_columns(
        fault=pl.when(pl.col("session").is_null())
        .then(pl.lit(CLOSED))
        .when(pl.col("adj_close").is_null())
        .then(pl.lit("no close above zero"))
    )
    series = rows.filter(pl.col("fault").is_null()).sort("ticker", "fetch", "session")
    series = series.with_columns(fault=pl.when(checks.carried_forward()).then(pl.lit(FILLED)))
    return series.filter(pl.col("fault").is_null()).drop("fault"), tally(rows["fault"]) | tally(series["fault"])


def _checked_steps(prices: pl.DataFrame) -> pl.DataFrame:
    """Each row's returns within its own fetch, null where a check set a price aside."""
    same_series = pl.all_horizontal(pl.col(key) == pl.col(key).shift() for key in ("ticker", "fetch", "issuer"))
    growth = pl.when(same_series & (pl.col("session").diff() == 1)).then(
        pl.col("adj_close") / pl.col("adj_close").shift()
    )
    steps = prices.with_columns(growth=checks.across_known_split(growth, pl.col("split")))
    steps = steps.with_columns(same_as=checks.swapped_quotes(steps), move=pl.col("growth") - 1)
    swapped, split = pl.col("same_as").is_not_null(), checks.looks_like_split()
    after_swapped = swapped.shift(fill_value=False)
    steps = steps.with_columns(
        raw=pl.when(~swapped & ~after_swapped & ~split).then("move"),
        open_raw=pl.when(~swapped).then(pl.col("close") / pl.col("open") - 1),
        turnover=pl.when(~swapped).then(pl.col("close") * pl.col("volume")),
        finding=pl.when(swapped)
        .then(pl.lit(checks.SWAPPED))
        .when(split & ~after_swapped)
        .then(pl.lit(checks.UNADJUSTED_SPLIT))
        .when((pl.col("move").abs() > checks.REVIEW_BEYOND) & ~after_swapped)
        .then(pl.lit(checks.LARGE_MOVE)),
    )
    wild_open = pl.col("finding").is_null() & (pl.col("open_raw").abs() > checks.REVIEW_BEYOND)
    steps = steps.with_columns(
        move=pl.when(wild_open).then("open_raw").otherwise("move"),
        finding=pl.when(wild_open).then(pl.lit(checks.LARGE_SESSION)).otherwise("finding"),
    )
    return _without_unusable_opens(steps)


def _without_unusable_opens(steps: pl.DataFrame) -> pl.DataFrame:
    """Each such ticker is flagged once, on its first day."""
    faults = checks.unusable_opens(steps)
    if faults.is_empty():
        return steps
    faulty = pl.col("fault").is_not_null()
    first = faulty & pl.col("ticker").is_first_distinct()
    other = pl.when(~faulty | (pl.col("finding") != checks.LARGE_SESSION)).then("finding")
    return steps.join(faults, on="ticker", how="left", maintain_order="left").with_columns(
        open_raw=pl.when(~faulty).then("open_raw"),
        move=pl.when(first).then("by").otherwise("move"),
        finding=pl.when(first).then("fault").otherwise(other),
    )


def _latest(steps: pl.DataFrame) -> pl.DataFrame:
    """One row per ticker and day. A fault in a fetch that a later one has corrected is no longer flagged."""
    keys = ("ticker", "day", "session", "issuer")
    values, findings = ("raw", "open_raw", "turnover"), ("move", "finding", "same_as")
    if steps["fetch"].n_unique() == 1:
        return steps.select(*keys, *values, *findings)
    newest = pl.col(values).last(ignore_nulls=True), pl.col(findings).filter(pl.col("move").is_not_null()).last()
    return steps.group_by(keys).agg(*newest).sort("ticker", "session")


def _excess(frame: pl.DataFrame, column: str) -> tuple[pl.Series, str | None]:
    """A column of returns less the benchmark's, and which benchmark that is."""
    is_market = (frame["ticker"] == MARKET_TICKER).to_numpy()
    session, values = frame["session"].to_numpy(), frame[column].to_numpy()
    known = np.isfinite(values)
    has_market = np.isin(session[known & is_market], session[known & ~is_market]).any()
    members = known & is_market if has_market else known
    own = np.where(members, values, 0.0)
    # A stock is never part of its own benchmark. bincount adds in row order, so results repeat exactly.
    total, count = np.bincount(session, own)[session] - own, np.bincount(session, members)[session] - members
    beyond = values - total / np.where(count > 0, count, np.nan)
    benchmark = None if np.isnan(beyond).all() else MARKET_TICKER if has_market else OTHER_STOCKS
    return pl.Series(beyond, nan_to_null=True), benchmark

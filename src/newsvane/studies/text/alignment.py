"""Which return a headline is judged by. A document's label always comes from the trading day after its `day`."""

from typing import Literal

import polars as pl

from newsvane.core.calendar import SURELY_PUBLIC, TradingCalendar
from newsvane.returns.daily import DailyReturns

Alignment = Literal["as dated", "from the close", "from the open"]
"""The paper's, from the close of the headline's own day; or from the first close or open after it was surely public."""

IS_BARE_DATE = pl.col("precision") == "date"
# Too few to move an edge by more than about a point.
HARMLESS_SHARE = 0.01


def bare_date_share(headlines: pl.DataFrame) -> float:
    """The share of the dated headlines that have no time of day."""
    return headlines.select(IS_BARE_DATE.filter(pl.col("published").is_not_null()).mean()).item() or 0.0


def safe_alignment(headlines: pl.DataFrame, returns: DailyReturns) -> Alignment:
    """A bare date is safe by the next morning, so with opening prices the next day need not be given up."""
    sessions, days = returns.frame.select((pl.col("open_raw", "raw") != 0).sum()).row(0)
    return "from the open" if bare_date_share(headlines) > 0.5 and 2 * sessions > days else "from the close"


def aligned_days(headlines: pl.DataFrame, calendar: TradingCalendar, alignment: Alignment) -> pl.Series:
    """Each headline's `day`; null when it is undated or past the calendar."""
    times = headlines.select("published", "precision")
    if alignment == "from the close":
        times = times.select(published=SURELY_PUBLIC, precision=pl.lit("exact"))
    placed, days = calendar.place(times), calendar.sessions["day"]
    if alignment == "from the open":
        return placed["tradable_day"].replace_strict(days, days.shift(), default=None).alias("day")
    return placed["day"]


def return_starts(calendar: TradingCalendar, alignment: Alignment) -> pl.DataFrame:
    """For each `day`, the moment at which its documents' return starts."""
    return calendar.sessions.select("day", start=pl.col("open").shift(-1) if alignment == "from the open" else "close")

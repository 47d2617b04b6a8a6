"""When a filing became public, and how surely that is known."""

from datetime import time
from typing import Final

import polars as pl

from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import UTC_TIME

EDGAR_ZONE: Final = "America/New_York"


def from_new_york(clock: pl.Expr) -> pl.Expr:
    """The instant of a New York clock reading. EDGAR is shut in the hour that the clocks skip or repeat."""
    return clock.dt.replace_time_zone(EDGAR_ZONE, ambiguous="latest", non_existent="null").cast(UTC_TIME)


def is_midnight(moment: pl.Expr) -> pl.Expr:
    """Old filings carry midnight, in UTC or in New York, for want of a time."""
    return (moment.dt.time() == time()) | (moment.dt.convert_time_zone(EDGAR_ZONE).dt.time() == time())


def time_columns(header: pl.Expr, stamp: pl.Expr, filed: pl.Expr) -> dict[str, pl.Expr]:
    """The time columns of a filing from its header's New York clock, else its index stamp, both without a zone.

    The index marks every stamp Z, but some are New York time, and which ones changes from fetch to fetch.
    """
    as_utc = stamp.dt.replace_time_zone("UTC")
    as_new_york = pl.coalesce(from_new_york(stamp), as_utc)
    certain, stamped = from_new_york(header), stamp.is_not_null() & ~is_midnight(as_utc)
    return {
        "accepted": pl.coalesce(certain, pl.when(stamped).then(as_new_york)),
        "accepted_earliest": pl.coalesce(certain, pl.when(stamped).then(as_utc)),
        "time_uncertain": certain.is_null(),
        "time_source": pl.when(certain.is_not_null())
        .then(pl.lit("header"))
        .when(stamped)
        .then(pl.lit("index"))
        .when(filed.is_not_null())
        .then(pl.lit("date"))
        .otherwise(pl.lit("none")),
    }


def date_filings(filings: pl.DataFrame) -> pl.DataFrame:
    """Add `published` and `precision` as a headline has them, from the latest moment that a filing may have."""
    return filings.with_columns(
        published=pl.coalesce("accepted", pl.col("filed").cast(UTC_TIME)),
        precision=pl.when(pl.col("accepted").is_null()).then(pl.lit("date")).otherwise(pl.lit("exact")),
    )


def place_filings(filings: pl.DataFrame, calendar: TradingCalendar) -> pl.DataFrame:
    """Add `published`, `precision`, `day`, `tradable_day` and `bucket`.

    `day` is null when a close may lie between the earliest and the latest time, as it always may with a bare date.
    `tradable_day` follows the latest, so it is safe either way.
    """
    placed = calendar.place(date_filings(filings))
    earliest = calendar.place(filings.select(published="accepted_earliest").with_columns(precision=pl.lit("exact")))
    return placed.with_columns(
        day=pl.when(pl.col("day") == earliest["day"]).then("day"),
        bucket=pl.when("time_uncertain").then(pl.lit("unknown")).otherwise("bucket"),
    )

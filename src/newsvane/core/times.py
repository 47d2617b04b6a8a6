"""A column of dates or times, and how much of each can be trusted."""

from dataclasses import replace
from datetime import date, time

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.schemas import UTC_TIME
from newsvane.core.stamps import read_stamps
from newsvane.core.tables import Table
from newsvane.core.zones import PACIFIC, ZONE_WORDS, asked_zone, in_utc, named_zone, row_zones

MIDNIGHT = r"[ T]00:00:00\S*$"
# Excel keeps a time of day as a moment of its day zero.
_DAY_ZERO = r"^(?:1899-12-3[01]|1900-01-01|1904-01-01)[ T]"


def read_times(table: Table, column: str, need_zone: bool = True, placeholders: bool = True) -> pl.DataFrame:
    """`published` in UTC and its `precision`, null where blank.

    A bare date or a placeholder stamp becomes 00:00 UTC of that date, with precision "date".
    Times with no zone are refused when `need_zone`, and otherwise read as UTC.
    Without `placeholders`, every time of day is taken as real.
    """
    stamps = read_stamps(table, column)
    clock, zoneless = pl.col("clock"), pl.col("zone").is_null()
    # Midnight is how spreadsheets, databases and pandas write a bare date.
    uniform = _all_the_same(stamps["clock"].filter(stamps["timed"]))
    bare = (clock.dt.time() == time(0)) | (zoneless & uniform)
    stamps = stamps.with_columns(timed=pl.col("timed") & ~(bare & placeholders))
    stamps = stamps.with_columns(moment=_moments(table, column, stamps, need_zone))
    moment = pl.col("moment")
    uniform = uniform or _all_the_same_somewhere(stamps["moment"].filter(stamps["timed"]))
    exact = pl.col("timed") & ~((is_placeholder(moment) | uniform) & placeholders)
    # A UTC date that was converted to a western zone reads as the evening before.
    by_utc = is_placeholder(moment) | (moment.dt.time() == time(0))
    day = pl.when(pl.col("timed") & by_utc).then(moment.dt.date()).otherwise(clock.dt.date())
    return stamps.select(
        published=pl.when(exact).then(moment).otherwise(day.cast(UTC_TIME)),
        precision=pl.when(clock.is_null()).then(None).when(exact).then(pl.lit("exact")).otherwise(pl.lit("date")),
    )


def read_dates(table: Table, column: str) -> pl.Series:
    """Calendar dates as written, null where blank."""
    return read_stamps(table, column)["clock"].dt.date().alias(column)


def times_of_day(table: Table, column: str) -> pl.Series | None:
    """A column of times without dates as text such as `9:30 AM`, or None when it holds anything else."""
    text = table.texts(column).str.replace(_DAY_ZERO, "")
    if text.str.contains(r"^(?:0|0[.,]\d+)$").all():  # Excel's fraction of a day
        seconds = (text.str.replace(",", ".").cast(pl.Float64) * 86_400).round().clip(0, 86_399)
        text = (seconds * 1e9).cast(pl.Int64).cast(pl.Time).cast(pl.String)
    elif text.str.len_bytes().max() == len("HHMMSS"):
        text = text.str.replace(r"^([01]?\d|2[0-3])([0-5]\d)([0-5]\d)$", "${1}:${2}:${3}")
    is_clock = text.str.contains(r"^\d\d?:\d\d") & ~text.str.contains(r"[a-z,] \d{4}$")
    return text if text.count() and is_clock.all() else None


def with_time_of_day(table: Table, day: str, clock: str) -> tuple[Table, str]:
    """The table with a column that joins a date to a time of day, and that column's name."""
    days, clocks, name = table.texts(day).str.replace(MIDNIGHT, ""), times_of_day(table, clock), f"{day} {clock}"
    if days.str.contains(r"^\d{5}(?:\.0)?$").all():  # Excel's serial days
        days = read_dates(table, day).cast(pl.String)
    stamps = (days + " " + (table.texts(clock) if clocks is None else clocks)).fill_null(days)
    return replace(table, frame=table.frame.with_columns(stamps.alias(name))), name


def as_date(value: date | str, what: str) -> date:
    """A date given as such or as ISO text."""
    try:
        return date.fromisoformat(str(value).strip()[:10])
    except ValueError:
        raise InputError(f"{what} must be a date such as 2024-06-30, not {value!r}.") from None


def is_placeholder(moment: pl.Expr) -> pl.Expr:
    """Google News stamps an item whose time it does not know with midnight Pacific."""
    return moment.dt.convert_time_zone(PACIFIC).dt.time() == time(0)


def _moments(table: Table, column: str, stamps: pl.DataFrame, need_zone: bool) -> pl.Series:
    """A stamp's own zone holds first, then that of the column's name, of the row, and of `--timezone`."""
    asked, named = asked_zone(table.reading.timezone), named_zone(table, column)
    zoneless = stamps["timed"] & stamps["zone"].is_null()
    if named is None and (by_row := row_zones(table, zoneless, need_zone)) is not None:
        stamps = stamps.with_columns(pl.col("zone").fill_null(by_row))
        zoneless &= stamps["zone"].is_null()
    default = named or asked
    if default is None and need_zone:
        table.refuse(zoneless, column, "this time has no zone. Give --timezone, such as UTC or America/New_York")
    return in_utc(table, stamps, default or "UTC", column)


def _all_the_same(stamps: pl.Series) -> bool:
    return len(stamps) > 1 and all(part.dt.time().n_unique() == 1 for part in (stamps.head(20), stamps))


def _all_the_same_somewhere(moments: pl.Series) -> bool:
    """One local time of day, such as midnight in New York, is two in UTC because of summer time."""
    return any(_all_the_same(moments.dt.convert_time_zone(zone)) for zone in set(ZONE_WORDS.values()))

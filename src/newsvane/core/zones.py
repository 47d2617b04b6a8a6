"""Time zones: as written in a stamp, in a column's name, in a column of their own or in an option."""

import re
from datetime import timedelta
from functools import cache
from zoneinfo import available_timezones

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.schemas import UTC_TIME
from newsvane.core.tables import Table

Zone = str | timedelta
"""A name in the time zone database, or a fixed offset from UTC."""

PACIFIC = "America/Los_Angeles"
# In a column's name or an option, EST means New York all year round.
ZONE_WORDS = {
    **dict.fromkeys(("utc", "gmt"), "UTC"),
    **dict.fromkeys(("et", "est", "edt", "eastern", "ny", "nyc"), "America/New_York"),
    **dict.fromkeys(("ct", "central"), "America/Chicago"),
    **dict.fromkeys(("pt", "pst", "pdt", "pacific"), PACIFIC),
    **dict.fromkeys(("cet", "cest"), "Europe/Paris"),
}
_HOURS_FROM_UTC = {"z": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_HOURS_FROM_UTC |= {"bst": 1, "cet": 1, "cest": 2, "jst": 9, "hkt": 8}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?):?(\d\d)?\b(?!\.)")


def zone_column(table: Table) -> str | None:
    return table.find("timezone", "tz", "tzname", "utc offset")


def row_zones(table: Table, zoneless: pl.Series, need_zone: bool) -> pl.Series | None:
    """What a `timezone` column says of the `zoneless` rows. Unless `need_zone`, an unknown zone counts as none."""
    column = zone_column(table)
    if column is None:
        return None
    spellings = table.texts(column).set(~zoneless, None)
    # -300 may be minutes.
    zones = {
        spelling: None if re.fullmatch(r"[+-]\d{3}", spelling) else _written_zone(spelling)
        for spelling in spellings.drop_nulls().unique()
    }
    unknown = spellings.is_in([spelling for spelling, zone in zones.items() if zone is None]).fill_null(False)
    if need_zone:
        ignore = "ignore this column with --column timezone="
        table.refuse(unknown, column, f"this time zone is unknown. Write it as +01:00 or Europe/Paris, or {ignore}")
        asked = asked_zone(table.reading.timezone)
        if asked is not None and spellings.count() == zoneless.sum():  # the option would do nothing
            other = spellings.is_in([spelling for spelling, zone in zones.items() if zone != asked])
            table.refuse(other, column, f"--timezone says otherwise. Leave that option out, or {ignore}")
    return spellings.set(unknown, None)


def named_zone(table: Table, column: str) -> str | None:
    """The zone that a column's name gives, as `time_et` does."""
    # "UTC+8" names an offset, not UTC.
    words = [] if re.search(r"(?i)(utc|gmt) ?[+-] ?\d", column) else re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)
    zones = {ZONE_WORDS[word.lower()] for word in words if word.lower() in ZONE_WORDS}
    if len(zones) > 1:
        raise InputError(f"{table.origin}: {column!r} names two time zones. Choose with --column published=NAME.")
    return next(iter(zones), None)


def asked_zone(spelling: str | None) -> Zone | None:
    """The zone of `--timezone`."""
    if not spelling:
        return None
    zone = ZONE_WORDS.get(spelling.lower()) or _written_zone(spelling)
    if zone is None:
        raise InputError(f"Unknown time zone {spelling!r}. Give --timezone a name such as UTC or America/New_York.")
    return zone


def in_utc(table: Table, stamps: pl.DataFrame, default: Zone, column: str) -> pl.Series:
    """Each `clock` reading as an instant, by its `zone` or else the default. `column` is blamed for an unknown one."""
    moments = _localised(stamps["clock"], default)
    for spelling in stamps["zone"].drop_nulls().unique(maintain_order=True):
        rows = stamps["zone"] == spelling
        zone = _written_zone(spelling)
        if zone is None:
            table.refuse(rows, column, f"the time zone {spelling!r} is unknown. Write it as +01:00 or Europe/Paris")
        elif zone != default:
            moments = moments.scatter(rows.arg_true(), _localised(stamps["clock"].filter(rows), zone))
    return moments


def _written_zone(spelling: str) -> Zone | None:
    plain = spelling.strip("() ").lower()
    if offset := _OFFSET.match(plain):
        minutes = 60 * int(offset[2]) + int(offset[3] or 0)
        return timedelta(minutes=int(offset[1] + "1") * minutes) if minutes <= 14 * 60 else None
    if plain in _HOURS_FROM_UTC:
        return timedelta(hours=_HOURS_FROM_UTC[plain])
    return ZONE_WORDS.get(plain) or _database().get(plain)


@cache
def _database() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def _localised(clock: pl.Series, zone: Zone) -> pl.Series:
    if isinstance(zone, timedelta):
        return (clock - zone).cast(UTC_TIME)
    # Around a clock change, take the later reading: news must never look earlier than it was.
    readings = [
        (clock + timedelta(hours=hours)).dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
        for hours in (0, 1)
    ]
    return readings[0].fill_null(readings[1]).dt.convert_time_zone("UTC")

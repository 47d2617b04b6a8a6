"""Dates and times as people write them, and how much of each can be trusted."""

import re
from datetime import date, datetime, time
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import PART_ROWS
from newsvane.core.numbers import MISSING
from newsvane.core.schemas import UTC_TIME
from newsvane.core.tables import Table

_NEW_YORK, _PACIFIC = "America/New_York", "America/Los_Angeles"
_ZONES = {
    **dict.fromkeys(("utc", "gmt"), "UTC"),
    **dict.fromkeys(("et", "est", "edt", "eastern", "ny", "nyc"), _NEW_YORK),
    **dict.fromkeys(("ct", "central"), "America/Chicago"),
    **dict.fromkeys(("pt", "pst", "pdt", "pacific"), _PACIFIC),
    **dict.fromkeys(("cet", "cest"), "Europe/Paris"),
}
_HOURS_FROM_UTC = {"z": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_HOURS_FROM_UTC |= {"bst": 1, "cet": 1, "cest": 2, "jst": 9, "hkt": 8}
_STAMP = (
    r"(?i)^(?<day>.*?)(?:(?:T|,? +(?:at +)?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r" *(?:(?<half>[ap])\.?m\.?)? *(?<zone>[a-z+\-(][\w/:+\-() ]*)?)?$"
)
_RESPELLINGS = {
    r"\s{2,}|[\s&&[^ ]]": " ",
    r"^(\d{8}T\d\d)(\d\d)(\d\d)": "${1}:${2}:${3}",
    r"^(\w{3} \w{3} \d\d?) (\d\d:\d\d.*) (\d{4})$": "${1} ${3} ${2}",  # Tue Mar 05 14:30:00 +0000 2024
    r" (\d\d?) ?([AaPp]\.?[Mm]\b)": " ${1}:00 ${2}",
}
_NUMERIC_DAY = re.compile(r"(\d\d?)[/.\- ]+(\d\d?)[/.\- ]+(\d{4}|\d\d)")
_DAY_NOISE = re.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b")
_SPELLED_DAYS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d")
_EXCEL_EPOCH_DAYS = 25_569


def read_times(table: Table, column: str, need_zone: bool = True, placeholders: bool = True) -> pl.DataFrame:
    """`published` in UTC and its `precision`, null where blank.

    A bare date or a placeholder stamp becomes 00:00 UTC of that date, with precision "date".
    Times with no zone are refused when `need_zone`, and otherwise read as UTC.
    Without `placeholders`, every time of day is taken as real.
    """
    stamps = _stamps(table, column)
    clock, zoneless = pl.col("clock"), pl.col("zone").is_null()
    # Midnight is how spreadsheets, databases and pandas write a bare date.
    uniform = _all_the_same(stamps["clock"].filter(stamps["timed"]))
    bare = (clock.dt.time() == time(0)) | (zoneless & uniform)
    stamps = stamps.with_columns(timed=pl.col("timed") & ~(bare & placeholders))
    default_zone = _default_zone(table, column)
    if default_zone is None and need_zone:
        table.refuse(
            stamps.select(pl.col("timed") & zoneless).to_series(),
            column,
            "this time has no zone. Give --timezone, such as UTC or America/New_York",
        )
    stamps = stamps.with_columns(moment=_in_utc(table, column, stamps, default_zone or "UTC"))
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
    return _stamps(table, column)["clock"].dt.date().alias(column)


def as_date(value: date | str, what: str) -> date:
    """A date given as such or as ISO text."""
    try:
        return date.fromisoformat(str(value).strip()[:10])
    except ValueError:
        raise InputError(f"{what} must be a date such as 2024-06-30, not {value!r}.") from None


def is_placeholder(moment: pl.Expr) -> pl.Expr:
    """Google News stamps an item whose time it does not know with midnight Pacific."""
    return moment.dt.convert_time_zone(_PACIFIC).dt.time() == time(0)


def _all_the_same(stamps: pl.Series) -> bool:
    return len(stamps) > 1 and all(part.dt.time().n_unique() == 1 for part in (stamps.head(20), stamps))


def _all_the_same_somewhere(moments: pl.Series) -> bool:
    """One local time of day, such as midnight in New York, is two in UTC because of summer time."""
    return any(_all_the_same(moments.dt.convert_time_zone(zone)) for zone in set(_ZONES.values()))


def _stamps(table: Table, column: str) -> pl.DataFrame:
    """Each value as the `clock` reading written, its `zone` if it has one, and whether it is `timed`."""
    values = table.frame[column]
    if values.dtype in (pl.Date, pl.Datetime):
        zone = getattr(values.dtype, "time_zone", None)
        clock = values.dt.replace_time_zone(None) if zone else values
        offset = values.dt.to_string("%z") if zone and zone != "UTC" else pl.lit(zone, pl.String)
        typed = pl.DataFrame({"clock": clock.cast(pl.Datetime("us"))})
        return typed.with_columns(zone=offset, timed=pl.col("clock").is_not_null() & (values.dtype != pl.Date))
    text = table.frame.select(table.text(column)).to_series()
    stamps = _iso_stamps(text)
    if stamps is None:
        text = text.set(text.str.to_lowercase().is_in([*MISSING, "nat"]), None)
        numeric = text.str.contains(r"^\d+([.,]\d+)?$").all()
        stamps = _numeric_stamps(text) if numeric else _written_stamps(table, column, text)
    unreadable = text.is_not_null() & ~stamps["clock"].dt.year().is_between(1900, 2199).fill_null(False)
    table.refuse(unreadable, column, "this is not a date or time. Write it as 2024-03-05 or 2024-03-05 14:30")
    return stamps


def _iso_stamps(text: pl.Series) -> pl.DataFrame | None:
    """The fast path, for a column in one ISO spelling."""
    for spelling in ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S"):
        for values in (text.head(20), text):
            clock = values.str.to_datetime(spelling, time_unit="us", strict=False)
            if clock.null_count() > values.null_count() or (clock.dt.year() < 1900).any():
                break
        else:
            zone = pl.lit("UTC" if spelling.endswith("Z") else None, pl.String)
            timed = pl.col("clock").is_not_null() & ("%H" in spelling)
            return pl.DataFrame({"clock": clock.dt.replace_time_zone(None)}).with_columns(zone=zone, timed=timed)
    return None


def _numeric_stamps(text: pl.Series) -> pl.DataFrame:
    """Excel's serial days, 20240305 with or without a time, and Unix seconds or their fractions."""
    number, digits = pl.col("text").str.replace(",", ".").cast(pl.Float64), pl.col("text").str.strip_suffix(".0")
    excel, unix = number.is_between(10_000, 80_000), number >= 1e8
    compact_day = digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    compact_time = digits.str.pad_end(14, "0").str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
    # As Unix times these would fall in 1976, or after 2033.
    is_compact = digits.str.contains(r"^(?:20\d{8}|(?:19|20)\d{10}|\d{14})$")
    scale = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3).when(number < 1e17).then(1).otherwise(1e-3)
    micros = pl.when(excel).then(((number - _EXCEL_EPOCH_DAYS) * 86_400).round() * 1e6).when(unix).then(number * scale)
    counted = pl.when(micros < 8e15).then(micros).cast(pl.Int64).cast(pl.Datetime("us"))
    return pl.DataFrame({"text": text}).select(
        clock=pl.when(is_compact)
        .then(compact_time)
        .when(digits.str.len_chars() == 8)
        .then(compact_day)
        .otherwise(counted),
        zone=pl.when(unix & ~is_compact).then(pl.lit("UTC")),
        timed=(unix | (excel & (number % 1 != 0))).fill_null(False),
    )


def _written_stamps(table: Table, column: str, text: pl.Series) -> pl.DataFrame:
    fields = pl.concat(_fields(part.to_series()) for part in text.to_frame().iter_slices(PART_ROWS))
    spellings = fields["day"].drop_nulls().unique().to_list()
    order = table.reading.date_order or _date_order(table, column, fields["day"], spellings)
    days = {spelling: _parse_day(spelling, order) for spelling in spellings}
    day = pl.col("day").replace_strict(days, default=None, return_dtype=pl.Date).cast(pl.Datetime("us"))
    return fields.select("zone", "timed", clock=day + pl.col("since_midnight"))


def _fields(text: pl.Series) -> pl.DataFrame:
    """Split each stamp into its day as spelled, its time of day and its zone."""
    hour, minute = pl.col("hour").cast(pl.Int64, strict=False), pl.col("minute").cast(pl.Int64, strict=False)
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    micros = (((hours * 60 + minute) * 60 + second) * 1e6).round().cast(pl.Int64).fill_null(0)
    possible = ((hour <= 24) & (minute < 60) & (second < 61)).fill_null(True)
    possible &= ~((half == "a") & (hour > 12)).fill_null(False)
    for spelling, usual in _RESPELLINGS.items():
        text = text.str.replace_all(spelling, usual)
    groups = text.str.extract_groups(_STAMP).struct.unnest()
    return groups.select(
        "day", "zone", timed=hour.is_not_null(), since_midnight=pl.when(possible).then(pl.duration(microseconds=micros))
    )


def _date_order(table: Table, column: str, days: pl.Series, spellings: list[str]) -> str:
    matches = {
        day: match for day in spellings if (match := _NUMERIC_DAY.fullmatch(_DAY_NOISE.sub("", day).strip(" ,")))
    }
    numbers = {day: (int(match[1]), int(match[2])) for day, match in matches.items()}
    day_first, month_first = (any(pair[at] > 12 for pair in numbers.values()) for at in (0, 1))
    if day_first == month_first:
        doubtful = [day for day, (first, second) in numbers.items() if first != second]
        table.refuse(days.is_in(doubtful), column, "is the day or the month first? Give --date-order dmy or mdy")
    short = {day: match for day, match in matches.items() if len(match[3]) == 2}
    firsts, lasts = ([int(match[at]) for match in short.values()] or [0] for at in (1, 3))
    # "Years" that vary more than the "days" suggest that 24-03-05 starts with its year.
    if day_first and max(lasts) - min(lasts) > max(firsts) - min(firsts) + 1:
        table.refuse(days.is_in(list(short)), column, "is the day or the year first? Give --date-order dmy or ymd")
    return "dmy" if day_first else "mdy"


def _parse_day(spelling: str, order: str) -> date | None:
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", _DAY_NOISE.sub("", spelling)))
    numeric = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}[order]
    compact = ("%Y%m%d",) if len(words) == 8 else ()
    for layout in (*numeric, *_SPELLED_DAYS, *compact):
        try:
            return datetime.strptime(words, layout).date()
        except ValueError:
            continue
    return None


def _default_zone(table: Table, column: str) -> str | None:
    """The zone that the column's name gives, else the user's."""
    # "UTC+8" names an offset, not UTC.
    words = [] if re.search(r"(?i)(utc|gmt) ?[+-] ?\d", column) else re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)
    asked = table.reading.timezone
    if asked and not _zone_name(asked):
        raise InputError(f"Unknown time zone {asked!r}. Give --timezone a name such as UTC or America/New_York.")
    return next((_ZONES[word.lower()] for word in words if word.lower() in _ZONES), asked and _zone_name(asked))


def _zone_name(spelling: str) -> str | None:
    try:
        return _ZONES.get(spelling.lower()) or ZoneInfo(spelling).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _in_utc(table: Table, column: str, stamps: pl.DataFrame, default_zone: str) -> pl.Expr:
    clock, zone = pl.col("clock"), pl.col("zone")
    moment = _localised(clock, default_zone)
    for spelling in stamps["zone"].drop_nulls().unique():
        plain = spelling.strip("() ").lower()
        if offset := re.match(r"(?:utc|gmt)? ?([+-])(\d\d?):?(\d\d)?\b", plain):
            minutes = int(offset[1] + "1") * (60 * int(offset[2]) + int(offset[3] or 0))
            zoned = (clock - pl.duration(minutes=minutes)).cast(UTC_TIME)
        elif plain in _HOURS_FROM_UTC:
            zoned = (clock - pl.duration(hours=_HOURS_FROM_UTC[plain])).cast(UTC_TIME)
        else:
            name = _zone_name(spelling.strip("() "))
            table.refuse((stamps["zone"] == spelling) & (name is None), column, "this time zone is unknown")
            zoned = _localised(clock, name or "UTC")
        moment = pl.when(zone == spelling).then(zoned).otherwise(moment)
    return moment


def _localised(clock: pl.Expr, zone: str) -> pl.Expr:
    # Around a clock change, take the later reading: news must never look earlier than it was.
    readings = [
        (clock + pl.duration(hours=hours)).dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
        for hours in (0, 1)
    ]
    return pl.coalesce(readings).dt.convert_time_zone("UTC")

"""Parses dates and times as people write them. Zones are kept as spelled."""

import re
from datetime import date, datetime

import polars as pl

from newsvane.core.formats import PART_ROWS
from newsvane.core.numbers import MISSING
from newsvane.core.tables import Table

_STAMP = (
    r"(?i)^(?<day>.*?)(?:(?:T|,? +(?:at +)?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r" *(?:(?<half>[ap])\.? ?m\.?)? *(?<zone>[a-z+\-(][\w/:+\-() ]*)?)?$"
)
_RESPELLINGS = {
    r"\s{2,}|[\s&&[^ ]]": " ",
    r"^(\d{8}T\d\d)(\d\d)(\d\d)": "${1}:${2}:${3}",
    r"^(\w{3} \w{3} \d\d?) (\d\d:\d\d.*) (\d{4})$": "${1} ${3} ${2}",  # Tue Mar 05 14:30:00 +0000 2024
    r"^(\d\d?:\d\d(?: ?[AP]M)?(?: [A-Z]{2,4})?),? (.*\d{4})$": "${2} ${1}",  # 7:51 PM ET Fri, 17 July 2020
    r"^(\d\d[A-Za-z]{3}\d{2,4}):": "${1} ",  # SAS: 05MAR2024:14:30:00
    r"^(\d\d?\.\d\d?\.\d{4} \d\d?)\.(\d\d)$": "${1}:${2}",  # Nordic: 5.3.2024 14.30
    r" (\d\d?) ?([AaPp]\.?[Mm]\b)": " ${1}:00 ${2}",
}
_NUMERIC_DAY = re.compile(r"(\d\d?)[/.\- ]+(\d\d?)[/.\- ]+(\d{4}|\d\d)")
_DAY_NOISE = re.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b|[年月日]")
_SPELLED_DAYS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d")
_EXCEL_EPOCH_DAYS = 25_569


def read_stamps(table: Table, column: str) -> pl.DataFrame:
    """Each value as the `clock` reading written, its `zone` if it has one, and whether it is `timed`."""
    values = table.frame[column]
    if values.dtype in (pl.Date, pl.Datetime):
        zone = getattr(values.dtype, "time_zone", None)
        clock = values.dt.replace_time_zone(None) if zone else values
        offset = values.dt.to_string("%z") if zone and zone != "UTC" else pl.lit(zone, pl.String)
        typed = pl.DataFrame({"clock": clock.cast(pl.Datetime("us"))})
        return typed.with_columns(zone=offset, timed=pl.col("clock").is_not_null() & (values.dtype != pl.Date))
    text = table.texts(column)
    stamps = _iso_stamps(text)
    if stamps is None:
        text = text.set(text.str.to_lowercase().is_in([*MISSING, "nat"]), None)
        numeric = text.str.contains(r"^\d+([.,]\d+)?$").all()
        stamps = _numeric_stamps(text) if numeric else _written_stamps(table, column, text)
        rounded = text.str.contains(r"^\d[.,]\d+E\+\d+$") if stamps["clock"].has_nulls() else pl.Series([False])
        table.refuse(rounded, column, "a spreadsheet has rounded this time. Export it again, as text")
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
    _refuse_half_converted(table, column, fields["day"], spellings)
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


def _refuse_half_converted(table: Table, column: str, days: pl.Series, spellings: list[str]) -> None:
    """Excel in the wrong locale swaps day and month where it can, and leaves the dates after the 12th as text."""
    converted = [day for day in spellings if re.fullmatch(r"\d{4}-\d\d-\d\d", day)]
    left = [max(int(match[1]), int(match[2])) for match in map(_NUMERIC_DAY.fullmatch, spellings) if match]
    if len(converted) > 2 and left and max(int(day[-2:]) for day in converted) <= 12 < min(left):
        problem = "a spreadsheet seems to have swapped day and month up to the 12th. Use the file as it was downloaded"
        table.refuse(days.is_in(converted), column, problem)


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
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", _DAY_NOISE.sub(" ", spelling)))
    numeric = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}[order]
    compact = ("%Y%m%d",) if len(words) == 8 else ()
    for layout in (*numeric, *_SPELLED_DAYS, *compact):
        try:
            return datetime.strptime(words, layout).date()
        except ValueError:
            continue
    return None

"""Reads a table of headlines into the columns that every stage expects."""

import re
from dataclasses import replace

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.limits import MAX_HEADLINE_CHARACTERS
from newsvane.core.reading import Reading
from newsvane.core.schemas import HEADLINES, UTC_TIME, conform
from newsvane.core.tables import FILE_COLUMN, Source, Table, column_key, read_table
from newsvane.core.text import clean_text
from newsvane.core.times import read_dates, read_times
from newsvane.core.universe import NAME_COLUMNS, TICKER_COLUMNS, ticker_expr

HEADLINE_COLUMNS = ("headline", "title", "headlines", "news headline", "article title", "news title", "text", "news")
_TIME_COLUMNS = (
    *("published", "publishedat", "publishedtime", "publishtime", "timepublished", "pubdate", "publisheddate"),
    *("publishdate", "publicationdate", "datepublished", "providerpublishtime", "timestamp", "datetime", "ts"),
    *("createdat", "created", "date", "day", "time", "newsdate", "asof", "asofdate", "tradedate"),
)
_ZONE_SUFFIX = re.compile(r"(utc|gmt|et|est|edt|eastern|ny|nyc|ct|central|pt|pst|pdt|pacific|cet|cest|local)?")
_MIDNIGHT = r"[ T]00:00:00\S*$"


def read_headlines(
    source: Source, reading: Reading = Reading(), need_times: bool = False, need_text: bool = True
) -> pl.DataFrame:
    """One row of `schemas.HEADLINES` for each row of the source.

    With `need_times`, a time column must exist and its zone must be known. Undated rows have a null `published`.
    """
    table = read_table(source, reading) if not isinstance(source, Table) else source
    rows = read_pairs(table, need_text)
    times = read_published(table, need_times)
    return conform(rows if times is None else rows.hstack(times), HEADLINES)


def read_pairs(table: Table, need_text: bool = True) -> pl.DataFrame:
    """`row`, `ticker`, `name` and the cleaned `headline`. A company with only a name uses it as its ticker."""
    for role, others in (("headline", HEADLINE_COLUMNS[1:]), ("ticker", TICKER_COLUMNS[1:])):
        for other in table.reading.columns.keys() & others:
            raise InputError(f"There is no role {other!r}. Give --column {role}={table.reading.columns[other]}.")
    headline = (table.require if need_text else table.find)("headline", *HEADLINE_COLUMNS)
    ticker, name = table.find("ticker", *TICKER_COLUMNS), table.find("name", *NAME_COLUMNS)
    if not ticker and not name:
        ticker = table.require("ticker", *TICKER_COLUMNS, FILE_COLUMN)
    rows = table.frame.with_columns(
        row=pl.int_range(pl.len(), dtype=pl.UInt32) + table.first_row,
        ticker=ticker_expr(pl.coalesce(table.text(ticker), table.text(name))),
        name=table.text(name),
        headline=table.text(headline),
    ).select("row", "ticker", "name", "headline")
    if ticker:
        several = table.frame.select(table.text(ticker).str.contains(r"""\w['"]?\s*[,;|]\s*\S""")).to_series()
        table.refuse(several, ticker, "a row takes one ticker. Give each company its own row")
    if headline:
        too_long = rows["headline"].str.len_chars() > MAX_HEADLINE_CHARACTERS
        table.refuse(too_long, headline, f"a headline may have at most {MAX_HEADLINE_CHARACTERS:,} characters")
    return rows.with_columns(clean_text(pl.col("headline")), clean_text(pl.col("name")))


def time_columns(table: Table) -> list[str]:
    """The column that dates the rows, or a date column and a time-of-day column; empty when there is none."""
    roles = [role for role in ("published", "date", "time") if role in table.reading.columns]
    chosen = list(dict.fromkeys(filter(None, map(table.find, roles))))
    if roles and not chosen:
        return []
    usual = [
        column
        for name in _TIME_COLUMNS
        for column in table.frame.columns
        if (key := column_key(column)).startswith(name) and _ZONE_SUFFIX.fullmatch(key[len(name) :])
    ]
    samples = {
        name: table.frame.head(200).select(table.text(name)).to_series().drop_nulls() for name in chosen or usual
    }
    found = sorted(samples, key=lambda column: samples[column].is_empty())
    clocks = [name for name in found if len(samples[name]) and samples[name].str.contains(r"^\d\d?:\d\d").all()]
    dates = [column for column in found if column not in clocks] or [name for name in usual if name not in clocks]
    # A column with times of day says more than one of dates, unless it may only tell when the row was collected.
    rivals = [name for name in dates if name in samples and ("pub" in name.lower() or "pub" not in dates[0].lower())]
    timed = [name for name in rivals if samples[name].str.replace(_MIDNIGHT, "").str.contains(r":|^\d{9}").any()]
    return timed[:1] or ([dates[0], *clocks[:1]] if dates else [])


def read_published(table: Table, need_times: bool) -> pl.DataFrame | None:
    """`published` and `precision`, or None for a table without times."""
    columns = time_columns(table)
    if not columns and need_times:
        raise InputError(
            f"{table.origin} has no date or time column. Its columns are: {', '.join(table.frame.columns[:30])}."
            " Rename one to 'published', or give --column published=NAME."
        )
    stated = precision_column(table)
    only_a_date = table.frame[stated] == "date" if stated else None
    if len(columns) == 2:
        day, joined = table.text(columns[0]), " ".join(columns)
        stamp = pl.concat_str(day.str.replace(_MIDNIGHT, ""), table.text(columns[1]), separator=" ")
        table, columns = replace(table, frame=table.frame.select(pl.coalesce(stamp, day).alias(joined))), [joined]
    if not columns:
        return None
    times = read_times(table, columns[0], need_times, placeholders=only_a_date is None)
    if only_a_date is None:
        return times
    as_date = read_dates(table, columns[0]).cast(UTC_TIME)
    return times.with_columns(
        published=pl.when(only_a_date).then(as_date).otherwise("published"),
        precision=pl.when(only_a_date & as_date.is_not_null()).then(pl.lit("date")).otherwise("precision"),
    )


def precision_column(table: Table) -> str | None:
    """The column that says which times are `exact` and which only a `date`, as in a project's exports."""
    column = table.find("precision")
    values = table.frame[column].drop_nulls().cast(pl.String) if column else pl.Series(dtype=pl.String)
    return column if len(values) and values.is_in(["exact", "date"]).all() else None

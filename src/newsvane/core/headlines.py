"""Reads a table of headlines into the columns that every stage expects."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import FILE_COLUMN, PART_ROWS
from newsvane.core.limits import MAX_HEADLINE_CHARACTERS
from newsvane.core.reading import Reading
from newsvane.core.schemas import HEADLINES, UTC_TIME, conform
from newsvane.core.tables import Source, Table, column_key, read_table
from newsvane.core.text import clean_text
from newsvane.core.tickers import NAME_COLUMNS, TICKER_COLUMNS, read_tickers, ticker_expr
from newsvane.core.times import MIDNIGHT, read_dates, read_times, times_of_day, with_time_of_day
from newsvane.core.universe import is_known
from newsvane.core.zones import ZONE_WORDS, zone_column

HEADLINE_COLUMNS = ("headline", "title", "headlines", "news headline", "article title", "news title", "text", "news")
_TIME_COLUMNS = (
    *("published", "publishedat", "publishedtime", "publishtime", "timepublished", "pubdate", "publisheddate"),
    *("publishdate", "publicationdate", "datepublished", "providerpublishtime", "timestamp", "datetime", "ts"),
    *("createdat", "created", "date", "day", "time", "newsdate", "asof", "asofdate", "tradedate"),
    *("versioncreated", "seendate", "rpadate", "rpatime", "announcedate", "announcetime"),
)
_SEVERAL_TICKERS = r"""\w['"]?\s*[,;|]\s*\S"""
_SPACED_WORDS = r"^\$?[A-Z]{2,5}(?: \$?[A-Z]{2,5})+$"
_SAMPLE_ROWS = 200
_TIMED = r":|^\d{9}"


def read_headlines(
    source: Source, reading: Reading = Reading(), need_times: bool = False, need_text: bool = True
) -> pl.DataFrame:
    """One row of `schemas.HEADLINES` for each row of the source.

    With `need_times`, a time column must exist and its zone must be known. Undated rows have a null `published`.
    """
    table = read_table(source, reading) if not isinstance(source, Table) else source
    # Cleaning text makes several copies of it, so a part at a time takes far less memory.
    rows = pl.concat(read_pairs(part, need_text) for part in table.parts(PART_ROWS))
    times = read_published(table, need_times)
    return conform(rows if times is None else rows.hstack(times), HEADLINES)


def read_pairs(table: Table, need_text: bool = True) -> pl.DataFrame:
    """`row`, `ticker`, `name` and the cleaned `headline`. A company with only a name uses it as its ticker."""
    table.refuse_other_roles("headline", *HEADLINE_COLUMNS)
    table.refuse_other_roles("ticker", *TICKER_COLUMNS)
    headline = (table.require if need_text else table.find)("headline", *HEADLINE_COLUMNS)
    ticker, name = table.find("ticker", *TICKER_COLUMNS), table.find("name", *NAME_COLUMNS)
    if not ticker and not name:
        ticker = table.require("ticker", *TICKER_COLUMNS, FILE_COLUMN)
    rows = table.frame.with_columns(
        row=pl.int_range(pl.len(), dtype=pl.UInt32) + table.first_row,
        ticker=ticker_expr(pl.coalesce(read_tickers(table, ticker), table.text(name))),
        name=table.text(name),
        headline=table.text(headline),
    ).select("row", "ticker", "name", "headline")
    if ticker:
        table.refuse(
            _holds_several(table.texts(ticker)), ticker, "a row takes one ticker. Give each company its own row"
        )
    if headline:
        too_long = rows["headline"].str.len_chars() > MAX_HEADLINE_CHARACTERS
        table.refuse(too_long, headline, f"a headline may have at most {MAX_HEADLINE_CHARACTERS:,} characters")
    return rows.with_columns(clean_text(pl.col("headline")), clean_text(pl.col("name")))


def _holds_several(tickers: pl.Series) -> pl.Series:
    """AAPL MSFT is two symbols, and TATA STEEL is not."""
    spaced = tickers.filter(tickers.str.contains(_SPACED_WORDS)).unique()
    lists = [words for words in spaced if all(map(is_known, words.replace("$", "").split()))]
    return tickers.str.contains(_SEVERAL_TICKERS) | tickers.is_in(lists)


def dating_columns(table: Table) -> list[str]:
    """Every column that `read_published` needs."""
    return list(filter(None, [*time_columns(table), precision_column(table), zone_column(table)]))


def time_columns(table: Table, need_times: bool = False) -> list[str]:
    """The column that dates the rows, or a date column and a time-of-day column; empty when there is none."""
    roles = [role for role in ("published", "date", "time") if role in table.reading.columns]
    chosen = list(dict.fromkeys(filter(None, map(table.find, roles))))
    if roles and not chosen:
        return []
    usual = [
        column
        for name in _TIME_COLUMNS
        for column in table.frame.columns
        if (key := column_key(column)).startswith(name) and key[len(name) :] in ("", "local", *ZONE_WORDS)
    ]
    top = replace(table, frame=table.frame.head(_SAMPLE_ROWS))
    found = sorted(dict.fromkeys(chosen or usual), key=lambda column: not top.texts(column).count())
    clocks = [name for name in found if times_of_day(top, name) is not None]
    dates = [name for name in found if name not in clocks] or [name for name in usual if name not in clocks]
    if not dates:
        return []
    # Beside a date of publication, any other may only tell when the row was collected.
    dates = [name for name in dates if "pub" in name.lower() or "pub" not in dates[0].lower()]
    timed = [
        name for name in dates if name in found and top.texts(name).str.replace(MIDNIGHT, "").str.contains(_TIMED).any()
    ]
    best = timed[:1] or [dates[0], *clocks[:1]]
    plain = next((name for name in dates if column_key(name) == "date" and name != best[0]), None)
    if plain is None or "pub" in best[0].lower() or not _comes_days_after(top, best[0], plain):
        return best
    if need_times:  # a time of collection would hide a signal, and the date of a period would fake one
        raise InputError(
            f"{table.origin}: {best[0]!r} is mostly days after {plain!r}. Say which tells when the news came out,"
            " with --column published=NAME."
        )
    return [plain, *clocks[:1]]


def _comes_days_after(top: Table, column: str, other: str) -> bool:
    try:
        late = (read_dates(top, column) - read_dates(top, other)) > timedelta(days=1)
    except InputError:  # the whole column may settle what its first rows leave open
        return False
    return 2 * late.sum() > late.count()


def read_published(table: Table, need_times: bool) -> pl.DataFrame | None:
    """`published` and `precision`, or None for a table without times."""
    columns = time_columns(table, need_times)
    if not columns and need_times:
        raise InputError(
            f"{table.origin} has no date or time column. Its columns are: {', '.join(table.frame.columns[:30])}."
            " Rename one to 'published', or give --column published=NAME."
        )
    stated = precision_column(table)
    only_a_date = table.frame[stated] == "date" if stated else None
    if not columns:
        return None
    table, column = with_time_of_day(table, *columns) if len(columns) == 2 else (table, columns[0])
    times = read_times(table, column, need_times, placeholders=only_a_date is None)
    if only_a_date is None:
        return times
    as_date = read_dates(table, column).cast(UTC_TIME)
    return times.with_columns(
        published=pl.when(only_a_date).then(as_date).otherwise("published"),
        precision=pl.when(only_a_date & as_date.is_not_null()).then(pl.lit("date")).otherwise("precision"),
    )


def precision_column(table: Table) -> str | None:
    """The column that says which times are `exact` and which only a `date`, as in a project's exports."""
    column = table.find("precision")
    values = table.frame[column].drop_nulls().cast(pl.String) if column else pl.Series(dtype=pl.String)
    return column if len(values) and values.is_in(["exact", "date"]).all() else None

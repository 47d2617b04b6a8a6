"""Filings and insider trades from a user's table, or from one that newsvane exported."""

from dataclasses import replace
from typing import Final

import polars as pl

from newsvane.core.schemas import conform
from newsvane.core.tables import Table, column_key
from newsvane.core.tickers import NAME_COLUMNS, TICKER_COLUMNS, ticker_expr
from newsvane.core.times import read_dates, read_times
from newsvane.sources.edgar.form4 import KINDS
from newsvane.sources.edgar.records import DATED_TRADES, FILINGS, TIME_SOURCES
from newsvane.sources.edgar.rows import time_filings
from newsvane.sources.edgar.timing import EDGAR_ZONE, is_midnight

ACCESSION_COLUMNS: Final = ("accession number", "accession no", "adsh")
_ACCEPTED_COLUMNS: Final = ("accepted at", "accepted utc", "accepted et", "acceptance datetime", "acceptance time")
_FILED_COLUMNS: Final = ("filing date", "date filed", "filed date")
_TEXT_COLUMNS: Final = {
    "form": ("form type", "filing type", "document type"),
    "owner": ("owner name", "reporting owner", "rptOwnerName", "insider", "insider name"),
    "owner_ciks": ("owner cik", "rptOwnerCik"),
    "role": (),
    "security": ("security title",),
    "url": (),
}
# The kinds in an export that the code alone does not give. Any other `kind` is the user's own wording.
_SET_APART: Final = ("tax", "conflicting")
_TRUTHS: Final = dict.fromkeys(("true", "1", "yes", "y"), True) | dict.fromkeys(("false", "0", "no", "n"), False)


def filings_from_table(table: Table) -> pl.DataFrame:
    """Rows of FILINGS. A table needs an accession number, a form, a CIK or ticker, and a time or a filing date."""
    accession, form = table.require("accession", *ACCESSION_COLUMNS), table.require("form", "form type", "filing type")
    digits = table.text(accession).str.replace(r"^(\d{10})(\d\d)(\d{6})$", "${1}-${2}-${3}")
    codes = table.text(table.find("items")).str.extract_all(r"\d\.\d\d").list.join(",").replace("", None)
    rows = table.frame.select(
        accession=digits,
        form=table.text(form).str.to_uppercase(),
        items=codes,
        text=table.text(table.find("text", "content", "body")),
    )
    table.refuse(rows["accession"].is_null(), accession, "the accession number is missing")
    table.refuse(rows["form"].is_null(), form, "the form is missing")
    return conform(rows.hstack(_issuers(table)).hstack(_times(table)), FILINGS).select(*FILINGS)


def trades_from_table(table: Table) -> pl.DataFrame:
    """Rows of DATED_TRADES. A table needs a ticker, a time or a filing date, Form 4's code and the shares."""
    table.require("ticker", *TICKER_COLUMNS)
    code = table.require("code", "transaction code", "trans code")
    shares = table.require("shares", "transaction shares", "trans shares")
    codes = table.text(code).str.to_uppercase().str.extract(r"^([A-Z])(?:$| ?-)")  # "P" or "P - Purchase"
    table.refuse(table.frame.select(codes.is_null()).to_series(), code, "this is not a Form 4 code such as P or S")
    price = table.find("price", "price per share", "transaction price", "trans price per share")
    stated_kind = table.text(table.find("kind"))
    rows = table.frame.select(
        *(table.text(table.find(name, *others)).alias(name) for name, others in _TEXT_COLUMNS.items()),
        accession=table.text(table.find("accession", *ACCESSION_COLUMNS)),
        line=pl.int_range(pl.len()),
        code=codes,
        kind=pl.when(stated_kind.is_in(_SET_APART))
        .then(stated_kind)
        .otherwise(codes.replace_strict(KINDS, default="other")),
        shares=table.numbers(shares).abs(),
        price=table.numbers(price) if price else None,
        owned_after=table.numbers(held) if (held := table.find("owned_after", "shares owned after")) else None,
        traded=_dates(table, "traded", "transaction date", "trans date", "trade date"),
        amends=_dates(table, "amends", "date of original submission"),
        planned=_flags(table, "planned", "aff10b5One", "10b5-1", "rule 10b5-1", "is 10b5-1", default=False),
        derivative=_flags(table, "derivative", default=False),
        direct=_flags(table, "direct", default=True),
    )
    rows = rows.with_columns(
        pl.col("form").str.to_uppercase().str.strip_prefix("FORM").str.strip_chars(),
        pl.col("accession").fill_null(pl.format("row {}", pl.col("line") + 1)),
        pl.coalesce("owner_ciks", pl.col("owner").str.replace_all(",", "")),
    )
    return conform(rows.hstack(_issuers(table)).hstack(_times(table)), DATED_TRADES).select(*DATED_TRADES)


def _issuers(table: Table) -> pl.DataFrame:
    cik = table.find("cik", "issuer cik", "cik str")
    ticker = table.find("ticker", *TICKER_COLUMNS) if cik else table.require("ticker", *TICKER_COLUMNS)
    ciks = table.numbers(cik) if cik else pl.repeat(None, table.frame.height, dtype=pl.Float64, eager=True)
    if cik:
        table.refuse((ciks % 1 != 0) | ~ciks.is_between(1, 1e10), cik, "this is not a CIK")
    return table.frame.with_columns(
        cik=ciks.cast(pl.Int64),
        ticker=ticker_expr(table.text(ticker)),
        company=table.text(table.find("company", *NAME_COLUMNS[:3], "issuer name", "issuer")),
    ).select("cik", "ticker", "company")


def _times(table: Table) -> pl.DataFrame:
    """`filed` and the time columns. A column named as in EDGAR's JSON holds its stamps, whatever zone they claim."""
    column = table.find("accepted", *_ACCEPTED_COLUMNS)
    filed = table.find("filed", *_FILED_COLUMNS) if column else table.require("filed", *_FILED_COLUMNS)
    dates = read_dates(table, filed or str(column)).alias("filed")
    if column is None:
        found = dates.to_frame()
    elif column_key(column) == "acceptancedatetime":
        as_written = replace(table, reading=replace(table.reading, timezone=None))
        stamps = _instants(as_written, column, need_zone=False).dt.replace_time_zone(None)
        found = pl.DataFrame([dates, stamps.alias("stamp")])
    else:
        clock = _instants(table, column, need_zone=True).dt.convert_time_zone(EDGAR_ZONE).dt.replace_time_zone(None)
        found = pl.DataFrame([dates, clock.alias("header")])
    times = time_filings(found).select("filed", "accepted", "time_uncertain", "accepted_earliest", "time_source")
    times = times.with_columns(
        pl.col("time_source").replace("header", "table"),
        pl.col("filed").fill_null(pl.col("accepted").dt.convert_time_zone(EDGAR_ZONE).dt.date()),
    )
    return _as_exported(table, times)


def _instants(table: Table, column: str, *, need_zone: bool) -> pl.Series:
    # Two filings may well be accepted at the same second of the day, so only midnight stands in for a date.
    times = read_times(table, column, need_zone, placeholders=False)
    midnight = is_midnight(pl.col("published"))
    return times.select(pl.when(pl.col("precision") == "exact", ~midnight).then("published")).to_series()


def _as_exported(table: Table, times: pl.DataFrame) -> pl.DataFrame:
    """An exported table says which of its times are uncertain, and they stay so."""
    source, earliest = table.find("time_source"), table.find("accepted_earliest")
    if source is None or earliest is None:
        return times
    stated = table.texts(source)
    table.refuse(~stated.is_in(TIME_SOURCES).fill_null(False), source, f"expected one of {', '.join(TIME_SOURCES)}")
    return times.with_columns(
        time_source=pl.when(pl.col("accepted").is_not_null()).then(stated).otherwise("time_source"),
        time_uncertain=~stated.is_in(TIME_SOURCES[:2]) | pl.col("accepted").is_null(),
        accepted_earliest=_instants(table, earliest, need_zone=True),
    )


def _dates(table: Table, role: str, *usual_names: str) -> pl.Series | None:
    column = table.find(role, *usual_names)
    return read_dates(table, column) if column else None


def _flags(table: Table, role: str, *usual_names: str, default: bool) -> pl.Series | bool:
    if (column := table.find(role, *usual_names)) is None:
        return default
    written = table.texts(column).str.to_lowercase()
    table.refuse(~written.is_in(list(_TRUTHS)), column, "this is neither true nor false")
    return written.replace_strict(_TRUTHS, default=default, return_dtype=pl.Boolean)

"""Turns a column of a user's file into the rows that an audit judges."""

from dataclasses import replace

import polars as pl

from newsvane.api.audit_signals import PLACE, VALUE, version_of
from newsvane.core.errors import InputError
from newsvane.core.numbers import MISSING
from newsvane.core.schemas import CATEGORIES
from newsvane.core.tables import Table
from newsvane.evidence.funnel import NO_VALUE, OFF_TARGET, Candidates
from newsvane.labelers import label_columns

_GAPS = {
    label_columns.BLANK: NO_VALUE,
    label_columns.FAILED: f"{NO_VALUE}: failed",
    label_columns.NOT_RELEVANT: OFF_TARGET,
}
_SAMPLE = 10_000
_MISSING_CODES = (-99.0, -99.99, -999.0, -9999.0, -99999.0)


def from_column(table: Table, headlines: pl.DataFrame, name: str, neutral: float | None) -> Candidates:
    """A column of labels or numbers, as given: no gate, and no merging of repeats."""
    column = replace(table, reading=replace(table.reading, columns={"signal": name})).require("signal")
    given = _numbers(table, column, neutral or 0) if _holds_numbers(table, column) else _labels(table, column)
    values = given["value"].drop_nulls()
    if values.is_empty():
        raise InputError(f"{table.origin}: column {column!r} is empty, so there is no signal to audit.")
    changes_sign = (values > 0).any() and (values < 0).any()
    centred = _holds_numbers(table, column) and neutral is None and not changes_sign
    rows = pl.concat([headlines.select(*PLACE, added=False), given, _tags(table, column)], how="horizontal")
    return Candidates(name, rows, labels=not centred and bool(values.is_in([1.0, -1.0, 0.0]).all()), centred=centred)


def _holds_numbers(table: Table, column: str) -> bool:
    sample = table.frame.lazy().select(table.text(column).drop_nulls().head(_SAMPLE)).collect().to_series()
    words = sample.filter(~sample.str.to_lowercase().is_in(MISSING))
    return bool(2 * words.str.contains(r"\d|(?i)^[+-]?inf$").sum() > len(words))


def _numbers(table: Table, column: str, neutral: float) -> pl.DataFrame:
    numbers = table.numbers(column)
    table.refuse(numbers.abs() > 1e100, column, "a signal must be a finite number")
    # Such a code would be read as the worst of news, and would keep a 0 to 100 score from being centred.
    code = numbers.is_in(_MISSING_CODES)
    if code.any() and not (numbers.filter(~code) < _MISSING_CODES[0] / 10).any():
        table.refuse(code, column, "this looks like a code for a missing value. Leave such cells blank")
    return pl.select(value=numbers - neutral, dropped=pl.when(numbers.is_null()).then(pl.lit(NO_VALUE)))


def _labels(table: Table, column: str) -> pl.DataFrame:
    labels = label_columns.read_labels(table, {"label": column})
    return labels.select(value=VALUE, dropped=pl.col("label").replace_strict(_GAPS, default=None))


def _tags(table: Table, column: str) -> pl.DataFrame:
    """Each row's category, recap flag and version, where the file has them as `label` and `export` write them."""

    def text(role: str) -> pl.Expr:
        return table.text(label_columns.sibling(table, column, role) or table.find(role))

    category = text("category").str.to_lowercase()
    tags = {
        "category": pl.when(category.is_in(CATEGORIES)).then(category),
        "recap": text("recap").str.to_lowercase().is_in(["true", "1"]),
        "version": version_of(text("gate_version"), text("fingerprint")),
    }
    return table.frame.with_columns(**tags).select(*tags)

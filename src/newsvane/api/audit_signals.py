"""Turns labelled mentions, or a column of a user's file, into the rows that an audit judges."""

import math
from dataclasses import replace

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.numbers import MISSING
from newsvane.core.schemas import CATEGORIES
from newsvane.core.tables import Table
from newsvane.evidence.funnel import FAILED, NO_VALUE, OFF_TARGET, REPEAT, Candidates, UngatedRows
from newsvane.evidence.robustness import WEEK, in_sampled_weeks
from newsvane.labelers import label_columns
from newsvane.labelers.catalog import trace_labeler
from newsvane.labelers.pipeline import NOT_RELEVANT, label_mentions
from newsvane.labelers.protocol import Labeler

_VALUES = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
_GAPS = {
    label_columns.BLANK: NO_VALUE,
    label_columns.FAILED: f"{NO_VALUE}: failed",
    label_columns.NOT_RELEVANT: OFF_TARGET,
}
_PLACE = ("row", "ticker", "published", "precision")
_UNGATED_SHARE, _UNGATED_ROWS, _MOST_UNGATED_ROWS = 0.1, 2_000, 20_000
_UNGATED_WEEKS = 13
_SAMPLE = 10_000


def label_for_audit(mentions: pl.DataFrame, labeler: Labeler, all_ungated: bool | None) -> Candidates:
    """Label the gate's output. Repeats are skipped, since only first copies count.

    With `all_ungated` None, no row is labelled for the verdict without the gate.
    """
    first_copies = mentions.with_columns(pl.col("passed") & pl.col("repeat_of").is_null())
    labels = label_mentions(first_copies, labeler).select("status", "label", "category", "recap")
    return from_labelled(mentions.with_columns(labels), labeler, all_ungated)


def from_labelled(labelled: pl.DataFrame, labeler: Labeler, all_ungated: bool | None) -> Candidates:
    """From mentions that the labeler has already answered."""
    info, rows = labeler.info, candidate_rows(labelled)
    ungated = "not asked for" if all_ungated is None else _without_gate(labelled, labeler, all_ungated)
    return Candidates(info.name, rows, True, False, info.fingerprint, info.cutoff, info.training_data, ungated)


def candidate_rows(labelled: pl.DataFrame) -> pl.DataFrame:
    """`Candidates.rows` from mentions with their labels, and `gate_version` and `fingerprint` if those vary."""
    dropped = (
        pl.when(~pl.col("passed"))
        .then("gate_reason")
        .when(pl.col("repeat_of").is_not_null())
        .then(pl.lit(REPEAT))
        .otherwise(pl.col("status").replace_strict({"failed": FAILED, "dropped": NOT_RELEVANT}, default=None))
    )
    version = _version(pl.col("gate_version"), pl.col("fingerprint")) if "fingerprint" in labelled.columns else None
    return labelled.select(*_PLACE, "added", "category", "recap", value=_value(), dropped=dropped, version=version)


def _version(gate: pl.Expr, fingerprint: pl.Expr) -> pl.Expr:
    # A project's gate version ends in a digest of the row's company, which is no change of gate.
    parts = "gate " + gate.str.replace(r"-[0-9a-f]{6}$", ""), "labeler " + fingerprint
    return pl.concat_str(parts, separator=", ", ignore_nulls=True).replace("", None)


def _value() -> pl.Expr:
    return pl.col("label").replace_strict(_VALUES, default=None, return_dtype=pl.Float64)


def _without_gate(labelled: pl.DataFrame, labeler: Labeler, whole: bool) -> UngatedRows | str:
    """Every row under the ticker that the feed gave it, with noise and repeats, in as many weeks as are cheap."""
    readable = pl.all_horizontal(pl.col("name", "headline", "published").is_not_null()) & ~pl.col("added")
    unread = ~pl.col("passed") | pl.col("repeat_of").is_not_null()
    extra = labelled.select((readable & unread).sum()).item()
    if extra and not whole and not trace_labeler(labeler).free:
        return f"not run: it needs {extra:,} more labels from this labeler; add --ungated to make them"
    every = 1 if whole else _one_week_in(extra, labelled)
    rows = labelled.filter(readable & in_sampled_weeks(every))
    opened = rows.with_columns(passed=unread, masked=pl.coalesce("masked", "headline"))
    rows = rows.with_columns(label=pl.when(unread).then(label_mentions(opened, labeler)["label"]).otherwise("label"))
    return UngatedRows(rows.select(*_PLACE, value=_value()).drop_nulls("value"), every)


def _one_week_in(extra: int, labelled: pl.DataFrame) -> int:
    """The check may cost a tenth of the main labelling, or a few seconds, or more if that leaves it under 13 weeks."""
    share = _UNGATED_SHARE * int(labelled["passed"].sum())
    cheap, bearable = (math.ceil(extra / max(share, rows)) for rows in (_UNGATED_ROWS, _MOST_UNGATED_ROWS))
    weeks: int = labelled.select(WEEK.drop_nulls().n_unique()).item()
    return max(min(cheap, weeks // _UNGATED_WEEKS), bearable, 1)


def from_column(table: Table, headlines: pl.DataFrame, name: str, neutral: float | None) -> Candidates:
    """A column of labels or numbers, as given: no gate, and no merging of repeats."""
    column = replace(table, reading=replace(table.reading, columns={"signal": name})).require("signal")
    given = _numbers(table, column, neutral or 0) if _holds_numbers(table, column) else _labels(table, column)
    values = given["value"].drop_nulls()
    if values.is_empty():
        raise InputError(f"{table.origin}: column {column!r} is empty, so there is no signal to audit.")
    changes_sign = (values > 0).any() and (values < 0).any()
    centred = _holds_numbers(table, column) and neutral is None and not changes_sign
    rows = pl.concat([headlines.select(*_PLACE, added=False), given, _tags(table, column)], how="horizontal")
    return Candidates(name, rows, labels=not centred and bool(values.is_in([1.0, -1.0, 0.0]).all()), centred=centred)


def _holds_numbers(table: Table, column: str) -> bool:
    sample = table.frame.lazy().select(table.text(column).drop_nulls().head(_SAMPLE)).collect().to_series()
    words = sample.filter(~sample.str.to_lowercase().is_in(MISSING))
    return bool(2 * words.str.contains(r"\d|(?i)^[+-]?inf$").sum() > len(words))


def _numbers(table: Table, column: str, neutral: float) -> pl.DataFrame:
    numbers = table.numbers(column)
    table.refuse(numbers.abs() > 1e100, column, "a signal must be a finite number")
    return pl.select(value=numbers - neutral, dropped=pl.when(numbers.is_null()).then(pl.lit(NO_VALUE)))


def _labels(table: Table, column: str) -> pl.DataFrame:
    labels = label_columns.read_labels(table, {"label": column})
    return labels.select(value=_value(), dropped=pl.col("label").replace_strict(_GAPS, default=None))


def _tags(table: Table, column: str) -> pl.DataFrame:
    """Each row's category, recap flag and version, where the file has them as `label` and `export` write them."""

    def text(role: str) -> pl.Expr:
        return table.text(label_columns.sibling(table, column, role) or table.find(role))

    category = text("category").str.to_lowercase()
    tags = {
        "category": pl.when(category.is_in(CATEGORIES)).then(category),
        "recap": text("recap").str.to_lowercase().is_in(["true", "1"]),
        "version": _version(text("gate_version"), text("fingerprint")),
    }
    return table.frame.with_columns(**tags).select(*tags)


def share_categories(offered: list[Candidates]) -> list[Candidates]:
    """A signal without categories takes those that the first signal with some gave the same rows."""
    tagged = [each for each in offered if each.rows["category"].is_not_null().any()]
    if not tagged:
        return offered
    tags = tagged[0].rows.select("row", "ticker", "category", "recap")

    def with_tags(each: Candidates) -> Candidates:
        rows = each.rows.drop("category", "recap").join(tags, on=["row", "ticker"], how="left", maintain_order="left")
        return replace(each, rows=rows)

    return [each if any(each is other for other in tagged) else with_tags(each) for each in offered]

"""Reasons why agreement with a reference may prove nothing."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.headlines import HEADLINE_COLUMNS
from newsvane.core.tables import Table, column_key, read_table
from newsvane.core.text import clean_text, story_key
from newsvane.evidence.agreement import NEGATIVE, NEUTRAL, POSITIVE, Matrix
from newsvane.labelers.label_columns import sibling
from newsvane.labelers.lineage import Lineage

# Independent readers do not agree on this many directional calls in a row.
_PERFECT_CALLS = 30


def shared_reader(labeler: Lineage | None, reference: Lineage | None) -> str | None:
    """Whether one labeler is the other, or a part of it."""
    if labeler and reference and (shared := sorted(labeler.readers.keys() & reference.readers.keys())):
        return (
            f"Circular: {labeler.name} and {reference.name} both take labels from {labeler.readers[shared[0]]}, "
            "so they agree by construction."
        )
    return None


def copied_labels(table: Table, labels: str, reference: str, matrix: Matrix) -> str | None:
    """Whether the labels look taken from the reference, whatever the columns are called."""
    if labels == reference:
        return f"Circular: {labels} is compared with itself."
    calls = matrix.sum() - matrix[NEUTRAL].sum()
    if calls >= _PERFECT_CALLS and calls == matrix[POSITIVE, POSITIVE] + matrix[NEGATIVE, NEGATIVE]:
        return f"Probably circular: all {calls:,} directional labels equal the reference's, as when copied from it."
    if judge := sibling(table, labels, "judge_label"):
        same = (table.texts(judge) == table.texts(reference)).drop_nulls()
        if same.len() >= _PERFECT_CALLS and same.all():
            return f"Probably circular: the judge behind {labels} equals the reference on all {same.len():,} rows."
    return None


def training_overlap(labeler: Lineage | None, table: Table, dataset: str | None) -> str | None:
    """Which of the labeler's training sets this is, going by its name or, for a set that is a file, its headlines."""
    if labeler is None:
        return None
    names = [dataset] if dataset else _dataset_names(table)
    for source in labeler.training_data:
        if Path(source).is_file() and (seen := _shared_headlines(table, source)) is not None:
            if seen:
                return f"Training data: {labeler.name} was trained on {seen:,} of these headlines, in {source}."
        elif _is_named(source, names) or (dataset and _is_named(dataset, [source])):
            return f"Training data: {labeler.name} was trained on {source}, so this is no test of it."
    return None


def _dataset_names(table: Table) -> list[str]:
    """The file's folder and name, and the values of a column that says which set each row is from."""
    column = table.find("dataset", "corpus", "source")
    values = table.frame.select(table.text(column).unique()).to_series().drop_nulls()
    return [" ".join(Path(table.origin).resolve().parts[-2:]), *values]


def _is_named(source: str, names: Sequence[str]) -> bool:
    key = column_key(source)
    return bool(key) and any(key in column_key(name) for name in names)


def _shared_headlines(table: Table, source: str) -> int | None:
    def stories(table: Table) -> pl.Series:
        text = table.text(table.require("headline", *HEADLINE_COLUMNS))
        return table.frame.select(story_key(clean_text(text))).to_series()

    try:
        return int(stories(table).is_in(stories(read_table(source)).implode()).sum())
    except InputError:
        return None

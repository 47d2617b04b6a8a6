"""Train a local impact model from stored labels, or rebuild the built-in one."""

# Some result types are imported late, and inspect.signature would fail on their names.
from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from newsvane.core.errors import InputError, require_extra
from newsvane.core.headlines import read_headlines
from newsvane.core.reading import Reading
from newsvane.core.schemas import CATEGORIES, DIRECTIONS
from newsvane.core.tables import Source, Table, column_key, read_table
from newsvane.core.universe import Universe, universe_for
from newsvane.gate.relevance import run_gate
from newsvane.labelers.codes import CODES
from newsvane.labelers.label_columns import BLANK, FAILED, read_labels, sibling
from newsvane.labelers.model_folder import CARD_FILE
from newsvane.labelers.protocol import listed

if TYPE_CHECKING:
    from newsvane.training.distilling import TrainingReport


def train_impact(
    source: Source | None = None,
    *,
    out: str | PathLike[str],
    labeler: str | None = None,
    labels: str | None = None,
    universe: Source | Universe | None = None,
    epochs: int | None = None,
    seed: int = 0,
    project: str | PathLike[str] = ".",
    reading: Reading = Reading(),
) -> TrainingReport:
    """Learn a file's labels, or with no `source` a project's, and write a model that works as `labeler=out`.

    `labeler` says whose labels when several are stored, and `labels` names the column outright. It may hold the
    rubric's codes or directions.
    """
    require_extra("train", "Training")
    folder = _model_folder(out)
    if (epochs is not None and epochs < 1) or seed < 0:
        raise InputError("--epochs must be at least 1, and --seed at least 0.")
    if source is None:
        rows, origin = _project_rows(Path(project), labeler)
    else:
        rows, origin = _file_rows(read_table(source, reading), labeler, labels, universe)
    from newsvane.training.distilling import distil

    return distil(_with_unusable(rows), origin, folder, epochs, seed)


def train_builtin(
    data: str | PathLike[str], *, out: str | PathLike[str], teacher: str | Sequence[str] = (), processes: int = 1
) -> None:
    """Rebuild the built-in model from the public sets, laid out in `data` as docs/model.md describes.

    Each `teacher`, a Hugging Face encoder, is trained first and then labels more headlines for the model to learn.
    """
    require_extra("train", "Training")
    folder = _model_folder(out)
    from newsvane.training.recipe import rebuild

    rebuild(Path(data), folder, processes, listed(teacher))


def _model_folder(out: str | PathLike[str]) -> Path:
    folder = Path(out)
    if folder.exists() and not (folder / CARD_FILE).is_file() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds something other than a model. Give --out a new or empty folder.")
    return folder


def _project_rows(folder: Path, labeler: str | None) -> tuple[pl.DataFrame, str]:
    from newsvane.api.projects import Project

    project = Project(folder)
    name = labeler or project.labelers[0]
    return project.mentions(name).with_columns(gap=pl.when(pl.col("status") == FAILED).then("status")), name


def _file_rows(
    table: Table, labeler: str | None, labels: str | None, universe: Source | Universe | None
) -> tuple[pl.DataFrame, str]:
    column = _label_column(table, labeler, labels)
    headlines = read_headlines(table)
    mentions = run_gate(headlines, universe_for(headlines, universe, table.reading)).filter(~pl.col("added"))
    answer = pl.lit(read_labels(table, {"label": column})["label"])
    code = table.text(column).str.to_uppercase()
    category = table.text(sibling(table, column, "category")).str.to_lowercase()
    recap = table.text(sibling(table, column, "recap")).str.to_lowercase()
    read = table.frame.select(
        label=pl.when(answer.is_in(DIRECTIONS)).then(answer),
        gap=pl.when(answer.is_in([FAILED, BLANK])).then(answer),
        category=code.replace_strict(
            CODES["code"], CODES["category"], default=pl.when(category.is_in(CATEGORIES)).then(category)
        ),
        recap=code.replace_strict(
            CODES["code"], CODES["recap"], default=recap.replace_strict({"true": True, "false": False}, default=None)
        ),
    )
    return mentions.hstack(read), f"{Path(table.origin).name} ({column})"


def _label_column(table: Table, labeler: str | None, labels: str | None) -> str:
    """The named column; else the one that `newsvane label` wrote; else one of codes or labels."""
    if labels is not None:
        return table.require(labels)
    if labeler is not None:
        if column := table.find(f"{labeler}.label"):
            return column
        raise InputError(f"{table.origin} has no labels from {labeler!r} by that name. Give the column with --labels.")
    stored = [
        name for name in table.frame.columns if column_key(name).endswith("label") and sibling(table, name, "status")
    ]
    if len(stored) > 1:
        raise InputError(
            f"{table.origin} has several labelers' columns: {', '.join(stored)}. Choose one with --labels."
        )
    if column := next(iter(stored), None) or table.find("code", "label"):
        return column
    raise InputError(
        f"{table.origin} has no `label` or `code` column. Run `newsvane label` first, or give --labels COLUMN."
    )


def _with_unusable(rows: pl.DataFrame) -> pl.DataFrame:
    """The model only ever sees what the gate passes, so it learns nothing from the rest."""
    copy = ~pl.struct("passed", "gap", "masked", "label", "category", "recap").is_first_distinct()
    return rows.with_columns(
        unusable=pl.when(~pl.col("passed"))
        .then("gate_reason")
        .when(pl.col("gap").is_not_null())
        .then("label is " + pl.col("gap"))
        .when(copy)
        .then(pl.lit("copy of an earlier row"))
    )

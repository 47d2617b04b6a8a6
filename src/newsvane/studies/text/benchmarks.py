"""Scores each document with an ordinary labeler."""

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats
from newsvane.core.schemas import SIGNS
from newsvane.core.universe import Universe
from newsvane.gate.relevance import run_gate
from newsvane.labelers.pipeline import label_mentions
from newsvane.labelers.protocol import Labeler
from newsvane.studies.text.documents import Documents

_PART = 1_000_000


def reads_companies(labeler: Labeler) -> bool:
    """Whether a labeler needs to know which company a headline is judged for."""
    return not set(labeler.info.reads) <= {"headline", "published"}


def score_documents(documents: Documents, labeler: Labeler, universe: Universe) -> tuple[Floats, int]:
    """Each document's mean score over its labelled headlines, NaN when there are none; and how many failed.

    A headline's score is the labeler's own `score`, else P(positive) - P(negative), else +1, -1 or 0 by its label.
    """
    size = documents.table.height
    totals, counts, failed = np.zeros(size), np.zeros(size), 0
    for part in documents.mentions.iter_slices(_PART):
        if documents.recipe.as_published and reads_companies(labeler):
            mentions = run_gate(part.drop("masked"), universe).filter(~pl.col("added"))
        else:
            mentions = part.with_columns(passed=True, gate_reason=pl.lit(None, pl.String))
        labels = label_mentions(mentions, labeler)
        failed += int((labels["status"] == "failed").sum())
        labelled = labels.select("status", value=_value(labels), document=part["document"]).filter(status="labelled")
        totals += np.bincount(labelled["document"].to_numpy(), labelled["value"].to_numpy(), size)
        counts += np.bincount(labelled["document"].to_numpy(), minlength=size)
    return (totals / np.where(counts > 0, counts, np.nan)).round(12), failed


def _value(labels: pl.DataFrame) -> pl.Expr:
    own = [pl.col("score").cast(pl.Float64)] if labels.schema.get("score", pl.String).is_numeric() else []
    sign = pl.col("label").replace_strict(SIGNS, default=None)
    return pl.coalesce(*own, pl.col("p_positive") - pl.col("p_negative"), sign)

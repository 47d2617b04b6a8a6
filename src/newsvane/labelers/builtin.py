"""The built-in labelers. `impact` and `sentiment` are two sets of outputs of one small encoder."""

from functools import cached_property
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl

from newsvane.core.schemas import DIRECTIONS, LABELS, conform
from newsvane.labelers.codes import CODES
from newsvane.labelers.model_folder import Model
from newsvane.labelers.protocol import LabelerInfo
from newsvane.labelers.tasks import IMPACT, SENTIMENT, Chances

WEIGHTS: Final = Path(__file__).parent / "weights"


class ImpactLabeler:
    """Whether a headline reports a catalyst for the company, of which kind and which way.

    `folder` is one written by `newsvane train impact`; without it, the model that ships in the package.
    """

    def __init__(self, folder: Path | str | None = None) -> None:
        self._name = "impact" if folder is None else Path(folder).resolve().name
        self._model = Model(WEIGHTS if folder is None else Path(folder))

    @cached_property
    def info(self) -> LabelerInfo:
        return self._model.info(self._name, IMPACT)

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Label the `masked` column. `confidence` is the chance that the label, or "not relevant", is right."""
        return impact_labels(self._model.chances(pairs["masked"], IMPACT))


class SentimentLabeler:
    """Whether a headline is good or bad for the company, catalyst or not. It drops nothing."""

    def __init__(self) -> None:
        self._model = Model(WEIGHTS)

    @cached_property
    def info(self) -> LabelerInfo:
        return self._model.info("sentiment", SENTIMENT)

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Label the `masked` column."""
        return sentiment_labels(self._model.chances(pairs["masked"], SENTIMENT))


def sentiment_labels(chances: Chances) -> pl.DataFrame:
    labels = pl.DataFrame({"label": pl.Series(DIRECTIONS).gather(chances.argmax(axis=1))})
    return _complete(labels, chances.max(axis=1), chances)


def impact_labels(code_chances: Chances) -> pl.DataFrame:
    """Choose the likeliest answer and then its likeliest code, so that doubt about the category costs no label."""
    chances = IMPACT.answer_chances(code_chances)
    labels = CODES[(code_chances * IMPACT.answers[chances.argmax(axis=1)]).argmax(axis=1)].drop("code")
    # A headline about something else is no catalyst either, so the three probabilities still add up to one.
    directions = np.column_stack([chances[:, :2], chances[:, 2:].sum(axis=1)])
    return _complete(labels, chances.max(axis=1), directions)


def _complete(labels: pl.DataFrame, confidence: Chances, directions: Chances) -> pl.DataFrame:
    relevant = pl.col("label").is_not_null()
    return conform(
        labels.with_columns(
            *(pl.Series(f"p_{name}", directions[:, index]).round(6) for index, name in enumerate(DIRECTIONS)),
            status=pl.when(relevant).then(pl.lit("labelled")).otherwise(pl.lit("dropped")),
            relevant=relevant,
            confidence=pl.Series(confidence).round(6),
            reason=pl.when(~relevant).then(pl.lit("read as about something else")),
        ),
        LABELS,
    )

"""The built-in labelers. `impact` and `sentiment` are two sets of outputs of one small encoder."""

import json
from functools import cached_property
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from newsvane.core.errors import InputError
from newsvane.core.schemas import DIRECTIONS, LABELS, conform
from newsvane.labelers.codes import CODE_NAMES, CODES
from newsvane.labelers.protocol import LabelerInfo, fingerprint
from newsvane.labelers.runtime import Classifier, softmax
from newsvane.labelers.wording import WORDING_VERSION, Vocabulary

WEIGHTS: Final = Path(__file__).parent / "weights"
MODEL_FILE, VOCABULARY_FILE, CARD_FILE = "model.onnx", "vocabulary.txt", "model.json"
IMPACT_OUTPUTS: Final = slice(0, len(CODE_NAMES))
SENTIMENT_OUTPUTS: Final = slice(len(CODE_NAMES), len(CODE_NAMES) + len(DIRECTIONS))

Probabilities = NDArray[np.float64]

# Which codes make up each answer: positive, negative, neutral and not relevant.
ANSWERS: Final = np.array([CODES["label"].eq_missing(answer).to_numpy() for answer in (*DIRECTIONS, None)])


class _Model:
    """A model folder. The weights are loaded on first use, so asking for `info` is cheap."""

    def __init__(self, folder: Path) -> None:
        for name in (MODEL_FILE, VOCABULARY_FILE, CARD_FILE):
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}. Give a folder written by `newsvane train impact`.")
        self._folder = folder

    def info(self, name: str) -> LabelerInfo:
        card = json.loads((self._folder / CARD_FILE).read_text(encoding="utf-8"))
        digest = fingerprint(name, WORDING_VERSION, *((self._folder / file).read_bytes() for file in (MODEL_FILE, VOCABULARY_FILE)))
        return LabelerInfo(name, digest, reads=("masked",), training_data=tuple(card["training_data"]))

    @cached_property
    def _parts(self) -> tuple[Vocabulary, Classifier]:
        return Vocabulary.read(self._folder / VOCABULARY_FILE), Classifier(self._folder / MODEL_FILE)

    def probabilities(self, masked: pl.Series, outputs: slice) -> Probabilities:
        vocabulary, classifier = self._parts
        return softmax(classifier.logits(vocabulary.ids(masked))[:, outputs])


class ImpactLabeler:
    """Whether a headline reports a catalyst for the company, of which kind and which way.

    `folder` is one written by `newsvane train impact`; without it, the model that ships in the package.
    """

    def __init__(self, folder: Path | str | None = None) -> None:
        self._name = "impact" if folder is None else Path(folder).resolve().name
        self._model = _Model(WEIGHTS if folder is None else Path(folder))

    @cached_property
    def info(self) -> LabelerInfo:
        return self._model.info(self._name)

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Label the `masked` column. `confidence` is the chance that the label, or "not relevant", is right."""
        return impact_labels(self._model.probabilities(pairs["masked"], IMPACT_OUTPUTS))


class SentimentLabeler:
    """Whether a headline is good or bad for the company, catalyst or not. It drops nothing."""

    def __init__(self) -> None:
        self._model = _Model(WEIGHTS)

    @cached_property
    def info(self) -> LabelerInfo:
        return self._model.info("sentiment")

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Label the `masked` column."""
        chances = self._model.probabilities(pairs["masked"], SENTIMENT_OUTPUTS)
        labels = pl.DataFrame({"label": pl.Series(DIRECTIONS).gather(chances.argmax(axis=1))})
        return _complete(labels, chances.max(axis=1), chances)


def answer_chances(code_chances: Probabilities) -> Probabilities:
    """The chances of positive, negative, neutral and not relevant, from those of the nine codes."""
    return np.stack([code_chances[:, codes].sum(axis=1) for codes in ANSWERS], axis=1)


def impact_labels(code_chances: Probabilities) -> pl.DataFrame:
    """Choose the likeliest answer and then its likeliest code, so that doubt about the category costs no label."""
    chances = answer_chances(code_chances)
    labels = CODES[(code_chances * ANSWERS[chances.argmax(axis=1)]).argmax(axis=1)].drop("code")
    # A headline about something else is no catalyst either, so the three probabilities still add up to one.
    directions = np.column_stack([chances[:, :2], chances[:, 2:].sum(axis=1)])
    return _complete(labels, chances.max(axis=1), directions)


def _complete(labels: pl.DataFrame, confidence: Probabilities, directions: Probabilities) -> pl.DataFrame:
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

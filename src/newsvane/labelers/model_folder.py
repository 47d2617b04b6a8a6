"""A folder that holds the built-in model, or one trained like it: ONNX stages, a vocabulary and a card."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from newsvane.core.errors import InputError
from newsvane.labelers.protocol import LabelerInfo, fingerprint
from newsvane.labelers.runtime import Logits, StagedClassifier, softmax
from newsvane.labelers.tasks import Chances, Task
from newsvane.labelers.wording import WORDING_VERSION, Vocabulary

VOCABULARY_FILE: Final = "vocabulary.txt"
CARD_FILE: Final = "model.json"


@dataclass(frozen=True)
class Card:
    """What the weights alone do not say."""

    training_data: list[str]
    doubt_limits: dict[str, list[float]]
    """By task, the doubt below which each early stage's answer stands."""


def stage_file(folder: Path, number: int) -> Path:
    """Where a stage, counted from 0, is kept."""
    return folder / f"stage{number + 1}.onnx"


class Model:
    """The folder's contents. They are data only: loading them runs no code."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._blaming_the_folder():
            self.card = Card(**json.loads((folder / CARD_FILE).read_text(encoding="utf-8")))
            count = 1 + max(map(len, self.card.doubt_limits.values()))
            self.stages = [stage_file(folder, number).read_bytes() for number in range(count)]
            self.vocabulary = Vocabulary((folder / VOCABULARY_FILE).read_text(encoding="utf-8").splitlines())

    def info(self, name: str, task: Task) -> LabelerInfo:
        settings = (task.name, WORDING_VERSION, str(self.card.doubt_limits), " ".join(self.vocabulary.tokens))
        digest = fingerprint(*settings, *self.stages)
        return LabelerInfo(name, digest, reads=("masked",), training_data=tuple(self.card.training_data))

    def chances(self, masked: pl.Series, task: Task) -> Chances:
        """The chance of each of the task's classes, for each masked headline."""

        def is_settled(stage: int, logits: Logits) -> NDArray[np.bool_]:
            return task.doubt(softmax(logits[:, task.outputs])) < self.card.doubt_limits[task.name][stage]

        return softmax(self._classifier.logits(self.vocabulary.ids(masked), is_settled)[:, task.outputs])

    @cached_property
    def _classifier(self) -> StagedClassifier:
        with self._blaming_the_folder():
            return StagedClassifier(self.stages)

    @contextmanager
    def _blaming_the_folder(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"{self._folder} holds no usable model ({error}). Give a folder written by `newsvane train impact`."
            ) from None

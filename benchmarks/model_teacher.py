"""What bounds the built-in model: the accuracy of teachers 15 times its size, and of a small model taught by them."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

import newsvane
from benchmarks.harness import main
from benchmarks.model_accuracy import accuracy
from newsvane.labelers.builtin import WEIGHTS, impact_labels, sentiment_labels
from newsvane.labelers.codes import CODES
from newsvane.labelers.model_folder import Model
from newsvane.labelers.protocol import LabelerInfo
from newsvane.labelers.tasks import IMPACT, SENTIMENT, Chances, Task
from newsvane.training import recipe
from newsvane.training.fitting import Schedule
from newsvane.training.scoring import score
from newsvane.training.teacher import Teacher

TEACHERS = ("FacebookAI/roberta-large", "answerdotai/ModernBERT-large")
UNTAUGHT_SCHEDULES = [Schedule(epochs=5, rate=2.5e-4, group_tokens=512)]
Read = Callable[[pl.Series, Task], Chances]


def run(shared: Path) -> dict[str, Any]:
    material = recipe.gather(shared / "data")
    readers: dict[str, Read] = {"shipped": Model(WEIGHTS).chances}
    if torch.cuda.is_available():  # on a CPU the rest would take days
        teachers = [recipe.trained_teacher(checkpoint, material) for checkpoint in TEACHERS]
        readers |= {name: _together([teacher]) for name, teacher in zip(TEACHERS, teachers, strict=True)}
        readers["both teachers"] = _together(teachers)
        readers["untaught"] = _small(material, material.training, UNTAUGHT_SCHEDULES)
        readers["taught"] = _small(material, recipe.taught(material, teachers), recipe.TAUGHT_SCHEDULES)
    return {name: _on_validation(material.validation, read) | _on_tests(shared, read) for name, read in readers.items()}


def _together(teachers: list[Teacher]) -> Read:
    return lambda masked, task: np.mean([teacher.chances(masked) for teacher in teachers], axis=0)[:, task.outputs]


def _small(material: recipe.Material, lessons: recipe.Examples, schedules: list[Schedule]) -> Read:
    with tempfile.TemporaryDirectory() as folder:
        recipe.train(material, lessons, schedules, Path(folder))
        return Model(Path(folder)).chances


def _on_validation(validation: recipe.Examples, read: Read) -> dict[str, Any]:
    coded, toned = (validation.filter(validation.labelled(task)) for task in (IMPACT, SENTIMENT))
    impact = score(impact_labels(read(coded.masked, IMPACT)), CODES[coded.targets[:, IMPACT.outputs].argmax(axis=1)])
    right = read(toned.masked, SENTIMENT).argmax(axis=1) == toned.targets[:, SENTIMENT.outputs].argmax(axis=1)
    return {"impact_validation": asdict(impact), "sentiment_validation": right.mean()}


def _on_tests(shared: Path, read: Read) -> dict[str, Any]:
    return accuracy(shared, lambda pairs, name: newsvane.label(pairs, labeler=_Reader(read, LabelerInfo(name, ""))))


@dataclass(frozen=True)
class _Reader:
    read: Read
    info: LabelerInfo

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        if self.info.name == "impact":
            return impact_labels(self.read(pairs["masked"], IMPACT))
        return sentiment_labels(self.read(pairs["masked"], SENTIMENT))


if __name__ == "__main__":
    main(run)

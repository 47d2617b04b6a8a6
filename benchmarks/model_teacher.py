"""What bounds the built-in model: the accuracy of teachers 15 times its size, and of a small model taught by them."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

import newsvane
from benchmarks.harness import main
from benchmarks.model_accuracy import accuracy
from newsvane.labelers.builtin import impact_labels, sentiment_labels
from newsvane.labelers.model_folder import Model
from newsvane.labelers.protocol import LabelerInfo
from newsvane.labelers.tasks import IMPACT, SENTIMENT, Chances, Task
from newsvane.training import recipe
from newsvane.training.teacher import Teacher

TEACHERS = ("FacebookAI/roberta-large", "answerdotai/ModernBERT-large")
Read = Callable[[pl.Series, Task], Chances]


def run(shared: Path) -> dict[str, Any]:
    if not torch.cuda.is_available():
        return {"skipped": "needs a GPU"}
    material = recipe.gather(shared / "data")
    teachers = [recipe.trained_teacher(checkpoint, material) for checkpoint in TEACHERS]
    figures = {name: scores(shared, together([teacher])) for name, teacher in zip(TEACHERS, teachers, strict=True)}
    figures["both teachers"] = scores(shared, together(teachers))
    with tempfile.TemporaryDirectory() as folder:
        recipe.train(material, recipe.taught(material, teachers), recipe.TAUGHT_SCHEDULES, Path(folder))
        return {**figures, "taught": scores(shared, Model(Path(folder)).chances)}


def together(teachers: list[Teacher]) -> Read:
    return lambda masked, task: np.mean([teacher.chances(masked) for teacher in teachers], axis=0)[:, task.outputs]


def scores(shared: Path, read: Read) -> dict[str, Any]:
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

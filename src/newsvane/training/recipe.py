"""How the built-in model is made. Its settings were chosen on the validation share of the training sets."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
import torch

from newsvane.core.errors import InputError
from newsvane.core.mentions import names_target
from newsvane.labelers.codes import CODES
from newsvane.labelers.model_folder import Card
from newsvane.labelers.tasks import IMPACT, TASKS, Task
from newsvane.training import corpus
from newsvane.training.encoder import Encoder
from newsvane.training.export import save_model
from newsvane.training.fitting import Schedule, Targets, calibrate, fit
from newsvane.training.pretrained import fit_vocabulary, pretrained_encoder
from newsvane.training.teacher import Teacher, spliced

CHECKPOINT: Final = "intfloat/e5-small-v2"
LAYERS: Final = 10  # of its 12; with this vocabulary, all that fit in 25 MB
VOCABULARY_SIZE: Final = 14_000
EXITS: Final = (1, 2, 3, 4, 6)
SCHEDULES: Final = [Schedule(epochs=3, rate=1.7e-4), Schedule(epochs=1, rate=6e-5, seed=1)]
TAUGHT_SCHEDULES: Final = [Schedule(epochs=5, rate=5e-4, group_tokens=4096)]
SPLICES: Final = 300_000  # for each task
CARD: Final = Card(
    training_data=["impact/train", "cmin", "sentfin/train", "finentity"],
    # A late stage seldom changes its predecessor's answer, so the limits rise.
    doubt_limits={"code": [0.04, 0.05, 0.07, 0.1, 0.15], "sentiment": [0.03, 0.04, 0.05, 0.07, 0.1]},
)
LEAN: Final = {"positive": 0.25, "negative": 0.5}
"""Added to the catalysts' logits. Without it more bad news than good is lost to neutral, which biases a signal."""
_VALIDATION_ONE_IN: Final = 24


@dataclass(frozen=True)
class Examples:
    """Masked headlines and what to answer."""

    masked: pl.Series
    targets: Targets

    def filter(self, keep: pl.Series) -> Examples:
        return Examples(self.masked.filter(keep), self.targets[keep.to_numpy()])

    def labelled(self, task: Task) -> pl.Series:
        """Which have a label in that task."""
        return pl.Series(self.targets[:, task.outputs].sum(axis=1)) > 0


@dataclass(frozen=True)
class Material:
    """All that there is to learn from."""

    training: Examples
    validation: Examples
    unlabelled: pl.Series


def rebuild(data: Path, folder: Path, processes: int = 1, teachers: Sequence[str] = ()) -> None:
    """Train from the public sets in `data` and write a model folder. `teachers` names larger encoders to learn from."""
    material = gather(data)
    lessons, schedules = material.training, SCHEDULES
    if teachers:
        lessons = taught(material, [trained_teacher(checkpoint, material) for checkpoint in teachers])
        schedules = TAUGHT_SCHEDULES
    train(material, lessons, [replace(schedule, processes=processes) for schedule in schedules], folder)


def gather(data: Path) -> Material:
    if missing := [name for name in corpus.PUBLIC_FILES if not (data / name).is_file()]:
        raise InputError(f"{data} lacks {', '.join(missing)}. docs/model.md says where the public sets come from.")
    pairs = corpus.public_pairs(data)
    rows, targets = merged(corpus.labelled_examples(data, pairs))
    examples, held = Examples(rows["masked"], targets), is_validation(rows)
    return Material(examples.filter(~held), examples.filter(held), pairs["masked"])


def trained_teacher(checkpoint: str, material: Material) -> Teacher:
    torch.manual_seed(0)
    teacher = Teacher(checkpoint).to(_device())
    teacher.learn(material.training.masked, material.training.targets)
    return teacher


def taught(material: Material, teachers: Sequence[Teacher]) -> Examples:
    """The labelled headlines, the unlabelled ones and spliced ones, with the teachers' mean answer to both tasks."""
    known = material.training
    # Spliced apart, so that the few headlines with only a sentiment are not swamped.
    new = [spliced(known.masked.filter(rows), SPLICES) for rows in (known.labelled(IMPACT), ~known.labelled(IMPACT))]
    texts = pl.concat([material.unlabelled, *new]).unique(maintain_order=True).to_frame("masked")
    seen = pl.concat([known.masked, material.validation.masked]).implode()
    texts = texts.filter(names_target(pl.col("masked")) & ~pl.col("masked").is_in(seen))
    masked = pl.concat([known.masked, texts["masked"]])
    targets = np.mean([teacher.chances(masked) for teacher in teachers], axis=0)
    for task in TASKS:
        at = known.labelled(task).arg_true().to_numpy()
        targets[at, task.outputs] = (targets[at, task.outputs] + known.targets[at, task.outputs]) / 2
    return Examples(masked, targets)


def train(material: Material, lessons: Examples, schedules: Sequence[Schedule], folder: Path) -> None:
    """Teach a new small encoder the lessons, calibrate it and save it."""
    torch.manual_seed(0)
    vocabulary = fit_vocabulary(CHECKPOINT, material.training.masked, material.unlabelled, VOCABULARY_SIZE)
    encoder, ids = pretrained_encoder(CHECKPOINT, vocabulary, LAYERS, EXITS), vocabulary.ids(lessons.masked)
    for schedule in schedules:
        fit(encoder.to(_device() if schedule.processes == 1 else "cpu"), ids, lessons.targets, schedule)
    calibrate(encoder.cpu(), vocabulary.ids(material.validation.masked), material.validation.targets)
    lean_to_catalysts(encoder)
    save_model(encoder, vocabulary, ids, CARD, folder)


def _device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@torch.no_grad()
def lean_to_catalysts(encoder: Encoder) -> None:
    """Apply `LEAN` at every stage."""
    for head in encoder.heads():
        head.bias[IMPACT.outputs] += torch.tensor([LEAN.get(label, 0.0) for label in CODES["label"]])


def merged(readings: pl.DataFrame) -> tuple[pl.DataFrame, Targets]:
    """One example per masked headline. Its targets are the shares of its readings that gave each class."""
    shares = [(pl.col(task.name) == name).mean().alias(f"share {name}") for task in TASKS for name in task.classes]
    examples = readings.group_by("masked", maintain_order=True).agg(pl.first("source", "headline"), *shares)
    targets = examples.select(pl.col("^share .*$").fill_null(0)).to_numpy().astype(np.float32)
    return examples.select("source", "headline", "masked"), targets


def is_validation(examples: pl.DataFrame) -> pl.Series:
    """A fixed share of the real headlines, each with all its targets."""
    drawn = pl.Series([zlib.crc32(headline.encode()) % _VALIDATION_ONE_IN == 0 for headline in examples["headline"]])
    return drawn & ~examples["source"].is_in(["generated", "written"])

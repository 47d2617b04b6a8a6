"""How the shipped model is made. Its settings were chosen on the validation share of the training sets."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
import torch

from newsvane.core.errors import InputError
from newsvane.labelers.codes import CODES
from newsvane.labelers.model_folder import Card
from newsvane.labelers.tasks import IMPACT, TASKS
from newsvane.training import corpus
from newsvane.training.encoder import Encoder
from newsvane.training.export import save_model
from newsvane.training.fitting import Schedule, Targets, calibrate, fit
from newsvane.training.pretrained import fit_vocabulary, pretrained_encoder

CHECKPOINT: Final = "intfloat/e5-small-v2"
LAYERS: Final = 10  # of its 12; with this vocabulary, all that fit in 25 MB
VOCABULARY_SIZE: Final = 14_000
EXITS: Final = (1, 2, 3, 4, 6)
SCHEDULES: Final = (Schedule(epochs=3, rate=1.7e-4), Schedule(epochs=1, rate=6e-5, seed=1))
CARD: Final = Card(
    training_data=["impact/train", "cmin", "sentfin/train", "finentity"],
    # A late stage seldom changes its predecessor's answer, so the limits rise.
    doubt_limits={"code": [0.04, 0.05, 0.07, 0.1, 0.15], "sentiment": [0.03, 0.04, 0.05, 0.07, 0.1]},
)
LEAN: Final = {"positive": 0.25, "negative": 0.5}
"""Added to the catalysts' logits. Without it more bad news than good is lost to neutral, which biases a signal."""
_VALIDATION_ONE_IN: Final = 24


def rebuild(data: Path, folder: Path, processes: int) -> None:
    """Train from the public sets in `data` and write a model folder."""
    if missing := [name for name in corpus.PUBLIC_FILES if not (data / name).is_file()]:
        raise InputError(f"{data} lacks {', '.join(missing)}. docs/model.md says where the public sets come from.")
    pairs = corpus.public_pairs(data)
    examples, targets = merged(corpus.labelled_examples(data, pairs))
    vocabulary = fit_vocabulary(CHECKPOINT, examples["masked"], pairs["masked"], VOCABULARY_SIZE)
    encoder = pretrained_encoder(CHECKPOINT, vocabulary, LAYERS, EXITS)
    ids, held = vocabulary.ids(examples["masked"]), is_validation(examples)
    for schedule in SCHEDULES:
        fit(encoder, ids.filter(~held), targets[~held.to_numpy()], replace(schedule, processes=processes))
    calibrate(encoder, ids.filter(held), targets[held.to_numpy()])
    lean_to_catalysts(encoder)
    save_model(encoder, vocabulary, ids, CARD, folder)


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

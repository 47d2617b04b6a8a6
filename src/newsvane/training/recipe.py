"""How the shipped model is made. Its settings were chosen on the validation share of the training sets."""

import zlib
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl

from newsvane.core.errors import InputError
from newsvane.labelers.model_folder import Card
from newsvane.labelers.tasks import TASKS
from newsvane.training import corpus
from newsvane.training.export import save_model
from newsvane.training.fitting import Schedule, Targets, calibrate, fit
from newsvane.training.pretrained import fit_vocabulary, pretrained_encoder

CHECKPOINT: Final = "intfloat/e5-small-v2"
LAYERS: Final = 10  # of its 12; with this vocabulary, all that fit in 25 MB
VOCABULARY_SIZE: Final = 14_000
EXITS: Final = (1, 2, 3, 4, 6)
EPOCHS: Final = 3
RATE: Final = 1.7e-4
CARD: Final = Card(
    training_data=["impact/train", "cmin", "sentfin/train", "finentity"],
    doubt_limits={"code": [0.02] * len(EXITS), "sentiment": [0.01] * len(EXITS)},
)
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
    fit(encoder, ids.filter(~held), targets[~held.to_numpy()], Schedule(EPOCHS, RATE, processes=processes))
    calibrate(encoder, ids.filter(held), targets[held.to_numpy()])
    save_model(encoder, vocabulary, ids, CARD, folder)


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

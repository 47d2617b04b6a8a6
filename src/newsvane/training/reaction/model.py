"""A trained reaction model. One safetensors file holds its weights, tokenizer and card, and no code."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError
from scipy.special import expit

from newsvane.core.arrays import Floats
from newsvane.core.errors import InputError
from newsvane.returns.reactions import HORIZONS
from newsvane.training.reaction.checkpoints import load_weights, read_metadata, save_weights
from newsvane.training.reaction.encoders import blank_encoder
from newsvane.training.reaction.hardware import Hardware
from newsvane.training.reaction.inputs import Inputs
from newsvane.training.reaction.network import ContextReader, ReactionNetwork, TextReader
from newsvane.training.reaction.passages import tokenize

MODEL_FILE: Final = "model.safetensors"
OUTPUTS: Final = ("p_impact", "p_up", "magnitude")
_PART: Final = 20_000


class Card(BaseModel):
    """What must be known of a model to use it as it was trained."""

    model_config = ConfigDict(frozen=True)

    kind: str
    labeler: str | None
    exchange: str
    benchmark: str
    minute_bars: bool
    """Whether any training example had features from them."""
    max_tokens: int
    passages: int
    assets: list[str]
    categories: list[str]
    horizons: list[str]
    """Those that had targets to learn from."""
    scaling: list[list[tuple[float, float]]]
    """The slope and intercept that calibrate each horizon's impact and direction logits."""
    seen_until: date
    """The last day whose prices can have shaped the model."""
    encoder: str
    tokenizer: str


@dataclass(frozen=True)
class ReactionModel:
    network: ReactionNetwork
    card: Card

    def save(self, folder: Path) -> None:
        save_weights(self.network, folder / MODEL_FILE, {"reaction": self.card.model_dump_json()})

    @staticmethod
    def load(folder: Path) -> ReactionModel:
        card = read_card(folder)
        with _model_file(folder) as path:
            context = ContextReader(len(card.assets), len(card.categories))
            network = ReactionNetwork(TextReader(blank_encoder(card.encoder)), context)
            load_weights(network, path)
        return ReactionModel(network, card)

    def predict(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The `OUTPUTS` at each of the model's horizons, for events with their `Reactions.inputs`."""
        card, hardware = self.card, Hardware()
        parts: list[Floats] = [np.empty((0, len(HORIZONS), len(OUTPUTS)))]
        for part in rows.iter_slices(_PART):
            texts = tokenize(part, card.tokenizer, card.max_tokens, card.passages)
            inputs = Inputs.of(part, texts, card.assets, card.categories)
            parts.append(hardware.outputs(self.network, inputs, np.arange(part.height)))
        return as_columns(decode(np.concatenate(parts), np.array(card.scaling)), card.horizons)


def read_card(folder: Path) -> Card:
    """A model's card, without the time and memory that its weights take."""
    with _model_file(folder) as path:
        return Card.model_validate_json(read_metadata(path)["reaction"])


@contextmanager
def _model_file(folder: Path) -> Iterator[Path]:
    path = folder if folder.is_file() else folder / MODEL_FILE
    advice = "Give the --out folder of a finished `newsvane train reaction`."
    if not path.is_file():
        raise InputError(f"{folder} holds no reaction model. {advice}")
    try:
        yield path
    except SafetensorError, KeyError, ValueError, TypeError, RuntimeError:
        raise InputError(f"{path} is damaged, or is not a reaction model. {advice}") from None


def decode(outputs: Floats, scaling: Floats) -> Floats:
    """The network's outputs as calibrated probabilities and a magnitude in expected volatilities."""
    probabilities = expit(outputs[..., :2] * scaling[..., 0] + scaling[..., 1])
    return np.concatenate([probabilities, np.expm1(outputs[..., 2:])], axis=-1)


def as_columns(decoded: Floats, horizons: list[str]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            f"{name}_{horizon}": decoded[:, HORIZONS.index(horizon), task]
            for horizon in horizons
            for task, name in enumerate(OUTPUTS)
        }
    )

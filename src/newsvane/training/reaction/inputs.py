"""What the network reads, and how it is cut into forward passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor

from newsvane.core.arrays import Floats, Ints
from newsvane.returns.reactions import FEATURES, HORIZONS, INTRADAY_MINUTES, TIMINGS
from newsvane.training.reaction.passages import Passages

_USUAL_VOLATILITY: Final = 0.015
_DAY_MINUTES: Final = 390
# By device: the most tokens in a pass, which bounds memory, and the padding that costs as much as one more pass.
_PASS_LIMITS: Final = {"cpu": (2048, 64), "other": (8192, 2048)}


class Batch(NamedTuple):
    """B examples with S passages in all, of at most L tokens."""

    ids: Tensor
    """[S, L]"""
    tokens: Tensor
    """[S, L], false on padding."""
    passages: Tensor
    """[B, P], true where an example has a passage, in the order of `ids`."""
    market: Tensor
    """[B, 10]: five features and whether each is known."""
    codes: Tensor
    """[B, 3]: asset, category and timing."""


@dataclass(frozen=True)
class Inputs:
    """One entry per example. An example has no passages when the network reads no text."""

    texts: Sequence[Passages]
    market: Floats
    codes: Ints

    @staticmethod
    def of(rows: pl.DataFrame, texts: Sequence[Passages], assets: Sequence[str], categories: Sequence[str]) -> Inputs:
        """Assets and categories are numbered from 1 in the order given; any other is 0."""
        known = {"ticker": assets, "category": categories, "timing": TIMINGS}
        codes = rows.select(
            pl.col(column).replace_strict(list(values), range(1, len(values) + 1), default=0, return_dtype=pl.Int64)
            for column, values in known.items()
        )
        return Inputs(texts, _market_features(rows), codes.to_numpy())

    @cached_property
    def _sizes(self) -> Ints:
        """Each example's longest passage, which is its first, and its number of passages."""
        return np.array([(len(passages[0]) if passages else 0, len(passages)) for passages in self.texts])

    def passes(self, rows: Ints, most_rows: int, device: torch.device) -> Iterator[Ints]:
        """The rows in groups of similar length, longest first, so that little time goes to padding."""
        most_tokens, most_padding = _PASS_LIMITS.get(device.type, _PASS_LIMITS["other"])
        rows = rows[np.argsort(-self._sizes[rows, 0], kind="stable")]
        start = width = tokens = padding = 0
        for at, (length, count) in enumerate(self._sizes[rows].tolist()):
            tokens, padding = tokens + width * count, padding + (width - length) * count
            if at == 0 or at - start == most_rows or tokens > most_tokens or padding > most_padding:
                if at:
                    yield rows[start:at]
                start, width, tokens, padding = at, length, length * count, 0
        if len(rows):
            yield rows[start:]

    def batch(self, rows: Ints, padding_id: int, device: torch.device) -> Batch:
        sequences = [passage for row in rows for passage in self.texts[row]]
        lengths, counts = np.array([len(passage) for passage in sequences], np.int64), self._sizes[rows, 1]
        tokens = np.arange(lengths.max(initial=0)) < lengths[:, None]
        ids = np.full(tokens.shape, padding_id)
        ids[tokens] = np.concatenate(sequences or [[]])
        arrays = (ids, tokens, np.arange(counts.max()) < counts[:, None], self.market[rows], self.codes[rows])
        return Batch(*(torch.from_numpy(array).to(device) for array in arrays))


def _market_features(rows: pl.DataFrame) -> Floats:
    """Prior moves in expected volatilities with their tails compressed, log volatility, and then their mask."""
    values = rows.select(FEATURES).to_numpy()
    moves, volatility = values[:, :-1], values[:, -1:]
    share = np.array([INTRADAY_MINUTES.get(horizon, _DAY_MINUTES) / _DAY_MINUTES for horizon in HORIZONS])
    scaled = np.hstack([np.arcsinh(moves / (volatility * np.sqrt(share))), np.log(volatility / _USUAL_VOLATILITY)])
    known = np.isfinite(scaled)
    return np.hstack([np.where(known, scaled, 0), known]).astype(np.float32)

"""How well scores rank and forecast a yes-or-no outcome, with intervals that leave out one trading day at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from newsvane.core.arrays import Floats, Mask
from newsvane.evidence.intervals import Estimate, from_replicates
from newsvane.evidence.statistics import mean

type RankStatistic = Callable[[Floats, Floats], float]
"""A function of the hits and the misses at each distinct score, highest score first."""

_BINS: Final = 10
_FEWEST_IN_BIN: Final = 20


def auc(hits: Floats, misses: Floats) -> float:
    """The chance that a hit is scored above a miss, a tie counting half."""
    pairs = hits.sum() * misses.sum()
    return float((misses * (np.cumsum(hits) - hits / 2)).sum() / pairs) if pairs else np.nan


def average_precision(hits: Floats, misses: Floats) -> float:
    """The mean, over hits, of the share of hits among the rows scored at least as high."""
    precision = np.cumsum(hits) / np.maximum(np.cumsum(hits + misses), 1)
    return float((hits * precision).sum() / hits.sum()) if hits.any() and misses.any() else np.nan


@dataclass(frozen=True)
class Ranking:
    """A statistic on all rows, and with each day left out."""

    value: float
    replicates: Floats

    @staticmethod
    def of(statistic: RankStatistic, scores: Floats, outcomes: Mask, days: NDArray[Any]) -> Ranking:
        levels, level = np.unique(-scores, return_inverse=True)
        counts = np.zeros((2, len(levels)))
        kind = (~outcomes).astype(np.int64)
        np.add.at(counts, (kind, level), 1)
        order = np.argsort(days, kind="stable")
        replicates = []
        for rows in np.split(order, np.unique(days[order], return_index=True)[1])[1:]:
            np.add.at(counts, (kind[rows], level[rows]), -1)
            replicates.append(statistic(*counts))
            np.add.at(counts, (kind[rows], level[rows]), 1)
        return Ranking(statistic(*counts), np.array(replicates))

    def __sub__(self, other: Ranking) -> Ranking:
        """The paired difference of two scores of the same rows."""
        return Ranking(self.value - other.value, self.replicates - other.replicates)

    def estimate(self) -> Estimate:
        return from_replicates(self.value, self.replicates, len(self.replicates))


@dataclass(frozen=True)
class CalibrationBin:
    """Rows with similar forecasts: how many, their mean forecast, and how often the outcome came."""

    rows: int
    forecast: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    """Whether probabilities mean what they say."""

    brier: Estimate
    error: float
    """The mean gap between forecast and observed rate over the bins, weighted by their rows."""
    bins: tuple[CalibrationBin, ...]


def calibration(probabilities: Floats, outcomes: Mask, days: NDArray[Any]) -> Calibration:
    """The Brier score and up to ten bins of about equal size. Equal forecasts share a bin."""
    count = int(np.clip(len(outcomes) // _FEWEST_IN_BIN, 1, _BINS))
    place = np.searchsorted(np.quantile(probabilities, np.arange(1, count) / count), probabilities)
    bins = tuple(
        CalibrationBin(int(rows.sum()), float(probabilities[rows].mean()), mean(outcomes[rows], days[rows]))
        for rows in (place == number for number in np.unique(place))
    )
    error = sum(part.rows * abs(part.forecast - part.observed.estimate) for part in bins) / len(outcomes)
    return Calibration(mean((probabilities - outcomes) ** 2, days), error, bins)

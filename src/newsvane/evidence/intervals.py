"""Intervals that treat the trading day as the unit, since stocks share a day's shocks.

A statistic is a function of a few totals, taken along the last axis. Leaving out a day or redrawing days only changes
those totals, so the same function gives the estimate, every replicate and every placebo.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from newsvane.core.arrays import Floats, Ints

type Statistic = Callable[[Floats], Floats]

DRAWS = 1000
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Whatever is undefined is NaN, and `reason` says why."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    se: float = math.nan
    p: float = math.nan
    days: int = 0
    reason: str | None = None

    @property
    def side(self) -> int:
        """+1 or -1 when the interval excludes zero on that side, else 0."""
        return 1 if self.low > _ROUNDING else -1 if self.high < -_ROUNDING else 0


def day_sums(day: NDArray[Any], terms: Floats) -> Floats:
    """Add up `terms` (one line per term, one column per row) by day. One line comes back per day that has rows."""
    in_order = bool((day[1:] >= day[:-1]).all())
    if in_order and len(day):
        starts = np.flatnonzero(np.concatenate([[True], day[1:] != day[:-1]]))
        return np.add.reduceat(terms, starts, axis=1, dtype=np.float64).T
    return indexed_sums(np.unique(day, return_inverse=True)[1], terms)


def indexed_sums(index: Ints, terms: Floats, size: int = 0) -> Floats:
    """Add up `terms` into the lines that `index` names, of which there are at least `size`."""
    return np.stack([np.bincount(index, term, size) for term in terms], axis=-1).astype(np.float64)


def evaluate(statistic: Statistic, totals: Floats) -> Floats:
    """The statistic, NaN where it divides by nothing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic(totals)
    return np.where(np.isfinite(values), values, np.nan)


def jackknife(statistic: Statistic, sums: Floats) -> Estimate:
    """Leave out one day of `sums` at a time; the interval uses Student's t on one less than the number of days."""
    totals = sums.sum(axis=0)
    return from_replicates(float(evaluate(statistic, totals)), evaluate(statistic, totals - sums), len(sums))


def from_replicates(estimate: float, replicates: Floats, days: int) -> Estimate:
    """The jackknife interval from a statistic's leave-one-day-out values."""
    if math.isnan(estimate):
        return Estimate(days=days, reason="too few rows, or no variation among them")
    if days < 2 or np.isnan(replicates).any():
        return Estimate(estimate, days=days, reason="no interval: the value rests on a single day")
    se = math.sqrt((len(replicates) - 1) * replicates.var())
    margin = t_quantile(0.975, days) * se
    p = 1.0 if abs(estimate) < _ROUNDING else float(2 * stdtr(days - 1, -abs(estimate) / max(se, _ROUNDING**2)))
    return Estimate(estimate, estimate - margin, estimate + margin, se, p, days)


def t_quantile(level: float, days: int) -> float:
    """Student's t for a sample of so many days."""
    return float(stdtrit(days - 1, level))


def bootstrap(statistic: Statistic, sums: Floats, rng: np.random.Generator) -> Floats:
    """The statistic on lines of `sums` redrawn with replacement, whether the lines are days or single rows."""
    size = len(sums)
    totals = [np.bincount(rng.integers(0, max(size, 1), size), minlength=size) @ sums for _ in range(DRAWS)]
    return evaluate(statistic, np.array(totals))


def percentile_interval(estimate: float, draws: Floats) -> Estimate:
    """The middle 95% of bootstrap draws, and the two-sided share of them beyond zero."""
    draws = draws[np.isfinite(draws)]
    if math.isnan(estimate) or len(draws) < 2:
        return Estimate(estimate, reason="too few rows")
    low, high = np.quantile(draws, [0.025, 0.975])
    p = 2 * (min((draws <= 0).sum(), (draws >= 0).sum()) + 1) / (len(draws) + 1)
    return Estimate(estimate, float(low), float(high), float(draws.std(ddof=1)), min(float(p), 1.0))

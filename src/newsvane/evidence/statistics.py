"""The sign spread, correlation and mean, each written once as a function of totals. None ranks a signal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from newsvane.core.arrays import Floats, Mask
from newsvane.evidence.intervals import Estimate, Statistic, day_sums, jackknife


@dataclass(frozen=True)
class Measure:
    """A statistic of signals and outcomes: which rows count, what each adds to the totals, and the value of those."""

    counts: Callable[[Floats], Mask]
    terms: Callable[[Floats, Floats], Floats]
    of: Statistic
    limit: float = math.inf
    """The largest size that the statistic can have, and so where its interval ends."""

    def sums(self, signal: ArrayLike, outcome: ArrayLike, unit: ArrayLike) -> Floats:
        """Totals by day, or by any other unit. Rows with a missing signal or outcome are left out."""
        x, y = np.asarray(signal, np.float64), np.asarray(outcome, np.float64)
        kept = np.isfinite(x) & np.isfinite(y) & self.counts(x)
        return day_sums(np.asarray(unit)[kept], self.terms(x[kept], y[kept]))

    def __call__(self, signal: ArrayLike, outcome: ArrayLike, day: ArrayLike) -> Estimate:
        """The estimate with its leave-one-day-out interval."""
        found = jackknife(self.of, self.sums(signal, outcome, day))
        low, high = np.clip([found.low, found.high], -self.limit, self.limit).tolist()
        return replace(found, low=low, high=high)

    def difference(self, first: Rows, second: Rows) -> Estimate:
        """The first set's value less the second's. Both lose the same day in each replicate, which pairs them."""
        sets = [(np.asarray(x, np.float64), np.asarray(y, np.float64), np.asarray(d)) for x, y, d in (first, second)]
        kept = [np.isfinite(x) & np.isfinite(y) & self.counts(x) for x, y, _ in sets]
        one, two = (self.terms(x[rows], y[rows]) for (x, y, _), rows in zip(sets, kept, strict=True))
        day = np.concatenate([days[rows] for (_, _, days), rows in zip(sets, kept, strict=True)])
        in_first = np.arange(len(day)) < one.shape[1]
        terms, width = np.hstack([one, two]), len(one)
        sums = day_sums(day, np.vstack([terms * in_first, terms * ~in_first]))
        return jackknife(lambda totals: self.of(totals[..., :width]) - self.of(totals[..., width:]), sums)


Rows = tuple[ArrayLike, ArrayLike, ArrayLike]
"""Signals, outcomes and days."""


def _spread_terms(signal: Floats, outcome: Floats) -> Floats:
    above, below = signal > 0, signal < 0
    return np.stack([outcome * above, above, outcome * below, below])


def _spread_of(totals: Floats) -> Floats:
    return totals[..., 0] / totals[..., 1] - totals[..., 2] / totals[..., 3]


def _correlation_terms(x: Floats, y: Floats) -> Floats:
    if len(x):  # a shift changes no correlation, and keeps sums of squares from cancelling
        x, y = x - np.median(x), y - np.median(y)
    return np.stack([np.ones_like(x), x, y, x * x, y * y, x * y])


def _correlation_of(totals: Floats) -> Floats:
    n, x, y, xx, yy, xy = np.moveaxis(totals, -1, 0)
    spread_x, spread_y = xx - x * x / n, yy - y * y / n
    varies = (spread_x > 1e-12 * xx) & (spread_y > 1e-12 * yy)
    r: Floats = np.where(varies, (xy - x * y / n) / np.sqrt(spread_x * spread_y), np.nan)
    return r


def _every_row(signal: Floats) -> Mask:
    return np.ones(len(signal), bool)


def _has_direction(signal: Floats) -> Mask:
    return np.not_equal(signal, 0)


SPREAD = Measure(_has_direction, _spread_terms, _spread_of)
"""The mean outcome where the signal is above zero less the mean where it is below."""
CORRELATION = Measure(_every_row, _correlation_terms, _correlation_of, limit=1)
"""Pearson's r over all rows."""
SIGNAL_ONLY_CORRELATION = Measure(_has_direction, _correlation_terms, _correlation_of, limit=1)
"""Pearson's r over rows whose signal is not zero."""
SIGNED_MEAN = Measure(
    _has_direction,
    lambda signal, outcome: np.stack([np.sign(signal) * outcome, np.ones_like(outcome)]),
    lambda totals: totals[..., 0] / totals[..., 1],
)
"""The mean outcome in the direction of the signal."""


def sign_spread(signal: ArrayLike, outcome: ArrayLike, day: ArrayLike) -> Estimate:
    """`SPREAD` with its interval, saying which side is empty when it is undefined."""
    return spread_from_sums(SPREAD.sums(signal, outcome, day))


def spread_from_sums(sums: Floats) -> Estimate:
    """As `sign_spread`, from `SPREAD.sums`."""
    estimate = jackknife(SPREAD.of, sums)
    empty = [side for side, rows in zip(("positive", "negative"), side_counts(sums), strict=True) if not rows.any()]
    return replace(estimate, reason=f"no {' or '.join(empty)} rows with a return") if empty else estimate


def side_counts(sums: Floats) -> tuple[Floats, Floats]:
    """The positive and the negative rows of each day of `SPREAD.sums`."""
    return sums[:, 1], sums[:, 3]


def mean(values: ArrayLike, day: ArrayLike) -> Estimate:
    """The mean of the known values, with its leave-one-day-out interval."""
    return SIGNED_MEAN(np.ones(np.shape(values)), values, day)


def effective_days(rows_by_day: NDArray[Any]) -> float:
    """(Σn)²/Σn²: how many equally filled days would spread the rows as widely."""
    return float(rows_by_day.sum() ** 2 / max((rows_by_day**2).sum(), 1))

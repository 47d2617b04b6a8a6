"""A signal's spreads and correlations at every horizon, on both bases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from newsvane.evidence.intervals import Estimate, bootstrap, jackknife, percentile_interval
from newsvane.evidence.signal import Sample, Signal, line_column
from newsvane.evidence.statistics import CORRELATION, SIGNAL_ONLY_CORRELATION, SPREAD, spread_from_sums
from newsvane.returns.daily import BASES, HORIZONS, Basis

MEASURES: Final = {
    "spread": SPREAD,
    "conviction": SPREAD,
    "correlation": CORRELATION,
    "signal-only-correlation": SIGNAL_ONLY_CORRELATION,
}


@dataclass(frozen=True, kw_only=True)
class Measured(Estimate):
    """An estimate with the sample behind it."""

    statistic: str
    horizon: str
    basis: Basis
    positive: int
    negative: int
    neutral: int
    coverage: float
    """The share of ticker-days with news that have this return."""
    by_rows: Estimate | None = None
    """The interval from redrawing rows as if they were independent, when asked for. It is too narrow."""


@dataclass(frozen=True)
class Scores:
    """Every statistic at every horizon and basis."""

    spreads: tuple[Measured, ...]
    conviction: tuple[Measured, ...]
    correlations: tuple[Measured, ...]

    def find(self, statistic: str, horizon: str, basis: Basis) -> Measured:
        found = (*self.spreads, *self.conviction, *self.correlations)
        return next(m for m in found if (m.statistic, m.horizon, m.basis) == (statistic, horizon, basis))


def score(
    signal: Signal, ticker_days: Mapping[str, int] | None = None, row_draws: np.random.Generator | None = None
) -> Scores:
    """Measure a signal. `ticker_days`, by line column, counts also those beyond the prices, which lower the coverage.

    With `row_draws`, the raw same-day and next-day figures also get the row bootstrap.
    """
    found: dict[str, list[Measured]] = {statistic: [] for statistic in MEASURES}
    for horizon in HORIZONS:
        for basis in BASES:
            sample = signal.sample(horizon, basis)
            total = ticker_days[line_column(horizon)] if ticker_days else len(sample.day)
            rng = row_draws if basis == "raw" and horizon in ("same", "next") else None
            known = sample.known()
            for statistic, results in found.items():
                measured = _measured(statistic, rows_for(statistic, signal, known), horizon, basis, rng)
                results.append(replace(measured, coverage=len(known.day) / max(total, 1)))
    correlations = (*found["correlation"], *found["signal-only-correlation"])
    return Scores(tuple(found["spread"]), tuple(found["conviction"]), correlations)


def spread(signal: Signal, horizon: str) -> Measured:
    """The sign spread at one horizon, on the basis of the verdict."""
    sample = signal.sample(horizon, signal.basis)
    known = sample.known()
    measured = _measured("spread", known, horizon, signal.basis, None)
    return replace(measured, coverage=len(known.day) / max(len(sample.day), 1))


def rows_for(statistic: str, signal: Signal, sample: Sample) -> Sample:
    """The ticker-days that a statistic looks at."""
    return sample.where(np.abs(sample.signal) >= signal.strong) if statistic == "conviction" else sample


def estimate_of(statistic: str, sample: Sample) -> Estimate:
    measure = MEASURES[statistic]
    sums = measure.sums(*sample.rows)
    return spread_from_sums(sums) if measure is SPREAD else jackknife(measure.of, sums)


def _measured(statistic: str, known: Sample, horizon: str, basis: Basis, rng: np.random.Generator | None) -> Measured:
    estimate, by_rows = estimate_of(statistic, known), None
    if rng:
        measure = MEASURES[statistic]
        rows = measure.sums(known.signal, known.outcome, np.arange(len(known.day)))
        by_rows = percentile_interval(estimate.estimate, bootstrap(measure.of, rows, rng))
    positive, negative = int((known.signal > 0).sum()), int((known.signal < 0).sum())
    return Measured(
        **vars(estimate),
        statistic=statistic,
        horizon=horizon,
        basis=basis,
        positive=positive,
        negative=negative,
        neutral=len(known.day) - positive - negative,
        coverage=1.0,
        by_rows=by_rows,
    )

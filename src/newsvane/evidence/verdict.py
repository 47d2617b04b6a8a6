"""The one test, fixed in advance, that says whether a signal predicts, coincides with or follows returns."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints
from newsvane.evidence.intervals import Estimate, evaluate, from_replicates, t_quantile
from newsvane.evidence.signal import GRACED_NEXT, Sample, Signal
from newsvane.evidence.statistics import SPREAD, effective_days, side_counts, sign_spread, spread_from_sums
from newsvane.returns.daily import Basis

Outcome = Literal["insufficient", "predicts", "coincides", "follows", "nothing"]

MIN_DAYS, MIN_ROWS, MIN_EFFECTIVE_DAYS = 10, 10, 5
# Without opens, `next` is a second look after `second`. This level adds half a point to the false alarms.
_SECOND_LOOK_P = 0.01


@dataclass(frozen=True)
class Verdict:
    """The outcome and the figures that decided it. Returns are fractions."""

    verdict: Outcome
    horizon: str
    """`tradable`, or its stand-in when there are no open prices."""
    basis: Basis
    spread: Estimate
    composition: float
    """c: the spread when each return is replaced by its ticker's mean over the window."""
    timing: Estimate
    """The spread less c."""
    detectable: float
    """The smallest spread that this sample would catch four times in five."""
    reason: str | None = None
    """What the sample lacks, when it is insufficient."""

    @property
    def direction(self) -> int:
        """+1 or -1 when both tests exclude zero on that side, else 0."""
        return self.spread.side if self.spread.side == self.timing.side else 0


def judge(signal: Signal) -> Verdict:
    """Apply the rule: the first of insufficient, predicts, coincides and follows that holds, else nothing."""
    test = timing_test(signal, signal.horizon)
    if test.verdict != "nothing":
        return test
    # A timed feed always has a few bare dates, such as stamps that fall on midnight. They sit this test out.
    exact = pl.col("precision") == "exact"
    if signal.horizon != "tradable" and signal.rows.select(exact.mean() > 0.5).item():
        sooner = timing_test(signal.where(exact), GRACED_NEXT)
        if (
            sooner.verdict == "predicts"
            and sooner.direction > 0
            and max(sooner.spread.p, sooner.timing.p) < _SECOND_LOOK_P
        ):
            return sooner
    if sign_spread(*signal.sample("same", signal.basis).rows).side:
        return replace(test, verdict="coincides")
    if sign_spread(*signal.sample("previous", signal.basis).rows).side:
        return replace(test, verdict="follows")
    return test


def timing_test(signal: Signal, horizon: str) -> Verdict:
    """Whether the spread at a horizon stands both as it is and less c: insufficient, predicts or nothing."""
    sample = signal.sample(horizon, signal.basis).known()
    sums = SPREAD.sums(*sample.rows)
    spread, lacking = spread_from_sums(sums), shortfall(sums)
    if math.isnan(spread.se):
        return Verdict("insufficient", horizon, signal.basis, spread, math.nan, Estimate(), math.nan, lacking)
    window = slice(sample.day[0], sample.day[-1] + 1)
    returns = signal.table(horizon, signal.basis)[window]
    sides = np.zeros_like(returns)
    sides[sample.day - window.start, sample.column] = np.sign(sample.signal)
    composition, timing = _composition(sides, returns, spread.days)
    # Part of a true effect would be taken for drift: the part that a return of half the signal's sign shows in c.
    kept = 1 - float(SPREAD.of(_totals(sides, ticker_means(np.where(np.isfinite(returns), sides / 2, np.nan)))))
    test = Verdict("nothing", horizon, signal.basis, spread, composition, timing, math.nan, lacking)
    outcome: Outcome = "insufficient" if lacking else "predicts" if test.direction else "nothing"
    return replace(test, verdict=outcome, detectable=_detectable(spread, timing, composition, kept))


def shortfall(sums: Floats, min_rows: int = MIN_ROWS, min_days: int = MIN_DAYS) -> str | None:
    """Why the days of `SPREAD.sums` are too few to judge; None when they are enough."""
    if len(sums) < min_days:
        return f"{len(sums)} days have a signal and a return; {min_days} are needed"
    for side, rows in zip(("positive", "negative"), side_counts(sums), strict=True):
        if rows.sum() < min_rows:
            return f"{rows.sum():.0f} {side} ticker-days have a return; {min_rows} are needed"
        if (days := effective_days(rows)) < MIN_EFFECTIVE_DAYS:
            return f"the {side} ticker-days bunch on {days:.1f} effective days; {MIN_EFFECTIVE_DAYS} are needed"
    return None


def ticker_means(returns: Floats) -> Floats:
    """The mean of each column's known values; zero for a column with none, which no row then uses."""
    return np.asarray(np.nansum(returns, axis=0) / np.maximum(np.isfinite(returns).sum(axis=0), 1))


def demeaned(signal: Signal, sample: Sample, horizon: str) -> Floats:
    """The sample's returns less their tickers' means over its window."""
    if not len(sample.day):
        return sample.outcome
    window = signal.table(horizon, signal.basis)[sample.day[0] : sample.day[-1] + 1]
    return sample.outcome - ticker_means(window)[sample.column]


def largest_contributor(signal: Floats, outcome: Floats, column: Ints) -> int:
    """The ticker that adds most to the spread, in the spread's own direction."""
    above, below = signal > 0, signal < 0
    weight = above / max(int(above.sum()), 1) - below / max(int(below.sum()), 1)
    shares = np.bincount(column, weight * (outcome - outcome[above | below].mean()))
    return int(np.argmax(shares * np.sign(shares.sum())))


def _totals(sides: Floats, means: Floats) -> Floats:
    above, below = (sides > 0).sum(axis=0), (sides < 0).sum(axis=0)
    return np.array([(above * means).sum(), above.sum(), (below * means).sum(), below.sum()])


def _composition(sides: Floats, returns: Floats, days: int) -> tuple[float, Estimate]:
    """c, and the spread less c with each day left out of the spread and of the tickers' means alike."""
    known, values = np.isfinite(returns), np.nan_to_num(returns)
    means_without = (values.sum(axis=0) - values) / np.maximum(known.sum(axis=0) - known, 1)
    actual, drifting = [], []
    for side in (sides > 0, sides < 0):
        rows_without, by_day = side.sum(axis=0) - side, (values * side).sum(axis=1)
        actual += [by_day.sum() - by_day, rows_without.sum(axis=1)]
        drifting += [(rows_without * means_without).sum(axis=1), rows_without.sum(axis=1)]
    replicates = evaluate(SPREAD.of, np.stack(actual, axis=-1)) - evaluate(SPREAD.of, np.stack(drifting, axis=-1))
    composition = float(SPREAD.of(_totals(sides, ticker_means(returns))))
    spread = float(SPREAD.of(SPREAD.terms(sides[sides != 0], values[sides != 0]).sum(axis=1)))
    return composition, from_replicates(spread - composition, replicates[known.any(axis=1)], days)


def _detectable(spread: Estimate, timing: Estimate, composition: float, kept: float) -> float:
    if kept < 1e-9:
        return math.nan  # each ticker always has the same sign, so no effect could be told from drift
    multiple = t_quantile(0.975, spread.days) + t_quantile(0.85, spread.days)
    drift = abs(composition) if abs(composition) > spread.se else 0.0
    return max(multiple * spread.se + drift, multiple * timing.se / kept)

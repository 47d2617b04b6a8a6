"""The real spread beside spreads of the same signal with its meaning destroyed. They inform, and do not decide."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.evidence.intervals import DRAWS, evaluate
from newsvane.evidence.shuffles import SHUFFLES, shuffled_spreads
from newsvane.evidence.signal import Signal, line_column
from newsvane.evidence.statistics import SPREAD, sign_spread
from newsvane.returns.daily import Basis

CALENDAR_SHIFTED = "the whole calendar shifted"
MIN_SHIFT, MIN_DAYS_TO_SHIFT = 10, 60
_BINS = 30
_COLUMNS_AT_ONCE = 256


@dataclass(frozen=True)
class Placebo:
    """One way of scrambling, at one horizon."""

    scheme: str
    horizon: str
    basis: Basis
    real: float
    draws: int = 0
    centre: float = math.nan
    """The mean draw. Away from zero, it is the part of the spread that survives the scrambling."""
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    """The share of draws at least as far from the centre as the real value."""
    above_real: float = math.nan
    histogram: tuple[int, ...] = ()
    edges: tuple[float, ...] = ()
    reason: str | None = None


def placebos(signal: Signal, rng: np.random.Generator) -> tuple[Placebo, ...]:
    """Each scheme at `same`, `next` and the deciding horizon."""
    horizons = ("same", "next", signal.horizon)
    draws: dict[tuple[str, str], Floats] = {}
    for line in dict.fromkeys(map(line_column, horizons)):
        sharing = [horizon for horizon in horizons if line_column(horizon) == line]
        for scheme in SHUFFLES:
            spreads = _shuffled(signal, sharing, scheme, rng)
            draws |= {(horizon, scheme): values for horizon, values in zip(sharing, spreads.T, strict=True)}
    found = []
    for horizon in horizons:
        draws[horizon, CALENDAR_SHIFTED] = shifted_spreads(signal, horizon, rng)
        real = sign_spread(*signal.sample(horizon, signal.basis).rows).estimate
        schemes = (*SHUFFLES, CALENDAR_SHIFTED)
        found += [_summary(scheme, horizon, signal.basis, real, draws[horizon, scheme]) for scheme in schemes]
    return tuple(found)


def _shuffled(signal: Signal, horizons: list[str], scheme: str, rng: np.random.Generator) -> Floats:
    outcomes = np.stack([signal.sample(horizon, signal.basis).outcome for horizon in horizons], axis=1)

    def subsets(rows: Ints) -> tuple[Floats, Mask, Mask]:
        known = np.isfinite(outcomes[rows])
        return outcomes[rows], known, known

    return shuffled_spreads(signal.panel(horizons[0]), scheme, subsets, rng)


def shifted_spreads(signal: Signal, horizon: str, rng: np.random.Generator) -> Floats:
    """The spread with all news moved round the window by the same number of days, for up to 1,000 distinct shifts.

    This keeps each day's mood and each ticker's persistence. The totals of every shift come from one cross-correlation.
    """
    panel = signal.panel(horizon)
    days = int(np.ptp(panel.day)) + 1 if len(panel.day) else 0
    if days < MIN_DAYS_TO_SHIFT:
        return np.empty(0)
    returns = signal.table(horizon, signal.basis)[panel.day[0] : panel.day[-1] + 1]
    sides = np.zeros(returns.shape, np.int8)
    sides[panel.day - panel.day[0], panel.column] = np.sign(panel.signal)
    spectrum = np.zeros((days // 2 + 1, 4), complex)
    for first in range(0, returns.shape[1], _COLUMNS_AT_ONCE):
        part = np.s_[:, first : first + _COLUMNS_AT_ONCE]
        outcomes = [fft.rfft(table, axis=0) for table in (np.nan_to_num(returns[part]), np.isfinite(returns[part]))]
        calls = [fft.rfft(sides[part] == side, axis=0).conj() for side in (1, -1)]
        spectrum += np.stack([(call * outcome).sum(axis=1) for call in calls for outcome in outcomes], axis=1)
    totals = fft.irfft(spectrum, days, axis=0)
    totals[:, 1::2] = totals[:, 1::2].round()
    shifts = rng.permutation(np.arange(MIN_SHIFT, days - MIN_SHIFT + 1))[:DRAWS]
    return evaluate(SPREAD.of, totals[np.sort(shifts)])


def _summary(scheme: str, horizon: str, basis: Basis, real: float, draws: Floats) -> Placebo:
    if not len(draws):
        return Placebo(scheme, horizon, basis, real, reason=f"needs a window of {MIN_DAYS_TO_SHIFT} trading days")
    draws = draws[np.isfinite(draws)]
    if math.isnan(real) or len(draws) < 2:
        return Placebo(scheme, horizon, basis, real, reason="the spread is undefined")
    if np.ptp(draws) < 1e-8:
        return Placebo(scheme, horizon, basis, real, reason="this scrambling changes nothing here")
    centre = float(draws.mean())
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    counts, edges = np.histogram(draws, _BINS)
    p = float((np.abs(draws - centre) >= abs(real - centre)).sum() + 1) / (len(draws) + 1)
    above = float((draws >= real).mean())
    return Placebo(
        scheme,
        horizon,
        basis,
        real,
        len(draws),
        centre,
        low,
        high,
        p,
        above,
        tuple(counts.tolist()),
        tuple(edges.tolist()),
    )

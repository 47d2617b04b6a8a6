"""Tests every cell of the grid against the largest cell that chance alone produces."""

import math
from dataclasses import dataclass, replace

import numpy as np

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.evidence.cells import Cell
from newsvane.evidence.intervals import DRAWS, Estimate
from newsvane.evidence.shuffles import SHUFFLES, shuffled_spreads
from newsvane.evidence.signal import Sample, Signal
from newsvane.evidence.statistics import SPREAD, side_counts, sign_spread, spread_from_sums
from newsvane.evidence.verdict import demeaned, largest_contributor, shortfall

MIN_CELL_ROWS = 20


@dataclass(frozen=True)
class CellResult:
    """One cell's spread and whether it passed."""

    cell: str
    one_signed: bool
    positive: int
    negative: int
    spread: Estimate
    too_small: str | None
    t: float
    """The day-by-day statistic on the basis of the verdict."""
    t_demeaned: float
    """The same on returns less their ticker's mean."""
    passes: bool = False
    reason: str | None = None
    raw_spread: float = math.nan
    beats_yardstick: bool = False


@dataclass(frozen=True)
class Yardstick:
    """The largest absolute raw spread in the grid under one shuffle. It passes false cells too often to decide."""

    scheme: str
    median: float
    percentile_95: float


@dataclass(frozen=True)
class SliceGrid:
    horizon: str
    cells: tuple[CellResult, ...]
    threshold: float
    """The 95th percentile of the largest |T| when each day's sign is flipped at random."""
    threshold_demeaned: float
    yardsticks: tuple[Yardstick, ...] = ()

    @property
    def passed(self) -> list[CellResult]:
        return [cell for cell in self.cells if cell.passes]


@dataclass(frozen=True)
class _Rows:
    """A cell's signed rows, with both kinds of return."""

    signal: Floats
    outcomes: Floats
    day: Ints
    column: Ints

    def daily_shares(self, days: int) -> Floats:
        """u: each day's part of the spread, measured from the cell's mean. One line per kind of return."""
        above = self.signal > 0
        if above.all() or not above.any():
            return np.zeros((2, days))
        weight = np.where(above, 1 / above.sum(), -1 / (~above).sum())
        return np.stack([np.bincount(self.day, weight * (r - r.mean()), days) for r in self.outcomes])

    def without(self, column: int) -> _Rows:
        kept = self.column != column
        return _Rows(self.signal[kept], self.outcomes[:, kept], self.day[kept], self.column[kept])


def grade_cells(signal: Signal, horizon: str, cells: list[Cell], rng: np.random.Generator) -> SliceGrid:
    """A cell passes if it is large enough and beats both thresholds on one side, even without its largest ticker."""
    sample = signal.sample(horizon, signal.basis)
    outcomes = np.stack([sample.outcome, demeaned(signal, sample, horizon)])
    days = len(signal.market.days)
    results, shares = [], []
    for cell in cells:
        rows = _rows(cell, sample, outcomes)
        unit_shares = _unit_length(rows.daily_shares(days))
        results.append(_result(cell, rows, unit_shares.sum(axis=1)))
        shares += [] if results[-1].too_small else [unit_shares]
    thresholds = _thresholds(shares, rng)
    for at, (cell, result) in enumerate(zip(cells, results, strict=True)):
        reason = "too small" if result.too_small else _miss(np.array([result.t, result.t_demeaned]), thresholds)
        if reason is None:
            reason = _rests_on_one_ticker(_rows(cell, sample, outcomes), np.sign(result.t), thresholds, signal)
        results[at] = replace(result, passes=reason is None, reason=reason)
    return SliceGrid(horizon, tuple(results), *thresholds.tolist())


def with_yardsticks(graded: SliceGrid, signal: Signal, cells: list[Cell], rng: np.random.Generator) -> SliceGrid:
    """Add the comparison of raw spreads with both shuffles, over the two-signed cells that are large enough."""
    sample = signal.sample(graded.horizon, "raw")
    usable = [not (result.too_small or result.one_signed) for result in graded.cells]
    if not any(usable):
        return graded
    yardsticks = []
    for scheme in SHUFFLES:
        draws = grid_placebo(sample, [cell for cell, used in zip(cells, usable, strict=True) if used], scheme, rng)
        yardsticks.append(
            Yardstick(scheme, *np.quantile(np.nan_to_num(np.abs(draws)).max(axis=1), [0.5, 0.95]).tolist())
        )
    bar = max(yardstick.percentile_95 for yardstick in yardsticks)
    results = []
    for cell, result, used in zip(cells, graded.cells, usable, strict=True):
        raw = sign_spread(cell.restrict(sample.signal), sample.outcome, sample.day).estimate
        results.append(replace(result, raw_spread=raw, beats_yardstick=used and abs(raw) > bar + 1e-8))
    return replace(graded, cells=tuple(results), yardsticks=tuple(yardsticks))


def grid_placebo(
    sample: Sample, cells: list[Cell], scheme: str, rng: np.random.Generator, draws: int = DRAWS
) -> Floats:
    """Every cell's spread under each shuffle of the signal."""
    known = np.isfinite(sample.outcome)
    if_positive = np.ascontiguousarray(np.array([cell.if_positive & known for cell in cells]).T)
    if_negative = np.ascontiguousarray(np.array([cell.if_negative & known for cell in cells]).T)

    def subsets(rows: Ints) -> tuple[Floats, Mask, Mask]:
        return sample.outcome[rows, None], if_positive[rows], if_negative[rows]

    return shuffled_spreads(sample, scheme, subsets, rng, draws)


def _rows(cell: Cell, sample: Sample, outcomes: Floats) -> _Rows:
    signal = cell.restrict(sample.signal)
    at = np.flatnonzero((np.abs(signal) > 0) & np.isfinite(sample.outcome))
    return _Rows(signal[at], outcomes[:, at], sample.day[at], sample.column[at])


def _unit_length(shares: Floats) -> Floats:
    """u / √Σu², whose sum is T."""
    length = np.sqrt((shares**2).sum(axis=1, keepdims=True))
    return np.asarray(shares / np.where(length > 1e-12, length, np.inf))


def _result(cell: Cell, rows: _Rows, t: Floats) -> CellResult:
    sums = SPREAD.sums(rows.signal, rows.outcomes[0], rows.day)
    positive, negative = (int(counts.sum()) for counts in side_counts(sums))
    too_small = shortfall(sums, MIN_CELL_ROWS, min_days=0)
    return CellResult(cell.name, cell.one_signed, positive, negative, spread_from_sums(sums), too_small, *t.tolist())


def _thresholds(shares: list[Floats], rng: np.random.Generator) -> Floats:
    if not shares:
        return np.full(2, np.nan)
    by_kind = np.stack(shares, axis=-1)
    by_kind = by_kind[:, by_kind.any(axis=(0, 2))]
    flips = rng.choice([-1.0, 1.0], (DRAWS, by_kind.shape[1]))  # one sign per day, shared by all cells
    bars: Floats = np.quantile(np.abs(flips @ by_kind).max(axis=2), 0.95, axis=1, method="higher")
    return bars


def _miss(t: Floats, thresholds: Floats) -> str | None:
    if abs(t[0]) <= thresholds[0] + 1e-9:
        return "within chance"
    return None if t[1] * np.sign(t[0]) > thresholds[1] + 1e-9 else "within chance once ticker drift is removed"


def _rests_on_one_ticker(rows: _Rows, side: float, thresholds: Floats, signal: Signal) -> str | None:
    largest = largest_contributor(rows.signal, rows.outcomes[0], rows.column)
    t = _unit_length(rows.without(largest).daily_shares(len(signal.market.days))).sum(axis=1)
    survives = np.sign(t[0]) == side and _miss(t, thresholds) is None
    return None if survives else f"does not survive losing {signal.market.securities['ticker'][largest]}"

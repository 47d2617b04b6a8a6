"""Whether the signal's quality is a property of a ticker, of its sector or of the kind of coverage it gets.

Single tickers' and sectors' correlations are never reported, only how little they repeat.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints
from newsvane.evidence.intervals import DRAWS, evaluate, indexed_sums
from newsvane.evidence.signal import Signal
from newsvane.evidence.splits import is_catalyst
from newsvane.evidence.statistics import CORRELATION
from newsvane.evidence.windows import Window, halves

PROFILES = ("discrete events", "diluted", "macro")
MIN_ROWS, MIN_TICKERS = 10, 12


@dataclass(frozen=True)
class Instability:
    """How the correlations of tickers or sectors with raw next-day returns moved from one window to the next."""

    unit: str
    first: str
    second: str
    units: int
    flipped: float
    """The share that changed sign. Pure noise gives a half."""
    median_change: float
    persistence: float
    """The correlation between the two windows' correlations. Pure noise gives zero."""


@dataclass(frozen=True)
class Explained:
    """How much of the variation among tickers' correlations a grouping explains."""

    grouping: str
    horizon: str
    tickers: int
    adjusted_r2: float
    p: float
    """From shuffling the groups among tickers."""
    p_given_other: float
    """From shuffling them only among tickers that are alike in the other grouping."""


@dataclass(frozen=True)
class CoverageProfile:
    """Tickers are profiled on the first half of the days and scored on the second."""

    tickers: dict[str, int]
    mean_correlation: dict[str, dict[str, float]]
    """By horizon and profile."""
    tests: tuple[Explained, ...]
    reason: str | None = None


def instability(signal: Signal, windows: Sequence[Window]) -> tuple[Instability, ...]:
    """Compare each window with the next."""
    groupings = {"ticker": np.arange(signal.market.width), "sector": _sector_codes(signal)}
    parts = [signal.between(window.start, window.end) for window in windows]
    found = []
    for unit, groups in groupings.items():
        values = [_correlations(part, "next", groups, raw=True) for part in parts]
        for (first, one), (second, two) in pairwise(zip(windows, values, strict=True)):
            one, two = (window[np.isfinite(one + two)] for window in (one, two))
            if len(one) >= 3:
                persistence = float(evaluate(CORRELATION.of, CORRELATION.terms(one, two).sum(axis=1)))
                moves = float(np.mean(one * two < 0)), float(np.median(np.abs(one - two)))
                found.append(Instability(unit, first.name, second.name, len(one), *moves, persistence))
    return tuple(found)


def coverage_profile(signal: Signal, off_target: pl.DataFrame, rng: np.random.Generator) -> CoverageProfile:
    """Test profile against sector. `off_target` has the `column` and `day` of rows not about the company."""
    too_few = CoverageProfile({}, {}, (), f"needs {MIN_TICKERS} tickers with {MIN_ROWS} news days in each half")
    if not (windows := halves(signal.rows["day"].unique().sort())):
        return too_few
    early, late = (signal.between(window.start, window.end) for window in windows)
    profile, sector = _profiles(early, off_target.filter(pl.col("day") <= windows[0].end)), _sector_codes(signal)
    means, tests = {}, []
    for horizon in ("same", signal.horizon):
        quality = _correlations(late, horizon, np.arange(signal.market.width))
        used = np.isfinite(quality) & (profile >= 0)
        if used.sum() < MIN_TICKERS:
            return too_few
        means[horizon] = {
            PROFILES[code]: float(quality[used & (profile == code)].mean()) for code in np.unique(profile[used])
        }
        for name, groups, other in (("profile", profile, sector), ("sector", sector, profile)):
            if 1 < len(np.unique(groups[used])) < used.sum():
                tests.append(
                    Explained(
                        name, horizon, int(used.sum()), *_explained(quality[used], groups[used], other[used], rng)
                    )
                )
    return CoverageProfile(
        {name: int((profile == code).sum()) for code, name in enumerate(PROFILES)}, means, tuple(tests)
    )


def _sector_codes(signal: Signal) -> Ints:
    return (signal.market.securities["sector"].rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy()


def _correlations(signal: Signal, horizon: str, groups: Ints, raw: bool = False) -> Floats:
    sample = signal.sample(horizon, "raw" if raw else signal.basis).known()
    sample = sample.where(groups[sample.column] >= 0)
    terms = CORRELATION.terms(sample.signal, sample.outcome)
    totals = indexed_sums(groups[sample.column], terms, groups.max(initial=-1) + 1)
    return np.where(totals[:, 0] >= MIN_ROWS, evaluate(CORRELATION.of, totals), np.nan)


def _profiles(signal: Signal, off_target: pl.DataFrame) -> Ints:
    """Discrete events: the half of tickers whose feed is richest in catalysts. Macro: of the rest, the half whose
    feed is most often about something else. Diluted: the others. Without categories, any directional call counts."""
    width = signal.market.width
    event = pl.col("value") != 0 if signal.rows["category"].is_null().all() else is_catalyst()
    own, events, elsewhere = (
        np.bincount(rows["column"].to_numpy(), minlength=width)
        for rows in (signal.rows, signal.rows.filter(event), off_target)
    )
    known, feed = own >= MIN_ROWS, np.maximum(own + elsewhere, 1)
    if not known.any():
        return np.full(width, -1)
    discrete = events / feed > np.median((events / feed)[known])
    macro = elsewhere / feed > np.median((elsewhere / feed)[known & ~discrete])
    return np.select([~known, discrete, macro], [-1, 0, 2], 1)


def _explained(values: Floats, groups: Ints, other: Ints, rng: np.random.Generator) -> tuple[float, float, float]:
    members = (groups[:, None] == np.unique(groups)).astype(float)
    values = values - values.mean()

    def r2(arranged: Floats) -> Floats:
        return np.asarray(((arranged @ members) ** 2 / members.sum(axis=0)).sum(axis=-1) / max(values @ values, 1e-300))

    def p(strata: Ints) -> float:
        shuffled = np.tile(values, (DRAWS, 1))
        for stratum in np.unique(strata):
            shuffled[:, strata == stratum] = rng.permuted(shuffled[:, strata == stratum], axis=1)
        return float((r2(shuffled) >= r2(values) - 1e-12).sum() + 1) / (DRAWS + 1)

    tickers, kinds = members.shape
    adjusted = 1 - (1 - float(r2(values))) * (tickers - 1) / (tickers - kinds)
    return adjusted, p(np.zeros_like(other)), p(other) if len(np.unique(other)) > 1 else math.nan

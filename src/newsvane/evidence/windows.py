"""Date windows: which to use, what each shows, and whether two of them differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import ndtr

from newsvane.core.arrays import Floats
from newsvane.core.errors import InputError
from newsvane.core.times import as_date
from newsvane.evidence.intervals import Estimate, bootstrap, percentile_interval
from newsvane.evidence.measures import MEASURES, Measured, Scores, score
from newsvane.evidence.signal import Signal
from newsvane.evidence.verdict import Verdict, judge

MAX_WINDOWS = 12
_COMPARED = (("correlation", "next"), ("signal-only-correlation", "next"), ("spread", "next"), ("spread", "same"))


@dataclass(frozen=True)
class Window:
    """Trading days from `start` to `end`, both included."""

    name: str
    start: date
    end: date

    def __post_init__(self) -> None:
        if self.start > self.end:
            raise InputError(f"The window {self.name!r} ends on {self.end}, before it starts on {self.start}.")


@dataclass(frozen=True)
class WindowScores:
    """One signal in one window."""

    window: Window
    verdict: Verdict
    scores: Scores
    versions: tuple[str, ...]
    """The gates, prompts and models behind its labels. More than one means that it mixes populations."""


@dataclass(frozen=True)
class Contrast:
    """One statistic, on raw returns, in the first window less the second."""

    first: str
    second: str
    statistic: str
    horizon: str
    difference: Estimate
    """From redrawing each window's days, or its rows under the row bootstrap."""
    fisher_p: float
    """Fisher's z test, for correlations. It counts rows as independent, so it finds differences too readily."""
    overlapping: bool


def named_windows(given: Mapping[str, tuple[date | str, date | str]] | Sequence[str]) -> list[Window]:
    """Windows from `{name: (start, end)}` or from `NAME=START:END` texts."""
    if not isinstance(given, Mapping):
        parts = [(name, span.split(":")) for name, _, span in (text.rpartition("=") for text in given)]
        if any(not name or len(span) != 2 for name, span in parts) or len(dict(parts)) < len(parts):
            raise InputError("Give each window its own name, as in --window spring=2024-03-01:2024-05-31.")
        given = {name: (span[0], span[1]) for name, span in parts}
    if len(given) > MAX_WINDOWS:
        raise InputError(f"At most {MAX_WINDOWS} windows can stand side by side, not {len(given)}.")
    return [
        Window(name, as_date(start, f"The start of {name!r}"), as_date(end, f"The end of {name!r}"))
        for name, (start, end) in given.items()
    ]


def default_windows(signals: Sequence[Signal]) -> list[Window]:
    """One window for each stretch between changes of gate, prompt or model; with no change, the two halves."""
    days = pl.concat([signal.rows["day"] for signal in signals]).unique().sort()
    changes = sorted({day for signal in signals for day in _changes(signal)})
    if 0 < len(changes) < MAX_WINDOWS:
        ends = [day - timedelta(days=1) for day in changes] + [days[-1]]
        spans = zip([days[0], *changes], ends, strict=True)
        return [Window(f"setup {number}", start, end) for number, (start, end) in enumerate(spans, 1)]
    return halves(days)


def halves(days: pl.Series) -> list[Window]:
    """The first and second half of distinct days in order; nothing for a single day."""
    middle = len(days) // 2
    if not middle:
        return []
    return [Window("first half", days[0], days[middle - 1]), Window("second half", days[middle], days[-1])]


def versions(signal: Signal) -> tuple[str, ...]:
    return tuple(signal.rows["version"].drop_nulls().unique().sort())


def _changes(signal: Signal) -> list[date]:
    """The days on which most rows first come from another version."""
    counts = signal.rows.drop_nulls("version").group_by("day", "version").len().sort("day", "len", "version")
    usual = counts.unique("day", keep="last", maintain_order=True)
    return usual.filter(pl.col("version") != pl.col("version").shift())["day"].to_list()


def scoreboard(
    signal: Signal, windows: Sequence[Window], rng: np.random.Generator, by_rows: bool = False
) -> tuple[tuple[WindowScores, ...], tuple[Contrast, ...]]:
    """Each window's figures, and the tests between each pair of windows."""
    boards, draws = [], []
    for window in windows:
        part = signal.between(window.start, window.end)
        boards.append(
            WindowScores(window, judge(part), score(part, row_draws=rng if by_rows else None), versions(part))
        )
        draws.append({key: _redrawn(part, *key, rng, by_rows) for key in _COMPARED})
    contrasts = []
    for (one, one_draws), (two, two_draws) in combinations(zip(boards, draws, strict=True), 2):
        overlapping = max(one.window.start, two.window.start) <= min(one.window.end, two.window.end)
        for key in _COMPARED:
            first, second = one.scores.find(*key, "raw"), two.scores.find(*key, "raw")
            difference = percentile_interval(first.estimate - second.estimate, one_draws[key] - two_draws[key])
            names = one.window.name, two.window.name
            contrasts.append(Contrast(*names, *key, difference, fisher_p(first, second), overlapping))
    return tuple(boards), tuple(contrasts)


def _redrawn(signal: Signal, statistic: str, horizon: str, rng: np.random.Generator, by_rows: bool) -> Floats:
    sample, measure = signal.sample(horizon, "raw"), MEASURES[statistic]
    unit = np.arange(len(sample.day)) if by_rows else sample.day
    return bootstrap(measure.of, measure.sums(sample.signal, sample.outcome, unit), rng)


def fisher_p(first: Measured, second: Measured) -> float:
    """The two-sided p value of the difference between two correlations; NaN for any other statistic."""
    sizes = [m.positive + m.negative + m.neutral * (m.statistic == "correlation") for m in (first, second)]
    if not first.statistic.endswith("correlation") or min(sizes) <= 3:
        return math.nan
    one, two = np.arctanh(np.clip([first.estimate, second.estimate], -1 + 1e-12, 1 - 1e-12))
    return float(2 * ndtr(-abs(one - two) / math.sqrt(sum(1 / (size - 3) for size in sizes))))

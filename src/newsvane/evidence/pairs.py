"""Two labelers on the same rows: the difference in their spreads, and the news that one calls neutral."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import polars as pl

from newsvane.evidence.agreement import Swallowed, confusion, swallowed
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.signal import Signal
from newsvane.evidence.statistics import SPREAD
from newsvane.evidence.windows import Window

WHOLE = "all dates"
_MENTION = ["row", "ticker"]


@dataclass(frozen=True)
class Pairing:
    """`first` against `second` in one window, on the rows that both kept."""

    first: str
    second: str
    window: str
    headlines: int
    differences: dict[str, Estimate]
    """By horizon, the first's spread less the second's, on the basis of the verdict."""
    swallowed: Swallowed | None
    """The first's positives and negatives that the second calls neutral; None unless both give labels."""


def paired(*signals: Signal) -> list[Signal]:
    """Each signal on the rows that all of them kept."""
    shared = signals[0].rows.select(_MENTION)
    for signal in signals[1:]:
        shared = shared.join(signal.rows, on=_MENTION, how="semi")
    return [replace(s, rows=s.rows.join(shared, on=_MENTION, how="semi", maintain_order="left")) for s in signals]


def pairings(signals: Sequence[Signal], windows: Sequence[Window], left_out: Sequence[str]) -> tuple[Pairing, ...]:
    """Every pair, overall and in each window, without the tickers spent on calibration."""
    found = []
    for pair in combinations([signal.where(~pl.col("ticker").is_in(left_out)) for signal in signals], 2):
        first, second = paired(*pair)
        found.append(_pairing(first, second, WHOLE))
        found += [_pairing(first.between(w.start, w.end), second.between(w.start, w.end), w.name) for w in windows]
    return tuple(found)


def _pairing(first: Signal, second: Signal, window: str) -> Pairing:
    differences = {
        horizon: SPREAD.difference(first.sample(horizon, first.basis).rows, second.sample(horizon, first.basis).rows)
        for horizon in ("same", "next", first.horizon)
    }
    ratio = _swallowed(first, second) if first.labels and second.labels else None
    return Pairing(first.name, second.name, window, first.rows.height, differences, ratio)


def _swallowed(first: Signal, second: Signal) -> Swallowed:
    label = pl.col("value").cast(pl.Int8).replace_strict({1: "positive", -1: "negative", 0: "neutral"})
    both = first.rows.select(*_MENTION, reference=label).join(second.rows.select(*_MENTION, label=label), on=_MENTION)
    return swallowed(confusion(both))

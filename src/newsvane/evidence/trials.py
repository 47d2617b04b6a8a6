"""Prompt trials: a sweep on a few tickers that are then spent, and a champion followed against a challenger."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints
from newsvane.core.errors import InputError
from newsvane.evidence.intervals import Estimate, indexed_sums
from newsvane.evidence.ledger import Entry, Ledger
from newsvane.evidence.measures import estimate_of, spread
from newsvane.evidence.pairs import paired
from newsvane.evidence.signal import Signal
from newsvane.evidence.statistics import SPREAD
from newsvane.evidence.verdict import MIN_DAYS
from newsvane.evidence.windows import versions

_ALPHA = 0.05
# The mixture expects a daily difference of about a quarter of its own deviation. Any value here keeps the error rate.
_PRIOR_PRECISION = 16.0
_LONGEST_WAIT = 25_000


@dataclass(frozen=True)
class Variant:
    """One labeler on the calibration panel. The figures are in-sample: they choose a challenger and prove nothing."""

    name: str
    headlines: int
    directional: float
    signal_only_correlation: Estimate
    spread: Estimate


@dataclass(frozen=True)
class Trial:
    champion: str
    challenger: str
    start: date | None
    registered: datetime


@dataclass(frozen=True)
class Standing:
    """The challenger's daily spread less the champion's, on rows that both kept."""

    trial: Trial
    days: int = 0
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    """With `low`, a 95% interval that holds at every look at once."""
    winner: str | None = None
    decided_on: date | None = None
    days_needed: int | None = None
    """Further trading days until a difference of the present size would show; None if none would in a century."""
    left_out: tuple[str, ...] = ()
    note: str | None = None


def spent_tickers(ledger: Ledger) -> tuple[str, ...]:
    """Every ticker that a sweep has used."""
    return tuple(sorted({ticker for entry in ledger.entries("sweep") for ticker in entry.fields["tickers"]}))


def sweep(signals: Sequence[Signal]) -> tuple[Variant, ...]:
    """Score variants at the deciding horizon on the rows that all kept, highest signal-only correlation first."""
    found = []
    for signal in paired(*signals):
        correlation = estimate_of("signal-only-correlation", signal.sample(signal.horizon, signal.basis))
        directional = int((signal.rows["value"] != 0).sum()) / max(signal.rows.height, 1)
        found.append(Variant(signal.name, signal.rows.height, directional, correlation, spread(signal, signal.horizon)))
    return tuple(sorted(found, key=lambda variant: -np.nan_to_num(variant.signal_only_correlation.estimate, nan=-2)))


def start(ledger: Ledger, champion: str, challenger: str, first_day: date | None) -> Trial:
    if champion == challenger:
        raise InputError("A trial needs two different labelers or signals.")
    fields = {"name": f"{champion} against {challenger}", "champion": champion, "challenger": challenger}
    return _trial(ledger.append("trial", fields | {"start": first_day}))


def started(ledger: Ledger) -> list[Trial]:
    return [_trial(entry) for entry in ledger.entries("trial")]


def _trial(entry: Entry) -> Trial:
    first_day = entry.fields["start"] and date.fromisoformat(entry.fields["start"])
    return Trial(entry.fields["champion"], entry.fields["challenger"], first_day, entry.registered)


def follow(trial: Trial, champion: Signal | None, challenger: Signal | None, left_out: tuple[str, ...]) -> Standing:
    """Where the trial stands. The first day on which the interval excludes zero settles it."""
    if champion is None or challenger is None:
        return Standing(trial, note="both must be among this audit's signals")
    kept = ~pl.col("ticker").is_in(left_out) & (pl.col("day") >= (trial.start or date.min))
    pair = paired(champion.where(kept), challenger.where(kept))
    lines, differences = daily_differences(*pair)
    note = "a gate, prompt or model changed during the trial" if any(len(versions(s)) > 1 for s in pair) else None
    if len(lines) < MIN_DAYS:
        return Standing(trial, len(lines), days_needed=MIN_DAYS - len(lines), left_out=left_out, note=note)
    means, margins = confidence_sequence(differences)
    mean, margin = float(means[-1]), float(margins[-1])
    winner, decided_on, needed = None, None, _days_needed(differences)
    if len(decided := np.flatnonzero(np.abs(means) > margins)):
        winner = trial.challenger if means[decided[0]] > 0 else trial.champion
        decided_on, needed = champion.market.days[int(lines[decided[0]])], 0
    return Standing(trial, len(lines), mean, mean - margin, mean + margin, winner, decided_on, needed, left_out, note)


def daily_differences(champion: Signal, challenger: Signal) -> tuple[Ints, Floats]:
    """The days on which either made a call, and the challenger's spread less the champion's on each.

    Each day stands alone, so later news never revises it. A side with no calls holds the benchmark and earns zero.
    """
    size, spreads, called = len(champion.market.days), [], []
    for signal in (champion, challenger):
        sample = signal.sample(champion.horizon, champion.basis).known()
        totals = indexed_sums(sample.day, SPREAD.terms(sample.signal, sample.outcome), size)
        called.append(totals[:, 1::2].any(axis=1))
        totals[:, 1::2] = np.maximum(totals[:, 1::2], 1)
        spreads.append(SPREAD.of(totals))
    lines = np.flatnonzero(called[0] | called[1])
    return lines, (spreads[1] - spreads[0])[lines]


def confidence_sequence(values: Floats) -> tuple[Floats, Floats]:
    """The running mean and its margin, which cover the true mean on all days at once with probability 95%."""
    days = np.arange(1, len(values) + 1)
    means = np.cumsum(values) / days
    deviations = np.sqrt(np.maximum(np.cumsum(values**2) / days - means**2, 1e-24))
    return means, deviations * _margin_in_deviations(days)


def _margin_in_deviations(days: Ints) -> Floats:
    """Where a normal mixture of t likelihood ratios reaches 1/alpha. By Ville's inequality, a true mean's ratio ever
    gets there with probability at most alpha."""
    weight = days + _PRIOR_PRECISION
    level = (_ALPHA**2 * _PRIOR_PRECISION / weight) ** (1 / days)
    room = level * weight - _PRIOR_PRECISION
    return np.where((room > 0) & (days >= MIN_DAYS), np.sqrt(weight * (1 - level) / np.maximum(room, 1e-300)), np.inf)


def _days_needed(values: Floats) -> int | None:
    ahead = np.arange(1, _LONGEST_WAIT)
    enough = _margin_in_deviations(len(values) + ahead) * max(float(values.std()), 1e-12) < abs(values.mean())
    return int(ahead[enough][0]) if enough.any() else None

"""What a signal could be worth: prices around the news, the size of moves, and the cost that erases a spread."""

import math
from dataclasses import dataclass

import numpy as np

from newsvane.evidence.intervals import Estimate
from newsvane.evidence.signal import Signal, offset
from newsvane.evidence.statistics import SPREAD, mean, sign_spread
from newsvane.evidence.verdict import Verdict
from newsvane.returns.market import trailing_mean

EVENT_DAYS = range(-5, 6)


@dataclass(frozen=True)
class EventDay:
    """Close-to-close returns so many trading days from the news."""

    day: int
    positive: Estimate
    negative: Estimate
    spread: Estimate


@dataclass(frozen=True)
class MoveSize:
    """Absolute returns, as multiples of the ticker's mean over the 20 days before, whatever the call's direction."""

    horizon: str
    with_call: float
    without_call: float
    difference: Estimate


@dataclass(frozen=True)
class Cost:
    """The round-trip cost per position that erases the spread. A long and a short each pay it, so it is half."""

    break_even: float
    cautious: float
    """For the end of the interval nearer zero; zero when the interval includes it."""


def event_study(signal: Signal) -> tuple[EventDay, ...]:
    panel = signal.panel("same")
    panel = panel.where(panel.signal != 0)
    returns, up = signal.market.table(signal.basis), panel.signal > 0
    found = []
    for day in EVENT_DAYS:
        outcome = returns[panel.day + day, panel.column]
        sides = (mean(outcome[side], panel.day[side]) for side in (up, ~up))
        found.append(EventDay(day, next(sides), next(sides), sign_spread(panel.signal, outcome, panel.day)))
    return tuple(found)


def move_sizes(signal: Signal) -> tuple[MoveSize, ...]:
    """Ticker-days with a call against all the window's other ticker-days, with news or without."""
    return tuple(_move_size(signal, horizon) for horizon in ("same", "next", signal.horizon))


def _move_size(signal: Signal, horizon: str) -> MoveSize:
    panel = signal.panel(horizon)
    if not len(panel.day):
        return MoveSize(horizon, math.nan, math.nan, Estimate(reason="no rows"))
    sizes = np.abs(signal.market.table(signal.basis, horizon == "tradable"))
    lines = np.arange(panel.day[0], panel.day[-1] + 1)
    usual = trailing_mean(sizes)[lines]
    relative = sizes[lines + offset(horizon)] / np.where(usual > 1e-9, usual, np.nan)
    called = np.full(relative.shape, -1.0)
    called[panel.day - lines[0], panel.column] = np.where(panel.signal != 0, 1, -1)
    rows = called.ravel(), relative.ravel(), np.repeat(lines, relative.shape[1])
    levels = [mean(rows[1][side], rows[2][side]).estimate for side in (rows[0] > 0, rows[0] < 0)]
    return MoveSize(horizon, levels[0], levels[1], SPREAD(*rows))


def erasing_cost(verdict: Verdict) -> Cost:
    spread = verdict.spread
    nearer = min(abs(spread.low), abs(spread.high)) if spread.side else math.nan if math.isnan(spread.se) else 0.0
    return Cost(abs(spread.estimate) / 2, nearer / 2)

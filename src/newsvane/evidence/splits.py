"""The spread within kinds of news: by category, by time of day, by the calendar and by the direction of the call."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from newsvane.core.arrays import Mask
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.measures import Measured, spread
from newsvane.evidence.signal import Signal
from newsvane.evidence.statistics import SIGNED_MEAN, SPREAD
from newsvane.evidence.verdict import demeaned

CATALYSTS = ("quantitative", "event", "analyst")


@dataclass(frozen=True)
class Part:
    """The signal rebuilt from one kind of headline alone."""

    name: str
    headlines: int
    directional: float
    """The share of those headlines that carry a direction."""
    spreads: tuple[Measured, ...]


@dataclass(frozen=True)
class Split:
    name: str
    parts: tuple[Part, ...] = ()
    compared: tuple[str, str] | None = None
    differences: Mapping[str, Estimate] | None = None
    """By horizon, the spread of the first of `compared` less that of the second."""
    reason: str | None = None


@dataclass(frozen=True)
class Calls:
    """Positive against negative calls at one horizon. Returns are less their ticker's mean, in the call's direction."""

    horizon: str
    positive: Estimate
    negative: Estimate
    difference: Estimate
    positive_hit_rate: float
    negative_hit_rate: float


def split_horizons(signal: Signal) -> tuple[str, ...]:
    return ("previous", "same", "next", signal.horizon)


def is_catalyst() -> pl.Expr:
    return pl.col("category").is_in(CATALYSTS) & ~pl.col("recap").fill_null(False)


def splits(signal: Signal) -> tuple[Split, ...]:
    return _by_category(signal), _by_time_of_day(signal), _by_calendar(signal)


def _by_category(signal: Signal) -> Split:
    if signal.rows["category"].is_null().all():
        return Split("category", reason="no categories: audit it beside a labeler that has them, such as impact")
    recap = pl.col("recap").fill_null(False)
    kinds = {
        "catalysts": is_catalyst(),
        "recaps and commentary": ~is_catalyst(),
        **{category: is_catalyst() & (pl.col("category") == category) for category in CATALYSTS},
        "recaps": recap,
        "commentary": ~is_catalyst() & ~recap,
    }
    return _split("category", signal, kinds)


def _by_time_of_day(signal: Signal) -> Split:
    if (signal.rows["bucket"] == "unknown").all():
        return Split("time of day", reason="the headlines have dates but no times")
    return _split("time of day", signal, {bucket: pl.col("bucket") == bucket for bucket in ("overnight", "intraday")})


def _by_calendar(signal: Signal) -> Split:
    calendar, published = signal.market.calendar, pl.col("published")
    local = published.dt.convert_time_zone(calendar.zone).dt.date()
    when = pl.when(pl.col("precision") == "exact").then(local).otherwise(published.dt.date())
    trading, weekend = when.is_in(calendar.sessions["day"].implode()), when.dt.weekday() > 5
    kinds = {"weekday": trading, "weekend or holiday": ~trading, "weekend": ~trading & weekend}
    return _split("calendar", signal, kinds | {"holiday": ~trading & ~weekend})


def _split(name: str, signal: Signal, kinds: Mapping[str, pl.Expr]) -> Split:
    """The first two kinds are the ones compared."""
    horizons = split_horizons(signal)
    parts = {kind: signal.where(kept) for kind, kept in kinds.items()}
    first, second, *_ = parts.values()
    differences = {
        horizon: SPREAD.difference(first.sample(horizon, signal.basis).rows, second.sample(horizon, signal.basis).rows)
        for horizon in horizons
    }
    described = tuple(
        Part(
            kind, part.rows.height, _share(part.rows["value"].to_numpy() != 0), tuple(spread(part, h) for h in horizons)
        )
        for kind, part in parts.items()
    )
    return Split(name, described, (described[0].name, described[1].name), differences)


def calls(signal: Signal) -> tuple[Calls, ...]:
    """Whether positive calls are right as often, and by as much, as negative ones."""
    found = []
    for horizon in split_horizons(signal):
        sample = signal.sample(horizon, signal.basis).known()
        outcome = demeaned(signal, sample, horizon)
        up, down = (
            (sample.signal[side], outcome[side], sample.day[side]) for side in (sample.signal > 0, sample.signal < 0)
        )
        means = SIGNED_MEAN(*up), SIGNED_MEAN(*down), SIGNED_MEAN.difference(up, down)
        found.append(Calls(horizon, *means, _share(up[1] > 0), _share(down[1] < 0)))
    return tuple(found)


def _share(holds: Mask) -> float:
    return float(np.mean(holds)) if len(holds) else math.nan

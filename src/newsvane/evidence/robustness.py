"""The verdict again, after each of several changes that should not matter."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from newsvane.evidence.intervals import Estimate
from newsvane.evidence.signal import Signal
from newsvane.evidence.statistics import sign_spread
from newsvane.evidence.verdict import Verdict, judge, largest_contributor

_TOO_FEW_WEEKS = "too few weeks to give the verdict even with the gate; add --ungated to use them all"
_A_SATURDAY = 2  # days since 1970
WEEK = (pl.col("published").dt.date().cast(pl.Int32) - _A_SATURDAY) // 7
"""The number of a row's week. Weeks start on Saturday, with the news for Monday."""


@dataclass(frozen=True)
class Variation:
    """The verdict on a changed sample, or why there is none."""

    kind: str
    """alignment, year, ticker, gate or cutoff."""
    name: str
    headlines: int = 0
    verdict: Verdict | None = None
    same: Estimate | None = None
    flag: str | None = None


@dataclass(frozen=True)
class Ungated:
    """The signal with and without the gate, over the same weeks."""

    gated: Signal
    ungated: Signal
    every: int
    """One week in so many was labelled without the gate."""


def variations(signal: Signal, ungated: Ungated | str) -> tuple[Variation, ...]:
    """Other alignments, each year, without the largest ticker, and without the gate or the reason why not."""
    return (*_alignments(signal), *_years(signal), *_without_largest(signal), *_without_gate(signal, ungated))


def in_sampled_weeks(every: int) -> pl.Expr:
    """True for rows published in one week out of so many."""
    return WEEK % every == 0


def around_cutoff(signal: Signal, cutoff: date | None) -> tuple[Variation, ...]:
    """Headlines that the labeler may have met in training, apart from those that it cannot have."""
    if cutoff is None:
        return (Variation("cutoff", "training cutoff unknown", flag="the labeler may already know what followed"),)
    inside = pl.col("published").dt.date() <= cutoff
    earlier = _vary("cutoff", f"up to the training cutoff, {cutoff}", signal.where(inside))
    flag = "inside the training period: the labeler may already know what followed" if earlier.headlines else None
    return replace(earlier, flag=flag), _vary("cutoff", "after the training cutoff", signal.where(~inside))


def _vary(kind: str, name: str, signal: Signal) -> Variation:
    same = sign_spread(*signal.sample("same", signal.basis).rows)
    return Variation(kind, name, signal.rows.height, judge(signal), same)


def _alignments(signal: Signal) -> list[Variation]:
    """Only later readings of the clock: an earlier one would trade on news before it came out."""
    published, exact = pl.col("published"), pl.col("precision") == "exact"
    changes = {"news one day later": [published + timedelta(days=1)]}
    if signal.rows.select(exact.any()).item():
        changes = {
            "times read as dates only": [published.dt.truncate("1d"), pl.lit("date").alias("precision")],
            "times one hour later": [pl.when(exact).then(published + timedelta(hours=1)).otherwise(published)],
            "times five hours later": [pl.when(exact).then(published + timedelta(hours=5)).otherwise(published)],
        } | changes
    news, market = signal.rows.select("ticker", "published", "precision", "value"), signal.market
    moved = ((name, market.locate(news.with_columns(change))) for name, change in changes.items())
    return [
        _vary("alignment", name, Signal.of(name, rows, market, signal.labels, signal.centred)) for name, rows in moved
    ]


def _years(signal: Signal) -> list[Variation]:
    year = pl.col("day").dt.year()
    years = signal.rows.select(year.unique().sort()).to_series()
    return [_vary("year", str(each), signal.where(year == each)) for each in years]


def _without_largest(signal: Signal) -> list[Variation]:
    sample = signal.sample(signal.horizon, signal.basis).known()
    if not sample.signal.any():
        return []
    column = largest_contributor(sample.signal, sample.outcome, sample.column)
    name = f"without {signal.market.securities['ticker'][column]}, which adds most to the spread"
    return [_vary("ticker", name, signal.where(pl.col("column") != column))]


def _without_gate(signal: Signal, ungated: Ungated | str) -> list[Variation]:
    if isinstance(ungated, str):
        return [Variation("gate", "without the gate", flag=ungated)]
    if ungated.every == 1:
        return [_vary("gate", "without the gate", ungated.ungated)]
    weeks = f"one week in {ungated.every}"
    gated = _vary("gate", f"with the gate, {weeks}", ungated.gated)
    pair = gated, _vary("gate", f"without the gate, {weeks}", ungated.ungated)
    whole = judge(signal)
    telling = gated.verdict and (gated.verdict.verdict, gated.verdict.direction) == (whole.verdict, whole.direction)
    return [replace(each, flag=None if telling else _TOO_FEW_WEEKS) for each in pair]

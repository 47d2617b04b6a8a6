"""Judges any score of the documents in one way: a threshold tuned on train, then precision against the base rate."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.evidence.intervals import Estimate, day_sums, evaluate, from_replicates, jackknife
from newsvane.studies.text.recipe import Period

MIN_RECALL = 0.30
_MIN_DAYS = _MIN_CALLS = 10


@dataclass(frozen=True)
class Performance:
    """How a score did on some documents. A call is a document whose score reaches the threshold."""

    documents: int
    unscored: int
    """Documents with no score, which count in nothing else here."""
    calls: int
    base_rate: float
    precision: Estimate
    edge: Estimate
    """Precision less the base rate."""
    edge_within_tickers: Estimate
    """The edge less what comes from calling the tickers that did well throughout the period."""
    recall: float
    accuracy: float
    ks: float


@dataclass(frozen=True)
class Scorer:
    """One way of scoring documents, with its results."""

    verdict: str
    """On the forward period: `edge`, `no edge` or `insufficient`."""
    threshold: float
    gap: float
    """The edge on train less the edge on the forward period."""
    periods: dict[str, Performance]
    topics: dict[int, dict[str, Performance]]


def judge(score: Floats, documents: pl.DataFrame, periods: Mapping[str, Period]) -> Scorer:
    """Judge a score, NaN where there is none, of documents with `ticker`, `day`, `label` and maybe `topic`."""
    train = periods["train"].rows
    threshold, _ = best_threshold(score[train], documents["label"].to_numpy()[train])
    scored = documents.with_columns(score=score)

    def by_period(chosen: pl.Expr) -> dict[str, Performance]:
        return {name: performance(scored[span.rows].filter(chosen), threshold) for name, span in periods.items()}

    overall = by_period(pl.lit(True))
    topics = documents["topic"].drop_nulls().unique().sort().to_list() if "topic" in documents.columns else []
    by_topic = {topic: by_period(pl.col("topic") == topic) for topic in topics}
    gap = overall["train"].edge.estimate - overall["forward"].edge.estimate
    return Scorer(_verdict(overall["forward"]), threshold, gap, overall, by_topic)


def best_threshold(score: Floats, label: Mask) -> tuple[float, float]:
    """The threshold with the best precision at a recall of `MIN_RECALL` or more, and that precision.

    Equal scores are always called together. Of equally precise thresholds, the lowest is taken.
    """
    levels, calls, hits = _called_from_the_top(score, label)
    if not len(hits) or not hits[-1]:
        return np.nan, np.nan
    precision = np.where(hits / hits[-1] >= MIN_RECALL, hits / calls, -1.0)[::-1]
    return float(levels[::-1][precision.argmax()]), float(precision.max())


def ks_statistic(score: Floats, label: Mask) -> float:
    """The largest gap between the score's distributions among 1s and among 0s."""
    _, calls, hits = _called_from_the_top(score, label)
    misses = calls - hits
    if not len(hits) or not hits[-1] or not misses[-1]:
        return np.nan
    return float(np.abs(hits / hits[-1] - misses / misses[-1]).max())


def performance(documents: pl.DataFrame, threshold: float) -> Performance:
    """Results on documents with `ticker`, `day`, `label` and `score`. Intervals leave out one day at a time."""
    scored = documents.filter(pl.col("score").is_not_nan())
    score, label = scored["score"].to_numpy(), scored["label"].to_numpy()
    called = score >= threshold
    day, ticker = (scored[column].rank("dense").cast(pl.Int64).to_numpy() - 1 for column in ("day", "ticker"))
    terms = np.stack([called & label, called, label, np.ones_like(label)]).astype(np.float64)
    sums = day_sums(day, terms)
    totals = sums.sum(axis=0)
    return Performance(
        documents=scored.height,
        unscored=documents.height - scored.height,
        calls=int(called.sum()),
        base_rate=float(evaluate(_base_rate, totals)),
        precision=jackknife(_precision, sums),
        edge=jackknife(_edge, sums),
        edge_within_tickers=_edge_within_tickers(called, label, ticker, day),
        recall=float(evaluate(lambda totals: totals[0] / totals[2], totals)),
        accuracy=float((called == label).mean()) if scored.height else np.nan,
        ks=ks_statistic(score, label),
    )


def _verdict(forward: Performance) -> str:
    if forward.edge.days < _MIN_DAYS or forward.calls < _MIN_CALLS:
        return "insufficient"
    return "edge" if forward.edge.side == forward.edge_within_tickers.side == 1 else "no edge"


def _called_from_the_top(score: Floats, label: Mask) -> tuple[Floats, Ints, Floats]:
    """Each distinct score from the highest down, with the calls and the right calls if it were the threshold."""
    known = ~np.isnan(score)
    levels, level = np.unique(-score[known], return_inverse=True)
    return -levels, np.bincount(level).cumsum(), np.bincount(level, label[known]).cumsum().astype(np.float64)


def _edge_within_tickers(called: Mask, label: Mask, ticker: Ints, day: Ints) -> Estimate:
    """Precision less that of the same calls if each label were its ticker's mean, recomputed in each replicate."""
    calls, ones, size = (np.bincount(ticker, term)[ticker] for term in (called, label, np.ones(len(label))))
    expected = calls * ones / size
    # A ticker has one document a day, so leaving a day out lowers its expected right calls by this much.
    lost = expected - (calls - called) * (ones - label) / np.maximum(size - 1, 1)
    hits = (called & label).astype(np.float64)
    totals: Floats = np.array([(hits - expected / size).sum(), called.sum()])
    replicates = evaluate(_precision, totals - day_sums(day, np.stack([hits - lost, called])))
    return from_replicates(float(evaluate(_precision, totals)), replicates, len(replicates))


# Totals hold right calls, calls, 1s and documents along their last axis.
def _precision(totals: Floats) -> Floats:
    return totals[..., 0] / totals[..., 1]


def _base_rate(totals: Floats) -> Floats:
    return totals[..., 2] / totals[..., 3]


def _edge(totals: Floats) -> Floats:
    return _precision(totals) - _base_rate(totals)

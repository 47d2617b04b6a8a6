"""How far one set of labels agrees with a reference, and in which direction it errs.

A matrix has the labels in rows and the reference in columns, both in the order of DIRECTIONS.
"""

import math
from dataclasses import dataclass
from itertools import permutations
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray

from newsvane.core.schemas import DIRECTIONS

Matrix = NDArray[np.int64]

POSITIVE, NEGATIVE, NEUTRAL = (DIRECTIONS.index(name) for name in ("positive", "negative", "neutral"))
BAND_EDGES = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_KINDS = {
    ("negative", "positive"): "good news called bad",
    ("positive", "negative"): "bad news called good",
    ("positive", "neutral"): "no news called good",
    ("negative", "neutral"): "no news called bad",
    ("neutral", "positive"): "good news swallowed",
    ("neutral", "negative"): "bad news swallowed",
}
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Swallowed:
    """The reference's positives and negatives that were labelled neutral. What is undefined is None."""

    positive: int
    negative: int
    ratio: float | None
    low: float | None
    high: float | None
    positive_share: float | None
    """Of all the reference's positives. The ratio also reflects how much more good news there is; the shares do not."""
    negative_share: float | None


@dataclass(frozen=True)
class Disagreement:
    kind: str
    label: str
    reference: str
    count: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Band:
    """Rows whose confidence is from `low` up to `high`, which only the last band includes."""

    low: float
    high: float
    rows: int
    mean_confidence: float
    error: float


def confusion(pairs: pl.DataFrame) -> Matrix:
    """Count the rows of a frame with `label` and `reference`."""
    matrix = np.zeros((len(DIRECTIONS), len(DIRECTIONS)), np.int64)
    for label, reference, count in pairs.group_by("label", "reference").len().iter_rows():
        matrix[DIRECTIONS.index(label), DIRECTIONS.index(reference)] = count
    return matrix


def agreement(matrix: Matrix) -> float:
    return float(matrix.trace() / matrix.sum())


def kappa(matrix: Matrix) -> float | None:
    """Cohen's kappa; None when both sides only ever give one and the same label."""
    shares = matrix / matrix.sum()
    chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
    return _share(agreement(matrix) - chance, 1 - chance)


def f1_scores(matrix: Matrix) -> dict[str, float]:
    """F1 of each label that either side uses. Their mean is the macro F1."""
    uses = matrix.sum(axis=0) + matrix.sum(axis=1)
    return {name: float(2 * matrix[at, at] / uses[at]) for at, name in enumerate(DIRECTIONS) if uses[at]}


def unconfirmed(matrix: Matrix, direction: int) -> float | None:
    """The share of the calls in one direction that the reference does not share."""
    calls = matrix[direction].sum()
    return _share(calls - matrix[direction, direction], calls)


def swallowed(matrix: Matrix) -> Swallowed:
    """The 95% interval is normal in the log of the ratio, whose variance is 1/positive + 1/negative."""
    good, bad = int(matrix[NEUTRAL, POSITIVE]), int(matrix[NEUTRAL, NEGATIVE])
    low = high = None
    if good and bad:
        factor = math.exp(_Z * math.sqrt(1 / good + 1 / bad))
        low, high = good / bad / factor, good / bad * factor
    totals = matrix.sum(axis=0)
    shares = _share(good, totals[POSITIVE]), _share(bad, totals[NEGATIVE])
    return Swallowed(good, bad, _share(good, bad), low, high, *shares)


def disagreements(pairs: pl.DataFrame, matrix: Matrix, examples: int) -> tuple[Disagreement, ...]:
    """The six cells off the diagonal, largest first. Examples come from `example`, the most confident first."""
    found = []
    for row, column in permutations(range(len(DIRECTIONS)), 2):
        label, reference = DIRECTIONS[row], DIRECTIONS[column]
        cell = pairs.lazy().filter(pl.col("example").is_not_null(), label=label, reference=reference)
        ranked = cell.group_by("example").agg(pl.col("confidence").max().fill_null(0))
        order = ["confidence", pl.col("example").hash()]
        shown = ranked.sort(order, descending=True).head(examples).collect()["example"]
        found.append(Disagreement(_KINDS[label, reference], label, reference, int(matrix[row, column]), tuple(shown)))
    return tuple(sorted(found, key=lambda kind: -kind.count))


def confidence_bands(pairs: pl.DataFrame) -> tuple[Band, ...]:
    """The error rate in each band of `confidence` that has rows."""
    confidence = pl.col("confidence")
    band = pl.sum_horizontal(confidence >= edge for edge in BAND_EDGES[1:-1]).alias("band")
    wrong = (pl.col("label") != pl.col("reference")).mean()
    rows = pairs.drop_nulls("confidence").group_by(band).agg(pl.len(), confidence.mean(), wrong).sort("band")
    return tuple(Band(BAND_EDGES[at], BAND_EDGES[at + 1], *figures) for at, *figures in rows.iter_rows())


def cascade_fidelity(classifier: pl.Series, judge: pl.Series, cascade: pl.Series) -> float | None:
    """The share of a cascade's labels that follow its rule: neutral where the classifier is, else the judge's."""
    expected = pl.select(pl.when(classifier == "neutral").then(classifier).when(classifier.is_not_null()).then(judge))
    followed = (expected.to_series() == cascade).drop_nulls()
    return _share(int(followed.sum()), followed.len())


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None

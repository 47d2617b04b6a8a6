"""How well impact labels agree with a reference, and how honest their confidence is."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from newsvane.core.schemas import DIRECTIONS

_BANDS: Final = 10


@dataclass(frozen=True)
class Scores:
    """Agreement with a reference. A figure is None when neither side has a row of its kind."""

    rows: int
    accuracy: float
    """Share with the same answer of four: positive, negative, neutral or not relevant."""
    macro_f1: float | None
    """Over the three directions, with "not relevant" counted as neutral."""
    f1: dict[str, float | None]
    good_lost: float | None
    """Share of the reference's good news that was read as neutral or not relevant."""
    bad_lost: float | None
    calibration_error: float | None
    """Mean gap between confidence and accuracy over ten equal bands of confidence, weighted by their rows."""


def score(labels: pl.DataFrame, reference: pl.DataFrame) -> Scores:
    """Both have `label`, null for "not relevant", and `category`; `labels` has `confidence` too."""
    said, truth = labels["label"].fill_null("neutral"), reference["label"].fill_null("neutral")
    f1 = {direction: _f1(said == direction, truth == direction) for direction in DIRECTIONS}
    macro_f1 = _mean(pl.Series(list(f1.values()), dtype=pl.Float64))
    f1["not relevant"] = _f1(labels["label"].is_null(), reference["label"].is_null())
    if reference["category"].is_not_null().any():
        for category in ("quantitative", "event", "analyst"):
            found, real = labels["category"].eq_missing(category), reference["category"].eq_missing(category)
            f1[category] = _f1(found, real, agree=said == truth)
    right = labels["label"].eq_missing(reference["label"])
    good_lost, bad_lost = (_mean((said == "neutral").filter(truth == sign)) for sign in ("positive", "negative"))
    error = calibration_error(labels["confidence"], right)
    return Scores(len(right), _mean(right) or 0.0, macro_f1, f1, good_lost, bad_lost, error)


def calibration_error(confidence: pl.Series, right: pl.Series) -> float | None:
    """Expected calibration error of the rows that have a confidence."""
    rows = pl.DataFrame({"confidence": confidence, "right": right}).drop_nulls()
    band = (pl.col("confidence") * _BANDS).floor().clip(upper_bound=_BANDS - 1).alias("band")
    gaps = rows.group_by(band).agg(gap=(pl.col("confidence") - pl.col("right")).sum().abs())
    return float(gaps["gap"].sum()) / rows.height if rows.height else None


def _f1(found: pl.Series, real: pl.Series, agree: pl.Series | bool = True) -> float | None:
    total = int(found.sum()) + int(real.sum())
    return 2 * int((found & real & agree).sum()) / total if total else None


def _mean(values: pl.Series) -> float | None:
    present = values.drop_nulls().to_numpy()
    return float(np.mean(present)) if len(present) else None

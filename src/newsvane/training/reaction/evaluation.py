"""Scores a model on the test period beside its ablations and a baseline that reads no text."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from newsvane.core.arrays import Floats, Mask
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.ranking import Calibration, Ranking, auc, average_precision, calibration
from newsvane.evidence.statistics import CORRELATION, mean
from newsvane.returns.reactions import HORIZONS, ONE_DAY

COMBINED, TEXT_ONLY, STRUCTURED_ONLY, BASELINE = "combined", "text-only", "structured-only", "baseline"
AFTER_TEXT, BEFORE_TEXT = "after the text", "before the text"
_SLICES: Final = ("category", "timing", "start")
_LEAST_SLOPE: Final = 0.01


@dataclass(frozen=True)
class Ranks:
    """How well one set of scores ranks some rows. Chance is 0.5 for `auc` and `rate` for `average_precision`."""

    rows: int
    rate: float
    auc: Estimate
    average_precision: Estimate


@dataclass(frozen=True)
class TaskResult:
    """Impact or direction at one horizon."""

    models: dict[str, Ranks]
    auc_gain: dict[str, Estimate]
    """The combined model's AUC less each other model's, paired by day."""
    calibration: dict[str, Calibration]
    slices: dict[str, dict[str, Ranks]]
    """The combined model by `category`, which for filings is the form, by `timing` and by its target's `start`."""
    hindsight: int
    """Rows whose target starts before some of their text was public. The text may report the move it is scored on."""


@dataclass(frozen=True)
class MagnitudeResult:
    """The combined model against the absolute scaled move, with errors in expected volatilities."""

    correlation: Estimate
    absolute_error: Estimate
    constant_error: Estimate
    """The error of always answering the training period's median."""


@dataclass(frozen=True)
class HorizonResult:
    impact: TaskResult | None
    direction: TaskResult | None
    magnitude: MagnitudeResult


def evaluate(
    rows: pl.DataFrame, targets: Floats, forecasts: dict[str, Floats], horizons: list[str]
) -> dict[str, HorizonResult]:
    """Results for each horizon that has test targets. `forecasts` are decoded, and cover the test rows only."""
    train, test = ((rows["split"] == split).to_numpy() for split in ("train", "test"))
    tested, results = rows.filter(test), {}
    for horizon in horizons:
        at = HORIZONS.index(horizon)
        wanted = targets[test, at]
        if np.isnan(wanted).all():
            continue
        timed = tested.with_columns(start=_start(horizon))
        impact, direction = (
            _task(timed, wanted[:, task], {name: values[:, at, task] for name, values in forecasts.items()})
            for task in (0, 1)
        )
        typical = np.expm1(np.nanmedian(targets[train, at, 2]))
        move, forecast, days = np.expm1(wanted[:, 2]), forecasts[COMBINED][:, at, 2], tested["day"].to_numpy()
        errors = mean(np.abs(move - forecast), days), mean(np.abs(move - typical), days)
        results[horizon] = HorizonResult(impact, direction, MagnitudeResult(CORRELATION(forecast, move, days), *errors))
    return results


def _start(horizon: str) -> pl.Expr:
    """Only a lone event in trading hours, priced by minute bars, has a target that begins once its text is public."""
    after = pl.col("timing") == "intraday"
    if horizon == ONE_DAY:
        after &= ~pl.col("daily_close") & (pl.col("events") == 1)
    return pl.when(after).then(pl.lit(AFTER_TEXT)).otherwise(pl.lit(BEFORE_TEXT))


def fit_scaling(outputs: Floats, targets: Floats) -> Floats:
    """Platt's slope and intercept by horizon and binary task. The slope is positive, so no ranking changes."""
    scaling = np.empty((len(HORIZONS), 2, 2))
    for at, task in np.ndindex(len(HORIZONS), 2):
        terms = np.column_stack([outputs[:, at, task], np.ones(len(outputs))])
        scaling[at, task] = _logistic(terms, targets[:, at, task], np.array([1.0, 0.0]), _LEAST_SLOPE)
    return scaling


def baseline_outputs(rows: pl.DataFrame, targets: Floats) -> Floats:
    """Logits of a logistic regression on category and log volatility, fitted to the training rows."""
    train = (rows["split"] == "train").to_numpy()
    volatility = np.log(rows["volatility"].to_numpy())
    categories = rows["category"].to_dummies().to_numpy()
    terms = np.column_stack([np.ones(rows.height), volatility - volatility[train].mean(), categories])
    outputs = np.zeros(targets.shape)
    for at, task in np.ndindex(len(HORIZONS), 2):
        outputs[:, at, task] = terms @ _logistic(terms[train], targets[train, at, task], np.zeros(terms.shape[1]))
    return outputs


def _logistic(terms: Floats, outcomes: Floats, prior: Floats, least_first: float | None = None) -> Floats:
    """Coefficients drawn lightly toward `prior`, which keeps them finite on few rows. NaN outcomes are left out."""
    known = ~np.isnan(outcomes)
    terms, outcomes = terms[known], outcomes[known]

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        logits, pull = terms @ coefficients, coefficients - prior
        value = (np.logaddexp(0, logits) - outcomes * logits).sum() + pull @ pull / 2
        return value, terms.T @ (expit(logits) - outcomes) + pull

    bounds = [(least_first, None), *[(None, None)] * (len(prior) - 1)]
    return np.asarray(minimize(loss, prior, jac=True, bounds=bounds, method="L-BFGS-B").x)


def _within_bounds(share: Estimate) -> Estimate:
    low, high = np.clip([share.low, share.high], 0, 1).tolist()
    return replace(share, low=low, high=high)


def _task(rows: pl.DataFrame, targets: Floats, forecasts: dict[str, Floats]) -> TaskResult | None:
    known = ~np.isnan(targets)
    if not known.any():
        return None
    rows, outcomes = rows.filter(known), targets[known] == 1
    scores, days = {name: values[known] for name, values in forecasts.items()}, rows["day"].to_numpy()

    def ranks(name: str, among: Mask) -> Ranks:
        sample = scores[name][among], outcomes[among], days[among]
        estimates = (
            _within_bounds(Ranking.of(statistic, *sample).estimate()) for statistic in (auc, average_precision)
        )
        return Ranks(int(among.sum()), float(outcomes[among].mean()), *estimates)

    areas = {name: Ranking.of(auc, values, outcomes, days) for name, values in scores.items()}
    return TaskResult(
        models={name: ranks(name, np.ones(rows.height, bool)) for name in scores},
        auc_gain={name: (areas[COMBINED] - area).estimate() for name, area in areas.items() if name != COMBINED},
        calibration={name: calibration(values, outcomes, days) for name, values in scores.items()},
        slices={
            by: {value: ranks(COMBINED, (rows[by] == value).to_numpy()) for value in rows[by].unique().sort()}
            for by in _SLICES
        },
        hindsight=int((rows["start"] == BEFORE_TEXT).sum()),
    )

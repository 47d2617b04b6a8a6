import itertools
import math

import numpy as np
import pytest
import statsmodels.api as sm
from arch.bootstrap import IIDBootstrap
from pytest import approx
from scipy import stats

from newsvane.evidence.intervals import bootstrap, percentile_interval
from newsvane.evidence.statistics import CORRELATION, SIGNAL_ONLY_CORRELATION, SPREAD, effective_days, mean, sign_spread

SIGNAL = np.array([1, 1, 1, 1, -1, -1, -1, 0, 0, 0])
RETURNS = np.array([3, 1, -1, 1, -2, 0, -1, 9, -4, 2.0])


@pytest.fixture
def rows():
    rng = np.random.default_rng(1)
    day = rng.integers(0, 15, 400)
    signal = rng.choice([-1, -0.5, 0, 0.25, 1], 400)
    return signal, 0.3 * signal + rng.standard_normal(15)[day] + rng.standard_t(4, 400), day


def refitted(fit, day):
    """The jackknife by brute force."""
    days = np.unique(day)
    values = np.array([fit(day != left_out) for left_out in days])
    margin = stats.t.ppf(0.975, len(days) - 1) * math.sqrt((len(days) - 1) * values.var())
    whole = fit(np.ones(len(day), bool))
    return approx((whole, whole - margin, whole + margin), rel=1e-9)


def bounds(estimate):
    return estimate.estimate, estimate.low, estimate.high


def test_tied_signals_give_one_spread_in_every_order():  # case 17
    rng = np.random.default_rng(0)
    orders = [rng.permutation(10) for _ in range(200)]
    assert {sign_spread(SIGNAL[order], RETURNS[order], np.zeros(10)).estimate for order in orders} == {2.0}


def test_a_spread_without_one_side_is_undefined_with_a_reason():  # case 17
    spread = sign_spread(np.abs(SIGNAL), RETURNS, np.arange(10))
    assert math.isnan(spread.estimate) and spread.side == 0
    assert spread.reason == "no negative rows with a return"


def test_a_side_on_one_day_has_no_interval():
    spread = sign_spread(SIGNAL, RETURNS, [0, 1, 2, 3, 4, 4, 4, 5, 5, 5])
    assert spread.estimate == 2.0 and math.isnan(spread.low) and "single day" in spread.reason


def test_spread_interval_matches_statsmodels_refits(rows):
    signal, returns, day = (values[rows[0] != 0] for values in rows)
    design = sm.add_constant((signal > 0).astype(float))
    assert bounds(sign_spread(*rows)) == refitted(lambda kept: sm.OLS(returns[kept], design[kept]).fit().params[1], day)


def test_correlations_and_mean_match_scipy_refits(rows):
    signal, returns, day = rows
    assert bounds(CORRELATION(signal + 1e6, returns, day)) == refitted(
        lambda kept: stats.pearsonr(signal[kept], returns[kept])[0], day
    )
    assert bounds(SIGNAL_ONLY_CORRELATION(*rows)) == refitted(
        lambda kept: stats.pearsonr(signal[kept & (signal != 0)], returns[kept & (signal != 0)])[0], day
    )
    assert bounds(mean(returns, day)) == refitted(lambda kept: returns[kept].mean(), day)


def test_a_paired_difference_loses_each_day_from_both(rows):
    signal, returns, day = rows
    other = np.where(np.arange(400) % 7, signal, -signal)

    def gap(values, kept):
        return returns[kept & (values > 0)].mean() - returns[kept & (values < 0)].mean()

    assert bounds(SPREAD.difference(rows, (other, returns, day))) == refitted(
        lambda kept: gap(signal, kept) - gap(other, kept), day
    )
    assert SPREAD.difference(rows, rows).side == 0


def test_missing_returns_are_left_out_not_zeroed():
    assert sign_spread([1, 1, -1, -1], [0.02, math.nan, -0.01, math.nan], [0, 1, 0, 1]).estimate == approx(0.03)


def test_a_constant_has_no_correlation():
    assert math.isnan(CORRELATION([0.1] * 6, RETURNS[:6], range(6)).estimate)


def test_row_bootstrap_agrees_with_arch(rows):
    signal, returns, _ = rows
    draws = bootstrap(SPREAD.of, SPREAD.sums(signal, returns, np.arange(400)), np.random.default_rng(0))
    ours = percentile_interval(0.0, draws)
    theirs = IIDBootstrap(signal, returns, seed=0).conf_int(
        lambda x, y: np.array([y[x > 0].mean() - y[x < 0].mean()]), 1000, method="percentile"
    )
    assert [ours.low, ours.high] == approx(list(itertools.chain(*theirs)), abs=0.35 * ours.se)


def test_effective_days():
    assert effective_days(np.array([5, 5, 5, 5])) == 4
    assert effective_days(np.array([17, 1, 1, 1])) == approx(400 / 292)


def test_the_interval_of_a_correlation_ends_at_one():
    found = CORRELATION([1, 2, 3, 4], [1, 3, 2, 4], range(4))
    assert found.estimate + 3 * found.se > 1
    assert (found.estimate, found.high) == (approx(0.8), 1)

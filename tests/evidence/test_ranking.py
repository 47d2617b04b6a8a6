import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from newsvane.evidence.ranking import Ranking, auc, average_precision, calibration


@pytest.mark.parametrize(("ours", "theirs"), [(auc, roc_auc_score), (average_precision, average_precision_score)])
def test_value_and_interval_match_refitting_without_each_day(ours, theirs):
    random = np.random.default_rng(0)
    scores, days = random.random(300).round(1), random.integers(0, 12, 300)
    outcomes = random.random(300) < scores
    left_out = np.array([theirs(outcomes[days != day], scores[days != day]) for day in range(12)])
    margin = stats.t.ppf(0.975, 11) * np.sqrt(11 * left_out.var())
    found, value = Ranking.of(ours, scores, outcomes, days).estimate(), theirs(outcomes, scores)
    assert (found.estimate, found.low, found.high) == pytest.approx((value, value - margin, value + margin))


def test_the_interval_holds_on_noise_when_days_share_shocks():
    random, days = np.random.default_rng(1), np.repeat(np.arange(30), 20)
    alarms = 0
    for _ in range(200):
        scores, moves = (random.normal(size=30)[days] + random.normal(size=600) for _ in range(2))
        found = Ranking.of(auc, scores, moves > 0.5, days).estimate()
        alarms += not found.low <= 0.5 <= found.high
    assert 2 <= alarms <= 18


def test_one_kind_of_outcome_has_no_rank():
    found = Ranking.of(auc, np.arange(4.0), np.ones(4, bool), np.arange(4)).estimate()
    assert np.isnan(found.estimate)
    assert found.reason


def test_calibration_by_hand():
    forecasts, days = np.repeat([0.2, 0.8], 20), np.tile(np.arange(4), 10)
    outcomes = np.concatenate([np.arange(20) < 4, np.arange(20) < 10])
    found = calibration(forecasts, outcomes, days)
    assert [(part.rows, part.observed.estimate) for part in found.bins] == [(20, 0.2), (20, 0.5)]
    assert found.error == pytest.approx(0.15)
    assert found.brier.estimate == pytest.approx(brier_score_loss(outcomes, forecasts))

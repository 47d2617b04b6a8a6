from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from newsvane.evidence import shuffles
from newsvane.evidence.placebos import CALENDAR_SHIFTED, MIN_SHIFT, placebos, shifted_spreads
from newsvane.evidence.shuffles import ACROSS_DATES, ACROSS_TICKERS, permutations, shuffled_spreads
from newsvane.evidence.signal import Panel
from newsvane.evidence.statistics import sign_spread
from tests.support.markets import simulated_signal


def test_every_arrangement_within_a_group_is_equally_likely():
    codes, group = np.array([0, 1, 2, 1, 2], np.uint32), np.array([0, 0, 0, 255, 255])
    seen = Counter(map(tuple, permutations(codes, group, 12_000, np.random.default_rng(0))))
    assert len(seen) == 12 and all(sorted(draw[:3]) == [0, 1, 2] for draw in seen)
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


@pytest.mark.parametrize("scheme", shuffles.SHUFFLES)
@pytest.mark.parametrize("groups", [3, 700])
def test_a_shuffle_stays_within_its_groups(scheme, groups):
    """When the outcome is the same throughout a group, no shuffle within groups can change the spread."""
    rng = np.random.default_rng(0)
    group = rng.integers(0, groups, 1500)
    signal, outcome = rng.choice([-1.0, 0, 1], 1500), rng.standard_normal(groups)[group]
    panel = Panel(*((group, group * 0) if scheme == ACROSS_TICKERS else (group * 0, group)), signal, group * 0 + 1)
    everyone = np.ones((1500, 1), bool)
    draws = shuffled_spreads(panel, scheme, lambda rows: (outcome[rows, None], everyone[rows], everyone[rows]), rng, 40)
    assert draws.ravel() == approx(sign_spread(signal, outcome, group).estimate, abs=1e-6)


def test_calendar_shifts_match_rolling_the_signal():
    signal = simulated_signal(days=70, tickers=8)
    signal.market.tables["excess"][40:43, 2] = np.nan
    panel, table = signal.panel("next"), signal.market.tables["excess"]
    first, days = panel.day[0], np.ptp(panel.day) + 1
    expected = [
        sign_spread(
            panel.signal, table[(panel.day - first + shift) % days + first + 1, panel.column], panel.day
        ).estimate
        for shift in range(MIN_SHIFT, days - MIN_SHIFT + 1)
    ]
    assert shifted_spreads(signal, "next", np.random.default_rng(0)) == approx(expected)


def test_centres_show_what_survives_the_scrambling():
    drawn = placebos(simulated_signal(days=150, drift=0.004, same=0.03), np.random.default_rng(0))
    found = {(each.horizon, each.scheme): each for each in drawn}
    assert (
        len(found) == 9 and found["same", ACROSS_TICKERS].draws == sum(found["same", ACROSS_TICKERS].histogram) == 1000
    )
    assert found["same", ACROSS_TICKERS].above_real == 0
    timing_destroyed, tickers_destroyed = found["tradable", ACROSS_DATES], found["tradable", ACROSS_TICKERS]
    assert timing_destroyed.low < timing_destroyed.real < timing_destroyed.high
    assert tickers_destroyed.high < timing_destroyed.centre


def test_a_short_window_is_not_shifted():
    drawn = placebos(simulated_signal(days=30), np.random.default_rng(0))
    assert all("60 trading days" in each.reason for each in drawn if each.scheme == CALENDAR_SHIFTED)

"""Windows, splits, stability, worth and data quality, each against a planted truth."""

import math
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from newsvane.evidence import quality, splits, stability, windows, worth
from newsvane.evidence.pairs import pairings
from newsvane.evidence.verdict import judge
from newsvane.returns.daily import daily_returns
from newsvane.studies.simulation import Scenario, simulate
from tests.support.markets import planted, simulated_signal


@pytest.fixture(scope="module")
def signal():
    return simulated_signal(days=160, tickers=48)


def rng():
    return np.random.default_rng(0)


def with_columns(signal, **columns):
    return replace(signal, rows=signal.rows.with_columns(**columns))


def test_windows_differ_when_the_effect_stops(signal):
    market = planted(signal, 0)
    halves, panel = windows.default_windows([signal]), signal.panel("next")
    early = panel.where(panel.day < np.median(panel.day))
    market.market.tables["raw"][early.day + 1, early.column] += 0.01 * np.sign(early.signal)
    (first, second), contrasts = windows.scoreboard(market, halves, rng(), by_rows=True)
    assert all(each.difference.side == 1 for each in contrasts if each.horizon == "next")
    one, two = (each.scores.find("correlation", "next", "raw") for each in (first, second))
    sizes = [m.positive + m.negative + m.neutral for m in (one, two)]
    z = (math.atanh(one.estimate) - math.atanh(two.estimate)) / math.sqrt(sum(1 / (n - 3) for n in sizes))
    assert contrasts[0].fisher_p == approx(2 * stats.norm.sf(abs(z)), rel=1e-6, abs=0)
    assert one.by_rows.low < one.estimate < one.by_rows.high


def test_a_change_of_model_splits_the_default_windows_and_flags_a_named_one(signal):
    changed = with_columns(
        signal, version=pl.when(pl.col("day") < date(2024, 3, 4)).then(pl.lit("a")).otherwise(pl.lit("b"))
    )
    split = windows.default_windows([changed])
    assert [split[0].end, split[1].start] == [date(2024, 3, 3), date(2024, 3, 4)]
    boards, _ = windows.scoreboard(changed, [split[0], *windows.named_windows(["q1=2024-01-01:2024-03-31"])], rng())
    assert [each.versions for each in boards] == [("a",), ("a", "b")]


def test_pairs_use_shared_rows_without_calibration_tickers(signal):
    deaf = with_columns(
        signal, value=pl.when((pl.col("value") > 0) | (pl.col("row") % 2 == 0)).then(0.0).otherwise("value")
    )
    (pair,) = pairings([signal, deaf.where(pl.col("row") >= 100)], [], ["NRVN"])
    shared = signal.rows.filter(pl.col("row") >= 100, pl.col("ticker") != "NRVN")
    assert pair.headlines == shared.height
    assert (pair.swallowed.positive, pair.swallowed.positive_share) == ((shared["value"] > 0).sum(), 1.0)
    assert pair.swallowed.negative_share == approx(0.5, abs=0.05)


def test_splits_find_the_kind_of_news_that_works(signal):
    event = pl.col("column") % 2 == 0
    tagged = with_columns(signal, category=pl.when(event).then(pl.lit("event")).otherwise(pl.lit("none")), recap=~event)
    by_category, by_time, by_calendar = splits.splits(planted(tagged, 0.02, signal.panel("tradable").column % 2 == 0))
    parts = {part.name: part for part in by_category.parts}
    assert parts["catalysts"].spreads[-1].estimate == approx(0.02, abs=0.004)
    assert parts["recaps"].spreads[-1].side == parts["analyst"].headlines == 0
    assert by_category.differences["tradable"].side == 1
    for split in (by_category, by_time, by_calendar):
        assert split.parts[0].headlines + split.parts[1].headlines == signal.rows.height
    weekend, holiday = (part.headlines for part in by_calendar.parts[2:])
    assert weekend > holiday > 0


def test_negative_calls_that_alone_work_show_as_asymmetry(signal):
    tradable = splits.calls(planted(signal, 0.03, signal.panel("tradable").signal < 0))[-1]
    assert tradable.difference.side == -1
    assert tradable.negative_hit_rate > 0.7 > 0.6 > tradable.positive_hit_rate


def test_ticker_correlations_are_unstable_in_noise(signal):
    tickers, sectors = stability.instability(signal, windows.default_windows([signal]))
    assert (tickers.units, sectors.units) == (48, 8)
    assert 0.3 < tickers.flipped < 0.7 and abs(tickers.persistence) < 0.35


def test_the_coverage_profile_beats_sector_when_it_is_the_cause(signal):
    rich = pl.col("column") < 24
    tagged = with_columns(signal, category=pl.when(rich).then(pl.lit("event")).otherwise(pl.lit("none")))
    macro = signal.rows.filter(pl.col("column") >= 36).select("column", "day")
    result = stability.coverage_profile(planted(tagged, 0.03, signal.panel("tradable").column < 24), macro, rng())
    assert result.tickers == {"discrete events": 24, "diluted": 12, "macro": 12}
    profile, sector = (test for test in result.tests if test.horizon == "tradable")
    assert profile.adjusted_r2 > 0.5 and max(profile.p, profile.p_given_other) < 0.01 < sector.p


def test_event_study_puts_each_move_on_its_day():
    study = {each.day: each.spread for each in worth.event_study(simulated_signal(same=0.04, previous=0.02))}
    assert list(study) == list(range(-5, 6))
    assert study[0].estimate > study[-1].estimate > 0.01 > max(abs(study[day].estimate) for day in (-5, -3, 1, 2, 5))


def test_size_is_predicted_without_direction(signal):
    louder, panel = planted(signal, 0), signal.panel("tradable")
    calls = panel.where(panel.signal != 0)
    louder.market.tables["open_excess"][calls.day, calls.column] *= 2
    moves = worth.move_sizes(louder)[-1]
    assert moves.with_call / moves.without_call == approx(2, rel=0.1) and moves.difference.side == 1
    assert worth.move_sizes(signal)[-1].difference.side == 0
    assert judge(louder).verdict != "predicts"


def test_half_the_spread_per_round_trip_erases_it(signal):
    verdict = judge(planted(signal, 0.01))
    cost = worth.erasing_cost(verdict)
    assert (cost.break_even, cost.cautious) == approx((verdict.spread.estimate / 2, verdict.spread.low / 2))
    assert worth.erasing_cost(judge(signal)).cautious == 0


@pytest.mark.parametrize("hours", [0, -5, 5, 9])
def test_a_wrong_time_zone_shows_in_the_hours(signal, hours):
    news = signal.rows.with_columns(pl.col("published") + timedelta(hours=hours))
    assert quality.stamps(news, "America/New_York").suspected_shift == approx(hours, abs=1)


def test_gaps_and_survivorship_are_found():
    market = simulate(Scenario(tickers=6, stories_per_day=4))
    ticker, day = pl.col("ticker"), pl.col("day")
    news = market.stories.filter(
        ~day.is_between(date(2024, 2, 5), date(2024, 2, 7)), (ticker != "QIDR") | (day < date(2024, 4, 1))
    )
    prices = market.prices.filter(ticker != "NRVN", (ticker != "TSSL") | (pl.col("date") < date(2024, 5, 1)))
    found = quality.assess(news, daily_returns(prices))
    assert (len(found.feed.empty_days), found.feed.longest_gap, found.feed.fell_silent) == (3, 3, ("QIDR",))
    assert (found.survivorship.unpriced, found.survivorship.ended_early) == (("NRVN",), ("TSSL",))

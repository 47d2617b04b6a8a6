import math
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from newsvane.evidence.signal import GRACED_NEXT
from newsvane.evidence.verdict import judge
from newsvane.studies.simulation import Scenario, simulate
from tests.support.markets import as_signal, planted, simulated_signal

DATES_ONLY = {"published": pl.col("published").dt.truncate("1d"), "precision": pl.lit("date")}


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ({}, "nothing"),
        ({"same": 0.02}, "coincides"),
        ({"previous": 0.02}, "follows"),
        ({"tradable": 0.006, "same": 0.02}, "predicts"),
        ({"tradable": 0.006, "drift": 0.002}, "predicts"),
        ({"days": 8, "tradable": 0.05}, "insufficient"),
    ],
)
def test_each_planted_truth_gets_its_verdict(scenario, expected):
    assert judge(simulated_signal(**scenario)).verdict == expected


def test_a_contrarian_signal_predicts_in_reverse():
    verdict = judge(simulated_signal(tradable=-0.006))
    assert (verdict.verdict, verdict.direction) == ("predicts", -1)


@pytest.mark.parametrize("opens", [True, False])
@pytest.mark.parametrize("dates_only", [False, True])
def test_the_reaction_to_after_close_news_is_not_a_prediction(dates_only, opens):
    """However large the reaction, the verdict is the one that the same market gets without it."""
    for seed in range(4):
        verdicts = []
        for same in (0.0, 0.1):
            market = simulate(Scenario(days=60, seed=seed, same=same, after_close=True))
            stories = market.stories.with_columns(**DATES_ONLY) if dates_only else market.stories
            verdicts.append(judge(as_signal(stories, market.prices if opens else market.prices.drop("open"))))
        assert verdicts[1].verdict != "predicts"
        if opens:
            assert verdicts[1].spread.estimate == approx(verdicts[0].spread.estimate)


def test_planted_drift_after_the_news_is_found_from_dates_too():
    market = simulate(Scenario(same=0.05, tradable=0.006, after_close=True))
    assert judge(as_signal(market.stories.with_columns(**DATES_ONLY), market.prices)).verdict == "predicts"


def test_tickers_that_drift_and_draw_good_news_do_not_predict():
    verdict = judge(simulated_signal(days=250, drift=0.004))
    assert verdict.spread.side == 1
    assert verdict.composition == approx(verdict.spread.estimate, rel=0.3)
    assert verdict.verdict != "predicts"


def test_composition_and_detectable_effect_match_pandas_refits():
    signal = simulated_signal(days=14, tickers=12, drift=0.01, seed=3)
    sample = signal.sample("tradable", "excess").known()
    news = pd.DataFrame(
        {"day": sample.day, "ticker": sample.column, "side": np.sign(sample.signal), "r": sample.outcome}
    )
    window = pd.DataFrame(signal.market.tables["open_excess"]).loc[sample.day.min() : sample.day.max()]

    def gap(rows, values):
        return values[rows.side > 0].mean() - values[rows.side < 0].mean()

    def less_composition(left_out):
        rows = news[news.day != left_out]
        return gap(rows, rows.r) - gap(rows, rows.ticker.map(window.drop(left_out, errors="ignore").mean()))

    replicates = np.array([less_composition(day) for day in window.index])
    se = math.sqrt((len(replicates) - 1) * replicates.var())
    verdict = judge(signal)
    assert (verdict.timing.estimate, verdict.timing.se) == approx((less_composition(-1), se))

    kept = 1 - gap(news, news.ticker.map(news.groupby("ticker").side.sum() / 2 / len(window)))
    multiple = stats.t.ppf([0.975, 0.85], verdict.spread.days - 1).sum()
    assert verdict.composition > verdict.spread.se
    assert verdict.detectable == approx(max(multiple * verdict.spread.se + verdict.composition, multiple * se / kept))


def test_a_signal_that_never_changes_within_a_ticker_cannot_predict():
    signal = simulated_signal(drift=0.004, stories_per_day=40, tickers=6, days=30)
    fixed = replace(signal, rows=signal.rows.with_columns(value=1.0 - 2 * (pl.col("column") % 2)))
    assert judge(planted(fixed, 0.05)).verdict != "predicts"


def test_a_side_bunched_on_few_days_is_insufficient():
    signal = simulated_signal(tradable=0.02)
    early = pl.col("line") < pl.col("line").min() + 3
    verdict = judge(signal.where(early | (pl.col("value") >= 0)))
    assert verdict.verdict == "insufficient" and "negative ticker-days bunch" in verdict.reason
    assert verdict.detectable > 0


def test_a_lone_stock_is_judged_on_raw_returns():
    market = simulate(Scenario(tickers=1, days=200, stories_per_day=3, tradable=0.03))
    verdict = judge(as_signal(market.stories, market.prices.filter(pl.col("ticker") != "SPY")))
    assert (verdict.verdict, verdict.basis) == ("predicts", "raw")


@pytest.mark.parametrize(
    ("effect", "bare_dates", "expected"),
    [
        (0.02, 0, (True, GRACED_NEXT)),
        (0.02, 0.02, (True, GRACED_NEXT)),
        (-0.02, 0, (False, "second")),
        (0.02, 1, (False, "second")),
    ],
)
def test_without_opens_next_counts_only_for_exact_times_and_a_positive_spread(effect, bare_dates, expected):
    market = simulate(Scenario(seed=2))
    bare = int(bare_dates * market.stories.height)
    stories = pl.concat([market.stories.head(bare).with_columns(**DATES_ONLY), market.stories.slice(bare)])
    signal = as_signal(stories, market.prices.drop("open"))
    panel = signal.panel("next")
    # Noise in the direction of each call is replaced, so that only this horizon holds anything.
    fresh = np.random.default_rng(0).choice([-1.0, 1.0], len(panel.day))
    cell = pl.DataFrame({"line": panel.day, "column": panel.column, "fresh": fresh}).cast(
        {"line": pl.Int32, "column": pl.Int32}
    )
    signal.market.tables["excess"][panel.day + 1, panel.column] += effect / 2 * fresh
    verdict = judge(replace(signal, rows=signal.rows.join(cell, on=["line", "column"]).with_columns(value="fresh")))
    assert (verdict.verdict == "predicts", verdict.horizon) == expected


def test_news_just_before_the_bell_waits_for_the_next_session():
    market = simulate(Scenario(same=0.0))
    signal = as_signal(market.stories, market.prices)
    opens = signal.market.calendar.sessions.select("day", "open")
    late = market.stories.join(opens, on="day").with_columns(published=pl.col("open") - timedelta(minutes=5))
    rows = as_signal(late.drop("open"), market.prices).rows
    assert (rows["tradable_line"] == rows["line"] + 1).all()

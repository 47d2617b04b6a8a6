"""Targets against values worked out by hand, each mask, and the rule that inputs never see the future."""

import math
import statistics
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import PRICES, conform
from newsvane.returns import reactions
from newsvane.returns.history import Market
from newsvane.returns.reactions import FEATURES, HORIZONS, Reactions
from tests.support.reactions import utc

# New York is five hours behind: sessions run from 14:30 to 21:00 UTC. 27 November is a holiday, the 28th ends at 18:00.
SESSIONS = TradingCalendar.covering(date(2025, 10, 1), date(2025, 12, 5)).sessions.filter(
    pl.col("day").is_between(date(2025, 10, 1), date(2025, 12, 5))
)
# Twenty returns of +1% and -1% in turn have a mean of 0 and this sample deviation.
SIGMA = 0.01 * math.sqrt(20 / 19)


def daily_prices():
    """SPY gains 0.2% a day, and ACME that plus and minus 1% in turn."""
    step = np.arange(SESSIONS.height)
    closes = {"SPY": 500 * np.exp(0.002 * step), "ACME": 100 * np.exp(0.002 * step + 0.01 * (step % 2))}
    frames = [SESSIONS.select(date="day", ticker=pl.lit(name), close=pl.Series(v)) for name, v in closes.items()]
    return conform(pl.concat(frames).with_columns(adj_close="close"), PRICES)


def flat_bars(closes=(), without=()):
    """ACME at 100 and SPY at 500 in every minute from 24 November, but for the given closes and gaps by start time."""
    week = SESSIONS.filter(pl.col("day") >= date(2025, 11, 24))
    starts = week.select(start=pl.datetime_ranges("open", "close", "1m", closed="left")).explode("start")["start"]
    bars = {(ticker, start): price for ticker, price in (("ACME", 100.0), ("SPY", 500.0)) for start in starts}
    bars |= {(ticker, utc(start)): float(price) for ticker, start, price in closes}
    for ticker, first, last in without:
        bars = {key: price for key, price in bars.items() if key[0] != ticker or not utc(first) <= key[1] <= utc(last)}
    return pl.DataFrame([(*key, price) for key, price in bars.items()], ["ticker", "start", "close"], orient="row")


def measure(*times, bars=None, prices=None, latest=None, timed=True):
    events = pl.DataFrame({"ticker": "ACME", "earliest": [utc(time) for time in times], "timed": timed})
    events = events.with_columns(latest=pl.lit(utc(latest)) if latest else "earliest")
    found = Reactions(events, Market(daily_prices() if prices is None else prices, bars))
    return found.inputs().hstack(found.targets()).to_dicts()


def masks(row):
    return [row[f"masked_{horizon}"] for horizon in HORIZONS]


def with_close(prices, day, **values):
    chosen = (pl.col("ticker") == "ACME") & day
    return prices.with_columns(pl.when(chosen).then(v).otherwise(name).alias(name) for name, v in values.items())


def test_the_return_runs_between_completed_bars_less_the_market():
    closes = [
        ("ACME", "2025-11-25 15:59", 100.2),
        ("ACME", "2025-11-25 16:00", 150),  # under way at the event
        ("ACME", "2025-11-25 16:04", 101),
        ("ACME", "2025-11-25 16:05", 150),  # under way five minutes later
        ("SPY", "2025-11-25 16:04", 501),
    ]
    (row,) = measure("2025-11-25 16:00:40", bars=flat_bars(closes))
    abnormal = math.log(101 / 100.2) - math.log(501 / 500)
    assert row["volatility"] == pytest.approx(SIGMA)
    assert row["abnormal_5m"] == pytest.approx(abnormal)
    assert row["scaled_5m"] == pytest.approx(abnormal / (SIGMA * math.sqrt(5 / 390)))
    assert [row[f"before_{horizon}"] for horizon in HORIZONS] == pytest.approx([math.log(1.002)] * 4)
    assert row["timing"] == "intraday"


def test_a_half_day_carries_its_windows_over_the_weekend():
    # 12:30 in New York leaves 30 minutes. Two hours end 90 minutes into Monday, and a day 360 minutes into it.
    ends = {"5m": "2025-11-28 17:34", "30m": "2025-11-28 17:59", "2h": "2025-12-01 15:59", "1d": "2025-12-01 20:29"}
    prices = {"5m": 101, "30m": 102, "2h": 103, "1d": 104}
    after_hours = ("ACME", "2025-11-28 19:29", 999)
    bars = flat_bars([after_hours, *(("ACME", ends[horizon], prices[horizon]) for horizon in HORIZONS)])
    (row,) = measure("2025-11-28 17:30", bars=bars, prices=daily_prices().with_columns(close="adj_close"))
    for horizon, minutes in zip(HORIZONS, (5, 30, 120, 390), strict=True):
        expected = math.log(prices[horizon] / 100) / (SIGMA * math.sqrt(minutes / 390))
        assert row[f"scaled_{horizon}"] == pytest.approx(expected)


def test_an_after_close_filing_runs_from_that_close_through_the_next_open():
    closes = [
        ("ACME", "2025-11-24 20:59", 100.1),
        ("ACME", "2025-11-24 21:10", 999),  # extended hours
        ("ACME", "2025-11-25 14:34", 105),
        ("ACME", "2025-11-25 20:59", 97),
    ]
    (row,) = measure("2025-11-24 21:20", bars=flat_bars(closes))
    assert (row["day"], row["timing"], row["opening"]) == (date(2025, 11, 25), "overnight", False)
    assert row["scaled_5m"] == pytest.approx(math.log(105 / 100.1) / (SIGMA * math.sqrt(5 / 390)))
    assert row["scaled_1d"] == pytest.approx(math.log(97 / 100.1) / SIGMA)
    assert not row["daily_close"]


@pytest.mark.parametrize("ticker", ["ACME", "SPY"])
def test_a_bar_five_minutes_old_serves_and_an_older_one_does_not(ticker):
    # The last bar before the gap is complete at 16:25.
    bars = flat_bars([("ACME", "2025-11-25 16:24", 102)], [(ticker, "2025-11-25 16:25", "2025-11-25 16:40")])
    just_in_time, too_late = (measure(time, bars=bars)[0] for time in ("2025-11-25 16:00", "2025-11-25 16:00:01"))
    assert just_in_time["abnormal_30m"] == pytest.approx(math.log(1.02) if ticker == "ACME" else 0)
    assert masks(too_late) == [None, reactions.NO_PRICE, None, None]
    assert masks(measure("2025-11-25 16:31", bars=bars)[0])[:3] == [reactions.NO_PRICE] * 3


def test_the_start_bar_cannot_also_be_the_end_bar():
    bars = flat_bars(without=[("ACME", "2025-11-25 16:00", "2025-11-25 16:10")])
    assert measure("2025-11-25 16:00", bars=bars)[0]["masked_5m"] == reactions.NO_PRICE


def test_last_nights_bar_is_stale_once_the_session_is_under_way():
    bars = flat_bars(without=[("ACME", "2025-11-25 14:30", "2025-11-25 14:33")])
    assert measure("2025-11-25 14:32", bars=bars)[0]["masked_5m"] == reactions.NO_PRICE


def test_daily_prices_alone_give_one_day():
    prices = with_close(daily_prices(), pl.col("date") >= date(2025, 11, 25), adj_close=pl.col("close") * 1.05)
    prices = prices.with_columns(close="adj_close")
    (row,) = measure("2025-11-24 21:20", prices=prices)
    # 25 November is an odd session, so ACME gains its 1% besides.
    assert row["scaled_1d"] == pytest.approx((0.01 + math.log(1.05)) / SIGMA)
    assert row["before_1d"] == pytest.approx(-0.01)
    assert masks(row) == [reactions.NO_BARS] * 3 + [None]
    assert row["daily_close"]


def test_daily_closes_do_not_stand_in_once_the_features_hold_part_of_the_day():
    bars = flat_bars(without=[("ACME", "2025-11-26 14:30", "2025-11-26 21:00")])
    assert measure("2025-11-25 19:00", bars=bars)[0]["masked_1d"] == reactions.NO_PRICE


def test_volatility_needs_ten_of_the_last_twenty_days():
    def volatility(closes):
        first = SESSIONS.filter(pl.col("day") < date(2025, 11, 25))["day"][-closes]
        return measure("2025-11-25 12:00", prices=daily_prices().filter(pl.col("date") >= first))[0]

    assert volatility(11)["volatility"] == pytest.approx(statistics.stdev([0.01, -0.01] * 5))
    assert volatility(10)["masked_1d"] == reactions.NO_VOLATILITY
    like_the_market = daily_prices().with_columns(adj_close=pl.col("adj_close").max().over("date"))
    assert measure("2025-11-25 12:00", prices=like_the_market)[0]["masked_1d"] == reactions.NO_VOLATILITY


def test_another_event_masks_only_the_horizons_that_reach_it():
    first, second = measure("2025-11-25 16:00", "2025-11-25 16:45", bars=flat_bars())
    assert masks(first) == [None, None, reactions.OVERLAP, reactions.OVERLAP]
    assert masks(second) == [None] * 4


def test_events_of_one_night_mask_each_other_but_not_those_of_the_next():
    rows = measure("2025-11-24 21:20", "2025-11-25 12:00", "2025-11-25 21:00", bars=flat_bars())
    assert [masks(row) for row in rows] == [[reactions.OVERLAP] * 4, [reactions.OVERLAP] * 4, [None] * 4]


def test_a_dividend_masks_one_day_only():
    prices = with_close(daily_prices(), pl.col("date") < date(2025, 11, 26), adj_close=pl.col("close") * 0.99)
    crossing, clear = (measure(f"2025-11-{day} 20:00", bars=flat_bars(), prices=prices)[0] for day in (25, 24))
    assert masks(crossing) == [None, None, None, reactions.ADJUSTMENT]
    assert masks(clear) == [None] * 4


def test_unadjusted_bars_give_no_target_across_a_split():
    halved = pl.when(pl.col("ticker") == "ACME", pl.col("start") > utc("2025-11-26")).then(50.0).otherwise("close")
    (row,) = measure("2025-11-25 20:00", bars=flat_bars().with_columns(close=halved))
    assert masks(row) == [None, None, reactions.REBASED, reactions.REBASED]


def test_a_prior_move_masks_each_horizon_by_its_own_volatility():
    # 0.5% is 4.3 volatilities at five minutes and 1.8 at thirty.
    (row,) = measure("2025-11-25 17:00", bars=flat_bars([("ACME", "2025-11-25 16:59", 100.5)]))
    assert masks(row) == [reactions.PRIOR_MOVE, None, None, None]


def test_the_opening_is_the_first_half_hour():
    rows = measure("2025-11-25 14:29:59", "2025-11-25 14:30", "2025-11-25 14:59:59", "2025-11-25 15:00")
    assert [row["opening"] for row in rows] == [False, True, True, False]


def test_an_uncertain_time_has_no_intraday_target_and_no_daily_one_across_a_close():
    (same_day,) = measure("2025-11-25 12:00", latest="2025-11-25 17:00", timed=False, bars=flat_bars())
    (either_day,) = measure("2025-11-25 16:20", latest="2025-11-25 21:20", timed=False, bars=flat_bars())
    assert masks(same_day) == [reactions.UNTIMED] * 3 + [None]
    assert same_day["before_5m"] is None
    assert masks(either_day) == [reactions.UNTIMED] * 3 + [reactions.STRADDLES]


BARS, DAILY = flat_bars(), daily_prices().join(SESSIONS.select(date="day", known="close"), on="date")
MOMENTS = st.integers(0, 9 * 86_400).map(lambda seconds: utc("2025-11-24") + timedelta(seconds=seconds))
BELLS = st.sampled_from([bell for row in SESSIONS.tail(8).rows() for bell in row[1:]])
NEAR_BELLS = st.builds(lambda bell, seconds: bell + timedelta(seconds=seconds), BELLS, st.integers(-90, 90))


@given(MOMENTS | NEAR_BELLS, st.booleans(), st.sampled_from(["scramble", "delete", "double"]), st.integers(0, 99))
def test_no_price_after_an_event_changes_its_inputs(moment, timed, change, seed):
    random = np.random.default_rng(seed)
    bars = BARS.with_columns(
        pl.col("close") * random.lognormal(0, 0.001, BARS.height), known=pl.col("start") + timedelta(minutes=1)
    ).sample(fraction=0.7, seed=seed)
    # The last close is halved, which the price checks take for a split or not depending on the next one.
    last_close = DAILY.filter(pl.col("known") <= moment)["date"].max()
    daily = with_close(DAILY, pl.col("date") >= last_close, adj_close=pl.col("close") / 2)

    def changed(prices):
        later = pl.col("known") > moment
        if change == "delete":
            return prices.remove(later)
        factor = 2 if change == "double" else pl.lit(pl.Series(random.lognormal(0, 0.5, prices.height)))
        columns = [name for name in ("close", "adj_close") if name in prices.columns]
        return prices.with_columns(pl.when(later).then(pl.col(name) * factor).otherwise(name) for name in columns)

    event = pl.DataFrame({"ticker": "ACME", "earliest": [moment], "latest": [moment], "timed": timed})
    before = Reactions(event, Market(daily, bars)).inputs()
    after = Reactions(event, Market(changed(daily), changed(bars))).inputs()
    assert before.equals(after)
    assert before.select(FEATURES[-2:]).null_count().row(0) == (0, 0)

"""From headlines and filings to examples: what is an event, what is merged, and how periods are split."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from newsvane import InputError, train_reaction
from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import conform
from newsvane.returns import reactions
from newsvane.returns.history import Market
from newsvane.sources.edgar.records import FILINGS
from newsvane.training.reaction.events import filing_events, news_events, story_events
from newsvane.training.reaction.examples import build_examples, split_in_time, task_targets
from newsvane.training.reaction.settings import ReactionSettings
from tests.support.reactions import planted_market, utc

HEADLINES, PRICES = planted_market(days=80)
MARKET = Market(PRICES)


def mentions(*rows):
    usual = {"ticker": "ALD", "name": "Alderon", "precision": "exact", "status": "labelled", "label": "positive"}
    usual |= {"category": "analyst", "repeat_of": None, "added": False}
    return pl.DataFrame([usual | {"published": t and utc(t), "headline": text} | more for t, text, more in rows])


def test_a_ticker_days_catalysts_make_one_example_and_every_row_is_counted():
    rows = mentions(
        ("2021-03-02 15:30", "third", {}),
        ("2021-03-01 21:30", "first", {}),
        ("2021-03-02 12:00", "sécond", {"category": "quantitative"}),
        ("2021-03-02 13:00", "again", {"repeat_of": 1}),
        ("2021-03-02 13:00", "chatter", {"label": "neutral"}),
        ("2021-03-02 13:00", "elsewhere", {"status": "dropped", "label": None}),
        ("2021-03-02 13:00", "unanswered", {"status": "failed", "label": None}),
        (None, "undated", {}),
        ("2021-03-04 12:00", "alone", {"added": True}),
    )
    examples = build_examples(news_events(rows, "XNYS"), MARKET, np.inf)
    usable = examples.frame.drop_nulls("scaled_1d")
    assert usable.select("time", "title", "content", "category", "events", "timing").rows() == [
        ("2021-03-01 16:30", "first", "sécond | third", "quantitative", 3, "intraday"),
        ("2021-03-04 07:00", "alone", "", "analyst", 1, "overnight"),
    ]
    funnel = examples.funnel
    assert (funnel.read, funnel.added, funnel.events, funnel.failed, funnel.unmerged_one_day) == (8, 1, 4, 1, 1)
    assert funnel.dropped == dict.fromkeys(
        ["labelling failed", "not a catalyst", "not relevant", "repeat", "undated"], 1
    )
    assert funnel.targets["1d"] == {"usable": 2}


def test_a_bare_date_belongs_to_its_own_session_and_spares_the_next():
    rows = mentions(*((f"2021-03-0{day}", "news", {"precision": "date"}) for day in (4, 5, 6)))
    frame = build_examples(news_events(rows, "XNYS"), MARKET, np.inf).frame
    assert frame["day"].to_list() == [date(2021, 3, 4), date(2021, 3, 5), date(2021, 3, 8)]
    assert frame["masked_1d"].to_list() == [None] * 3
    assert frame["masked_5m"].to_list() == [reactions.UNTIMED] * 3


def test_filings_keep_their_ticker_out_of_the_text_and_need_a_sure_day():
    sure, night = utc("2021-03-01 21:20"), utc("2021-03-10 22:00")
    rows = [
        {"form": "8-K/A", "accepted": sure, "accepted_earliest": sure, "time_uncertain": False},
        {"form": "10-Q", "accepted": utc("2021-03-04 21:20"), "accepted_earliest": utc("2021-03-04 16:20")},
        {"form": "10-K", "accepted": utc("2021-03-11 03:00"), "accepted_earliest": night},
        {"form": "6-K", "filed": date(2021, 3, 16)},
        {"form": "4", "filed": date(2021, 3, 2)},
    ]
    filings = pl.DataFrame([{"ticker": "ALD", "company": "Alderon Corp", "time_uncertain": True} | row for row in rows])
    examples = build_examples(filing_events(conform(filings, FILINGS), "XNYS"), MARKET, np.inf)
    assert examples.frame.select("target", "category", "masked_1d").rows() == [
        ("Alderon Corp", "8-K", None),
        ("Alderon Corp", "10-Q", reactions.STRADDLES),
        ("Alderon Corp", "10-K", None),
        ("Alderon Corp", "6-K", reactions.STRADDLES),
    ]
    assert examples.funnel.dropped == {"Form 4": 1}


def planted_examples(market=MARKET):
    stories = HEADLINES.with_columns(name="ticker", precision=pl.lit("exact"), category=None)
    return build_examples(story_events(stories, "XNYS"), market, 3)


@pytest.mark.parametrize("dates", [{}, {"validation_from": date(2021, 4, 3), "test_from": date(2021, 5, 3)}])
def test_periods_follow_each_other_with_the_gap_between(dates):
    rows = split_in_time(planted_examples(), ReactionSettings(gap=3, **dates), "XNYS")
    sessions = TradingCalendar.covering(date(2021, 1, 1), date(2021, 12, 1)).sessions["day"]
    train, validation, test = (
        sessions.search_sorted(rows.filter(split=split)["day"]) for split in ("train", "validation", "test")
    )
    assert validation.min() - train.max() == test.min() - validation.max() == 4
    assert not dates or sessions[validation.min()] == date(2021, 4, 5)


def test_too_short_a_period_is_refused():
    with pytest.raises(InputError, match="no validation rows"):
        split_in_time(planted_examples(), ReactionSettings(gap=20), "XNYS")


def test_direction_is_among_large_moves_and_the_opening_has_no_impact_target():
    rows = pl.DataFrame({"scaled_1d": [1.0, -2.0, 0.99, None, 3.0], "opening": [False] * 4 + [True]})
    rows = rows.with_columns(scaled_5m="scaled_1d", scaled_30m="scaled_1d", scaled_2h="scaled_1d")
    nan = np.nan
    expected = [[1, 1, np.log(2)], [1, 0, np.log(3)], [0, nan, np.log(1.99)], [nan] * 3, [nan, 1, np.log(4)]]
    np.testing.assert_allclose(task_targets(rows, ReactionSettings())[:, 3], expected)
    assert task_targets(rows, ReactionSettings(keep_opening=True))[4, 3, 0] == 1


def test_real_minute_bars_give_targets_that_a_plain_lookup_confirms(shared):
    bars = pl.read_csv(shared / "data/intraday/bars_1m.csv.gz", try_parse_dates=True).rename({"ts_utc": "start"})
    news = pl.read_csv(shared / "data/intraday/headlines.csv", try_parse_dates=True)
    stories = news.with_columns(published="published_utc", name="ticker", precision=pl.lit("exact"), category=None)
    prices = pl.read_csv(shared / "data/intraday/prices.csv.gz", try_parse_dates=True).with_columns(adj_close="close")
    frame = build_examples(story_events(stories, "XNYS"), Market(prices, bars), 3).frame
    rows = frame.filter(pl.col("earliest").dt.hour().is_between(14, 18)).drop_nulls("abnormal_30m")

    def last_close(ticker, minutes):
        wanted = rows.select(ticker=ticker, start=pl.col("earliest") + pl.duration(minutes=minutes - 1))
        return wanted.join_asof(bars.sort("start"), on="start", by="ticker", check_sortedness=False)["close"].log()

    stock, market = (last_close(who, 30) - last_close(who, 0) for who in (pl.col("ticker"), pl.lit("SPY")))
    assert rows.height > 50
    np.testing.assert_allclose(rows["abnormal_30m"], stock - market, atol=1e-12)


def test_prices_without_the_benchmark_are_refused():
    with pytest.raises(InputError, match="--benchmark"):
        planted_examples(Market(PRICES.remove(ticker="SPY")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"prices": None}, "--prices"),
        ({"on": "tweets"}, "--on"),
        ({"epochs": 0}, "--epochs"),
        ({"gap": 1}, "--gap"),
        ({"learning_rate": float("nan")}, "--learning-rate"),
        ({"precision": "int8"}, "--precision"),
        ({"test_from": date(2021, 1, 1)}, "--validation-from"),
    ],
)
def test_bad_options_name_themselves(arguments, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train_reaction(HEADLINES, **{"prices": PRICES, "out": tmp_path} | arguments)

from datetime import UTC, date, datetime

import polars as pl
import pytest
from pytest import approx

from newsvane.core.errors import InputError
from newsvane.core.universe import Company, Universe
from newsvane.returns import checks
from newsvane.returns.daily import FILLED, OTHER_STOCKS, daily_returns
from tests.support.markets import DAYS, closes


def column(returns, ticker, name="raw"):
    values = dict(returns.frame.filter(ticker=ticker).select("day", name).iter_rows())
    return [values.get(day) for day in DAYS[: DAYS.index(max(values)) + 1]]


def test_a_missing_price_gives_two_missing_returns_and_weekends_give_no_rows():  # case 14
    weekend = pl.DataFrame({"ticker": "AAA", "date": date(2024, 3, 9), "close": 100.0, "adj_close": 100.0})
    returns = daily_returns(pl.concat([closes(AAA=[100, None, 110, 121]), weekend]))
    assert column(returns, "AAA") == [None, None, None, approx(0.1)]
    assert returns.dropped == {"no close above zero": 1, "not a trading day": 1}
    assert returns.read == returns.frame.height + 2


@pytest.mark.parametrize("volume", [[500, 700, 700, 900, 800], [500, 700, 0, 900, 800], [None] * 5])
def test_a_filled_gap_gives_the_returns_of_the_gap(volume):
    filled = closes(AAA=[100, 104, 104, 110, 121]).with_columns(
        open=pl.Series([99.0, 100, 100, 109, 110]), volume=pl.Series(volume, dtype=pl.Float64)
    )
    returns = daily_returns(filled)
    assert returns.frame.equals(daily_returns(filled.remove(date=DAYS[2])).frame)
    assert column(returns, "AAA", "open_raw")[1:3] == [approx(0.04), None]
    assert returns.dropped == {FILLED: 1}


def test_prices_that_a_quiet_stock_could_repeat_are_kept():
    flat = closes(AAA=[10, 11, 11, 11, 11, 11])
    traded = flat.with_columns(open=10.5, volume=pl.int_range(pl.len()) + 100)
    for prices in (flat, flat.with_columns(open="close", volume=0), traded):
        assert column(daily_returns(prices), "AAA")[2:] == [0] * 4


def test_another_tickers_quote_is_set_aside():  # case 15
    returns = daily_returns(closes(AAA=[20.1, 20.3, 87.4, 20.2], BBB=[87.0, 87.2, 87.4, 87.9]))
    assert returns.flags.select("ticker", "day", "finding", "same_as", "set_aside").rows() == [
        ("AAA", DAYS[2], checks.SWAPPED, "BBB", True)
    ]
    assert column(returns, "AAA") == [None, approx(20.3 / 20.1 - 1), None, None]
    assert column(returns, "BBB")[2] == approx(87.4 / 87.2 - 1)


@pytest.mark.parametrize("crash", [[100, 55, 98], [100, 50, 99], [100, 62, 60], [100, 145, 140]])
def test_real_crashes_and_rebounds_are_listed_and_kept(crash):
    returns = daily_returns(closes(AAA=crash, BBB=[10, 11, 12]))
    assert column(returns, "AAA")[1:] == approx([crash[1] / crash[0] - 1, crash[2] / crash[1] - 1])
    assert set(returns.flags["finding"]) == {checks.LARGE_MOVE}


@pytest.mark.parametrize(("before", "after"), [(0.5, 10.2), (400, 101), (100, 50.5), (0.08, 9.7)])
def test_an_unadjusted_split_is_set_aside(before, after):  # case 16 A
    returns = daily_returns(closes(AAA=[before, after, after * 1.01]))
    assert column(returns, "AAA") == [None, None, approx(0.01)]
    assert returns.flags.select("finding", "set_aside").rows() == [(checks.UNADJUSTED_SPLIT, True)]


@pytest.mark.parametrize("evidence", [{"volume": [1e6, 4e7, 9e6]}, {"open": [100.0, 99.0, 50.0]}])
def test_a_halving_on_heavy_volume_or_within_the_session_is_no_split(evidence):
    returns = daily_returns(closes(AAA=[100, 50, 51]).hstack(pl.DataFrame(evidence)))
    assert column(returns, "AAA")[1] == approx(-0.5)


@pytest.mark.parametrize("prices", [[0.5, 10.2], [10.0, 10.2]], ids=["as traded", "already adjusted"])
def test_a_known_split_is_applied_once(prices):  # case 16 A
    returns = daily_returns(closes(AAA=prices).with_columns(split=pl.Series([None, 0.05])))
    assert column(returns, "AAA") == [None, approx(0.02)]
    assert returns.flags.is_empty()


def test_a_wild_open_is_listed():
    returns = daily_returns(closes(AAA=[100, 101]).with_columns(open=pl.Series([100.0, 10.1])))
    assert returns.flags.select("move", "finding", "set_aside").rows() == [(approx(9), checks.LARGE_SESSION, False)]


def test_no_return_spans_two_issuers():  # case 16 B
    universe = Universe([Company("ZZZ", "Old", valid_to=DAYS[1]), Company("ZZZ", "New", valid_from=DAYS[2])])
    returns = daily_returns(closes(ZZZ=[10, 11, 12, 15]), universe)
    assert column(returns, "ZZZ") == [None, approx(0.1), None, approx(0.25)]
    old_news = pl.DataFrame({"ticker": "ZZZ", "day": DAYS[1]})
    assert [returns.at(old_news, offset).item() for offset in (0, 2)] == [approx(0.1), None]


def test_both_ends_come_from_the_latest_fetch_that_has_both():
    first = closes(AAA=[400, 404, 999]).with_columns(fetch=1)  # its last price was a mistake
    second = closes(AAA=[None, 101, 103.02, 104]).drop_nulls().with_columns(fetch=2)  # after a four-for-one split
    third = closes(AAA=[None] * 4 + [50]).drop_nulls().with_columns(fetch=3)
    returns = daily_returns(pl.concat([third, first, second]))
    assert column(returns, "AAA") == [None, approx(0.01), approx(0.02), approx(104 / 103.02 - 1), None]
    assert returns.flags.is_empty()


def test_benchmark_is_spy_else_the_other_stocks_else_none():
    stocks = {"AAA": [100, 103], "BBB": [100, 101], "CCC": [100, 98]}
    with_spy, without, alone = (
        daily_returns(closes(**series)) for series in (stocks | {"SPY": [100, 102]}, stocks, {"AAA": [100, 103]})
    )
    assert [each.benchmark for each in (with_spy, without, alone)] == ["SPY", OTHER_STOCKS, None]
    assert [column(each, "AAA", "excess")[1] for each in (with_spy, without, alone)] == [
        approx(0.01),
        approx(0.035),
        None,
    ]


def test_every_horizon_of_an_after_close_headline():
    prices = closes(AAA=[100, 101, 103, 106, 110]).with_columns(adj_close=pl.col("close") / 2, open=pl.col("close") - 2)
    returns = daily_returns(prices)
    friday_evening = pl.DataFrame(
        {"ticker": "AAA", "published": datetime(2024, 3, 8, 22, tzinfo=UTC), "precision": "exact"}
    )
    placed = returns.calendar.place(friday_evening)
    expected = {"previous": 101 / 100, "same": 103 / 101, "next": 106 / 103, "second": 110 / 106, "tradable": 103 / 101}
    assert {horizon: returns.horizon(placed, horizon).item() + 1 for horizon in expected} == approx(expected)


def test_prices_without_a_trading_day_are_refused():
    with pytest.raises(InputError, match="--exchange"):
        daily_returns(closes(AAA=[1]).with_columns(date=date(2024, 3, 9)))


def test_without_opens_spy_is_not_named_as_the_benchmark_of_the_session():
    prices = closes(AAA=[100, 102], BBB=[48, 50], SPY=[400, 404])
    returns = daily_returns(prices.with_columns(open=pl.when(pl.col("ticker") != "SPY").then(pl.col("close") - 1)))
    assert (returns.benchmark, returns.open_benchmark) == ("SPY", OTHER_STOCKS)
    assert column(returns, "AAA", "open_excess")[1] == approx(1 / 101 - 1 / 49)

"""Prices that would give a wrong or empty answer are named in the report."""

import polars as pl
import pytest

import newsvane
from newsvane.studies.simulation import Scenario, simulate

IS_SPY = pl.col("ticker") == "SPY"


@pytest.fixture(scope="module")
def market():
    return simulate(Scenario(days=40, tickers=4))


def audited(market, prices):
    return newsvane.audit(market.stories.select("ticker", "published", "value"), prices, signal="value")


def test_the_page_names_the_benchmark_that_was_used_when_spy_has_no_opens(market):
    result = audited(market, market.prices.with_columns(open=pl.when(~IS_SPY).then("open")))
    assert "value: SPY has no opens, so “tradable” is measured against the mean of the other stocks." in result.cautions
    assert "SPY, but for “tradable” the mean of the other stocks." in result.to_html()


@pytest.mark.parametrize(
    ("opens", "caution"), [("close", "equals its close"), (pl.col("open") * 1.08, "another basis")]
)
def test_opens_that_cannot_be_right_give_way_to_the_second_day(market, opens, caution):
    result = audited(market, market.prices.with_columns(open=opens))
    assert caution in " ".join(result.cautions)
    assert (result.signals["value"].test.horizon, result.quality.prices.set_aside) == ("second", 5)


def test_weekly_prices_and_prices_on_closed_days_are_named(market):
    fridays = market.prices.filter(pl.col("date").dt.weekday() == 5)
    cautions = " ".join(
        audited(market, pl.concat([fridays, fridays.with_columns(pl.col("date") + pl.duration(days=1))])).cautions
    )
    assert "Are the prices daily?" in cautions
    assert "of price rows are not on a trading day" in cautions

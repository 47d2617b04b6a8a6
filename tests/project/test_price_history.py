import json
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from newsvane.core.universe import Company
from newsvane.returns.daily import daily_returns
from newsvane.sources.yahoo import daily_bars
from tests.support.nights import COMPANIES, Keywords, make_project
from tests.support.server import Reply
from tests.support.services import FAULTS, yahoo_chart

pytestmark = pytest.mark.usefixtures("clock")
JUNE = [date(2025, 6, day) for day in (2, 3, 4, 5, 6, 9, 10, 11, 12, 13)]


def fetch(project):
    return project.run(labelers=[Keywords()], sources=["prices"])


def steps(project, ticker="NRVN", column="adj_close"):
    prices = project.prices().filter(pl.col("ticker") == ticker)[column]
    return (prices / prices.shift() - 1).to_list()[1:]


def file(ticker, days, closes, **more):
    return pl.DataFrame({"ticker": ticker, "date": days, "close": closes, **more})


@pytest.mark.parametrize("source", ["yahoo", "alpaca"])
@pytest.mark.parametrize("factor", [1 / 4, 20, 0.98], ids=["split", "reverse split", "dividend"])
def test_a_later_adjustment_makes_no_false_return(tmp_path, services, clock, source, factor):
    project = make_project(tmp_path, COMPANIES[:1], f'[prices]\nsource = "{source}"')
    true = {day: 100 * 1.01**n for n, day in enumerate(JUNE)}
    services.closes["NRVN"] = true
    fetch(project)
    clock.shift(timedelta(days=3))
    services.closes["NRVN"] = {day: close * factor for day, close in true.items()}
    fetch(project)
    assert steps(project) == steps(project, column="open") == pytest.approx([0.01] * 9)
    assert project.prices()["close"][9] == true[JUNE[-1]] * factor
    assert steps(project, "SPY")


def test_fetches_that_share_no_day_give_no_return_across_them(project):
    project.import_("prices", file("NRVN", JUNE[:3], [100.0, 101.0, 102.0]))
    apart = project.import_("prices", file("NRVN", JUNE[3:5], [51.0, 51.51]))
    assert steps(project) == [pytest.approx(0.01), None, None, pytest.approx(0.01)]
    assert f"share no day: NRVN after {JUNE[2]}" in str(apart)
    assert not project.import_("prices", file("NRVN", JUNE[2:4], [50.0, 51.0])).notes
    assert None not in steps(project)


def test_a_fetch_inside_an_older_one_joins_at_both_ends(project):
    project.import_("prices", file("NRVN", JUNE[:6], [100.0 * 1.01**n for n in range(6)]))
    project.import_("prices", file("NRVN", JUNE[2:4], [10.0, 10.1]))
    assert steps(project) == pytest.approx([0.01] * 5)


def test_todays_unfinished_bar_is_left_out(project, clock):
    clock.move_to(datetime(2025, 6, 10, 18, tzinfo=UTC))
    fetch(project)
    assert project.prices()["date"].max() == date(2025, 6, 9)


def test_an_unfinished_bar_of_another_exchange_is_left_out():
    now = int(datetime.now(UTC).timestamp())
    session = {"regular": {"start": now - 10 * 3600, "end": now + 3600}}
    chart = yahoo_chart("X", dict.fromkeys(JUNE[5:7], 1.0), currentTradingPeriod=session, regularMarketTime=now)
    assert daily_bars(chart["chart"]["result"][0], "X")["date"].to_list() == [JUNE[5]]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (FAULTS["429"], "HTTP 429"),
        (Reply("Edge: Too Many Requests"), "not in the service's format"),
        (Reply(yahoo_chart("TSSL", {JUNE[0]: 87.4})), "another ticker"),
    ],
)
def test_a_bad_reply_is_a_failure_and_not_a_series(project, services, reply, reason):
    services.faults["yahoo", "NRVN"] = reply
    (failure,) = fetch(project).failures
    assert "NRVN" in failure
    assert reason in failure
    assert set(project.prices()["ticker"]) == {"SPY", "TSSL", "KLVR", "BRMX"}


def test_a_delisted_stock_keeps_its_history(project, services, clock):
    fetch(project)
    before = steps(project)
    clock.shift(timedelta(days=2))
    services.faults["yahoo", "NRVN"] = Reply({"chart": {"result": None, "error": {"code": "Not Found"}}}, 404)
    assert not fetch(project).failures
    assert steps(project) == before
    assert project.status().gaps.select("ticker", "status").rows() == [("NRVN", "unlisted")]


def test_a_series_that_is_behind_is_stored_once_unless_it_is_restated(project, services):
    days = [day for day in services.sessions if date(2025, 5, 1) <= day <= JUNE[2]]
    sizes = []
    for close in (10.0, 10.0, 5.0):
        services.closes["NRVN"] = dict.fromkeys(days, close)
        fetch(project)
        sizes.append(project.table("prices").height)
    assert sizes[0] == sizes[1] < sizes[2]
    assert set(project.prices().filter(ticker="NRVN")["close"]) == {5.0}


def test_a_future_row_or_a_bar_without_an_adjusted_close_does_not_stop_the_fetching(project, services):
    project.import_("prices", file("NRVN", [date(2025, 10, 6)], [10.0]))
    blank = yahoo_chart("TSSL", {JUNE[6]: 10.0})
    blank["chart"]["result"][0]["indicators"]["adjclose"] = [{"adjclose": [None]}]
    services.faults["yahoo", "TSSL"] = Reply(blank)
    assert fetch(project).counts["prices from yahoo"]["empty"] == 1
    services.faults.clear()
    fetch(project)
    assert project.prices().filter(date=JUNE[6]).height == 5


def test_a_wrong_address_is_not_a_wave_of_delistings(project, services, monkeypatch):
    monkeypatch.setenv("NEWSVANE_YAHOO_URL", f"{services.server.url}/mistyped")
    assert "check the service's address" in fetch(project).failures[0]
    monkeypatch.setenv("NEWSVANE_YAHOO_URL", f"{services.server.url}/v8/finance/chart/")
    assert not fetch(project).failures
    assert project.prices()["ticker"].n_unique() == 5


def test_the_brief_names_a_stock_without_prices_and_a_benchmark_that_is_behind(project, services):
    services.closes = {"NRVN": {}, "SPY": services.series("SPY", last=JUNE[2])}
    fetch(project)
    brief = project.brief()
    assert brief.problems.select("ticker", "status").rows() == [("NRVN", "empty")]
    assert "The benchmark has no return for 2025-06-10" in brief.notes[0]


def test_case_16_a_known_split(project):
    project.import_("prices", file("NRVN", JUNE[:2], [0.5, 10.2], split=[None, 1 / 20]))
    assert daily_returns(project.prices()).frame["raw"].to_list() == [None, pytest.approx(0.02)]


def test_case_16_a_reused_symbol(tmp_path):
    holders = [Company("ZZZ", "Norvane", valid_to=JUNE[1]), Company("ZZZ", "Tessaly", valid_from=JUNE[2])]
    project = make_project(tmp_path, holders)
    project.import_("prices", file("ZZZ", JUNE[:4], [10.0, 10.1, 12.0, 12.12]))
    returns = daily_returns(project.prices(), project.universe).frame["raw"].to_list()
    assert returns == [None, pytest.approx(0.01), None, pytest.approx(0.01)]

    news = {"ticker": "ZZZ", "date": [JUNE[0], JUNE[3], JUNE[3]], "headline": ["Norvane a", "Norvane b", "Tessaly c"]}
    project.import_("headlines", pl.DataFrame(news))
    project.run(offline=True, labelers=[Keywords()])
    judged = project.mentions().sort("headline").select("name", "passed").rows()
    assert judged == [("Norvane", True), ("Tessaly", False), ("Tessaly", True)]


@pytest.mark.parametrize(
    ("name", "bars", "first", "last"),
    [
        ("daily_AAPL_2020_split_dividend", 49, (date(2020, 8, 31), 129.04), date(2020, 11, 6)),
        ("daily_NVDA_2021_split", 252, (date(2021, 2, 1), 13.24), date(2022, 1, 28)),
    ],
)
def test_recorded_charts(shared, name, bars, first, last):
    chart = json.loads((shared / "captures" / "yahoo" / f"{name}.json").read_text())["chart"]["result"][0]
    found = daily_bars(chart, "X")
    assert (found.height, (found["date"][0], round(found["close"][0], 2)), found["date"][-1]) == (bars, first, last)
    assert found["adj_close"][0] < found["close"][0]

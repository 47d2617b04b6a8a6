from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from newsvane import InputError
from newsvane.core.calendar import TradingCalendar
from newsvane.core.universe import Company
from newsvane.sources.protocol import Article, Haul
from tests.support.edgar import Edgar, Filing, insider_filing, trade
from tests.support.nights import COMPANIES, Keywords, make_project
from tests.support.services import FAULTS, KEYS, Story, google_item, hours_ago, rss, yahoo_chart

pytestmark = pytest.mark.usefixtures("clock")
NORVANE = COMPANIES[:1]


def night(project, *sources):
    return project.run(labelers=[Keywords()], sources=sources or ["google_news"])


def backfill(project, since, until, source="google_news"):
    return project.backfill(since, until, labelers=[Keywords()], sources=[source])


def many(count, minutes_apart, word="Norvane"):
    start = hours_ago(1)
    return [Story("NRVN", f"{word} note {n}", start - timedelta(minutes=n * minutes_apart)) for n in range(count)]


def test_three_tiers_take_one_request(tmp_path, services):
    project = make_project(tmp_path, [Company("NRVN", "Norvane Corp", ("SeaLoom",))])
    services.add(*(Story("NRVN", f"{name} wins order", hours_ago(2)) for name in ("NRVN", "Norvane", "SeaLoom")))
    night(project)
    assert (project.table("articles").height, len(services.asked("/rss/search"))) == (3, 1)


def test_each_fault_leaves_its_ticker_unfetched_and_the_next_run_fills_the_gap(tmp_path, services, clock, monkeypatch):
    monkeypatch.setenv("NEWSVANE_TIMEOUT", "1")
    companies = [Company(f"ZQ{letter}X", f"Zorq{letter.lower()}vane") for letter in "ABCDEFG"]
    services.add(*(Story(company.ticker, f"{company.name} wins order", hours_ago(70)) for company in companies))
    services.faults = {("google_news", c.ticker): fault for c, fault in zip(companies, FAULTS.values(), strict=False)}
    project = make_project(tmp_path, companies)
    assert night(project).failures
    assert project.brief().tickers["state"].to_list() == ["not fetched"] * 5 + ["news"] * 2
    assert project.status().gaps.height == 5

    services.faults = {}
    clock.shift(timedelta(days=1))
    assert not night(project).failures
    assert project.brief().tickers["state"].to_list() == ["news"] * 5 + ["no news"] * 2
    assert project.status().gaps.is_empty()


def test_a_block_stops_the_asking(tmp_path, services):
    services.server.route("/rss/search", lambda request: FAULTS["429"])
    run = night(make_project(tmp_path, [Company(f"ZQ{n}X", f"Zorq{n}") for n in range(100)]))
    assert run.counts["news from google_news"]["not fetched"] == 100
    assert len(services.asked("/rss/search")) < 30


def test_missed_nights_are_caught_up(project, services, clock):
    night(project)
    clock.shift(timedelta(days=12))
    services.add(*many(12, 24 * 60))
    night(project)
    assert project.table("articles").height == 12


def test_case_5_a_placeholder_is_never_pre_open_news(project, services, clock):
    clock.shift(timedelta(days=30))
    services.add(Story("NRVN", "Norvane shares sink after close on weak outlook", datetime(2025, 6, 10, 7, tzinfo=UTC)))
    backfill(project, "2025-06-10", "2025-06-10")
    placed = TradingCalendar.covering(date(2025, 6, 10), date(2025, 6, 10)).place(project.mentions())
    assert placed.select("precision", "bucket", "tradable_day").rows() == [("date", "unknown", date(2025, 6, 11))]


def test_an_article_restamped_with_its_pacific_date_is_the_same_article(project, services):
    story = Story("NRVN", "Norvane wins order", datetime(2025, 6, 10, 2, 30, tzinfo=UTC))
    for stamp in (None, "Mon, 09 Jun 2025 07:00:00 GMT"):
        services.server.route("/rss/search", lambda request, stamp=stamp: rss([google_item(story, stamp)]))
        night(project)
    assert project.table("articles").select("published", "precision").rows() == [(story.published, "exact")]


@pytest.mark.parametrize(
    ("stories", "stored", "status"),
    [
        (lambda: many(200, 20), 200, "ok"),
        (lambda: many(70, 1) + many(70, 1, "NRVN"), 140, "ok"),
        (lambda: many(100, 1), 100, "cut off"),
    ],
    ids=["by day", "by term", "no narrower window"],
)
def test_case_5_a_full_reply_is_split_or_marked(tmp_path, services, stories, stored, status):
    project = make_project(tmp_path, NORVANE)
    services.add(*stories())
    night(project)
    assert project.table("fetches").select("new", "status").rows() == [(stored, status)]


def test_case_6_future_and_undated_items_stay_out_of_a_past_window(tmp_path, services):
    stamps = ("Tue, 05 Mar 2024 15:00:00 GMT", "Sun, 01 Feb 2026 15:00:00 GMT", "", "Thu, 01 Jan 1970 00:00:00 GMT")
    items = [google_item(Story("NRVN", f"Norvane note {n}", None), stamp) for n, stamp in enumerate(stamps)]
    services.server.route("/rss/search", lambda request: rss(items))
    project = make_project(tmp_path, NORVANE)
    backfill(project, "2024-03-04", "2024-03-08")
    assert project.table("articles")["headline"].to_list() == ["Norvane note 0"]
    assert project.table("fetches").select("received", "new", "out_of_window", "undated").rows() == [(4, 1, 1, 2)]


def test_a_feed_whose_dates_no_longer_read_is_a_failure(project, services):
    services.server.route("/rss/search", lambda _: rss([google_item(Story("NRVN", "Norvane", None), "yesterday")]))
    assert "had a headline and a date" in night(project).failures[0]


@pytest.mark.parametrize("source", ["google_news", "finnhub", "alpaca"])
def test_a_backfill_gets_past_the_cap_and_is_not_repeated(tmp_path, services, source):
    project = make_project(tmp_path, NORVANE)
    stories = many(600, 150)
    services.add(*stories)
    backfill(project, "2025-04-20", "2025-06-05", source)
    wanted = [story for story in stories if date(2025, 4, 20) <= story.published.date() <= date(2025, 6, 5)]
    assert set(project.table("articles")["headline"]) == {story.headline for story in wanted}
    asked = len(services.server.requests)
    backfill(project, "2025-05-01", "2025-05-20", source)
    assert len(services.server.requests) == asked


def test_feeds_for_each_company_and_for_all(tmp_path, services):
    services.add(Story("NRVN", "Norvane wins order", hours_ago(2)))
    wire = [google_item(Story("", headline, hours_ago(1))) for headline in ("Tessaly loses case", "Rain in June")]
    services.server.route("/wire", lambda request: rss(wire))
    url = services.server.url
    feeds = f'[news.feeds]\nwire = "{url}/wire"\nown = "{url}/rss/2.0/headline?s={{ticker}}"'
    project = make_project(tmp_path, settings=f'[news]\nsources = ["yahoo_news"]\n{feeds}')
    assert not project.run(labelers=[Keywords()]).failures
    found = project.headlines().select("ticker", "publisher").sort("ticker", "publisher").rows()
    assert found == [("NRVN", "Yahoo Finance"), ("NRVN", "own"), ("TSSL", "Daily Ledger")]
    assert len(services.asked("/wire")) == 1


def test_keys_reach_no_table_or_page(tmp_path, services, monkeypatch):
    monkeypatch.setenv("FINNHUB_API_KEY", "wrong-secret")
    services.add(Story("NRVN", "Norvane wins order", hours_ago(2)))
    feed = f'[news.feeds]\nwire = "{services.server.url}/gone?a=$APCA_API_SECRET_KEY&b=typed-secret"'
    feed += '\n[labelers.mine]\napi_key = "typed-secret"\nurl = "http://me:typed-secret@127.0.0.1:1"'
    project = make_project(tmp_path, settings=f'[news]\nsources = ["finnhub", "alpaca"]\n{feed}')
    run = project.run(labelers=[Keywords()])
    assert services.asked("/gone")[0].query["a"] == KEYS["APCA_API_SECRET_KEY"]
    assert "HTTP 401" in str(run)
    tables = [project.table(name).write_json() for name in ("runs", "fetches", "articles")]
    assert "secret" not in "".join([str(run), *tables, *(page.read_text() for page in tmp_path.glob("brief.*"))])

    monkeypatch.delenv("FINNHUB_API_KEY")
    with pytest.raises(InputError, match="FINNHUB_API_KEY"):
        project.run()


def test_odd_items_from_a_vendor_do_not_stop_a_run(tmp_path, services):
    items = [{"headline": "Norvane wins \ud83d", "datetime": int(hours_ago(1).timestamp())}, {"datetime": "x"}]
    services.server.route("/api/v1/company-news", lambda request: items)
    project = make_project(tmp_path, NORVANE)
    assert not night(project, "finnhub").failures
    assert project.table("fetches").select("new", "unusable").rows() == [(1, 1)]


def test_a_users_own_source(project):
    class Desk:
        name = "desk"

        def news(self, company, window):
            return Haul([Article(f"{company.name} wins order", hours_ago(1))])

    night(project, Desk())
    assert project.brief().stories.height == len(COMPANIES)


def test_filings_and_insider_trades_reach_the_brief(tmp_path, services):
    purchase = insider_filing(2, trade(shares=50_000, day="2025-06-09"), accepted="20250610170000")
    Edgar(services.server, [Filing(1, accepted="20250610162000"), purchase])
    project = make_project(tmp_path, NORVANE, '[edgar]\ncontact = "A Reader reader@example.com"')
    assert not project.run(labelers=[Keywords()]).failures
    brief = project.brief()
    assert brief.filings.select("ticker", "time").rows() == [("NRVN", datetime(2025, 6, 10, 20, 20, tzinfo=UTC))]
    assert "bought 50,000 shares for $1,000,000" in brief.to_html()
    assert project.table("fetches").filter(pl.col("kind") == "filings")["status"].to_list() == ["ok"]


def test_minute_bars_come_with_a_run_and_a_benchmark_that_failed_is_caught_up(tmp_path, services, clock):
    opens = {date(2025, 6, day): 100.0 for day in (9, 10, 11, 12)}
    services.server.route(
        "/v8/finance/chart/(.+)",
        lambda request: services.faults.get(request.groups[0]) or yahoo_chart(request.groups[0], opens),
    )
    services.faults["SPY"] = FAULTS["503"]
    project = make_project(tmp_path, NORVANE, '[minute_bars]\nsource = "yahoo"')
    assert "SPY" in night(project, "minute_bars").failures[0]
    for _ in range(2):
        clock.shift(timedelta(days=1))
        assert bool(night(project, "minute_bars").failures) == bool(services.faults)
        services.faults.clear()
    assert project.table("minute_bars")["ticker"].to_list() == ["NRVN"] * 4 + ["SPY"] * 4

import json
import shutil
import statistics
from datetime import UTC, date, datetime

import polars as pl
import pytest
from lxml import html
from playwright.sync_api import sync_playwright

from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import HEADLINES, conform
from newsvane.core.universe import Universe
from newsvane.gate.relevance import run_gate
from newsvane.gate.repeats import mark_repeats
from newsvane.labelers.pipeline import label_mentions
from newsvane.reports.brief import Edition, build_brief, write_brief
from tests.support.nights import COMPANIES, Keywords

UNIVERSE = Universe(COMPANIES)
DAY = date(2025, 6, 10)
MARKUP = "Kolvera wins <img src=x onerror=alert(1)></script> [bid](javascript:alert(1))"
WOBBLE = [0.01, -0.01] * 10
NEWS = [
    ("NRVN", "Norvane wins $90M navy contract", 12, "https://example.com/a?b=1&c=(2)"),
    ("NRVN", "Norvane wins $90M navy contract", 13, None),
    ("KLVR", MARKUP, 21, "javascript:alert(1)"),
    ("KLVR", "Kolvera hosts a fair", 14, 'https://example.com/"onmouseover="alert(1)'),
    ("TSSL", "Rain expected in June", 15, None),
]


def prices(**last_returns):
    sessions = TradingCalendar.covering(DAY, DAY).sessions["day"]
    days = sessions.filter(sessions <= DAY).tail(22)
    returns = {ticker: [0.0, *WOBBLE, last] for ticker, last in last_returns.items()} | {"SPY": [0.0] * 21 + [0.01]}
    closes = {ticker: (pl.Series(steps) + 1).cum_prod() * 50 for ticker, steps in returns.items()}
    wide = pl.DataFrame({"date": days, **closes})
    return wide.unpivot(index="date", variable_name="ticker", value_name="close").with_columns(adj_close="close")


@pytest.fixture(scope="module")
def brief():
    rows = pl.DataFrame(NEWS, ["ticker", "headline", "hour", "link"], orient="row").with_row_index("row")
    rows = rows.with_columns(published=pl.datetime(2025, 6, 10, "hour", time_zone="UTC"), precision=pl.lit("exact"))
    mentions = mark_repeats(run_gate(conform(rows, HEADLINES), UNIVERSE))
    labelled = mentions.hstack(label_mentions(mentions, Keywords()))
    edition = Edition(cutoff=datetime(2025, 6, 10, 23, tzinfo=UTC), top=1)
    return build_brief(labelled, prices(NRVN=0.06, TSSL=-0.07, KLVR=0.0, BRMX=0.02), UNIVERSE, edition)


def test_every_headline_lands_in_one_section(brief):
    assert brief.stories.select("ticker", "retellings").rows() == [("NRVN", 1), ("KLVR", 0)]
    assert brief.routine["headline"].to_list() == ["Kolvera hosts a fair"]
    assert brief.filtered["reason"].to_list() == ["re-telling of a story listed here", "not about the company"]
    assert brief.tickers.filter(state="no news")["ticker"].to_list() == ["BRMX", "TSSL"]


def test_moves_by_hand(brief):
    before_the_open, after_the_close = brief.stories.select("move", "excess", "volatilities").rows()
    assert before_the_open == pytest.approx((0.06, 0.05, 0.05 / statistics.stdev(WOBBLE)))
    assert after_the_close == (None, None, None)
    assert brief.large_moves.select("ticker", "excess").rows() == [("TSSL", pytest.approx(-0.08))]


def test_markup_and_script_links_stay_text(brief):
    page = html.fromstring(brief.to_html())
    assert MARKUP in page.text_content()
    assert not page.xpath("//img | //*[@onmouseover]")
    assert all(link.startswith("https://") for link in page.xpath("//a/@href"))
    markdown = brief.to_markdown()
    assert "<img" not in markdown
    assert r"\[bid\](javascript" in markdown
    assert "(https://example.com/a?b=1&c=%282%29)" in markdown
    assert json.loads(brief.to_json())["stories"][1]["headline"] == MARKUP


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_search_and_ticker_filter_in_a_browser_of_phone_width(brief, tmp_path):
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, events = browser.new_page(viewport={"width": 360, "height": 740}), []
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda what: events.append(what))
        page.goto(write_brief(brief, tmp_path / "brief").as_uri())

        def shown():
            return [row.get_attribute("data-ticker") for row in page.locator("[data-ticker]:visible").all()]

        assert shown() == ["NRVN", "TSSL", "BRMX", "TSSL"]
        page.fill("#search", "NAVY contract")
        assert shown() == ["NRVN", "NRVN"]
        page.fill("#search", "")
        page.select_option("#ticker", "KLVR")
        assert shown() == ["KLVR", "KLVR"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not events

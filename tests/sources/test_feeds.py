from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.core.universe import Company
from newsvane.sources.feeds import parse_feed
from newsvane.sources.google_news import parse_google_news, search_terms
from newsvane.sources.http import FetchError
from newsvane.sources.protocol import read_stamp
from tests.support.services import FAULTS, Story, google_item, rss

STORY = Story("NRVN", "Norvane - a study in patience", datetime(2025, 6, 10, 21, 5, tzinfo=UTC), "Ledger - Markets")


def test_only_the_publishers_suffix_is_removed():
    (article,) = parse_google_news(rss([google_item(STORY)]).encode())
    assert (article.headline, article.publisher, article.summary) == (STORY.headline, STORY.publisher, None)
    assert (article.published, article.precision) == (STORY.published, "exact")


@pytest.mark.parametrize(
    ("stamp", "published", "precision"),
    [
        ("Tue, 10 Jun 2025 07:00:00 GMT", "2025-06-10T00:00Z", "date"),
        ("Fri, 10 Jan 2025 08:00:00 GMT", "2025-01-10T00:00Z", "date"),
        ("Tue, 10 Jun 2025 08:00:00 GMT", "2025-06-10T08:00Z", "exact"),
        ("Tue, 10 Jun 2025 07:00:01 GMT", "2025-06-10T07:00:01Z", "exact"),
    ],
)
def test_midnight_pacific_is_a_date(stamp, published, precision):
    (article,) = parse_google_news(rss([google_item(STORY, stamp)]).encode())
    assert (article.published, article.precision) == (datetime.fromisoformat(published), precision)


@pytest.mark.parametrize(
    ("company", "terms"),
    [
        (Company("NRVN", "Norvane Corp", ("Norvane Marine", "SeaLoom")), ['"NRVN"', '"Norvane"', '"SeaLoom"']),
        (Company("COST", "Costco"), ['"COST stock"', '"Costco"']),
        (Company("NRVN", "Norvane", ('x" when:1h "y',)), ['"NRVN"', '"Norvane"', '"x when 1h y"']),
    ],
)
def test_search_terms(company, terms):
    assert search_terms(company) == terms


def test_recorded_google_feeds(shared):
    folder = shared / "captures" / "google_news"
    found = parse_google_news((folder / "search_bears_ears_2026-07-14.xml").read_bytes())
    assert len(found) == 92
    assert {article.precision for article in found} == {"exact", "date"}
    assert not any(a.headline.endswith(f" - {a.publisher}") or a.summary or not a.published for a in found)
    old = parse_google_news((folder / "topstories_ja_2024-02-06_old_ids.xml").read_bytes())
    assert old[0].link.startswith("https://www.asahi.com/")
    assert old[0].link.endswith(".html")


def test_atom():
    feed = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title type="html">&lt;b>Norvane&lt;/b> wins</title>
    <link rel="self" href="https://example.com/self"/><link href="https://example.com/a"/>
    <updated>2025-06-11T00:00:00Z</updated><published>2025-06-10T16:30:00-04:00</published>
    <summary type="html">&lt;p>In short.&lt;/p></summary></entry></feed>"""
    (article,) = parse_feed(feed.encode(), "wire")
    assert (article.headline, article.link, article.summary) == ("Norvane wins", "https://example.com/a", "In short.")
    assert (article.published, article.publisher) == (datetime(2025, 6, 10, 20, 30, tzinfo=UTC), "wire")


def test_a_time_without_a_zone_is_only_a_date():
    assert read_stamp("Tue, 10 Jun 2025 16:30:00") == (datetime(2025, 6, 10, tzinfo=UTC), "date")
    assert read_stamp("Tue, 10 Jun 2025 16:30:00 -0000") == (datetime(2025, 6, 10, 16, 30, tzinfo=UTC), "exact")


@pytest.mark.parametrize("body", [FAULTS["consent"].body, FAULTS["cut off"].body, "", "{}", "<error/>", "<rss/>"])
def test_what_is_not_a_feed_is_not_an_empty_feed(body):
    with pytest.raises(FetchError):
        parse_feed(body.encode())


@given(st.data())
def test_no_part_of_a_feed_passes_for_the_whole(data):
    whole = rss([google_item(STORY)] * 2).encode()
    with pytest.raises(FetchError):
        parse_google_news(whole[: data.draw(st.integers(0, len(whole) - 1))])


@given(st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1), st.text("0123456789 :,+-JunGMT"))
def test_any_headline_survives_and_any_stamp_is_read_or_missing(headline, stamp):
    (article,) = parse_google_news(rss([google_item(Story("A", headline, STORY.published), stamp)]).encode())
    assert article.headline == headline
    assert article.published is None or article.published.tzinfo is UTC


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "private").write_text("private words")
    declared = f'<!DOCTYPE a [<!ENTITY inner "long text"><!ENTITY outer SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    (article,) = parse_feed(
        f"{declared}<rss><channel><item><title>&inner;&outer;</title></item></channel></rss>".encode()
    )
    assert article.headline == "&inner;&outer;"

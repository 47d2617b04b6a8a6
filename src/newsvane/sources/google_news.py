"""Google News search as RSS. The feed's terms allow personal, non-commercial use only."""

import base64
import binascii
import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from newsvane.core.mentions import is_bare_symbol
from newsvane.core.names import short_names
from newsvane.core.universe import Company
from newsvane.sources.feeds import parse_feed
from newsvane.sources.http import Client, Service
from newsvane.sources.protocol import DAY, Article, Haul, Window, by_halving, midnight

GOOGLE_NEWS = Service("google_news", "https://news.google.com", pace=2)
PACIFIC = ZoneInfo("America/Los_Angeles")
# The cap is 100 before Google merges near-copies, so a full reply can hold a few fewer.
FULL_REPLY = 90
_LONGEST_WHEN = 96  # hours; a longer `when:` is silently ignored
_EDITION = {"hl": "en-US", "gl": "US", "ceid": "US:en"}


@dataclass(frozen=True)
class GoogleNews:
    """One request for a company's symbol, name and synonyms; more only when the reply is full."""

    client: Client
    name: str = GOOGLE_NEWS.name

    def news(self, company: Company, window: Window) -> Haul:
        terms, now = search_terms(company), datetime.now(UTC)
        hours = math.ceil((now - window.start) / timedelta(hours=1))
        # Google's days may be Pacific or UTC; these cover the window either way.
        first, last = window.start.astimezone(PACIFIC).date(), min(window.end, now).date()
        by_days = partial(by_halving, partial(self._days, terms), first, last)
        if hours > _LONGEST_WHEN or window.end < now - DAY:
            return by_days()
        recent = self._search(terms, f"when:{hours}h")
        if not recent.cut_off:
            return recent
        days = (first + DAY * offset for offset in range((last - first).days + 1))
        return Haul.combining((self._days(terms, day, day) for day in days), recent.articles)

    def _days(self, terms: list[str], first: date, last: date) -> Haul:
        period = f"after:{first} before:{last + DAY}"
        haul = self._search(terms, period)
        if haul.cut_off and first == last and len(terms) > 1:
            return Haul.combining((self._search([term], period) for term in terms), haul.articles)
        return haul

    def _search(self, terms: list[str], period: str) -> Haul:
        items = self.client.read(parse_google_news, "/rss/search", {"q": f"{' OR '.join(terms)} {period}", **_EDITION})
        return Haul(items, cut_off=len(items) >= FULL_REPLY)


def search_terms(company: Company) -> list[str]:
    """The three tiers as quoted phrases, without any whose articles a shorter one already finds."""
    symbol = company.ticker if is_bare_symbol(company.ticker) else f"{company.ticker} stock"
    # Quotes and colons in a name would act as operators.
    phrases = (" ".join(re.sub(r'["“”:]', " ", name).split()) for name in short_names(company))
    distinct = {phrase.casefold(): phrase for phrase in (symbol, *phrases) if phrase}
    return [
        f'"{phrase}"'
        for key, phrase in distinct.items()
        if not any(other != key and f" {other} " in f" {key} " for other in distinct)
    ]


def parse_google_news(body: bytes) -> list[Article]:
    return [_tidied(article) for article in parse_feed(body)]


def _tidied(article: Article) -> Article:
    headline = article.headline.removesuffix(f" - {article.publisher}")
    # Google's description only repeats the headline and publisher, or lists related stories.
    repeats = (article.summary or "").startswith(" ".join(headline.split())[:40])
    summary = None if repeats else article.summary
    article = replace(article, headline=headline, summary=summary, link=_publisher_link(article.link))
    local = article.published and article.published.astimezone(PACIFIC)
    if local and local.time() == time():
        return replace(article, published=midnight(local.date()), precision="date")
    return article


def _publisher_link(link: str | None) -> str | None:
    """Ids from before mid-2024 hold the publisher's address, after its length; later ones are opaque."""
    try:
        record = base64.urlsafe_b64decode((link or "").partition("/rss/articles/")[2].partition("?")[0] + "===")
    except binascii.Error, ValueError:
        return link
    found = re.match(rb'\x08\x13".{1,2}?(https?://[!-~]+)', record, re.DOTALL)
    return found[1].decode() if found else link

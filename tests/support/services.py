"""Stand-ins for the news and price services, with their real paths, formats, caps and faults."""

import random
import re
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from email.utils import format_datetime
from functools import cached_property
from hashlib import sha256
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

from newsvane.core.calendar import TradingCalendar
from tests.support.server import Reply, StandIn

PACIFIC, NEW_YORK = ZoneInfo("America/Los_Angeles"), ZoneInfo("America/New_York")
KEYS = {"FINNHUB_API_KEY": "finnhub-secret", "APCA_API_KEY_ID": "alpaca-id", "APCA_API_SECRET_KEY": "alpaca-secret"}
CONSENT = "<!doctype html><html><head><title>Before you continue</title></head><body><form></form></body></html>"
FAULTS = {
    "429": Reply("Too Many Requests", 429, {"Retry-After": "0"}),
    "503": Reply("<html>Sorry</html>", 503, {"Retry-After": "0"}),
    "consent": Reply(CONSENT),
    "cut off": Reply('<?xml version="1.0"?><rss version="2.0"><channel><item><title>Half a'),
    "hung": Reply(hang=True),
}


@dataclass(frozen=True)
class Story:
    ticker: str
    headline: str
    published: datetime
    publisher: str = "Daily Ledger"
    link: str | None = None

    @property
    def url(self):
        return self.link or f"https://example.com/{sha256(self.headline.encode()).hexdigest()[:20]}"


def hours_ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).replace(second=7, microsecond=0)


def rss(items):
    return f'<?xml version="1.0" encoding="UTF-8"?><rss version="2.0"><channel>{"".join(items)}</channel></rss>'


def google_item(story, stamp=None):
    """As Google writes one: the publisher ends the title, and the description only repeats both."""
    stamp = format_datetime(story.published.astimezone(UTC), usegmt=True) if stamp is None else stamp
    description = f'<a href="x">{escape(story.headline)}</a>&nbsp;&nbsp;<font>{escape(story.publisher)}</font>'
    return (
        f"<item><title>{escape(story.headline)} - {escape(story.publisher)}</title><link>{escape(story.url)}</link>"
        f"<pubDate>{stamp}</pubDate><description>{escape(description)}</description>"
        f'<source url="https://example.com">{escape(story.publisher)}</source></item>'
    )


def _words(text):
    return re.findall(r"\w+", text.lower())


class Services:
    """Serves `add`ed stories, and for any ticker a seeded walk of prices unless `closes` holds its own."""

    def __init__(self, server):
        self.server = server
        self.closes = {}  # ticker -> {date: close}
        self.faults = {}  # (service, ticker or name) -> Reply
        self._by_ticker, self._by_word = defaultdict(list), defaultdict(list)
        server.route("/rss/search", self._google)
        server.route("/rss/2.0/headline", self._yahoo_news)
        server.route("/v8/finance/chart/(.+)", self._yahoo_chart)
        server.route("/api/v1/company-news", self._finnhub)
        server.route("/v1beta1/news", self._alpaca_news)
        server.route("/v2/stocks/bars", self._alpaca_bars)

    @property
    def environment(self):
        return self.server.environment("google_news", "yahoo", "yahoo_news", "finnhub", "alpaca", "edgar") | KEYS

    def add(self, *stories):
        for story in stories:
            self._by_ticker[story.ticker].append(story)
            for word in set(_words(story.headline)):
                self._by_word[word].append(story)

    def asked(self, path):
        return [request for request in self.server.requests if request.path.startswith(path)]

    @cached_property
    def sessions(self):
        """Trading days of the last four years that have opened, with today's unfinished one if it has."""
        now = datetime.now(UTC)
        rows = TradingCalendar.covering(now.date() - timedelta(days=1400), now.date()).sessions.iter_rows()
        return [day for day, opening, _ in rows if opening <= now]

    def series(self, ticker, first=date.min, last=date.max):
        def walk(day):
            return 100 + 8 * random.Random(f"{ticker}{day:%Y%m}").random() + random.Random(f"{ticker}{day}").random()

        closes = self.closes.get(ticker)
        days = (day for day in (self.sessions if closes is None else closes) if first <= day <= last)
        return {day: round(walk(day), 2) if closes is None else closes[day] for day in days}

    def _google(self, request):
        query = request.query["q"]
        phrases = re.findall(r'"([^"]+)"', query)
        for phrase in phrases:
            if fault := self.faults.get(("google_news", phrase)):
                return fault
        start, end = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
        if (hours := re.search(r"when:(\d+)h", query)) and int(hours[1]) <= 100:
            start = datetime.now(UTC) - timedelta(hours=int(hours[1]))
        if days := re.search(r"after:(\S+) before:(\S+)", query):
            start, end = (datetime.combine(date.fromisoformat(day), time(), PACIFIC) for day in days.groups())
        found = {
            story: None
            for words in map(_words, phrases)
            for story in self._by_word[words[0]]
            if start <= story.published < end and f" {' '.join(words)} " in f" {' '.join(_words(story.headline))} "
        }
        return rss(map(google_item, sorted(found, key=lambda story: story.url)[:100]))

    def _yahoo_news(self, request):
        latest = sorted(self._by_ticker[request.query["s"]], key=lambda story: story.published)[-20:]
        return rss(
            f"<item><title>{escape(story.headline)}</title><link>{escape(story.url)}</link>"
            f"<description>In short.</description><pubDate>{format_datetime(story.published)}</pubDate></item>"
            for story in latest
        )

    def _yahoo_chart(self, request):
        ticker = request.groups[0]
        if fault := self.faults.get(("yahoo", ticker)):
            return fault
        first, last = (datetime.fromtimestamp(int(request.query[end]), UTC).date() for end in ("period1", "period2"))
        return yahoo_chart(ticker, self.series(ticker, first, last))

    def _finnhub(self, request):
        if request.headers.get("x-finnhub-token") != KEYS["FINNHUB_API_KEY"]:
            return Reply({"error": f"Invalid API key {request.headers.get('x-finnhub-token')}"}, 401)
        first, last = (date.fromisoformat(request.query[end]) for end in ("from", "to"))
        stories = [s for s in self._by_ticker[request.query["symbol"]] if first <= s.published.date() <= last]
        return [{**_fields(story), "datetime": int(story.published.timestamp())} for story in stories[:250]]

    def _alpaca_news(self, request):
        if request.headers.get("apca-api-secret-key") != KEYS["APCA_API_SECRET_KEY"]:
            return Reply({"message": "forbidden."}, 403)
        start, end = (datetime.fromisoformat(request.query[edge]) for edge in ("start", "end"))
        stories = [story for story in self._by_ticker[request.query["symbols"]] if start <= story.published <= end]
        page, token = _page(stories, request, min(int(request.query.get("limit", 10)), 50))
        news = [{**_fields(story), "created_at": f"{story.published:%Y-%m-%dT%H:%M:%SZ}"} for story in page]
        return {"news": news, "next_page_token": token}

    def _alpaca_bars(self, request):
        ticker = request.query["symbols"]
        start, end = (datetime.fromisoformat(request.query[edge]) for edge in ("start", "end"))
        if end > datetime.now(UTC) - timedelta(minutes=15):
            return Reply({"message": "recent consolidated data needs a subscription"}, 403)
        page, token = _page(list(self.series(ticker, start.date(), end.date()).items()), request, 100)
        bars = [
            {"t": datetime.combine(day, time(), NEW_YORK).astimezone(UTC).isoformat(), "v": 1000}
            | dict.fromkeys("ohlc", close)
            for day, close in page
        ]
        return {"bars": {ticker: bars} if bars else {}, "next_page_token": token}


def yahoo_chart(ticker, closes, **meta):
    result = {
        "meta": {"symbol": ticker, "exchangeTimezoneName": "America/New_York", **meta},
        "indicators": {"quote": [{}]},
    }
    if closes:
        values = list(closes.values())
        result["timestamp"] = [int(datetime.combine(day, time(9, 30), NEW_YORK).timestamp()) for day in closes]
        quote = dict.fromkeys(("open", "high", "low", "close"), values) | {"volume": [1000] * len(values)}
        result["indicators"] = {"quote": [quote], "adjclose": [{"adjclose": values}]}
    return {"chart": {"result": [result], "error": None}}


def _fields(story):
    return {"headline": story.headline, "source": story.publisher, "url": story.url, "summary": "In short."}


def _page(rows, request, size):
    start = int(request.query.get("page_token", 0))
    return rows[start : start + size], str(start + size) if start + size < len(rows) else None


@contextmanager
def running_services():
    """Every service on one loopback server; put `.environment` in the environment of whatever is to use them."""
    with StandIn() as server:
        yield Services(server)

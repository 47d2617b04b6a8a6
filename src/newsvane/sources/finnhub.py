"""Company news from Finnhub. The free plan reaches back one year."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime

from newsvane.core.universe import Company
from newsvane.sources.http import Client, Network, Service, key_from_environment
from newsvane.sources.protocol import Article, Haul, Window, by_halving

FINNHUB = Service("finnhub", "https://finnhub.io", pace=0.95)
_FULL_REPLY = 240  # the cap is about 250, with no paging


def finnhub_client(network: Network | None = None) -> Client:
    return Client(FINNHUB, network, {"X-Finnhub-Token": key_from_environment("FINNHUB_API_KEY", "Finnhub")})


@dataclass(frozen=True)
class FinnhubNews:
    client: Client
    name: str = FINNHUB.name

    def news(self, company: Company, window: Window) -> Haul:
        def ask(first: date, last: date) -> Haul:
            query = {"symbol": company.ticker.replace("-", "."), "from": str(first), "to": str(last)}
            articles = self.client.read(_articles, "/api/v1/company-news", query)
            return Haul(articles, cut_off=len(articles) >= _FULL_REPLY)

        return by_halving(ask, window.start.date(), window.last_day)


def _articles(body: bytes) -> list[Article]:
    items = json.loads(body)
    if not isinstance(items, list):
        raise TypeError("errors come as an object")
    return [Article.from_fields(item, _moment(item.get("datetime"))) for item in items]


def _moment(seconds: object) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if isinstance(seconds, int | float) and 0 < seconds < 1e10 else None

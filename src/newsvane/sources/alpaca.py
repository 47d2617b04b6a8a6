"""Benzinga's news and consolidated prices from Alpaca's market data service."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from newsvane.core.schemas import PRICES
from newsvane.core.universe import Company
from newsvane.sources.http import Client, FetchError, Network, Service, key_from_environment
from newsvane.sources.protocol import DAY, Article, Haul, Window, midnight, read_stamp

ALPACA = Service("alpaca", "https://data.alpaca.markets", pace=3)
_NEW_YORK = ZoneInfo("America/New_York")
_EMBARGO = timedelta(minutes=16)  # the free plan refuses consolidated bars from the last 15 minutes
_MOST_PAGES = 2000


def alpaca_client(network: Network | None = None) -> Client:
    keys = {
        "APCA-API-KEY-ID": key_from_environment("APCA_API_KEY_ID", "Alpaca"),
        "APCA-API-SECRET-KEY": key_from_environment("APCA_API_SECRET_KEY", "Alpaca"),
    }
    return Client(ALPACA, network, keys)


@dataclass(frozen=True)
class AlpacaNews:
    """Articles are dated by their creation. Alpaca selects by last update, so older ones come along."""

    client: Client
    name: str = ALPACA.name

    def news(self, company: Company, window: Window) -> Haul:
        query = {"symbols": _symbol(company.ticker), "start": _stamp(window.start), "end": _stamp(window.end)}
        return Haul(_pages(self.client, "/v1beta1/news", {**query, "limit": 50}, _articles))


@dataclass(frozen=True)
class AlpacaPrices:
    """Daily bars adjusted for splits and dividends, so `close` equals `adj_close`."""

    client: Client
    name: str = ALPACA.name

    def prices(self, ticker: str, first: date, last: date) -> pl.DataFrame:
        bars = alpaca_bars(self.client, ticker, "1Day", midnight(first), midnight(last + DAY), "all")
        rows = [(ticker, bar["t"].astimezone(_NEW_YORK).date(), bar["o"], bar["c"], bar["c"], bar["v"]) for bar in bars]
        return pl.DataFrame(rows, PRICES, orient="row").filter(pl.col("date").is_between(first, last))


def alpaca_bars(
    client: Client, ticker: str, timeframe: str, start: datetime, end: datetime, adjustment: str
) -> list[dict[str, Any]]:
    """Every page of a ticker's bars: `t`, the start in UTC, and the floats `o`, `h`, `l`, `c` and `v`."""
    symbol = _symbol(ticker)

    def bars_of(page: Mapping[str, Any]) -> list[dict[str, Any]]:
        by_symbol = page["bars"] or {}
        if by_symbol.keys() - {symbol}:
            raise FetchError("the reply was for another ticker")
        return [
            {"t": datetime.fromisoformat(bar["t"]).astimezone(UTC), **{field: float(bar[field]) for field in "ohlcv"}}
            for bar in by_symbol.get(symbol, [])
        ]

    period = {"start": _stamp(start), "end": _stamp(min(end, datetime.now(UTC) - _EMBARGO))}
    query = {"symbols": symbol, "timeframe": timeframe, "adjustment": adjustment, "feed": "sip", "limit": 10_000}
    return _pages(client, "/v2/stocks/bars", {**query, **period}, bars_of)


def _pages[Row](client: Client, path: str, query: Mapping[str, Any], rows_of: Callable[[Any], list[Row]]) -> list[Row]:
    def parse(body: bytes) -> tuple[list[Row], str]:
        page = json.loads(body)
        return rows_of(page), str(page.get("next_page_token") or "")

    rows: list[Row] = []
    token, asked = "", set[str]()
    while token not in asked and len(asked) < _MOST_PAGES:
        asked.add(token)
        found, token = client.read(parse, path, {**query, "page_token": token} if token else query)
        rows += found
        if not token:
            return rows
    raise FetchError("the reply's pages did not end")


def _articles(page: Mapping[str, Any]) -> list[Article]:
    return [Article.from_fields(item, *read_stamp(item.get("created_at") or "")) for item in page["news"]]


def _symbol(ticker: str) -> str:
    return ticker.replace("-", ".")


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"

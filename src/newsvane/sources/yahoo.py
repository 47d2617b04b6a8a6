"""Prices from Yahoo Finance's chart service. Yahoo's data is for personal use."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

import polars as pl

from newsvane.core.schemas import PRICES
from newsvane.sources.http import Client, FetchError, Service
from newsvane.sources.protocol import DAY, midnight

YAHOO = Service("yahoo", "https://query2.finance.yahoo.com", pace=2)


@dataclass(frozen=True)
class YahooPrices:
    """Daily bars. Yahoo restates `close` after a split and `adj_close` after a dividend as well."""

    client: Client
    name: str = YAHOO.name

    def prices(self, ticker: str, first: date, last: date) -> pl.DataFrame:
        # A day's margin covers exchanges in any zone.
        period = {"period1": int(midnight(first - DAY).timestamp()), "period2": int(midnight(last + DAY).timestamp())}
        chart = yahoo_chart(self.client, ticker, {**period, "interval": "1d", "events": "div,splits"})
        if chart is None:
            return pl.DataFrame(schema=PRICES)
        try:
            bars = daily_bars(chart, ticker)
        except LookupError, TypeError, ValueError, OverflowError, OSError:
            raise FetchError("the reply was not in the service's format") from None
        # Earlier bars are on the same basis and so worth keeping; a later one may be unfinished.
        return bars.filter(pl.col("date") <= last)


def yahoo_chart(client: Client, ticker: str, params: Mapping[str, Any]) -> dict[str, Any] | None:
    """The chart for this very ticker, or None when it has no bars in the range. An unknown symbol is a 404."""
    try:
        return client.read(partial(_chart_of, ticker), f"/v8/finance/chart/{quote(ticker, '')}", params)
    except FetchError as error:
        if error.status == 400:  # the whole range is before the listing
            return None
        raise


def _chart_of(ticker: str, body: bytes) -> dict[str, Any] | None:
    chart: dict[str, Any] = json.loads(body)["chart"]["result"][0]
    if chart["meta"]["symbol"].upper() != ticker:
        raise FetchError("the reply was for another ticker")
    return chart if chart.get("timestamp") else None


def daily_bars(chart: Mapping[str, Any], ticker: str) -> pl.DataFrame:
    """A chart's bars by local date, without one whose session had not closed when the reply was made."""
    meta, quotes = chart["meta"], chart["indicators"]["quote"][0]
    zone = ZoneInfo(meta.get("exchangeTimezoneName", "America/New_York"))
    adjusted = chart["indicators"].get("adjclose", [{}])[0].get("adjclose", quotes["close"])
    rows = zip(chart["timestamp"], quotes["open"], quotes["close"], adjusted, quotes["volume"], strict=True)
    session = meta.get("currentTradingPeriod", {}).get("regular", {})
    trading = session and session["start"] <= meta.get("regularMarketTime", 0) < session["end"]
    trading = trading and datetime.now().timestamp() < session["end"]
    bars = {}  # one without a close or an adjusted close is left for a later fetch
    for stamp, *values in rows:
        if None not in values[1:3] and not (trading and stamp >= session["start"]):
            day = datetime.fromtimestamp(stamp, zone).date()
            bars[day] = (ticker, day, *(None if value is None else float(value) for value in values))
    return pl.DataFrame(list(bars.values()), PRICES, orient="row")

"""A project's one-minute bars: collecting, importing and reading them."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Final

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.progress import progress
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.project.fetch_log import UNKNOWN_SYMBOL, Gathered
from newsvane.project.store import Store, TableSpec
from newsvane.returns.daily import MARKET_TICKER
from newsvane.sources.alpaca import alpaca_client
from newsvane.sources.http import Client, FetchError, Network, fetching
from newsvane.sources.minute_bars import MINUTE_BARS, alpaca_minutes, read_minute_bars, yahoo_minutes
from newsvane.sources.protocol import Window
from newsvane.sources.yahoo import YAHOO

MINUTE_BARS_TABLE: Final = TableSpec("minute_bars", MINUTE_BARS, ("start", "ticker"), dated_by="start")

_YAHOO_KEEPS: Final = timedelta(days=29)
# Within Yahoo's eight days a reply, and within one page of Alpaca's. Each span is one commit.
_SPAN: Final = timedelta(days=7)


def collect_minute_bars(
    store: Store, tickers: Iterable[str], network: Network, source: str, start: date, end: date
) -> Gathered:
    """Fetch the tickers' and SPY's bars from `start` to `end`, inclusive. A bar already stored stays as it is."""
    if source not in ("yahoo", "alpaca"):
        raise InputError(f"Minute bars come from yahoo or alpaca, not {source!r}.")
    symbols, result = list(dict.fromkeys([*tickers, MARKET_TICKER])), Gathered()
    oldest = datetime.now(UTC).date() - _YAHOO_KEEPS
    if source == "yahoo" and start < oldest:
        start, result.skipped = oldest, dict.fromkeys(symbols, f"Yahoo has no minute bars from before {oldest}")
    windows = list(_spans(start, end))
    client, fetch = (
        (Client(YAHOO, network), yahoo_minutes) if source == "yahoo" else (alpaca_client(network), alpaca_minutes)
    )
    with client, progress("Fetching minute bars", len(windows) * len(symbols)) as advance:
        for window in windows:
            found = [pl.DataFrame(schema=MINUTE_BARS)]
            with fetching(partial(fetch, client, window=window), symbols) as replies:
                for symbol, bars in zip(symbols, replies, strict=True):
                    if not isinstance(bars, FetchError):
                        found.append(bars)
                    elif bars.status == 404 and symbol != MARKET_TICKER:  # for SPY it means a wrong address
                        result.skipped[symbol] = UNKNOWN_SYMBOL
                    else:
                        result.failed.setdefault(symbol, str(bars))
                    advance(1)
            result.added += store.append(MINUTE_BARS_TABLE, pl.concat(found)).height
    return result


def _spans(start: date, end: date) -> Iterator[Window]:
    while start <= end:
        yield Window.of_days(start, min(end, start + _SPAN - timedelta(days=1)))
        start += _SPAN


def import_minute_bars(store: Store, source: Source, reading: Reading = Reading()) -> tuple[int, int]:
    """Store a file's bars. Returns how many it holds and how many of those are new."""
    bars = read_minute_bars(source, reading)
    return bars.height, store.append(MINUTE_BARS_TABLE, bars).height

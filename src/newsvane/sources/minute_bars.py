"""One-minute bars from Yahoo, Alpaca and users' files. A bar is stamped at its start and complete a minute later."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Final

import numpy as np
import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.prices import owners, two_level_columns, without_copies
from newsvane.core.reading import Reading
from newsvane.core.schemas import UTC_TIME, conform
from newsvane.core.tables import Source, Table, read_table
from newsvane.core.tickers import ticker_expr
from newsvane.core.times import read_times, times_of_day, with_time_of_day
from newsvane.sources.alpaca import alpaca_bars
from newsvane.sources.http import Client, FetchError
from newsvane.sources.protocol import Window
from newsvane.sources.yahoo import yahoo_chart

MINUTE_BARS: Final = pl.Schema(
    {"ticker": pl.String(), "start": UTC_TIME} | dict.fromkeys(("open", "high", "low", "close", "volume"), pl.Float64())
)
_FIELDS: Final = MINUTE_BARS.names()[2:]
_MINUTE: Final = timedelta(minutes=1)

_START_COLUMNS: Final = (
    *(f"{name} {zone}" for name in ("start", "ts", "timestamp", "datetime", "time") for zone in ("utc", "et")),
    *("timestamp", "datetime", "ts", "t", "window start", "open time", "time", "date"),
)
_END_COLUMNS: Final = ("end utc", "end et", "bar end", "end time", "close time")
# Fewer bars than this may all fall on multiples of five minutes by chance.
_ENOUGH_TO_TELL: Final = 20


def yahoo_minutes(client: Client, ticker: str, window: Window) -> pl.DataFrame:
    """Regular hours only. Yahoo keeps 30 days and gives at most 8 in one reply."""
    period = {"period1": int(window.start.timestamp()), "period2": int(window.end.timestamp())}
    chart = yahoo_chart(client, ticker, {**period, "interval": "1m", "includePrePost": "false"})
    return pl.DataFrame(schema=MINUTE_BARS) if chart is None else _within(chart_minutes(chart, ticker), window)


def chart_minutes(chart: Mapping[str, Any], ticker: str) -> pl.DataFrame:
    """A chart's finished bars. Yahoo ends a reply with the latest trade, whatever range was asked for."""
    try:
        if chart["meta"].get("dataGranularity", "1m") != "1m":
            raise FetchError("the reply's bars were not of one minute")
        quotes, latest = chart["indicators"]["quote"][0], chart["meta"].get("regularMarketTime")
        fields = {name: pl.Series(quotes[name], dtype=pl.Float64) for name in _FIELDS}
        bars = pl.DataFrame({"start": pl.Series(chart["timestamp"], dtype=pl.Int64), **fields})
        bars = bars.filter(pl.col("start") % 60 == 0, pl.col("start") + 60 <= (latest or datetime.now().timestamp()))
    except LookupError, TypeError, ValueError, OverflowError, pl.exceptions.PolarsError:
        raise FetchError("the reply was not in the service's format") from None
    return conform(bars.with_columns(ticker=pl.lit(ticker), start=pl.col("start") * 1_000_000), MINUTE_BARS)


def alpaca_minutes(client: Client, ticker: str, window: Window) -> pl.DataFrame:
    """Prices as traded, with extended hours."""
    bars = alpaca_bars(client, ticker, "1Min", window.start, window.end, "raw")
    rows = [(ticker, *(bar[field] for field in "tohlcv")) for bar in bars]
    return _within(pl.DataFrame(rows, MINUTE_BARS, orient="row"), window)


def _within(bars: pl.DataFrame, window: Window) -> pl.DataFrame:
    # A minute without a trade has no bar. It is never filled.
    return bars.filter(pl.col("start").is_between(window.start, window.end, closed="left"), pl.col("close") > 0)


def read_minute_bars(source: Source, reading: Reading = Reading()) -> pl.DataFrame:
    """Rows of MINUTE_BARS in order of ticker and time, without exact copies and minutes that have no close."""
    table = read_table(source, reading.for_other_file())
    start = _starts(table)
    if stacked := two_level_columns(table):
        parts = [_quotes(replace(table, frame=frame), start, pl.lit(symbol)) for symbol, frame in stacked.items()]
    else:
        parts = [_quotes(table, start, pl.lit(owners(table)))]
    bars = pl.concat(parts).filter(pl.col("close") > 0)
    symbols = bars.select(pl.col("ticker").unique()).with_columns(normal=ticker_expr(pl.col("ticker")))
    bars = bars.with_columns(pl.col("ticker").replace(symbols["ticker"], symbols["normal"]))
    if bars.is_empty():
        raise InputError(f"{table.origin} holds no minute bars.")
    bars = without_copies(bars, "start", ("close",), table.origin)
    _refuse_longer_bars(bars, table.origin)
    return bars


def _starts(table: Table) -> pl.Series:
    end = None if table.find("start") else table.find("end", *_END_COLUMNS)
    column = end or table.require("start", *_START_COLUMNS)
    day = table.find("date")
    if day and times_of_day(replace(table, frame=table.frame.head(_ENOUGH_TO_TELL)), column) is not None:
        table, column = with_time_of_day(table, day, column)
    times = read_times(table, column, placeholders=False)
    table.refuse(times["precision"].ne_missing("exact"), column, "a minute bar needs a time of day")
    table.refuse(times["published"].dt.truncate("1m") != times["published"], column, "this is not a whole minute")
    return times["published"] - _MINUTE if end else times["published"]


def _quotes(table: Table, start: pl.Series, ticker: pl.Expr) -> pl.DataFrame:
    columns = {name: table.find(name, name[0]) for name in _FIELDS} | {"close": table.require("close", "c", "last")}
    numbers = {name: table.numbers(column) for name, column in columns.items() if column}
    close = numbers["close"]
    table.refuse((close < 0) | close.is_infinite(), str(columns["close"]), "this is not a price")
    return conform(pl.DataFrame({"start": start, **numbers}).with_columns(ticker=ticker), MINUTE_BARS)


def _refuse_longer_bars(bars: pl.DataFrame, origin: str) -> None:
    """Taken for one minute's, a longer bar's close would be known before it happened."""
    same_ticker = pl.col("ticker") == pl.col("ticker").shift()
    gaps = bars.select(pl.col("start").diff().dt.total_minutes().filter(same_ticker)).to_series()
    if len(gaps) >= _ENOUGH_TO_TELL and (step := np.gcd.reduce(gaps.unique().to_numpy())) > 1:
        raise InputError(f"{origin} holds bars that are {step} minutes apart. Give one-minute bars.")

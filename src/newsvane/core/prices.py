"""Reads daily prices: long, one column per ticker, yfinance's two-level columns, or a folder of files."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import is_readable
from newsvane.core.reading import Reading
from newsvane.core.schemas import PRICES, conform
from newsvane.core.tables import Source, Table, column_key, read_table
from newsvane.core.times import read_dates
from newsvane.core.universe import TICKER_COLUMNS, ticker_expr

_FIELDS = {
    "open": ("open price", "opening price", "px open", "1. open"),
    "close": ("close price", "closing price", "close/last", "last", "px last", "price", "last price", "4. close"),
    "adj_close": (
        "adjusted close",
        "adjusted",
        "close adj",
        "adj close price",
        "adjusted close price",
        "5. adjusted close",
    ),
    "adj_open": ("adjusted open",),
    "volume": ("vol",),
    "split": ("split ratio", "split factor", "split coefficient"),
}
_DATE_COLUMNS = (
    *("date", "day", "trade date", "trading day", "datadate", "datetime", "timestamp", "time"),
    *("index", "column 1", "unnamed 0", "index level 0"),
)
_ROW_NUMBERS = re.compile(r"column_\d+|Unnamed: \d+|index|level_\d|__index_level_\d__")
_TWO_LEVELS = re.compile(r"\('([^']+)', '([^']+)'\)")
_FIELD = r"(?P<field>adj[_. ]?close|adjusted|open|high|low|close|volume)"
_FLATTENED = (rf"{_FIELD}[_. ](?P<symbol>.+)", rf"(?P<symbol>.+?)[_. ]{_FIELD}")


def read_prices(source: Source, reading: Reading = Reading(), lone_ticker: str | None = None) -> pl.DataFrame:
    """Rows of `schemas.PRICES` in ticker and date order, with `split` (new shares for each old) when given.

    `lone_ticker` owns the prices of a table that names no ticker.
    """
    reading = reading.for_other_file()
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        files = sorted(filter(is_readable, Path(source).iterdir()))
        frames = [_long(read_table(file, reading), file.name.removesuffix(".gz").rsplit(".", 1)[0]) for file in files]
        origin = str(source)
    else:
        table = read_table(source, reading)
        frames, origin = [_long(table, lone_ticker)], table.origin
    if not any(frame.height for frame in frames):
        raise InputError(f"{origin} holds no prices.")
    prices = pl.concat(frames, how="diagonal_relaxed").with_columns(ticker_expr(pl.col("ticker")))
    return _without_copies(prices, origin)


def _long(table: Table, lone_ticker: str | None = None) -> pl.DataFrame:
    # DAY and SYM are tickers too, so a wide table's columns must not be taken for roles.
    day = replace(table, frame=table.frame.drop("DAY", strict=False)).find("date", *_DATE_COLUMNS)
    day = day or table.require("date", *_DATE_COLUMNS)
    dates = _trading_dates(table, day)
    stacked = two_level_columns(table)
    if not stacked and any(table.find(role, *_FIELDS[role]) for role in ("close", "adj_close")):
        if lone_ticker and not table.find("ticker", *TICKER_COLUMNS, "name"):
            return _bars(table, dates, lone_ticker)
        ticker = table.require("ticker", *TICKER_COLUMNS, "name")
        tickers = table.frame.select(table.text(ticker)).to_series()
        table.refuse(tickers.is_null(), ticker, "the ticker is missing")
        return _bars(table, dates, tickers)
    if stacked := stacked or _flattened_columns(table):
        return pl.concat(
            [_bars(replace(table, frame=frame), dates, symbol) for symbol, frame in stacked.items()], how="diagonal"
        )
    symbols = [column for column in table.frame.columns if column != day and not _ROW_NUMBERS.fullmatch(column)]
    if not symbols or any(map(table.find, ("ticker", "symbol", "tic", "high", "volume"))):
        table.require("close")
    return pl.concat(
        [_bars(replace(table, reading=replace(table.reading, columns={"close": s})), dates, s, True) for s in symbols]
    )


def _trading_dates(table: Table, column: str) -> pl.Series:
    dates = read_dates(table, column).alias("date")
    table.refuse(dates.is_null(), column, "the date is missing")
    # Midnight east of Greenwich, converted to UTC, falls on the day before: Sunday to Thursday.
    late = dates.filter(table.frame.select(table.text(column).str.contains(r"[ T](?:1[2-9]|2\d):[03]0")).to_series())
    if 7 in late.dt.weekday() and 5 not in late.dt.weekday():
        problem = "this is a Sunday evening, so the dates seem to be local midnights in UTC. Write plain dates"
        table.refuse(dates.dt.weekday() == 7, column, problem)
    return dates


def _flattened_columns(table: Table) -> dict[str, pl.DataFrame]:
    """Two levels that were joined into one name, as in `AAPL.Close` or `Close_AAPL`."""
    columns: dict[str, dict[str, pl.Series]] = {}
    for column in table.frame:
        if match := next(filter(None, (re.fullmatch(layout, column.name, re.I) for layout in _FLATTENED)), None):
            columns.setdefault(match["symbol"], {})[match["field"]] = column
    has_closes = any("close" in field.lower() for fields in columns.values() for field in fields)
    return {symbol: pl.DataFrame(fields) for symbol, fields in columns.items() if has_closes}


def two_level_columns(table: Table) -> dict[str, pl.DataFrame]:
    """Each ticker's own fields, whichever level holds the tickers."""
    columns: dict[str, dict[str, pl.Series]] = {}
    levels = [(match[1], match[2], match[0]) for match in map(_TWO_LEVELS.fullmatch, table.frame.columns) if match]
    fields_first = any(column_key(first) in ("close", "adjclose") for first, _, _ in levels)
    for first, second, column in levels:
        field, symbol = (first, second) if fields_first else (second, first)
        columns.setdefault(symbol, {})[field] = table.frame[column]
    return {symbol: pl.DataFrame(fields) for symbol, fields in columns.items()}


def _bars(table: Table, dates: pl.Series, ticker: pl.Series | str, close_only: bool = False) -> pl.DataFrame:
    # Yahoo's own "Stock Splits" column is left alone: its closes are already adjusted for splits.
    roles = ["close"] if close_only else list(_FIELDS)
    found = {role: column for role in roles if (column := table.find(role, *_FIELDS[role]))}
    found.setdefault("close", found.get("adj_close") or table.require("close", *_FIELDS["close"]))
    found.setdefault("adj_close", found["close"])
    if found["close"] == found["adj_close"] and "adj" in found["close"].lower():
        # An unadjusted open beside only an adjusted close would put the two ends on different bases.
        found = {role: column for role, column in found.items() if role != "open"}
        found |= {"open": found["adj_open"]} if "adj_open" in found else {}
    found.pop("adj_open", None)
    numbers = {column: table.numbers(column) for column in set(found.values())}
    for role in found.keys() & {"open", "close", "adj_close"}:
        table.refuse(numbers[found[role]] < 0, found[role], "a price cannot be negative. Are these returns?")
    bars = pl.DataFrame({"date": dates, **{role: numbers[column] for role, column in found.items()}})
    bars = conform(bars.with_columns(ticker=pl.lit(ticker)), PRICES)
    # Vendors write 0 for "no price" and "no split".
    bars = bars.with_columns(pl.exclude("ticker", "date", "volume").replace(0, None))
    return bars.filter(pl.any_horizontal(pl.col("open", "close", "adj_close").is_not_null()))


def _without_copies(prices: pl.DataFrame, origin: str) -> pl.DataFrame:
    prices = prices.sort("ticker", "date")
    again = (pl.col("ticker") == pl.col("ticker").shift()) & (pl.col("date") == pl.col("date").shift())
    differs = pl.any_horizontal(
        pl.col(name).ne_missing(pl.col(name).shift()) for name in ("open", "close", "adj_close")
    )
    if (clashes := prices.filter(again & differs)).height:
        ticker, day = clashes.select("ticker", "date").row(0)
        raise InputError(f"{origin}: {ticker} has different prices for {day}. Keep one row for each ticker and day.")
    return prices.filter(~again.fill_null(False))

"""Reads daily prices: long, one column per ticker, yfinance's two-level columns, or a folder of files."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import FILE_COLUMN, files_in, stem_of
from newsvane.core.reading import Reading
from newsvane.core.schemas import PRICES, conform
from newsvane.core.stamps import read_stamps
from newsvane.core.tables import Source, Table, column_key, path_columns, read_table, with_constants
from newsvane.core.tickers import TICKER_COLUMNS, read_tickers, ticker_expr
from newsvane.core.universe import is_known

_FIELDS = {
    "open": ("open price", "opening price", "price open", "px open", "1. open", "openprc", "dlyopen", "prcod"),
    "close": (
        *("close price", "closing price", "price close", "close/last", "last", "px last", "price", "last price"),
        *("4. close", "unadjusted close", "prc", "dlyclose", "dlyprc", "prccd"),
    ),
    "adj_close": (
        *("adjusted close", "adjusted", "close adj", "close adjusted", "adj close price", "adjusted close price"),
        "5. adjusted close",
    ),
    "adj_open": ("adjusted open",),
    "volume": ("vol", "px volume", "dlyvol", "cshtrd"),
    "split": ("split ratio", "split factor", "split coefficient"),
    # CRSP's and Compustat's cumulative factors, by which a close is divided.
    "divisor": ("cfacpr", "dlycumfacpr", "ajexdi"),
}
# CRSP marks the midpoint of bid and ask, on a day without trades, with a minus sign.
_SIGNED = ("prc", "openprc")
_INITIALS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume", "t": "timestamp", "T": "ticker"}
_OWNER_COLUMNS = (*TICKER_COLUMNS, "code", "security", "name")
_DATE_COLUMNS = (
    *("date", "day", "trade date", "trading day", "datadate", "dlycaldt", "datetime", "timestamp", "time"),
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
    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    if path and path.is_dir():
        frames = [_long(_with_path(read_table(file, reading), file.relative_to(path))) for file in files_in(path)]
        origin = str(source)
    else:
        table = read_table(source, reading)
        # SPY.csv holds SPY, whatever the headlines are about.
        is_named = path and stem_of(path).isupper() and is_known(stem_of(path))
        frames, origin = [_long(table, stem_of(path) if path and is_named else lone_ticker)], table.origin
    if not any(frame.height for frame in frames):
        raise InputError(f"{origin} holds no prices.")
    prices = pl.concat(frames, how="diagonal_relaxed").with_columns(ticker_expr(pl.col("ticker")))
    prices = without_copies(prices, "date", ("open", "close", "adj_close"), origin)
    _refuse_lasting_splits(prices, origin)
    return prices


def _with_path(table: Table, file: Path) -> Table:
    """A path may give the ticker, and the date if the file has none. In a wide table, `year=2024` would be a stock."""
    roles = (*_OWNER_COLUMNS, FILE_COLUMN, *(() if table.find("date", *_DATE_COLUMNS) else _DATE_COLUMNS))
    said = {name: value for name, value in path_columns(file).items() if column_key(name) in map(column_key, roles)}
    return replace(table, frame=with_constants(table.frame, said))


def _long(table: Table, lone_ticker: str | None = None) -> pl.DataFrame:
    table = _with_checked_roles(table)
    # DAY and SYM are tickers too, so a wide table's columns must not be taken for roles.
    day = replace(table, frame=table.frame.drop("DAY", strict=False)).find("date", *_DATE_COLUMNS)
    day = day or table.require("date", *_DATE_COLUMNS)
    dates = _trading_dates(table, day)
    stacked = two_level_columns(table)
    if not stacked and any(table.find(role, *_FIELDS[role]) for role in ("close", "adj_close")):
        is_lone = lone_ticker and not table.find("ticker", *_OWNER_COLUMNS, FILE_COLUMN)
        return _bars(table, dates, lone_ticker if lone_ticker and is_lone else owners(table))
    if stacked := stacked or _flattened_columns(table):
        return pl.concat(
            [_bars(replace(table, frame=frame), dates, symbol) for symbol, frame in stacked.items()], how="diagonal"
        )
    symbols = [
        name for name in table.frame.columns if name not in (day, FILE_COLUMN) and not _ROW_NUMBERS.fullmatch(name)
    ]
    if not symbols or any(map(table.find, ("ticker", "symbol", "tic", "permno", "high", "volume"))):
        table.require("close")
    return pl.concat(
        [_bars(replace(table, reading=replace(table.reading, columns={"close": s})), dates, s, True) for s in symbols]
    )


def owners(table: Table) -> pl.Series:
    """Each price row's ticker as written, from its column or else from the name of its file or sheet."""
    column = table.require("ticker", *_OWNER_COLUMNS, FILE_COLUMN)
    tickers = table.frame.select(read_tickers(table, column)).to_series()
    table.refuse(tickers.is_null(), column, "the ticker is missing")
    return tickers


def _with_checked_roles(table: Table) -> Table:
    """Refuse a `--column` for prices that would be ignored, and spell out o, h, l, c and v."""
    table.refuse_other_roles("close", *_FIELDS["close"])
    strict = replace(table, reading=replace(table.reading, columns_required=True))
    for role in _FIELDS.keys() & table.reading.columns.keys():
        strict.find(role)
    if {"o", "h", "l", "c"} <= set(table.frame.columns):
        free = {letter: name for letter, name in _INITIALS.items() if not table.find(name)}
        return replace(table, frame=table.frame.rename(free, strict=False))
    return table


def _trading_dates(table: Table, column: str) -> pl.Series:
    clock = read_stamps(table, column)["clock"]
    table.refuse(clock.is_null(), column, "the date is missing")
    # Midnight east of Greenwich, converted to UTC, falls on the day before: Sunday to Thursday.
    late = clock.filter(clock.dt.hour() >= 12).dt.weekday()
    if 7 in late and 5 not in late:
        problem = "this is a Sunday evening, so the dates seem to be local midnights in UTC. Write plain dates"
        table.refuse(clock.dt.weekday() == 7, column, problem)
    return clock.dt.date().alias("date")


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
    if found["close"] == found["adj_close"] and re.search(r"(?i)(?<!un)adj", found["close"]):
        # An unadjusted open beside only an adjusted close would put the two ends on different bases.
        found = {role: column for role, column in found.items() if role != "open"}
        found |= {"open": found["adj_open"]} if "adj_open" in found else {}
    found.pop("adj_open", None)
    numbers = {column: table.numbers(column) for column in set(found.values())}
    numbers |= {column: values.abs() for column, values in numbers.items() if column_key(column) in _SIGNED}
    for role in found.keys() & {"open", "close", "adj_close"}:
        table.refuse(numbers[found[role]] < 0, found[role], "a price cannot be negative. Are these returns?")
    bars = pl.DataFrame({"date": dates, **{role: numbers[column] for role, column in found.items()}})
    if "divisor" in found and found["close"] == found["adj_close"]:
        bars = bars.with_columns(adj_close=pl.col("close") / pl.col("divisor").replace(0, None))
    bars = bars.drop("divisor", strict=False)
    bars = conform(bars.with_columns(ticker=pl.lit(ticker)), PRICES)
    # Vendors write 0 for "no price" and "no split".
    bars = bars.with_columns(pl.exclude("ticker", "date", "volume").replace(0, None))
    return bars.filter(pl.any_horizontal(pl.col("open", "close", "adj_close").is_not_null()))


def without_copies(prices: pl.DataFrame, when: str, quotes: tuple[str, ...], origin: str) -> pl.DataFrame:
    """One row for each ticker and moment, in order. Two that differ in their `quotes` are an error."""
    prices = prices.sort("ticker", when)
    again = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in ("ticker", when))
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in quotes)
    if (clashes := prices.filter(again & differs)).height:
        ticker, moment = clashes.select("ticker", when).row(0)
        raise InputError(f"{origin}: {ticker} has different prices for {moment}. Keep one row for it.")
    return prices.remove(again)


def _refuse_lasting_splits(prices: pl.DataFrame, origin: str) -> None:
    """A cumulative factor would be taken for a new split every day."""
    if "split" not in prices.columns:
        return
    lasting = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in ("ticker", "split"))
    for ticker, day in prices.filter(lasting, pl.col("split") != 1).select("ticker", "date").head(1).iter_rows():
        raise InputError(
            f"{origin}: {ticker} has the same split on {day} as on the day before. If that column is a cumulative"
            " factor, ignore it with --column split=, and to divide closes by it add --column divisor=NAME."
        )

"""Symbols as vendors spell them, and the columns that say which company a row is about."""

import polars as pl

from newsvane.core.formats import FILE_COLUMN
from newsvane.core.tables import Table

TICKER_COLUMNS = (
    *("ticker", "symbol", "ticker symbol", "stock symbol", "stock ticker", "tickers", "symbols"),
    *("stock", "tic", "sym", "asset", "instrument", "ric"),
)
NAME_COLUMNS = (
    *("company name", "company", "name", "security", "security name", "issuer", "entity", "entity name"),
    *("conm", "comnam", "long name", "short name"),
)
# Stooq's, Bloomberg's and Reuters's marks of a US listing; a float's ".0"; a list of one, as pandas saves it.
_SUFFIX = r"""(?:[ .:]US| U[SNWQ] EQUITY|\.(?:O|OQ|N|K|P|0)?|['"]?\])$"""
_PREFIX = r"""^(?:\$|[A-Z]+ ?: ?|\[['"]?)"""
_SHARE_CLASS = r"[./_ ]([ABC])$"
# NA and NAN are real tickers.
_NO_TICKER = ("N/A", "#N/A", "n/a", "nan", "NaN", "NULL", "null", "None", "<NA>", "-")
# What downloads add to a ticker in a file's name: aapl_us_d, AAPL (1), "AAPL Historical Data", prices_AAPL_2024-03-05.
_FILE_NOISE = (
    r"(?i)\b(?:historical ?data|historical|history|data|daily|stock|prices?|quotes|news|headlines|us d|1[dm]"
    r"|\d{4}-\d\d-\d\d|\d{8})\b|\(\d+\)| \d{4}(?:-\d\d){0,2}\b"
)


def ticker_expr(ticker: pl.Expr) -> pl.Expr:
    """One spelling for each symbol: `brk.b`, `$BRK/B` and `NYSE:BRK-B` all give `BRK-B`. Blank gives null."""
    plain = (
        ticker.cast(pl.String)
        .str.normalize("NFKC")
        .str.strip_chars()
        .str.to_uppercase()
        .str.replace(_SUFFIX, "")
        .str.replace(_PREFIX, "")
    )
    return plain.str.replace(_SHARE_CLASS, "-${1}").replace("", None)


def normalise_ticker(ticker: str) -> str:
    """`ticker_expr` for a single symbol."""
    return str(pl.select(ticker_expr(pl.lit(ticker))).item() or "")


def read_tickers(table: Table, column: str | None) -> pl.Expr:
    """A column of tickers, or of files' names, as text for `ticker_expr`. Null where it says that there is none."""
    text = table.text(column)
    if column == FILE_COLUMN:
        bare = text.str.replace_all("_", " ").str.replace_all(_FILE_NOISE, "").str.strip_chars(" -.")
        return pl.when(bare != "").then(bare).otherwise(text)
    return pl.when(~text.is_in(_NO_TICKER)).then(text)

"""Names that are known offline: index members, from pytickersymbols, and the most traded US funds."""

from functools import cache
from typing import Any

import polars as pl

from newsvane.core.tickers import ticker_expr

INDEXES = {"sp500": "S&P 500", "sp100": "S&P 100", "sp600": "S&P 600", "nasdaq100": "NASDAQ 100", "dow": "DOW JONES"}

# The sponsor stands in brackets, so that its own news is not taken for the fund's.
FUNDS = {
    "SPY": "S&P 500 ETF (SPDR)",
    "VOO": "S&P 500 ETF (Vanguard)",
    "IVV": "S&P 500 ETF (iShares)",
    "QQQ": "Nasdaq-100 ETF (Invesco)",
    "DIA": "Dow Jones Industrial Average ETF (SPDR)",
    "IWM": "Russell 2000 ETF (iShares)",
    "VTI": "Total Stock Market ETF (Vanguard)",
    "EEM": "Emerging Markets ETF (iShares)",
    "EFA": "EAFE ETF (iShares)",
    "TLT": "20+ Year Treasury Bond ETF (iShares)",
    "HYG": "High Yield Corporate Bond ETF (iShares)",
    "LQD": "Investment Grade Corporate Bond ETF (iShares)",
    "GLD": "Gold Shares (SPDR)",
    "SLV": "Silver Trust (iShares)",
    "GDX": "Gold Miners ETF (VanEck)",
    "SMH": "Semiconductor ETF (VanEck)",
    "SOXX": "Semiconductor ETF (iShares)",
    "ARKK": "ARK Innovation ETF",
    "XLB": "Materials Select Sector SPDR",
    "XLC": "Communication Services Select Sector SPDR",
    "XLE": "Energy Select Sector SPDR",
    "XLF": "Financial Select Sector SPDR",
    "XLI": "Industrial Select Sector SPDR",
    "XLK": "Technology Select Sector SPDR",
    "XLP": "Consumer Staples Select Sector SPDR",
    "XLRE": "Real Estate Select Sector SPDR",
    "XLU": "Utilities Select Sector SPDR",
    "XLV": "Health Care Select Sector SPDR",
    "XLY": "Consumer Discretionary Select Sector SPDR",
}


def members(index: str) -> list[tuple[str, str, str | None]]:
    """The ticker, name and industry of each of today's members."""
    stocks = [stock for stock in _catalogue().get_stocks_by_index(index) if stock.get("symbol")]
    tickers = pl.select(ticker_expr(pl.lit(pl.Series([stock["symbol"] for stock in stocks])))).to_series()
    return [
        (ticker, stock["name"], next(iter(stock.get("industries") or ()), None))
        for ticker, stock in zip(tickers, stocks, strict=True)
    ]


@cache
def _catalogue() -> Any:
    from pytickersymbols import PyTickerSymbols

    return PyTickerSymbols()

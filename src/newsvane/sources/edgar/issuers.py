"""Which ticker an issuer's filings belong to."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from newsvane.core.names import name_key
from newsvane.core.tickers import ticker_expr
from newsvane.core.universe import Company, Universe
from newsvane.sources.edgar.records import is_common_stock


def choose_issuers(companies: Iterable[Company], ciks: Mapping[str, int]) -> tuple[list[Company], dict[str, str]]:
    """One company for each issuer, with its `cik`, and why each other ticker is left out.

    `ciks` is the SEC's file, whose order decides between share classes. It lists only today's holder of a symbol.
    """
    rank = {ticker: place for place, ticker in enumerate(ciks)}
    chosen: dict[int, Company] = {}
    left_out = {}
    for company in sorted(companies, key=lambda company: (bool(company.valid_to), rank.get(company.ticker, len(rank)))):
        cik = company.cik or (None if company.valid_to else ciks.get(company.ticker))
        if not is_common_stock(company.ticker, company.name):
            left_out[company.ticker] = "a preferred, warrant, right or unit"
        elif cik is None:
            left_out[company.ticker] = "not in the SEC's file of tickers; give its cik in the universe"
        elif cik in chosen:
            left_out[company.ticker] = f"its issuer's filings are under {chosen[cik].ticker}"
        else:
            chosen[cik] = replace(company, cik=cik)
    return list(chosen.values()), left_out


def name_tickers(filings: pl.DataFrame, universe: Universe | None) -> pl.DataFrame:
    """Give each filing the universe's ticker for its issuer, found by CIK, symbol or name, else its own symbol."""
    common = [c for c in reversed(universe.companies if universe else ()) if is_common_stock(c.ticker, c.name)]
    by_cik = {company.cik: company.ticker for company in common if company.cik}
    # A company whose CIK is known is matched by nothing else: its symbol may once have been another's.
    by_symbol = {company.ticker: company.ticker for company in common if not company.cik}
    by_name = {name_key(company.name): company.ticker for company in common if not company.cik}
    # Filers write "NONE", "N/A" or "NRVN, NRVNW" for their symbol.
    symbol = ticker_expr(pl.col("ticker").str.extract(r"^([^,;]+)")).replace(["NONE", "N/A"], [None, None])
    filings = filings.with_columns(ticker=symbol)
    issuers = filings.select("cik", "ticker", "company").unique()
    taken = set(by_cik.values())
    tickers = [
        by_cik.get(cik)
        or by_symbol.get(own)
        or by_name.get(name_key(name or ""))
        or (own if own and is_common_stock(own) and not (cik and own in taken) else None)
        for cik, own, name in issuers.iter_rows()
    ]
    named = issuers.with_columns(found=pl.Series(tickers, dtype=pl.String))
    rows = filings.join(named, on=issuers.columns, nulls_equal=True, maintain_order="left")
    return share_tickers(rows.with_columns(ticker="found").drop("found"))


def share_tickers(filings: pl.DataFrame) -> pl.DataFrame:
    """A filing that names no ticker takes the one on its issuer's other filings."""
    known = pl.col("ticker").sort_by("filed").last(ignore_nulls=True).over("cik")
    return filings.with_columns(ticker=pl.coalesce("ticker", pl.when(pl.col("cik").is_not_null()).then(known)))

"""A project's SEC filings and insider trades: collecting, importing and reading them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Final

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.progress import progress
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.core.universe import Company, Universe
from newsvane.project.fetch_log import Gathered
from newsvane.project.store import Store, TableSpec
from newsvane.sources.edgar.client import edgar_client, fetch_ciks, fetch_filing, list_filings
from newsvane.sources.edgar.issuers import choose_issuers, share_tickers
from newsvane.sources.edgar.records import FILING_KEY, FILINGS, FORMS, TRADES
from newsvane.sources.edgar.rows import Harvest, is_form4, merge_filings, with_filing
from newsvane.sources.edgar.saved import read_filings
from newsvane.sources.http import Client, FetchError, Network, fetching
from newsvane.studies.insider_series import mark_trades

# The store only appends, so a better time or the text of a filing makes a new row. Reading merges them.
FILINGS_TABLE: Final = TableSpec(
    "filings",
    pl.Schema({**FILINGS, "has_text": pl.Boolean()}),
    (*FILING_KEY, "ticker", "time_source", "has_text", "problem"),
)
TRADES_TABLE: Final = TableSpec("insider_trades", TRADES, ("accession", "line"))

_FILINGS_PER_COMMIT: Final = 200


@dataclass(frozen=True)
class ImportedFilings:
    """Each of the `read` files and listed rows is added, already stored, skipped or failed."""

    read: int
    added: int
    trades: int
    skipped: dict[str, int]
    failed: list[str]


def collect_filings(
    store: Store,
    companies: Sequence[Company],
    network: Network,
    contact: str,
    forms: Iterable[str] | None,
    start: date,
    end: date,
) -> Gathered:
    """Fetch the filings from `start` to `end`, inclusive, that the store has not read yet."""
    forms = tuple(forms or FORMS)
    if unknown := set(forms) - set(FORMS):
        raise InputError(f"EDGAR forms must be among {', '.join(FORMS)}, not {', '.join(sorted(unknown))}.")
    result = Gathered()
    with edgar_client(contact, network) as client:
        issuers = _issuers(client, companies, result)
        listed = [pl.DataFrame(schema=FILINGS)]
        with fetching(lambda issuer: list_filings(client, issuer, forms, start, end), issuers) as lists:
            for issuer, rows in zip(issuers, lists, strict=True):
                if isinstance(rows, FetchError):
                    result.failed[issuer.ticker] = str(rows)
                else:
                    listed.append(rows)
        unread = _unread(store, pl.concat(listed))
        tickers = {issuer.cik: issuer.ticker for issuer in issuers}
        with progress("Fetching filings", unread.height) as advance:
            for part in unread.iter_slices(_FILINGS_PER_COMMIT):
                _fetch_part(store, client, part, tickers, result)
                advance(part.height)
    return result


def _issuers(client: Client, companies: Sequence[Company], result: Gathered) -> list[Company]:
    try:
        ciks = {} if all(company.cik for company in companies) else fetch_ciks(client)
    except FetchError as error:
        result.failed |= {c.ticker: f"the SEC's file of tickers: {error}" for c in companies if not c.cik}
        ciks, companies = {}, [company for company in companies if company.cik]
    issuers, result.skipped = choose_issuers(companies, ciks)
    return issuers


def _unread(store: Store, listed: pl.DataFrame) -> pl.DataFrame:
    settled = (pl.col("has_text") & ~pl.col("time_uncertain")) | pl.col("problem").is_not_null()
    settled &= is_form4 | pl.col("ticker").is_not_null()
    done = store.scan(FILINGS_TABLE).filter(settled).select(FILING_KEY).collect()
    # A Form 4 has one issuer, which need not be the company that lists it.
    listed = listed.remove(is_form4 & pl.col("accession").is_in(done["accession"].implode()))
    return listed.join(done, on=FILING_KEY, how="anti").unique(FILING_KEY).sort("filed", "accession", descending=True)


def _fetch_part(
    store: Store, client: Client, part: pl.DataFrame, tickers: dict[int | None, str], result: Gathered
) -> None:
    harvest = Harvest()
    wanted = part.unique("accession", maintain_order=True).select("ticker", "cik", "accession").rows()
    with fetching(lambda row: fetch_filing(client, harvest, *row[1:]), wanted) as outcomes:
        for (ticker, _, accession), outcome in zip(wanted, outcomes, strict=True):
            if isinstance(outcome, FetchError):
                result.failed.setdefault(ticker, f"filing {accession}: {outcome}")
    # A Form 4 that a company filed as an investor is kept under its own issuer, with no ticker.
    filings = merge_filings(part, harvest.filings()).with_columns(
        ticker=pl.col("cik").replace_strict(tickers, default=None, return_dtype=pl.String)
    )
    result.added += _store(store, filings.filter(is_form4 | pl.col("ticker").is_not_null()), harvest.trades())[0]


def import_filings(
    store: Store, source: Source, universe: Universe | None = None, reading: Reading = Reading()
) -> ImportedFilings:
    """Store saved submissions, header pages, JSON lists or a table of filings."""
    saved = read_filings(source, reading, universe)
    if saved.filings.is_empty():
        reasons = [*saved.failed[:3], *(f"Skipped {count}: {reason}." for reason, count in saved.skipped.items())]
        raise InputError(" ".join(["Found no 8-K, 6-K, 10-Q, 10-K or Form 4 to import.", *reasons]))
    added, trades = _store(store, _informative(store, saved.filings), saved.trades)
    known = saved.filings["accession"].n_unique() - added
    return ImportedFilings(
        saved.read, added, trades, saved.skipped | ({"already stored": known} if known else {}), saved.failed
    )


def _informative(store: Store, filings: pl.DataFrame) -> pl.DataFrame:
    """Leave out rows that say no more than the store does, as an export's do: CSV loses a Form 4's empty text."""
    keys = [*FILING_KEY, "ticker", "time_source"]
    known = stored_filings(store, text=False).select(*keys, had_text=pl.col("text").is_not_null())
    had_text = filings.join(known, on=keys, how="left", nulls_equal=True, maintain_order="left")["had_text"]
    adds_nothing = had_text.is_not_null() & (had_text | filings["text"].is_null()) & filings["problem"].is_null()
    return filings.filter(~adds_nothing)


def _store(store: Store, filings: pl.DataFrame, trades: pl.DataFrame) -> tuple[int, int]:
    """How many filings are new or better known, and how many trades. Trades go first: a filing stored is done."""
    with store.writing():
        new_trades = store.append(TRADES_TABLE, trades)
        new = store.append(FILINGS_TABLE, filings.with_columns(has_text=pl.col("text").is_not_null()))
    return new["accession"].n_unique(), new_trades.height


def stored_filings(store: Store, as_of: datetime | None = None, text: bool = True) -> pl.DataFrame:
    """One row per filing and issuer, with `stored_at`, when it first arrived. Without `text`, that column is empty."""
    rows = store.scan(FILINGS_TABLE, as_of)
    if not text:
        rows = rows.with_columns(text=pl.when("has_text").then(pl.lit("")))
    stored = rows.sort("stored_at", descending=True).collect()
    arrivals = stored.group_by("accession").agg(pl.col("stored_at").min())
    return share_tickers(merge_filings(stored.select(*FILINGS))).join(arrivals, on="accession", maintain_order="left")


def stored_trades(store: Store, as_of: datetime | None = None) -> pl.DataFrame:
    """Every transaction with its filing's ticker and time, its `value`, and why it is `excluded` from the flow."""
    return mark_trades(with_filing(store.read(TRADES_TABLE, as_of), stored_filings(store, as_of, text=False)))

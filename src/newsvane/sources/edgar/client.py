"""Ask EDGAR for a company's filings, within the SEC's rules for automated access."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Final

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.universe import Company
from newsvane.sources.edgar.index import parse_index, parse_older_page, parse_tickers
from newsvane.sources.edgar.records import archive_path
from newsvane.sources.edgar.rows import Harvest, is_wanted
from newsvane.sources.edgar.submission import MAX_FILING_BYTES, Submission, parse_submission
from newsvane.sources.edgar.timing import EDGAR_ZONE
from newsvane.sources.http import Client, FetchError, Network, Service

# A filing accepted on the evening before a long weekend is dated this many days later.
_DATED_LATER: Final = timedelta(days=4)


class _Edgar(Service):
    """Two hosts under one rate limit. NEWSVANE_EDGAR_URL moves both, NEWSVANE_EDGAR_DATA_URL the lists alone."""

    def address(self, path: str) -> str:
        if not path.startswith("/submissions/"):
            return super().address(path)
        lists = Service(self.name, "https://data.sec.gov", self.pace).address("")
        return Service("edgar_data", lists, self.pace).address(path)


# The SEC allows ten requests a second. It answers more with a block, which every further request prolongs.
EDGAR: Final = _Edgar("edgar", "https://www.sec.gov", pace=8, retries=0, fatal=(403, 429))


def edgar_client(contact: str, network: Network | None = None) -> Client:
    """A client that names its user, as the SEC requires."""
    plain = " ".join(unicodedata.normalize("NFKD", contact[:200]).encode("ascii", "ignore").decode().split())
    if not plain.isprintable() or not re.search(r"\S@\S+\.\S", plain):
        raise InputError(f'The contact for EDGAR needs your name and email, as in "Name you@example.com": {contact!r}.')
    return Client(EDGAR, network, {"User-Agent": plain})


def fetch_ciks(client: Client) -> dict[str, int]:
    return client.read(parse_tickers, "/files/company_tickers.json")


def list_filings(client: Client, company: Company, forms: Iterable[str], start: date, end: date) -> pl.DataFrame:
    """Rows of FILINGS for two dates and those between, through every older page that may hold some."""
    start, end = max(start, company.valid_from or start), min(end, company.valid_to or end)
    index = client.read(parse_index, f"/submissions/CIK{company.cik:010}.json")
    pages = [
        client.read(partial(parse_older_page, cik=company.cik or 0), f"/submissions/{page.name}")
        for page in index.older
        if page.last >= start and page.first - _DATED_LATER <= end
    ]
    accepted = pl.col("accepted_earliest").dt.convert_time_zone(EDGAR_ZONE).dt.date()
    return (
        pl.concat([index.filings, *pages])
        .with_columns(ticker=pl.lit(company.ticker), company=pl.col("company").fill_null(strategy="forward"))
        .filter(is_wanted(forms), pl.col("filed") >= start, pl.min_horizontal("filed", accepted) <= end)
    )


def fetch_filing(client: Client, harvest: Harvest, cik: int, accession: str) -> None:
    """Add a filing to the harvest. When it raises FetchError, its header has been added if that could be had.

    A filing that is too large or malformed is added with its `problem`, since asking again will not help.
    """
    read = partial(_parse_filing, accession)
    try:
        submission = client.read(read, archive_path(cik, accession, ".txt"), limit=MAX_FILING_BYTES)
    except FetchError as error:
        if error.status in (200, 404):
            header = client.read(read, archive_path(cik, accession, "-index-headers.html"))
            harvest.add(replace(header, documents=()), problem=str(error) if error.status == 200 else None)
        raise
    try:
        harvest.add(submission)
    except InputError as error:
        harvest.add(replace(submission, documents=()), problem=str(error))
        raise FetchError(str(error)) from None


def _parse_filing(accession: str, content: bytes) -> Submission:
    submission = parse_submission(content)
    if submission.accession != accession or submission.form is None:
        raise InputError("it is not the filing that was asked for")
    return submission

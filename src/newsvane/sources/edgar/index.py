"""The JSON that lists a company's filings, and the SEC's file of tickers."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field, RootModel, ValidationError

from newsvane.core.errors import InputError
from newsvane.core.tickers import ticker_expr
from newsvane.sources.edgar.records import is_common_stock
from newsvane.sources.edgar.rows import FOUND, time_filings
from newsvane.sources.edgar.submission import ACCESSION


class _Columns(BaseModel):
    accession: list[str] = Field(alias="accessionNumber")
    form: list[str]
    filed: list[date] = Field(alias="filingDate")
    stamp: list[datetime | Literal[""] | None] | None = Field(None, alias="acceptanceDateTime")
    items: list[str | None] | None = None


class OlderPage(BaseModel):
    name: str = Field(pattern=r"^[\w-]+\.json$")
    first: date = Field(alias="filingFrom")
    last: date = Field(alias="filingTo")


class _Filings(BaseModel):
    recent: _Columns
    files: list[OlderPage] = []


class _Company(BaseModel):
    cik: int = Field(ge=0, lt=10**10)
    name: str | None = None
    tickers: list[str | None] = []
    has_insiders: bool = Field(True, alias="insiderTransactionForIssuerExists")
    filings: _Filings


class _Listing(BaseModel):
    cik_str: int
    ticker: str


@dataclass(frozen=True)
class FilingIndex:
    """A filer's newest filings of every form, as rows of FILINGS, and the pages that hold the rest."""

    filings: pl.DataFrame
    older: list[OlderPage]
    has_insiders: bool
    """False for an insider's own list, whose Forms 4 are about other companies."""


def parse_index(content: bytes) -> FilingIndex:
    """Read `submissions/CIK##########.json`."""
    company = _validate(_Company, content)
    symbol = next((ticker for ticker in company.tickers if ticker and is_common_stock(ticker)), None)
    filings = _rows(company.filings.recent, company.cik).with_columns(
        ticker=pl.lit(symbol, pl.String), company=pl.lit(company.name, pl.String)
    )
    return FilingIndex(filings, company.filings.files, company.has_insiders)


def parse_older_page(content: bytes, cik: int) -> pl.DataFrame:
    """Read `submissions/CIK##########-submissions-###.json`, which does not say whose it is."""
    return _rows(_validate(_Columns, content), cik)


def parse_tickers(content: bytes) -> dict[str, int]:
    """CIKs by ticker from `company_tickers.json`, in its order, which puts a company's main listing first."""
    listings = _validate(RootModel[dict[str, _Listing]], content).root.values()
    tickers = pl.select(ticker_expr(pl.lit(pl.Series([listing.ticker for listing in listings], dtype=pl.String))))
    return dict(zip(tickers.to_series(), (listing.cik_str for listing in listings), strict=True))


def _validate[Model: BaseModel](model: type[Model], content: bytes) -> Model:
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"it is not the JSON that EDGAR serves ({place}: {first['msg']})") from None


def _clock(stamp: datetime) -> datetime:
    return stamp.astimezone(UTC).replace(tzinfo=None) if stamp.utcoffset() else stamp.replace(tzinfo=None)


def _rows(columns: _Columns, cik: int) -> pl.DataFrame:
    given = {name: values for name, values in columns if values is not None}
    if len({len(values) for values in given.values()}) > 1:
        raise InputError("its lists of filings differ in length")
    if columns.stamp is not None:
        given["stamp"] = [_clock(stamp) if stamp else None for stamp in columns.stamp]
    found = pl.DataFrame(given, schema={name: FOUND[name] for name in given})
    if not found["accession"].str.contains(f"^{ACCESSION}$").all():
        raise InputError("it lists something that is not an accession number")
    return time_filings(found.with_columns(cik=cik)).with_columns(pl.col("items").replace("", None))

"""Turn submissions into rows, and merge what several sources say about one filing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Final

import polars as pl

from newsvane.core.schemas import conform
from newsvane.sources.edgar.form4 import parse_form4
from newsvane.sources.edgar.records import (
    DATED_TRADES,
    FILING_KEY,
    FILINGS,
    FORMS,
    TIME_SOURCES,
    TRADES,
    archive_path,
    base_form,
    title_of,
)
from newsvane.sources.edgar.submission import Issuer, Submission
from newsvane.sources.edgar.text import select_text
from newsvane.sources.edgar.timing import time_columns

# A filing as found: `header` is the New York clock and `stamp` the index's, both without a zone.
FOUND: Final = pl.Schema(
    {
        name: FILINGS[name]
        for name in ("accession", "cik", "ticker", "company", "form", "filed", "items", "text", "problem")
    }
    | {"header": pl.Datetime("us"), "stamp": pl.Datetime("us")}
)
_TIMES: Final = ("accepted", "time_uncertain", "accepted_earliest", "time_source")

is_form4: Final = pl.col("form").is_in(["4", "4/A"])


def is_wanted(forms: Iterable[str] = FORMS) -> pl.Expr:
    """Whether a row is one of these forms, or an amendment of one."""
    return pl.col("form").str.strip_suffix("/A").is_in(list(forms))


@dataclass
class Harvest:
    """Gathers the filings and trades of many submissions."""

    _filings: list[dict[str, Any]] = field(default_factory=list)
    _trades: list[dict[str, Any]] = field(default_factory=list)

    def add(self, submission: Submission, problem: str | None = None) -> None:
        """Add one row per issuer. Nothing is added when the submission cannot be read."""
        issuers: tuple[Issuer | None, ...] = submission.issuers or (None,)
        symbol, text, items = None, None, submission.items
        if submission.documents and base_form(submission.form or "") == "4":
            form4 = parse_form4(submission.documents[0])
            issuers, symbol, text = (form4.issuer,), form4.symbol, ""
            self._trades += [
                trade | {"accession": submission.accession, "cik": form4.issuer.cik} for trade in form4.trades
            ]
        elif submission.documents:
            text, found = select_text(submission)
            symbol, items = submission.documents[0].cover_fact("TradingSymbol"), items or found
        for position, issuer in enumerate(issuers):
            self._filings.append(
                {
                    "accession": submission.accession,
                    "cik": issuer.cik if issuer else None,
                    "ticker": symbol if position == 0 else None,  # the cover's symbol is the first filer's
                    "company": issuer.name if issuer else None,
                    "form": submission.form,
                    "filed": submission.filed,
                    "items": ",".join(items) or None,
                    "text": text,
                    "header": submission.accepted,
                    "problem": problem,
                }
            )

    def filings(self) -> pl.DataFrame:
        return time_filings(pl.from_dicts(self._filings, schema=FOUND))

    def trades(self) -> pl.DataFrame:
        return pl.from_dicts(self._trades, schema=TRADES).unique(["accession", "line"], maintain_order=True)


def time_filings(found: pl.DataFrame) -> pl.DataFrame:
    """Rows of FILINGS from rows of FOUND."""
    timed = conform(found, FOUND).with_columns(**time_columns(pl.col("header"), pl.col("stamp"), pl.col("filed")))
    return conform(timed, FILINGS).select(*FILINGS)


def merge_filings(*frames: pl.DataFrame) -> pl.DataFrame:
    """One row per filing and issuer, oldest first, with the best time and the fullest text that any frame has."""
    rank = pl.col("time_source").replace_strict(TIME_SOURCES, range(len(TIME_SOURCES)), return_dtype=pl.Int8)
    rows = pl.concat(frames).sort(rank, maintain_order=True)
    # A Form 4 is listed under its insiders too; only the form itself says which party is the issuer.
    named = pl.col("text").is_not_null() | (pl.col("time_source") == "header")
    issuer = pl.when(named).then("cik").first(ignore_nulls=True).over("accession")
    misfiled = is_form4 & (pl.col("cik") != issuer)
    rows = rows.with_columns(pl.col(*_TIMES).first().over("accession"), misfiled=misfiled).remove("misfiled")
    merged = (
        rows.with_columns(pl.col("cik").fill_null(pl.col("cik").first(ignore_nulls=True).over("accession")))
        .sort(pl.col("text").str.len_bytes(), descending=True, nulls_last=True, maintain_order=True)
        .group_by(FILING_KEY)
        .agg(pl.all().first(ignore_nulls=True))
        .with_columns(problem=pl.when(pl.col("text").is_null()).then("problem"))
    )
    return _describe(merged).select(*FILINGS).sort("filed", "accepted", *FILING_KEY)


def with_filing(trades: pl.DataFrame, filings: pl.DataFrame) -> pl.DataFrame:
    """Trades with the ticker, form and times of the filing that reports them, as rows of DATED_TRADES."""
    return trades.join(filings, on=FILING_KEY, maintain_order="left").select(*DATED_TRADES)


def _describe(filings: pl.DataFrame) -> pl.DataFrame:
    titles = [title_of(form, items) for form, items in filings.select("form", "items").iter_rows()]
    urls = [
        f"https://www.sec.gov{archive_path(cik, accession, '-index.html')}"
        if cik and accession[:10].isdigit()
        else None
        for accession, cik in filings.select(FILING_KEY).iter_rows()
    ]
    return filings.with_columns(title=pl.Series(titles, dtype=pl.String), url=pl.Series(urls, dtype=pl.String))

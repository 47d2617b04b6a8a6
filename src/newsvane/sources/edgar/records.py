"""The rows that EDGAR yields, and which filings and securities are of interest."""

import re
from typing import Final

import polars as pl

from newsvane.core.schemas import UTC_TIME

FORMS: Final = ("8-K", "6-K", "10-Q", "10-K", "4")
# Best first. The first two are certain: a header's time, and one that a user's table gives with its zone.
TIME_SOURCES: Final = ("header", "table", "index", "date", "none")

FILINGS: Final = pl.Schema(
    {
        "accession": pl.String(),
        "cik": pl.Int64(),  # the issuer's, also on a Form 4
        "ticker": pl.String(),
        "company": pl.String(),
        "form": pl.String(),
        "accepted": UTC_TIME,  # the later reading when there are two; null when only a date is known
        "time_uncertain": pl.Boolean(),
        "accepted_earliest": UTC_TIME,
        "time_source": pl.String(),  # one of TIME_SOURCES
        "filed": pl.Date(),
        "items": pl.String(),  # of an 8-K, as in "2.02,9.01"
        "title": pl.String(),
        "text": pl.String(),  # null until the documents have been read; empty when they say nothing of interest
        "url": pl.String(),
        "problem": pl.String(),  # why its documents cannot be read
    }
)
FILING_KEY: Final = ["accession", "cik"]

TRADES: Final = pl.Schema(
    {
        "accession": pl.String(),
        "cik": pl.Int64(),
        "line": pl.Int32(),  # position in the form, from 0
        "owner": pl.String(),  # joint filers are separated by "; "
        "owner_ciks": pl.String(),  # separated by commas
        "role": pl.String(),
        "security": pl.String(),
        "derivative": pl.Boolean(),
        "traded": pl.Date(),
        "code": pl.String(),
        "kind": pl.String(),  # purchase, sale, grant, exercise, tax, gift, other or conflicting
        "shares": pl.Float64(),
        "price": pl.Float64(),
        "price_source": pl.String(),  # "field" or "footnote"; null when there is no price
        "owned_after": pl.Float64(),
        "direct": pl.Boolean(),
        "planned": pl.Boolean(),  # under a Rule 10b5-1 plan
        "amends": pl.Date(),  # when the form that a 4/A corrects was filed
    }
)
DATED_TRADES: Final = pl.Schema(
    {name: dtype for name, dtype in FILINGS.items() if name not in ("items", "title", "text", "problem")} | dict(TRADES)
)

_ITEM_NAMES: Final = {
    "1.01": "material agreement",
    "1.02": "end of a material agreement",
    "1.03": "bankruptcy or receivership",
    "1.04": "mine safety",
    "1.05": "cybersecurity incident",
    "2.01": "acquisition or disposal completed",
    "2.02": "results of operations",
    "2.03": "new debt or obligation",
    "2.04": "obligation accelerated",
    "2.05": "exit or restructuring costs",
    "2.06": "material impairment",
    "3.01": "delisting notice or transfer",
    "3.02": "unregistered sale of equity",
    "3.03": "change to holders' rights",
    "4.01": "change of auditor",
    "4.02": "past financial statements unreliable",
    "5.01": "change in control",
    "5.02": "directors, officers or their pay",
    "5.03": "change to charter, bylaws or fiscal year",
    "5.04": "benefit plan trading suspended",
    "5.05": "change to the code of ethics",
    "5.06": "change in shell status",
    "5.07": "shareholder vote",
    "5.08": "shareholder nominations",
    "7.01": "Regulation FD disclosure",
    "8.01": "other events",
}
_FORM_NAMES: Final = {
    "8-K": "current report",
    "6-K": "report of a foreign issuer",
    "10-Q": "quarterly report",
    "10-K": "annual report",
    "4": "insider transactions",
}

# TWO-PA, BAC.PR.K, NRVN-WT, NRVN.U, and Nasdaq's fifth letters for warrants, rights, units and preferreds.
_OTHER_SYMBOL = re.compile(r"[-. /](P[A-Z]?|PR[-. ]?[A-Z]?|WS?|WT|WS[-. ]?[A-Z]|RT?|RI|UN?)$|\^|^[A-Z]{4}[WRUP]$")
_OTHER_SECURITY = re.compile(r"\b(preferred|preference|pfd|warrants?|rights?|units?|notes?|debentures?)\b", re.I)
# A company may be called Preferred Bank or Unit Corp: the word names a security only after the company's name.
_AFTER_COMPANY = re.compile(
    r"(?:\b(?:inc|corp|corporation|co|company|ltd|limited|plc)\b| - )(?!.*\b(?:inc|fund)\b).*", re.I
)


def base_form(form: str) -> str:
    """The form that an amendment such as 8-K/A amends."""
    return form.removesuffix("/A")


def is_common_stock(ticker: str, name: str | None = None) -> bool:
    """False for a listing whose symbol or name marks a preferred share, warrant, right, unit or note."""
    description = _AFTER_COMPANY.search((name or "")[:200])
    return not _OTHER_SYMBOL.search(ticker) and not (description and _OTHER_SECURITY.search(description[0]))


def title_of(form: str, items: str | None) -> str:
    """A filing in a few words, such as "8-K: results of operations"."""
    names = [_ITEM_NAMES[item] for item in (items or "").split(",") if item in _ITEM_NAMES]
    subject = "; ".join(names) or _FORM_NAMES.get(base_form(form), "filing")
    return f"{'Form ' if base_form(form) == '4' else ''}{form}: {subject}"


def archive_path(cik: int, accession: str, suffix: str) -> str:
    """Where a filing's file lies on www.sec.gov: `suffix` is ".txt", "-index.html" or "-index-headers.html"."""
    return f"/Archives/edgar/data/{cik}/{accession.replace('-', '')}/{accession}{suffix}"

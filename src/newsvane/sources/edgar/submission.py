"""Split a saved EDGAR file into its header and its documents.

Four shapes share this reader: the full submission (.txt), the daily feed's (.nc), the index and index-headers
pages, which hold no document, and a single document with or without its wrapper.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from html import unescape
from typing import Final

from newsvane.core.errors import InputError

# The SEC takes submissions of up to 200 MB, nearly all of it pictures and XBRL, which are never parsed.
MAX_FILING_BYTES: Final = 256 * 2**20
MAX_DOCUMENT_BYTES: Final = 64 * 2**20
_MAX_HEADER_BYTES: Final = 2**20
# Each filer gets a row with the whole text.
MAX_PARTIES: Final = 1000

ACCESSION: Final = r"\d{10}-\d{2}-\d{6}"


def _field(*labels: str, value: str = r"[^\r\n<]{1,200}") -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(labels)})[ \t]*({value})")


# Each field as the daily feed, the full submission and the index page spell it.
_ACCEPTED = _field("<ACCEPTANCE-DATETIME>", r'>Accepted</div>\s{0,99}<div class="info">', value=r"\d[-\d :]{12,17}\d")
_ACCESSION = _field("<ACCESSION-NUMBER>", "ACCESSION NUMBER:", "No.</acronym></strong>", value=ACCESSION)
_FORM = _field("<TYPE>", "CONFORMED SUBMISSION TYPE:", "<strong>Form ")
_FILED = _field(
    "<FILING-DATE>", "FILED AS OF DATE:", r'>Filing Date</div>\s{0,99}<div class="info">', value=r"[-\d]{8,10}"
)
_ITEMS = _field("<ITEMS>", "Item ", value=r"\d\.\d\d")
_NAME = _field("<CONFORMED-NAME>", "COMPANY CONFORMED NAME:")
_CIK = _field("<CIK>", "CENTRAL INDEX KEY:", value=r"\d{1,10}")
_PARTY = re.compile(r"(?<![^\r\n])<?(FILER|ISSUER|REPORTING-OWNER|SUBJECT[ -]COMPANY|FILED[ -]BY)[>:]")
_PAGE_ISSUER = re.compile(r'"companyName">([^<]{1,200}) \((?:Filer|Issuer)\)[\s\S]{0,300}?CIK=(\d{1,10})')
_INDEX_PAGE = re.compile(rb"<title>(?:SEC EDGAR Submission|EDGAR Filing Documents for) ", re.I)
_DOCUMENT_TYPE = re.compile(rb"<TYPE>([^\r\n<]{1,40})")


@dataclass(frozen=True)
class Issuer:
    cik: int
    name: str


@dataclass(frozen=True)
class Document:
    """One file of a submission. `kind` is a form or an exhibit number, such as 8-K or EX-99.1."""

    kind: str
    body: memoryview

    def read(self) -> bytes:
        if len(self.body) > MAX_DOCUMENT_BYTES:
            raise InputError(f"its {self.kind} document is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MB")
        return bytes(self.body)

    def cover_fact(self, name: str) -> str | None:
        """A fact that the cover page tags in inline XBRL, such as TradingSymbol; the first when there are several."""
        pattern = rf'name="dei:{name}"[^>]{{0,500}}>(?:<[^>]{{1,500}}>){{0,5}}([^<]{{1,200}})<'
        found = re.search(pattern.encode(), self.body)
        return unescape(found[1].decode(errors="replace")).strip() if found else None


@dataclass(frozen=True)
class Submission:
    """What a file says about a filing. Whatever it leaves out is None or empty."""

    accession: str | None
    form: str | None
    accepted: datetime | None
    """The New York clock, without a zone."""
    filed: date | None
    items: tuple[str, ...]
    issuers: tuple[Issuer, ...]
    documents: tuple[Document, ...]


def parse_submission(content: bytes) -> Submission:
    """Read the header and find the documents, without parsing any of them."""
    if len(content) > MAX_FILING_BYTES:
        raise InputError(f"it is over the limit of {MAX_FILING_BYTES // 2**20} MB for a filing")
    is_page = _INDEX_PAGE.search(content, 0, 2000) is not None
    documents = () if is_page else tuple(_documents(content))
    header = _header(content, is_page=is_page)
    accepted, filed = _moment(_first(_ACCEPTED, header)), _moment(_first(_FILED, header))
    form = _first(_FORM, header) or (documents[0].kind if documents else None)
    return Submission(
        accession=_first(_ACCESSION, header),
        form=form.upper() if form else None,
        accepted=accepted,
        filed=filed.date() if filed else None,
        items=tuple(dict.fromkeys(_ITEMS.findall(header))),
        issuers=tuple(dict.fromkeys(_issuers(header))),
        documents=documents,
    )


def _header(content: bytes, *, is_page: bool) -> str:
    """Only what precedes the first document, so that nothing a filer wrote can pass for a header field."""
    start = content[:_MAX_HEADER_BYTES]
    if not is_page and not re.search(rb"<(?:SEC-DOCUMENT|SEC-HEADER|IMS-HEADER|SUBMISSION)>", start[:2000]):
        return ""
    return start.partition(b"<DOCUMENT>")[0].partition(b"</SEC-HEADER>")[0].decode(errors="replace")


def _first(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return found[1].strip() if found else None


def _moment(written: str | None) -> datetime | None:
    if written is None:
        return None
    compact = re.sub(r"\D", "", written)
    try:
        return datetime.fromisoformat(f"{compact[:8]}T{compact[8:] or '00'}")
    except ValueError:
        raise InputError(f"its header holds the impossible date {written!r}") from None


def _issuers(header: str) -> Iterator[Issuer]:
    parts = _PARTY.split(header)
    if len(parts) // 2 > MAX_PARTIES:
        raise InputError(f"its header names over {MAX_PARTIES:,} filers")
    for party, block in zip(parts[1::2], parts[2::2], strict=True):
        cik = _first(_CIK, block)
        if party in ("FILER", "ISSUER") and cik:
            yield Issuer(int(cik), _first(_NAME, block) or "")
    for name, cik in _PAGE_ISSUER.findall(header):
        yield Issuer(int(cik), unescape(name).strip())


def _documents(content: bytes) -> Iterator[Document]:
    start = content.find(b"<DOCUMENT>")
    if start < 0 and (kind := _bare_kind(content)):
        yield Document(kind, memoryview(content))
    while start >= 0:
        end = content.find(b"</DOCUMENT>", start)
        if end < 0:
            raise InputError("it is cut off in the middle of a document; save it again")
        named = _DOCUMENT_TYPE.search(content, start, end)
        first, last = content.find(b"<TEXT>", start, end), content.rfind(b"</TEXT>", start, end)
        if named and 0 <= first < last:
            body = memoryview(content)[first + len(b"<TEXT>") : last]
            yield Document(named[1].decode(errors="replace").strip().upper(), body)
        start = content.find(b"<DOCUMENT>", end)


def _bare_kind(content: bytes) -> str | None:
    """The form of a document saved without its wrapper, when it states one."""
    if b"<ownershipDocument" not in content[:2000]:
        return Document("", memoryview(content)).cover_fact("DocumentType")
    found = re.search(rb"<documentType>\s{0,99}([\w/]{1,10})", content)
    return found[1].decode() if found else "4"

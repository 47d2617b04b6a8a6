"""Invented filings in EDGAR's formats, and the routes of a stand-in that serves them."""

from dataclasses import dataclass, field
from datetime import datetime
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

NORVANE = 9000001


def trade(code="P", shares=1000, price=20, day="2025-04-29", **more):
    """One transaction. `notes` and `price_notes` are footnote ids; `flag` is A or D."""
    tag = "derivativeTransaction" if more.get("derivative") else "nonDerivativeTransaction"
    cite = "".join(f'<footnoteId id="{note}"/>' for note in more.get("notes", ()))
    cite_price = "".join(f'<footnoteId id="{note}"/>' for note in more.get("price_notes", ()))
    value = "" if price is None else f"<value>{price}</value>"
    return f"""<{tag}>
<securityTitle><value>{more.get("security", "Common Stock")}</value></securityTitle>
<transactionDate><value>{day}</value></transactionDate>
<transactionCoding><transactionCode>{code}</transactionCode>{cite}</transactionCoding>
<transactionAmounts><transactionShares><value>{shares}</value></transactionShares>
<transactionPricePerShare>{value}{cite_price}</transactionPricePerShare>
<transactionAcquiredDisposedCode><value>{more.get("flag", "D" if code in "SFG" else "A")}</value>
</transactionAcquiredDisposedCode></transactionAmounts>
<postTransactionAmounts><sharesOwnedFollowingTransaction><value>{more.get("after", 50000)}</value>
</sharesOwnedFollowingTransaction></postTransactionAmounts>
<ownershipNature><directOrIndirectOwnership><value>{more.get("held", "D")}</value></directOrIndirectOwnership>
</ownershipNature></{tag}>"""


def form4(*trades, owners=((11, "Owner One"),), cik=NORVANE, symbol="NRVN", footnotes=None, amends=None, extra=""):
    people = "".join(
        f"<reportingOwner><reportingOwnerId><rptOwnerCik>{number:010}</rptOwnerCik>"
        f"<rptOwnerName>{escape(name)}</rptOwnerName></reportingOwnerId><reportingOwnerRelationship>"
        "<isDirector>true</isDirector></reportingOwnerRelationship></reportingOwner>"
        for number, name in owners
    )
    notes = "".join(f'<footnote id="{key}">{escape(note)}</footnote>' for key, note in (footnotes or {}).items())
    original = f"<dateOfOriginalSubmission>{amends}</dateOfOriginalSubmission>" if amends else ""
    return f"""<?xml version="1.0"?>
<ownershipDocument><documentType>{"4/A" if amends else "4"}</documentType>{original}
<issuer><issuerCik>{cik:010}</issuerCik><issuerName>Norvane Inc</issuerName>
<issuerTradingSymbol>{symbol}</issuerTradingSymbol></issuer>{people}{extra}
<nonDerivativeTable>{"".join(trades)}</nonDerivativeTable><footnotes>{notes}</footnotes></ownershipDocument>"""


def page(*paragraphs):
    return f"<html><body>{''.join(f'<p>{paragraph}</p>' for paragraph in paragraphs)}</body></html>"


EARNINGS = page(
    "FORM 8-K",
    "Item 2.02 Results of Operations and Financial Condition.",
    "A press release is attached.",
    "Item 9.01 Financial Statements and Exhibits.",
    "SIGNATURES",
)


@dataclass
class Filing:
    """`accepted` is the header's New York clock; `listed_as` says how the JSON list spells it."""

    number: int
    form: str = "8-K"
    accepted: str = "20250501162000"
    body: str = EARNINGS
    exhibits: dict = field(default_factory=lambda: {"EX-99.1": page("Norvane reports record revenue")})
    filers: tuple = ((NORVANE, "NORVANE INC"),)
    items: str = ""
    listed_as: str = "utc"

    @property
    def accession(self):
        return f"0009000001-25-{self.number:06}"

    def header(self):
        party = "ISSUER" if self.form.startswith("4") else "FILER"
        filers = "".join(
            f"\n{party}:\n\n\tCOMPANY DATA:\t\n\t\tCOMPANY CONFORMED NAME:\t\t\t{name}\n"
            f"\t\tCENTRAL INDEX KEY:\t\t\t{cik:010}\n"
            for cik, name in self.filers
        )
        return (
            f"<SEC-HEADER>{self.accession}.hdr.sgml : {self.accepted[:8]}\n<ACCEPTANCE-DATETIME>{self.accepted}\n"
            f"ACCESSION NUMBER:\t\t{self.accession}\nCONFORMED SUBMISSION TYPE:\t{self.form}\n"
            f"FILED AS OF DATE:\t\t{self.accepted[:8]}\n{filers}</SEC-HEADER>\n"
        )

    def submission(self):
        documents = "".join(
            f"<DOCUMENT>\n<TYPE>{kind}\n<SEQUENCE>{place}\n<TEXT>\n{body}\n</TEXT>\n</DOCUMENT>\n"
            for place, (kind, body) in enumerate([(self.form, self.body), *self.exhibits.items()], 1)
        )
        return f"<SEC-DOCUMENT>{self.accession}.txt\n{self.header()}{documents}</SEC-DOCUMENT>\n".encode()

    def header_page(self):
        title = f"<TITLE>SEC EDGAR Submission {self.accession}</TITLE>"
        return f"<HTML><HEAD>{title}\n<!--\n{self.header()}-->\n</HEAD><BODY></BODY></HTML>".encode()

    def listed(self):
        clock = datetime.strptime(self.accepted, "%Y%m%d%H%M%S").replace(tzinfo=ZoneInfo("America/New_York"))
        stamp = clock.astimezone(ZoneInfo("UTC")) if self.listed_as == "utc" else clock
        return {
            "accessionNumber": self.accession,
            "filingDate": f"{clock:%Y-%m-%d}",
            "acceptanceDateTime": f"{stamp:%Y-%m-%dT%H:%M:%S}.000Z",
            "form": self.form,
            "items": self.items,
        }


def insider_filing(number, *trades, accepted="20250501180000", **options):
    return Filing(number, "4/A" if options.get("amends") else "4", accepted, form4(*trades, **options), {})


def columns(filings):
    rows = [filing.listed() for filing in filings]
    return {name: [row[name] for row in rows] for name in Filing(0).listed()}


def listing(filings, cik=NORVANE, tickers=("NRVN",), older=()):
    """A company's JSON list. `older` are the filings on its one older page."""
    days = sorted(columns(older)["filingDate"])
    files = (
        [{"name": f"CIK{cik:010}-submissions-001.json", "filingFrom": days[0], "filingTo": days[-1]}] if days else []
    )
    return {
        "cik": f"{cik:010}",
        "name": "NORVANE INC",
        "tickers": list(tickers),
        "filings": {"recent": columns(filings), "files": files},
    }


def save(folder, *filings):
    folder.mkdir(exist_ok=True)
    for filing in filings:
        (folder / f"{filing.accession}.txt").write_bytes(filing.submission())
    return folder


class Edgar:
    """Serves `filings` on a StandIn, for Norvane. Those in `older` lie on an older page of its list."""

    def __init__(self, server, filings=(), older=()):
        self.filings, self.older = list(filings), list(older)
        folder = r"/Archives/edgar/data/\d+/\d{18}/"
        tickers = {"0": {"cik_str": NORVANE, "ticker": "NRVN", "title": "NORVANE INC"}}
        server.route(r"/files/company_tickers\.json", lambda _: tickers)
        server.route(rf"/submissions/CIK{NORVANE:010}\.json", lambda _: listing(self.filings, older=self.older))
        server.route(rf"/submissions/CIK{NORVANE:010}-submissions-001\.json", lambda _: columns(self.older))
        server.route(folder + r"([\d-]{20})\.txt", lambda request: self._asked(request).submission())
        server.route(folder + r"([\d-]{20})-index-headers\.html", lambda request: self._asked(request).header_page())

    def _asked(self, request):
        return next(filing for filing in (*self.filings, *self.older) if filing.accession == request.groups[0])


def minute_chart(symbol, starts, closes, **meta):
    """Yahoo's reply for one-minute bars that start at these Unix times."""
    quotes = dict.fromkeys(("open", "high", "low", "close"), closes) | {"volume": [100] * len(closes)}
    result = {"meta": {"symbol": symbol, "dataGranularity": "1m", **meta}, "timestamp": starts}
    return {"chart": {"result": [result | {"indicators": {"quote": [quotes]}}], "error": None}}

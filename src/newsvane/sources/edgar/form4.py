"""Form 4: who traded what, and whether it was a decision to buy or sell."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any, Final

from lxml import etree

from newsvane.core.errors import InputError
from newsvane.sources.edgar.submission import Document, Issuer

KINDS: Final = {"P": "purchase", "S": "sale", "A": "grant", "F": "tax", "G": "gift"} | dict.fromkeys("MXO", "exercise")
_OPPOSITE_FLAG: Final = {"P": "D", "S": "A"}
_ROLES: Final = {"isDirector": "director", "isTenPercentOwner": "10% owner", "isOther": "other"}
# Every row repeats the owners, of whom a form takes ten at most.
_MAX_OWNER_CHARACTERS: Final = 5000

_PLAN = re.compile(r"10b-?5[-‐‑–( ]?1", re.I)
_NO_PLAN = re.compile(r"\b(?:not|outside)\b[^.]{0,60}10b-?5", re.I)
_SOLD_FOR_TAX = re.compile(r"sell[- ]to[- ]cover|\b(?:cover|satisfy)\b[^.]{0,60}\b(?:tax|withholding)", re.I)
_DOLLARS: Final = r"\$ ?(\d[\d,]{0,14}(?:\.\d{1,8})?)"
_AVERAGE_PRICE = re.compile(rf"average (?:\w+ )?price (?:per share )?(?:of|was|is) {_DOLLARS}", re.I)
_PER_SHARE = re.compile(rf"{_DOLLARS} per (?:\w+ )?share", re.I)


@dataclass(frozen=True)
class Form4:
    """A form's issuer and its transactions, each a row of TRADES without `accession` and `cik`."""

    issuer: Issuer
    symbol: str | None
    trades: list[dict[str, Any]]


def parse_form4(document: Document) -> Form4:
    """Read the transactions of both tables. Holdings are not transactions and are left out."""
    root = _ownership_element(document.read())
    cik = _text(root, "issuer/issuerCik")
    if not re.fullmatch(r"[0-9]{1,10}", cik):
        raise InputError("its Form 4 names no issuer")
    footnotes = {note.get("id"): " ".join("".join(note.itertext()).split()) for note in root.iter("footnote")}
    notes = _Notes(footnotes)
    shared = _owners(root) | {"amends": _date(root, "dateOfOriginalSubmission")}
    # The box covers the whole form. Before it existed, in 2023, filers mentioned a plan in a remark or a footnote.
    all_planned = _flag(root, "aff10b5One") or _mentions_plan(_text(root, "remarks"))
    rows = root.iter("nonDerivativeTransaction", "derivativeTransaction")
    return Form4(
        Issuer(int(cik), _text(root, "issuer/issuerName")),
        _text(root, "issuer/issuerTradingSymbol") or None,
        [{"line": line} | shared | _trade(row, notes, all_planned=all_planned) for line, row in enumerate(rows)],
    )


class _Notes:
    """What each footnote says, worked out once however many rows cite it."""

    def __init__(self, footnotes: dict[str, str]) -> None:
        self.plans = {key for key, note in footnotes.items() if _mentions_plan(note)}
        self.taxes = {key for key, note in footnotes.items() if _SOLD_FOR_TAX.search(note)}
        self.prices = {key: price for key, note in footnotes.items() if (price := _stated_price(note)) is not None}


def _ownership_element(body: bytes) -> Any:
    # Whatever precedes the root is left behind, and with it any entity declaration: a use of one is then an error.
    start, end = body.find(b"<ownershipDocument"), body.rfind(b"</ownershipDocument>")
    if not 0 <= start < end:
        raise InputError("its Form 4 holds no complete ownership XML, as forms from before mid-2003 do not")
    try:
        xml = body[start:end].decode(errors="replace") + "</ownershipDocument>"
        return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise InputError(f"its Form 4 is not well-formed XML ({error.msg})") from None


def _owners(root: Any) -> dict[str, str]:
    owners = root.findall("reportingOwner")
    roles = []
    for relation in root.iterfind("reportingOwner/reportingOwnerRelationship"):
        if _flag(relation, "isOfficer"):
            title = _text(relation, "officerTitle")
            roles.append(title if title and not title.lower().startswith("see ") else "officer")
        roles += [role for tag, role in _ROLES.items() if _flag(relation, tag)]
    described = {
        "owner": "; ".join(_text(owner, "reportingOwnerId/rptOwnerName") for owner in owners),
        "owner_ciks": ",".join(sorted(_text(owner, "reportingOwnerId/rptOwnerCik").lstrip("0") for owner in owners)),
        "role": ", ".join(dict.fromkeys(roles)),
    }
    if sum(map(len, described.values())) > _MAX_OWNER_CHARACTERS:
        raise InputError(f"its Form 4 describes its owners in over {_MAX_OWNER_CHARACTERS:,} characters")
    return described


def _trade(row: Any, notes: _Notes, *, all_planned: bool) -> dict[str, Any]:
    code = _text(row, "transactionCoding/transactionCode").upper()
    # A note on the holding afterwards speaks of other shares.
    cited = {note.get("id") for part in row if part.tag != "postTransactionAmounts" for note in part.iter("footnoteId")}
    kind = KINDS.get(code, "other")
    if _text(row, "transactionAmounts/transactionAcquiredDisposedCode/value") == _OPPOSITE_FLAG.get(code):
        kind = "conflicting"
    elif kind == "sale" and cited & notes.taxes:
        kind = "tax"
    return {
        "security": _text(row, "securityTitle/value"),
        "derivative": row.tag == "derivativeTransaction",
        "traded": _date(row, "transactionDate/value"),
        "code": code,
        "kind": kind,
        "shares": _number(row, "transactionAmounts/transactionShares/value"),
        "owned_after": _number(row, "postTransactionAmounts/sharesOwnedFollowingTransaction/value"),
        "direct": _text(row, "ownershipNature/directOrIndirectOwnership/value") != "I",
        "planned": all_planned or bool(cited & notes.plans),
    } | _price(row, notes)


def _price(row: Any, notes: _Notes) -> dict[str, Any]:
    field = "transactionAmounts/transactionPricePerShare"
    if (price := _number(row, f"{field}/value")) is not None:
        return {"price": price, "price_source": "field"}
    stated = {notes.prices.get(note.get("id")) for note in row.iterfind(f"{field}/footnoteId")} - {None}
    if len(stated) == 1:
        return {"price": stated.pop(), "price_source": "footnote"}
    return {"price": None, "price_source": None}


def _stated_price(note: str) -> float | None:
    """The price that a footnote gives outright. A range, or several amounts, gives none."""
    amounts = set(_AVERAGE_PRICE.findall(note))
    if not amounts and note.count("$") == 1 and not re.search("par value|rang|between", note, re.I):
        amounts = set(_PER_SHARE.findall(note))
    return float(amounts.pop().replace(",", "")) if len(amounts) == 1 else None


def _mentions_plan(note: str) -> bool:
    return bool(_PLAN.search(note)) and not _NO_PLAN.search(note)


def _text(element: Any, path: str) -> str:
    return " ".join((element.findtext(path) or "").split())


def _flag(element: Any, path: str) -> bool:
    return _text(element, path).lower() in ("1", "true")


def _number(element: Any, path: str) -> float | None:
    if not (written := _text(element, path)):
        return None
    if not re.fullmatch(r"\+?(?=\.?[0-9])[0-9]{0,15}(?:\.[0-9]*)?", written):
        raise InputError(f"its Form 4 holds {written[:40]!r} where a number belongs")
    return float(written)


def _date(element: Any, path: str) -> date | None:
    if not (written := _text(element, path)):
        return None
    try:
        return date.fromisoformat(written[:10])  # some carry an offset: 2024-07-19-05:00
    except ValueError:
        raise InputError(f"its Form 4 holds {written[:40]!r} where a date belongs") from None

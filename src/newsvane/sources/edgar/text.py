"""The text of a filing that matters: an 8-K's items and press release, a 6-K's news, a report's MD&A."""

import re
from collections.abc import Iterator
from typing import Final

from lxml import etree

from newsvane.core.errors import InputError
from newsvane.sources.edgar.records import base_form
from newsvane.sources.edgar.submission import Document, Submission

# About 45,000 tokens: more than any encoder's passages hold.
MAX_TEXT_CHARACTERS: Final = 200_000
# The parser searches every open tag for each stray closing one.
MAX_NESTING: Final = 4000

_BLOCKS: Final = frozenset(("p", "div", "br", "tr", "li", "table", "hr", "pre", *(f"h{n}" for n in range(1, 7))))
_HIDDEN: Final = frozenset(("head", "script", "style", "title", "ix:header"))
_MARKUP = re.compile(rb"<(?:html|body|div|p|font)\b", re.I)
_PAGE_FURNITURE = re.compile(r"[-– ]*\d{1,3}[-– ]*|table of contents", re.I)

_ITEM = re.compile(r"^item ?(\d) ?\. ?(\d\d)\b", re.I | re.M)
_SIGNATURE = re.compile(r"^(?:signatures?$|pursuant to the requirements of the securities exchange act)", re.I | re.M)
# The 6-K's cover page ends with its boxes to tick.
_COVER_END = re.compile(r"^.{0,300}(?:form 40-F|rule 101 ?\(b\)|rule 12g3-2).*(?:\n(?:yes|no)\b.{0,30}$)*", re.I | re.M)
_COVER_LENGTH: Final = 4000
_DISCUSSION = re.compile(r"^(?:item ?[27]\W{0,6})?management\W?s\s+discussion\s+(?:and|&)\s+analysis", re.I | re.M)
_AFTER_DISCUSSION = re.compile(
    r"^item ?(?:[34]|7a|8)\W{0,6}(?:quantitative|qualitative|controls|(?:consolidated )?financial\s+statements)",
    re.I | re.M,
)


class _Lines:
    """Gathers a page's visible text as the parser meets it, a line for each block or table row."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.depth = self.hidden = self.rows = self.preformatted = 0

    def start(self, tag: str, _: object) -> None:
        self._cross(tag, 1)

    def end(self, tag: str) -> None:
        self._cross(tag, -1)

    def _cross(self, tag: str, step: int) -> None:
        self.depth += step
        if self.depth > MAX_NESTING:
            raise InputError(f"its HTML is nested over {MAX_NESTING:,} deep")
        if tag in _BLOCKS:
            self.rows += step * (tag == "tr")
            self.preformatted += step * (tag == "pre")
            self.pieces.append(" " if self.rows and tag != "tr" else "\n")
        elif tag in ("td", "th"):
            self.pieces.append(" ")
        elif tag in _HIDDEN:
            self.hidden += step

    def data(self, text: str) -> None:
        if not self.hidden:
            self.pieces.append(text if self.preformatted else text.replace("\n", " ").replace("\r", " "))

    def close(self) -> str:
        return "".join(self.pieces)


def plain_text(document: Document) -> str:
    """A document as lines of text. The HTML parser knows no entity declarations, so none is expanded."""
    body = document.read()
    if body.lstrip().startswith((b"<PDF>", b"begin 644")):
        return ""
    if _MARKUP.search(body):
        text = etree.fromstring(body, etree.HTMLParser(target=_Lines(), encoding="utf-8", huge_tree=True))
    else:
        text = re.sub(r"</?(?:PAGE|TABLE|CAPTION|S|C|FN)>", " ", body.decode(errors="replace"))
    lines = (" ".join(line.split()) for line in text.replace("\u200b", "").splitlines())
    return "\n".join(line for line in lines if line and not _PAGE_FURNITURE.fullmatch(line))


def select_text(submission: Submission) -> tuple[str, tuple[str, ...]]:
    """The text that matters, and an 8-K's item numbers. The text is empty when there is no such part."""
    form, documents = base_form(submission.form or ""), submission.documents
    items: dict[str, str] = {}
    if form in ("10-Q", "10-K"):
        # Some companies leave a pointer in the 10-K and put the discussion in their annual report, exhibit 13.
        reports = [documents[0], *_exhibits(documents, "EX-13")]
        parts = [max((_discussion(plain_text(report)) for report in reports), key=len)]
    else:
        parts = [plain_text(release) for release in _exhibits(documents, "EX-99")]
        if form == "6-K":
            parts.append(_after_cover(plain_text(documents[0])))
        elif form == "8-K":
            report = plain_text(documents[0])
            items = _items(report)
            parts = _news_first(items, parts) if items else [*parts, report]
    return "\n\n".join(filter(None, parts))[:MAX_TEXT_CHARACTERS], tuple(items)


def _exhibits(documents: tuple[Document, ...], number: str) -> Iterator[Document]:
    return (document for document in documents if document.kind.partition(".")[0] == number)


def _items(text: str) -> dict[str, str]:
    """Each item's text by its number, from its heading to the next heading or the signature."""
    headings = list(_ITEM.finditer(text))
    if not headings:
        return {}
    signature = _SIGNATURE.search(text, headings[-1].end())
    ends = [*(heading.start() for heading in headings[1:]), signature.start() if signature else len(text)]
    parts: dict[str, list[str]] = {}
    for heading, end in zip(headings, ends, strict=True):
        parts.setdefault(f"{heading[1]}.{heading[2]}", []).append(text[heading.start() : end].strip())
    return {number: "\n".join(texts) for number, texts in parts.items()}


def _news_first(items: dict[str, str], releases: list[str]) -> list[str]:
    """A reader may stop early, so a release goes before the items that only say that it is attached."""
    pointers = ("2.02", "7.01") if releases else ()
    news = [text for number, text in items.items() if number not in (*pointers, "9.01")]
    return [*news, *releases, *(items[number] for number in pointers if number in items)]


def _after_cover(text: str) -> str:
    boxes = list(_COVER_END.finditer(text, 0, _COVER_LENGTH))
    return text[boxes[-1].end() :].strip() if boxes else text


def _discussion(text: str) -> str:
    """The longest stretch from an MD&A heading to the next item: the table of contents gives a short one."""
    best, position = "", 0
    headings = list(_DISCUSSION.finditer(text))
    numbered = [heading for heading in headings if heading[0].lower().startswith("item")]
    for heading in numbered or headings:
        if heading.start() < position:
            continue
        following = _AFTER_DISCUSSION.search(text, heading.end())
        position = following.start() if following else len(text)
        best = max(best, text[heading.start() : position].strip(), key=len)
    return best

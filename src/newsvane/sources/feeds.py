"""RSS and Atom feeds: Yahoo Finance's, and any that a user names."""

import os
import re
import threading
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from lxml import etree, html

from newsvane.core.names import short_names
from newsvane.core.universe import Company
from newsvane.sources.http import Client, FetchError, Service
from newsvane.sources.protocol import Article, Haul, Window, read_stamp

YAHOO_NEWS = Service("yahoo_news", "https://feeds.finance.yahoo.com", pace=2)
FEEDS = Service("feeds", "", pace=2, follow_redirects=True)
_DUBLIN_CORE_DATE = "{http://purl.org/dc/elements/1.1/}date"
_YAHOO_CAP = 20
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype )?html", re.IGNORECASE)


@dataclass(frozen=True)
class YahooNews:
    """Yahoo Finance's feed for a symbol: the latest 20 or so items, with no history."""

    client: Client
    name: str = YAHOO_NEWS.name

    def news(self, company: Company, window: Window) -> Haul:
        query = {"s": company.ticker, "region": "US", "lang": "en-US"}
        articles = self.client.read(lambda body: parse_feed(body, "Yahoo Finance"), "/rss/2.0/headline", query)
        reaches_back = any(article.published and article.published <= window.start for article in articles)
        return Haul(articles, cut_off=len(articles) >= _YAHOO_CAP and not reaches_back)


@dataclass(frozen=True)
class Feed:
    """Any feed. An address with `{ticker}` or `{name}` is asked for each company; any other is asked once, and
    each item goes to the companies that its headline names. `$VARIABLE` is read from the environment."""

    client: Client
    name: str
    address: str
    _once: threading.Lock = field(default_factory=threading.Lock)
    _reply: list[list[Article] | FetchError] = field(default_factory=list)

    def news(self, company: Company, window: Window) -> Haul:
        own = self.address.replace("{ticker}", quote(company.ticker, "")).replace("{name}", quote(company.name, ""))
        if own != self.address:
            return Haul(self._read(own))
        names = "|".join(map(re.escape, short_names(company)))
        naming = re.compile(rf"(?<!\w)(?:{re.escape(company.ticker)}|(?i:{names}))(?!\w)")
        return Haul([article for article in self._shared() if naming.search(article.headline)])

    def _shared(self) -> list[Article]:
        with self._once:
            if not self._reply:
                try:
                    self._reply.append(self._read(self.address))
                except FetchError as error:
                    self._reply.append(error)
        if isinstance(self._reply[0], FetchError):
            raise FetchError(str(self._reply[0]))
        return self._reply[0]

    def _read(self, address: str) -> list[Article]:
        return self.client.read(lambda body: parse_feed(body, self.name), os.path.expandvars(address))


def parse_feed(body: bytes, publisher: str | None = None) -> list[Article]:
    """The items of an RSS or Atom feed; `publisher` stands in where an item names none."""
    if _WEB_PAGE.match(body):
        raise FetchError("the reply was a web page, such as a consent form, and not a feed")
    root = _parse_xml(body)
    kind = etree.QName(root).localname
    if kind == "feed":
        return [_atom_entry(entry, publisher) for entry in root.iterfind("{*}entry")]
    if kind in ("rss", "RDF") and root.find("{*}channel") is not None:
        return [_rss_item(item, publisher) for item in root.iter("{*}item")]
    raise FetchError("the reply was not an RSS or Atom feed")


def _parse_xml(body: bytes) -> Any:
    """The root element of well-formed XML. Entities are not expanded and nothing outside is loaded."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True)
    try:
        return etree.fromstring(body.lstrip(), parser)
    except etree.XMLSyntaxError:
        raise FetchError("the reply was cut off or is not XML") from None


def _rss_item(item: Any, publisher: str | None) -> Article:
    own = item.tag.removesuffix("item")  # extensions such as media:title reuse the same names
    published, precision = read_stamp(_text(item, f"{own}pubDate") or _text(item, _DUBLIN_CORE_DATE))
    return Article(
        _text(item, f"{own}title"),
        published,
        _text(item, f"{own}source") or publisher,
        _text(item, f"{own}link") or None,
        _without_markup(_text(item, f"{own}description")),
        precision,
    )


def _atom_entry(entry: Any, publisher: str | None) -> Article:
    own = entry.tag.removesuffix("entry")
    published, precision = read_stamp(_text(entry, f"{own}published") or _text(entry, f"{own}updated"))
    links = (link.get("href") for link in entry.iterfind(f"{own}link") if link.get("rel", "alternate") == "alternate")
    title = _text(entry, f"{own}title")
    return Article(
        title if entry.find(f"{own}title[@type='html']") is None else _without_markup(title) or "",
        published,
        _text(entry, f"{own}source/{own}title") or publisher,
        next(links, None),
        _without_markup(_text(entry, f"{own}summary")),
        precision,
    )


def _text(parent: Any, path: str) -> str:
    element = parent.find(path)
    return "" if element is None else "".join(element.itertext()).strip()


def _without_markup(fragment: str) -> str | None:
    if "<" in fragment:
        page = etree.fromstring(f"<p>{fragment}", html.html_parser)
        fragment = "".join(page.itertext())
    return " ".join(fragment.split()) or None

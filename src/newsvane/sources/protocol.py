"""What a news source and a price source must offer. The built-in sources use the same protocols as a user's own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Protocol, runtime_checkable

import polars as pl

from newsvane.core.universe import Company

DAY = timedelta(days=1)

Precision = Literal["exact", "date"]


@dataclass(frozen=True)
class Window:
    """The moments from `start` up to but not including `end`."""

    start: datetime
    end: datetime

    @staticmethod
    def of_days(first: date, last: date) -> Window:
        """Whole UTC days, both included."""
        return Window(midnight(first), midnight(last + DAY))

    @property
    def last_day(self) -> date:
        """The UTC date of its last moment."""
        return (self.end - timedelta.resolution).date()


@dataclass(frozen=True)
class Article:
    """A headline as a service gave it."""

    headline: str
    published: datetime | None
    """With a zone; 00:00 UTC of the date when `precision` is "date"; None when the service gave none that reads."""
    publisher: str | None = None
    link: str | None = None
    summary: str | None = None
    precision: Precision = "exact"

    @staticmethod
    def from_fields(item: Mapping[str, Any], published: datetime | None, precision: Precision = "exact") -> Article:
        """From a JSON item with `headline`, `source`, `url` and `summary`, as Finnhub and Alpaca both give."""
        # A summary cut in the middle of an emoji is not valid Unicode.
        text = {field: str(value).encode(errors="replace").decode() for field, value in item.items() if value}.get
        return Article(text("headline", ""), published, text("source"), text("url"), text("summary"), precision)


@dataclass(frozen=True)
class Haul:
    """What a source found. Articles outside the window, or undated, may be among them: the caller counts those."""

    articles: Sequence[Article]
    cut_off: bool = False
    """True when the service may hold more for the window than it would give."""

    @staticmethod
    def combining(hauls: Iterable[Haul], seen: Sequence[Article] = ()) -> Haul:
        """The distinct articles of narrower requests that replace one which was cut off after `seen`."""
        hauls = list(hauls)
        articles = dict.fromkeys([*seen, *(article for haul in hauls for article in haul.articles)])
        return Haul(list(articles), any(haul.cut_off for haul in hauls))


@runtime_checkable
class NewsSource(Protocol):
    @property
    def name(self) -> str: ...

    def news(self, company: Company, window: Window) -> Haul:
        """The company's articles. Raise `FetchError` when they cannot be had. Called from several threads."""
        ...


@runtime_checkable
class PriceSource(Protocol):
    @property
    def name(self) -> str: ...

    def prices(self, ticker: str, first: date, last: date) -> pl.DataFrame:
        """Finished daily bars on one adjustment basis, as `core.schemas.PRICES`. Raise `FetchError` on failure."""
        ...


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def read_stamp(text: str) -> tuple[datetime | None, Precision]:
    """An RFC 822 or ISO 8601 stamp in UTC. Without a zone only its date is sure; None when it does not read."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(text.replace(" -0000", " +0000"))
        except ValueError, OverflowError:
            continue
        if 1970 < moment.year < 3000:  # a feed writes a missing date as the epoch
            return (moment.astimezone(UTC), "exact") if moment.tzinfo else (midnight(moment.date()), "date")
    return None, "exact"


def by_halving(ask: Callable[[date, date], Haul], first: date, last: date) -> Haul:
    """Ask for a range of days, both included, and for each half in turn whenever the answer is cut off."""
    haul = ask(first, last)
    if not haul.cut_off or first == last:
        return haul
    middle = first + (last - first) // 2
    return Haul.combining([by_halving(ask, first, middle), by_halving(ask, middle + DAY, last)], haul.articles)

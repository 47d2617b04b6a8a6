"""Collects news: what to ask a source for, and storing its answers as they come."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta

import polars as pl

from newsvane.core.schemas import UTC_TIME
from newsvane.core.universe import Company
from newsvane.project.articles import store_articles
from newsvane.project.fetch_log import CUT_OFF, EMPTY, FAILED, OK, Fetch, FetchLog
from newsvane.sources.http import FetchError
from newsvane.sources.protocol import DAY, Article, Haul, Window, midnight

NewsTask = tuple[Company, Window]

_CLOCK_SLACK = timedelta(hours=1)
_OFFERED = pl.Schema(
    {**dict.fromkeys(("headline", "publisher", "link", "summary", "precision", "ticker"), pl.String)}
    | {"published": UTC_TIME, "task": pl.Int64, "in_window": pl.Boolean}
)


def nightly_tasks(log: FetchLog, companies: Sequence[Company], now: datetime, first_days: int) -> list[NewsTask]:
    windows = log.nightly_windows((company.ticker for company in companies), now, first_days * DAY)
    tasks = (
        (company, while_held(company, windows[company.ticker])) for company in companies if company.ticker in windows
    )
    return [(company, window) for company, window in tasks if window]


def backfill_tasks(log: FetchLog, companies: Sequence[Company], period: Window) -> list[NewsTask]:
    """A task for each company and month that is not yet fetched, so that little is lost to an interruption."""
    held = ((company, while_held(company, month)) for month in _months(period) for company in companies)
    tasks = [(company, window) for company, window in held if window]
    missing = log.missing([(company.ticker, window) for company, window in tasks])
    return [task for task, is_missing in zip(tasks, missing, strict=True) if is_missing]


def while_held(company: Company, window: Window) -> Window | None:
    """The part of a window in which the company held its symbol."""
    start = max(window.start, midnight(company.valid_from or date.min))
    end = min(window.end, midnight(min(company.valid_to or date.max, window.end.date()) + DAY))
    return Window(start, end) if start < end else None


def store_news(log: FetchLog, answers: Sequence[tuple[NewsTask, Haul | FetchError]]) -> None:
    """Store the articles of some finished tasks, and then how each ended."""
    offered = [
        {**vars(article), "ticker": company.ticker, "task": task, "in_window": _belongs(article, window, log.command)}
        for task, ((company, window), haul) in enumerate(answers)
        if isinstance(haul, Haul)
        for article in haul.articles
    ]
    rows = store_articles(log.store, pl.DataFrame(offered, _OFFERED).with_columns(source=pl.lit(log.source)))
    fates: dict[int, Counter[str]] = defaultdict(Counter)
    for task, fate in rows.select("task", "fate").iter_rows():
        fates[task][fate] += 1
    log.record(_outcome(company, window, haul, fates[task]) for task, ((company, window), haul) in enumerate(answers))


def _belongs(article: Article, window: Window, command: str) -> bool:
    """A night keeps a late arrival under its own date, but nothing from the future. A backfill keeps its window."""
    if article.published is None:
        return False
    if command == "run":
        # A bare date can be up to 14 hours ahead of UTC.
        slack = DAY if article.precision == "date" else _CLOCK_SLACK
        return article.published <= datetime.now(UTC) + slack
    return window.start <= article.published < window.end


def _outcome(company: Company, window: Window, haul: Haul | FetchError, fates: Counter[str]) -> Fetch:
    if isinstance(haul, FetchError):
        return Fetch(company.ticker, window, FAILED, str(haul))
    if fates["undated"] + fates["unusable"] == fates.total() > 0:
        # A change of format must not pass for a quiet day.
        return Fetch(company.ticker, window, FAILED, f"none of its {fates.total()} items had a headline and a date")
    status = CUT_OFF if haul.cut_off else OK if fates["new"] + fates["known"] else EMPTY
    return Fetch(company.ticker, window, status, counts=fates)


def _months(period: Window) -> Iterator[Window]:
    start = period.start
    while start < period.end:
        following = midnight((start.date().replace(day=1) + 31 * DAY).replace(day=1))
        yield Window(start, min(following, period.end))
        start = following

"""What the data can and cannot carry: time stamps, gaps in the feed, survivorship and faults in the prices."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from newsvane.core.arrays import Ints
from newsvane.core.calendar import TradingCalendar
from newsvane.returns.daily import MARKET_TICKER, DailyReturns

_NEWS_DAY = np.arange(6, 20)  # the local hours in which most company news comes out
_ENOUGH_TO_JUDGE_HOURS = 200
_BETTER_FIT = 0.08
_SLACK_DAYS = 5
_SILENT_DAYS = 20
MAX_LISTED = 200


@dataclass(frozen=True)
class Stamps:
    exact: int
    date_only: int
    undated: int
    zone: str
    by_hour: tuple[int, ...]
    """Exactly timed headlines by the exchange's local hour."""
    suspected_shift: int
    """Hours by which the stamps seem to run early (negative) or late; zero when the pattern is ordinary."""


@dataclass(frozen=True)
class Feed:
    first: date | None
    last: date | None
    trading_days: int
    empty_days: tuple[date, ...]
    longest_gap: int
    thin_days: int
    """Days with some news, but under a tenth of the median day's."""
    fell_silent: tuple[str, ...]
    """Tickers with news on most days, then none in the last 20 or more."""


@dataclass(frozen=True)
class Survivorship:
    tickers: int
    unpriced: tuple[str, ...]
    """Tickers with news and no prices, as delisted companies often are."""
    ended_early: tuple[str, ...]
    started_late: tuple[str, ...]
    suspected: bool
    """Whether a year or more passed among 30 or more tickers and none stopped trading."""


@dataclass(frozen=True)
class PriceChecks:
    read: int
    dropped: dict[str, int]
    benchmark: str | None
    open_benchmark: str | None
    set_aside: int
    for_review: int
    flags: tuple[dict[str, Any], ...]
    """What was set aside and then the largest other moves, 200 at most."""
    opens_copy_closes: bool
    """Whether nearly every open equals the close before it, so that `tradable` holds the overnight move."""


@dataclass(frozen=True)
class Quality:
    stamps: Stamps
    feed: Feed
    survivorship: Survivorship
    prices: PriceChecks


def assess(news: pl.DataFrame, returns: DailyReturns) -> Quality:
    """Judge all the input's rows, whether or not they were used. They have `ticker`, `published` and `precision`."""
    placed = returns.calendar.place(news).drop_nulls(["ticker", "day"])
    first, last = returns.frame.select(first=pl.col("day").min(), last=pl.col("day").max()).row(0)
    days = placed.filter(pl.col("day").is_between(first, last)).group_by("ticker", "day").len()
    feed = _feed(days, returns.calendar)
    return Quality(stamps(news, returns.calendar.zone), feed, _survivorship(days, returns, feed), _prices(returns))


def stamps(news: pl.DataFrame, zone: str) -> Stamps:
    dated = news.drop_nulls("published")
    hours = dated.filter(precision="exact")["published"].dt.convert_time_zone(zone).dt.hour()
    by_hour = np.bincount(hours.to_numpy(), minlength=24)
    counts = len(hours), dated.height - len(hours), news.height - dated.height
    return Stamps(*counts, zone, tuple(by_hour.tolist()), _suspected_shift(by_hour))


def _suspected_shift(by_hour: Ints) -> int:
    """The move of the working day that covers the most headlines, if it covers clearly more than no move."""
    if by_hour.sum() < _ENOUGH_TO_JUDGE_HOURS:
        return 0
    shifts = sorted(range(-11, 13), key=abs)
    covered = np.array([by_hour[(_NEWS_DAY + shift) % 24].sum() for shift in shifts]) / by_hour.sum()
    best = shifts[int(covered.argmax())]
    return best if abs(best) >= 2 and covered.max() - covered[0] >= _BETTER_FIT else 0


def _feed(days: pl.DataFrame, calendar: TradingCalendar) -> Feed:
    if days.is_empty():
        return Feed(None, None, 0, (), 0, 0, ())
    first, last = days.select(first=pl.col("day").min(), last=pl.col("day").max()).row(0)
    sessions = calendar.sessions.select("day").filter(pl.col("day").is_between(first, last)).with_row_index("line")
    daily = sessions.join(days.group_by("day").agg(pl.col("len").sum()), on="day", how="left", maintain_order="left")
    longest = daily.drop_nulls("len")["line"].diff().fill_null(1).to_numpy().max() - 1
    thin = daily.select((pl.col("len") < pl.col("len").median() / 10).sum()).item()
    line = pl.col("line")
    regular = (pl.len() >= _SILENT_DAYS) & (2 * pl.len() > line.max() - line.min())
    spans = (
        days.join(sessions, on="day")
        .group_by("ticker")
        .agg(silent=regular & (line.max() + _SILENT_DAYS < daily.height))
    )
    empty = tuple(daily.filter(pl.col("len").is_null())["day"])
    return Feed(first, last, daily.height, empty, int(longest), thin, tuple(spans.filter("silent")["ticker"].sort()))


def _survivorship(days: pl.DataFrame, returns: DailyReturns, feed: Feed) -> Survivorship:
    lives = returns.frame.group_by("ticker").agg(first=pl.col("day").min(), last=pl.col("day").max())
    tickers = days.select("ticker").unique().join(lives, on="ticker", how="left").sort("ticker")
    tickers = tickers.filter(pl.col("ticker") != MARKET_TICKER)
    slack = pl.duration(days=2 * _SLACK_DAYS)
    unpriced, ended, started = (
        tuple(tickers.filter(condition)["ticker"])
        for condition in (
            pl.col("first").is_null(),
            pl.col("last") + slack < pl.lit(feed.last, pl.Date),
            pl.col("first") - slack > pl.lit(feed.first, pl.Date),
        )
    )
    suspected = feed.trading_days >= 250 and tickers.height >= 30 and not ended
    return Survivorship(tickers.height, unpriced, ended, started, suspected)


def _prices(returns: DailyReturns) -> PriceChecks:
    flags = returns.flags.sort(
        "set_aside", pl.col("move").abs(), "ticker", "day", descending=[True, True, False, False]
    )
    set_aside = int(flags["set_aside"].sum())
    copies = returns.frame.select(((pl.col("raw") - pl.col("open_raw")).abs() < 1e-9).mean()).item()
    listed = tuple(flags.head(MAX_LISTED).to_dicts())
    counts = set_aside, flags.height - set_aside
    benchmarks = returns.benchmark, returns.open_benchmark
    return PriceChecks(returns.read, returns.dropped, *benchmarks, *counts, listed, (copies or 0) > 0.9)

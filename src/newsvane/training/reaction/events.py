"""Headlines and filings as events: whose they are, when they became public, and what they say."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Final, cast

import polars as pl

from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import CATEGORIES, UTC_TIME
from newsvane.sources.edgar.rows import is_form4
from newsvane.sources.edgar.timing import date_filings

EVENTS: Final = pl.Schema(
    {
        "position": pl.UInt32(),  # among the rows that the events were drawn from
        "ticker": pl.String(),
        "target": pl.String(),  # the company as the model reads it
        "time": pl.String(),  # the exchange's local time as the model reads it; only a date unless `timed`
        "title": pl.String(),
        "content": pl.String(),
        "category": pl.String(),
        "earliest": UTC_TIME,
        "latest": UTC_TIME,
        "timed": pl.Boolean(),
        "events": pl.UInt32(),  # how many events the row stands for
    }
)
FAILED: Final = "labelling failed"
# More than fill the default 1,024 tokens.
_MOST_HEADLINES: Final = 100
_SEPARATOR: Final = " | "


@dataclass(frozen=True)
class Events:
    """The events among some rows, in order of ticker and time."""

    kind: str
    frame: pl.DataFrame
    reasons: pl.Series
    """For each of the rows, why it is no event; null when it is one."""
    added: int = 0
    """How many of the rows the gate added by re-routing."""
    skipped: dict[str, int] = field(default_factory=dict)
    """Records that a reader left out before these rows, by reason."""
    unreadable: list[str] = field(default_factory=list)
    """A sentence for each file that could not be read."""


def news_events(mentions: pl.DataFrame, exchange: str) -> Events:
    """The catalysts that are not repeats, among the gate's rows with their labels beside them."""
    reasons = _first_reason(
        mentions,
        {
            FAILED: pl.col("status") == "failed",
            "not relevant": pl.col("status") == "dropped",
            "not a catalyst": pl.col("label") == "neutral",
            "repeat": pl.col("repeat_of").is_not_null(),
            "undated": pl.col("published").is_null(),
        },
    )
    return replace(story_events(mentions, exchange, reasons), added=int(mentions["added"].sum()))


def story_events(stories: pl.DataFrame, exchange: str, reasons: pl.Series | None = None) -> Events:
    """Headlines taken as they are: `ticker`, `name`, `headline`, `category`, `published` and `precision`."""
    if reasons is None:
        reasons = _first_reason(stories, {"undated": pl.col("published").is_null()})
    name, ticker = pl.col("name").fill_null(pl.col("ticker")), pl.col("ticker")
    rows = stories.with_columns(
        target=pl.when(name.str.to_uppercase() == ticker).then(name).otherwise(pl.format("{} ({})", name, ticker)),
        title=pl.col("headline").fill_null(""),
        content=pl.lit(""),
        category=pl.col("category").cast(pl.String).fill_null("none"),
        earliest="published",
        timed=pl.col("precision") == "exact",
    )
    # A bare date puts a headline in that day's session, as it does in the audit.
    return _events("news", rows, reasons, exchange, last_moment=timedelta(microseconds=-1))


def filing_events(filings: pl.DataFrame, exchange: str) -> Events:
    """Reports from `FILINGS` rows. The ticker stays out of the text, since today's symbol may not have been theirs."""
    rows = date_filings(filings).with_columns(
        target=pl.col("company").fill_null(""),
        title=pl.coalesce("title", "form"),
        content=pl.col("text").fill_null(""),
        category=pl.col("form").str.strip_suffix("/A"),
        earliest="accepted_earliest",
        timed=~pl.col("time_uncertain") & pl.col("accepted").is_not_null(),
    )
    faults = {"Form 4": is_form4, "no ticker": pl.col("ticker").is_null(), "undated": pl.col("published").is_null()}
    # A filing with only a date may well have come after that day's close.
    return _events("filings", rows, _first_reason(rows, faults), exchange, last_moment=timedelta(0))


def days_so_far(events: pl.DataFrame) -> pl.DataFrame:
    """Each event joined with the earlier ones of its `ticker` and `day`, as one example dated by the first.

    The first headline is the title and the others are the content. The category is the first in `CATEGORIES`.
    """
    day = ("ticker", "day")
    rank = pl.col("category").replace_strict(CATEGORIES, range(len(CATEGORIES)), default=len(CATEGORIES) - 1)
    number = pl.int_range(1, pl.len() + 1, dtype=pl.UInt32)
    rows = events.with_columns(events=number.over(day), rank=rank)
    joined = pl.col("title").slice(1, _MOST_HEADLINES - 1).str.join(_SEPARATOR).over(day)
    added = (pl.col("title").str.len_chars() + len(_SEPARATOR)) * pl.col("events").is_between(2, _MOST_HEADLINES)
    return rows.with_columns(
        pl.col("target", "time", "title", "earliest").first().over(day),
        content=joined.str.head((added.cum_sum().over(day).cast(pl.Int64) - len(_SEPARATOR)).clip(0)),
        category=pl.lit(pl.Series(CATEGORIES)).gather(pl.col("rank").cum_min().over(day)),
        latest=pl.col("latest").cum_max().over(day),
        timed=pl.col("timed").cum_min().over(day),
    ).select(*EVENTS, "day")


def _first_reason(rows: pl.DataFrame, faults: dict[str, pl.Expr]) -> pl.Series:
    reasons = [pl.when(fault).then(pl.lit(reason)) for reason, fault in faults.items()]
    return rows.select(reason=pl.coalesce(reasons)).to_series()


def _events(kind: str, rows: pl.DataFrame, reasons: pl.Series, exchange: str, last_moment: timedelta) -> Events:
    """A row with only a date spans its session, from the open to `last_moment` after the close."""
    rows = rows.with_columns(position=pl.int_range(pl.len(), dtype=pl.UInt32)).filter(reasons.is_null())
    if rows.is_empty():
        return Events(kind, EVENTS.to_frame(), reasons)
    first, last = (cast(datetime, bound).date() for bound in (rows["published"].min(), rows["published"].max()))
    calendar = TradingCalendar.covering(first, last, exchange)
    days = calendar.place(rows.select("published", "precision"))
    session = days.join(calendar.sessions, on="day", how="left", maintain_order="left")
    exact = pl.col("precision") == "exact"
    local = pl.col("earliest").dt.convert_time_zone(calendar.zone)
    events = rows.with_columns(
        time=pl.when("timed")
        .then(local.dt.to_string("%Y-%m-%d %H:%M"))
        .otherwise(pl.when(exact).then(local.dt.date()).otherwise(pl.col("published").dt.date()).cast(pl.String)),
        earliest=pl.when(exact).then("earliest").otherwise(session["open"]),
        latest=pl.when(exact).then("published").otherwise(session["close"] + last_moment),
        events=pl.lit(1, pl.UInt32),
    )
    return Events(kind, events.select(*EVENTS).sort("ticker", "earliest", "title", "position"), reasons)

"""Sorts a day's headlines into the sections of the brief. Every new headline lands in exactly one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import cast
from zoneinfo import ZoneInfo

import polars as pl

from newsvane.core.calendar import DEFAULT_EXCHANGE, TradingCalendar
from newsvane.core.schemas import UTC_TIME, conform
from newsvane.core.universe import Universe
from newsvane.labelers.pipeline import NOT_RELEVANT
from newsvane.reports.brief.moves import Moves
from newsvane.reports.brief.writing import Brief

FAILED_FETCH = "failed"
RETOLD = "re-telling of a story listed here"
TOLD_BEFORE = "re-telling of an earlier day's story"
_ANALYST_WEIGHT = 0.6
_CATEGORY_REASONS = {
    "quantitative": "a reported figure, against expectations or the prior period",
    "event": "a material action or decision",
    "analyst": "a broker's new rating or price target",
}
_SMALLEST_LARGE_MOVE = 0.02
_FETCHES = pl.Schema(dict.fromkeys(("kind", "source", "ticker", "status", "reason"), pl.String))
_NOTICES = pl.Schema({"ticker": pl.String(), "time": UTC_TIME, "title": pl.String(), "url": pl.String()})
_HEADLINE = ("ticker", "name", "headline", "publisher", "link", "published", "precision", "reason")
_MOVE = ("move", "excess", "volatilities", "spark")


@dataclass(frozen=True)
class Edition:
    """Which brief to build. With the defaults, it covers the 24 hours to the last headline or its session's close."""

    day: date | None = None
    cutoff: datetime | None = None
    since: datetime | None = None
    labeler: str = "impact"
    exchange: str = DEFAULT_EXCHANGE
    top: int = 15
    large_move: float = 3.0
    fetches: pl.DataFrame | None = None
    """The latest `status` and `reason` by `kind`, `source` and `ticker`; None when the headlines came from a file."""
    filings: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_NOTICES))
    insider_trades: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_NOTICES))
    notes: tuple[str, ...] = ()


def build_brief(
    mentions: pl.DataFrame,
    prices: pl.DataFrame,
    universe: Universe,
    edition: Edition | None = None,
    score: Callable[[pl.DataFrame], pl.Series] | None = None,
) -> Brief:
    """From the gate's rows with their repeats and labels. A `new` column marks this edition's; the rest are context.

    `score` gives stories their probability of impact, which then ranks them.
    """
    edition = edition or Edition()
    latest = edition.cutoff or cast(datetime | None, mentions["published"].max()) or datetime.now(UTC)
    calendar = TradingCalendar.covering(latest.date(), latest.date(), edition.exchange)
    under_way = calendar.sessions.filter(pl.col("open") <= latest)["close"][-1]
    cutoff = edition.cutoff or max(latest, under_way)
    day = edition.day or cutoff.astimezone(ZoneInfo(calendar.zone)).date()
    if "new" not in mentions.columns:
        mentions = mentions.with_columns(new=pl.col("published") > cutoff - timedelta(days=1))
    oldest = cast(datetime | None, mentions["published"].min()) or cutoff
    rows = _sectioned(TradingCalendar.covering(oldest.date(), cutoff.date(), edition.exchange).place(mentions))
    new = rows.filter("new")

    closed = calendar.sessions.filter(pl.col("close") <= cutoff)["day"][-1]
    moves = Moves.of(prices.filter(pl.col("date") <= closed), universe, edition.exchange)
    fetches = conform(pl.DataFrame(schema=_FETCHES) if edition.fetches is None else edition.fetches, _FETCHES)
    tickers = _ticker_states(new, universe, day, fetches, collected=edition.fetches is not None)
    stories = moves.since(_ranked(_section(new, "stories"), score)).join(
        moves.sparks(), on="ticker", how="left", maintain_order="left"
    )
    return Brief(
        day=day,
        cutoff=cutoff,
        since=edition.since,
        zone=calendar.zone,
        labeler=edition.labeler,
        benchmark=moves.benchmark,
        prices_to=moves.last_day,
        top=edition.top,
        notes=[*edition.notes, *_price_notes(moves, closed)],
        health=_health(fetches),
        problems=fetches.filter(pl.col("reason").is_not_null())
        .select(*_FETCHES)
        .sort("status", "ticker", "kind", "source"),
        stories=stories.select(*_HEADLINE, "label", "category", "confidence", "p_impact", "retellings", "day", *_MOVE),
        filings=edition.filings,
        insider_trades=edition.insider_trades,
        large_moves=_unexplained(moves, rows, tickers, edition.large_move),
        tickers=tickers,
        routine=_section(new, "routine").select(*_HEADLINE, "retellings"),
        unlabelled=_section(new, "unlabelled").select(_HEADLINE),
        filtered=_section(new, "filtered").select(*_HEADLINE, "rerouted_to"),
    )


def _sectioned(rows: pl.DataFrame) -> pl.DataFrame:
    """A story is new only if every telling of it is, since the first copy may arrive after a later one."""
    rows = conform(rows, pl.Schema({"publisher": pl.String, "link": pl.String}))
    story = ("ticker", pl.coalesce("repeat_of", "row"))
    told_before = pl.col("passed") & (~pl.col("new") & (pl.col("status") != "failed")).any().over(*story)
    repeat = pl.when(told_before).then(pl.lit(TOLD_BEFORE)).when(pl.col("repeat_of").is_not_null()).then(pl.lit(RETOLD))
    # Filtered rows are grouped by reason, so a labeler's free text gives way to one phrase.
    set_aside = pl.when(pl.col("passed") & (pl.col("status") == "dropped")).then(pl.lit(NOT_RELEVANT))
    return rows.with_columns(
        retellings=pl.len().over(*story).cast(pl.Int64) - 1,
        # That a headline names the company is no reason for its label.
        reason=pl.coalesce(
            repeat, set_aside, pl.when(~pl.col("passed") | (pl.col("reason") != pl.col("gate_reason"))).then("reason")
        ),
        section=pl.when(repeat.is_not_null() | (pl.col("status") == "dropped"))
        .then(pl.lit("filtered"))
        .when(pl.col("status") == "failed")
        .then(pl.lit("unlabelled"))
        .when(pl.col("label") == "neutral")
        .then(pl.lit("routine"))
        .otherwise(pl.lit("stories")),
    )


def _section(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    return rows.filter(pl.col("section") == name).sort("ticker", "published", "headline", "publisher")


def _ranked(stories: pl.DataFrame, score: Callable[[pl.DataFrame], pl.Series] | None) -> pl.DataFrame:
    """Without a model: the labeler's certainty, more for a story that many retell and less for a broker's note.

    A company's second story counts half and its third a third, so that one earnings day cannot fill the page.
    """
    certainty = pl.coalesce(pl.col("p_positive") + pl.col("p_negative"), "confidence", 1.0)
    weight = pl.when(pl.col("category") == "analyst").then(_ANALYST_WEIGHT).otherwise(1.0)
    stories = stories.with_columns(
        merit=certainty * weight * (1 + pl.col("retellings").log1p() / 2),
        p_impact=score(stories) if score and stories.height else pl.lit(None, pl.Float64),
        reason=pl.coalesce("reason", pl.col("category").replace_strict(_CATEGORY_REASONS, default=None)),
    )
    merit = pl.col("merit") / pl.col("merit").rank("ordinal", descending=True).over("ticker")
    return stories.sort("p_impact", merit, "published", descending=True, nulls_last=True, maintain_order=True)


def _ticker_states(
    new: pl.DataFrame, universe: Universe, day: date, fetches: pl.DataFrame, collected: bool
) -> pl.DataFrame:
    """Each listed ticker's `state`. Silence is "no news" only when every source was heard."""
    listed = universe.frame().filter(
        (pl.col("valid_from") <= day).fill_null(True), (pl.col("valid_to") >= day).fill_null(True)
    )
    section, label = pl.col("section"), pl.col("label")
    counted = section.is_in(["stories", "routine"])
    heard = new.group_by("ticker").agg(
        stories=(section == "stories").sum(),
        routine=(section == "routine").sum(),
        unlabelled=(section == "unlabelled").sum(),
        sentiment_ratio=((label == "positive").cast(pl.Int8) - (label == "negative").cast(pl.Int8))
        .filter(counted)
        .mean(),
    )
    news = fetches.filter(pl.col("kind") == "news").sort("source")
    failure = pl.format("{}: {}", "source", "reason").filter(pl.col("status") == FAILED_FETCH).first()
    asked = news.group_by("ticker").agg(reason=failure, asked=pl.lit(True))
    rows = listed.select("ticker", "name").unique("ticker", keep="last").join(heard, on="ticker", how="left")
    rows = rows.join(asked, on="ticker", how="left").with_columns(
        pl.col("stories", "routine", "unlabelled").fill_null(0)
    )
    unasked = pl.col("asked").is_null() & collected
    reason = pl.coalesce("reason", pl.when(unasked).then(pl.lit("no source was asked")))
    state = (
        pl.when(pl.col("reason").is_not_null())
        .then(pl.lit("not fetched"))
        .when(pl.col("stories") + pl.col("routine") > 0)
        .then(pl.lit("news"))
        .when(pl.col("unlabelled") > 0)
        .then(pl.lit("not labelled"))
        .when(unasked)
        .then(pl.lit("not fetched"))
        .otherwise(pl.lit("no news"))
    )
    return (
        rows.with_columns(state=state, reason=pl.when(state == "not fetched").then(reason)).drop("asked").sort("ticker")
    )


def _unexplained(moves: Moves, rows: pl.DataFrame, tickers: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """The last day's large moves that no material headline since the open before accounts for."""
    material = rows.filter(
        pl.col("label").is_in(["positive", "negative"]), pl.col("tradable_day") >= pl.lit(moves.last_day, pl.Date)
    )
    size = pl.col("volatilities").abs()
    large = moves.latest().filter(size >= threshold, pl.col("excess").abs() >= _SMALLEST_LARGE_MOVE)
    large = large.join(material, on="ticker", how="anti").join(tickers, on="ticker").join(moves.sparks(), on="ticker")
    return large.sort(-size, "ticker").select("ticker", "name", "state", "routine", "day", *_MOVE)


def _health(fetches: pl.DataFrame) -> pl.DataFrame:
    status = pl.col("status")
    return (
        fetches.group_by("kind", "source")
        .agg(
            asked=pl.len(),
            not_fetched=(status == FAILED_FETCH).sum(),
            cut_off=(status == "cut off").sum(),
            unlisted=(status == "unlisted").sum(),
        )
        .sort(pl.col("kind") != "news", pl.col("kind") != "prices", "kind", "source")
    )


def _price_notes(moves: Moves, closed: date) -> list[str]:
    last_day, latest = moves.last_day, moves.latest()
    if last_day is None:
        return ["There are no recent prices, so no moves are shown."]
    notes = [f"Prices stop at {last_day}; the market last closed on {closed}."] if last_day < closed else []
    if latest["move"].count() and not latest["excess"].count():
        notes.append(f"The benchmark has no return for {last_day}, so no move can be measured against it.")
    return notes

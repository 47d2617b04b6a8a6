"""Reads from the store what a day's brief needs, as it stood at that day's cut-off."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path

import polars as pl

from newsvane.core.calendar import TradingCalendar
from newsvane.gate import repeats
from newsvane.project.brief_filings import brief_filings
from newsvane.project.brief_ranking import ranked_brief
from newsvane.project.fetch_log import FAILED
from newsvane.project.mentions import labelled_mentions
from newsvane.project.price_history import joined_prices
from newsvane.project.runs import Run, last_run, recorded_universe
from newsvane.project.settings import DEFAULT_LABELER
from newsvane.project.store import Store
from newsvane.project.tables import FETCHES, MENTIONS, PRICES
from newsvane.reports.brief import Brief, Edition, write_brief
from newsvane.sources.protocol import DAY, midnight

_STILL_NEWS = 4 * DAY  # how long before the previous brief a late arrival may have been published
_PRICE_HISTORY = 75 * DAY


def publish(folder: Path, brief: Brief) -> Path:
    """Write the day's files under `briefs/`, and the same as `brief.*`, which is always the latest."""
    return write_brief(brief, folder / "briefs" / str(brief.day), folder / "brief")


def brief_of_run(folder: Path, store: Store, run: Run) -> tuple[Brief, list[str]]:
    """What arrived since the last run of an earlier day, and any problem met in ranking it."""
    earlier = last_run(store, pl.col("command") == "run", pl.col("day") < run.day)
    since, universe = earlier.cutoff if earlier else None, recorded_universe(store, run.universe_id)
    fetches = store.scan(FETCHES, run.cutoff).filter(pl.col("command") == "run", _after(FETCHES.stamp, since)).collect()
    latest = fetches.sort(FETCHES.stamp).unique(["kind", "source", "ticker"], keep="last")
    # An archive that ends in the past is briefed on its own last days.
    published = store.scan(MENTIONS, run.cutoff).select("published").filter(pl.col("published") <= run.cutoff + DAY)
    newest = published.max().collect().item() or run.cutoff
    oldest = min(since or newest, newest) - _STILL_NEWS

    period = (oldest - 2 * repeats.WINDOW, run.cutoff + DAY)
    mentions = labelled_mentions(store, universe, shown_labeler(run), period, run.cutoff).collect()
    arrived = _after("first_seen", since) | _after("first_labelled", since).fill_null(False)
    mentions = mentions.with_columns(new=arrived & (pl.col("published") >= oldest))
    filings, trades = brief_filings(store, since, run.cutoff)
    notes = _stale_note(store.scan(MENTIONS, run.cutoff).filter(_after("stored_at", since)), oldest)
    edition = replace(_edition(run), since=since, fetches=latest, filings=filings, insider_trades=trades, notes=notes)
    prices = store.scan(PRICES, run.cutoff).filter(pl.col("date") >= (oldest - _PRICE_HISTORY).date())
    return ranked_brief(folder, store, run, mentions, joined_prices(prices), edition)


def brief_by_publication(folder: Path, store: Store, run: Run, day: date) -> tuple[Brief, list[str]]:
    """For a day without a run: what was published on it, from everything that is stored now."""
    zone = TradingCalendar.covering(day, day, run.settings.exchange).zone
    start, end = (
        pl.Series([day, day + DAY]).cast(pl.Datetime("us")).dt.replace_time_zone(zone).dt.convert_time_zone("UTC")
    )
    universe = recorded_universe(store, run.universe_id)
    period = (start - 2 * repeats.WINDOW, end + DAY)
    mentions = labelled_mentions(store, universe, shown_labeler(run), period).collect()
    exact, published = pl.col("precision") == "exact", pl.col("published")
    mentions = mentions.filter(pl.when(exact).then(published < end).otherwise(published <= midnight(day)))
    mentions = mentions.with_columns(new=pl.when(exact).then(published >= start).otherwise(published == midnight(day)))
    prices = store.scan(PRICES).filter(pl.col("date").is_between(day - _PRICE_HISTORY, day))
    note = "No run took place on this day. This brief was made afterwards, from the headlines published on it."
    noon = midnight(day) + DAY / 2
    covering = store.scan(FETCHES).filter(pl.col("kind") == "news", pl.col("start") <= noon, pl.col("end") > noon)
    best = covering.sort(pl.col("status") != FAILED, FETCHES.stamp).unique(["source", "ticker"], keep="last").collect()
    edition = replace(_edition(run), day=day, cutoff=end - timedelta(minutes=1), fetches=best, notes=(note,))
    return ranked_brief(folder, store, run, mentions, joined_prices(prices), edition)


def shown_labeler(run: Run) -> tuple[str, str | None]:
    shown = (entry for entry in run.labelers.items() if run.settings.is_shown(entry[0]))
    return next(shown, (DEFAULT_LABELER, None))


def _edition(run: Run) -> Edition:
    options = run.settings.brief
    return Edition(
        day=run.day,
        cutoff=run.cutoff,
        labeler=shown_labeler(run)[0],
        exchange=run.settings.exchange,
        top=options.stories,
        large_move=options.large_move,
    )


def _stale_note(arrivals: pl.LazyFrame, oldest: datetime) -> tuple[str, ...]:
    stale = arrivals.filter(pl.col("published") < oldest).select(pl.len()).collect().item()
    return (f"Headlines stored but too old to list, from before {oldest:%Y-%m-%d}: {stale:,}.",) if stale else ()


def _after(column: str, since: datetime | None) -> pl.Expr:
    return pl.col(column).is_not_null() if since is None else pl.col(column) > since

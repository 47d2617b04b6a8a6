"""Whether insider flow leads, lags or confirms returns and the news signal, by the audit's own statistics."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats
from newsvane.core.calendar import TradingCalendar
from newsvane.core.schemas import tally
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.measures import Measured, spread
from newsvane.evidence.signal import Signal
from newsvane.evidence.statistics import SPREAD, spread_from_sums
from newsvane.evidence.verdict import Verdict, judge, shortfall
from newsvane.returns.daily import HORIZONS, DailyReturns
from newsvane.sources.edgar.timing import place_filings
from newsvane.studies.insider_series import daily_flow

REACH: Final = 5
# Trading days from the day on which a form became public.
WINDOWS: Final = {"before": (-REACH, -1), "same day": (0, 0), "after": (1, REACH), "around": (-REACH, REACH)}
# The windows of neighbouring days overlap, so the jackknife leaves out this many trading days at a time.
BLOCK_DAYS: Final = 2 * REACH
# A lead, a lag and agreement are three chances of a false verdict, so they share the 5% (Bonferroni).
LOOK_P: Final = 0.05 / 3


@dataclass(frozen=True)
class NewsRelation:
    """The news signal near insiders' purchases less that near their sales, each from its ticker's own mean."""

    verdict: str
    """leads, lags, confirms, contradicts, nothing or insufficient."""
    spreads: dict[str, Estimate]
    """By window, and "after less before". Their `days` count blocks."""
    reason: str | None = None


@dataclass(frozen=True)
class InsiderStudy:
    """`read` transactions are `used` or `dropped`, by reason. A test is None when its input was not given."""

    read: int
    used: int
    dropped: dict[str, int]
    series: pl.DataFrame
    returns: Verdict | None
    spreads: tuple[Measured, ...]
    news: NewsRelation | None


def study_insiders(
    marked: pl.DataFrame,
    calendar: TradingCalendar,
    returns: DailyReturns | None = None,
    news: pl.DataFrame | None = None,
    planned: bool = False,
) -> InsiderStudy:
    """Test trades that `mark_trades` has marked. `news` has `ticker`, `published`, `precision` and `value`."""
    rows = _placed(marked, calendar, planned)
    used = rows.filter(pl.col("reason").is_null())
    dropped = tally(rows["reason"])
    series = daily_flow(used)
    verdict, spreads = _against_returns(used, returns) if returns and used.height else (None, ())
    relation = None if news is None else relate_to_news(series, calendar.place(news), calendar)
    return InsiderStudy(rows.height, used.height, dropped, series, verdict, spreads, relation)


def _placed(marked: pl.DataFrame, calendar: TradingCalendar, planned: bool) -> pl.DataFrame:
    rows = place_filings(marked, calendar)
    # A Form 4 is dated the day on which it was accepted, so a bare date serves as a headline's does.
    by_date = calendar.place(rows.select("published", "precision"))["day"]
    rows = rows.with_columns(day=pl.when(pl.col("precision") == "date").then(by_date).otherwise("day"))
    reason = (
        pl.when(pl.col("excluded").is_not_null())
        .then("excluded")
        .when(pl.col("planned") & (not planned))
        .then(pl.lit("planned under Rule 10b5-1"))
        .when(pl.col("ticker").is_null())
        .then(pl.lit("issuer has no ticker"))
        .when(pl.col("published").is_null())
        .then(pl.lit("undated"))
        .when(pl.col("day").is_null())
        .then(pl.lit("time uncertain across a close"))
    )
    return rows.with_columns(reason=reason)


def _against_returns(used: pl.DataFrame, returns: DailyReturns) -> tuple[Verdict, tuple[Measured, ...]]:
    """A form is one vote for each of its directions, however many price steps a broker split the order into."""
    votes = used.unique(["accession", "kind"]).select(
        "ticker", "published", "precision", value=pl.when(pl.col("kind") == "purchase").then(1.0).otherwise(-1.0)
    )
    signal = Signal.from_news("insider flow", votes, returns)
    return judge(signal), tuple(spread(signal, horizon) for horizon in HORIZONS)


def relate_to_news(series: pl.DataFrame, placed_news: pl.DataFrame, calendar: TradingCalendar) -> NewsRelation:
    """The first that holds: leads, lags, confirms or contradicts.

    The tone of news lasts for weeks, so a lead must also stand against the days before, and a lag against those after.
    """
    sessions = calendar.sessions.select("day", session=pl.int_range(pl.len()))
    tone = placed_news.group_by("ticker", "day").agg(pl.col("value").mean()).join(sessions, on="day")
    tone = tone.select("ticker", "session", tone=pl.col("value") - pl.col("value").mean().over("ticker"))
    flow = series.join(sessions, on="day", maintain_order="left").select("ticker", "session", "flow_ratio")
    near = np.column_stack([_tone_at(flow, tone, offset) for offset in range(-REACH, REACH + 1)])
    block = flow["session"].to_numpy() // BLOCK_DAYS
    rows = {
        name: (flow["flow_ratio"], _known_mean(near[:, first + REACH : last + REACH + 1]), block)
        for name, (first, last) in WINDOWS.items()
    }
    spreads = {name: spread_from_sums(SPREAD.sums(*sample)) for name, sample in rows.items()}
    if lacking := shortfall(SPREAD.sums(*rows["around"])):
        reason = lacking.replace("a return", "news").replace(" days ", f" blocks of {BLOCK_DAYS} days ")
        return NewsRelation("insufficient", spreads, reason.replace("effective days", "effective blocks"))
    spreads["after less before"] = SPREAD.difference(rows["after"], rows["before"])
    return NewsRelation(_decide(spreads), spreads)


def _tone_at(flow: pl.DataFrame, tone: pl.DataFrame, offset: int) -> pl.Series:
    moved = flow.with_columns(pl.col("session") + offset)
    return moved.join(tone, on=["ticker", "session"], how="left", maintain_order="left")["tone"]


def _known_mean(values: Floats) -> Floats:
    """Each line's mean over the days that had news: a day without any is not a neutral day."""
    known = np.isfinite(values).sum(axis=1)
    return np.asarray(np.nansum(values, axis=1) / np.where(known > 0, known, np.nan))


def _decide(spreads: dict[str, Estimate]) -> str:
    sides = {name: estimate.side if estimate.p < LOOK_P else 0 for name, estimate in spreads.items()}
    gap = sides["after less before"]
    if gap and gap == sides["after"]:
        return "leads"
    if gap and gap == -sides["before"]:
        return "lags"
    return {1: "confirms", -1: "contradicts", 0: "nothing"}[sides["around"]]

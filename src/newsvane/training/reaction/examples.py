"""Events with their market features and targets, split in time, with every row accounted for."""

from dataclasses import dataclass
from datetime import date
from typing import Final, cast

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats
from newsvane.core.calendar import TradingCalendar
from newsvane.core.errors import InputError
from newsvane.returns.history import Market
from newsvane.returns.reactions import HORIZONS, INTRADAY_MINUTES, ONE_DAY, Reactions
from newsvane.training.reaction.events import EVENTS, FAILED, Events, days_so_far
from newsvane.training.reaction.settings import ReactionSettings

TASKS: Final = ("impact", "direction", "magnitude")
SPLITS: Final = ("train", "validation", "test")
USABLE: Final = "usable"

_SPLIT_AT: Final = (0.70, 0.85)
_ONE_DAY_COLUMNS: Final = ("daily_close", f"abnormal_{ONE_DAY}", f"scaled_{ONE_DAY}", f"masked_{ONE_DAY}")
_MERGED: Final = "part of its ticker-day's example"


@dataclass(frozen=True)
class Funnel:
    """From the rows read to the targets that survive."""

    read: int
    added: int
    """By re-routing. `read` and `added` together equal `events` and `dropped` together."""
    dropped: dict[str, int]
    failed: int
    """Those of the dropped that could not be read or labelled."""
    unreadable: list[str]
    events: int
    targets: dict[str, dict[str, int]]
    """By horizon, how many are usable and how many are masked, by reason. For news, `1d` counts ticker-days."""
    from_daily_closes: int
    """Usable one-day targets that come from daily closes and not from minute bars."""
    unmerged_one_day: int | None
    """For news, the one-day targets that would survive if each event stood alone."""


@dataclass(frozen=True)
class Examples:
    """`frame` has the columns of `EVENTS`, `Reactions.inputs` and `Reactions.targets`."""

    kind: str
    frame: pl.DataFrame
    funnel: Funnel


def build_examples(events: Events, market: Market, prior_move_limit: float) -> Examples:
    """One example for each event, and for news one more for each ticker-day with several."""
    dropped = _counts(events.reasons.drop_nulls()) | events.skipped
    if events.unreadable:
        dropped["unreadable file"] = len(events.unreadable)
    if events.frame.is_empty():
        raise InputError(f"There are no events to learn from{_because(dropped)}.")
    if not market.holds(market.benchmark):
        raise InputError(
            f"Reactions are measured against {market.benchmark}, which the prices lack."
            " Add its prices, or name another ticker with --benchmark."
        )
    frame = one_day = alone = _measured(events.frame, market, prior_move_limit)
    if events.kind == "news":
        whole_days = days_so_far(alone).unique(["ticker", "day"], keep="last", maintain_order=True)
        one_day = _measured(whole_days.select(*EVENTS), market, prior_move_limit)
        frame = _side_by_side(alone, one_day)
    outcomes = {horizon: (one_day if horizon == ONE_DAY else alone)[f"masked_{horizon}"] for horizon in HORIZONS}
    funnel = Funnel(
        read=alone.height + sum(dropped.values()) - events.added,
        added=events.added,
        dropped=dropped,
        failed=dropped.get(FAILED, 0) + len(events.unreadable),
        unreadable=events.unreadable,
        events=alone.height,
        targets={horizon: {USABLE: 0} | _counts(masks.fill_null(USABLE)) for horizon, masks in outcomes.items()},
        from_daily_closes=one_day.filter("daily_close")[f"masked_{ONE_DAY}"].null_count(),
        unmerged_one_day=alone[f"masked_{ONE_DAY}"].null_count() if events.kind == "news" else None,
    )
    return Examples(events.kind, frame.sort("earliest", "ticker", "events", "title", "position"), funnel)


def split_in_time(examples: Examples, settings: ReactionSettings, exchange: str) -> pl.DataFrame:
    """The examples that have a target, with `split`: one of `SPLITS`, or "gap" in the days before the next begins."""
    rows = examples.frame.filter(pl.any_horizontal(pl.col("^scaled_.*$").is_not_null()))
    if rows.is_empty():
        raise InputError(f"No event has a target. At one day{_because(examples.funnel.targets[ONE_DAY])}.")
    days = rows["day"]
    chosen = (settings.validation_from, settings.test_from)
    starts = [day or days[int(share * len(days))] for day, share in zip(chosen, _SPLIT_AT, strict=True)]
    sessions = TradingCalendar.covering(cast(date, days.min()), cast(date, days.max()), exchange).sessions["day"]
    session = sessions.search_sorted(days).to_numpy().astype(np.int64)
    validation, test = (int(sessions.search_sorted(start)) for start in starts)
    bounds = [session >= test, session >= test - settings.gap, session >= validation]
    part = np.select([*bounds, session >= validation - settings.gap], ["test", "gap", "validation", "gap"], "train")
    if empty := [split for split in SPLITS if split not in part]:
        raise InputError(
            f"The {rows.height:,} examples from {days[0]} to {days[-1]} leave no {' or '.join(empty)} rows."
            " Give a longer period, or other dates with --validation-from and --test-from."
        )
    return rows.with_columns(split=part)


def task_targets(rows: pl.DataFrame, settings: ReactionSettings) -> Floats:
    """Targets by example, horizon and task, NaN where masked. Magnitude is log(1 + |scaled move|)."""
    scaled = rows.select(f"scaled_{horizon}" for horizon in HORIZONS).to_numpy()
    large = np.abs(scaled) >= settings.impact_threshold
    at_opening = rows["opening"].to_numpy()[:, None] & (not settings.keep_opening)
    impact = np.where(np.isnan(scaled) | at_opening, np.nan, large)
    return np.stack([impact, np.where(large, scaled > 0, np.nan), np.log1p(np.abs(scaled))], axis=-1)


def _measured(events: pl.DataFrame, market: Market, prior_move_limit: float) -> pl.DataFrame:
    reactions = Reactions(events, market)
    return events.hstack(reactions.inputs()).hstack(reactions.targets(prior_move_limit))


def _side_by_side(alone: pl.DataFrame, whole_days: pl.DataFrame) -> pl.DataFrame:
    """Single events carry the intraday targets and ticker-days the one-day target. A day's only event has both."""
    only = whole_days.filter(pl.col("events") == 1).select("position", *_ONE_DAY_COLUMNS)
    singles = alone.drop(_ONE_DAY_COLUMNS).join(only, on="position", how="left")
    several = whole_days.filter(pl.col("events") > 1).drop(
        f"{column}_{horizon}" for column in ("abnormal", "scaled", "masked") for horizon in INTRADAY_MINUTES
    )
    merged = pl.when(pl.col("daily_close").is_null()).then(pl.lit(_MERGED)).otherwise(f"masked_{ONE_DAY}")
    parts = (
        singles.with_columns(merged.alias(f"masked_{ONE_DAY}")),
        several.with_columns(pl.lit("a whole ticker-day").alias(f"masked_{horizon}") for horizon in INTRADAY_MINUTES),
    )
    return pl.concat(parts, how="diagonal").select(alone.columns)


def _counts(values: pl.Series) -> dict[str, int]:
    counted = values.alias("value").value_counts().sort("count", "value", descending=[True, False])
    return dict(counted.iter_rows())


def _because(counts: dict[str, int]) -> str:
    listed = ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
    return f": {listed}" if listed else ""

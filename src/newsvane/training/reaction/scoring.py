"""Applies a trained model to new events. A row's forecast reads nothing that came after that row."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from newsvane.core.errors import require_extra
from newsvane.returns.history import Market
from newsvane.returns.reactions import ONE_DAY, Reactions
from newsvane.training.reaction.events import EVENTS, Events, days_so_far, filing_events, story_events

if TYPE_CHECKING:
    from newsvane.training.reaction.model import ReactionModel


def load_model(folder: Path) -> ReactionModel:
    require_extra("train", "A reaction model")
    from newsvane.training.reaction.model import ReactionModel

    return ReactionModel.load(folder)


def forecast(model: ReactionModel, events: Events, market: Market, whole_day: bool = True) -> pl.DataFrame:
    """`day`, `market_known`, `in_sample` and the model's outputs for each row that the events came from.

    With `whole_day`, a headline's one-day forecast also reads the earlier catalysts of its ticker-day, as in training.
    """
    if not model.card.minute_bars:
        market = replace(market, bars=None)  # their features would meet weights that were never trained
    rows = _with_inputs(events.frame, market)
    outputs = model.predict(rows)
    if whole_day and events.kind == "news" and ONE_DAY in model.card.horizons:
        days = days_so_far(rows)
        later = (days["events"] > 1).arg_true()
        joint = model.predict(_with_inputs(days[later].select(*EVENTS), market)).select(pl.col(f"^.*_{ONE_DAY}$"))
        outputs = outputs.with_columns(outputs[column.name].scatter(later, column) for column in joint)
    facts = rows.select(
        "position",
        "day",
        market_known=pl.col("volatility").is_not_null(),
        in_sample=pl.col("day") <= model.card.seen_until,
    )
    everyone = events.reasons.to_frame().with_row_index("position").select("position")
    return everyone.join(facts.hstack(outputs), on="position", how="left", maintain_order="left").drop("position")


def score_impact(
    folder: Path, stories: pl.DataFrame, prices: pl.DataFrame, exchange: str, bars: pl.DataFrame | None = None
) -> pl.Series:
    """Each headline's own probability of impact at the model's longest horizon; null from a model of filings."""
    return _impact(folder, story_events(stories, exchange), prices, exchange, bars)


def score_filings(
    folder: Path, filings: pl.DataFrame, prices: pl.DataFrame, exchange: str, bars: pl.DataFrame | None = None
) -> pl.Series:
    """The same for `FILINGS` rows; null from a model of news."""
    return _impact(folder, filing_events(filings, exchange), prices, exchange, bars)


def _impact(folder: Path, events: Events, prices: pl.DataFrame, exchange: str, bars: pl.DataFrame | None) -> pl.Series:
    require_extra("train", "A reaction model")
    from newsvane.training.reaction.model import read_card

    if read_card(folder).kind != events.kind:
        return pl.Series("impact", [None] * len(events.reasons), pl.Float64)
    model = load_model(folder)
    forecasts = forecast(model, events, Market(prices, bars, exchange, model.card.benchmark), whole_day=False)
    return forecasts[f"p_impact_{model.card.horizons[-1]}"].alias("impact")


def _with_inputs(events: pl.DataFrame, market: Market) -> pl.DataFrame:
    if events.is_empty():
        return events.with_columns(day=pl.lit(None, pl.Date), volatility=pl.lit(None, pl.Float64))
    return events.hstack(Reactions(events, market).inputs())

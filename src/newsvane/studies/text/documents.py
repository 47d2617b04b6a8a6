"""From headlines and prices to labelled, tokenized ticker-days, with every row accounted for."""

from dataclasses import dataclass
from datetime import date
from typing import cast

import numpy as np
import polars as pl

from newsvane.core.arrays import Ints
from newsvane.core.calendar import TradingCalendar
from newsvane.core.errors import InputError
from newsvane.core.schemas import tally
from newsvane.core.universe import Universe
from newsvane.gate import relevance
from newsvane.labelers.words import NONE, split_words
from newsvane.returns.daily import DailyReturns
from newsvane.studies.text.alignment import Alignment, aligned_days, safe_alignment
from newsvane.studies.text.corpus import Corpus
from newsvane.studies.text.proper_names import ProperNames
from newsvane.studies.text.recipe import MIN_DAYS, Period, Recipe, split_periods
from newsvane.studies.text.screening import KEPT
from newsvane.studies.text.target import label_days, thin_day

_KEYS = ("day", "ticker")


@dataclass(frozen=True)
class Funnel:
    """Headlines read, plus those added under a second ticker, equal those used plus those dropped."""

    read: int
    added: int
    used: int
    dropped: dict[str, int]
    ticker_days: int
    thin_days: int
    """Trading days dropped for having too few tickers."""


@dataclass(frozen=True)
class Documents:
    """The ticker-days of a study, in order of time."""

    recipe: Recipe
    alignment: Alignment
    table: pl.DataFrame
    """`day`, `ticker`, `headlines`, an `example` and, with prices, `return`, `median` and `label`."""
    mentions: pl.DataFrame
    """The headlines used, each with its `document`."""
    corpus: Corpus
    names: ProperNames
    periods: dict[str, Period]
    funnel: Funnel


def prepare_documents(
    screened: pl.DataFrame,
    universe: Universe,
    market: DailyReturns | TradingCalendar,
    recipe: Recipe,
    as_dated: bool = False,
) -> Documents:
    """Label and tokenize what `screen_headlines` kept. With only a calendar, the documents have no labels.

    `as_dated` takes the paper's alignment whatever the recipe.
    """
    returns = market if isinstance(market, DailyReturns) else None
    alignment = safe_alignment(screened, returns) if returns and not (as_dated or recipe.as_published) else "as dated"
    rows = _placed(screened, market.calendar if isinstance(market, DailyReturns) else market, alignment)
    days = rows.drop_nulls(_KEYS).group_by(_KEYS).agg(in_feed=~pl.col("added").all())
    days = label_days(days, returns, recipe, alignment) if returns else days.with_columns(dropped=None)
    faults = rows.select(_KEYS).join(days, on=_KEYS, how="left", maintain_order="left")["dropped"]
    rows = rows.with_columns(pl.col("dropped").fill_null(faults.cast(pl.String)))
    thin_days = days.filter(pl.col("dropped").cast(pl.String) == thin_day(recipe))["day"].n_unique()
    added, dropped = int(rows["added"].sum()), tally(rows["dropped"])
    rows = rows.filter(KEPT).drop("dropped", "added").sort(*_KEYS, "published", "headline")
    _require_days(rows, dropped, recipe)

    words = split_words(rows["headline" if recipe.as_published else "masked"])
    names = ProperNames.find(words, universe)
    words = words if recipe.as_published else words.without(names.positions(words))
    rows = _numbered(rows, np.bincount(words.text, minlength=rows.height), recipe)
    used = rows.drop_nulls("document")
    if short := rows.height - used.height:
        dropped[f"ticker-day with under {recipe.min_words} words" if recipe.min_words > 1 else "no words"] = short
    _require_days(used, dropped, recipe)

    corpus = Corpus.gather(words, rows["document"].fill_null(NONE).to_numpy())
    firsts = used.filter(pl.col("document").is_first_distinct()).select(*_KEYS, example="headline")
    table = firsts.with_columns(headlines=np.bincount(used["document"].to_numpy()))
    table = table.join(days.drop("in_feed", "dropped"), on=_KEYS, how="left", maintain_order="left")
    funnel = Funnel(screened.height - added, added, used.height, dropped, table.height, thin_days)
    return Documents(recipe, alignment, table, used, corpus, names, split_periods(table["day"], recipe), funnel)


def calendar_for(headlines: pl.DataFrame, exchange: str) -> TradingCalendar:
    """A calendar that covers the headlines, for a study without prices."""
    dates = headlines["published"].dt.date().drop_nulls()
    if dates.is_empty():
        raise InputError("No headline has a date, so there are no days to study.")
    return TradingCalendar.covering(cast(date, dates.min()), cast(date, dates.max()), exchange)


def _placed(rows: pl.DataFrame, calendar: TradingCalendar, alignment: Alignment) -> pl.DataFrame:
    unplaced = (
        pl.when(pl.col("published").is_null())
        .then(pl.lit("no date"))
        .when(pl.col("day").is_null())
        .then(pl.lit("no next-day return"))
    )
    placed = rows.with_columns(aligned_days(rows, calendar, alignment))
    return placed.with_columns(pl.col("dropped").fill_null(unplaced))


def _numbered(rows: pl.DataFrame, words: Ints, recipe: Recipe) -> pl.DataFrame:
    """Add `document`, counted from 0 over the ticker-days with enough words and null for the others."""
    first = rows.select(pl.any_horizontal(pl.col(_KEYS).ne_missing(pl.col(_KEYS).shift()))).to_series().to_numpy()
    ticker_day = first.cumsum() - 1
    enough = np.bincount(ticker_day, words) >= recipe.min_words
    document = pl.Series("document", (enough.cumsum() - 1)[ticker_day], pl.Int32)
    return rows.with_columns(document.set(pl.Series(~enough[ticker_day]), None))


def _require_days(rows: pl.DataFrame, dropped: dict[str, int], recipe: Recipe) -> None:
    days = rows["day"].n_unique()
    if days >= MIN_DAYS:
        return
    advice = {
        thin_day(recipe): "Give --target direction or a lower --min-tickers.",
        relevance.NOT_NAMED: "If these headlines do not name their company, give --no-gate.",
        "no next-day return": "Give prices for the same tickers and dates.",
    }
    causes = "; ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    worst = next((reason for reason, count in dropped.items() if count > rows.height / 2), "")
    raise InputError(
        f"Only {days} trading days have usable headlines, and the study needs {MIN_DAYS}."
        f"{f' Dropped: {causes}.' if causes else ''} {advice.get(worst, 'Give a longer history.')}"
    )

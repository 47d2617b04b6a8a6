"""The label of a ticker's day, and checks that it means what it should."""

from dataclasses import dataclass

import polars as pl

from newsvane.core.calendar import SURELY_PUBLIC
from newsvane.returns.daily import MARKET_TICKER, DailyReturns
from newsvane.studies.text.alignment import HARMLESS_SHARE, IS_BARE_DATE, Alignment, return_starts
from newsvane.studies.text.recipe import TARGETS, Recipe

_KEYS = ("ticker", "day")


@dataclass(frozen=True)
class Check:
    """One integrity check, with what was found."""

    name: str
    passed: bool
    finding: str


def label_days(days: pl.DataFrame, returns: DailyReturns, recipe: Recipe, alignment: Alignment) -> pl.DataFrame:
    """Label distinct (`ticker`, `day`) pairs: adds `return`, `median`, `label` and, where that is null, `dropped`.

    The median is over the pairs marked `in_feed`, so it does not depend on which headlines a recipe filters.
    """
    move = pl.col("return")
    peers = move.filter(pl.col("in_feed") & (pl.col("ticker") != MARKET_TICKER))
    relative = recipe.target == "median"
    dropped = (
        pl.when(move.is_null())
        .then(pl.lit("no next-day return"))
        .when(relative & (peers.count().over("day") < recipe.min_tickers))
        .then(pl.lit(thin_day(recipe)))
    )
    known = days.with_columns(
        returns.at(days, 1, "open_raw" if alignment == "from the open" else "raw").alias("return")
    )
    known = known.with_columns(median=peers.median().over("day"), dropped=dropped)
    return known.with_columns(label=pl.when(pl.col("dropped").is_null()).then(_beats(move, recipe.target)))


def thin_day(recipe: Recipe) -> str:
    """The reason given for rows whose day has no median."""
    return f"day with under {recipe.min_tickers} tickers"


def monthly_shares(documents: pl.DataFrame) -> pl.DataFrame:
    """The share of 1s by month under each target. Up-or-down swings with the market."""
    return (
        documents.group_by(month=pl.col("day").dt.month_start())
        .agg(_beats(pl.col("return"), target).mean().alias(target) for target in TARGETS)
        .sort("month")
    )


def check_integrity(
    documents: pl.DataFrame,
    headlines: pl.DataFrame,
    prices: pl.DataFrame,
    returns: DailyReturns,
    recipe: Recipe,
    alignment: Alignment,
) -> list[Check]:
    """Check the labelled documents against the prices as given, which the returns were not read from."""
    missing = sum(documents.select(*_KEYS, "return", "label").null_count().row(0))
    duplicates = documents.height - documents.select(_KEYS).n_unique()
    moves = documents.join(_moves(prices, returns, alignment), on=_KEYS, how="left")
    return [
        Check("No missing values", missing == 0, f"{missing:,} missing in {documents.height:,} ticker-days"),
        Check("No duplicate ticker-days", duplicates == 0, f"{duplicates:,} duplicates"),
        _check_sign(moves, recipe),
        _check_alignment(moves),
        _check_order(headlines, return_starts(returns.calendar, alignment)),
    ]


def _beats(move: pl.Expr, target: str) -> pl.Expr:
    """Ties are 0, also when equal moves of different prices differ in their last digit."""
    return move > (pl.col("median") if target == "median" else 0.0) + 1e-12


def _moves(prices: pl.DataFrame, returns: DailyReturns, alignment: Alignment) -> pl.DataFrame:
    """Each day's own, previous and next move, by stepping along the ticker's rows of prices."""
    close = pl.coalesce("close", "adj_close")
    quoted = prices.filter(close > 0, pl.col("date").is_in(returns.calendar.sessions["day"].implode()))
    steps = quoted.unique(["ticker", "date"], keep="last").sort("ticker", "date")
    move = close / pl.col("open") - 1 if alignment == "from the open" else close.pct_change().over("ticker")
    moves = steps.select("ticker", day="date", same=move)
    return moves.with_columns(
        previous=pl.col("same").shift().over("ticker"), next=pl.col("same").shift(-1).over("ticker")
    )


def _check_sign(moves: pl.DataFrame, recipe: Recipe) -> Check:
    share = moves.select((pl.col("label") == _beats(pl.col("next"), recipe.target)).mean()).item() or 0.0
    finding = f"{share:.1%} agree with the unadjusted prices; dividends and splits explain a few that do not"
    return Check("The label matches the price move", share >= 0.95, finding)


def _check_alignment(moves: pl.DataFrame) -> Check:
    # Ranks, since one split in the unadjusted closes would swamp Pearson's r.
    following, same, previous = (
        moves.select("return", day).drop_nulls().select(pl.corr("return", day, method="spearman").fill_nan(0)).item()
        or 0.0
        for day in ("next", "same", "previous")
    )
    finding = (
        f"rank correlation {following:z.2f} with the next day's move, {same:z.2f} with the same day's"
        f" and {previous:z.2f} with the day before's"
    )
    return Check("The return is the next day's", following > max(0.7, abs(same), abs(previous)), finding)


def _check_order(headlines: pl.DataFrame, starts: pl.DataFrame) -> Check:
    latest = pl.when(IS_BARE_DATE).then(SURELY_PUBLIC).otherwise("published")
    times = headlines.select("day", latest=latest).join(starts, on="day")
    unsure = times.select((pl.col("latest") >= pl.col("start")).sum()).item()
    finding = "every headline was published before its return starts"
    if unsure:
        finding = (
            f"{unsure:,} of {headlines.height:,} headlines have only a date. One written after the close can report"
            " a move that its label includes"
        )
    return Check("The label follows the news", unsure <= HARMLESS_SHARE * headlines.height, finding)

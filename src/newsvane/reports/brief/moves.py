"""How far each stock has moved, against the benchmark and its own volatility."""

from dataclasses import dataclass
from datetime import date
from typing import cast

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.universe import Universe
from newsvane.returns.daily import daily_returns
from newsvane.returns.history import FEWEST_DAYS, VOLATILITY_DAYS

SPARK_DAYS = 30
_DAYS = pl.Schema(
    {"ticker": pl.String, "day": pl.Date, "session": pl.Int64, "issuer": pl.Int32}
    | dict.fromkeys(("raw", "excess", "volatility"), pl.Float64)
)


@dataclass(frozen=True)
class Moves:
    """Daily `raw` and `excess` returns, each with the `volatility` of the 20 trading days before it."""

    days: pl.DataFrame
    benchmark: str | None
    last_day: date | None

    @staticmethod
    def of(prices: pl.DataFrame, universe: Universe, exchange: str) -> Moves:
        try:
            returns = daily_returns(prices, universe, exchange)
        except InputError:  # no usable price: the brief says so, and the news still goes out
            return Moves(pl.DataFrame(schema=_DAYS), None, None)
        frame = returns.frame if returns.benchmark else returns.frame.with_columns(excess="raw")
        spread = pl.col("excess").rolling_std(VOLATILITY_DAYS, min_samples=FEWEST_DAYS).shift().over("ticker", "issuer")
        days = frame.sort("ticker", "day").with_columns(volatility=pl.when(spread > 0).then(spread))
        return Moves(days.select(*_DAYS), returns.benchmark, cast(date, days["day"].max()))

    def since(self, stories: pl.DataFrame) -> pl.DataFrame:
        """Add `move`, `excess` and `volatilities` from the close before each story's `day` to the last close.

        They are null when the market has not closed since, or any of those days lacks a return.
        """
        sessions = self.days.select("day", first="session").unique()
        spans = (
            stories.select("ticker", "day").unique().join(sessions, on="day").join(self.days, on="ticker", suffix="_on")
        )
        spans = spans.filter(pl.col("session") >= pl.col("first")).sort("session")
        length = pl.lit(self.days["session"].max(), pl.Int64) - pl.col("first").first() + 1
        whole = pl.col("excess").count() == length
        grown = (pl.col("raw") + 1).product()
        excess = pl.when(whole).then(grown - (pl.col("raw") - pl.col("excess") + 1).product())
        moved = spans.group_by("ticker", "day").agg(
            move=pl.when(pl.col("raw").count() == length).then(grown - 1),
            excess=excess,
            volatilities=excess / (pl.col("volatility").first() * length.sqrt()),
        )
        return stories.join(moved, on=["ticker", "day"], how="left", maintain_order="left")

    def latest(self) -> pl.DataFrame:
        """Each ticker's `move`, `excess` and `volatilities` on the last day."""
        last = self.days.filter(pl.col("day") == pl.lit(self.last_day, pl.Date))
        return last.select("ticker", "day", "excess", move="raw", volatilities=pl.col("excess") / pl.col("volatility"))

    def sparks(self) -> pl.DataFrame:
        """For each ticker, `spark`: its last 30 closes over the first of them, null where a return is missing."""
        recent = self.days.filter(pl.col("session") > pl.col("session").max() - SPARK_DAYS)
        grid = recent.select("ticker").unique().join(recent.select("session").unique(), how="cross")
        filled = grid.join(recent, on=["ticker", "session"], how="left").sort("ticker", "session")
        return filled.group_by("ticker").agg(spark=(pl.col("raw") + 1).cum_prod().round(4))

"""Simulated markets in which the truth about words and next-day returns is known."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from newsvane.returns.daily import daily_returns
from newsvane.studies.simulation import Scenario, simulate

PLANTED = "copper lantern"


@dataclass(frozen=True)
class Market:
    headlines: pl.DataFrame
    prices: pl.DataFrame
    universe: pl.DataFrame

    def write(self, folder):
        for name, frame in vars(self).items():
            frame.write_csv(folder / f"{name}.csv")
        return ["headlines.csv", "--prices", "prices.csv", "--universe", "universe.csv"]


def market(seed=0, days=250, tickers=40, drift=0.0, planted=False, after_close=False, dates_only=False, opens=True):
    """News that prices react to on its own day only.

    With `drift`, some companies do well throughout and draw good news. With `planted`, a phrase is added to a fifth
    of the headlines whose stock beats the median next day and a twentieth of the others; its words also occur apart.
    With `dates_only`, the headlines keep only their New York date, and a phrase is planted by that date.
    """
    simulation = simulate(
        Scenario(days=days, tickers=tickers, seed=seed, same=0.01, drift=drift, after_close=after_close)
    )
    headlines = simulation.headlines().drop("vendor_score")
    if dates_only:
        local_date = pl.col("published_utc").dt.convert_time_zone("America/New_York").dt.date()
        headlines = headlines.with_columns(local_date.cast(headlines["published_utc"].dtype))
    if planted:
        returns = daily_returns(simulation.prices)
        precision = pl.lit("date" if dates_only else "exact")
        placed = returns.calendar.place(headlines.with_columns(published="published_utc", precision=precision))
        moves = placed.with_columns(move=returns.horizon(placed, "next"))
        wins = moves.select(pl.col("move") > pl.col("move").median().over("day")).to_series().to_numpy()
        rng = np.random.default_rng(seed)
        decoys = rng.choice(["", " amid copper talk", " as lantern fades"], len(wins), p=[0.8, 0.1, 0.1])
        endings = np.where(rng.random(len(wins)) < np.where(wins, 0.2, 0.05), f" after {PLANTED}", decoys)
        headlines = headlines.with_columns(pl.col("headline") + pl.Series(endings.tolist()))
    return Market(headlines, simulation.prices if opens else simulation.prices.drop("open"), simulation.universe)

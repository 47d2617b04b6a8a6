"""Accounts for every row on its way from the input to a signal."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from newsvane.core.schemas import Rows, tally
from newsvane.evidence.signal import Signal, has_return
from newsvane.returns.market import Market

NO_TICKER, UNDATED, NO_VALUE = "no ticker or name", "no date", "no signal value"
FAILED, REPEAT = "labelling failed", "repeat of a story already counted"
NO_PRICES, NO_RETURN = "no prices for the ticker", "no return at any horizon"
OFF_TARGET = "not about the company"


@dataclass(frozen=True)
class Candidates:
    """Every row offered for one signal."""

    name: str
    rows: pl.DataFrame
    """`row`, `ticker`, `published`, `precision`, `value`, `added` (by re-routing) and `dropped` (a reason or null),
    with `category`, `recap` and `version` where known."""
    labels: bool = True
    centred: bool = False
    fingerprint: str | None = None
    cutoff: date | None = None
    training_data: tuple[str, ...] = ()
    ungated: UngatedRows | str = "this signal was given, and never passed through the gate"


@dataclass(frozen=True)
class UngatedRows:
    """The rows of some weeks, labelled whatever the gate said."""

    rows: pl.DataFrame
    every: int


@dataclass(frozen=True)
class Funnel:
    """`read + added = used + sum(dropped)`."""

    read: int
    added: int
    used: int
    dropped: dict[str, int]


@dataclass(frozen=True)
class Sifted:
    """A signal, and what became of the rows that are not in it."""

    signal: Signal
    fates: pl.DataFrame
    """`row`, `added` and `dropped`."""
    ticker_days: dict[str, int]
    """By line column, how many ticker-days have a value, with or without prices."""
    off_target: pl.DataFrame

    @property
    def funnel(self) -> Funnel:
        added, used = int(self.fates["added"].sum()), self.fates["dropped"].null_count()
        return Funnel(self.fates.height - added, added, used, tally(self.fates["dropped"]))


def sift(candidates: Candidates, market: Market) -> Sifted:
    """Locate the rows in the market and give a reason for each that the signal cannot use."""
    located = market.locate(candidates.rows).with_columns(
        dropped=pl.when(pl.col("ticker").is_null())
        .then(pl.lit(NO_TICKER))
        .when(pl.col("published").is_null())
        .then(pl.lit(UNDATED))
        .otherwise("dropped")
    )
    valued = located.filter(pl.col("dropped").is_null()).drop("dropped", "added")
    ticker_days = {f"{kind}line": valued.n_unique(["ticker", f"{kind}day"]) for kind in ("", "tradable_")}
    unpriced = pl.when(~pl.col("ticker").is_in(market.returns.frame["ticker"].unique().implode())).then(
        pl.lit(NO_PRICES)
    )
    returnless = pl.when(~has_return(located, market)).then(pl.lit(NO_RETURN))
    return Sifted(
        Signal.of(candidates.name, valued, market, candidates.labels, candidates.centred),
        located.select("row", "added", pl.coalesce("dropped", unpriced, returnless)),
        ticker_days,
        located.filter(pl.col("dropped").str.starts_with(OFF_TARGET)).select("column", "day").drop_nulls(),
    )


def input_rows(sifted: Sequence[Sifted]) -> Rows:
    """A row is used if any signal uses it, under any ticker. Any other takes the first signal's reason."""
    used = pl.concat([each.signal.rows.select("row") for each in sifted])
    given = sifted[0].fates.filter(~pl.col("added"))
    unused = given.join(used, on="row", how="anti")
    return Rows(given.height, given.height - unused.height, tally(unused["dropped"]))

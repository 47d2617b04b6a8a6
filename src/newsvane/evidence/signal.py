"""A signal as rows of news, and as a panel of one value per ticker and day."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Final, Self

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.core.schemas import conform
from newsvane.returns.daily import HORIZONS, Basis, DailyReturns
from newsvane.returns.market import Market

GRACED_NEXT: Final = "next, with 15 minutes' grace"
STRONG_RATIO = 2 / 3
_OFFSETS = {**HORIZONS, GRACED_NEXT: 1}
_LINES = {"tradable": "tradable_line", GRACED_NEXT: "graced_line"}
_OPTIONAL = pl.Schema({"row": pl.UInt32, "category": pl.String, "recap": pl.Boolean, "version": pl.String})


@dataclass(frozen=True)
class Panel:
    """Ticker-days with news, in order of day and then ticker."""

    day: Ints
    """The line in the market's tables."""
    column: Ints
    signal: Floats
    stories: Ints

    def where(self, kept: Mask | Ints) -> Self:
        return replace(self, **{name: values[kept] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Sample(Panel):
    """A panel with each ticker-day's return at one horizon."""

    outcome: Floats

    @property
    def rows(self) -> tuple[Floats, Floats, Ints]:
        """What a `Measure` takes."""
        return self.signal, self.outcome, self.day

    def known(self) -> Self:
        return self.where(np.isfinite(self.outcome))


@dataclass(frozen=True)
class Signal:
    """One labeler's or column's values, row by row, located in a market."""

    name: str
    rows: pl.DataFrame
    """`Market.locate`'s columns and `value`, with `row`, `category`, `recap` and `version` null where unknown."""
    market: Market
    labels: bool = True
    """Whether the values are +1, -1 and 0 for positive, negative and neutral."""
    centred: bool = False
    """Whether ticker-days are measured from their day's median."""
    _panels: dict[str, Panel] = field(default_factory=dict, init=False, repr=False, compare=False)

    @staticmethod
    def of(name: str, located: pl.DataFrame, market: Market, labels: bool = True, centred: bool = False) -> Signal:
        """Keep the located rows that have a return at some horizon, in an order that does not depend on the input's."""
        rows = conform(located.filter(has_return(located, market)), _OPTIONAL)
        return Signal(name, rows.sort("line", "column", "value"), market, labels, centred)

    @staticmethod
    def from_news(name: str, news: pl.DataFrame, returns: DailyReturns, labels: bool = True) -> Signal:
        """The signal of rows with `ticker`, `published`, `precision` and `value`, in a market of its own."""
        market = Market.around(news, returns)
        return Signal.of(name, market.locate(news), market, labels)

    def where(self, kept: pl.Expr) -> Self:
        return replace(self, rows=self.rows.filter(kept))

    def between(self, start: date, end: date) -> Self:
        """The rows whose trading day is in a range, ends included."""
        return self.where(pl.col("day").is_between(start, end))

    def panel(self, horizon: str) -> Panel:
        """The mean value per ticker and day, by the day from which the horizon counts."""
        line = line_column(horizon)
        if line not in self._panels:
            self._panels[line] = self._aggregate(line)
        return self._panels[line]

    def table(self, horizon: str, basis: Basis) -> Floats:
        """The horizon's return for news on each line of the market."""
        return shifted(self.market.table(basis, horizon == "tradable"), _OFFSETS[horizon])

    def sample(self, horizon: str, basis: Basis) -> Sample:
        panel = self.panel(horizon)
        returns = self.market.table(basis, horizon == "tradable")
        return Sample(**vars(panel), outcome=returns[panel.day + _OFFSETS[horizon], panel.column])

    def mean_of(self, values: pl.Expr, horizon: str) -> Floats:
        """The mean of an expression over the rows of each of the panel's ticker-days."""
        cell = self._cells(line_column(horizon))
        weights = self.rows.select(values.cast(pl.Float64).fill_null(0)).to_series().to_numpy()
        panel = self.panel(horizon)
        return np.asarray(np.bincount(cell, weights)[panel.day * self.market.width + panel.column] / panel.stories)

    @cached_property
    def basis(self) -> Basis:
        """Excess, unless there is nothing to measure the stocks against."""
        priced = np.isfinite(self.market.tables["excess"]).any()
        return "excess" if priced else "raw"

    @cached_property
    def horizon(self) -> str:
        """The horizon that decides: `tradable`, or `second` when most prices lack an open."""
        opens, closes = (np.isfinite(self.market.table("raw", side)).sum() for side in (True, False))
        return "tradable" if 2 * opens >= closes else "second"

    @cached_property
    def strong(self) -> float:
        """The size from which a ticker-day counts toward the conviction spread."""
        values = self.panel("same").signal
        if self.labels or not len(values) or (not self.centred and np.abs(values).max() <= 1):
            return STRONG_RATIO - 1e-12
        return float(np.sqrt(np.mean(values**2)))

    def _cells(self, line: str) -> Ints:
        return (self.rows[line].cast(pl.Int64) * self.market.width + self.rows["column"]).to_numpy()

    def _aggregate(self, line: str) -> Panel:
        cell, value = self._cells(line), self.rows["value"].to_numpy()
        counts = np.bincount(cell)
        filled = np.flatnonzero(counts)
        total, size = np.bincount(cell, value)[filled], np.bincount(cell, np.abs(value))[filled]
        day, column = np.divmod(filled, max(self.market.width, 1))
        signal = total / counts[filled]
        if self.centred:
            frame = pl.DataFrame({"day": day, "signal": signal})
            signal = signal - frame.select(pl.col("signal").median().over("day")).to_series().to_numpy()
        # 0.1 + 0.2 - 0.3 is a balanced day, whatever floating point makes of it.
        return Panel(day, column, np.where(np.abs(signal) > 1e-13 * size, signal, 0.0), counts[filled])


def line_column(horizon: str) -> str:
    """The column of `Market.locate` that gives the day from which a horizon counts."""
    return _LINES.get(horizon, "line")


def offset(horizon: str) -> int:
    return _OFFSETS[horizon]


def shifted(table: Floats, lines: int) -> Floats:
    """Each line holds the values of so many lines further on."""
    return np.roll(table, -lines, axis=0) if lines else table  # what wraps round stays in the market's margins


def has_return(located: pl.DataFrame, market: Market) -> pl.Series:
    """Which located rows have a return at one horizon or more."""
    places = located.select("column", "line", "tradable_line", "graced_line")
    found = places.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy().copy()
    column, line, tradable_line, _ = (values.to_numpy() for values in places.filter(found))
    known = np.isfinite(market.table("raw"))
    nearby = np.logical_or.reduce([np.roll(known, -lines, axis=0) for lines in set(HORIZONS.values())])
    found[found] = nearby[line, column] | np.isfinite(market.table("raw", True)[tradable_line, column])
    return pl.Series(found)

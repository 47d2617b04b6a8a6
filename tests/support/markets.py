"""Small markets for the audit's tests."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from newsvane.core.calendar import TradingCalendar
from newsvane.core.universe import read_universe
from newsvane.evidence.signal import Signal
from newsvane.returns.daily import daily_returns
from newsvane.returns.market import Market
from newsvane.studies.simulation import Scenario, simulate

# Trading days from Thursday 7 March 2024, so that the first three span a weekend.
DAYS = [
    day
    for day in TradingCalendar.covering(date(2024, 3, 7), date(2024, 9, 1)).sessions["day"]
    if day >= date(2024, 3, 7)
]


def closes(**series):
    """Prices from lists of closes on consecutive trading days, None for a missing one."""
    rows = [(ticker, day, close) for ticker, values in series.items() for day, close in zip(DAYS, values, strict=False)]
    frame = pl.DataFrame(rows, {"ticker": pl.String, "date": pl.Date, "close": pl.Float64}, orient="row")
    return frame.with_columns(adj_close="close")


def as_signal(stories, prices, universe=None, name="simulated"):
    market = Market.around(stories, daily_returns(prices), None if universe is None else read_universe(universe))
    return Signal.of(name, market.locate(stories.with_row_index("row")), market)


def simulated_signal(**scenario):
    simulation = simulate(Scenario(**scenario))
    return as_signal(simulation.stories, simulation.prices, simulation.universe)


def planted(signal, effect, where=None):
    """The signal in a market whose tradable return follows it, in the panel's rows that `where` selects."""
    panel = signal.panel("tradable")
    panel = panel if where is None else panel.where(where)
    tables = {name: table.copy() for name, table in signal.market.tables.items()}
    for name in ("open_raw", "open_excess"):
        tables[name][panel.day, panel.column] += effect / 2 * np.sign(panel.signal)
    return replace(signal, market=replace(signal.market, tables=tables))


def signal_file(**scenario):
    """A simulation, and its stories as a user's table with a column of labels."""
    simulation = simulate(Scenario(**scenario))
    label = pl.col("value").cast(pl.Int8).replace_strict({1: "positive", -1: "negative", 0: "neutral"})
    return simulation, simulation.stories.select("ticker", "published", call=label)

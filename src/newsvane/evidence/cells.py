"""The slice grid: thirteen ways to cut a panel, each from what was known before the return began."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.core.errors import InputError
from newsvane.evidence.signal import Panel, Signal, offset
from newsvane.returns.market import LOOKBACK, trailing_mean

_FIFTHS = ("lowest", "low", "middle", "high", "highest")
_MAX_SECTORS = 15
DIMENSIONS: Final[dict[str, tuple[str, ...]]] = {
    "volume": ("1", "2", "3", "4-5", "6-10", "11+"),
    "attention": ("below-usual", "usual", "raised", "burst"),
    "last-call": ("1", "2", "3-5", "6-20", "21+"),
    "timing": ("intraday", "both", "overnight"),
    "weekday": ("monday", "tuesday", "wednesday", "thursday", "friday"),
    "momentum": _FIFTHS,
    "last-move": _FIFTHS,
    "volatility": _FIFTHS,
    "liquidity": _FIFTHS,
    "market": ("slump", "down", "flat", "up", "rally"),
    "sector": (),
    "trend": ("continues-day", "reverses-day", "continues-week", "reverses-week"),
    "agreement": ("agree", "other-neutral", "disagree", "both-positive", "both-negative"),
}


@dataclass(frozen=True)
class Cell:
    """Which of a panel's rows count if their signal is positive, and which if it is negative.

    Two masks let a cell such as "the call continues the last move" follow the signal through a shuffle.
    """

    dimension: str
    level: str
    if_positive: Mask
    if_negative: Mask
    one_signed: bool = False

    @property
    def name(self) -> str:
        return f"{self.dimension}={self.level}"

    def restrict(self, signal: Floats) -> Floats:
        """The signal inside the cell and NaN outside it.

        A cell that is one-signed by construction has no spread of its own, so every other row plays the missing side.
        """
        inside = np.where(signal > 0, self.if_positive, np.where(signal < 0, self.if_negative, False))
        if self.one_signed:
            signs: Floats = np.where(inside, 1.0, -1.0) * (1 if self.if_positive.any() else -1)
            return signs
        return np.where(inside | (self.if_positive & self.if_negative), signal, np.nan)


def check_cell_name(name: str) -> None:
    """Refuse a name that no grid can have."""
    dimension, _, level = name.partition("=")
    if dimension not in DIMENSIONS or not level:
        raise InputError(f"A cell is DIMENSION=LEVEL, not {name!r}. The dimensions are: {', '.join(DIMENSIONS)}.")
    if dimension != "sector" and level not in DIMENSIONS[dimension]:
        raise InputError(f"{dimension} has no level {level!r}. It has: {', '.join(DIMENSIONS[dimension])}.")


def grid(signal: Signal, horizon: str, other: Signal | None = None, history: Signal | None = None) -> list[Cell]:
    """The cells over `signal.panel(horizon)`, less those that the data cannot fill.

    `other` is a second labeler, for agreement. `history` is the whole signal when `signal` is one window of it.
    """
    panel = signal.panel(horizon)
    if not len(panel.day):
        return []
    start = panel.day + offset(horizon)
    levels = _news_levels(signal, history or signal, horizon) | _price_levels(signal, start, panel.column)
    cells = [
        Cell(dimension, level, inside := codes == code, inside)
        for dimension, codes in levels.items()
        for code, level in enumerate(DIMENSIONS[dimension])
    ]
    cells += [*_sectors(signal, panel), *_trends(signal, start, panel.column)]
    cells += _agreement(panel, other.panel(horizon), signal) if other else []
    return [cell for cell in cells if cell.if_positive.any() or cell.if_negative.any()]


def _binned(values: Floats, edges: list[float]) -> Ints:
    return np.where(np.isfinite(values), np.searchsorted(edges, values), -1)


def _news_levels(signal: Signal, history: Signal, horizon: str) -> dict[str, Ints]:
    panel, past = signal.panel(horizon), history.panel(horizon)
    stories = np.zeros((len(signal.market.days), signal.market.width))
    stories[past.day, past.column] = past.stories
    stories[: past.day[0]] = np.nan  # before the feed began
    usual = trailing_mean(stories)[panel.day, panel.column]
    last_call = np.full(stories.shape, -LOOKBACK)
    calls = past.where(past.signal != 0)
    last_call[calls.day, calls.column] = calls.day
    since = panel.day - np.maximum.accumulate(last_call, axis=0)[panel.day - 1, panel.column]
    overnight = signal.mean_of(pl.col("bucket") == "overnight", horizon)
    timed = signal.mean_of(pl.col("bucket") == "unknown", horizon) == 0
    return {
        "volume": _binned(panel.stories.astype(float), [1, 2, 3, 5, 10]),
        "attention": _binned(panel.stories / np.maximum(usual, 1 / LOOKBACK), [0.75, 1.5, 3]),
        "last-call": _binned(np.where(since <= panel.day - past.day[0], since, np.nan), [1, 2, 5, 20]),
        "timing": _binned(np.where(timed, overnight, np.nan), [0, 1 - 1e-9]),
        "weekday": signal.market.days.dt.weekday().to_numpy()[panel.day] - 1,
    }


def _price_levels(signal: Signal, start: Ints, column: Ints) -> dict[str, Ints]:
    raw = signal.market.table("raw")
    features: dict[str, Callable[[], Floats]] = {  # one table at a time
        "momentum": lambda: trailing_mean(raw),
        "last-move": lambda: np.roll(raw, 1, axis=0),
        "volatility": lambda: trailing_mean(np.abs(raw)),
        "liquidity": lambda: trailing_mean(signal.market.tables["turnover"]),
    }
    priced = np.isfinite(raw).sum(axis=1, keepdims=True)
    market = np.nansum(raw, axis=1, keepdims=True) / np.where(priced, priced, np.nan)
    levels = {name: _fifths(feature(), start, column) for name, feature in features.items()}
    return levels | {"market": _binned(5 * trailing_mean(market, 5)[start, 0], [-0.02, -0.005, 0.005, 0.02])}


def _fifths(table: Floats, line: Ints, column: Ints) -> Ints:
    """Which fifth of that day's tickers a value falls in. Equal values stay together."""
    known = np.isfinite(table).sum(axis=1)
    positions = np.maximum(known[:, None] * np.arange(1, 5) // 5 - 1, 0)
    edges = np.take_along_axis(np.sort(table, axis=1), positions, axis=1)
    values = table[line, column]
    fifths: Ints = np.where(np.isfinite(values) & (known[line] >= 5), (values[:, None] > edges[line]).sum(axis=1), -1)
    return fifths


def _sectors(signal: Signal, panel: Panel) -> Iterator[Cell]:
    sectors = signal.market.securities["sector"]
    largest = sectors.drop_nulls().value_counts().sort("count", "sector", descending=[True, False]).head(_MAX_SECTORS)
    for sector in largest["sector"].sort():
        inside = (sectors == sector).fill_null(False).to_numpy()[panel.column]
        yield Cell("sector", sector, inside, inside)


def _trends(signal: Signal, start: Ints, column: Ints) -> Iterator[Cell]:
    returns = signal.market.table(signal.basis)
    for span, move in (("day", returns[start - 1, column]), ("week", trailing_mean(returns, 5)[start, column])):
        yield Cell("trend", f"continues-{span}", move > 0, move < 0)
        yield Cell("trend", f"reverses-{span}", move < 0, move > 0)


def _agreement(panel: Panel, other: Panel, signal: Signal) -> list[Cell]:
    table = np.full((len(signal.market.days), signal.market.width), np.nan)
    table[other.day, other.column] = other.signal
    second = table[panel.day, panel.column]
    up, down, never = second > 0, second < 0, np.zeros(len(second), bool)
    return [
        Cell("agreement", "agree", up, down),
        Cell("agreement", "other-neutral", second == 0, second == 0),
        Cell("agreement", "disagree", down, up),
        Cell("agreement", "both-positive", up, never, one_signed=True),
        Cell("agreement", "both-negative", never, down, one_signed=True),
    ]

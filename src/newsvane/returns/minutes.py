"""Trading time in minutes, and the price that was last known at any point of it."""

from typing import Final

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.core.calendar import TradingCalendar

STALE_MINUTES: Final = 5
_MINUTE: Final = 60_000_000  # microseconds


class TradingClock:
    """Counts the minutes for which the exchange has been open. It stands still from a close to the next open.

    Sessions are numbered by their place in the calendar. `starts` and `ends` hold the count at each open and close.
    """

    def __init__(self, calendar: TradingCalendar) -> None:
        self.calendar = calendar
        self.opens: Ints = calendar.sessions["open"].dt.epoch("us").to_numpy()
        self.closes: Ints = calendar.sessions["close"].dt.epoch("us").to_numpy()
        lengths = (self.closes - self.opens) // _MINUTE
        self.ends: Ints = np.cumsum(lengths)
        self.starts: Ints = self.ends - lengths
        self.full_day = int(np.median(lengths))

    def session(self, times: pl.Series) -> Ints:
        """The first session that closes after each time."""
        sessions: Ints = np.searchsorted(self.closes, times.dt.epoch("us").to_numpy(), side="right")
        return sessions

    def minutes_open(self, times: pl.Series) -> Floats:
        """How long that session has been open at each time; negative before its open."""
        return np.asarray((times.dt.epoch("us").to_numpy() - self.opens[self.session(times)]) / _MINUTE)

    def position(self, times: pl.Series) -> Floats:
        """The count at each time."""
        return np.asarray(self.starts[self.session(times)] + np.maximum(self.minutes_open(times), 0))

    def session_traded(self, positions: Floats | Ints) -> Ints:
        """The session of the last whole minute before each position. At an open, that is the session before."""
        return np.searchsorted(self.ends, np.floor(positions), side="left")

    def span(self) -> int:
        """More than any position, so that `asset * span + position` sorts by asset and then by time."""
        return int(self.ends[-1]) + 1


class MinutePrices:
    """Log closes of regular-hours bars. An asset is a position in `tickers`."""

    def __init__(self, bars: pl.DataFrame | None, tickers: pl.Series, clock: TradingClock) -> None:
        self._clock = clock
        # A first entry that belongs to no asset gives every search something to land on.
        self._keys: Ints = np.array([-clock.span()])
        self._logs: Floats = np.array([np.nan])
        if bars is not None:
            self._add(bars, tickers)

    def _add(self, bars: pl.DataFrame, tickers: pl.Series) -> None:
        clock, close = self._clock, pl.col("close")
        bars = bars.filter(close.is_finite(), close > 0, pl.col("start").dt.epoch("us") < clock.closes[-1])
        bars = bars.select("ticker", "start", "close").join(tickers.to_frame("ticker").with_row_index(), on="ticker")
        bars = bars.filter(clock.minutes_open(bars["start"]) >= 0)
        completed = np.ceil(clock.position(bars["start"])).astype(np.int64) + 1
        keys = bars["index"].to_numpy().astype(np.int64) * clock.span() + completed
        order = np.argsort(keys, kind="stable")
        self._keys = np.append(self._keys, keys[order])
        self._logs = np.append(self._logs, np.log(bars["close"].to_numpy())[order])

    def covers(self, assets: Ints) -> Mask:
        """Whether each asset has any bars."""
        return np.isin(assets, self._keys // self._clock.span())

    def at(self, assets: Ints, positions: Floats | Ints, after: Floats | None = None) -> Floats:
        """The last bar completed by each position. NaN if it is stale, of an earlier session, or not past `after`."""
        clock, origin = self._clock, assets * self._clock.span()
        found = np.searchsorted(self._keys, origin + np.floor(positions).astype(np.int64), side="right") - 1
        completed = self._keys[found] - origin
        fresh = (positions - completed <= STALE_MINUTES) & (completed > clock.starts[clock.session_traded(positions)])
        if after is not None:
            fresh &= completed > after
        return np.where(fresh, self._logs[found], np.nan)

    def session_closes(self, assets: int) -> Floats:
        """The price at each close, one line per asset and one column per session."""
        closes = np.full((assets, len(self._clock.ends)), np.nan)
        for asset in np.flatnonzero(self.covers(np.arange(assets))):
            closes[asset] = self.at(np.full(closes.shape[1], asset), self._clock.ends)
        return closes

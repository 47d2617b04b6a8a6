"""What the market knew before an event, and how it reacted, in units of expected volatility.

An event has a `ticker` and became public between `earliest` and `latest`. It is `timed` when `earliest` is known to
the second. Returns are log returns less the benchmark's.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Final, cast

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.core.calendar import TradingCalendar
from newsvane.returns.history import DailyHistory, Market
from newsvane.returns.minutes import MinutePrices, TradingClock

INTRADAY_MINUTES: Final = {"5m": 5, "30m": 30, "2h": 120}
ONE_DAY: Final = "1d"
HORIZONS: Final = (*INTRADAY_MINUTES, ONE_DAY)
FEATURES: Final = (*(f"before_{horizon}" for horizon in HORIZONS), "volatility")
TIMINGS: Final = ("overnight", "intraday", "unknown")
OPENING_MINUTES: Final = 30
PRIOR_MOVE_LIMIT: Final = 3.0

UNTIMED: Final = "time not exact"
STRADDLES: Final = "may lie on either side of a close"
NO_BARS: Final = "no minute bars"
NO_PRICE: Final = "no fresh price"
NO_VOLATILITY: Final = "no expected volatility"
REBASED: Final = "minute bars not adjusted for a split"
OVERLAP: Final = "another event in the window"
ADJUSTMENT: Final = "price adjustment"
PRIOR_MOVE: Final = "large prior move"


@dataclass(frozen=True)
class _Window:
    """Each event's reaction: its return, and the whole trading minutes from `start` up to `end` that it covers."""

    abnormal: Floats
    start: Ints
    end: Ints
    from_bars: Mask


class Reactions:
    """Market features and targets for events. No feature depends on a price later than an event's `earliest`."""

    def __init__(self, events: pl.DataFrame, market: Market) -> None:
        first, last = cast(datetime, events["earliest"].min()), cast(datetime, events["latest"].max())
        self._clock = clock = TradingClock(TradingCalendar.covering(first.date(), last.date(), market.exchange))
        tickers = pl.concat([pl.Series([market.benchmark]), events["ticker"]]).unique(maintain_order=True)
        self._assets = events["ticker"].cast(pl.Enum(tickers)).to_physical().to_numpy().astype(np.int64)
        self._bars = MinutePrices(market.bars, tickers, clock)
        self._history = DailyHistory(market, tickers, clock.calendar, self._bars.session_closes(len(tickers)))
        self._events, self._timed = events, events["timed"].to_numpy()
        self._session, self._position = clock.session(events["earliest"]), clock.position(events["earliest"])
        self._minute = np.floor(self._position).astype(np.int64)
        self._minutes = {**INTRADAY_MINUTES, ONE_DAY: clock.full_day}
        self._start = np.where(self._timed, self._level(self._position), np.nan)
        self._volatility = self._history.volatility(self._assets, self._session)

    def inputs(self) -> pl.DataFrame:
        """Each event's trading `day`, its `timing` and its `FEATURES`, null where they are unknown."""
        overnight = self._clock.minutes_open(self._events["latest"]) < 0
        return pl.DataFrame(
            {
                "day": self._clock.calendar.sessions["day"].gather(self._session),
                "timing": pl.Series(TIMINGS).gather(np.select([~self._timed, overnight], [2, 0], 1)),
                **{f"before_{horizon}": self._before(horizon) for horizon in HORIZONS},
                "volatility": self._volatility,
            },
            nan_to_null=True,
        )

    def targets(self, prior_move_limit: float = PRIOR_MOVE_LIMIT) -> pl.DataFrame:
        """For each horizon H, `abnormal_H` and `scaled_H`, or else the first reason against them in `masked_H`.

        `opening` marks events in a session's first half hour, and `daily_close` a one-day target from daily closes.
        """
        minutes_open = self._clock.minutes_open(self._events["earliest"])
        windows = {horizon: self._window(horizon) for horizon in HORIZONS}
        columns = [pl.Series("opening", self._timed & (minutes_open >= 0) & (minutes_open < OPENING_MINUTES))]
        columns.append(pl.Series("daily_close", ~windows[ONE_DAY].from_bars))
        for horizon, window in windows.items():
            expected = self._volatility * np.sqrt(self._minutes[horizon] / self._clock.full_day)
            faults = self._faults(horizon, window)
            faults[PRIOR_MOVE] = np.abs(self._before(horizon)) >= prior_move_limit * expected
            fault = np.select(list(faults.values()), list(range(1, len(faults) + 1)), 0)
            abnormal = np.where(fault == 0, window.abnormal, np.nan)
            columns += [
                pl.Series(f"abnormal_{horizon}", abnormal, nan_to_null=True),
                pl.Series(f"scaled_{horizon}", abnormal / expected, nan_to_null=True),
                pl.Series(f"masked_{horizon}", [None, *faults]).gather(fault),
            ]
        return pl.DataFrame(columns)

    def _level(self, positions: Floats | Ints, after: Floats | None = None) -> Floats:
        """The asset's log price less the benchmark's."""
        benchmark = np.zeros_like(self._assets)
        return self._bars.at(self._assets, positions, after) - self._bars.at(benchmark, positions, after)

    def _before(self, horizon: str) -> Floats:
        if horizon != ONE_DAY:
            move: Floats = self._start - self._level(self._position - self._minutes[horizon])
            return move
        previous_close = self._clock.starts[self._session]
        since_close = self._start - self._level(previous_close)
        under_way = (self._minute > previous_close) & np.isfinite(since_close)
        return np.where(under_way, since_close, self._history.before(self._assets, self._session))

    def _window(self, horizon: str) -> _Window:
        minutes = self._minutes[horizon]
        abnormal = self._level(self._position + minutes, after=self._position) - self._start
        opens, closes = self._clock.starts[self._session], self._clock.ends[self._session]
        # The day's whole return cannot be the target once the features hold a part of it.
        seen_today = np.isfinite(self._start) & (self._minute > opens)
        from_bars = np.isfinite(abnormal) | seen_today | (horizon != ONE_DAY)
        return _Window(
            np.where(from_bars, abnormal, self._history.over(self._assets, self._session)),
            np.where(from_bars, self._minute, opens),
            np.where(from_bars, self._minute + minutes, closes),
            from_bars,
        )

    def _faults(self, horizon: str, window: _Window) -> dict[str, Mask]:
        first, last = self._clock.session_traded(window.start), self._clock.session_traded(window.end)
        one_day = horizon == ONE_DAY
        return {
            UNTIMED: ~self._timed & (not one_day),
            STRADDLES: self._clock.session(self._events["latest"]) != self._session,
            NO_BARS: ~self._bars.covers(self._assets) & (not one_day),
            NO_PRICE: np.isnan(window.abnormal),
            NO_VOLATILITY: np.isnan(self._volatility),
            OVERLAP: self._events_within(window) > 1,
            ADJUSTMENT: self._history.adjusted_between(self._assets, first, last) & one_day,
            REBASED: self._history.bars_rebased_between(self._assets, first, last) & window.from_bars,
        }

    def _events_within(self, window: _Window) -> Ints:
        """How many of the asset's events may fall in each window, the event itself included."""
        origin = self._assets * self._clock.span()
        begun = np.sort(origin + self._minute)
        ended = np.sort(origin + np.floor(self._clock.position(self._events["latest"])).astype(np.int64))
        overlapping: Ints = np.searchsorted(begun, origin + window.end) - np.searchsorted(ended, origin + window.start)
        return overlapping

"""What has been asked of each service, and so what is still missing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from newsvane.project.store import Store
from newsvane.project.tables import FETCH_COUNTS, FETCHES, RUNS
from newsvane.sources.protocol import Window

OK, EMPTY, CUT_OFF, UNLISTED, FAILED = "ok", "empty", "cut off", "unlisted", "failed"
UNKNOWN_SYMBOL = "unknown symbol: delisted, renamed or mistyped"
# Services index some articles late, so each night asks again for the day before the last one ended.
OVERLAP = timedelta(hours=24)
_RESUMABLE = timedelta(hours=1)


@dataclass(frozen=True)
class Fetch:
    """How one request for one ticker ended."""

    ticker: str
    window: Window
    status: str
    reason: str | None = None
    counts: Mapping[str, int] = field(default_factory=dict)
    """Rows received, by what became of them."""


@dataclass
class Gathered:
    """What a collection or an import stored, and what it did not."""

    added: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    """Reasons by ticker."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Tickers with nothing to ask for, and why. These are not failures."""


@dataclass(frozen=True)
class FetchLog:
    """One source's entries in the `fetches` table."""

    store: Store
    run_id: str
    command: str
    kind: str
    source: str

    def record(self, fetches: Iterable[Fetch]) -> None:
        """Call only once the rows are stored: commits are atomic per table, so the status must come last."""
        rows = [self._row(fetch) for fetch in fetches]
        self.store.append(FETCHES, pl.DataFrame(rows, FETCHES.schema))

    def nightly_windows(self, tickers: Iterable[str], now: datetime, first: timedelta) -> dict[str, Window]:
        """For each ticker, all that no earlier night has fetched. Those that a killed run just did are left out."""
        done = pl.col("status") != FAILED
        history = self._entries().filter(pl.col("command") == "run").group_by("ticker")
        marks = history.agg(pl.col("end").filter(done).max(), pl.col("start").min()).collect()
        known = {ticker: (end, start) for ticker, end, start in marks.iter_rows()}
        last_run = self.store.scan(RUNS).select(pl.col("cutoff").max()).collect().item()
        fresh = max(now - _RESUMABLE, last_run or now - _RESUMABLE)
        windows = {}
        for ticker in tickers:
            reached, first_tried = known.get(ticker, (None, now - first))
            if reached is None or not fresh < reached <= now:
                windows[ticker] = Window(min(reached, now) - OVERLAP if reached else first_tried, now)
        return windows

    def missing(self, wanted: list[tuple[str, Window]]) -> list[bool]:
        """For each ticker and window, whether no earlier backfill covers it."""
        asked = pl.DataFrame(
            [(ticker, window.start, window.end) for ticker, window in wanted],
            {column: FETCHES.schema[column] for column in ("ticker", "start", "end")},
            orient="row",
        ).with_row_index("position")
        done = self._entries().filter(pl.col("status") != FAILED, pl.col("command") == "backfill").collect()
        covering = (pl.col("start_right") <= pl.col("start")) & (pl.col("end_right") >= pl.col("end"))
        covered = asked.join(done.select("ticker", "start", "end"), on="ticker").filter(covering)["position"]
        return (~asked["position"].is_in(covered.implode())).to_list()

    def _entries(self) -> pl.LazyFrame:
        return self.store.scan(FETCHES).filter(pl.col("kind") == self.kind, pl.col("source") == self.source)

    def _row(self, fetch: Fetch) -> dict[str, Any]:
        row = {name: getattr(self, name) for name in ("run_id", "command", "kind", "source")}
        row |= {"ticker": fetch.ticker, **vars(fetch.window), "status": fetch.status, "reason": fetch.reason}
        if fetch.status == FAILED:  # its counts stay null, which is not zero
            return row
        return row | dict.fromkeys(FETCH_COUNTS, 0) | {**fetch.counts, "received": sum(fetch.counts.values())}

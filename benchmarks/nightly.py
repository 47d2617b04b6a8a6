"""A night of 850 tickers and 5,000 articles from a loopback server, without pacing: new, and with a year stored."""

import shutil
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import time_machine

from benchmarks import harness
from newsvane import LabelerInfo, Project
from newsvane.core.universe import Universe
from newsvane.project.articles import store_articles
from newsvane.project.fetch_log import OK, Fetch, FetchLog
from newsvane.project.tables import PRICES
from newsvane.sources.protocol import Window
from tests.support.services import Services, Story, running_services

TICKERS, NIGHT, YEAR = 850, 5_000, 1_300_000
DAY = timedelta(days=1)


class Newsroom:
    """Real company names before real headlines, with a few companies drawing most of the news."""

    def __init__(self, shared: Path) -> None:
        listed = {c.ticker: c for index in ("sp500", "sp600") for c in Universe.index(index).companies}
        self.universe = Universe(list(listed.values())[:TICKERS])
        texts = pl.read_csv(shared / "data" / "cmin" / "headlines.csv.gz")["headline"].unique().sort()
        # Apart, or a long history would already hold the answers to tonight's headlines.
        self._past, self._tonight = texts.gather_every(2), texts.gather_every(2, offset=1)
        self._random = np.random.default_rng(0)

    def articles(self, count: int, start: datetime, end: datetime, tonight: bool = False) -> pl.DataFrame:
        texts = self._tonight if tonight else self._past
        weights = 1 / np.arange(5, TICKERS + 5)
        rows = self.universe.frame()[self._random.choice(TICKERS, count, p=weights / weights.sum())]
        seconds = self._random.integers(int(start.timestamp()), int(end.timestamp()), count)
        token = [pl.lit(pl.Series(self._random.integers(0, 2**62, count))).cast(pl.String) for _ in range(10)]
        return rows.select(
            "ticker",
            headline=pl.col("name") + ": " + texts.gather(self._random.integers(0, len(texts), count)),
            published=pl.from_epoch(pl.lit(pl.Series(seconds))).dt.replace_time_zone("UTC"),
            publisher=pl.lit("Daily Ledger"),
            link=pl.concat_str(pl.lit("https://example.com/"), *token),
        )

    def serve_tonight(self, services: Services) -> None:
        now = datetime.now(UTC)
        services.add(*(Story(*row) for row in self.articles(NIGHT, now - DAY, now, tonight=True).iter_rows()))


@dataclass
class _Instant:
    """Fills the history under the real labeler's fingerprint. Only the timed night needs true labels."""

    info: LabelerInfo

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({"status": ["labelled"] * pairs.height, "label": "neutral"})


def _fill(project: Project, newsroom: Newsroom, services: Services, days: int, articles: int) -> None:
    """Leave the store as `days` nights up to yesterday would: the last five stored singly, the rest in bulk."""
    now, tickers = datetime.now(UTC), project.universe.tickers
    labeler = _Instant(project.make_labeler("impact").info)
    edges = sorted({*range(days + 1, 6, -90), *range(min(days + 1, 6), 0, -1)}, reverse=True)
    for first, last in pairwise(edges):
        with time_machine.travel(now - last * DAY):
            rows = newsroom.articles(articles * (first - last) // days, now - first * DAY, now - last * DAY)
            store_articles(project.store, rows.with_columns(precision=pl.lit("exact"), source=pl.lit("google_news")))
            windows = [Window(now - (n + 2) * DAY, now - n * DAY) for n in range(last, first)]
            for kind, source in (("news", "google_news"), ("prices", "yahoo")):
                log = FetchLog(project.store, f"night {last}", "run", kind, source)
                log.record(Fetch(ticker, window, OK) for window in windows for ticker in tickers)
            if last == 1:
                project.store.append(PRICES, _past_prices(services, [*tickers, "SPY"], days))
            if last <= 2:
                project.run(offline=True, labelers=[labeler])


def _past_prices(services: Services, tickers: list[str], days: int) -> pl.DataFrame:
    """A year of bars up to the day before the last: one long fetch, then one of six bars for each night."""
    sessions = services.sessions[-253:-1]
    bars = [(ticker, *bar) for ticker in tickers for bar in services.series(ticker, sessions[0], sessions[-1]).items()]
    rows = pl.DataFrame(bars, ["ticker", "date", "close"], orient="row").with_columns(open="close", adj_close="close")
    nights = range(max(len(sessions) - days * 252 // 365, 6), len(sessions))
    spans = [(0, nights.start - 1), *((night - 5, night) for night in nights)]
    return pl.concat(
        rows.filter(pl.col("date").is_between(sessions[a], sessions[b])).with_columns(
            fetch_id=f"{b}-" + pl.col("ticker")
        )
        for a, b in spans
    )


def run(shared: Path) -> dict[str, Any]:
    newsroom, figures = Newsroom(shared), {}
    with tempfile.TemporaryDirectory() as scratch, running_services() as services:
        homes = {name: Path(scratch) / name for name in ("first_night", "second_night", "after_a_year")}
        _, young, old = (Project.init(folder=home, universe=newsroom.universe) for home in homes.values())
        _fill(young, newsroom, services, 1, NIGHT)
        _fill(old, newsroom, services, 365, YEAR)
        newsroom.serve_tonight(services)
        for _ in range(2):
            for name, home in homes.items():
                copy = shutil.copytree(home, Path(scratch) / "copy")
                before = Project(copy).status().rows
                usage = harness.run_command("run", cwd=copy, env=services.environment)
                counts = {table: [before[table], rows] for table, rows in Project(copy).status().rows.items() if rows}
                if name not in figures or usage.seconds < figures[name]["seconds"]:
                    figures[name] = {
                        "seconds": usage.seconds,
                        "cpu_seconds": usage.cpu_seconds,
                        "rows_before_and_after": counts,
                    }
                shutil.rmtree(copy)
    return figures | {"year_over_second_night": figures["after_a_year"]["seconds"] / figures["second_night"]["seconds"]}


if __name__ == "__main__":
    harness.main(run)

"""Both shuffles over the whole slice grid, against a pandas loop, at the paper's size and at 100 times that."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import main, run_python
from newsvane.core.universe import read_universe
from newsvane.evidence.cells import Cell, grid
from newsvane.evidence.intervals import DRAWS
from newsvane.evidence.shuffles import SHUFFLES
from newsvane.evidence.signal import Sample, Signal
from newsvane.evidence.slices import grid_placebo
from newsvane.returns.daily import daily_returns
from newsvane.returns.market import Market
from newsvane.studies.simulation import Scenario, simulate

PAPER = Scenario(days=30, tickers=863, stories_per_day=3.6, directional=0.1)
PANDAS_DRAWS, SHORT_RUNS = 50, 20


def cpu_seconds(function: Callable[[], object]) -> float:
    """Both sides run on one thread, so processor time compares them fairly even on a busy machine."""
    start = time.process_time()
    function()
    return time.process_time() - start


def prepared(scenario: Scenario) -> tuple[Sample, list[Cell]]:
    simulation = simulate(scenario)
    market = Market.around(simulation.stories, daily_returns(simulation.prices), read_universe(simulation.universe))
    signal = Signal.of("simulated", market.locate(simulation.stories), market)
    other = replace(signal, rows=signal.rows.with_columns(pl.col("value").shuffle(seed=0)))
    cells = [cell for cell in grid(signal, "tradable", other) if not cell.one_signed]
    return signal.sample("tradable", "raw"), cells


def ours(sample: Sample, cells: list[Cell]) -> float:
    return cpu_seconds(lambda: [grid_placebo(sample, cells, scheme, np.random.default_rng(0)) for scheme in SHUFFLES])


def pandas_loop(sample: Sample, cells: list[Cell]) -> float:
    """Seconds for 1,000 draws of each shuffle, scaled up from fewer: one groupby per dimension and draw."""
    rows = pd.DataFrame(
        {"day": sample.day, "ticker": sample.column, "side": np.sign(sample.signal), "r": sample.outcome}
    )
    dimensions = list(dict.fromkeys(cell.dimension for cell in cells))
    for dimension in dimensions:
        rows[dimension] = np.argmax([cell.if_positive for cell in cells if cell.dimension == dimension], axis=0)
    rng = np.random.default_rng(0)

    def draw(within: str) -> list[pd.Series]:
        shuffled = rows.assign(side=rows.groupby(within)["side"].transform(rng.permutation))
        means = [shuffled.groupby([dimension, "side"])["r"].mean().unstack() for dimension in dimensions]
        return [table[1.0] - table[-1.0] for table in means]

    return cpu_seconds(lambda: [draw(within) for within in ("day", "ticker") * PANDAS_DRAWS]) * DRAWS / PANDAS_DRAWS


def large(record: Path) -> None:
    """Ten times the tickers for ten times as long, in a process of its own so that its memory can be measured."""
    small = prepared(PAPER)
    big = prepared(replace(PAPER, days=10 * PAPER.days, tickers=10 * PAPER.tickers, stories_per_day=3.7))
    # The machine's speed drifts, so the long run is held against the mean of short ones around it and not their best.
    times = [ours(*case) for case in [small] * SHORT_RUNS + [big] + [small] * SHORT_RUNS]
    record.write_text(f"{len(big[0].day) / len(small[0].day)} {times.pop(SHORT_RUNS) / fmean(times)}")


def run(shared: Path) -> dict[str, Any]:
    sample, cells = prepared(PAPER)
    seconds, peer = min(ours(sample, cells) for _ in range(3)), pandas_loop(sample, cells)
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder) / "seconds"
        usage = run_python("-m", "benchmarks.placebos", record, cwd=Path(__file__).parents[1])
        rows, large_seconds = map(float, record.read_text().split())
    return {
        "ticker_days": len(sample.day),
        "cells": len(cells),
        "seconds": round(seconds, 2),
        "pandas_seconds": round(peer, 1),
        "times_as_fast": round(peer / seconds),
        "large": {
            "times_the_rows": round(rows),
            "times_the_seconds": round(large_seconds),
            "peak_mb": round(usage.peak_mb),
        },
    }


if __name__ == "__main__":
    large(Path(sys.argv[1])) if len(sys.argv) > 1 else main(run)

"""The audit's error rates on simulated markets, and on a real signal moved to the wrong dates."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import binomtest

from benchmarks.harness import main
from newsvane.api.audit_data import Request, gather
from newsvane.core.reading import Reading
from newsvane.core.universe import read_universe
from newsvane.evidence.cells import grid
from newsvane.evidence.funnel import sift
from newsvane.evidence.ledger import now
from newsvane.evidence.signal import Signal
from newsvane.evidence.slices import grade_cells
from newsvane.evidence.statistics import sign_spread
from newsvane.evidence.trials import Trial, follow
from newsvane.evidence.verdict import judge
from newsvane.returns.daily import daily_returns
from newsvane.returns.market import Market
from newsvane.studies.simulation import Scenario, simulate

MARKETS, LENGTHS = 1000, (10, 30, 250)
NULL = Scenario(tickers=50, same=0.02, drift=0.002)
SMALLEST_SHIFT = 21
TRIAL = Trial("one", "two", None, now())


def one_market(days: int, seed: int) -> dict[str, bool]:
    """What went wrong, and what was caught, in a market where news moves prices only as it breaks."""
    simulation, rng = simulate(replace(NULL, days=days, seed=seed)), np.random.default_rng([seed, days])
    market = Market.around(simulation.stories, daily_returns(simulation.prices), read_universe(simulation.universe))
    signal = Signal.of("true", market.locate(simulation.stories.with_row_index("row")), market)
    one, two = careless_copy(signal, rng), careless_copy(signal, rng)
    verdict, sample = judge(signal), signal.sample("tradable", "excess")
    drift = np.array([simulation.drift[ticker] for ticker in market.securities["ticker"]])
    true_spread = sign_spread(sample.signal, drift[sample.column], sample.day).estimate
    found = {
        "insufficient": verdict.verdict == "insufficient",
        "false_predicts": verdict.verdict == "predicts",
        "false_predicts_without_opens": judge(without_opens(signal)).verdict == "predicts",
        "plain_spread_excludes_zero": verdict.spread.side != 0,
        "interval_misses": not verdict.spread.low <= true_spread <= verdict.spread.high,
        "any_slice_passes": bool(grade_cells(signal, "tradable", grid(signal, "tradable", one), rng).passed),
        "false_winner": follow(TRIAL, one, two, ()).winner is not None,
    }
    if verdict.verdict != "insufficient":
        found |= {"caught_with_drift": catches(signal), "caught_without_drift": catches(plus(signal, -drift))}
    return found


def careless_copy(signal: Signal, rng: np.random.Generator) -> Signal:
    """A labeler that misses a fifth of the calls. Two of them are equally good."""
    return replace(signal, rows=signal.rows.with_columns(pl.col("value") * (rng.random(signal.rows.height) > 0.2)))


def plus(signal: Signal, returns: np.ndarray) -> Signal:
    """The same news in a market with more added to the open-to-close returns."""
    tables = signal.market.tables | {"open_excess": signal.market.tables["open_excess"] + returns}
    return replace(signal, market=replace(signal.market, tables=tables))


def without_opens(signal: Signal) -> Signal:
    tables = {
        name: table * (math.nan if name.startswith("open") else 1) for name, table in signal.market.tables.items()
    }
    return replace(signal, market=replace(signal.market, tables=tables))


def catches(signal: Signal) -> bool:
    """Plant an effect of the size that the audit says it can detect."""
    panel, effect = signal.panel("tradable"), np.zeros_like(signal.market.tables["raw"])
    effect[panel.day, panel.column] = np.sign(panel.signal) * judge(signal).detectable / 2
    planted = judge(plus(signal, effect))
    return planted.verdict == "predicts" and planted.direction > 0


def shifted_benzinga(shared: Path) -> list[dict[str, bool]]:
    """FinBERT's stored labels moved round the window by every shift of a month or more."""
    files = (shared / "data/benzinga" / name for name in ("headlines.csv.gz", "prices.csv.gz", "universe.csv"))
    data = gather(Request(*files, (), ["finbert_label"], None, Reading(), "XNYS", Path()))
    signal = sift(data.offered[0], data.market).signal
    first, last = signal.rows["line"].min(), signal.rows["tradable_line"].max()
    days, found = last - first + 1, []
    for shift in range(SMALLEST_SHIFT, days - SMALLEST_SHIFT + 1):
        lines = (pl.col("line", "tradable_line", "graced_line") - first + shift) % days + first
        moved = replace(signal, rows=signal.rows.with_columns(lines))
        cells = grade_cells(moved, "tradable", grid(moved, "tradable"), np.random.default_rng(shift))
        found.append({"false_predicts": judge(moved).verdict == "predicts", "any_slice_passes": bool(cells.passed)})
    return found


def rates(outcomes: list[dict[str, bool]]) -> dict[str, Any]:
    events = defaultdict(list)
    for outcome in outcomes:
        for name, happened in outcome.items():
            events[name].append(happened)
    errors = [name for name in events if name.startswith(("false", "interval", "any"))]
    above = [name for name in errors if binomtest(sum(events[name]), len(outcomes), 0.05, "greater").pvalue < 0.01]
    shares = {name: round(float(np.mean(happened)), 3) for name, happened in events.items()}
    return {"runs": len(outcomes), **shares, "significantly_above_5_percent": above}


def run(shared: Path, markets: int = MARKETS) -> dict[str, Any]:
    simulated = {f"{days}_days": rates([one_market(days, seed) for seed in range(markets)]) for days in LENGTHS}
    return simulated | {"benzinga_shifted": rates(shifted_benzinga(shared))}


if __name__ == "__main__":
    main(run)

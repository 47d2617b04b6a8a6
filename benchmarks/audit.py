"""The audit command on cmin and benzinga: its time, its memory and what it finds."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.harness import main, run_command
from newsvane.evidence.signal import Signal
from newsvane.evidence.verdict import judge
from newsvane.returns.daily import daily_returns
from newsvane.studies.simulation import Scenario, simulate

MARKETS = 100


def audited(data: Path, *options: str) -> tuple[dict[str, Any], dict[str, int]]:
    """`audit.json` for a folder of the three files, and what the whole process used."""
    headlines, prices = (next(data.glob(f"{name}.*")) for name in ("headlines", "prices"))
    with tempfile.TemporaryDirectory() as out:
        files = (headlines, "--prices", prices, "--universe", data / "universe.csv", "--out", out)
        usage = run_command("audit", *files, *options, cwd=Path(out))
        result = json.loads((Path(out) / "audit.json").read_text(encoding="utf-8"))
    return result, {name: round(value) for name, value in vars(usage).items()}


def shown(estimate: dict[str, Any], scale: float = 1e4, digits: int = 0) -> str | None:
    if estimate["low"] is None:
        return None
    value, low, high = (f"{estimate[key] * scale:+z.{digits}f}" for key in ("estimate", "low", "high"))
    return f"{value} [{low}, {high}]"


def of_signal(signal: dict[str, Any]) -> dict[str, Any]:
    """Spreads in basis points."""
    parts = [part for split in signal["splits"] for part in split["parts"]]
    cells = signal["slices"]["cells"]
    return {
        "verdict": signal["verdict"],
        "used": signal["rows"]["used"],
        "detectable": round(1e4 * signal["detectable"], 1),
        "spreads": {f"{each['horizon']} {each['basis']}": shown(each) for each in signal["spreads"]},
        "tradable_less_drift": shown(signal["test"]["timing"]),
        "next_day_r": [shown(r, 1, 3) for r in signal["correlations"] if (r["horizon"], r["basis"]) == ("next", "raw")],
        "placebos": {
            f"{p['horizon']}, {p['scheme']}": [round(1e4 * p["centre"], 1), p["above_real"]] for p in signal["placebos"]
        },
        "splits_same_and_tradable": {part["name"]: [shown(part["spreads"][at]) for at in (1, 3)] for part in parts},
        "positive_less_negative_calls": {each["horizon"]: shown(each["difference"]) for each in signal["calls"]},
        "tickers_changing_sign": round(signal["instability"][0]["flipped"], 2),
        "coverage_p": {
            f"{t['grouping']} {t['horizon']}": round(t["p"], 3) for t in signal["coverage_profile"]["tests"]
        },
        "cells": len(cells),
        "cells_excluding_zero": sum(not c["too_small"] and c["spread"]["p"] < 0.05 for c in cells),
        "cells_passing": [cell["cell"] for cell in cells if cell["passes"]],
        "move_size": {each["horizon"]: shown(each["difference"], 1, 2) for each in signal["move_sizes"]},
        "robustness": {each["name"]: each["verdict"]["verdict"] for each in signal["robustness"] if each["verdict"]},
    }


def findings(data: Path, *options: str) -> dict[str, Any]:
    result, usage = audited(data, *options)
    pairs = {
        pair["window"]: {"swallowed": pair["swallowed"], "tradable": shown(pair["differences"]["tradable"])}
        for pair in result["pairs"]
    }
    return {"usage": usage, **{name: of_signal(signal) for name, signal in result["signals"].items()}, "pairs": pairs}


def after_close_verdicts(same: float, tradable: float) -> dict[str, Counter[str]]:
    """Markets whose news comes after the close, and whose reaction to it is in the next opening gap."""
    verdicts: dict[str, Counter[str]] = {"times": Counter(), "dates": Counter()}
    for seed in range(MARKETS):
        market = simulate(Scenario(seed=seed, same=same, after_close=True, tradable=tradable))
        returns = daily_returns(market.prices)
        dates = market.stories.with_columns(pl.col("published").dt.truncate("1d"), precision=pl.lit("date"))
        for kind, news in (("times", market.stories), ("dates", dates)):
            verdicts[kind][judge(Signal.from_news(kind, news, returns)).verdict] += 1
    return verdicts


def run(shared: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        demo = run_command("demo", "--out", out)
    return {
        "demo_seconds": round(demo.seconds),
        "after_close_without_reaction": after_close_verdicts(0, 0),
        "after_close": after_close_verdicts(0.04, 0),
        "after_close_with_planted_drift": after_close_verdicts(0.04, 0.005),
        "benzinga_signal_only": audited(shared / "data/benzinga", "--signal", "finbert_label")[1],
        "benzinga": findings(shared / "data/benzinga", "--labeler", "impact", "--signal", "finbert_label"),
        "cmin": findings(shared / "data/cmin"),
    }


if __name__ == "__main__":
    main(run)

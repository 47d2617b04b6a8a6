"""How many reaction targets survive the masks on real minute bars and filings, and how long that takes."""

import json
import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.harness import main, run_command
from newsvane.returns.reactions import HORIZONS

_INTRADAY_COMPANIES = """ticker,name
AAPL,Apple
AMZN,Amazon
ARM,Arm Holdings
AVGO,Broadcom
META,Meta Platforms
MSFT,Microsoft
MU,Micron Technology
NVDA,Nvidia
ORCL,Oracle
QQQ,Invesco QQQ
TSLA,Tesla
"""


def run(shared: Path) -> dict[str, Any]:
    intraday, filings = shared / "data/intraday", shared / "data/filings"
    with tempfile.TemporaryDirectory() as scratch:
        universe = Path(scratch) / "universe.csv"
        universe.write_text(_INTRADAY_COMPANIES)
        bars = ("--minute-bars", intraday / "bars_1m.csv.gz", "--universe", universe)
        return {
            "intraday": _targets(intraday / "headlines.csv", *bars),
            "filings": _targets(filings / "filings.csv"),
        }


def _targets(source: Path, *options: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        prices = source.with_name("prices.csv.gz")
        usage = run_command("train", "reaction", source, "--prices", prices, "--out", out, "--targets-only", *options)
        funnel = json.loads((Path(out) / "targets.json").read_text())["funnel"]
        rows = pl.read_parquet(Path(out) / "targets.parquet")
    rates = rows.select((pl.col(f"scaled_{horizon}").abs() >= 1).mean().alias(horizon) for horizon in HORIZONS)
    return {**funnel, "impact_rate": rates.row(0, named=True), "seconds": usage.seconds, "peak_mb": usage.peak_mb}


if __name__ == "__main__":
    main(run)

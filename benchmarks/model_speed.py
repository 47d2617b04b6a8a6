"""`newsvane label`, whole process, against a BERT-base pipeline; the cold start; independence from the batch."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.harness import main, run_command
from benchmarks.peers import pipeline_rate, precisions
from newsvane.core.headlines import read_headlines
from newsvane.core.universe import read_universe
from newsvane.gate.relevance import run_gate
from newsvane.labelers.builtin import WEIGHTS, ImpactLabeler

HEADLINES = 20_000
PEER_HEADLINES = 640  # a rate needs no more, and the pipeline would take minutes over them all


def run(shared: Path) -> dict[str, Any]:
    pairs = on_target(shared / "data/benzinga").head(1_000)
    with tempfile.TemporaryDirectory() as scratch:
        figures = {feed: _speed(shared / "data" / feed, Path(scratch)) for feed in ("cmin", "benzinga")}
        without_vnni = _without_vnni(pairs.head(200), Path(scratch)) if shutil.which("valgrind") else None
    cold = [run_command("label", "Nvidia raises full-year guidance", "--ticker", "NVDA").seconds for _ in range(5)]
    return {
        **figures,
        "cold_start_seconds": sorted(cold)[2],
        "weights_mb": sum(file.stat().st_size for file in WEIGHTS.iterdir()) / 1e6,
        "answers_changed_by_the_batch": _changed_by_the_batch(pairs),
        "without_vnni": without_vnni,
    }


def on_target(folder: Path) -> pl.DataFrame:
    """Distinct headlines that the gate passes, so that the model must read every one."""
    rows = read_headlines(folder / "headlines.csv.gz").sample(fraction=1, shuffle=True, seed=0).head(5 * HEADLINES)
    mentions = run_gate(rows, read_universe(folder / "universe.csv")).filter("passed")
    return mentions.unique("headline", maintain_order=True).unique("masked", maintain_order=True).head(HEADLINES)


def _speed(folder: Path, scratch: Path) -> dict[str, Any]:
    pairs = on_target(folder)
    pairs.select("ticker", "name", "headline").write_csv(scratch / "headlines.csv")
    command = ("label", scratch / "headlines.csv", "--out", scratch / "labels.csv")
    sample = pairs["headline"].head(PEER_HEADLINES).to_list()
    # Taking turns, and the best of each, keeps a busy moment from favouring either side.
    rounds = [(run_command(*command), pipeline_rate(sample)) for _ in range(3)]
    best = min((usage for usage, _ in rounds), key=lambda usage: usage.seconds)
    rate = pairs.height / best.seconds
    peers = {"float32": max(peer for _, peer in rounds)}
    peers |= {dtype: pipeline_rate(sample, dtype=dtype) for dtype in precisions() if dtype not in peers}
    return {
        "headlines": pairs.height,
        "per_second": rate,
        "cores_busy": best.cpu_seconds / best.seconds,
        "sentiment_per_second": pairs.height / run_command(*command, "--labeler", "sentiment").seconds,
        "pipeline_per_second": peers,
        "times_the_pipeline": {dtype: rate / peer for dtype, peer in peers.items()},
    }


def _changed_by_the_batch(pairs: pl.DataFrame) -> int:
    """Rows whose label or probabilities differ at all between being read alone, together and in reverse."""
    labeler = ImpactLabeler()
    alone = pl.concat(labeler.label(pair) for pair in pairs.iter_slices(1))
    readings = zip(
        alone.rows(), labeler.label(pairs).rows(), labeler.label(pairs.reverse()).reverse().rows(), strict=True
    )
    return sum(len(set(answers)) > 1 for answers in readings)


def _without_vnni(pairs: pl.DataFrame, scratch: Path) -> dict[str, Any]:
    """Label on valgrind's emulated processor, which has AVX2 but neither AVX-512 nor VNNI."""
    pairs.select("ticker", "name", "headline").write_csv(scratch / "few.csv")
    command = [sys.executable, "-m", "newsvane", "label", scratch / "few.csv"]
    native, emulated = (
        pl.read_csv(subprocess.run([*prefix, *command], capture_output=True, check=True).stdout)
        for prefix in ([], ["valgrind", "--tool=none", "--quiet"])
    )
    return {
        "headlines": pairs.height,
        "labels_changed": int(native["label"].ne_missing(emulated["label"]).sum()),
        "largest_change_of_confidence": (native["confidence"] - emulated["confidence"]).abs().max(),
    }


if __name__ == "__main__":
    main(run)

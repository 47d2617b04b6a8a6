"""The reaction model, its ablations and its baseline on cmin at one day."""

import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl
import torch
from transformers import AutoModel, AutoTokenizer

from benchmarks.harness import main
from benchmarks.reaction_training import SMALL_ENCODER
from newsvane import train_reaction
from newsvane.evidence.ranking import Ranking, auc

LAYERS = 2


def run(shared: Path) -> dict[str, Any]:
    torch.set_num_threads(1)
    cmin = shared / "data/cmin"
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        report = train_reaction(
            cmin / "headlines.csv.gz",
            prices=cmin / "prices.csv.gz",
            universe=cmin / "universe.csv",
            out=out,
            encoder=_lower_layers(Path(out) / "encoder"),
            max_tokens=64,
            learning_rate=1e-4,
        )
        seconds = time.perf_counter() - start
    return {"seconds": seconds, "auc_of_headline_count": _by_count(report.examples), **report.to_dict()}


def _lower_layers(folder: Path) -> str:
    """MiniLM cut down to what one core can train on all of cmin in minutes."""
    AutoModel.from_pretrained(SMALL_ENCODER, num_hidden_layers=LAYERS).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_ENCODER).save_pretrained(folder)
    return str(folder)


def _by_count(examples: pl.DataFrame) -> dict[str, Any]:
    """How well the mere number of a ticker-day's catalysts ranks impact."""
    rows = examples.filter(split="test", opening=False)
    count, impact = rows["events"].cast(pl.Float64).to_numpy(), (rows["scaled_1d"].abs() >= 1).to_numpy()
    return asdict(Ranking.of(auc, count, impact, rows["day"].to_numpy()).estimate())


if __name__ == "__main__":
    main(run)

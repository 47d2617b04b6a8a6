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
    """The default model where there is a GPU, and else a very small one."""
    files = [shared / f"data/cmin/{name}" for name in ("headlines.csv.gz", "prices.csv.gz", "universe.csv")]
    with tempfile.TemporaryDirectory() as out:
        small = {} if torch.cuda.is_available() else _for_one_core(Path(out) / "encoder")
        start = time.perf_counter()
        report = train_reaction(files[0], prices=files[1], universe=files[2], out=out, **small)
        seconds = time.perf_counter() - start
    return {"seconds": seconds, "auc_of_headline_count": _by_count(report.examples), **report.to_dict()}


def _for_one_core(folder: Path) -> dict[str, Any]:
    """MiniLM cut down to what one core can train on all of cmin in minutes."""
    torch.set_num_threads(1)
    AutoModel.from_pretrained(SMALL_ENCODER, num_hidden_layers=LAYERS).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_ENCODER).save_pretrained(folder)
    return {"encoder": str(folder), "max_tokens": 64, "learning_rate": 1e-4}


def _by_count(examples: pl.DataFrame) -> dict[str, Any]:
    """How well the mere number of a ticker-day's catalysts ranks impact."""
    rows = examples.filter(split="test", opening=False)
    count, impact = rows["events"].cast(pl.Float64).to_numpy(), (rows["scaled_1d"].abs() >= 1).to_numpy()
    return asdict(Ranking.of(auc, count, impact, rows["day"].to_numpy()).estimate())


if __name__ == "__main__":
    main(run)

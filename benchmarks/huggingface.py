"""A BERT-base checkpoint through `hf:FOLDER`, against the `transformers` pipeline and against full precision."""

from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.harness import main, timed
from benchmarks.peers import pipeline_rate, precisions
from benchmarks.stand_in import stand_in
from newsvane.core.text import clean_text
from newsvane.labelers.catalog import make_labeler

CHECKED, TIMED, ALONE = 3000, 1000, 50


def run(shared: Path) -> dict[str, Any]:
    folder = stand_in(shared)
    news = pl.read_csv(shared / "data/benzinga/headlines.csv.gz", columns=["headline"])
    pairs = news.select(clean_text(pl.col("headline")).unique().sort()).sample(CHECKED, seed=0, shuffle=True)
    fast, full = make_labeler(f"hf:{folder},precision=int8"), make_labeler(f"hf:{folder},precision=full")
    answers, exact = fast.label(pairs), full.label(pairs)
    alone = pl.concat(fast.label(pair) for pair in pairs.head(ALONE).iter_slices(1))

    again = []
    rate = TIMED / timed(lambda: again.append(fast.label(pairs.head(TIMED))))
    peers = {dtype: pipeline_rate(pairs["headline"][:TIMED], folder, dtype) for dtype in precisions()}
    return {
        "headlines_a_second": {"newsvane": round(rate), **{dtype: round(peer) for dtype, peer in peers.items()}},
        "times_the_pipeline": {dtype: round(rate / peer, 1) for dtype, peer in peers.items()},
        "labels_equal_to_full_precision": (answers["label"] == exact["label"]).mean(),
        "decided_in_full_precision": (answers["p_neutral"] == exact["p_neutral"]).mean(),
        "same_in_other_batches": again[0].equals(answers.head(TIMED)) and alone.equals(answers.head(ALONE)),
    }


if __name__ == "__main__":
    main(run)

"""The alternative that labelling speed is measured against: a `transformers` pipeline on BERT-base, at its best."""

import os
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import timed

BERT_BASE = "google-bert/bert-base-uncased"  # FinBERT's architecture; the weights do not change the speed
BATCH = 32


def precisions() -> tuple[str, ...]:
    """Those worth timing. A processor without bfloat16 instructions emulates them, many times slower."""
    import torch

    return ("float32", "bfloat16") if torch.cpu.get_capabilities().get("avx512_bf16") else ("float32",)


def pipeline_rate(headlines: Sequence[str], model: str | Path = BERT_BASE, dtype: str = "float32") -> float:
    """Headlines a second in length-sorted batches of 32 on every core, leaving out loading and warming up."""
    import torch
    from transformers import pipeline

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    classify = pipeline("text-classification", model=str(model), device="cpu", dtype=dtype)
    ordered = sorted(headlines, key=lambda headline: len(classify.tokenizer.tokenize(headline)))
    classify(ordered[:BATCH], batch_size=BATCH)
    return len(ordered) / timed(lambda: classify(ordered, batch_size=BATCH))

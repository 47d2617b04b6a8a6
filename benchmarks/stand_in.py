"""A stand-in for ProsusAI/finbert: BERT-base fine-tuned on SEntFiN and saved in FinBERT's layout.

Like FinBERT it reads the headline alone. It is built once (a few minutes on two cores) and kept in the cache.
"""

import json
import random
import shutil
from pathlib import Path

import polars as pl

from benchmarks.peers import precisions
from newsvane.core.cache import cache_folder

BASE = "google-bert/bert-base-uncased"
CLASSES = ("positive", "negative", "neutral")  # FinBERT's order
BATCH = 32
LEARNING_RATE = 5e-5


def stand_in(shared: Path) -> Path:
    """The checkpoint's folder, fine-tuning first if it is not there."""
    folder = cache_folder() / "finbert-stand-in"
    if not (folder / "pytorch_model.bin").exists():
        _save(_fine_tune(pl.read_csv(shared / "data/sentfin/train.csv")), folder)
    return folder


def _fine_tune(pairs: pl.DataFrame):
    import torch
    from transformers import AutoTokenizer, BertForSequenceClassification, get_linear_schedule_with_warmup

    torch.manual_seed(0)
    # A headline whose entities differ has no single tone to learn.
    rows = pairs.filter(~pl.col("conflicting")).unique("headline", maintain_order=True)
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    tokens = tokenizer(rows["headline"].to_list())["input_ids"]
    targets = torch.tensor([CLASSES.index(label) for label in rows["sentiment"]])
    by_length = sorted(range(len(tokens)), key=lambda row: len(tokens[row]))
    batches = [by_length[start : start + BATCH] for start in range(0, len(tokens), BATCH)]
    shuffler = random.Random(0)
    steps = [batch for _ in range(2) for batch in shuffler.sample(batches, len(batches))]

    model = BertForSequenceClassification.from_pretrained(
        BASE, id2label=dict(enumerate(CLASSES)), label2id={label: index for index, label in enumerate(CLASSES)}
    ).train()
    model.bert.embeddings.requires_grad_(False)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(steps) // 10, len(steps))
    for batch in steps:
        inputs = tokenizer.pad({"input_ids": [tokens[row] for row in batch]}, return_tensors="pt")
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled="bfloat16" in precisions()):
            loss = model(**inputs, labels=targets[batch]).loss
        loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return model.eval()


def _save(model, folder: Path) -> None:
    """FinBERT has pickled weights and a bare vocabulary: no safetensors and no tokenizer.json."""
    import torch
    from huggingface_hub import hf_hub_download

    folder.mkdir(parents=True, exist_ok=True)
    model.config.architectures = ["BertForSequenceClassification"]
    model.config.save_pretrained(folder)
    shutil.copyfile(hf_hub_download(BASE, "vocab.txt"), folder / "vocab.txt")
    special = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}
    (folder / "special_tokens_map.json").write_text(json.dumps(special))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True, "model_max_length": 512}))
    torch.save(model.state_dict(), folder / "weights.partial")
    (folder / "weights.partial").rename(folder / "pytorch_model.bin")

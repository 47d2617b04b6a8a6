"""Training speed against the paper's set-up, and ModernBERT-large through one step, a save and a reload."""

import json
import tempfile
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

from benchmarks.harness import main, timed
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.returns.history import Market
from newsvane.returns.reactions import HORIZONS, Reactions
from newsvane.training.reaction.encoders import Pretrained, load_pretrained
from newsvane.training.reaction.events import story_events
from newsvane.training.reaction.examples import task_targets
from newsvane.training.reaction.fitting import Trainer
from newsvane.training.reaction.hardware import Hardware
from newsvane.training.reaction.inputs import Inputs
from newsvane.training.reaction.model import Card, ReactionModel
from newsvane.training.reaction.network import ContextReader, ReactionNetwork, TextReader
from newsvane.training.reaction.passages import tokenize
from newsvane.training.reaction.settings import DEFAULT_ENCODER, ReactionSettings

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETUPS = {
    "paper": ReactionSettings(batch_size=1, accumulation=8),
    "same update size": ReactionSettings(batch_size=8, accumulation=1),
    "default": ReactionSettings(),
}
ROUNDS, ROUND_EXAMPLES = 4, 96


def run(shared: Path) -> dict[str, Any]:
    torch.set_num_threads(1)  # on a busy machine, threads that wait for each other distort the times
    rows = _examples(shared)
    return {"speed": _speed(rows), "modernbert_large": _large(rows.head(1), shared)}


def _examples(shared: Path) -> pl.DataFrame:
    """Random cmin headlines that have a one-day target."""
    stories = read_headlines(shared / "data/cmin/headlines.csv.gz", need_times=True).sample(1000, seed=0)
    events = story_events(stories.with_columns(category=pl.lit("event")), "XNYS").frame
    reactions = Reactions(events, Market(read_prices(shared / "data/cmin/prices.csv.gz")))
    rows = events.hstack(reactions.inputs()).hstack(reactions.targets()).drop_nulls("scaled_1d")
    return rows.sample(fraction=1, shuffle=True, seed=0)


def _network(pretrained: Pretrained, rows: pl.DataFrame) -> tuple[ReactionNetwork, Inputs]:
    inputs = Inputs.of(rows, tokenize(rows, pretrained.tokenizer_json, 1024, 1), ["AAPL"], ["event"])
    return ReactionNetwork(TextReader(pretrained.encoder), ContextReader(1, 1)), inputs


def _speed(rows: pl.DataFrame) -> dict[str, Any]:
    """The set-ups take turns on the same examples, network, precision and optimiser. The first round warms up."""
    network, inputs = _network(load_pretrained(SMALL_ENCODER), rows)
    hardware, targets = Hardware(), task_targets(rows, ReactionSettings())
    trainers = {name: Trainer(network, inputs, targets, settings, hardware) for name, settings in SETUPS.items()}

    def train(name: str, examples: np.ndarray) -> None:
        for update in examples.reshape(-1, SETUPS[name].batch_size * SETUPS[name].accumulation):
            trainers[name].update(update)

    rounds = np.arange((ROUNDS + 1) * ROUND_EXAMPLES).reshape(-1, ROUND_EXAMPLES)
    seconds = [[timed(partial(train, name, examples)) for name in SETUPS] for examples in rounds]
    rates = dict(zip(SETUPS, ROUNDS * ROUND_EXAMPLES / np.sum(seconds[1:], axis=0), strict=True))
    return {
        "precision": hardware.precision,
        "tokens_per_example": np.mean([len(passages[0]) for passages in inputs.texts]),
        "examples_per_second": rates,
        "times_the_paper": {name: rate / rates["paper"] for name, rate in rates.items()},
    }


def _large(row: pl.DataFrame, shared: Path) -> dict[str, Any]:
    with (shared / "data/filings/8k_text_sample.jsonl").open() as lines:
        text = max((value for line in lines for value in json.loads(line).values() if isinstance(value, str)), key=len)
    row = row.with_columns(content=pl.lit(text))
    pretrained = load_pretrained(DEFAULT_ENCODER)
    network, inputs = _network(pretrained, row)
    weights = next(pretrained.encoder.layers[0].attn.parameters())
    start, settings = weights.detach().clone(), ReactionSettings()
    targets = task_targets(row, settings)
    seconds = timed(lambda: Trainer(network, inputs, targets, settings, Hardware()).update(np.array([0])))
    card = Card(
        kind="filings",
        labeler=None,
        exchange="XNYS",
        benchmark="SPY",
        minute_bars=False,
        max_tokens=1024,
        passages=1,
        assets=["AAPL"],
        categories=["event"],
        horizons=HORIZONS,
        scaling=[[(1, 0)] * 2] * 4,
        seen_until=date.min,
        encoder=pretrained.description(),
        tokenizer=pretrained.tokenizer_json,
    )
    model = ReactionModel(network, card)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        before, after = (each.predict(row).to_numpy() for each in (model, ReactionModel.load(Path(folder))))
    return {
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "tokens": len(inputs.texts[0][0]),
        "step_seconds": seconds,
        "first_layer_changed": not torch.equal(start, weights),
        "largest_difference_after_reload": np.abs(before - after).max(),
    }


if __name__ == "__main__":
    main(run)

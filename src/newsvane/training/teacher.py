"""A large encoder that learns the labelled headlines, and then labels many more for the small one to learn from."""

from collections.abc import Sequence
from typing import Final

import numpy as np
import polars as pl
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from newsvane.core.mentions import BRAND, TARGET, names_target
from newsvane.labelers.figures import OUTCOMES
from newsvane.labelers.runtime import softmax
from newsvane.labelers.tasks import OUTPUTS, TASKS
from newsvane.labelers.wording import split_words
from newsvane.training.fitting import Schedule, Targets, fit, predict
from newsvane.training.reaction.encoders import load_pretrained, mean_state

SCHEDULE: Final = Schedule(epochs=3, rate=2.5e-5, group_tokens=384)
_LONGEST: Final = 96
# Plain names let it use what it knows of sentences about companies.
_NAMES: Final = {TARGET: "Acme", BRAND: "AcmeBrand"}


class Teacher(nn.Module):
    """Any Hugging Face text encoder, under the built-in model's outputs."""

    def __init__(self, checkpoint: str) -> None:
        super().__init__()
        pretrained = load_pretrained(checkpoint, "--teacher")
        self.encoder = pretrained.encoder
        self.head = nn.Linear(self.encoder.config.hidden_size, OUTPUTS)
        self._tokenizer = Tokenizer.from_str(pretrained.tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_LONGEST)

    def learn(self, masked: pl.Series, targets: Targets) -> None:
        fit(self, self._ids(masked), targets, SCHEDULE)

    def chances(self, masked: pl.Series) -> Targets:
        """The chance of each class of each task."""
        logits = predict(self, self._ids(masked))[:, -1]
        return np.hstack([softmax(logits[:, task.outputs]) for task in TASKS]).astype(np.float32)

    def forward(self, groups: Sequence[Tensor]) -> Tensor:
        """Logits by row, stage (there is one) and output."""
        longest, device = max(ids.shape[1] for ids in groups), self.head.weight.device
        ids = torch.cat([functional.pad(ids, (0, longest - ids.shape[1]), value=-1) for ids in groups]).to(device)
        with torch.autocast("cuda", torch.bfloat16, enabled=device.type == "cuda"):
            means = mean_state(self.encoder, ids.clamp(min=0), ids >= 0)
        logits: Tensor = self.head(means)
        return logits[:, None]

    def _ids(self, masked: pl.Series) -> pl.Series:
        """It reads case and figures as written, then the outcome of each comparison, which it cannot work out."""
        outcomes = split_words(masked).list.filter(pl.element().is_in(OUTCOMES)).list.join(" ")
        texts = (masked.str.replace_many(_NAMES) + " " + outcomes).str.strip_chars().to_list()
        return pl.Series([encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)], dtype=pl.List(int))


def spliced(masked: pl.Series, count: int) -> pl.Series:
    """Up to `count` new headlines: the start of one and the end of another, joined at a word that both have.

    They lie near the labelled ones but say other things, which shows where the teacher draws its lines.
    """
    words, cut = pl.col("words"), pl.col("cut")
    cuts = masked.str.split(" ").to_frame("words").filter(words.list.len() > 2)
    cuts = cuts.with_columns(cut=pl.int_ranges(1, words.list.len() - 1)).explode("cut", empty_as_null=False)
    halves = cuts.sample(count, with_replacement=True, shuffle=True, seed=0).select(
        joint=words.list.get(cut).str.to_lowercase(),
        start=words.list.head(cut).list.join(" "),
        end=words.list.slice(cut).list.join(" "),
    )
    new = halves.select(masked=pl.col("start") + " " + pl.col("end").shift().over("joint")).unique(maintain_order=True)
    return new.filter(names_target(pl.col("masked")) & ~pl.col("masked").is_in(masked.implode()))["masked"]

"""A classifier's weights, tokenizer and classes, checked to belong together."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from newsvane.core.errors import InputError
from newsvane.labelers.huggingface.classes import class_directions
from newsvane.labelers.huggingface.loading import load_network, loading

MAX_PARAMETERS = 500_000_000  # an ONNX file holds at most 2 GB
MAX_TOKENS = 512


@dataclass(frozen=True)
class Checkpoint:
    network: torch.nn.Module
    tokenizer: Tokenizer
    classes: list[str]

    def digest(self) -> str:
        """Of the weights and the tokenizer, so it is the same wherever and however they were saved."""
        digest = hashlib.sha256(self.tokenizer.to_str().encode())
        for weights in self.network.state_dict().values():
            digest.update(weights.contiguous().numpy().data)
        return digest.hexdigest()


def load_checkpoint(model: str, revision: str | None, labels: Sequence[str] | None) -> Checkpoint:
    """Unreadable class names are refused before the weights are fetched."""
    revision = revision or "main"
    source = {"revision": revision, "trust_remote_code": False}
    with loading(model, "Check the name, or give hf:FOLDER of a saved copy."):
        config = transformers.AutoConfig.from_pretrained(model, **source)
        classes = [str(config.id2label[index]) for index in range(config.num_labels)]
        class_directions(model, classes, labels)
        _check_size(model, config)
        tokenizer = transformers.AutoTokenizer.from_pretrained(model, **source)
        network, missing = load_network(transformers.AutoModelForSequenceClassification, model, "eager", revision)
        if missing:
            raise InputError(f"{model} has no trained weights for {missing[0]}. Fine-tune it first.")
        return Checkpoint(network.eval(), _fitted_tokenizer(model, tokenizer, config), classes)


def _check_size(model: str, config: Any) -> None:
    if getattr(config, "quantization_config", None):
        raise InputError(f"{model} is already quantized. Give the checkpoint that it was made from.")
    with torch.device("meta"):
        empty = transformers.AutoModelForSequenceClassification.from_config(
            config, trust_remote_code=False, attn_implementation="eager"
        )
    if empty.num_parameters() > MAX_PARAMETERS:
        raise InputError(f"{model} has over {MAX_PARAMETERS:,} parameters, the limit. Choose a smaller classifier.")


def _fitted_tokenizer(model: str, loaded: Any, config: Any) -> Tokenizer:
    """With another model's vocabulary, or none, a classifier runs happily and answers at random."""
    has_no_words = len(loaded) <= len(loaded.all_special_ids) < config.vocab_size
    if has_no_words or len(loaded) > config.vocab_size or len(loaded) < config.vocab_size - 256:
        raise InputError(
            f"The tokenizer of {model} has {len(loaded):,} tokens and its weights {config.vocab_size:,}. "
            "Put the tokenizer files that it was trained with beside the weights."
        )
    tokenizer: Tokenizer = loaded.backend_tokenizer
    tokenizer.no_padding()
    positions = getattr(config, "max_position_embeddings", MAX_TOKENS + 2) - 2  # RoBERTa reserves two
    tokenizer.enable_truncation(min(MAX_TOKENS, loaded.model_max_length, positions))
    return tokenizer

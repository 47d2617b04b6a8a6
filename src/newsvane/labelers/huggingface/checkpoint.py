"""Loads a checkpoint's weights and tokenizer without running any code that came with it."""

import hashlib
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from newsvane.core.errors import InputError, NewsvaneError
from newsvane.labelers.huggingface.classes import class_directions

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
    source = {"revision": revision or "main", "trust_remote_code": False}
    with _loading(model):
        config = transformers.AutoConfig.from_pretrained(model, **source)
        classes = [str(config.id2label[index]) for index in range(config.num_labels)]
        class_directions(model, classes, labels)
        _check_size(model, config)
        tokenizer = transformers.AutoTokenizer.from_pretrained(model, **source)
        # A checkpoint's own choice of attention could name a kernel to download, so it is overridden.
        network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            model,
            weights_only=True,
            dtype=torch.float32,
            attn_implementation="eager",
            output_loading_info=True,
            **source,
        )
        if report["missing_keys"]:
            raise InputError(f"{model} has no trained weights for {min(report['missing_keys'])}. Fine-tune it first.")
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


@contextmanager
def _loading(model: str) -> Iterator[None]:
    # For pickled weights such as FinBERT's, transformers would also ask the hub for a converted copy and fetch it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except NewsvaneError:
        raise
    except pickle.UnpicklingError:
        raise InputError(f"The weights of {model} are damaged, or hold code, which is never run.") from None
    except Exception as error:  # four libraries read these files, each with errors of its own
        cause = str(error).strip().split("\n")[0][:300]
        raise InputError(f"Cannot load {model}: {cause} Check the name, or give hf:FOLDER of a saved copy.") from error

"""Text encoders from a model hub, a folder or a saved description. None may bring code of its own."""

import json
from dataclasses import dataclass
from typing import Any, Final

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights

from newsvane.core.errors import InputError
from newsvane.labelers.huggingface.loading import load_network, loading
from newsvane.training.reaction.passages import SECTIONS

# Not cuDNN's, which plans anew for each shape of batch: on an H100 that doubled the time of a step.
_ATTENTION: Final = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Pretrained:
    """An encoder whose vocabulary has the section tokens."""

    encoder: Any
    tokenizer_json: str
    most_tokens: int

    def description(self) -> str:
        """The encoder's configuration, from which `blank_encoder` rebuilds it."""
        return str(self.encoder.config.to_json_string(use_diff=False))


def load_pretrained(name: str, option: str = "--encoder") -> Pretrained:
    with loading(name, f"Give {option} a Hugging Face model or a folder that holds one."):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        encoder, missing = load_network(AutoModel, name, attention=None)
    if needed := [key for key in missing if not key.startswith("pooler.")]:  # the pooler is never used
        raise InputError(f"{name} has no trained weights for {needed[0]}. Give {option} a whole checkpoint.")
    if encoder.config.is_encoder_decoder:
        raise InputError(f"{name} has a decoder too. Give {option} a text encoder such as BERT or ModernBERT.")
    # Without its files a tokenizer may load all the same, and read every word as unknown.
    if len(tokenizer) < encoder.get_input_embeddings().num_embeddings / 2:
        raise InputError(f"{name} has no tokenizer that fits its encoder. Save the tokenizer in the same folder.")
    tokenizer.add_tokens(list(SECTIONS), special_tokens=True)
    _add_section_embeddings(encoder, tokenizer)
    positions = getattr(encoder.config, "max_position_embeddings", tokenizer.model_max_length)
    return Pretrained(encoder, tokenizer.backend_tokenizer.to_str(), min(positions, tokenizer.model_max_length))


def blank_encoder(description: str) -> Any:
    """An encoder with no weights yet. Settings that would fetch code, such as an attention kernel, are ignored."""
    settings = json.loads(description)
    plain = {key: value for key, value in settings.items() if not key.startswith(("_", "auto_map"))}
    plain = {key: value for key, value in plain.items() if not key.endswith("_implementation")}
    with no_init_weights():
        return AutoModel.from_config(AutoConfig.for_model(**plain), trust_remote_code=False, dtype=torch.float32)


def mean_state(encoder: Any, ids: Tensor, real: Tensor) -> Tensor:
    """For each row, the mean of the encoder's last states over the tokens that are `real` and not padding."""
    with sdpa_kernel(_ATTENTION):
        states: Tensor = encoder(input_ids=ids, attention_mask=real.long()).last_hidden_state.float()
    return states.masked_fill(~real[..., None], 0).sum(dim=1) / real.sum(dim=1, keepdim=True)


@torch.no_grad()
def _add_section_embeddings(encoder: Any, tokenizer: Any) -> None:
    """Each section token starts as the word that it spells."""
    if len(tokenizer) > encoder.get_input_embeddings().num_embeddings:
        encoder.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    table = encoder.get_input_embeddings().weight
    for token, word in SECTIONS.items():
        pieces = tokenizer.encode(f" {word}", add_special_tokens=False)
        table[tokenizer.convert_tokens_to_ids(token)] = table[pieces].mean(dim=0)

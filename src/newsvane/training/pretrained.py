"""Start an encoder from a public BERT checkpoint, with a vocabulary cut and extended to fit headlines."""

from collections import Counter
from typing import Final

import polars as pl
import torch
from transformers import AutoModel, AutoTokenizer

from newsvane.labelers.figures import MARKS
from newsvane.labelers.wording import CLOSING, LONGEST, MARKERS, OPENING, UNKNOWN, Vocabulary, split_words
from newsvane.training.encoder import Encoder, Shape

_WHOLE_WORD_COUNT: Final = 40
"""A word seen this often in labelled text is worth a token of its own: fewer tokens, quicker labels."""
_LAYER_PARTS: Final = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "down_norm": "output.LayerNorm",
}
# Words whose embeddings the marks start from, where the mark's own spelling would mislead.
_MEANINGS: Final = {
    "[target]": "company samsung",
    "[brand]": "brand iphone",
    "[dollars]": "$ 25",
    "[thousands]": "$ million",
    "[millions]": "$ 50 million",
    "[hundreds-of-millions]": "500 million",
    "[billion]": "$ billion",
    "[billions]": "billions",
    "[number]": "5",
    "[many]": "thousands",
    "[year]": "2019",
    "[percent]": "%",
    "[large-percent]": "50 %",
    "[above]": "higher above",
    "[below]": "lower below",
    "'s": "'",
    OPENING: "[CLS]",
    CLOSING: "[SEP]",
    UNKNOWN: "[UNK]",
}


def fit_vocabulary(checkpoint: str, labelled: pl.Series, unlabelled: pl.Series, size: int) -> Vocabulary:
    """The checkpoint's tokens that these masked headlines use most, with the marks and the commonest words added."""
    known = AutoTokenizer.from_pretrained(checkpoint).get_vocab()
    letters = sorted(token for token in known if token.isascii() and len(token.removeprefix("##")) == 1)
    essential = [*MARKERS, OPENING, CLOSING, UNKNOWN, *MARKS, *letters]
    taught = _word_counts(labelled)
    whole = Vocabulary(sorted({*essential, *known, *(word for word in taught if taught[word] >= _WHOLE_WORD_COUNT)}))
    uses: Counter[str] = Counter()
    for words, weight in ((taught, 1.0), (_word_counts(unlabelled), len(labelled) / len(unlabelled))):
        for word, count in words.items():
            for piece in whole.pieces(word):
                uses[whole.tokens[piece]] += round(100 * weight * count)
    ranked = sorted(uses, key=lambda token: (-uses[token], token))
    return Vocabulary(list(dict.fromkeys([*essential, *ranked]))[:size])


def _word_counts(masked: pl.Series) -> dict[str, int]:
    return dict(split_words(masked).explode(empty_as_null=False).value_counts().iter_rows())


def pretrained_encoder(checkpoint: str, vocabulary: Vocabulary, layers: int, exits: tuple[int, ...]) -> Encoder:
    """The checkpoint's first layers under new heads. A new token starts as the blend of its old pieces."""
    source, tokenizer = AutoModel.from_pretrained(checkpoint), AutoTokenizer.from_pretrained(checkpoint)
    config, weights, known = source.config, source.state_dict(), tokenizer.get_vocab()
    head_width = config.hidden_size // config.num_attention_heads
    shape = Shape(len(vocabulary.tokens), layers, config.hidden_size, exits, head_width)

    def embedding(token: str) -> torch.Tensor:
        meaning = _MEANINGS.get(token, token.strip("[]"))
        pieces = [known[token]] if token in known else tokenizer.encode(meaning, add_special_tokens=False)
        pieces = pieces or [tokenizer.unk_token_id]
        blend: torch.Tensor = weights["embeddings.word_embeddings.weight"][pieces].sum(dim=0) / len(pieces) ** 0.7
        return blend

    state = {
        "words.weight": torch.stack([embedding(token) for token in vocabulary.tokens]),
        "positions.weight": weights["embeddings.position_embeddings.weight"][:LONGEST]
        + weights["embeddings.token_type_embeddings.weight"][0],
    }
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
        for layer in range(shape.layers):
            for ours, theirs in _LAYER_PARTS.items():
                state[f"layers.{layer}.{ours}.{kind}"] = weights[f"encoder.layer.{layer}.{theirs}.{kind}"]
    encoder = Encoder(shape)
    encoder.load_state_dict(encoder.state_dict() | state)
    return encoder

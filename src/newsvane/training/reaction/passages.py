"""Events as token ids: a prefix that names the company, time and title, paired with each passage of the content."""

from typing import Final

import numpy as np
import polars as pl
from numpy.typing import NDArray
from tokenizers import Tokenizer

SECTIONS: Final = {"[TARGET]": "target", "[TIME]": "time", "[TITLE]": "title", "[CONTENT]": "content"}

type Passages = list[NDArray[np.int32]]

_CHUNK: Final = 2048
# Far above the usual four or five. It spares tokenising the rest of a long report.
_CHARACTERS_PER_TOKEN: Final = 12


def tokenize(events: pl.DataFrame, tokenizer_json: str, max_tokens: int, passages: int) -> list[Passages]:
    """Up to `passages` sequences of at most `max_tokens` for each event, with a tokenizer that has the `SECTIONS`."""
    writer = _Writer(tokenizer_json, max_tokens, passages)
    texts = events.select(pl.col(SECTIONS.values()).str.head(max_tokens * passages * _CHARACTERS_PER_TOKEN))
    return [
        writer.passages(*fields)
        for chunk in texts.iter_slices(_CHUNK)
        for fields in zip(*map(writer.ids, chunk), strict=True)
    ]


class _Writer:
    def __init__(self, tokenizer_json: str, max_tokens: int, passages: int) -> None:
        self._tokenizer = tokenizer = Tokenizer.from_str(tokenizer_json)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._marks = [tokenizer.encode(token, add_special_tokens=False).ids[0] for token in SECTIONS]
        # Each encoder wraps a pair in its own way, which one sample reveals.
        sample = tokenizer.encode("[TARGET]", "[CONTENT]").ids
        first, second = sample.index(self._marks[0]), sample.index(self._marks[-1])
        self._opening, self._between, self._closing = sample[:first], sample[first + 1 : second], sample[second + 1 :]
        self._room = max_tokens - (len(sample) - 2) - len(SECTIONS)
        self._passages = passages
        # From here on, "[TITLE]" or "[SEP]" in a user's text is only text.
        tokenizer.encode_special_tokens = True

    def ids(self, texts: pl.Series) -> list[list[int]]:
        distinct = texts.unique().to_list()
        spaced = [f" {text}" if text else "" for text in distinct]
        encoded = self._tokenizer.encode_batch_fast(spaced, add_special_tokens=False)
        ids = {text: encoding.ids for text, encoding in zip(distinct, encoded, strict=True)}
        return [ids[text] for text in texts]

    def passages(self, target: list[int], time: list[int], title: list[int], content: list[int]) -> Passages:
        """Only the content is cut, unless the prefix alone is too long for the encoder."""
        prefix, room = list(self._opening), self._room
        for mark, field in zip(self._marks, (target, time, title), strict=False):
            prefix += [mark, *field[:room]]
            room = max(room - len(field), 0)
        prefix += [*self._between, self._marks[-1]]
        starts = range(0, min(len(content), room * self._passages), room) if content and room else [0]
        return [np.array([*prefix, *content[start : start + room], *self._closing], np.int32) for start in starts]

"""From a masked headline to the built-in model's token ids. Training and labelling share this one path."""

from collections.abc import Sequence
from typing import Final

import polars as pl
from tokenizers.models import WordPiece

from newsvane.core.mentions import BRAND, TARGET
from newsvane.labelers.figures import mark_figures

WORDING_VERSION: Final = "1"
"""Part of the fingerprint: raise it whenever the same headline would get other ids."""
LONGEST: Final = 64
"""Tokens read of a headline."""
MARKERS: Final = ("[target]", "[brand]")
TARGET_IDS: Final = len(MARKERS)
"""The markers take the first ids of the vocabulary."""
OPENING, CLOSING, UNKNOWN = "[cls]", "[sep]", "[unk]"

_LONGEST_TEXT: Final = 1000
_WORD: Final = r"\[[a-z-]+\]|'s\b|[\p{L}\p{N}]+|[^\s\p{L}\p{N}]"
_REWRITES: Final = (
    (r"[\p{Mn}\p{Cf}®™\ufffd*\"“”]|https?://\S+", ""),
    (r"[‘’`]", "'"),
    (r"[–—−]|--+", "-"),
    (r"\bu\.s\.?", "us "),
    (r"\b(?:us|c|a|hk|nt|r)\$|\b(?:usd|eur|gbp|chf|sek|nok|dkk|cad|aud|jpy|rs\.?) ?([0-9])", "$$$1"),
    (r"(\[target\]'s?) ?\[target\]", "$1"),  # as in "Apple's (AAPL)"
    (r"[\s.]+$", ""),
)


def split_words(masked: pl.Series) -> pl.Series:
    """Each headline as a list of lower-case words and marks, free of the habits of any one feed."""
    text = masked.fill_null("").str.slice(0, _LONGEST_TEXT).str.normalize("NFKD")
    # Square brackets are kept for the marks, so that a headline cannot spell one of its own.
    text = text.str.replace_many([TARGET, BRAND, "[", "]"], [*MARKERS, "(", ")"], leftmost=True).str.to_lowercase()
    for pattern, replacement in _REWRITES:
        text = text.str.replace_all(pattern, replacement)
    with_digits = text.str.contains("[0-9]").arg_true()
    marked = pl.Series([mark_figures(headline) for headline in text.gather(with_digits)], dtype=pl.String)
    return text.scatter(with_digits, marked).str.extract_all(_WORD)


class Vocabulary:
    """WordPiece tokens, in the order of their ids."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = tuple(tokens)
        self._ids = {token: index for index, token in enumerate(tokens)}
        self._splitter = WordPiece(self._ids, unk_token=UNKNOWN, max_input_chars_per_word=40)

    def pieces(self, word: str) -> list[int]:
        """The ids of one word."""
        return [self._ids[word]] if word in self._ids else [token.id for token in self._splitter.tokenize(word)]

    def ids(self, masked: pl.Series) -> pl.Series:
        """Each headline as a list of at most `LONGEST` ids. Each distinct word is split into pieces only once."""
        words = split_words(masked).to_frame("word").with_row_index().explode("word", empty_as_null=True)
        distinct = words["word"].drop_nulls().unique()
        pieces = [(word, piece) for word in distinct for piece in self.pieces(word)]
        lookup = pl.DataFrame(pieces, schema={"word": pl.String, "id": pl.Int64}, orient="row")
        ids = words.join(lookup, on="word", how="left", maintain_order="left_right")
        rows = ids.group_by("index", maintain_order=True).agg(pl.col("id").drop_nulls().head(LONGEST - 2))
        opening, closing = (pl.lit(self._ids[token], pl.Int64) for token in (OPENING, CLOSING))
        return rows.select(pl.concat_list(opening, "id", closing).alias("ids")).to_series()

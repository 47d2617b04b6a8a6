"""Cleans the text that feeds and files deliver."""

import html
import re
from collections.abc import Sequence

import polars as pl

_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,10});"
_UNTIDY = r"^[ ']|  | $|[\s\p{Cc}\p{Cf}\p{M}！-～&&[^ ]]"


def clean_text(text: pl.Expr) -> pl.Expr:
    """Decode HTML entities and tidy white space. Blank text becomes null."""
    return text.map_batches(_cleaned, return_dtype=pl.String, is_elementwise=True)


def story_key(headline: pl.Expr) -> pl.Expr:
    """A cleaned headline without differences of case, quotes or a final stop."""
    plain = headline.str.to_lowercase().str.replace_many(["’", "‘", "“", "”", "–", "—"], ["'", "'", '"', '"', "-", "-"])
    return plain.str.strip_chars_end(". ")


def some(names: Sequence[str], shown: int = 6) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")


def _cleaned(text: pl.Series) -> pl.Series:
    # Few rows need either step, so each touches only those.
    escaped = text.str.contains(_ENTITY).arg_true()
    if len(escaped):
        text = text.clone().scatter(escaped, [_unescaped(value) for value in text.gather(escaped)])
    untidy = text.str.contains(_UNTIDY).arg_true()
    if len(untidy):
        tidy = (
            text.gather(untidy)
            .str.normalize("NFKC")
            .str.replace_all(r"\p{Cf}", "")
            .str.replace_all(r"[\s\p{Cc}]+", " ")
            .str.strip_chars()
        )
        # The apostrophe that keeps a spreadsheet from running a cell is not part of the text.
        text = text.clone().scatter(untidy, tidy.str.replace(r"^'([=+\-@])", "${1}"))
    return text.replace("", None)


def _unescaped(text: str) -> str:
    for _ in range(2):  # feeds often escape twice
        text = re.sub(r"&(?:amp;)?" + _ENTITY[1:], lambda entity: html.unescape(entity[0]), text)
    return text

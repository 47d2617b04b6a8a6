"""Reads columns of labels as people and other tools write them."""

from collections.abc import Mapping

import polars as pl

from newsvane.core.schemas import DIRECTIONS
from newsvane.core.tables import Table, column_key
from newsvane.labelers.codes import CODES

NOT_RELEVANT, FAILED, BLANK = "not relevant", "failed", "blank"

_SPELLINGS = {
    "positive": ("positive", "pos", "bullish", "somewhat-bullish", "somewhat_bullish", "+", "1", "+1"),
    "negative": ("negative", "neg", "bearish", "somewhat-bearish", "somewhat_bearish", "-", "-1"),
    "neutral": ("neutral", "neu", "0", "-0"),
    NOT_RELEVANT: (NOT_RELEVANT, "not_relevant", "irrelevant", "dropped"),
    FAILED: (FAILED,),
    BLANK: ("", "na", "n/a", "#n/a", "nan", "null", "none"),
}
_MEANINGS = {spelling: meaning for meaning, spellings in _SPELLINGS.items() for spelling in spellings}
_MEANINGS |= {code.lower(): label or NOT_RELEVANT for code, label in CODES.select("code", "label").iter_rows()}


def read_labels(table: Table, columns: Mapping[str, str]) -> pl.DataFrame:
    """Each named column under its key, as a direction or as NOT_RELEVANT, FAILED or BLANK."""
    words = {key: _words(table, column) for key, column in columns.items()}
    signed = any(values.is_in(["-1", "-"]).any() for values in words.values())
    answers = {}
    for key, column in columns.items():
        labels = words[key].replace_strict(_MEANINGS, default=None)
        table.refuse(labels.is_null(), column, "a label is positive, negative, neutral, 1, -1, 0 or blank")
        if "+" not in words[key] and (labels.is_in(DIRECTIONS) & ~words[key].is_in(["-", "0"])).any():
            table.refuse(words[key] == "-", column, "a dash could mean negative or no label. Use a word or a blank")
        if not signed:
            table.refuse(words[key] == "0", column, "with no -1 in sight, 0 could mean neutral or negative. Use words")
        if status := sibling(table, column, "status"):
            why = _words(table, status).replace_strict({"dropped": NOT_RELEVANT, FAILED: FAILED}, default=BLANK)
            labels = labels.zip_with(labels != BLANK, why)
        answers[key] = labels
    return pl.DataFrame(answers)


def sibling(table: Table, labels: str, role: str) -> str | None:
    """The column that was written beside a label column: `impact.label` has `impact.status`, `label` has `status`."""
    wanted = column_key(labels).removesuffix("label") + column_key(role)
    return next((column for column in table.frame.columns if column_key(column) == wanted), None)


def _words(table: Table, column: str) -> pl.Series:
    text = table.texts(column).fill_null("")
    distinct = text.unique()
    plain = distinct.str.to_lowercase().str.strip_prefix("'").str.replace("−", "-").str.replace(r"(\d)[.,]0+$", "${1}")
    return text.replace_strict(distinct, plain, return_dtype=pl.String)

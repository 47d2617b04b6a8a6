"""The nine codes of the impact rubric, and what each means in a table of labels."""

from typing import Final

import polars as pl

CODES: Final = pl.DataFrame(
    [
        ("Q+", "positive", "quantitative", False),
        ("Q-", "negative", "quantitative", False),
        ("E+", "positive", "event", False),
        ("E-", "negative", "event", False),
        ("A+", "positive", "analyst", False),
        ("A-", "negative", "analyst", False),
        ("R", "neutral", "none", True),
        ("N", "neutral", "none", False),
        ("X", None, None, None),
    ],
    schema=["code", "label", "category", "recap"],
    orient="row",
)
CODE_NAMES: Final = tuple(CODES["code"])


def code_of_labels() -> pl.Expr:
    """The code that a row of `relevant`, `label`, `category` and `recap` stands for; null where it has none."""
    letter = pl.col("category").replace_strict({"quantitative": "Q", "event": "E", "analyst": "A"}, default=None)
    sign = pl.col("label").replace_strict({"positive": "+", "negative": "-"}, default=None)
    neutral = pl.when(pl.col("recap")).then(pl.lit("R")).otherwise(pl.lit("N"))
    return (
        pl.when(~pl.col("relevant"))
        .then(pl.lit("X"))
        .when(pl.col("label") == "neutral")
        .then(neutral)
        .otherwise(letter + sign)
        .alias("code")
    )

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

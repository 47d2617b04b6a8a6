"""Columns and codes that the stages hand to each other."""

from dataclasses import dataclass
from typing import Final

import polars as pl

UTC_TIME: Final = pl.Datetime("us", "UTC")

DIRECTIONS: Final = ("positive", "negative", "neutral")
SIGNS: Final = dict(zip(DIRECTIONS, (1.0, -1.0, 0.0), strict=True))
CATEGORIES: Final = ("quantitative", "event", "analyst", "none")

HEADLINES: Final = pl.Schema(
    {
        "row": pl.UInt32(),  # position in the input, from 0
        "ticker": pl.String(),
        "name": pl.String(),
        "headline": pl.String(),
        "published": UTC_TIME,  # 00:00 UTC of the date when precision is "date"; null when unknown
        "precision": pl.String(),  # "exact" or "date"
    }
)

PRICES: Final = pl.Schema(
    {
        "ticker": pl.String,
        "date": pl.Date,
        "open": pl.Float64,  # on the same basis as close
        "close": pl.Float64,
        "adj_close": pl.Float64,  # equals close when the source has only one
        "volume": pl.Float64,
    }
)

LABELS: Final = pl.Schema(
    {
        "status": pl.String,  # "labelled", "dropped" (not about the company) or "failed"
        "relevant": pl.Boolean,  # null when failed
        "label": pl.String,  # one of DIRECTIONS; null unless labelled
        "category": pl.String,  # one of CATEGORIES; null when the labeler has none
        "recap": pl.Boolean,
        "confidence": pl.Float64,
        "p_positive": pl.Float64,
        "p_negative": pl.Float64,
        "p_neutral": pl.Float64,
        "reason": pl.String,
    }
)


@dataclass(frozen=True)
class Rows:
    """What became of an input's rows: `read = used + sum(dropped)`."""

    read: int
    used: int
    dropped: dict[str, int]


def tally(reasons: pl.Series) -> dict[str, int]:
    """How often each reason occurs, commonest first."""
    counts = reasons.alias("reason").drop_nulls().value_counts()
    return dict(counts.sort("count", "reason", descending=[True, False]).iter_rows())


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Put the schema's columns first, typed and null where absent, and keep any others after them."""
    typed = [
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in schema.items()
    ]
    return frame.with_columns(typed).select(*schema, pl.exclude(*schema))

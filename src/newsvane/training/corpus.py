"""Gather the built-in model's examples: the public sets, our codes for them, and our own headlines."""

import hashlib
import json
from pathlib import Path
from typing import Final

import polars as pl

from newsvane.core.mentions import TARGET, mask_targets, names_target
from newsvane.core.text import clean_text
from newsvane.training.grammar import generated_headlines

PUBLIC_FILES: Final = (
    *("cmin/headlines.csv.gz", "cmin/universe.csv", "impact/train.csv"),
    *("sentfin/train.csv", "finentity/FinEntity.json"),
)
_OWN: Final = Path(__file__).parent / "data"
_COLUMNS: Final = ("source", "headline", "masked", "code", "sentiment")
_LONGEST_PARAGRAPH: Final = 260  # characters; the model reads 64 tokens


def with_keys(pairs: pl.DataFrame) -> pl.DataFrame:
    """Add the `key` that stands for a pair in data/codes.csv, which holds none of the publishers' text."""
    texts = pairs.select(pl.concat_str("ticker", "headline", separator="\t")).to_series()
    return pairs.with_columns(
        key=pl.Series([hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts], dtype=pl.String)
    )


def public_pairs(data: Path) -> pl.DataFrame:
    """Every distinct pair of impact/train.csv and cmin, with its `key` and, for the former, its `code`."""
    names = pl.read_csv(data / "cmin" / "universe.csv", columns=["ticker", "name"])
    cmin = pl.read_csv(data / "cmin" / "headlines.csv.gz", columns=["ticker", "headline"]).drop_nulls()
    cmin = cmin.join(names, on="ticker", maintain_order="left").with_columns(source=pl.lit("cmin"))
    coded = pl.read_csv(data / "impact" / "train.csv", infer_schema=False).with_columns(source=pl.lit("impact/train"))
    pairs = pl.concat([coded, cmin], how="diagonal").unique(["ticker", "headline"], keep="first", maintain_order=True)
    return with_masks(with_keys(pairs))


def labelled_examples(data: Path, pairs: pl.DataFrame) -> pl.DataFrame:
    """One row per reading of a headline, with a `code`, a `sentiment` or both. A pair may have several readings."""
    ours = pairs.drop("code").join(pl.read_csv(_OWN / "codes.csv", infer_schema=False), on="key", maintain_order="left")
    parts = [
        pairs.drop_nulls("code"),
        ours,
        with_masks(pl.read_csv(_OWN / "written.csv")).with_columns(source=pl.lit("written")),
        generated_headlines().with_columns(source=pl.lit("generated"), headline="masked"),
        with_masks(pl.read_csv(data / "sentfin" / "train.csv")).with_columns(source=pl.lit("sentfin")),
        _finentity(data / "finentity" / "FinEntity.json"),
    ]
    # The gate never passes on a headline without a marker, so there is nothing to learn from those.
    return pl.concat(parts, how="diagonal").select(_COLUMNS).filter(names_target(pl.col("masked")))


def with_masks(pairs: pl.DataFrame) -> pl.DataFrame:
    """Clean and mask `headline` as labelling does."""
    cleaned = pairs.with_columns(headline=clean_text(pl.col("headline")))
    return pairs.with_columns(masked=mask_targets(cleaned))


def _finentity(path: Path) -> pl.DataFrame:
    rows = [
        (paragraph["content"], paragraph["content"].replace(entity["value"], TARGET), entity["label"].lower())
        for paragraph in json.loads(path.read_text(encoding="utf-8"))
        for entity in paragraph["annotations"]
        if len(paragraph["content"]) <= _LONGEST_PARAGRAPH
    ]
    frame = pl.DataFrame(rows, schema=["headline", "masked", "sentiment"], orient="row")
    return frame.unique(maintain_order=True).with_columns(source=pl.lit("finentity"))

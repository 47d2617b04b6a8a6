"""Stores headlines once each, and says what became of every row offered."""

from collections.abc import Iterator

import polars as pl

from newsvane.core.limits import MAX_HEADLINE_CHARACTERS
from newsvane.core.schemas import conform
from newsvane.core.text import clean_text, story_key
from newsvane.project.store import Store
from newsvane.project.tables import ARTICLES, MATCHES, row_digests
from newsvane.sources.google_news import PACIFIC

_ROWS_AT_ONCE = 500_000


def store_articles(store: Store, rows: pl.DataFrame) -> pl.DataFrame:
    """Store rows of a `ticker` and the article's columns, and return them with their `fate`.

    A fate is new, known, undated, unusable (no headline, an overlong one or no ticker) or, for rows that have a
    false `in_window`, out_of_window.
    """
    rows = conform(rows, pl.Schema({**ARTICLES.schema, "ticker": pl.String(), "in_window": pl.Boolean()}))
    rows = rows.with_columns(clean_text(pl.col(column)) for column in ("headline", "publisher", "summary"))
    usable = (pl.col("headline").str.len_chars() <= MAX_HEADLINE_CHARACTERS) & pl.col("ticker").is_not_null()
    rows = rows.with_row_index("position").with_columns(
        article_id=row_digests(rows, *_identity()),
        fate=pl.when(~usable.fill_null(False))
        .then(pl.lit("unusable"))
        .when(pl.col("published").is_null())
        .then(pl.lit("undated"))
        .when(~pl.col("in_window"))
        .then(pl.lit("out_of_window")),
    )
    # Of two copies of an article, the one with a time of day stands, and then the earlier.
    kept = rows.filter(pl.col("fate").is_null()).sort(pl.col("precision") != "exact", "published", "position")
    store.append(ARTICLES, kept)
    matched = store.append(MATCHES, kept)
    new = kept.unique(MATCHES.key, keep="first").join(matched, on=MATCHES.key, how="semi")["position"]
    is_new = pl.col("position").is_in(new.implode())
    return rows.with_columns(pl.col("fate").fill_null(pl.when(is_new).then(pl.lit("new")).otherwise(pl.lit("known"))))


def by_period(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """An archive in runs of whole days, to be stored one by one. All copies of an article are in the same run."""
    run = (_day().rank("min") // _ROWS_AT_ONCE).fill_null(0).alias("run")
    return (part for _, part in rows.group_by(run, maintain_order=True))


def _identity() -> tuple[pl.Expr, ...]:
    """Publisher, normalised title and date."""
    return pl.col("publisher").str.to_lowercase(), story_key(pl.col("headline")), _day()


def _day() -> pl.Expr:
    """Pacific, because Google later restamps an item with its Pacific date alone, and it must stay the same article."""
    published = pl.col("published")
    day = pl.when(pl.col("precision") == "exact").then(published.dt.convert_time_zone(PACIFIC.key).dt.date())
    return day.otherwise(published.dt.date())

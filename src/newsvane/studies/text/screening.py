"""Which headlines a text study leaves out for their text alone."""

import polars as pl

from newsvane.core.universe import Universe
from newsvane.gate import relevance
from newsvane.gate.repeats import mark_repeats
from newsvane.studies.text.recipe import Recipe

# Templates that the gate lets through, since they are about the company. They hold no news.
_NOTICES = (
    r"order imbalance|imbalance (?:buy|sell|on)|tenders? (?:are|is) invited|tender notice|form 8\.[35]"
    r"|ex-dividend date scheduled|most active for|price (?:is )?crosse[sd] (?:above|below)|net asset value"
    r"|etf (?:in|out)flow|(?:in|out)flows? (?:detected|alert)|sector update for|research report identifies"
    r"|edited transcript of|analyst blog highlights|ihs markit score report"
)
_UNNAMED = [relevance.NOT_NAMED, relevance.ONLY_SPEAKER, relevance.REROUTED_AWAY]
_REPEAT = "repeat"
KEPT = pl.col("dropped").is_null()


def screen_headlines(headlines: pl.DataFrame, universe: Universe, recipe: Recipe) -> pl.DataFrame:
    """The rows with `masked`, `added` and, where the text rules them out, the reason in `dropped`."""
    if recipe.as_published:
        blank = pl.when(pl.col("headline").is_null()).then(pl.lit(relevance.NO_HEADLINE))
        dropped = blank.when(pl.col("ticker").is_null()).then(pl.lit(relevance.NO_COMPANY))
        return headlines.with_columns(masked="headline", added=pl.lit(False), dropped=dropped)
    # The cheap tests go first, so that the gate and the search for repeats read fewer rows.
    plain = (
        pl.when(pl.col("headline").is_null() | pl.col("published").is_null())
        .then(None)
        .when(~pl.struct("ticker", "name", "published", "headline").is_first_distinct())
        .then(pl.lit(_REPEAT))
        .when(pl.col("headline").str.contains(f"(?i-u){_NOTICES}"))
        .then(pl.lit("noise: machine-made notice"))
    )
    rows = headlines.with_columns(masked="headline", added=pl.lit(False), dropped=plain)
    gated = _gated(rows.filter(KEPT).select(headlines.columns), universe, recipe)
    return pl.concat([gated.select(rows.columns), rows.filter(~KEPT)])


def _gated(headlines: pl.DataFrame, universe: Universe, recipe: Recipe) -> pl.DataFrame:
    rows = relevance.run_gate(headlines, universe)
    if not recipe.gate:
        rows = rows.filter(~pl.col("added")).with_columns(pl.col("passed") | pl.col("gate_reason").is_in(_UNNAMED))
    repeat = pl.when(pl.col("repeat_of").is_not_null()).then(pl.lit(_REPEAT))
    return mark_repeats(rows).with_columns(dropped=pl.when("passed").then(repeat).otherwise("gate_reason"))

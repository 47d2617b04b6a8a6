"""The gate's decisions: made once for each article and company, and read back with their labels."""

from datetime import datetime

import polars as pl

from newsvane.core import schemas
from newsvane.core.universe import Universe
from newsvane.gate.relevance import GATE_VERSION, run_gate
from newsvane.gate.repeats import mark_repeats
from newsvane.project.store import Store
from newsvane.project.tables import ARTICLES, LABELS, MATCHES, MENTIONS, digest, row_digests

NOT_GATED = "not gated yet: run `newsvane run --offline`"
NOT_LABELLED = "no label yet; the next run tries again"
_PAIR = ["article_id", "ticker"]
_ARTICLES_AT_ONCE = 250_000


def gate_version(universe: Universe) -> pl.Expr:
    """The gate's version and a digest of the row's company, so that a new name or synonym judges its rows again."""
    entries: dict[str, list[str]] = {}
    for company in universe.companies:
        facts = (company.name, *company.synonyms, company.valid_from, company.valid_to)
        entries.setdefault(company.ticker, []).append("|".join(map(str, facts)))
    versions = {ticker: f"{GATE_VERSION}-{digest(' '.join(sorted(facts)))[:6]}" for ticker, facts in entries.items()}
    return pl.col("ticker").replace_strict(versions, default=GATE_VERSION, return_dtype=pl.String)


def gate_missing(store: Store, universe: Universe) -> pl.DataFrame:
    """Gate each stored pair of article and company that this version has not judged; returns `passed`, `added`."""
    pending = _pending(store, universe)
    articles = store.scan(ARTICLES).filter(pl.col("article_id").is_in(pending["article_id"].implode()))
    articles = articles.select("article_id", "headline", "published", "precision").sort("published", "article_id")
    decided = [pl.DataFrame(schema={"passed": pl.Boolean, "added": pl.Boolean})]
    for part in articles.collect().iter_slices(_ARTICLES_AT_ONCE) if pending.height else ():
        rows = part.join(pending, on="article_id").sort("published", *_PAIR).with_row_index("row")
        gated = run_gate(schemas.conform(rows, schemas.HEADLINES), universe)
        gated = gated.with_columns(added=pl.col("added") | pl.col("was_added"), gate_version=gate_version(universe))
        gated = gated.with_columns(mention_id=row_digests(gated, *_PAIR, "gate_version"))
        decided.append(store.append(MENTIONS, gated).select("passed", "added"))
    return pl.concat(decided)


def _pending(store: Store, universe: Universe) -> pl.DataFrame:
    """A company that has left the universe keeps the decisions made while it was there."""
    mentions = store.scan(MENTIONS)
    stands = (pl.col("gate_version") == gate_version(universe)) | ~pl.col("ticker").is_in(universe.tickers)
    pairs = pl.concat(
        [
            store.scan(MATCHES).select(*_PAIR, was_added=False),
            mentions.filter("added").select(*_PAIR, was_added=True),
        ]
    )
    pending = pairs.join(mentions.filter(stands).select(_PAIR), on=_PAIR, how="anti")
    return pending.group_by(_PAIR).agg(pl.col("was_added").all()).collect()


def standing(mentions: pl.LazyFrame, universe: Universe) -> pl.LazyFrame:
    """One decision for each article and company: this version's, else the latest. `first_seen` is the earliest's."""
    ranked = mentions.sort(pl.col("gate_version") == gate_version(universe), "stored_at")
    return ranked.with_columns(first_seen=pl.col("stored_at").min().over(_PAIR)).unique(_PAIR, keep="last")


def labelled_mentions(
    store: Store,
    universe: Universe,
    labeler: tuple[str, str | None],
    period: tuple[datetime, datetime] | None = None,
    as_of: datetime | None = None,
) -> pl.DataFrame:
    """Mentions in time order with their repeats and `schemas.LABELS`, for a labeler's name and fingerprint.

    A row that this fingerprint has not labelled takes the newest label under the name, and is "failed" without one.
    `period` bounds the time of publication; without it, rows that await the gate are listed too, as dropped.
    """
    within = pl.col("published").is_between(*period) if period else pl.lit(True)
    articles = store.scan(ARTICLES, as_of).filter(within)
    mentions = standing(store.scan(MENTIONS, as_of).filter(within), universe).drop("stored_at")
    if period is None:
        waiting = stored_headlines(store).join(mentions, on=_PAIR, how="anti").drop("publisher", "link", "summary")
        waiting = waiting.with_columns(passed=False, added=False, gate_reason=pl.lit(NOT_GATED))
        mentions = pl.concat([mentions, waiting], how="diagonal")
    labels = store.scan(LABELS, as_of).filter(within, pl.col("labeler") == labeler[0])
    rows = (
        mentions.join(articles.select("article_id", "publisher", "link", "summary"), on="article_id", how="left")
        .join(labels.group_by(_PAIR).agg(first_labelled=pl.col("stored_at").min()), on=_PAIR, how="left")
        .join(_newest(labels, labeler[1]), on="mention_id", how="left")
        .sort("published", *_PAIR)
        .with_row_index("row")
    )
    passed = pl.col("passed")
    rows = rows.with_columns(
        status=pl.when(passed).then(pl.col("status").fill_null("failed")).otherwise(pl.lit("dropped")),
        relevant=pl.when(passed).then("relevant").otherwise(False),
        reason=pl.coalesce("reason", pl.when(passed).then(pl.lit(NOT_LABELLED)), "gate_reason"),
    )
    return mark_repeats(rows.collect())


def _newest(labels: pl.LazyFrame, fingerprint: str | None) -> pl.LazyFrame:
    ranked = labels.sort(pl.col("fingerprint").eq_missing(fingerprint), "stored_at")
    return ranked.unique("mention_id", keep="last").select("mention_id", *schemas.LABELS, "fingerprint", "details")


def stored_headlines(store: Store) -> pl.LazyFrame:
    """Each article under each company that it was collected or imported for."""
    return store.scan(MATCHES).select(_PAIR).join(store.scan(ARTICLES).drop("source"), on="article_id")

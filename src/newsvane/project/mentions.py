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


def stands(universe: Universe) -> pl.Expr:
    """Whether a decision needs no new one. A company that has left the universe keeps those made while it was there."""
    return (pl.col("gate_version") == gate_version(universe)) | ~pl.col("ticker").is_in(universe.tickers)


def gate_missing(store: Store, universe: Universe) -> pl.DataFrame:
    """Gate each stored pair of article and company that this version has not judged; returns `passed`, `added`."""
    pending = _pending(store, universe)
    # An article's companies stay in one part, so that its own match stands before a re-routed copy.
    part = pl.col("article_id").rle_id() // _ARTICLES_AT_ONCE
    decided = [pl.DataFrame(schema={"passed": pl.Boolean, "added": pl.Boolean})]
    for _, rows in pending.group_by(part, maintain_order=True):
        gated = run_gate(schemas.conform(rows.with_row_index("row"), schemas.HEADLINES), universe)
        gated = gated.with_columns(added=pl.col("added") | pl.col("was_added"), gate_version=gate_version(universe))
        gated = gated.with_columns(mention_id=row_digests(gated, *_PAIR, "gate_version"))
        decided.append(store.append(MENTIONS, gated).select("passed", "added"))
    return pl.concat(decided)


def _pending(store: Store, universe: Universe) -> pl.DataFrame:
    mentions = store.scan(MENTIONS)
    pairs = pl.concat(
        [
            store.scan(MATCHES).select(*_PAIR, was_added=False),
            mentions.filter("added").select(*_PAIR, was_added=True),
        ]
    )
    pending = pairs.join(mentions.filter(stands(universe)).select(_PAIR), on=_PAIR, how="anti")
    pending = pending.group_by(_PAIR).agg(pl.col("was_added").all())
    return _with_articles(store, pending.collect(), "headline", "published", "precision").sort("published", *_PAIR)


def _with_articles(store: Store, pairs: pl.DataFrame, *columns: str) -> pl.DataFrame:
    articles = store.scan(ARTICLES).select("article_id", *columns)
    return pairs.lazy().join(articles if pairs.height else articles.clear(), on="article_id").collect()


def labelled_mentions(
    store: Store,
    universe: Universe,
    labeler: tuple[str, str | None],
    period: tuple[datetime, datetime] | None = None,
    as_of: datetime | None = None,
) -> pl.LazyFrame:
    """Mentions in time order with their repeats and `schemas.LABELS`, for a labeler's name and fingerprint.

    A row that this fingerprint has not labelled takes the newest label under the name, and is "failed" without one.
    `period` bounds the time of publication; without it, rows that await the gate are listed too, as dropped.
    """
    within = pl.col("published").is_between(*period) if period else pl.lit(True)
    mentions = store.scan(MENTIONS, as_of).filter(within).collect()
    mentions = _standing(mentions if period else _with_waiting(store, _not_added_if_matched(store, mentions)), universe)
    mentions = mark_repeats(mentions.with_row_index("row"))
    articles = store.scan(ARTICLES, as_of).filter(within).select("article_id", "publisher", "link", "summary")
    labels = store.scan(LABELS, as_of).filter(within, pl.col("labeler") == labeler[0])
    first_labelled = labels.group_by(_PAIR).agg(first_labelled=pl.col("stored_at").min())
    sources = ((articles, ["article_id"]), (first_labelled, _PAIR), (_newest(labels, labeler[1]), ["mention_id"]))
    # Only the keys go through the joins, which would copy every other column too.
    found = [
        mentions.lazy().select(key).join(other, key, "left", maintain_order="left").drop(key) for other, key in sources
    ]
    rows = pl.concat([mentions.lazy(), *found], how="horizontal")
    passed = pl.col("passed")
    return rows.with_columns(
        status=pl.when(passed).then(pl.col("status").fill_null("failed")).otherwise(pl.lit("dropped")),
        relevant=pl.when(passed).then("relevant").otherwise(False),
        reason=pl.coalesce("reason", pl.when(passed).then(pl.lit(NOT_LABELLED)), "gate_reason"),
    ).select(pl.exclude("repeat_of"), "repeat_of")


def _not_added_if_matched(store: Store, mentions: pl.DataFrame) -> pl.DataFrame:
    """An article re-routed to a company may later be collected for it too, and then counts as read."""
    added = mentions.select(*_PAIR, "added").with_row_index().filter("added")
    matched = store.scan(MATCHES).join(added.lazy(), on=_PAIR).select("index").collect().to_series()
    return mentions.with_columns(mentions["added"].clone().scatter(matched, False))


def _with_waiting(store: Store, mentions: pl.DataFrame) -> pl.DataFrame:
    pairs = store.scan(MATCHES).select(_PAIR).join(mentions.lazy(), on=_PAIR, how="anti").collect()
    waiting = _with_articles(store, pairs, "headline", "published", "precision", "first_seen")
    waiting = waiting.with_columns(passed=False, added=False, gate_reason=pl.lit(NOT_GATED))
    return pl.concat([mentions, waiting.rename({"first_seen": "stored_at"})], how="diagonal")


def _standing(mentions: pl.DataFrame, universe: Universe) -> pl.DataFrame:
    """One decision for each article and company, in time order: this version's, else the latest.

    `first_seen` is the earliest's. All have their article's time, so the one sort also brings them together.
    """
    current = pl.col("gate_version") == gate_version(universe)
    ranked = mentions.select("published", *_PAIR, current, "stored_at")
    ranked = ranked.with_row_index().sort(ranked.columns).select("index", "stored_at", pair=pl.struct(_PAIR).rle_id())
    chosen = ranked.group_by("pair", maintain_order=True).agg(pl.last("index"), first_seen=pl.min("stored_at"))
    return mentions.drop("stored_at")[chosen["index"]].with_columns(chosen["first_seen"])


def _newest(labels: pl.LazyFrame, fingerprint: str | None) -> pl.LazyFrame:
    ranked = labels.sort(pl.col("fingerprint").eq_missing(fingerprint), "stored_at")
    return ranked.filter(pl.col("mention_id").is_last_distinct()).select(
        "mention_id", *schemas.LABELS, "fingerprint", "details"
    )


def stored_headlines(store: Store) -> pl.LazyFrame:
    """Each article under each company that it was collected or imported for."""
    return store.scan(MATCHES).select(_PAIR).join(store.scan(ARTICLES).drop("source"), on="article_id")

"""Chooses the number of topics and describes each: its words, its headlines and its share of every period."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from newsvane.core.arrays import Ints
from newsvane.evidence.intervals import Estimate, t_quantile
from newsvane.evidence.statistics import mean
from newsvane.studies.text.corpus import Corpus
from newsvane.studies.text.documents import Documents
from newsvane.studies.text.sweep import TOP_TERMS, Sweep, Sweeper

SWALLOWS_FROM = 0.9
_EXAMPLES, _CANDIDATES = 3, 3000


@dataclass(frozen=True)
class Topic:
    """One topic. A document belongs to the topic that has the largest share of it."""

    topic: int
    words: list[str]
    examples: list[str]
    shares: dict[str, float]
    """The share of each period's documents that belong to it."""
    base_rates: dict[str, Estimate]
    """The share of those labelled 1; empty without prices."""


@dataclass(frozen=True)
class Topics:
    """The sweep, and the topics of its most coherent model."""

    chosen: int
    coherence: float
    """The c_v of the model described, which is the best seed's at the chosen number."""
    tied: list[int]
    """The numbers of topics, the chosen one among them, whose mean coherence is within seed noise of the best."""
    seed_noise: float
    """The standard deviation of coherence between seeds, pooled over the sweep; NaN with one seed."""
    sweep: pl.DataFrame
    """For each number of `topics`: mean `coherence`, its `low` and `high` seed, `perplexity` and `tied`."""
    topics: list[Topic]
    warnings: list[str]
    fitted_documents: int
    terms: int


def find_topics(documents: Documents, sweep: Sweep) -> tuple[Topics, pl.Series]:
    """The topics, and each document's `topic` from 1, null for one that has none of the model's terms."""
    periods = documents.periods
    sweeper = Sweeper(documents.corpus, periods["train"], periods["test"], sweep, documents.recipe.seed)
    fits = sweeper.run()
    # A single topic lists the commonest terms, which often share a window: it scores well and tells nothing apart.
    table, noise = summarise_sweep(fits, fewest=1 if documents.recipe.as_published else min(2, sweep.max_topics))
    chosen = table.filter("tied").sort("coherence", descending=True, maintain_order=True)["topics"][0]
    best = fits.filter(topics=chosen).sort("coherence", descending=True, maintain_order=True).row(0, named=True)
    model = sweeper.model(chosen, best["seed"])

    counts = documents.corpus.bag[:, sweeper.terms]
    mixtures = model.mixtures(counts)
    topic = pl.Series("topic", mixtures.argmax(axis=1) + 1).set(pl.Series(np.diff(counts.indptr) == 0), None)
    assigned = documents.table.with_columns(topic, purity=mixtures.max(axis=1)).with_row_index("document")
    tops = sweeper.terms[model.top_terms(TOP_TERMS)]
    topics = [_describe(number, top, assigned, documents) for number, top in enumerate(tops, 1)]
    tied = table.filter("tied")["topics"].to_list()
    size = sweeper.fitted_on.shape
    return Topics(chosen, best["coherence"], tied, noise, table, topics, _warnings(topics), *size), topic


def summarise_sweep(fits: pl.DataFrame, fewest: int) -> tuple[pl.DataFrame, float]:
    """One row for each number of topics, and the seed noise. Numbers under `fewest` cannot be the best.

    A number is tied with the best unless a t test at 5%, with the noise pooled over the sweep, tells them apart.
    """
    coherence = pl.col("coherence")
    table = fits.group_by("topics", maintain_order=True).agg(
        coherence.mean(), pl.col("perplexity").mean(), low=coherence.min(), high=coherence.max(), var=coherence.var()
    )
    seeds = fits["seed"].n_unique()
    variances = table.filter(pl.col("topics") > 1)["var"].drop_nulls().to_numpy()  # one topic has no randomness
    noise, margin = np.nan, 0.0
    if len(variances):
        noise = float(np.sqrt(variances.mean()))
        margin = t_quantile(0.975, len(variances) * (seeds - 1) + 1) * noise * np.sqrt(2 / seeds)
    eligible = pl.col("topics") >= fewest
    return table.drop("var").with_columns(
        tied=eligible & (coherence >= coherence.filter(eligible).max() - margin)
    ), noise


def _describe(number: int, top: Ints, assigned: pl.DataFrame, documents: Documents) -> Topic:
    members = {name: assigned[period.rows].filter(topic=number) for name, period in documents.periods.items()}
    shares = {name: rows.height / documents.periods[name].size for name, rows in members.items()}
    labelled = members if "label" in assigned.columns else {}
    base_rates = {name: mean(rows["label"].to_numpy(), rows["day"].to_numpy()) for name, rows in labelled.items()}
    words = documents.corpus.spell(top).to_list()
    return Topic(number, words, _examples(members["train"], top, documents.corpus), shares, base_rates)


def _examples(members: pl.DataFrame, top: Ints, corpus: Corpus) -> list[str]:
    """Headlines that hold many of the top terms, each favouring terms that those before it lack."""
    # On a day with one headline, the document's terms are that headline's.
    quiet = members.sort("headlines", -pl.col("purity"), maintain_order=True).head(_CANDIDATES)
    quiet = quiet.unique("example", keep="first", maintain_order=True)
    holds = corpus.bag[quiet["document"].to_numpy()][:, top].toarray() > 0
    fit, worth = (quiet["purity"] / quiet["headlines"] ** 2).to_numpy(writable=True), np.linspace(1, 0.5, len(top))
    examples = []
    for _ in range(min(_EXAMPLES, quiet.height)):
        best = int(np.argmax(fit * (holds @ worth + 1e-6)))
        examples.append(quiet["example"][best])
        fit[best], worth[holds[best]] = 0, worth[holds[best]] / 10
    return examples


def _warnings(topics: list[Topic]) -> list[str]:
    largest = max(topics, key=lambda topic: topic.shares["train"])
    warnings = []
    if largest.shares["train"] >= SWALLOWS_FROM:
        warnings.append(
            f"Topic {largest.topic} swallows {largest.shares['train']:.1%} of the training documents, so the topics"
            " hardly tell them apart. Try a larger --min-topics."
        )
    if empty := [str(topic.topic) for topic in topics if not topic.shares["train"]]:
        warnings.append(f"No training document belongs to topic {', '.join(empty)}.")
    return warnings

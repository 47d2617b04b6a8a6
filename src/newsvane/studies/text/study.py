"""The lexicon study and the topic study, from documents to results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats
from newsvane.core.errors import InputError
from newsvane.core.universe import Universe
from newsvane.labelers.protocol import Labeler
from newsvane.studies.text.alignment import Alignment
from newsvane.studies.text.benchmarks import score_documents
from newsvane.studies.text.documents import Documents, Funnel
from newsvane.studies.text.lexicon import Settings, Tuning, learn_lexicon
from newsvane.studies.text.recipe import Period, Recipe, hold_out
from newsvane.studies.text.scoring import Performance, Scorer, judge
from newsvane.studies.text.sweep import Sweep, topic_terms
from newsvane.studies.text.target import Check, monthly_shares
from newsvane.studies.text.topics import Topics, find_topics

STRONGEST = 100
NAMED_ENTRIES = 8
OWN_SCORERS = ("lexicon", "lexicon, words only", "logistic")


@dataclass(frozen=True)
class TopicResults:
    """What the headlines are about."""

    recipe: Recipe
    rows: Funnel
    periods: dict[str, Period]
    topics: Topics
    documents: pl.DataFrame
    """Each ticker-day with its `period` and `topic`."""


@dataclass(frozen=True)
class AsDated:
    """The lexicon under the paper's alignment, with no verdict: by bare dates a reaction looks like a forecast."""

    periods: dict[str, Performance]
    strongest: list[str]
    caution: str = (
        "A headline with only a date may have come after that day's close, so an edge here can be a mere reaction."
    )


@dataclass(frozen=True)
class LexiconResults:
    """Whether a day's words say which stocks do well on the next. Rates and edges are fractions."""

    verdict: str
    """The lexicon's, on the forward period: `edge`, `no edge` or `insufficient`."""
    recipe: Recipe
    alignment: Alignment
    as_dated: AsDated | None
    """For comparison, when headlines with only a date were judged by a later return than the paper's."""
    rows: Funnel
    periods: dict[str, Period]
    checks: list[Check]
    scorers: dict[str, Scorer]
    failed: dict[str, int]
    """Headlines that a benchmark labeler could not answer."""
    settings: Settings
    held_out: Period | None
    """The end of the train period on which settings were chosen; None as published."""
    grid: pl.DataFrame
    logistic_c: float | None
    name_share: float
    """The share of the 100 strongest entries that hold a name."""
    tokens: dict[str, float]
    monthly: pl.DataFrame
    topics: Topics | None
    warnings: list[str]
    entries: pl.DataFrame
    """The lexicon, strongest first."""
    documents: pl.DataFrame
    """Each ticker-day with its `period`, `label`, `topic` and every scorer's score."""


def study_topics(documents: Documents, sweep: Sweep) -> TopicResults:
    topics, topic = find_topics(documents, sweep)
    table = _with_periods(documents).with_columns(topic)
    return TopicResults(documents.recipe, documents.funnel, documents.periods, topics, table)


def study_as_dated(documents: Documents) -> AsDated:
    lexicon = learn_lexicon(documents.corpus, documents.table["label"].to_numpy(), _tuning(documents))
    periods = judge(lexicon.probability, documents.table, documents.periods).periods
    return AsDated(periods, lexicon.entries["term"].head(NAMED_ENTRIES).to_list())


def study_lexicon(
    documents: Documents,
    checks: list[Check],
    universe: Universe,
    labelers: Sequence[Labeler] = (),
    sweep: Sweep | None = None,
    rivals: bool = False,
    as_dated: AsDated | None = None,
) -> LexiconResults:
    """Learn the lexicon and judge it, with any of: benchmarks, topics, and rivals learned from the same words."""
    label, tuning = documents.table["label"].to_numpy(), _tuning(documents)
    lexicon = learn_lexicon(documents.corpus, label, tuning)
    scores, logistic_c = _rivals(documents, tuning) if rivals else ({}, None)
    scores, failed = {"lexicon": lexicon.probability, **scores}, {}
    for labeler in labelers:
        name = labeler.info.name
        name = f"{name} (labeler)" if name in (*OWN_SCORERS, "topic", "period", *documents.table.columns) else name
        scores[name], failed[name] = score_documents(documents, labeler, universe)

    table, topics = _with_periods(documents), None
    warnings = [f'The check "{check.name}" failed: {check.finding}.' for check in checks if not check.passed]
    warnings += [f"{name} gave no answer for {count:,} headlines." for name, count in failed.items() if count]
    if sweep and len(topic_terms(documents.corpus, tuning.train)) < 2:
        warnings.append("There are too few distinct words for topics.")
    elif sweep:
        topics, topic = find_topics(documents, sweep)
        table = table.with_columns(topic)
        warnings += topics.warnings
    scorers = {name: judge(score, table, documents.periods) for name, score in scores.items()}
    entries = lexicon.entries.with_columns(
        is_name=pl.Series([documents.names.holds_name(term) for term in lexicon.entries["term"]], dtype=pl.Boolean),
        masked=not documents.recipe.as_published,
    )
    strongest = entries.filter(pl.col("weight") != 0)["is_name"].head(STRONGEST)
    return LexiconResults(
        verdict=scorers["lexicon"].verdict,
        recipe=documents.recipe,
        alignment=documents.alignment,
        as_dated=as_dated,
        rows=documents.funnel,
        periods=documents.periods,
        checks=checks,
        scorers=scorers,
        failed={name: count for name, count in failed.items() if count},
        settings=lexicon.settings,
        held_out=None if documents.recipe.as_published else tuning.compared,
        grid=lexicon.grid,
        logistic_c=logistic_c,
        name_share=float(strongest.to_numpy().mean()) if len(strongest) else np.nan,
        tokens=_token_counts(documents),
        monthly=monthly_shares(table),
        topics=topics,
        warnings=warnings,
        entries=entries,
        documents=table.with_columns(pl.Series(name, score, nan_to_null=True) for name, score in scores.items()),
    )


def _tuning(documents: Documents) -> Tuning:
    train = documents.periods["train"]
    fitted, compared = (train, train) if documents.recipe.as_published else hold_out(documents.table["day"], train)
    if documents.table["label"][fitted.rows].n_unique() < 2:
        raise InputError(
            f"Every ticker-day from {fitted.first} to {fitted.last} has the same label, so there is nothing to learn."
            " Do the prices move, and differ between tickers?"
        )
    return Tuning(train, fitted, compared)


def _rivals(documents: Documents, tuning: Tuning) -> tuple[dict[str, Floats], float | None]:
    label = documents.table["label"].to_numpy()
    scores = {"lexicon, words only": learn_lexicon(documents.corpus, label, tuning, phrases=False).probability}
    if documents.recipe.as_published:
        return scores, None
    from newsvane.studies.text.logistic import fit_logistic  # scikit-learn takes a second to import

    scores["logistic"], strength = fit_logistic(documents.corpus, label, tuning)
    return scores, strength


def _with_periods(documents: Documents) -> pl.DataFrame:
    in_order = sorted(documents.periods.values(), key=lambda period: period.start)
    period = pl.concat([pl.repeat(period.name, period.size, eager=True) for period in in_order])
    return documents.table.drop("example").with_columns(period=period)


def _token_counts(documents: Documents) -> dict[str, float]:
    """Distinct words and phrases in train, how many of them occur on one day only, and the mean length by label."""
    corpus, train = documents.corpus, documents.periods["train"].rows
    words, phrases = np.split(corpus.frequency(train), [len(corpus.vocabulary)])
    lengths, label = np.diff(corpus.starts)[train], documents.table["label"].to_numpy()[train]
    return {
        "words": int(np.count_nonzero(words)),
        "words_seen_once": int((words == 1).sum()),
        "phrases": int(np.count_nonzero(phrases)),
        "phrases_seen_once": int((phrases == 1).sum()),
        "length_of_ones": float(lengths[label].mean()),
        "length_of_zeros": float(lengths[~label].mean()),
    }

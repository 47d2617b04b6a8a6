"""Learns a weight for each word and phrase from how often its days were labelled 1."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from scipy import sparse

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.core.errors import InputError
from newsvane.evidence.intervals import evaluate
from newsvane.evidence.statistics import CORRELATION
from newsvane.labelers.dictionaries import MAX_WEIGHT, normalise
from newsvane.labelers.words import NONE, choose_phrases, phrase_first, phrase_priority
from newsvane.studies.text.corpus import Corpus, document_frequency
from newsvane.studies.text.recipe import Period
from newsvane.studies.text.scoring import best_threshold

MIN_DAYS = (25, 50, 100, 400)
SHRINKAGES = (50, 200, 1000)
SCALES = (3, 6, 12)


@dataclass(frozen=True)
class Settings:
    """One point of the grid."""

    min_days: int
    """The fewest training ticker-days on which an entry must occur."""
    shrinkage: int
    """K: how many days at the base rate are added to each entry's own."""
    scale: int
    """S: how steeply a weight grows with the distance from the base rate."""


@dataclass(frozen=True)
class Tuning:
    """Where settings are fitted and where they are compared. As published, both are the whole train period."""

    train: Period
    fitted: Period
    compared: Period

    def merit(self, score: Floats, label: Mask) -> float:
        """How good a score of the compared documents is: its precision as published, else its correlation.

        Precision at one threshold is too noisy on a few held-out months to choose by.
        """
        outcome = label[self.compared.rows]
        if self.compared == self.train:
            return best_threshold(score, outcome)[1]
        return float(evaluate(CORRELATION.of, CORRELATION.terms(score, outcome.astype(np.float64)).sum(axis=1)))


@dataclass(frozen=True)
class Lexicon:
    """A learned lexicon, and the probability that it gives every document."""

    settings: Settings
    grid: pl.DataFrame
    """Every setting tried, with its `merit`."""
    entries: pl.DataFrame
    """`term`, `weight`, `days`, `ones` and `frequency`, strongest first."""
    probability: Floats


def shrunk_weights(ones: Floats, days: Ints, base_rate: float, settings: Settings) -> Floats:
    """4·S·(p − b) with p = (ones + K·b) / (days + K), not yet clipped; 0 for a term on too few days."""
    rate = (ones + settings.shrinkage * base_rate) / (days + settings.shrinkage)
    weights: Floats = np.where(days >= settings.min_days, MAX_WEIGHT * settings.scale * (rate - base_rate), 0.0)
    return weights


def learn_lexicon(corpus: Corpus, label: Mask, tuning: Tuning, phrases: bool = True) -> Lexicon:
    """Choose the settings on the grid, then estimate the weights on the whole train period."""
    counter = _Counter(corpus, tuning.train, phrases)
    tried = []
    for min_days in MIN_DAYS:
        counts = counter.counts(min_days)
        evidence, compared = _evidence(counts, label, tuning.fitted), counts[tuning.compared.rows]
        for settings in (Settings(min_days, *rest) for rest in product(SHRINKAGES, SCALES)):
            merit = tuning.merit(_probability(compared, shrunk_weights(*evidence, settings)), label)
            tried.append({**vars(settings), "merit": merit})
    grid = pl.DataFrame(tried).fill_nan(None)
    settings = Settings(*grid.row(grid["merit"].arg_max() or 0)[:3])
    counts = counter.counts(settings.min_days)
    ones, days, base_rate = _evidence(counts, label, tuning.train)
    weights = shrunk_weights(ones, days, base_rate, settings)
    return Lexicon(settings, grid, counter.entries(settings, weights, days, ones), _probability(counts, weights))


def _evidence(counts: sparse.csr_array, label: Mask, period: Period) -> tuple[Floats, Ints, float]:
    """For each term, its days labelled 1 and all its days; and the base rate."""
    outcome = label[period.rows]
    ones = counts[period.rows].sign().T @ outcome.astype(np.float64)
    return ones, document_frequency(counts, period.rows), float(outcome.mean())


def _probability(counts: sparse.csr_array, weights: Floats) -> Floats:
    # Rounded, so that the order of a sum cannot break a tie.
    return ((1 + normalise(counts @ weights.clip(-MAX_WEIGHT, MAX_WEIGHT))) / 2).round(12)


class _Counter:
    """Counts the candidate terms phrase first. Overlaps are settled once, and that holds for every minimum."""

    def __init__(self, corpus: Corpus, train: Period, phrases: bool) -> None:
        frequency = corpus.frequency(train.rows)
        terms = np.flatnonzero(frequency >= min(MIN_DAYS))
        terms = terms if phrases else terms[~corpus.is_phrase(terms)]
        if not len(terms):
            raise InputError(
                f"No word occurs on {min(MIN_DAYS)} of the {train.size:,} training ticker-days, so there is nothing"
                " to learn from. Give more headlines."
            )
        self._corpus, self._frequency = corpus, frequency[terms]
        self._spelling, self._is_phrase = corpus.spell(terms), corpus.is_phrase(terms)
        # Each look-up table has one spare place at its end, which is where NONE points.
        column = np.full(corpus.size + 1, NONE, np.int32)
        column[terms] = np.arange(len(terms))
        self._words, self._phrases = column[corpus.words], column[corpus.phrases]
        priority = np.append(phrase_priority(self._spelling, self._frequency), np.int32(0))
        self._chosen = choose_phrases(priority[self._phrases])

    def counts(self, min_days: int) -> sparse.csr_array:
        """Documents by candidates. A phrase on fewer days than the minimum leaves its words to count alone."""
        chosen = self._chosen & np.append(self._frequency >= min_days, False)[self._phrases]
        return self._corpus.count(phrase_first(self._words, self._phrases, chosen), len(self._frequency))

    def entries(self, settings: Settings, weights: Floats, days: Ints, ones: Floats) -> pl.DataFrame:
        """The table. It keeps phrases of weight 0 that mostly lost their overlaps, as they still take their words."""
        table = pl.DataFrame(
            {"term": self._spelling, "weight": weights, "days": days, "ones": ones, "frequency": self._frequency}
        )
        listed = (days >= settings.min_days) | (self._is_phrase & (self._frequency >= settings.min_days))
        ranked = table.filter(listed).sort(-pl.col("weight").abs(), "term")
        return ranked.with_columns(pl.col("weight").clip(-MAX_WEIGHT, MAX_WEIGHT), pl.col("ones").cast(pl.Int64))

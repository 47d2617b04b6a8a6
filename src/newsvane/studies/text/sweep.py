"""Fits LDA for each number of topics and seed. Finished fits are kept on disk, so a stopped sweep resumes."""

import logging
import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from newsvane.core.arrays import Ints
from newsvane.core.cache import cache_folder
from newsvane.core.errors import InputError, NewsvaneError
from newsvane.core.progress import progress
from newsvane.labelers.protocol import fingerprint
from newsvane.studies.text import lda
from newsvane.studies.text.coherence import Coherence
from newsvane.studies.text.corpus import Corpus
from newsvane.studies.text.recipe import Period

TOP_TERMS = 20
MAX_TOPICS = 200
_MIN_DOCUMENTS, _MAX_SHARE = 10, 0.95
_COHERENCE_TOKENS = 10_000_000
_PERPLEXITY_TOKENS = 100_000
_WORTH_PROCESSES = 1_000_000  # tokens times fits: below this, starting workers costs more than it saves


@dataclass(frozen=True)
class Sweep:
    """Which topic models to fit."""

    min_topics: int = 1
    max_topics: int = 15
    seeds: int = 2
    sample_tokens: int = 400_000
    """Models are fitted on random training documents with this many tokens in all; 0 takes every one."""

    def __post_init__(self) -> None:
        if not 1 <= self.min_topics <= self.max_topics <= MAX_TOPICS:
            raise InputError(
                f"The number of topics must run upward within 1 to {MAX_TOPICS},"
                f" not from {self.min_topics} to {self.max_topics}."
            )
        if not 1 <= self.seeds <= 100:
            raise InputError(f"--seeds must be from 1 to 100, not {self.seeds}.")
        if self.sample_tokens < 0:
            raise InputError(f"--sample-tokens must be 0 (all) or more, not {self.sample_tokens}.")


def topic_terms(corpus: Corpus, train: Period) -> Ints:
    """The terms in at least 10 and at most 95% of the training documents."""
    frequency = corpus.frequency(train.rows)
    return np.flatnonzero((frequency >= _MIN_DOCUMENTS) & (frequency <= _MAX_SHARE * train.size))


class Sweeper:
    """Fits and scores topic models of one corpus. Only perplexity looks beyond the train period."""

    def __init__(self, corpus: Corpus, train: Period, test: Period, sweep: Sweep, seed: int) -> None:
        self._corpus, self._sweep, self._seed = corpus, sweep, seed
        self._train, self._test = train, test
        terms = topic_terms(corpus, train)
        sample = corpus.bag[self._sample(train, sweep.sample_tokens)][:, terms]
        occurs = np.flatnonzero(sample.sum(axis=0))
        if len(occurs) < 2:
            raise InputError(
                f"Topics need words that occur on {_MIN_DOCUMENTS} or more of the {train.size:,} training ticker-days,"
                " but not on nearly all. Give more headlines, or a larger --sample-tokens."
            )
        self.terms = terms[occurs]
        """The corpus's number for each of the models' terms."""
        self.fitted_on = sample[np.flatnonzero(np.diff(sample.indptr))][:, occurs]
        arrays = (self.fitted_on.data, self.fitted_on.indices, self.fitted_on.indptr)
        method = f"{version('tomotopy')} {lda.ITERATIONS} {lda.TERM_PRIOR}"
        self._folder = cache_folder() / "topics" / fingerprint(method, *(array.tobytes() for array in arrays))

    def run(self) -> pl.DataFrame:
        """`topics`, `seed`, `coherence` and `perplexity` of every fit."""
        sizes = range(self._sweep.min_topics, self._sweep.max_topics + 1)
        fits = [(topics, self._seed + offset) for topics in sizes for offset in range(self._sweep.seeds)]
        self._fit([fit for fit in fits if lda.load_model(self._path(*fit)) is None], len(fits))
        # A larger sample holds every smaller one, so each fitted term occurs in it.
        tokens = self._sweep.sample_tokens and max(self._sweep.sample_tokens, _COHERENCE_TOKENS)
        coherence = Coherence(*self._corpus.sequence(self._sample(self._train, tokens)))
        halves = self._test_halves()
        models = (self.model(*fit) for fit in fits)
        scores = [(coherence.score(self.terms[one.top_terms(TOP_TERMS)]), one.perplexity(*halves)) for one in models]
        rows = [(*fit, *score) for fit, score in zip(fits, scores, strict=True)]
        return pl.DataFrame(rows, ["topics", "seed", "coherence", "perplexity"], orient="row")

    def model(self, topics: int, seed: int) -> lda.TopicModel:
        """A model that `run` has fitted."""
        model = lda.load_model(self._path(topics, seed))
        if model is None:
            raise NewsvaneError(f"{self._path(topics, seed)} was removed while in use. Run the command again.")
        return model

    def _fit(self, missing: list[tuple[int, int]], total: int) -> None:
        import joblib  # a lexicon alone need not wait for it

        if len(missing) < total:
            logging.getLogger("newsvane").warning("Reusing %d of %d saved topic fits.", total - len(missing), total)
        # tomotopy holds the GIL, so fits run in processes.
        workers = min(len(missing), joblib.cpu_count()) if self.fitted_on.sum() * len(missing) > _WORTH_PROCESSES else 1
        jobs = (joblib.delayed(lda.fit_to_file)(self.fitted_on, *fit, self._path(*fit)) for fit in missing)
        processes = joblib.parallel_config("loky", initializer=lda.leave_with, initargs=(os.getpid(),))
        with processes, progress("Fitting topics", len(missing)) as advance:
            for _ in joblib.Parallel(workers, return_as="generator_unordered", max_nbytes=None, batch_size=1)(jobs):
                advance(1)

    def _path(self, topics: int, seed: int) -> Path:
        return self._folder.absolute() / f"topics{topics}-seed{seed}.npz"

    def _sample(self, period: Period, tokens: int) -> Ints:
        """Random documents of a period with so many tokens in all; every one for 0."""
        order = period.start + np.random.default_rng(self._seed).permutation(period.size)
        lengths = self._corpus.bag.sum(axis=1)[order].astype(np.int64)
        return np.sort(order[np.cumsum(lengths) - lengths < tokens] if tokens else order)

    def _test_halves(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        counts = self._corpus.bag[self._sample(self._test, _PERPLEXITY_TOKENS)][:, self.terms]
        seen = counts.copy()
        seen.data = np.random.default_rng(self._seed).binomial(counts.data.astype(int), 0.5).astype(np.float32)
        return seen, counts - seen

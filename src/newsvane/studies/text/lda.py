"""Latent Dirichlet allocation: tomotopy's Gibbs sampler fits the topics, and a few EM steps apply them."""

import os
import threading
import time
import zipfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from newsvane.core.arrays import Floats, Ints
from newsvane.core.export import replacing

ITERATIONS = 100
TERM_PRIOR = 0.05
_FOLDING_STEPS = 12
_PART = 2_000


@dataclass(frozen=True)
class TopicModel:
    """Topics from the largest to the smallest."""

    terms: Floats
    """Terms by topics: each column is a distribution."""
    prior: Floats
    """The Dirichlet prior on a document's mixture."""

    def top_terms(self, count: int) -> Ints:
        """For each topic, its most probable terms."""
        return np.argsort(-self.terms.T, axis=1, kind="stable")[:, :count]

    def mixtures(self, counts: sparse.csr_array) -> Floats:
        """Each document's share of each topic, with the topics held fixed."""
        return np.vstack([self._fold_in(counts[start : start + _PART]) for start in range(0, counts.shape[0], _PART)])

    def perplexity(self, seen: sparse.csr_array, unseen: sparse.csr_array) -> float:
        """The perplexity of one half of some documents' terms, given mixtures from the other half."""
        if not unseen.nnz:
            return np.nan
        mixture = np.repeat(self.mixtures(seen), np.diff(unseen.indptr), axis=0)
        likelihood = np.einsum("ij,ij->i", mixture, self.terms[unseen.indices])
        return float(np.exp(-np.average(np.log(likelihood.astype(np.float64)), weights=unseen.data)))

    def _fold_in(self, counts: sparse.csr_array) -> Floats:
        mixture = np.full((counts.shape[0], len(self.prior)), 1 / len(self.prior), np.float32)
        terms, lengths, ratios = self.terms[counts.indices], np.diff(counts.indptr), counts.copy()
        for _ in range(_FOLDING_STEPS):
            ratios.data = counts.data / np.einsum("ij,ij->i", np.repeat(mixture, lengths, axis=0), terms)
            mixture = self.prior + mixture * (ratios @ self.terms)
            mixture /= mixture.sum(axis=1, keepdims=True)
        return mixture


def fit_to_file(counts: sparse.csr_array, topics: int, seed: int, path: Path) -> None:
    """Fit and save a model. Every column of `counts` must occur. One thread, so that a seed gives one result."""
    import tomotopy  # a lexicon alone need not wait for it

    sampler = tomotopy.LDAModel(k=topics, alpha=1 / topics, eta=TERM_PRIOR, seed=seed)
    names = np.array([str(term) for term in range(counts.shape[1])], object)
    for start, stop in pairwise(counts.indptr):
        sampler.add_doc(np.repeat(names[counts.indices[start:stop]], counts.data[start:stop].astype(int)).tolist())
    if topics == 1:
        sampler.optim_interval = 0
    sampler.train(ITERATIONS if topics > 1 else 0, workers=1)
    order = np.argsort(-np.array(sampler.get_count_by_topics(), np.int64), kind="stable")
    terms = np.empty((counts.shape[1], topics), np.float32)
    terms[np.array(list(sampler.used_vocabs), int)] = np.column_stack(
        [sampler.get_topic_word_dist(topic) for topic in order.tolist()]
    )
    with replacing(path) as scratch:
        np.savez(scratch, terms=terms, prior=np.array(sampler.alpha, np.float32)[order])


def leave_with(parent: int) -> None:
    """End this worker process when its parent has gone. After a kill it would wait for work for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def load_model(path: Path) -> TopicModel | None:
    """A saved model; None when the file is absent or damaged, so that it is fitted again."""
    try:
        with np.load(path, allow_pickle=False) as saved:
            return TopicModel(saved["terms"], saved["prior"])
    except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
        return None

"""The c_v coherence of Röder, Both and Hinneburg (2015), counted as gensim counts it."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from newsvane.core.arrays import Floats, Ints
from newsvane.labelers.words import Ids

WINDOW = 110
_EPSILON = 1e-12


class Coherence:
    """Scores lists of top terms by how often they share a window that slides over the documents.

    The windows that hold a term are a bit set, so counting a pair is one AND and one population count.
    """

    def __init__(self, terms: Ids, starts: Ints) -> None:
        """`terms` holds the documents end to end, and `starts` where each begins, then the end of the last."""
        self._terms, self._starts = terms, starts
        self._windows = np.maximum(np.diff(starts) - WINDOW + 1, 1)
        self._first_window = np.concatenate([[0], np.cumsum(self._windows)])
        self._total = int(self._first_window[-1])
        self._holding = lru_cache(maxsize=256)(self._find_windows)

    def score(self, topics: Ints) -> float:
        """The mean c_v of the topics, each a row of term numbers."""
        return float(np.mean([_confirmation(self._shared_windows(topic) / self._total) for topic in topics]))

    def _shared_windows(self, topic: Ints) -> Floats:
        holding = [self._holding(term) for term in topic.tolist()]
        shared = np.zeros((len(topic), len(topic)))
        for first, second in zip(*np.triu_indices(len(topic)), strict=True):
            shared[first, second] = shared[second, first] = np.bitwise_count(holding[first] & holding[second]).sum()
        return shared

    def _find_windows(self, term: int) -> NDArray[np.uint64]:
        positions = np.flatnonzero(self._terms == term)
        document = np.searchsorted(self._starts, positions, side="right") - 1
        start = self._starts[document]
        enters = np.maximum(positions - WINDOW + 1, start)
        # gensim forgets a term as soon as one copy leaves the window, even while another is still inside.
        leaves = np.minimum(positions[np.searchsorted(positions, enters)] + 1, start + self._windows[document])
        offset = self._first_window[document] - start
        opens, closes = enters + offset, leaves + offset
        opens[1:] = np.maximum(opens[1:], closes[:-1])
        edges = np.concatenate([[0], np.column_stack([opens, closes]).ravel(), [-(-self._total // 64) * 64]])
        inside = np.arange(len(edges) - 1) % 2 == 1
        return np.packbits(np.repeat(inside, np.diff(edges))).view(np.uint64)


def _confirmation(joint: Floats) -> float:
    """The mean cosine between each term's NPMI vector and the sum of them all."""
    alone = np.diag(joint)
    npmi = np.log((joint + _EPSILON) / np.outer(alone, alone)) / -np.log(joint + _EPSILON)
    whole = npmi.sum(axis=0)
    return float(np.mean(npmi @ whole / (np.linalg.norm(npmi, axis=1) * np.linalg.norm(whole))))

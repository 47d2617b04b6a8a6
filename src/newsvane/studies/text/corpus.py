"""Documents as numbered terms. A document is one ticker's day; a term is a word or a two-word phrase."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from newsvane.core.arrays import Ints, Mask
from newsvane.labelers.words import NONE, Ids, Words


@dataclass(frozen=True)
class Corpus:
    """Word positions in document order. Words are numbered first, and phrases after them."""

    words: Ids
    phrases: Ids
    """The phrase that starts at each position, or NONE."""
    starts: Ints
    """Where each document starts, and then the end of the last."""
    vocabulary: pl.Series
    pairs: Ints
    """The two words of each phrase, as `Words.pairs` numbers them."""

    @staticmethod
    def gather(words: Words, document_of_text: Ids) -> Corpus:
        """Group texts, which must be in document order; those whose document is NONE are left out."""
        pairs = pl.Series(words.pairs())
        distinct = pairs.unique().sort()
        numbers = pl.int_range(len(distinct), dtype=pl.Int32, eager=True) + len(words.vocabulary)
        phrases = np.full(len(words.ids), NONE, np.int32)
        phrases[words.joined] = pairs.replace_strict(distinct, numbers, return_dtype=pl.Int32).to_numpy()
        document = document_of_text[words.text]
        kept = document != NONE
        starts = np.searchsorted(document[kept], np.arange(document_of_text.max() + 2, dtype=np.int32))
        return Corpus(words.ids[kept], phrases[kept], starts, words.vocabulary, distinct.to_numpy())

    @property
    def size(self) -> int:
        """The number of terms."""
        return len(self.vocabulary) + len(self.pairs)

    @cached_property
    def bag(self) -> sparse.csr_array:
        """Documents by terms, with every word and every phrase counted, overlaps included."""
        return self.count(self.words, self.size) + self.count(self.phrases, self.size)

    def count(self, terms: Ids, width: int) -> sparse.csr_array:
        """Documents by terms, from the term at each position (NONE counts nothing)."""
        counted = np.flatnonzero(terms != NONE)
        starts = np.searchsorted(counted, self.starts).astype(np.int32)
        entries = (np.ones(len(counted), np.float32), terms[counted], starts)
        matrix = sparse.csr_array(entries, shape=(len(starts) - 1, width))
        matrix.sum_duplicates()
        return matrix

    def frequency(self, documents: slice) -> Ints:
        """In how many of these documents each term occurs."""
        return document_frequency(self.bag, documents)

    def is_phrase(self, terms: Ints) -> Mask:
        return terms >= len(self.vocabulary)

    def spell(self, terms: Ints) -> pl.Series:
        """The terms as text, with a space inside a phrase."""
        phrase, known = self.is_phrase(terms), len(self.vocabulary)
        first, second = terms.copy(), terms.copy()
        first[phrase], second[phrase] = np.divmod(self.pairs[terms[phrase] - known], known)
        word = self.vocabulary.gather(first)
        return (word + " " + self.vocabulary.gather(second)).zip_with(pl.Series(phrase), word).alias("term")

    def sequence(self, documents: Ints) -> tuple[Ids, Ints]:
        """Each document's words and then its phrases, end to end, with where each document starts."""
        pieces = []
        for start, end in zip(self.starts[documents].tolist(), self.starts[documents + 1].tolist(), strict=True):
            phrases = self.phrases[start:end]
            pieces.append(np.concatenate([self.words[start:end], phrases[phrases != NONE]]))
        return np.concatenate(pieces), np.cumsum([0, *map(len, pieces)])


def document_frequency(counts: sparse.csr_array, documents: slice) -> Ints:
    """In how many of a run of rows each column is not zero."""
    present = counts.indices[counts.indptr[documents.start] : counts.indptr[documents.stop]]
    return np.bincount(present, minlength=counts.shape[1])

"""Headlines as runs of lemmas and the two-word phrases among them, held in flat arrays."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import simplemma
from numpy.typing import NDArray

from newsvane.core.arrays import Floats, Ints, Mask
from newsvane.labelers.stop_words import HEADLINE_LEMMAS, KEPT_AS_WRITTEN, STOP_WORDS

Ids = NDArray[np.int32]

# Raise it whenever a text would give other words: labels and saved topic fits are keyed by it.
WORDS_VERSION = "1"
NONE = -1
_GAP = -2  # a masked name: no word, and no phrase reaches across it
_WORD = r"\[(?:TARGET|BRAND)\]|\p{L}+(?:[&'’]\p{L}+)*"
_PART = 250_000


@dataclass(frozen=True)
class Words:
    """One entry for each word position, in the order of the texts."""

    ids: Ids
    """The word at each position, as an index into `vocabulary`."""
    text: Ids
    """The text that each position is in."""
    joined: Mask
    """Whether a position and the next can form a phrase: same text, and no masked name between them."""
    vocabulary: pl.Series
    in_lower_case: Floats
    """For each word of the vocabulary, the share of its uses that had no capital letter."""

    def pairs(self) -> Ints:
        """A number for the two words that start at each joined position: first * vocabulary size + second."""
        starts = np.flatnonzero(self.joined)
        return self.ids[starts].astype(np.int64) * len(self.vocabulary) + self.ids[starts + 1]

    def without(self, unwanted: Mask) -> Words:
        """Leave out these positions; no phrase reaches across the gaps."""
        joined = self.joined.copy()
        joined[:-1] &= ~unwanted[1:]
        return replace(self, ids=self.ids[~unwanted], text=self.text[~unwanted], joined=joined[~unwanted])


def lemma(spelling: str) -> str | None:
    """The lower-case dictionary form of a word; None for a stop word or a single letter."""
    word = spelling.lower().replace("’", "'")
    if word.endswith("n't") or word == "cannot":
        return "not"
    stem, _, ending = word.rpartition("'")
    if stem and ending in ("s", "d", "m", "ll", "re", "ve"):
        word = stem
    if word in KEPT_AS_WRITTEN:
        return word
    if len(word) < 2 or word in STOP_WORDS:
        return None
    found = HEADLINE_LEMMAS.get(word) or simplemma.lemmatize(word, lang="en").lower()
    if found in STOP_WORDS:
        return None
    return found if found.isalpha() and len(found) > 1 else word


def split_words(texts: pl.Series) -> Words:
    """Split texts into lemmas. Stop words are removed first, so a phrase may reach across one."""
    speller = _Speller()
    parts = [speller.read(texts.slice(start, _PART), start) for start in range(0, max(len(texts), 1), _PART)]
    ids, text, joined = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    uses = np.bincount(ids, minlength=len(speller.vocabulary))
    lower = np.bincount(np.concatenate(speller.lower_ids), np.concatenate(speller.lower_uses), len(uses))
    return Words(ids, text, joined, pl.Series("term", list(speller.vocabulary), pl.String), lower / uses)


def choose_phrases(priority: Ids) -> Mask:
    """Which positions start a phrase, given the priority of the phrase that could start at each (0 for none).

    The result is that of taking phrases from the highest priority down, leftmost first, and skipping any that
    overlaps one already taken. So the choice among phrases above some priority never depends on those below it.
    """
    chosen = np.zeros(len(priority), np.bool_)
    open_at = np.flatnonzero(priority)
    while len(open_at):
        rank, overlaps_next = priority[open_at], np.diff(open_at) == 1
        next_is_higher = rank[1:] > rank[:-1]
        wins = np.ones(len(open_at), np.bool_)
        wins[:-1] &= ~(overlaps_next & next_is_higher)
        wins[1:] &= ~overlaps_next | next_is_higher
        chosen[open_at[wins]] = True
        settled = wins.copy()
        settled[:-1] |= overlaps_next & wins[1:]
        settled[1:] |= overlaps_next & wins[:-1]
        open_at = open_at[~settled]
    return chosen


def phrase_first(words: Ids, phrases: Ids, chosen: Mask) -> Ids:
    """The term counted at each position: a chosen phrase at its first word, NONE at its second, else the word."""
    terms = np.where(chosen, phrases, words)
    terms[1:][chosen[:-1]] = NONE
    return terms


def phrase_priority(terms: pl.Series, frequency: Ints) -> Ids:
    """Priorities from 1 up: the more frequent phrase wins an overlap, and the alphabet settles a tie."""
    order = pl.DataFrame({"frequency": frequency, "term": terms}).select(
        pl.arg_sort_by("frequency", "term", descending=[False, True])
    )
    priority = np.empty(len(frequency), np.int32)
    priority[order.to_series().to_numpy()] = np.arange(1, len(frequency) + 1)
    return priority


class _Speller:
    """Numbers the lemmas across parts, so that each distinct spelling is lemmatised once."""

    def __init__(self) -> None:
        self.vocabulary: dict[str, int] = {}
        self.lower_ids: list[Ids] = []
        self.lower_uses: list[Ints] = []
        self._known: dict[str, int] = {}

    def read(self, texts: pl.Series, first: int) -> tuple[Ids, Ids, Mask]:
        found = texts.fill_null("").str.extract_all(_WORD)
        text = np.repeat(np.arange(first, first + len(texts), dtype=np.int32), found.list.len().to_numpy())
        written = found.explode().drop_nulls()
        spellings = written.unique(maintain_order=True)
        spelled = written.cast(pl.Enum(spellings)).to_physical().to_numpy()
        meaning = np.array([self._number(spelling) for spelling in spellings], np.int32)
        lower = (spellings == spellings.str.to_lowercase()).to_numpy() & (meaning >= 0)
        self.lower_ids.append(meaning[lower])
        self.lower_uses.append(np.bincount(spelled, minlength=len(meaning))[lower])

        ids = meaning[spelled]
        ids, text = ids[ids != NONE], text[ids != NONE]
        is_word = ids != _GAP
        joined = np.zeros(len(ids), np.bool_)
        joined[:-1] = (text[:-1] == text[1:]) & is_word[1:]
        return ids[is_word], text[is_word], joined[is_word]

    def _number(self, spelling: str) -> int:
        if spelling.startswith("["):
            return _GAP
        key = spelling.lower()
        if key not in self._known:
            word = lemma(key)
            self._known[key] = NONE if word is None else self.vocabulary.setdefault(word, len(self.vocabulary))
        return self._known[key]

"""Names among the words: companies', to mask them, and anyone's, to count them in a lexicon."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from newsvane.core.arrays import Mask
from newsvane.core.mentions import is_bare_symbol
from newsvane.core.names import is_ordinary, short_names, stand_ins
from newsvane.core.universe import Universe
from newsvane.labelers.words import Words, split_words

Name = tuple[str, ...]

# "Apple" is nearly never written in lower case, and "target" often is.
_MAX_LOWER_CASE = 0.1


@dataclass(frozen=True)
class ProperNames:
    """What counts as a name in one corpus."""

    listed: frozenset[Name]
    """The lemmas of the names, symbols and brands of the universe and the S&P 500."""
    capitalised: frozenset[str]
    """Words that are nearly never in lower case."""

    @staticmethod
    def find(words: Words, universe: Universe) -> ProperNames:
        capitalised = frozenset(words.vocabulary.filter(words.in_lower_case < _MAX_LOWER_CASE))
        names = _names(universe) | _well_known()
        return ProperNames(frozenset(name for name in names if len(name) > 1 or name[0] in capitalised), capitalised)

    def positions(self, words: Words) -> Mask:
        """The word positions that belong to a listed name."""
        number = {word: at for at, word in enumerate(words.vocabulary)}
        names = [[number[word] for word in name] for name in self.listed if all(word in number for word in name)]
        named = np.zeros(len(words.ids), np.bool_)
        for length in set(map(len, names)):
            wanted = np.array([name for name in names if len(name) == length], np.int32)
            starts = np.flatnonzero(np.isin(words.ids, wanted[:, 0], kind="table"))
            for step in range(1, length):
                starts = starts[words.joined[starts + step - 1]]
                starts = starts[np.isin(words.ids[starts + step], wanted[:, step])]
            runs = starts[:, None] + np.arange(length)
            whole = f"S{wanted.itemsize * length}"  # a run of words compared as one string of bytes
            named[runs[np.isin(words.ids[runs].view(whole).ravel(), wanted.view(whole).ravel())]] = True
        return named

    def holds_name(self, term: str) -> bool:
        """Whether a term starts a listed name, or has a word that is one, or is always capitalised and not ordinary."""
        words = term.split()
        return any(pair in self._openings for pair in pairwise(words)) or any(
            (word,) in self.listed or (word in self.capitalised and not is_ordinary(word)) for word in words
        )

    @cached_property
    def _openings(self) -> frozenset[Name]:
        return frozenset(name[:2] for name in self.listed)


def _names(universe: Universe) -> set[Name]:
    spellings = [name for company in universe.companies for name in (*short_names(company), *stand_ins(company))]
    words = split_words(pl.Series([*spellings, *filter(is_bare_symbol, universe.tickers)], dtype=pl.String))
    lemmas = pl.DataFrame({"name": words.text, "word": words.vocabulary.gather(words.ids)})
    return set(map(tuple, lemmas.group_by("name").agg("word")["word"].to_list()))


@cache
def _well_known() -> set[Name]:
    """Headlines also name companies outside the universe. Of those, a name that is one plain word stays a word."""
    return {name for name in _names(Universe.index("sp500")) if len(name) > 1 or not is_ordinary(name[0])}

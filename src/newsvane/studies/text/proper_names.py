"""Names among the words: the universe's, to mask them, and anyone's, to count them in a lexicon."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from newsvane.core.arrays import Mask
from newsvane.core.mentions import is_bare_symbol
from newsvane.core.names import is_ordinary, short_names, stand_ins
from newsvane.core.universe import Universe
from newsvane.labelers.words import Words, split_words

# "Apple" is nearly never written in lower case, and "target" often is.
_MAX_LOWER_CASE = 0.1


@dataclass(frozen=True)
class ProperNames:
    """What counts as a name in one corpus."""

    listed: frozenset[str]
    """Words and two-word phrases of the universe's names, symbols and brands."""
    capitalised: frozenset[str]
    """Words that are nearly never in lower case."""

    @staticmethod
    def find(words: Words, universe: Universe) -> "ProperNames":
        capitalised = frozenset(words.vocabulary.filter(words.in_lower_case < _MAX_LOWER_CASE))
        spellings = [name for company in universe.companies for name in (*short_names(company), *stand_ins(company))]
        names = split_words(pl.Series([*spellings, *filter(is_bare_symbol, universe.tickers)], dtype=pl.String))
        lemmas = names.vocabulary.gather(names.ids)
        alone = np.bincount(names.text)[names.text] == 1
        phrases = (lemmas + " " + lemmas.shift(-1)).filter(names.joined)
        return ProperNames(capitalised.intersection(lemmas.filter(alone)).union(phrases), capitalised)

    def positions(self, words: Words) -> Mask:
        """The word positions that belong to a listed name."""
        number = {word: at for at, word in enumerate(words.vocabulary)}
        known = [name.split() for name in self.listed if all(word in number for word in name.split())]
        pairs = [number[name[0]] * len(number) + number[name[1]] for name in known if len(name) == 2]
        starts = np.flatnonzero(words.joined)[pl.Series(words.pairs()).is_in(pairs).to_numpy()]
        named = words.vocabulary.is_in(list(self.listed)).to_numpy()[words.ids]
        named[starts] = named[starts + 1] = True
        return named

    def holds_name(self, term: str) -> bool:
        """Whether a term is a listed name, or has a word that is one or is always capitalised and not ordinary."""
        return term in self.listed or any(
            word in self.listed or (word in self.capitalised and not is_ordinary(word)) for word in term.split()
        )

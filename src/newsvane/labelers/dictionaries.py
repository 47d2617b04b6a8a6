"""Labelers that add up the weights of words: VADER, TextBlob, Loughran-McDonald and learned lexicons.

Each gives a `score` from -1 to 1 beside its label. None has probabilities, and none finds a headline irrelevant.
"""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl

from newsvane.core.arrays import Floats
from newsvane.core.errors import InputError
from newsvane.core.progress import progress
from newsvane.labelers.protocol import LabelerInfo, fingerprint
from newsvane.labelers.word_lists import read_lexicon, read_loughran_mcdonald
from newsvane.labelers.words import (
    NONE,
    WORDS_VERSION,
    Ids,
    Words,
    choose_phrases,
    phrase_first,
    phrase_priority,
    split_words,
)

MAX_WEIGHT = 4.0
_VADER_ALPHA = 15
_VADER_NEUTRAL = 0.05
_PART = 10_000


def normalise(total: Floats) -> Floats:
    """A sum of weights squeezed into (-1, 1), as VADER does it."""
    return total / np.sqrt(total * total + _VADER_ALPHA)


class VaderLabeler:
    """VADER's compound score, neutral within its authors' ±0.05."""

    def __init__(self) -> None:
        self.info = LabelerInfo("vader", fingerprint("vader", version("vaderSentiment")), reads=("headline",))

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

        analyzer = SentimentIntensityAnalyzer()
        scores = _score_each(pairs["headline"], lambda text: analyzer.polarity_scores(text)["compound"], "VADER")
        return _answers(scores, _VADER_NEUTRAL)


class TextBlobLabeler:
    """The sign of TextBlob's default polarity."""

    def __init__(self) -> None:
        self.info = LabelerInfo("textblob", fingerprint("textblob", version("textblob")), reads=("headline",))

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        from textblob.en import polarity

        return _answers(_score_each(pairs["headline"], polarity, "TextBlob"))


class LoughranMcDonaldLabeler:
    """(positive - negative) / (positive + negative) words, from the user's own copy of the lists."""

    def __init__(self, path: Path | None = None) -> None:
        if path is None:
            raise InputError(
                "The Loughran-McDonald lists need a licence for commercial use, so they are not included. Get the"
                " master dictionary or the word-list workbook from https://sraf.nd.edu, then name it as"
                " loughran-mcdonald:PATH or in NEWSVANE_LOUGHRAN_MCDONALD_PATH."
            )
        self._positive, self._negative = read_loughran_mcdonald(Path(path))
        digest = fingerprint("loughran-mcdonald", " ".join(self._positive), " ".join(self._negative))
        self.info = LabelerInfo("loughran-mcdonald", digest, reads=("headline",))

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        # The lists spell out every inflection, so words are matched as written.
        words = pairs["headline"].fill_null("").str.to_lowercase().str.extract_all(r"\p{L}+")
        positive, negative = (
            words.list.eval(pl.element().is_in(listed)).list.sum().to_numpy().astype(np.float64)
            for listed in (self._positive, self._negative)
        )
        return _answers((positive - negative) / np.maximum(positive + negative, 1))


class LexiconLabeler:
    """A table of `term` and `weight`, as `newsvane lexicon` writes it, counted phrase first."""

    def __init__(self, path: Path) -> None:
        entries, reads = read_lexicon(Path(path))
        is_phrase = entries["term"].str.contains(" ").to_numpy()
        priority = phrase_priority(entries["term"], entries["frequency"].to_numpy()) * is_phrase
        self._terms = entries["term"]
        # Each look-up table has one spare place at its end, which is where NONE points.
        self._weights = np.pad(entries["weight"].to_numpy(), (0, 1))
        self._priority = np.pad(priority, (0, 1)).astype(np.int32)
        digest = fingerprint("lexicon", WORDS_VERSION, version("simplemma"), reads, entries.write_csv())
        self.info = LabelerInfo("lexicon", digest, reads=(reads,))

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        words = split_words(pairs[self.info.reads[0]])
        totals = np.bincount(words.text, self._weights[self._counted(words)], pairs.height).astype(np.float64)
        return _answers(normalise(totals), _VADER_NEUTRAL)

    def _counted(self, words: Words) -> Ids:
        """The entry that counts at each position, or NONE."""
        lemmas = words.vocabulary.gather(words.ids)
        alone, paired = (
            terms.cast(pl.Enum(self._terms), strict=False).to_physical().cast(pl.Int32).fill_null(NONE).to_numpy()
            for terms in (words.vocabulary, lemmas + " " + lemmas.shift(-1))
        )
        phrases = np.where(words.joined, paired, NONE)
        return phrase_first(alone[words.ids], phrases, choose_phrases(self._priority[phrases]))


def _score_each(texts: pl.Series, score: Callable[[str], float], name: str) -> Floats:
    scores: list[float] = []
    with progress(name, len(texts)) as advance:
        for start in range(0, len(texts), _PART):
            scores.extend(map(score, texts.slice(start, _PART).fill_null("")))
            advance(len(scores) - start)
    return np.array(scores, np.float64)


def _answers(scores: Floats, neutral_within: float = 1e-12) -> pl.DataFrame:
    score = pl.col("score")
    label = (
        pl.when(score >= neutral_within)
        .then(pl.lit("positive"))
        .when(score <= -neutral_within)
        .then(pl.lit("negative"))
        .otherwise(pl.lit("neutral"))
    )
    return pl.DataFrame({"score": scores}).with_columns(status=pl.lit("labelled"), label=label)

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.labelers import words as words_module
from newsvane.labelers.stop_words import KEPT_AS_WRITTEN, STOP_WORDS
from newsvane.labelers.words import NONE, choose_phrases, lemma, phrase_first, split_words


def read(*texts):
    words = split_words(pl.Series(texts, dtype=pl.String))
    lemmas = words.vocabulary.gather(words.ids).to_list()
    return lemmas, [f"{lemmas[at]} {lemmas[at + 1]}" for at in np.flatnonzero(words.joined)]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *{"Fell": "fall", "rose": "rise", "Raises": "raise", "LOSSES": "loss", "Norvane’s": "norvane"}.items(),
        *{"won't": "not", "Lower": "lower", "earnings": "earnings", "Fed": "fed", "S&P": "s&p"}.items(),
        *dict.fromkeys(["The", "was", "Reuters", "RPT", "NYSE", "Inc", "Q", "it's"]).items(),
    ],
)
def test_lemmas(word, expected):
    assert lemma(word) == expected


def test_direction_and_negation_survive():
    assert not STOP_WORDS & KEPT_AS_WRITTEN
    kept = "not no never up down above below over under higher lower more less"
    assert read(kept)[0] == kept.split()


def test_phrases_skip_stop_words_but_not_headline_ends_or_masked_names():
    lemmas, phrases = read("Broker cuts the [TARGET] price target", None, "123", "Shares of [BRAND] are down 5% again")
    assert lemmas == ["broker", "cut", "price", "target", "share", "down", "again"]
    assert phrases == ["broker cut", "price target", "down again"]


def test_parts_do_not_change_the_words(monkeypatch):
    texts = ("Profit rises", "", "profits Rise again", "Loss widens", "profit falls")
    whole = read(*texts)
    monkeypatch.setattr(words_module, "_PART", 2)
    assert read(*texts) == whole
    assert split_words(pl.Series(texts)).in_lower_case[0] == pytest.approx(2 / 3)


def test_no_text_at_all():
    assert read() == read(None, "42") == ([], [])


def greedy(priority):
    taken = set()
    for at in sorted(range(len(priority)), key=lambda at: -priority[at]):
        if priority[at] and not taken & {at - 1, at + 1}:
            taken.add(at)
    return sorted(taken)


@given(st.lists(st.integers(0, 5), max_size=40), st.integers(1, 5))
def test_phrase_first_counts_every_position_once_and_prefers_the_frequent(priorities, floor):
    priority = np.array([*priorities, 0], np.int32)  # no phrase starts at the last word
    chosen = choose_phrases(priority)
    assert np.flatnonzero(chosen).tolist() == greedy(priority)

    size = len(priority)
    positions = np.arange(size, dtype=np.int32)
    terms = phrase_first(positions, positions + size, chosen)
    covered = [
        at for term in terms if term != NONE for at in ([term] if term < size else [term - size, term - size + 1])
    ]
    assert covered == list(range(size))

    # The grid settles overlaps once for every minimum frequency, which relies on this.
    frequent = priority >= floor
    assert (choose_phrases(priority * frequent) == (chosen & frequent)).all()

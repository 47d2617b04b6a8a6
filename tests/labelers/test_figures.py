import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.labelers.wording import LONGEST, Vocabulary, split_words


def words(headline):
    return split_words(pl.Series([headline])).to_list()[0]


def outcomes(headline):
    return re.findall(r"\[(above|below|equal)\]", " ".join(words(headline)))


@pytest.mark.parametrize(
    ("headline", "expected"),
    [
        ("EPS $1.63 vs $1.42 est.", ["above"]),
        ("target to $250 from $280", ["below"]),
        ("target from $250 to $280", ["above"]),
        ("PT to $1,050 from $980", ["above"]),
        ("EPS $(0.21) vs $(0.34) Est., Sales $980M vs $1.02B Est.", ["above", "below"]),
        ("EPS -$0.05 vs. $0.02 expected", ["below"]),
        ("loss per share $0.20 vs loss $0.45 year ago", ["above"]),
        ("EPS 88c, consensus $0.91", ["below"]),
        ("Adj EPS: $1.48 (est $1.257) - Revenue: 7.83Bln (est 7.9Bln)", ["above", "below"]),
        ("Sees EPS $5.10-$5.30 vs $5.25 Est.", ["below"]),
        ("Sees revenue $2.1-2.3B vs $2.15B est", ["above"]),
        ("Guidance From $4.10-$4.30 To $4.40-$4.50", ["above"]),
        ("Forecast narrowed to $5.80 to $5.90 from previous $5.80 to $6.00", ["below"]),
        ("comps 2.2% versus 4 percent expected", ["below"]),
        ("EPS $1.20 vs $1.2 est", ["equal"]),
        ("dividend from 58 cents to 63 cents", ["above"]),
        ("profit Rs 118 crore against Rs 140 crore", ["below"]),
        # Neighbouring figures that measure different things are not compared.
        ("EPS of $1.09 beats by $0.02, revenue of $6.01B misses by $120M", []),
        ("EPS $1.09 beats estimate, sales $840M", []),
        ("sales up 5% from 2019 to $3B", []),
        ("wins $90M order, adds 400 jobs", []),
    ],
)
def test_comparisons_are_worked_out(headline, expected):
    assert outcomes(headline) == expected


@pytest.mark.parametrize(
    ("figure", "mark"),
    [
        ("$185", "[dollars]"),
        ("$450,000", "[thousands]"),
        ("$90M", "[millions]"),
        ("$450 mln", "[hundreds-of-millions]"),
        ("€1.2 billion", "[billion]"),
        ("USD 26bn", "[billions]"),
        ("4.2%", "[percent]"),
        ("2019", "[year]"),
        ("8,000", "[many]"),
        ("Q3", "q3"),
        ("5G", "5g"),
    ],
)
def test_a_figure_becomes_one_mark_of_its_size(figure, mark):
    assert words(f"of {figure} now") == ["of", mark, "now"]


def test_a_feeds_habits_leave_no_trace():
    assert words("[TARGET]’S CAFÉ SALES “SOAR” IN U.S. https://t.co/x.") == words("[TARGET]'s cafe sales soar in US")


def test_a_headline_cannot_spell_a_mark():
    assert words("[TARGET] [above] [target]") == ["[target]", "(", "above", ")", "(", "target", ")"]


def test_words_are_split_into_known_pieces():
    vocabulary = Vocabulary(["[target]", "[brand]", "[cls]", "[sep]", "[unk]", "up", "##grade", "##s"])
    ids = vocabulary.ids(pl.Series(["[TARGET] upgrades zzz", "", None, "up " * 500])).to_list()
    assert ids[:3] == [[2, 0, 5, 6, 7, 4, 3], [2, 3], [2, 3]]
    assert ids[3] == [2, *[5] * (LONGEST - 2), 3]


@given(st.lists(st.sampled_from([*"$€0159.,-()% ", "vs ", " to ", "from ", "m", "loss ", "٣", "½"]), max_size=40))
def test_any_jumble_of_figures_is_read(pieces):
    assert len(outcomes("".join(pieces))) <= len(pieces) // 2

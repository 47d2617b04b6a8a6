import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane.gate.repeats import mark_repeats
from tests.support.gating import gate

WIN = "Norvane wins $90M navy contract"
RECALL = "Norvane recalls patrol boats over faulty fuel pumps in "
HIRE = "Norvane board names veteran shipyard manager chief {} officer"


def repeats(headlines, hours=None):
    return mark_repeats(gate(headlines, hours=hours))["repeat_of"].to_list()[: len(headlines)]


def test_three_outlets_tell_one_story_and_its_opposite_is_another():
    headlines = [f"{WIN} - Harbor Times", f"{WIN} - Daily Wire Desk", f"{WIN} | Gazette", WIN.replace("wins", "loses")]
    assert repeats(headlines, [2, 1, 3, 4]) == [1, None, 1, None]


@pytest.mark.parametrize(
    "retold", ["UPDATE 2-Norvane awarded $90 million Navy contract", WIN.upper(), f"{WIN}, sources say"]
)
def test_a_reworded_copy_is_a_repeat(retold):
    assert repeats([WIN, retold], [0, 5]) == [None, 0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (WIN, WIN.replace("90", "95")),
        (WIN, WIN.replace("navy", "army")),
        ("Norvane Q2 earnings beat estimates", "Will Norvane Q2 earnings beat estimates?"),
        ("Norvane to report second quarter results", "Norvane reports second quarter results"),
        ("Norvane Q2 EPS beats, sales miss", "Norvane Q2 EPS misses, sales beat"),
        ("Norvane EPS $1.63 vs $1.42 est.", "Norvane EPS $1.42 vs $1.63 est."),
        ("Norvane quarterly margin +5% on ship orders", "Norvane quarterly margin -5% on ship orders"),
        (RECALL + "Germany", RECALL + "France"),
        (HIRE.format("financial"), HIRE.format("operating")),
        ("Norvane sues Quillon over hull patents", "Quillon sues Norvane over hull patents"),
        (
            "Alder Maintains Buy on Norvane, Raises Price Target to $81",
            "Birch Maintains Buy on Norvane, Raises Price Target to $81",
        ),
    ],
)
def test_different_stories_never_merge(first, second):
    assert repeats([first, second], [0, 1]) == [None, None]


def test_the_window_runs_from_the_first_copy():
    assert repeats([WIN] * 5, [0, 48, 72, 73, 100]) == [None, 0, 0, None, 3]


def test_hundreds_of_copies_all_point_to_the_first():
    assert set(repeats([WIN] * 500, [at / 10 for at in range(500)])) == {None, 0}


def test_without_times_only_exact_copies_repeat():
    assert repeats([WIN, f"{WIN} - Gazette", WIN.upper()]) == [None, None, 0]


STORIES = [(text, hour) for text in (WIN, f"{WIN} today", "Norvane recalls boats") for hour in (0, 40, 80)]


@given(st.permutations(STORIES))
def test_row_order_does_not_matter(shuffled):
    def firsts(stories):
        found = repeats(*map(list, zip(*stories, strict=True)))
        return {story: stories[first] for story, first in zip(stories, found, strict=True) if first is not None}

    assert firsts(shuffled) == firsts(STORIES)


def test_two_brands_of_one_company_are_two_stories():
    texts = ["Instagram hit by outage", "WhatsApp hit by outage", "Instagram hit by outage, sources say"]
    assert mark_repeats(gate(texts, "META", [0, 1, 2]))["repeat_of"].to_list() == [None, None, 0]

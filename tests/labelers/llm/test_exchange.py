import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvane import InputError
from newsvane.labelers.llm.answers import read_reply
from newsvane.labelers.llm.prompt import load_prompt, prompt_text
from newsvane.labelers.llm.questions import make_questions, pack
from tests.support.readers import COMPANIES, pairs_of


def test_strict_differs_from_standard_only_in_its_anchor():
    assert prompt_text("standard").count("80%") == 1
    assert prompt_text("strict") == prompt_text("standard").replace("80%", "90%")
    assert prompt_text("asymmetric").startswith(prompt_text("standard"))


def test_risk_weighting_swaps_the_contrast_rule():
    plain, weighted = (load_prompt("sentiment", risk_weighted=choice).system for choice in (False, True))
    assert "weigh the risk" in weighted
    assert "weigh the risk" not in plain
    assert "{contrast}" not in plain
    with pytest.raises(InputError, match="no rule for risk-weighted"):
        load_prompt("standard", risk_weighted=True)


def test_a_copied_prompt_is_the_same_prompt_and_a_bare_one_works(cli, tmp_path):
    (tmp_path / "mine.txt").write_text(cli("prompt", "loose").stdout, newline="\r\n")
    assert load_prompt(str(tmp_path / "mine.txt")) == load_prompt("loose")
    (tmp_path / "bare.txt").write_text("Is it good {for} $them?")
    assert load_prompt(str(tmp_path / "bare.txt")).labels == ("positive", "negative", "neutral", "not_relevant")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no text"),
        ("+++\nlabels = ['buy']\n+++\nx", "drawn from"),
        ("+++\n=\n+++\nx", "TOML"),
        ("x" * 200_000, "limit"),
    ],
    ids=["empty", "labels", "header", "size"],
)
def test_a_bad_prompt_file_is_refused(tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        load_prompt(str(tmp_path / "bad.txt"))


@given(st.lists(st.tuples(*[st.sampled_from(COMPANIES)] * 2, st.integers(0, 9)), min_size=1), st.integers(1, 6))
def test_no_request_speaks_twice_of_a_company_that_it_judges(rows, size):
    questions = make_questions(pairs_of(*(f"{one} sues {other}, case {case}" for one, other, case in rows)), False)
    requests = pack(questions, size)
    assert sorted(key for request in requests for key in request.keys) == sorted(q.key for q in questions)
    assert requests == pack(questions[::-1], size)
    for items in (json.loads(request.message) for request in requests):
        assert len(items) <= size
        for company in (item["company"].split()[0] for item in items):
            assert sum(company in item["headline"] for item in items) == 1


def test_share_classes_are_one_company():
    pairs = pairs_of("Its cloud unit grows", "Its cloud unit shrinks").with_columns(
        ticker=pl.Series(["GOOG", "GOOGL"]), name=pl.Series(["Alphabet Inc. (Class C)", "Alphabet Inc."])
    )
    assert len(pack(make_questions(pairs, masked=False), 20)) == 2


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([(2, "negative"), (1, "positive")], ["positive", "negative"]),
        ([(1, "positive"), (1, "negative"), (2, "negative")], [None, "negative"]),
        ([(0, "positive"), (1, "negative")], [None, None]),
        ([(True, "positive"), (2, "not positive")], [None, None]),
    ],
)
def test_only_a_single_valid_answer_under_the_right_id_counts(answers, expected):
    text = json.dumps({"answers": [{"id": number, "label": label} for number, label in answers]})
    assert [answer.label for answer in read_reply(text, 2, ["positive", "negative"])] == expected


KEYS = st.sampled_from(["answers", "id", "label", "reason"])


@given(st.recursive(st.none() | st.integers(0, 2) | st.text(), lambda v: st.lists(v) | st.dictionaries(KEYS, v)))
def test_any_json_gives_one_failure_for_each_item(reply):
    assert [answer.label for answer in read_reply(json.dumps(reply), 2, ["positive"])] == [None, None]

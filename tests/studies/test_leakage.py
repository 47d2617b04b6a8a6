import json

import polars as pl

from newsvane import leakage
from newsvane.studies.leakage_texts import generate_headlines, generate_passages
from tests.support.readers import Scripted

HEADLINES, PASSAGES = generate_headlines(12, seed=0), generate_passages(12, seed=0)
ALONE = dict(HEADLINES.select("alone", "truth").rows())


def study(answers):
    reader = Scripted("reader", lambda text: answers.get(text, "neutral"))
    return leakage(reader, count=12).labelers["reader"]


def test_a_reader_that_attributes_never_flips_but_filtering_blinds_it():
    result = study(ALONE | dict(HEADLINES.select("text", "truth").rows() + PASSAGES.select("text", "truth").rows()))
    assert [(kind.rows, kind.flipped, kind.right) for kind in result.headlines] == [(12, 0, 1)] * 6
    assert [(kind.right_whole, kind.right_filtered) for kind in result.passages] == [(1, 0)] * 4 + [(1, 1)]


def test_a_reader_of_tone_flips_with_the_confidence_that_it_gave():
    pulled = {
        text: (pull, 0.9) if pull else truth for text, pull, truth in HEADLINES.select("text", "pull", "truth").rows()
    }
    single, *others = study(ALONE | pulled).headlines
    assert (single.flipped, single.followed, single.confidence_flipped) == (0, None, None)
    figures = {
        (kind.flipped, kind.followed, round(kind.confidence_flipped, 6), kind.confident_flips) for kind in others
    }
    assert figures == {(1, 1, 0.9, 1)}


def test_a_failure_is_neither_a_flip_nor_steady():
    result = study({HEADLINES["text"][20]: "failed"})
    assert (result.failed, result.headlines[1].rows, result.headlines[1].flipped) == (1, 11, 0)


def test_the_command_reports_each_labeler_and_writes_its_rows(cli, tmp_path):
    done = cli("leakage", "--labeler", "vader", "--count", 12, "--json", "--out", "rows.csv")
    kinds = {row["kind"]: row["flipped"] for row in json.loads(done.stdout)["labelers"]["vader"]["headlines"]}
    assert kinds["mood"] > kinds["single"]
    assert pl.read_csv(tmp_path / "rows.csv").height == 12 * 11

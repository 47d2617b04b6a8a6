import json

import polars as pl
import pytest

import newsvane
from newsvane.api import distilling as api
from newsvane.core.errors import InputError
from newsvane.core.tables import read_table
from newsvane.labelers.codes import CODE_NAMES
from newsvane.training import corpus
from newsvane.training.distilling import allowed_codes, split_by_headline
from newsvane.training.grammar import generated_headlines
from newsvane.training.scoring import score

CITIES = "Austin Boston Denver Dublin Lisbon Madrid Miami Oslo Paris Perth Rome Seoul Tokyo Turin Vienna".split()
POLICY = {
    "opens office in": "positive",
    "opens store in": "positive",
    "hosts talk in": "neutral",
    "hosts fair in": "neutral",
}


def own_policy():
    """A labeler's stored output under a policy that the built-in model does not share: openings are good news."""
    rows = [("Norvane", f"Norvane {act} {city}", "labelled", label) for act, label in POLICY.items() for city in CITIES]
    rows += [rows[0], ("Norvane", "Norvane sneezes", "failed", None), ("Norvane", "Rain in Rome", "dropped", None)]
    return pl.DataFrame(rows, schema=["name", "headline", "status", "label"], orient="row")


def test_the_command_learns_a_policy_and_its_folder_is_a_labeler(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # beside other tests, a second thread only spins
    own_policy().write_csv(tmp_path / "labels.csv")
    done = cli("train", "impact", "labels.csv", "--out", "mine")
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "mine/report.json").read_text())
    assert report["dropped"] == {"copy of an earlier row": 1, "label is failed": 1, "not about the company": 1}
    assert report["used"] == {"training": 45, "calibration": 6, "held out": 9}
    assert report["held_out"]["accuracy"] == 1 > report["built_in"]["accuracy"]
    labels = newsvane.label(["Tessaly opens office in Cairo"], name="Tessaly", labeler=str(tmp_path / "mine"))
    assert labels["label"].item() == "positive"


def test_both_targets_of_a_headline_fall_on_one_side():
    headlines = [f"Norvane sues Tessaly, round {number}" for number in range(100)]
    parts = split_by_headline(pl.Series([*headlines, *map(str.upper, headlines)]), seed=0)
    assert parts[:100].equals(parts[100:])
    assert parts[:100].value_counts().sort(parts.name)["count"].to_list() == [75, 10, 15]
    assert not parts.equals(split_by_headline(pl.Series(headlines * 2), seed=1))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"code": "e-"}, ["E-"]),
        ({"code": "X"}, ["X"]),
        ({"label": "Positive"}, ["Q+", "E+", "A+"]),
        ({"label": "positive", "category": "none"}, ["Q+", "E+", "A+"]),
        ({"label": "neutral"}, ["R", "N"]),
        ({"label": "neutral", "category": "none", "recap": True}, ["R"]),
        ({"code": "N", "llm.label": "negative", "llm.category": "analyst", "llm.status": "labelled"}, ["A-"]),
        ({"label": None, "status": "dropped"}, ["X"]),
    ],
)
def test_a_label_allows_the_codes_that_fit_it(columns, expected):
    table = read_table(pl.DataFrame([{"name": "Norvane", "headline": "Norvane acts", **columns}]))
    allowed = allowed_codes(api._file_rows(table, None, None, None)[0])[0]
    assert [code for code, fits in zip(CODE_NAMES, allowed, strict=True) if fits] == expected


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (own_policy().head(20), {}, "needs 50 different labelled headlines, and there are 20"),
        (own_policy().with_columns(label=pl.lit("neutral")), {}, "same label"),
        (own_policy().drop("label"), {}, "no `label` or `code` column"),
        (own_policy().with_columns(label=pl.lit("great")), {}, "row 1, column 'label'"),
        (own_policy().with_columns(pl.col("label", "status").name.prefix("b.")), {}, "Choose one with --labels"),
        (own_policy(), {"labeler": "claude"}, "no labels from 'claude'"),
        (own_policy(), {"epochs": 0}, "at least 1"),
    ],
)
def test_unusable_input_is_refused(frame, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        newsvane.train_impact(frame, out=tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_a_folder_of_other_files_is_not_written_into(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="new or empty folder"):
        newsvane.train_impact(own_policy(), out=tmp_path)


def test_scores_match_a_count_by_hand():
    reference = pl.DataFrame(
        {
            "label": ["positive", "positive", "negative", "neutral", None],
            "category": ["event", "event", "event", "none", None],
        }
    )
    labels = pl.DataFrame(
        {
            "label": ["positive", "neutral", "positive", "neutral", None],
            "category": ["event", "none", "event", "none", None],
            "confidence": [0.95, 0.65, 0.91, 0.65, None],
        }
    )
    scores = score(labels, reference)
    assert (scores.accuracy, scores.good_lost, scores.bad_lost) == (0.6, 0.5, 0)
    assert scores.macro_f1 == pytest.approx((0.5 + 0 + 0.8) / 3)
    assert (scores.f1["event"], scores.f1["not relevant"], scores.f1["analyst"]) == (0.4, 1, None)
    assert scores.calibration_error == pytest.approx((0.86 + 0.3) / 4)


def test_the_grammar_leaves_no_notation_behind_and_covers_every_code():
    headlines = generated_headlines()
    assert not headlines["masked"].str.contains(r"[{}<>|~@]").any()
    assert headlines["masked"].str.contains("[TARGET]", literal=True).all()
    assert set(headlines["code"]) == set(CODE_NAMES)


def test_no_evaluation_pair_is_among_the_training_codes(shared):
    from benchmarks.model_accuracy import free_form

    held_out = [free_form(shared), corpus.with_keys(pl.read_csv(shared / "data/impact/dev.csv"))]
    assert [frame.height for frame in held_out] == [2000, 999]
    trained = set(pl.read_csv(corpus._OWN / "codes.csv")["key"])
    assert trained.isdisjoint(pl.concat([frame["key"] for frame in held_out]))

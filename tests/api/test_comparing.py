import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from newsvane import InputError, Reading, compare
from tests.support.readers import Scripted

NAMES = ("negative", "neutral", "positive")
WINDOW_2 = [[1067, 2904, 156], [626, 18799, 1218], [93, 4963, 1079]]


def from_matrix(matrix):
    rows = [(NAMES[row], NAMES[column]) for (row, column), count in np.ndenumerate(matrix) for _ in range(count)]
    return pl.DataFrame(rows, ["tone", "judge"], orient="row")


def of(labels, reference, **columns):
    return compare(pl.DataFrame({"label": labels, "gold": reference, **columns}), labels="label", reference="gold")


def test_the_papers_second_window(cli, tmp_path):
    from_matrix(WINDOW_2).write_csv(tmp_path / "pairs.csv")
    result = json.loads(cli("compare", "pairs.csv", "--labels", "tone", "--reference", "judge", "--json").stdout)
    assert round(result["agreement"], 3) == 0.678
    assert [round(result["swallowed"][key], 2) for key in ("ratio", "low", "high")] == [1.95, 1.77, 2.14]
    assert round(result["positive_unconfirmed"], 2) == 0.82
    assert [kind["count"] for kind in result["disagreements"]] == [4963, 2904, 1218, 626, 156, 93]
    assert (result["matrix"]["neutral"]["positive"], result["flags"]) == (1218, [])


@pytest.mark.parametrize("classes", [NAMES, NAMES[:2]])
def test_kappa_and_f1_equal_scikit_learns(classes):
    labels, reference = np.random.default_rng(0).choice(classes, (2, 200))
    result = of(labels, reference)
    assert result.kappa == pytest.approx(cohen_kappa_score(labels, reference))
    assert result.macro_f1 == pytest.approx(f1_score(reference, labels, average="macro"))


def test_undefined_figures_are_null():
    result = of(["neutral"], ["neutral"])
    assert (result.kappa, result.swallowed.ratio, result.swallowed.low, result.positive_unconfirmed) == (None,) * 4
    assert "NaN" not in result.to_json() + str(result)


def test_rows_without_both_labels_are_counted_by_reason_and_never_as_neutral():
    frame = pl.DataFrame(
        {
            "mine.label": ["positive", None, None, "neutral", "neutral"],
            "mine.status": ["labelled", "failed", "dropped", "labelled", "labelled"],
            "gold": ["Q+", "N", "N", "X", None],
        }
    )
    result = compare(frame, labels="mine", reference="GOLD")
    reasons = ("labels: failed", "labels: not relevant", "reference: not relevant", "reference: blank")
    assert (result.rows.read, result.rows.used, result.rows.dropped) == (5, 1, dict.fromkeys(reasons, 1))
    assert compare(frame, labels="mine", reference="gold", irrelevant_as_neutral=True).rows.used == 3


def test_usual_spellings_are_read_and_doubtful_ones_refused():
    assert of([" Positive", "NEG", "neutral"], [1.0, -1.0, 0.0]).agreement == 1
    with pytest.raises(InputError, match="row 2, column 'gold', value '2'"):
        of(["positive"] * 3, [1, 2, 0])
    with pytest.raises(InputError, match="0 could mean"):
        of(["positive", "negative"], [1, 0])
    with pytest.raises(InputError, match="no row with a label in both"):
        of(["positive", None], [None, "positive"])


@pytest.mark.parametrize("confidence", [[93, 55], ["high", "low"]])
def test_a_confidence_on_another_scale_stops_the_comparison_only_when_asked_for(confidence, caplog):
    rows = pl.DataFrame({"mine": ["positive", "neutral"], "theirs": "neutral", "confidence": confidence})
    result = compare(rows, labels="mine", reference="theirs")
    assert (result.agreement, result.confidence_bands) == (0.5, ())
    assert "not shown by confidence" in caplog.text
    asked = Reading(columns={"confidence": "confidence"})
    with pytest.raises(InputError, match="confidence"):
        compare(rows, labels="mine", reference="theirs", reading=asked)


def test_error_by_confidence_band_and_the_surest_examples_first():
    result = of(
        ["positive"] * 4,
        ["positive", "neutral", "neutral", "positive"],
        confidence=[0.55, 0.5, 1.0, None],
        headline=["a", "b", "c", "d"],
        ticker=["NRVN"] * 4,
    )
    assert [(band.low, band.rows, band.error) for band in result.confidence_bands] == [(0.5, 2, 0.5), (0.95, 1, 1)]
    assert result.disagreements[0].examples == ("NRVN: c", "NRVN: b")


def test_cascade_fidelity():
    frame = pl.DataFrame(
        {
            "tone": ["neutral", "positive", "negative", "neutral"],
            "judge": ["positive", "negative", "neutral", "negative"],
            "both": ["neutral", "negative", "neutral", "negative"],
        }
    )
    assert compare(frame, labels="tone", reference="judge", cascade="both").cascade_fidelity == 0.75
    written = frame.rename({"tone": "classifier_label", "both": "label"}).with_columns(discarded=False)
    assert compare(written, labels="label", reference="judge").cascade_fidelity == 0.75


@pytest.mark.parametrize(
    ("labels", "reference", "circular"),
    [
        ("cascade.label", "claude:standard.label", True),
        ("claude,cap=1.label", "panel.label", True),
        ("claude:strict.label", "claude.label", False),
        ("vader.label", "sentiment", False),
    ],
)
def test_a_labeler_against_one_of_its_parts_is_circular(labels, reference, circular):
    frame = pl.DataFrame({labels: ["positive", "neutral"], reference: ["negative", "positive"]})
    assert compare(frame, labels=labels, reference=reference).circular is circular


def test_labels_copied_from_the_reference_are_circular_under_any_name():
    result = compare(from_matrix([[20, 0, 0], [5, 50, 10], [0, 0, 20]]), labels="tone", reference="judge")
    assert result.circular
    assert "WARNING Probably circular" in str(result)


def test_scoring_a_labeler_on_its_training_data_is_flagged_in_the_result(tmp_path):
    frame = pl.DataFrame({"headline": ["Up", "Down"], "finbert_label": ["positive", "neutral"], "gold": ["pos", "neg"]})
    for name in ("FinancialPhraseBank.csv", "news.csv"):
        frame.write_csv(tmp_path / name)
    frame.head(1).write_csv(tmp_path / "seen.csv")

    def flags(file="news.csv", **options):
        result = compare(tmp_path / file, labels="finbert_label", reference="gold", **options)
        assert result.training_overlap == bool(result.flags)
        return " ".join(result.flags)

    assert flags() == ""
    assert "finbert was trained on phrasebank" in flags("FinancialPhraseBank.csv")
    assert "phrasebank" in flags(dataset="PhraseBank", labeler="triage,classifier=finbert")
    assert "Financial PhraseBank" in flags(
        dataset="phrasebank", labeler=Scripted("mine", None, ("Financial PhraseBank",))
    )
    assert "1 of these headlines" in flags(labeler=f"vader,training_data={tmp_path / 'seen.csv'}")

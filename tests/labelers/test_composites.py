import polars as pl
import pytest

from newsvane import InputError
from newsvane.core.mentions import mask_targets
from newsvane.labelers.ambiguity import find_indicators
from newsvane.labelers.composites import Cascade, Hybrid, Panel, Triage
from newsvane.studies.leakage_texts import generate_headlines
from tests.support.readers import Scripted, pairs_of


def always(answer, name="classifier"):
    return Scripted(name, lambda headline: answer)


def word(position, name):
    """Answers with the word that the headline has at that position."""
    return Scripted(name, lambda headline: headline.split()[position])


def raises_indicator(pairs):
    return find_indicators(mask_targets(pairs)).select(pl.any_horizontal(pl.all())).to_series()


@pytest.mark.parametrize(
    ("headline", "fired"),
    [
        ("Tech stocks flat, investors cautious, Nvidia shares rally", "clauses;sector;mood"),
        ("Nvidia shares rise, but investors worry about valuations", "contrast;clauses;mood"),
        ("Semiconductor stocks slide as yields rise, Nvidia announces major partnership", "cause;clauses;macro;sector"),
        ("Nvidia hosts developer conference in sunny San Jose", "administrative"),
        ("At Nvidia conference, investors worry about inflation", "clauses;macro;mood;administrative"),
        ("Nvidia Takes Orders From Qualcomm", "companies"),
        ("Chip designer beats estimates", "unnamed"),
        ("Nvidia beats on sales and cuts guidance", "mixed"),
    ],
)
def test_structure_escalates_however_confident_the_classifier(headline, fired):
    answer = Hybrid(always(("negative", 1.0)), always("positive", "judge")).label(pairs_of(headline, name="Nvidia"))
    assert answer.select("label", "escalated", "classifier_label").row(0) == ("positive", True, "negative")
    assert set(fired.split(";")) <= set(answer["indicators"].item().split(";"))


@pytest.mark.parametrize(
    ("first", "indicators"),
    [
        ("positive", None),
        (("positive", 0.7), "low_confidence"),
        ("neutral", "no_signal"),
        ("failed", "no_signal;low_confidence"),
    ],
)
def test_a_simple_headline_is_accepted_only_with_one_confident_signal(first, indicators):
    judge = always("negative", "judge")
    answer = Hybrid(always(first), judge).label(
        pairs_of("Norvane Wins $1,200 Million Order", "Norvane lifts Q3 EPS outlook")
    )
    assert answer.select("label", "indicators").unique().rows() == [
        ("negative" if indicators else "positive", indicators)
    ]
    assert len(judge.seen) == (2 if indicators else 0)


def test_simple_generated_headlines_pass_and_all_others_escalate():
    texts = generate_headlines(200, seed=1).rename({"text": "headline"})
    fired = texts.with_columns(fired=raises_indicator(texts))
    assert fired.filter(kind="single")["fired"].mean() <= 0.2
    assert fired.filter(pl.col("kind") != "single")["fired"].all()


def test_conflicting_sentfin_rows_are_not_accepted_even_from_a_sure_classifier(shared):
    assert raises_indicator(pl.read_csv(shared / "data/sentfin/dev.csv").filter("conflicting")).mean() >= 0.98


@pytest.mark.parametrize("composite", [Hybrid, Cascade, Triage])
def test_a_failed_judge_is_not_replaced_by_the_classifier(composite):
    answer = composite(always(("positive", 0.5)), always("failed", "judge")).label(pairs_of("Norvane wins order"))
    assert answer.select("status", "label").row(0) == ("failed", None)


@pytest.mark.parametrize(("check", "report"), [(0, "none checked"), (1, "found 2 positive and 1 negative lost")])
def test_the_cascade_discards_neutrals_and_says_what_it_lost(caplog, check, report):
    verdicts = ["positive negative", "neutral positive", "neutral positive too", "neutral negative", "failed positive"]
    judge = word(2, "judge")
    answers = Cascade(word(1, "classifier"), judge, check).label(pairs_of(*(f"Norvane {words}" for words in verdicts)))
    assert answers["label"].to_list() == ["negative", "neutral", "neutral", "neutral", None]
    assert answers["discarded"].to_list() == [False, True, True, True, False]
    assert len(judge.seen) == (5 if check else 1)
    assert "discarded 3 as neutral" in caplog.text
    assert report in caplog.text


def test_triage_sends_doubtful_neutrals_too(caplog):
    first = {"a": ("neutral", 0.6), "b": ("neutral", 0.95), "c": ("negative", 0.89), "d": ("negative", 0.9)}
    triage = Triage(Scripted("classifier", lambda headline: first[headline[-1]]), always("positive", "judge"))
    answers = triage.label(pairs_of(*(f"Norvane {key}" for key in first)))
    assert answers["label"].to_list() == ["positive", "neutral", "positive", "negative"]
    assert "found 1 positive and 0 negative" in caplog.text


def test_a_panel_follows_its_majority_and_shows_its_disagreement():
    ballots = ["positive positive positive", "neutral negative negative", "positive negative neutral"]
    ballots += ["positive positive failed", "positive dropped dropped"]
    answers = Panel([word(at, f"judge{at}") for at in (1, 2, 3)]).label(pairs_of(*(f"Norvane {b}" for b in ballots)))
    assert answers["status"].to_list() == ["labelled"] * 3 + ["failed", "dropped"]
    assert answers["label"].to_list() == ["positive", "negative", "neutral", None, None]
    assert answers["disagreement"].round(2).to_list() == [0, 0.33, 0.67, None, 0.33]
    assert answers["votes"][1] == "neutral;negative;negative"
    with pytest.raises(InputError, match="two or more"):
        Panel([always("neutral")])


def test_a_composite_changes_with_its_parts_and_settings():
    one, other, judge = Scripted("one", None, ("sentfin",)), always("neutral", "other"), always("neutral", "judge")
    made = [Hybrid(one, judge), Hybrid(other, judge), Hybrid(one, judge, threshold=0.5), Triage(one, judge)]
    assert len({composite.info.fingerprint for composite in made}) == 4
    assert (made[0].info.parts, made[0].info.training_data) == (("one", "judge"), ("sentfin",))

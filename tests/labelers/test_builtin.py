import shutil

import polars as pl
import pytest

import newsvane
from newsvane.core.errors import InputError
from newsvane.core.schemas import LABELS
from newsvane.labelers.builtin import WEIGHTS, ImpactLabeler, SentimentLabeler, impact_labels
from newsvane.labelers.codes import CODES
from newsvane.training.grammar import generated_headlines

IMPACT_CASES = {
    "Norvane raises full-year guidance": "Q+",
    "Norvane Q3 EPS $2.11 vs $1.87 est., revenue $905M vs $880M est.": "Q+",
    "Norvane Q3 EPS $1.87 vs $2.11 est., revenue $880M vs $905M est.": "Q-",
    "Norvane wins $900M navy contract": "E+",
    "NORVANE RECALLS 2 MILLION HEATERS AFTER FIRES": "E-",
    "Barclays moves Norvane price target to $280 from $250": "A+",
    "Barclays moves Norvane price target to $250 from $280": "A-",
    "Why Norvane stock is sliding today": "R",
    "Is Norvane a good stock to retire on?": "N",
    "Norvane upgrades Tessaly Foods to Buy": "X",
}


@pytest.fixture(scope="module")
def impact():
    return ImpactLabeler()


def test_each_code_is_recognised(impact):
    labels = impact.label(
        pl.DataFrame(
            {"masked": [text.replace("NORVANE", "Norvane").replace("Norvane", "[TARGET]") for text in IMPACT_CASES]}
        )
    )
    codes = labels.join(CODES, on=["label", "category", "recap"], how="left", nulls_equal=True, maintain_order="left")
    assert dict(zip(IMPACT_CASES, codes["code"], strict=True)) == IMPACT_CASES
    assert labels.schema == LABELS
    assert labels["status"].to_list() == ["labelled"] * 9 + ["dropped"]


@pytest.mark.parametrize("labeler", ["impact", "sentiment"])
def test_two_companies_in_one_headline_get_their_own_labels(labeler):
    headline = "Norvane beats profit estimates while Tessaly cuts its outlook"
    pairs = pl.DataFrame({"name": ["Norvane", "Tessaly"], "headline": headline})
    assert newsvane.label(pairs, labeler=labeler)["label"].to_list() == ["positive", "negative"]


@pytest.mark.parametrize("make", [ImpactLabeler, SentimentLabeler])
def test_an_answer_is_the_same_alone_in_a_batch_and_in_any_order(make):
    labeler, pairs = make(), generated_headlines(seed=1).sample(300, seed=0)
    together = labeler.label(pairs)
    assert labeler.label(pairs.reverse()).reverse().equals(together)
    assert pl.concat(labeler.label(pair) for pair in pairs.head(40).iter_slices(1)).equals(together.head(40))
    assert together.select(pl.sum_horizontal("^p_.*$")).to_series().to_numpy() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("headline", "expected"),
    [
        ("Utilities drift, buyers hesitant, Norvane shares surge", "positive"),
        ("Steel stocks sink on tariff fears, Norvane announces big supply partnership", "positive"),
        ("Norvane holds supplier day in leafy Vermont", "neutral"),
        ("At Norvane gathering, guests fear a recession", "neutral"),
        ("Markets cheer jobs report but Norvane tumbles", "negative"),
    ],
)
def test_sentiment_is_the_companys_own(headline, expected):
    assert newsvane.label(headline, name="Norvane", labeler="sentiment")["label"].item() == expected


def test_doubt_about_the_category_does_not_cost_the_label():
    chances = pl.DataFrame([[0.3, 0, 0.25, 0, 0, 0, 0, 0.4, 0.05]], orient="row").to_numpy()
    answer = impact_labels(chances).row(0, named=True)
    assert (answer["label"], answer["category"], answer["confidence"], answer["p_neutral"]) == (
        "positive",
        "quantitative",
        0.55,
        0.45,
    )


def test_no_rows_give_no_labels(impact):
    assert impact.label(pl.DataFrame(schema={"masked": pl.String})).schema == LABELS


def test_the_weights_fit_the_stated_size():
    assert sum(file.stat().st_size for file in WEIGHTS.iterdir()) <= 25_000_000


def test_the_fingerprint_follows_the_contents_and_a_broken_folder_is_named(impact, tmp_path):
    folder = shutil.copytree(WEIGHTS, tmp_path / "mine")
    assert ImpactLabeler(folder).info.fingerprint == impact.info.fingerprint != SentimentLabeler().info.fingerprint
    (folder / "stage1.onnx").write_bytes(b"not a model")
    assert ImpactLabeler(folder).info.fingerprint != impact.info.fingerprint
    with pytest.raises(InputError, match="mine holds no usable model"):
        ImpactLabeler(folder).label(pl.DataFrame({"masked": ["[TARGET] rises"]}))
    with pytest.raises(InputError, match="train impact"):
        ImpactLabeler(tmp_path)

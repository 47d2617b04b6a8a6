import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from typer.testing import CliRunner

import newsvane
from newsvane.cli import app
from newsvane.training import corpus, recipe, teacher
from newsvane.training.fitting import Schedule
from newsvane.training.recipe import Examples, Material
from tests.support.reactions import FILLER, toy_encoder

E_PLUS, E_MINUS, POSITIVE = 2, 3, 9
HEADLINES = [(f"Alderon {verb} {first} {second}", code) for verb, code in (("wins", "E+"), ("loses", "E-"))
             for first in FILLER for second in FILLER]  # fmt: skip


class Doubter:
    """A teacher to which all classes are as likely."""

    def chances(self, masked):
        return np.tile(np.float32([1 / 9] * 9 + [1 / 3] * 3), (len(masked), 1))


def test_a_splice_joins_two_headlines_at_a_shared_word_and_keeps_the_company():
    masked = pl.Series(["[TARGET] gains after a win", "Rival falls after [TARGET] bid", "Oil slips after storm"])
    assert set(teacher.spliced(masked, 500)) == {
        "[TARGET] gains after [TARGET] bid",
        "[TARGET] gains after storm",
        "Oil slips after [TARGET] bid",
    }


def test_lessons_blend_labels_with_the_teacher_and_leave_out_validation():
    known = Examples(pl.Series(["[TARGET] wins", "[TARGET] rises"]), np.eye(12, dtype=np.float32)[[E_PLUS, POSITIVE]])
    held = Examples(pl.Series(["[TARGET] loses"]), np.eye(12, dtype=np.float32)[[E_MINUS]])
    unlabelled = pl.Series(["[TARGET] loses", "[TARGET] wins", "[TARGET] waits", "Nobody waits", "[TARGET] waits"])
    lessons = recipe.taught(Material(known, held, unlabelled), [Doubter()])
    assert lessons.masked.to_list() == ["[TARGET] wins", "[TARGET] rises", "[TARGET] waits"]
    assert lessons.targets[:, [E_PLUS, E_MINUS, POSITIVE]] == pytest.approx(
        np.array([[5 / 9, 1 / 18, 1 / 3], [1 / 9, 1 / 9, 2 / 3], [1 / 9, 1 / 9, 1 / 3]])
    )


@pytest.fixture
def public_sets(tmp_path, monkeypatch):
    """Tiny stand-ins for the public sets, in which one word decides, and a recipe small enough to learn them."""
    data, own = tmp_path / "data", tmp_path / "own"
    for folder in (own, *(data / name for name in ("cmin", "impact", "sentfin", "finentity"))):
        folder.mkdir(parents=True)
    pairs = pl.DataFrame(HEADLINES, schema=["headline", "code"], orient="row")
    pairs = pairs.with_columns(ticker=pl.lit("ALD"), name=pl.lit("Alderon"), sentiment=pl.lit("neutral"))
    pairs.gather_every(2).drop("sentiment").write_csv(data / "impact/train.csv")
    pairs.write_csv(data / "cmin/headlines.csv.gz", compression="gzip")
    pairs.head(1).write_csv(data / "cmin/universe.csv")
    pairs.head(9).drop("code").write_csv(data / "sentfin/train.csv")
    paragraph = {"content": "Brevix mill", "annotations": [{"value": "Brevix", "label": "Neutral"}]}
    (data / "finentity/FinEntity.json").write_text(json.dumps([paragraph]))
    corpus.with_keys(pairs[1]).select("key", "code").write_csv(own / "codes.csv")
    pairs.head(2).write_csv(own / "written.csv")
    generated = corpus.generated_headlines().head(5)
    monkeypatch.setattr(corpus, "_OWN", own)
    monkeypatch.setattr(corpus, "generated_headlines", lambda: generated)
    quick = Schedule(epochs=25, rate=1e-2)
    small = {"LAYERS": 1, "EXITS": (), "SPLICES": 200, "SCHEDULES": [quick], "TAUGHT_SCHEDULES": [quick]}
    small |= {"CHECKPOINT": toy_encoder(tmp_path / "base"), "CARD": replace(recipe.CARD, doubt_limits={"code": []})}
    for name, value in small.items():
        monkeypatch.setattr(recipe, name, value)
    monkeypatch.setattr(teacher, "SCHEDULE", quick)
    torch.set_num_threads(1)
    return data


@pytest.mark.parametrize("taught", [False, True])
def test_the_rebuilt_model_finds_the_planted_word(public_sets, tmp_path, taught):
    options = ["--teacher", recipe.CHECKPOINT] * taught
    arguments = ["train", "builtin", str(public_sets), "--out", str(tmp_path / "model"), *options]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    headlines = ["Corvane wins mine depot", "Corvane loses mine depot"]
    labels = newsvane.label(headlines, name="Corvane", labeler=str(tmp_path / "model"))
    assert labels.select("label", "category").rows() == [("positive", "event"), ("negative", "event")]


def test_missing_sets_are_named(tmp_path):
    with pytest.raises(newsvane.InputError, match=r"lacks cmin/headlines\.csv\.gz"):
        newsvane.train_builtin(tmp_path, out=tmp_path / "model")

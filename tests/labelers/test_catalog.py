from datetime import date

import polars as pl
import pytest

from newsvane import InputError
from newsvane.labelers.catalog import make_labeler
from tests.support.llm import LanguageModels
from tests.support.readers import always_positive, pairs_of

MINE = "python:tests.support.readers:always_positive"


def test_the_more_specific_option_wins(monkeypatch):
    tables = {
        "claude": {"model": "claude-haiku-4-5", "effort": "high"},
        "mine": {"use": "claude", "model": "claude-opus-5-5"},
    }

    def same(name, spelled_out):
        return make_labeler(name, tables).info.fingerprint == make_labeler(spelled_out, {}).info.fingerprint

    assert same("claude", "claude,model=claude-haiku-4-5,effort=high")
    monkeypatch.setenv("NEWSVANE_CLAUDE_MODEL", "claude-haiku-5-5")
    assert same("claude", "claude,model=claude-haiku-5-5,effort=high")
    assert same("mine", "claude,model=claude-opus-5-5,effort=high")
    assert same("mine,model=claude-sonnet-4-6", "claude,model=claude-sonnet-4-6,effort=high")
    assert not same("mine", "claude,effort=high")


def test_any_labeler_can_declare_its_cutoff_and_training_data():
    info = make_labeler("vader,cutoff=2024-06-30,training_data=tweets+reviews").info
    assert (info.cutoff, info.training_data) == (date(2024, 6, 30), ("tweets", "reviews"))


def test_a_users_labeler_works_as_an_object_by_import_and_as_a_part():
    mine = always_positive()
    assert make_labeler(mine) is mine
    panel = make_labeler("both", {"both": {"use": "panel", "judges": [MINE, "vader"]}})
    assert panel.label(pairs_of("Norvane wins great praise"))["votes"].item() == "positive;positive"
    assert (panel.info.name, panel.info.parts) == ("both", (MINE, "vader"))


def test_paths_start_at_the_settings_folder(tmp_path):
    (tmp_path / "mine.txt").write_text("Judge kindly.")
    (tmp_path / "newsvane.toml").write_text('[labelers.kind]\nuse = "ollama"\nprompt = "mine.txt"')
    assert make_labeler("kind", home=tmp_path).info.fingerprint != make_labeler("ollama").info.fingerprint


@pytest.mark.parametrize(
    ("name", "tables", "message"),
    [
        ("finburt", {}, "Unknown labeler 'finburt'. Choose from cascade, claude"),
        ("claude,cup=5", {}, "no option 'cup'"),
        ("claude,cap=lots", {}, "cannot take cap=lots"),
        ("claude,cap=nan", {}, "cannot take cap=nan"),
        ("claude:gentle", {}, "no prompt 'gentle'"),
        ("hf", {}, "write hf:MODEL"),
        ("vader:x", {}, "nothing after a colon"),
        ("python:no.such:thing", {}, "Cannot import"),
        ("a", {"a": {"model": "x"}}, "must say what it is"),
        ("a", {"a": {"use": "b"}, "b": {"use": "a"}}, "Unknown labeler 'a'"),
        ("a", {"a": {"use": "panel", "judges": ["vader", "a"]}}, "part of itself"),
        ("a", {"a": {"use": "triage", "classifier": "vader", "judge": 3}}, "not a labeler"),
    ],
)
def test_a_bad_name_says_what_to_fix(name, tables, message):
    with pytest.raises(InputError, match=message):
        make_labeler(name, tables)


def test_a_file_command_uses_the_settings_in_its_folder(cli, tmp_path, monkeypatch):
    (tmp_path / "newsvane.toml").write_text(
        '[labelers.careful]\nuse = "cascade"\nclassifier = "vader"\njudge = "ollama"'
    )
    pl.DataFrame({"name": ["Norvane"], "headline": ["Norvane wins great praise"]}).write_csv(tmp_path / "news.csv")
    with LanguageModels() as models:
        monkeypatch.setenv("OLLAMA_HOST", models.url.removeprefix("http://"))
        done = cli("label", "news.csv", "--labeler", "careful", "--labeler", "ollama", "--out", "labels.csv")
    assert "cascade sent 1 of 1" in done.stderr
    assert pl.read_csv(tmp_path / "labels.csv").select("careful.label", "ollama.label").row(0) == ("positive",) * 2
    assert [body["model"] for body in models.bodies] == ["llama3.1:8b"]


def test_a_hybrids_judge_reads_for_sentiment_unless_told_otherwise():
    plain, same, other = (
        make_labeler(f"hybrid,classifier=vader,judge=claude{prompt}").info.fingerprint
        for prompt in ("", ":sentiment", ":standard")
    )
    assert plain == same != other

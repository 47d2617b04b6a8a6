"""The two commands, on files and in a project, and the brief that a trained model ranks."""

import json

import polars as pl
import pytest
import torch
from typer.testing import CliRunner

from newsvane import Project
from newsvane.cli import app
from tests.support.reactions import UNIVERSE, EveryHeadline, as_filings, planted_market, toy_encoder

HEADLINES, PRICES = planted_market(days=200)


def newsvane(*arguments):
    """In this process, which spares importing torch for each command."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    torch.set_num_threads(1)
    encoder = toy_encoder(tmp_path_factory.mktemp("encoder"))
    return ["--encoder", encoder, "--epochs", 5, "--learning-rate", 0.005, "--precision", "fp32", "--no-ablations"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project.init(universe=UNIVERSE)
    project.import_("prices", PRICES)
    settings = tmp_path / "newsvane.toml"
    settings.write_text(settings.read_text().replace("# reaction_model", "reaction_model"))
    return Project()


def test_a_project_trains_on_its_news_and_its_brief_is_ranked_by_impact(project, quick):
    project.import_("headlines", HEADLINES)
    project.run(offline=True, labelers=[EveryHeadline()])
    assert newsvane("train", "reaction", "--out", "reaction", *quick).exit_code == 0
    stories = project.brief().stories
    huge = stories["headline"].str.contains("huge")
    assert stories["p_impact"].null_count() == 0
    assert huge.any() and not huge.all()
    assert huge.is_sorted(descending=True)
    rows = pl.read_csv(newsvane("predict").stdout.encode())
    assert rows.height == HEADLINES.height
    assert rows["p_impact_1d"].is_null().equals(rows["status"] != "scored", check_names=False)


def test_predict_picks_a_projects_events_as_training_did(project, quick):
    project.import_("headlines", HEADLINES)
    project.run(offline=True, labelers=["vader", EveryHeadline()])
    assert newsvane("train", "reaction", "--out", "reaction", "--labeler", "every", *quick).exit_code == 0
    assert "not a catalyst" in newsvane("predict", "--labeler", "vader").stdout
    assert "not a catalyst" not in newsvane("predict").stdout


def test_a_project_trains_on_its_filings(project, quick):
    project.import_("filings", as_filings(HEADLINES))
    result = newsvane("train", "reaction", "--on", "filings", "--out", "reaction", *quick)
    assert "combined, by category" in result.stdout
    verdict = next(line for line in result.stdout.splitlines() if line.startswith("Direction at 1d"))
    assert verdict.endswith("with hindsight: this is not a test of prediction")
    assert not project.run(offline=True, labelers=[EveryHeadline()]).failures
    impact = project.brief().filings["p_impact"]
    assert impact.count() == impact.len() > 1
    assert impact.is_sorted(descending=True)
    assert f"{impact[0]:.0%} chance of a large move" in (project.folder / "brief.md").read_text()
    assert newsvane("predict", "--out", "scores.parquet").exit_code == 0
    assert pl.read_parquet("scores.parquet")["p_impact_1d"].count() == HEADLINES.height


def test_targets_alone_need_no_torch_and_an_unreadable_file_is_a_failure(cli, tmp_path):
    (tmp_path / "saved").mkdir()
    as_filings(HEADLINES).write_csv(tmp_path / "saved/filings.csv")
    (tmp_path / "saved/broken.txt.gz").write_text("not gzip")
    PRICES.write_csv(tmp_path / "prices.csv")
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    result = cli("train", "reaction", "saved", "--prices", "prices.csv", "--out", "out", "--targets-only")
    funnel = json.loads((tmp_path / "out/targets.json").read_text())["funnel"]
    assert result.returncode == 1
    assert (funnel["events"], funnel["dropped"]) == (HEADLINES.height, {"unreadable file": 1})
    assert "broken.txt.gz" in result.stdout

"""Whole runs on a simulated market: what is learned, what is not, resuming, prediction and two processes."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import load_file

from newsvane import InputError, predict, train_reaction
from newsvane.returns.history import Market
from newsvane.sources.edgar.saved import read_filings
from newsvane.training.reaction import experiment, fitting
from newsvane.training.reaction.events import filing_events
from newsvane.training.reaction.examples import build_examples
from newsvane.training.reaction.fitting import Trainer
from newsvane.training.reaction.model import ReactionModel
from newsvane.training.reaction.scoring import score_filings, score_impact
from newsvane.training.reaction.settings import ReactionSettings
from tests.support.reactions import UNIVERSE, EveryHeadline, as_filings, planted_market, toy_encoder

HEADLINES, PRICES = planted_market(days=400)
NEWS = {"prices": PRICES, "universe": UNIVERSE, "labeler": EveryHeadline()}
QUICK = {"learning_rate": 5e-3, "precision": "fp32", "batch_size": 32, "accumulation": 1}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    torch.set_num_threads(1)
    return toy_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    newcomer = (pl.col("ticker") == "FNW") & (pl.col("published") < HEADLINES["published"].quantile(0.8))
    return folder, train_reaction(HEADLINES.remove(newcomer), out=folder, encoder=encoder, epochs=4, **NEWS, **QUICK)


def test_a_planted_text_effect_is_learned_from_the_text(trained):
    result = trained[1].horizons["1d"]
    assert result.impact.models["combined"].auc.low > 0.75
    assert result.impact.models["text-only"].auc.low > 0.7
    assert result.impact.auc_gain["structured-only"].low > 0
    assert result.impact.auc_gain["baseline"].low > 0
    assert result.impact.calibration["combined"].error < 0.1
    assert result.direction.models["combined"].auc.low > 0.7
    assert result.direction.models["structured-only"].auc.low < 0.5
    assert result.direction.hindsight == result.direction.models["combined"].rows
    assert result.magnitude.absolute_error.high < result.magnitude.constant_error.low


def test_shuffled_targets_give_chance(encoder, tmp_path):
    market = Market(PRICES)
    examples = build_examples(filing_events(read_filings(as_filings(HEADLINES)).filings, "XNYS"), market, 3)
    rows = examples.frame.drop_nulls("scaled_1d").with_columns(pl.col("scaled_1d").shuffle(seed=0))
    settings = ReactionSettings(encoder, epochs=4, ablations=False, **QUICK)
    result = experiment.run_experiment(replace(examples, frame=rows), market, settings, tmp_path).horizons["1d"]
    for task in (result.impact, result.direction):
        assert task.models["combined"].auc.low < 0.5 < task.models["combined"].auc.high
    assert list(result.impact.slices["category"]) == ["10-Q", "8-K"]


def test_the_folder_holds_the_model_and_its_records_and_knows_only_training_assets(trained):
    folder, report = trained
    assert sorted(path.name for path in folder.iterdir()) == [
        "evaluation.json",
        "examples.parquet",
        "model.safetensors",
    ]
    assert json.loads((folder / "evaluation.json").read_text()) == report.to_dict()
    assert "FNW" in report.examples.filter(split="test")["ticker"]
    assert ReactionModel.load(folder).card.assets == ["ALD", "BRV", "CRN", "DLM", "ELT"]


def test_predict_repeats_the_test_forecasts_from_the_saved_model(trained):
    folder, report = trained
    rows = predict(HEADLINES, model=folder, **NEWS)
    tested = report.examples.filter(split="test").join(
        rows, left_on=["ticker", "earliest"], right_on=["ticker", "published"]
    )
    assert rows["row"].to_list() == list(range(HEADLINES.height))
    assert tested.height == report.periods["test"].examples
    np.testing.assert_allclose(tested["p_impact_1d"], tested["p_impact_1d_right"], atol=1e-5)
    assert not tested["in_sample"].any()
    assert rows["in_sample"][0]
    assert "p_impact_5m" not in rows.columns


def test_a_forecast_reads_the_earlier_headlines_of_its_day_and_never_the_later(trained):
    first = HEADLINES.tail(1).with_columns(ticker=pl.lit("ALD"), headline=pl.lit("Alderon wins minor order"))
    second = first.with_columns(pl.col("published") + timedelta(hours=1), headline=pl.lit("Alderon loses huge mill"))

    def impact(*rows):
        return predict(pl.concat(rows), model=trained[0], **NEWS)["p_impact_1d"].to_list()

    both = impact(second, first)
    assert both[1] == pytest.approx(impact(first)[0], abs=1e-5)
    assert both[0] != pytest.approx(impact(second)[0], abs=1e-3)


def test_minute_bars_are_ignored_by_a_model_that_never_saw_any(trained):
    story = HEADLINES.tail(1).with_columns(pl.col("published") + timedelta(hours=5))
    starts = pl.datetime_range(story["published"][0] - timedelta(hours=3), story["published"][0], "1m", eager=True)
    bars = pl.concat(
        starts.to_frame("start").with_columns(ticker=pl.lit(t), close=100.0) for t in (*story["ticker"], "SPY")
    )
    assert predict(story, model=trained[0], minute_bars=bars, **NEWS).equals(predict(story, model=trained[0], **NEWS))


def test_predict_works_without_prices_or_events_and_says_so(trained):
    rows = predict(HEADLINES.head(2), model=trained[0], **NEWS | {"prices": None})
    assert rows.select("status", "market_known").rows() == [("scored", False)] * 2
    assert rows["p_impact_1d"].is_between(0, 1).all()
    rows = predict(HEADLINES.head(1).with_columns(headline=pl.lit("Rain today")), model=trained[0], **NEWS)
    assert rows.select("status", "reason", "p_impact_1d").rows() == [("dropped", "not relevant", None)]


def test_the_brief_gets_each_storys_own_probability(trained):
    stories = (
        HEADLINES.tail(60).join(UNIVERSE, on="ticker").with_columns(precision=pl.lit("exact"), category=pl.lit("event"))
    )
    scores, huge = score_impact(trained[0], stories, PRICES, "XNYS"), stories["headline"].str.contains("huge")
    assert scores.filter(huge).mean() > scores.filter(~huge).mean() + 0.4
    assert score_impact(trained[0], stories.clear(), PRICES, "XNYS").is_empty()
    assert score_filings(trained[0], read_filings(as_filings(stories)).filings, PRICES, "XNYS").null_count() == 60


def test_a_wrong_model_or_input_is_refused(trained, tmp_path):
    with pytest.raises(InputError, match="trained on news"):
        predict(as_filings(HEADLINES), model=trained[0])
    with pytest.raises(InputError, match=r"'every'.*--labeler"):
        predict(HEADLINES, model=trained[0])
    with pytest.raises(InputError, match="holds no reaction model"):
        predict(HEADLINES, model=tmp_path)
    (tmp_path / "model.safetensors").write_bytes((trained[0] / "model.safetensors").read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        predict(HEADLINES, model=tmp_path)


def short_run(encoder, folder, **changes):
    settings = QUICK | {"epochs": 2, "validate_every": 4, "ablations": False} | changes
    report = train_reaction(as_filings(HEADLINES.head(300)), prices=PRICES, out=folder, encoder=encoder, **settings)
    return report, load_file(folder / "model.safetensors")


@pytest.fixture(scope="module")
def unbroken(encoder, tmp_path_factory):
    return short_run(encoder, tmp_path_factory.mktemp("whole"))


@pytest.mark.parametrize(("save_seconds", "saved_update"), [(600, 8), (0, 10)])
def test_an_interrupted_run_resumes_to_the_same_weights(
    encoder, unbroken, tmp_path, monkeypatch, save_seconds, saved_update
):
    monkeypatch.setattr(fitting, "_SAVE_SECONDS", save_seconds)
    whole, weights = unbroken
    update, calls = Trainer.update, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 11:
            raise KeyboardInterrupt
        update(*arguments)

    monkeypatch.setattr(Trainer, "update", interrupted)
    with pytest.raises(KeyboardInterrupt):
        short_run(encoder, tmp_path / "parts")
    parts, resumed = short_run(encoder, tmp_path / "parts")
    assert len(calls) == 11 + 14 - saved_update
    assert parts.fits == whole.fits
    assert all(torch.equal(weights[name], resumed[name]) for name in weights)


def test_the_checkpoint_of_lowest_validation_loss_is_kept(encoder, tmp_path, monkeypatch):
    update, seen = Trainer.update, []

    def ruined_after_eight(trainer, *arguments):
        update(trainer, *arguments)
        seen.append(trainer._network.heads[-1].bias.detach().clone())
        if len(seen) > 8:
            trainer._network.heads[-1].bias.data += 5

    monkeypatch.setattr(Trainer, "update", ruined_after_eight)
    report, weights = short_run(encoder, tmp_path)
    best = report.fits["combined"].best_update
    assert best <= 8
    assert torch.equal(weights["heads.2.bias"], seen[best - 1])


def test_two_processes_train_one_model_through_the_command(encoder, tmp_path):
    as_filings(HEADLINES).write_csv(tmp_path / "filings.csv")
    PRICES.write_csv(tmp_path / "prices.csv")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    group = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    group |= {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "newsvane", "train", "reaction", "filings.csv", "--prices", "prices.csv"]
    command += ["--out", "model", "--encoder", encoder, "--epochs", "3", "--learning-rate", "0.005", "--no-ablations"]
    command += ["--batch-size", "8", "--precision", "fp32"]
    ranks = [os.environ | group | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]
    processes = [subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) for env in ranks]
    try:
        first, second = (process.communicate(timeout=600)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert "Impact at 1d: ranked better than chance" in first
    assert "Impact" not in second
    assert json.loads((tmp_path / "model/evaluation.json").read_text())["device"] == "2 x cpu"
    # Half of the test rows were scored by the second process, so its weights must equal the saved ones.
    tested = pl.read_parquet(tmp_path / "model/examples.parquet").filter(split="test").sort("position")
    rows = predict(tmp_path / "filings.csv", model=tmp_path / "model", prices=PRICES)[tested["position"]]
    np.testing.assert_allclose(rows["p_impact_1d"], tested["p_impact_1d"], atol=1e-5)


def test_all_four_horizons_train_on_real_minute_bars(encoder, shared, tmp_path):
    folder = shared / "data/intraday"
    news = pl.read_csv(folder / "headlines.csv").with_columns(
        name="ticker", headline=pl.format("${} {}", "ticker", "headline")
    )
    data = {"prices": folder / "prices.csv.gz", "minute_bars": folder / "bars_1m.csv.gz", "labeler": EveryHeadline()}
    news = news.sample(fraction=0.25, seed=0)
    dates = {"validation_from": "2026-03-24", "test_from": date(2026, 3, 27)}
    report = train_reaction(news, out=tmp_path, encoder=encoder, ablations=False, **data, **dates, **QUICK)
    assert list(report.horizons) == ["5m", "30m", "2h", "1d"]
    impact = report.horizons["5m"].impact
    assert impact.slices["start"]["after the text"].rows == impact.slices["timing"]["intraday"].rows
    assert impact.hindsight == impact.slices["timing"]["overnight"].rows
    assert predict(news, model=tmp_path, **data)["p_impact_5m"].count() == report.funnel.events

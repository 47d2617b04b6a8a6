import sqlite3
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest

from newsvane import InputError
from newsvane.labelers.catalog import make_labeler
from tests.support.llm import error, reply_text
from tests.support.readers import COMPANIES, pairs_of
from tests.support.server import Reply

MANY = pairs_of(*(f"{name} wins order {number}" for name in COMPANIES for number in range(12)))


def spent(folder):
    with closing(sqlite3.connect(next(folder.rglob("*.sqlite")))) as ledger:
        columns = "input_tokens, cache_write_tokens, cache_read_tokens, output_tokens, dollars".split(", ")
        return ledger.execute(f"SELECT {', '.join(f'sum({name})' for name in columns)} FROM usage").fetchone()


def input_tokens(models):
    return sum(count for usage in models.usages for name, count in usage.items() if name != "output_tokens")


@pytest.mark.parametrize(("batch", "write", "discount"), [(False, 1.25, 1), (True, 2, 0.5)])
def test_tokens_and_their_cost_are_recorded(models, tmp_path, caplog, batch, write, discount):
    make_labeler(f"claude,batch={batch}", cache_dir=tmp_path).label(MANY)
    names = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    fresh, written, read, output = (sum(usage.get(name, 0) for usage in models.usages) for name in names)
    dollars = discount * (2 * (fresh + write * written + 0.1 * read) + 10 * output) / 1e6
    assert spent(tmp_path) == (fresh, written, read, output, pytest.approx(dollars))
    assert read == 11 * written
    assert "96 headlines in 12 requests, estimated cost $" in caplog.messages[0]


def test_packing_cuts_input_tokens_to_under_a_fifth(models, tmp_path):
    make_labeler("claude").label(MANY)
    packed, models.usages = input_tokens(models), []
    make_labeler("claude,per_request=1", cache_dir=tmp_path).label(MANY)
    assert packed < input_tokens(models) / 5


@pytest.mark.parametrize("batch", [False, True])
def test_the_cap_holds_over_several_calls_and_the_next_run_goes_on(models, tmp_path, batch):
    models.count_tokens = lambda text: 2000 if "answers" in text[:40] else len(text) // 4  # replies that think hard
    labeler = make_labeler(f"claude,cap=0.08,batch={batch}", cache_dir=tmp_path)
    answers = pl.concat(labeler.label(part) for part in (MANY.gather_every(2), MANY.gather_every(2, 1)))
    assert 0.04 < spent(tmp_path)[-1] <= 0.08
    assert set(answers["status"]) == {"labelled", "failed"}
    assert answers.filter(status="failed")["reason"].str.starts_with("spending cap").all()
    assert make_labeler("claude", cache_dir=tmp_path).label(MANY)["label"].null_count() == 0
    assert sum(map(len, models.asked)) == MANY.height


def test_a_cap_of_zero_only_estimates_and_needs_no_key(models, monkeypatch, caplog):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    make_labeler("claude,cap=0").label(MANY)
    assert "estimated cost" in caplog.text
    assert not models.requests


def test_a_missing_key_is_named(models, monkeypatch, tmp_path):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        make_labeler("claude").label(MANY)


def test_a_killed_run_collects_its_batch_and_pays_once(models, tmp_path, cli):
    MANY.select("name", "headline").write_csv(tmp_path / "news.csv")
    arguments = ["label", "news.csv", "--out", "labels.csv", "--labeler"]
    models.hold_batches = True
    with subprocess.Popen([sys.executable, "-m", "newsvane", *arguments, "claude,batch=true"], cwd=tmp_path) as run:
        assert models.polled.wait(120)
        run.kill()
    models.hold_batches = False
    assert cli(*arguments, "claude").returncode == 0
    assert pl.read_csv(tmp_path / "labels.csv")["label"].to_list() == ["positive"] * MANY.height
    assert (len(models.batches), sum(map(len, models.asked))) == (1, MANY.height)


@pytest.mark.parametrize("trouble", ["lose_confirmation", "hold_batches"])
def test_a_batch_left_open_is_found_and_not_sent_again(models, trouble):
    setattr(models, trouble, True)
    assert make_labeler("claude,batch=true,wait_hours=0").label(MANY)["status"].unique().to_list() == ["failed"]
    setattr(models, trouble, False)
    assert make_labeler("claude,batch=true").label(MANY)["label"].null_count() == 0
    assert len(models.batches) == 1


def test_a_batch_that_has_gone_is_asked_again(models, caplog):
    models.hold_batches = True
    make_labeler("claude,batch=true,wait_hours=0").label(MANY)
    models.batches.clear()
    assert make_labeler("claude").label(MANY)["label"].null_count() == 0
    assert "no longer available" in caplog.text


@pytest.mark.parametrize("result", [error(500), Reply()], ids=["errored", "expired"])
def test_requests_that_a_batch_did_not_serve_go_into_another(models, result):
    models.respond = lambda items, labels: result if len(models.bodies) == 3 else reply_text(items, labels)
    assert make_labeler("claude,batch=true").label(MANY)["label"].null_count() == 0
    assert [len(batch["results"]) for batch in models.batches.values()] == [12, 1]


def test_an_unknown_price_is_taken_to_be_high(models, caplog):
    assert make_labeler("claude,model=claude-next,cap=0.1").label(MANY)["label"].null_count() == MANY.height
    assert "is not known" in caplog.text
    priced = make_labeler("claude,model=claude-next,cap=0.1,input_price=0.1,output_price=0.5")
    assert priced.label(MANY)["label"].null_count() == 0

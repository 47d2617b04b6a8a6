import json
import os
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import newsvane
from newsvane import InputError
from newsvane.studies.text import lda, sweep

THEMES = [
    "oil gas well rig crude barrel drill pipeline refinery shale tanker diesel fuel basin pump valve export output"
    " reserve field".split(),
    "drug trial patient dose cancer vaccine therapy clinic tumor virus gene cell nurse doctor pill cure blood heart"
    " liver kidney".split(),
    "loan bank credit deposit mortgage bond yield debt lender branch teller coupon equity fund broker audit tax fee"
    " cash coin".split(),
]


def feed():
    rng = np.random.default_rng(0)
    days = pl.date_range(date(2024, 1, 2), date(2024, 3, 28), eager=True)
    rows = [
        (f"T{ticker}", day, " ".join(rng.choice(THEMES[theme], 10)) + " <b>", theme)
        for day in days.filter(days.dt.weekday() < 6)
        for ticker, theme in enumerate(rng.choice(3, 8))
    ]
    return pl.DataFrame(rows, ["ticker", "date", "headline", "theme"], orient="row")


def topics(headlines, **options):
    return newsvane.topics(headlines, **{"as_published": True, "max_topics": 4} | options)


def saved_fits():
    return sorted(Path(os.environ["NEWSVANE_CACHE"]).rglob("topics*.npz"))


def test_planted_topics_are_found():
    result = topics(feed()).topics
    assert 3 in result.tied
    assert not {1, 2} & set(result.tied)
    assert result.sweep["perplexity"][2] < result.sweep["perplexity"][0] / 2

    three = topics(feed(), min_topics=3, max_topics=3).topics
    assert sorted(sorted(topic.words) for topic in three.topics) == sorted(map(sorted, THEMES))
    assert all(example.split()[0] in topic.words for topic in three.topics for example in topic.examples)
    assert sum(topic.shares["forward"] for topic in three.topics) == pytest.approx(1)
    assert not three.warnings


def test_topics_are_fitted_on_train_only():
    first = topics(feed(), max_topics=3)
    later = pl.col("date") >= first.periods["forward"].first
    changed = feed().with_columns(headline=pl.when(later).then(pl.lit("zebra oil bank zebra")).otherwise("headline"))
    for path in saved_fits():
        path.unlink()
    second = topics(changed, max_topics=3)
    assert second.topics.sweep.equals(first.topics.sweep)
    assert [topic.words for topic in second.topics.topics] == [topic.words for topic in first.topics.topics]


def test_a_stopped_sweep_resumes_with_the_same_result(monkeypatch):
    whole = topics(feed(), max_topics=3).to_dict()
    *_, damaged, missing = saved_fits()
    damaged.write_bytes(damaged.read_bytes()[:100])
    missing.unlink()
    fitted, fit = [], lda.fit_to_file
    monkeypatch.setattr(lda, "fit_to_file", lambda *arguments: (fitted.append(arguments[-1]), fit(*arguments)))
    assert topics(feed(), max_topics=3).to_dict() == whole
    assert fitted == [damaged, missing]


def test_worker_processes_and_a_sample_give_the_same_result(monkeypatch):
    options = {"min_topics": 3, "max_topics": 3, "sample_tokens": 2000}
    alone = topics(feed(), **options)
    assert alone.topics.fitted_documents < alone.periods["train"].size
    for path in saved_fits():
        path.unlink()
    monkeypatch.setattr(sweep, "_WORTH_PROCESSES", 0)
    assert topics(feed(), **options).to_dict() == alone.to_dict()


def test_a_topic_that_swallows_nearly_everything_is_flagged():
    assert "swallows 100.0%" in topics(feed(), max_topics=1).topics.warnings[0]


@pytest.mark.parametrize(
    ("headlines", "options", "message"),
    [
        (feed().head(40), {}, "needs 20"),
        (feed().with_columns(headline=pl.lit("oil gas well")), {}, "Topics need words"),
        (feed(), {"min_topics": 5}, "must run upward"),
        (feed(), {"seeds": 0}, "--seeds"),
        (feed(), {"as_published": False}, "No company name"),
    ],
)
def test_bad_input(headlines, options, message):
    with pytest.raises(InputError, match=message):
        topics(headlines, **options)


def test_the_command_needs_no_prices_and_keeps_text_as_text(cli, tmp_path):
    feed().write_csv(tmp_path / "feed.csv")
    done = cli("topics", "feed.csv", "--as-published", "--max-topics", 3)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "topics/topics.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    figures = json.loads((tmp_path / "topics/topics.json").read_text())
    assert figures["topics"]["chosen"] == 3
    assert pl.read_csv(tmp_path / "topics/topics.csv").height == figures["rows"]["ticker_days"]

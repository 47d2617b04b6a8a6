"""The pieces of the text studies, against hand-computed values and other libraries."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats

from newsvane.core.universe import Company, Universe
from newsvane.labelers.words import split_words
from newsvane.studies.text.coherence import Coherence
from newsvane.studies.text.lda import TopicModel
from newsvane.studies.text.lexicon import Settings, shrunk_weights
from newsvane.studies.text.proper_names import ProperNames
from newsvane.studies.text.scoring import best_threshold, ks_statistic, performance
from newsvane.studies.text.topics import summarise_sweep


def test_shrunk_weights_by_hand():
    weights = shrunk_weights(np.array([35.0, 10.0, 24.0]), np.array([50, 50, 24]), 0.5, Settings(25, 50, 3))
    assert weights == pytest.approx([12 * (60 / 100 - 0.5), 12 * (35 / 100 - 0.5), 0])


def test_the_threshold_keeps_the_recall_and_never_splits_a_tie():
    score = np.array([9, 8, 7, 7, 7, 3, 2, 1, np.nan])
    label = np.array([1, 0, 1, 1, 0, 0, 0, 1, 1], bool)
    # 9 alone is perfect but recalls a quarter. Cutting inside the 7s would give 3/4.
    for order in (slice(None), slice(None, None, -1)):
        assert best_threshold(score[order], label[order]) == (7, 3 / 5)


def documents(days=30, tickers=12, seed=0):
    rng = np.random.default_rng(seed)
    day, ticker = np.divmod(np.arange(days * tickers), tickers)
    return pl.DataFrame(
        {
            "day": [date(2024, 1, 1) + timedelta(days=int(offset)) for offset in day],
            "ticker": ticker.astype(str),
            "label": rng.random(len(day)) < 0.2 + 0.6 * (ticker < tickers / 2),
            "score": rng.normal(size=len(day)).round(1),
        }
    )


def test_metrics_match_scikit_learn_scipy_and_a_plain_jackknife():
    from sklearn import metrics

    rows = documents()
    label, score = rows["label"].to_numpy(), rows["score"].to_numpy()
    result = performance(rows, 0.3)
    assert result.precision.estimate == pytest.approx(metrics.precision_score(label, score >= 0.3))
    assert result.recall == pytest.approx(metrics.recall_score(label, score >= 0.3))
    assert result.accuracy == pytest.approx(metrics.accuracy_score(label, score >= 0.3))
    assert result.ks == ks_statistic(score, label) == pytest.approx(stats.ks_2samp(score[label], score[~label])[0])

    called, outcome = pl.col("score") >= 0.3, pl.col("label")
    definitions = {
        "edge": outcome.filter(called).mean() - outcome.mean(),
        "edge_within_tickers": (outcome - outcome.mean().over("ticker")).filter(called).mean(),
    }
    for name, definition in definitions.items():
        without = [rows.filter(pl.col("day") != day).select(definition).item() for day in rows["day"].unique()]
        margin = stats.t.ppf(0.975, 29) * np.sqrt(29 * np.var(without))
        assert getattr(result, name).high == pytest.approx(rows.select(definition).item() + margin)


def test_calling_the_good_tickers_is_no_edge_within_tickers():
    result = performance(documents().with_columns(score=(pl.col("ticker").cast(int) < 6).cast(float)), 1.0)
    assert result.edge.low > 0.2
    assert result.edge_within_tickers.estimate == pytest.approx(0)


def test_unscored_documents_are_counted_apart():
    rows = documents().with_columns(score=pl.when(pl.col("ticker") == "0").then("score").otherwise(float("nan")))
    result = performance(rows, 0.0)
    assert (result.documents, result.unscored) == (30, 330)
    assert performance(rows.clear(), 0.0).calls == 0


def test_coherence_matches_gensim_on_short_and_long_documents():
    rng = np.random.RandomState(0)  # whose stream numpy never changes
    starts = np.cumsum([0, 110, 111, 109, 1, 400, *rng.randint(2, 160, 40)])
    terms = (rng.zipf(1.2, starts[-1]) % 300).astype(np.int32)
    topics = np.unique(terms)[:45].reshape(15, 3).T.astype(np.int64)
    # gensim 4.4's value, from benchmarks/gensim_peer.py: it does not build on this Python.
    assert Coherence(terms, starts).score(topics) == pytest.approx(0.2405071087912053, abs=1e-9)


def test_mixtures_and_perplexity_by_hand():
    model = TopicModel(np.array([[0.5, 0], [0.5, 0], [0, 1]], np.float32), np.array([1, 1], np.float32))
    seen = sparse.csr_array(np.array([[2, 1, 1], [0, 0, 0]], np.float32))
    assert model.mixtures(seen) == pytest.approx(np.array([[4 / 6, 2 / 6], [0.5, 0.5]]))
    unseen = sparse.csr_array(np.array([[1, 0, 0], [0, 0, 2]], np.float32))
    assert model.perplexity(seen, unseen) == pytest.approx((1 / 3 * 0.5 * 0.5) ** (-1 / 3))


def test_ties_are_judged_by_seed_noise():
    coherence = [0.7, 0.7, 0.59, 0.61, 0.58, 0.60, 0.49, 0.51]
    fits = pl.DataFrame({"topics": np.repeat([1, 2, 3, 4], 2), "seed": [0, 1] * 4, "coherence": coherence})
    table, noise = summarise_sweep(fits.with_columns(perplexity=1.0), fewest=2)
    assert noise == pytest.approx(0.02 / np.sqrt(2))
    assert table["tied"].to_list() == [False, True, True, False]
    assert summarise_sweep(fits.with_columns(perplexity=1.0), fewest=1)[0]["tied"].to_list() == [
        True,
        False,
        False,
        False,
    ]


def test_other_companies_are_masked_by_their_whole_names():
    texts = ["Target and Nvidia beat Blue River Mining", "a blue river floods", "price target", "Zorbly mining halts"]
    words = split_words(pl.Series(texts))
    universe = Universe([Company("TGT", "Target"), Company("BRM", "Blue River Mining")])
    names = ProperNames.find(words, universe)
    masked = words.vocabulary.gather(words.ids[names.positions(words)]).to_list()
    assert masked[:4] == ["nvidia", "blue", "river", "mining"]
    assert not {"target", "flood", "zorbly"} & set(masked)
    assert [names.holds_name(term) for term in ("zorbly mining", "blue river", "price target")] == [True, True, False]

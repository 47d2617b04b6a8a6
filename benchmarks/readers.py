"""Tokens saved by packing, the routing of `hybrid` and `triage`, and leakage. No real LLM is called."""

import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

import polars as pl

import newsvane
from benchmarks.harness import main
from benchmarks.stand_in import stand_in
from newsvane.core.headlines import read_headlines
from newsvane.core.mentions import mask_targets
from newsvane.labelers.ambiguity import find_indicators
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.codes import CODES
from newsvane.labelers.composites import Hybrid, Triage
from newsvane.studies.leakage_texts import generate_headlines
from tests.support.llm import LanguageModels


class Oracle:
    """A judge that gives the reference's answer, so that every error left is the routing's."""

    info = newsvane.LabelerInfo("oracle", "oracle")

    def __init__(self, pairs: pl.DataFrame) -> None:
        self._known = pairs.select("name", "headline", label="reference").unique(["name", "headline"], keep="first")

    def label(self, pairs: pl.DataFrame) -> pl.DataFrame:
        answers = pairs.join(self._known, on=["name", "headline"], how="left", maintain_order="left")
        return answers.select("label", status=pl.when(pl.col("label").is_null()).then(pl.lit("dropped")))


def run(shared: Path) -> dict[str, Any]:
    impact, sentfin = (pl.read_csv(shared / f"data/{name}/dev.csv") for name in ("impact", "sentfin"))
    reference = impact.join(CODES, on="code", maintain_order="left")["label"]
    catalysts, tones = _pairs(impact, reference), _pairs(sentfin, sentfin["sentiment"])
    cmin = pl.read_csv(shared / "data/cmin/headlines.csv.gz")
    night = cmin.filter(pl.col("published_utc").str.starts_with("2021-03-02"))
    studies = newsvane.leakage(
        ["sentiment", "vader", make_labeler("stand-in", {"stand-in": {"use": f"hf:{stand_in(shared)}"}})]
    )
    return {
        "input_tokens": {
            "one day of cmin": _token_saving(night, shared / "data/cmin/universe.csv"),
            "impact/dev": _token_saving(impact.select("ticker", "name", "headline"), None),
        },
        "hybrid": _hybrid(tones, sentfin["conflicting"], catalysts),
        "triage": {str(threshold): _triage(catalysts, threshold) for threshold in (0.0, 0.8, 0.9, 0.97)},
        "leakage": {name: asdict(study) for name, study in studies.labelers.items()},
    }


def _pairs(rows: pl.DataFrame, reference: pl.Series) -> pl.DataFrame:
    pairs = read_headlines(rows)
    return pairs.with_columns(masked=mask_targets(pairs), reference=reference)


def _token_saving(news: pl.DataFrame, universe: Path | None) -> dict[str, float]:
    """Input tokens, cached ones included, as the stand-in counts them: one to four characters."""
    figures = {}
    for name, per_request in (("packed", 20), ("single", 1)):
        with (
            LanguageModels() as models,
            patch.dict(os.environ, models.environment()),
            tempfile.TemporaryDirectory() as cache,
        ):
            labeler = make_labeler(f"claude,per_request={per_request}", {}, Path(cache))
            newsvane.label(news, universe=universe, labeler=labeler)
        tokens = sum(count for usage in models.usages for kind, count in usage.items() if kind != "output_tokens")
        figures["headlines"] = sum(map(len, models.asked))
        figures[name] = round(tokens / figures["headlines"])
    return figures | {"ratio": round(figures["packed"] / figures["single"], 3)}


def _hybrid(tones: pl.DataFrame, conflicting: pl.Series, catalysts: pl.DataFrame) -> dict[str, float]:
    answers, on_feed = (Hybrid(make_labeler("sentiment"), Oracle(rows)).label(rows) for rows in (tones, catalysts))
    accepted = ~answers["escalated"]
    simple = generate_headlines(1000, seed=0).filter(kind="single").rename({"text": "headline"})
    return {
        "sentfin_conflicting_accepted": accepted.filter(conflicting).mean(),
        "sentfin_escalated": answers["escalated"].mean(),
        "sentfin_accepted_right": (answers["label"] == tones["reference"]).filter(accepted).mean(),
        "benzinga_escalated": on_feed["escalated"].mean(),
        "single_signal_without_indicator": find_indicators(mask_targets(simple))
        .select(~pl.any_horizontal(pl.all()))
        .mean()
        .item(),
    }


def _triage(pairs: pl.DataFrame, threshold: float) -> dict[str, float | None]:
    answers = Triage(make_labeler("impact"), Oracle(pairs), threshold).label(pairs)
    rows = pl.DataFrame({"label": answers["label"], "gold": pairs["reference"]}).fill_null("neutral")
    result = newsvane.compare(rows, labels="label", reference="gold")
    return {
        "escalated": answers["escalated"].mean(),
        "macro_f1": result.macro_f1,
        "good_news_lost": result.swallowed.positive_share,
        "bad_news_lost": result.swallowed.negative_share,
        "positive_calls_wrong": result.positive_unconfirmed,
        "negative_calls_wrong": result.negative_unconfirmed,
    }


if __name__ == "__main__":
    main(run)

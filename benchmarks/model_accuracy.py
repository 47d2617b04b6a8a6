"""Accuracy and calibration of the built-in labelers through the whole `newsvane label` command."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.harness import main, run_command
from newsvane.labelers.codes import CODES
from newsvane.training.corpus import with_keys
from newsvane.training.scoring import calibration_error, score

READINGS = Path(__file__).parent / "data"
Label = Callable[[pl.DataFrame, str], pl.DataFrame]
"""Labels pairs, gate included, as "impact" or as "sentiment"."""


def run(shared: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        referee = _referee(shared / "data/benzinga", Path(scratch))
        return {**accuracy(shared, partial(_label, scratch=Path(scratch))), "benzinga_same_day_excess": referee}


def accuracy(shared: Path, label: Label) -> dict[str, Any]:
    return {
        "impact_dev": _impact(with_keys(pl.read_csv(shared / "data/impact/dev.csv")), label),
        "impact_free_form": _impact(free_form(shared).filter(studied=False), label),
        "impact_free_form_studied": _impact(free_form(shared).filter(studied=True), label),
        "sentfin_dev": _sentiment(pl.read_csv(shared / "data/sentfin/dev.csv"), label),
    }


def free_form(shared: Path) -> pl.DataFrame:
    """Two sets of 1,000 model-labelled pairs, found again by their keys. The errors of one were `studied`."""
    intraday = pl.read_csv(shared / "data/intraday/headlines.csv", columns=["ticker", "headline"])
    google = pl.read_csv(shared / "captures/google_news/items_alphabet_googl_2025.csv")
    google = google.select(ticker=pl.lit("GOOGL"), headline=pl.col("title").str.strip_suffix(" - " + pl.col("source")))
    pairs = with_keys(pl.concat([intraday, google]).unique(maintain_order=True))
    return pl.read_csv(READINGS / "free_form.csv").join(pairs, on="key", maintain_order="left")


def _label(pairs: pl.DataFrame, labeler: str, scratch: Path) -> pl.DataFrame:
    pairs.write_parquet(scratch / "pairs.parquet")
    run_command("label", scratch / "pairs.parquet", "--labeler", labeler, "--out", scratch / "labels.parquet")
    return pl.read_parquet(scratch / "labels.parquet")


def _meanings(codes: pl.Series) -> pl.DataFrame:
    return codes.rename("code").to_frame().join(CODES, on="code", how="left", maintain_order="left")


def _impact(pairs: pl.DataFrame, label: Label) -> dict[str, Any]:
    labels, reference = label(pairs.select("ticker", "name", "headline"), "impact"), _meanings(pairs["code"])
    # Screened noise is about the company, so it scores as neutral.
    noise = pl.col("confidence").is_null() & ~pl.col("reason").str.starts_with("not about")
    labels = labels.with_columns(label=pl.when(noise).then(pl.lit("neutral")).otherwise("label"))
    second = pairs.join(pl.read_csv(READINGS / "second_reading.csv"), on="key", suffix="_again", maintain_order="left")
    again = _meanings(second["code_again"]).with_columns(confidence=pl.lit(None, pl.Float64))
    agreed = again["label"].eq_missing(reference["label"])
    return {
        **asdict(score(labels, reference)),
        "good_and_bad_rows": [int((reference["label"] == sign).sum()) for sign in ("positive", "negative")],
        "event_rows": int((reference["category"] == "event").sum()),
        "second_reading": asdict(score(again, reference)),
        "where_both_readings_agree": asdict(score(labels.filter(agreed), reference.filter(agreed))),
    }


def _sentiment(pairs: pl.DataFrame, label: Label) -> dict[str, Any]:
    labels = label(pairs.select("name", "headline"), "sentiment")
    right = labels["label"].eq_missing(pairs["sentiment"])  # a row that the gate dropped counts as wrong
    return {
        "rows": pairs.height,
        "dropped_by_the_gate": labels["label"].null_count(),
        "accuracy": right.mean(),
        "conflicting_rows": int(pairs["conflicting"].sum()),
        "conflicting_accuracy": right.filter(pairs["conflicting"]).mean(),
        "calibration_error": calibration_error(labels["confidence"], right),
    }


def _referee(folder: Path, scratch: Path) -> dict[str, Any]:
    """Basis points between days of good and of bad news. `impact` calls recaps neutral; FinBERT does not."""
    files = (folder / "headlines.csv.gz", "--prices", folder / "prices.csv.gz", "--universe", folder / "universe.csv")
    run_command("audit", *files, "--labeler", "impact", "--signal", "finbert_label", "--out", scratch / "audit")
    signals = json.loads((scratch / "audit/audit.json").read_text())["signals"]
    return {
        name: {
            **{end: round(spread[end] * 1e4) for end in ("estimate", "low", "high")},
            "ticker_days": spread["positive"] + spread["negative"],
        }
        for name, signal in signals.items()
        for spread in signal["spreads"]
        if (spread["horizon"], spread["basis"]) == ("same", "excess")
    }


if __name__ == "__main__":
    main(run)

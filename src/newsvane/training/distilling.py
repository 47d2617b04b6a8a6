"""Teach the built-in model a user's labels, and measure it on headlines that it was not shown."""

import json
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from newsvane.core.errors import InputError
from newsvane.core.export import write_text
from newsvane.core.schemas import tally
from newsvane.core.text import story_key
from newsvane.labelers.builtin import WEIGHTS, ImpactLabeler
from newsvane.labelers.codes import CODES
from newsvane.labelers.model_folder import Model
from newsvane.labelers.tasks import IMPACT, OUTPUTS
from newsvane.training.export import load_encoder, save_model
from newsvane.training.fitting import Schedule, Targets, calibrate, fit
from newsvane.training.scoring import Scores, score

REPORT_FILE: Final = "report.json"
FEWEST_HEADLINES: Final = 50
_RATE: Final = 1.5e-4


@dataclass(frozen=True, repr=False)
class TrainingReport:
    """What became of the rows, and how well the model agrees with the labels that were held out."""

    folder: str
    labels: str
    """The column or labeler that was learned."""
    read: int
    dropped: dict[str, int]
    used: dict[str, int]
    """Rows for "training", for "calibration" of the confidence, and "held out"."""
    epochs: int
    held_out: Scores
    built_in: Scores
    """The built-in model, which training starts from, on the same held-out rows."""

    def __repr__(self) -> str:
        new, old = self.held_out, self.built_in
        figures = {
            "agreement": (new.accuracy, old.accuracy),
            "macro F1": (new.macro_f1, old.macro_f1),
            **{f"F1 {name}": (value, old.f1[name]) for name, value in new.f1.items()},
            "good news lost": (new.good_lost, old.good_lost),
            "bad news lost": (new.bad_lost, old.bad_lost),
            "calibration error": (new.calibration_error, old.calibration_error),
        }
        lines = [
            f"{self.read:,} rows of {self.labels}, {self.epochs} epochs",
            *(f"{count:>10,}  {use}" for use, count in self.used.items()),
            *(f"{count:>10,}  dropped: {reason}" for reason, count in self.dropped.items()),
            f"\n{'On the held-out rows':<22}{'yours':>8}{'built-in':>10}",
            *(f"{name:<22}{_shown(ours):>8}{_shown(theirs):>10}" for name, (ours, theirs) in figures.items()),
            "\nBoth columns flatter if your headlines are among the built-in model's own training data.",
            f"Use it with --labeler {self.folder}",
        ]
        return "\n".join(lines)


def distil(rows: pl.DataFrame, labels: str, folder: Path, epochs: int | None, seed: int) -> TrainingReport:
    """Train on `headline`, `masked`, `label`, `category` and `recap`, leaving out rows with an `unusable` reason.

    A null `label` means "not relevant". A null `category` or `recap` is left to the model's own reading.
    """
    examples = rows.filter(pl.col("unusable").is_null())
    dropped = tally(rows["unusable"])
    _refuse_too_few(examples, dropped)
    parts = split_by_headline(examples["headline"], seed)
    training, calibration, held_out = (examples.filter(parts == part) for part in range(3))
    # Few rows make few steps, so they need more rounds: 16 for 100 rows, 5 for 1,000.
    epochs = epochs or max(2, round(160 / training.height**0.5))

    start = Model(WEIGHTS)
    encoder, ids = load_encoder(start), start.vocabulary.ids(training["masked"])
    fit(encoder, ids, _targets(training, start), Schedule(epochs, _RATE, seed))
    calibrate(encoder, start.vocabulary.ids(calibration["masked"]), _targets(calibration, start))
    card = replace(start.card, training_data=[*start.card.training_data, labels])
    save_model(encoder, start.vocabulary, ids, card, folder)

    used = {"training": training.height, "calibration": calibration.height, "held out": held_out.height}
    scores = [score(labeler.label(held_out), held_out) for labeler in (ImpactLabeler(folder), ImpactLabeler())]
    report = TrainingReport(str(folder), labels, rows.height, dropped, used, epochs, *scores)
    write_text(json.dumps(asdict(report), indent=2) + "\n", folder / REPORT_FILE)
    return report


def split_by_headline(headlines: pl.Series, seed: int) -> pl.Series:
    """0 (training, 75%), 1 (calibration, 10%) or 2 (held out), alike for every target and copy of a headline."""
    stories = headlines.to_frame().select(story_key(pl.first())).to_series()
    shuffled = sorted(stories.unique(), key=lambda story: (zlib.crc32(f"{seed}{story}".encode()), story))
    parts = np.searchsorted([0.75, 0.85], np.arange(len(shuffled)) / len(shuffled), side="right")
    return stories.replace_strict(shuffled, parts.tolist())


def allowed_codes(examples: pl.DataFrame) -> NDArray[np.bool_]:
    """For each example and code, whether the code fits what the example's labeler said."""
    neutral = pl.col("label") == "neutral"
    kind = pl.when(pl.col("category") != "none").then("category")  # a direction with no category fits any
    fits = [
        pl.col("label").eq_missing(label)
        & pl.when(neutral).then(pl.col("recap") == pl.lit(recap)).otherwise(kind == pl.lit(category)).fill_null(True)
        for _, label, category, recap in CODES.iter_rows()
    ]
    return examples.select(fit.alias(code) for fit, code in zip(fits, CODES["code"], strict=True)).to_numpy()


def _targets(examples: pl.DataFrame, start: Model) -> Targets:
    """Where a label fits several codes, share it among them as the starting model would."""
    shares = allowed_codes(examples).astype(np.float64)
    open_rows = shares.sum(axis=1) > 1
    shares[open_rows] *= start.chances(examples["masked"].filter(open_rows), IMPACT) + 1e-6
    targets = np.zeros((examples.height, OUTPUTS), np.float32)
    targets[:, IMPACT.outputs] = shares / shares.sum(axis=1, keepdims=True)
    return targets


def _refuse_too_few(examples: pl.DataFrame, dropped: dict[str, int]) -> None:
    count = examples.select(story_key(pl.col("headline")).n_unique()).item()
    if count < FEWEST_HEADLINES:
        why = "".join(f" {rows:,} dropped: {reason}." for reason, rows in dropped.items())
        raise InputError(f"Training needs {FEWEST_HEADLINES} different labelled headlines, and there are {count}.{why}")
    if examples["label"].n_unique() < 2:
        raise InputError("Every usable row has the same label, so there is nothing to learn. Label more headlines.")


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"

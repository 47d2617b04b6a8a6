"""Measure sentiment leakage for any labelers, on generated text."""

from dataclasses import dataclass

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.export import as_json
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.protocol import Labelers, listed
from newsvane.reports.pages import render_page
from newsvane.studies.leakage import LabelerLeakage, read_both, summarise
from newsvane.studies.leakage_texts import generate_headlines, generate_passages

MAX_COUNT = 100_000


@dataclass(frozen=True, repr=False)
class Leakage:
    labelers: dict[str, LabelerLeakage]
    rows: pl.DataFrame
    """Every generated text with each labeler's answers."""
    seed: int

    @property
    def failed(self) -> int:
        return sum(study.failed for study in self.labelers.values())

    def to_json(self) -> str:
        return as_json({"seed": self.seed, "labelers": self.labelers})

    def __repr__(self) -> str:
        return render_page("leakage.txt", result=self).rstrip()


def leakage(labeler: Labelers = (), *, count: int = 120, seed: int = 0) -> Leakage:
    """Label `count` texts of each kind, with and without the words that are not about the target.

    With no labeler, it sets the built-in `sentiment` beside `vader`, which reads tone alone.
    """
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"--count must be from 1 to {MAX_COUNT:,}, not {count}.")
    labelers = [make_labeler(choice) for choice in listed(labeler or ("sentiment", "vader"))]
    texts = generate_headlines(count, seed), generate_passages(count, seed)
    answers = {reader.info.name: [read_both(part, reader) for part in texts] for reader in labelers}
    rows = (part.with_columns(labeler=pl.lit(name)) for name, parts in answers.items() for part in parts)
    return Leakage({name: summarise(*parts) for name, parts in answers.items()}, pl.concat(rows, how="diagonal"), seed)

"""Pairs and scripted labelers for tests of the readers."""

from dataclasses import dataclass, field

import polars as pl

from newsvane.core.mentions import mask_targets
from newsvane.core.schemas import UTC_TIME
from newsvane.labelers.protocol import LabelerInfo

COMPANIES = ("Norvane", "Tessaly", "Quillon", "Dunmere", "Veltrix", "Orlanta", "Brevik", "Aldermoor")


def pairs_of(*headlines, name=None):
    """What a labeler is handed. Each headline's company is its first word, unless `name` is given."""
    names = [name or headline.split()[0] for headline in headlines]
    frame = pl.DataFrame({"name": names, "headline": headlines}, schema={"name": pl.String, "headline": pl.String})
    frame = frame.with_columns(ticker=pl.col("name").str.head(4).str.to_uppercase(), published=pl.lit(None, UTC_TIME))
    return frame.with_columns(masked=mask_targets(frame))


@dataclass
class Scripted:
    """Answers with `answer(headline)`: a label, "dropped" or "failed", alone or with a confidence."""

    name: str
    answer: object
    training_data: tuple = ()
    seen: list = field(default_factory=list)

    @property
    def info(self):
        return LabelerInfo(self.name, self.name, training_data=self.training_data)

    def label(self, pairs):
        self.seen += pairs["headline"].to_list()
        answers = [
            (answer, 0.99) if isinstance(answer, str) else answer for answer in map(self.answer, pairs["headline"])
        ]
        rows = [
            (word, None, None) if word in ("dropped", "failed") else ("labelled", word, sure) for word, sure in answers
        ]
        return pl.DataFrame(rows, {"status": pl.String, "label": pl.String, "confidence": pl.Float64}, orient="row")


def always_positive():
    return Scripted("mine", lambda headline: "positive")

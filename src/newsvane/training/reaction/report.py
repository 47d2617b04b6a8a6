"""What a training run found, as a record, as JSON and as text."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from html import escape
from pathlib import Path
from typing import Any, Final

import polars as pl

from newsvane.core.export import as_json, write_table, write_text
from newsvane.evidence.intervals import Estimate
from newsvane.training.reaction.evaluation import COMBINED, HorizonResult, Ranks, TaskResult
from newsvane.training.reaction.examples import Funnel
from newsvane.training.reaction.settings import ReactionSettings

MODEL_RECORDS: Final = ("examples.parquet", "evaluation.json")


@dataclass(frozen=True)
class Period:
    examples: int
    first: date | None
    last: date | None

    @staticmethod
    def of(rows: pl.DataFrame) -> Period:
        return Period(rows.height, *rows.select(first=pl.col("day").min(), last=pl.col("day").max()).row(0))


@dataclass(frozen=True)
class Fit:
    best_update: int
    validation_loss: list[tuple[int, float]]
    """After so many updates."""


@dataclass(frozen=True, repr=False)
class ReactionReport:
    """The examples and, unless only targets were asked for, the results on the test period."""

    kind: str
    funnel: Funnel
    examples: pl.DataFrame
    settings: ReactionSettings
    device: str | None = None
    periods: dict[str, Period] = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)
    horizons: dict[str, HorizonResult] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the examples, as plain JSON values. What is undefined is None."""
        return dict(json.loads(as_json({name: value for name, value in vars(self).items() if name != "examples"})))

    def write(self, folder: Path) -> None:
        """A run without a model writes under other names, so that it never replaces a model's own records."""
        table, record = MODEL_RECORDS if self.fits else ("targets.parquet", "targets.json")
        write_table(self.examples, folder / table)
        write_text(as_json(self.to_dict()), folder / record)

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def _lines(self) -> Iterator[str]:
        yield from _funnel_lines(self.funnel)
        for split, period in self.periods.items():
            span = "" if split == "gap" else f", {period.first} to {period.last}"
            yield f"{split}: {period.examples:,} examples{span}"
        for horizon, result in self.horizons.items():
            for task, scores in (("Impact", result.impact), ("Direction", result.direction)):
                if scores:
                    yield from _task_lines(f"{task} at {horizon}", scores)
            size = result.magnitude
            yield (
                f"\nMagnitude at {horizon}: correlation {_interval(size.correlation)}, mean error"
                f" {size.absolute_error.estimate:.3f} against {size.constant_error.estimate:.3f} for a constant"
            )


def _funnel_lines(funnel: Funnel) -> Iterator[str]:
    added = f" and {funnel.added:,} re-routed" if funnel.added else ""
    yield f"{funnel.read:,} rows{added}: {_listed({'events': funnel.events, **funnel.dropped})}"
    yield from (f"  {sentence}" for sentence in funnel.unreadable)
    for horizon, counts in funnel.targets.items():
        yield f"  {horizon:>3}: {_listed(counts)}"
    yield f"  {funnel.from_daily_closes:,} of the one-day targets are from daily closes."
    if funnel.unmerged_one_day is not None:
        yield f"  One day counts ticker-days. Taken one by one, {funnel.unmerged_one_day:,} events would survive."


def _task_lines(title: str, result: TaskResult) -> Iterator[str]:
    combined = result.models[COMBINED]
    verdict = "ranked better than chance" if combined.auc.low > 0.5 else "not shown to be better than chance"
    if result.hindsight:
        yield f"\n{title}: {verdict}, with hindsight: this is not a test of prediction"
        yield (
            f"  In {result.hindsight:,} of {combined.rows:,} rows the move is measured from before the text was public,"
            " so the text may report it."
        )
    else:
        yield f"\n{title}: {verdict}"
    yield f"  {'':<16}{'rows':>8}  {'rate':<6}{'AUC':<24}{'average precision':<24}combined AUC less this"
    for name, ranks in result.models.items():
        gain = _interval(result.auc_gain[name]) if name in result.auc_gain else ""
        yield _ranks_line(name, ranks, gain)
    for by, slices in result.slices.items():
        if len(slices) > 1:
            yield f"  combined, by {by}"
            yield from (_ranks_line(f"  {name}", ranks) for name, ranks in slices.items())
    fit = result.calibration[COMBINED]
    yield f"  Calibration: Brier score {fit.brier.estimate:.3f}, forecasts off by {fit.error:.3f} on average"


def _ranks_line(name: str, ranks: Ranks, gain: str = "") -> str:
    figures = f"{ranks.rate:<6.2f}{_interval(ranks.auc):<24}{_interval(ranks.average_precision):<24}{gain}"
    return f"  {name:<16}{ranks.rows:>8,}  {figures}".rstrip()


def _interval(value: Estimate) -> str:
    if math.isnan(value.estimate):
        return "undefined"
    return f"{value.estimate:.3f}" + ("" if math.isnan(value.low) else f" [{value.low:.3f}, {value.high:.3f}]")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())

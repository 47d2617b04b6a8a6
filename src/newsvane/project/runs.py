"""The record that each finished command leaves in the `runs` table."""

import json
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from newsvane import __version__
from newsvane.core.universe import Company, Universe
from newsvane.project.settings import Settings
from newsvane.project.store import Store
from newsvane.project.tables import COMPANIES, RUNS, digest


@dataclass(frozen=True)
class Run:
    """What a run or backfill did, and with which settings."""

    run_id: str
    command: str
    """"run" or "backfill"."""
    day: date
    """The exchange's date when it started."""
    started: datetime
    cutoff: datetime
    """When its last row was stored."""
    settings: Settings = field(repr=False)
    universe_id: str
    labelers: dict[str, str | None]
    """Fingerprints by name; None for a labeler that could not start."""
    counts: dict[str, dict[str, int]]
    """By step, then by outcome."""
    failures: list[str]
    brief: Path | None = None

    def __str__(self) -> str:
        steps = [f"{step}: {_tally(counts)}" for step, counts in self.counts.items()]
        return "\n".join([*steps, *self.failures, *([f"Brief: {self.brief}"] if self.brief else [])])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {outcome}" for outcome, number in counts.items() if number) or "nothing to do"


def record_run(store: Store, run: Run) -> None:
    as_json = {name: json.dumps(getattr(run, name)) for name in ("labelers", "counts", "failures")}
    row = {**vars(run), **as_json, "version": __version__, "settings": run.settings.for_the_record()}
    store.append(RUNS, pl.DataFrame([{column: row[column] for column in RUNS.schema}], RUNS.schema))


def last_run(store: Store, *conditions: pl.Expr) -> Run | None:
    """The latest finished run whose record meets the conditions."""
    rows = store.scan(RUNS).filter(True, *conditions).sort("cutoff").tail(1).drop("version", "finished").collect()
    if rows.is_empty():
        return None
    row = rows.row(0, named=True)
    row |= {name: json.loads(row[name]) for name in ("labelers", "counts", "failures")}
    return Run(settings=Settings.model_validate_json(row.pop("settings")), **row)


def record_universe(store: Store, universe: Universe) -> str:
    """Keep a copy of the universe, so that a past brief does not change with the file. Returns its id."""
    companies = universe.frame().sort("ticker", "valid_from")
    universe_id = digest(companies.write_json())
    store.append(COMPANIES, companies.with_columns(universe_id=pl.lit(universe_id)))
    return universe_id


def recorded_universe(store: Store, universe_id: str) -> Universe:
    rows = store.scan(COMPANIES).filter(pl.col("universe_id") == universe_id).drop("universe_id", COMPANIES.stamp)
    companies = rows.sort("ticker", "valid_from").collect().iter_rows(named=True)
    return Universe(Company(synonyms=tuple(row.pop("synonyms")), **row) for row in companies)

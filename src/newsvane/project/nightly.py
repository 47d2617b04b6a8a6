"""A run from end to end: collect, gate, label, write the brief and leave a record. Each step does what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from newsvane.core.calendar import TradingCalendar
from newsvane.core.errors import NewsvaneError
from newsvane.core.text import some
from newsvane.core.universe import Company, Universe
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.protocol import Labeler, name_of
from newsvane.project.briefing import brief_of_run, publish
from newsvane.project.collection import Collection
from newsvane.project.fetch_log import CUT_OFF, EMPTY, FAILED, OK, UNLISTED
from newsvane.project.labels import label_missing
from newsvane.project.mentions import gate_missing
from newsvane.project.querying import STORED_TABLES
from newsvane.project.runs import Run, record_run, record_universe
from newsvane.project.settings import DEFAULT_LABELER, Settings
from newsvane.project.store import Store, StoreError
from newsvane.project.tables import FETCH_COUNTS, FETCHES
from newsvane.sources.protocol import NewsSource, PriceSource, Window

_STATUS_WORDS = {OK: "fetched", EMPTY: "empty", CUT_OFF: "cut off", UNLISTED: "unlisted", FAILED: "not fetched"}
_TICKERS_NAMED = 12


@dataclass
class Night:
    """One run of a project or, given a `period`, one backfill."""

    folder: Path
    store: Store
    settings: Settings
    universe: Universe
    period: Window | None = None
    _counts: dict[str, dict[str, int]] = field(default_factory=dict)
    _failures: list[str] = field(default_factory=list)

    def run(
        self,
        companies: Sequence[Company],
        sources: Sequence[str | NewsSource | PriceSource] | None,
        labelers: Sequence[str | Labeler] | None,
    ) -> Run:
        with self.store.writing():
            started = datetime.now(UTC)
            run_id = f"{started:%Y%m%dT%H%M%S.%fZ}"
            zone = TradingCalendar.covering(started.date(), started.date(), self.settings.exchange).zone
            Collection(self.store, self.settings, companies, run_id, started, self.period).collect(sources)
            self._account_for_fetches(run_id)
            self._gate()
            fingerprints = dict(map(self._label, self._with_one_to_show(labelers or self.settings.labelling.use)))
            run = Run(
                run_id=run_id,
                command="backfill" if self.period else "run",
                day=started.astimezone(ZoneInfo(zone)).date(),
                started=started,
                universe_id=record_universe(self.store, self.universe),
                cutoff=datetime.now(UTC),
                settings=self.settings,
                labelers=fingerprints,
                counts=self._counts,
                failures=self._failures,
            )
            run = run if self.period else self._with_brief(run)
            record_run(self.store, run)
            for table in STORED_TABLES:
                self.store.compact(table)
        return run

    def _account_for_fetches(self, run_id: str) -> None:
        fetches = self.store.scan(FETCHES).filter(pl.col("run_id") == run_id).sort(FETCHES.stamp, "ticker").collect()
        for (kind, source), rows in fetches.group_by("kind", "source", maintain_order=True):
            step = f"{str(kind).replace('_', ' ')} from {source}"
            self._counts[step] = {word: int((rows["status"] == status).sum()) for status, word in _STATUS_WORDS.items()}
            if rows["received"].sum():
                totals = {count.replace("_", " "): int(rows[count].sum()) for count in FETCH_COUNTS}
                self._counts[f"{step}, rows"] = totals
            failed = rows.filter(pl.col("status") == FAILED).group_by("reason", maintain_order=True)
            for reason, tickers in failed.agg(pl.col("ticker").unique(maintain_order=True)).iter_rows():
                self._failures.append(f"Not fetched ({step}): {some(tickers, _TICKERS_NAMED)}: {reason}")

    def _gate(self) -> None:
        decided = gate_missing(self.store, self.universe)
        own = decided.filter(~pl.col("added"))["passed"]
        self._counts["gate"] = {
            "passed": int(own.sum()),
            "dropped": int((~own).sum()),
            "added by re-routing": decided.height - own.len(),
        }

    def _with_one_to_show(self, labelers: Sequence[str | Labeler]) -> list[str | Labeler]:
        shown = any(self.settings.is_shown(name_of(labeler)) for labeler in labelers)
        return list(labelers) if shown else [DEFAULT_LABELER, *labelers]

    def _label(self, choice: str | Labeler) -> tuple[str, str | None]:
        """A labeler that cannot work tonight is a failure of the run, and stops neither the others nor the brief."""
        name, fingerprint = name_of(choice), None
        try:
            labeler = make_labeler(choice, self.settings.labelers, cache_dir=self.folder, home=self.folder)
            fingerprint = labeler.info.fingerprint
            result = label_missing(self.store, self.universe, labeler)
        except StoreError:
            raise
        except NewsvaneError as error:
            self._failures.append(f"Not labelled ({name}): {error}")
        else:
            self._counts[f"labels from {name}"] = {"stored": result.stored, "failed": result.failed.total()}
            commonest = result.failed.most_common(3)
            self._failures += [f"Not labelled ({name}): {number:,} headlines: {why}" for why, number in commonest]
        return name, fingerprint

    def _with_brief(self, run: Run) -> Run:
        brief, problems = brief_of_run(self.folder, self.store, run)
        return replace(run, brief=publish(self.folder, brief), failures=[*run.failures, *problems])

"""A project: a folder of settings, companies and stored news that grows every night."""

# Some result types are imported late, and inspect.signature would fail on their names.
from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from newsvane.core import schemas
from newsvane.core.errors import InputError
from newsvane.core.export import check_writable, write_parts
from newsvane.core.formats import PART_ROWS
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.core.tickers import normalise_ticker
from newsvane.core.times import as_date
from newsvane.core.universe import Universe, read_universe
from newsvane.labelers.catalog import SETTINGS_FILE, make_labeler
from newsvane.labelers.protocol import Labeler
from newsvane.project.briefing import brief_by_publication, brief_of_run
from newsvane.project.creation import create_project, starting_universe
from newsvane.project.filings import stored_filings, stored_trades
from newsvane.project.importing import Imported, import_rows
from newsvane.project.mentions import labelled_mentions, stored_headlines
from newsvane.project.nightly import Night
from newsvane.project.price_history import joined_prices
from newsvane.project.querying import STORED_TABLES, Status, read_status, run_sql
from newsvane.project.runs import Run, last_run
from newsvane.project.settings import DEFAULT_LABELER, read_settings
from newsvane.project.store import STORE_FOLDER, Store
from newsvane.project.tables import LABELS, PRICES
from newsvane.reports.brief import Brief
from newsvane.sources.protocol import NewsSource, PriceSource, Window

if TYPE_CHECKING:
    from newsvane.reports.audit import Audit
    from newsvane.reports.insiders import InsiderReport

Sources = Sequence[str | NewsSource | PriceSource]
_ORDER = ("published", "accepted", "ticker", "date", "start", "article_id", "labeler", "fetch_id", "run_id")


class Project:
    """A folder made by `Project.init` or `newsvane init`. Reading it never blocks a run."""

    def __init__(self, folder: str | PathLike[str] = ".") -> None:
        self.folder = Path(folder).resolve()
        self.settings = read_settings(self.folder)
        self.store = Store(self.folder / STORE_FOLDER)

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    @classmethod
    def init(
        cls,
        tickers: Iterable[str] = (),
        folder: str | PathLike[str] = ".",
        *,
        universe: Source | Universe | None = None,
        index: str | None = None,
        reading: Reading = Reading(),
    ) -> Project:
        """Make a folder a project for the companies of a universe file, an index and any further tickers."""
        named = [tickers] if isinstance(tickers, str) else list(tickers)
        create_project(Path(folder).resolve(), starting_universe(named, universe, index, reading))
        return cls(folder)

    @property
    def universe(self) -> Universe:
        return read_universe(self.folder / self.settings.universe)

    @property
    def exchange(self) -> str:
        return self.settings.exchange

    @property
    def definitions(self) -> dict[str, dict[str, Any]]:
        """The settings' `[labelers.NAME]` tables."""
        return self.settings.labelers

    @property
    def labelers(self) -> list[str]:
        """The labelers of the last run, or before one, of the settings. The brief's comes first."""
        run = last_run(self.store)
        names = list(run.labelers) if run else self.settings.labelling.use or [DEFAULT_LABELER]
        return sorted(names, key=lambda name: not self.settings.is_shown(name))

    def make_labeler(self, name: str | Labeler) -> Labeler:
        """Build a labeler as a run would, with the settings' definitions."""
        return make_labeler(name, self.definitions, cache_dir=self.folder, home=self.folder)

    def run(
        self, *, offline: bool = False, labelers: Sequence[str | Labeler] | None = None, sources: Sources | None = None
    ) -> Run:
        """Collect (unless offline), gate, label and write the brief. The arguments stand in for the settings."""
        universe = self.universe
        night = Night(self.folder, self.store, self.settings, universe)
        return night.run(universe.companies, [] if offline else sources, labelers)

    def backfill(
        self,
        since: date | str,
        until: date | str | None = None,
        *,
        tickers: Sequence[str] | None = None,
        labelers: Sequence[str | Labeler] | None = None,
        sources: Sources | None = None,
    ) -> Run:
        """Collect, gate and label the history between two UTC dates, both included, that is not yet fetched."""
        now, universe = datetime.now(UTC), self.universe
        first, last = _project_date(since, "--since"), min(_project_date(until or now.date(), "--until"), now.date())
        if first > last:
            raise InputError(f"--since {first} must be no later than {last}.")
        wanted = set(map(normalise_ticker, tickers) if tickers else universe.tickers)
        if unknown := sorted(wanted - set(universe.tickers)):
            raise InputError(f"{', '.join(unknown)}: not in {self.settings.universe}. Add a row there first.")
        days = Window.of_days(first, last)
        night = Night(self.folder, self.store, self.settings, universe, Window(days.start, min(days.end, now)))
        return night.run([company for company in universe.companies if company.ticker in wanted], sources, labelers)

    def import_(self, kind: str, source: Source, reading: Reading = Reading()) -> Imported:
        """Store a file or frame of "headlines", "prices", "filings" or "minute-bars". Known rows are skipped."""
        return import_rows(self.store, self.universe, kind, source, reading)

    def brief(self, day: date | str | None = None) -> Brief:
        """The latest brief, or a past day's as it stood. A day without a run gets one by time of publication."""
        latest = last_run(self.store)
        if latest is None:
            raise InputError("There is no brief yet. Make one with `newsvane run`.")
        wanted = [pl.col("day") == _project_date(day)] if day else []
        if run := last_run(self.store, pl.col("command") == "run", *wanted):
            return brief_of_run(self.folder, self.store, run)[0]
        if (past := _project_date(day or latest.day)) > max(datetime.now(UTC).date(), latest.day):
            raise InputError(f"{past} has not come yet. Give --date a past day.")
        return brief_by_publication(self.folder, self.store, latest, past)[0]

    def audit(self, out: str | PathLike[str] | None = None, **options: Any) -> Audit:
        """Test the stored labels against the stored prices; takes the options of `newsvane.audit`."""
        from newsvane.api.auditing import audit

        return audit(project=self.folder, out=out, **options)

    def insiders(self, **options: Any) -> InsiderReport:
        """Test the stored insider trades against news and returns; takes the options of `newsvane.insiders`."""
        from newsvane.api.insider_flow import insiders

        return insiders(project=self.folder, **options)

    def mentions(self, labeler: str | None = None, columns: Sequence[str] = ()) -> pl.DataFrame:
        """Every headline under each of its companies, with the gate's decision, `repeat_of` and a labeler's answer.

        Naming the `columns` that are wanted saves time and memory in a large project.
        """
        name = labeler or self.labelers[0]
        stored = self.store.scan(LABELS).select(pl.col("labeler").unique().sort()).collect()["labeler"].to_list()
        if name not in (*stored, *self.labelers):
            raise InputError(
                f"The project has no labels from {name!r}. Add it under [labelling] in {SETTINGS_FILE},"
                " then run `newsvane run --offline`."
            )
        run = last_run(self.store)
        rows = labelled_mentions(self.store, self.universe, (name, run.labelers.get(name) if run else None))
        return rows.select(columns or pl.all()).collect()

    def headlines(self) -> pl.DataFrame:
        """Every headline under each company that it was collected for, before the gate, in time order."""
        rows = stored_headlines(self.store).sort("published", "article_id", "ticker").with_row_index("row")
        return schemas.conform(rows.collect(), schemas.HEADLINES)

    def prices(self) -> pl.DataFrame:
        """One row for each ticker and date, with all fetches brought onto the latest one's basis."""
        return joined_prices(self.store.scan(PRICES))

    def table(self, name: str) -> pl.DataFrame:
        """A table by the name that `export` and `sql` know it by."""
        rows, order = self._unsorted(name)
        return rows[order]

    def export(self, name: str, out: str | PathLike[str]) -> int:
        """Write a table in the format that the file's suffix names. Returns the number of rows."""
        check_writable(out)
        rows, order = self._unsorted(name)
        write_parts((rows[order.slice(start, PART_ROWS)] for start in range(0, rows.height or 1, PART_ROWS)), out)
        return rows.height

    def sql(self, query: str) -> pl.DataFrame:
        """Answer a DuckDB query over the tables."""
        tables = self._tables()
        return run_sql(query, list(tables), lambda name: tables[name]())

    def status(self) -> Status:
        return read_status(self.store, self.universe.tickers)

    def _unsorted(self, name: str) -> tuple[pl.DataFrame, pl.Series]:
        """A table's rows and their order, so that an export need not hold a sorted copy too."""
        scan = self._tables().get(name.replace("-", "_"))
        if scan is None:
            raise InputError(f"There is no table {name!r}. Choose from {', '.join(self._tables())}.")
        rows = scan().collect()
        keys = [column for column in _ORDER if column in rows.columns]
        return rows, rows.select(pl.arg_sort_by(keys, maintain_order=True)).to_series()

    def _tables(self) -> dict[str, Callable[[], pl.LazyFrame]]:
        return {
            **{table.name: partial(self.store.scan, table) for table in STORED_TABLES},
            "filings": lambda: stored_filings(self.store).lazy(),
            "insider_trades": lambda: stored_trades(self.store).lazy(),
            "headlines": lambda: self.mentions().lazy(),
            "daily_prices": lambda: self.prices().lazy(),
        }


def _project_date(day: date | str, option: str = "--date") -> date:
    given = as_date(day, option)
    if given < date(1970, 3, 1):
        raise InputError(f"{given} is too early. Give a date after February 1970.")
    return given

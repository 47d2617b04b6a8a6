"""Append-only Delta Lake tables with one writer and any number of readers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
from deltalake import DeltaTable, WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError
from filelock import FileLock, Timeout

from newsvane.core.errors import NewsvaneError
from newsvane.core.export import write_text
from newsvane.core.schemas import UTC_TIME, conform

FORMAT_VERSION = 1
STORE_FOLDER = "store"
_SMALL_FILE_BYTES = 16_000_000
_MOST_SMALL_FILES = 32
_DRIFT = timedelta(days=2)
_TABLE_PROPERTIES = {"delta.checkpointInterval": "20"}
_WRITING = WriterProperties(compression="ZSTD")


class StoreError(NewsvaneError):
    """The store cannot be read or written just now. What it already holds is intact."""


@dataclass(frozen=True)
class TableSpec:
    """A table's name, columns and identity. Delta has no unsigned integers, and times are `UTC_TIME`."""

    name: str
    schema: pl.Schema
    key: tuple[str, ...]
    """Rows equal in these columns are one row, and the first stored stands. The most selective comes first."""
    stamp: str = "stored_at"
    """A last column, added by the store: when the row was written."""
    dated_by: str | None = None
    """A date or time, never null, on which rows of one key agree to within two days. An append then reads only the
    files of its own period, and so does not slow down as the table grows."""

    @property
    def stored_schema(self) -> pl.Schema:
        return pl.Schema({**self.schema, self.stamp: UTC_TIME})


class Store:
    """A folder of tables. Each append is one atomic commit to one table."""

    def __init__(self, folder: Path) -> None:
        if set(str(folder)) & set("[]|"):
            raise StoreError(f"Delta Lake cannot keep tables in {folder}. Use a path without [, ] or |.")
        self.folder = folder
        self._lock = FileLock(folder / "writer.lock", blocking=False, thread_local=False)
        self._version_file = folder / "format-version"
        found = self._version_file.read_text().strip() if self._version_file.exists() else str(FORMAT_VERSION)
        if found != str(FORMAT_VERSION):
            raise StoreError(
                f"The store in {folder} has format version {found}, and this newsvane reads {FORMAT_VERSION}. "
                "Install the newsvane that wrote it, or a later one."
            )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the one writer; may be nested. The system frees the lock when its holder dies."""
        try:
            held = self._lock.acquire()
        except Timeout:
            raise StoreError(
                f"Another newsvane command is writing to {self.folder.parent}. Try again when it has finished."
            ) from None
        with held:
            if not self._version_file.exists():
                write_text(f"{FORMAT_VERSION}\n", self._version_file)
            yield

    def scan(self, spec: TableSpec, as_of: datetime | None = None) -> pl.LazyFrame:
        """The table's rows in no fixed order, or those stored by `as_of`. A table never written is empty."""
        table = self._open(spec)
        rows = pl.LazyFrame(schema=spec.stored_schema) if table is None else pl.scan_delta(table)
        return rows if as_of is None else rows.filter(pl.col(spec.stamp) <= as_of)

    def read(self, spec: TableSpec, as_of: datetime | None = None) -> pl.DataFrame:
        """The table's rows in the order of its key."""
        return self.scan(spec, as_of).sort(spec.key).collect()

    def append(self, spec: TableSpec, rows: pl.DataFrame) -> pl.DataFrame:
        """Store the rows whose key is new and return them. Absent columns are null; other columns are left out."""
        if rows.is_empty():
            return pl.DataFrame(schema=spec.stored_schema)
        rows = conform(rows, spec.schema).select(*spec.schema).unique(spec.key, keep="first", maintain_order=True)
        with self.writing():
            new = rows.join(
                self._keys_like(spec, rows), on=spec.key, how="anti", nulls_equal=True, maintain_order="left"
            )
            new = new.with_columns(pl.lit(datetime.now(UTC), UTC_TIME).alias(spec.stamp))
            if new.height:
                with self._explaining("write", spec):
                    write_deltalake(
                        self.folder / spec.name,
                        new.rechunk(),
                        mode="append",
                        configuration=_TABLE_PROPERTIES,
                        writer_properties=_WRITING,
                    )
        return new

    def compact(self, spec: TableSpec) -> None:
        """Merge small files once there are many. Replaced files stay a week, for readers that have them open."""
        table = self._open(spec)
        if table is None:
            return
        sizes = pl.DataFrame(table.get_add_actions(flatten=True))["size_bytes"]
        if (sizes < _SMALL_FILE_BYTES / 2).sum() > _MOST_SMALL_FILES:
            with self.writing(), self._explaining("compact", spec):
                table.optimize.compact(target_size=_SMALL_FILE_BYTES, writer_properties=_WRITING)
                table.vacuum(dry_run=False, full=True)

    def _keys_like(self, spec: TableSpec, rows: pl.DataFrame) -> pl.DataFrame:
        stored, lead = self.scan(spec), spec.key[0]
        if spec.dated_by:
            dated = pl.col(spec.dated_by)
            period = rows.select(first=dated.min() - _DRIFT, last=dated.max() + _DRIFT).row(0)
            stored = stored.filter(dated.is_between(*period))
        return stored.select(spec.key).join(rows.lazy(), on=lead, how="semi").collect()

    def _open(self, spec: TableSpec) -> DeltaTable | None:
        if not (self.folder / spec.name).is_dir():
            return None
        with self._explaining("read", spec):
            try:
                return DeltaTable(self.folder / spec.name)
            except TableNotFoundError:  # the first write was interrupted
                return None

    @contextmanager
    def _explaining(self, action: str, spec: TableSpec) -> Iterator[None]:
        try:
            yield
        except (DeltaError, OSError) as error:
            cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())  # Delta colours its messages
            raise StoreError(
                f"Cannot {action} the table {self.folder / spec.name}: {cause}\n"
                "Nothing already stored was changed. Check the disk's free space and permissions, then run again."
            ) from None

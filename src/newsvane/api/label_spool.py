"""Copies a large input into Parquet parts and checks all of it, so that no fault is met after hours of labelling."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from newsvane.core.export import replacing
from newsvane.core.headlines import dating_columns, read_pairs, read_published
from newsvane.core.schemas import HEADLINES, conform
from newsvane.core.tables import Table, joined


@dataclass(frozen=True)
class Spool:
    """An input on disk, a part to a file."""

    given: list[Path]
    """The rows as the user gave them."""
    schema: pl.Schema
    """The columns of all those files together."""
    headlines: list[Path]
    """The same rows as `schemas.HEADLINES`."""
    targets: pl.DataFrame
    """Each `ticker` and `name` that occurs."""
    rows: int


def even_parts(tables: Iterable[Table], size: int) -> Iterator[Table]:
    """A source's rows in parts of one size, whatever sizes its format gives."""
    waiting, started = pl.DataFrame(), False
    for table in tables:
        waiting = joined([waiting, table.frame], table.origin)
        while waiting.height >= size:
            yield Table(waiting.head(size), table.origin, table.reading)
            waiting, started = waiting.slice(size), True
    if waiting.height or not started:
        yield Table(waiting, table.origin, table.reading)


def spool(parts: Iterable[Table], folder: Path) -> Spool:
    """Write and check every part. Times are read as one column, since their spelling is judged over all rows."""
    given: list[Path] = []
    for part in parts:
        given.append(save(part.frame, folder / f"{len(given)}.given"))
    whole = replace(part, frame=scan(given).head(200).collect())
    times = read_published(replace(whole, frame=scan(given).select(dating_columns(whole)).collect()), need_times=False)
    headlines, targets, rows = [], [], 0
    for path in given:
        pairs = read_pairs(replace(whole, frame=load(path, whole.frame.schema), first_row=rows))
        read = conform(pairs if times is None else pairs.hstack(times.slice(rows, pairs.height)), HEADLINES)
        headlines.append(save(read, path.with_suffix(".headlines")))
        targets.append(read.select("ticker", "name").unique())
        rows += read.height
    return Spool(given, whole.frame.schema, headlines, pl.concat(targets), rows)


def save(frame: pl.DataFrame, path: Path) -> Path:
    with replacing(path) as scratch:
        frame.rechunk().write_parquet(scratch, compression="lz4", statistics=False)
    return path


def load(path: Path, schema: pl.Schema) -> pl.DataFrame:
    """A part with the columns and types of all parts."""
    return conform(pl.read_parquet(path, glob=False), schema)


def scan(paths: Sequence[Path]) -> pl.LazyFrame:
    return pl.concat([pl.scan_parquet(path, glob=False) for path in paths], how="diagonal_relaxed")

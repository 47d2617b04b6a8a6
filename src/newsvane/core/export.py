"""Writes results. A file appears whole or not at all, and text stays text in a spreadsheet."""

import gzip
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import PART_ROWS, format_of
from newsvane.core.headers import given_name, literal_name, renamed

_FORMATS = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_XLSX_ROWS = 1_048_575
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+\-][\d.,]*(?:[eE][+\-]?\d+)?%?$"


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(text: str, path: str | PathLike[str]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_writable(path: str | PathLike[str], rows: int = 0) -> str:
    """The format of an output file, checked before any long work is done."""
    kind = format_of(Path(path))
    if kind not in _FORMATS or Path(path).is_dir():
        raise InputError(f"Cannot write {path}. Give a file name that ends in .csv, .tsv, .jsonl, .parquet or .xlsx.")
    if kind == ".xlsx" and rows > _XLSX_ROWS:
        raise InputError(f"{rows:,} rows do not fit an xlsx sheet. Write .csv or .parquet instead.")
    return kind


def check_folder(out: str | PathLike[str] | None) -> None:
    """Like `check_writable`, for an output folder."""
    if out is not None and Path(out).exists() and not Path(out).is_dir():
        raise InputError(f"--out must be a folder, and {out} is a file.")


def as_json(result: object) -> str:
    """Records as objects, frames as lists of rows, dates in ISO form and NaN as null."""
    from pydantic_core import to_json

    return to_json(result, indent=2, inf_nan_mode="null", ensure_ascii=True, fallback=pl.DataFrame.to_dicts).decode()


def write_table(frame: pl.DataFrame, path: str | PathLike[str]) -> None:
    """Write a frame in the format that the suffix names, gzipped if it ends in `.gz`."""
    write_parts(frame.iter_slices(PART_ROWS) if frame.height else [frame], path)


def write_parts(frames: Iterable[pl.DataFrame], path: str | PathLike[str]) -> None:
    """Write frames of one schema as one table, holding only one at a time."""
    kind = check_writable(path)
    with replacing(path) as scratch, _open(scratch) as stream:
        if kind == ".parquet":
            _write_parquet(frames, stream)
        elif kind == ".xlsx":
            _write_workbook(pl.concat(frames), stream, path)
        else:
            for position, frame in enumerate(frames):
                if kind in (".csv", ".tsv"):
                    text = as_csv(frame, "\t" if kind == ".tsv" else ",", header=position == 0)
                else:
                    plain = renamed(frame, literal_name).with_columns(pl.col(pl.Binary).bin.encode("hex"))
                    text = renamed(plain, given_name).write_ndjson()
                stream.write(text.encode())


def as_csv(frame: pl.DataFrame, separator: str = ",", header: bool = True) -> str:
    """CSV in which an apostrophe goes before any cell that a spreadsheet would run as a formula."""
    safe = _flattened(frame).with_columns(_defused(pl.col(pl.String)).name.keep())
    names = pl.Series(map(given_name, frame.columns), dtype=pl.String)
    safe.columns = pl.select(_defused(pl.lit(names))).to_series().to_list()
    return safe.write_csv(separator=separator, include_header=header)


def _defused(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists, records, categories, bytes and durations as plain text."""
    frame = renamed(frame, literal_name)
    return frame.with_columns(
        pl.col(pl.Categorical, pl.Enum).cast(pl.String),
        pl.col(pl.Binary).bin.encode("hex"),
        pl.col(pl.Duration).dt.to_string(),
        *(_nested_as_text(column) for column in frame if column.dtype.is_nested()),
    )


def _nested_as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List(pl.String):
        return column.list.join(";")
    encoded = column.to_frame("v").to_struct().struct.json_encode()
    return encoded.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None).alias(column.name)


def _open(path: Path) -> Any:
    return gzip.open(path, "wb", compresslevel=3) if path.suffix.lower() == ".gz" else path.open("wb")


def _write_parquet(frames: Iterable[pl.DataFrame], stream: IO[bytes]) -> None:
    from pyarrow import parquet

    tables = (renamed(frame, given_name).to_arrow() for frame in frames)
    first = next(tables)
    with parquet.ParquetWriter(stream, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_workbook(frame: pl.DataFrame, stream: IO[bytes], path: str | PathLike[str]) -> None:
    from io import BytesIO

    from xlsxwriter import Workbook

    check_writable(path, frame.height)
    # A cell cannot hold a zone, so zoned times go in as ISO text.
    cells = _flattened(frame).with_columns(pl.col(pl.Datetime(time_zone="*")).dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z"))
    packed = BytesIO()
    with Workbook(packed, {"nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, row, column, text, *_: sheet.write_string(row, column, text))
        for position, row in enumerate([list(map(given_name, cells.columns)), *cells.iter_rows()]):
            sheet.write_row(position, 0, row)
        sheet.freeze_panes(1, 0)
    stream.write(packed.getbuffer())

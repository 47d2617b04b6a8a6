"""Turns a file into frames, a part at a time. Text formats give strings, so that nothing is guessed here."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from newsvane.core import limits
from newsvane.core.delimited import read_delimited
from newsvane.core.errors import InputError
from newsvane.core.headers import SAMPLE_ROWS, find_header, literal_name, renamed, usual_names_in
from newsvane.core.json_records import read_json

PART_ROWS = 200_000
# Added to the rows of a folder or of several sheets, each of which is often named after its ticker.
FILE_COLUMN = "file_name"
_NOT_DATA = re.compile(r"\.|~\$|(?:readme|licen[cs]e)\b", re.I)


def read_parts(path: Path, encoding: str) -> Iterator[pl.DataFrame]:
    """Read CSV, TSV, JSON, Parquet or xlsx, gzipped or not, by the file's suffix."""
    reader = _READERS.get(format_of(path))
    if reader is None:
        raise InputError(f"{path}: cannot read this kind of file. Save it as .csv, .tsv, .jsonl, .parquet or .xlsx.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        with _open(path) as stream:
            for frame in reader(stream, encoding):
                yield renamed(frame, literal_name)
    except UnicodeError:
        raise InputError(
            f"{path}: this is not {encoding} text. Save it as UTF-8, or give --encoding, such as cp1252 or utf-16."
        ) from None
    except (ValueError, LookupError, OSError, EOFError, csv.Error, zlib.error, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None


def format_of(path: Path) -> str:
    """The suffix that names the format, without any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_readable(path: Path) -> bool:
    return format_of(path) in _READERS and not _NOT_DATA.match(path.name)


def stem_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def files_in(folder: Path) -> list[Path]:
    """A folder's tables in order, with those of partitions such as `year=2024`. Other subfolders are left alone."""
    return [
        file
        for path in sorted(folder.iterdir())
        for file in (files_in(path) if "=" in path.name and path.is_dir() else filter(is_readable, [path]))
    ]


class _BoundedGzip(gzip.GzipFile):
    """Stops a small file that unpacks to a huge one."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(limits.MAX_RECORD_BYTES), b""))
        return self._checked(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._checked(super().read1(size))

    def _checked(self, data: bytes) -> bytes:
        packed = self.myfileobj.tell() if self.myfileobj else 0
        if self.tell() > max(limits.ALWAYS_UNPACKED_BYTES, limits.MAX_PACKING_RATIO * packed):
            raise ValueError(f"it unpacks to over {limits.MAX_PACKING_RATIO} times its size. Unpack it first.")
        return data


def _open(path: Path) -> Any:
    return _BoundedGzip(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _workbook(stream: IO[bytes], encoding: str) -> Iterator[pl.DataFrame]:
    """The first sheet that has a usual column name, since a cover may come first, and all others with its header."""
    grids = read_sheets(stream.read())
    tops = {name: grid.head(SAMPLE_ROWS).fill_null("").rows() for name, grid in grids.items()}
    headed = [name for name, top in tops.items() if any(map(usual_names_in, top))] or list(tops)[:1]
    if not headed:
        raise ValueError("the file is empty.")
    headers = {name: find_header(tops[name]) for name in headed}
    alike = {name: header for name, header in headers.items() if set(header[0]) == set(headers[headed[0]][0])}
    for name, (columns, stop) in alike.items():
        frame = grids[name].slice(stop).rename(dict(zip(grids[name].columns, columns, strict=True)))
        yield frame.with_columns(pl.lit(name).alias(FILE_COLUMN)) if len(alike) > 1 else frame


def read_sheets(data: bytes) -> dict[str, pl.DataFrame]:
    """The cells of each visible sheet that has any, as text, by the sheet's name."""
    import fastexcel

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
                raise ValueError(f"it unpacks to over {limits.MAX_WORKBOOK_BYTES >> 20:,} MB. Save it as CSV.")
        book = fastexcel.read_excel(data)
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
        return {sheet.name: sheet.to_polars() for sheet in sheets if sheet.height and sheet.visible == "visible"}
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise ValueError(f"this is not a readable xlsx workbook ({error}).") from None


def _parquet(stream: IO[bytes], encoding: str) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(stream.read()) if isinstance(stream, gzip.GzipFile) else stream)
    schema = file.schema_arrow
    for position, field in enumerate(schema):
        if has_fixed_offset(field.type):
            schema = schema.set(position, field.with_type(pa.string()))
    yield from (pl.DataFrame(batch.cast(schema)) for batch in file.iter_batches(PART_ROWS))
    yield pl.DataFrame(schema.empty_table())


def has_fixed_offset(dtype: Any) -> bool:
    """Whether an Arrow or pandas time type has a zone such as +05:30, which Polars cannot hold."""
    return ":" in str(getattr(dtype, "tz", None))


def _decoded(
    reader: Callable[[IO[str]], Iterator[pl.DataFrame]], stream: IO[bytes], encoding: str
) -> Iterator[pl.DataFrame]:
    with io.TextIOWrapper(
        stream, "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding, newline=""
    ) as text:
        yield from reader(text)


_READERS: dict[str, Callable[[IO[bytes], str], Iterator[pl.DataFrame]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab"), partial(_decoded, read_delimited)),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), partial(_decoded, partial(read_json, part_rows=PART_ROWS))),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
}

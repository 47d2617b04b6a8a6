"""Turns a file into frames, a part at a time. Text formats give strings, so that nothing is guessed here."""

import csv
import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from newsvane.core import limits
from newsvane.core.errors import InputError
from newsvane.core.headers import SAMPLE_ROWS, find_header, find_layout, literal_name, renamed, usual_names_in

PART_ROWS = 200_000
_SAMPLE_CHARACTERS = 1 << 17


def read_parts(path: Path, encoding: str) -> Iterator[pl.DataFrame]:
    """Read CSV, TSV, JSON, Parquet or xlsx, gzipped or not, by the file's suffix."""
    reader = _READERS.get(format_of(path))
    if reader is None:
        raise InputError(f"{path}: cannot read this kind of file. Save it as .csv, .tsv, .jsonl, .parquet or .xlsx.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        with _open(path) as stream:
            for frame in reader(stream, "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding):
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
    return format_of(path) in _READERS and not path.name.startswith((".", "~$"))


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


def _delimited(stream: IO[bytes], encoding: str) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    text = io.TextIOWrapper(stream, encoding, newline="")
    sample = text.read(_SAMPLE_CHARACTERS)
    if "\x00" in sample:
        raise UnicodeError
    separator, header, lines_to_skip = find_layout(sample)
    text.seek(0)
    for _ in range(lines_to_skip):
        text.readline()
    ragged: list[Any] = []
    spans_lines = False

    def on_ragged_row(row: Any) -> str:
        # Raising here would leave Arrow's read-ahead thread running at exit, which aborts Python. So the stream ends.
        if row.text.strip(f' \t"{separator}'):
            ragged.append(row)
        return "skip"

    try:
        batches = arrow_csv.open_csv(
            _Utf8(text, lambda: bool(ragged)),
            arrow_csv.ReadOptions(column_names=header, block_size=limits.MAX_RECORD_BYTES, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(header, pa.string())),
        )
        for frame in map(pl.DataFrame, batches):
            spans_lines = spans_lines or any(column.str.contains(r"[\r\n]").any() for column in frame)
            if not ragged:
                yield frame.select(pl.all().replace("", None))
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            raise ValueError(f"a row is over {limits.MAX_RECORD_BYTES >> 20} MB. Is a quote left open?") from None
        if "Empty CSV" not in str(error):
            raise
    if ragged:
        raise ValueError(_ragged_message(ragged[0], len(header), separator))
    if spans_lines:
        _refuse_open_quote(text, separator, lines_to_skip)
    yield pl.DataFrame(schema=dict.fromkeys(header, pl.String))


def _ragged_message(row: Any, width: int, separator: str) -> str:
    fix = f"Put quotes around text that holds {separator!r}" if row.actual_columns > width else "Complete it"
    return (
        f"row {row.number} has {row.actual_columns} fields but the header has {width}:"
        f" {row.text[:80]!r}. {fix}, or remove the row."
    )


class _Utf8(io.RawIOBase):
    """Decoded text as the UTF-8 bytes that Arrow reads, until `stopped`."""

    def __init__(self, text: IO[str], stopped: Callable[[], bool]) -> None:
        self._text, self._stopped = text, stopped

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return b"" if self._stopped() else self._text.read(size // 4).encode()  # at most four bytes a character


def _refuse_open_quote(text: IO[str], separator: str, lines_to_skip: int) -> None:
    """Arrow lets a quote that never closes swallow the rows below it, without a word."""
    csv.field_size_limit(limits.MAX_RECORD_BYTES)
    text.seek(0)
    reader = csv.reader(islice(text, lines_to_skip, None), delimiter=separator, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > line:  # within one line, a stray quote loses nothing
                raise ValueError(
                    f"a quote opens on line {lines_to_skip + line} and never closes. Close it or remove it."
                ) from None


def _workbook(stream: IO[bytes], encoding: str) -> Iterator[pl.DataFrame]:
    import fastexcel

    data = stream.read()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
                raise ValueError(f"it unpacks to over {limits.MAX_WORKBOOK_BYTES >> 20:,} MB. Save it as CSV.")
        book = fastexcel.read_excel(data)
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
        # A cover or notes sheet may come first; the data is on the first sheet that has a usual column name.
        grids = [sheet.to_polars() for sheet in sheets if sheet.height]
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise ValueError(f"this is not a readable xlsx workbook ({error}).") from None
    tops = [[[cell or "" for cell in row] for row in grid.head(SAMPLE_ROWS).iter_rows()] for grid in grids] or [[]]
    chosen = next((at for at, top in enumerate(tops) if any(map(usual_names_in, top))), 0)
    names, stop = find_header(tops[chosen])
    yield grids[chosen].slice(stop).rename(dict(zip(grids[chosen].columns, names, strict=True)))


def _json(stream: IO[bytes], encoding: str) -> Iterator[pl.DataFrame]:
    """JSON Lines, or one array of records."""
    text = io.TextIOWrapper(stream, encoding)
    is_array = text.read(_SAMPLE_CHARACTERS).lstrip().startswith("[")
    text.seek(0)
    lines = _array_as_lines(text) if is_array else iter(lambda: text.readline(limits.MAX_RECORD_BYTES), "")
    while part := list(islice(map(_whole_line, lines), PART_ROWS)):
        records = list(filter(str.strip, part))
        try:
            frame = pl.read_ndjson(io.StringIO("".join(records)), infer_schema_length=None)
        except pl.exceptions.PolarsError:
            frame = None
        # Fields of mixed types, and `{}`, fit no column type.
        if frame is None or "Struct({})" in str(frame.dtypes):
            frame = pl.DataFrame([_as_text(record) for record in records], infer_schema_length=None)
        yield frame


def _array_as_lines(text: IO[str]) -> Iterator[str]:
    whole = text.read(limits.MAX_JSON_ARRAY_BYTES + 1)
    if len(whole) > limits.MAX_JSON_ARRAY_BYTES:
        raise ValueError(f"the JSON array is over {limits.MAX_JSON_ARRAY_BYTES >> 20} MB. Save it as JSON Lines.")
    try:
        records = json.loads(whole)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is neither one JSON array nor one JSON object to a line ({error}).") from None
    return (json.dumps(record) + "\n" for record in records)


def _as_text(line: str) -> dict[str, str | None]:
    try:
        fields = json.loads(line).items()
    except (ValueError, AttributeError, RecursionError):
        raise ValueError(
            f"each record must be one JSON object, and {line.strip()[:60]!r} is not. Save it as JSON Lines."
        ) from None
    return {key: value if isinstance(value, str | None) else json.dumps(value) for key, value in fields}


def _whole_line(line: str) -> str:
    if len(line) >= limits.MAX_RECORD_BYTES:
        raise ValueError(f"a line is over {limits.MAX_RECORD_BYTES >> 20} MB.")
    return line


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


_READERS: dict[str, Callable[[IO[bytes], str], Iterator[pl.DataFrame]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab"), _delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
}

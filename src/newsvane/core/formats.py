"""Turns a file into frames, a part at a time. Text formats give strings, so that nothing is guessed here."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from newsvane.core import limits
from newsvane.core.errors import InputError

PART_ROWS = 200_000
_SAMPLE_CHARACTERS = 1 << 17
_SEPARATORS = ",;\t|"
_HEADER_WORD = re.compile(
    r"(?i)\s*(ticker|symbol|date|datetime|timestamp|headline|title|name|company|open|close|adj.close|label|price)\s*"
)


def read_parts(path: Path, encoding: str) -> Iterator[pl.DataFrame]:
    """Read CSV, TSV, JSON Lines, Parquet or xlsx, gzipped or not, by the file's suffix."""
    reader = _READERS.get(format_of(path))
    if reader is None:
        raise InputError(f"{path}: cannot read this kind of file. Save it as .csv, .tsv, .jsonl, .parquet or .xlsx.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        with _open(path) as stream:
            yield from reader(stream, "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding)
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
    separator, header, lines_to_skip = _find_layout(text.read(_SAMPLE_CHARACTERS))
    text.seek(0)
    for _ in range(lines_to_skip):
        text.readline()
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        blank = not row.text.strip(f' \t"{separator}')
        ragged.extend([] if blank else [row])
        return "skip" if blank else "error"

    try:
        batches = arrow_csv.open_csv(
            _Utf8(text),
            arrow_csv.ReadOptions(column_names=header, block_size=limits.MAX_RECORD_BYTES, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged_row),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(header, pa.string())),
        )
        yield from (pl.DataFrame(batch).select(pl.all().replace("", None)) for batch in batches)
    except pa.ArrowInvalid as error:
        if ragged:
            raise ValueError(
                f"row {ragged[0].number} has {ragged[0].actual_columns} fields but the header has {len(header)}:"
                f" {ragged[0].text[:80]!r}. Put quotes around text that holds {separator!r}, or remove the row."
            ) from None
        if "straddl" in str(error):
            raise ValueError(f"a row is over {limits.MAX_RECORD_BYTES >> 20} MB. Is a quote left open?") from None
        if "Empty CSV" not in str(error):
            raise
    yield pl.DataFrame(schema=dict.fromkeys(header, pl.String))


class _Utf8(io.RawIOBase):
    """Decoded text as the UTF-8 bytes that Arrow reads."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return self._text.read(size // 4).encode()  # a character takes at most four bytes


def _find_layout(sample: str) -> tuple[str, list[str], int]:
    """The separator, the column names and the number of lines up to the end of the header."""
    if "\x00" in sample:
        raise UnicodeError
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
        numbered = [(row, reader.line_num) for row in islice(reader, 60)]
        rows = [row for row, _ in numbered]
        start, stop = _find_header(rows)
        known = sum(bool(_HEADER_WORD.fullmatch(cell)) for cell in rows[start])
        fitting = sum(len(row) == len(rows[start]) > 1 for row in rows)
        candidates.append(((known, fitting), separator, _column_names(rows[start:stop]), numbered[stop - 1][1]))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _find_header(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The span of rows that holds the column names, below any title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise ValueError("the file is empty.")
    width = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count).most_common(1)[0][0]
    wide = [at for at, count in enumerate(filled) if 2 * count > max(filled) and len(rows[at]) >= width]
    known = [sum(map(bool, map(_HEADER_WORD.fullmatch, row))) for row in rows[:12]]
    # One usual name marks a header only at the very top; lower down it may be a word in the data.
    named = [at for at, count in enumerate(known) if count > 1 or (count and at == 0 and filled[at] > 1)]
    if named and named[0] == 0 and wide and any(known[at] > known[0] for at in wide[:1] if at < len(known)):
        named = named[1:]  # a line such as "Ticker,AAPL" above the real header
    start = next(iter(named or wide), filled.index(max(filled)))
    # yfinance writes a row of fields, a row of tickers, and a row that only names the index.
    third = rows[start + 2] if start + 2 < len(rows) else [""]
    stacked = len(third) > 1 and third[0] in ("Date", "Datetime") and not any(third[1:])
    return start, start + (3 if stacked else 1)


def _column_names(header: Sequence[Sequence[str]]) -> list[str]:
    names = [cell.strip() for cell in header[0]]
    if len(header) == 3:  # spelled as pandas spells a two-level column
        names = [header[2][0], *(str(pair) for pair in zip(header[0][1:], header[1][1:], strict=False))]
    seen: Counter[str] = Counter()
    unique = []
    for position, name in enumerate(names, 1):
        seen[name] += 1
        unique.append(f"column_{position}" if not name else name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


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
    tops = [[[cell or "" for cell in row] for row in grid.head(60).iter_rows()] for grid in grids] or [[]]
    chosen = next((at for at, top in enumerate(tops) if any(_HEADER_WORD.fullmatch(c) for r in top for c in r)), 0)
    start, stop = _find_header(tops[chosen])
    names = _column_names(tops[chosen][start:stop])
    yield grids[chosen].slice(stop).rename(dict(zip(grids[chosen].columns, names, strict=True)))


def _json_lines(stream: IO[bytes], encoding: str) -> Iterator[pl.DataFrame]:
    text = io.TextIOWrapper(stream, encoding)
    lines = iter(lambda: text.readline(limits.MAX_RECORD_BYTES), "")
    while part := list(islice(map(_whole_line, lines), PART_ROWS)):
        try:
            yield pl.read_ndjson(io.StringIO("".join(filter(str.strip, part))), infer_schema_length=None)
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"each line must be one JSON object ({str(error).splitlines()[0]}).") from None


def _whole_line(line: str) -> str:
    if len(line) >= limits.MAX_RECORD_BYTES:
        raise ValueError(f"a line is over {limits.MAX_RECORD_BYTES >> 20} MB.")
    return line


def _parquet(stream: IO[bytes], encoding: str) -> Iterator[pl.DataFrame]:
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(stream.read()) if isinstance(stream, gzip.GzipFile) else stream)
    yield from map(pl.DataFrame, file.iter_batches(PART_ROWS))
    yield pl.DataFrame(file.schema_arrow.empty_table())


_READERS: dict[str, Callable[[IO[bytes], str], Iterator[pl.DataFrame]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab"), _delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json_lines),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), _workbook),
}

"""Reads CSV and its like as strings, a block at a time."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any

import polars as pl

from newsvane.core import limits
from newsvane.core.headers import SAMPLE_CHARACTERS, find_layout


def read_delimited(text: IO[str]) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    sample = text.read(SAMPLE_CHARACTERS)
    if "\x00" in sample:
        raise UnicodeError
    separator, header, lines_to_skip = find_layout(sample)
    text.seek(0)
    for _ in range(lines_to_skip):
        text.readline()
    ragged: list[Any] = []
    suspect = False

    def on_ragged_row(row: Any) -> str:
        # Raising here would leave Arrow's read-ahead thread running at exit, which aborts Python. So the stream ends.
        if row.text.strip(f' \t\xa0"{separator}'):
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
            suspect = suspect or _could_hide_a_row(frame, separator)
            if not ragged:
                yield frame.select(pl.all().replace("", None))
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            raise ValueError(f"a row is over {limits.MAX_RECORD_BYTES >> 20} MB. Is a quote left open?") from None
        if "Empty CSV" not in str(error):
            raise
    if ragged:
        raise ValueError(_ragged_message(ragged[0], len(header), separator))
    if suspect:
        _refuse_open_quote(text, separator, lines_to_skip)
    yield pl.DataFrame(schema=dict.fromkeys(header, pl.String))


def _could_hide_a_row(frame: pl.DataFrame, separator: str) -> bool:
    """A quote left open makes a row ragged, or swallows the rest of its row and the next up to the same column."""
    for position, cells in enumerate(frame):
        broken = cells.filter(cells.str.contains(r"[\r\n]"))
        inside = broken.str.count_matches(separator, literal=True)
        below = broken.str.replace(r"^[^\r\n]*", "").str.count_matches(separator, literal=True)
        if ((inside >= frame.width - 1) & (below >= position)).any():
            return True
    return False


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

"""Reads JSON Lines, or one JSON document that holds records."""

import io
import json
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import polars as pl

from newsvane.core import limits
from newsvane.core.headers import SAMPLE_CHARACTERS, usual_names_in


def read_json(text: IO[str], part_rows: int) -> Iterator[pl.DataFrame]:
    is_document = _is_one_document(text.read(SAMPLE_CHARACTERS))
    text.seek(0)
    lines = _document_as_lines(text) if is_document else iter(lambda: text.readline(limits.MAX_RECORD_BYTES), "")
    while part := list(islice(map(_whole_line, lines), part_rows)):
        records = list(filter(None, map(str.strip, part)))
        try:
            frame = pl.read_ndjson(io.StringIO("\n".join(records)), infer_schema_length=None)
        except pl.exceptions.PolarsError:
            frame = None
        # Fields of mixed types, and `{}`, fit no column type.
        if frame is None or "Struct({})" in str(frame.dtypes):
            frame = pl.DataFrame([_as_text(record) for record in records], infer_schema_length=None)
        yield _in_order_of(records[0], frame) if records else frame


def _in_order_of(record: str, frame: pl.DataFrame) -> pl.DataFrame:
    """Polars shuffles the fields of records that have over 32, differently in each run."""
    places = {name: place for place, name in enumerate(_as_text(record))}
    return pl.DataFrame(sorted(frame, key=lambda column: (places.get(column.name, len(places)), column.name)))


def _is_one_document(sample: str) -> bool:
    """An array, an indented object or a single line."""
    first, _, rest = sample.strip().replace("\r", "\n").partition("\n")
    return first.startswith("[") or (first.startswith("{") and not (rest and first.rstrip().endswith("}")))


def _document_as_lines(text: IO[str]) -> Iterator[str]:
    whole = text.read(limits.MAX_JSON_DOCUMENT_BYTES + 1)
    if len(whole) > limits.MAX_JSON_DOCUMENT_BYTES:
        raise ValueError(f"the JSON document is over {limits.MAX_JSON_DOCUMENT_BYTES >> 20} MB. Save it as JSON Lines.")
    try:
        # JSON Lines whose first record outruns the sample comes here too.
        document, end = json.JSONDecoder().raw_decode(whole, len(whole) - len(whole.lstrip()))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is neither one JSON document nor one JSON object to a line ({error}).") from None
    if whole[end:].strip():
        return io.StringIO(whole)
    return (json.dumps(record) for record in _records_in(document))


def _records_in(document: Any) -> list[Any]:
    """The rows of an array, of pandas's `to_json`, of the SEC's ticker file or of a service's saved reply."""
    if isinstance(document, list):
        return document
    names, rows = document.get("fields") or document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        if any(len(row) != len(names) for row in rows):
            raise ValueError(f"every row of 'data' needs {len(names)} values, one for each column.")
        return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    values = list(document.values())
    if values and all(isinstance(value, dict) for value in values):
        if not usual_names_in(list(document)):
            return values
        return [{name: column.get(row) for name, column in document.items()} for row in values[0]]
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    return lists[0] if len(lists) == 1 and not usual_names_in(list(document)) else [document]


def _as_text(line: str) -> dict[str, str | None]:
    try:
        fields = json.loads(line).items()
    except ValueError, AttributeError, RecursionError:
        raise ValueError(
            f"each record must be one JSON object, and {line.strip()[:60]!r} is not. Save it as JSON Lines."
        ) from None
    return {key: value if isinstance(value, str | None) else json.dumps(value) for key, value in fields}


def _whole_line(line: str) -> str:
    if len(line) >= limits.MAX_RECORD_BYTES:
        raise ValueError(f"a line is over {limits.MAX_RECORD_BYTES >> 20} MB.")
    return line

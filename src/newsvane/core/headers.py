"""Finds the column names in the first rows of a text file or a sheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import polars as pl

Rows = Sequence[Sequence[str]]

SAMPLE_ROWS = 60
SAMPLE_CHARACTERS = 1 << 17
_SEPARATORS = ",;\t|"
_HEADER_WORD = re.compile(
    r"(?i)\s*(ticker|symbol|date|datetime|timestamp|published(.?(at|utc|et))?|headline|title|name|company|open|close"
    r"|adj.close|label|price)\s*"
)
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)


def usual_names_in(row: Sequence[str]) -> int:
    return sum(bool(_HEADER_WORD.fullmatch(cell)) for cell in row)


def find_layout(sample: str) -> tuple[str, list[str], int]:
    """The separator, the column names and the number of lines up to the end of the header."""
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
        numbered = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
        rows = [row for row, _ in numbered]
        names, stop = find_header(rows)
        fitting = sum(len(row) == len(names) > 1 for row in rows)
        candidates.append(((usual_names_in(names), fitting), separator, names, numbered[stop - 1][1]))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def find_header(rows: Rows) -> tuple[list[str], int]:
    """The column names, below any title, and the position of the first row of data."""
    start = _header_row(rows)
    for top in range(max(start - 1, 0), start + 1):
        if _has_two_levels(rows[top : top + 2]):
            return _two_level_header(rows, top)
    names, below = [cell.strip() for cell in rows[start]], [row for row in rows[start + 1 :] if any(row)]
    if below and all(list(row[len(names) :]) == [""] for row in below):
        names.append("")  # the rows end with a separator and the header does not
    return unique_names(names), start + 1


def unique_names(names: Iterable[str]) -> list[str]:
    """A blank name becomes `column_N`, and a repeated one `name (2)`."""
    unique: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for position, name in enumerate(names, 1):
        free = stem = literal_name(name) or f"column_{position}"
        while free in unique:
            copies[stem] += 1
            free = f"{stem} ({copies[stem] + 1})"
        unique[free] = None
    return list(unique)


def literal_name(name: str) -> str:
    """Polars takes the names `*` and `^...$` for patterns, so inside newsvane they end in a space."""
    return f"{name} " if _PATTERN.fullmatch(name) else name


def given_name(name: str) -> str:
    """Undo `literal_name`."""
    return name[:-1] if name.endswith(" ") and _PATTERN.fullmatch(name[:-1]) else name


def renamed(frame: pl.DataFrame, spelling: Callable[[str], str]) -> pl.DataFrame:
    """Like `DataFrame.rename`, which would itself read a name as a pattern."""
    copy = frame.clone()
    copy.columns = [spelling(name) for name in frame.columns]
    return copy


def _header_row(rows: Rows) -> int:
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise ValueError("the file is empty.")
    width = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count).most_common(1)[0][0]
    wide = [at for at, count in enumerate(filled) if 2 * count > max(filled) and len(rows[at]) >= width]
    known = [usual_names_in(row) for row in rows[:12]]
    # One usual name marks a header only at the very top; lower down it may be a word in the data.
    named = [at for at, count in enumerate(known) if count > 1 or (count and at == 0 and filled[at] > 1)]
    if named and named[0] == 0 and wide and any(known[at] > known[0] for at in wide[:1] if at < len(known)):
        named = named[1:]  # a line such as "Ticker,AAPL" above the real header
    return next(iter(named or wide), filled.index(max(filled)))


def _has_two_levels(pair: Rows) -> bool:
    """yfinance writes a row of fields and a row of tickers, in either order."""
    if len(pair) < 2 or len(pair[0]) != len(pair[1]) or not (any(pair[0][1:]) and any(pair[1][1:])):
        return False
    cells = [*pair[0], *pair[1]]
    holds_data = any(re.fullmatch(r"\d[\d.,:/ +\-]*", cell) for cell in cells)
    corners = pair[0][0] in ("", "Ticker", "Price", "Date", "Datetime") and pair[1][0] in ("", "Ticker", "Price")
    return corners and not holds_data and not {"Close", "Adj Close"}.isdisjoint(cells) and "Date" not in pair[1]


def _two_level_header(rows: Rows, top: int) -> tuple[list[str], int]:
    """Names spelled as pandas spells a two-level column. A third row may only name the index."""
    # Excel merges equal neighbours into one cell.
    upper = [next(filter(None, rows[top][at::-1]), "") for at in range(len(rows[top]))]
    names = [str((first, second)) if second else first for first, second in zip(upper, rows[top + 1], strict=True)]
    third = rows[top + 2] if top + 2 < len(rows) else []
    names_index = bool(third) and third[0].isalpha() and not any(third[1:])
    names[0] = third[0] if names_index else "" if rows[top + 1][0] else names[0]
    return unique_names(names), top + 2 + names_index

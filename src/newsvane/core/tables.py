"""A user's table, whose columns are found by their usual names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import FILE_COLUMN, files_in, read_parts, stem_of
from newsvane.core.frames import as_polars
from newsvane.core.headers import literal_name, usual_names_in
from newsvane.core.numbers import MISSING, decimal_mark, parse_numbers
from newsvane.core.reading import Reading

if TYPE_CHECKING:
    import pandas

type Source = str | PathLike[str] | pl.DataFrame | pandas.DataFrame | Table


def column_key(name: str) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


@dataclass(frozen=True)
class Table:
    """Rows as the user gave them, and where they came from."""

    frame: pl.DataFrame
    origin: str
    reading: Reading = Reading()
    first_row: int = 0
    """Position of the first row in the whole input, when this is a part of it."""

    def parts(self, rows: int) -> Iterator[Table]:
        """The table in slices that know their place. There is always at least one."""
        for start in range(0, max(self.frame.height, 1), rows):
            yield replace(self, frame=self.frame.slice(start, rows), first_row=self.first_row + start)

    def find(self, role: str, *usual_names: str) -> str | None:
        """The column that plays a role: the one that the user named, else the first with a usual name."""
        chosen = self.reading.columns.get(role)
        if chosen == "":
            return None
        if chosen is not None and (column := self._named(chosen)):
            return column
        if chosen is not None and self.reading.columns_required:
            raise InputError(f"{self.origin} has no column {chosen!r}. Its columns are: {self._listing()}.")
        names = usual_names if role in usual_names else (role, *usual_names)
        return next(filter(None, map(self._named, names)), None)

    def require(self, role: str, *usual_names: str) -> str:
        """Like `find`, but a missing column is an error."""
        if column := self.find(role, *usual_names):
            return column
        raise InputError(
            f"{self.origin} has no {role} column. Its columns are: {self._listing()}."
            f" Rename one to {role!r}, or give --column {role}=NAME."
        )

    def text(self, column: str | None) -> pl.Expr:
        """A column as trimmed text, null where it is blank or absent."""
        if column is None:
            return pl.lit(None, pl.String)
        values, dtype = pl.nth(self.frame.get_column_index(column)), self.frame.schema[column]
        if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
            values = values.cast(pl.List(pl.String)).list.join(";")
        elif dtype == pl.Duration:  # how databases give a time of day
            values = values.dt.total_nanoseconds().cast(pl.Time)
        elif dtype.is_nested() or isinstance(dtype, pl.Object | pl.BaseExtension):
            raise InputError(f"{self.origin}: column {column!r} holds {dtype} values. Save it as plain text.")
        return values.cast(pl.String).str.strip_chars().replace("", None)

    def texts(self, column: str) -> pl.Series:
        """The values of `text`."""
        return self.frame.select(self.text(column)).to_series()

    def numbers(self, column: str) -> pl.Series:
        """A column as floats, null where it is blank. Anything else that is not a number is an error."""
        values = self.frame[column]
        if values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
            return values.cast(pl.Float64).fill_nan(None)
        text = self.texts(column)
        mark = self.reading.decimal or decimal_mark(text, self.frame)
        if mark is None:
            self.refuse(text.str.contains(","), column, "is the comma a decimal mark? Give --decimal point or comma")
        parsed = parse_numbers(text, mark or "point")
        if parsed.null_count() > text.null_count():
            self.refuse(parsed.is_null() & ~text.str.to_lowercase().is_in(MISSING), column, "this is not a number")
        return parsed

    def refuse(self, bad: pl.Series, column: str, problem: str) -> None:
        """Raise for the first row that is `bad`, naming the file, row, column and value."""
        if bad.any():
            position = int(bad.arg_true()[0])
            cell = self.frame[column].slice(position, 1).to_list()[0]
            value, stop = "" if cell is None else str(cell)[:80], "" if problem.endswith("?") else "."
            place = f"row {self.first_row + position + 1}, column {column!r}, value {value!r}"
            raise InputError(f"{self.origin}, {place}: {problem}{stop}")

    def refuse_other_roles(self, role: str, *usual_names: str) -> None:
        """`--column title=X` would otherwise be ignored, since the role is `headline`."""
        for other in sorted(self.reading.columns.keys() & set(usual_names) - {role}):
            raise InputError(f"There is no role {other!r}. Give --column {role}={self.reading.columns[other]}.")

    def _named(self, name: str) -> str | None:
        if literal_name(name) in self.frame.columns:
            return literal_name(name)
        return next((column for column in self.frame.columns if column_key(column) == column_key(name)), None)

    def _listing(self) -> str:
        return ", ".join(self.frame.columns[:30])


def read_table(source: Source, reading: Reading = Reading()) -> Table:
    """Read a whole file, folder of files or frame. Blank rows are not rows."""
    parts = list(table_parts(source, reading))
    return Table(joined((part.frame for part in parts), parts[0].origin), parts[0].origin, parts[0].reading)


def joined(frames: Iterable[pl.DataFrame], origin: str) -> pl.DataFrame:
    """The parts of one source as one frame, with the columns of them all."""
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{origin}: a column changes its type part-way ({cause}). Save it as text.") from None


def table_parts(source: Source, reading: Reading = Reading()) -> Iterator[Table]:
    """Read a source in parts of bounded size. There is always at least one."""
    if isinstance(source, Table):
        yield source
    elif isinstance(source, str | PathLike):
        path, position, frame = Path(source).expanduser(), 0, None
        for frame in (_folder_frames if path.is_dir() else read_parts)(path, reading.encoding):
            rows = _without_blank_rows(frame)
            yield Table(rows, str(source), reading, position)
            position += rows.height
        if frame is None:
            raise InputError(f"{source} is empty.")
    else:
        yield Table(as_polars(source), "The data frame", reading)


def _folder_frames(folder: Path, encoding: str) -> Iterator[pl.DataFrame]:
    """Each file's rows, under the first spelling seen of each column name."""
    files = files_in(folder)
    if not files:
        raise InputError(f"{folder} holds no .csv, .tsv, .jsonl, .parquet or .xlsx file. Subfolders are not searched.")
    spellings: dict[str, str] = {}
    first: tuple[Path, list[str]] | None = None
    for file in files:
        for position, frame in enumerate(read_parts(file, encoding)):
            first = first or (file, frame.columns)
            if position == 0 and (differing := _named_otherwise(frame.columns, first[1])):
                raise InputError(
                    f"{file} and {first[0].name} differ in these columns: {', '.join(differing)}."
                    " Give every file of the folder the same header."
                )
            known = {name: spellings.setdefault(column_key(name) or name, name) for name in frame.columns}
            frame = frame.rename({name: known[name] for name in known if known[name] not in known})
            yield with_constants(frame, path_columns(file.relative_to(folder)))


def _named_otherwise(columns: list[str], others: list[str]) -> list[str]:
    """Usual names that two headers seem to spell differently. Joined, each file would be blank in the other's."""
    ours, theirs = ({column_key(name): name for name in names} for names in (columns, others))
    if ours.keys() <= theirs.keys() or ours.keys() >= theirs.keys():
        return []
    return sorted(key for key in ours.keys() ^ theirs.keys() if usual_names_in([(ours | theirs)[key]]))


def path_columns(file: Path) -> dict[str, str | None]:
    """What a path within a folder says: partitions such as `ticker=AAPL`, and the file's name."""
    pairs = (part.split("=", 1) for part in file.parts[:-1])
    said = {name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, value in pairs}
    return said | {FILE_COLUMN: stem_of(file)}


def with_constants(frame: pl.DataFrame, values: dict[str, str | None]) -> pl.DataFrame:
    """Add those of some constant columns that the frame lacks."""
    return frame.with_columns(pl.lit(values[name], pl.String).alias(name) for name in values if name not in frame)


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    blank = [
        pl.nth(at).str.strip_chars().fill_null("") == "" if dtype == pl.String else pl.nth(at).is_null()
        for at, (name, dtype) in enumerate(frame.schema.items())
        if name != FILE_COLUMN
    ]
    return frame.filter(~pl.all_horizontal(blank)) if blank and frame.select(blank[0].any()).item() else frame

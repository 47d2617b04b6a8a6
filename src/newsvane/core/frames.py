"""Takes a user's Polars or pandas frame as a Polars frame with plain, distinct column names."""

from contextlib import suppress
from typing import Any

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.formats import has_fixed_offset
from newsvane.core.headers import literal_name, renamed, unique_names


def as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return renamed(frame.collect() if isinstance(frame, pl.LazyFrame) else frame, literal_name)
    if not hasattr(frame, "reset_index"):
        raise InputError(f"Expected a path or a Polars or pandas frame, not {type(frame).__name__}.")
    frame = _with_index_as_columns(frame.to_frame() if frame.ndim == 1 else frame)
    # A two-level column whose second level is blank is the former index.
    names = unique_names(str(name[0] if isinstance(name, tuple) and not name[-1] else name) for name in frame.columns)
    return pl.DataFrame({name: _as_series(column) for name, (_, column) in zip(names, frame.items(), strict=True)})


def _with_index_as_columns(frame: Any) -> Any:
    """An index that only numbers the rows is left out, and so is a level that is also a column."""
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    kinds = [level.dtype.kind for level in levels]
    names = [level.name or ("date" if kind == "M" else None) for level, kind in zip(levels, kinds, strict=True)]
    if sorted(kinds) == ["M", "O"]:  # `concat` and `stack` leave the level of tickers unnamed
        names = [name or "asset" for name in names]
    unwanted = [at for at, name in enumerate(names) if (name in frame.columns if name else kinds[at] in "iu")]
    return frame if len(unwanted) == len(levels) else frame.rename_axis(names).droplevel(unwanted).reset_index()


def _as_series(column: Any) -> pl.Series:
    """A pandas column, as text where one type would not hold it faithfully."""
    from pandas.api.types import infer_dtype

    # Arrow would read loose datetimes that have no zone as UTC, and a period as a count.
    if infer_dtype(column) not in ("datetime", "period", "interval") and not has_fixed_offset(column.dtype):
        with suppress(ValueError, TypeError, OverflowError, NotImplementedError):
            return pl.Series(column)
    return pl.Series(column.astype("string"))

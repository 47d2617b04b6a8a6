"""How commands hand over their results."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    import polars as pl


def finish(failures: object) -> NoReturn:
    """Exit 1 if anything failed. The outputs are written by then."""
    raise typer.Exit(1 if failures else 0)


def deliver(rows: pl.DataFrame, out: Path | None) -> None:
    """Write the rows to `out`, or as CSV to standard output."""
    from newsvane.core.export import as_csv, write_table

    if out:
        write_table(rows, out)
    else:
        sys.stdout.write(as_csv(rows))

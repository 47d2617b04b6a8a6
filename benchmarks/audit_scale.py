"""The audit on cmin and on ten copies of it laid end to end in time, with a signal column so that no model runs."""

import shutil
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.audit import audited
from benchmarks.harness import main

COPY_LENGTH = timedelta(weeks=209)


def write_copies(cmin: Path, copies: int, folder: Path) -> None:
    for name, column in (("headlines", "published_utc"), ("prices", "date")):
        rows = pl.read_csv(cmin / f"{name}.csv.gz", try_parse_dates=True)
        rows = rows.filter(pl.col(column).dt.year().is_between(2018, 2021))
        rows = pl.concat(rows.with_columns(pl.col(column) - copy * COPY_LENGTH) for copy in range(copies))
        if name == "headlines":
            rows = rows.with_columns(call=np.random.default_rng(0).choice([-1, 0, 0, 0, 1], rows.height))
        rows.write_parquet(folder / f"{name}.parquet")
    shutil.copyfile(cmin / "universe.csv", folder / "universe.csv")


def run(shared: Path) -> dict[str, Any]:
    figures = {}
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            write_copies(shared / "data/cmin", copies, Path(folder))
            result, usage = audited(Path(folder), "--signal", "call")
        figures[f"{copies}x"] = {"rows": result["rows"]["read"], **usage}
    return figures


if __name__ == "__main__":
    main(run)

"""Time and peak memory of each data command and its Python function, from a small file to ten times cmin.

`python -m benchmarks.commands [SIZE]... [CASE]... [cli|python]` runs only those named.
"""

import shlex
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import harness

SIZES = {"small": 0.02, "1x": 1, "10x": 10}
COPY_LENGTH = timedelta(weeks=209)
# A different last word makes every copy's headlines new to the labeler.
ENDINGS = ("", " Monday", " Tuesday", " Wednesday", " Thursday", " Friday", " Today", " Now", " Here", " Again")

_FILES = "headlines.csv --prices prices.csv --universe universe.csv --out result"
_ARGUMENTS = "'headlines.csv', 'prices.csv', universe='universe.csv', out='result'"
# In order: the project's cases build on one another.
CASES = {
    "label": (
        "label headlines.csv --universe universe.csv --out labels.csv",
        "label_file('headlines.csv', 'labels.csv', universe='universe.csv')",
    ),
    # A two-word lexicon costs next to nothing, which shows the cost of everything around the model.
    "label-words": (
        "label headlines.csv --universe universe.csv --out labels.csv --labeler lexicon:words.csv",
        "label_file('headlines.csv', 'labels.csv', universe='universe.csv', labeler='lexicon:words.csv')",
    ),
    "audit": (f"audit {_FILES}", f"audit({_ARGUMENTS})"),
    "audit-signal": (f"audit {_FILES} --signal call", f"audit({_ARGUMENTS}, signal='call')"),
    "compare": (
        "compare headlines.csv --labels call --reference other_call",
        "compare('headlines.csv', labels='call', reference='other_call')",
    ),
    "lexicon": (f"lexicon {_FILES} --alone", f"lexicon({_ARGUMENTS}, alone=True)"),
    "topics": (f"topics {_FILES} --min-topics 5 --max-topics 5", f"topics({_ARGUMENTS}, min_topics=5, max_topics=5)"),
    "init": ("init --universe universe.csv", "Project.init(universe='universe.csv')"),
    "import": ("import headlines headlines.csv", "Project().import_('headlines', 'headlines.csv')"),
    "import-prices": ("import prices prices.csv", "Project().import_('prices', 'prices.csv')"),
    "run": ("run --offline", "Project().run(offline=True)"),
    "rerun": ("run --offline", "Project().run(offline=True)"),
    "status": ("status", "Project().status()"),
    "sql": ("sql 'select count(*) from articles'", "Project().sql('select count(*) from articles')"),
    "export": ("export labels --out stored.parquet", "Project().export('labels', 'stored.parquet')"),
    "audit-project": ("audit --out result", "Project().audit('result')"),
}


def write_copies(cmin: Path, copies: float, folder: Path) -> None:
    """cmin laid end to end in time or, for a fraction, that share of its headlines."""
    rng = np.random.default_rng(0)
    shutil.copyfile(cmin / "universe.csv", folder / "universe.csv")
    (folder / "words.csv").write_text("term,weight\nbeat,1\nmiss,-1\n")
    for name, column in (("prices", "date"), ("headlines", "published_utc")):
        rows = pl.read_csv(cmin / f"{name}.csv.gz", try_parse_dates=True)
        rows = rows.filter(pl.col(column).dt.year().is_between(2018, 2021))
        if copies < 1 and name == "headlines":
            rows = rows.filter(pl.col(column).dt.year() == 2020).sample(round(copies * rows.height), seed=0)
        with (folder / f"{name}.csv").open("wb") as file:
            for copy in range(max(1, int(copies))):
                part = rows.with_columns(pl.col(column) - copy * COPY_LENGTH)
                if name == "headlines":
                    calls = {call: rng.choice([-1, 0, 0, 0, 1], part.height) for call in ("call", "other_call")}
                    part = part.with_columns(pl.col("headline") + ENDINGS[copy], **calls)
                part.write_csv(file, include_header=copy == 0, datetime_format="%Y-%m-%d %H:%M:%S")


def measure(case: str, interface: str, folder: Path) -> dict[str, int | float]:
    command, call = CASES[case]
    options: dict[str, Any] = {"cwd": folder, "env": {"NEWSVANE_CACHE": str(folder / "cache")}}
    if interface == "cli":
        usage = harness.run_command(*shlex.split(command), **options)
    else:
        usage = harness.run_python("-c", f"import newsvane; newsvane.{call}", **options)
    figures = {"seconds": round(usage.seconds, 1), "cpu": round(usage.cpu_seconds, 1), "mb": round(usage.peak_mb)}
    print(folder.name, interface, case, figures, file=sys.stderr, flush=True)
    return figures


def run(shared: Path) -> dict[str, Any]:
    sizes, cases, interfaces = (
        [name for name in choices if name in sys.argv] or list(choices) for choices in (SIZES, CASES, ("cli", "python"))
    )
    figures: dict[str, Any] = {"--help": min(harness.run_command("--help").seconds for _ in range(5))}
    for size in sizes:
        for interface in interfaces:
            with tempfile.TemporaryDirectory(prefix=f"{size}-") as name:
                # Built in another process: on Linux a child's peak memory starts from its parent's.
                code = f"from benchmarks.commands import *; write_copies(Path({str(shared)!r}) / 'data/cmin', "
                harness.run_python("-c", f"{code}{SIZES[size]}, Path({name!r}))")
                figures[f"{size} {interface}"] = {case: measure(case, interface, Path(name)) for case in cases}
    return figures


if __name__ == "__main__":
    harness.main(run)

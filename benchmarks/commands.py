"""Time and peak memory of each data command and its Python function, from a small file to ten times cmin.

`python -m benchmarks.commands [SIZE]... [CASE]... [cli|python]` runs only those named.
"""

import hashlib
import shlex
import shutil
import sys
import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import harness

SIZES = {"small": 0.02, "1x": 1, "10x": 10}
HALF_THE_PARTS = 2.2  # of one copy
COPY_LENGTH = timedelta(weeks=209)
# A different last word makes every copy's headlines new to the labeler.
ENDINGS = ("", " Monday", " Tuesday", " Wednesday", " Thursday", " Friday", " Today", " Now", " Here", " Again")

# A two-word lexicon costs next to nothing, so the cases that use it show the cost of everything around the model.
WORDS = "lexicon:words.csv"
_LABEL = "label headlines.csv --universe universe.csv --out labels.csv"
_LABEL_CALL = "label_file('headlines.csv', 'labels.csv', universe='universe.csv'"
_FILES = "headlines.csv --prices prices.csv --universe universe.csv"
_ARGUMENTS = "'headlines.csv', 'prices.csv', universe='universe.csv'"
_LABEL_WORDS = (f"{_LABEL} --labeler {WORDS}", f"{_LABEL_CALL}, labeler='{WORDS}')")
_RUN_WORDS = (f"run --offline --labeler {WORDS}", f"Project().run(offline=True, labelers=['{WORDS}'])")
# In order: the project's cases build on one another.
CASES = {
    "label": (_LABEL, f"{_LABEL_CALL})"),
    "label-killed": (_LABEL, f"{_LABEL_CALL})"),
    "label-words": _LABEL_WORDS,
    "label-words-killed": _LABEL_WORDS,
    "audit": (f"audit {_FILES} --out result", f"audit({_ARGUMENTS}, out='result')"),
    "audit-words": (
        f"audit {_FILES} --out result --labeler {WORDS}",
        f"audit({_ARGUMENTS}, out='result', labeler='{WORDS}')",
    ),
    "audit-signal": (f"audit {_FILES} --out result --signal call", f"audit({_ARGUMENTS}, out='result', signal='call')"),
    "sweep": (
        f"trial sweep {_FILES} --signal call --signal other_call --ledger sweeps.jsonl",
        f"sweep({_ARGUMENTS}, signal=['call', 'other_call'], ledger='sweeps.jsonl')",
    ),
    "compare": (
        "compare headlines.csv --labels call --reference other_call",
        "compare('headlines.csv', labels='call', reference='other_call')",
    ),
    # Until its first question, which finds nobody to answer.
    "annotate": (
        "annotate headlines.csv --universe universe.csv --out sample.csv",
        "annotate('headlines.csv', 'sample.csv', universe='universe.csv')",
    ),
    "lexicon": (f"lexicon {_FILES} --out result --alone", f"lexicon({_ARGUMENTS}, out='result', alone=True)"),
    "topics": (
        f"topics {_FILES} --out result --min-topics 5 --max-topics 5",
        f"topics({_ARGUMENTS}, out='result', min_topics=5, max_topics=5)",
    ),
    "insiders": (
        "insiders trades.csv --prices prices.csv --headlines headlines.csv --signal call",
        "insiders('trades.csv', 'prices.csv', 'headlines.csv', signal='call')",
    ),
    "reaction-targets": (
        f"train reaction {_FILES} --out result --targets-only --labeler {WORDS}",
        "train_reaction('headlines.csv', prices='prices.csv', universe='universe.csv', out='result',"
        f" targets_only=True, labeler='{WORDS}')",
    ),
    # These read no headlines, so size does not matter to them.
    "demo": ("demo --out demo", "demo('demo')"),
    "leakage": ("leakage", "leakage()"),
    "trial-start": (
        "trial start call other_call --ledger trials.jsonl",
        "start_trial('call', 'other_call', ledger='trials.jsonl')",
    ),
    "claim-list": ("claim list --ledger trials.jsonl", "list_claims(ledger='trials.jsonl')"),
    "init": ("init --universe universe.csv", "Project.init(universe='universe.csv')"),
    "import": ("import headlines headlines.csv", "Project().import_('headlines', 'headlines.csv')"),
    "import-prices": ("import prices prices.csv", "Project().import_('prices', 'prices.csv')"),
    "run-words": _RUN_WORDS,
    "rerun": _RUN_WORDS,
    "brief": ("brief", "Project().brief()"),
    "status": ("status", "Project().status()"),
    "sql": ("sql 'select count(*) from articles'", "Project().sql('select count(*) from articles')"),
    "export": ("export labels --out stored.parquet", "Project().export('labels', 'stored.parquet')"),
    "export-headlines": ("export headlines --out stored.parquet", "Project().export('headlines', 'stored.parquet')"),
    "audit-project": ("audit --out result", "Project().audit('result')"),
    "run": ("run --offline", "Project().run(offline=True)"),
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
    days = pl.read_csv(folder / "prices.csv").sample(fraction=0.1 * min(copies, 1), seed=0)
    codes = rng.choice(["P", "S"], days.height)
    days.select("ticker", filed="date", price="close", code=codes, shares=1_000).write_csv(folder / "trades.csv")


def measure(case: str, interface: str, folder: Path, copies: float) -> dict[str, Any]:
    """A `-killed` case is killed about half-way and run again. Its times are those of both runs together."""
    command, call = CASES[case]
    arguments = (
        ["-m", "newsvane", *shlex.split(command)] if interface == "cli" else ["-c", f"import newsvane; newsvane.{call}"]
    )
    execute = partial(harness.run_python, *arguments, cwd=folder, env={"NEWSVANE_CACHE": str(folder / "cache")})
    if case == "run":  # from the import, whatever other cases have gated and labelled
        for table in ("mentions", "labels", "runs"):
            shutil.rmtree(folder / "store" / table, ignore_errors=True)
    usages = []
    if case.endswith("-killed"):
        parts = folder / ".labels.csv.parts"
        usages.append(execute(kill_when=lambda: len(list(parts.glob("[!.]*.parquet"))) >= HALF_THE_PARTS * copies))
    usages.append(execute())
    figures: dict[str, Any] = {
        "seconds": round(sum(usage.seconds for usage in usages), 1),
        "cpu": round(sum(usage.cpu_seconds for usage in usages), 1),
        "mb": round(max(usage.peak_mb for usage in usages)),
    }
    if len(usages) > 1:
        figures["cpu_before_the_kill"] = round(usages[0].cpu_seconds, 1)
    if case.startswith("label"):
        with (folder / "labels.csv").open("rb") as labels:
            figures["sha256"] = hashlib.file_digest(labels, "sha256").hexdigest()[:12]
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
                # A small file is one part, and so has nothing to resume.
                figures[f"{size} {interface}"] = {
                    case: measure(case, interface, Path(name), SIZES[size])
                    for case in cases
                    if size != "small" or not case.endswith("-killed")
                }
    return figures


if __name__ == "__main__":
    harness.main(run)

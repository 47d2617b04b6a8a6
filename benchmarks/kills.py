"""`kill -9` at 50 random points of a run, each followed by a second run."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks import harness
from tests.support.kills import kill_trial


def run(shared: Path) -> dict[str, Any]:
    # A few more than 50, since a late kill can find the run already over.
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = kill_trial(Path(scratch), kills=56, tickers=160, labeler="impact")
    landed = [outcome for outcome in outcomes if outcome["landed"]]
    return {
        "kills": len(landed),
        "same_tables_as_undisturbed": sum(outcome["same"] for outcome in landed),
        "distinct_points_among_the_commits": len({(outcome["night"], outcome["commits"]) for outcome in landed}),
    }


if __name__ == "__main__":
    harness.main(run)

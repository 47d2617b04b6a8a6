"""`kill -9` at 50 random points of a run, each followed by a second run."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks import harness
from tests.support.kills import kill_trial


def run(shared: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = kill_trial(Path(scratch), kills=50, tickers=160, labeler="impact")
    return {
        "kills": len(outcomes),
        "unlike_an_undisturbed_run": [outcome for outcome in outcomes if outcome["exit"] or outcome["differing"]],
        "distinct_points_among_the_commits": len({(outcome["night"], outcome["commits"]) for outcome in outcomes}),
    }


if __name__ == "__main__":
    harness.main(run)

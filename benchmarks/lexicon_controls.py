"""The lexicon's verdicts in simulated markets where the truth is known."""

from pathlib import Path
from statistics import mean
from typing import Any

import newsvane
from benchmarks import harness
from tests.support.word_markets import PLANTED, market

MARKETS = {
    "planted phrase": (10, {"planted": True}),
    "pure noise": (40, {}),
    "some companies do well": (20, {"drift": 0.005}),
}


def run(shared: Path) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, (runs, settings) in MARKETS.items():
        markets = [market(seed, **settings) for seed in range(runs)]
        figures[name] = {"runs": runs, "defaults": _summary(markets, as_published=False)}
        if "drift" in settings:
            figures[name]["as published"] = _summary(markets, as_published=True)
    return figures


def _summary(markets: list[Any], as_published: bool) -> dict[str, float]:
    studies = [
        newsvane.lexicon(one.headlines, one.prices, universe=one.universe, alone=True, as_published=as_published)
        for one in markets
    ]
    forward = [study.scorers["lexicon"].periods["forward"].edge for study in studies]
    return {
        "verdict_edge": sum(study.verdict == "edge" for study in studies),
        "forward_interval_above_zero": sum(edge.side == 1 for edge in forward),
        "mean_forward_edge": mean(edge.estimate for edge in forward),
        "planted_on_top": sum(study.entries["term"][0] == PLANTED for study in studies),
        "mean_name_share": mean(study.name_share for study in studies),
    }


if __name__ == "__main__":
    harness.main(run)

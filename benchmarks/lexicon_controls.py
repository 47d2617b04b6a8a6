"""The lexicon's verdicts in simulated markets where the truth is known."""

from pathlib import Path
from statistics import mean
from typing import Any

import newsvane
from benchmarks import harness
from tests.support.word_markets import PLANTED, market

_EVENINGS = {"after_close": True, "dates_only": True}
MARKETS = {
    "planted phrase": (10, {"planted": True}),
    "pure noise": (40, {}),
    "some companies do well": (20, {"drift": 0.005}),
    "evening news, dates only": (20, _EVENINGS),
    "evening news, dates only, no opens": (20, _EVENINGS | {"opens": False}),
    "planted phrase, dates only": (10, {"planted": True, "dates_only": True}),
    "planted phrase, dates only, no opens": (10, {"planted": True, "dates_only": True, "opens": False}),
}


def run(shared: Path) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, (runs, settings) in MARKETS.items():
        markets = [market(seed, **settings) for seed in range(runs)]
        figures[name] = {"runs": runs, "defaults": _summary(markets, as_published=False)}
        if "drift" in settings or name == "evening news, dates only":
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
        "planted_on_top_as_dated": sum(study.as_dated.strongest[0] == PLANTED for study in studies if study.as_dated),
        "mean_name_share": mean(study.name_share for study in studies),
    }


if __name__ == "__main__":
    harness.main(run)

"""The lexicon and topic study on cmin: both recipes' results, and its speed against the paper's stack."""

import json
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks import harness
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.core.universe import read_universe
from newsvane.returns.daily import daily_returns
from newsvane.studies.text.coherence import Coherence
from newsvane.studies.text.documents import prepare_documents
from newsvane.studies.text.recipe import Recipe
from newsvane.studies.text.screening import screen_headlines
from newsvane.studies.text.sweep import TOP_TERMS, topic_terms

RECIPES = {"as published": ("--as-published",), "defaults": ()}
# The peer's cost grows about linearly with K, and these two have the same mean as 1 to 15.
PEER_TOPICS = (4, 12)
SWEPT = 15
PEER_PASSES = 10  # scikit-learn's default, which the paper keeps; one is timed
_READ_AND_TOKENIZE = """
import sys
from newsvane.core.headlines import read_headlines
from newsvane.labelers.words import split_words
split_words(read_headlines(sys.argv[1], need_times=True)["headline"])
"""


def run(shared: Path) -> dict[str, Any]:
    studies = {name: whole_study(shared, flags) for name, flags in RECIPES.items()}
    stack = peer(shared)
    ours = {row["topics"]: row["coherence"] for row in studies["as published"]["sweep"]}
    return {
        **studies,
        "peer": stack,
        "our_coherence_at_the_peer's_k": {topics: ours[topics] for topics in PEER_TOPICS},
        "times_as_fast": {name: stack["sweep_seconds"] / study["seconds"] for name, study in studies.items()},
        "times_as_fast_as_one_pass": {
            name: stack["one_pass_sweep_seconds"] / study["seconds"] for name, study in studies.items()
        },
        "alone": alone(shared),
    }


def whole_study(shared: Path, flags: tuple[str, ...]) -> dict[str, Any]:
    """The command with every benchmark and the whole sweep, from an empty cache."""
    lists = next((shared / "data" / "loughran-mcdonald").glob("*.xlsx"))
    usage, study = _command(shared, *flags, "--loughran-mcdonald", lists)
    edges = {
        name: {"verdict": scorer["verdict"], "forward_ks": scorer["periods"]["forward"]["ks"]}
        | {
            period: [round(100 * result["edge"][key], 1) for key in ("estimate", "low", "high")]
            for period, result in scorer["periods"].items()
        }
        for name, scorer in study["scorers"].items()
    }
    topics = study["topics"]
    return {
        **vars(usage),
        "edge_points": edges,
        **{key: study[key] for key in ("rows", "periods", "settings", "entries", "name_share", "warnings")},
        **{key: topics[key] for key in ("chosen", "coherence", "tied", "sweep")},
        "largest_topic": max(topic["shares"]["train"] for topic in topics["topics"]),
    }


def alone(shared: Path) -> dict[str, float]:
    """`--alone`, page and grid included, against a process that only reads and tokenizes the file."""
    reading = harness.run_python("-c", _READ_AND_TOKENIZE, shared / "data" / "cmin" / "headlines.csv.gz").seconds
    ratios = {name: _command(shared, *flags, "--alone")[0].seconds / reading for name, flags in RECIPES.items()}
    return {"read_and_tokenize_seconds": reading, **ratios}


def peer(shared: Path) -> dict[str, Any]:
    """scikit-learn's online LDA and gensim's c_v on the published recipe's training documents. Tokenizing is free."""
    from sklearn.decomposition import LatentDirichletAllocation

    cmin = shared / "data" / "cmin"
    universe, recipe = read_universe(cmin / "universe.csv"), Recipe(as_published=True)
    screened = screen_headlines(read_headlines(cmin / "headlines.csv.gz", need_times=True), universe, recipe)
    documents = prepare_documents(screened, universe, daily_returns(read_prices(cmin / "prices.csv.gz")), recipe)
    corpus, train = documents.corpus, documents.periods["train"]
    terms = topic_terms(corpus, train)
    counts = corpus.bag[train.rows][:, terms].astype(np.float64)
    sequence, starts = corpus.sequence(np.arange(train.start, train.stop))
    spelling = corpus.spell(np.arange(corpus.size)).to_numpy()
    texts = [spelling[sequence[start:stop]].tolist() for start, stop in pairwise(starts)]
    ours = Coherence(sequence, starts)
    fits = {}
    for topics in PEER_TOPICS:
        began = time.perf_counter()
        model = LatentDirichletAllocation(topics, learning_method="online", random_state=42, max_iter=1).fit(counts)
        top = terms[np.argsort(-model.components_, axis=1)[:, :TOP_TERMS]]
        fitted = time.perf_counter()
        theirs = gensim_coherence(texts, spelling[top].tolist())
        fits[topics] = {
            "pass_seconds": fitted - began,
            **theirs,
            "our_c_v_less_gensim's": ours.score(top) - theirs["coherence"],
        }
    one_pass, c_v = (mean(fit[key] for fit in fits.values()) for key in ("pass_seconds", "c_v_seconds"))
    return {
        "fits": fits,
        "one_pass_sweep_seconds": SWEPT * (one_pass + c_v),
        "sweep_seconds": SWEPT * (PEER_PASSES * one_pass + c_v),
    }


def gensim_coherence(texts: list[list[str]], topics: list[list[str]]) -> dict[str, float]:
    command = [sys.executable, "-m", "uv", "run", "--quiet", "--script", Path(__file__).with_name("gensim_peer.py")]
    given = json.dumps({"texts": texts, "topics": topics})
    return json.loads(subprocess.check_output(command, input=given, text=True))


def _command(shared: Path, *flags: object) -> tuple[harness.Usage, dict[str, Any]]:
    cmin = shared / "data" / "cmin"
    files = (cmin / "headlines.csv.gz", "--prices", cmin / "prices.csv.gz", "--universe", cmin / "universe.csv")
    with tempfile.TemporaryDirectory() as folder:
        usage = harness.run_command("lexicon", *files, "--out", folder, *flags, env={"NEWSVANE_CACHE": folder})
        return usage, json.loads(Path(folder, "lexicon.json").read_text())


if __name__ == "__main__":
    harness.main(run)

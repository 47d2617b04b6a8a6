"""The real pipeline on a simulated market, where the right answer is known."""

from dataclasses import replace
from pathlib import Path

from newsvane.api.auditing import Location, audit
from newsvane.core.errors import InputError
from newsvane.core.export import write_text
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.core.universe import read_universe
from newsvane.gate.relevance import run_gate
from newsvane.gate.repeats import mark_repeats
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.pipeline import label_mentions
from newsvane.reports.audit import Audit
from newsvane.reports.brief import Edition, build_brief, write_brief
from newsvane.studies.simulation import Scenario, simulate

SCENARIO = Scenario(days=120, tickers=40, same=0.02)
_TRUTH = (
    "Simulated data. Every company, headline and price is invented. Prices were made to react as news breaks "
    "and never afterwards, so the audit should say “coincides”."
)
_MARKER = "SIMULATED.txt"


def demo(out: Location = "newsvane-demo") -> Audit:
    """Simulate a market with a same-day effect, then write its files, its audit and a brief to `out`."""
    folder = Path(out)
    data = folder / "simulated"
    if data.exists() and not (data / _MARKER).exists():
        raise InputError(f"{data} holds files that the demo did not make. Give another folder with --out.")
    write_text(f"{_TRUTH}\n", data / _MARKER)
    simulate(SCENARIO).write(data)
    headlines, prices, universe = (data / f"{name}.csv" for name in ("headlines", "prices", "universe"))
    result = replace(audit(headlines, prices, universe=universe, project=data), simulated=_TRUTH)
    result.write(folder)
    companies = read_universe(universe)
    mentions = mark_repeats(run_gate(read_headlines(headlines), companies))
    labelled = mentions.hstack(label_mentions(mentions, make_labeler("impact", {})))
    write_brief(build_brief(labelled, read_prices(prices), companies, Edition(notes=(_TRUTH,))), folder / "brief")
    return result

"""An audit's verdicts and cautions in plain words."""

import math
import textwrap
from collections.abc import Iterator

from newsvane.core.text import some
from newsvane.evidence.battery import Findings, SignalAudit
from newsvane.evidence.funnel import FAILED
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.quality import PriceChecks
from newsvane.evidence.trials import Standing
from newsvane.reports.pages import basis_points, count, percent
from newsvane.returns.checks import OPENS_ARE_CLOSES, OPENS_REBASED
from newsvane.returns.daily import CLOSED, FILLED, HORIZONS, MARKET_TICKER

_LOW_COVERAGE = 0.9
_BENCHMARK_GAP = 0.05
_CLOSED_SHARE = 0.05  # above the holidays in a table of all weekdays
_WIDTH = 100

_HEADLINES = {
    "insufficient": "There is too little data to judge this signal.",
    "predicts": "This signal predicts returns.",
    "coincides": "The news and the price move arrive together.",
    "follows": "The news follows the price move.",
    "nothing": "No link between this signal and returns shows.",
}
HORIZON_NAMES = {
    "previous": "Day before",
    "same": "Same day",
    "next": "Next day",
    "second": "Second day",
    "tradable": "First tradable session",
}


def interval(estimate: Estimate) -> str:
    """`+12.3 bp [+4.0, +20.6]`."""
    if math.isnan(estimate.estimate):
        return "undefined"
    return f"{basis_points(estimate.estimate)} bp [{basis_points(estimate.low)}, {basis_points(estimate.high)}]"


def size(value: float) -> str:
    return f"{basis_points(abs(value)).lstrip('+')} bp"


def headline(signal: SignalAudit) -> str:
    if signal.verdict == "predicts" and signal.test.direction < 0:
        return "This signal predicts returns, in reverse."
    if signal.verdict == "coincides" and signal.spread("same").side < 0:
        return "The news and the price move arrive together, in opposite directions."
    if signal.verdict == "nothing" and signal.spread("next").side:
        return "This signal shows nothing that could be traded."
    return _HEADLINES[signal.verdict]


def explanation(signal: SignalAudit) -> str:
    """What decided the verdict, and what the sample could have missed."""
    test = signal.test
    when = "in the first session that one could trade" if test.horizon == "tradable" else f"at “{test.horizon}”"
    if signal.verdict == "insufficient":
        hint = " A one-signed score is centred on each day's median; --neutral sets a fixed centre." * signal.centred
        return f"In this sample, {test.reason}.{hint} {_reach(signal)}"
    if signal.verdict == "predicts":
        return (
            f"{_gap(test.spread)} {when}, and {size(test.timing.estimate)} remains once each ticker's own drift is "
            f"removed. A round-trip cost of {size(signal.cost.break_even)} per position erases it. {_reach(signal)}"
        )
    after = f"The spread {when} is {interval(test.spread)}"
    after += (
        ", which does not stand once each ticker's own drift is removed." if test.spread.side else ", within chance."
    )
    before = {
        "coincides": f"{_gap(signal.spread('same'))} on the day of the news. ",
        "follows": f"{_gap(signal.spread('previous'))} on the day before the news, and not on the day itself. ",
    }
    if signal.spread("next").side:
        after += f" The next-day spread, {interval(signal.spread('next'))}, may begin before one could trade."
    return f"{before.get(signal.verdict, '')}{after} {_reach(signal)}"


def _gap(spread: Estimate) -> str:
    verb = "beat" if spread.estimate > 0 else "trailed"
    return f"Stocks with a positive signal {verb} those with a negative one by {size(spread.estimate)}"


def _reach(signal: SignalAudit) -> str:
    if math.isnan(signal.detectable):
        return "No effect of any size could be detected in this sample."
    return f"This sample would catch a tradable effect of {size(signal.detectable)} four times in five."


def cautions(findings: Findings) -> Iterator[str]:
    """Whatever could make a verdict wrong or narrower than it looks."""
    stamps, prices = findings.quality.stamps, findings.quality.prices
    if shift := stamps.suspected_shift:
        risk = "which can fake a prediction" if shift < 0 else "which can hide a prediction"
        yield (
            f"The time zone may be wrong: headlines run about {abs(shift)} hours {'earlier' if shift < 0 else 'later'} "
            f"than a working day in {stamps.zone}, {risk}. Check --timezone."
        )
    yield from _price_cautions(prices)
    for name, signal in findings.signals.items():
        yield from (f"{name}: {caution}" for caution in _signal_cautions(signal, prices))


def _price_cautions(prices: PriceChecks) -> Iterator[str]:
    if (closed := prices.dropped.get(CLOSED, 0)) > _CLOSED_SHARE * prices.read:
        yield (
            f"{percent(closed / prices.read)} of price rows are not on a trading day and are left out. "
            "Check their dates, --date-order and --exchange."
        )
    if filled := prices.dropped.get(FILLED):
        yield f"{count(filled)} price row(s) only copy the day before, as filled gaps do, and are left out."
    if prices.opens_copy_closes:
        yield "Nearly every open equals the previous close, so “tradable” holds the overnight move and can mislead."
    if prices.set_aside:
        yield f"Price checks set aside {count(prices.set_aside)} suspect value(s). Returns that need them are missing."
    for finding in (OPENS_ARE_CLOSES, OPENS_REBASED):
        if tickers := [flag["ticker"] for flag in prices.flags if flag["finding"] == finding]:
            yield f"The opens of {some(tickers)} are not used: {finding}."


def _coverage_cautions(signal: SignalAudit, prices: PriceChecks) -> Iterator[str]:
    horizon = "tradable" if signal.test.horizon == "tradable" else "second"
    coverage, raw_coverage = signal.spread(horizon).coverage, signal.spread(horizon, "raw").coverage
    benchmark = prices.open_benchmark if horizon == "tradable" else prices.benchmark
    source, fix = "the other stocks have", f"Add {MARKET_TICKER} to the prices."
    if prices.benchmark == MARKET_TICKER:
        source = f"the benchmark, {MARKET_TICKER}, has"
        fix = "Extend its prices to the dates of the news, or remove it to measure against the other stocks."
    if prices.benchmark == MARKET_TICKER != benchmark:
        instead = f"is measured against the {benchmark}" if benchmark else "has nothing to be measured against"
        yield f"{MARKET_TICKER} has no opens, so “tradable” {instead}."
        source, fix = "the benchmark has", f"Add {MARKET_TICKER}'s opens to the prices."
    if not signal.spread("same", "raw").coverage:
        yield "no news has prices on two trading days in a row. Are the prices daily?"
    elif signal.test.basis == "raw" and prices.benchmark is None:
        yield "judged on raw returns, since there is no SPY and no other stock to measure against."
    elif signal.test.basis == "raw":
        yield "judged on raw returns, since there is nothing to measure these stocks against on the dates of the news."
    if coverage < _LOW_COVERAGE:
        yield f"only {percent(coverage)} of ticker-days have the return that decides."
    if raw_coverage - coverage > _BENCHMARK_GAP:
        yield f"{percent(raw_coverage - coverage)} of ticker-days are lost because {source} no return that day. {fix}"


def _signal_cautions(signal: SignalAudit, prices: PriceChecks) -> Iterator[str]:
    yield from _coverage_cautions(signal, prices)
    if signal.test.horizon != "tradable":
        yield f"the prices have no opens, so “{signal.test.horizon}” stands in for the tradable session."
    if failed := signal.rows.dropped.get(FAILED):
        yield f"{count(failed)} headlines could not be labelled and are left out."
    if len(signal.versions) > 1:
        yield "the gate, prompt or model changed, so the overall figures mix populations. Read the windows apart."
    if any(each.kind == "cutoff" and each.flag and each.headlines for each in signal.robustness):
        yield f"headlines up to {signal.cutoff} lie inside the model's training period, and are also reported apart."


def standing(trial: Standing) -> str:
    """Where a trial stands, in a sentence."""
    title = f"{trial.trial.challenger} against the champion {trial.trial.champion}"
    note = f" Note: {trial.note}." if trial.note else ""
    if math.isnan(trial.difference):
        return f"{title}: undecided after {trial.days} days.{note}"
    gap = f"the challenger's daily spread differs by {interval(Estimate(trial.difference, trial.low, trial.high))}"
    if trial.winner:
        return f"{title}: {trial.winner} won on {trial.decided_on}; {gap}.{note}"
    wait = f"about {count(trial.days_needed)} more trading days" if trial.days_needed else "more than a century"
    return f"{title}: undecided after {trial.days} days; {gap}. At this size it needs {wait}.{note}"


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def summary(findings: Findings) -> str:
    """The terminal's version of the report's first screen."""
    blocks = [_signal_summary(name, signal) for name, signal in findings.signals.items()]
    notes = [
        f"Rows: {count(findings.rows.read)} read, {count(findings.rows.used)} used.",
        *(f"Claim {each.claim.name}: {each.grade} ({each.reason})." for each in findings.claims),
        *(f"Trial of {standing(each)}" for each in findings.trials),
        *(f"Caution: {caution}" for caution in cautions(findings)),
    ]
    return "\n\n".join([*blocks, "\n".join(wrapped(note, "  ") for note in notes)])


def _signal_summary(name: str, signal: SignalAudit) -> str:
    lines = [f"{name}: {signal.verdict}", wrapped(f"{headline(signal)} {explanation(signal)}"), ""]
    lines.append(f"  {signal.test.basis + ' spread':<14}{'bp':>8}  95% interval")
    for horizon in HORIZONS:
        found = signal.spread(horizon)
        bounds = found.reason or f"[{basis_points(found.low)}, {basis_points(found.high)}]"
        lines.append(f"  {horizon:<14}{basis_points(found.estimate):>8}  {bounds}")
    return "\n".join(lines)

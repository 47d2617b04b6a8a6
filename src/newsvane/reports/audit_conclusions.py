"""The "can claim" and "cannot claim" lists, generated from an audit's results."""

from collections.abc import Iterator
from dataclasses import dataclass

from newsvane.core.text import some
from newsvane.evidence.battery import Findings, SignalAudit
from newsvane.evidence.pairs import WHOLE, Pairing
from newsvane.reports.audit_words import interval, size, standing
from newsvane.reports.pages import count, number, percent


@dataclass(frozen=True)
class _Can:
    text: str


@dataclass(frozen=True)
class _Cannot:
    text: str


_Lines = Iterator[_Can | _Cannot]


def conclusions(findings: Findings) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What the results support, and what they do not."""
    lines = [
        *(line for name, signal in findings.signals.items() for line in _of_signal(name, signal)),
        *(line for pair in findings.pairs if pair.window == WHOLE for line in _of_pair(pair)),
        *_of_ledger(findings),
        *_of_data(findings),
    ]
    can, cannot = (tuple(line.text for line in lines if isinstance(line, kind)) for kind in (_Can, _Cannot))
    return can, cannot


def _of_signal(name: str, signal: SignalAudit) -> _Lines:
    if signal.verdict == "insufficient":
        yield _Cannot(f"Anything about {name} and returns: {signal.test.reason}.")
        return
    yield from _of_prediction(name, signal) if signal.verdict == "predicts" else _of_no_prediction(name, signal)
    for horizon, when in (("same", "on the day of the news"), ("previous", "on the day before the news")):
        claim = f"{name} separates returns {when}: {interval(signal.spread(horizon))}."
        yield _Can(f"{claim} That is not a prediction.") if signal.spread(horizon).side else _Cannot(f"That {claim}")
    yield from _of_slices(name, signal)
    yield from _of_size(name, signal)


def _of_no_prediction(name: str, signal: SignalAudit) -> _Lines:
    test = signal.test
    yield _Cannot(
        f"That {name} predicts returns: the {test.horizon} spread is {interval(test.spread)}, "
        f"and {interval(test.timing)} less ticker drift."
    )
    if signal.detectable > 0:
        yield _Cannot(
            f"That {name} has no tradable effect at all: one under {size(signal.detectable)} could be missed."
        )


def _of_prediction(name: str, signal: SignalAudit) -> _Lines:
    test = signal.test
    side = "in its own direction" if test.direction > 0 else "in reverse"
    yield _Can(f"{name} predicted {test.horizon} returns in this sample, {side}: {interval(test.spread)}.")
    yield _Cannot(f"That {name} pays after costs above {size(signal.cost.break_even)} a round trip, or at any scale.")
    yield _Cannot("That the prediction is not slowly wandering drift, or opening prints pushed toward the news.")
    tests = [each for each in signal.robustness if each.kind != "alignment" and not (each.kind == "gate" and each.flag)]
    others = {each.name: each.verdict for each in tests if each.verdict}
    lost = [name for name, other in others.items() if not other.reason and other.direction != test.direction]
    if lost:
        yield _Cannot(f"That the prediction of {name} holds throughout. It does not show in: {'; '.join(lost)}.")


def _of_slices(name: str, signal: SignalAudit) -> _Lines:
    cells, passed = signal.slices.cells, signal.slices.passed
    if not passed:
        yield _Cannot(f"That {name} works in some slice: none of {len(cells)} cells beats the grid's chance.")
    elif signal.verdict == "predicts":
        yield _Cannot(f"That {name} works only in some slices: {len(passed)} of {len(cells)} pass, as does the whole.")
    else:
        for cell in passed:
            yield _Can(f"In the slice {cell.cell}, {name} has a spread of {interval(cell.spread)}, beyond chance.")
    for each in signal.instability[:1]:
        yield _Cannot(
            f"That {name} suits a particular {each.unit}: {percent(each.flipped)} of their correlations "
            f"changed sign from {each.first} to {each.second}."
        )


def _of_size(name: str, signal: SignalAudit) -> _Lines:
    moves = signal.move_sizes[-1]
    if moves.difference.side > 0:
        yield _Can(
            f"After a call by {name}, the {moves.horizon} move is larger, whichever its direction: "
            f"{number(moves.with_call)} times the stock's usual, against {number(moves.without_call)}."
        )
    else:
        yield _Cannot(f"That a call by {name} foretells a larger move.")


def _of_pair(pair: Pairing) -> _Lines:
    horizon, difference = list(pair.differences.items())[-1]
    gap, missed = interval(difference), pair.swallowed
    if difference.side:
        yield _Can(f"The paired {horizon} spread of {pair.first} less that of {pair.second} is {gap}.")
    else:
        yield _Cannot(f"That {pair.first} or {pair.second} is the better predictor: their difference is {gap}.")
    if missed and missed.low and missed.high and not missed.low <= 1 <= missed.high:
        yield _Can(
            f"{pair.second} calls neutral {number(missed.ratio)} of {pair.first}'s positives for each negative: "
            f"{percent(missed.positive_share)} of the former and {percent(missed.negative_share)} of the latter."
        )


def _of_ledger(findings: Findings) -> _Lines:
    for each in findings.claims:
        text = f"The registered claim “{each.claim.name}”, that {each.claim}: {each.grade}."
        yield _Can(text) if each.grade == "confirmed" else _Cannot(text)
    for trial in findings.trials:
        yield _Can(f"Trial of {standing(trial)}") if trial.winner else _Cannot(f"A winner for {standing(trial)}")


def _of_data(findings: Findings) -> _Lines:
    survivors, tests = findings.quality.survivorship, findings.tests_made
    if survivors.suspected or survivors.unpriced:
        why = (
            f"there are no prices for {some(survivors.unpriced)}" if survivors.unpriced else "none here stopped trading"
        )
        yield _Cannot(f"That any of this holds for companies that failed or were delisted: {why}.")
    if unknown := [name for name, signal in findings.signals.items() if signal.cutoff is None]:
        yield _Cannot(f"That the labels are free of hindsight: no training cutoff is known for {some(unknown)}.")
    yield _Cannot(
        f"Anything from one of the other intervals alone. This report makes {count(tests)} tests, "
        f"so about {count(tests / 20)} would look significant in pure noise."
    )

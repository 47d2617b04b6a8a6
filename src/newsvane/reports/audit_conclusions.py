"""The "can claim" and "cannot claim" lists, generated from an audit's results."""

from collections.abc import Iterator

from newsvane.evidence.battery import Findings, SignalAudit
from newsvane.evidence.pairs import WHOLE, Pairing
from newsvane.reports.audit_words import interval, size, some, standing
from newsvane.reports.pages import count, number, percent

Line = tuple[bool, str]
"""Whether the data supports it, and the claim."""


def conclusions(findings: Findings) -> tuple[tuple[str, ...], tuple[str, ...]]:
    lines = [
        *(line for name, signal in findings.signals.items() for line in _of_signal(name, signal)),
        *(line for pair in findings.pairs if pair.window == WHOLE for line in _of_pair(pair)),
        *_of_ledger(findings),
        *_of_data(findings),
    ]
    return tuple(text for holds, text in lines if holds), tuple(text for holds, text in lines if not holds)


def _of_signal(name: str, signal: SignalAudit) -> Iterator[Line]:
    if signal.verdict == "insufficient":
        yield False, f"Anything about {name} and returns: {signal.test.reason}."
        return
    yield from _of_prediction(name, signal)
    for horizon, when in (("same", "on the day of the news"), ("previous", "on the day before the news")):
        found = signal.spread(horizon)
        if found.side:
            yield True, f"{name} separates returns {when}: {interval(found)}. This cannot be traded."
        else:
            yield False, f"That {name} separates returns {when}: {interval(found)}."
    for cell in signal.slices.passed:
        yield (
            True,
            f"In the slice {cell.cell}, {name} has a spread of {interval(cell.spread)}, beyond the grid's chance.",
        )
    if not signal.slices.passed:
        yield (
            False,
            f"That {name} works in some slice: none of {len(signal.slices.cells)} cells beats the grid's chance.",
        )
    yield from _of_size(name, signal)
    for each in signal.instability[:1]:
        yield (
            False,
            (
                f"That {name} suits a particular {each.unit}: {percent(each.flipped)} of their correlations changed sign "
                f"from {each.first} to {each.second}."
            ),
        )


def _of_prediction(name: str, signal: SignalAudit) -> Iterator[Line]:
    test = signal.test
    if signal.verdict != "predicts":
        yield (
            False,
            f"That {name} predicts returns: the {test.horizon} spread is {interval(test.spread)}, and {interval(test.timing)} less ticker drift.",
        )
        if signal.detectable > 0:
            yield (
                False,
                f"That {name} has no tradable effect at all: one under {size(signal.detectable)} could be missed.",
            )
        return
    side = "in its own direction" if test.direction > 0 else "in reverse"
    yield True, f"{name} predicted {test.horizon} returns in this sample, {side}: {interval(test.spread)}."
    yield False, f"That {name} pays after costs above {size(signal.cost.break_even)} a round trip, or at any scale."
    yield (
        False,
        "That the prediction is not slowly wandering drift, or opening prints pushed toward the news. Both can fool the rule.",
    )
    judged = [each for each in signal.robustness if each.verdict and each.verdict.verdict != "insufficient"]
    if lost := [
        each.name
        for each in judged
        if each.kind != "alignment" and each.verdict and each.verdict.direction != test.direction
    ]:
        yield False, f"That the prediction of {name} holds throughout. It does not show in: {some(lost)}."


def _of_size(name: str, signal: SignalAudit) -> Iterator[Line]:
    moves = signal.move_sizes[-1]
    if moves.difference.side > 0:
        yield (
            True,
            (
                f"After a call by {name}, the {moves.horizon} move is larger, whichever its direction: "
                f"{number(moves.with_call)} times the stock's usual, against {number(moves.without_call)}."
            ),
        )
    else:
        yield False, f"That a call by {name} foretells a larger move."


def _of_pair(pair: Pairing) -> Iterator[Line]:
    horizon, difference = list(pair.differences.items())[-1]
    if difference.side:
        yield (
            True,
            f"On the same rows, the {horizon} spread of {pair.first} less that of {pair.second} is {interval(difference)}.",
        )
    else:
        yield (
            False,
            f"That {pair.first} or {pair.second} is the better predictor: their difference is {interval(difference)}.",
        )
    missed = pair.swallowed
    if missed and missed.low and missed.high and not missed.low <= 1 <= missed.high:
        yield (
            True,
            (
                f"{pair.second} calls neutral {number(missed.ratio)} of {pair.first}'s positives for each negative: "
                f"{percent(missed.positive_share)} of the positives and {percent(missed.negative_share)} of the negatives."
            ),
        )


def _of_ledger(findings: Findings) -> Iterator[Line]:
    for each in findings.claims:
        yield each.grade == "confirmed", f"The registered claim “{each.claim.name}”, that {each.claim}: {each.grade}."
    for trial in findings.trials:
        yield (
            (True, f"Trial of {standing(trial)}")
            if trial.winner
            else (False, f"A winner in the trial of {standing(trial)}")
        )


def _of_data(findings: Findings) -> Iterator[Line]:
    survivors = findings.quality.survivorship
    if survivors.suspected or survivors.unpriced:
        why = (
            f"{len(survivors.unpriced)} tickers with news have no prices"
            if survivors.unpriced
            else "no ticker here stopped trading"
        )
        yield False, f"That any of this holds for companies that failed or were delisted: {why}."
    if unknown := [name for name, signal in findings.signals.items() if signal.cutoff is None]:
        yield (
            False,
            f"That {some(unknown)} could not have learned what followed these headlines: no training cutoff is known.",
        )
    yield (
        False,
        (
            f"Anything from one of the other intervals alone. This report makes {count(findings.tests_made)} tests, "
            f"so about {count(findings.tests_made / 20)} would look significant in pure noise."
        ),
    )

"""Predictions registered before their window, and their grades once it has passed."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Literal, cast

import numpy as np

from newsvane.core.errors import InputError
from newsvane.evidence import ledger as ledgers
from newsvane.evidence.cells import check_cell_name, grid
from newsvane.evidence.intervals import Estimate
from newsvane.evidence.ledger import Entry, Ledger
from newsvane.evidence.measures import MEASURES, estimate_of, rows_for
from newsvane.evidence.signal import Signal
from newsvane.evidence.slices import grade_cells
from newsvane.evidence.statistics import SPREAD
from newsvane.evidence.verdict import shortfall, timing_test
from newsvane.evidence.windows import Window, versions
from newsvane.returns.daily import HORIZONS

Grade = Literal["confirmed", "not reproduced", "too early"]
_SIDES = {"positive": 1, "negative": -1}


@dataclass(frozen=True)
class Claim:
    """That a signal's statistic, in a cell or overall, will lie on one side of zero in a window."""

    name: str
    signal: str
    statistic: str
    horizon: str
    cell: str | None
    direction: str
    start: date
    end: date
    registered: datetime | None = None

    def __str__(self) -> str:
        place = f" in {self.cell}" if self.cell else ""
        subject = f"the {self.horizon} {self.statistic} of {self.signal}{place}"
        return f"{subject} is {self.direction} from {self.start} to {self.end}"


@dataclass(frozen=True)
class GradedClaim:
    claim: Claim
    grade: Grade
    reason: str
    result: Estimate | None = None
    """Withheld while it is too early, so that nobody grades by peeking."""
    mixes_versions: bool = False


def register(ledger: Ledger, claim: Claim) -> Claim:
    """Date the claim and add it to the ledger. Its window must not have begun."""
    for what, value, choices in (
        ("statistic", claim.statistic, MEASURES),
        ("horizon", claim.horizon, HORIZONS),
        ("direction", claim.direction, _SIDES),
    ):
        if value not in choices:
            raise InputError(f"The {what} must be one of {', '.join(choices)}, not {value!r}.")
    if claim.cell:
        check_cell_name(claim.cell)
    window, today = Window(claim.name, claim.start, claim.end), ledgers.now().date()
    if window.start <= today:
        raise InputError(
            f"A claim is a prediction, so its window must start after today, {today}, not on {window.start}. "
            "To look at past dates, use audit --window."
        )
    return _claim(ledger.append("claim", {key: value for key, value in vars(claim).items() if key != "registered"}))


def registered(ledger: Ledger) -> list[Claim]:
    return [_claim(entry) for entry in ledger.entries("claim")]


def _claim(entry: Entry) -> Claim:
    dates: dict[str, Any] = {edge: date.fromisoformat(entry.fields[edge]) for edge in ("start", "end")}
    return Claim(**entry.fields | dates, registered=entry.registered)


def grade(claim: Claim, signal: Signal | None, other: Signal | None, rng: np.random.Generator) -> GradedClaim:
    """Grade on the basis of the verdict. `other` is the second labeler, for a claim about agreement."""
    if signal is None:
        return GradedClaim(claim, "too early", f"{claim.signal} is not among this audit's signals")
    if waiting := _waiting_for(claim, signal):
        return GradedClaim(claim, "too early", waiting)
    part = signal.between(claim.start, claim.end)
    result, failure = _in_cell(claim, part, signal, other, rng) if claim.cell else _overall(claim, part)
    if failure is None and result.side != _SIDES[claim.direction]:
        failure = "the interval lies on the other side of zero" if result.side else "the interval includes zero"
    reason = failure or "the interval excludes zero on the side claimed"
    return GradedClaim(claim, "not reproduced" if failure else "confirmed", reason, result, len(versions(part)) > 1)


def _waiting_for(claim: Claim, signal: Signal) -> str | None:
    sessions = signal.market.calendar.sessions["day"]
    last = int(sessions.search_sorted(claim.end, side="right")) - 1
    needed = last + (1 if claim.horizon == "tradable" else max(HORIZONS[claim.horizon], 0))
    if cast(int, signal.market.returns.frame["session"].max()) < needed:
        return f"the prices do not yet cover the window, which ends on {claim.end}"
    if signal.rows.is_empty() or cast(date, signal.rows["day"].max()) < sessions[max(last, 0)]:
        return f"the headlines do not yet reach {claim.end}"
    return None


def _overall(claim: Claim, part: Signal) -> tuple[Estimate, str | None]:
    sample = rows_for(claim.statistic, part, part.sample(claim.horizon, part.basis).known())
    result = estimate_of(claim.statistic, sample)
    if lacking := shortfall(SPREAD.sums(*sample.rows)):
        return result, f"too little data: {lacking}"
    forward = claim.statistic == "spread" and claim.horizon not in ("previous", "same")
    if forward and result.side and not timing_test(part, claim.horizon).direction:
        return result, "the spread does not stand once ticker drift is removed"
    return result, None


def _in_cell(
    claim: Claim, part: Signal, whole: Signal, other: Signal | None, rng: np.random.Generator
) -> tuple[Estimate, str | None]:
    """A cell was picked from many, so it must also pass the whole grid's test in the new window."""
    cells = grid(part, claim.horizon, other, whole)
    names = [cell.name.casefold() for cell in cells]
    if str(claim.cell).casefold() not in names:
        return Estimate(reason="no rows"), "the cell has no rows in the window"
    at = names.index(str(claim.cell).casefold())
    sample = part.sample(claim.horizon, part.basis)
    inside = rows_for(claim.statistic, part, replace(sample, signal=cells[at].restrict(sample.signal)))
    graded = grade_cells(part, claim.horizon, cells, rng).cells[at]
    return estimate_of(
        claim.statistic, inside
    ), None if graded.passes else f"the cell fails the grid's test: {graded.reason}"

"""Audit a signal: does it predict returns, coincide with them, or follow them?"""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path

from newsvane.api.audit_data import Request, gather
from newsvane.core.calendar import DEFAULT_EXCHANGE
from newsvane.core.errors import InputError
from newsvane.core.export import check_folder
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.core.times import as_date
from newsvane.core.universe import Universe
from newsvane.evidence.battery import Plan, run_battery
from newsvane.evidence.ledger import LEDGER_FILE, Ledger
from newsvane.evidence.windows import named_windows
from newsvane.labelers.protocol import Labelers, listed, name_of
from newsvane.reports.audit import Audit, Input

Location = str | PathLike[str]


def audit(
    source: Source | None = None,
    prices: Source | None = None,
    *,
    universe: Source | Universe | None = None,
    labeler: Labelers = (),
    signal: str | Sequence[str] = (),
    out: Location | None = None,
    neutral: float | None = None,
    windows: Mapping[str, tuple[date | str, date | str]] | Sequence[str] = (),
    cutoff: date | str | None = None,
    row_bootstrap: bool = False,
    ungated: bool = False,
    ledger: Location | None = None,
    project: Location = ".",
    exchange: str = DEFAULT_EXCHANGE,
    seed: int = 0,
    reading: Reading = Reading(),
) -> Audit:
    """Run the whole battery on headlines and daily prices or, with no `source`, on the project in `project`.

    `labeler` reads the headlines (`impact` by default). `signal` takes columns of labels or numbers as given;
    `neutral` is the number that means no view. `windows` maps names to first and last dates. `cutoff` is the last
    training date of signals that declare none. With `out`, `audit.html` and `audit.json` are written there.
    """
    if seed < 0 or (neutral is not None and not math.isfinite(neutral)):
        raise InputError("--seed must be zero or more, and --neutral a finite number.")
    if ledger is not None and not Path(ledger).is_file():
        raise InputError(f"There is no ledger at {ledger}. `newsvane claim add` and `newsvane trial` make one.")
    check_folder(out)
    last_trained = None if cutoff is None else as_date(cutoff, "--cutoff")
    plan = Plan(open_ledger(ledger, project), named_windows(windows), row_bootstrap, seed)
    entries = plan.ledger.entries()
    request = Request(
        source, prices, universe, listed(labeler), listed(signal), neutral, reading, exchange, Path(project), ungated
    )
    data = gather(request)
    offered = [replace(each, cutoff=each.cutoff or last_trained) for each in data.offered]
    findings = run_battery(offered, data.market, plan)
    recorded = [Input("ledger", str(plan.ledger.path), len(entries), entries[-1].digest)] if entries else []
    command = _command(request, plan, last_trained, bool(entries), out)
    result = Audit.of(findings, (*data.inputs, *recorded), command)
    if out is not None:
        result.write(out)
    return result


def open_ledger(ledger: Location | None, project: Location) -> Ledger:
    """The ledger given, else `ledger.jsonl` in the project's or current folder."""
    return Ledger(Path(project) / LEDGER_FILE if ledger is None else Path(ledger))


def _command(request: Request, plan: Plan, cutoff: date | None, has_ledger: bool, out: Location | None) -> str:
    """The command that repeats an audit. A word in capitals stands for a frame, which must be saved first."""

    def place(source: object, stand_in: str) -> object:
        return source if source is None or isinstance(source, str | PathLike) else stand_in

    reading = request.reading
    options: list[tuple[str, object]] = [
        ("--prices", place(request.prices, "PRICES")),
        ("--universe", place(request.universe, "UNIVERSE")),
        *(("--labeler", name_of(each)) for each in request.labelers),
        *(("--signal", name) for name in request.signals),
        ("--neutral", request.neutral),
        *(("--window", f"{window.name}={window.start}:{window.end}") for window in plan.windows),
        ("--cutoff", cutoff),
        ("--ledger", plan.ledger.path if has_ledger else None),
        ("--exchange", None if request.exchange == DEFAULT_EXCHANGE else request.exchange),
        ("--timezone", reading.timezone),
        *(("--column", f"{role}={name}") for role, name in reading.columns.items()),
        ("--date-order", reading.date_order),
        ("--decimal", reading.decimal),
        ("--encoding", None if reading.encoding == Reading().encoding else reading.encoding),
        ("--seed", plan.seed or None),
        ("--out", out),
    ]
    words = ["newsvane", "audit", place(request.source, "HEADLINES")]
    words += [word for option in options if option[1] is not None for word in option]
    words += [
        flag for flag, given in (("--row-bootstrap", plan.row_bootstrap), ("--ungated", request.ungated)) if given
    ]
    return shlex.join(str(word) for word in words if word is not None)

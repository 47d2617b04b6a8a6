"""Decide before the data comes: register claims, sweep prompt variants and start trials. Audits grade them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from newsvane.api.audit_data import Request, gather
from newsvane.api.auditing import Location, open_ledger
from newsvane.core.calendar import DEFAULT_EXCHANGE
from newsvane.core.errors import InputError
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.core.tickers import normalise_ticker
from newsvane.core.times import as_date
from newsvane.core.universe import Universe
from newsvane.evidence import claims, trials
from newsvane.evidence.funnel import FAILED, sift
from newsvane.labelers.protocol import Labeler, listed
from newsvane.reports.audit_words import interval
from newsvane.reports.pages import count, percent, signed

PANEL_SIZE = 8


@dataclass(frozen=True, repr=False)
class Sweep:
    """Variants on the calibration panel, best first."""

    tickers: tuple[str, ...]
    variants: tuple[trials.Variant, ...]
    failed: int

    def __repr__(self) -> str:
        lines = [
            f"{variant.name}: signal-only r {signed(variant.signal_only_correlation.estimate)}, spread "
            f"{interval(variant.spread)}, {percent(variant.directional)} of {count(variant.headlines)} directional"
            for variant in self.variants
        ]
        spent = f"Left out of every later comparison: {', '.join(self.tickers)}."
        return "\n".join([*lines, "These figures are in-sample: they pick a challenger and prove nothing.", spent])


def register_claim(
    name: str,
    *,
    direction: str,
    start: date | str,
    end: date | str,
    signal: str = "impact",
    statistic: str = "spread",
    horizon: str = "tradable",
    cell: str | None = None,
    ledger: Location | None = None,
    project: Location = ".",
) -> claims.Claim:
    """Record a prediction about a window that has not begun. It is dated now and can never be edited."""
    window = as_date(start, "--start"), as_date(end, "--end")
    claim = claims.Claim(name, signal, statistic, horizon, cell, direction, *window)
    return claims.register(open_ledger(ledger, project), claim)


def list_claims(*, ledger: Location | None = None, project: Location = ".") -> list[claims.Claim]:
    """The registered claims, oldest first."""
    return claims.registered(open_ledger(ledger, project))


def start_trial(
    champion: str,
    challenger: str,
    *,
    start: date | str | None = None,
    ledger: Location | None = None,
    project: Location = ".",
) -> trials.Trial:
    """Have every later audit follow two labelers or signals, from `start` or over all their paired days."""
    first_day = None if start is None else as_date(start, "--start")
    return trials.start(open_ledger(ledger, project), champion, challenger, first_day)


def sweep(
    source: Source | None = None,
    prices: Source | None = None,
    *,
    universe: Source | Universe | None = None,
    labeler: Sequence[str | Labeler] = (),
    signal: Sequence[str] = (),
    panel: Sequence[str] = (),
    neutral: float | None = None,
    ledger: Location | None = None,
    project: Location = ".",
    exchange: str = DEFAULT_EXCHANGE,
    reading: Reading = Reading(),
) -> Sweep:
    """Score variants on a few tickers, which the ledger then keeps out of every comparison of labelers.

    Only `panel` is labelled: by default the tickers of earlier sweeps, else the eight with the most news.
    """
    labelers, signals, book = listed(labeler), listed(signal), open_ledger(ledger, project)
    if len(labelers) + len(signals) < 2:
        raise InputError("A sweep compares variants. Give two or more, each with --labeler or --signal.")
    tickers = [normalise_ticker(ticker) for ticker in listed(panel)] or list(trials.spent_tickers(book))

    def choose(rows: pl.Series) -> list[str]:
        ranked = rows.value_counts().sort("count", "ticker", descending=[True, False])["ticker"].to_list()
        tickers[:] = tickers or ranked[: min(PANEL_SIZE, len(ranked) // 2)]
        if absent := sorted(set(tickers) - set(ranked)):
            raise InputError(f"There is no usable news for {', '.join(absent)}. Choose other tickers with --panel.")
        if not tickers or set(tickers) == set(ranked):
            raise InputError("A sweep must leave some tickers for the trial. Choose fewer with --panel.")
        return tickers

    data = gather(
        Request(source, prices, universe, labelers, signals, neutral, reading, exchange, Path(project), None, choose)
    )
    sifted = [sift(candidates, data.market) for candidates in data.offered]
    variants = trials.sweep([each.signal for each in sifted])
    book.append("sweep", {"tickers": sorted(tickers), "variants": [variant.name for variant in variants]})
    return Sweep(tuple(sorted(tickers)), variants, sum(each.funnel.dropped.get(FAILED, 0) for each in sifted))

"""Brings a user's files into the store."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.core.reading import Reading
from newsvane.core.schemas import tally
from newsvane.core.tables import Source, read_table
from newsvane.core.text import some
from newsvane.core.universe import Universe
from newsvane.project.articles import by_period, store_articles
from newsvane.project.filings import import_filings
from newsvane.project.minute_bars import import_minute_bars
from newsvane.project.price_history import joined_prices
from newsvane.project.prices import store_prices
from newsvane.project.store import Store
from newsvane.project.tables import PRICES

IMPORTED = "import"
_KNOWN = "already stored"
_FATES = {"known": "copies of stored rows", "undated": "no date", "unusable": "no headline or no ticker"}
_SEAMS = "Returns are missing where stored prices share no day: {}. Import a file that holds the days on both sides."
_OPTIONAL = {
    "publisher": ("source", "outlet", "provider", "source name"),
    "link": ("url", "article url"),
    "summary": ("description", "teaser", "snippet"),
}


@dataclass(frozen=True)
class Imported:
    """What became of a file's rows."""

    kind: str
    read: int
    added: int
    skipped: dict[str, int]
    """By reason."""
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        skipped = "".join(f", {number:,} skipped ({reason})" for reason, number in self.skipped.items() if number)
        return "\n".join(
            [f"{self.kind}: {self.read:,} read, {self.added:,} added{skipped}", *self.notes, *self.failures]
        )


def import_rows(store: Store, universe: Universe, kind: str, source: Source, reading: Reading) -> Imported:
    kinds = {"headlines": _headlines, "prices": _prices, "filings": _filings, "minute-bars": _minute_bars}
    if (importer := kinds.get(kind.replace("_", "-"))) is None:
        raise InputError(f"Cannot import {kind!r}. Choose from {', '.join(kinds)}.")
    with store.writing():
        return importer(store, universe, source, reading)


def _headlines(store: Store, universe: Universe, source: Source, reading: Reading) -> Imported:
    table = read_table(source, reading)
    rows = universe.with_tickers(read_headlines(table, reading, need_times=True))
    optional = {role: table.text(table.find(role, *names)) for role, names in _OPTIONAL.items()}
    rows = rows.hstack(table.frame.with_columns(**optional).select(*optional)).with_columns(source=pl.lit(IMPORTED))
    origin, fates = table.origin, Counter[str]()
    del table
    for part in by_period(rows):
        fates.update(tally(store_articles(store, part)["fate"]))
    if not fates.keys() & {"new", "known"}:
        raise InputError(f"{origin} has no row with a ticker, a headline and a date, so nothing was imported.")
    notes = []
    if outside := sorted(set(rows["ticker"].drop_nulls().unique()) - set(universe.tickers)):
        notes.append(f"Stored, but not labelled until the universe lists them: {some(outside, 8)}.")
    added = fates.pop("new", 0)
    return Imported("headlines", rows.height, added, {_FATES[fate]: fates[fate] for fate in sorted(fates)}, notes=notes)


def _prices(store: Store, universe: Universe, source: Source, reading: Reading) -> Imported:
    prices = read_prices(source, reading)
    added = store_prices(store, prices.partition_by("ticker"), IMPORTED).height
    stored = store.scan(PRICES).filter(pl.col("ticker").is_in(prices["ticker"].unique().implode()))
    seams = joined_prices(stored).filter(pl.col("adj_close").is_null())
    places = [f"{ticker} after {day}" for ticker, day in seams.select("ticker", "date").iter_rows()]
    notes = [_SEAMS.format(some(places, 3))] if places else []
    return Imported("prices", prices.height, added, {_KNOWN: prices.height - added}, notes=notes)


def _filings(store: Store, universe: Universe, source: Source, reading: Reading) -> Imported:
    result = import_filings(store, source, universe, reading)
    notes = [f"insider trades: {result.trades:,} added"] if result.trades else []
    return Imported("filings", result.read, result.added, result.skipped, result.failed, notes)


def _minute_bars(store: Store, universe: Universe, source: Source, reading: Reading) -> Imported:
    read, added = import_minute_bars(store, source, reading)
    return Imported("minute bars", read, added, {_KNOWN: read - added})

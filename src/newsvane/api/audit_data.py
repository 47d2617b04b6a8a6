"""Gathers what an audit or a sweep needs, from files, from frames or from a project."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from newsvane.api import audit_signals
from newsvane.api.audit_columns import from_column
from newsvane.api.opening import open_project
from newsvane.core.errors import InputError, NewsvaneError
from newsvane.core.formats import files_in
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.core.reading import Reading
from newsvane.core.tables import Source, Table, read_table
from newsvane.core.universe import Universe, read_universe, universe_for
from newsvane.evidence.funnel import Candidates
from newsvane.gate.relevance import run_gate
from newsvane.gate.repeats import mark_repeats
from newsvane.labelers.catalog import SETTINGS_FILE, make_labeler
from newsvane.labelers.protocol import Labeler, name_of
from newsvane.reports.audit import Input
from newsvane.returns.daily import daily_returns
from newsvane.returns.market import Market

if TYPE_CHECKING:
    from newsvane.api.projects import Project

MAX_SIGNALS = 12
_HASHED_AT_ONCE = 200_000
_AUDITED = (
    *("row", "ticker", "name", "headline", "masked", "published", "precision"),
    *("passed", "added", "gate_reason", "gate_version", "repeat_of"),
    *("status", "label", "category", "recap", "fingerprint"),
)


@dataclass(frozen=True)
class Request:
    """Where the data is and which signals to take from it. With no `source`, it is the project's."""

    source: Source | None
    prices: Source | None
    universe: Source | Universe | None
    labelers: Sequence[str | Labeler]
    signals: Sequence[str]
    neutral: float | None
    reading: Reading
    exchange: str
    project: Path
    ungated: bool | None = None
    """Whether to label every row that the gate dropped, some weeks of them (False), or none (None)."""
    choose_tickers: Callable[[pl.Series], Sequence[str]] | None = None
    """Picks the only tickers to label, given the ticker of each usable row."""


@dataclass(frozen=True)
class Data:
    offered: list[Candidates]
    market: Market
    inputs: tuple[Input, ...]


def gather(request: Request) -> Data:
    """Read and check everything before any labelling, which may be slow or cost money."""
    names = [name_of(each) for each in (*request.labelers, *request.signals)]
    if len(set(names)) < len(names) or len(names) > MAX_SIGNALS:
        raise InputError(f"Give each labeler or signal once, and {MAX_SIGNALS} at most, not: {', '.join(names)}.")
    data = _from_project(request) if request.source is None else _from_files(request, request.source)
    return replace(data, offered=audit_signals.share_categories(data.offered))


def _from_files(request: Request, source: Source) -> Data:
    if request.prices is None:
        raise InputError("An audit of a file needs daily prices. Give --prices FILE.")
    labelers = [make_labeler(each) for each in request.labelers or (() if request.signals else ["impact"])]
    table = read_table(source, request.reading)
    headlines = read_headlines(table if labelers else _without_text(table), need_times=True, need_text=bool(labelers))
    tickers = headlines["ticker"].drop_nulls().unique()
    prices = read_prices(request.prices, request.reading, lone_ticker=tickers[0] if len(tickers) == 1 else None)
    columns = [from_column(table, headlines, name, request.neutral) for name in request.signals]
    origin = table.origin
    inputs = [_input("headlines", source, table.frame), _input("prices", request.prices, prices)]
    del table
    # A given signal needs only sectors and dates of the universe.
    universe = None if request.universe is None else read_universe(request.universe, request.reading, bool(labelers))
    if universe:
        inputs.append(_input("universe", request.universe, universe.frame().drop("synonyms")))
    mentions = headlines
    if labelers:
        universe = universe_for(headlines, universe, request.reading)
        mentions = mark_repeats(run_gate(headlines, universe))
    market = _market(mentions, prices, universe, request.exchange, origin)
    chosen = _chosen(request, mentions)
    labelled = [audit_signals.label_for_audit(mentions.filter(chosen), each, request.ungated) for each in labelers]
    return Data([*labelled, *(replace(each, rows=each.rows.filter(chosen)) for each in columns)], market, tuple(inputs))


def _without_text(table: Table) -> Table:
    """A given signal needs no headlines, and cleaning them is most of the reading."""
    return replace(table, reading=replace(table.reading, columns={**table.reading.columns, "headline": ""}))


def _from_project(request: Request) -> Data:
    if request.signals or request.prices is not None or request.universe is not None:
        raise InputError(
            "--prices, --universe and --signal go with a FILE. Without one, the project's data is audited."
        )
    if not (request.project / SETTINGS_FILE).is_file():
        raise InputError(
            f"{request.project.resolve()} is not a newsvane project. Give a FILE with --prices, or run `newsvane init`."
        )
    project = open_project(request.project)
    mentions, prices = project.mentions(columns=_AUDITED), project.prices()
    if mentions.is_empty() or prices.is_empty():
        raise InputError("The project has no headlines or no prices yet. Use `newsvane run` or `newsvane import`.")
    market = _market(mentions, prices, project.universe, project.exchange, "The project")
    chosen, offered = _chosen(request, mentions), []
    for name in request.labelers or project.labelers:
        if isinstance(name, str) and name in project.labelers:
            stored = mentions if name == project.labelers[0] else project.mentions(name, _AUDITED)
            offered.append(_stored(stored.filter(chosen), name, project, request.ungated))
        else:
            labeler = project.make_labeler(name)
            gated = mentions.filter(chosen).drop("fingerprint")
            offered.append(audit_signals.label_for_audit(gated, labeler, request.ungated))
    headlines = mentions.select("ticker", "published", "headline")
    return Data(offered, market, (_input("headlines", None, headlines), _input("prices", None, prices)))


def _stored(labelled: pl.DataFrame, name: str, project: Project, ungated: bool | None) -> Candidates:
    """Stored labels can be audited even when their labeler, say a user's own object, cannot be made again."""
    try:
        labeler = project.make_labeler(name)
    except NewsvaneError:
        return Candidates(name, audit_signals.candidate_rows(labelled), ungated="not run: the labeler is not at hand")
    return audit_signals.from_labelled(labelled, labeler, ungated)


def _market(news: pl.DataFrame, prices: pl.DataFrame, universe: Universe | None, exchange: str, origin: str) -> Market:
    dated = news.select("ticker", "published").drop_nulls()
    if dated.is_empty():
        raise InputError(f"{origin} has no row with both a ticker and a date.")
    if not dated["ticker"].is_in(prices["ticker"].unique().implode()).any():
        raise InputError(
            f"{origin} and the prices share no ticker: one has {dated['ticker'][0]}, the other {prices['ticker'][0]}."
        )
    dates, priced = dated["published"].dt.date().sort(), prices["date"].sort()
    if (dates[0] - priced[-1]).days > 7 or (priced[0] - dates[-1]).days > 7:
        raise InputError(
            f"{origin} runs from {dates[0]} to {dates[-1]} and the prices from {priced[0]} to {priced[-1]}. "
            "Give prices for the dates of the news."
        )
    return Market.around(dated, daily_returns(prices, universe, exchange), universe)


def _chosen(request: Request, mentions: pl.DataFrame) -> pl.Expr:
    if request.choose_tickers is None:
        return pl.lit(True)
    usable = mentions.filter("passed") if "passed" in mentions.columns else mentions
    return pl.col("ticker").is_in(list(request.choose_tickers(usable["ticker"].drop_nulls())))


def _input(role: str, source: object, frame: pl.DataFrame) -> Input:
    """The SHA-256 of a file, of a folder's files end to end, or of a frame's rows."""
    digest = hashlib.sha256()
    if not isinstance(source, str | PathLike):
        flat = frame.select(column for column in frame if not column.dtype.is_nested() and column.dtype != pl.Object)
        for part in flat.iter_slices(_HASHED_AT_ONCE):
            digest.update(part.write_ndjson().encode())
        return Input(role, None, frame.height, digest.hexdigest())
    path = Path(source)
    for file in files_in(path) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return Input(role, str(source), frame.height, digest.hexdigest())

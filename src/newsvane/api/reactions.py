"""Train a reaction model and apply it, on files or on the project in the current folder."""

import logging
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from newsvane.api.opening import open_project
from newsvane.core.calendar import DEFAULT_EXCHANGE
from newsvane.core.errors import InputError, require_extra
from newsvane.core.export import check_folder
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.core.tickers import normalise_ticker
from newsvane.core.times import as_date
from newsvane.core.universe import Universe, read_universe, universe_for
from newsvane.gate.relevance import run_gate
from newsvane.gate.repeats import mark_repeats
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.pipeline import label_mentions
from newsvane.labelers.protocol import Labeler, name_of
from newsvane.returns.daily import MARKET_TICKER
from newsvane.returns.history import Market
from newsvane.sources.edgar.saved import holds_filings, read_filings
from newsvane.sources.minute_bars import read_minute_bars
from newsvane.training.reaction.events import FAILED, Events, filing_events, news_events
from newsvane.training.reaction.examples import build_examples
from newsvane.training.reaction.report import ReactionReport
from newsvane.training.reaction.scoring import forecast, load_model
from newsvane.training.reaction.settings import KINDS, ReactionSettings

if TYPE_CHECKING:
    from newsvane.api.projects import Project

_log = logging.getLogger("newsvane")

_OFFLINE_LABELERS = ("impact", "sentiment", "vader", "textblob")
_SHOWN = {
    "news": ("row", "ticker", "published", "headline", "label", "category"),
    "filings": ("accession", "ticker", "form", "accepted", "time_uncertain", "title"),
}


@dataclass(frozen=True)
class _Request:
    """Where the events and prices come from. Without a `source`, whatever is not given is the project's."""

    source: Source | None
    prices: Source | None
    minute_bars: Source | None
    universe: Source | Universe | None
    reading: Reading
    project: str | PathLike[str]


@dataclass(frozen=True)
class _Material:
    rows: pl.DataFrame
    events: Events
    market: Market
    labeler: str | None = None


def train_reaction(
    source: Source | None = None,
    *,
    out: str | PathLike[str],
    prices: Source | None = None,
    minute_bars: Source | None = None,
    universe: Source | Universe | None = None,
    on: str | None = None,
    labeler: str | Labeler | None = None,
    benchmark: str = MARKET_TICKER,
    exchange: str | None = None,
    targets_only: bool = False,
    reading: Reading = Reading(),
    project: str | PathLike[str] = ".",
    **settings: object,
) -> ReactionReport:
    """Train on headlines or filings, test on the latest period, and write the model and its evaluation to `out`.

    `on` is "news" or "filings"; by default a source shows which it is, and a project means news. `settings` are the
    fields of `ReactionSettings`. With `targets_only` nothing is trained, and the `train` extra is not needed.
    """
    for name in ("validation_from", "test_from"):
        if day := settings.get(name):
            settings[name] = as_date(str(day), f"--{name.replace('_', '-')}")
    chosen, folder = ReactionSettings(**settings), Path(out)  # type: ignore[arg-type]
    if on not in (None, *KINDS):
        raise InputError(f"--on must be news or filings, not {on!r}.")
    check_folder(folder)
    if source is not None and prices is None and minute_bars is None:
        raise InputError("Reactions need prices. Give --prices FILE, --minute-bars FILE or both.")
    if not targets_only:
        require_extra("train", "Training a reaction model")
    request = _Request(source, prices, minute_bars, universe, reading, project)
    kind = on or _kind_of(source, reading) or "news"
    material = _gather(request, kind, labeler, exchange, normalise_ticker(benchmark))
    examples = build_examples(material.events, material.market, chosen.prior_move_limit)
    if targets_only:
        report = ReactionReport(kind, examples.funnel, examples.frame, chosen)
        report.write(folder)
        return report
    from newsvane.training.reaction.experiment import run_experiment

    return run_experiment(examples, material.market, chosen, folder, material.labeler)


def predict(
    source: Source | None = None,
    *,
    model: str | PathLike[str] | None = None,
    prices: Source | None = None,
    minute_bars: Source | None = None,
    universe: Source | Universe | None = None,
    labeler: str | Labeler | None = None,
    reading: Reading = Reading(),
    project: str | PathLike[str] = ".",
) -> pl.DataFrame:
    """One row for each headline or filing, with the chance of impact, of a rise, and the size of the move.

    `model` defaults to the one that ranks the project's brief. `status` is "scored", or "dropped" or "failed" with
    a `reason`. Headlines keep their order, and those that the gate re-routed follow, under their new ticker.
    """
    trained = load_model(Path(model) if model is not None else _brief_model(source, project))
    card, kind = trained.card, _kind_of(source, reading)
    if kind not in (None, card.kind):
        raise InputError(f"This model was trained on {card.kind}, and was given {kind}. Give it {card.kind}.")
    if labeler is None and card.kind == "news":
        # A project's labels are only read, so any labeler's will do.
        labeler = card.labeler if source is None else _remembered(card.labeler)
    request = _Request(source, prices, minute_bars, universe, reading, project)
    material = _gather(request, card.kind, labeler, card.exchange, card.benchmark)
    forecasts = forecast(trained, material.events, material.market)
    if blind := (~forecasts["market_known"]).sum():
        _log.warning("%s rows were scored without market features, for want of prices before them.", f"{blind:,}")
    if card.minute_bars and (material.market.bars is None or material.market.bars.is_empty()):
        _log.warning("This model was trained with minute bars. Give --minute-bars for forecasts as good as its test's.")
    for reason, count in material.events.skipped.items():
        _log.warning("%s records have no row: %s.", f"{count:,}", reason)
    return _with_status(material.rows.select(_SHOWN[card.kind]), material.events, forecasts)


def _with_status(rows: pl.DataFrame, events: Events, forecasts: pl.DataFrame) -> pl.DataFrame:
    """The rows beside their forecasts, and then one failed row for each file that could not be read."""
    status = events.reasons.replace_strict({None: "scored", FAILED: "failed"}, default="dropped")
    unread = pl.Series("reason", events.unreadable, pl.String).to_frame().with_columns(status=pl.lit("failed"))
    return pl.concat(
        [rows.with_columns(status=status, reason=events.reasons).hstack(forecasts), unread], how="diagonal"
    )


def _kind_of(source: Source | None, reading: Reading) -> str | None:
    return None if source is None else "filings" if holds_filings(source, reading) else "news"


def _gather(
    request: _Request, kind: str, labeler: str | Labeler | None, exchange: str | None, benchmark: str
) -> _Material:
    reading = request.reading
    market = Market(
        prices=None if request.prices is None else read_prices(request.prices, reading),
        bars=None if request.minute_bars is None else read_minute_bars(request.minute_bars, reading),
        exchange=exchange or DEFAULT_EXCHANGE,
        benchmark=benchmark,
        universe=None if request.universe is None else read_universe(request.universe, reading),
    )
    if request.source is None:
        return _from_project(open_project(request.project), kind, labeler, market, exchange)
    if kind == "filings":
        saved = read_filings(request.source, reading, market.universe)
        events = filing_events(saved.filings, market.exchange)
        return _Material(saved.filings, replace(events, skipped=saved.skipped, unreadable=saved.failed), market)
    headlines = read_headlines(request.source, reading, need_times=True)
    mentions = mark_repeats(run_gate(headlines, universe_for(headlines, market.universe, reading)))
    judge = make_labeler(labeler or "impact")
    rows = mentions.hstack(label_mentions(mentions, judge).select("status", "label", "category"))
    return _Material(rows, news_events(rows, market.exchange), market, judge.info.name)


def _from_project(
    project: Project, kind: str, labeler: str | Labeler | None, given: Market, exchange: str | None
) -> _Material:
    market = Market(
        prices=project.prices() if given.prices is None else given.prices,
        bars=project.table("minute_bars") if given.bars is None else given.bars,
        exchange=exchange or project.exchange,
        benchmark=given.benchmark,
        universe=given.universe or project.universe,
    )
    if kind == "filings":
        filings = project.table("filings")
        return _Material(filings, filing_events(filings, market.exchange), market)
    name = name_of(labeler or project.labelers[0])
    rows = project.mentions(name)
    return _Material(rows, news_events(rows, market.exchange), market, name)


def _remembered(labeler: str | None) -> str:
    """A model file may not by itself start a labeler that reads files, calls out or costs money."""
    if labeler is None or labeler not in _OFFLINE_LABELERS:
        raise InputError(f"This model's events were chosen by the labeler {labeler!r}. Name one with --labeler.")
    return labeler


def _brief_model(source: Source | None, folder: str | PathLike[str]) -> Path:
    if source is None and (model := open_project(folder).settings.brief.reaction_model):
        return Path(folder) / model
    raise InputError("Give --model the folder that `newsvane train reaction` wrote.")

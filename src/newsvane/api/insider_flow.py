"""Test whether insiders' buying and selling leads, lags or confirms returns and news."""

from dataclasses import replace
from datetime import date
from os import PathLike
from typing import cast

import polars as pl

from newsvane.api import audit_signals
from newsvane.api.audit_columns import from_column
from newsvane.api.opening import open_project
from newsvane.core.calendar import DEFAULT_EXCHANGE, TradingCalendar
from newsvane.core.errors import InputError
from newsvane.core.export import check_folder
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.core.reading import Reading
from newsvane.core.tables import Source, read_table
from newsvane.core.universe import Universe, read_universe, universe_for
from newsvane.gate.relevance import run_gate
from newsvane.gate.repeats import mark_repeats
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.protocol import Labeler, name_of
from newsvane.reports.insiders import InsiderReport
from newsvane.returns.daily import daily_returns
from newsvane.sources.edgar.saved import read_trades
from newsvane.studies.insider_series import mark_trades
from newsvane.studies.insiders import study_insiders

_Inputs = tuple[pl.DataFrame, pl.DataFrame | None, pl.DataFrame | None, Universe | None]


def insiders(
    source: Source | None = None,
    prices: Source | None = None,
    headlines: Source | None = None,
    *,
    universe: Source | Universe | None = None,
    labeler: str | Labeler | None = None,
    signal: str | None = None,
    planned: bool = False,
    out: str | PathLike[str] | None = None,
    project: str | PathLike[str] = ".",
    reading: Reading = Reading(),
) -> InsiderReport:
    """Study saved Forms 4 or a table of trades or, with no `source`, the project in `project`.

    The news signal is `labeler`'s reading of the headlines (`impact` by default) or their column `signal`.
    Trades under a Rule 10b5-1 plan count only when `planned`. With `out`, the results are written to that folder.
    """
    check_folder(out)
    if source is None:
        if any(given is not None for given in (prices, headlines, universe, signal)):
            raise InputError("--prices, --headlines, --universe and --signal go with a PATH of Forms 4 or trades.")
        trades, closes, news, companies = _from_project(project, labeler)
    else:
        if (labeler and signal) or (headlines is None and (labeler or signal)):
            raise InputError("The news signal needs --headlines FILE, with --labeler or --signal but not both.")
        companies = None if universe is None else read_universe(universe, reading)
        trades = mark_trades(read_trades(source, reading.for_other_file(), companies))
        if trades.is_empty():
            raise InputError("Found no Form 4 transactions. Give saved Forms 4 or a table of trades.")
        # The role `price` is the trades' own.
        roles = {role: column for role, column in reading.columns.items() if role != "price"}
        closes = None if prices is None else read_prices(prices, replace(reading, columns=roles))
        news = None if headlines is None else _read_news(headlines, companies, labeler, signal, reading)
    report = _study(trades, closes, news, companies, planned)
    if out is not None:
        report.write(out)
    return report


def _from_project(folder: str | PathLike[str], labeler: str | Labeler | None) -> _Inputs:
    project = open_project(folder)
    trades, prices = project.table("insider_trades"), project.prices()
    if trades.is_empty():
        raise InputError(
            "The project has no insider trades yet. Set `contact` under [edgar] in its settings and run"
            " `newsvane backfill`, or use `newsvane import filings PATH`."
        )
    name = project.labelers[0] if labeler is None else name_of(labeler)
    mentions = project.mentions(name)
    news = (
        audit_signals.from_labelled(mentions, project.make_labeler(labeler or name), None).rows
        if len(mentions)
        else None
    )
    return trades, prices if len(prices) else None, news, project.universe


def _read_news(
    source: Source, universe: Universe | None, labeler: str | Labeler | None, signal: str | None, reading: Reading
) -> pl.DataFrame:
    """The rows that an audit would judge, with `value` and why each was `dropped`."""
    table = read_table(source, reading.for_other_file())
    headlines = read_headlines(table, need_times=True, need_text=signal is None)
    if signal is not None:
        return from_column(table, headlines, signal, None).rows
    mentions = mark_repeats(run_gate(headlines, universe_for(headlines, universe, reading)))
    return audit_signals.label_for_audit(mentions, make_labeler(labeler or "impact"), None).rows


def _study(
    trades: pl.DataFrame,
    prices: pl.DataFrame | None,
    news: pl.DataFrame | None,
    universe: Universe | None,
    planned: bool,
) -> InsiderReport:
    # Section 16 applies to companies listed in the United States, so the calendar is always New York's.
    days = trades["filed"].drop_nulls()
    fates: dict[str, int] = {}
    if news is not None:
        undated = pl.when(pl.col("published").is_null()).then(pl.lit("undated"))
        news = news.with_columns(fate=pl.coalesce("dropped", undated, pl.lit("used")))
        fates = {"used": 0} | dict(news["fate"].value_counts().sort("fate").iter_rows())
        news = news.filter(fate="used")
        days = pl.concat([days, news["published"].dt.date()])
    first, last = (cast(date, day or date.today()) for day in (days.min(), days.max()))
    returns = None if prices is None else daily_returns(prices, universe, DEFAULT_EXCHANGE)
    study = study_insiders(trades, TradingCalendar.covering(first, last), returns, news, planned)
    return InsiderReport(**vars(study), headlines=fates)

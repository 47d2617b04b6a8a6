"""Collects daily prices: what to ask a source for, and storing each answer whole, as one fetch."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import polars as pl

from newsvane.core import schemas
from newsvane.core.calendar import TradingCalendar
from newsvane.core.universe import Company
from newsvane.project.fetch_log import EMPTY, FAILED, OK, UNKNOWN_SYMBOL, UNLISTED, Fetch, FetchLog
from newsvane.project.store import Store
from newsvane.project.tables import PRICES, digest
from newsvane.returns.daily import MARKET_TICKER
from newsvane.sources.http import FetchError
from newsvane.sources.protocol import DAY, Window

PriceTask = tuple[str, date, date]

_OVERLAP = 7 * DAY  # days that two fetches share, so that every step lies within one of them
_SETTLING = timedelta(minutes=20)  # the closing auction's price takes a while to arrive
_NO_SYMBOL = f"HTTP 404 for every symbol, {MARKET_TICKER} included: check the service's address"


def last_finished_day(now: datetime, exchange: str) -> date:
    sessions = TradingCalendar.covering(now.date(), now.date(), exchange).sessions
    day: date = sessions.filter(pl.col("close") + _SETTLING <= now)["day"][-1]
    return day


def nightly_tasks(store: Store, companies: Sequence[Company], last: date, first_days: int) -> list[PriceTask]:
    """A task for each ticker whose stored prices stop before the last finished day on which it was listed."""
    usable = store.scan(PRICES).filter(pl.col("adj_close") > 0, pl.col("date") <= last)
    reached = dict(usable.group_by("ticker").agg(pl.col("date").max()).collect().iter_rows())
    tasks = []
    for ticker, until in _last_days(companies, last).items():
        first = reached[ticker] - _OVERLAP if ticker in reached else last - first_days * DAY
        if reached.get(ticker, first) < until and (until == last or ticker not in reached):
            tasks.append((ticker, first, until))
    return tasks


def backfill_tasks(log: FetchLog, companies: Sequence[Company], period: Window, last: date) -> list[PriceTask]:
    """Prices from shortly before the period up to now, which ties them to those already stored."""
    first = period.start.date() - 7 * _OVERLAP  # volatility and momentum look back a month
    tasks = [(ticker, first, until) for ticker, until in _last_days(companies, last).items() if first <= until]
    missing = log.missing(
        [(ticker, Window.of_days(first, min(until, period.end.date()))) for ticker, _, until in tasks]
    )
    return [task for task, is_missing in zip(tasks, missing, strict=True) if is_missing]


def _last_days(companies: Sequence[Company], last: date) -> dict[str, date]:
    by_end = sorted(companies, key=lambda company: company.valid_to or date.max)
    return dict(sorted({company.ticker: min(company.valid_to or last, last) for company in by_end}.items()))


def store_prices(store: Store, series: Sequence[pl.DataFrame], source: str) -> pl.DataFrame:
    """Store each ticker's frame as one fetch, named by its content so that the same reply adds nothing."""
    frames = [bars.with_columns(fetch_id=pl.lit(digest(bars.write_csv()))) for bars in series if bars.height]
    rows = pl.concat(frames, how="diagonal_relaxed").with_columns(source=pl.lit(source)) if frames else pl.DataFrame()
    return store.append(PRICES, rows)


def store_fetched_prices(log: FetchLog, answers: Sequence[tuple[PriceTask, pl.DataFrame | FetchError]]) -> None:
    lost = _knows_no_symbol(answers)
    checked = [(task, FetchError(_NO_SYMBOL) if lost else _checked(task, bars)) for task, bars in answers]
    series = [bars for _, bars in checked if isinstance(bars, pl.DataFrame) and bars.height]
    stored = store_prices(log.store, _with_news(log.store, series), log.source)
    new = dict(stored["ticker"].value_counts().iter_rows())
    log.record(_outcome(task, bars, new.get(task[0], 0)) for task, bars in checked)


def _knows_no_symbol(answers: Sequence[tuple[PriceTask, pl.DataFrame | FetchError]]) -> bool:
    """A 404 for every stock and the benchmark too is a wrong address, and not a wave of delistings."""
    tickers = {task[0] for task, _ in answers}
    return tickers > {MARKET_TICKER} and all(isinstance(bars, FetchError) and bars.status == 404 for _, bars in answers)


def _with_news(store: Store, series: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Without the replies that only repeat part of a ticker's last fetch, as a late or halted series does."""
    if not series:
        return series
    offered = schemas.conform(pl.concat(series, how="diagonal_relaxed"), PRICES.schema)
    stored = store.scan(PRICES).filter(
        pl.col("date") >= offered["date"].min(), pl.col("ticker").is_in(offered["ticker"].unique().implode())
    )
    last = stored.filter(pl.col(PRICES.stamp) == pl.col(PRICES.stamp).max().over("ticker")).collect()
    changed = set(offered.join(last, on=[*schemas.PRICES, "split"], how="anti", nulls_equal=True)["ticker"])
    return [bars for bars in series if bars["ticker"][0] in changed]


def _checked(task: PriceTask, bars: pl.DataFrame | FetchError) -> pl.DataFrame | FetchError:
    if isinstance(bars, pl.DataFrame) and (bars["ticker"] != task[0]).any():
        return FetchError("the reply was for another ticker")
    return bars


def _outcome(task: PriceTask, bars: pl.DataFrame | FetchError, new: int) -> Fetch:
    ticker, window = task[0], Window.of_days(*task[1:])
    if isinstance(bars, pl.DataFrame):
        if bars.is_empty():
            return Fetch(ticker, window, EMPTY, f"no prices from {task[1]} to {task[2]}")
        return Fetch(ticker, window, OK, counts={"new": new, "known": bars.height - new})
    if bars.status == 404:
        return Fetch(ticker, window, UNLISTED, UNKNOWN_SYMBOL)
    return Fetch(ticker, window, FAILED, str(bars))

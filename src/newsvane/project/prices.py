"""Daily prices: stored fetch by fetch, and joined on reading so that no return spans two adjustment bases."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import polars as pl

from newsvane.core import schemas
from newsvane.core.calendar import TradingCalendar
from newsvane.core.universe import Company
from newsvane.project.fetch_log import EMPTY, FAILED, OK, UNLISTED, Fetch, FetchLog
from newsvane.project.store import Store
from newsvane.project.tables import PRICES, digest
from newsvane.sources.http import FetchError
from newsvane.sources.protocol import DAY, Window

PriceTask = tuple[str, date, date]

_OVERLAP = 7 * DAY  # days that two fetches share, so that every step lies within one of them
_SETTLING = timedelta(minutes=20)  # the closing auction's price takes a while to arrive


def last_finished_day(now: datetime, exchange: str) -> date:
    sessions = TradingCalendar.covering(now.date(), now.date(), exchange).sessions
    day: date = sessions.filter(pl.col("close") + _SETTLING <= now)["day"][-1]
    return day


def nightly_tasks(store: Store, companies: Sequence[Company], last: date, first_days: int) -> list[PriceTask]:
    """A task for each ticker whose stored prices stop before the last finished day on which it was listed."""
    reached = dict(store.scan(PRICES).group_by("ticker").agg(pl.col("date").max()).collect().iter_rows())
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
    checked = [(task, _checked(task, bars)) for task, bars in answers]
    stored = store_prices(log.store, [bars for _, bars in checked if isinstance(bars, pl.DataFrame)], log.source)
    new = dict(stored["ticker"].value_counts().iter_rows())
    log.record(_outcome(task, bars, new.get(task[0], 0)) for task, bars in checked)


def _checked(task: PriceTask, bars: pl.DataFrame | FetchError) -> pl.DataFrame | FetchError:
    if isinstance(bars, pl.DataFrame) and (bars["ticker"] != task[0]).any():
        return FetchError("the reply was for another ticker")
    return bars


def _outcome(task: PriceTask, bars: pl.DataFrame | FetchError, new: int) -> Fetch:
    ticker, window = task[0], Window.of_days(*task[1:])
    if isinstance(bars, pl.DataFrame):
        return Fetch(ticker, window, OK if bars.height else EMPTY, counts={"new": new, "known": bars.height - new})
    if bars.status == 404:
        return Fetch(ticker, window, UNLISTED, "unknown symbol: delisted, renamed or mistyped")
    return Fetch(ticker, window, FAILED, str(bars))


def joined_prices(fetches: pl.LazyFrame) -> pl.DataFrame:
    """One row of `schemas.PRICES`, with `split`, for each ticker and date, on the basis of the latest fetch.

    Each step from one date to the next equals that step in the latest fetch that holds both dates. Where none does,
    the earlier date's `adj_close` is null, so that no return can be computed across the seam.
    """
    quotes = ("close", "adj_close")
    rows = (
        fetches.filter(pl.col("adj_close") > 0, pl.col("close") > 0)
        .sort("ticker", "date", "fetched_at", "fetch_id")
        .with_columns(pl.col("date", *quotes).shift().over("ticker", "fetch_id").name.suffix("_before"))
        .collect()
    )
    bars = rows.unique(["ticker", "date"], keep="last", maintain_order=True).select(*schemas.PRICES)
    bars = bars.with_columns(date_before=pl.col("date").shift().over("ticker"))
    steps = rows.unique(["ticker", "date", "date_before"], keep="last").select(
        "ticker", "date", "date_before", "split", *(_step(quote) for quote in quotes)
    )
    bars = bars.join(steps, on=["ticker", "date", "date_before"], how="left", maintain_order="left")
    seam = (pl.col("date_before").is_not_null() & pl.col("close_step").is_null()).shift(-1, fill_value=False)
    return bars.with_columns(
        pl.col("open", "close") * _rescaling("close"),
        volume=pl.col("volume") / _rescaling("close"),
        adj_close=pl.when(~seam).then(pl.col("adj_close") * _rescaling("adj_close")),
    ).select(*schemas.PRICES, "split")


def _step(quote: str) -> pl.Expr:
    return (pl.col(quote) / pl.col(f"{quote}_before")).alias(f"{quote}_step")


def _rescaling(quote: str) -> pl.Expr:
    """What brings each bar onto the basis of the ticker's last bar: exactly 1 until a basis changes."""
    mismatch = pl.col(quote) / pl.col(quote).shift() / pl.col(f"{quote}_step")
    return mismatch.shift(-1).fill_null(1.0).cum_prod(reverse=True).over("ticker")

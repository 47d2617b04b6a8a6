"""Asks every service for what is missing. Services work side by side, and answers are stored in a fixed order."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from itertools import islice
from typing import Any

from newsvane.core.errors import InputError
from newsvane.core.progress import progress
from newsvane.core.universe import Company
from newsvane.project import news, prices
from newsvane.project.fetch_log import FAILED, OK, UNLISTED, Fetch, FetchLog, Gathered
from newsvane.project.filings import collect_filings
from newsvane.project.minute_bars import collect_minute_bars
from newsvane.project.settings import Settings
from newsvane.project.store import Store
from newsvane.returns.daily import MARKET_TICKER
from newsvane.sources.alpaca import AlpacaNews, AlpacaPrices, alpaca_client
from newsvane.sources.feeds import FEEDS, YAHOO_NEWS, Feed, YahooNews
from newsvane.sources.finnhub import FinnhubNews, finnhub_client
from newsvane.sources.google_news import GOOGLE_NEWS, GoogleNews
from newsvane.sources.http import Client, Network, fetching
from newsvane.sources.protocol import DAY, NewsSource, PriceSource, Window
from newsvane.sources.yahoo import YAHOO, YahooPrices

WITH_HISTORY = ("google_news", "finnhub", "alpaca")
OTHER_STEPS = ("prices", "edgar", "minute_bars")
_TASKS_PER_COMMIT = 150
_BENCHMARK = Company(MARKET_TICKER, MARKET_TICKER)
_CLIENTS: dict[str, Callable[[Network], Client]] = {
    "google_news": partial(Client, GOOGLE_NEWS),
    "yahoo_news": partial(Client, YAHOO_NEWS),
    "yahoo": partial(Client, YAHOO),
    "finnhub": finnhub_client,
    "alpaca": alpaca_client,
}
_NEWS: dict[str, Callable[[Client], NewsSource]] = {
    "google_news": GoogleNews,
    "yahoo_news": YahooNews,
    "finnhub": FinnhubNews,
    "alpaca": AlpacaNews,
}
_PRICES: dict[str, Callable[[Client], PriceSource]] = {"yahoo": YahooPrices, "alpaca": AlpacaPrices}


@dataclass(frozen=True)
class _Job:
    log: FetchLog
    tasks: Sequence[Any]
    fetch: Callable[..., Any]
    keep: Callable[[FetchLog, Any], None]


@dataclass
class Collection:
    """One night's collection or, given a `period`, a backfill."""

    store: Store
    settings: Settings
    companies: Sequence[Company]
    run_id: str
    now: datetime
    period: Window | None = None
    _open: ExitStack = field(default_factory=ExitStack)
    _clients: dict[str, Client] = field(default_factory=dict)

    def collect(self, sources: Sequence[str | NewsSource | PriceSource] | None = None) -> None:
        """Run the settings' sources, or those given: names from the settings, `OTHER_STEPS`, or a user's own."""
        sources = self._configured() if sources is None else sources
        with self._open:
            jobs = [self._job(source) for source in sources if source not in ("edgar", "minute_bars")]
            answers = [self._open.enter_context(fetching(partial(_call, job.fetch), job.tasks)) for job in jobs]
            for job, results in zip(jobs, answers, strict=True):
                _keep_as_they_come(job, results)
        if "edgar" in sources:
            self._gather(self._log("filings", "edgar"), self.companies, self._filings)
        if "minute_bars" in sources:
            # The benchmark has a log of its own, so that a night on which it alone failed is caught up.
            log = self._log("minute_bars", self.settings.minute_bars.source)
            self._gather(log, [_BENCHMARK, *self.companies], self._minute_bars)

    def _configured(self) -> list[str]:
        settings = self.settings
        feeds = dict.fromkeys([*settings.news.sources, *settings.news.feeds])
        wanted = (settings.prices.source != "none", self._contact, settings.minute_bars.source != "none")
        others = [step for step, is_wanted in zip(OTHER_STEPS, wanted, strict=True) if is_wanted]
        return [*(name for name in feeds if self.period is None or name in WITH_HISTORY), *others]

    def _job(self, source: str | NewsSource | PriceSource) -> _Job:
        source = self._named(source) if isinstance(source, str) else source
        if isinstance(source, NewsSource):
            return self._news_job(source)
        if isinstance(source, PriceSource):
            return self._price_job(source)
        raise InputError(f"{source!r} is not a source: it needs a `name`, and `news(...)` or `prices(...)`.")

    def _named(self, name: str) -> NewsSource | PriceSource:
        feeds, price_source = self.settings.news.feeds, self.settings.prices.source
        if name in _NEWS:
            return _NEWS[name](self._client(name))
        if name in feeds:
            return Feed(self._open.enter_context(Client(FEEDS, self._network)), name, feeds[name])
        if name != "prices":
            raise InputError(f"Unknown source {name!r}. Choose from {', '.join([*_NEWS, *feeds, *OTHER_STEPS])}.")
        if price_source == "none":
            raise InputError('Set source = "yahoo" or "alpaca" under [prices] in newsvane.toml.')
        return _PRICES[price_source](self._client(price_source))

    def _client(self, service: str) -> Client:
        """One client for each service, so that Alpaca's news and prices share a pace."""
        if service not in self._clients:
            self._clients[service] = self._open.enter_context(_CLIENTS[service](self._network))
        return self._clients[service]

    def _news_job(self, source: NewsSource) -> _Job:
        log = self._log("news", source.name)
        if self.period:
            return _Job(log, news.backfill_tasks(log, self.companies, self.period), source.news, news.store_news)
        tasks = news.nightly_tasks(log, self.companies, self.now, self.settings.news.first_days)
        return _Job(log, tasks, source.news, news.store_news)

    def _price_job(self, source: PriceSource) -> _Job:
        log, last = self._log("prices", source.name), prices.last_finished_day(self.now, self.settings.exchange)
        listed = [_BENCHMARK, *self.companies] if self.settings.prices.benchmark else self.companies
        if self.period:
            tasks = prices.backfill_tasks(log, listed, self.period, last)
        else:
            tasks = prices.nightly_tasks(self.store, listed, last, self.settings.prices.first_days)
        return _Job(log, tasks, source.prices, prices.store_fetched_prices)

    def _gather(
        self, log: FetchLog, listed: Sequence[Company], collect: Callable[[list[Company], date, date], Gathered]
    ) -> None:
        """Run a collector that stores its own rows, once for each range of days that some tickers lack."""
        if self.period:
            missing = log.missing([(company.ticker, self.period) for company in listed])
            windows = {c.ticker: self.period for c, wanted in zip(listed, missing, strict=True) if wanted}
        else:
            tickers = (company.ticker for company in listed)
            windows = log.nightly_windows(tickers, self.now, self.settings.news.first_days * DAY)
        groups: dict[Window, list[Company]] = defaultdict(list)
        for company in listed:
            if company.ticker in windows and news.while_held(company, windows[company.ticker]):
                groups[windows[company.ticker]].append(company)
        for window, companies in groups.items():
            result = collect(companies, window.start.date(), window.last_day)
            log.record(_outcomes(companies, window, result))

    def _filings(self, companies: list[Company], first: date, last: date) -> Gathered:
        if not self._contact:
            raise InputError('The SEC requires contact = "Your Name you@example.com" under [edgar] in newsvane.toml.')
        forms = self.settings.edgar.forms
        return collect_filings(self.store, companies, self._network, self._contact, forms, first, last)

    def _minute_bars(self, companies: list[Company], first: date, last: date) -> Gathered:
        tickers, source = [company.ticker for company in companies], self.settings.minute_bars.source
        return collect_minute_bars(self.store, tickers, self._network, source, first, last)

    @property
    def _contact(self) -> str | None:
        return os.environ.get("NEWSVANE_EDGAR_CONTACT") or self.settings.edgar.contact

    @property
    def _network(self) -> Network:
        return self.settings.network.for_clients()

    def _log(self, kind: str, source: str) -> FetchLog:
        return FetchLog(self.store, self.run_id, "backfill" if self.period else "run", kind, source)


def _call(fetch: Callable[..., Any], task: Sequence[Any]) -> Any:
    return fetch(*task)


def _keep_as_they_come(job: _Job, results: Iterator[Any]) -> None:
    answers = zip(job.tasks, results, strict=True)
    with progress(f"Fetching {job.log.kind} from {job.log.source}", len(job.tasks)) as advance:
        while batch := list(islice(answers, _TASKS_PER_COMMIT)):
            job.keep(job.log, batch)
            advance(len(batch))


def _outcomes(companies: Sequence[Company], window: Window, result: Gathered) -> Iterator[Fetch]:
    for ticker in dict.fromkeys([*(company.ticker for company in companies), *result.failed]):
        status = FAILED if ticker in result.failed else UNLISTED if ticker in result.skipped else OK
        yield Fetch(ticker, window, status, result.failed.get(ticker) or result.skipped.get(ticker))

"""Learn a lexicon from next-day returns, and find the topics of a feed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from newsvane.api.opening import open_project
from newsvane.core.calendar import DEFAULT_EXCHANGE
from newsvane.core.errors import InputError
from newsvane.core.export import check_folder
from newsvane.core.headlines import read_headlines
from newsvane.core.prices import read_prices
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.core.times import as_date
from newsvane.core.universe import Universe, universe_for
from newsvane.labelers.catalog import make_labeler
from newsvane.labelers.dictionaries import LoughranMcDonaldLabeler
from newsvane.labelers.protocol import Labeler, Labelers, listed
from newsvane.reports.text_studies import LexiconStudy, TopicStudy
from newsvane.returns.daily import daily_returns
from newsvane.studies.text.alignment import HARMLESS_SHARE, bare_date_share
from newsvane.studies.text.benchmarks import reads_companies
from newsvane.studies.text.documents import calendar_for, prepare_documents
from newsvane.studies.text.recipe import Recipe
from newsvane.studies.text.screening import screen_headlines
from newsvane.studies.text.study import study_as_dated, study_lexicon, study_topics
from newsvane.studies.text.sweep import Sweep
from newsvane.studies.text.target import check_integrity

if TYPE_CHECKING:
    from newsvane.api.projects import Project

Folder = str | PathLike[str]


def lexicon(
    headlines: Source | None = None,
    prices: Source | None = None,
    *,
    out: Folder | None = None,
    universe: Source | Universe | None = None,
    labeler: Labelers = (),
    loughran_mcdonald: str | PathLike[str] | None = None,
    alone: bool = False,
    as_published: bool = False,
    target: str = "median",
    min_tickers: int = 20,
    gate: bool = True,
    forward_from: date | str | None = None,
    test_days: int | None = None,
    topics: int | None = None,
    seed: int = 0,
    exchange: str = DEFAULT_EXCHANGE,
    reading: Reading = Reading(),
    project: Folder = ".",
) -> LexiconStudy:
    """Learn which words come before a good next day, and test them on later days. With no headlines, a project's.

    `labeler` replaces the benchmarks: `vader`, `textblob` and, unless `as_published`, `impact`. `topics` fixes the
    number of topics instead of sweeping, and 0 leaves them out. `alone` leaves out all that is not asked for by name.
    """
    recipe = Recipe(as_published, target, min_tickers, gate, _date(forward_from), test_days, seed)
    sweep = Sweep(topics, topics) if topics else None if alone or topics == 0 else Sweep()
    if headlines is not None and prices is None:
        raise InputError("A lexicon is learned from returns. Give daily prices with --prices FILE.")
    check_folder(out)
    home = open_project(project) if headlines is None else None
    usual = () if alone else ("vader", "textblob") if as_published else ("vader", "textblob", "impact")
    labelers = _labelers(listed(labeler or usual), loughran_mcdonald, home)
    need_names = not as_published or any(map(reads_companies, labelers))
    data = _read(headlines, prices, universe, home, exchange, reading, need_names)
    if data.prices is None:
        raise InputError("The project has no prices. Run `newsvane run` or `newsvane import prices FILE`.")
    returns = daily_returns(data.prices, data.universe, data.exchange)
    screened = screen_headlines(data.headlines, data.universe, recipe)
    documents = prepare_documents(screened, data.universe, returns, recipe)
    checks = check_integrity(documents.table, documents.mentions, data.prices, returns, recipe, documents.alignment)
    as_dated = None
    if not as_published and bare_date_share(documents.mentions) > HARMLESS_SHARE:
        with suppress(InputError):  # a day's shift can leave too little for the comparison, but not for the study
            as_dated = study_as_dated(prepare_documents(screened, data.universe, returns, recipe, as_dated=True))
    results = study_lexicon(documents, checks, data.universe, labelers, sweep, rivals=not alone, as_dated=as_dated)
    study = LexiconStudy(**vars(results))
    if out is not None:
        study.write(out)
    return study


def topics(
    headlines: Source | None = None,
    prices: Source | None = None,
    *,
    out: Folder | None = None,
    universe: Source | Universe | None = None,
    min_topics: int = Sweep.min_topics,
    max_topics: int = Sweep.max_topics,
    seeds: int = Sweep.seeds,
    sample_tokens: int = Sweep.sample_tokens,
    as_published: bool = False,
    target: str = "median",
    min_tickers: int = 20,
    gate: bool = True,
    forward_from: date | str | None = None,
    test_days: int | None = None,
    seed: int = 0,
    exchange: str = DEFAULT_EXCHANGE,
    reading: Reading = Reading(),
    project: Folder = ".",
) -> TopicStudy:
    """Fit topics on the train period, and choose their number by coherence. With no headlines, a project's.

    With `prices`, the ticker-days and periods are those of `lexicon`, and each topic gets its share of 1s.
    """
    recipe = Recipe(as_published, target, min_tickers, gate, _date(forward_from), test_days, seed)
    sweep = Sweep(min_topics, max_topics, seeds, sample_tokens)
    check_folder(out)
    home = open_project(project) if headlines is None else None
    data = _read(headlines, prices, universe, home, exchange, reading, not as_published, stored_prices=False)
    market = (
        calendar_for(data.headlines, data.exchange)
        if data.prices is None
        else daily_returns(data.prices, data.universe, data.exchange)
    )
    documents = prepare_documents(
        screen_headlines(data.headlines, data.universe, recipe), data.universe, market, recipe
    )
    study = TopicStudy(**vars(study_topics(documents, sweep)))
    if out is not None:
        study.write(out)
    return study


@dataclass(frozen=True)
class _Data:
    headlines: pl.DataFrame
    prices: pl.DataFrame | None
    universe: Universe
    exchange: str


def _read(
    headlines: Source | None,
    prices: Source | None,
    universe: Source | Universe | None,
    home: Project | None,
    exchange: str,
    reading: Reading,
    need_names: bool,
    stored_prices: bool = True,
) -> _Data:
    """The user's files, with the project's tables in place of those not given."""
    quotes = None if prices is None else read_prices(prices, reading.for_other_file())
    if home is not None:
        rows, universe, exchange = home.headlines(), home.universe if universe is None else universe, home.exchange
        if quotes is None and stored_prices and (stored := home.prices()).height:
            quotes = stored
    elif headlines is not None:
        rows = read_headlines(headlines, reading, need_times=True)
    if rows.is_empty():
        raise InputError("There are no headlines to study.")
    try:
        return _Data(rows, quotes, universe_for(rows, universe, reading), exchange)
    except InputError:
        if need_names or universe is not None:
            raise
        return _Data(rows, quotes, Universe(()), exchange)


def _labelers(names: Sequence[str | Labeler], word_lists: Folder | None, home: Project | None) -> list[Labeler]:
    make: Callable[[str | Labeler], Labeler] = make_labeler if home is None else home.make_labeler
    if word_lists is not None:
        names = [*(name for name in names if name != "loughran-mcdonald"), LoughranMcDonaldLabeler(Path(word_lists))]
    return list({labeler.info.name: labeler for labeler in map(make, names)}.values())


def _date(day: date | str | None) -> date | None:
    return None if day is None else as_date(day, "--forward-from")

"""Turns a folder into a project."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from newsvane.core.errors import InputError
from newsvane.core.export import write_table, write_text
from newsvane.core.reading import Reading
from newsvane.core.tables import Source
from newsvane.core.tickers import normalise_ticker
from newsvane.core.universe import Universe, read_universe
from newsvane.labelers.catalog import SETTINGS_FILE
from newsvane.project.settings import Settings
from newsvane.project.store import STORE_FOLDER, Store


def starting_universe(
    tickers: Sequence[str], file: Source | Universe | None, index: str | None, reading: Reading
) -> Universe:
    """The file's companies, then the index's, then the tickers'. The first to list a symbol says who holds it."""
    companies = [] if file is None else list(read_universe(file, reading).companies)
    if index:
        listed = Universe(companies).tickers
        companies += [member for member in Universe.index(index).companies if member.ticker not in listed]
    listed = Universe(companies).tickers
    named = [normalise_ticker(ticker) for argument in tickers for ticker in argument.split(",")]
    companies += Universe.known(ticker for ticker in named if ticker not in listed).companies
    if not companies:
        raise InputError("Name the companies: `newsvane init AAPL MSFT`, --universe FILE or --index sp500.")
    return Universe(companies)


def create_project(home: Path, universe: Universe) -> None:
    if (home / SETTINGS_FILE).exists():
        raise InputError(f"{home} is already a project. To change its companies, edit its universe file.")
    defaults = files("newsvane.project").joinpath(SETTINGS_FILE).read_text(encoding="utf-8")
    with Store(home / STORE_FOLDER).writing():
        write_text(defaults.replace(Settings().universe, _saved(universe, home)), home / SETTINGS_FILE)


def _saved(universe: Universe, home: Path) -> str:
    """The name of a file that holds the universe. A file of the user's is used if it does, and never overwritten."""
    path, number = home / Settings().universe, 1
    while path.exists():
        with suppress(InputError):
            if read_universe(path) == universe:
                return path.name
        number += 1
        path = home / f"universe-{number}.csv"
    write_table(universe.frame(), path)
    return path.name

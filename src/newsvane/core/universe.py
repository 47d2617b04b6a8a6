"""The companies under study."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import polars as pl

from newsvane.core.errors import InputError
from newsvane.core.listings import FUNDS, INDEXES, members
from newsvane.core.names import name_key, short_names
from newsvane.core.reading import Reading
from newsvane.core.tables import Source, Table, read_table
from newsvane.core.text import clean_text, some
from newsvane.core.tickers import NAME_COLUMNS, TICKER_COLUMNS, ticker_expr
from newsvane.core.times import read_dates

_SYMBOL = re.compile(r"(?:\$|[A-Z]+: ?)?(?:[A-Z]{1,5}|[a-z]{1,5})(?:[./-][A-Za-z]{1,2})?")
_FEWEST_TO_TELL = 3
_SCHEMA = pl.Schema(
    {
        "ticker": pl.String(),
        "name": pl.String(),
        "synonyms": pl.List(pl.String),
        "sector": pl.String(),
        "cik": pl.Int64(),
        "valid_from": pl.Date(),
        "valid_to": pl.Date(),
    }
)


_NAME_IS_TICKER = pl.col("ticker") == ticker_expr(pl.col("name"))
_NAME_IS_SYMBOL = _NAME_IS_TICKER & pl.col("name").str.contains(r"^\$?[A-Z]{1,5}(?:[./-][A-Z])?$")


def is_known(ticker: str) -> bool:
    """Whether a symbol has a name offline."""
    return ticker in _listed()


@dataclass(frozen=True)
class Company:
    """An issuer under one symbol, between two dates (inclusive) when the symbol changed hands."""

    ticker: str
    name: str
    synonyms: tuple[str, ...] = ()
    sector: str | None = None
    cik: int | None = None
    valid_from: date | None = None
    valid_to: date | None = None


@dataclass(frozen=True)
class Universe:
    """A set of companies. A symbol appears more than once when it has had several holders."""

    companies: tuple[Company, ...]

    def __init__(self, companies: Iterable[Company]) -> None:
        object.__setattr__(self, "companies", tuple(companies))

    @property
    def tickers(self) -> list[str]:
        return list(dict.fromkeys(company.ticker for company in self.companies))

    def frame(self) -> pl.DataFrame:
        """One row for each company, in order."""
        return pl.DataFrame([vars(company) for company in self.companies], schema=_SCHEMA)

    def with_tickers(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A row with only a name carries it as its ticker; give it the symbol of the company of that name."""
        unlisted = _NAME_IS_TICKER & ~pl.col("ticker").is_in(self.tickers)
        names = rows.select("ticker", "name").unique().filter(unlisted)
        if names.is_empty():
            return rows
        symbols = {name_key(name): company.ticker for company in self.companies[::-1] for name in short_names(company)}
        found = {ticker: symbols.get(name_key(name), ticker) for ticker, name in names.iter_rows()}
        return rows.with_columns(pl.col("ticker").replace(found))

    @classmethod
    def known(cls, tickers: Iterable[str]) -> Universe:
        """Look up names offline. A symbol alone never says which company is meant, so an unknown one is an error."""
        wanted = pl.DataFrame({"ticker": list(tickers)}, schema={"ticker": pl.String})
        symbols = wanted.select(ticker_expr(pl.col("ticker")).drop_nulls().unique(maintain_order=True))["ticker"]
        if unknown := [symbol for symbol in symbols if not is_known(symbol)]:
            raise InputError(
                f"No company name is known for {some(unknown, 8)}. Give names with --universe FILE"
                " (columns ticker and name), in a name column, or with --name for a single headline."
            )
        return cls(_listed()[symbol] for symbol in symbols)

    @classmethod
    def index(cls, name: str) -> Universe:
        """Today's members of an index, as pytickersymbols lists them."""
        key = re.sub(r"\W", "", name.lower())
        if key not in INDEXES:
            raise InputError(f"Unknown index {name!r}. Choose from {', '.join(INDEXES)}.")
        return cls(_members(INDEXES[key]))


def read_universe(
    source: Source | Universe | list[str], reading: Reading = Reading(), need_names: bool = True
) -> Universe:
    """Read a table of `ticker` and, optionally, `name`, `synonyms`, `sector`, `cik`, `valid_from` and `valid_to`.

    A bare list of tickers will do. Without `need_names`, a ticker stands for a missing name.
    """
    if isinstance(source, Universe):
        return source
    if isinstance(source, list):
        source = pl.DataFrame({"ticker": list(map(str, source))}, {"ticker": pl.String})
    table = _with_header(read_table(source, reading.for_other_file()))
    column = table.require("ticker", *TICKER_COLUMNS)
    rows = table.frame.select(
        ticker=ticker_expr(table.text(column)),
        name=clean_text(table.text(table.find("name", *NAME_COLUMNS, "title"))),
        synonyms=clean_text(table.text(table.find("synonyms", "aliases", "alias", "synonym", "other names"))),
        sector=table.text(table.find("sector", "gics sector", "industry")),
        cik=table.numbers(cik).cast(pl.Int64) if (cik := table.find("cik", "cik str")) else pl.lit(None),
        valid_from=_optional_dates(table, "valid from", "from", "start date"),
        valid_to=_optional_dates(table, "valid to", "to", "until", "end date"),
    )
    table.refuse(rows["ticker"].is_null(), column, "the ticker is missing")
    rows = _without_symbols_as_names(rows) if need_names else rows
    nameless = rows.filter(pl.col("name").is_null() & need_names)["ticker"]
    if unknown := [ticker for ticker in nameless if not is_known(ticker)]:
        raise InputError(f"{table.origin}: no company name is known for {some(unknown, 8)}. Give it in a name column.")
    looked_up = {ticker: _listed()[ticker].name for ticker in nameless}
    companies = [
        Company(ticker, name or looked_up.get(ticker, ticker), _split(synonyms), *others)
        for ticker, name, synonyms, *others in rows.unique(maintain_order=True).iter_rows()
    ]
    _refuse_overlaps(companies, table.origin)
    return Universe(companies)


def universe_for(headlines: pl.DataFrame, source: Source | Universe | None, reading: Reading = Reading()) -> Universe:
    """The companies that headlines are judged against: the user's list, the rows' own names, else known names."""
    targets = headlines.select("ticker", "name").drop_nulls("ticker").unique().sort("ticker", "name")
    targets = _without_symbols_as_names(targets)
    given = Universe(()) if source is None else read_universe(source, reading)
    outside = given.with_tickers(targets).filter(~pl.col("ticker").is_in(given.tickers))
    named = [Company(*row) for row in outside.drop_nulls("name").iter_rows()]
    _refuse_shared_names(named)
    if source is None:
        nameless = outside.join(outside.drop_nulls("name"), on="ticker", how="anti")["ticker"]
        return Universe([*named, *Universe.known(nameless).companies])
    if not named and 0 < outside.height == targets.height:
        raise InputError(f"None of the headlines' tickers, such as {targets['ticker'][0]}, is in the universe.")
    return Universe([*given.companies, *named])


def _with_header(table: Table) -> Table:
    """A bare list of tickers, down a column or along a line, whose first row was read as the header."""
    frame = table.frame
    is_list = (frame.width == 1 or frame.is_empty()) and all(map(_SYMBOL.fullmatch, frame.columns))
    has_header = table.find("ticker", *TICKER_COLUMNS) or table.find("name", *NAME_COLUMNS)
    # In capitals, with no other column, these are Symbotic and TIC Solutions.
    if not is_list or (has_header and (has_header not in ("SYM", "TIC") or "ticker" in table.reading.columns)):
        return table
    below = table.texts(frame.columns[0]) if frame.width else ()
    return replace(table, frame=pl.DataFrame({"ticker": [*frame.columns, *below]}, {"ticker": pl.String}))


def _optional_dates(table: Table, role: str, *names: str) -> pl.Series | pl.Expr:
    column = table.find(role.replace(" ", "_"), *names)
    if not column:
        return pl.lit(None, pl.Date)
    text = table.text(column)  # databases write "no end" as the year 9999
    ends = table.frame.select(pl.when(~text.str.contains(r"^9999|\D9999$")).then(text).alias(column))
    return read_dates(replace(table, frame=ends), column)


def _split(synonyms: str | None) -> tuple[str, ...]:
    # Commas separate only when nothing else does, and never a name from its legal form.
    separator = r"[;|]" if re.search(r"[;|]", synonyms or "") else r",(?!\s*(?:Inc|Ltd|LLC|Corp)\b)"
    # pandas saves a list as ['One', 'Two'].
    return tuple(filter(None, (name.strip(" []'\"") for name in re.split(separator, synonyms or ""))))


def _without_symbols_as_names(rows: pl.DataFrame) -> pl.DataFrame:
    """A `name` column that only repeats the tickers would make the gate drop every headline that spells a name out.

    Anything less is the user's word: HP is a name, and also the symbol of Helmerich & Payne.
    """
    named = rows.drop_nulls("name")
    if not named.select(_NAME_IS_SYMBOL.all()).item():
        return rows
    known = list(filter(is_known, named["ticker"].unique()))
    if len(known) < max(_FEWEST_TO_TELL, named["ticker"].n_unique() / 2):
        return rows
    return rows.with_columns(name=pl.when(~pl.col("ticker").is_in(known)).then("name"))


def _refuse_shared_names(companies: list[Company]) -> None:
    """A column called "name" may hold the publisher or the author, which would drop every headline."""
    tickers: dict[str, list[str]] = {}
    for company in companies:
        tickers.setdefault(company.name, []).append(company.ticker)
    for name, shared in tickers.items():
        known = [_listed()[ticker] for ticker in shared if len(shared) > 1 and is_known(ticker)]
        if len({name_key(other.name) for other in known if name_key(name) not in name_key(other.name)}) > 1:
            raise InputError(
                f"{name!r} is given as the name of {', '.join(other.ticker for other in known[:3])}, which are"
                " different companies. If that column holds no company names, ignore it with --column name=."
            )


def _refuse_overlaps(companies: list[Company], origin: str) -> None:
    latest: dict[str, Company] = {}
    for company in sorted(companies, key=lambda company: company.valid_from or date.min):
        earlier = latest.get(company.ticker)
        if earlier and (earlier.valid_to or date.max) >= (company.valid_from or date.min):
            raise InputError(
                f"{origin}: {company.ticker} is listed twice for the same dates, as {earlier.name!r} and"
                f" {company.name!r}. Keep one row, or separate them with valid_from and valid_to."
            )
        latest[company.ticker] = company


@cache
def _listed() -> dict[str, Company]:
    funds = {ticker: Company(ticker, name) for ticker, name in FUNDS.items()}
    return funds | {company.ticker: company for index in reversed(INDEXES.values()) for company in _members(index)}


def _members(index: str) -> list[Company]:
    return [Company(ticker, name, sector=sector) for ticker, name, sector in members(index)]

"""Reading a project from outside: SQL, and a summary of what it holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import polars as pl

from newsvane.core.errors import InputError
from newsvane.project.fetch_log import FAILED, UNLISTED
from newsvane.project.filings import FILINGS_TABLE, TRADES_TABLE
from newsvane.project.minute_bars import MINUTE_BARS_TABLE
from newsvane.project.runs import Run, last_run
from newsvane.project.store import FORMAT_VERSION, Store
from newsvane.project.tables import ARTICLES, COMPANIES, FETCHES, LABELS, MATCHES, MENTIONS, PRICES, RUNS

STORED_TABLES = (
    *(ARTICLES, MATCHES, MENTIONS, LABELS, PRICES),
    *(FILINGS_TABLE, TRADES_TABLE, MINUTE_BARS_TABLE),
    *(COMPANIES, FETCHES, RUNS),
)
_GAPS_LISTED = 20


def run_sql(query: str, names: Sequence[str], table: Callable[[str], pl.LazyFrame]) -> pl.DataFrame:
    """Answer a DuckDB query over the named tables. It works on views, so it cannot change the store."""
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        try:
            database.execute("SET TimeZone = 'UTC'")
            for name in names:
                if name in query.lower():  # some tables take a while to derive
                    database.register(name, table(name))
            answer = database.sql(query)
            if answer is None:
                raise InputError("Give a query, such as: select count(*) from articles")
            return cast(pl.DataFrame, answer.project(", ".join(_readable_columns(answer))).pl())
        except duckdb.Error as error:
            raise InputError(f"{error}\nThe tables are: {', '.join(names)}.") from None


def _readable_columns(answer: Any) -> Iterator[str]:
    """Polars has no type for SQL's intervals, so they become text."""
    for position, (name, kind) in enumerate(zip(answer.columns, answer.types, strict=True), start=1):
        quoted = name.replace('"', '""')
        yield f'#{position}{"::VARCHAR" if str(kind) == "INTERVAL" else ""} AS "{quoted}"'


@dataclass(frozen=True)
class Status:
    """What a project holds, and what it still lacks."""

    tickers: int
    rows: dict[str, int]
    """By table."""
    last_run: Run | None
    gaps: pl.DataFrame
    """`ticker`, `kind`, `source`, `status` and `reason` wherever the latest nightly fetch brought nothing usable."""

    def __str__(self) -> str:
        lines = [f"{self.tickers:,} tickers; store format {FORMAT_VERSION}"]
        lines += [f"  {table:<15}{rows:>12,}" for table, rows in self.rows.items()]
        if self.last_run is None:
            return "\n".join([*lines, "No run has finished yet. Start one with `newsvane run`."])
        lines += [f"Last {self.last_run.command}: {self.last_run.started:%Y-%m-%d %H:%M} UTC", str(self.last_run)]
        for ticker, kind, source, status, reason in self.gaps.head(_GAPS_LISTED).iter_rows():
            lines.append(f"{ticker}: {kind} from {source} {'not fetched' if status == FAILED else status}: {reason}")
        more = self.gaps.height - _GAPS_LISTED
        return "\n".join([*lines, f"... and {more:,} more in the fetches table"] if more > 0 else lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def read_status(store: Store, tickers: Sequence[str]) -> Status:
    rows = {table.name: cast(int, store.scan(table).select(pl.len()).collect().item()) for table in STORED_TABLES}
    nightly = store.scan(FETCHES).filter(pl.col("command") == "run", pl.col("ticker").is_in(tickers))
    latest = nightly.sort(FETCHES.stamp).unique(["ticker", "kind", "source"], keep="last")
    gaps = latest.filter(pl.col("status").is_in([FAILED, UNLISTED])).select(
        "ticker", "kind", "source", "status", "reason"
    )
    return Status(len(tickers), rows, last_run(store), gaps.sort("status", "ticker", "kind", "source").collect())

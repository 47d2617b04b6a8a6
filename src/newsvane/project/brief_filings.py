"""The filings and insider trades that a brief lists."""

from datetime import datetime, timedelta
from typing import Final

import polars as pl

from newsvane.core.schemas import UTC_TIME
from newsvane.project.filings import TRADES_TABLE, stored_filings
from newsvane.project.store import Store
from newsvane.sources.edgar.rows import is_form4, with_filing
from newsvane.studies.insider_series import mark_trades, notable_trades

# Filings from longer than this before the last brief, or before the newest one stored, are a backfill and no news.
_STILL_NEWS: Final = timedelta(days=7)


def brief_filings(store: Store, since: datetime | None, until: datetime) -> tuple[pl.DataFrame, pl.DataFrame]:
    """New filings and notable insider trades that arrived in a period: `ticker`, `time`, `title` and `url`."""
    filings = stored_filings(store, until, text=False)
    latest = pl.min_horizontal(pl.col("filed").max(), pl.lit((since or until).date()))
    fresh = pl.col("ticker").is_not_null() & (pl.col("filed") >= latest - _STILL_NEWS)
    new = filings.filter(fresh, pl.lit(True) if since is None else pl.col("stored_at") > since)
    issuers = pl.col("cik").is_in(new.filter(is_form4)["cik"].implode())
    trades = mark_trades(with_filing(store.scan(TRADES_TABLE, until).filter(issuers).collect(), filings))
    notable = notable_trades(trades.filter(pl.col("accession").is_in(new["accession"].implode())))
    lines = pl.Series([_trade_line(row) for row in notable.iter_rows(named=True)], dtype=pl.String)
    return _lines(new.remove(is_form4).reverse()), _lines(notable.with_columns(title=lines))


def _trade_line(trade: dict[str, object]) -> str:
    verb = "bought" if trade["kind"] == "purchase" else "sold"
    role = f" ({trade['role']})" if trade["role"] else ""
    return f"{trade['owner']}{role} {verb} {trade['shares']:,.0f} shares for ${trade['value']:,.0f}"


def _lines(rows: pl.DataFrame) -> pl.DataFrame:
    title = pl.when("time_uncertain").then(pl.col("title") + " (time uncertain)").otherwise("title")
    return rows.select("ticker", time=pl.coalesce("accepted", pl.col("filed").cast(UTC_TIME)), title=title, url="url")

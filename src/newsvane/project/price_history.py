"""Joins the stored fetches of daily prices, so that no return spans two adjustment bases."""

import polars as pl

from newsvane.core import schemas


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

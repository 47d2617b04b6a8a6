"""The files that the manual's examples name, simulated and small."""

import polars as pl

from newsvane.core.export import write_table
from newsvane.studies.simulation import Scenario, simulate
from newsvane.training.reaction.settings import DEFAULT_ENCODER
from tests.support.reactions import toy_encoder

# A lexicon's target needs 20 tickers a day, and the stand-in for EDGAR knows only the first.
_TICKERS = {"lexicon.md": 40, "filings.md": 1, "reaction.md": 4}


def write_example_files(page, folder):
    market = simulate(Scenario(days=120, tickers=_TICKERS.get(page, 12), same=0.02))
    market.write(folder)
    if page == "findings.md":
        _write_archives(market, folder)
    if page == "reaction.md":
        toy_encoder(folder / DEFAULT_ENCODER)  # a folder of that name is preferred to the hub
        _write_filings_and_bars(market, folder)


def _write_archives(market, folder):
    words = pl.col("vendor_score").round().replace_strict({1.0: "positive", -1.0: "negative"}, default="neutral")
    for name in ("cmin", "benzinga"):
        write_table(market.headlines().with_columns(finbert_label=words), folder / name / "headlines.csv.gz")
        write_table(market.prices, folder / name / "prices.csv.gz")
        write_table(market.universe, folder / name / "universe.csv")


def _write_filings_and_bars(market, folder):
    stories = market.headlines().gather_every(3).with_row_index()
    filings = stories.select(
        "ticker",
        accession=pl.format("0000000001-24-{}", pl.col("index").cast(pl.String).str.zfill(6)),
        form=pl.lit("8-K"),
        accepted="published_utc",
        text="headline",
    )
    write_table(filings, folder / "filings/reports.csv")
    starts = pl.datetime_range(pl.datetime(2024, 3, 4, 14, 30), pl.datetime(2024, 3, 4, 20, 59), "1m", time_zone="UTC")
    bars = market.prices.select(pl.col("ticker").unique()).join(pl.select(start=starts, close=100.0), how="cross")
    write_table(bars, folder / "bars.parquet")

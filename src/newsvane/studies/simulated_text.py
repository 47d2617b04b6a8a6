"""Invented companies, and headlines that tell a simulation's stories as a real feed would: with noise and repeats."""

from functools import cache
from itertools import count, islice, product

import numpy as np
import polars as pl

SECTORS = ("Technology", "Health Care", "Industrials", "Financials", "Consumer", "Energy", "Materials", "Utilities")
_TRADES = ("Systems", "Therapeutics", "Industries", "Financial", "Brands", "Energy", "Materials", "Power")
_STARTS = ("Nor", "Tes", "Quil", "Brav", "Zel", "Kor", "Vel", "Jun", "Hal", "Yar", "Dov", "Wex", "Ulm")
_ENDS = ("vane", "saly", "dora", "quix", "zora", "kett", "wick", "jori", "brix", "ytha", "xley")

_WORDING = {
    1: (
        "{name} beats earnings estimates as revenue rises {n}%",
        "{name} raises full-year guidance after sales climb {n}%",
        "{name} wins ${amount} million government contract",
        "{name} announces new ${amount} million share buyback",
        "{name} raises quarterly dividend by {n}%",
        "{name} upgraded to Buy at {broker}, price target ${amount}",
        "{broker} raises {name} price target to ${amount}",
    ),
    -1: (
        "{name} misses earnings estimates as revenue falls {n}%",
        "{name} cuts full-year guidance after sales drop {n}%",
        "{name} recalls {amount},000 units over safety defect",
        "{name} to lay off {n}% of its workforce",
        "{name} fined ${amount} million after federal probe",
        "{name} downgraded to Sell at {broker}, price target ${amount}",
        "{broker} cuts {name} price target to ${amount}",
    ),
    0: (
        "Is {name} a good stock to buy after {n} months of waiting?",
        "{n} things to know about {name} this week",
        "{name} to present at the {broker} investor conference",
        "What to expect when {name} reports in {n} days",
        "{name} opens a customer centre in {place}",
        "{name} joins a trade association in {place}",
        "Why {name} stock is moving today",
    ),
}
_OFF_TARGET = ("{n} stocks to watch as markets wait for the Fed", "House prices in {place} are flat for week {n}")
_BROKERS = ("Ashcombe Securities", "Pellworth", "Draycott Capital", "Lindmoor Research")
_PLACES = ("Denver", "Leeds", "Lyon", "Osaka", "Porto", "Calgary", "Perth")


@cache
def companies(size: int) -> pl.DataFrame:
    """`ticker`, `name` and `sector` of so many invented companies."""
    stems = len(_STARTS) * len(_ENDS)  # the lengths share no factor, so the pairs do not repeat before this many
    middles = ("".join(parts) for length in count() for parts in product(("a", "i", "o", "en", "ul"), repeat=length))
    middle = list(islice(middles, size // stems + 1))
    rows = []
    for index in range(size):
        start, end, sector = _STARTS[index % len(_STARTS)], _ENDS[index % len(_ENDS)], index % len(SECTORS)
        ticker = f"{start[0]}{start[2]}{end[0]}{end[2]}{middle[index // stems]}".upper()
        rows.append((ticker, f"{start}{middle[index // stems]}{end} {_TRADES[sector]} Inc.", SECTORS[sector]))
    return pl.DataFrame(rows, ["ticker", "name", "sector"], orient="row")


def tell(stories: pl.DataFrame, universe: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """`ticker`, `published_utc`, `headline` and a `vendor_score` that reads the true direction through noise."""
    rng = np.random.default_rng(seed)
    names = {ticker: name.split()[0] for ticker, name in universe.select("ticker", "name").iter_rows()}
    stories = stories.select("ticker", "published", "value")
    strays = stories.sample(fraction=0.15, seed=seed).with_columns(value=pl.lit(None, pl.Float64))
    rows = pl.concat([stories, strays])
    texts = [_headline(names[ticker], value, rng) for ticker, value in rows.select("ticker", "value").iter_rows()]
    score = np.tanh(0.8 * rows["value"].fill_null(0).to_numpy() + 0.3 * rng.standard_normal(rows.height)).round(2)
    rows = rows.with_columns(headline=pl.Series(texts, dtype=pl.String), vendor_score=score)
    copies = rows.sample(fraction=0.08, seed=seed + 1).with_columns(pl.col("published") + pl.duration(minutes=7))
    feed = pl.concat([rows, copies]).sort("published", "ticker", "headline")
    return feed.select("ticker", pl.col("published").alias("published_utc"), "headline", "vendor_score")


def _headline(name: str, value: float | None, rng: np.random.Generator) -> str:
    wordings = _OFF_TARGET if value is None else _WORDING[int(value)]
    wording, broker, place, n, amount = rng.integers(0, (len(wordings), len(_BROKERS), len(_PLACES), 25, 800)).tolist()
    text: str = wordings[wording]
    return text.format(name=name, n=n + 4, amount=amount + 100, broker=_BROKERS[broker], place=_PLACES[place])

"""From the rows of Form 4 to a daily series of what insiders were seen to buy and sell."""

from collections import defaultdict
from itertools import groupby, product
from typing import Any, Final

import polars as pl

# A purchase is rare and voluntary, so it takes less money to be worth a line than a sale does.
NOTABLE_PURCHASE: Final = 100_000
NOTABLE_SALE: Final = 1_000_000

_NOT_COMMON: Final = r"(?i)\b(preferred|preference|warrants?|notes?|debentures?|bonds?)\b"
_IN_ORDER: Final = ("filed", "form", "accepted", "accession", "line")
_bought: Final = pl.col("kind") == "purchase"


def mark_trades(trades: pl.DataFrame) -> pl.DataFrame:
    """Add `value` and `excluded`: why a row is no part of the flow, or null for a purchase or sale counted here.

    A trade counts once, as first published: what an amendment corrects was not known on the day.
    """
    rows = trades.sort(_IN_ORDER, nulls_last=True).with_columns(
        issuer=pl.coalesce(pl.col("cik").cast(pl.String), "ticker")
    )
    excluded = (
        pl.when(pl.Series(_restated(rows), dtype=pl.Boolean))
        .then(pl.lit("restated by an amendment"))
        .when(_is_copy())
        .then(pl.lit("also reported in another form"))
        .when(pl.col("kind") == "conflicting")
        .then(pl.lit("code and direction disagree"))
        .when(~pl.col("kind").is_in(["purchase", "sale"]))
        .then("kind")
        .when(pl.col("derivative") | pl.col("security").str.contains(_NOT_COMMON))
        .then(pl.lit("not common stock"))
    )
    return rows.with_columns(value=pl.col("shares") * pl.col("price"), excluded=excluded).drop("issuer")


def _is_copy() -> pl.Expr:
    """The same trade and the same holding after it, in an earlier form of the same owner or of one sharing it.

    Two directors who each buy 1,000 shares in an offering hold them directly, and both count.
    """
    # A user's table may lack the trade's date, and equal trades filed on different days are then separate.
    trade = ["issuer", pl.coalesce("traded", "filed"), "code", "derivative", "shares", "price", "owned_after"]

    def first(column: str) -> pl.Expr:
        return pl.col(column).first().over(trade)

    same_owner = pl.col("owner_ciks").str.split(",").list.set_intersection(first("owner_ciks").str.split(","))
    shared = (same_owner.list.len() > 0) | ~pl.col("direct") | ~first("direct")
    return (pl.col("accession") != first("accession")) & shared


def _restated(rows: pl.DataFrame) -> list[bool]:
    """Which rows of each 4/A repeat or correct a row that its owner published before. The others are news."""
    restated = [False] * rows.height
    amendments = rows.filter(pl.col("form") == "4/A")
    same_day = (pl.col("form") == "4/A").any().over("issuer", "traded")
    named = pl.struct("issuer", "filed").is_in(
        amendments.select(pl.struct("issuer", filed="amends")).to_series().implode()
    )
    involved = rows.with_row_index("at").filter(same_day | named).iter_rows(named=True)
    earlier: dict[tuple[object, ...], list[dict[str, Any]]] = defaultdict(list)
    for _, form in groupby(involved, key=lambda row: row["accession"]):
        new = list(form)
        owners = [(new[0]["issuer"], owner) for owner in (new[0]["owner_ciks"] or "").split(",")]
        if new[0]["form"] == "4/A":
            days = {("filed", new[0]["amends"]), *(("traded", row["traded"]) for row in new)}
            known = {row["at"]: row for owner, day in product(owners, days) for row in earlier[*owner, *day]}
            unmatched = _unmatched(new, [known[at] for at in sorted(known)])
            for row in new:
                restated[row["at"]] = row["at"] not in unmatched
        for owner, row, day in product(owners, new, ("filed", "traded")):
            earlier[*owner, day, row[day]].append(row)
    return restated


def _unmatched(amendment: list[dict[str, Any]], known: list[dict[str, Any]]) -> set[int]:
    """Pair rows one to one, the closest matches first. A 4/A does not name its original, only that one's date."""
    original = [row for row in known if row["filed"] == amendment[0]["amends"]]
    passes = (
        (known, ("traded", "code", "derivative", "shares", "price")),
        (original, ("derivative", "shares", "price")),  # the date or the code was wrong
        (known, ("traded", "code", "derivative")),  # the amount was wrong
    )
    left, taken = {row["at"]: row for row in amendment}, set()
    for candidates, fields in passes:
        free = defaultdict(list)
        for row in candidates:
            if row["at"] not in taken:
                free[tuple(row[name] for name in fields)].append(row["at"])
        for at, row in list(left.items()):
            if matches := free[tuple(row[name] for name in fields)]:
                taken.add(matches.pop())
                del left[at]
    return set(left)


def daily_flow(placed: pl.DataFrame) -> pl.DataFrame:
    """Per ticker and trading day of publication, from counted trades with a `day`.

    `flow_ratio` is (forms with purchases - forms with sales) / both. Values are dollars and leave out the `unpriced`.
    """
    value, planned = pl.col("value"), pl.col("planned")
    return (
        placed.group_by("ticker", "day")
        .agg(
            purchases=pl.col("accession").filter(_bought).n_unique(),
            sales=pl.col("accession").filter(~_bought).n_unique(),
            shares_bought=pl.col("shares").filter(_bought).sum(),
            shares_sold=pl.col("shares").filter(~_bought).sum(),
            value_bought=value.filter(_bought).sum(),
            value_sold=value.filter(~_bought).sum(),
            value_planned=value.filter(planned).sum(),
            unpriced=value.null_count(),
        )
        .with_columns(
            net_value=pl.col("value_bought") - pl.col("value_sold"),
            flow_ratio=(pl.col("purchases").cast(pl.Int64) - pl.col("sales")) / (pl.col("purchases") + pl.col("sales")),
        )
        .sort("ticker", "day")
    )


def notable_trades(marked: pl.DataFrame) -> pl.DataFrame:
    """Forms whose unplanned purchases or sales are large, purchases first and then by value."""
    return (
        marked.filter(pl.col("excluded").is_null(), ~pl.col("planned"))
        .group_by("accession", "kind")
        .agg(
            pl.col("ticker", "company", "owner", "role", "accepted", "time_uncertain", "filed", "url").first(),
            pl.col("shares", "value").sum(),
        )
        .filter(pl.col("value") >= pl.when(_bought).then(NOTABLE_PURCHASE).otherwise(NOTABLE_SALE))
        .sort("kind", "value", "accession", descending=[False, True, False])
    )

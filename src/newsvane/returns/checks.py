"""Finds prices that cannot be right. A large move alone is never enough, since real crashes rebound too."""

import math

import polars as pl

SWAPPED = "spike that reverses and equals another ticker's close"
UNADJUSTED_SPLIT = "looks like an unadjusted split"
LARGE_MOVE = "move beyond 30%"
LARGE_SESSION = "move beyond 30% from open to close"
OPENS_ARE_CLOSES = "every open equals its close"
OPENS_REBASED = "all opens seem to be on another basis than the closes"
SET_ASIDE = (SWAPPED, UNADJUSTED_SPLIT, OPENS_ARE_CLOSES, OPENS_REBASED)

REVIEW_BEYOND = 0.30
_SPIKE = math.log(1.2)
_SMALLEST_VISIBLE_SPLIT = math.log(1.15)
_FEWEST_OPENS = 30


def carried_forward() -> pl.Expr:
    """True where a row, in series order, copies the session before, as `ffill` leaves it, and so replays its move.

    A flat bar or a bare close is never enough, since a quiet stock repeats those too.
    """
    quote, volume = pl.col("ticker", "fetch", "open", "close", "adj_close"), pl.col("volume")
    no_new_trades = volume.is_null() | (volume == 0) | (volume == volume.shift())
    copy = pl.all_horizontal(quote.eq_missing(quote.shift()), no_new_trades, pl.col("session").diff() == 1)
    return (copy & (pl.col("open") != pl.col("close"))).fill_null(False)


def swapped_quotes(steps: pl.DataFrame) -> pl.Series:
    """For each row, the ticker whose close it took, or null. `steps` is in series order and has `growth`."""
    into, out = pl.col("growth").log(), pl.col("growth").shift(-1).log()
    spiked = (into.abs() > _SPIKE) & ((into + out).abs() < into.abs() / 2)
    rows = steps.with_row_index("at")
    spikes = rows.filter(spiked)
    quotes = rows.join(spikes, on="day", how="semi")
    owners = (
        _quotes(spikes)
        .join(_quotes(quotes), on=["day", "quote"], suffix="_owner")
        .filter(pl.col("ticker") != pl.col("ticker_owner"))
        .group_by("at")
        .agg(pl.col("ticker_owner").min())
    )
    return rows.select("at").join(owners, on="at", how="left", maintain_order="left")["ticker_owner"]


def _quotes(rows: pl.DataFrame) -> pl.DataFrame:
    long = rows.unpivot(["close", "adj_close"], index=["at", "ticker", "day"], value_name="quote")
    return long.with_columns(pl.col("quote").round_sig_figs(6))


def unusable_opens(steps: pl.DataFrame) -> pl.DataFrame:
    """The tickers whose opens cannot be used, each with its `fault` and its usual open-to-close move, `by`.

    An unadjusted open beside an adjusted close shows as a jump nearly every night, which the session then undoes.
    """
    session = (pl.col("close") / pl.col("open")).log()
    night = pl.col("growth").log() - session
    one_sided = (night.sign().mean().abs() > 0.8) & (session.sign().mean().abs() > 0.8)
    undone = (night.median() + session.median()).abs() < session.median().abs() / 2
    fault = (
        pl.when((session == 0).all())
        .then(pl.lit(OPENS_ARE_CLOSES))
        .when(one_sided & undone)
        .then(pl.lit(OPENS_REBASED))
    )
    found = steps.group_by("ticker").agg(fault=fault, by=session.median().exp() - 1, opens=night.count())
    return found.filter(pl.col("fault").is_not_null(), pl.col("opens") >= _FEWEST_OPENS).drop("opens")


def across_known_split(growth: pl.Expr, split: pl.Expr) -> pl.Expr:
    """Undo a recorded split where the prices still show it. Vendors such as Yahoo have already done so."""
    shows = (split.log().abs() > _SMALLEST_VISIBLE_SPLIT) & ((growth * split).log().abs() < growth.log().abs())
    return pl.when((split > 0) & shows).then(growth * split).otherwise(growth)


def looks_like_split() -> pl.Expr:
    """True where a price changed overnight by a whole factor, stayed there, and trading did not surge."""
    growth = pl.col("growth")
    gap = growth * pl.col("open") / pl.col("close")
    overnight = (gap.log() / growth.log() > 0.5).fill_null(True)
    whole = _near_whole_factor(growth, 0.05) | (_near_whole_factor(gap, 0.02) & ((gap / growth).log().abs() < 0.15))
    undone = [((growth * growth.shift(n)).log().abs() < growth.log().abs() / 2).fill_null(False) for n in (-1, 1)]
    # A split multiplies the share volume by its factor; news that halves a price multiplies it far more.
    usual_volume = pl.col("volume").shift() * pl.max_horizontal(1 / growth, 1)
    surged = ((pl.col("volume") > 3 * usual_volume) & (growth < 10)).fill_null(False)
    return (whole & overnight & ~surged & ~pl.any_horizontal(undone)).fill_null(False)


def _near_whole_factor(ratio: pl.Expr, tolerance: float) -> pl.Expr:
    factor = ratio.log().abs().exp()
    return (factor.round() >= 2) & ((factor / factor.round()).log().abs() < tolerance)

"""Marks re-tellings of a story, so that it counts once."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from newsvane.core.text import story_key
from newsvane.gate.stories import describe_stories, describe_words, masked_brands

WINDOW = timedelta(hours=72)
# Share of the shorter telling's words that the other must have, and of all their words that both must have.
_CONTAINED, _SHARED = 0.8, 0.6
# A reworded copy is sought among this many earlier look-alikes, which keeps the time linear.
_LOOK_BACK = 200
_GROUP_ROWS = 300_000
_SKETCH_WORDS = 2

Positions = NDArray[np.int64]


def mark_repeats(mentions: pl.DataFrame) -> pl.DataFrame:
    """Add `repeat_of`: the `row` of the story's first copy, for rows that passed the gate and retell one."""
    rows = mentions.select("row", "ticker", "masked", "headline", "published", "passed").with_row_index("position")
    repeats = find_repeats(rows.lazy())
    repeat_of = pl.Series([None], dtype=mentions["row"].dtype).new_from_index(0, mentions.height)
    return mentions.with_columns(repeat_of=repeat_of.scatter(repeats["position"], repeats["repeat_of"]))


def find_repeats(rows: pl.LazyFrame) -> pl.DataFrame:
    """`position` and `repeat_of` of each repeat, found a few companies at a time to bound the memory."""
    passed = rows.filter("passed").select("position", "row", "ticker", "masked", "headline", "published")
    counts = passed.group_by("ticker").len().sort("ticker").collect()
    groups = counts.group_by(group=pl.col("len").cum_sum() // _GROUP_ROWS).agg("ticker")["ticker"]
    found = [passed.head(0).select("position", repeat_of="row").collect()]
    for tickers in groups:
        group = passed.filter(pl.col("ticker").is_in(tickers.to_list())).collect()
        group = group.with_columns(copy=story_key(pl.col("headline")).hash())
        dated = pl.col("published").is_not_null()
        found.append(_exact_repeats(group.filter(~dated)))
        if (with_times := group.filter(dated)).height:
            found.append(_timed_repeats(with_times))
    return pl.concat(found)


def _exact_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    first = rows.sort("row").select("position", "row", repeat_of=pl.col("row").first().over("ticker", "copy"))
    return first.filter(pl.col("row") != pl.col("repeat_of")).drop("row")


def _timed_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.hstack(describe_stories(rows["masked"]))
    brands = masked_brands(rows["headline"], rows["masked"])
    rows = rows.with_columns(block=pl.struct("ticker", "signature", brands=brands).hash()).drop("signature", "masked")
    order = ("block", "published", "headline", "row")
    rows = rows[rows.select(order).with_row_index().sort(order).filter(_has_neighbour())["index"]]
    rows = rows.with_columns(**describe_words(pl.col("body"))).with_row_index("at")
    times = rows["published"].dt.epoch("us").to_numpy()
    links = pl.concat([_copy_links(rows), *(_confirmed(rows, *pair) for pair in _close_pairs(rows, times))])
    first_of = _first_copies(links.sort("later", "earlier"), times)
    repeats, firsts = (pl.Series(list(side), dtype=pl.UInt32) for side in (first_of.keys(), first_of.values()))
    return pl.DataFrame({"position": rows["position"].gather(repeats), "repeat_of": rows["row"].gather(firsts)})


def _has_neighbour() -> pl.Expr:
    """A row alone in its block and window neither repeats nor is repeated, and most rows are."""
    follows = (pl.col("block") == pl.col("block").shift()) & (pl.col("published").diff() <= WINDOW)
    return follows | follows.shift(-1)


def _copy_links(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row to the exact copy before it, however many rows lie between."""
    earlier = pl.col("at").shift().over("block", "copy")
    return rows.select(later="at", earlier=earlier, exact=pl.lit(True)).drop_nulls()


def _close_pairs(rows: pl.DataFrame, times: Positions) -> Iterator[tuple[Positions, Positions]]:
    """Pairs in one block and window whose bit sketches of their words are alike: a cheap first sieve."""
    blocks, sizes, sketch = rows["block"].to_numpy(), rows["words"].list.len().to_numpy(), _sketches(rows["words"])
    later = np.arange(rows.height)
    found = []
    for lag in range(1, _LOOK_BACK + 1):
        later = later[later >= lag]
        earlier = later - lag
        near = (blocks[later] == blocks[earlier]) & (times[later] - times[earlier] <= WINDOW // timedelta.resolution)
        later, earlier = later[near], earlier[near]
        if not len(later):
            break
        # Bits that differ can only undercount the words that differ, so no true pair is lost here.
        apart = sum(np.bitwise_count(bits[later] ^ bits[earlier]).astype(np.int64) for bits in sketch)
        alike = apart * (1 + _SHARED) <= (sizes[later] + sizes[earlier]) * (1 - _SHARED) + 1e-9
        found.append((later[alike], earlier[alike]))
        if sum(len(pair[0]) for pair in found) > _GROUP_ROWS:
            yield np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])
            found = []
    if found:
        yield np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])


def _sketches(words: pl.Series) -> NDArray[np.uint64]:
    sizes = words.list.len().to_numpy()
    hashes = words.explode().drop_nulls().to_numpy()
    sketch = np.zeros((_SKETCH_WORDS, len(sizes)), dtype=np.uint64)
    place = (
        ((hashes >> np.uint64(6)) % np.uint64(_SKETCH_WORDS)).astype(np.int64),
        np.repeat(np.arange(len(sizes)), sizes),
    )
    np.bitwise_or.at(sketch, place, np.uint64(1) << (hashes % np.uint64(64)))
    return sketch


def _confirmed(rows: pl.DataFrame, later: Positions, earlier: Positions) -> pl.DataFrame:
    ours, theirs = rows["words"].gather(later), rows["words"].gather(earlier)
    shared = ours.list.set_intersection(theirs).list.len().to_numpy()
    sizes = np.stack([ours.list.len().to_numpy(), theirs.list.len().to_numpy()])
    # Two brokers' notes differ in a single word, so a rating note may add words but never swap one.
    strict = rows["strict"].to_numpy()
    contained = np.where(strict[later] | strict[earlier], 1.0, _CONTAINED)
    same = (shared >= contained * sizes.min(axis=0) - 1e-9) & (shared >= _SHARED * (sizes.sum(axis=0) - shared) - 1e-9)
    same &= shared > 0
    pairs = pl.DataFrame({"later": later[same], "earlier": earlier[same]}).cast(pl.UInt32)
    # A telling may add a name or a place, but one that swaps it for another tells another story.
    ours, theirs = (rows["particular"].gather(side) for side in pairs)
    swapped = (ours.list.set_difference(theirs).list.len() > 0) & (theirs.list.set_difference(ours).list.len() > 0)
    return pairs.filter(~swapped).with_columns(exact=pl.lit(False))


def _first_copies(links: pl.DataFrame, times: Positions) -> dict[int, int]:
    """A row joins the earliest first copy that it matches, so that likeness cannot creep along a chain."""
    window, moments = WINDOW // timedelta.resolution, times.tolist()
    first_of: dict[int, int] = {}
    for later, earlier, exact in links.iter_rows():
        if later not in first_of and (exact or earlier not in first_of):
            first = first_of.get(earlier, earlier)
            if moments[later] - moments[first] <= window:
                first_of[later] = first
    return first_of

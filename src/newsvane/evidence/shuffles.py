"""Sign spreads of many subsets under many shuffles of the signal, in time and memory linear in the rows."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Final

import numpy as np

from newsvane.core.arrays import Floats, Ints, Mask, one_blas_thread
from newsvane.evidence.intervals import DRAWS, evaluate
from newsvane.evidence.signal import Panel
from newsvane.evidence.statistics import SPREAD

ACROSS_TICKERS: Final = "across tickers within a day"
ACROSS_DATES: Final = "across dates within a ticker"
SHUFFLES: Final = (ACROSS_TICKERS, ACROSS_DATES)

type Subsets = Callable[[Ints], tuple[Floats, Mask, Mask]]
"""For some rows, with one column per subset: the outcomes, and which rows count when positive and when negative."""

_BLOCK_ROWS = 512
_GROUP_BITS = 8
_KEYS_AT_ONCE = 1 << 17  # what fits the processor's cache


@one_blas_thread
def shuffled_spreads(
    panel: Panel, scheme: str, subsets: Subsets, rng: np.random.Generator, draws: int = DRAWS
) -> Floats:
    """One line per draw and one column per subset; NaN where a side is empty."""
    group = panel.day if scheme == ACROSS_TICKERS else panel.column
    sides = ((panel.signal > 0) + 2 * (panel.signal < 0)).astype(np.uint32)
    size = subsets(np.arange(0))[1].shape[1]
    totals = np.zeros((2, draws, 2 * size))
    for rows, local_group in _blocks(group):
        outcomes, *members = subsets(rows)
        weights = [np.hstack([np.where(member, outcomes, 0), member], dtype=np.float32) for member in members]
        step = max(_KEYS_AT_ONCE // len(rows), 125)
        for first in range(0, draws, step):
            shuffled = permutations(sides[rows], local_group, min(step, draws - first), rng)
            totals[0, first : first + step] += (shuffled == 1).astype(np.float32) @ weights[0]
            totals[1, first : first + step] += (shuffled == 2).astype(np.float32) @ weights[1]
    return evaluate(SPREAD.of, totals.reshape(2, draws, 2, size).transpose(1, 3, 0, 2).reshape(draws, size, 4))


def permutations(codes: Ints, group: Ints, draws: int, rng: np.random.Generator) -> Ints:
    """Shuffle two-bit codes within groups, which are in order and below 256.

    Each code rides in the low bits of a random key whose high bits are its group. NumPy sorts those keys with vector
    instructions, several times faster than it shuffles.
    """
    count = draws * len(codes)
    keys = rng.bit_generator.random_raw(count // 2 + 1).view(np.uint32)[:count].reshape(draws, -1)
    random_bits = 32 - int(group[-1]).bit_length()
    keys &= np.uint32((1 << random_bits) - 4)
    keys |= (group.astype(np.int64) << random_bits | codes).astype(np.uint32)
    keys.sort(axis=1)
    return np.asarray(keys.astype(np.uint8) & 3)


def _blocks(group: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Runs of whole groups: their rows, and the groups numbered from 0."""
    order = np.argsort(group, kind="stable")
    _, starts, sizes = np.unique(group[order], return_index=True, return_counts=True)
    number = np.arange(len(starts))
    block = starts // _BLOCK_ROWS + (number >> _GROUP_BITS)
    edges = [*np.unique(block, return_index=True)[1], len(starts)]
    for first, last in pairwise(edges):
        local_group = np.repeat(np.arange(last - first), sizes[first:last])
        yield order[starts[first] : starts[first] + len(local_group)], local_group

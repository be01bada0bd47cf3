"""Counts the pairs that a permutation has out of order.

The ranks passed so far are bits in `words`. Over those stands a tree of fan-out 32, whose nodes hold the
number of bits before each child: a count is one read per level, and an insertion one vector addition.
"""

import numpy as np
from numba import int64, uint64

from dcopula._numerics.bits import LANE_BITS, LANES, increment_after, popcount
from dcopula._numerics.compiling import inlined, kernel

#: The words, the nodes just above them, and a row of nodes for each further level.
_Tree = tuple[np.ndarray, np.ndarray, np.ndarray]


def inversions(ranks: np.ndarray, count: np.ndarray) -> np.ndarray:
    """In the first `count` of each row, which are the numbers from 0 in any order."""
    size, levels = (ranks.shape[1] // 64 // LANES + 1) * LANES, 0
    while LANES ** (levels + 1) < size:
        levels += 1
    # Each half of a row has a tree. They share one run of memory, which starts on a cache line.
    length = size * (20 + 8 * levels)
    spare = np.empty(length + 64, np.uint8)
    memory = spare[-spare.ctypes.data % 64 :][:length]
    words, leaves = memory[: 16 * size].view(np.int64), memory[16 * size : 20 * size].view(np.int16)
    upper = memory[20 * size :].view(np.int32).reshape(2, levels, size)
    early, late = [
        (words.reshape(2, -1)[half], leaves.reshape(2, -1)[half], upper[half]) for half in range(2)
    ]
    _count_in_order(ranks, count, memory, early, late, in_order := np.empty_like(count))
    return count * (count - 1) // 2 - in_order


@kernel
def _count_in_order(
    ranks: np.ndarray, count: np.ndarray, memory: np.ndarray, early: _Tree, late: _Tree, found: np.ndarray
) -> None:
    for row in range(len(ranks)):
        for k in range(len(memory)):
            memory[k] = 0
        found[row] = _in_order(ranks, row, count[row], early, late)


@inlined
def _in_order(ranks: np.ndarray, row: int, n: int, early: _Tree, late: _Tree) -> int:
    """An insertion waits for the one before, so the two halves go side by side, each with its tree."""
    half, within, later = n // 2, 0, 0
    for place in range(half):
        a, b = int64(ranks[row, place]), int64(ranks[row, uint64(place + half)])
        within, later = within + _pass(early, a) + _pass(late, b), later + b
    if n % 2:
        last = int64(ranks[row, n - 1])
        within, later = within + _pass(late, last), later + last
    # The pairs across the halves follow from the sum of one half's ranks, as in Mann and Whitney's test.
    return within + later - (n - half) * (n - half - 1) // 2


@inlined
def _pass(tree: _Tree, rank: int) -> int:
    """Insert a rank, and tell how many lower ones came before."""
    (words, leaves, upper), node, bit = tree, rank >> 6, 1 << (rank & 63)
    lower = popcount(words[uint64(node)] & (bit - 1)) + leaves[uint64(node)]
    words[uint64(node)] |= bit
    increment_after(leaves, node & -LANES, node & (LANES - 1))
    for level in range(len(upper)):
        node >>= LANE_BITS
        lower += upper[level, uint64(node)]
        increment_after(upper, level * upper.shape[1] + (node & -LANES), node & (LANES - 1))
    return lower

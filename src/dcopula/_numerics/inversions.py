"""Counts the pairs that a permutation has out of order.

The ranks passed so far are bits in `words`. Over those stands a tree of fan-out 32, whose nodes hold the
number of bits before each child: a count is one read per level, and an insertion one vector addition.
"""

import numpy as np
from numba import int64, uint64
from numba.extending import register_jitable

from dcopula._numerics.bits import LANE_BITS, LANES, increment_after, popcount
from dcopula._numerics.compiling import inlined, kernel

#: The words, the nodes just above them, and a row of nodes for each further level.
_Tree = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def inversions(ranks: np.ndarray, count: np.ndarray) -> np.ndarray:
    """In the first `count` of each row, which are the numbers from 0 in any order."""
    size, levels = (ranks.shape[1] // 64 // LANES + 1) * LANES, 0
    while LANES ** (levels + 1) < size:
        levels += 1
    words, leaves = np.empty((2, size), np.int64), _aligned(2 * size, np.int16).reshape(2, size)
    upper = _aligned(2 * levels * size, np.int32).reshape(2, levels, size)
    early, late = (words[0], leaves[0], upper[0]), (words[1], leaves[1], upper[1])
    found = np.empty(len(ranks), np.int64)
    for row in range(len(ranks)):
        words.fill(0)
        leaves.fill(0)
        upper.fill(0)
        found[row] = count[row] * (count[row] - 1) // 2 - _in_order(ranks, row, count[row], early, late)
    return found


@register_jitable
def _aligned(size: int, dtype: type) -> np.ndarray:
    """An array that starts on a cache line."""
    spare = np.empty(size + LANES, dtype)
    return spare[-int64(spare.ctypes.data) // spare.itemsize % LANES :][:size]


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

"""Spearman's ρ and Kendall's τ-b of two rankings with the same missing steps."""

import numpy as np
from numba import int64, uint64

from dcopula.families.numerics.compiling import accumulate, inlined, kernel
from dcopula.families.numerics.elementary import where
from dcopula.kernels.bits import LANE_BITS, LANES, increment_after, popcount
from dcopula.kernels.ranks import Ranking

_FEWEST_PAIRS = 3


def spearman(x: Ranking, y: Ranking) -> np.ndarray:
    """ρ per row; NaN below three pairs or if a series is constant."""
    return _spearman(x.count, x.below, x.size, y.below, y.size)


def kendall(x: Ranking, y: Ranking) -> np.ndarray:
    """τ-b per row; NaN below three pairs or if a series is constant."""
    return _kendall(x.count, x.order, x.size, y.below, y.size)


@kernel
def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The plain correlation of rows of scores near 0 or ½, on the steps that both have."""
    r = np.empty(len(x))
    for row in range(len(x)):
        n = sum_a = sum_b = aa = bb = ab = 0.0
        for step in range(x.shape[1]):
            valid = np.isfinite(x[row, step] + y[row, step])
            a, b = where(valid, x[row, step] - 0.5, 0.0), where(valid, y[row, step] - 0.5, 0.0)
            n, sum_a, sum_b = accumulate(n, 1.0 * valid), accumulate(sum_a, a), accumulate(sum_b, b)
            aa, bb, ab = accumulate(aa, a * a), accumulate(bb, b * b), accumulate(ab, a * b)
        spread = np.sqrt((n * aa - sum_a**2) * (n * bb - sum_b**2))
        r[row] = (
            min(max((n * ab - sum_a * sum_b) / spread, -1.0), 1.0)
            if n >= _FEWEST_PAIRS and spread
            else np.nan
        )
    return r


@kernel
def _spearman(
    count: np.ndarray, x_below: np.ndarray, x_size: np.ndarray, y_below: np.ndarray, y_size: np.ndarray
) -> np.ndarray:
    rho = np.empty(len(count))
    for row in range(len(count)):
        n = count[row]
        xx = yy = xy = 0.0
        for step in range(x_below.shape[1]):
            # Twice the distance from the middle rank is an integer, so the sums are exact.
            a = (2.0 * x_below[row, step] + x_size[row, step] - n) * (x_size[row, step] > 0)
            b = (2.0 * y_below[row, step] + y_size[row, step] - n) * (y_size[row, step] > 0)
            xx, yy, xy = accumulate(xx, a * a), accumulate(yy, b * b), accumulate(xy, a * b)
        rho[row] = xy / np.sqrt(xx * yy) if n >= _FEWEST_PAIRS else np.nan
    return rho


@kernel
def _kendall(
    count: np.ndarray, x_order: np.ndarray, x_size: np.ndarray, y_below: np.ndarray, y_size: np.ndarray
) -> np.ndarray:
    """Walk up x, and count how many of the steps passed lie below and above in y.

    The y ranks passed are bits in `words`. Over those stands a tree of fan-out 32, whose nodes hold the
    number of bits before each child: a count is one read per level, and an insertion one vector addition.
    """
    steps = x_order.shape[1]
    words = np.empty(steps // 64 + 1, np.int64)
    levels = 1
    while LANES**levels < len(words):
        levels += 1
    level_size = (len(words) // LANES + 1) * LANES
    tree = np.empty(levels * level_size + LANES, np.int32)
    tree = tree[(-int64(tree.ctypes.data) // 4) % LANES :]  # nodes start on cache lines
    ranks = np.empty(steps, np.uint32)
    passed_equal = np.empty(steps, np.uint32)
    tau = np.empty(len(count))
    for row in range(len(count)):
        n, order, below = count[row], x_order[row], y_below[row]
        x_ties = y_ties = 0  # each tied pair twice
        for step in range(steps):
            x_ties += max(int64(x_size[row, step]) - 1, 0)
            y_ties += max(int64(y_size[row, step]) - 1, 0)
            passed_equal[step] = 0
        for place in range(n):
            ranks[place] = below[uint64(order[place])]
        words[:] = 0
        tree[:] = 0
        balance = 0  # concordant less discordant pairs
        if x_ties == 0 and y_ties == 0:
            for place in range(n):
                rank = int64(ranks[uint64(place)])
                balance += 2 * _count_before(words, tree, levels, level_size, rank) - place
                _insert(words, tree, levels, level_size, rank)
        else:
            start = 0
            while start < n:
                stop = start + x_size[row, uint64(order[start])]
                for place in range(start, stop):
                    rank = int64(ranks[uint64(place)])
                    lower = _count_before(words, tree, levels, level_size, rank)
                    balance += 2 * lower + int64(passed_equal[rank]) - start
                for place in range(start, stop):
                    rank = int64(ranks[uint64(place)])
                    _insert(words, tree, levels, level_size, rank + passed_equal[rank])
                    passed_equal[rank] += 1
                start = stop
        untied = np.float64(n * (n - 1) - x_ties) * (n * (n - 1) - y_ties)
        tau[row] = 2.0 * balance / np.sqrt(untied) if n >= _FEWEST_PAIRS else np.nan
    return tau


@inlined
def _count_before(words: np.ndarray, tree: np.ndarray, levels: int, level_size: int, rank: int) -> int:
    node = rank >> 6
    total = popcount(words[uint64(node)] & ((1 << (rank & 63)) - 1))
    for level in range(levels):
        total += tree[uint64(level * level_size + node)]
        node >>= LANE_BITS
    return total


@inlined
def _insert(words: np.ndarray, tree: np.ndarray, levels: int, level_size: int, rank: int) -> None:
    node = rank >> 6
    words[uint64(node)] |= 1 << (rank & 63)
    for level in range(levels):
        increment_after(tree, level * level_size + (node & -LANES), node & (LANES - 1))
        node >>= LANE_BITS

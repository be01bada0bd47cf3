"""Spearman's ρ and Kendall's τ-b of two rankings with the same missing steps."""

import numpy as np
from numba import uint32

from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.elementary import where
from dcopula._numerics.inversions import inversions
from dcopula._numerics.ranks import Ranking

_FEWEST_PAIRS = 3


def spearman(x: Ranking, y: Ranking) -> np.ndarray:
    """ρ per row; NaN below three pairs or if a series is constant."""
    return _spearman(x.count, x.below, x.size, y.below, y.size)


def kendall(x: Ranking, y: Ranking) -> np.ndarray:
    """τ-b per row; NaN below three pairs or if a series is constant."""
    x_ties, y_ties = x.tied_pairs, y.tied_pairs
    ranks, joint_ties = _in_order_of_x(x.order, y.below), np.zeros(len(x.count), np.int64)
    if x_ties.any() or y_ties.any():
        _break_ties(ranks, x.count, x.below, x_ties, y.order, y.below, y_ties, joint_ties)
    pairs = x.count * (x.count - 1) // 2
    balance = pairs - x_ties - y_ties + joint_ties - 2 * inversions(ranks, x.count)
    spread = np.sqrt((pairs - x_ties) * (pairs - y_ties).astype(float))
    return balance / np.where((x.count >= _FEWEST_PAIRS) & (spread > 0), spread, np.nan)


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
            x_tie, y_tie = np.float64(x_size[row, step]), np.float64(y_size[row, step])
            a = where(x_tie > 0.0, 2.0 * x_below[row, step] + x_tie - n, 0.0)
            b = where(x_tie > 0.0, 2.0 * y_below[row, step] + y_tie - n, 0.0)
            xx, yy, xy = accumulate(xx, a * a), accumulate(yy, b * b), accumulate(xy, a * b)
        rho[row] = xy / np.sqrt(xx * yy) if n >= _FEWEST_PAIRS else np.nan
    return rho


@kernel
def _in_order_of_x(x_order: np.ndarray, y_below: np.ndarray) -> np.ndarray:
    ranks = np.empty(x_order.shape, np.int32)
    for row in range(len(ranks)):
        for place in range(x_order.shape[1]):
            ranks[row, place] = y_below[row, uint32(x_order[row, place])]
    return ranks


@kernel
def _break_ties(
    ranks: np.ndarray,
    count: np.ndarray,
    x_below: np.ndarray,
    x_ties: np.ndarray,
    y_order: np.ndarray,
    y_below: np.ndarray,
    y_ties: np.ndarray,
    joint_ties: np.ndarray,
) -> None:
    """Leave no tied pair of the `ranks` out of order, so that the inversions are the discordant pairs.

    It also counts the pairs that are tied in both.
    """
    spare = np.empty((2, ranks.shape[1]), np.int32)
    taken, x_rank = spare[0], spare[1]
    for row in range(len(count)):
        n, run, in_both = count[row], 0, 0
        for place in range(n if x_ties[row] else 0):
            taken[place] = place
        for place in range(n if x_ties[row] else 0):
            step = uint32(y_order[row, place])
            start = uint32(x_below[row, step])
            free = uint32(taken[start])
            ranks[row, free], x_rank[free], taken[start] = y_below[row, step], start, free + 1
        for place in range(1, n if x_ties[row] and y_ties[row] else 0):
            same = (x_rank[place] == x_rank[place - 1]) & (ranks[row, place] == ranks[row, place - 1])
            run = (run + 1) * same
            in_both += run
        for place in range(n if y_ties[row] else 0):
            taken[place] = place
        for place in range(n if y_ties[row] else 0):
            start = uint32(ranks[row, place])
            ranks[row, place], taken[start] = taken[start], taken[start] + 1
        joint_ties[row] = in_both

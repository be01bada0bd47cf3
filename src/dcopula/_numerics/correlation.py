"""Spearman's ρ and Kendall's τ-b of two rankings with the same missing steps."""

import numpy as np
from numba import int64, uint64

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
    ranks, x_ties, y_ties, joint_ties = _permutation(x.count, *x[1:], *y[1:])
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
            a = (2.0 * x_below[row, step] + x_size[row, step] - n) * (x_size[row, step] > 0)
            b = (2.0 * y_below[row, step] + y_size[row, step] - n) * (y_size[row, step] > 0)
            xx, yy, xy = accumulate(xx, a * a), accumulate(yy, b * b), accumulate(xy, a * b)
        rho[row] = xy / np.sqrt(xx * yy) if n >= _FEWEST_PAIRS else np.nan
    return rho


@kernel
def _permutation(
    count: np.ndarray,
    x_order: np.ndarray,
    x_below: np.ndarray,
    x_size: np.ndarray,
    y_order: np.ndarray,
    y_below: np.ndarray,
    y_size: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """y's ranks in x's order, and the pairs tied in x, in y and in both.

    Ties are broken so that no tied pair is out of order: then the inversions are the discordant pairs.
    """
    ranks, ties = np.empty(x_order.shape, np.uint32), np.zeros((3, len(count)), np.int64)
    taken, x_rank = np.empty(x_order.shape[1], np.uint32), np.empty(x_order.shape[1], np.uint32)
    for row in range(len(count)):
        in_x = in_y = run = in_both = 0
        for step in range(x_order.shape[1]):
            in_x += max(int64(x_size[row, step]) - 1, 0)
            in_y += max(int64(y_size[row, step]) - 1, 0)
        for place in range(0 if in_x else count[row]):
            ranks[row, place] = y_below[row, uint64(x_order[row, place])]
        if in_x:
            taken.fill(0)
            for place in range(count[row]):
                step = uint64(y_order[row, place])
                start = x_below[row, step]
                ranks[row, start + taken[start]], x_rank[start + taken[start]] = y_below[row, step], start
                taken[start] += 1
        for place in range(1, count[row] if in_x and in_y else 0):
            run = (run + 1) * (
                (x_rank[place] == x_rank[place - 1]) & (ranks[row, place] == ranks[row, place - 1])
            )
            in_both += run
        if in_y:
            taken.fill(0)
            for place in range(count[row]):
                start = ranks[row, place]
                ranks[row, place] += taken[start]
                taken[start] += 1
        ties[0, row], ties[1, row], ties[2, row] = in_x // 2, in_y // 2, in_both
    return ranks, ties[0], ties[1], ties[2]

"""The plain sweep as an expert would write it: NumPy on batches of cells, and Numba for τ alone.

It takes neither gaps nor ties.
"""

import numba
import numpy as np
from scipy import integrate

from benchmarks.peers import cells

_BATCH_VALUES = 2**14  # so that a batch's arrays stay in the cache
_THETAS = np.linspace(-40, 40, 800)
_TAUS = [1 - 4 / t + 4 * integrate.quad(lambda s: s / np.expm1(s), 0, t)[0] / t**2 for t in _THETAS]


@numba.njit
def _kendall(ranks):
    """From y's ranks in x's order, by a Fenwick tree."""
    n, tau = ranks.shape[1], np.empty(len(ranks))
    for row in range(len(ranks)):
        tree, concordant = np.zeros(n + 1, np.int32), 0
        for rank in ranks[row]:
            down = up = rank
            while down:
                concordant, down = concordant + tree[down], down & (down - 1)
            while up <= n:
                tree[up], up = tree[up] + 1, up + (up & -up)
        tau[row] = 4 * concordant / (n * (n - 1)) - 1
    return tau


def _ranked(values):
    order, ranks = np.argsort(values, axis=1), np.empty(values.shape, np.int64)
    np.put_along_axis(ranks, order, np.arange(1, values.shape[1] + 1), axis=1)
    return order, ranks


def _newton_step(theta, u, v):
    a, b, e, both = np.exp(-theta * u), np.exp(-theta * v), np.exp(-theta), u + v
    ab, ua, vb = a * b, u * a, v * b
    below = a + b - ab - e
    slope, bend = (both * ab - ua - vb + e) / below, (u * ua + v * vb - both * both * ab - e) / below
    first = 1 / theta + e / (1 - e) - 1 - 2 * slope.mean(axis=1, keepdims=True)
    second = -1 / theta**2 - e / (1 - e) ** 2 - 2 * (bend - slope * slope).mean(axis=1, keepdims=True)
    return theta - first / second


def sweep(x, y, **seasons):
    """τ, Frank's θ by three of Newton's steps from τ, and the flags."""
    *grid, n = x.shape
    x, y = (cells.standardized(each, **seasons).reshape(-1, n) for each in (x, y))
    tau, thetas, flags, size = np.empty(len(x)), np.empty(len(x)), np.empty(x.shape), -(-_BATCH_VALUES // n)
    for batch in (slice(start, start + size) for start in range(0, len(x), size)):
        (order, x_ranks), (_, y_ranks) = (_ranked(np.ascontiguousarray(each[batch])) for each in (x, y))
        tau[batch] = _kendall(np.take_along_axis(y_ranks, order, axis=1))
        u, v = x_ranks / (n + 1), y_ranks / (n + 1)
        theta = np.interp(tau[batch], _TAUS, _THETAS)[:, None] + 1e-3  # the formulas fail at 0
        for _ in range(3):
            theta = _newton_step(theta, u, v)
        a, b = np.exp(-theta * u), np.exp(-theta * v)
        thetas[batch], flags[batch] = (
            theta[:, 0],
            cells.flags(u, a * (1 - b) / (a + b - a * b - np.exp(-theta))),
        )
    return tau.reshape(grid), thetas.reshape(grid), flags.reshape(*grid, n)

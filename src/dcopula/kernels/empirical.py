"""The empirical copula of each row."""

import numpy as np

from dcopula.families.numerics.compiling import inlined, kernel
from dcopula.kernels.pairs import Ranked, intervals
from dcopula.kernels.ranks import Ranking


def binned(ranked: Ranked, bins: int) -> dict[str, np.ndarray]:
    """`density` in the bins and `copula` at their edges.

    A value adds to the bins that its ranks span, or in a row with tied intervals to those that it covers.
    """
    ends, n = [], np.maximum(ranked.x.count, 1)[:, None]
    sides = zip((ranked.x, ranked.y), ranked.pairs[:2], ranked.pairs[2:], ranked.tied_rows(), strict=True)
    for ranking, centre, width, tied in sides:
        start = np.where(ranking.size, ranking.below / n, np.nan)
        stop = start + ranking.size / n
        start[tied], stop[tied] = intervals(centre[tied], np.maximum(width[tied], 1e-9))
        ends += [start, stop]
    mass = (
        _binned(np.array(ends) * bins, bins) / np.where(ranked.x.count, ranked.x.count, np.nan)[:, None, None]
    )
    copula = np.pad(mass.cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0))) + 0.0 * mass[:, :1, :1]
    return {"copula": copula, "density": mass * bins**2}


def dominated(x: Ranking, y: Ranking) -> np.ndarray:
    """For each step, the number of steps that are no greater in either series, itself included."""
    return _dominated(x.count, x.order, x.size, y.below, y.size)


@kernel
def _binned(ends: np.ndarray, bins: int) -> np.ndarray:
    """`ends` holds each step's left, right, low and high end, in bins."""
    mass = np.zeros((ends.shape[1], bins, bins))
    for row in range(ends.shape[1]):
        for step in range(ends.shape[2]):
            left, right, low, high = (
                ends[0, row, step],
                ends[1, row, step],
                ends[2, row, step],
                ends[3, row, step],
            )
            if np.isfinite(left + low):
                for i in range(int(left), min(int(right) + 1, bins)):
                    for j in range(int(low), min(int(high) + 1, bins)):
                        mass[row, i, j] += _share(left, right, i) * _share(low, high, j)
    return mass


@inlined
def _share(start: float, stop: float, bin_: int) -> float:
    return (min(stop, bin_ + 1.0) - max(start, float(bin_))) / (stop - start)


@kernel
def _dominated(
    count: np.ndarray, x_order: np.ndarray, x_size: np.ndarray, y_below: np.ndarray, y_size: np.ndarray
) -> np.ndarray:
    """Walk up x, keeping the y ranks passed in a Fenwick tree."""
    found, tree = np.zeros(x_order.shape), np.empty(x_order.shape[1] + 1, np.int32)
    for row in range(len(count)):
        tree[:] = 0
        start = 0
        while start < count[row]:
            stop = start + x_size[row, x_order[row, start]]
            for place in range(start, stop):
                node = y_below[row, x_order[row, place]] + 1
                while node <= count[row]:
                    tree[node] += 1
                    node += node & -node
            for place in range(start, stop):
                step = x_order[row, place]
                node = y_below[row, step] + 1
                while node:
                    found[row, step] += tree[node]
                    node &= node - 1
            start = stop
    return found

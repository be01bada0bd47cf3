"""The empirical copula of each row."""

import numpy as np

from dcopula.families.numerics.compiling import inlined, kernel
from dcopula.kernels.ranks import Ranking


def binned(x: Ranking, y: Ranking, bins: int) -> dict[str, np.ndarray]:
    """`density` in the bins and `copula` at their edges. A value adds to the bins that its ranks span."""
    mass = _binned(x.count, x.below, x.size, y.below, y.size, bins)
    copula = np.pad(mass.cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0))) + 0.0 * mass[:, :1, :1]
    return {"copula": copula, "density": mass * bins**2}


def dominated(x: Ranking, y: Ranking) -> np.ndarray:
    """For each step, the number of steps that are no greater in either series, itself included."""
    return _dominated(x.count, x.order, x.size, y.below, y.size)


@kernel
def _binned(
    count: np.ndarray,
    x_below: np.ndarray,
    x_size: np.ndarray,
    y_below: np.ndarray,
    y_size: np.ndarray,
    bins: int,
) -> np.ndarray:
    mass = np.zeros((len(count), bins, bins))
    for row in range(len(count)):
        n = count[row]
        for step in range(x_below.shape[1]):
            if x_size[row, step]:
                # In units of 1 / (n × bins), in which every edge is whole.
                left, right = x_below[row, step] * bins, (x_below[row, step] + x_size[row, step]) * bins
                low, high = y_below[row, step] * bins, (y_below[row, step] + y_size[row, step]) * bins
                for i in range(np.int64(left / n), np.int64((right - 1) / n) + 1):
                    for j in range(np.int64(low / n), np.int64((high - 1) / n) + 1):
                        mass[row, i, j] += _share(left, right, i, n) * _share(low, high, j, n) / n
        if not n:
            mass[row] = np.nan
    return mass


@inlined
def _share(start: int, stop: int, bin_: int, n: int) -> float:
    return (min(int(stop), (bin_ + 1) * n) - max(int(start), bin_ * n)) / (stop - start)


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

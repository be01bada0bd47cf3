"""The empirical copula of each row."""

import numpy as np

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.ranks import Ranking
from dcopula.series.kernels.pairs import Ranked, interval


def binned(ranked: Ranked, bins: int) -> dict[str, np.ndarray]:
    """`density` in the bins and `copula` at their edges.

    A value adds to the bins that its ranks span, or in a row with tied intervals to those that it covers.
    """
    copula, density = _binned(*ranked.pairs, *ranked.tied_rows(), ranked.x, ranked.y, bins)
    return {"copula": copula, "density": density}


def dominated(x: Ranking, y: Ranking) -> np.ndarray:
    """For each step, the number of steps that are no greater in either series, itself included."""
    return _dominated(x.count, x.order, x.size, y.below, y.size)


@kernel
def _binned(
    u: np.ndarray,
    v: np.ndarray,
    u_width: np.ndarray,
    v_width: np.ndarray,
    u_tied: np.ndarray,
    v_tied: np.ndarray,
    x: Ranking,
    y: Ranking,
    bins: int,
) -> tuple[np.ndarray, np.ndarray]:
    copula, density = np.zeros((len(u), bins + 1, bins + 1)), np.zeros((len(u), bins, bins))
    ends = np.empty((4, u.shape[1]))
    for row in range(len(u)):
        n, counts, total = x.count[row], density[row], copula[row]
        _spans(u[row], u_width[row], u_tied[row], x.below[row], x.size[row], n, bins, ends[0], ends[1])
        _spans(v[row], v_width[row], v_tied[row], y.below[row], y.size[row], n, bins, ends[2], ends[3])
        for step in range(u.shape[1]):
            left, right, low, high = ends[0, step], ends[1, step], ends[2, step], ends[3, step]
            if not x.size[row, step]:
                continue
            if (right <= int(left) + 1) & (high <= int(low) + 1):
                counts[min(int(left), bins - 1), min(int(low), bins - 1)] += 1.0
                continue
            for i in range(int(left), min(int(right) + 1, bins)):
                for j in range(int(low), min(int(high) + 1, bins)):
                    counts[i, j] += _share(left, right, i) * _share(low, high, j)
        for i in range(bins):
            along = 0.0
            for j in range(bins):
                along += counts[i, j]
                total[i + 1, j + 1], counts[i, j] = total[i, j + 1] + along / n, counts[i, j] * bins**2 / n
        if not n:
            total[:] = np.nan
    return copula, density


@inlined
def _spans(
    centre: np.ndarray,
    width: np.ndarray,
    tied: bool,
    below: np.ndarray,
    size: np.ndarray,
    n: int,
    bins: int,
    start: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Where each step starts and stops, in bins."""
    for step in range(len(centre) if tied else 0):
        low, high = interval(centre[step], np.maximum(width[step], 1e-9))
        start[step], stop[step] = low * bins, high * bins
    for step in range(0 if tied else len(centre)):
        start[step], stop[step] = 1.0 * below[step] * bins / n, (1.0 * below[step] + size[step]) * bins / n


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

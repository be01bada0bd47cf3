"""Sums over shifted copies of a box: the inner loops of smoothing and of correlations.

A shift is a step through the flattened box. Loops run over stretches of that, straight through the halo's
cells, since a single line is too short to be vectorised well. A band of lines goes through all planes while
its neighbours are in the cache.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, inlined, kernel

_STRETCH = 1024


def dot(near: np.ndarray, far: np.ndarray, shifts: np.ndarray, quick: bool = False) -> float:
    """Σ near × far over all cells and shifts.

    If `quick`, a few partners at a time are added in their own precision, which is plenty for ranks.
    """
    return _dot_kernel(near.dtype.name, far.dtype.name, far.dtype.name if quick else "float64")(
        near, far, shifts
    )


def weighted_sums(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each box of the weights' shape in `values`."""
    lines, kind = np.unique(weights.reshape(-1, weights.shape[2]), axis=0, return_inverse=True)
    used = weights.any(axis=2).ravel()
    starts = np.ravel_multi_index((*np.indices(weights.shape[:2]), 0), values.shape).ravel()
    if weights.shape[2] > 1 and used.sum() > 1:
        # A symmetric window has few different lines of weights. Rows with the same one are added first.
        order = np.flatnonzero(used)[np.argsort(kind[used], kind="stable")]
        rows, ends = starts[order], np.append(0, np.bincount(kind[used], minlength=len(lines)).cumsum())
        line, tap = np.nonzero(lines)
        shifts, factors = line * (_STRETCH + weights.shape[2]) + tap, lines[line, tap]
    else:
        rows, ends, cells = starts[:0], np.zeros(1, int), np.nonzero(weights)
        shifts, factors = np.ravel_multi_index(cells, values.shape), weights[cells]
    sums = np.empty(np.subtract(values.shape, weights.shape) + 1)
    _weighted_sums(values, rows, ends, shifts, factors, sums)
    return sums


@kernel
def _weighted_sums(
    values: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    shifts: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    (_, height, width), flat, ones = values.shape, values.ravel(), np.ones(len(rows))
    taps, band = width - sums.shape[2] + 1, max(_STRETCH // width, 1)
    folded, out = np.empty((len(ends) - 1) * (_STRETCH + taps)), np.empty(band * width)
    for top in range(0, sums.shape[1], band):
        lines = min(band, sums.shape[1] - top)
        for x in range(len(sums)):
            for start in range(0, lines * width - taps + 1, _STRETCH):
                corner = (x * height + top) * width + start
                length = min(_STRETCH, lines * width - taps + 1 - start)
                for line in range(len(ends) - 1):
                    into = line * (_STRETCH + taps)
                    _sum_shifted(
                        folded, into, length + taps - 1, flat, corner, rows, ones, ends[line], ends[line + 1]
                    )
                source, corner = (folded, 0) if len(rows) else (flat, corner)
                _sum_shifted(out, start, length, source, corner, shifts, weights, 0, len(shifts))
            for y in range(lines):
                for z in range(uint64(sums.shape[2])):
                    sums[x, uint64(top + y), z] = out[uint64(y * width) + z]


@inlined
def _sum_shifted(
    out: np.ndarray,
    start: int,
    length: int,
    flat: np.ndarray,
    corner: int,
    shifts: np.ndarray,
    weights: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Four shifts at a time, from `first` to `stop`. The last is repeated without weight to fill them."""
    sums = out[start : start + length]
    for k in range(first, stop, 4):
        p, q, r, s = _four(corner, shifts, k, stop)
        a = weights[k]
        b = _at(weights, k + 1, stop)
        c = _at(weights, k + 2, stop)
        d = _at(weights, k + 3, stop)
        for z in range(uint64(length)):
            term = (a * flat[p + z] + b * flat[q + z]) + (c * flat[r + z] + d * flat[s + z])
            sums[z] = sums[z] + term if k > first else term


@inlined
def _at(weights: np.ndarray, k: int, stop: int) -> float:
    return weights[k] if k < stop else 0.0


@inlined
def _four(corner: int, shifts: np.ndarray, k: int, stop: int) -> tuple[int, int, int, int]:
    a = shifts[k]
    b = shifts[min(k + 1, stop - 1)]
    c = shifts[min(k + 2, stop - 1)]
    d = shifts[min(k + 3, stop - 1)]
    return uint64(corner + a), uint64(corner + b), uint64(corner + c), uint64(corner + d)


@cache
def _dot_kernel(*types: str) -> Callable[..., float]:
    precision = getattr(np, types[2])

    @partial(kernel, variant="_".join(types))
    def products(near: np.ndarray, far: np.ndarray, shifts: np.ndarray) -> float:
        """A cell's partners are summed first, which saves the products."""
        (_, height, width), flat, total = far.shape, far.ravel(), 0.0
        band, zero = max(_STRETCH // width, 1), precision(-0.0)
        padded = np.zeros(band * width)
        for part in range(-(-near.shape[1] // band) * len(near)):
            top, x = part // len(near) * band, part % len(near)
            lines = min(band, near.shape[1] - top)
            for y in range(lines):
                for z in range(uint64(near.shape[2])):
                    padded[uint64(y * width) + z] = near[x, uint64(top + y), z]
            size = (lines - 1) * width + near.shape[2]
            for start in range(0, size, _STRETCH):
                corner, own = (x * height + top) * width + start, padded[start : min(start + _STRETCH, size)]
                for k in range(0, len(shifts) - 7, 8):
                    p, q, r, s = _four(corner, shifts, k, k + 8)
                    t, u, v, w = _four(corner, shifts, k + 4, k + 8)
                    for z in range(uint64(len(own))):
                        first = zero + flat[p + z] + flat[q + z] + flat[r + z] + flat[s + z]
                        second = zero + flat[t + z] + flat[u + z] + flat[v + z] + flat[w + z]
                        total = accumulate(total, own[z] * (first + second))
                for k in range(len(shifts) & -8, len(shifts)):
                    p = uint64(corner + shifts[k])
                    for z in range(uint64(len(own))):
                        total = accumulate(total, own[z] * flat[p + z])
        return total

    return products

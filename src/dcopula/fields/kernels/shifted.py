"""Sums over shifted copies of a box: the inner loops of correlations.

A shift is a step through the flattened box. Loops run over stretches of that, straight through the halo's
cells, since a single line is too short to be vectorised well. A band of lines goes through all planes while
its neighbours are in the cache.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, inlined, kernel

_STRETCH = 1024


def dot(near: np.ndarray, far: np.ndarray, shifts: np.ndarray) -> float:
    """Σ near × far over all cells and shifts."""
    return dots(near, far, [shifts])[0]


def dots(near: np.ndarray, far: np.ndarray, rows: Sequence[np.ndarray], quick: bool = False) -> np.ndarray:
    """`dot` for each row of shifts, in one pass over the boxes.

    If `quick`, a few partners at a time are added in their own precision, which is plenty for ranks.
    """
    totals, ends = np.zeros(len(rows)), np.cumsum([0, *map(len, rows)])
    products = _dot_kernel(near.dtype.name, far.dtype.name, far.dtype.name if quick else "float64")
    products(near, far, np.concatenate(rows), ends, totals)
    return totals


@inlined
def _four(corner: int, shifts: np.ndarray, k: int) -> tuple[int, int, int, int]:
    a, b, c, d = shifts[k], shifts[k + 1], shifts[k + 2], shifts[k + 3]
    return uint64(corner + a), uint64(corner + b), uint64(corner + c), uint64(corner + d)


@cache
def _dot_kernel(*types: str) -> Callable[..., None]:
    precision = getattr(np, types[2])

    @partial(kernel, variant="_".join(types))
    def products(
        near: np.ndarray, far: np.ndarray, shifts: np.ndarray, ends: np.ndarray, totals: np.ndarray
    ) -> None:
        """A cell's partners are summed first, which saves the products."""
        (_, height, width), flat = far.shape, far.ravel()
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
                for row in range(len(totals)):
                    rest = ends[row + 1] - (ends[row + 1] - ends[row]) % 8
                    for k in range(ends[row], rest, 8):
                        (p, q, r, s), (t, u, v, w) = _four(corner, shifts, k), _four(corner, shifts, k + 4)
                        total = 0.0
                        for z in range(uint64(len(own))):
                            first = zero + flat[p + z] + flat[q + z] + flat[r + z] + flat[s + z]
                            second = zero + flat[t + z] + flat[u + z] + flat[v + z] + flat[w + z]
                            total = accumulate(total, own[z] * (first + second))
                        totals[row] += total
                    for k in range(rest, ends[row + 1]):
                        p, total = uint64(corner + shifts[k]), 0.0
                        for z in range(uint64(len(own))):
                            total = accumulate(total, own[z] * flat[p + z])
                        totals[row] += total

    return products

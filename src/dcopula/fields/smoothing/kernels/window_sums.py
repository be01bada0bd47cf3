"""The sums of a symmetric window, weight by weight.

As in `shifted`, loops run over stretches of the flattened box, and a band of lines goes through all planes.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import inlined, kernel

_STRETCH = 1024
_AT_ONCE = 4  # pairs


def weighted_sums(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Of each box of the weights' shape in `values`, in their type; and the most roundings in one of them."""
    lines, kind = np.unique(weights.reshape(-1, weights.shape[2]), axis=0, return_inverse=True)
    used = np.flatnonzero(lines.any(axis=1))
    if weights.shape[2] > 1 and weights.size > weights.shape[2]:
        # The window has few different lines of weights. Rows with the same one are added first.
        starts = np.ravel_multi_index((*np.indices(weights.shape[:2]), 0), values.shape).ravel()
        folds = [_paired(starts[kind == line], np.ones(np.sum(kind == line))) for line in used]
        taps = [
            _paired(k * (_STRETCH + len(line)) + np.flatnonzero(line), line[line != 0])
            for k, line in enumerate(lines[used])
        ]
    else:
        folds, cells = [], np.nonzero(weights)
        taps = [_paired(np.ravel_multi_index(cells, values.shape), weights[cells])]
    stages = [_filled(pairs) for pairs in (*folds, np.concatenate(taps))]
    pairs, ends = np.concatenate(stages), np.cumsum([0, *map(len, stages)])
    sums = np.empty(np.subtract(values.shape, weights.shape) + 1, values.dtype)
    shifts, factors = pairs[:, :2].astype(np.int64, order="C"), pairs[:, 2].astype(values.dtype)
    _summing(values.dtype.name)(values, ends, shifts, factors, sums)
    return sums, (len(stages[-1]) + max(map(len, folds), default=0)) // _AT_ONCE + 10


def _paired(shifts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows of two shifts and their one weight. The middle one goes with itself, at half its weight."""
    shared = np.where(shifts == shifts[::-1], 0.5 * weights, weights)
    return np.column_stack([shifts, shifts[::-1], shared])[: (len(shifts) + 1) // 2]


def _filled(pairs: np.ndarray) -> np.ndarray:
    """With the last pair repeated without weight, up to a whole group."""
    return np.vstack([pairs, *[pairs[-1] * [1, 1, 0]] * (-len(pairs) % _AT_ONCE)])


@cache
def _summing(dtype: str) -> Callable[..., None]:
    @partial(kernel, variant=dtype)
    def sum_window(
        values: np.ndarray, ends: np.ndarray, shifts: np.ndarray, weights: np.ndarray, sums: np.ndarray
    ) -> None:
        """`ends` part the pairs into stages: one for each line that is folded, and last the taps."""
        (_, height, width), flat, folds = values.shape, values.ravel(), len(ends) - 2
        taps, band = width - sums.shape[2] + 1, max(_STRETCH // width, 1)
        folded = np.empty(folds * (_STRETCH + taps), sums.dtype)
        out = np.empty(band * width, sums.dtype)
        for top in range(0, sums.shape[1], band):
            lines = min(band, sums.shape[1] - top)
            for x in range(len(sums)):
                for start in range(0, lines * width - taps + 1, _STRETCH):
                    corner = (x * height + top) * width + start
                    length = min(_STRETCH, lines * width - taps + 1 - start)
                    for line in range(folds):
                        into = folded[line * (_STRETCH + taps) :][: length + taps - 1]
                        _sum_pairs(into, flat, corner, shifts, weights, ends[line], ends[line + 1])
                    source, corner = (folded, 0) if folds else (flat, corner)
                    _sum_pairs(
                        out[start : start + length], source, corner, shifts, weights, ends[-2], ends[-1]
                    )
                for y in range(lines):
                    for z in range(uint64(sums.shape[2])):
                        sums[x, uint64(top + y), z] = out[uint64(y * width) + z]

    return sum_window


@inlined
def _sum_pairs(
    sums: np.ndarray,
    flat: np.ndarray,
    corner: int,
    shifts: np.ndarray,
    weights: np.ndarray,
    first: int,
    stop: int,
) -> None:
    for k in range(first, stop, _AT_ONCE):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        (p, q), (r, s) = _places(corner, shifts, k), _places(corner, shifts, k + 1)
        (t, u), (v, w) = _places(corner, shifts, k + 2), _places(corner, shifts, k + 3)
        for z in range(uint64(len(sums))):
            near = a * (flat[p + z] + flat[q + z]) + b * (flat[r + z] + flat[s + z])
            far = c * (flat[t + z] + flat[u + z]) + d * (flat[v + z] + flat[w + z])
            sums[z] = sums[z] + (near + far) if k > first else near + far


@inlined
def _places(corner: int, shifts: np.ndarray, k: int) -> tuple[int, int]:
    return uint64(corner + shifts[k, 0]), uint64(corner + shifts[k, 1])

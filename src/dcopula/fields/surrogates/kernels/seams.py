"""Tells a periodic box from a piece cut out of a larger field, whose opposite faces do not fit together."""

from collections.abc import Iterable, Sequence

import numpy as np

_FEWEST_PLANES, _FEWEST_CELLS_IN_PLANE = 16, 16  # with fewer, chance could pass for a seam
_MARGIN = 4.0  # times the distance from the usual step between planes to the largest


def has_seam(slabs: Iterable[np.ndarray], shape: Sequence[int]) -> bool:
    """Whether, along any axis, the last plane differs from the first far more than any from the next."""
    steps = [np.zeros(n) for n in shape]
    start, first, previous = 0, np.empty(0), np.empty(0)
    for slab in slabs:
        if start:
            steps[0][start - 1] = ((slab[0] - previous) ** 2).sum()
        else:
            first = slab[0].copy()
        steps[0][start : start + len(slab) - 1] = _sums_along(np.diff(slab, axis=0) ** 2, 0)
        for axis in range(1, slab.ndim):
            steps[axis] += _sums_along((np.roll(slab, -1, axis) - slab) ** 2, axis)
        start, previous = start + len(slab), slab[-1].copy()
    steps[0][-1] = ((first - previous) ** 2).sum()
    return any(
        along[-1] > (1 + _MARGIN) * along[:-1].max() - _MARGIN * np.median(along[:-1])
        for along in steps
        if len(along) >= _FEWEST_PLANES and np.prod(shape) >= _FEWEST_CELLS_IN_PLANE * len(along)
    )


def _sums_along(values: np.ndarray, axis: int) -> np.ndarray:
    return values.sum(axis=tuple(other for other in range(values.ndim) if other != axis), dtype=float)

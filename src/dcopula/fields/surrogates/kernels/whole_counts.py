"""Tells whether a field's values are counts of points, and of how many."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

_MOST_LEVELS = 2**17
_MOST_COUNT = 2**31
_ROUNDING = 2.0**-22  # relative: values may have been stored in single precision
_MOST_DECIMALS = 7
_BULK = 0.99  # of the cells
_CERTAIN = 6.0  # standard errors


class Tally(NamedTuple):
    """The different counts, rising, and how many cells have each. A value is count × step + zero."""

    counts: np.ndarray
    cells: np.ndarray
    step: float
    zero: float

    def counted(self, values: np.ndarray) -> np.ndarray:
        return np.rint((values.astype(float) - self.zero) / self.step)


def tally(slabs: Iterable[np.ndarray]) -> Tally | None:
    """None unless the values are counts, scaled and shifted, to the precision that they have."""
    levels: np.ndarray = np.empty(0)
    cells: np.ndarray = np.empty(0)
    for slab in slabs:
        own, times = np.unique(slab, return_counts=True)
        if len(own) > _MOST_LEVELS:
            return None
        levels, place = np.unique(np.append(levels, own), return_inverse=True)
        cells = np.bincount(place, np.append(cells, times))
        if len(levels) > _MOST_LEVELS:
            return None
    for some, rounding in _precisions(levels, cells):
        for zero in (0.0, -1.0, levels[0]):
            is_free = zero not in (0.0, -1.0)  # then the emptiest cells are taken to be empty
            errors = _ROUNDING * np.maximum(np.abs(some), abs(zero)) + rounding + is_free * rounding[0]
            step = _step_of(some - zero, errors)
            if step and not (is_free and _is_rounded(levels, cells, step)):
                counts, place = np.unique(np.rint((levels - zero) / step), return_inverse=True)
                return Tally(counts, np.bincount(place, cells), step, float(zero))
    return None


def has_shot_noise(slabs: Iterable[np.ndarray]) -> bool:
    """Whether neighbours differ as much as a Poisson sample's must. Those of a rounded field may not.

    Whatever the intensity, (m − n)² is on average at least m + n.
    """
    sums = np.zeros(3)
    for counts in slabs:
        excess = np.diff(counts) ** 2 - counts[..., 1:] - counts[..., :-1]
        sums += excess.size, excess.sum(), (excess**2).sum()
    pairs, total, squares = sums
    return bool(total >= -_CERTAIN * np.sqrt(max(squares - total**2 / max(pairs, 1.0), 0.0)))


def _precisions(levels: np.ndarray, cells: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each way in which the levels may have been stored: those to go by, and how far each may be off."""
    yield levels, np.zeros(len(levels))
    for decimals in range(1, _MOST_DECIMALS + 1):
        if np.allclose(levels, levels.round(decimals), rtol=_ROUNDING, atol=0):
            yield levels, np.full(len(levels), 0.5 * 10.0**-decimals)
            break
    if np.abs(levels).max() < np.finfo(np.float16).max and (levels == levels.astype(np.float16)).all():
        bulk = levels[cells.cumsum() - cells < _BULK * cells.sum()]  # half precision blurs the highest peaks
        yield bulk, 0.5 * np.spacing(np.abs(bulk).astype(np.float16)).astype(float)


def _is_rounded(levels: np.ndarray, cells: np.ndarray, step: float) -> bool:
    """Whether evenly stepped levels are a field of either sign that was rounded, and no shifted counts.

    Its steps pass through 0. So do those of counts less a whole mean, but they add up to 0 exactly.
    """
    nearest = np.abs(levels).min()
    passes_zero = abs(nearest - step * np.rint(nearest / step)) <= _ROUNDING * np.abs(levels).max()
    return bool(passes_zero and np.rint(levels / step) @ cells)


def _step_of(levels: np.ndarray, errors: np.ndarray) -> float | None:
    """The step of which all these rising levels are multiples, but for their `errors`."""
    gaps = np.diff(levels)
    gaps = gaps[gaps > errors[1:] + errors[:-1]]
    if levels[0] < -errors[0] or not len(gaps):
        return None
    # The least gap is known to few digits, so the step is taken from ever more of the gaps.
    step = gaps.min()
    for some in (gaps[gaps < 1.5 * step], gaps[gaps < 30 * step], gaps):
        step = some.sum() / np.rint(some / step).sum()
    if levels[-1] / step >= _MOST_COUNT:
        return None
    counts = np.rint(levels / step)
    weights = counts / np.maximum(errors / step, _ROUNDING) ** 2
    step = levels @ weights / (counts @ weights)
    if (np.abs(levels - counts * step) <= np.minimum(2.0 * errors, 0.1 * step)).all():
        return float(step)
    return 1.0 if (levels == np.rint(levels)).all() else None

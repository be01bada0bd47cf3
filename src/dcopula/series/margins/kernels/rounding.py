"""Finds the step that a series was rounded to, as counts are to 1 and old thermometers to half a degree.

A threshold that such a series can equal divides it halfway to the next value, which a smooth margin has to
be told.
"""

import numpy as np

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.ranks import extremes

# A step under this share of the usual change between values moves a probability by about a hundredth.
_FINEST = 0.01
# How far from a multiple of the step a value may lie, in steps.
_TOLERANCE = 0.02
_CHANGES_TRIED = 256


def least_and_resolution(values: np.ndarray) -> dict[str, np.ndarray]:
    """Each row's least value, and its step; 0 if it has none, or one that is too fine to matter."""
    least, resolution = _measure(values)
    return {"least": least, "resolution": resolution}


@kernel
def _measure(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    least, resolution, changes = np.empty(len(values)), np.empty(len(values)), np.empty(_CHANGES_TRIED)
    for row in range(len(values)):
        least[row], resolution[row] = extremes(values, row)[0], 0.0
        count, smallest, total = _first_changes(values[row], changes)
        for parts in range(1, 4):  # in a short series, no change may be of a single step
            if count > 2 and smallest / parts > _FINEST * total / count:
                # The smallest change has the values' rounding error, which the sum of all averages out.
                steps = 0.0
                for k in range(count):
                    steps += np.rint(changes[k] * parts / smallest)
                if _are_multiples(values[row], least[row], total / steps):
                    resolution[row] = total / steps
                    break
    return least, resolution


@inlined
def _first_changes(series: np.ndarray, changes: np.ndarray) -> tuple[int, float, float]:
    """Fill in the sizes of the first changes that are not 0. It gives their number, least and sum."""
    count, smallest, total, previous = 0, np.inf, 0.0, np.nan
    for value in series:
        if np.isfinite(value):
            change, previous = abs(value - previous), value
            if change > 0.0:
                changes[count], smallest, total = change, min(smallest, change), total + change
                count += 1
                if count == len(changes):
                    break
    return count, smallest, total


@inlined
def _are_multiples(series: np.ndarray, origin: float, step: float) -> bool:
    for value in series:
        steps = (value - origin) / step
        if abs(steps - np.rint(steps)) > _TOLERANCE:
            return False
    return True

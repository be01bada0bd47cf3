"""When a value is past a threshold."""

import numpy as np

from dcopula._numerics.usual_marks import is_mark, undeclared_marks


def without_marks(values: np.ndarray) -> np.ndarray:
    """With NaN for a number such as −999 that lies far from the others in its row."""
    # A row may have several kinds, which come to light one by one.
    while not np.isnan(marks := undeclared_marks(values)).all():
        values = np.where(is_mark(values, marks[:, None]), np.nan, values)
    return values


def level_to_pass(threshold: np.ndarray, sign: float, dtype: np.dtype) -> np.ndarray:
    """What a value of this type must lie strictly above, or with the `sign` −1 below.

    In single precision 30.1 is 30.1000004, which must not count as above 30.1.
    """
    if dtype.kind != "f" or dtype.itemsize >= 8:
        return threshold
    with np.errstate(over="ignore"):
        return (np.maximum if sign > 0 else np.minimum)(threshold, threshold.astype(dtype))


def places_past(maps: np.ndarray, below: np.ndarray, above: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat places of the finite values past either threshold, and their signed distances from it.

    `maps` has a row for each step, and each threshold a value for each column, which is NaN for none.
    """
    past = maps < level_to_pass(below, -1, maps.dtype)
    past |= maps > level_to_pass(above, 1, maps.dtype)
    places = np.flatnonzero(past & np.isfinite(maps))
    values, cell = maps.ravel()[places], places % maps.shape[1]
    return places, values - np.where(values < below[cell], below[cell], above[cell])

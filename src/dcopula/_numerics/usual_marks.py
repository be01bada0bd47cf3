"""Finds numbers such as −9999, which stand for a missing value in files that do not say so."""

import numpy as np

_NINES = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0, -9.99e8)
_HUGE = (1e20, 1e30, 1e34, 1e35, 1e36, 9.969209968386869e36, float(np.finfo(np.float32).max))
_USUAL = np.sort([*_NINES, 999.9, 9999.0, 9999.9, 99999.0, -32767.0, -32768.0, *_HUGE, *np.negative(_HUGE)])
_HALFWAY = 0.5 * (_USUAL[1:] + _USUAL[:-1])


def is_usual(values: np.ndarray) -> np.ndarray:
    """Whether each is one of the marks, to the precision of float32."""
    nearest = _USUAL[np.searchsorted(_HALFWAY, values)]
    return np.abs(values - nearest) <= 2e-7 * np.abs(nearest)


def far_outside(marks: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whether each lies too far from a range to belong to it. That holds where the range is NaN, too."""
    gap = np.maximum(least - marks, marks - most)
    near = (gap <= 0.5 * (most - least)) | (gap <= 0.25 * np.abs(marks))
    return ~near | ((marks < 0) & (least >= 0))


def undeclared_marks(series: np.ndarray) -> np.ndarray:
    """For each row, a usual mark that lies far from all its other values, or NaN if it has none."""
    ends = np.array([np.fmin.reduce(series, axis=1), np.fmax.reduce(series, axis=1)])
    found, suspect = np.full(len(series), np.nan), is_usual(ends)
    if len(rows := np.flatnonzero(suspect.any(axis=0))):
        others, ends = np.where(is_usual(series[rows]), np.nan, series[rows]), ends[:, rows]
        far = far_outside(ends, np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1))
        found[rows] = np.fmin.reduce(np.where(far & suspect[:, rows], ends, np.nan))
    return found

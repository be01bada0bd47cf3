"""Finds numbers such as −9999, which stand for a missing value in files that do not say so."""

from collections.abc import Mapping
from typing import Any

import numpy as np

#: The attribute of a series in which such numbers are values.
NO_MARKS = {"undeclared_marks": "none"}

_NINES = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0, -9.99e8)
_HUGE = (1e20, 1e30, 1e34, 1e35, 1e36, 9.969209968386869e36, float(np.finfo(np.float32).max))
_USUAL = np.sort([*_NINES, 999.9, 9999.0, 9999.9, 99999.0, -32767.0, -32768.0, *_HUGE, *np.negative(_HUGE)])
_HALFWAY = 0.5 * (_USUAL[1:] + _USUAL[:-1])


def is_screened(attrs: Mapping[Any, Any]) -> bool:
    """Whether to look for marks in a series with these attributes."""
    return not any(attrs.get(key) == value for key, value in NO_MARKS.items())


def is_usual(values: np.ndarray) -> np.ndarray:
    """Whether each is one of the marks, to the precision of float32."""
    nearest = _USUAL[np.searchsorted(_HALFWAY, values)]
    return np.abs(values - nearest) <= 2e-7 * np.abs(nearest)


def far_outside(marks: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whether each lies too far from a range to belong to it. That holds where the range is NaN, too."""
    gap = np.maximum(least - marks, marks - most)
    near = (gap <= 0.5 * (most - least)) | (gap <= 0.25 * np.abs(marks))
    return ~near | ((marks < 0) & (least >= 0))


def suspect_rows(series: np.ndarray, ends: np.ndarray | None = None) -> np.ndarray:
    """Those that may hold one, by their least and their greatest values, which are the `ends` if known."""
    ends = _ends(series) if ends is None else ends
    return np.flatnonzero((is_usual(ends) | np.isinf(ends)).any(axis=0))


def undeclared_marks(series: np.ndarray, ends: np.ndarray | None = None) -> np.ndarray:
    """For each row, a usual mark that lies far from all its other values, or NaN if it has none."""
    found = np.full(len(series), np.nan)
    if len(rows := suspect_rows(series, ends)):
        finite = np.where(np.isinf(series[rows]), np.nan, series[rows])
        ends, others = _ends(finite), _ends(np.where(is_usual(finite), np.nan, finite))
        found[rows] = np.fmin.reduce(np.where(is_usual(ends) & far_outside(ends, *others), ends, np.nan))
    return found


def _ends(series: np.ndarray) -> np.ndarray:
    return np.array([np.fmin.reduce(series, axis=1), np.fmax.reduce(series, axis=1)])

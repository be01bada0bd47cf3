"""Finds numbers such as −9999, which stand for a missing value in files that do not say so."""

from collections.abc import Mapping
from typing import Any

import numpy as np

#: The attribute of a series in which such numbers are values.
NO_MARKS = {"undeclared_marks": "none"}

_NINES = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -999.999, -9999.0, -9999.9, -9999.99, -99999.0)
_OTHERS = (-999999.0, -9.99e8, -8888.0, 999.9, 9999.0, 9999.9, 99999.0, 999999.0, 32767.0, -32767.0, -32768.0)
#: Rain and counts reach these, so they are marks only at ten times all other values.
_PLAUSIBLE = (99.99, 999.0)
_USUAL = np.sort([*_NINES, *_OTHERS, *_PLAUSIBLE, 1e20, -1e20])
_HALFWAY = 0.5 * (_USUAL[1:] + _USUAL[:-1])
#: Heat contents and molecules reach this, so any larger number is a mark only at 1000 times all others.
_HUGE = np.float64(0.99999e19)


def is_screened(attrs: Mapping[Any, Any]) -> bool:
    """Whether to look for marks in a series with these attributes."""
    return not any(attrs.get(key) == value for key, value in NO_MARKS.items())


def is_mark(values: np.ndarray, mark: np.ndarray | float) -> np.ndarray:
    """Whether each is that mark, to the precision of float32. Huge ones are quoted to six digits only."""
    size = np.abs(mark, dtype=float)
    slack = np.where(size < _HUGE, 2e-7, 1e-5) * size
    with np.errstate(over="ignore", invalid="ignore"):
        return (values >= mark - slack) & (values <= mark + slack)


def is_usual(values: np.ndarray) -> np.ndarray:
    """Whether each could be a mark."""
    return _is_listed(values) | (np.abs(values) >= _HUGE)


def far_outside(marks: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whether each lies too far from a range to belong to it. That holds where the range is NaN, too."""
    with np.errstate(over="ignore"):
        gap = np.maximum(least - marks, marks - most)
        near = (gap <= 0.5 * (most - least)) | (gap <= 0.25 * np.abs(marks))
    is_plausible = np.logical_or.reduce([is_mark(marks, each) for each in _PLAUSIBLE])
    factor = np.select([is_plausible, ~_is_listed(marks)], [10.0, 1000.0], np.inf)
    within_reach = np.isfinite(factor) & (np.abs(marks) / factor <= np.maximum(np.abs(least), np.abs(most)))
    return (~near | ((marks < 0) & (least >= 0))) & ~within_reach


def suspect_rows(series: np.ndarray, ends: np.ndarray | None = None) -> np.ndarray:
    """Those that may hold one, by their least and their greatest values, which are the `ends` if known."""
    ends = _ends(series) if ends is None else ends
    return np.flatnonzero((is_usual(ends) | np.isinf(ends)).any(axis=0))


def undeclared_marks(series: np.ndarray, ends: np.ndarray | None = None) -> np.ndarray:
    """For each row, a usual mark that lies far from all its other values, or NaN if it has none."""
    found = np.full(len(series), np.nan)
    if len(rows := suspect_rows(series, ends)):
        finite = np.where(np.isinf(series[rows]), np.nan, series[rows])
        ends = _ends(finite)
        at_an_end = (finite == ends[0, :, None]) | (finite == ends[1, :, None])
        others = _ends(np.where(_is_listed(finite) | (at_an_end & is_usual(finite)), np.nan, finite))
        found[rows] = np.fmin.reduce(np.where(is_usual(ends) & far_outside(ends, *others), ends, np.nan))
    return found


def _is_listed(values: np.ndarray) -> np.ndarray:
    return is_mark(values, _USUAL[np.searchsorted(_HALFWAY, values)])


def _ends(series: np.ndarray) -> np.ndarray:
    return np.array([np.fmin.reduce(series, axis=1), np.fmax.reduce(series, axis=1)])

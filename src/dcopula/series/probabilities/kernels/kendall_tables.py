"""Kendall's distribution function K for many cells, as the normal score of K against that of the level.

An integral takes a hundred times as long as a formula. So for a family with θ alone, K is integrated on a
lattice of θ and levels, as far as cells call for it, and interpolated. Each gap is checked at its middle.
"""

import threading
from functools import cache

import numpy as np
from numba import uint64
from scipy import special

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import maximum, minimum
from dcopula._numerics.normal import normal_scores
from dcopula.families import Family
from dcopula.families.family_snapshots import snapshot
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.probabilities.kernels.kendall_integral import SMALLEST, integrated

#: Scores are checked to this, as long as both K's and the level's lie within ±`FARTHEST`.
TOLERANCE, FARTHEST = 2e-5, 4.5

_LOWEST, _SPACING, _LEVELS = -7.25, 0.125, 116
# The lattice is even in the logit of θ's share of its range, since a tail changes quickly near a bound.
_THETAS, _MARGIN = 116, 1e-5
_REACH = float(np.log1p(1.0 / _MARGIN))
_AROUND = 6  # the points of an interpolation
_UNCHECKED, _GOOD, _BAD = range(3)


def normal_score(p: np.ndarray) -> np.ndarray:
    return normal_scores(np.clip(p, SMALLEST, 1.0 - 1e-15))


def tabulated(copulas: Copulas, score: np.ndarray) -> np.ndarray:
    """K's score at each `score` of a level; NaN in the rows that no table serves."""
    found = np.full(score.shape, np.nan)
    for family, of_family in copulas.by_family():
        for rotation in (0, 90, 180, 270) if len(family.parameters) == 1 else ():
            if len(rows := of_family[copulas.rotation[of_family] == rotation]):
                table = _table(snapshot(family), rotation)  # type: ignore[arg-type]
                found[rows] = table.at(copulas.theta[rows], score[rows])
    return found


class _Table:
    """Of one family at one rotation. A place is a θ, counted in nodes of the lattice."""

    def __init__(self, family: type[Family], rotation: int) -> None:
        self._family, self._rotation, self._lock = family, rotation, threading.Lock()
        self._low, self._high = family.parameters[0].bounds
        self._curves, self._gaps = np.full((_THETAS, _LEVELS), np.nan), np.full(_THETAS - 1, _UNCHECKED)

    def at(self, theta: np.ndarray, score: np.ndarray) -> np.ndarray:
        inside = (theta >= self._low) & (theta <= self._high)
        share = np.where(inside, (theta - self._low) / (self._high - self._low), 0.5)
        logit = np.log((share + _MARGIN) / (1.0 - share + _MARGIN))
        place = (logit / _REACH + 1.0) * (0.5 * (_THETAS - 1))
        gap = np.minimum(place.astype(int), _THETAS - 2)
        with self._lock:
            if len(new := np.unique(gap[inside & (self._gaps[gap] == _UNCHECKED)])):
                self._fill(new)
        return _look_up(self._curves, np.where(inside & (self._gaps[gap] == _GOOD), place, np.nan), score)

    def _fill(self, gaps: np.ndarray) -> None:
        nodes = np.unique(np.clip(gaps - 2, 0, _THETAS - _AROUND)[:, None] + np.arange(_AROUND))
        missing, scores = nodes[np.isnan(self._curves[nodes, 0])], _LOWEST + _SPACING * np.arange(_LEVELS)
        self._curves[missing] = self._integrated(missing, scores)

        between = (scores + 0.5 * _SPACING)[np.abs(scores) < FARTHEST][::2]
        exact = self._integrated(gaps + 0.5, between)
        error = np.abs(_look_up(self._curves, gaps + 0.5, np.tile(between, (len(gaps), 1))) - exact)
        good = ((error < TOLERANCE) | (np.abs(exact) > FARTHEST)).all(axis=1)
        self._gaps[gaps] = np.where(good, _GOOD, _BAD)

    def _integrated(self, place: np.ndarray, scores: np.ndarray) -> np.ndarray:
        share = special.expit((2.0 * place / (_THETAS - 1) - 1.0) * _REACH) * (1.0 + 2.0 * _MARGIN) - _MARGIN
        theta = np.clip(self._low + (self._high - self._low) * share, self._low, self._high)
        code, rotation = (np.full(len(place), each) for each in (self._family.code, self._rotation))
        copulas = Copulas((self._family,), code, rotation, {"theta": theta})
        return normal_score(integrated(copulas, np.tile(special.ndtr(scores), (len(place), 1))))


_table = cache(_Table)


@inlined
def _lagrange(place: float, size: int) -> tuple[int, tuple[float, ...]]:
    """The first of the six nodes around a place, and their weights."""
    first = min(max(int(place) - 2, 0), size - _AROUND)
    a = place - first
    b, c, d, e, f = a - 1.0, a - 2.0, a - 3.0, a - 4.0, a - 5.0
    ab, cd, ef = a * b, c * d, e * f
    return first, (
        b * cd * ef * (-1 / 120),
        a * cd * ef * (1 / 24),
        ab * d * ef * (-1 / 12),
        ab * c * ef * (1 / 12),
        ab * cd * f * (-1 / 24),
        ab * cd * e * (1 / 120),
    )


@kernel
def _look_up(curves: np.ndarray, place: np.ndarray, score: np.ndarray) -> np.ndarray:
    """In the curve at each row's `place`, which is level beyond its ends; NaN where the place is."""
    found, curve = np.empty(score.shape), np.empty(_LEVELS)
    for row in range(len(score)):
        node, weights = _lagrange(maximum(0.0, place[row]), _THETAS)
        for k in range(_LEVELS):
            curve[k] = 0.0 * place[row]
        for near in range(_AROUND):
            for k in range(_LEVELS):
                curve[k] += weights[near] * curves[uint64(node + near), k]
        for step in range(score.shape[1]):
            level = minimum(_LEVELS - 1.0, maximum(0.0, (score[row, step] - _LOWEST) * (1.0 / _SPACING)))
            (first, own), total = _lagrange(level, _LEVELS), 0.0 * score[row, step]
            for k in range(_AROUND):
                total += own[k] * curve[uint64(first + k)]
            # K rises, and the polynomial would swing where a steep curve meets the largest score.
            before = uint64(min(int(level), _LEVELS - 2))
            found[row, step] = minimum(maximum(total, curve[before]), curve[before + uint64(1)])
    return found

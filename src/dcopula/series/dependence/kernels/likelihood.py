"""The log-likelihood of each row's pairs, tied intervals included."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, inlined, whole_vectors
from dcopula._numerics.elementary import log, where
from dcopula.families import Family
from dcopula.families.evaluation import EDGE, flips, formulas, kernel_of, unrotated
from dcopula.families.family_snapshots import snapshot
from dcopula.series.dependence.kernels import expansions
from dcopula.series.dependence.kernels.samples import U_HIGH, U_LOW, V_LOW, Sample

# A difference of two probabilities is rounding noise below this, and may be negative.
_NOISE = 1e-15


class Likelihood:
    """Of one family, as a function of θ, at each row's `rotation` and `others`, its further parameters.

    An interval counts with its mean density. Rows whose rotation is NaN are left out.
    """

    def __init__(
        self, sample: Sample, family: type[Family], rotation: np.ndarray, others: Sequence[np.ndarray]
    ) -> None:
        self._sample, self._family, self._rotation, self._others = sample, family, rotation, others
        self._has_slopes = ~sample.tied & (family.formulas.slopes is not None)

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        """Per row, and NaN where `theta` is."""
        return self.near(theta)[0]

    def near(self, *thetas: np.ndarray) -> list[np.ndarray]:
        """At several θ so close to the first that one expansion serves them all."""
        found = [np.full(len(theta), np.nan) for theta in thetas]
        if self._has_slopes.any():
            first = np.where(self._has_slopes, thetas[0], np.nan)
            expansion = expansions.expand(self._sample.pairs, self._family, self._rotation, first)
            found = [expansion(theta) for theta in thetas]
        for theta, own in zip(thetas, found, strict=True):
            left = ~np.isfinite(own)
            own[left] = self._sum(np.where(left, theta + 0.0 * self._rotation, np.nan))[left]
        return found

    def climb(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best θ and its value, where the slopes lead there; in other rows `start` and NaN."""
        if not self._has_slopes.any():
            return start, np.full(len(start), np.nan)
        sample, own = self._sample, np.where(self._has_slopes, start, np.nan)
        theta, height = expansions.climb(sample.pairs, sample.count, self._family, self._rotation, own)
        return np.where(np.isnan(height), start, theta), height

    def terms(self, theta: np.ndarray) -> np.ndarray:
        """Per place in the sample, but for the widths; 0 for missing steps."""
        terms = np.zeros(self._scored[1].shape[1:])
        self._fill(theta, terms)
        return terms[:, : self._sample.pairs.u.shape[1]]

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of parameters, and the sides as the formulas take them."""
        family, (rows, steps) = self._family, self._sample.pairs.u.shape
        any_theta = family.parameters[0].start if family.parameters else 0.0
        parameters = family.parameter_rows(np.full(rows, float(any_theta)), *self._others)
        scores = np.empty((4, rows, whole_vectors(steps)))
        self._kernels.score(self._sample.sides, self._sample.ends, parameters, self._rotation, scores)
        return parameters, scores

    @cached_property
    def _kernels(self) -> "_Kernels":
        return _kernels(snapshot(self._family))  # type: ignore[arg-type]

    def _sum(self, theta: np.ndarray) -> np.ndarray:
        if np.isnan(theta).all():
            return theta
        return self._fill(theta, np.empty((1, self._scored[1].shape[2]))) - self._sample.log_widths

    def _fill(self, theta: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """The sum of each row's terms. A group's loop is compiled only once a sample has that group."""
        (parameters, scores), ends, totals = self._scored, self._sample.ends, 0.0 * theta
        parameters[:, 0] = theta
        self._kernels.points(scores, ends, parameters, terms, totals)
        if (ends[:, 0] < ends[:, 2]).any():
            self._kernels.intervals(scores, ends, parameters, terms, totals)
        if (ends[:, 2] < ends[:, 3]).any():
            self._kernels.rectangles(scores, ends, parameters, terms, totals)
        return totals


class _Kernels(NamedTuple):
    score: Callable[..., None]
    #: Each puts its group's terms in `terms`, which may be one row for all, and adds them to the totals.
    points: Callable[..., None]
    intervals: Callable[..., None]
    rectangles: Callable[..., None]


@inlined
def _sum_of_logs(masses: np.ndarray, start: int, stop: int) -> float:
    """Each of the masses becomes its logarithm."""
    total = 0.0
    for place in range(start, stop):
        masses[place] = log(abs(masses[place]) + _NOISE)
        total = accumulate(total, masses[place])
    return total


@cache
def _kernels(family: type[Family]) -> _Kernels:
    copula, compiled = formulas(family, False), kernel_of(family)  # type: ignore[arg-type]
    exchangeable = family.exchangeable

    @compiled
    def score(
        sides: np.ndarray, ends: np.ndarray, parameters: np.ndarray, rotation: np.ndarray, scores: np.ndarray
    ) -> None:
        """The sides unrotated, and as scores but for the rectangles'."""
        for row in range(len(ends)):
            given = copula.unpack(parameters[row])
            for side in range(0 if np.isnan(rotation[row]) else 4):
                flip = flips(rotation[row])[side % 2]
                start, stop = (
                    (0, ends[row, 2]) if side < U_HIGH else (ends[row, side - 2], ends[row, side - 1])
                )
                for place in range(uint64(start), uint64(stop)):
                    scores[side, row, place] = copula.score(unrotated(sides[side, row, place], flip), *given)
                for place in range(uint64(ends[row, 2]), uint64(ends[row, 3])):
                    scores[side, row, place] = unrotated(sides[side, row, place], flip)
                for place in range(ends[row, 3], whole_vectors(ends[row, 0])):
                    scores[side, row, place] = 0.5

    @compiled
    def points(
        scores: np.ndarray, ends: np.ndarray, parameters: np.ndarray, terms: np.ndarray, totals: np.ndarray
    ) -> None:
        for row in range(len(ends)):
            if np.isnan(totals[row]):
                continue
            given, term, total = copula.unpack(parameters[row]), terms[row % len(terms)], 0.0
            # Whole vectors, as the few steps left over would take as long as all others of a short series.
            for place in range(whole_vectors(ends[row, 0])):
                value = copula.logpdf(scores[U_LOW, row, place], scores[V_LOW, row, place], *given)
                term[place] = where(place < ends[row, 0], value, 0.0)
            for place in range(ends[row, 0]):
                total = accumulate(total, term[place])
            totals[row] += total

    @compiled
    def intervals(
        scores: np.ndarray, ends: np.ndarray, parameters: np.ndarray, terms: np.ndarray, totals: np.ndarray
    ) -> None:
        for row in range(len(ends)):
            given, term = copula.unpack(parameters[row]), terms[row % len(terms)]
            for low in range(0 if np.isnan(totals[row]) else 2):
                start, stop = uint64(ends[row, low]), uint64(ends[row, low + 1])
                floor, raised = copula.score(EDGE, *given), 0
                # Given v, an interval of u has its mass from ∂C/∂v. Mostly that is h again.
                by_h, point = exchangeable or low == V_LOW, scores[1 - low, row]
                for place in range(start, stop):
                    term[place] = 0.0
                    raised += scores[low, row, place] != floor
                # Dry days all start at 0, where h is 0.
                for side in range(low if raised else low + 2, low + 3, 2):
                    end, sign = scores[side, row], 1.0 if side > low else -1.0
                    for place in range(start, stop):
                        a, b = point[place], end[place]
                        term[place] += sign * (
                            copula.h(a, b, *given) if by_h else copula.h_transposed(a, b, *given)
                        )
                totals[row] += _sum_of_logs(term, start, stop)

    @compiled
    def rectangles(
        scores: np.ndarray, ends: np.ndarray, parameters: np.ndarray, terms: np.ndarray, totals: np.ndarray
    ) -> None:
        for row in range(len(ends)):
            if np.isnan(totals[row]):
                continue
            given, term = copula.unpack(parameters[row]), terms[row % len(terms)]
            start, stop = uint64(ends[row, 2]), uint64(ends[row, 3])
            for place in range(start, stop):
                term[place] = 0.0
            for corner in range(4):
                u, v = scores[U_LOW + 2 * (corner // 2), row], scores[V_LOW + 2 * (corner % 2), row]
                sign = 1.0 if corner % 3 == 0 else -1.0
                for place in range(start, stop):
                    term[place] += sign * copula.cdf(u[place], v[place], *given)
            totals[row] += _sum_of_logs(term, start, stop)

    return _Kernels(score, points, intervals, rectangles)

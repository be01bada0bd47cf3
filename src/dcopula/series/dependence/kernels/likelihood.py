"""The log-likelihood of each row's pairs, tied intervals included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, inlined, kernel, whole_vectors
from dcopula._numerics.elementary import log
from dcopula.families import Family
from dcopula.families.evaluation import EDGE, flips, formulas, kernel_of, unrotated
from dcopula.families.family_snapshots import snapshot
from dcopula.series.kernels.pairs import Pairs, interval

# A difference of two probabilities is rounding noise below this, and may be negative.
_NOISE = 1e-15

# The four sides of a step's rectangle. A point has only the low ones.
U_LOW, V_LOW, U_HIGH, V_HIGH = range(4)


@dataclass(frozen=True)
class Sample:
    """Each row's valid pairs, grouped so that every loop over them does one thing."""

    sides: np.ndarray  # (side, row, place)
    ends: np.ndarray  # where each row's groups end: points, intervals of u, intervals of v, rectangles
    log_widths: np.ndarray  # summed over each row

    @classmethod
    def of(cls, pairs: Pairs) -> "Sample":
        return cls(*_group(*pairs, np.empty((0, 0), np.int64)))

    def rows(self, chosen: np.ndarray) -> "Sample":
        return Sample(np.ascontiguousarray(self.sides[:, chosen]), self.ends[chosen], self.log_widths[chosen])

    @property
    def count(self) -> np.ndarray:
        return self.ends[:, -1]

    @property
    def tied(self) -> np.ndarray:
        return self.ends[:, 0] < self.ends[:, -1]


def places(pairs: Pairs) -> np.ndarray:
    """Where each step stands in the pairs' `Sample`; missing steps come last."""
    found = np.empty(pairs.u.shape, np.int64)
    _group(*pairs, found)
    return found


class Likelihood:
    """Of one family, as a function of θ, at each row's `rotation` and `others`, its further parameters.

    An interval counts with its mean density. Rows whose rotation is NaN are left out.
    """

    def __init__(
        self, sample: Sample, family: type[Family], rotation: np.ndarray, others: Sequence[np.ndarray]
    ) -> None:
        self._sample, self._rotation = sample, rotation
        any_theta = family.parameters[0].start if family.parameters else 0.0
        self._parameters = family.parameter_rows(np.full(len(rotation), float(any_theta)), *others)
        score, self._kernel = _kernels(snapshot(family))  # type: ignore[arg-type]
        self._scores = score(sample.sides, sample.ends, self._parameters, rotation)

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        """Per row, and NaN where `theta` is."""
        return self._evaluate(theta, np.empty((1, self._scores.shape[2]))) - self._sample.log_widths

    def terms(self, theta: np.ndarray) -> np.ndarray:
        """Per place in the sample, but for the widths; 0 for missing steps."""
        terms = np.zeros(self._scores.shape[1:])
        self._evaluate(theta, terms)
        return terms[:, : self._sample.sides.shape[2]]

    def _evaluate(self, theta: np.ndarray, terms: np.ndarray) -> np.ndarray:
        self._parameters[:, 0] = theta
        return self._kernel(self._scores, self._sample.ends, self._parameters, terms)


@kernel
def _group(
    u: np.ndarray, v: np.ndarray, u_width: np.ndarray, v_width: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, steps = u.shape
    sides, ends, log_widths = np.empty((4, rows, steps)), np.empty((rows, 4), np.int64), np.zeros(rows)
    following, has_widths = np.empty(5, np.uint64), u_width.shape[1] == steps
    for row in range(rows):
        wide = u_only = v_only = valid = 0
        for step in range(steps):
            valid += np.isfinite(u[row, step])
        for step in range(steps if has_widths else 0):
            here = np.isfinite(u[row, step])
            wide_u = u_width[row, step] > 0.0
            wide_v = v_width[row, step] > 0.0
            wide += here & (wide_u | wide_v)
            u_only += here & wide_u & (not wide_v)
            v_only += here & wide_v & (not wide_u)
        points = valid - wide
        following[0] = 0
        for group, end in enumerate((points, points + u_only, points + u_only + v_only, valid)):
            ends[row, group] = following[group + 1] = end
        if points == steps and not len(found):
            for step in range(steps):
                sides[U_LOW, row, step] = u[row, step]
            for step in range(steps):
                sides[V_LOW, row, step] = v[row, step]
            continue
        if points == valid and not len(found):
            place = uint64(0)
            for step in range(steps):
                sides[U_LOW, row, place], sides[V_LOW, row, place] = u[row, step], v[row, step]
                place += uint64(np.isfinite(u[row, step]))
            continue
        for step in range(steps):
            across, along = u_width[row, step * has_widths], v_width[row, step * has_widths]
            group = (across > 0.0) + 2 * (along > 0.0) if np.isfinite(u[row, step]) else 4
            place = following[group]
            following[group] += 1
            sides[U_LOW, row, place], sides[U_HIGH, row, place] = interval(u[row, step], across)
            sides[V_LOW, row, place], sides[V_HIGH, row, place] = interval(v[row, step], along)
            if len(found):
                found[row, step] = place
        total = 0.0
        for place in range(uint64(points), uint64(valid)):
            across = sides[U_HIGH, row, place] - sides[U_LOW, row, place]
            along = sides[V_HIGH, row, place] - sides[V_LOW, row, place]
            total = accumulate(total, log((across or 1.0) * (along or 1.0)))
        log_widths[row] = total
    return sides, ends, log_widths


@inlined
def _log_mass(mass: float) -> float:
    return log(abs(mass) + _NOISE)


@cache
def _kernels(family: type[Family]) -> tuple[Callable[..., np.ndarray], Callable[..., np.ndarray]]:
    copula, compiled = formulas(family, False), kernel_of(family)  # type: ignore[arg-type]
    exchangeable = family.exchangeable

    @compiled
    def score(
        sides: np.ndarray, ends: np.ndarray, parameters: np.ndarray, rotation: np.ndarray
    ) -> np.ndarray:
        """The sides as the formulas take them: unrotated, and as scores but for the rectangles'."""
        scores = np.empty((4, len(ends), whole_vectors(sides.shape[2])))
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
        return scores

    @compiled
    def loglik(scores: np.ndarray, ends: np.ndarray, parameters: np.ndarray, terms: np.ndarray) -> np.ndarray:
        totals = np.full(len(ends), np.nan)
        for row in range(len(ends)):
            if np.isnan(parameters[row, 0]):
                continue
            given, term = copula.unpack(parameters[row]), terms[row % len(terms)]
            # Whole vectors, as the few steps left over would take as long as all others of a short series.
            for place in range(whole_vectors(ends[row, 0])):
                term[place] = copula.logpdf(scores[U_LOW, row, place], scores[V_LOW, row, place], *given)
            for place in range(ends[row, 0], whole_vectors(ends[row, 0])):
                term[place] = 0.0
            if ends[row, 0] < ends[row, 3]:
                for low in (U_LOW, V_LOW):
                    start, stop = uint64(ends[row, low]), uint64(ends[row, low + 1])
                    floor, raised = copula.score(EDGE, *given), 0
                    # Given v, an interval of u has its mass from ∂C/∂v. Mostly that is h again.
                    by_h = exchangeable or low == V_LOW
                    for place in range(start, stop):
                        point, end = scores[1 - low, row, place], scores[low + 2, row, place]
                        term[place] = (
                            copula.h(point, end, *given) if by_h else copula.h_transposed(point, end, *given)
                        )
                        raised += scores[low, row, place] != floor
                    # Dry days all start at 0, where h is 0.
                    for place in range(start, stop if raised else start):
                        point, end = scores[1 - low, row, place], scores[low, row, place]
                        term[place] -= (
                            copula.h(point, end, *given) if by_h else copula.h_transposed(point, end, *given)
                        )
                    for place in range(start, stop):
                        term[place] = _log_mass(term[place])
                start, stop = uint64(ends[row, 2]), uint64(ends[row, 3])
                term[start:stop] = 0.0
                for corner in range(4):
                    u, v = scores[U_LOW + 2 * (corner // 2), row], scores[V_LOW + 2 * (corner % 2), row]
                    sign = 1.0 if corner % 3 == 0 else -1.0
                    for place in range(start, stop):
                        term[place] += sign * copula.cdf(u[place], v[place], *given)
                for place in range(start, stop):
                    term[place] = _log_mass(term[place])
            total = 0.0
            for place in range(ends[row, 3]):
                total = accumulate(total, term[place])
            totals[row] = total
        return totals

    return score, loglik

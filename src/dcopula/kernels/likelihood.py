"""The log-likelihood of each row's pairs, tied intervals included."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula.families import Family
from dcopula.kernels import elementary
from dcopula.kernels.compiling import accumulate, inlined, kernel
from dcopula.kernels.formulas import scalar_formulas
from dcopula.kernels.pairs import Pairs

# A difference of two probabilities is rounding noise below this, and may be negative.
_NOISE = 1e-15


class Sample(NamedTuple):
    """Each row's valid pairs, grouped so that every loop over them does one thing.

    `ends[row]` holds where the groups end: points, intervals of u, intervals of v, and rectangles.
    """

    pairs: Pairs
    ends: np.ndarray

    @classmethod
    def of(cls, pairs: Pairs) -> "Sample":
        ends = _count_groups(*pairs)
        if (ends[:, 0] == pairs.u.shape[1]).all():
            grouped, rows = pairs, 0
        else:
            grouped, rows = Pairs(*(np.empty_like(part) for part in pairs)), len(ends)
        _group(*pairs, ends[:rows], *grouped)
        return cls(grouped, ends)

    @property
    def count(self) -> np.ndarray:  # type: ignore[override]
        return self.ends[:, -1]

    @property
    def tied(self) -> np.ndarray:
        return self.ends[:, 0] < self.ends[:, -1]

    def loglik(self, family: type[Family], theta: np.ndarray) -> np.ndarray:
        """Per row, and NaN where `theta` is. An interval counts with its mean density."""
        return _loglik_kernel(family)(*self.pairs, self.ends, theta)


@inlined
def interval(centre: float, width: float) -> tuple[float, float]:
    """The two ends of a tied interval."""
    return elementary.maximum(centre - 0.5 * width, 0.0), elementary.minimum(centre + 0.5 * width, 1.0)


@kernel
def _count_groups(u: np.ndarray, v: np.ndarray, u_width: np.ndarray, v_width: np.ndarray) -> np.ndarray:
    ends = np.empty((len(u), 4), np.int64)
    for row in range(len(u)):
        points = u_only = v_only = valid = 0
        for step in range(u.shape[1]):
            here = np.isfinite(u[row, step])
            wide_u, wide_v = u_width[row, step] > 0.0, v_width[row, step] > 0.0
            valid += here
            points += here & (not wide_u) & (not wide_v)
            u_only += here & wide_u & (not wide_v)
            v_only += here & wide_v & (not wide_u)
        ends[row, 0], ends[row, 1] = points, points + u_only
        ends[row, 2], ends[row, 3] = points + u_only + v_only, valid
    return ends


@kernel
def _group(
    u: np.ndarray,
    v: np.ndarray,
    u_width: np.ndarray,
    v_width: np.ndarray,
    ends: np.ndarray,
    new_u: np.ndarray,
    new_v: np.ndarray,
    new_u_width: np.ndarray,
    new_v_width: np.ndarray,
) -> None:
    places = np.empty(5, np.uint64)
    for row in range(len(ends)):
        places[0] = 0
        for group in range(4):
            places[group + 1] = ends[row, group]
        for step in range(u.shape[1]):
            group = (u_width[row, step] > 0.0) + 2 * (v_width[row, step] > 0.0)
            group = group if np.isfinite(u[row, step]) else 4
            place = places[group]
            places[group] += 1
            new_u[row, place], new_u_width[row, place] = u[row, step], u_width[row, step]
            new_v[row, place], new_v_width[row, place] = v[row, step], v_width[row, step]


@cache
def _loglik_kernel(family: type[Family]) -> Callable[..., np.ndarray]:
    copula = scalar_formulas(family)

    @partial(kernel, variant=family.name)
    def loglik(
        u: np.ndarray,
        v: np.ndarray,
        u_width: np.ndarray,
        v_width: np.ndarray,
        ends: np.ndarray,
        theta: np.ndarray,
    ) -> np.ndarray:
        totals = np.full(len(u), np.nan)
        for row in range(len(u)):
            t, total = theta[row], 0.0
            if np.isnan(t):
                continue
            for step in range(ends[row, 0]):
                total = accumulate(total, copula.logpdf(u[row, step], v[row, step], t))
            # Every family is exchangeable, so h with its arguments swapped is ∂C/∂v.
            for group, (point, centre, width) in enumerate(((v, u, u_width), (u, v, v_width))):
                for step in range(uint64(ends[row, group]), uint64(ends[row, group + 1])):
                    low, high = interval(centre[row, step], width[row, step])
                    mass = copula.h(point[row, step], high, t) - copula.h(point[row, step], low, t)
                    total = accumulate(total, elementary.log((abs(mass) + _NOISE) / (high - low)))
            for step in range(uint64(ends[row, 2]), uint64(ends[row, 3])):
                left, right = interval(u[row, step], u_width[row, step])
                low, high = interval(v[row, step], v_width[row, step])
                mass = copula.cdf(right, high, t) - copula.cdf(right, low, t)
                mass -= copula.cdf(left, high, t) - copula.cdf(left, low, t)
                total = accumulate(
                    total, elementary.log((abs(mass) + _NOISE) / ((right - left) * (high - low)))
                )
            totals[row] = total
        return totals

    return loglik

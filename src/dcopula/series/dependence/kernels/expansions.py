"""The log-likelihood of untied pairs as a polynomial in θ, for a family that gives its `slopes`.

One pass over a row gives the polynomial. It holds so far around that its peak is mostly the estimate.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, kernel, multiply, whole_vectors
from dcopula._numerics.elementary import maximum, minimum, split_float, where
from dcopula._numerics.maximize import VALUE_TOLERANCE
from dcopula.families import Family
from dcopula.families.evaluation import flips, formulas, kernel_of, unrotated
from dcopula.families.family_snapshots import snapshot
from dcopula.series.kernels.pairs import Pairs

_DEGREE = 5
_FACTORIALS = np.array([math.factorial(k) for k in range(_DEGREE + 1)], float)
# Where the slopes are NaN, as a formula that is 0/0 somewhere makes them, the expansion is so far aside.
_ASIDE = 0.05
_ROUNDS = 12
# In units of 1 / √(a pair's information), which is about how far the polynomial converges.
_LONGEST_STEP = 0.3
_BLOCK = 496  # densities that share a logarithm: so many fractions under 2 cannot overflow


class Expansion(NamedTuple):
    """Per row, the coefficients of the powers of θ − `centre`."""

    centre: np.ndarray
    coefficients: np.ndarray

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        away, (*lower, found) = theta - self.centre, self.coefficients.T
        for coefficient in reversed(lower):
            found = found * away + coefficient
        return found


def expand(pairs: Pairs, family: type[Family], rotation: np.ndarray, theta: np.ndarray) -> Expansion:
    """About each row's θ, or near it; NaN where that is."""
    centre, sums = np.array(theta, np.float64), np.full((len(theta), _DEGREE + 1), np.nan)
    _summing_kernel(snapshot(family))(pairs.u, pairs.v, rotation, centre, sums)  # type: ignore[arg-type]
    return Expansion(centre, sums / _FACTORIALS)


def climb(
    pairs: Pairs, count: np.ndarray, family: type[Family], rotation: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The θ of each row's peak within the bounds, and its height, which is NaN if it was not reached."""
    theta, height, trial = start.copy(), np.full(len(start), np.nan), start.copy()
    low, high = map(float, family.parameters[0].bounds)
    for _ in range(_ROUNDS):
        centre, coefficients = expand(pairs, family, rotation, trial)
        if not _advance(centre, coefficients, 1.0 * count, low, high, trial, theta, height):
            break
    return theta, height


@kernel
def _advance(
    centre: np.ndarray,
    c: np.ndarray,
    count: np.ndarray,
    low: float,
    high: float,
    trial: np.ndarray,
    theta: np.ndarray,
    height: np.ndarray,
) -> bool:
    """Go to each polynomial's peak. Tell whether that is too far to trust in any row, which has a `trial`."""
    searching = False
    for row in range(len(trial)):
        c0, c1, c2, c3, c4, c5 = c[row, 0], c[row, 1], c[row, 2], c[row, 3], c[row, 4], c[row, 5]
        trial[row] = np.nan
        if not c2 + 0.0 * (c0 + c1 + c3 + c4 + c5) < 0.0:
            continue
        length = np.sqrt(-0.5 * count[row] / c2)
        back = maximum(low - centre[row], -_LONGEST_STEP * length)
        forth = minimum(high - centre[row], _LONGEST_STEP * length)
        x = 0.0
        for _ in range(4):
            slope = c1 + x * (2.0 * c2 + x * (3.0 * c3 + x * (4.0 * c4 + x * 5.0 * c5)))
            bend = 2.0 * c2 + x * (6.0 * c3 + x * (12.0 * c4 + x * 20.0 * c5))
            x = minimum(maximum(x - slope / minimum(bend, c2), back), forth)
        theta[row] = minimum(maximum(centre[row] + x, low), high)
        # The first term that is left out is about as large as those before it, in units of the length.
        size = maximum(0.1 * count[row], maximum(abs(c4), abs(c5) * length) * length**4)
        if size * (x / length) ** 6 < VALUE_TOLERANCE:
            height[row] = c0 + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * c5))))
        else:
            trial[row], searching = theta[row], True
    return searching


@cache
def _summing_kernel(family: type[Family]) -> Callable[..., None]:
    copula = formulas(family, False)  # type: ignore[arg-type]

    @kernel_of(family)
    def sum_slopes(
        u: np.ndarray, v: np.ndarray, rotation: np.ndarray, centre: np.ndarray, sums: np.ndarray
    ) -> None:
        # Short loops over a block in the cache let the processor work on several vectors at once.
        sides, factors = np.empty((2, _BLOCK)), np.empty((2, _BLOCK))
        for row in range(len(u)):
            for attempt in range(0 if np.isnan(centre[row] + rotation[row]) else 2):
                centre[row] += attempt * _ASIDE
                theta, loglik, s1, s2, s3, s4, s5 = centre[row], 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
                for start in range(0, u.shape[1], _BLOCK):
                    size, product, twos = min(_BLOCK, u.shape[1] - start), 1.0, 0
                    for side in range(2):
                        given, flip = v if side else u, flips(rotation[row])[side]
                        for k in range(size):
                            sides[side, k] = unrotated(given[row, uint64(start + k)], flip)
                        for k in range(uint64(size), uint64(whole_vectors(size))):
                            sides[side, k] = np.nan
                        for k in range(whole_vectors(size)):
                            factors[side, k] = copula.factor(sides[side, k], theta)
                    for k in range(whole_vectors(size)):
                        a, b, valid = sides[0, k], sides[1, k], not np.isnan(sides[0, k])
                        density, d1, d2, d3, d4, d5 = copula.slopes(a, b, factors[0, k], factors[1, k], theta)
                        d1 = where((density > 1e-300) & (density < 1e300), d1, np.nan)
                        fraction, exponent = split_float(where(valid, density, 1.0))
                        product, twos = multiply(product, fraction), twos + exponent
                        s1, s2 = accumulate(s1, where(valid, d1, 0.0)), accumulate(s2, where(valid, d2, 0.0))
                        s3, s4 = accumulate(s3, where(valid, d3, 0.0)), accumulate(s4, where(valid, d4, 0.0))
                        s5 = accumulate(s5, where(valid, d5, 0.0))
                    loglik += math.log(product) + twos * math.log(2.0)
                sums[row, 0], sums[row, 1], sums[row, 2] = loglik, s1, s2
                sums[row, 3], sums[row, 4], sums[row, 5] = s3, s4, s5
                if np.isfinite(s1 + s2 + s3 + s4 + s5):
                    break

    return sum_slopes

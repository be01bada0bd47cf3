"""Tells whether each row shows a slow change, and fits it: a polynomial in time, perhaps times the seasons.

The choice is by the Bayesian information criterion, on the number of steps that are independent.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, inlined, kernel
from dcopula._numerics.elementary import where
from dcopula.series.kernels.serial import TOLL, lag_one_inflation
from dcopula.series.margins.kernels.timing import Seasons

#: A trend is at most a cubic. Each power may vary over the year as a cosine and a sine.
DEGREE, _WAVES = 3, 3
_TERMS = DEGREE * _WAVES
_POWERS = 2 * DEGREE + 1
_MONTHS = 12


def search(
    anomalies: np.ndarray,
    seasons: Seasons,
    wanted: np.ndarray,
    line_only: bool = False,
    centred: bool = False,
) -> np.ndarray:
    """The coefficient of each (row, power from 1, wave), all 0 in a row without a trend or not `wanted`.

    The anomalies have a mean near 0 in every month. If they are `centred`, it is exactly 0.
    """
    degree, waves = (1, 1) if line_only else (DEGREE, 1 if seasons.single else _WAVES)
    found = np.zeros((len(anomalies), _TERMS))
    _search(anomalies, np.flatnonzero(wanted), _design(seasons), degree, waves, centred, found)
    return found.reshape(-1, DEGREE, _WAVES)


class _Design(NamedTuple):
    """What all rows share."""

    #: Each step's time, cosine and sine; and its slot.
    basis: np.ndarray
    slot: np.ndarray
    #: Each slot's waves and its month.
    waves: np.ndarray
    month: np.ndarray
    #: In a row without gaps, each slot's sums of the powers of time.
    powers: np.ndarray


@lru_cache(maxsize=4)
def _design(seasons: Seasons) -> _Design:
    basis = np.vstack([seasons.time, seasons.waves[1:].take(seasons.slot, axis=1)])
    powers, power = np.empty((len(seasons.phase), _POWERS)), np.ones(len(seasons.time))
    for k in range(_POWERS):
        powers[:, k], power = np.bincount(seasons.slot, power, len(powers)), power * seasons.time
    month = (seasons.phase * _MONTHS + 1e-9).astype(np.uint32)
    return _Design(basis, seasons.slot, np.ascontiguousarray(seasons.waves.T), month, powers)


@inlined
def _leave_out_gaps(z: np.ndarray, design: _Design, gaps: np.ndarray, powers: np.ndarray) -> None:
    """The `powers` without the missing steps. Those are listed first, to spare a branch a step."""
    count = uint64(0)
    for here in range(len(powers)):
        for k in range(_POWERS):
            powers[here, k] = design.powers[here, k]
    for step in range(len(z)):
        gaps[count] = step
        count += uint64(not np.isfinite(z[step]))
    for gap in range(count):
        t, here, power = design.basis[0, gaps[gap]], design.slot[gaps[gap]], 1.0
        for k in range(_POWERS):
            powers[here, k] -= power
            power *= t


@inlined
def _gather(
    powers: np.ndarray, design: _Design, waves: int, products: np.ndarray, totals: np.ndarray
) -> None:
    """The sums of each power times each two waves, and in each month those times one wave."""
    for k in range(products.size):
        products.flat[k] = 0.0
    for k in range(totals.size):
        totals.flat[k] = 0.0
    for here in range(len(powers)):
        for a in range(waves):
            for k in range(DEGREE + 1):
                totals[design.month[here], k, a] += powers[here, k] * design.waves[here, a]
            for b in range(a + 1):
                both = design.waves[here, a] * design.waves[here, b]
                for k in range(_POWERS):
                    products[a, b, k] += powers[here, k] * both


@inlined
def _factorize(products: np.ndarray, totals: np.ndarray, waves: int, size: int, factor: np.ndarray) -> None:
    """Cholesky's factor of the products of `size` terms about each month's mean, with `waves` a power.

    The terms are in the order of their powers, so the factor serves every lower degree too. Its last row is
    scratch.
    """
    for i in range(size):
        for j in range(i + 1):
            (power, a), (other, b) = divmod(i, waves), divmod(j, waves)
            factor[i, j] = products[max(a, b), min(a, b), power + other + 2]
    for k in range(_MONTHS):
        root = 1.0 / np.sqrt(max(totals[k, 0, 0], 1.0))
        for power in range(size // waves):
            for a in range(waves):
                factor[_TERMS, power * waves + a] = totals[k, power + 1, a] * root
        for i in range(size):
            for j in range(i + 1):
                factor[i, j] -= factor[_TERMS, i] * factor[_TERMS, j]
    for i in range(size):
        for j in range(i + 1):
            left = factor[i, j]
            for k in range(j):
                left -= factor[i, k] * factor[j, k]
            # The diagonal is kept as its reciprocal, which spares every row its divisions.
            factor[i, j] = 1.0 / np.sqrt(max(left, 0.0) + 1e-6) if i == j else left * factor[j, j]


@inlined
def _solve(factor: np.ndarray, reduced: np.ndarray, stride: int, size: int, found: np.ndarray) -> None:
    """The coefficients of the first `size` terms, from the `reduced` moments."""
    for i in range(_TERMS):
        found[i] = 0.0
    for i in range(size - 1, -1, -1):
        left = reduced[i]
        for k in range(i + 1, size):
            left -= factor[k, i] * found[k * stride]
        found[i * stride] = left * factor[i, i]


@inlined
def _moments(z: np.ndarray, basis: np.ndarray, moments: np.ndarray) -> tuple[float, float]:
    """Fill in the sums of z times each term, and tell the number of values and the sum of their squares."""
    n = squares = m0 = m1 = m2 = m3 = m4 = m5 = m6 = m7 = m8 = 0.0
    for step in range(len(z)):
        a, t, c, s = where(np.isfinite(z[step]), z[step], 0.0), basis[0, step], basis[1, step], basis[2, step]
        n, squares = accumulate(n, 1.0 * np.isfinite(z[step])), accumulate(squares, a * a)
        a *= t
        m0, m1, m2 = accumulate(m0, a), accumulate(m1, a * c), accumulate(m2, a * s)
        a *= t
        m3, m4, m5 = accumulate(m3, a), accumulate(m4, a * c), accumulate(m5, a * s)
        a *= t
        m6, m7, m8 = accumulate(m6, a), accumulate(m7, a * c), accumulate(m8, a * s)
    for k, total in enumerate((m0, m1, m2, m3, m4, m5, m6, m7, m8)):
        moments[k] = total
    return n, squares


@inlined
def _choose(
    reduced: np.ndarray, degree: int, waves: int, squares: float, n: float, independent: float
) -> tuple[int, int]:
    """The best model, as whether it varies over the year and its number of terms, which may be 0."""
    best, choice, price = 0.0, (0, 0), np.log(n)
    for seasonal in range(1 + (waves > 1)):
        per_power, explained = 1 + 2 * seasonal, 0.0
        for size in range(1, degree * per_power + 1):
            explained += reduced[seasonal, size - 1] ** 2
            # The gain is under its first-order bound, which spares most rows the logarithm.
            cost, left = size * price + TOLL, max(squares - explained, 1e-12)
            if size % per_power == 0 and independent * explained > cost * left:
                score = independent * np.log(left / squares) + cost
                if score < best:
                    best, choice = score, (seasonal, size)
    return choice


@inlined
def _reduce(factor: np.ndarray, moments: np.ndarray, stride: int, size: int, reduced: np.ndarray) -> None:
    """The moments in terms that are orthonormal, so that their squares are what each explains."""
    for i in range(size):
        left = moments[i * stride]
        for j in range(i):
            left -= factor[i, j] * reduced[j]
        reduced[i] = left * factor[i, i]


@inlined
def _take_out_months(
    z: np.ndarray, design: _Design, totals: np.ndarray, moments: np.ndarray, by_slot: np.ndarray
) -> float:
    """Make the `moments` those about each month's mean, and tell the squares that those means explain.

    What is left of the annual cycle would otherwise pass for a parabola that varies over the year.
    """
    explained = 0.0
    for here in range(len(by_slot)):
        by_slot[here] = 0.0
    for step in range(len(z)):
        by_slot[uint64(design.slot[step])] += where(np.isfinite(z[step]), z[step], 0.0)
    for k in range(_MONTHS):
        total = 0.0
        for here in range(len(by_slot)):
            total += by_slot[here] * (design.month[here] == k)
        mean = total / max(totals[k, 0, 0], 1.0)
        explained += mean * total
        for term in range(_TERMS):
            moments[term] -= mean * totals[k, term // _WAVES + 1, term % _WAVES]
    return explained


@inlined
def _memory_about_parabola(
    z: np.ndarray,
    design: _Design,
    totals: np.ndarray,
    parabola: np.ndarray,
    centre: np.ndarray,
    residual: np.ndarray,
) -> float:
    """Memory can pass for a trend, so it is measured on what one leaves. The last two are scratch."""
    slope, bend = parabola[0], parabola[_WAVES]
    for here, k in enumerate(design.month):
        centre[here] = (slope * totals[k, 1, 0] + bend * totals[k, 2, 0]) / max(totals[k, 0, 0], 1.0)
    for step in range(len(z)):
        t = design.basis[0, step]
        residual[step] = z[step] - t * (slope + bend * t) + centre[uint64(design.slot[step])]
    return lag_one_inflation(residual)


@kernel
def _search(
    z: np.ndarray,
    wanted: np.ndarray,
    design: _Design,
    degree: int,
    waves: int,
    centred: bool,
    found: np.ndarray,
) -> None:
    steps, basis = z.shape[1], design.basis
    moments, reduced = np.empty(_TERMS), np.empty((2, _TERMS))
    products, totals = np.empty((_WAVES, _WAVES, _POWERS)), np.empty((_MONTHS, DEGREE + 1, _WAVES))
    powers, gaps = np.empty(design.powers.shape), np.empty(steps + 1, np.uint32)
    # The models without the seasons, which have every third term, and those with them.
    factors, strides = np.empty((2, _TERMS + 1, _TERMS)), (_WAVES, 1)
    sizes = degree, degree * waves * (waves > 1)
    residual, centre, factors_are_whole, months = np.empty(steps), np.empty(len(powers)), False, 0
    for row in wanted:
        n, squares = _moments(z[row], basis, moments)
        if n < 2 * _TERMS or not squares > 0.0:
            continue
        if n < steps or not factors_are_whole:
            factors_are_whole = n == steps
            _leave_out_gaps(z[row], design, gaps, powers)
            _gather(powers, design, waves, products, totals)
            for kind in range(2):
                _factorize(products, totals, _WAVES // strides[kind], sizes[kind], factors[kind])
            months = 0
            for k in range(_MONTHS):
                months += totals[k, 0, 0] > 0.5
        # First as if all steps were independent, which spares most rows the rest.
        independent = n - months
        for turn in range(2):
            if turn and not centred:
                squares -= _take_out_months(z[row], design, totals, moments, centre)
            for kind in range(2):
                _reduce(factors[kind], moments, strides[kind], sizes[kind], reduced[kind])
            if turn:
                _solve(factors[0], reduced[0], _WAVES, min(degree, 2), found[row])
                independent /= _memory_about_parabola(z[row], design, totals, found[row], centre, residual)
            kind, size = _choose(reduced, degree, waves, squares, n, independent)
            if not size:
                break
        _solve(factors[kind], reduced[kind], strides[kind], size, found[row])

"""Tells whether each row shows a slow change, and fits it: a polynomial in time, perhaps times the seasons.

The choice is by the Bayesian information criterion, on the number of steps that are independent.
"""

from functools import lru_cache

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, inlined, kernel
from dcopula._numerics.elementary import where
from dcopula.series.kernels.serial import TOLL, lag_one_inflation
from dcopula.series.margins.kernels.timing import Seasons

#: A trend is at most a cubic. Each power may vary over the year as a cosine and a sine.
DEGREE, _WAVES = 3, 3
_TERMS = DEGREE * _WAVES
_MONTHS = 12


def search(anomalies: np.ndarray, seasons: Seasons, line_only: bool = False) -> np.ndarray:
    """The coefficient of each (row, power from 1, wave), all 0 in a row that shows no trend.

    The anomalies have a mean of 0 in every season.
    """
    degree, waves = (1, 1) if line_only else (DEGREE, 1 if seasons.single else _WAVES)
    return _search(anomalies, *_design(seasons), degree, waves).reshape(-1, DEGREE, _WAVES)


@lru_cache(maxsize=4)
def _design(seasons: Seasons) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """What all rows share: each step's time and waves, its month, and the sums of a row without gaps."""
    basis = np.vstack([seasons.time, seasons.waves[1:].take(seasons.slot, axis=1)])
    month = (seasons.phase * _MONTHS + 1e-9).astype(np.uint32)[seasons.slot]
    products, totals = np.zeros((_TERMS, _TERMS)), np.zeros((_MONTHS, _TERMS + 1))
    _add_all(basis, month, products, totals)
    return basis, month, products, totals


@inlined
def _terms(basis: np.ndarray, step: int) -> tuple[float, ...]:
    t, c, s = basis[0, step], basis[1, step], basis[2, step]
    square, cube = t * t, t * t * t
    return t, t * c, t * s, square, square * c, square * s, cube, cube * c, cube * s


@inlined
def _add(
    basis: np.ndarray, month: np.ndarray, step: int, sign: float, products: np.ndarray, totals: np.ndarray
) -> None:
    """Add one step to the products of the terms, and to their totals and the count in its month."""
    terms = _terms(basis, step)
    totals[month[step], _TERMS] += sign
    for i in range(_TERMS):
        totals[month[step], i] += sign * terms[i]
        for j in range(_TERMS):
            products[i, j] += sign * terms[i] * terms[j]


@kernel
def _add_all(basis: np.ndarray, month: np.ndarray, products: np.ndarray, totals: np.ndarray) -> None:
    for step in range(len(month)):
        _add(basis, month, step, 1.0, products, totals)


@inlined
def _factorize(products: np.ndarray, totals: np.ndarray, stride: int, size: int, factor: np.ndarray) -> None:
    """Cholesky's factor of the products about each month's mean, of `size` terms that lie `stride` apart.

    The terms are in the order of their powers, so the factor serves every lower degree too.
    """
    for i in range(size):
        for j in range(i + 1):
            left = products[i * stride, j * stride]
            for k in range(_MONTHS):
                left -= totals[k, i * stride] * totals[k, j * stride] / max(totals[k, _TERMS], 1.0)
            for k in range(j):
                left -= factor[i, k] * factor[j, k]
            factor[i, j] = np.sqrt(max(left, 0.0) + 1e-6) if i == j else left / factor[j, j]


@inlined
def _solve(factor: np.ndarray, reduced: np.ndarray, stride: int, size: int, found: np.ndarray) -> None:
    """The coefficients of the first `size` terms, from the `reduced` moments."""
    for i in range(_TERMS):
        found[i] = 0.0
    for i in range(size - 1, -1, -1):
        left = reduced[i]
        for k in range(i + 1, size):
            left -= factor[k, i] * found[k * stride]
        found[i * stride] = left / factor[i, i]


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


@kernel
def _search(
    z: np.ndarray,
    basis: np.ndarray,
    month: np.ndarray,
    all_products: np.ndarray,
    all_totals: np.ndarray,
    degree: int,
    waves: int,
) -> np.ndarray:
    rows, steps = z.shape
    found, moments, reduced = np.zeros((rows, _TERMS)), np.empty(_TERMS), np.empty((2, _TERMS))
    products, totals = np.empty_like(all_products), np.empty_like(all_totals)
    factors, residual, centre = np.empty((2, _TERMS, _TERMS)), np.empty(steps), np.empty(_MONTHS)
    # Without the seasons, a model has every third term; with them, all.
    strides, sizes, factors_are_whole = (_WAVES, 1), (degree, degree * waves * (waves > 1)), False
    for row in range(rows):
        n, squares = _moments(z[row], basis, moments)
        if n < 2 * _TERMS or not squares > 0.0:
            continue
        if n < steps or not factors_are_whole:
            products[:], totals[:], factors_are_whole = all_products, all_totals, n == steps
            for step in range(steps):
                if not np.isfinite(z[row, step]):
                    _add(basis, month, step, -1.0, products, totals)
            for k in range(2):
                _factorize(products, totals, strides[k], sizes[k], factors[k])
        for k in range(2):
            for i in range(sizes[k]):
                left = moments[i * strides[k]]
                for j in range(i):
                    left -= factors[k, i, j] * reduced[k, j]
                reduced[k, i] = left / factors[k, i, i]
        free = n
        for k in range(_MONTHS):
            free -= totals[k, _TERMS] > 0.5
        if not _choose(reduced, degree, waves, squares, n, free)[1]:
            continue

        # Memory can pass for a trend. It is measured on what a parabola leaves.
        _solve(factors[0], reduced[0], _WAVES, min(degree, 2), found[row])
        slope, bend = found[row, 0], found[row, _WAVES]
        for k in range(_MONTHS):
            centre[k] = (slope * totals[k, 0] + bend * totals[k, _WAVES]) / max(totals[k, _TERMS], 1.0)
        for step in range(steps):
            t = basis[0, step]
            residual[step] = z[row, step] - t * (slope + bend * t) + centre[uint64(month[step])]
        seasonal, size = _choose(reduced, degree, waves, squares, n, free / lag_one_inflation(residual))
        _solve(factors[seasonal], reduced[seasonal], strides[seasonal], size, found[row])
    return found

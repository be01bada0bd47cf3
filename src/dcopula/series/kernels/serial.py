"""Allows for serial correlation."""

import numpy as np

from dcopula._numerics.compiling import accumulate, inlined, kernel
from dcopula._numerics.elementary import where

_MOST_LAGS = 2000


@kernel
def variance_of_sum(terms: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The variance of each row's sum over its `valid` steps, which may be serially correlated.

    Autocovariances are added in pairs while those stay positive and fall (Geyer's initial monotone
    sequence), so there is no bandwidth to choose.
    """
    variance, centred = np.empty(len(terms)), np.empty(terms.shape[1])
    for row in range(len(terms)):
        count = _centre(terms[row], valid[row], centred)
        alone = lagged_products(centred, 0)
        total, previous = -alone, np.inf
        for lag in range(0, min(len(centred) // 2, _MOST_LAGS), 2):
            previous = min(previous, lagged_products(centred, lag) + lagged_products(centred, lag + 1))
            if not previous > 0.0:
                break
            total += 2.0 * previous
        # In a short series, noise alone can look like a negative correlation that cancels the error.
        variance[row] = max(total, alone) if count and np.isfinite(alone) else np.nan
    return variance


@inlined
def _centre(series: np.ndarray, valid: np.ndarray, centred: np.ndarray) -> float:
    """Take out the mean of the `valid` steps, put 0 at the others, and tell how many are valid."""
    total = count = 0.0
    for step in range(len(series)):
        total = accumulate(total, where(valid[step], series[step], 0.0))
        count = accumulate(count, 1.0 * valid[step])
    for step in range(len(series)):
        centred[step] = where(valid[step], series[step] - total / count, 0.0)
    return count


@inlined
def lagged_products(series: np.ndarray, lag: int) -> float:
    """Σ xₜ xₜ₊ₗ."""
    total = 0.0
    for step in range(len(series) - lag):
        total = accumulate(total, series[step] * series[np.uint64(step + lag)])
    return total


@kernel
def inflation(x: np.ndarray, y: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """By how much serial correlation multiplies the variance of the correlation of independent series.

    It is Bartlett's 1 + 2 Σ ρₐ(k) ρ_b(k), summed while the products are positive. A `valid` step without a
    value counts as the mean.
    """
    factors, known, steps = np.empty(len(x)), np.empty(x.shape[1], np.bool_), x.shape[1]
    a, b, present = np.empty(steps), np.empty(steps), np.empty(steps)
    for row in range(len(x)):
        n = 0.0
        for step in range(steps):
            present[step], n = valid[row, step], accumulate(n, 1.0 * valid[row, step])
        for series, centred in ((x[row], a), (y[row], b)):
            for step in range(steps):
                known[step] = valid[row, step] & np.isfinite(series[step])
            _centre(series, known, centred)
        a_squares, b_squares = lagged_products(a, 0), lagged_products(b, 0)
        # Sums over the lags, each weighted by its share of pairs of steps.
        of_a = of_b = of_both = 0.0
        for lag in range(1, min(len(present) // 3, _MOST_LAGS)):
            weight = lagged_products(present, lag) / n
            if weight:
                rho_a = lagged_products(a, lag) / (a_squares * weight)
                rho_b = lagged_products(b, lag) / (b_squares * weight)
                if not rho_a * rho_b > 0.0:
                    break
                of_both += weight * rho_a * rho_b
                of_a, of_b = of_a + weight * rho_a, of_b + weight * rho_b
        # Taking out its mean lowers each of a series' autocorrelations by the variance of that mean.
        a_loss, b_loss = max(1.0 + 2.0 * of_a, 0.0) / n, max(1.0 + 2.0 * of_b, 0.0) / n
        factors[row] = max(1.0 + 2.0 * (of_both + a_loss * of_b + b_loss * of_a), 1.0)
    return factors

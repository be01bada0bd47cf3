"""Allows for serial correlation."""

import numpy as np

from dcopula._numerics.compiling import accumulate, inlined, kernel
from dcopula._numerics.elementary import where

#: What any added term pays on top of the Bayesian information criterion, so that clean series stay untouched.
TOLL = 2.0

_MOST_LAGS = 2000
_MOST_MEMORY = 0.95


@inlined
def lag_one_inflation(series: np.ndarray) -> float:
    """How many steps tell as much as one independent step, from the lag-1 correlation. Their mean is 0."""
    squares = n = products = pairs = 0.0
    for step in range(len(series)):
        square = series[step] * series[step]
        squares = accumulate(squares, where(np.isfinite(square), square, 0.0))
        n = accumulate(n, 1.0 * np.isfinite(square))
    for step in range(len(series) - 1):
        product = series[step] * series[step + 1]
        products = accumulate(products, where(np.isfinite(product), product, 0.0))
        pairs = accumulate(pairs, 1.0 * np.isfinite(product))
    rho = products * n / (pairs * squares)
    rho = min(rho, _MOST_MEMORY) if rho > 0.0 else 0.0
    return (1.0 + rho) / (1.0 - rho)


@kernel
def memory_of(series: np.ndarray) -> np.ndarray:
    """`lag_one_inflation` of each row."""
    found = np.empty(len(series))
    for row in range(len(series)):
        found[row] = lag_one_inflation(series[row])
    return found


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

"""Allows for serial correlation."""

import numpy as np

from dcopula.families.numerics.compiling import accumulate, inlined, kernel

_MOST_LAGS = 2000


@kernel
def variance_of_sum(terms: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The variance of each row's sum over its `valid` steps, which may be serially correlated.

    Autocovariances are added in pairs while those stay positive and fall (Geyer's initial monotone
    sequence), so there is no bandwidth to choose.
    """
    variance, centred = np.empty(len(terms)), np.empty(terms.shape[1])
    for row in range(len(terms)):
        total = count = 0.0
        for step in range(len(centred)):
            total += terms[row, step] if valid[row, step] else 0.0
            count += valid[row, step]
        for step in range(len(centred)):
            centred[step] = terms[row, step] - total / count if valid[row, step] else 0.0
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
def lagged_products(series: np.ndarray, lag: int) -> float:
    """Σ xₜ xₜ₊ₗ."""
    total = 0.0
    for step in range(len(series) - lag):
        total = accumulate(total, series[step] * series[np.uint64(step + lag)])
    return total

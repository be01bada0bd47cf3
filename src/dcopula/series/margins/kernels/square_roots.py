"""Takes square roots of skewed series.

Rain is more skewed in a dry month than in a wet one, so its anomalies would not share one distribution.
Those of its roots nearly do.
"""

import numpy as np

from dcopula._numerics.batches import rows_of
from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.elementary import maximum, minimum, where
from dcopula.series.margins.kernels.seasonal_moments import Moments
from dcopula.series.margins.kernels.timing import Seasons

_MOST_ROOTS = 4
_STANDARD_ERRORS = 3.0  # by which a skew must pass 0


def take_roots(
    values: np.ndarray,
    allowed: np.ndarray,
    sparse: np.ndarray,
    seasons: Seasons,
    moments: Moments,
    anomalies: np.ndarray,
) -> np.ndarray:
    """How many roots each row takes: those that leave the least skew, if that at least halves it.

    The `moments` and `anomalies` of such rows become those of their roots.
    """
    roots, (skew, count) = np.zeros(len(values), np.int8), _skew(anomalies)
    rows = np.flatnonzero(allowed & (skew > 0) & (skew * skew * count > _STANDARD_ERRORS**2 * 6.0))
    if len(rows):
        # Even a logarithm lowers the skew by only about 3 spread / mean, so kelvins need no trial.
        variation = np.fmax.reduce(moments.spread[rows] / np.maximum(moments.mean[rows], 1e-300), axis=1)
        rows = rows[12.0 * variation > skew[rows]]
    trial, least = rows_of(values, rows), 0.5 * skew
    for taken in range(1, _MOST_ROOTS + 1):
        if not len(rows):
            break
        trial = rooted(trial, np.ones(len(rows), np.int8), np.full(len(rows), np.inf))
        own = Moments.of(trial, seasons, sparse[rows], level=True)
        standard = own.anomalies(trial, seasons)
        skew, _ = _skew(standard)
        better = np.flatnonzero(np.abs(skew) < least[rows])
        chosen = rows[better]
        roots[chosen], least[chosen], anomalies[chosen] = (
            taken,
            np.abs(skew[better]),
            rows_of(standard, better),
        )
        moments.mean[chosen], moments.spread[chosen] = own.mean[better], own.spread[better]
        going = np.flatnonzero(skew > 0)
        rows, trial = rows[going], rows_of(trial, going)
    return roots


@kernel
def rooted(values: np.ndarray, roots: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Each row after its number of square roots, for which negative values count as 0.

    Beyond a row's `top` the curve goes on straight. Its inverse, a power of up to 16, would there turn a
    large anomaly into an absurd value.
    """
    found = np.empty(values.shape)
    for row in range(len(values)):
        end, slope = top[row], 0.5 ** roots[row] / top[row]
        for step in range(values.shape[1]):
            value = values[row, step]
            within = minimum(maximum(value, 0.0), end)
            found[row, step] = where(roots[row] > 0, np.sqrt(within) + 0.0 * value, value)
        for _ in range(1, roots[row]):
            for step in range(values.shape[1]):
                found[row, step] = np.sqrt(found[row, step])
        for step in range(values.shape[1] if roots[row] > 0 and end < np.inf else 0):
            found[row, step] *= 1.0 + slope * maximum(values[row, step] - end, 0.0)
    return found


def unrooted(values: np.ndarray, roots: np.ndarray, top: np.ndarray) -> np.ndarray:
    """The inverse of `rooted`, in place."""
    rows = roots > 0
    power, end = 2.0 ** roots[rows, None], top[rows, None]
    share = np.maximum(values[rows], 0.0) / end ** (1.0 / power)
    values[rows] = end * (np.minimum(share, 1.0) ** power + power * np.maximum(share - 1.0, 0.0))
    return values


@kernel
def _skew(anomalies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean cube of each row, and its number of values."""
    skew, count = np.empty(len(anomalies)), np.empty(len(anomalies))
    for row in range(len(anomalies)):
        cubes = n = 0.0
        for step in range(anomalies.shape[1]):
            z = anomalies[row, step]
            cubes = accumulate(cubes, where(np.isfinite(z), z * z * z, 0.0))
            n = accumulate(n, 1.0 * np.isfinite(z))
        skew[row], count[row] = cubes / n, n
    return skew, count

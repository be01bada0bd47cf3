"""Takes a least-squares line per season out of anomalies."""

import numpy as np

from dcopula.families.numerics.compiling import kernel
from dcopula.kernels.seasons import Seasons

_ROUNDING = 1e-12  # a residual variance under this share of the whole is a perfect line


def detrend(
    values: np.ndarray, seasons: Seasons, reference: np.ndarray, reference_seasons: Seasons
) -> np.ndarray:
    """The residuals from the reference's lines, over the reference's residual deviation."""
    fitted = (reference, reference_seasons.slot, reference_seasons.time)
    return _detrend(*fitted, seasons.windows, values, seasons.slot, seasons.time)


@kernel
def _detrend(
    reference: np.ndarray,
    reference_slot: np.ndarray,
    reference_time: np.ndarray,
    windows: np.ndarray,
    values: np.ndarray,
    slot: np.ndarray,
    time: np.ndarray,
) -> np.ndarray:
    residuals = np.empty(values.shape)
    sums, lines, pooled = np.empty((len(windows) + 1, 6)), np.empty((len(windows), 3)), np.empty(6)
    for row in range(len(values)):
        sums.fill(0.0)
        for step in range(reference.shape[1]):
            a, t = reference[row, step], reference_time[step]
            if np.isfinite(a):
                for k, term in enumerate((1.0, t, a, t * t, t * a, a * a)):
                    sums[reference_slot[step], k] += term
        for here in range(len(windows)):
            pooled.fill(0.0)
            for other in range(windows.shape[1]):
                for k in range(6):
                    pooled[k] += sums[windows[here, other], k]
            n, t, a, tt, ta, aa = pooled[0], pooled[1], pooled[2], pooled[3], pooled[4], pooled[5]
            covariance, variance, span = (ta - t * a / n) / n, (aa - a * a / n) / n, (tt - t * t / n) / n
            slope = covariance / span if span > _ROUNDING * tt / n else 0.0
            left = variance - slope * covariance
            lines[here, 0], lines[here, 1] = (a - slope * t) / n, slope
            lines[here, 2] = np.sqrt(left) if left > _ROUNDING * variance else np.nan
        for step in range(values.shape[1]):
            a, here = values[row, step], slot[step]
            residual = (a - lines[here, 0] - lines[here, 1] * time[step]) / lines[here, 2]
            residuals[row, step] = residual if np.isfinite(a) else a
    return residuals

"""Takes a least-squares line per season out of anomalies."""

import numpy as np
from scipy import special

from dcopula._numerics.compiling import kernel
from dcopula.families.evaluation import EDGE
from dcopula.series.kernels.pairs import intervals
from dcopula.series.margins.kernels.seasonal_moments import Seasons

_TURNS = 8
_ROUNDING = 1e-12  # a residual variance under this share of the whole is a perfect line


def detrend(
    values: np.ndarray, seasons: Seasons, reference: np.ndarray, reference_seasons: Seasons
) -> np.ndarray:
    """The residuals from the reference's lines, over the reference's residual deviation."""
    fitted = (reference, reference_seasons.slot, reference_seasons.time)
    return _detrend(*fitted, seasons.windows, values, seasons.slot, seasons.time, True)


def detrend_intervals(
    centre: np.ndarray, width: np.ndarray, seasons: Seasons, reference: tuple[np.ndarray, np.ndarray, Seasons]
) -> tuple[np.ndarray, np.ndarray]:
    """Takes the trend out of a series that is known only by its ranks and their tied intervals.

    Their normal scores are a censored regression on time, which is fitted to the `reference` by turns: each
    interval's expected score under the lines, then the lines through those.
    """
    theirs = reference[2]
    low, high = (special.ndtri(np.clip(end, EDGE, 1 - EDGE)) for end in intervals(*reference[:2]))
    line = np.zeros(low.shape)
    spread = np.ones((len(low), 1))
    count = np.isfinite(low).sum(axis=1, keepdims=True)
    for _ in range(_TURNS):
        a, b = (low - line) / spread, (high - line) / spread
        mass = special.ndtr(b) - special.ndtr(a)
        mean = (np.exp(-0.5 * a * a) - np.exp(-0.5 * b * b)) / (np.sqrt(2 * np.pi) * np.maximum(mass, 1e-12))
        scores = np.clip(line + spread * mean, low, high)
        line = _lines(theirs, scores, theirs)
        explained = np.where(np.isfinite(low), line**2, 0.0).sum(axis=1, keepdims=True) / np.maximum(count, 1)
        spread = np.sqrt(np.maximum(1.0 - explained, 0.01))
    line = _lines(seasons, scores, theirs)
    low, high = (special.ndtr((special.ndtri(end) - line) / spread) for end in intervals(centre, width))
    return np.clip(0.5 * (low + high), EDGE, 1 - EDGE), np.where(
        (width > 0) & (high - low > 1e-9), high - low, 0.0
    )


def _lines(seasons: Seasons, reference: np.ndarray, theirs: Seasons) -> np.ndarray:
    """The reference's lines at the steps of `seasons`."""
    zeros = np.zeros((len(reference), len(seasons.slot)))
    return -_detrend(
        reference, theirs.slot, theirs.time, seasons.windows, zeros, seasons.slot, seasons.time, False
    )


@kernel
def _detrend(
    reference: np.ndarray,
    reference_slot: np.ndarray,
    reference_time: np.ndarray,
    windows: np.ndarray,
    values: np.ndarray,
    slot: np.ndarray,
    time: np.ndarray,
    scaled: bool,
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
            residual = (a - lines[here, 0] - lines[here, 1] * time[step]) / (
                lines[here, 2] if scaled else 1.0
            )
            residuals[row, step] = residual if np.isfinite(a) else a
    return residuals

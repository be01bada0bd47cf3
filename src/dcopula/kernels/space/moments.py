"""The one-point distribution in two passes: its range and mean, then its histogram and central moments."""

from collections.abc import Iterable

import numpy as np


def survey(values: np.ndarray) -> np.ndarray:
    """The count, sum, least and greatest of the finite values."""
    finite = _finite(values)
    return np.array([len(finite), finite.sum(), finite.min(initial=np.inf), finite.max(initial=-np.inf)])


def plan(surveys: Iterable[np.ndarray], *, bins: int | np.ndarray) -> tuple[float, np.ndarray]:
    """The mean, and the edges of the bins."""
    count, total, least, greatest = np.array(list(surveys)).T
    low, high = (least.min(), greatest.max()) if count.sum() else (0.0, 0.0)
    # A range of a few floats has no room for bins.
    margin = 0.0 if high - low > 1e-10 * max(abs(low), abs(high)) else 0.5 * max(abs(low), 1.0)
    mean = float(np.clip(total.sum() / count.sum(), low, high)) if count.sum() else np.nan
    return mean, np.histogram_bin_edges([low - margin, high + margin], bins)


def tally(values: np.ndarray, planned: tuple[float, np.ndarray], *, bins: int | np.ndarray) -> np.ndarray:
    """The count, the sums of the second to fourth powers about the mean, and the histogram."""
    (mean, edges), finite = planned, _finite(values)
    counts, _ = np.histogram(finite, bins, range=(edges[0], edges[-1]))
    finite -= mean
    square = finite * finite
    return np.concatenate(
        [[len(finite), square.sum(), (square * finite).sum(), (square * square).sum()], counts]
    )


@np.errstate(invalid="ignore")  # a field without values is just NaN
def summarize(sums: np.ndarray, planned: tuple[float, np.ndarray]) -> dict[str, np.ndarray]:
    """The variables of the one-point distribution."""
    mean, edges = planned
    count, (variance, third, fourth) = sums[0], sums[1:4] / sums[0]
    scale, connected = variance if variance else np.nan, fourth - 3.0 * variance**2
    found = {
        "pdf": sums[4:] / count / np.diff(edges),
        "value": 0.5 * (edges[:-1] + edges[1:]),
        "width": np.diff(edges),
        "n": count,
        "mean": mean,
        "variance": variance,
        "skewness": third / scale**1.5,
        "kurtosis": connected / scale**2,
        "s3": third / scale**2,
        "s4": connected / scale**3,
    }
    return {name: np.asarray(value) for name, value in found.items()}


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)].astype(np.float64)

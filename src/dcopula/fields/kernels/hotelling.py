"""Tests whether a field's statistics could be those of one more surrogate, by Hotelling's T².

In every array, the first row is the field's and the others are the surrogates'. Any *covariates* are what the
surrogates were fitted to, such as correlations, and are regressed out of the statistics.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from dcopula.fields.kernels.offsets import Span

#: For each tile, its boxes.
Tiles = Iterable[Iterator[np.ndarray]]
#: Statistics and their covariates, if any.
Test = tuple[np.ndarray, np.ndarray | None]

_SPARE_DEGREES = 4  # of freedom; with fewer, the F distribution's tails leave a test no power
_LEAST_SPREAD = 1e-5  # of a combination of statistics, relative to theirs; less is rounding


class Statistic(NamedTuple):
    """What is measured on a field and on each surrogate, and how they are then compared."""

    #: The offsets at which each tile is wanted.
    spans: Sequence[Span]
    #: Gives arrays by name, from the number of cells in each grade and the tiles' boxes of grades.
    measure: Callable[[np.ndarray, Tiles], dict[str, np.ndarray]]
    #: Gives the results, from those arrays stacked.
    judge: Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]
    #: How many statistics and covariates the largest test has.
    tested: int
    #: How many numbers `measure` gives.
    size: int

    @property
    def fewest_surrogates(self) -> int:
        return self.tested + _SPARE_DEGREES


def verdicts(rows: Iterable[Test], overall: Test) -> dict[str, np.ndarray]:
    """The results of a test for each row, and of one for all."""
    each, together = np.transpose([p_and_sigma(*row) for row in rows]), np.array(p_and_sigma(*overall))
    return {"p_value": each[0], "sigma": each[1], "p_overall": together[0], "sigma_overall": together[1]}


def residual_and_sd(
    statistics: np.ndarray, covariates: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """How far each of the field's statistics lies from what the surrogates expect, and its scatter."""
    residuals, degrees, inflation = _regressed(statistics, covariates)
    sd = np.sqrt(inflation * (residuals[1:] ** 2).sum(axis=0) / degrees)
    return residuals[0].reshape(statistics.shape[1:]), sd.reshape(statistics.shape[1:])


def p_and_sigma(statistics: np.ndarray, covariates: np.ndarray | None = None) -> tuple[float, float]:
    """For all the statistics together. NaN if none of them varies among the surrogates."""
    residuals, degrees, inflation = _regressed(statistics, covariates)
    whitened = residuals[0] @ _whitening(residuals[1:], np.abs(statistics).max())
    if not (tested := len(whitened)):
        return np.nan, np.nan
    # The tail of the F distribution, as an incomplete beta function.
    a, b, x = 0.5 * (degrees - tested + 1), 0.5 * tested, 1.0 / (1.0 + whitened @ whitened / inflation)
    p = special.betainc(a, b, x)
    log_p = (
        np.log(p) if p > 1e-300 else a * np.log(x) + (b - 1) * np.log1p(-x) - np.log(a) - special.betaln(a, b)
    )
    return p, abs(special.ndtri_exp(log_p - np.log(2.0)))


def _regressed(statistics: np.ndarray, covariates: np.ndarray | None) -> tuple[np.ndarray, int, float]:
    """The residuals, their degrees of freedom, and by what factor the field's has more variance."""
    if covariates is None:
        covariates = np.zeros(len(statistics))
    y, x = ((each - each[1:].mean(axis=0)).reshape(len(each), -1) for each in (statistics, covariates))
    x, count = x @ _whitening(x[1:], np.abs(covariates).max()), len(x) - 1
    return y - x @ (x[1:].T @ y[1:]), count - 1 - x.shape[1], 1.0 + 1.0 / count + x[0] @ x[0]


def _whitening(centred: np.ndarray, magnitude: float) -> np.ndarray:
    """The matrix that makes the columns orthonormal, without those that are constant or repeat others."""
    norms = np.linalg.norm(centred, axis=0)
    scale = 1.0 / np.where(norms > 1e-11 * magnitude, norms, np.inf)
    _, spreads, axes = np.linalg.svd(centred * scale, full_matrices=False)
    kept = spreads > _LEAST_SPREAD
    return scale[:, None] * axes[kept].T / spreads[kept]

"""Fits the distribution of the intensity λ of which some counts are a Poisson sample.

λ rises with a normal variable z, and d log λ / dz is the exponential of a polynomial in z. A constant makes λ
lognormal, and a quadratic comes close to the gamma distribution and most others.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from dcopula.fields.kernels import hermite
from dcopula.fields.surrogates.kernels.whole_counts import Tally

_Z = np.linspace(-7.0, 7.0, 281)
_CLASS_EDGES = special.ndtr(np.linspace(-5.5, 5.5, 111))
_NODES = 1024
_DEGREES = (2, 3, 4, 5)
_PRIOR_SD = 2.0  # of each coefficient; it holds those of which the counts say nothing
# The polynomials level off in the tails, where no counts would hold them back.
_BASIS = np.polynomial.legendre.legvander(np.tanh(0.5 * (_Z[1:] + _Z[:-1]) / 4.0), max(_DEGREES))


class Intensity(NamedTuple):
    """A fitted distribution of λ."""

    #: The median of log λ, and the polynomial's coefficients.
    parameters: np.ndarray
    #: Times a vector of normal numbers, it gives the error of a fit.
    errors: np.ndarray
    #: The log λ that none exceeds.
    highest: float
    #: The Hermite coefficients of a count's expected normal score, given z.
    coefficients: np.ndarray

    def plausible(self, quantiles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """λ at the `quantiles`, with parameters drawn from within their errors.

        Sparse counts say little of the intensity's shape, and a test that took it as known would be too sure.
        """
        logs = _logs(self.parameters + self.errors @ rng.standard_normal(len(self.parameters)))
        return np.exp(np.interp(special.ndtri(quantiles), _Z, np.minimum(logs, self.highest)))


def fitted_intensity(tally: Tally) -> Intensity:
    """By maximum likelihood, with more than a quadratic only where the BIC asks for it."""
    from scipy.optimize import least_squares  # slow to import

    total, reached = tally.cells.sum(), tally.cells.cumsum()
    last = np.unique(np.append(reached.searchsorted(total * _CLASS_EDGES), len(reached) - 1))
    observed, mean = np.diff(reached[last], prepend=0.0), tally.counts @ tally.cells / total
    edges = _log_intensities(mean, tally.counts[-1])
    # The chance of each class of counts at each intensity. The last class has no upper end.
    below = special.pdtr(tally.counts[last[:-1], None], np.exp(edges))
    chances = np.diff(0.5 * (below[:, 1:] + below[:, :-1]), axis=0, prepend=0.0, append=1.0)

    def shares(parameters: np.ndarray) -> np.ndarray:
        inner = special.ndtr(np.interp(edges[1:-1], _logs(parameters), _Z))
        return np.diff(inner, prepend=0.0, append=1.0)

    def misfits(parameters: np.ndarray) -> np.ndarray:
        """Their squares add up to the deviance, and the prior's penalty."""
        expected = np.maximum(total * (chances @ shares(parameters)), 1e-200)
        deviances = np.sqrt(2.0 * np.maximum(special.kl_div(observed, expected), 0.0))
        return np.append(np.sign(observed - expected) * deviances, parameters[1:] / _PRIOR_SD)

    excess = ((tally.counts - mean) ** 2 @ tally.cells / total - mean) / mean**2
    spread = np.log1p(max(excess, 0.01 / max(mean, 1.0)))
    start, fits = np.array([np.log(mean) - 0.5 * spread, 0.5 * np.log(spread), 0.0]), []
    for degree in _DEGREES:
        fit = least_squares(misfits, np.append(start, 0.0), method="lm", ftol=1e-6)
        start = fit.x
        fits.append((2.0 * fit.cost + degree * np.log(total), fit))
        if 2.0 * fit.cost < np.log(total) + len(observed):
            break
    best = min(fits, key=lambda fit: fit[0])[1]
    expected_scores = hermite.interval_means(observed, 1)[0] @ chances
    coefficients = hermite.integrals(np.maximum(shares(best.x), 0.0)) @ expected_scores
    _, sharpness, axes = np.linalg.svd(best.jac, full_matrices=False)
    return Intensity(best.x, axes.T / np.maximum(sharpness, 1 / _PRIOR_SD), edges[-1], coefficients)


def _log_intensities(mean: float, most: float) -> np.ndarray:
    """A grid that is finest around the mean, where a weak contrast has all its cells."""
    width = 0.5 / np.sqrt(max(mean, 1.0))
    low, high = np.arcsinh(np.array([-14.0, np.log((3.0 * most + 10.0) / mean)]) / width)
    return np.log(mean) + width * np.sinh(np.linspace(low, high, _NODES + 1))


def _logs(parameters: np.ndarray) -> np.ndarray:
    """log λ at _Z, from its median and the polynomial's coefficients."""
    slopes = np.exp(np.clip(_BASIS[:, : len(parameters) - 1] @ parameters[1:], -12.0, 5.0))
    rises = np.append(0.0, slopes.cumsum()) * (_Z[1] - _Z[0])
    return parameters[0] + rises - rises[len(_Z) // 2]

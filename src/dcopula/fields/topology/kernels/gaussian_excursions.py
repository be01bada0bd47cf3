"""The expected numbers of cells, faces, edges and vertices in a Gaussian field's excursion sets.

The cells around a vertex are their mean plus a rest that is independent of it. The mean is integrated
exactly and the rest by one Sobol sample for all elements, so errors cancel where the elements do.
"""

from functools import cache

import numpy as np
from scipy import special

from dcopula._numerics.compiling import kernel

_SAMPLES = 2**17
_BINS = 1024


def gaussian_shares(r: np.ndarray, volume: np.ndarray, elements: np.ndarray) -> np.ndarray:
    """The number of each element per cell, if the cells that lie across each correlate by `r`."""
    if not np.isfinite(r).all():
        return np.full((len(r), len(volume)), np.nan)
    # Walsh functions diagonalise any covariance that depends only on which axes two corners differ along.
    walsh = (-1.0) ** (elements @ elements.T)
    deviation = np.sqrt(np.maximum(walsh @ r / len(r), 1e-15))
    normal, weight = _sample(tuple(elements[1:].sum(axis=1) == 1))
    rest = ((walsh[1:].T * deviation[1:]) @ normal).reshape(*(2,) * elements.shape[1], -1)
    threshold, shares = -special.ndtri(volume), []
    for element in elements:
        highest = rest.max(axis=tuple(np.flatnonzero(element))).reshape(-1, _SAMPLES)
        mass, moment = _binned(highest, weight, highest.min(), np.ptp(highest) or 1.0)
        means, mass = moment[mass > 0] / mass[mass > 0], mass[mass > 0]
        shares.append(special.ndtr((means - threshold[:, None]) / deviation[0]) @ mass / mass.sum())
    return np.array(shares)


@cache
def _sample(sloping: tuple[bool, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Topology changes where the gradient is small, so its components are drawn densely near 0."""
    from scipy.stats import qmc  # slow to import

    centred = 2.0 * qmc.Sobol(len(sloping), seed=0).random(_SAMPLES) - 1.0
    normal = special.ndtri(0.5 + 0.5 * np.where(sloping, centred * np.abs(centred), centred))
    return normal.T.copy(), np.abs(centred.compress(sloping, axis=1)).prod(axis=1)


@kernel
def _binned(
    values: np.ndarray, weight: np.ndarray, least: float, span: float
) -> tuple[np.ndarray, np.ndarray]:
    mass, moment = np.zeros(_BINS + 1), np.zeros(_BINS + 1)
    for row in range(len(values)):
        for k in range(len(weight)):
            bin_ = np.uint32((values[row, k] - least) * (_BINS / span))
            mass[bin_] += weight[k]
            moment[bin_] += weight[k] * values[row, k]
    return mass, moment

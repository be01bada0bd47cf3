"""Functions of a normal variable z as sums of Hermite polynomials hₙ, scaled to a variance of 1.

If two such variables correlate by r, then f(z₁) and g(z₂) have the covariance Σ fₙ gₙ rⁿ over n ≥ 1 (Mehler's
formula). The functions here are steps: z is cut into intervals that hold given numbers of cells.
"""

from functools import cache

import numpy as np
from scipy import special

#: Where covariances are tabulated.
CORRELATIONS = np.linspace(-1.0, 1.0, 1025)

_TERMS = 32
_LEAST_NORM = 1e-6  # of what is new in a polynomial; less is rounding


def integrals(counts: np.ndarray, terms: int = _TERMS) -> np.ndarray:
    """∫ hₙ φ over each interval, a row for each n from 1. Times a function's steps, they give its fₙ."""
    z = np.clip(special.ndtri(np.append(0, counts.cumsum()) / counts.cumsum()[-1]), -30.0, 30.0)
    weighted = np.zeros((terms + 1, len(z)))  # φ hₙ, from n = −1
    weighted[1] = np.exp(-0.5 * z * z) / np.sqrt(2.0 * np.pi)
    for n in range(1, terms):
        weighted[n + 1] = (z * weighted[n] - (n - 1) ** 0.5 * weighted[n - 1]) / n**0.5
    return -np.diff(weighted[1:]) / np.sqrt(np.arange(1, terms + 1))[:, None]


def interval_means(counts: np.ndarray, orders: int) -> np.ndarray:
    """The means of h₁, h₂, … in each interval. The first row holds the tie-averaged normal scores."""
    return integrals(counts, orders) / np.where(counts > 0, counts / counts.sum(), 1.0)


def orthonormal_scores(counts: np.ndarray, orders: int) -> np.ndarray:
    """`interval_means`, made uncorrelated again. Those that too few intervals cannot tell apart are 0."""
    scores, shares = interval_means(counts, orders), counts / counts.sum()
    for order, score in enumerate(scores):
        score -= (scores[:order] @ (score * shares)) @ scores[:order]
        norm = np.sqrt(score**2 @ shares)
        score *= 1.0 / norm if norm > _LEAST_NORM else 0.0
    return scores


def covariances(first: np.ndarray, second: np.ndarray, at_one: float) -> np.ndarray:
    """At `CORRELATIONS`, of two functions with these coefficients, whose covariance at r = 1 is known."""
    products = first * second
    return _powers() @ np.append(products, at_one - products.sum())


def correlation_at(covariance: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """The r at which a rising function has each `covariance` with itself, given its `covariances`."""
    return np.interp(covariance, np.maximum.accumulate(curve), CORRELATIONS)


@cache
def _powers() -> np.ndarray:
    """One high power stands for all the terms that are left out. They matter only as r nears 1."""
    rest = np.maximum(CORRELATIONS, 0.0) ** (3 * _TERMS)
    return np.column_stack([CORRELATIONS[:, None] ** np.arange(1, _TERMS + 1), rest])

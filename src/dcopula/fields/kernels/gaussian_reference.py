"""The Gaussian copula that a measured one is compared with, tied wherever the field is.

Ties are given as rows (start, stop): stretches of (0, 1] that one value spans.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from dcopula._numerics.chebyshev import gauss_rule
from dcopula.families import Gaussian

_STRONGEST = 1.0 - 1e-15
_NODES = 96  # over the whole of (0, 1)


def correlation(rho: float, u_ties: np.ndarray, v_ties: np.ndarray) -> float:
    """The r at which the tied Gaussian copula has Spearman's `rho`."""
    tied = (len(u_ties) or len(v_ties)) and np.isfinite(rho)
    return _tied_correlation(rho, u_ties, v_ties) if tied else Gaussian.theta_from_spearman(rho)


def at_edges(r: Sequence[float], ties: Sequence[np.ndarray], bins: int) -> np.ndarray:
    """The tied Gaussian copula of two points, or of three with the correlations r₁₂, r₁₃ and r₂₃."""
    points, weights = zip(
        *(_linear_across(np.linspace(0.0, 1.0, bins + 1), each) for each in ties), strict=True
    )
    clipped = np.clip(r, -_STRONGEST, _STRONGEST)
    copula = (
        Gaussian(clipped[0]).cdf(points[0][:, None], points[1])
        if len(r) == 1
        else _trivariate(clipped, *points)
    )
    for along in weights:
        copula = np.tensordot(copula, along, (0, 1))
    return copula


def _trivariate(r: np.ndarray, u: np.ndarray, v: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Given the first point the other two have a Gaussian copula again, to be integrated over it."""
    partial = (r[2] - r[0] * r[1]) / np.sqrt((1.0 - r[0] ** 2) * (1.0 - r[1] ** 2))
    cuts = np.union1d(u, special.ndtr(np.linspace(-7.0, 7.0, 57)))
    x, weights = gauss_rule(6)
    t = (cuts[:-1, None] + np.diff(cuts)[:, None] * 0.5 * (x + 1.0))[..., None, None]
    given = Gaussian(np.clip(partial, -_STRONGEST, _STRONGEST)).cdf(
        Gaussian(r[0]).h(t, v[:, None]), Gaussian(r[1]).h(t, w)
    )
    pieces = np.einsum("i,j,ijvw->ivw", 0.5 * np.diff(cuts), weights, given)
    return np.pad(pieces.cumsum(axis=0), ((1, 0), (0, 0), (0, 0)))[cuts.searchsorted(u)]


def _linear_across(edges: np.ndarray, ties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points where the untied copula is needed, and the weights that interpolate it at `edges`."""
    within = ((edges[:, None] > ties[:, 0]) & (edges[:, None] < ties[:, 1])).any(axis=1)
    points = np.union1d(edges[~within], ties)
    place = np.interp(edges, points, np.arange(len(points)))
    return points, np.maximum(1.0 - np.abs(place[:, None] - np.arange(len(points))), 0.0)


def _tied_correlation(rho: float, u_ties: np.ndarray, v_ties: np.ndarray) -> float:
    """By Hoeffding's identity, the covariance of the mean ranks is the integral of C − uv."""
    from scipy.optimize import brentq  # slow to import, and only ties need it

    (u, du, u_variance), (v, dv, v_variance) = _quadrature(u_ties), _quadrature(v_ties)

    def shortfall(r: float) -> float:
        covariance = du @ (Gaussian(r).cdf(u[:, None], v) - np.outer(u, v)) @ dv
        return covariance / np.sqrt(u_variance * v_variance) - rho

    if shortfall(-_STRONGEST) >= 0.0 or shortfall(_STRONGEST) <= 0.0:
        return float(np.sign(rho))
    return brentq(shortfall, -_STRONGEST, _STRONGEST, xtol=1e-12)


def _quadrature(ties: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Nodes and weights on (0, 1), and the variance of the mean rank.

    The tied copula is linear across a tie, so there its two ends are exact.
    """
    widths = ties[:, 1] - ties[:, 0]
    nodes, weights = [ties.ravel()], [np.repeat(0.5 * widths, 2)]
    for start, stop in np.concatenate([[0.0], ties.ravel(), [1.0]]).reshape(-1, 2):
        if stop > start:
            x, w = gauss_rule(4 + int(_NODES * np.sqrt(stop - start)))
            nodes.append(start + 0.5 * (stop - start) * (x + 1.0))
            weights.append(0.5 * (stop - start) * w)
    return np.concatenate(nodes), np.concatenate(weights), (1.0 - (widths**3).sum()) / 12.0

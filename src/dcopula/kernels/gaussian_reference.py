"""The Gaussian copula that a measured one is compared with, tied wherever the field is.

Ties are given as rows (start, stop): stretches of (0, 1] that one value spans.
"""

import numpy as np

from dcopula.families import Gaussian

_STRONGEST = 1.0 - 1e-15
_NODES = 96  # over the whole of (0, 1)


def gaussian_reference(
    rho: float, u_ties: np.ndarray, v_ties: np.ndarray, bins: int
) -> tuple[float, np.ndarray]:
    """The r at which the tied Gaussian copula has Spearman's `rho`, and that copula at the edges."""
    tied = (len(u_ties) or len(v_ties)) and np.isfinite(rho)
    r = _correlation(rho, u_ties, v_ties) if tied else Gaussian.theta_from_spearman(rho)
    edges = np.linspace(0.0, 1.0, bins + 1)
    (u, u_weights), (v, v_weights) = _linear_across(edges, u_ties), _linear_across(edges, v_ties)
    return r, u_weights @ Gaussian(np.clip(r, -_STRONGEST, _STRONGEST)).cdf(u[:, None], v) @ v_weights.T


def _linear_across(edges: np.ndarray, ties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points where the untied copula is needed, and the weights that interpolate it at `edges`."""
    within = ((edges[:, None] > ties[:, 0]) & (edges[:, None] < ties[:, 1])).any(axis=1)
    points = np.union1d(edges[~within], ties)
    return points, np.column_stack([np.interp(edges, points, unit) for unit in np.eye(len(points))])


def _correlation(rho: float, u_ties: np.ndarray, v_ties: np.ndarray) -> float:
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
            x, w = np.polynomial.legendre.leggauss(4 + int(_NODES * np.sqrt(stop - start)))
            nodes.append(start + 0.5 * (stop - start) * (x + 1.0))
            weights.append(0.5 * (stop - start) * w)
    return np.concatenate(nodes), np.concatenate(weights), (1.0 - (widths**3).sum()) / 12.0

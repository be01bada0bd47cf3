"""The Gaussian copula: C = Φ₂(Φ⁻¹(u), Φ⁻¹(v); θ)."""

import numpy as np
from scipy import special

from dcopula.families.base import Family, Real


class Gaussian(Family):
    """The copula of a bivariate normal distribution with correlation `theta`.

    Examples
    --------
    >>> copula = Gaussian(0.5)
    >>> print(f"{copula.cdf(0.5, 0.5):.4f} {copula.spearman:.4f}")
    0.3333 0.4826
    """

    name = "gaussian"
    code = 1
    domain = (-1.0, 1.0)

    @staticmethod
    def cdf_formula(u: Real, v: Real, theta: Real) -> Real:
        # Owen's formula divides by both scores; the nudge is far below any score that is not 0.
        x, y = _score(u) + 1e-100, _score(v) + 1e-100
        spread = _spread(theta)
        wedges = special.owens_t(x, (y / x - theta) / spread) + special.owens_t(y, (x / y - theta) / spread)
        total = 0.5 * (u + v) - wedges - np.where(x * y < 0.0, 0.5, 0.0)
        return np.clip(total, np.maximum(u + v - 1.0, 0.0), np.minimum(u, v))

    @staticmethod
    def logpdf_formula(u: Real, v: Real, theta: Real) -> Real:
        y, spread = _score(v), _spread(theta)
        return 0.5 * (y**2 - ((y - theta * _score(u)) / spread) ** 2) - np.log(spread)

    @staticmethod
    def h_formula(u: Real, v: Real, theta: Real) -> Real:
        return special.ndtr((special.ndtri(v) - theta * _score(u)) / _spread(theta))

    @staticmethod
    def h_inverse_formula(u: Real, p: Real, theta: Real) -> Real:
        return special.ndtr(theta * _score(u) + _spread(theta) * special.ndtri(p))

    @staticmethod
    def theta_formula(tau: Real) -> Real:
        return np.sin(0.5 * np.pi * tau)

    @staticmethod
    def theta_from_spearman(rho: Real) -> Real:
        """The correlation at which Spearman's ρ is `rho`."""
        return 2.0 * np.sin(np.pi * rho / 6.0)

    @property
    def kendall(self) -> Real:
        return 2.0 / np.pi * np.arcsin(self.theta)

    @property
    def spearman(self) -> Real:
        return 6.0 / np.pi * np.arcsin(0.5 * self.theta)


def _score(u: Real) -> Real:
    """Φ⁻¹(u), finite at 0 and 1: no float in between scores beyond ±39."""
    return np.clip(special.ndtri(u), -39.0, 39.0)


def _spread(theta: Real) -> Real:
    """The standard deviation of one score given the other."""
    return np.sqrt((1.0 - theta) * (1.0 + theta))

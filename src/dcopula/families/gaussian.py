"""The Gaussian copula: C = Φ₂(x, y; θ), where x = Φ⁻¹(u) and y = Φ⁻¹(v)."""

import numpy as np

from dcopula._numerics.compiling import inlined, repeated
from dcopula._numerics.elementary import exp, log, where
from dcopula._numerics.normal import normal_cdf, normal_quantile
from dcopula.families.elliptical import CORRELATION, Elliptical, owens_formula, spread
from dcopula.families.specification import Formulas, Real

# Owen's integrand is even, so half of a rule on (−1, 1) serves.
_NODES, _WEIGHTS = (half[12:].copy() for half in np.polynomial.legendre.leggauss(24))


@inlined
def score(u: float, theta: float) -> float:
    return normal_quantile(u)


@inlined
def cdf(u: float, v: float, theta: float) -> float:
    return _cdf_of_scores(u, v, normal_quantile(u), normal_quantile(v), theta, None)


@inlined
def logpdf(x: float, y: float, theta: float) -> float:
    return 0.5 * (y * y - ((y - theta * x) * (1.0 / spread(theta))) ** 2) - log(spread(theta))


@inlined
def h(x: float, y: float, theta: float) -> float:
    return normal_cdf((y - theta * x) * (1.0 / spread(theta)))


@inlined
def h_inverse(u: float, p: float, theta: float) -> float:
    return normal_cdf(theta * normal_quantile(u) + spread(theta) * normal_quantile(p))


@repeated(len(_NODES))
def _quadrature(state: tuple[int, float], given: tuple[float, float]) -> tuple[int, float]:
    (k, total), (x, slope) = state, given
    stretch = 1.0 + (slope * _NODES[k]) ** 2
    return k + 1, total + _WEIGHTS[k] * exp(-0.5 * x * x * stretch) / stretch


@inlined
def _owens_t(x: float, a: float, law: None) -> float:
    # A steep wedge is a rectangle's worth less a shallow one, on which the quadrature is exact.
    near, steep = abs(x), abs(a) > 1.0
    far, slope = near * abs(a), where(steep, 1.0 / abs(a), abs(a))
    shallow = _quadrature((0, 0.0), (where(steep, far, near), slope))[1] * slope / (2.0 * np.pi)
    p, q = normal_cdf(-near), normal_cdf(-far)
    return np.copysign(where(steep, 0.5 * (p + q) - p * q - shallow, shallow), a)


_cdf_of_scores = owens_formula(_owens_t)


class Gaussian(Elliptical):
    """The copula of a bivariate normal distribution with correlation `theta`.

    Examples
    --------
    >>> copula = Gaussian(0.5)
    >>> print(f"{copula.cdf(0.5, 0.5):.4f} {copula.spearman:.4f}")
    0.3333 0.4826
    """

    name = "gaussian"
    code = 1
    parameters = (CORRELATION,)
    formulas = Formulas(cdf=cdf, logpdf=logpdf, h=h, h_inverse=h_inverse, score=score)

    @staticmethod
    def theta_from_spearman(rho: Real) -> Real:
        """The correlation at which Spearman's ρ is `rho`."""
        return 2.0 * np.sin(np.pi * rho / 6.0)

    @property
    def spearman(self) -> Real:
        return 6.0 / np.pi * np.arcsin(0.5 * self.theta)

    def unrotated_tails(self) -> tuple[Real, Real]:
        return 0.0 * abs(self.theta), 0.0 * abs(self.theta)

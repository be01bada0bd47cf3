"""Joe's copula: C = 1 − S^(1/θ), where S = a + b − ab, a = (1 − u)^θ and b = (1 − v)^θ.

The powers underflow, so the formulas work on x = ln(1 − u) and y = ln(1 − v), with the larger taken out.
"""

import numpy as np
from scipy import special

from dcopula._numerics.compiling import inlined, repeated
from dcopula._numerics.elementary import exp, expm1, log, log1p, maximum, minimum, softplus, where
from dcopula.families.base import OneSided
from dcopula.families.specification import MAX_KENDALL, Formulas, Parameter, Real

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


@inlined
def score(u: float, theta: float) -> float:
    return log1p(-u)


@inlined
def cdf(u: float, v: float, theta: float) -> float:
    return -expm1(_log_root(score(u, theta), score(v, theta), theta))


@inlined
def logpdf(x: float, y: float, theta: float) -> float:
    root = _log_root(x, y, theta)
    return (theta - 1.0) * (x + y - 2.0 * root) - root + log(theta - 1.0 + exp(theta * root))


@inlined
def h(x: float, y: float, theta: float) -> float:
    return -expm1(theta * y) * exp((theta - 1.0) * (x - _log_root(x, y, theta)))


@inlined
def h_inverse(u: float, p: float, theta: float) -> float:
    # With z = logit b, −ln h = (1 − w) softplus(z) + w softplus(z − θx), where w = 1 − 1/θ. That is convex,
    # so Newton's method descends safely from the smaller of two upper bounds.
    weight, shift, target = 1.0 - 1.0 / theta, theta * log1p(-u), -log(p)
    start = minimum(_softplus_inverse(target), shift + _softplus_inverse(target / maximum(weight, 1e-20)))
    return -expm1(-softplus(-_newton(start, (weight, shift, target))) / theta)


@inlined
def kendall_cdf(level: float, theta: float) -> float:
    """level − (1 − b) (1 − level) ln(1 − b) / (θ b), where b = (1 − level)^θ."""
    exponent = theta * log1p(-level)
    b, rest = exp(exponent), -expm1(exponent)
    return level - rest * (1.0 - level) * where(b < 0.5, log1p(-minimum(b, 0.5)), log(rest)) / (theta * b)


@inlined
def _log_root(x: float, y: float, theta: float) -> float:
    """ln(1 − C)."""
    return maximum(x, y) + log1p(-exp(-theta * abs(x - y)) * expm1(theta * maximum(x, y))) * (1.0 / theta)


@inlined
def _softplus_inverse(y: float) -> float:
    return y + log(-expm1(-y))


@repeated(7)
def _newton(z: float, given: tuple[float, float, float]) -> float:
    weight, shift, target = given
    near, far = softplus(z), softplus(z - shift)
    slope = -(1.0 - weight) * expm1(-near) - weight * expm1(-far)
    return z - ((1.0 - weight) * near + weight * far - target) / slope


def _mean_trigamma(k: Real) -> tuple[Real, Real]:
    """m(k) = (ψ(1 + k) − ψ(2)) / (k − 1) and its derivative, as integrals, which are not 0/0 at θ = 2."""
    along = 0.5 * (_NODES + 1.0)
    x = 2.0 + np.multiply.outer(k - 1.0, along)
    return 0.5 * (_WEIGHTS * special.zeta(2, x)).sum(-1), -(_WEIGHTS * along * special.zeta(3, x)).sum(-1)


def _theta_at(tau: Real) -> Real:
    # Newton's method on 1 − τ = k m(k), where k = 2 / θ, from a start that is exact at both ends.
    k = (1.0 - tau) * (2.0 - tau)
    for _ in range(5):
        mean, slope = _mean_trigamma(k)
        k = k - (k * mean - (1.0 - tau)) / (mean + k * slope)
    return np.maximum(2.0 / k, 1.0)


class Joe(OneSided):
    """Joe's copula: more lopsided to the upper tail than Gumbel's, for `theta` ≥ 1; 1 is independence.

    Examples
    --------
    >>> print(f"{Joe(2).kendall:.4f} {Joe(2, rotation=180).tail_dependence[0]:.4f}")
    0.3551 0.5858
    """

    name = "joe"
    code = 6
    parameters = (Parameter("theta", (1.0, _theta_at(MAX_KENDALL)), 2.0, domain=(1.0, np.inf)),)
    formulas = Formulas(
        cdf=cdf, logpdf=logpdf, h=h, h_inverse=h_inverse, score=score, kendall_cdf=kendall_cdf
    )
    theta_at = staticmethod(_theta_at)  # type: ignore[assignment]

    def unrotated_kendall(self) -> Real:
        return np.maximum(1.0 - 2.0 / self.theta * _mean_trigamma(2.0 / self.theta)[0], 0.0) * (
            self.theta > 1
        )

    def unrotated_tails(self) -> tuple[Real, Real]:
        return 0.0, 2.0 - np.exp2(1.0 / self.theta)

"""Gumbel's copula: C = exp(−A), where A = ((−ln u)^θ + (−ln v)^θ)^(1/θ).

The powers overflow, so the formulas work on x = ln(−ln u) and y = ln(−ln v).
"""

import numpy as np

from dcopula._numerics.compiling import inlined, repeated
from dcopula._numerics.elementary import exp, expm1, log, log1p, maximum, minimum
from dcopula.families.base import OneSided
from dcopula.families.specification import MAX_KENDALL, Formulas, Parameter, Real


@inlined
def score(u: float, theta: float) -> float:
    return log(-log(u))


@inlined
def cdf(u: float, v: float, theta: float) -> float:
    return exp(-exp(_log_a(score(u, theta), score(v, theta), theta)))


@inlined
def logpdf(x: float, y: float, theta: float) -> float:
    log_a = _log_a(x, y, theta)
    a = exp(log_a)
    return exp(x) + exp(y) - a + (theta - 1.0) * (x + y - 2.0 * log_a) + log(a + (theta - 1.0)) - log_a


@inlined
def h(x: float, y: float, theta: float) -> float:
    r = _log_a(x, y, theta) - x
    return exp(-exp(x) * expm1(r) - (theta - 1.0) * r)


@inlined
def h_inverse(u: float, p: float, theta: float) -> float:
    # −ln h is convex in r, as it stands in h, so Newton's method descends safely from an upper bound.
    depth, target = -log(u), -log(p)
    r = _newton(minimum(log1p(target / depth), target / (depth + (theta - 1.0))), (depth, target, theta))
    return exp(-depth * exp(r + log(-expm1(-theta * r)) / theta))


@inlined
def kendall_cdf(level: float, theta: float) -> float:
    return level - level * log(level) / theta


@inlined
def _log_a(x: float, y: float, theta: float) -> float:
    return maximum(x, y) + log1p(exp(-theta * abs(x - y))) * (1.0 / theta)


@repeated(7)
def _newton(r: float, given: tuple[float, float, float]) -> float:
    depth, target, theta = given
    growth = depth * expm1(r)
    return r - (growth + (theta - 1.0) * r - target) / (growth + depth + (theta - 1.0))


def _theta_at(tau: Real) -> Real:
    return 1.0 / (1.0 - tau)


class Gumbel(OneSided):
    """Gumbel's copula: dependent in the upper tail, for `theta` ≥ 1; 1 is independence.

    Examples
    --------
    >>> print(f"{Gumbel(2).cdf(0.9, 0.9):.6f}")
    0.861567
    """

    name = "gumbel"
    code = 4
    parameters = (Parameter("theta", (1.0, _theta_at(MAX_KENDALL)), 1.5, domain=(1.0, np.inf)),)
    formulas = Formulas(
        cdf=cdf, logpdf=logpdf, h=h, h_inverse=h_inverse, score=score, kendall_cdf=kendall_cdf
    )
    theta_at = staticmethod(_theta_at)  # type: ignore[assignment]

    def unrotated_kendall(self) -> Real:
        return 1.0 - 1.0 / self.theta

    def unrotated_tails(self) -> tuple[Real, Real]:
        return 0.0, 2.0 - np.exp2(1.0 / self.theta)

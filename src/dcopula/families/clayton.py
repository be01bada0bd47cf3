"""Clayton's copula: C = (u^−θ + v^−θ − 1)^(−1/θ).

The powers overflow, so the formulas work on x = −ln u and y = −ln v, with the larger power taken out.
"""

import numpy as np

from dcopula._numerics.compiling import inlined
from dcopula._numerics.elementary import exp, expm1, log, log1p, maximum, minimum, softplus
from dcopula.families.base import OneSided
from dcopula.families.specification import MAX_KENDALL, Formulas, Parameter, Real

_NUDGE = 1e-40  # keeps θ off 0, by an amount that no float can tell from independence


@inlined
def score(u: float, theta: float) -> float:
    return -log(u)


@inlined
def cdf(u: float, v: float, theta: float) -> float:
    x, y = score(u, theta), score(v, theta)
    return exp(-maximum(x, y) - _excess(x, y, theta))


@inlined
def logpdf(x: float, y: float, theta: float) -> float:
    return log1p(theta) + minimum(x, y) - theta * abs(x - y) - (1.0 + 2.0 * theta) * _excess(x, y, theta)


@inlined
def h(x: float, y: float, theta: float) -> float:
    return exp(-(1.0 + theta) * (maximum(y - x, 0.0) + _excess(x, y, theta)))


@inlined
def h_inverse(u: float, p: float, theta: float) -> float:
    t = theta + _NUDGE
    return exp(-softplus(log(expm1(-t / (1.0 + t) * log(p))) - t * log(u)) / t)


@inlined
def kendall_cdf(level: float, theta: float) -> float:
    t = theta + _NUDGE
    return level - level * expm1(t * log(level)) / t


@inlined
def _excess(x: float, y: float, theta: float) -> float:
    """−ln C − max(x, y)."""
    t = theta + _NUDGE
    return log1p(-exp(-t * abs(x - y)) * expm1(-t * minimum(x, y))) * (1.0 / t)


def _theta_at(tau: Real) -> Real:
    return 2.0 * tau / (1.0 - tau)


class Clayton(OneSided):
    """Clayton's copula: dependent in the lower tail, for `theta` ≥ 0; 0 is independence.

    Examples
    --------
    >>> print(Clayton.from_kendall(-0.5))
    Clayton(theta=2.0, rotation=90)
    """

    name = "clayton"
    code = 3
    parameters = (Parameter("theta", (0.0, _theta_at(MAX_KENDALL)), 1.0, domain=(0.0, np.inf)),)
    formulas = Formulas(
        cdf=cdf, logpdf=logpdf, h=h, h_inverse=h_inverse, score=score, kendall_cdf=kendall_cdf
    )
    theta_at = staticmethod(_theta_at)  # type: ignore[assignment]

    def unrotated_kendall(self) -> Real:
        return self.theta / (self.theta + 2.0)

    def unrotated_tails(self) -> tuple[Real, Real]:
        return np.exp2(-1.0 / (self.theta + _NUDGE)), 0.0

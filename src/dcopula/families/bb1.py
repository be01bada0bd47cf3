"""Joe and Hu's BB1: C = (1 + s)^(−1/θ), where s = ((u^−θ − 1)^δ + (v^−θ − 1)^δ)^(1/δ).

The powers overflow, so the formulas work on x = −ln u and y = −ln v, and on the logarithms
a = ln(u^−θ − 1), b = ln(v^−θ − 1) and r = ln s.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dcopula._numerics.compiling import inlined, repeated
from dcopula._numerics.elementary import exp, expm1, log, log1p, maximum, minimum, softplus
from dcopula.families.base import OneSided
from dcopula.families.specification import MAX_KENDALL, Formulas, Parameter, Real, inside

_NUDGE = 1e-20  # keeps θ off 0, by an amount that no float can tell from Gumbel's copula


@inlined
def score(u: float, theta: float, delta: float) -> float:
    return -log(u)


@inlined
def cdf(u: float, v: float, theta: float, delta: float) -> float:
    t = theta + _NUDGE
    return exp(-softplus(_log_s(_log_expm1(-t * log(u)), _log_expm1(-t * log(v)), delta)) * (1.0 / t))


@inlined
def logpdf(x: float, y: float, theta: float, delta: float) -> float:
    t = theta + _NUDGE
    a, b = _log_expm1(t * x), _log_expm1(t * y)
    r = _log_s(a, b, delta)
    powers = (1.0 + t) * (x + y) + (delta - 1.0) * (a + b - 2.0 * r) - (2.0 + 1.0 / t) * softplus(r)
    return powers + log(1.0 + t * delta + t * (delta - 1.0) * exp(-r))


@inlined
def h(x: float, y: float, theta: float, delta: float) -> float:
    t = theta + _NUDGE
    a, b = _log_expm1(t * x), _log_expm1(t * y)
    # r − a, and ln(1 + s) − θx from it, without the differences that cancel where h is near 1.
    w = _log_s(0.0, b - a, delta)
    growth = softplus(a - t * x + _log_expm1(maximum(w, 1e-300)))
    return exp(-(1.0 + 1.0 / t) * growth - (delta - 1.0) * w)


@inlined
def h_inverse(u: float, p: float, theta: float, delta: float) -> float:
    # With w = r − a, −ln h = (1 + 1/θ) ln(1 + (1 − u^θ)(eʷ − 1)) + (δ − 1) w. That is convex, so Newton's
    # method descends safely from the smaller of two upper bounds.
    t = theta + _NUDGE
    share, weight, target = -expm1(t * log(u)), 1.0 + 1.0 / t, -log(p)
    start = minimum(log1p(expm1(target / weight) / share), target / (weight * share + (delta - 1.0)))
    w = _newton(start, (share, weight, delta, target))
    b = log(share) - t * log(u) + w + log(-expm1(-delta * w)) / delta
    return exp(-softplus(b) * (1.0 / t))


@inlined
def kendall_cdf(level: float, theta: float, delta: float) -> float:
    t = theta + _NUDGE
    return level - level * expm1(t * log(level)) / (t * delta)


@inlined
def _log_expm1(x: float) -> float:
    return x + log(-expm1(-x))


@inlined
def _log_s(a: float, b: float, delta: float) -> float:
    return maximum(a, b) + log1p(exp(-delta * abs(a - b))) * (1.0 / delta)


@repeated(8)
def _newton(w: float, given: tuple[float, float, float, float]) -> float:
    share, weight, delta, target = given
    growth = share * expm1(w)
    slope = weight * (share + growth) / (1.0 + growth) + (delta - 1.0)
    return w - (weight * log1p(growth) + (delta - 1.0) * w - target) / slope


class BB1(OneSided):
    """Dependent in both tails, each to its own degree, for `theta` ≥ 0 and `delta` ≥ 1.

    It is Gumbel's copula at θ = 0, and Clayton's at δ = 1.

    Examples
    --------
    >>> copula = BB1(theta=1, delta=2)
    >>> print("{:.4f} {:.4f} {:.4f}".format(copula.kendall, *copula.tail_dependence))
    0.6667 0.7071 0.5858
    """

    name = "bb1"
    code = 7
    # Either parameter alone reaches the greatest τ.
    parameters = (
        Parameter("theta", (0.0, round(2.0 * MAX_KENDALL / (1.0 - MAX_KENDALL))), 0.5, domain=(0.0, np.inf)),
        Parameter(
            "delta",
            (1.0, round(1.0 / (1.0 - MAX_KENDALL))),
            1.3,
            domain=(1.0, np.inf),
            long_name="second parameter of the copula",
        ),
    )
    formulas = Formulas(
        cdf=cdf, logpdf=logpdf, h=h, h_inverse=h_inverse, score=score, kendall_cdf=kendall_cdf
    )
    delta: Real

    @classmethod
    def from_kendall(  # type: ignore[override]
        cls, tau: ArrayLike, rotation: ArrayLike | None = None, *, delta: ArrayLike | None = None
    ) -> Self:
        """The member whose Kendall's τ is `tau`. By default θ and δ shrink 1 − |τ| by equal factors."""
        even = (1.0 - np.abs(inside("tau", tau, -1, 1))) ** -0.5
        return super().from_kendall(tau, rotation, delta=even if delta is None else delta)

    @staticmethod
    def theta_at(tau: Real, delta: Real) -> Real:  # type: ignore[override]
        return np.maximum(2.0 / (delta * (1.0 - tau)) - 2.0, 0.0)

    def unrotated_kendall(self) -> Real:
        return 1.0 - 2.0 / (self.delta * (self.theta + 2.0))

    def unrotated_tails(self) -> tuple[Real, Real]:
        return np.exp2(-1.0 / (self.theta * self.delta + _NUDGE)), 2.0 - np.exp2(1.0 / self.delta)

"""Frank's copula: C = −ln(1 + (e^−θu − 1)(e^−θv − 1) / (e^−θ − 1)) / θ.

That form overflows from θ ≈ 60 and is 0/0 at θ = 0. Here no exponent is positive and no sum cancels.
"""

import numpy as np

from dcopula._numerics.compiling import accumulate, inlined, kernel
from dcopula._numerics.elementary import exp, expm1, log, log1p, maximum, minimum, where
from dcopula.families.base import Family
from dcopula.families.specification import MAX_KENDALL, Formulas, Parameter, Real


@inlined
def score(u: float, theta: float) -> float:
    return u


@inlined
def cdf(u: float, v: float, theta: float) -> float:
    t = _strength(theta)
    # Radial symmetry maps the upper triangle to the lower one, where e^t(u + v − 1) cannot overflow.
    excess = u + v - 1.0
    a, b = where(excess > 0.0, 1.0 - u, u), where(excess > 0.0, 1.0 - v, v)
    ratio = expm1(-t * a) / -expm1(-t) * expm1(-t * b)
    if theta < 0.0:
        scaled = log1p(ratio * exp(-t * abs(excess)))
    elif ratio < 0.5:
        scaled = -log1p(-ratio)
    else:
        below, above, scale = _masses(a, b, t)
        scaled = t * minimum(a, b) - log((below + above) / (scale * -expm1(-t)))
    return maximum(excess, 0.0) + scaled / t


@inlined
def logpdf(u: float, v: float, theta: float) -> float:
    t, w = _strength(theta), _mirrored(u, theta)
    below, above, scale = _masses(w, v, t)
    return -2.0 * log((below + above) / scale * (1.0 / np.sqrt(-t * expm1(-t)))) - t * abs(w - v)


@inlined
def factor(u: float, theta: float) -> float:
    return exp(-theta * u)


@inlined
def slopes(u: float, v: float, a: float, b: float, theta: float) -> tuple[float, ...]:
    """The density is θ (1 − e) a b / (a + b − ab − e)², where a, b and e are e^−θu, e^−θv and e^−θ.

    It is NaN beyond the bounds, where its terms overflow, and near 0, where they cancel.
    """
    t = where((abs(theta) < 0.02) | (abs(theta) > 200.0), np.nan, theta)
    e, w = exp(-t), u + v
    ab, inverse = a * b, 1.0 / (a + b - a * b - e)
    density = t * (1.0 - e) * (ab * inverse) * inverse
    a, b, ab = a * u, b * v, ab * w
    m1 = (a + b - ab - e) * inverse
    a, b, ab = a * u, b * v, ab * w
    m2 = (a + b - ab - e) * inverse
    a, b, ab = a * u, b * v, ab * w
    m3 = (a + b - ab - e) * inverse
    a, b, ab = a * u, b * v, ab * w
    m4, m5 = (a + b - ab - e) * inverse, (a * u + b * v - ab * w - e) * inverse
    k2, k3, k4, k5 = _cumulants(m1, m2, m3, m4, m5)
    g, r = e / (e - 1.0), 1.0 / t
    g2, g3, g4, g5 = _cumulants(g, g, g, g, g)
    return (
        density,
        (r - g) - w + 2.0 * m1,
        (g2 - r**2) - 2.0 * k2,
        (2.0 * r**3 - g3) + 2.0 * k3,
        (g4 - 6.0 * r**4) - 2.0 * k4,
        (24.0 * r**5 - g5) + 2.0 * k5,
    )


@inlined
def _cumulants(m1: float, m2: float, m3: float, m4: float, m5: float) -> tuple[float, float, float, float]:
    """The second to fifth derivatives of ln f, from the first five of f divided by f."""
    k2 = m2 - m1 * m1
    k3 = m3 - m1 * (m2 + 2.0 * k2)
    k4 = m4 - m1 * (m3 + 3.0 * k3) - 3.0 * k2 * m2
    return k2, k3, k4, m5 - m1 * (m4 + 4.0 * k4) - 4.0 * k2 * m3 - 6.0 * k3 * m2


@inlined
def h(u: float, v: float, theta: float) -> float:
    below, above, _ = _masses(_mirrored(u, theta), v, _strength(theta))
    return below / (below + above)


@inlined
def h_inverse(u: float, p: float, theta: float) -> float:
    t, w = _strength(theta), _mirrored(u, theta)
    # ln(1 + odds × e^tw), which is linear in tw long before that overflows.
    odds, held = -p * expm1(-t) / (1.0 - p + p * exp(-t * (1.0 - w))), minimum(t * w, 600.0)
    return (log1p(odds * exp(held)) + (t * w - held)) * (1.0 / t)


@inlined
def kendall_cdf(level: float, theta: float) -> float:
    """level − φ / φ′, where the generator φ is −ln r and r = (e^−θ·level − 1) / (e^−θ − 1)."""
    t = _strength(theta)
    reached, left, whole = -expm1(-t * level), -expm1(-t * (1.0 - level)), -expm1(-t)
    gap = maximum(exp(-t * level) * left / whole, 1e-300)  # 1 − r, for θ > 0
    generator = -where(gap < 0.5, log1p(-minimum(gap, 0.5)), log(reached / whole))
    scaled = where(theta < 0.0, generator + t * (1.0 - level), generator / gap * (left / whole))
    return level + scaled * reached / t


@inlined
def _strength(theta: Real) -> Real:
    """|θ|, kept off 0 by an amount that no float can tell from independence."""
    return abs(theta) + 1e-40


@inlined
def _mirrored(u: float, theta: float) -> float:
    """Frank's copula at −θ is the one at θ, mirrored in u."""
    return where(theta < 0.0, 1.0 - u, u)


@inlined
def _masses(u: float, v: float, t: float) -> tuple[float, float, float]:
    """P(V ≤ v) and P(V > v) given U = u, up to a common factor; and a `scale` that is part of that.

    They have the factors 1 − e^−tv and 1 − e^−t(1 − v). Times the scale, one follows from the other.
    """
    decay, exponent = exp(-t * abs(u - v)), -minimum(t * minimum(v, 1.0 - v), 40.0)
    scale = exp(exponent)
    near, far = -expm1(exponent) * scale, where(t < 1.0, expm1(exponent) - expm1(-t), scale - exp(-t))
    below, above = where(v < 0.5, near, far), where(v < 0.5, far, near)
    return below * where(u > v, decay, 1.0), above * where(u > v, 1.0, decay), scale


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)
_LINEAR_FROM = 40.0  # beyond this, g(x) = x / 2 − 1 to the last bit


@inlined
def _debye_integrand(x: float) -> float:
    """g(x) = x / (eˣ − 1) − 1 + x / 2: Debye's integrand, less the terms that cancel in τ and ρ."""
    square = x * x
    series = square * (1 / 12 - square * (1 / 720 - square * (1 / 30240 - square / 1209600)))
    return where(x < 0.1, series, x / expm1(x) + (0.5 * x - 1.0))


@kernel
def _debye_table(t: np.ndarray) -> np.ndarray:
    found = np.empty((3, len(t)))
    for k in range(len(t)):
        cut, plain, weighted = minimum(t[k], _LINEAR_FROM), 0.0, 0.0
        for node in range(len(_NODES)):
            x = 0.5 * cut * (_NODES[node] + 1.0)
            term = 0.5 * cut * _WEIGHTS[node] * _debye_integrand(x)
            plain, weighted = accumulate(plain, term), accumulate(weighted, x * term)
        squares, cubes = t[k] ** 2 - cut**2, t[k] ** 3 - cut**3
        found[0, k] = (plain + (squares / 4 - (t[k] - cut))) / t[k] ** 2
        found[1, k] = (weighted + (cubes / 6 - squares / 2)) / t[k] ** 3
        found[2, k] = _debye_integrand(t[k])
    return found


def _debye(t: Real) -> np.ndarray:
    """∫ g(x) dx / t² and ∫ x g(x) dx / t³ from 0 to t, and g(t)."""
    return _debye_table(np.array(t, np.float64).ravel()).reshape(3, *np.shape(t))


def _theta_at(tau: Real) -> Real:
    # Exact in both limits and within 2% between them, so Newton's method needs three steps.
    target = np.abs(tau)
    t = _strength(target * (9.0 - target**2) / (1.0 - target**2))
    for _ in range(3):
        moment, _, integrand = _debye(t)
        reached = 4.0 * moment
        t = _strength(t - t * (reached - target) / (4.0 * integrand / t - 2.0 * reached))
    return np.sign(tau) * t


# The θ at the strongest τ that is fitted. So far out, 1 − τ = 4 / θ − 2π² / (3θ²).
_STRONGEST = float((2.0 + np.sqrt(4.0 - (1.0 - MAX_KENDALL) * 2.0 * np.pi**2 / 3.0)) / (1.0 - MAX_KENDALL))


class Frank(Family):
    """Frank's copula: symmetric, without tail dependence, for any real `theta`; 0 is independence.

    Examples
    --------
    >>> copula = Frank.from_kendall(0.5)
    >>> print(f"{copula.theta:.4f} {copula.cdf(0.3, 0.6):.4f}")
    5.7363 0.2783
    """

    name = "frank"
    code = 5
    parameters = (Parameter("theta", (-_STRONGEST, _STRONGEST), 1.0, domain=(-np.inf, np.inf)),)
    formulas = Formulas(
        cdf=cdf,
        logpdf=logpdf,
        h=h,
        h_inverse=h_inverse,
        score=score,
        kendall_cdf=kendall_cdf,
        slopes=slopes,
        factor=factor,
    )
    negated_by_mirroring = True
    theta_at = staticmethod(_theta_at)  # type: ignore[assignment]

    def unrotated_kendall(self) -> Real:
        return np.sign(self.theta) * 4.0 * _debye(_strength(self.theta))[0]

    def unrotated_tails(self) -> tuple[Real, Real]:
        return 0.0 * abs(self.theta), 0.0 * abs(self.theta)

    @property
    def spearman(self) -> Real:
        plain, weighted, _ = _debye(_strength(self.theta))
        return np.sign(self.theta) * 12.0 * (2.0 * weighted - plain)

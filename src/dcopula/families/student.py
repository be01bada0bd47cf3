"""Student's copula: C = T₂(x, y; θ, ν), where x and y are the t quantiles of u and v."""

from typing import Self

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike
from scipy import special

from dcopula._numerics import student_t
from dcopula._numerics.compiling import accumulate, inlined
from dcopula._numerics.elementary import exp, log, log1p
from dcopula._numerics.student_t import t_cdf, t_quantile
from dcopula.families.elliptical import CORRELATION, Elliptical, owens_formula, spread
from dcopula.families.specification import Formulas, Parameter, Real

_OWN, _CONDITIONAL = 3, 3 + student_t.SERIES
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


@register_jitable  # not inlined, as it returns an array
def unpack(row: np.ndarray) -> tuple[float, float, float, np.ndarray]:
    """θ, ν, the logarithm of the density's constant, and the row, which has the series of ν and ν + 1."""
    return row[0], row[1], row[2], row


@inlined
def score(u: float, theta: float, df: float, constant: float, row: np.ndarray) -> float:
    return t_quantile(u, df, row, _OWN)


@inlined
def cdf(u: float, v: float, theta: float, df: float, constant: float, row: np.ndarray) -> float:
    return _cdf_of_scores(u, v, t_quantile(u, df, row, _OWN), t_quantile(v, df, row, _OWN), theta, df)


@inlined
def logpdf(x: float, y: float, theta: float, df: float, constant: float, row: np.ndarray) -> float:
    a, b = x * x * (1.0 / df), y * y * (1.0 / df)
    joint = a + (y - theta * x) ** 2 * (1.0 / (df * spread(theta) ** 2))
    return (
        constant - log(spread(theta)) + 0.5 * ((df + 1.0) * log1p(a + b + a * b) - (df + 2.0) * log1p(joint))
    )


@inlined
def h(x: float, y: float, theta: float, df: float, constant: float, row: np.ndarray) -> float:
    return t_cdf((y - theta * x) / _conditional_scale(x, theta, df), df + 1.0, row, _CONDITIONAL)


@inlined
def h_inverse(u: float, p: float, theta: float, df: float, constant: float, row: np.ndarray) -> float:
    x = t_quantile(u, df, row, _OWN)
    y = theta * x + _conditional_scale(x, theta, df) * t_quantile(p, df + 1.0, row, _CONDITIONAL)
    return t_cdf(y, df, row, _OWN)


@inlined
def _conditional_scale(x: float, theta: float, df: float) -> float:
    """Given x, y is θx plus this times a t with ν + 1 degrees of freedom."""
    return spread(theta) * np.sqrt((df + x * x) * (1.0 / (df + 1.0)))


@inlined
def _wedge(x: float, a: float, df: float) -> float:
    """∫ P(radius > x cosh s) / (2π cosh s) ds up to asinh a, in panels so short that the rule is exact."""
    end = min(np.arcsinh(abs(a)), 40.0) if np.isfinite(x + a) else 0.0
    panels, total = int(end / 1.5) + 1, 0.0
    for panel in range(panels):
        for k in range(len(_NODES)):
            growth = exp((panel + 0.5 * (_NODES[k] + 1.0)) * end / panels)
            cosh = 0.5 * (growth + 1.0 / growth)
            total = accumulate(total, _WEIGHTS[k] * exp(-0.5 * df * log1p((x * cosh) ** 2 / df)) / cosh)
    return np.copysign(total * end / (4.0 * np.pi * panels), a)


_cdf_of_scores = owens_formula(_wedge)


def _ten_over(value: Real) -> Real:
    """The likelihood is nearly a parabola in 10 / ν."""
    return 10.0 / value


class Student(Elliptical):
    """The copula of a bivariate t distribution with correlation `theta`: dependent in both tails.

    `df` is at least 1, and need not be whole.

    Examples
    --------
    >>> print(f"{Student(0.5, df=2.5).cdf(0.05, 0.07):.7f}")
    0.0228285
    """

    name = "student"
    code = 2
    parameters = (
        CORRELATION,
        Parameter(
            "df",
            (2.0, 50.0),
            8.0,
            domain=(1.0, np.inf),
            scale=(_ten_over, _ten_over),
            long_name="degrees of freedom of the copula",
        ),
    )
    formulas = Formulas(cdf=cdf, logpdf=logpdf, h=h, h_inverse=h_inverse, score=score, unpack=unpack)
    df: Real

    @classmethod
    def from_kendall(cls, tau: ArrayLike, df: ArrayLike = 4.0) -> Self:  # type: ignore[override]
        """The member whose Kendall's τ is `tau`, which does not depend on `df`."""
        return super().from_kendall(tau, df=df)

    @staticmethod
    def parameter_rows(theta: np.ndarray, df: np.ndarray) -> np.ndarray:  # type: ignore[override]
        constant = np.log(0.5 * df / special.poch(0.5 * df, 0.5) ** 2)
        return np.column_stack([theta, df, constant, student_t.series(df), student_t.series(df + 1.0)])

    def unrotated_tails(self) -> tuple[Real, Real]:
        both = 2.0 * special.stdtr(self.df + 1, -np.sqrt((self.df + 1) * (1 - self.theta) / (1 + self.theta)))
        return both, both

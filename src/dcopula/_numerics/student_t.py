"""Student's t distribution for any ν ≥ 1, through the normal one.

If t has the same probability as the normal z, then w = √(ν ln(1 + t² / ν)) is close to z at every ν. So
w / z and z / w are short series. Their coefficients are in turn series in a function of ν, fitted once.
"""

from functools import cache

import numpy as np
from scipy import special

from dcopula._numerics import chebyshev
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import expm1, log1p, minimum
from dcopula._numerics.normal import normal_cdf, normal_quantile

#: The length of one ν's `series`.
SERIES = 2 * chebyshev.TERMS

_FARTHEST = 9.0  # z or w; the probability beyond is under 1e-18
_SPAN = float(np.log1p(_FARTHEST**2 / 4))
_SOFTENING = 20.0


def series(df: np.ndarray) -> np.ndarray:
    """For each ν a row: the coefficients of w / z, then those of z / w."""
    return _at(2.0 * np.log1p(_SOFTENING / df) / np.log1p(_SOFTENING) - 1.0, _table())


@inlined
def t_quantile(p: float, df: float, table: np.ndarray, start: int) -> float:
    """The t with probability p, given ν's `series` in `table` from `start`."""
    z = normal_quantile(p)
    w = z * _ratio(z * z, table, start)
    return np.copysign(np.sqrt(df * expm1(w * w / df)), z)


@inlined
def t_cdf(t: float, df: float, table: np.ndarray, start: int) -> float:
    """The probability of t or less."""
    square = df * log1p(t * t / df)
    return normal_cdf(np.copysign(np.sqrt(square), t) * _ratio(square, table, start + chebyshev.TERMS))


@inlined
def _ratio(square: float, table: np.ndarray, start: int) -> float:
    return chebyshev.evaluate(minimum(log1p(0.25 * square) * (2.0 / _SPAN) - 1.0, 1.0), table, start)


@cache
def _table() -> np.ndarray:
    df = _SOFTENING / np.expm1(0.5 * (chebyshev.nodes()[:, None] + 1.0) * np.log1p(_SOFTENING))
    given = 2.0 * np.sqrt(np.expm1(0.5 * (chebyshev.nodes() + 1.0) * _SPAN))

    def z_over_w(w: np.ndarray) -> np.ndarray:
        return -special.ndtri(special.stdtr(df, -np.sqrt(df * np.expm1(w * w / df)))) / w

    # SciPy's t quantile is less exact than its distribution function, so that is inverted instead.
    w = given
    for _ in range(20):
        w = given / z_over_w(w)
    by_df = np.hstack([chebyshev.coefficients(w / given), chebyshev.coefficients(z_over_w(given))])
    return np.ascontiguousarray(chebyshev.coefficients(by_df.T).T)


@kernel
def _at(points: np.ndarray, table: np.ndarray) -> np.ndarray:
    rows = np.zeros((len(points), table.shape[1]))
    for row in range(len(points)):
        current, previous = 1.0, points[row]
        for k in range(len(table)):
            for column in range(table.shape[1]):
                rows[row, column] += current * table[k, column]
            current, previous = 2.0 * points[row] * current - previous, current
    return rows

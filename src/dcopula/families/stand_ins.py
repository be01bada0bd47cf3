"""Numerical stand-ins for the formulas that a family leaves out."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dcopula._numerics.compiling import inlined, make_compilable

Formula = Callable[..., float]

_FARTHEST_LOGIT = 36.7  # of the floats nearest to 0 and 1 that formulas see


@inlined
def _no_parameter(row: np.ndarray) -> tuple[()]:
    return ()


@inlined
def _one_parameter(row: np.ndarray) -> tuple[float]:
    return (row[0],)


@inlined
def _two_parameters(row: np.ndarray) -> tuple[float, float]:
    return row[0], row[1]


#: By the number of parameters.
UNPACK = (_no_parameter, _one_parameter, _two_parameters)


@make_compilable
def unchanged(u: float, *given: Any) -> float:
    """The score of a family that has none."""
    return u


def swapped(formula: Formula) -> Formula:
    """`formula` with its first two arguments exchanged."""

    @make_compilable
    def exchanged(first: float, second: float, *given: Any) -> float:
        return formula(second, first, *given)

    return exchanged


def differenced(cdf: Formula) -> Formula:
    """∂C/∂v as a function of (v, u), by central differences of fourth order."""

    @make_compilable
    def h_transposed(v: float, u: float, *given: Any) -> float:
        v = min(v, 1.0 - 1e-6)  # nearer to 1, rounding would swamp the differences
        step = 1e-3 * min(v, 1.0 - v)
        near = cdf(u, v + step, *given) - cdf(u, v - step, *given)
        far = cdf(u, v + 2.0 * step, *given) - cdf(u, v - 2.0 * step, *given)
        return (8.0 * near - far) / (12.0 * step)

    return h_transposed


def inverted(h: Formula, logpdf: Formula, score: Formula) -> Formula:
    """h⁻¹ by Newton's method on the logit of v, which gives way to bisection wherever it is slower."""

    @make_compilable
    def h_inverse(u: float, p: float, *given: Any) -> float:
        if math.isnan(u + p):
            return math.nan
        x, z = score(u, *given), math.log(p / (1.0 - p))
        low, high, step = -_FARTHEST_LOGIT, _FARTHEST_LOGIT, 2.0 * _FARTHEST_LOGIT
        for _ in range(200):
            v = 1.0 / (1.0 + math.exp(-z))
            y = score(v, *given)
            excess = h(x, y, *given) - p
            # A formula that overflows does so far out, so the root is towards the middle.
            if excess > 0.0 or (math.isnan(excess) and z > 0.0):
                high = z
            else:
                low = z
            newton = -excess / (math.exp(logpdf(x, y, *given)) * v * (1.0 - v))
            is_better = low <= z + newton <= high and abs(newton) < 0.5 * abs(step)
            step = newton if is_better else 0.5 * (low + high) - z
            z += step
            if abs(step) < (1e-9 if is_better else 1e-14):
                break
        return 1.0 / (1.0 + math.exp(-z))

    return h_inverse

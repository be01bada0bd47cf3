"""Exponentials, logarithms and choices for scalars.

Numba calls the C library for exp and log, one value at a time. These are plain arithmetic without
branches, so a loop around them is vectorised. They are good to a few units in the last place for finite
arguments; exp saturates beyond ±708, and log needs a positive, normal number.
"""

import math
from typing import Any

import numpy as np

from dcopula._numerics.compiling import inlined

# ln 2 in two parts, the first so short that its integer multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _economised(taylor: list[float], count: int, low: float, high: float) -> tuple[float, ...]:
    """The `count` terms that best stand in for a longer series between two bounds, by Chebyshev's method."""
    terms = np.array(taylor)
    while len(terms) > count:
        nodes = np.polynomial.chebyshev.chebpts1(len(terms) - 1) * (high - low) / 2 + (high + low) / 2
        terms = (terms - terms[-1] * np.polynomial.polynomial.polyfromroots(nodes))[:-1]
    return tuple(terms.tolist())


_EXP_TERMS = _economised([1.0 / math.factorial(k) for k in range(2, 16)], 10, -0.3466, 0.3466)
_ATANH_TERMS = _economised([2.0 / k for k in range(3, 27, 2)], 7, 0.0, 0.0295)


@inlined
def where(condition: bool | np.bool_, chosen: Any, otherwise: Any) -> Any:
    return chosen if condition else otherwise


@inlined
def minimum(a: float, b: float) -> float:
    return b if b < a else a


@inlined
def maximum(a: float, b: float) -> float:
    return b if b > a else a


@inlined
def exp(x: float) -> float:
    power, rest = _split_exp(x)
    return power * rest + power


@inlined
def expm1(x: float) -> float:
    power, rest = _split_exp(x)
    return power * rest + (power - 1.0)


@inlined
def log(x: float) -> float:
    # x = 2ᵏ m with m between √½ and √2, and ln m = 2 atanh(s).
    bits = np.float64(x).view(np.int64)
    k = (bits - _SQRT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    return np.int32(k) * math.log(2.0) + s * (2.0 + s * s * _polynomial(s * s, _ATANH_TERMS))


@inlined
def log1p(x: float) -> float:
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0)) / rounded


@inlined
def split_float(x: float) -> tuple[float, Any]:
    """m from 1 to 2 and k such that x = 2ᵏ m, for a positive, normal x."""
    bits = np.float64(x).view(np.int64)
    return np.int64(bits & (2**52 - 1) | 1023 << 52).view(np.float64), np.int64(np.uint64(bits) >> 52) - 1023


@inlined
def softplus(x: float) -> float:
    """ln(1 + eˣ)."""
    return maximum(x, 0.0) + log1p(exp(-abs(x)))


@inlined
def _split_exp(x: float) -> tuple[float, float]:
    """2ᵏ and r such that eˣ = 2ᵏ (1 + r)."""
    x = minimum(maximum(x, -708.0), 708.0)
    shifted = x * (1.0 / math.log(2.0)) + _ROUNDER
    k = shifted - _ROUNDER
    small = x - k * _LN2_HIGH - k * _LN2_LOW
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return power, small + small * small * _polynomial(small, _EXP_TERMS)


@inlined
def _polynomial(x: float, terms: tuple[float, ...]) -> float:
    # Even and odd terms form two short chains that the processor runs side by side.
    upper, lower = terms[-1], terms[-2]
    for k in range(len(terms) - 3, 0, -2):
        upper, lower = upper * (x * x) + terms[k], lower * (x * x) + terms[k - 1]
    return upper * (x * x) + terms[0] + x * lower if len(terms) % 2 else lower + x * upper

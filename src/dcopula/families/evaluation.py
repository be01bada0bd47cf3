"""Compiles a family's formulas into loops. Clipping, rotating and the square's edges are handled here."""

import sys
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType

import numpy as np
from numba import types, uint64

from dcopula._numerics.compiling import VECTOR, inlined, kernel
from dcopula._numerics.elementary import exp, maximum, minimum, where

#: Formulas see no probability nearer than this to 0, as none can be nearer to 1.
EDGE = 2.0**-53

# Read-only, so that users' arrays fit whether they can be written or not.
_ROWS, _COLUMN = (types.Array(types.float64, ndim, "C", readonly=True) for ndim in (2, 1))
_SIGNATURE = (_ROWS, _ROWS, _ROWS, _COLUMN, types.float64[:, ::1])


@inlined
def clipped(u: float, low: float, high: float) -> float:
    return minimum(maximum(u, low), high)


@inlined
def mirrored(u: float, flip: bool) -> float:
    return where(flip, 1.0 - u, u)


@inlined
def unrotated(u: float, flip: bool) -> float:
    """What the formulas get for u."""
    return clipped(mirrored(u, flip), EDGE, 1.0 - EDGE)


@inlined
def flips(rotation: float) -> tuple[bool, bool]:
    """Whether a rotation mirrors u, and whether v."""
    return (rotation == 90) | (rotation == 180), rotation >= 180


@inlined
def _theta_alone(row: np.ndarray) -> float:
    return row[0]


@cache
def formulas(module: str) -> ModuleType:
    """The formulas in a family's module, and `unpack`, which makes their last argument from a row of numbers.

    They are put in a module because Numba keys its cache on a pickle of whatever a kernel closes over, and
    a module pickles as its name.
    """
    namespace = ModuleType(f"{module}.formulas")
    namespace.__dict__.update(
        {"unpack": _theta_alone}, **{k: v for k, v in vars(sys.modules[module]).items() if k[0] != "_"}
    )
    return sys.modules.setdefault(namespace.__name__, namespace)


@cache
def loop(module: str, method: str) -> Callable[..., int]:
    """A kernel that fills `out` with one method's values, and is positive if any argument is outside [0, 1].

    Each row of the arguments has its own row of parameters and its own rotation.
    """
    copula = formulas(module)
    is_cdf, is_h, is_h_inverse, is_pdf, is_kendall_cdf = (
        method == name for name in ("cdf", "h", "h_inverse", "pdf", "kendall_cdf")
    )

    @partial(kernel, variant=f"{module.rpartition('.')[2]}_{method}", signature=_SIGNATURE)
    def evaluate(
        first: np.ndarray, second: np.ndarray, parameters: np.ndarray, rotation: np.ndarray, out: np.ndarray
    ) -> int:
        # The last vector overlaps the one before, which is quicker than going on one value at a time.
        outside, steps = 0, out.shape[1]
        spans = (0, steps & -VECTOR), (max(steps - VECTOR, 0) if steps % VECTOR else steps, steps)
        for row in range(len(out)):
            theta, (flip_u, flip_v) = copula.unpack(parameters[row]), flips(rotation[row])
            absent = 0.0 * parameters[row].sum()
            for start, stop in spans:
                for step in range(uint64(start), uint64(stop)):
                    u, v = first[row, step], second[row, step]
                    a, b = unrotated(u, flip_u), unrotated(v, flip_v)
                    if is_cdf:
                        value = copula.cdf(a, b, theta)
                        value = where(flip_u, b - value, value)
                        value = clipped(
                            where(flip_v, u - value, value), maximum(u + v - 1.0, 0.0), minimum(u, v)
                        )
                    elif is_kendall_cdf:
                        value = clipped(copula.kendall_cdf(a, theta), u, 1.0)
                    elif is_h or is_h_inverse:
                        if is_h:
                            value = copula.h(copula.score(a, theta), copula.score(b, theta), theta)
                        else:
                            value = copula.h_inverse(a, b, theta)
                        value = where((v == 0.0) | (v == 1.0), v, mirrored(clipped(value, 0.0, 1.0), flip_v))
                    else:
                        value = copula.logpdf(copula.score(a, theta), copula.score(b, theta), theta)
                        if is_pdf:
                            value = exp(value)
                    out[row, step] = value + (0.0 * (u + v) + absent)  # NaN if anything is
                    outside += (u < 0.0) | (u > 1.0) | (v < 0.0) | (v > 1.0)
        return outside

    return evaluate

"""Compiles a family's formulas into loops. Clipping, rotating and the square's edges are handled here."""

from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types, uint64

from dcopula._numerics.compiling import accumulate, inlined, kernel, whole_vectors
from dcopula._numerics.elementary import exp, maximum, minimum, where
from dcopula.families import stand_ins
from dcopula.families.family_snapshots import Snapshot

if TYPE_CHECKING:
    from dcopula.families.base import Family

#: Formulas see no probability nearer than this to 0, as none can be nearer to 1.
EDGE = 2.0**-53

_BLOCK = 496  # not a power of 2, at which its rows would contend for the same cache lines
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


@cache
def formulas(family: "type[Family]", transposed: bool) -> ModuleType:
    """The formulas of a built-in family or a snapshot, with stand-ins for those that it leaves out.

    They are put in a module, whose members Numba takes as constants.
    """
    own = family.formulas
    cdf, logpdf, h, h_inverse, score = (
        own.cdf,
        own.logpdf,
        own.h,
        own.h_inverse,
        own.score or stand_ins.unchanged,
    )
    h_transposed = h if family.exchangeable else own.h_transposed or stand_ins.differenced(cdf)
    if transposed:
        cdf, logpdf = stand_ins.swapped(cdf), stand_ins.swapped(logpdf)
        h, h_transposed, h_inverse = h_transposed, h, None
    namespace = ModuleType(f"{family.__module__}.{family.__name__}_formulas{'_transposed' * transposed}")
    vars(namespace).update(
        cdf=cdf,
        logpdf=logpdf,
        h=h,
        h_transposed=h_transposed,
        h_inverse=h_inverse or stand_ins.inverted(h, logpdf, score),
        score=score,
        kendall_cdf=own.kendall_cdf,
        slopes=own.slopes,
        factor=own.factor or stand_ins.unchanged,
        unpack=own.unpack or stand_ins.UNPACK[len(family.parameters)],
    )
    return namespace


def kernel_of(family: "type[Family]", *variant: str, signature: Any = None) -> Callable[[Any], Any]:
    """`kernel`, for a loop around a family's `formulas`. Only those of built-in families are kept on disk."""
    on_disk = not isinstance(family, Snapshot)
    return partial(
        kernel,
        variant="_".join((getattr(family, "name", ""), *variant)),
        signature=signature,
        on_disk=on_disk,
    )


@cache
def slopes_at(family: "type[Family]") -> Callable[[float, float, float], tuple[float, ...]]:
    """The family's `slopes`, as a function of one u, v and θ."""
    copula = formulas(family, False)  # type: ignore[arg-type]

    @kernel_of(family)
    def slopes(u: float, v: float, theta: float) -> tuple[float, ...]:
        return copula.slopes(u, v, copula.factor(u, theta), copula.factor(v, theta), theta)

    return slopes


@cache
def loop(family: "type[Family]", method: str, transposed: bool) -> Callable[..., int]:
    """A kernel that fills `out` with one method's values, and is positive if any argument is outside [0, 1].

    Each row of the arguments has its own row of parameters and its own rotation.
    """
    copula = formulas(family, transposed)  # type: ignore[arg-type]
    is_cdf, is_h, is_h_inverse, is_pdf, is_kendall_cdf = (
        method == name for name in ("cdf", "h", "h_inverse", "pdf", "kendall_cdf")
    )
    takes_scores = not (is_cdf or is_h_inverse or is_kendall_cdf)

    @kernel_of(family, method + "_transposed" * transposed, signature=_SIGNATURE)
    def evaluate(
        first: np.ndarray, second: np.ndarray, parameters: np.ndarray, rotation: np.ndarray, out: np.ndarray
    ) -> int:
        # Short loops over a block in the cache let the processor work on several vectors at once.
        outside, block = 0, np.empty((3, _BLOCK))
        for row in range(len(out)):
            given, (flip_u, flip_v), absent = copula.unpack(parameters[row]), flips(rotation[row]), 0.0
            for k in range(parameters.shape[1]):
                absent = accumulate(absent, 0.0 * parameters[row, k])
            for start in range(0, out.shape[1], _BLOCK):
                size = min(_BLOCK, out.shape[1] - start)
                # A few values left over would take as long as whole vectors, unless they are all there is.
                padded = whole_vectors(size) if size > 2 else size
                for side in range(2):
                    values, flip = (second, flip_v) if side else (first, flip_u)
                    for k in range(size):
                        u = values[row, uint64(start + k)]
                        block[side, k], outside = unrotated(u, flip), outside + ((u < 0.0) | (u > 1.0))
                    for k in range(uint64(size), uint64(padded)):
                        block[side, k] = np.nan
                    if takes_scores:
                        for k in range(padded):
                            block[side, k] = copula.score(block[side, k], *given)
                for k in range(padded):
                    a, b = block[0, k], block[1, k]
                    if is_cdf:
                        block[2, k] = copula.cdf(a, b, *given)
                    elif is_kendall_cdf:
                        block[2, k] = copula.kendall_cdf(a, *given)
                    elif is_h:
                        block[2, k] = copula.h(a, b, *given)
                    elif is_h_inverse:
                        block[2, k] = copula.h_inverse(a, b, *given)
                    else:
                        block[2, k] = copula.logpdf(a, b, *given)
                for k in range(size):
                    u, v, value = first[row, uint64(start + k)], second[row, uint64(start + k)], block[2, k]
                    if is_cdf:
                        value = where(flip_u, block[1, k] - value, value)
                        value = clipped(
                            where(flip_v, u - value, value), maximum(u + v - 1.0, 0.0), minimum(u, v)
                        )
                    elif is_kendall_cdf:
                        value = clipped(value, u, 1.0)
                    elif is_h or is_h_inverse:
                        value = where((v == 0.0) | (v == 1.0), v, mirrored(clipped(value, 0.0, 1.0), flip_v))
                    elif is_pdf:
                        value = exp(value)
                    out[row, uint64(start + k)] = value + (0.0 * (u + v) + absent)  # NaN if anything is
        return outside

    return evaluate

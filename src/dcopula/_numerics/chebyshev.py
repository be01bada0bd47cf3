"""Chebyshev series, fitted to SciPy's special functions and evaluated without a loop."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

TERMS = 32

#: The nodes and weights of Gauss–Legendre quadrature, which take milliseconds to find.
gauss_rule = cache(np.polynomial.legendre.leggauss)


def nodes(count: int = TERMS) -> np.ndarray:
    """The points in (−1, 1) at which a function is sampled."""
    return np.cos(np.pi * (np.arange(count) + 0.5) / count)


def coefficients(samples: np.ndarray) -> np.ndarray:
    """Of the series through `samples`, whose last axis runs over the `nodes`."""
    count = samples.shape[-1]
    # Whole turns are taken out in integers, and the mean beforehand, to keep the last bits.
    turns = np.outer(np.arange(count), 2 * np.arange(count) + 1) % (4 * count)
    mean = samples.mean(axis=-1, keepdims=True)
    series = ((samples - mean)[..., None, :] * np.cos(np.pi * turns / (2 * count))).sum(axis=-1) * (2 / count)
    series[..., :1] = mean
    return series


def fitted(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The series of a function on (−1, 1)."""
    return coefficients(function(nodes()))


@intrinsic
def evaluate(typing_context: Any, x: Any, table: Any, start: Any) -> Any:
    """The series in `table[start : start + TERMS]` at x, by Clenshaw's recurrence.

    It is written out term by term, because only a loop with no loop inside it is vectorised. The even and the
    odd terms are two recurrences in 2x² − 1, which the processor runs side by side.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        point, data = arguments[0], context.make_array(signature.args[1])(context, builder, arguments[1]).data
        fused, one = ("contract",), context.get_constant(types.float64, 1.0)
        y = builder.fsub(builder.fmul(builder.fadd(point, point), point, flags=fused), one, flags=fused)
        twice, zero = builder.fadd(y, y), context.get_constant(types.float64, 0.0)
        chains = [(zero, zero), (zero, zero)]
        for k in reversed(range(TERMS)):
            term = builder.load(builder.gep(data, [builder.add(arguments[2], arguments[2].type(k))]))
            current, previous = chains[k % 2]
            product = builder.fmul(twice if k else y, current, flags=fused)
            chains[k % 2] = builder.fadd(product, builder.fsub(term, previous), flags=fused), current
        return builder.fadd(
            chains[0][0], builder.fmul(point, builder.fsub(*chains[1]), flags=fused), flags=fused
        )

    return types.float64(types.float64, table, types.int64), generate

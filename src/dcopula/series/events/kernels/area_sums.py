"""Adds up the area that is flagged."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from dcopula._numerics.compiling import accumulate, inlined, kernel
from dcopula._numerics.elementary import where
from dcopula.series.events.kernels.flag_values import STORED_MISSING, require_flags


def flagged_sums(flags: np.ndarray, weights: np.ndarray, *, axes: tuple[int, ...]) -> np.ndarray:
    """The `weights` of the low, the high and the valid flags along `axes`, which keep a length of 1.

    The three sums lie along a new last axis. A missing flag is NaN, ±inf, or −128 as it is stored.
    """
    kept = [axis for axis in range(flags.ndim) if axis not in axes]
    shape = [1 if axis in axes else size for axis, size in enumerate(flags.shape)]
    table = flags.transpose(*kept, *axes).reshape(math.prod(shape), -1)
    each = np.broadcast_to(weights.transpose(*kept, *axes), [1] * len(kept) + [flags.shape[a] for a in axes])
    by_cell = table.strides[0] < table.strides[1]
    # Rounding must not make a flag of what is none.
    dtype = "float32" if np.can_cast(flags.dtype, np.float32) else "float64"
    rows = np.require(table.T if by_cell else table, dtype, ["C", "W"])
    sums, has_strays = _adder(dtype)(rows, each.flatten(), by_cell)
    if has_strays:
        require_flags(flags)
    return sums.T.reshape(*shape, 3)


@cache
def _adder(dtype: str) -> Callable[[np.ndarray, np.ndarray, bool], tuple[np.ndarray, bool]]:
    @partial(kernel, variant=dtype)
    def add_up(flags: np.ndarray, weights: np.ndarray, by_cell: bool) -> tuple[np.ndarray, bool]:
        """Rows are cells or steps, whichever lets the flags be read as they lie in memory."""
        sums, has_strays = np.zeros((3, flags.shape[1] if by_cell else len(flags))), False
        lows, highs, valids = sums[0], sums[1], sums[2]
        for row in range(len(flags)):
            line, low, high, valid = flags[row], 0.0, 0.0, 0.0
            if by_cell:
                weight = weights[row]
                for step in range(len(line)):
                    lows[step] += where(line[step] == -1, weight, 0.0)
                    highs[step] += where(line[step] == 1, weight, 0.0)
                    valids[step] += where(abs(line[step]) <= 1, weight, 0.0)
                    has_strays |= _is_stray(line[step])
                continue
            for cell in range(len(line)):
                low = accumulate(low, where(line[cell] == -1, weights[cell], 0.0))
                high = accumulate(high, where(line[cell] == 1, weights[cell], 0.0))
                valid = accumulate(valid, where(abs(line[cell]) <= 1, weights[cell], 0.0))
                has_strays |= _is_stray(line[cell])
            lows[row], highs[row], valids[row] = low, high, valid
        return sums, has_strays

    return add_up


@inlined
def _is_stray(value: float) -> bool:
    """Whether it is neither a flag, NaN, nor missing as stored. `require_flags` has the last word."""
    return (abs(value) > 0) & (abs(value) != 1) & (value != STORED_MISSING)

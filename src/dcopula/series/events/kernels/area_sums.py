"""Adds up the area that is flagged."""

import math

import numpy as np

from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.elementary import where


def flagged_sums(flags: np.ndarray, weights: np.ndarray, *, axes: tuple[int, ...]) -> np.ndarray:
    """The `weights` of the low, the high and the valid flags along `axes`, which keep a length of 1.

    The three sums lie along a new last axis. A missing flag is NaN, or −128 as it is stored.
    """
    kept = [axis for axis in range(flags.ndim) if axis not in axes]
    shape = [1 if axis in axes else size for axis, size in enumerate(flags.shape)]
    table = flags.transpose(*kept, *axes).reshape(math.prod(shape), -1)
    each = np.broadcast_to(weights.transpose(*kept, *axes), [1] * len(kept) + [flags.shape[a] for a in axes])
    by_cell = table.strides[0] < table.strides[1]
    rows = np.require(table.T if by_cell else table, np.float32, ["C", "W"])
    return _sums(rows, each.flatten(), by_cell).T.reshape(*shape, 3)


@kernel
def _sums(flags: np.ndarray, weights: np.ndarray, by_cell: bool) -> np.ndarray:
    """Rows are cells or steps, whichever lets the flags be read as they lie in memory."""
    sums = np.zeros((3, flags.shape[1] if by_cell else len(flags)))
    lows, highs, valids = sums[0], sums[1], sums[2]
    for row in range(len(flags)):
        line, low, high, valid = flags[row], 0.0, 0.0, 0.0
        if by_cell:
            weight = weights[row]
            for step in range(len(line)):
                lows[step] += where(line[step] == -1, weight, 0.0)
                highs[step] += where(line[step] == 1, weight, 0.0)
                valids[step] += where(line[step] >= -1, weight, 0.0)
            continue
        for cell in range(len(line)):
            low = accumulate(low, where(line[cell] == -1, weights[cell], 0.0))
            high = accumulate(high, where(line[cell] == 1, weights[cell], 0.0))
            valid = accumulate(valid, where(line[cell] >= -1, weights[cell], 0.0))
        lows[row], highs[row], valids[row] = low, high, valid
    return sums

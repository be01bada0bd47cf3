"""Conditional quantiles of y in its own units."""

from typing import Any

import numpy as np

from dcopula._numerics.compiling import kernel
from dcopula._numerics.ranks import rank_rows
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.margins.kernels.distributions import Distribution, is_discrete, is_named


def regress(
    x: np.ndarray,
    y: np.ndarray,
    at: np.ndarray,
    quantiles: np.ndarray,
    copulas: Copulas,
    margins: tuple[Any, Any],
    tied: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """y's `quantiles` given each of `at`, as (row, at, quantile), from the paired samples x and y.

    Where x or y is heavily `tied` it has ranks for a margin, and a tie of x stands for its whole interval.
    """
    u, width = _positions(np.sort(x, axis=1), at, *rank_rows(at)[:2], tied[0])
    if is_named(margins[0]):
        margin, rows = Distribution.fitted(margins[0], x), ~tied[0] | is_discrete(margins[0])
        centre, mass = margin.uniform(np.where(margin.outside(at), np.nan, at))
        u[rows], width[rows] = np.where(margin.excludes(centre), u, centre)[rows], mass[rows]
    v = np.stack([copulas.conditional_inverse(u, width, q) for q in quantiles], axis=-1).reshape(len(u), -1)
    found = _values(np.sort(y, axis=1), v)
    if is_named(margins[1]):
        rows = ~tied[1] | is_discrete(margins[1])
        found[rows] = Distribution.fitted(margins[1], y).quantile(v)[rows]
    return found.reshape(*u.shape, len(quantiles))


@kernel
def _positions(
    ordered: np.ndarray, at: np.ndarray, count: np.ndarray, order: np.ndarray, tied: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """rank / (n + 1) of each of `at` in a sorted sample: linear between its values, and level beyond them."""
    u, width = np.full(at.shape, np.nan), np.zeros(at.shape)
    for row in range(len(at)):
        sample, below, through = ordered[row, : np.isfinite(ordered[row]).sum()], 0, 0
        for k in order[row, : count[row] if len(sample) else 0]:
            value = min(max(at[row, k], sample[0]), sample[-1])
            while sample[below] < value:
                below += 1
            while through < len(sample) and sample[through] <= value:
                through += 1
            if through > below:
                rank = 0.5 * (below + through + 1)
            else:
                rank = below + (value - sample[below - 1]) / (sample[below] - sample[below - 1])
            u[row, k] = rank / (len(sample) + 1)
            if tied[row] and through > below + 1:
                width[row, k] = (through - below + 1) / (len(sample) + 1)
    return u, width


@kernel
def _values(ordered: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The inverse of `_positions`."""
    values = np.full(v.shape, np.nan)
    for row in range(len(v)):
        n = np.isfinite(ordered[row]).sum()
        for k in range(v.shape[1] if n > 1 else 0):
            if np.isfinite(v[row, k]):
                place = min(max(v[row, k] * (n + 1) - 1.0, 0.0), n - 1.0)
                low = min(int(place), n - 2)
                values[row, k] = ordered[row, low] + (place - low) * (
                    ordered[row, low + 1] - ordered[row, low]
                )
    return values

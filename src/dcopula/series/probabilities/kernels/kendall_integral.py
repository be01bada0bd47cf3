"""Kendall's distribution function of any copula, K(t) = P(C(U, V) ≤ t), by quadrature."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dcopula._numerics.chebyshev import gauss_rule
from dcopula.series.dependence.kernels.copulas import Copulas

SMALLEST = 1e-13  # a rotated copula is rounding noise below this

_POINTS_AT_ONCE = 2**15
_NEWTON_ROUNDS = 60


def integrated(
    copulas: Copulas, level: np.ndarray, nodes: int = 48, diagonal: np.ndarray | None = None
) -> np.ndarray:
    """K at each row's levels. The `diagonal` has the d with C(d, d) = level, if that is known."""
    rows, step = np.nonzero(~np.isnan(level))
    found, at_once = np.full(level.shape, np.nan), _POINTS_AT_ONCE // nodes
    for part in (slice(start, start + at_once) for start in range(0, len(rows), at_once)):
        at = rows[part], step[part]
        some, t = copulas.rows(at[0]), level[at][:, None]
        crossing = partial(_along_diagonal, some)
        d = _solve(crossing, t, t, 0.5 * (1.0 + t)) if diagonal is None else diagonal[at][:, None]
        found[at] = _along_arms(some, t, d, nodes)
    return found


def _along_arms(copulas: Copulas, level: np.ndarray, diagonal: np.ndarray, nodes: int) -> np.ndarray:
    """t, plus the integral of h along both arms of the curve C = t.

    The arms start where the curve crosses the diagonal, so neither has the sharp bend inside it.
    """
    x, weights = gauss_rule(nodes)
    # Nodes are even in ln u but crowd to both ends, where strong dependence has its steep parts.
    share, weights = np.sin(0.25 * np.pi * (x + 1.0)) ** 2, 0.25 * np.pi * np.cos(0.5 * np.pi * x) * weights
    depth = -np.log(np.maximum(diagonal, SMALLEST))
    u = np.exp(-depth * share)
    t, d = (np.broadcast_to(part, u.shape) for part in (level, diagonal))

    def arm(own: Copulas, rows: np.ndarray) -> np.ndarray:
        some, along = own.rows(rows), u[rows]
        v = _solve(partial(_along_v, some, along), t[rows], t[rows], d[rows])
        return (some.evaluate("h", along, v) * along * depth[rows] * weights).sum(axis=-1)

    first = arm(copulas, np.arange(len(u)))
    second, unlike = first.copy(), np.flatnonzero(~copulas.are_exchangeable())
    second[unlike] = arm(copulas.transposed(), unlike)
    return np.minimum(level[:, 0] + first + second, 1.0)


def _along_diagonal(copulas: Copulas, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return copulas.evaluate("cdf", d, d), copulas.evaluate("h", d, d) + copulas.transposed().evaluate(
        "h", d, d
    )


def _along_v(copulas: Copulas, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return copulas.evaluate("cdf", u, v), copulas.transposed().evaluate("h", v, u)


def _solve(
    function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    target: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> np.ndarray:
    """Newton's method on the logarithms of a rising function and its argument, kept inside the bracket."""
    low = np.maximum(low, SMALLEST)
    root = trial = np.where(target > SMALLEST, np.sqrt(low * high), np.nan)
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_ROUNDS):
            value, slope = function(trial)
            low, high = np.where(value < target, trial, low), np.where(value > target, trial, high)
            step = trial * np.exp(np.log(target / value) * value / (trial * slope))
            step = np.where((step >= low) & (step <= high), step, np.sqrt(low * high))
            root = np.where(np.isnan(trial), root, step)
            # Each root stops on its own, so that its neighbours in the batch cannot change it.
            trial = np.where(np.abs(step - trial) > 1e-7 * step * (1.0 - step) + 1e-15, step, np.nan)
            if np.isnan(trial).all():
                break
    return np.where(target <= SMALLEST, low, root)

"""How rare it is for both variables to be extreme. The corner in question has been mirrored to high-high."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from dcopula._numerics.chebyshev import gauss_rule
from dcopula._numerics.compiling import kernel
from dcopula._numerics.normal import normal_scores
from dcopula.series.dependence.kernels.copulas import NO_FAMILY, Copulas

_SMALLEST = 1e-13  # a rotated copula is rounding noise below this
_NEWTON_ROUNDS = 60
_DIAGONAL = special.ndtr(np.linspace(-4.8, 4.5, 32))


def rarity(copulas: Copulas, u: np.ndarray, v: np.ndarray) -> dict[str, np.ndarray]:
    """The measures of exceeding the thresholds u and v."""
    u, v = np.broadcast_arrays(u, v)
    level = copulas.evaluate("cdf", u, v)
    # By the mirrored copula, as 1 − u − v + C cancels just where it matters.
    both = copulas.mirrored(True, True).evaluate("cdf", 1.0 - u, 1.0 - v)
    kendall, rows = _by_formula(copulas, level)
    if len(rows):
        some, ends = copulas.rows(rows), (np.minimum(u, v)[rows], np.maximum(u, v)[rows])
        diagonal = _solve(partial(_along_diagonal, some), level[rows], *ends)
        kendall[rows] = _kendall_function(some, level[rows], diagonal, nodes=48)
    equal = np.where(np.abs(u - v) < 1e-9, 1.0, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "probability": both,
            "lmf": both / ((1.0 - u) * (1.0 - v)),
            "return_and": 1.0 / both,
            "return_or": 1.0 / (1.0 - level),
            "return_kendall": 1.0 / (1.0 - kendall),
            "chi": equal * (2.0 - np.log(level) / np.log(u)),
            "chi_bar": equal * (2.0 * np.log1p(-u) / np.log(both) - 1.0),
        }


def joint_index(copulas: Copulas, u: np.ndarray, v: np.ndarray, scale: str) -> np.ndarray:
    """Φ⁻¹(C) for "msdi", or else Φ⁻¹(K(C)): by formula, or between points on each row's diagonal."""
    level = copulas.evaluate("cdf", u, v)
    if scale == "msdi":
        return _normal_score(level)
    kendall, rows = _by_formula(copulas, np.maximum(level, _SMALLEST))
    index = _normal_score(kendall)
    if len(rows):
        some, diagonal = copulas.rows(rows), np.tile(_DIAGONAL, (len(rows), 1))
        levels = some.evaluate("cdf", diagonal, diagonal)
        known = _normal_score(levels), _normal_score(_kendall_function(some, levels, diagonal, nodes=14))
        index[rows] = _interpolate(*known, (levels <= _SMALLEST).sum(axis=1), _normal_score(level[rows]))
    return index


def _by_formula(copulas: Copulas, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """K(level) where the family has a formula for it, and the other rows that have a copula."""
    known = copulas.have_kendall_cdf()
    found = replace(copulas, family=np.where(known, copulas.family, NO_FAMILY)).evaluate("kendall_cdf", level)
    return found, np.flatnonzero(~known & (copulas.family > NO_FAMILY))


def _normal_score(p: np.ndarray) -> np.ndarray:
    return normal_scores(np.clip(p, _SMALLEST, 1.0 - 1e-15))


def _along_diagonal(copulas: Copulas, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return copulas.evaluate("cdf", d, d), copulas.evaluate("h", d, d) + copulas.transposed().evaluate(
        "h", d, d
    )


def _along_v(copulas: Copulas, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return copulas.evaluate("cdf", u, v), copulas.transposed().evaluate("h", v, u)


def _kendall_function(copulas: Copulas, level: np.ndarray, diagonal: np.ndarray, nodes: int) -> np.ndarray:
    """K(t) = P(C(U, V) ≤ t): t, plus the integral of h along both arms of the curve C = t.

    The arms start where the curve crosses the `diagonal`, so neither has the sharp bend inside it.
    """
    x, weights = gauss_rule(nodes)
    # Nodes are even in ln u but crowd to both ends, where strong dependence has its steep parts.
    share, weights = np.sin(0.25 * np.pi * (x + 1.0)) ** 2, 0.25 * np.pi * np.cos(0.5 * np.pi * x) * weights
    rows, depth = len(level), -np.log(np.maximum(diagonal, _SMALLEST))[..., None]
    u = np.exp(-depth * share)
    t, d = (np.broadcast_to(part[..., None], u.shape).reshape(rows, -1) for part in (level, diagonal))
    along, total = u.reshape(rows, -1), level.copy()
    for arm in (copulas, copulas.transposed()):
        v = _solve(partial(_along_v, arm, along), t, t, d)
        total += (arm.evaluate("h", along, v).reshape(u.shape) * u * depth * weights).sum(axis=-1)
    return np.minimum(total, 1.0)


def _solve(
    function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    target: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> np.ndarray:
    """Newton's method on the logarithms of a rising function and its argument, kept inside the bracket."""
    low = np.maximum(low, _SMALLEST)
    root = trial = np.where(target > _SMALLEST, np.sqrt(low * high), np.nan)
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
    return np.where(target <= _SMALLEST, low, root)


@kernel
def _interpolate(x: np.ndarray, y: np.ndarray, first: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Cubics through each row's nearest four points from `first` on, level beyond the ends."""
    found = np.full(at.shape, np.nan)
    for row in range(len(at)):
        nodes = x[row, first[row] :]
        for step in range(at.shape[1] if len(nodes) > 3 else 0):
            if np.isfinite(at[row, step]):
                point = min(max(at[row, step], nodes[0]), nodes[-1])
                start = first[row] + min(max(np.searchsorted(nodes, point) - 2, 0), len(nodes) - 4)
                found[row, step] = 0.0
                for i in range(start, start + 4):
                    above = below = 1.0
                    for j in range(start, start + 4):
                        if j != i:
                            above, below = above * (point - x[row, j]), below * (x[row, i] - x[row, j])
                    found[row, step] += y[row, i] * above / below
    return found

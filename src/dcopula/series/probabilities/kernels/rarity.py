"""How rare it is for both variables to be extreme. The corner in question has been mirrored to high-high."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dcopula._numerics.batches import Results
from dcopula._numerics.chebyshev import gauss_rule
from dcopula._numerics.normal import normal_scores
from dcopula.series.dependence.kernels.copulas import NO_FAMILY, Copulas
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted

SMALLEST = 1e-13  # a rotated copula is rounding noise below this
_NEWTON_ROUNDS = 60


def chances(fitted: Fitted, u: np.ndarray, v: np.ndarray, *, flips: tuple[bool, bool]) -> Results:
    """The probabilities behind the `measures`, which may be averaged over the year.

    A threshold inside a mass, as 0.1 is where half of all days are dry, moves to its inner edge.
    """
    mass, copulas = fitted.mass.T[..., None], fitted.copulas.mirrored(*flips)
    u, v = (np.minimum(np.maximum(p, low), 1.0 - high) for p, low, high in ((u, *mass[:2]), (v, *mass[2:])))
    u, v = (1.0 - p if flip else p for p, flip in zip((u, v), flips, strict=True))
    level = copulas.evaluate("cdf", u, v)
    # By the mirrored copula, as 1 − u − v + C cancels just where it matters.
    both = copulas.mirrored(True, True).evaluate("cdf", 1.0 - u, 1.0 - v)
    kendall, rows = kendall_by_formula(copulas, level)
    if len(rows):
        some, ends = copulas.rows(rows), (np.minimum(u, v)[rows], np.maximum(u, v)[rows])
        diagonal = _solve(partial(_along_diagonal, some), level[rows], *ends)
        kendall[rows] = kendall_integral(some, level[rows], diagonal, nodes=48)
    return {
        "u": u,
        "v": v,
        "both": both,
        "neither": level,
        "kendall": kendall,
        "if_independent": (1.0 - u) * (1.0 - v),
        "per_year": both * fitted.steps_per_year[:, None],
    }


def measures(chance: Results, flips: tuple[bool, bool]) -> Results:
    """What `compound` gives."""
    u, v, both = chance["u"], chance["v"], chance["both"]
    equal, fitted = np.where(np.abs(u - v) < 1e-9, 1.0, np.nan), 0.0 * both
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "probability": both,
            "lmf": both / chance["if_independent"],
            "return_and": 1.0 / both,
            "return_or": 1.0 / (1.0 - chance["neither"]),
            "return_kendall": 1.0 / (1.0 - chance["kendall"]),
            "return_years": 1.0 / chance["per_year"],
            "chi": equal * (2.0 - np.log(chance["neither"]) / np.log(u)),
            "chi_bar": equal * (2.0 * np.log1p(-u) / np.log(both) - 1.0),
            "u_used": (1.0 - u if flips[0] else u) + fitted,
            "v_used": (1.0 - v if flips[1] else v) + fitted,
        }


def kendall_by_formula(copulas: Copulas, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """K(level) where the family has a formula for it, and the other rows that have a copula."""
    known = copulas.have_kendall_cdf()
    return copulas.only(known).evaluate("kendall_cdf", level), np.flatnonzero(
        ~known & (copulas.family > NO_FAMILY)
    )


def normal_score(p: np.ndarray) -> np.ndarray:
    return normal_scores(np.clip(p, SMALLEST, 1.0 - 1e-15))


def _along_diagonal(copulas: Copulas, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return copulas.evaluate("cdf", d, d), copulas.evaluate("h", d, d) + copulas.transposed().evaluate(
        "h", d, d
    )


def _along_v(copulas: Copulas, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return copulas.evaluate("cdf", u, v), copulas.transposed().evaluate("h", v, u)


def kendall_integral(copulas: Copulas, level: np.ndarray, diagonal: np.ndarray, nodes: int) -> np.ndarray:
    """K(t) = P(C(U, V) ≤ t): t, plus the integral of h along both arms of the curve C = t.

    The arms start where the curve crosses the `diagonal`, so neither has the sharp bend inside it.
    """
    x, weights = gauss_rule(nodes)
    # Nodes are even in ln u but crowd to both ends, where strong dependence has its steep parts.
    share, weights = np.sin(0.25 * np.pi * (x + 1.0)) ** 2, 0.25 * np.pi * np.cos(0.5 * np.pi * x) * weights
    rows, depth = len(level), -np.log(np.maximum(diagonal, SMALLEST))[..., None]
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

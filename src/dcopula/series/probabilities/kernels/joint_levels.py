"""How extreme each step is jointly, as a normal score. The corner in question is mirrored to high-high."""

import numpy as np
from scipy import special

from dcopula._numerics.batches import Results
from dcopula._numerics.compiling import kernel
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted
from dcopula.series.kernels.pairs import Pairs, mass_or_middle
from dcopula.series.probabilities.kernels.kendall_integral import SMALLEST, integrated
from dcopula.series.probabilities.kernels.kendall_tables import normal_score, tabulated
from dcopula.series.probabilities.kernels.rarity import kendall_by_formula

_DIAGONAL = special.ndtr(np.linspace(-4.8, 4.5, 32))
# The edges of the cells that a series' body is cut into, as probabilities within it.
_BODY_EDGES = np.concatenate([[0.0], special.ndtr(np.linspace(-3.0, 4.5, 39)), [1.0]])
_ROWS_AT_ONCE = 64


def joint_index(fitted: Fitted, *parts: np.ndarray, flips: tuple[bool, bool], scale: str) -> Results:
    """For "msdi", Φ⁻¹ of the chance of lying as far towards the corner. Or else Φ⁻¹(K(C)), which is normal.

    A step in a mass lies as far as any other in it: the whole mass counts in both chances.
    """
    pairs, copulas = Pairs(*parts), fitted.copulas.mirrored(*flips)
    sides = zip((pairs.u, pairs.v), (pairs.u_width, pairs.v_width), flips, strict=True)
    (u_from, u_to), (v_from, v_to) = (
        mass_or_middle(1.0 - p if flip else p, width) for p, width, flip in sides
    )
    if scale == "msdi":
        return {
            "joint_index": normal_score(
                copulas.mirrored(True, True).evaluate("cdf", 1.0 - u_from, 1.0 - v_from)
            )
        }

    level, massed = copulas.evaluate("cdf", u_to, v_to), fitted.mass.sum(axis=1) > 0
    index = _without_masses(copulas.only(~massed), level)
    mass = fitted.mass[:, [*(1, 0)[:: 1 if flips[0] else -1], *(3, 2)[:: 1 if flips[1] else -1]]]
    rows = np.flatnonzero(massed & ~np.isnan(copulas.theta))
    for some in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1) if len(rows) else ():
        index[some] = _with_masses(copulas.rows(some), mass[some], level[some])
    return {"joint_index": index}


def _without_masses(copulas: Copulas, level: np.ndarray) -> np.ndarray:
    """By the formula for K, or else from the tables, or else between points on each row's diagonal."""
    kendall, rows = kendall_by_formula(copulas, np.maximum(level, SMALLEST))
    index = normal_score(kendall) if len(rows) < len(level) else kendall
    if len(rows):
        some, score = copulas.rows(rows), normal_score(level[rows])
        found = tabulated(some, score)
        left = np.flatnonzero((np.isnan(found) & ~np.isnan(score)).any(axis=1))
        if len(left):
            found[left] = _along_diagonal(some.rows(left), score[left])
        index[rows] = found
    return index


def _along_diagonal(copulas: Copulas, score: np.ndarray) -> np.ndarray:
    diagonal = np.tile(_DIAGONAL, (len(score), 1))
    levels = copulas.evaluate("cdf", diagonal, diagonal)
    known = normal_score(levels), normal_score(integrated(copulas, levels, 14, diagonal))
    return _interpolate(*known, (levels <= SMALLEST).sum(axis=1), score)


def _with_masses(copulas: Copulas, mass: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Masses change how the level is distributed, so that is tabulated on a grid with a cell for each.

    `mass` has the shares at the low and the high end of u, and then of v.
    """
    (u_edges, u_points), (v_edges, v_points) = _cells(*mass.T[:2, :, None]), _cells(*mass.T[2:, :, None])
    chance = np.diff(np.diff(_on_grid(copulas, u_edges, v_edges), axis=1), axis=2).reshape(len(mass), -1)
    levels = _on_grid(copulas, u_points, v_points).reshape(len(mass), -1)
    order = np.argsort(levels, axis=1, kind="stable")
    levels, chance = (np.take_along_axis(each, order, axis=1) for each in (levels, np.maximum(chance, 0.0)))
    return normal_score(_below(normal_score(levels), chance, normal_score(level)))


def _cells(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges of the cells along one side, and the point that stands for each: for a mass, its top."""
    body = low + np.maximum(1.0 - low - high, 0.0) * _BODY_EDGES
    edges = np.minimum(np.hstack([0.0 * low, body, 0.0 * low + 1.0]), 1.0)
    return edges, np.hstack([edges[:, 1:2], 0.5 * (edges[:, 1:-2] + edges[:, 2:-1]), edges[:, -1:]])


def _on_grid(copulas: Copulas, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    side = u.shape[1]
    return copulas.evaluate("cdf", np.repeat(u, side, axis=1), np.tile(v, side)).reshape(-1, side, side)


@kernel
def _below(levels: np.ndarray, chance: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The chance of a lower level, and half that of an equal one: linear between the cells' sorted levels."""
    found, known, reached = np.empty(at.shape), np.empty(levels.shape[1]), np.empty(levels.shape[1])
    for row in range(len(at)):
        count, passed, start = 0, 0.0, 0.0
        for k in range(levels.shape[1]):
            if chance[row, k] > 1e-15:
                if not count or levels[row, k] > known[count - 1] + 1e-9:
                    known[count], count, start = levels[row, k], count + 1, passed
                passed += chance[row, k]
                reached[count - 1] = 0.5 * (start + passed)
        found[row] = np.interp(at[row], known[:count], reached[:count])
    return found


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

"""How far a fit can be trusted: the standard error of θ, and the distance from the empirical copula."""

from dataclasses import replace

import numpy as np

from dcopula.families import Family
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.empirical import binned, dominated
from dcopula.series.dependence.kernels.estimation import DF_RANGE
from dcopula.series.dependence.kernels.likelihood import U_HIGH, Likelihood, Sample, places
from dcopula.series.kernels.pairs import Pairs, Ranked, intervals
from dcopula.series.kernels.serial import variance_of_sum

_FINE_BINS = 256
_STEP = 1e-3  # of central differences, relative


def cramer_von_mises(ranked: Ranked, copulas: Copulas) -> np.ndarray:
    """Σ (Cₙ − C)² over the pairs, each at the top of its ties, where Cₙ is the empirical copula."""
    from scipy import ndimage  # slow to import

    n = ranked.x.count[:, None]
    u, v = (np.where(side.size, side.below + side.size, np.nan) / (n + 1) for side in (ranked.x, ranked.y))
    found = dominated(ranked.x, ranked.y) / np.maximum(n, 1)
    # Intervals from different seasons overlap, and have no order.
    for row in np.flatnonzero(np.logical_or(*ranked.tied_rows())):
        pairs = Pairs(*(part[row : row + 1] for part in ranked.pairs))
        u[row], v[row] = intervals(pairs.u, pairs.u_width)[1], intervals(pairs.v, pairs.v_width)[1]
        (table,) = binned(Ranked.of(pairs), _FINE_BINS)["copula"]
        found[row] = ndimage.map_coordinates(
            table, np.nan_to_num([u[row], v[row]]) * _FINE_BINS, order=1, mode="nearest"
        )
    squares = (found - copulas.evaluate("cdf", u, v)) ** 2
    return np.where(ranked.x.size, squares, 0.0).sum(axis=1) + 0.0 * copulas.theta


def standard_error(
    ranked: Ranked, sample: Sample, copulas: Copulas, searched: np.ndarray, regular: np.ndarray
) -> np.ndarray:
    """θ's error is, to first order, a sum of one influence per step; this is the deviation of that sum.

    It is NaN outside the `regular` rows, and for a family without a parameter.
    """
    influence = np.full(ranked.pairs.u.shape, np.nan)
    place = places(ranked.pairs)
    for family, rows in copulas.by_family():
        rows = rows[regular[rows] & (family.free > 0)]
        if len(some := rows[searched[rows]]):
            part = Sample(
                np.ascontiguousarray(sample.sides[:, some]), sample.ends[some], sample.log_widths[some]
            )
            influence[some] = np.take_along_axis(
                _on_maximum(part, family, copulas.rows(some)), place[some], 1
            )
        if len(some := rows[~searched[rows]]):
            influence[some] = _on_inversion(ranked, some, family)
    return np.sqrt(variance_of_sum(influence, ranked.x.size > 0))


def _on_maximum(sample: Sample, family: type[Family], copulas: Copulas) -> np.ndarray:
    """Each step's score, plus what it adds to the others' by moving their ranks, over the information."""
    floor = getattr(family, "independent", -np.inf)
    room = np.minimum(family.domain[1] - np.abs(copulas.theta), 100.0 * (copulas.theta - floor))
    step = _STEP * np.minimum(1.0 + np.abs(copulas.theta), room)

    def terms(given: Sample, along: float, df_step: np.ndarray | float) -> np.ndarray:
        likelihood = Likelihood(given, family, copulas.rotation, copulas.df + df_step)
        return likelihood.terms(copulas.theta + along * step)

    # Where ν was estimated too, θ moves along the ridge on which ν stays at its best.
    drift = np.zeros(len(step))
    if family.free == 2:
        wide = 10.0 * _STEP * copulas.df
        total = {(a, b): terms(sample, a, b * wide).sum(axis=1) for a in (-1, 0, 1) for b in (-1, 0, 1)}
        mixed = (total[1, 1] - total[1, -1] - total[-1, 1] + total[-1, -1]) / 4
        bend = total[0, 1] - 2 * total[0, 0] + total[0, -1]
        free = (copulas.df > DF_RANGE[0]) & (copulas.df < DF_RANGE[1]) & (bend < 0)
        np.divide(-mixed * wide, bend, out=drift, where=free)

    def score(given: Sample) -> np.ndarray:
        return (terms(given, 1, drift) - terms(given, -1, -drift)) / 2

    own = score(sample)
    influence, n = own.copy(), sample.count[:, None]
    valid = np.arange(own.shape[1]) < n
    for side in range(4 if sample.tied.any() else U_HIGH):
        # A point has no high sides, so those of rows without ties hold nothing.
        where = valid & (sample.tied[:, None] | (side < U_HIGH))
        edge, sides = np.where(where, sample.sides[side], 0.0), sample.sides.copy()
        shift = 0.1 * _STEP * edge * (1.0 - edge)
        sides[side] = edge + shift
        slope = np.divide(
            score(replace(sample, sides=sides)) - own, shift, np.zeros(own.shape), where=shift > 1e-13
        )
        influence += _sum_from(slope, edge, np.where(valid, sample.sides[side % 2], 0.0), n) / n
    information = 2 * terms(sample, 0, 0.0) - terms(sample, 1, drift) - terms(sample, -1, -drift)
    total_information = information.sum(axis=1)
    return influence * (step / np.where(total_information > 0, total_information, np.nan))[:, None]


def _sum_from(weights: np.ndarray, at: np.ndarray, start: np.ndarray, n: np.ndarray) -> np.ndarray:
    """For each of `start`, the sum of its row's weights that lie at it or above, on the lattice of ranks."""
    rows, width = len(weights), weights.shape[1] + 2
    rank = np.rint(at * (n + 1)).astype(int) + width * np.arange(rows)[:, None]
    binned = np.bincount(rank.ravel(), weights.ravel(), rows * width).reshape(rows, width)
    return np.take_along_axis(
        binned[:, ::-1].cumsum(axis=1)[:, ::-1], np.rint(start * (n + 1)).astype(int), 1
    )


def _on_inversion(ranked: Ranked, rows: np.ndarray, family: type[Family]) -> np.ndarray:
    """τ is the mean of each step's balance of concordant pairs, and θ follows it."""
    x, y = ranked.x.rows(rows), ranked.y.rows(rows)
    n = x.count[:, None]
    balance = (4.0 * dominated(x, y) - 2.0 * (1.0 * x.below + y.below + x.size + y.size) + n - 1) / (n - 1)
    balance = np.where(x.size, balance, 0.0)
    tau = np.minimum(np.abs(balance.sum(axis=1, keepdims=True)) / n, 0.99)
    return 2.0 * balance / n * (family.theta_at(tau + 1e-6) - family.theta_at(tau)) / 1e-6

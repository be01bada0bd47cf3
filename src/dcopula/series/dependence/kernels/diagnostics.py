"""How far a fit can be trusted: the standard error of θ, and the distance from the empirical copula."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dcopula.families import Family, Parameter
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.empirical import binned, dominated
from dcopula.series.dependence.kernels.estimation import kendall_table, searched_rows
from dcopula.series.dependence.kernels.likelihood import Likelihood
from dcopula.series.dependence.kernels.samples import U_HIGH, Sample
from dcopula.series.kernels.pairs import Pairs, Ranked, intervals
from dcopula.series.kernels.serial import variance_of_sum

_FINE_BINS = 256
_STEP = 1e-3  # of central differences, relative


def cramer_von_mises(ranked: Ranked, copulas: Copulas) -> np.ndarray:
    """Σ (Cₙ − C)² over the pairs, each at the top of its ties, where Cₙ is the empirical copula."""
    return distance_from_empirical(ranked, partial(copulas.evaluate, "cdf")) + 0.0 * copulas.theta


def distance_from_empirical(
    ranked: Ranked, cdf: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """The same for any function C of u and v."""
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
    squares = (found - cdf(u, v)) ** 2
    return np.where(ranked.x.size, squares, 0.0).sum(axis=1)


def standard_error(
    ranked: Ranked, sample: Sample, copulas: Copulas, searched: np.ndarray, regular: np.ndarray
) -> np.ndarray:
    """θ's error is, to first order, a sum of one influence per step; this is the deviation of that sum.

    It is NaN outside the `regular` rows, and for a family without a parameter.
    """
    influence = np.full(ranked.pairs.u.shape, np.nan)
    place = sample.places()
    for family, rows in copulas.by_family():
        if not family.parameters:
            continue
        rows, by_likelihood = rows[regular[rows]], searched_rows(family, searched)
        if len(some := rows[by_likelihood[rows]]):
            surface = _Surface(sample.rows(some), place[some], family, copulas.rows(some))
            influence[some] = _on_maximum(surface)
        if len(some := rows[~by_likelihood[rows]]):
            influence[some] = _on_inversion(ranked, some, family, copulas.rows(some))
            if kendall_table(family).follows_second:
                surface = _Surface(sample.rows(some), place[some], family, copulas.rows(some))
                influence[some] += _through_second(surface, influence[some])
    return np.sqrt(variance_of_sum(influence, ranked.x.size > 0))


class _Surface:
    """The log-likelihood around each row's estimate. A move is an array of (parameter, row)."""

    def __init__(self, sample: Sample, place: np.ndarray, family: type[Family], copulas: Copulas) -> None:
        self.sample, self.place, self.family, self.rotation = sample, place, family, copulas.rotation
        self.estimate = np.array([copulas.parameters[each.name] for each in family.parameters])
        self.room = np.array(list(map(_room, family.parameters, self.estimate)))

    def terms(self, move: np.ndarray, sample: Sample | None = None) -> np.ndarray:
        theta, *others = self.estimate + move
        return Likelihood(sample or self.sample, self.family, self.rotation, others).terms(theta)

    def curvature(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The second difference of each row's total along two moves."""
        signs = ((1, 1), (1, -1), (-1, 1), (-1, -1))
        return np.mean([a * b * self.terms(a * one + b * other).sum(axis=1) for a, b in signs], axis=0)

    def small_move(self, k: int) -> np.ndarray:
        """Of one parameter, for differences. A second parameter that is at its bound stays there."""
        parameter, values, move = self.family.parameters[k], self.estimate[k], np.zeros_like(self.estimate)
        if k == 0:
            # The likelihood narrows towards an end that is excluded, so the move shrinks early.
            move[k] = _STEP * np.minimum(
                1.0 + np.abs(values), self.room[k] * (1 if parameter.strict else 100)
            )
        else:
            inside = (values > parameter.bounds[0]) & (values < parameter.bounds[1])
            move[k] = inside * np.minimum(10.0 * _STEP * np.maximum(np.abs(values), 1.0), 0.1 * self.room[k])
        return move

    def shortened(self, move: np.ndarray) -> np.ndarray:
        """`move`, or as much of it as keeps well inside the domain."""
        too_far = np.divide(np.abs(move), 0.25 * self.room, out=np.zeros_like(move), where=move != 0)
        return move / np.maximum(too_far.max(axis=0), 1.0)


def _room(parameter: Parameter, values: np.ndarray) -> np.ndarray:
    low, high = parameter.valid_range
    return np.minimum(values - low, high - values)


def _on_maximum(surface: _Surface) -> np.ndarray:
    """Each step's influence on the θ that maximises the likelihood."""
    move = surface.small_move(0)
    if len(move) > 1:
        # θ moves along the ridge on which the second parameter stays at its best.
        across = surface.small_move(1)
        mixed, bend = surface.curvature(move, across), surface.curvature(across / 2, across / 2) * 4
        move = surface.shortened(move - across * np.divide(mixed, bend, np.zeros_like(bend), where=bend < 0))
    influence, information = _scores_along(surface, move)
    return influence * (move[0] / information)[:, None]


def _through_second(surface: _Surface, direct: np.ndarray) -> np.ndarray:
    """What a second parameter adds to the `direct` influence of τ on θ, as it is fitted with τ held."""
    family, (theta, second), move = surface.family, surface.estimate, surface.small_move(1)
    tau, is_free = family(theta, second).kendall, move[1] > 0
    nudge = 0.01 * move[1]
    move[0] = 50.0 * (family.theta_at(tau, second + nudge) - family.theta_at(tau, second - nudge))
    move, of_theta = surface.shortened(move), surface.small_move(0)
    influence, information = _scores_along(surface, move)
    influence += direct * (surface.curvature(move, of_theta) / of_theta[0])[:, None]
    return influence * np.where(is_free, move[0] / information, 0.0)[:, None]


def _scores_along(surface: _Surface, move: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step's score, plus what it adds to the others' by moving their ranks; and the information."""

    def score(given: Sample) -> np.ndarray:
        return (surface.terms(move, given) - surface.terms(-move, given)) / 2

    sample = surface.sample
    own = score(sample)
    influence, n = own.copy(), sample.count[:, None]
    valid = np.arange(own.shape[1]) < n
    for side in range(4 if sample.tied.any() else U_HIGH):
        # A point has no high sides, so those of rows without ties hold nothing.
        where = valid & (sample.tied[:, None] | (side < U_HIGH))
        edge, sides = np.where(where, sample.sides[side], 0.0), sample.sides.copy()
        shift = 0.1 * _STEP * edge * (1.0 - edge)
        sides[side] = edge + shift
        slope = np.divide(score(sample.moved(sides)) - own, shift, np.zeros(own.shape), where=shift > 1e-13)
        influence += _sum_from(slope, edge, np.where(valid, sample.sides[side % 2], 0.0), n) / n
    information = (2 * surface.terms(0.0 * move) - surface.terms(move) - surface.terms(-move)).sum(axis=1)
    return np.take_along_axis(influence, surface.place, 1), np.where(information > 0, information, np.nan)


def _sum_from(weights: np.ndarray, at: np.ndarray, start: np.ndarray, n: np.ndarray) -> np.ndarray:
    """For each of `start`, the sum of its row's weights that lie at it or above, on the lattice of ranks."""
    rows, width = len(weights), weights.shape[1] + 2
    rank = np.rint(at * (n + 1)).astype(int) + width * np.arange(rows)[:, None]
    binned = np.bincount(rank.ravel(), weights.ravel(), rows * width).reshape(rows, width)
    return np.take_along_axis(
        binned[:, ::-1].cumsum(axis=1)[:, ::-1], np.rint(start * (n + 1)).astype(int), 1
    )


def _on_inversion(ranked: Ranked, rows: np.ndarray, family: type[Family], copulas: Copulas) -> np.ndarray:
    """τ is the mean of each step's balance of concordant pairs, and θ follows it."""
    x, y = ranked.x.rows(rows), ranked.y.rows(rows)
    n = x.count[:, None]
    balance = (4.0 * dominated(x, y) - 2.0 * (1.0 * x.below + y.below + x.size + y.size) + n - 1) / (n - 1)
    balance = np.where(x.size, balance, 0.0)
    balance *= np.where(copulas.rotation % 180 > 0, -1.0, 1.0)[:, None]
    tau = np.clip(balance.sum(axis=1, keepdims=True) / n, -0.99, 0.99)
    others = [copulas.parameters[each.name][:, None] for each in family.parameters[1:]]
    return 2.0 * balance / n * (family.theta_at(tau + 1e-6, *others) - family.theta_at(tau, *others)) / 1e-6

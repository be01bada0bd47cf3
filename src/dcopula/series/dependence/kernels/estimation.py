"""Estimates the parameters of one family at one rotation, in each row of a sample."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from dcopula._numerics.maximize import maximize
from dcopula._numerics.root_finding import solve_between
from dcopula.families import Family, Independence, OneSided, Parameter
from dcopula.families.family_snapshots import snapshot
from dcopula.series.dependence.kernels.likelihood import Likelihood
from dcopula.series.dependence.kernels.samples import Sample

_SAME_KENDALL = 1e-4  # a quadrature may be off by nearly this


class Estimate(NamedTuple):
    """Per row. `loglik` is NaN where there is none."""

    #: By name. θ is always there, and is 0 for a family without it.
    parameters: dict[str, np.ndarray]
    loglik: np.ndarray
    #: For θ, and for any second parameter.
    at_bound: list[np.ndarray]


class KendallTable(NamedTuple):
    """How τ follows a family's parameters, over the range that fits cover."""

    #: Rising, with a second parameter at its start; and the θ of each. Both are empty unless τ determines θ.
    taus: np.ndarray
    thetas: np.ndarray
    #: Whether τ changes with the second parameter too.
    follows_second: bool

    def theta_near(self, tau: np.ndarray) -> np.ndarray:
        """By a line between the entries. They are evenly spaced, which spares `np.interp`'s search."""
        last = len(self.taus) - 1
        place = np.minimum(
            np.maximum((tau - self.taus[0]) * (last / (self.taus[-1] - self.taus[0])), 0), last
        )
        before = np.fmin(place, last - 1).astype(np.intp)
        return self.thetas[before] + (place - before) * (self.thetas[before + 1] - self.thetas[before])


def rotations(family: type[Family], tau: np.ndarray, in_doubt: np.ndarray) -> Iterator[np.ndarray]:
    """The rotations worth trying per row, or NaN: those with τ's sign, and the rest if that is `in_doubt`."""
    none = 0.0 * tau
    if not issubclass(family, OneSided):
        yield none
        return
    for half_turn in (0.0, 180.0):
        yield none + half_turn + 90.0 * (tau < 0)
    for half_turn in (0.0, 180.0) if in_doubt.any() else ():
        yield np.where(in_doubt, none + half_turn + 90.0 * (tau >= 0), np.nan)


def estimate(
    sample: Sample, family: type[Family], rotation: np.ndarray, tau: np.ndarray, searched: np.ndarray
) -> Estimate:
    """θ maximises the likelihood in the rows that are `searched`, and in the others inverts τ.

    A second parameter always maximises it, with θ following.
    """
    if not family.parameters:
        return _without_parameters(sample, family, rotation)
    tried, (first, *further), table = ~np.isnan(rotation), family.parameters, kendall_table(family)
    unrotated = np.where(rotation % 180 > 0, -tau, tau + 0.0 * rotation)
    theta = table.theta_near(unrotated) if len(table.taus) else first.start + 0.0 * unrotated
    searched = searched_rows(family, searched)
    if len(table.taus) and not table.follows_second:
        unrotated = np.clip(unrotated, table.taus[0], table.taus[-1])
    else:
        unrotated = np.clip(unrotated, -1.0 + 1e-9, 1.0 - 1e-9)

    def invert(others: list[np.ndarray], rows: np.ndarray) -> None:
        if rows.any():
            found = family.theta_at(unrotated[rows], *(values[rows] for values in others))
            theta[rows] = np.clip(found, *first.bounds)

    def profile(others: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
        """The greatest log-likelihood at the `others`. Each search starts where the last one ended."""
        likelihood = Likelihood(sample, family, np.where(rows, rotation, np.nan), others)
        found, loglik = likelihood.climb(np.where(rows & searched, theta, np.nan))
        if (left := rows & searched & np.isnan(loglik)).any():
            found[left], loglik[left] = (
                part[left] for part in best_within(likelihood, first, np.where(left, theta, np.nan))
            )
        np.copyto(theta, found, where=rows & searched)
        fixed = rows & ~searched
        if table.follows_second:
            invert(others, fixed)
        return np.where(fixed, likelihood(np.where(fixed, theta, np.nan)), loglik) if fixed.any() else loglik

    others = [np.where(tried, each.start, np.nan) for each in further]
    invert(others, tried & ~searched)
    if further:
        second, best = best_within(lambda trial: profile([trial], ~np.isnan(trial)), further[0], others[0])
        others, tried = [second], ~np.isnan(best)
        if table.follows_second:
            invert(others, tried & ~searched)
            # Where θ is at its bound, only the second parameter can still give the sample's τ.
            stuck = tried & ~searched & is_at_bound(first, theta)
            second[stuck] = solve_between(
                lambda trial: family(theta[stuck], trial).kendall, unrotated[stuck], *further[0].bounds
            )
    loglik = profile(others, tried)
    found = list(zip(family.parameters, (theta, *others), strict=True))
    return Estimate(
        {each.name: values for each, values in found}, loglik, [is_at_bound(*pair) for pair in found]
    )


def searched_rows(family: type[Family], wanted: np.ndarray) -> np.ndarray:
    """Those in which θ maximises the likelihood: the `wanted` ones, or all if τ cannot be inverted."""
    return wanted | (len(kendall_table(family).taus) == 0)


def _without_parameters(sample: Sample, family: type[Family], rotation: np.ndarray) -> Estimate:
    zero = 0.0 * rotation
    # The density is 1, so 0 is exact, ties or not.
    loglik = zero if family is Independence else Likelihood(sample, family, rotation, [])(zero)
    return Estimate({"theta": zero}, loglik, [np.zeros(len(zero), bool)])


def best_within(
    function: Callable[[np.ndarray], np.ndarray], parameter: Parameter, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where `function` is greatest within the bounds, and its value, which is NaN if that was not reached."""
    there, back = parameter.scale
    low, high = np.sort(there(np.array(parameter.bounds, float)))

    def unscaled(trial: np.ndarray) -> np.ndarray:
        return np.clip(back(trial), *parameter.bounds)

    best = maximize(lambda trial: function(unscaled(trial)), there(start), low, high)
    return unscaled(best.argument), np.where(best.converged, best.value, np.nan)


def is_at_bound(parameter: Parameter, values: np.ndarray) -> np.ndarray:
    low, high = parameter.bounds
    margin = 1e-12 * (1.0 + max(abs(low), abs(high)))
    return (values <= low + margin) | (values >= high - margin)


def kendall_table(family: type[Family]) -> KendallTable:
    """It starts each search, and says how τ may be inverted."""
    return _kendall_table(snapshot(family))  # type: ignore[arg-type]


@cache
def _kendall_table(family: type[Family]) -> KendallTable:
    first, *further = family.parameters
    thetas, starts = np.linspace(*first.bounds, 8), [each.start for each in further]
    reached = family(thetas, *starts).kendall
    follows_second = any(
        np.abs(family(thetas, end).kendall - reached).max() > _SAME_KENDALL
        for each in further
        for end in each.bounds
    )
    rises = np.diff(reached) * np.sign(reached[-1] - reached[0])
    if not (rises.sum() > _SAME_KENDALL and rises.min() > -_SAME_KENDALL):
        return KendallTable(np.empty(0), np.empty(0), follows_second)
    # Without a closed form each entry takes many quadratures, so there are fewer.
    has_closed_form = getattr(family.theta_at, "__func__", None) is not vars(Family)["theta_at"].__func__
    lowest, highest = sorted(reached[[0, -1]].round(13))
    taus = np.linspace(lowest, highest, 393 if has_closed_form else 33)
    return KendallTable(taus, np.clip(family.theta_at(taus, *starts), *first.bounds), follows_second)

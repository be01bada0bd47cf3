"""Estimates the parameters of one family at one rotation, in each row of a sample."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from dcopula._numerics.maximize import maximize
from dcopula.families import Family
from dcopula.families.base import OneSided
from dcopula.series.dependence.kernels.likelihood import Likelihood, Sample

MAX_KENDALL = 0.98
DF_RANGE = (2.0, 50.0)

_DF_SCALE = 10.0  # ν is searched as this over ν, in which the likelihood is nearly a parabola
_FIRST_DF = 8.0


class Estimate(NamedTuple):
    """Per row. `loglik` is NaN where there is none."""

    theta: np.ndarray
    df: np.ndarray
    loglik: np.ndarray
    at_bound: np.ndarray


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
    """θ maximises the likelihood in the rows that are `searched`, and in the others inverts τ."""
    tried, no_df = ~np.isnan(rotation), np.full(len(tau), np.nan)
    if not family.free:
        return Estimate(0.0 * rotation, no_df, 0.0 * rotation, np.zeros(len(tau), bool))
    taus, thetas = _inversion_table(family)
    unrotated = np.clip(np.where(rotation % 180 > 0, -tau, tau + 0.0 * rotation), taus[0], taus[-1])
    theta = np.interp(unrotated, taus, thetas)
    if (inverted := tried & ~searched).any():
        theta[inverted] = family.theta_at(unrotated[inverted])

    def profile(df: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The greatest log-likelihood at `df`. Each search starts where the last one ended."""
        likelihood = Likelihood(sample, family, np.where(rows, rotation, np.nan), df)
        loglik = np.where(rows & searched, _search(likelihood, family, theta, rows & searched), np.nan)
        fixed = rows & ~searched
        return np.where(fixed, likelihood(np.where(fixed, theta, np.nan)), loglik) if fixed.any() else loglik

    df = no_df
    if family.free == 2:
        start, bounds = np.where(tried, _DF_SCALE / _FIRST_DF, np.nan), _DF_SCALE / np.flip(DF_RANGE)
        best = maximize(lambda trial: profile(_DF_SCALE / trial, ~np.isnan(trial)), start, *bounds)
        df, tried = _DF_SCALE / best.argument, best.converged
    loglik = profile(df, tried)
    margin = 1e-12 * (1.0 + abs(thetas[-1]))
    return Estimate(theta, df, loglik, (theta <= thetas[0] + margin) | (theta >= thetas[-1] - margin))


def _search(likelihood: Likelihood, family: type[Family], theta: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Move `theta` to the maximum in `rows`, and return its value, or NaN if it was not reached."""
    # A correlation is searched as Fisher's z, as its likelihood narrows without end towards ±1.
    there, back = (np.arctanh, np.tanh) if np.isfinite(family.domain).all() else (np.positive, np.positive)
    low, high = there(_inversion_table(family)[1][[0, -1]])
    best = maximize(lambda trial: likelihood(back(trial)), np.where(rows, there(theta), np.nan), low, high)
    theta[rows] = back(best.argument[rows])
    return np.where(best.converged, best.value, np.nan)


@cache
def _inversion_table(family: type[Family]) -> tuple[np.ndarray, np.ndarray]:
    """θ against τ over the range that fits cover: its ends are the bounds, and it starts each search."""
    taus = np.linspace(0.0 if issubclass(family, OneSided) else -MAX_KENDALL, MAX_KENDALL, 393)
    return taus, family.theta_at(taus)

"""Fits a copula to each row of pairs."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache, partial

import numpy as np

from dcopula.families import Family
from dcopula.kernels.likelihood import Sample
from dcopula.kernels.maximize import maximize
from dcopula.kernels.pairs import Pairs

MAX_KENDALL = 0.98
NO_FAMILY = -1


class Status(IntEnum):
    """How a cell's fit went."""

    OK = 0
    TOO_FEW_SAMPLES = 1
    CONSTANT = 2
    AT_BOUND = 3
    NOT_CONVERGED = 4
    OUTSIDE_SUPPORT = 5


@dataclass(frozen=True)
class Fitting:
    """What to fit, and how."""

    family: type[Family]
    method: str
    min_samples: int


def fit_rows(pairs: Pairs, tau: np.ndarray, fitting: Fitting) -> dict[str, np.ndarray]:
    """The model's variables for each row, given its Kendall's τ."""
    family, sample = fitting.family, Sample.of(pairs)
    status = _screen(pairs, sample.count, tau, fitting.min_samples)
    usable = status == Status.OK
    tau = np.where(usable, tau, np.nan)

    taus, thetas = _inversion_table(family)
    # Ties distort τ, so even the inversion gives way to the likelihood there.
    searched = usable & (sample.tied | (fitting.method == "mle"))
    start = np.where(searched, np.interp(tau, taus, thetas), np.nan)
    theta, loglik, converged = maximize(partial(sample.loglik, family), start, thetas[0], thetas[-1])
    if fitting.method == "itau":
        inverted = family.theta_formula(np.clip(tau, -MAX_KENDALL, MAX_KENDALL))
        theta = np.where(searched, theta, inverted)
        loglik = sample.loglik(family, theta)

    status[(theta <= thetas[0]) | (theta >= thetas[-1])] = Status.AT_BOUND
    failed = searched & ~converged
    status[failed], theta[failed] = Status.NOT_CONVERGED, np.nan
    unfitted = np.isnan(theta)
    loglik[unfitted] = np.nan
    return {
        "family": np.where(unfitted, NO_FAMILY, family.code),
        "rotation": np.zeros(len(tau)),
        "theta": theta,
        "df": np.full(len(tau), np.nan),
        "kendall": tau,
        "loglik": loglik,
        "aic": 2.0 - 2.0 * loglik,
        "bic": np.log(np.maximum(sample.count, 1)) - 2.0 * loglik,
        "n": sample.count,
        "status": status,
    }


def _screen(pairs: Pairs, count: np.ndarray, tau: np.ndarray, min_samples: int) -> np.ndarray:
    """Each row's status before any fit."""
    status = np.where(np.isnan(tau), Status.CONSTANT, Status.OK)
    status[count < min_samples] = Status.TOO_FEW_SAMPLES
    # A series that is constant in every season has no anomalies left to show it.
    empty = np.flatnonzero(count == 0)
    lost = ((pairs.u_width[empty] == 1.0) | (pairs.v_width[empty] == 1.0)).sum(axis=1)
    status[empty[lost >= min_samples]] = Status.CONSTANT
    return status


@cache
def _inversion_table(family: type[Family]) -> tuple[np.ndarray, np.ndarray]:
    """θ against τ over the range that fits cover: its ends are the bounds, and it starts each search."""
    taus = np.linspace(-MAX_KENDALL, MAX_KENDALL, 393)
    return taus, family.theta_formula(taus)

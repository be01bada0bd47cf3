"""Chooses and fits a copula for each row of pairs."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dcopula._numerics import correlation
from dcopula.families import Family
from dcopula.series.dependence.kernels.copulas import NO_FAMILY, Copulas
from dcopula.series.dependence.kernels.diagnostics import cramer_von_mises, standard_error
from dcopula.series.dependence.kernels.estimation import estimate, rotations
from dcopula.series.dependence.kernels.likelihood import Sample
from dcopula.series.kernels.pairs import CONSTANT_SEASON, OUTSIDE_SUPPORT, Pairs, Ranked

# Within so many of 1 / √n from 0, the likelihood may prefer the other sign than τ's.
_DOUBT = 3.0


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

    families: tuple[type[Family], ...]
    method: str
    criterion: str
    min_samples: int
    standard_error: bool = False
    goodness: bool = False


def fit_rows(ranked: Ranked, fitting: Fitting) -> dict[str, np.ndarray]:
    """The model's variables for each row."""
    sample, tau = Sample.of(ranked.pairs), correlation.kendall(ranked.x, ranked.y)
    status = _screen(ranked.pairs, sample.count, tau, fitting.min_samples)
    usable = status == Status.OK
    tau = np.where(usable, tau, np.nan)
    # Ties distort τ, so even the inversion gives way to the likelihood there.
    searched = usable & (sample.tied | (fitting.method == "mle"))
    in_doubt = searched & (tau * tau * sample.count < _DOUBT**2)

    model = {name: np.full(len(tau), np.nan) for name in ("theta", "df", "loglik", "aic", "bic")}
    model |= {"family": np.full(len(tau), NO_FAMILY), "rotation": np.zeros(len(tau))}
    status[usable], log_n = Status.NOT_CONVERGED, np.log(np.maximum(sample.count, 1))
    for family in fitting.families:
        for rotation in rotations(family, tau, in_doubt):
            theta, df, loglik, at_bound = estimate(sample, family, rotation, tau, searched)
            found = {"aic": 2.0 * (family.free - loglik), "bic": family.free * log_n - 2.0 * loglik}
            better = ~np.isnan(loglik) & ~(found[fitting.criterion] >= model[fitting.criterion])
            found |= {"family": family.code, "rotation": rotation, "theta": theta, "df": df, "loglik": loglik}
            for name, values in found.items():
                np.copyto(model[name], values, where=better)
            np.copyto(status, np.where(at_bound, Status.AT_BOUND, Status.OK), where=better)

    model |= {"kendall": tau, "n": sample.count, "status": status}
    if fitting.standard_error:
        model["theta_se"] = standard_error(ranked, sample, Copulas.of(model), searched, status == Status.OK)
    if fitting.goodness:
        model["cramer_von_mises"] = cramer_von_mises(ranked, Copulas.of(model))
    return model


def _screen(pairs: Pairs, count: np.ndarray, tau: np.ndarray, min_samples: int) -> np.ndarray:
    """Each row's status before any fit."""
    status = np.where(np.isnan(tau), Status.CONSTANT, Status.OK)
    status[count < min_samples] = Status.TOO_FEW_SAMPLES
    # A row without any pair has only its widths left to say why.
    if len(empty := np.flatnonzero(count == 0)):
        marks = np.maximum(pairs.u_width[empty], pairs.v_width[empty])
        status[empty[(marks == CONSTANT_SEASON).sum(axis=1) >= min_samples]] = Status.CONSTANT
        status[empty[(marks == OUTSIDE_SUPPORT).any(axis=1)]] = Status.OUTSIDE_SUPPORT
    return status

"""Chooses and fits a copula for each row of pairs."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from dcopula._numerics import correlation
from dcopula.families import Family
from dcopula.series.dependence.kernels.copulas import NO_FAMILY, Copulas, parameter_variables
from dcopula.series.dependence.kernels.diagnostics import cramer_von_mises, standard_error
from dcopula.series.dependence.kernels.estimation import estimate, rotations
from dcopula.series.dependence.kernels.samples import Sample
from dcopula.series.dependence.kernels.seasonal_copulas import WAVES, Year
from dcopula.series.dependence.kernels.seasonal_fit import SeasonalSearch
from dcopula.series.kernels.pairs import CONSTANT_SEASON, OUTSIDE_SUPPORT, UNDECLARED_MISSING, Pairs, Ranked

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
    UNDECLARED_MISSING = 6


class NoAnswer(IntEnum):
    """Why a cell that has a fit has no probability. The codes go on from `Status`."""

    IMPOSSIBLE_CONDITION = 7
    MISSING_THRESHOLD = 8
    NOT_OBSERVED = 9


@dataclass(frozen=True)
class Fitting:
    """What to fit, and how."""

    #: A user's own are snapshots, so that the kernel carries their code.
    families: tuple[type[Family], ...]
    method: str
    criterion: str
    min_samples: int
    standard_error: bool = False
    goodness: bool = False


def fit_rows(ranked: Ranked, fitting: Fitting, year: Year | None = None) -> dict[str, np.ndarray]:
    """The model's variables for each row. Given a `year`, the dependence may follow the season."""
    sample, tau = Sample(ranked.pairs), correlation.kendall(ranked.x, ranked.y)
    status = _screen(ranked.pairs, sample.count, tau, fitting.min_samples)
    usable = status == Status.OK
    tau = np.where(usable, tau, np.nan)
    # Ties distort τ, so even the inversion gives way to the likelihood there.
    searched = usable & (sample.tied | (fitting.method == "mle"))
    in_doubt = searched & (tau * tau * sample.count < _DOUBT**2)

    no_parameters = dict.fromkeys(parameter_variables(fitting.families), np.nan)
    model = {name: np.full(len(tau), np.nan) for name in (*no_parameters, "loglik", "aic", "bic")}
    model |= {"family": np.full(len(tau), NO_FAMILY), "rotation": np.zeros(len(tau))}
    status[usable], log_n = Status.NOT_CONVERGED, np.log(np.maximum(sample.count, 1))
    theta_is_inside, model["tau_waves"] = np.zeros(len(tau), bool), np.zeros((len(tau), len(WAVES)))

    def offer(rows: Any, found: dict[str, Any], free: Any, at_bound: np.ndarray, inside: np.ndarray) -> None:
        """Keep a candidate in those of the `rows` where it beats the best so far."""
        loglik = found["loglik"]
        found |= {"aic": 2.0 * (free - loglik), "bic": free * log_n[rows] - 2.0 * loglik}
        better = ~np.isnan(loglik) & ~(found[fitting.criterion] >= model[fitting.criterion][rows])
        chosen = np.arange(len(tau))[rows][better]
        for name, values in found.items():
            model[name][chosen] = values[better] if np.ndim(values) else values
        status[chosen] = np.where(at_bound[better], Status.AT_BOUND, Status.OK)
        theta_is_inside[chosen] = inside[better]

    search = SeasonalSearch(ranked.pairs, usable, year) if year else None
    for family in fitting.families:
        free = len(family.parameters)
        for turn, rotation in enumerate(rotations(family, tau, in_doubt)):
            constant = estimate(sample, family, rotation, tau, searched)
            found: dict[str, Any] = (
                no_parameters | {"family": family.code, "rotation": rotation} | constant.parameters
            )
            inside, steady = ~constant.at_bound[0], {"loglik": constant.loglik, "tau_waves": 0.0}
            offer(slice(None), found | steady, free, np.any(constant.at_bound, axis=0), inside)
            # A seasonal fit takes either sign, so the rotations against τ's would only repeat it.
            if search and turn < 2 and (seasonal := search.estimate(family, rotation, constant)):
                rows = seasonal.rows
                found = {name: values[rows] if np.ndim(values) else values for name, values in found.items()}
                found |= seasonal.others | {"loglik": seasonal.loglik, "tau_waves": seasonal.waves}
                offer(rows, found, free + seasonal.added, seasonal.at_bound, inside[rows])

    model |= {"kendall": tau, "n": sample.count, "status": status}
    copulas = Copulas.of(model, fitting.families)
    if fitting.standard_error:
        model["theta_se"] = standard_error(ranked, sample, copulas, searched, theta_is_inside)
    if fitting.goodness:
        model["cramer_von_mises"] = cramer_von_mises(ranked, copulas)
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
        status[empty[(marks == UNDECLARED_MISSING).any(axis=1)]] = Status.UNDECLARED_MISSING
    return status

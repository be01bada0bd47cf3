"""The climate sweep: anomalies, ranks, fit and flags in one pass over each tile."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.arguments import Series
from dcopula._labels.calendars import Dim
from dcopula._labels.matching import match
from dcopula.series.cellwise import along, apply
from dcopula.series.dependence.keywords import checked_fitting, checked_flagging, model_variables
from dcopula.series.margins.preparing import Margins, Span, prepare
from dcopula.series.series_variables import declarations
from dcopula.series.sweep.kernels import sweep_batches
from dcopula.series.year_parts import Groups


def sweep(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool = False,
    margins: Margins = "ranks",
    family: str | Sequence[str] = "frank",
    method: str = "mle",
    criterion: str = "aic",
    min_samples: int = 20,
    per: str | None = None,
    standard_error: bool = False,
    goodness: bool = False,
    alpha: float = 0.05,
    rule: str = "opposite",
    probability: bool = False,
) -> xr.Dataset:
    """In every cell, fit a copula to the anomalies and flag the steps at which y is improbable given x.

    It gives what `pseudo_observations`, `fit` and `flag_anomalies` give one after another, faster.

    Parameters
    ----------
    x, y
        The series, matched as by `align`.
    dim, by, baseline, detrend, margins
        As for `pseudo_observations`. With a baseline, the model comes from it and flags every step.
    family, method, criterion, min_samples, per, standard_error, goodness
        As for `fit`.
    alpha, rule
        As for `flag_anomalies`.
    probability
        Whether to add `p`, which is P(V ≤ v given U = u) at each step.

    Returns
    -------
    xarray.Dataset
        The model as from `fit`, `spearman` of the anomalies, `flag`, and its counts `n_low` and `n_high`.

    Examples
    --------
    >>> result = dc.sweep(x, y)
    >>> result.theta.dims, result.flag.dims
    (('lat', 'lon'), ('time', 'lat', 'lon'))
    """
    fitting, fit_parameters = checked_fitting(
        family, method, criterion, min_samples, standard_error, goodness
    )
    flagging, flag_parameters = checked_flagging(alpha, rule, probability)
    outputs = model_variables(fitting) | declarations(
        ["spearman", "n_low", "n_high", "flag", *["p"] * probability]
    )
    x, y, dims, record = match(x, y, dim)
    prepared = prepare([x, y], dims, by, baseline, detrend, margins, in_order=standard_error)
    kernel = partial(
        sweep_batches.sweep, preparation=prepared.preparation, fitting=fitting, flagging=flagging
    )
    if groups := Groups.of(per, prepared.steps):
        fitted = groups.members(prepared.reference_steps or prepared.steps)
        if (span := prepared.preparation.baseline) and span.steps is not None:
            fitted = [np.flatnonzero(np.isin(span.steps, steps)) for steps in fitted]
        kernel = partial(kernel, members=groups.members(prepared.steps), fitted_members=fitted)
    parameters = along(dims) | prepared.record | fit_parameters | flag_parameters | record
    return apply(
        "sweep", kernel, [x, y], dims, outputs, parameters, references=prepared.references, groups=groups
    )

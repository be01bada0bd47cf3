"""The climate sweep: anomalies, ranks, fit and flags in one pass over each tile."""

from collections.abc import Sequence
from functools import partial

import xarray as xr

from dcopula.kernels import series as kernels
from dcopula.labels.arguments import Series
from dcopula.labels.calendars import Dim
from dcopula.labels.matching import match
from dcopula.series.applying import along, apply
from dcopula.series.options import (
    Margins,
    checked_fitting,
    checked_flagging,
    checked_preparation,
    model_variables,
)


def sweep(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    margins: Margins = "ranks",
    family: str | Sequence[str] = "frank",
    method: str = "mle",
    criterion: str = "aic",
    min_samples: int = 20,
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
    dim, by, margins
        As for `pseudo_observations`.
    family, method, criterion, min_samples, standard_error, goodness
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
    outputs = [*model_variables(fitting), "spearman", "n_low", "n_high", "flag", *["p"] * probability]
    x, y, dims, record = match(x, y, dim)
    preparation, parameters = checked_preparation(x, dims, by, margins)
    kernel = partial(kernels.sweep, preparation=preparation, fitting=fitting, flagging=flagging)
    return apply(
        "sweep",
        kernel,
        [x, y],
        dims,
        outputs,
        along(dims) | parameters | fit_parameters | flag_parameters | record,
    )

"""The climate sweep: anomalies, ranks, fit and flags in one pass over each tile."""

from collections.abc import Sequence
from functools import partial

import xarray as xr

from dcopula.kernels import series as kernels
from dcopula.labels.arguments import Series, one_of
from dcopula.labels.calendars import Dim, seasons_of
from dcopula.labels.matching import match
from dcopula.series.applying import along, apply
from dcopula.series.conditional import checked_flagging
from dcopula.series.fitting import MODEL, checked_fitting


def sweep(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    family: str | Sequence[str] = "frank",
    method: str = "mle",
    min_samples: int = 20,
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
    dim, by
        As for `standardize`.
    family, method, min_samples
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
    fitting, fit_parameters = checked_fitting(family, method, min_samples)
    flagging, flag_parameters = checked_flagging(alpha, rule)
    outputs = [*MODEL, "spearman", "n_low", "n_high", "flag"]
    outputs += ["p"] if one_of("probability", probability, (False, True)) else []
    x, y, dims, record = match(x, y, dim)
    seasons, chosen = seasons_of(x, dims, by)
    kernel = partial(kernels.sweep, seasons=seasons, fitting=fitting, flagging=flagging)
    parameters = along(dims) | {"by": chosen} | fit_parameters | flag_parameters | record
    return apply("sweep", kernel, [x, y], dims, outputs, parameters)

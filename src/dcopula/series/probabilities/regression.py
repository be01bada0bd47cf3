"""Quantile regression through a copula."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import Series, as_array, between
from dcopula._labels.calendars import Dim
from dcopula._labels.matching import match
from dcopula._labels.results import only
from dcopula._labels.steps import Steps
from dcopula.series.cellwise import along, apply
from dcopula.series.dependence.keywords import checked_fitting, model_variables
from dcopula.series.kernels.groups import each_group
from dcopula.series.margins.preparing import Margins, prepare
from dcopula.series.probabilities.kernels import probability_batches
from dcopula.series.series_variables import declarations
from dcopula.series.year_parts import Groups

_MOST_POINTS = 10**6  # quantiles × values of `at`


def quantile_regression(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    quantiles: ArrayLike = (0.05, 0.5, 0.95),
    at: ArrayLike | None = None,
    margins: Margins = "ranks",
    family: str | Sequence[str] = "auto",
    method: str = "mle",
    criterion: str = "aic",
    min_samples: int = 20,
    per: str | None = None,
    standard_error: bool = False,
    goodness: bool = False,
) -> xr.DataArray:
    """The quantiles of y given x, in y's units, from each cell's copula and margins. They never cross.

    Parameters
    ----------
    x, y
        The series, matched as by `align` and taken as they are.
    dim
        The dimension that the series run along, or a list to pool.
    quantiles
        They become the dimension `quantile`.
    at
        Values of x, which become the dimension `at`. By default, each step's own.
    margins
        As for `pseudo_observations`. With ranks, the curves are level beyond the sample's range.
    family, method, criterion, min_samples, per, standard_error, goodness
        As for `fit`.

    Returns
    -------
    xarray.DataArray
        The quantiles, with the model's variables as coordinates; with `per` but no `at`, only `status`.

    Examples
    --------
    >>> curves = dc.quantile_regression(x, y, at=[275, 285], family="gaussian")
    >>> curves.dims
    ('lat', 'lon', 'at', 'quantile')
    """
    fitting, fit_parameters = checked_fitting(
        family, method, criterion, min_samples, standard_error, goodness
    )
    levels = np.array(
        [between("Each of quantiles", q, 0, 1) for q in _numbers("quantiles", quantiles).tolist()]
    )
    points = None if at is None else _numbers("at", at)
    if len(levels) * (1 if points is None else len(points)) > _MOST_POINTS:
        raise ValueError(f"There may be {_MOST_POINTS:,} quantiles times values of at. Ask for fewer.")
    x, y, dims, record = match(x, y, dim)
    prepared = prepare([x, y], dims, margins=margins, in_order=standard_error)
    groups = Groups.of(per, prepared.steps)

    coords = {
        "quantile": xr.Variable("quantile", levels, {"long_name": "quantile of y given x", "units": "1"})
    }
    if points is not None:
        coords["at"] = xr.Variable(
            "at", points, {"long_name": "value of x", "units": x.attrs.get("units", "1")}
        )
    name, model = "y_quantile" if points is None else "y_quantile_at", model_variables(fitting)
    kernel = partial(
        probability_batches.quantile_regression,
        quantiles=levels,
        at=points,
        margins=prepared.preparation.margins,
        fitting=fitting,
    )
    kernel = partial(each_group, kernel, groups and groups.members(prepared.steps), ["y_quantile"])
    parameters = along(dims) | {"margins": prepared.record["margins"]} | fit_parameters | record
    result = apply(
        "regression",
        kernel,
        [x, y],
        dims,
        declarations([name]) | model,
        parameters,
        new_coords=coords,
        groups=groups,
    )
    if groups and points is None:
        # The curves of each step have no dimension for a model per season, but need a reason for any NaN.
        timeline = Steps(x, dims[-1:])
        season = np.zeros(x.sizes[dims[-1]], int)
        for k, members in enumerate(groups.members(timeline)):
            season[members] = k
        result["status"] = result.status.isel({groups.dim: xr.Variable(dims[-1], season)}).drop_vars(
            groups.dim
        )
    curves = only(result.set_coords(list(model))[[name]])
    curves.name, curves.attrs["units"] = "y_quantile", y.attrs.get("units", "1")
    return curves.isel(at=0) if at is not None and np.ndim(at) == 0 else curves


def _numbers(name: str, given: ArrayLike) -> np.ndarray:
    values = as_array(name, np.atleast_1d(given)).values.astype(float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError(f"{name} must be a list of finite numbers, not {given!r}.")
    return values

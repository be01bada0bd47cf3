"""Quantile regression through a copula."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import Series, finite_numbers, probability_levels
from dcopula._labels.calendars import Dim
from dcopula._labels.matching import match
from dcopula._labels.results import only
from dcopula.series.cellwise import along, each_cell
from dcopula.series.dependence.keywords import checked_fitting, fit_variables
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.margins.margin_keywords import Margins, plan_margins
from dcopula.series.probabilities.kernels import probability_batches
from dcopula.series.series_variables import declarations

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

    It knows no seasons and no trends. For series that have them, use `train` and `predict`.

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
    levels, points = (
        probability_levels("quantiles", quantiles),
        None if at is None else finite_numbers("at", at),
    )
    if len(levels) * (1 if points is None else len(points)) > _MOST_POINTS:
        raise ValueError(f"There may be {_MOST_POINTS:,} quantiles times values of at. Ask for fewer.")
    x, y, dims, record = match(x, y, dim)
    plan = plan_margins([x, y], dims, None, None, False, margins, in_order=standard_error)
    parts = Parts.of(per, plan.steps, has_seasons=False)
    year = parts.year(plan.steps) if parts.separate else None

    coords = {
        "quantile": xr.Variable("quantile", levels, {"long_name": "quantile of y given x", "units": "1"})
    }
    if points is not None:
        coords["at"] = xr.Variable(
            "at", points, {"long_name": "value of x", "units": x.attrs.get("units", "1")}
        )
    name, model = "y_quantile" if points is None else "y_quantile_at", fit_variables(fitting)
    kernel = partial(
        probability_batches.quantile_regression,
        quantiles=levels,
        at=points,
        choices=plan.method.choices,
        fitting=fitting,
        folding=year and year.folding,
    )
    outputs = parts.declarations(declarations([name]) | model)
    parameters = along(dims) | {"margins": plan.record["margins"]} | fit_parameters | record
    parameters |= {"per": parts.per} if year else {}
    result = each_cell(
        "regression", kernel, [x, y], dims, outputs, parameters, new_coords=coords | parts.coordinates()
    )
    if year and points is None:
        # The curves of each step have no dimension for a model per season, but need a reason for any NaN.
        own = xr.Variable(dims[-1], year.folding.part[: x.sizes[dims[-1]]])
        result["status"] = result.status.isel({parts.dim: own}).drop_vars(parts.dim)
    curves = only(result.set_coords(list(model))[[name]])
    curves.name, curves.attrs["units"] = "y_quantile", y.attrs.get("units", "1")
    return curves.isel(at=0) if at is not None and np.ndim(at) == 0 else curves

"""What a fitted model says of v given u."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula.families.base import probabilities
from dcopula.kernels import series as kernels
from dcopula.kernels.copulas import Copulas
from dcopula.labels.arguments import as_array, as_series, variables
from dcopula.labels.grid_matching import on_grid_of
from dcopula.labels.variables import only, provenance
from dcopula.series.applying import apply, parts_of
from dcopula.series.options import checked_flagging


def conditional_quantile(
    model: xr.Dataset, u: xr.DataArray | ArrayLike, q: xr.DataArray | ArrayLike
) -> xr.DataArray:
    """The v with P(V ≤ v given U = u) = q, under each cell's copula.

    Parameters
    ----------
    model
        As `fit` or `sweep` gives it.
    u, q
        Probabilities: numbers, DataArrays, or lists, which become the dimensions `u` and `quantile`.

    Examples
    --------
    >>> model = dc.fit(dc.pseudo_observations(x, y))
    >>> dc.conditional_quantile(model, u=0.9, q=[0.05, 0.5, 0.95]).dims
    ('lat', 'lon', 'quantile')
    """
    given = {"u": _labelled("u", u, "u"), "q": _labelled("q", q, "quantile")}
    scalars = {name: array.item() for name, array in given.items() if not array.ndim and not array.chunks}
    cells = set(_copula(model)[0].dims)
    # An argument that varies over the model's grid, such as pairs.u, lends the result its labels.
    grid = next((a for a in (u, q) if isinstance(a, xr.DataArray) and set(a.dims) & cells), None)
    copula = _copula(model, grid, "u or q")
    lead = copula[0] if grid is None else grid
    u, q = (on_grid_of(lead, array, ("the model", name)) for name, array in given.items())
    inputs = [u, q, *copula]
    name = "conditional_quantile"
    return only(
        apply(name, kernels.conditional_quantile, inputs, _steps(inputs), [name], model.attrs | scalars, lead)
    )


def flag_anomalies(
    model: xr.Dataset, pairs: xr.Dataset, *, alpha: float = 0.05, rule: str = "opposite"
) -> xr.DataArray:
    """Flag the steps at which v is improbable given u: −1 for low, +1 for high, and otherwise 0.

    Parameters
    ----------
    model
        As `fit` or `sweep` gives it.
    pairs
        Any Dataset with `u` and `v`. A tied v is flagged only if its whole interval is beyond the bound.
    alpha
        With p = P(V ≤ v given U = u), v is low where p < alpha and high where p > 1 − alpha.
    rule
        "opposite" flags low only where u > ½ and high only where u < ½, so about alpha of all steps.
        "band" has no condition on u, and flags about twice as many.

    Returns
    -------
    xarray.DataArray
        `flag`, which is NaN where a step is missing or the cell has no fit.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x, y)
    >>> flag = dc.flag_anomalies(dc.fit(pairs), pairs)
    >>> round(float((flag != 0).mean()), 2)
    0.05
    """
    flagging, parameters = checked_flagging(alpha, rule)
    parts = parts_of(pairs)
    inputs = [*parts, *_copula(model, parts[0], "pairs")]
    kernel = partial(kernels.flag, flagging=flagging)
    return only(apply("flag", kernel, inputs, _steps(inputs), ["flag"], model.attrs | parameters))


def _copula(model: xr.Dataset, grid: xr.DataArray | None = None, name: str = "") -> list[xr.DataArray]:
    """The variables that define each cell's copula, on the `grid` of the argument `name`."""
    needed = list(Copulas._fields)
    copula = variables("model", model, needed, "fit")[needed]
    copula = copula if grid is None else on_grid_of(grid, copula, (name, "the model"))
    parts = [copula[name] for name in needed]
    parts[0].encoding = provenance([model])
    return parts


def _steps(inputs: list[xr.DataArray]) -> list[Hashable]:
    """The dimensions along which the copula, the last of the inputs, does not change."""
    return list({dim: None for array in inputs for dim in array.dims if dim not in inputs[-1].dims})


def _labelled(name: str, given: xr.DataArray | ArrayLike, dim: str) -> xr.DataArray:
    if isinstance(given, xr.DataArray):
        array = as_array(name, given)
    elif np.ndim(given) == 0:
        array = as_array(name, np.asarray(given))
    else:
        array = as_series(name, given, "time" if hasattr(given, "iloc") else dim)  # type: ignore[arg-type]
        array = array if array.coords else array.assign_coords({dim: array.values})
    if array.chunks is None:
        probabilities(name, array.values)
    return array

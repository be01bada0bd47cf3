"""Applies a fitted model: to probabilities that the caller gives, or to each step of pairs."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, as_series, listing, variables
from dcopula._labels.calendars import date_dims
from dcopula._labels.grid_matching import on_grid_of
from dcopula._labels.provenance import provenance
from dcopula._labels.steps import Steps
from dcopula.families.base import probabilities
from dcopula.series.cellwise import apply, parts_of
from dcopula.series.dependence.kernels.copulas import copula_variables
from dcopula.series.dependence.model_families import families_of
from dcopula.series.kernels.groups import each_with_its_model
from dcopula.series.model.kernels import model_batches
from dcopula.series.year_parts import Groups

Kernel = Callable[..., dict[str, np.ndarray]]


def at_probabilities(
    label: str,
    kernel: Kernel,
    model: xr.Dataset,
    arguments: Mapping[str, tuple[xr.DataArray | ArrayLike, str]],
    outputs: Sequence[str],
    parameters: Mapping[str, object],
) -> xr.Dataset:
    """`kernel(copulas, *arguments)`. Each comes with the dimension that it becomes if it is a list.

    Along dates, each step takes its own season's copula if the model has one per season.
    """
    given = {name: _labelled(name, *argument) for name, argument in arguments.items()}
    scalars = {name: array.item() for name, array in given.items() if not array.ndim and not array.chunks}
    cells = set(_copula(model)[0].dims)
    # An argument that varies over the model's grid, such as pairs.u, lends the result its labels.
    grid = next(
        (a for a, _ in arguments.values() if isinstance(a, xr.DataArray) and set(a.dims) & cells), None
    )
    copula = _copula(model, grid, " or ".join(given))
    lead = copula[0] if grid is None else grid
    given = {name: on_grid_of(lead, array, ("the model", name)) for name, array in given.items()}
    dated = [name for name, array in given.items() if set(date_dims(array)) - set(copula[0].dims)]
    for name in dated[1:]:
        given[name] = on_grid_of(given[dated[0]], given[name], (dated[0], name))
    arrays = list(given.values())
    run: Kernel = partial(model_batches.with_model, kernel, families_of(model))
    if dated:
        run, copula = _seasonal(run, outputs, arrays, copula, dated[0])
    inputs, lead = [*arrays, *copula], copula[0] if grid is None else grid
    return apply(label, run, inputs, _steps(inputs), outputs, {**model.attrs, **parameters, **scalars}, lead)


def at_each_step(
    output: str, kernel: Kernel, model: xr.Dataset, pairs: xr.Dataset, parameters: Mapping[str, object]
) -> xr.Dataset:
    """`kernel(copulas, pairs)`, with each step's own copula if the model has one per season."""
    parts = parts_of(pairs)
    run: Kernel = partial(model_batches.with_model, kernel, families_of(model))
    run, copulas = _seasonal(run, [output], parts, _copula(model, parts[0], "pairs"), "pairs")
    inputs = [*parts, *copulas]
    return apply(output, run, inputs, _steps(inputs), [output], {**model.attrs, **parameters})


def _seasonal(
    run: Kernel, outputs: Sequence[str], arrays: list[xr.DataArray], copula: list[xr.DataArray], name: str
) -> tuple[Kernel, list[xr.DataArray]]:
    """`run(*arrays, *copula)` and its `copula`, changed so that each step takes its own season's."""
    sizes = {dim: size for array in arrays for dim, size in array.sizes.items()}
    per = next((dim for dim in ("season", "month") if dim in copula[0].dims and dim not in sizes), None)
    if per is None:
        return run, copula
    dates = {dim: array[dim].variable for array in arrays for dim in date_dims(array)}
    together = xr.DataArray(np.broadcast_to(0, list(sizes.values())), dates, list(sizes))
    groups, steps = Groups(per, copula[0][per].values), Steps(together, _steps([*arrays, *copula]))
    members = groups.members(steps)
    if sum(map(len, members)) < len(steps.time()):
        raise ValueError(
            f"The model has copulas for {listing(groups.labels)} alone. Select those steps of {name}."
        )
    copulas = [part.isel({per: k}, drop=True) for k in range(len(members)) for part in copula]
    return partial(each_with_its_model, run, members, outputs, len(copula)), copulas


def _copula(model: xr.Dataset, grid: xr.DataArray | None = None, name: str = "") -> list[xr.DataArray]:
    """The variables that define each cell's copula, on the `grid` of the argument `name`."""
    needed = copula_variables(families_of(model))
    copula = variables("model", model, needed, "fit")[needed]
    copula = copula if grid is None else on_grid_of(grid, copula, (name, "the model"))
    parts = [copula[name] for name in needed]
    parts[0].encoding = provenance([model])
    return parts


def _steps(inputs: list[xr.DataArray]) -> list[Hashable]:
    """The dimensions along which the copula, the last of the inputs, does not change; dates last."""
    dims = {dim: None for array in inputs for dim in array.dims if dim not in inputs[-1].dims}
    return sorted(dims, key=lambda dim: any(dim in date_dims(array) for array in inputs))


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

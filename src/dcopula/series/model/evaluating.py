"""Asks a model's copulas about probabilities that the caller gives, or about each step of pairs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array
from dcopula._labels.calendars import date_dims
from dcopula._labels.grid_matching import on_grid_of
from dcopula._labels.series_arguments import as_series
from dcopula._labels.steps import span_record
from dcopula.families.base import probabilities
from dcopula.series.cellwise import each_cell, parts_of
from dcopula.series.margins.pair_datasets import pairs_record
from dcopula.series.model.checking import Model, ModelLike, checked_model, open_model

Kernel = Callable[..., dict[str, np.ndarray]]


def at_probabilities(
    label: str,
    kernel_for: Callable[[Model], Kernel],
    model: ModelLike,
    arguments: Mapping[str, tuple[xr.DataArray | ArrayLike, str]],
    outputs: Sequence[str],
    parameters: Mapping[str, object],
    with_masses: bool = False,
) -> xr.Dataset:
    """The results of a kernel of two `arguments`. Each comes with its dimension, should it be a list."""
    stored = open_model(model)
    given = {name: _labelled(name, *argument) for name, argument in arguments.items()}
    scalars = {name: array.item() for name, array in given.items() if not array.ndim and not array.chunks}
    # An argument that varies over the model's grid, such as pairs.u, lends the result its labels.
    on_grid = [
        name for name, (a, _) in arguments.items() if set(getattr(a, "dims", ())) & set(stored.theta.dims)
    ]
    dated = [name for name, array in given.items() if date_dims(array)]
    first, second = sorted(given, key=lambda name: (name not in on_grid, name not in dated))
    if second in on_grid or second in dated:
        given[second] = on_grid_of(given[first], given[second], (first, second))
    arrays = [given[first], given[second]]
    checked = checked_model(stored, arrays, " or ".join(on_grid or dated or given), with_masses=with_masses)

    record = checked.record | (span_record(checked.steps) or checked.steps_record) | {**parameters, **scalars}
    lead = given[first] if on_grid else checked.cells
    return each_cell(
        label,
        kernel_for(checked),
        list(given.values()),
        checked.dims,
        outputs,
        record,
        lead=lead,
        tables=checked.tables,
    )


def at_each_step(
    output: str,
    kernel: Kernel,
    model: ModelLike,
    pairs: xr.Dataset,
    parameters: Mapping[str, object],
    further: Sequence[str] = (),
    with_masses: bool = False,
) -> xr.Dataset:
    """The result of a kernel of the pairs' parts, and of the `further` variables if they have them."""
    parts = parts_of(pairs) + (
        [pairs[name] for name in further] if set(further) <= set(pairs.data_vars) else []
    )
    along = str(pairs.attrs.get("dim", "")).split()
    checked = checked_model(model, parts, "pairs", along=along, with_masses=with_masses)
    year = checked.parts.year(checked.steps, whole_months=with_masses)
    record = checked.record | pairs_record(pairs, checked.steps) | dict(parameters)
    run = partial(kernel, families=checked.families, year=year)
    return each_cell(output, run, parts, checked.dims, [output], record, tables=checked.tables)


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

"""Hands each snapshot of a labelled field to the engine, and labels what comes back."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dcopula.engine.graphs import Array, like_input
from dcopula.labels.variables import Declaration, declared, inherited_coords, provenance


def per_snapshot(
    build: Callable[[Any], Mapping[str, Any]], field: xr.DataArray, dims: Sequence[Hashable]
) -> tuple[list[Hashable], dict[str, Array]]:
    """The dimensions that are not spatial, and the results of `build` with those as their first axes."""
    looped = [dim for dim in field.dims if dim not in dims]
    data = field.transpose(*looped, *dims).data
    shape = data.shape[: len(looped)]
    found = [like_input(build, data[index] if index else data) for index in np.ndindex(shape)]
    if not looped:
        return looped, dict(found[0])
    stacks = {name: np.stack([each[name] for each in found]) for name in found[0]}
    return looped, {name: stack.reshape(shape + stack.shape[1:]) for name, stack in stacks.items()}


def summarized(
    build: Callable[[Any], Mapping[str, Any]],
    field: xr.DataArray,
    dims: Sequence[Hashable],
    declarations: Mapping[str, Declaration],
    parameters: Mapping[str, object],
) -> xr.Dataset:
    """The Dataset of the statistics that `build` gives of each snapshot."""
    looped, results = per_snapshot(build, field, dims)
    units = str(field.attrs.get("units", "1"))
    found = {name: declared(d, [*looped, *d.dims], results[name], units) for name, d in declarations.items()}
    smoothing = {name: value for name, value in field.attrs.items() if str(name).startswith("smoothing_")}
    attrs = {"dims": " ".join(map(str, dims)), **smoothing, **parameters}
    result = xr.Dataset(found, inherited_coords([field], looped), attrs)
    result.encoding = provenance([field])
    return result

"""Hands each snapshot of labelled fields to the engine, and labels what comes back."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dcopula._engine.graphs import Array, like_inputs
from dcopula._engine.whole_maps import one_by_one
from dcopula._labels.arguments import whole_number
from dcopula._labels.declaration import Declaration
from dcopula._labels.lattice import Lattice, origin_attrs
from dcopula._labels.provenance import made_from
from dcopula._labels.results import declared, inherited_coords

Build = Callable[..., Mapping[str, Any]]


def per_snapshot(
    build: Build, fields: Sequence[xr.DataArray], dims: Sequence[Hashable]
) -> tuple[list[Hashable], dict[str, Array]]:
    """The dimensions that are not spatial, and the results of `build` with those as their first axes."""
    looped = {dim: size for field in fields for dim, size in field.sizes.items() if dim not in dims}
    fields = [
        field.copy(deep=False, data=one_by_one(field.data, [dim in looped for dim in field.dims]))
        for field in fields
    ]
    found = []
    for index in np.ndindex(*looped.values()):
        snapshots = (field.variable.isel(dict(zip(looped, index, strict=True)), "ignore") for field in fields)
        found.append(like_inputs(build, [snapshot.transpose(*dims).data for snapshot in snapshots]))
    if not looped:
        return [], dict(found[0])
    stacks = {name: np.stack([each[name] for each in found]) for name in found[0]}
    return list(looped), {
        name: stack.reshape((*looped.values(), *stack.shape[1:])) for name, stack in stacks.items()
    }


def summarized(
    build: Build,
    fields: Sequence[xr.DataArray],
    dims: Sequence[Hashable],
    declarations: Mapping[str, Declaration],
    sizes: Mapping[str, int],
    parameters: Mapping[str, object],
) -> xr.Dataset:
    """The Dataset of the statistics that `build` gives of each snapshot, along dimensions of these `sizes`.

    Standard errors are left out unless `parameters` has a jackknife.
    """
    wanted = {
        name: d for name, d in declarations.items() if "jackknife" in parameters or not name.endswith("_se")
    }
    outputs = {name: (tuple(sizes[dim] for dim in d.dims), d.dtype) for name, d in wanted.items()}
    looped, results = per_snapshot(partial(build, outputs=outputs), fields, dims)
    units = str(fields[0].attrs.get("units", "1"))
    found = {name: declared(d, [*looped, *d.dims], results[name], units) for name, d in wanted.items()}
    attrs = {"dims": " ".join(map(str, dims)), **origin_attrs(fields[0]), **parameters}
    return made_from(fields, xr.Dataset(found, inherited_coords(fields, looped), attrs))


def checked_jackknife(jackknife: int | None, lattice: Lattice) -> tuple[int, dict[str, object]]:
    """The number of sub-boxes per axis, and how a result records it."""
    if jackknife is None:
        return 1, {}
    most = min(*lattice.shape, int(4096 ** (1 / len(lattice.shape)) + 1e-9))
    return whole_number("jackknife", jackknife, 2, most), {"jackknife": int(jackknife)}


def check_table(what: str, cells: int, most: int) -> None:
    """Refuse a table of counts that would not fit in memory."""
    if not 0 < cells <= most:
        raise ValueError(f"The table of counts, {what}, may have 1 to {most:,} cells, not {cells:,}.")


def lengths_along(dims: str | Sequence[str], values: Any, long_name: str, lattice: Lattice) -> xr.Variable:
    return xr.Variable(dims, values, {"long_name": long_name, "units": lattice.units or "1"})

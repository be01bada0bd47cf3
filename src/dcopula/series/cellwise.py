"""Hands labelled series to the engine, and labels what comes back."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dcopula._engine.cell_tiles import map_cells
from dcopula._labels.arguments import as_array, variables
from dcopula._labels.calendars import require_short
from dcopula._labels.date_forms import dates_beside, with_dates
from dcopula._labels.declaration import Declaration
from dcopula._labels.provenance import made_from, provenance
from dcopula._labels.results import declared, inherited_coords
from dcopula.series.kernels.pairs import Pairs
from dcopula.series.series_variables import declarations

_NO_WIDTH = xr.DataArray(0.0)


class Table(NamedTuple):
    """What a kernel looks into for each cell, such as a model's variable."""

    array: xr.DataArray
    #: The dimensions that each cell has whole. The others are the cells'.
    own: Sequence[Hashable] = ()


def each_cell(
    label: str,
    kernel: Callable[..., Mapping[str, np.ndarray]],
    inputs: Sequence[xr.DataArray],
    dims: Sequence[Hashable],
    outputs: Sequence[str] | Mapping[str, Declaration],
    parameters: Mapping[str, object],
    *,
    lead: xr.DataArray | None = None,
    new_coords: Mapping[str, xr.Variable] | None = None,
    tables: Mapping[str, Table] | None = None,
) -> xr.Dataset:
    """The `outputs` of `kernel` on the series along `dims` of `inputs`, which match already.

    The result records `parameters`, and takes its labels first from `lead`, by default the first input.
    `new_coords` label the outputs' own dimensions. The kernel gets any `tables` in its keyword `given`.
    """
    outputs = outputs if isinstance(outputs, Mapping) else declarations(outputs)
    tables, new_coords = tables or {}, new_coords or {}
    # The tables' cells are labelled alike, but one may lack a dimension that another has.
    grids = {frozenset(table.array.dims) - set(table.own): table for table in tables.values()}
    labelled = [*([] if lead is None else [lead]), *inputs, *map(cells_of, grids.values())]
    sizes = {dim: size for array in labelled for dim, size in array.sizes.items()}
    require_short(sizes, dims)
    every_dim, cell_dims = list(sizes), [dim for dim in sizes if dim not in dims]
    if taken := [name for name in (*new_coords, *outputs) if name in sizes]:
        raise ValueError(
            f"The result needs the name {taken[0]!r} for itself. Rename that dimension of the input."
        )
    types = {
        name: np.dtype((own.dtype, tuple(new_coords[dim].size for dim in own.dims)))
        for name, own in outputs.items()
    }
    results = map_cells(
        label,
        kernel,
        [_laid_out(_at_every_step(array, dims, sizes), every_dim) for array in inputs],
        tuple(map(every_dim.index, dims)),
        per_cell={name: dtype for name, dtype in types.items() if not outputs[name].per_step},
        per_step={name: dtype for name, dtype in types.items() if outputs[name].per_step},
        tables={name: _laid_out(table.array, every_dim, table.own) for name, table in tables.items()},
    )
    found = {
        name: declared(own, [*(every_dim if own.per_step else cell_dims), *own.dims], results[name])
        for name, own in outputs.items()
    }
    used = {dim for variable in found.values() for dim in variable.dims}
    coords = inherited_coords(labelled, used - set(new_coords))
    if replaced := [name for name in (*found, *new_coords) if name in coords]:
        coords = _without(coords, replaced)
    labels = {name: new for name, new in new_coords.items() if name in used}
    origins = [*inputs, *(table.array for table in tables.values())]
    return made_from(origins, xr.Dataset(found, coords, dict(parameters)).assign_coords(labels))


def _without(coords: xr.Coordinates, names: list[str]) -> xr.Coordinates:
    """Steps that were dated by a coordinate among those, such as `month`, get their dates instead."""
    labels = coords.to_dataset()
    for dim in labels.dims:
        if {*names} & {*dates_beside(labels, dim)}:
            labels = with_dates(labels, dim)
    return labels.drop_vars(names, errors="ignore").coords


def along(dims: Sequence[Hashable]) -> dict[str, object]:
    """How a result records its `dim`."""
    return {"dim": " ".join(map(str, dims))}


def parts_of(pairs: xr.Dataset) -> list[xr.DataArray]:
    """u, v and their widths. Any Dataset with `u` and `v` serves, as untied points."""
    variables("pairs", pairs, ["u", "v"], "pseudo_observations")
    parts = [as_array(name, pairs[name]) if name in pairs else _NO_WIDTH for name in Pairs._fields]
    parts[0].encoding = provenance([pairs])
    return parts


def _at_every_step(
    array: xr.DataArray, dims: Sequence[Hashable], sizes: Mapping[Hashable, int]
) -> xr.DataArray:
    """The engine would take a series of one step for a value per cell, where others have members too."""
    if {array.sizes[dim] for dim in dims if dim in array.dims} != {1}:
        return array
    lacking = {dim: sizes[dim] for dim in dims if dim not in array.dims}
    return array.expand_dims(lacking) if lacking else array


def _laid_out(array: xr.DataArray, dims: Sequence[Hashable], own: Sequence[Hashable] = ()) -> Any:
    """The data with an axis for each of `dims`, and then for each of its `own`, even of one name."""
    names = [("own", dim) if dim in own else dim for dim in array.dims]
    order = [*dims, *(("own", dim) for dim in own)]
    axes = [names.index(dim) for dim in order if dim in names]
    data = array.data if axes == sorted(axes) else array.data.transpose(axes)
    return (
        data
        if len(order) == len(names)
        else data[tuple(slice(None) if dim in names else None for dim in order)]
    )


def cells_of(table: Table) -> xr.DataArray:
    """An array with the labels of a table's cells, which takes no memory."""
    sizes = {dim: size for dim, size in table.array.sizes.items() if dim not in table.own}
    return xr.DataArray(
        np.broadcast_to(0, list(sizes.values())), inherited_coords([table.array], sizes), [*sizes]
    )

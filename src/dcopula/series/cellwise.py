"""Hands labelled series to the engine, and labels what comes back."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
import xarray as xr

from dcopula._engine.cell_tiles import map_cells
from dcopula._labels.arguments import as_array, variables
from dcopula._labels.calendars import require_short
from dcopula._labels.declaration import Declaration
from dcopula._labels.provenance import made_from, provenance
from dcopula._labels.results import declared, inherited_coords
from dcopula.series.kernels.pairs import Pairs
from dcopula.series.series_variables import declarations
from dcopula.series.year_parts import Groups

_NO_WIDTH = xr.DataArray(0.0)


def apply(
    label: str,
    kernel: Callable[..., Mapping[str, np.ndarray]],
    inputs: Sequence[xr.DataArray],
    dims: Sequence[Hashable],
    outputs: Sequence[str] | Mapping[str, Declaration],
    parameters: Mapping[str, object],
    lead: xr.DataArray | None = None,
    new_coords: Mapping[str, xr.Variable] | None = None,
    references: Sequence[xr.DataArray] = (),
    groups: Groups | None = None,
) -> xr.Dataset:
    """The `outputs` of `kernel` on the series along `dims` of `inputs`, which match already.

    The result records `parameters`, and takes its labels first from `lead`, by default the first input.
    `new_coords` label the outputs' own dimensions. The kernel also gets `references`, which have
    steps of their own. With `groups`, each output per cell has one value for each. Outputs that are not
    in `SERIES` come as a mapping to their declarations.
    """
    outputs = outputs if isinstance(outputs, Mapping) else declarations(outputs)
    labelled = inputs if lead is None else [lead, *inputs]
    sizes = {dim: size for array in labelled for dim, size in array.sizes.items()}
    require_short(sizes, dims)
    every_dim, cell_dims = list(sizes), [dim for dim in sizes if dim not in dims]
    new_coords = {**(new_coords or {}), **({groups.dim: groups.coordinate()} if groups else {})}
    per = [groups.dim] if groups else []
    own_dims = {name: [*per * (not outputs[name].per_step), *outputs[name].dims] for name in outputs}
    if taken := [name for name in (*new_coords, *outputs) if name in sizes]:
        raise ValueError(
            f"The result needs the name {taken[0]!r} for itself. Rename that dimension of the input."
        )
    shapes = {name: tuple(new_coords[dim].size for dim in own_dims[name]) for name in outputs}
    types = {name: np.dtype((outputs[name].dtype, shape)) for name, shape in shapes.items()}
    results = map_cells(
        label,
        kernel,
        [array.variable.set_dims(every_dim).data for array in inputs],
        tuple(map(every_dim.index, dims)),
        per_cell={name: dtype for name, dtype in types.items() if not outputs[name].per_step},
        per_step={name: dtype for name, dtype in types.items() if outputs[name].per_step},
        references=[array.variable.set_dims(every_dim).data for array in references],
    )
    found = {}
    for name in outputs:
        inherited = every_dim if outputs[name].per_step else cell_dims
        found[name] = declared(outputs[name], [*inherited, *own_dims[name]], results[name])
    coords = inherited_coords(labelled, {dim for variable in found.values() for dim in variable.dims})
    if replaced := [name for name in (*found, *new_coords) if name in coords]:
        coords = coords.drop_vars(replaced)
    coords = coords.assign(new_coords) if new_coords else coords
    result = xr.Dataset(found, coords, {**parameters, **({"per": groups.dim} if groups else {})})
    return made_from([*inputs, *references], result)


def along(dims: Sequence[Hashable]) -> dict[str, object]:
    """How a result records its `dim`."""
    return {"dim": " ".join(map(str, dims))}


def parts_of(pairs: xr.Dataset) -> list[xr.DataArray]:
    """u, v and their widths. Any Dataset with `u` and `v` serves, as untied points."""
    variables("pairs", pairs, ["u", "v"], "pseudo_observations")
    parts = [as_array(name, pairs[name]) if name in pairs else _NO_WIDTH for name in Pairs._fields]
    parts[0].encoding = provenance([pairs])
    return parts

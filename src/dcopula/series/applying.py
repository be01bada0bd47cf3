"""Hands labelled series to the engine, and labels what comes back."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
import xarray as xr

from dcopula.engine.cells import map_cells
from dcopula.kernels.ranks import MAX_STEPS
from dcopula.labels.arguments import as_array, listing, variables
from dcopula.labels.variables import SERIES, declared, inherited_coords, provenance


def apply(
    label: str,
    kernel: Callable[..., Mapping[str, np.ndarray]],
    inputs: Sequence[xr.DataArray],
    dims: Sequence[Hashable],
    outputs: Sequence[str],
    parameters: Mapping[str, object],
    lead: xr.DataArray | None = None,
) -> xr.Dataset:
    """The `outputs` of `kernel` on the series along `dims` of `inputs`, which match already.

    The result records `parameters`, and takes its labels first from `lead`, by default the first input.
    """
    labelled = inputs if lead is None else [lead, *inputs]
    sizes = {dim: size for array in labelled for dim, size in array.sizes.items()}
    if (steps := math.prod(sizes[dim] for dim in dims)) > MAX_STEPS:
        raise ValueError(
            f"A series may have {MAX_STEPS:,} steps, but those along {listing(dims)} have {steps:,}."
        )
    every_dim, cell_dims = list(sizes), [dim for dim in sizes if dim not in dims]
    types = {name: np.dtype(SERIES[name].dtype) for name in outputs}
    results = map_cells(
        label,
        kernel,
        [array.variable.set_dims(every_dim).data for array in inputs],
        tuple(axis for axis, dim in enumerate(every_dim) if dim in dims),
        per_cell={name: dtype for name, dtype in types.items() if not SERIES[name].per_step},
        per_step={name: dtype for name, dtype in types.items() if SERIES[name].per_step},
    )
    found = {
        name: declared(SERIES[name], every_dim if SERIES[name].per_step else cell_dims, results[name])
        for name in outputs
    }
    coords = inherited_coords(labelled, {dim for variable in found.values() for dim in variable.dims})
    coords = coords.drop_vars([name for name in found if name in coords])
    result = xr.Dataset(found, coords, dict(parameters))
    result.encoding = provenance(inputs)
    return result


def along(dims: Sequence[Hashable]) -> dict[str, object]:
    """How a result records its `dim`."""
    return {"dim": " ".join(map(str, dims))}


def parts_of(pairs: xr.Dataset) -> list[xr.DataArray]:
    """u, v and their widths. Any Dataset with `u` and `v` serves, as untied points."""
    variables("pairs", pairs, ["u", "v"], "pseudo_observations")
    parts = [as_array(name, pairs.get(name, xr.DataArray(0.0))) for name in ("u", "v", "u_width", "v_width")]
    parts[0].encoding = provenance([pairs])
    return parts

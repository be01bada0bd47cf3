"""Labels results: their attributes, and the coordinates that they inherit or add."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.declaration import Declaration


def declared(declaration: Declaration, dims: Sequence[Hashable], data: Any, units: str = "1") -> xr.Variable:
    """`data` with its CF attributes, given the `units` of the input."""
    if declaration.power == 0 or units == "1":
        units = "1"
    elif declaration.power != 1:
        units = f"({units})^{declaration.power}"
    attrs: dict[str, Any] = {"long_name": declaration.long_name, "units": units}
    if declaration.comment:
        attrs["comment"] = declaration.comment
    if declaration.flags:
        attrs["flag_masks" if declaration.bits else "flag_values"] = np.array(
            list(declaration.flags), np.int8
        )
        attrs["flag_meanings"] = " ".join(declaration.flags.values())
    return xr.Variable(dims, data, attrs, dict(declaration.encoding))


def unit_square(bins: int, sides: str = "uv") -> dict[str, xr.Variable]:
    """The coordinates of a binned copula: the edges `u` and `v`, and the centres `u_bin` and `v_bin`."""
    edges = np.linspace(0.0, 1.0, bins + 1)
    return {
        dim: xr.Variable(dim, labels, {"long_name": f"quantile of the {end} value", "units": "1"})
        for side, end in zip(sides, ("first", "second", "third"), strict=False)
        for dim, labels in ((side, edges), (f"{side}_bin", edges[:-1] + 0.5 / bins))
    }


def inherited_coords(inputs: Sequence[xr.DataArray], dims: Iterable[Hashable]) -> xr.Coordinates:
    """The inputs' coordinates that lie along `dims`, the first input's first, without their encoding."""
    kept, variables, indexes = set(dims), {}, {}
    for array in inputs:
        for name, coord in array.coords.variables.items():
            # Only the first input's scalars describe the result: y's height is not x's.
            if name not in variables and set(coord.dims) <= kept and (coord.ndim or array is inputs[0]):
                variables[name] = coord = coord.copy(deep=False)
                # The bounds are a variable that the result does not have.
                coord.attrs, coord.encoding = {k: v for k, v in coord.attrs.items() if k != "bounds"}, {}
                if name in array.xindexes:
                    indexes[name] = array.xindexes[name]
    return xr.Coordinates({name: v for name, v in variables.items() if v.ndim or name not in kept}, indexes)


def only(result: xr.Dataset) -> xr.DataArray:
    """A result's single variable, which then records the parameters itself."""
    (array,) = result.data_vars.values()
    array.attrs.update(result.attrs)
    return array

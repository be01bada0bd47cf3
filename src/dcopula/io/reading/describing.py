"""Tells a file's data from the variables that describe it, and gives a variable its coordinates."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from dcopula._labels.grid_matching import role_of
from dcopula.io.reading.dates import as_dates, counts_time
from dcopula.io.reading.unpacking import VALID_RANGE, Unpacking

#: The attributes by which CF's variables name others.
_REFERENCES = ("coordinates", "bounds", "climatology", "grid_mapping", "cell_measures", "formula_terms")


def data_names(stored: xr.Dataset) -> list[str]:
    """The arrays of numbers that describe no other variable."""
    named = set(str(stored.attrs.get("coordinates", "")).split())
    for variable in stored.variables.values():
        named |= {name for key in _REFERENCES for name in _named(variable, key)}
    return [
        str(name)
        for name, variable in stored.variables.items()
        if variable.ndim
        and variable.dtype.kind in "fiub"
        and name not in {*named, *stored.dims}
        and not str(name).endswith(("_bnds", "_bounds"))
        and not _is_place(name, variable)
        and not (variable.ndim == 1 and counts_time(variable))
    ]


def labelled(stored: xr.Dataset, name: str) -> xr.DataArray:
    """The variable, still packed and unread, with its coordinates decoded."""
    variables = stored.variables
    data = variables[name].copy(deep=False)
    named = {*data.dims, *_named(data, "coordinates"), *_named(data, "grid_mapping")}
    named |= set(str(stored.attrs.get("coordinates", "")).split())
    coords = {}
    for key, variable in variables.items():
        marked = (variable.ndim <= 1 and counts_time(variable)) or "cf_role" in variable.attrs
        # Text is stored as characters along one more dimension.
        dims = variable.dims[:-1] if variable.dtype == "S1" else variable.dims
        if (
            key != name
            and set(dims) <= set(data.dims)
            and (key in named or marked or _is_place(key, variable))
        ):
            coords[key] = _values(variable, dims)

    counted = [key for key, coord in coords.items() if counts_time(coord)]
    times = [key for key in counted if key in data.dims] or _time_among(counted, coords)
    for key in counted:
        if key in times:
            dates = as_dates(key, coords.pop(key), _bounds(stored, key))
            coords[dates.dims[0] if dates.ndim else key] = dates
        else:
            # Such as when a forecast began: a fault in it must not stop the reading.
            try:
                coords[key] = as_dates(key, coords[key])
            except ValueError:
                del coords[key]

    data.attrs = _without_references(data)
    array = xr.DataArray(data, coords, name=name)
    array.encoding = data.encoding
    if array.ndim <= 3 and not coords and all(str(dim).startswith("phony_dim_") for dim in array.dims):
        # .npy and plain HDF5 name no axes.
        axes = dict(zip(array.dims, "xyz", strict=False))
        chunks = {axes[dim]: size for dim, size in data.encoding.get("preferred_chunks", {}).items()}
        array = array.rename(axes)
        array.encoding = {"preferred_chunks": chunks}
    return array


def _time_among(counted: list[Hashable], coords: dict[Hashable, xr.Variable]) -> list[Hashable]:
    """The time of a file in which no dimension is labelled with it, if that is plain."""
    found = [key for key in counted if coords[key].ndim == 1] or [k for k in counted if not coords[k].ndim]
    if len(found) > 1:
        found = [key for key in found if coords[key].attrs.get("standard_name", key) == "time"]
    # A date for each station, such as when it opened, is no time axis.
    taken = len(found) != 1 or any(
        coords[dim].dtype.kind not in "fiu" for dim in coords[found[0]].dims if dim in coords
    )
    return [] if taken else found


def _bounds(stored: xr.Dataset, name: Hashable) -> np.ndarray | None:
    """A time's bounds, with their two ends last. CF gives them its units."""
    time = stored.variables[name]
    bounds = stored.variables.get(time.attrs.get("bounds"))
    if bounds is None or bounds.ndim != time.ndim + 1:
        return None
    ends = _values(bounds, bounds.dims).transpose(*time.dims, ...).values
    return ends if np.isfinite(ends).all() else None


def _values(stored: xr.Variable, dims: tuple[Hashable, ...]) -> xr.Variable:
    values, attrs = stored.values, _without_references(stored)
    if values.dtype.kind in "fiu":
        # A range outlives a change of the longitudes' convention, and would blank half of them.
        attrs = {key: value for key, value in attrs.items() if key not in VALID_RANGE}
        unpack = Unpacking(xr.Variable(stored.dims, values, attrs))
        return xr.Variable(dims, unpack(values), unpack.attrs)
    if values.dtype.kind == "S":
        if len(dims) < values.ndim:
            values = np.ascontiguousarray(values).view(f"S{values.shape[-1]}")[..., 0]
        values = np.char.strip(np.char.decode(values, "utf-8", "replace"))
    return xr.Variable(dims, values, {k: v for k, v in attrs.items() if k not in ("_Encoding", "_FillValue")})


def _named(variable: xr.Variable, key: str) -> list[str]:
    """In "area: cell_area" the first word is a role, but in a grid mapping it is a variable."""
    words = str(variable.attrs.get(key, "")).split()
    return [word.rstrip(":") for word in words if key == "grid_mapping" or not word.endswith(":")]


def _without_references(variable: xr.Variable) -> dict[Hashable, object]:
    return {key: value for key, value in variable.attrs.items() if key not in _REFERENCES}


def _is_place(name: Hashable, variable: xr.Variable) -> bool:
    return variable.ndim <= 2 and role_of(name, variable.attrs) in ("latitude", "longitude")

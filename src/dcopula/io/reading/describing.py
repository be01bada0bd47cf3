"""Tells a file's data from the variables that describe it, and gives a variable its coordinates."""

import re
import warnings
from collections.abc import Hashable

import numpy as np
import xarray as xr
from cf_xarray import CFAccessor

from dcopula._labels.date_forms import is_named_time, part_in, spells_dates
from dcopula._labels.places import PLACES, in_degrees, place_names, places_of, role_of
from dcopula.io.reading.dates import counts_time
from dcopula.io.reading.unpacking import UNWRITTEN, VALID_RANGE, Unpacking

#: The attributes by which CF's variables name others.
_REFERENCES = ("coordinates", "bounds", "climatology", "grid_mapping", "cell_measures", "formula_terms")
_BOUNDS = re.compile(r"_?(bnds?|bounds?)$")


def data_names(stored: xr.Dataset) -> list[str]:
    """The arrays of numbers that describe no other variable."""
    named = set(str(stored.attrs.get("coordinates", "")).split())
    for name, variable in stored.variables.items():
        for key in _REFERENCES:
            named |= set(str(variable.attrs.get(key, "")).replace(":", " ").split()) - {name}
    return [
        str(name)
        for name, variable in stored.variables.items()
        if variable.ndim
        and variable.dtype.kind in "fiub"
        and name not in {*named, *stored.dims}
        and not _BOUNDS.search(str(name))
        and not _is_place(name, variable)
        and not _may_date(name, variable)
    ]


def associated(stored: xr.Dataset, name: Hashable) -> dict[str, list[Hashable]]:
    """The variables that one names, by the attribute that names them."""
    with warnings.catch_warnings(action="ignore"):  # of those that are in other files
        # As `stored.cf` it would be cached in a cycle, which keeps the file open.
        named = CFAccessor(stored).get_associated_variable_names(name, error=False)
    return {key: [each for each in names if each in stored.variables] for key, names in named.items()}


def coordinates_of(stored: xr.Dataset, name: str) -> dict[Hashable, xr.Variable]:
    """Read and unpacked. Their dates are still as they were stored."""
    data, others = stored.variables[name], associated(stored, name)
    own = {*others["coordinates"], *others["grid_mapping"]}
    # On a staggered grid, the places that a variable does not name are those of other variables.
    placed = {role_of(key, stored.variables[key].attrs) for key in own} & set(PLACES)
    of_file = str(stored.attrs.get("coordinates", "")).split()
    areas = re.findall(r"area:\s*(\S+)", str(data.attrs.get("cell_measures")))
    coords = {}
    for key, variable in stored.variables.items():
        # Text is stored as characters along one more dimension.
        dims = variable.dims[:-1] if variable.dtype == "S1" else variable.dims
        if key == name or not set(dims) <= set(data.dims):
            continue
        if _is_place(key, variable):
            wanted = key in own or key in data.dims or role_of(key, variable.attrs) not in placed
        else:
            is_named = key in {*own, *data.dims, *of_file, *areas} or "cf_role" in variable.attrs
            wanted = is_named or (len(dims) <= 1 and _may_date(key, variable))
        if wanted:
            coords[key] = read_whole(variable, dims)
    for key in coords.keys() & areas:
        coords[key].attrs["standard_name"] = "cell_area"
    return coords


def labelled(
    data: xr.Variable, coords: dict[Hashable, xr.Variable], name: str, time: Hashable | None
) -> xr.DataArray:
    """The variable, still packed and unread, with its places in degrees and free of `time`.

    It has no indexes yet: those of hundreds of files are slow to make, and joining makes new ones.
    """
    data = data.copy(deep=False)
    data.attrs = _without_references(data)
    for key, coord in coords.items():
        if coord.ndim > 1 and time in coord.dims and _lies_on_the_map(key, coord):
            coords[key] = coord.isel({time: 0})
            if not _stays(in_degrees(coord, key), time):
                raise ValueError(f"{key} changes with time, so its cells are no fixed places. Regrid first.")
    array = xr.DataArray(data, xr.Coordinates(coords, indexes={}), name=name)
    places = zip(place_names(array), places_of(array), strict=True)
    if changed := {key: place for key, place in places if place is not array.coords.variables[key]}:
        array = array.assign_coords(changed)
    array.encoding = data.encoding
    if array.ndim <= 3 and not coords and all(str(dim).startswith("phony_dim_") for dim in array.dims):
        # .npy and plain HDF5 name no axes.
        axes = dict(zip(array.dims, "xyz", strict=False))
        chunks = {axes[dim]: size for dim, size in data.encoding.get("preferred_chunks", {}).items()}
        array = array.rename(axes)
        array.encoding = {"preferred_chunks": chunks}
    return array


def indexed(array: xr.DataArray) -> xr.DataArray:
    """With an index for each dimension that has labels."""
    bare = [dim for dim in array.dims if dim in array.coords and dim not in array.xindexes]
    return array.assign_coords({dim: array.coords.variables[dim] for dim in bare})


def read_whole(stored: xr.Variable, dims: tuple[Hashable, ...]) -> xr.Variable:
    """Unpacked numbers, or text."""
    values, attrs = stored.values, _without_references(stored)
    if values.dtype.kind in "fiu":
        # A range outlives a change of the longitudes' convention, and would blank half of them.
        attrs = {key: value for key, value in attrs.items() if key not in VALID_RANGE}
        unwritten = {key: fill for key, fill in stored.encoding.items() if key == UNWRITTEN}
        unpack = Unpacking(xr.Variable(stored.dims, values, attrs, unwritten))
        unpacked = unpack(values)
        is_whole = values.dtype.kind != "f" and not (unpack.is_packed or np.isnan(unpacked).any())
        return xr.Variable(dims, values if is_whole else unpacked, unpack.attrs)
    if values.dtype.kind == "S":
        if len(dims) < values.ndim:
            values = np.ascontiguousarray(values).view(f"S{values.shape[-1]}")[..., 0]
        values = np.char.strip(np.char.decode(values, "utf-8", "replace"))
    return xr.Variable(dims, values, {k: v for k, v in attrs.items() if k not in ("_Encoding", "_FillValue")})


def _without_references(variable: xr.Variable) -> dict[Hashable, object]:
    return {key: value for key, value in variable.attrs.items() if key not in _REFERENCES}


def _is_place(name: Hashable, variable: xr.Variable) -> bool:
    in_space = [dim for dim in variable.dims if not is_named_time(dim, {})]
    return len(in_space) <= 2 and role_of(name, variable.attrs) in PLACES


def _lies_on_the_map(name: Hashable, coord: xr.Variable) -> bool:
    return role_of(name, coord.attrs) in PLACES or coord.attrs.get("standard_name") == "cell_area"


def _stays(coord: xr.Variable, time: Hashable) -> bool:
    """To some 100 m, as the fixes of a station that does not move do."""
    steps = coord.transpose(time, ...).values
    return np.allclose(steps, steps[0], rtol=1e-6, atol=1e-3, equal_nan=True)


def _may_date(name: Hashable, variable: xr.Variable) -> bool:
    """Whether it has a date for each step, or a part of one."""
    if variable.dtype.kind not in "fiu":
        return is_named_time(name, variable.attrs)
    if variable.ndim > 1:
        return False
    if counts_time(variable):
        return True
    spelled = variable.ndim and is_named_time(name, variable.attrs) and spells_dates(name, variable)
    return bool(spelled) or (variable.ndim == 1 and bool(part_in(name, variable)))

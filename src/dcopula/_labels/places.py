"""Which coordinates say where a cell lies and how large it is."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from cf_xarray import CFAccessor
from cf_xarray.criteria import coordinate_criteria

PLACES = ("latitude", "longitude")

#: For coordinates that have none of CF's marks.
_NAMES = {
    "latitude": re.compile(r"lats?|latitude|nav_lat\w*|xlat(_[muv])?|lat(cell|edge|vertex)"),
    "longitude": re.compile(r"lons?|long|longitude|nav_lon\w*|xlong(_[muv])?|lon(cell|edge|vertex)"),
    "level": re.compile(r"p?lev|level|pressure(_level)?|isobaricinhpa"),
}
_MARKS = {
    place: {
        key: {mark.lower() for mark in coordinate_criteria[place][key]}
        for key in ("standard_name", "units", "_CoordinateAxisType")
    }
    for place in PLACES
}
#: Ocean models put one of these in both coordinates where no processor had the cell.
_NOWHERE = (-1.0, 0.0)


def role(array: xr.DataArray | xr.Dataset, name: Hashable) -> str | None:
    """Whether a dimension or coordinate is a latitude, a longitude or a level, by CF's marks or its name."""
    return role_of(name, array.coords.variables[name].attrs if name in array.coords else {})


def role_of(name: Hashable, attrs: Mapping[Any, Any]) -> str | None:
    if attrs.get("standard_name") in ("grid_latitude", "grid_longitude"):  # about a rotated pole
        return None
    for place, marks in _MARKS.items():
        if any(key in attrs and str(attrs[key]).lower() in words for key, words in marks.items()):
            return place
    return next((found for found, names in _NAMES.items() if names.fullmatch(str(name).lower())), None)


def place_names(array: xr.DataArray) -> list[Hashable]:
    """The latitude and the longitude of the cells, or neither.

    Of several, those win that the variable names as its own, and then those with the most dimensions,
    as the true ones of a rotated grid have.
    """
    own = str(array.attrs.get("coordinates", array.encoding.get("coordinates"))).split()
    coords = array.coords.variables
    names = [name for name in coords if coords[name].ndim]
    names.sort(key=lambda name: (name not in own, -coords[name].ndim))
    found = [next((name for name in names if role(array, name) == place), None) for place in PLACES]
    return [] if None in found else found


def places_of(array: xr.DataArray, time: Hashable = None) -> list[xr.Variable]:
    """Those two in degrees, and NaN where a cell has no place. They lose any dimension `time`."""
    coords = {name: array.coords.variables[name] for name in place_names(array)}
    found = [
        in_degrees(own.isel({time: 0}) if time in own.dims else own, name) for name, own in coords.items()
    ]
    if not found or found[0].ndim < 2 or found[0].sizes != found[1].sizes:
        return found
    lat, lon = found[0].values, found[1].transpose(*found[0].dims).values
    nowhere = (np.abs(lat) > 90.001) | (np.abs(lon) > 1e4)
    for mark in _NOWHERE:
        marked = (lat == mark) & (lon == mark)
        nowhere |= marked & (marked.sum() > 1)
    if not nowhere.any():
        return found
    return [
        xr.Variable(found[0].dims, np.where(nowhere, np.nan, values), each.attrs)
        for each, values in zip(found, (lat, lon), strict=True)
    ]


def in_degrees(coord: xr.Variable, name: Hashable = None) -> xr.Variable:
    usual = "radians" if str(name).endswith(("Cell", "Edge", "Vertex")) else "degrees"  # MPAS's
    if not str(coord.attrs.get("units", usual)).lower().startswith("rad"):
        return coord
    way = "north" if role_of(None, coord.attrs) == "latitude" else "east"
    units = f"degrees_{way}" if role_of(None, coord.attrs) else "degrees"
    return xr.Variable(coord.dims, np.degrees(coord.values), coord.attrs | {"units": units})


def area_name(array: xr.DataArray) -> Hashable | None:
    """The coordinate that holds the cells' areas, by its standard name or the variable's `cell_measures`."""
    coords = array.coords.variables
    found = [name for name in coords if coords[name].attrs.get("standard_name") == "cell_area"]
    if not found and "cell_measures" in array.attrs | array.encoding:
        found = CFAccessor(array).cell_measures.get("area", [])
    return next((name for name in found if coords[name].ndim), None)

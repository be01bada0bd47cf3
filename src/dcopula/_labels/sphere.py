"""Where a grid's cells lie on the Earth, and how large they are."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.calendars import date_dims
from dcopula._labels.places import area_name, in_degrees, places_of, role

EARTH_RADIUS = 6371.0  # km
_SQUARE_KM = {"m2": 1e-6, "meter2": 1e-6, "cm2": 1e-10, "centimeter2": 1e-10, "km2": 1.0, "kilometer2": 1.0}
_SQUARE_KM |= dict.fromkeys(("sr", "steradian", "radian2", "rad2"), EARTH_RADIUS**2)


class Sphere(NamedTuple):
    """A regular or curvilinear grid. Its rows and columns are in the order in which they touch."""

    #: The positions along the two dimensions that give that order.
    order: dict[Hashable, np.ndarray]
    area: np.ndarray  # km²
    vectors: np.ndarray  # (3, row, column)
    #: Whether the last column touches the first.
    wraps: bool
    #: Longitudes are reported from here eastward, as the grid has them.
    west: float


def sphere_of(array: xr.DataArray) -> Sphere | None:
    """None unless latitude and longitude span two dimensions, as they do not for stations."""
    places = places_of(array, next(iter(date_dims(array)), None))
    if len({dim for place in places for dim in place.dims}) != 2:
        return None
    lat, lon = map(xr.DataArray, places)
    west = min(float(lon.min()), 0.0) if float(lon.max()) <= 360 else float(lon.min())
    if lat.ndim == lon.ndim == 1:
        order = {lat.dims[0]: np.argsort(lat.values), lon.dims[0]: _eastward(lon.values)}
        north = np.radians(lat.isel(order, missing_dims="ignore").values, dtype=float)
        east = np.unwrap(np.radians(lon.isel(order, missing_dims="ignore").values, dtype=float))
        bands, widths = _bands(north), np.diff(_edges(east))
        area, vectors = np.outer(bands, widths), _unit_vectors(north[:, None], east)
    else:
        lat, lon = xr.broadcast(lat, lon)
        order = {dim: np.arange(size) for dim, size in lat.sizes.items()}
        vectors = _unit_vectors(*np.radians([lat.values, lon.transpose(*lat.dims).values], dtype=float))
        if min(lat.shape) < 2:
            return None
        area = np.linalg.norm(np.cross(_steps(vectors, 1), _steps(vectors, 2), axis=0), axis=0)
    if (given := _given_areas(array)) is not None and set(given.dims) == set(order):
        area = given.isel(order).transpose(*order).values
    if not np.isfinite(area).any():
        return None
    seam, inner = (np.linalg.norm(vectors[..., 0] - vectors[..., k], axis=0) for k in (-1, 1))
    known = np.isfinite(seam + inner)
    wraps = bool(area.shape[1] > 2 and known.any() and np.median(seam[known]) < 1.4 * np.median(inner[known]))
    return Sphere(
        order,
        np.nan_to_num(area) * EARTH_RADIUS**2,
        np.nan_to_num(vectors),
        wraps,
        -180.0 if west < 0 else west,
    )


def meridian_of(array: xr.DataArray) -> xr.Variable | None:
    """The relative areas of cells that form no grid: the input's own, or those along one meridian."""
    if (given := _given_areas(array)) is not None:
        return given.fillna(0.0)
    for dim in (dim for dim in array.indexes if role(array, dim) == "latitude" and array.sizes[dim] > 1):
        north = np.radians(in_degrees(array[dim].variable).values, dtype=float)
        return xr.Variable([dim], _bands(np.sort(north))[np.argsort(np.argsort(north))])
    return None


def _given_areas(array: xr.DataArray) -> xr.Variable | None:
    """On the unit sphere. Areas in units that are not known are left aside."""
    if (name := area_name(array)) is None:
        return None
    given = array.coords.variables[name]
    units = re.sub(r"[\s^*]|s(?=\W*2)", "", str(given.attrs.get("units")).lower().replace("metre", "meter"))
    if units not in _SQUARE_KM:
        return None
    return xr.Variable(given.dims, given.values.astype(float) * (_SQUARE_KM[units] / EARTH_RADIUS**2))


def _steps(vectors: np.ndarray, axis: int) -> np.ndarray:
    """The mean step to the neighbours on either side, or the one step where only one has a place."""
    before, after = np.diff(vectors, axis=axis, prepend=np.nan), np.diff(vectors, axis=axis, append=np.nan)
    return 0.5 * (np.where(np.isnan(before), after, before) + np.where(np.isnan(after), before, after))


def _bands(north: np.ndarray) -> np.ndarray:
    return np.diff(np.sin(_edges(north).clip(-np.pi / 2, np.pi / 2)))


def _eastward(lon: np.ndarray) -> np.ndarray:
    """The order from the widest gap round to it again."""
    order = np.argsort(lon % 360)
    return np.roll(
        order, -int(np.diff(lon[order] % 360, prepend=lon[order[-1]] % 360 - 360).round(3).argmax())
    )


def _edges(centres: np.ndarray) -> np.ndarray:
    """Halfway between the centres; NaN for a single one, whose width is unknown."""
    if len(centres) < 2:
        return np.full(2, np.nan)
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return 0.5 * (padded[1:] + padded[:-1])


def _unit_vectors(north: np.ndarray, east: np.ndarray) -> np.ndarray:
    return np.stack(
        np.broadcast_arrays(np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north))
    )

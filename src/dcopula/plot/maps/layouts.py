"""Where a map's cells lie: as a mesh with corners, or as points."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.places import places_of
from dcopula.plot.drawable import Labelled, cell_dims


class Layout(NamedTuple):
    #: The variable, in the order in which it is drawn, and the centres of its cells in that shape.
    array: xr.DataArray
    x: np.ndarray
    y: np.ndarray
    #: The x and the y of the corners of a mesh. Points have none.
    corners: tuple[np.ndarray, np.ndarray] | None
    #: Whether x and y are longitudes and latitudes.
    on_earth: bool


def map_dims(array: xr.DataArray) -> list[Hashable]:
    """Those that latitude and longitude span, or else the last two that are not of seasons."""
    if places_of(array):
        return cell_dims(array)
    return [dim for dim in array.dims if dim not in ("season", "month") and array.sizes[dim] > 1][-2:]


def thinned(given: Labelled, dims: list[Hashable], most: int) -> Labelled:
    """Every n-th row and column, which leaves about `most` cells at most."""
    stride = math.ceil((math.prod(given.sizes[dim] for dim in dims) / most) ** (1 / len(dims)))
    return given.isel(dict.fromkeys(dims, slice(None, None, stride)))


def layout_of(array: xr.DataArray, is_projected: bool) -> Layout:
    if not (places := places_of(array)):
        return _by_dimensions(array)
    lat, lon = places
    is_grid = array.ndim == 2 and min(array.shape) > 1
    if is_grid and lat.ndim == lon.ndim == 1:
        along = _in_one_piece(lon.values)
        rows, columns = np.argsort(lat.values), np.argsort(along)
        array = array.transpose(*lat.dims, *lon.dims)[rows, columns]
        return _rectangles(array, along[columns], lat.values[rows], on_earth=True)
    north, east = (each.set_dims(array.sizes).transpose(*array.dims).values for each in places)
    east, corners = _in_one_piece(east), None
    if is_grid and np.isfinite(east + north).all():
        if max(np.abs(np.diff(east, axis=axis)).max() for axis in (0, 1)) < 90:
            corners = _corners(east), _corners(north).clip(-90, 90)
        elif is_projected:  # on plain axes, cells around a pole would be smeared across the map
            corners = _corners_around_pole(east, north)
    return Layout(array, east, north, corners, on_earth=True)


def _by_dimensions(array: xr.DataArray) -> Layout:
    """For cells with no place on the Earth. Those along one dimension make a strip."""
    if array.ndim > 2:
        raise ValueError(f"A map has two dimensions, not {listing(array.dims)}. Select one value.")
    array = array.sortby([dim for dim in array.dims if array[dim].dtype.kind in "iuf"])
    centres = [
        array[dim].values if array[dim].dtype.kind in "iuf" else np.arange(size)
        for dim, size in array.sizes.items()
    ]
    return _rectangles(array, centres[-1], centres[0] if array.ndim == 2 else np.zeros(1), on_earth=False)


def _rectangles(array: xr.DataArray, x: np.ndarray, y: np.ndarray, on_earth: bool) -> Layout:
    across, up = _edges(x), _edges(y).clip(-90, 90) if on_earth else _edges(y)
    east, north = np.broadcast_arrays(x, y[:, None])
    return Layout(array, east, north, (across, up), on_earth)


def _edges(centres: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres[0] + np.array([-0.5, 0.5])
    padded = np.pad(centres.astype(float), 1, "reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def _corners(centres: np.ndarray) -> np.ndarray:
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:, 1:] + padded[1:, :-1] + padded[:-1, 1:] + padded[:-1, :-1]) / 4


def _corners_around_pole(east: np.ndarray, north: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Found in three dimensions, where longitudes have no jump."""
    lon, lat = np.radians(east), np.radians(north)
    x, y, z = map(_corners, (np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def _in_one_piece(lon: np.ndarray) -> np.ndarray:
    """Longitudes without the jump of a region that straddles their seam."""
    known = np.unique(lon[np.isfinite(lon)])
    if len(known) < 2 or (gaps := np.diff(known)).max() < 1.5 * max(360 - np.ptp(known), np.median(gaps)):
        return lon
    return np.where(lon > known[gaps.argmax()], lon - 360, lon)

"""Where a grid's cells lie on the Earth, and how large they are."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.grid_matching import role

EARTH_RADIUS = 6371.0  # km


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
    found = {role(array, name): array[name] for name in array.coords if array[name].ndim}
    lat, lon = found.get("latitude"), found.get("longitude")
    if lat is None or lon is None or len({*lat.dims, *lon.dims}) != 2:
        return None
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
        down, across = np.gradient(vectors, axis=(1, 2))
        area = np.linalg.norm(np.cross(down, across, axis=0), axis=0)
    if not np.isfinite(area).any():
        return None
    seam, inner = (np.nanmedian(np.linalg.norm(vectors[..., 0] - vectors[..., k], axis=0)) for k in (-1, 1))
    wraps = bool(area.shape[1] > 2 and seam < 1.4 * inner)
    return Sphere(
        order,
        np.nan_to_num(area) * EARTH_RADIUS**2,
        np.nan_to_num(vectors),
        wraps,
        -180.0 if west < 0 else west,
    )


def meridian_of(array: xr.DataArray) -> xr.Variable | None:
    """The relative areas of cells that have a dimension of latitudes, but share their longitude."""
    for dim in (dim for dim in array.indexes if role(array, dim) == "latitude" and array.sizes[dim] > 1):
        order = np.argsort(array[dim].values)
        return xr.Variable(
            [dim], _bands(np.radians(array[dim].values[order], dtype=float))[np.argsort(order)]
        )
    return None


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

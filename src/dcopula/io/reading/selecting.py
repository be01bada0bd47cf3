"""Finds the positions that a selection means: a label, the nearest place or a range."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import date_dims
from dcopula._labels.places import PLACES, role, role_of

Positions: TypeAlias = dict[Hashable, int | slice | np.ndarray]

_FLOAT32 = 2 * float(np.finfo(np.float32).eps)


def meant_by(array: xr.DataArray, key: Hashable) -> Hashable | None:
    """The dimension or coordinate that `key` means: "time", "lat", "lon" and "level" by their role."""
    if key in array.dims or (key in array.coords and array[key].ndim):
        return key
    if key == "time":
        found = date_dims(array)
    else:
        wanted = role_of(key, {})
        found = [name for name in array.coords if wanted and array[name].ndim and role(array, name) == wanted]
        found = [name for name in found if name in array.dims] or found
    return found[0] if len(found) == 1 else None


def positions_of(array: xr.DataArray, sel: Mapping[Hashable, Any]) -> Positions:
    """The positions by dimension. Numbers may be given as text."""
    positions: Positions = {}
    scattered = {}
    for key, wanted in sel.items():
        if (name := meant_by(array, key)) is None:
            raise ValueError(
                f"Cannot select along {key!r}: {array.name} has the dimensions {listing(array.dims)}."
            )
        coord = array[name]
        wanted = _as_numbers(key, wanted) if coord.dtype.kind in "fiu" else wanted
        if name not in array.dims and role(array, name) in PLACES:
            scattered[name] = wanted
        elif coord.ndim == 1 and coord.dims[0] not in positions:
            positions[coord.dims[0]] = _along(array, name, wanted)
        else:
            raise ValueError(f"Cannot select by {key!r}. Select once along each of: {listing(coord.dims)}.")
    places = _among_places(array, scattered) if scattered else {}
    if twice := places.keys() & positions.keys():
        raise ValueError(f"Select either along {listing(twice)} or by {listing(scattered)}, not both.")
    return {dim: compact(found) for dim, found in (positions | places).items()}


def stored_chunks(array: xr.DataArray, *selections: Positions) -> dict[Hashable, list[int]]:
    """The sizes of what the selections leave of each stored chunk; none if the data is contiguous."""
    chunks = {}
    for dim, size in (array.encoding.get("preferred_chunks") or {}).items():
        chunk = np.arange(array.sizes[dim]) // size
        for positions in selections:
            chunk = chunk[positions.get(dim, slice(None))]
        if np.ndim(chunk):
            chunks[dim] = np.diff(np.flatnonzero(np.diff(chunk, prepend=-1, append=-1))).tolist()
    return chunks


def _as_numbers(key: Hashable, wanted: Any) -> Any:
    if isinstance(wanted, slice):
        return slice(_as_numbers(key, wanted.start), _as_numbers(key, wanted.stop), wanted.step)
    try:
        return None if wanted is None else np.asarray(wanted, float)[()]
    except ValueError:
        raise ValueError(f"{key} takes a number or a range of numbers, not {wanted!r}.") from None


def _along(array: xr.DataArray, name: Hashable, wanted: Any) -> np.ndarray:
    labels, kind = array[name].values, role(array, name)
    if labels.dtype.kind not in "fiu":
        found = _by_label(labels, wanted)
    elif isinstance(wanted, slice):
        found = np.flatnonzero(_within(labels, wanted, kind == "longitude"))[:: wanted.step]
    else:
        each = [_nearest(labels, value, kind) for value in np.ravel(wanted)]
        found = np.empty(0) if None in each else np.reshape(np.array(each), np.shape(wanted))
    if not found.size:
        raise _nothing_at(array, {name: wanted})
    return found


def _by_label(labels: np.ndarray, wanted: Any) -> np.ndarray:
    """Dates and names, as xarray selects them."""
    places = xr.DataArray(np.arange(len(labels)), {"label": labels}, ("label",))
    if labels.dtype.kind == "M" or hasattr(labels[0], "calendar"):
        # pandas would take the year 1981 for a position.
        if isinstance(wanted, slice):
            wanted = slice(_as_year(wanted.start), _as_year(wanted.stop), wanted.step)
        wanted = _as_year(wanted)
    try:
        return places.sel(label=getattr(wanted, "values", wanted)).values
    except (KeyError, TypeError, ValueError):
        return np.empty(0)


def _as_year(label: Any) -> Any:
    return f"{label:04}" if isinstance(label, int | np.integer) else label


def _within(labels: np.ndarray, span: slice, circular: bool) -> np.ndarray:
    """A range means the same cells whichever way the axis runs, but longitudes go east from its start."""
    labels, slack = labels.astype(float), _slack(labels, circular)
    low, high = -np.inf if span.start is None else span.start, np.inf if span.stop is None else span.stop
    if circular and np.isfinite(high - low):
        if low > high and labels.ndim == 1 and len(labels) > 1 and (np.diff(labels) < 0).all():
            low, high = high, low
        width = high - low if high >= low else (high - low) % 360
        return (labels - low + slack) % 360 <= width + 2 * slack
    return (labels >= min(low, high) - slack) & (labels <= max(low, high) + slack)


def _slack(labels: np.ndarray, circular: bool) -> np.ndarray | float:
    """How far float32 may have moved each label."""
    return _FLOAT32 * (360.0 if circular else np.abs(labels) * (labels.dtype.kind == "f"))


def _nearest(labels: np.ndarray, value: float, kind: str | None) -> int | None:
    """A place may lie up to a cell from the label. Anything else, such as a level, must be there."""

    def offsets(origin: float) -> np.ndarray:
        plain = labels.astype(float) - origin
        return (plain + 180) % 360 - 180 if kind == "longitude" else plain

    # Halfway between two cells the northern or eastern one wins, in any order and precision of the labels.
    best = int(np.abs(offsets(value + 1e-4 * (kind in PLACES))).argmin())
    reach = np.max(_slack(labels[best], kind == "longitude"))
    if kind in PLACES and len(labels) > 1:
        reach = np.partition(np.abs(offsets(labels[best])), 1)[1] or np.abs(np.diff(labels)).min()
    return best if abs(offsets(value)[best]) <= reach else None


def _among_places(array: xr.DataArray, wanted: dict[Hashable, Any]) -> dict[Hashable, np.ndarray]:
    """Of stations or a curvilinear grid: the nearest one, or the rows and columns that touch a box."""
    coords = dict(zip(wanted, xr.broadcast(*(array[name] for name in wanted)), strict=True))
    dims = next(iter(coords.values())).dims
    if all(isinstance(span, slice) for span in wanted.values()):
        inside = [_within(coords[n].values, wanted[n], role(array, n) == "longitude") for n in wanted]
        found = np.nonzero(np.logical_and.reduce(inside))
        if not found[0].size:
            raise _nothing_at(array, wanted)
        return {dim: np.unique(along) for dim, along in zip(dims, found, strict=True)}
    if len(wanted) != 2 or not all(isinstance(value, float) for value in wanted.values()):
        raise ValueError(
            f"The places of {array.name} lie along {listing(dims)}. "
            "Give one latitude and one longitude, or ranges of them."
        )
    north, east = sorted(wanted, key=lambda name: str(role(array, name)))
    lat, lon = coords[north].values, coords[east].values
    distance = _haversine(lat, lon, wanted[north], wanted[east])
    best = np.unravel_index(distance.argmin(), distance.shape)
    around = tuple(slice(max(k - 1, 0), k + 2) for k in best)
    neighbours = _haversine(lat[around], lon[around], lat[best], lon[best])
    reach = neighbours[np.isfinite(neighbours)].max(initial=0) if len(dims) > 1 else 1.0
    if not (distance[best] <= reach and abs(wanted[north]) <= 90):
        raise _nothing_at(array, wanted)
    return dict(zip(dims, map(np.asarray, best), strict=True))


def _haversine(lat: np.ndarray, lon: np.ndarray, north: float, east: float) -> np.ndarray:
    """It grows with the distance on the sphere, from 0 to 1; infinite where there is no place."""
    across = np.cos(np.radians(lat)) * np.cos(np.radians(north)) * np.sin(np.radians(lon - east) / 2) ** 2
    return np.nan_to_num(np.sin(np.radians(lat - north) / 2) ** 2 + across, nan=np.inf)


def compact(found: Any) -> int | slice | np.ndarray:
    if found.ndim == 0:
        return int(found)
    return slice(int(found[0]), int(found[-1]) + 1) if (np.diff(found) == 1).all() else found


def _nothing_at(array: xr.DataArray, wanted: dict[Hashable, Any]) -> ValueError:
    asked, held = [], []
    for name, value in wanted.items():
        ends = [value.start, value.stop] if isinstance(value, slice) else [value]
        shown = ("" if end is None else f"{end:g}" if isinstance(end, float) else str(end) for end in ends)
        asked.append(f"{name}={':'.join(shown)}")
        labels = array[name].values.ravel() if name in array.dims else np.unique(array[name])
        labels = labels.astype("datetime64[m]") if labels.dtype.kind == "M" else labels
        few = len(labels) <= 20
        span = listing(labels) if few else f"{len(labels):,} values from {labels[0]!s} to {labels[-1]!s}"
        held.append(f"Its {name} holds: {span}.")
    return ValueError(f"{array.name} has nothing at {listing(asked)}. {' '.join(held)}")

"""Puts the steps of one file or many in the order of their dates, each once."""

from collections.abc import Hashable, Mapping

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import Timeline
from dcopula._labels.grid_matching import on_grid_of, take
from dcopula._labels.places import role
from dcopula.io.reading.describing import indexed


def in_order(stamps: xr.DataArray, files: list[str], origin: np.ndarray | None = None) -> np.ndarray:
    """The positions that sort the steps. `origin` says which of the `files` each is from."""
    order = np.argsort(stamps.values, kind="stable")
    ordered = stamps.values[order]
    repeated = ordered[1:] == ordered[:-1]
    if origin is not None and len(order) > 1:
        # Two files may stamp the same month differently.
        time = Timeline(stamps)
        if time.step > 0:
            repeated |= (np.diff(time.periods(like=time)[order]) == 0) & (np.diff(origin[order]) != 0)
    if repeated.any():
        time, first = Timeline(stamps), repeated.argmax()
        labels = list(dict.fromkeys(map(time.label, order[1:][repeated])))
        more = f" and {len(labels) - 3:,} more" if len(labels) > 3 else ""
        holders = files if origin is None else [files[k] for k in dict.fromkeys(origin[order[first:][:2]])]
        raise ValueError(
            f"Steps are repeated in {' and '.join(holders)}: {listing(labels[:3])}{more}. Keep one of each."
        )
    return order


def lone_station(coords: Mapping[Hashable, xr.Variable]) -> object:
    """The label of the one station that a file names, or None."""
    for name, coord in coords.items():
        if not coord.ndim and (name == "station" or coord.attrs.get("cf_role") == "timeseries_id"):
            return coord.values.item()
    return None


def require_one_station(stations: list[object], files: list[str]) -> None:
    """Files that each name their lone station must not be spliced into one series."""
    found = {station: file for station, file in zip(stations, files, strict=True) if station is not None}
    if len(found) > 1:
        shown = listing(f"{station} in {file}" for station, file in found.items())
        raise ValueError(
            f"The files are of different stations: {shown}. Open each by itself, and join them with "
            'xarray.concat(series, "station", join="outer").'
        )


def joined(parts: list[xr.DataArray], files: list[str], dim: Hashable) -> xr.DataArray:
    """The files' arrays along the time `dim`, on the first one's grid."""
    first = parts[0]
    parts = [_like(first, part, dim, (files[0], file)) for part, file in zip(parts, files, strict=True)]
    ranked = sorted(range(len(parts)), key=lambda k: parts[k].coords.variables[dim].values[0])
    parts, files = [parts[k] for k in ranked], [files[k] for k in ranked]

    labels = [part.coords.variables for part in parts]
    coords = {}
    for name, coord in labels[0].items():
        if dim not in coord.dims:
            coords[name] = coord
        elif all(name in own and own[name].dims == coord.dims for own in labels):
            values = np.concatenate([own[name].values for own in labels], coord.dims.index(dim))
            coords[name] = xr.Variable(coord.dims, values, coord.attrs)
    array = xr.DataArray(xr.Variable.concat([part.variable for part in parts], dim), coords, name=first.name)
    origin = np.repeat(np.arange(len(parts)), [part.sizes[dim] for part in parts])
    return take(array, {dim: in_order(array[dim], files, origin)})


def _like(first: xr.DataArray, part: xr.DataArray, dim: Hashable, files: tuple[str, str]) -> xr.DataArray:
    ours, theirs = first.coords.variables, part.coords.variables
    kinds = [(each.name, each.attrs.get("units"), sorted(map(str, each.dims))) for each in (first, part)]
    if kinds[0] != kinds[1]:
        raise ValueError(
            f"{' and '.join(files)} differ in variable, units or dimensions: {kinds[0]}, {kinds[1]}."
        )
    changed = [
        name
        for name, coord in ours.items()
        if dim not in coord.dims and not (name in theirs and coord.equals(theirs[name]))
    ]
    for name in changed:
        single = name in theirs and ours[name].size == theirs[name].size == 1 and role(first, name)
        if single and not np.allclose(ours[name].values, theirs[name].values):
            raise ValueError(
                f"{files[0]} is at {name}={ours[name].item()} and {files[1]} at {theirs[name].item()}. "
                "Name the files of one place and level."
            )
    if changed or any(first.sizes[other] != part.sizes[other] for other in first.dims if other != dim):
        part = on_grid_of(indexed(first.isel({dim: 0}, drop=True)), indexed(part), files)
    return part if part.dims == first.dims else part.transpose(*first.dims)

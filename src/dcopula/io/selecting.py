"""Selects from a stored variable before any of it is read."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from dcopula.labels.arguments import listing


def select(
    array: xr.DataArray, sel: Mapping[Hashable, Any]
) -> tuple[xr.DataArray, dict[Hashable, list[int]]]:
    """The selection, and the sizes of the parts of stored chunks in it; none if the data is contiguous."""
    stored = array.encoding.get("preferred_chunks") or {}
    positions = {dim: _positions(array, dim, wanted) for dim, wanted in sel.items()}
    chunks = {}
    for dim, size in stored.items():
        chunk = (np.arange(array.sizes[dim]) // size)[positions.get(dim, slice(None))]
        if np.ndim(chunk):
            chunks[dim] = np.diff(np.flatnonzero(np.diff(chunk, prepend=-1, append=-1))).tolist()
    return array.isel(positions), chunks


def _positions(array: xr.DataArray, dim: Hashable, wanted: Any) -> int | slice | np.ndarray:
    if dim not in array.dims:
        raise ValueError(
            f"Cannot select along {dim!r}: {array.name} has the dimensions {listing(array.dims)}."
        )
    labels = array[dim].values
    places = xr.DataArray(np.arange(len(labels)), {dim: labels}, (dim,))
    if isinstance(wanted, slice) and wanted.step is None and None not in (wanted.start, wanted.stop):
        # A range means the same cells whichever way the axis runs.
        ends = sorted([wanted.start, wanted.stop], reverse=bool(labels[0] > labels[-1]))
        wanted = slice(*ends)
    try:
        found = places.sel({dim: wanted}).values
    except (KeyError, TypeError, ValueError):
        found = np.empty(0)
    if not found.size:
        shown = (
            listing(labels)
            if len(labels) <= 20
            else f"{len(labels):,} values from {labels[0]!s} to {labels[-1]!s}"
        )
        raise ValueError(f"{array.name} has nothing at {dim}={wanted}. Its {dim} holds: {shown}.")
    if found.ndim == 0:
        return int(found)
    return slice(found[0], found[-1] + 1) if (np.diff(found) == 1).all() else found

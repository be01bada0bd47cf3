"""Stacks files without dates, such as the boxes of a suite of simulations, along a new dimension."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.grid_matching import on_grid_of
from dcopula._labels.lattice import ORIGIN, SUITE, require_same_units
from dcopula.io.reading.selecting import positions_of


def stacked(
    files: list[str], read: Callable[[int, Mapping[Hashable, Any]], xr.DataArray], sel: Mapping[Hashable, Any]
) -> xr.DataArray:
    """The `files` along `box`, in their order. `read` gives the array of one by its place, with a selection.

    Single labels and attributes that differ between the files, such as a redshift, become coordinates.
    """
    if len(set(files)) < len(files):
        raise ValueError(f"The path names {max(files, key=files.count)} twice. Name each file once.")
    in_space = {key: label for key, label in sel.items() if key != SUITE}
    boxes = [read(k, in_space) for k in range(len(files))]
    first = boxes[0]
    if SUITE in first.dims or SUITE in first.coords:
        raise ValueError(f"Files without dates are stacked along {SUITE}, but {files[0]} has that already.")
    for box, file in zip(boxes, files, strict=True):
        _require_alike(first, box, (files[0], file))
    require_same_units(boxes, files, first.dims)
    coords = {name: coord.variable for name, coord in first.coords.items() if coord.ndim}
    coords |= _single_labels(boxes)
    coords[SUITE] = xr.Variable(SUITE, _shortened(files), {"long_name": "file of the box"})
    attrs, varying = _split_attributes(boxes)

    maps = list(map(_without_scalars, boxes))
    matched = [
        on_grid_of(maps[0], each, (files[0], file)).transpose(*first.dims).data
        for each, file in zip(maps, files, strict=True)
    ]
    coords = {name: coord for name, coord in varying.items() if name not in first.dims} | coords
    suite = xr.DataArray(np.stack(matched), coords, (SUITE, *first.dims), first.name, attrs)
    return suite.isel(positions_of(suite, {SUITE: sel[SUITE]})) if SUITE in sel else suite


def _require_alike(first: xr.DataArray, other: xr.DataArray, files: tuple[str, str]) -> None:
    def described(box: xr.DataArray) -> str:
        sizes = listing(f"{size:,} {dim}" for dim, size in sorted(box.sizes.items()))
        return f"{box.name} on {sizes}" + (f" in {box.attrs['units']}" if "units" in box.attrs else "")

    if described(first) != described(other):
        raise ValueError(
            f"Files without dates are stacked along {SUITE}, but {files[0]} has {described(first)}, and "
            f"{files[1]} has {described(other)}. Name files of one variable on one grid."
        )


def _without_scalars(box: xr.DataArray) -> xr.DataArray:
    return box.drop_vars([name for name, coord in box.coords.items() if not coord.ndim])


def _single_labels(boxes: list[xr.DataArray]) -> dict[Hashable, xr.Variable]:
    labels = {}
    for name, coord in boxes[0].coords.variables.items():
        if all(name in box.coords and not box[name].ndim for box in boxes):
            each = [box[name].variable for box in boxes]
            labels[name] = coord if all(map(coord.equals, each)) else xr.Variable.concat(each, SUITE)
    return labels


def _split_attributes(boxes: list[xr.DataArray]) -> tuple[dict[Hashable, Any], dict[Hashable, xr.Variable]]:
    """The attributes that all boxes share, and the numbers and origins that differ. Others are dropped."""
    shared, varying = {}, {}
    for key in dict.fromkeys(key for box in boxes for key in box.attrs):
        each = [box.attrs.get(key, ()) for box in boxes]
        if all(np.array_equal(each[0], own) for own in each):
            shared[key] = each[0]
        elif all(isinstance(own, int | float | np.number) for own in each):
            varying[key] = xr.Variable(SUITE, each)
        elif key in ORIGIN:
            varying[key] = xr.Variable(SUITE, [str(box.attrs.get(key, "")) for box in boxes])
    return shared, varying


def _shortened(files: list[str]) -> list[str]:
    """Without the folders that all are in."""
    paths = [file.split("/") for file in files]
    shared = next(k for k, names in enumerate(zip(*paths, strict=False)) if len(set(names)) > 1)
    return ["/".join(path[shared:]) for path in paths]

"""A page's maps, and its table of statuses: what all pages about cells have."""

import gc
from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any

import xarray as xr

from dcopula.plot.drawable import classes_of
from dcopula.plot.maps import mapping
from dcopula.plot.maps.colouring import scale_of
from dcopula.plot.maps.layouts import map_dims, thinned
from dcopula.plot.report.parts import Picture, Table, picture, place
from dcopula.series.dependence.year_parts import SEPARATE
from dcopula.series.series_variables import ON_MARKS

#: A map on the page has fewer pixels than this, and drawing takes over 100 bytes a cell.
MOST_CELLS = 300_000
_MOST_MAPS = 12
#: A map of fewer cells takes too little memory to be worth a search for garbage.
_FEW_CELLS = 10_000


def map_picture(caption: str, array: xr.DataArray, **keywords: Any) -> Picture | str:
    small = partial(thinned, dims=map_dims(array), most=MOST_CELLS)
    if "stipple" in keywords:
        keywords["stipple"] = small(keywords["stipple"])
    drawn = picture(caption, partial(mapping.map, **keywords), small(array))
    if array.size > _FEW_CELLS:
        gc.collect()  # a figure is a cycle, so it would stay with all its cells
    return drawn


def maps_along(caption: str, array: xr.DataArray, dim: Hashable) -> Iterator[Picture | str]:
    """One for each value of `dim`, on one scale, so that they compare."""
    if array.sizes[dim] > _MOST_MAPS:
        yield f"{array.name} is shown at the first {_MOST_MAPS} of its {array.sizes[dim]:,} values of {dim}."
    array = thinned(
        array.isel({dim: slice(_MOST_MAPS)}), map_dims(array.isel({dim: 0})), MOST_CELLS
    ).compute()
    scale: dict[str, Any] = {}
    if array.notnull().any() and not classes_of(array):
        scale = {"norm": (shared := scale_of(array, {})).norm, "cmap": shared.cmap}
    for k in range(array.sizes[dim]):
        yield map_picture(f"{caption}, {place(array, {dim: k})}.", array.isel({dim: k}), **scale)


def statuses(result: xr.Dataset) -> list[str | Table]:
    totals = {name: (result.status == code).sum() for code, name in classes_of(result.status).items()}
    found = {str(name): int(count) for name, count in xr.Dataset(totals).compute().items()}
    rows = [[name, f"{n:,}", f"{n / result.status.size:.1%}"] for name, n in found.items() if n]
    what = "fits" if result.attrs.get("per") in SEPARATE else "cells"
    if any(dim not in (*map_dims(result.status), *SEPARATE) for dim in result.status.dims):
        what = "answers" if "family" not in result else "fits"
    return [Table(["status", what, "share"], rows), *[ON_MARKS] * bool(found.get("undeclared_missing"))]

"""Thresholds on an index: checked, and put on its steps and its grid."""

import numbers
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array, listing
from dcopula._labels.calendars import date_dims, holds_dates
from dcopula._labels.grid_matching import on_grid_of, require_same_point, take
from dcopula._labels.time_matching import match_times
from dcopula._labels.units import same_units

#: A number, or one for each cell or step.
Level: TypeAlias = float | xr.DataArray


def level_on(index: xr.DataArray, time: Hashable, name: str, given: Any) -> xr.DataArray:
    """The argument `name`, in the index's units and along some of its dimensions."""
    if not isinstance(given, xr.DataArray):
        given = given.item() if isinstance(given, np.ndarray) and not given.ndim else given
        if isinstance(given, bool) or not isinstance(given, numbers.Real) or not np.isfinite(float(given)):
            raise ValueError(f"{name} must be a finite number or a DataArray, not {given!r}.")
        return xr.DataArray(float(given))
    level = as_array(name, given)
    ours, theirs = index.attrs.get("units"), level.attrs.get("units")
    if ours and theirs and not same_units(str(ours), str(theirs)):
        raise ValueError(f"{name} has the units {theirs}, but the index has {ours}. Convert one of them.")
    dated = holds_dates(index, time) and len(date_dims(level)) == 1
    if dated:
        level = _on_steps_of(index, time, name, level)
    require_same_point([index], level, ("index", name))
    level = on_grid_of(index, level, ("index", name), skip=time if dated else None)
    if extra := [dim for dim in level.dims if dim not in index.dims and level.sizes[dim] > 1]:
        raise ValueError(
            f"{name} has the dimension {listing(extra)}, which the index lacks. Select one value, or give a "
            f"seasonal threshold the index's dates, as in {name}.sel(month=index[{time!r}].dt.month)."
        )
    # Its own labels, such as the quantile that it is, do not describe the result.
    return level.squeeze([dim for dim in level.dims if dim not in index.dims]).reset_coords(drop=True)


def recorded(given: Level) -> float | str:
    """How a result records a threshold."""
    return (
        "an array"
        if isinstance(given, xr.DataArray) and (given.ndim or given.chunks is not None)
        else float(given)
    )


def _on_steps_of(index: xr.DataArray, time: Hashable, name: str, level: xr.DataArray) -> xr.DataArray:
    if (own := date_dims(level)[0]) != time:
        level = level.drop_vars([time], errors="ignore").rename({own: time})
    try:
        _, steps, record = match_times(index, level, time)
    except ValueError as error:
        raise ValueError(f"{error} Here x is the index, and y is {name}.") from None
    if lacking := record["x_steps_dropped"]:
        raise ValueError(
            f"{name} lacks {lacking} of the index's steps: they share {record['common_span']}. "
            "Give it a value at every step, or select those steps of the index."
        )
    return take(level, {time: steps})

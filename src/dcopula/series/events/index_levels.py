"""Thresholds on an index: checked, and put on its steps and its grid."""

import numbers
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array, listing
from dcopula._labels.calendars import date_dims
from dcopula._labels.date_forms import holds_dates
from dcopula._labels.grid_matching import on_grid_of, require_same_point, take
from dcopula._labels.time_matching import match_times
from dcopula._labels.units import Conversion, conversion, holds_differences, number_and_units

#: A number, text with its units, or a value for each cell or step.
Level: TypeAlias = float | str | xr.DataArray


def level_on(index: xr.DataArray, time: Hashable, name: str, given: Any) -> xr.DataArray:
    """The argument `name`, in the index's units and along some of its dimensions."""
    if not isinstance(given, xr.DataArray):
        return xr.DataArray(_number(index, name, given))
    level = as_array(name, given)
    if level.attrs.get("units") and index.attrs.get("units"):
        convert = _into_units_of(index, name, str(level.attrs["units"]))
        level = level if convert == Conversion() else convert(level.astype(float))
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


def recorded(level: xr.DataArray) -> float | str:
    """How a result records what `level_on` gave."""
    return "an array" if level.ndim or level.chunks is not None else float(level)


def _number(index: xr.DataArray, name: str, given: Any) -> float:
    number, units = given.item() if isinstance(given, np.ndarray) and not given.ndim else given, None
    if isinstance(given, str):
        number, units = number_and_units(given) or (None, None)
    if isinstance(number, bool) or not isinstance(number, numbers.Real) or not np.isfinite(float(number)):
        raise ValueError(
            f'{name} must be a finite number, text such as "30 degC", or a DataArray, not {given!r}.'
        )
    # Converting must not move a threshold off a round number, which the index may equal.
    return float(f"{_into_units_of(index, name, units)(number):.12g}") if units else float(number)


def _into_units_of(index: xr.DataArray, name: str, units: str) -> Conversion:
    if not (own := index.attrs.get("units")):
        raise ValueError(f"{name} is in {units}, but the index has no attribute units. Give a plain number.")
    if (convert := conversion(units, str(own), holds_differences(index.attrs))) is None:
        raise ValueError(
            f"{name} has the units {units}, which do not convert to {own}, those of the index. "
            "Give it in such units, or as a plain number."
        )
    return convert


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

"""Matches two inputs in time and space."""

from collections.abc import Hashable
from typing import NamedTuple

import xarray as xr

from dcopula._labels.arguments import Series, as_series
from dcopula._labels.calendars import Dim, date_dims, find_dims, holds_dates
from dcopula._labels.grid_matching import on_grid_of, take
from dcopula._labels.time_matching import match_times


class Matched(NamedTuple):
    x: xr.DataArray
    y: xr.DataArray
    dims: list[Hashable]  # that the series run along
    record: dict[str, object]


def align(x: Series, y: Series, dim: Dim = "time") -> tuple[xr.DataArray, xr.DataArray]:
    """Put two inputs on the same steps and the same grid, or say how they differ.

    Steps match by calendar period, so a month stamped on the 1st is the month stamped on the 15th. Grids
    match to float32 precision, under any usual names, in any order and in either longitude convention. A
    dimension that only one input has is kept. Every function of two inputs does this itself.

    Parameters
    ----------
    x, y
        The inputs.
    dim
        The dimension that the series run along. Inputs without dates need not have it.

    Returns
    -------
    x, y
        Both with x's coordinates. Their attributes `common_span`, `x_steps_dropped` and `y_steps_dropped`
        record what was matched.

    Examples
    --------
    >>> a, b = dc.align(x, y.isel(time=slice(12, None), lat=slice(None, None, -1)))
    >>> b.attrs["common_span"], b.attrs["x_steps_dropped"]
    ('1992-01 to 2020-12', 12)
    """
    x, y = as_series("x", x, dim), as_series("y", y, dim)
    if dim == "time" and not (date_dims(x) or date_dims(y)):
        return x, on_grid_of(x, y, ("x", "y"))
    x, y, _, record = match(x, y, dim)
    return x.assign_attrs(record), y.assign_attrs(record)


def match(x: Series, y: Series, dim: Dim) -> Matched:
    """Both inputs on the steps and the grid that they share."""
    x, y = as_series("x", x, dim), as_series("y", y, dim)
    dims = find_dims("x", x, dim)
    record: dict[str, object] = {}
    dated = next((dim for dim in dims if holds_dates(x, dim)), None)
    if dated is not None and dated not in y.dims:
        y = y.drop_vars([dated], errors="ignore").rename({find_dims("y", y, "time")[0]: dated})
    # An ensemble may be pooled against a single series.
    find_dims("y", y, dims if dated is None else dated)
    if dated is not None and holds_dates(y, dated):
        x_steps, y_steps, record = match_times(x, y, dated)
        x, y = take(x, {dated: x_steps}), take(y, {dated: y_steps})
    else:
        dated = None
    return Matched(x, on_grid_of(x, y, ("x", "y"), skip=dated), dims, record)

"""Flags as areas: the share of the map at each step, and the connected events."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from dcopula._engine.whole_maps import fold_maps, sum_blocks
from dcopula._labels.arguments import as_array, between, listing, variables
from dcopula._labels.calendars import Timeline, date_dims, holds_dates
from dcopula._labels.grid_matching import take
from dcopula._labels.provenance import made_from
from dcopula._labels.results import declared, inherited_coords
from dcopula._labels.sphere import meridian_of, sphere_of
from dcopula.series.events.kernels import regions
from dcopula.series.events.kernels.area_sums import flagged_sums
from dcopula.series.series_variables import SERIES


def flagged_area(result: xr.Dataset | xr.DataArray) -> xr.Dataset:
    """The share of the valid area that is flagged `low` and `high` at each step.

    Cells count with their area if latitude and longitude form a grid, and otherwise, as stations, alike.

    Parameters
    ----------
    result
        As `sweep` gives it, or its `flag`. Values other than −1, 0, 1 and missing ones are refused; in a
        lazy array, when it is computed.

    Examples
    --------
    >>> area = dc.flagged_area(dc.sweep(x, y))
    >>> round(float((area.low + area.high).mean()), 2)
    0.05
    """
    flag, series_dims = _flag_of(result)
    sphere = sphere_of(flag)
    if sphere is None:
        dims, area = [dim for dim in flag.dims if dim not in series_dims], meridian_of(flag)
    else:
        dims = list(sphere.order)
        area = xr.Variable(dims, sphere.area[np.ix_(*map(np.argsort, sphere.order.values()))])
    # Whole numbers add exactly, in whatever order the chunks come.
    weight = xr.Variable((), 1.0) if area is None else (area * (2.0**52 / area.sum())).round()
    axes, weights = flag.get_axis_num(dims), weight.set_dims(flag.dims).values
    sums = sum_blocks(flagged_sums, flag.data, weights, axes, 3)
    valid, kept = np.where(sums[..., 2] > 0, sums[..., 2], np.nan), [d for d in flag.dims if d not in dims]
    shares = {
        name: declared(SERIES[name], kept, sums[..., k] / valid) for k, name in enumerate(("low", "high"))
    }
    attrs = (
        result.attrs
        if isinstance(result, xr.Dataset)
        else {k: flag.attrs[k] for k in ("alpha", "rule") if k in flag.attrs}
    )
    found = xr.Dataset(
        shares, inherited_coords([flag], kept), attrs | {"weights": "equal" if area is None else "area"}
    )
    return made_from([result], found)


def events(result: xr.Dataset | xr.DataArray, *, min_area: float = 0) -> pd.DataFrame:
    """The regions of one sign that are joined by faces in space and time, largest first. It computes.

    Regions join across the longitude seam of a global grid, but not across a gap in time.

    Parameters
    ----------
    result
        As `sweep` gives it, or its `flag`, along time and a regular or curvilinear grid. Values other
        than −1, 0, 1 and missing ones are refused.
    min_area
        Leave out events whose peak area is under so many km². On a large grid set it: memory grows with the
        table, and most events are single cells.

    Returns
    -------
    pandas.DataFrame
        `sign`, the `start` and `end`, the `peak` step with its `peak_area` in km², and the `lat` and `lon`
        of the centre of the area over all steps.

    Examples
    --------
    >>> list(dc.events(dc.sweep(x, y)).columns)
    ['sign', 'start', 'end', 'peak', 'peak_area', 'lat', 'lon']
    """
    min_area = min_area if min_area == 0 else between("min_area", min_area, 0)
    flag, series_dims = _flag_of(result)
    sphere, time = sphere_of(flag), series_dims[-1]
    if sphere is None:
        raise ValueError(
            "events needs latitudes and longitudes that span a grid, as stations or one row do not. "
            f"The result has the dimensions {listing(flag.dims)} and the coordinates {listing(flag.coords)}."
        )
    if extra := [dim for dim in flag.dims if dim not in (time, *sphere.order) and flag.sizes[dim] > 1]:
        raise ValueError(
            f"events takes one map per step, but the result also has {listing(extra)}. Select one value."
        )
    flag = take(flag, {time: np.argsort(flag[time].values), **sphere.order})
    flag = flag.squeeze([dim for dim in flag.dims if dim not in (time, *sphere.order)]).transpose(
        time, *sphere.order
    )
    follows = Timeline(flag[time]).without_gap() if holds_dates(flag, time) else np.ones(len(flag) - 1, bool)
    if (
        holds_dates(flag, time)
        and result.attrs.get("by", "none") != "none"
        and Timeline(flag[time]).step > 350
    ):
        follows[:] = False  # one month of each year, taken from a result with seasons

    # In whole units of 2⁻²⁰ km², so that sums do not depend on the chunks.
    weights = np.rint(np.dstack([sphere.area, *(sphere.area * sphere.vectors)]) * 2**20) / 2**20
    options = {"weights": weights.reshape(-1, 4), "wraps": sphere.wraps, "min_area": min_area}
    kernel_for = partial(_labeller, np.pad(follows, 1), options)
    join = partial(regions.join_runs, min_area=min_area)
    found = regions.largest_first(fold_maps(kernel_for, join, flag.data))

    (x, y, z), stamps = np.array(found[regions.MOMENT :], order="C"), flag[time].values
    steps = {"start": regions.START, "end": regions.END, "peak": regions.PEAK}
    lon = np.degrees(np.arctan2(y, x)).round(5)
    columns = {
        "sign": found[regions.SIGN].astype(np.int8),
        **{name: stamps[found[column].astype(int)] for name, column in steps.items()},
        "peak_area": found[regions.AREA],
        "lat": np.degrees(np.arctan2(z, np.sqrt(x * x + y * y))).round(5),
        "lon": lon - 360 * np.floor((lon - sphere.west) / 360),
    }
    return pd.DataFrame(columns)


def _labeller(follows: np.ndarray, options: dict, start: int, stop: int) -> partial[regions.Run]:
    return partial(regions.label_run, start=start, follows=follows[start : stop + 1], **options)


def _flag_of(result: xr.Dataset | xr.DataArray) -> tuple[xr.DataArray, list[Hashable]]:
    """The flags, and the dimensions that their series run along, with time last."""
    flag = result if isinstance(result, xr.DataArray) else variables("result", result, ["flag"], "sweep").flag
    recorded = [dim for dim in str(result.attrs.get("dim", "time")).split() if dim in flag.dims]
    if not (dims := recorded or date_dims(flag)):
        raise ValueError(f"The flags have no time dimension. Their dimensions are: {listing(flag.dims)}.")
    return as_array("flag", flag), list(dims)

"""Flags as areas: the share of the map at each step, and the connected events."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from dcopula._engine.whole_maps import fold_maps, sum_blocks
from dcopula._labels.arguments import as_array, between, listing, variables
from dcopula._labels.calendars import Timeline, date_dims
from dcopula._labels.date_forms import holds_dates
from dcopula._labels.grid_matching import take
from dcopula._labels.provenance import made_from
from dcopula._labels.results import declared, inherited_coords
from dcopula._labels.sphere import meridian_of, sphere_of
from dcopula._numerics.usual_marks import is_screened
from dcopula.series.events.index_levels import Level, level_on
from dcopula.series.events.kernels import regions
from dcopula.series.events.kernels.area_sums import flagged_sums
from dcopula.series.events.succession import in_order, places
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


def events(
    result: xr.Dataset | xr.DataArray,
    *,
    below: Level | None = None,
    above: Level | None = None,
    min_area: float = 0,
) -> pd.DataFrame:
    """A table of events: regions of low flags, or of high ones, that touch in space and time; largest first.

    Cells touch if they share a side or follow each other in time. The table is computed at once, not lazily.

    Regions join across the longitude seam of a global grid, but not across a gap in time.

    Parameters
    ----------
    result
        As `sweep` gives it, or its `flag`, along time and a regular or curvilinear grid. Values other
        than −1, 0, 1 and missing ones are refused. With a threshold, any index on such a grid.
    below, above
        The index is low where it is strictly below the first, and high where strictly above the second. Give
        either or both, each as a number in the index's units, as text such as "30 degC", or as a map.
    min_area
        Leave out events whose peak area is under so many km². On a large grid set it: memory grows with the
        table, and most events are single cells.

    Returns
    -------
    pandas.DataFrame
        `sign`, the `start` and `end`, the `peak` step with its `peak_area` in km², and the `lat` and `lon`
        of the centre of the area over all steps. Then the `duration` in steps, and the `severity`: the sum
        over its cells and steps of km² times the distance beyond the threshold, which for a flag is 1.

    Examples
    --------
    >>> list(dc.events(dc.sweep(x, y)).columns)
    ['sign', 'start', 'end', 'peak', 'peak_area', 'lat', 'lon', 'duration', 'severity']
    >>> droughts = dc.events(dc.standardize(y), below=-1.5)
    >>> worst = droughts.nlargest(3, "severity")
    """
    min_area = min_area if min_area == 0 else between("min_area", min_area, 0)
    given = {name: level for name, level in (("below", below), ("above", above)) if level is not None}
    if given and isinstance(result, xr.Dataset):
        raise TypeError(
            f"With {listing(given)}, result must be one variable, not a Dataset. "
            f"Choose from: {listing(result.data_vars)}."
        )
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
    flag = take(in_order("result", flag, time), dict(sphere.order))
    flag = flag.squeeze([dim for dim in flag.dims if dim not in (time, *sphere.order)]).transpose(
        time, *sphere.order
    )
    follows = np.diff(places(flag, time)) == 1
    if (
        holds_dates(flag, time)
        and result.attrs.get("by", "none") != "none"
        and Timeline(flag[time]).step > 350
    ):
        follows[:] = False  # one month of each year, taken from a result with seasons

    # In whole units of 2⁻²⁰ km², so that sums do not depend on the chunks.
    weights = np.rint(np.dstack([sphere.area, *(sphere.area * sphere.vectors)]) * 2**20) / 2**20
    options = {"weights": weights.reshape(-1, 4), "wraps": sphere.wraps, "min_area": min_area}
    options["screened"] = is_screened(flag.attrs)
    options["thresholds"] = _threshold_maps(flag, given) if given else None
    kernel_for = partial(_labeller, np.pad(follows, 1), options)
    join = partial(regions.join_stretches, min_area=min_area)
    found = regions.largest_first(fold_maps(kernel_for, join, flag.data))

    (x, y, z), stamps = np.array(found[regions.MOMENT :], order="C"), flag[time].values
    origin, end, peak = (found[k].astype(np.int64) for k in (regions.ORIGIN, regions.END, regions.PEAK))
    start = origin // sphere.area.size
    lon = np.degrees(np.arctan2(y, x)).round(5)
    columns = {
        "sign": found[regions.SIGN].astype(np.int8),
        "start": stamps[start],
        "end": stamps[end],
        "peak": stamps[peak],
        "peak_area": found[regions.AREA].copy(),
        "lat": np.degrees(np.arctan2(z, np.sqrt(x * x + y * y))).round(5),
        "lon": lon - 360 * np.floor((lon - sphere.west) / 360),
        "duration": end - start + 1,
        "severity": found[regions.SEVERITY].copy(),
    }
    return pd.DataFrame(columns, copy=False)


def _threshold_maps(index: xr.DataArray, given: dict[str, Level]) -> np.ndarray:
    """A row for `below` and one for `above`, with NaN for none. The index has time first."""
    (time, *grid), maps = index.dims, np.full((2, *index.shape[1:]), np.nan)
    for name, each in given.items():
        if time in (level := level_on(index, time, name, each)).dims:
            raise ValueError(
                f"{name} changes along {time}, but events takes a number or a map. "
                f"Subtract it from the index, and pass {name}=0."
            )
        maps[int(name == "above")] = level.variable.set_dims(grid).values
    if (maps[0] > maps[1]).any():
        raise ValueError("below is higher than above, so a value could be both low and high. Swap them.")
    return maps.reshape(2, -1)


def _labeller(follows: np.ndarray, options: dict, start: int, stop: int) -> partial[regions.Stretch]:
    return partial(regions.label_maps, start=start, follows=follows[start : stop + 1], **options)


def _flag_of(result: xr.Dataset | xr.DataArray) -> tuple[xr.DataArray, list[Hashable]]:
    """The flags, and the dimensions that their series run along, with time last."""
    flag = result if isinstance(result, xr.DataArray) else variables("result", result, ["flag"], "sweep").flag
    recorded = [dim for dim in str(result.attrs.get("dim", "time")).split() if dim in flag.dims]
    if not (dims := recorded or date_dims(flag)):
        raise ValueError(f"result has no time dimension. Its dimensions are: {listing(flag.dims)}.")
    return as_array("flag", flag), list(dims)

"""Finds a variable's time in one file, and what the file says of the period behind each stamp."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.calendars import date_dims
from dcopula._labels.date_forms import (
    are_whole_years,
    dates_beside,
    dates_of,
    is_decoded,
    is_named_time,
    spells_dates,
)
from dcopula._labels.lead_times import FORECAST_MONTH, lead_name, lead_seconds
from dcopula.io.reading.dates import as_dates, counts_time, utc_offset
from dcopula.io.reading.describing import associated, read_whole
from dcopula.io.reading.selecting import positions_of

Coords = dict[Hashable, xr.Variable]


class Stamps(NamedTuple):
    """A file's steps. A file of one map has one, in a coordinate without a dimension."""

    #: Of the coordinate.
    name: Hashable
    dates: np.ndarray
    #: The seconds from each stamp to the start of its period and to its end; NaN without bounds.
    reach: np.ndarray
    #: What was done over each period, in CF's words, such as "mean" or "point"; None if it is not said.
    method: str | None
    utc_offset: int = 0
    #: Whether the time names bounds that the file does not have.
    lost_bounds: bool = False


def decode_time(
    stored: xr.Dataset, name: str, coords: Coords, date_order: str | None, sel: Mapping[Hashable, Any]
) -> Stamps | None:
    """Turn those of a variable's `coords` that are times into dates, and find the one of its steps.

    A forecast is dated by when it is valid, if it has one lead time or `sel` chooses one.
    """
    data = stored.variables[name]
    found = _counted_time(data, coords) or _spelled_time(data, coords, date_order)
    key, own = found or (None, None)
    if key is not None and own is not None:
        dates = as_dates(key, own) if counts_time(own) else own
        label = dates.dims[0] if dates.ndim else key
        coords.pop(key, None)
        coords[label] = dates
    for other in [other for other, coord in coords.items() if counts_time(coord)]:
        try:
            coords[other] = as_dates(other, coords[other])
        except ValueError:  # such as when a forecast began: a fault in it must not stop the reading
            del coords[other]
    if own is None:
        return None
    reach = _reach(stored, key, own, dates.values) if counts_time(own) else None
    if (lead := _chosen_lead(coords, label, name, sel)) and is_decoded(dates) and reach is None:
        valid = _valid_dates(dates.values.ravel(), *lead, data.attrs.get("GRIB_stepType", "instant"))
        dates = xr.Variable(dates.dims, valid.reshape(dates.shape), {"standard_name": "time"})
        coords[label] = dates
    names = "|".join(re.escape(str(each)) for each in {"time", key, label})
    without_comments = re.sub(r"\(.*?\)", "", str(data.attrs.get("cell_methods")))
    methods = re.findall(rf"\b(?:{names}):(?:\s*\w+:)*\s*(\w+)", without_comments)
    return Stamps(
        label,
        dates.values.ravel(),
        np.full((dates.size, 2), np.nan) if reach is None else reach,
        methods[-1] if methods else None,
        utc_offset(own),
        reach is None and key in stored.variables and "bounds" in stored.variables[key].attrs,
    )


def seconds(durations: np.ndarray) -> np.ndarray:
    """Of the differences between NumPy's dates or between cftime's."""
    return np.asarray(durations).astype("timedelta64[us]") / np.timedelta64(1, "s")


def plus_seconds(dates: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """For NumPy's dates or cftime's."""
    if not shift.any():
        return dates
    durations = np.round(shift * 1e6).astype("timedelta64[us]")
    return dates + (durations if dates.dtype.kind == "M" else durations.astype(object))


def _chosen_lead(
    coords: Coords, time: Hashable, name: str, sel: Mapping[Hashable, Any]
) -> tuple[Hashable, xr.Variable] | None:
    if (key := lead_name(coords, time)) is None:
        return None
    lead = coords[key]
    if key in sel and lead.ndim:
        lead = lead[positions_of(xr.DataArray(lead, {key: lead}, name=name), {key: sel[key]})[key]]
    return (key, lead) if lead.size == 1 else None


def _valid_dates(starts: np.ndarray, key: Hashable, lead: xr.Variable, statistic: str) -> np.ndarray:
    """`statistic` is GRIB's, which a file that was converted from it still names."""
    if key == FORECAST_MONTH:
        later = int(lead.values.item()) - 1
        if starts.dtype.kind == "M":
            return (starts.astype("datetime64[M]") + later).astype(starts.dtype)
        months = [divmod(12 * start.year + start.month - 1 + later, 12) for start in starts]
        return np.array([starts[0].replace(year=year, month=month + 1, day=1) for year, month in months])
    ahead = lead_seconds(lead)
    if statistic in ("accum", "avg", "max", "min"):  # over a period that ends when it is valid
        ahead -= 0.5 * np.min(seconds(np.diff(np.unique(starts))), initial=ahead)
    elif statistic != "instant":  # a mean over many forecasts, which is dated by its month
        ahead = 0.0
    return plus_seconds(starts, np.full(len(starts), ahead))


def _counted_time(data: xr.Variable, coords: Coords) -> tuple[Hashable, xr.Variable] | None:
    """The coordinate in CF's units that dates the steps, if that is plain."""
    counted = {key: coord for key, coord in coords.items() if counts_time(coord) and coord.ndim <= 1}
    is_time = [key for key, coord in counted.items() if coord.attrs.get("standard_name", key) == "time"]
    if dims := [key for key in counted if key in data.dims]:
        key = next((dim for dim in dims if dim in is_time), dims[0])
        # A forecast's instants stand for the times at which they are valid.
        issued = counted[key].attrs.get("standard_name") == "forecast_reference_time"
        if (
            issued
            and data.attrs.get("GRIB_stepType", "instant") == "instant"
            and FORECAST_MONTH not in coords
        ):
            key = next((valid for valid in is_time if counted[valid].dims == (key,)), key)
        return key, counted[key]
    along = [key for key in counted if counted[key].ndim]
    # WRF's text is exact, and its minutes may count from "simulation start".
    if any(coord.dtype.kind == "U" and spells_dates(key, coord) for key, coord in coords.items() if along):
        return None
    if not along and any(is_named_time(dim, {}) and data.sizes[dim] > 1 for dim in data.dims):
        return None
    found = along or list(counted)
    found = found if len(found) == 1 else [key for key in found if key in is_time]
    if len(found) != 1 or any(_lists_stations(data, coords, dim) for dim in counted[found[0]].dims):
        return None
    return found[0], counted[found[0]]


def _spelled_time(
    data: xr.Variable, coords: Coords, date_order: str | None
) -> tuple[Hashable, xr.Variable] | None:
    """Dates as text, digits or parts. Plain years stay numbers."""
    labels = xr.Dataset(coords=xr.Coordinates(coords, indexes={}))
    dated = date_dims(labels) or [
        dim for dim in data.dims if dates_beside(labels, dim) and not _lists_stations(data, coords, dim)
    ]
    if len(dated) != 1:
        return None
    dim, own = dated[0], coords.get(dated[0])
    if own is not None and (is_decoded(own) or (are_whole_years(own) and not dates_beside(labels, dim))):
        return dim, own
    return dim, xr.Variable(dim, dates_of(labels, dim, date_order))


def _lists_stations(data: xr.Variable, coords: Coords, dim: Hashable) -> bool:
    """A date for each station, such as when it opened, is no time axis."""
    if is_named_time(dim, {}):
        return False
    has_names = dim in coords and coords[dim].dtype.kind not in "fiu"
    return has_names or any(is_named_time(other, {}) for other in data.dims)


def _reach(stored: xr.Dataset, key: Hashable, time: xr.Variable, dates: np.ndarray) -> np.ndarray | None:
    """From the bounds that the time names, or else from any pairs of times that lie at its stamps."""
    pairs = {
        name: each
        for name, each in stored.variables.items()
        if each.ndim == time.ndim + 1 and {*time.dims} < {*each.dims} and each.size == 2 * time.size
        if each.dtype.kind in "fiu"
    }
    named = associated(stored, key)["bounds"] if len(pairs) > 1 else []
    for name, bounds in sorted(pairs.items(), key=lambda pair: pair[0] not in named):
        ends = read_whole(bounds, bounds.dims).transpose(*time.dims, ...)
        # CF gives bounds the units of their time.
        ends.attrs = time.attrs | ({"units": ends.attrs["units"]} if counts_time(ends) else {})
        known = np.isfinite(ends.values)
        if not known.any():
            continue
        ends.values = np.where(known, ends.values, ends.values[known][0])
        try:
            reach = seconds(as_dates(name, ends).values - dates[..., None])
        except (ValueError, TypeError):  # they are no times
            continue
        reach = np.sort(np.where(known, reach, np.nan).reshape(-1, 2))
        # A model may stamp a mean when it writes it, a little after its end.
        slack = 0.5 * np.diff(reach)[:, 0]
        fitting = (reach[:, 0] <= slack) & (reach[:, 1] >= -slack)
        if 2 * fitting.sum() > np.isfinite(slack).sum():
            # A step without good bounds is stamped as the others are.
            return np.where(fitting[:, None], reach, np.median(reach[fitting], axis=0))
    return None

"""The coordinates by which a forecast says when it began and how far it looks ahead."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import xarray as xr

#: A seasonal forecast's months, of which the one that it starts in is 1.
FORECAST_MONTH = "forecastMonth"

_OF_LEADS = re.compile(r"step|forecast_period|lead(_?time)?|prediction_timedelta")
_OF_STARTS = re.compile(r"forecast_reference_time|indexing_time|ref_?time|init(_time)?")
_SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1, "nanosecond": 1e-9}


def lead_name(coords: Mapping[Hashable, xr.Variable], time: Hashable) -> Hashable | None:
    """The coordinate of lead times, if the dates under `time` are the forecasts' starts."""
    meaning = str(coords[time].attrs.get("standard_name", time))
    for name, coord in coords.items():
        is_span = coord.dtype.kind == "m" or (coord.dtype.kind in "fiu" and _unit(coord) in _SECONDS)
        is_named = _OF_LEADS.fullmatch(str(coord.attrs.get("standard_name", name)))
        if (name == FORECAST_MONTH or (is_span and is_named)) and coord.dims in ((), (name,)):
            # A time of no stated meaning that is crossed with lead times is their start.
            is_crossed = coord.ndim and meaning == "time" and "standard_name" not in coords[time].attrs
            return name if is_crossed or _OF_STARTS.fullmatch(meaning) else None
    return None


def lead_seconds(lead: xr.Variable) -> float:
    """Of a single lead time."""
    value = lead.values.ravel()[0]
    return float(
        value / np.timedelta64(1, "s") if lead.dtype.kind == "m" else float(value) * _SECONDS[_unit(lead)]
    )


def single_lead(array: xr.DataArray, time: Hashable) -> tuple[Hashable, float] | None:
    """The name and the length of a lead time that puts all values later than their dates say."""
    coords = array.coords.variables
    name = lead_name(coords, time) if time in coords else None
    # The steps of reanalyses' monthly means describe the forecasts that went into them.
    if name is None or coords[name].size > 1 or array.attrs.get("GRIB_stepType", "instant") != "instant":
        return None
    ahead = coords[name].values.item() - 1 if name == FORECAST_MONTH else lead_seconds(coords[name])
    return (name, ahead) if ahead else None


def _unit(coord: xr.Variable) -> str:
    return str(coord.attrs.get("units")).lower().removesuffix("s")

"""Opens one variable of a GRIB file, with the period of each step as CF's bounds."""

import importlib.util
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing

#: CF's names for GRIB's statistics. Means over many forecasts, as reanalyses' monthly ones are, are left
#: out: their steps describe each forecast, and their dates the month.
_METHODS = {"avg": "mean", "accum": "sum", "max": "maximum", "min": "minimum", "diff": "sum"}
_METHODS |= {"rms": "root_mean_square", "sd": "standard_deviation"}
_HOUR = 3600


class _Message(NamedTuple):
    """What a message's header says. Times are in seconds since 1970."""

    name: str
    parameter: int
    kind_of_level: str
    statistic: str
    grid: str
    member: Any
    level: float
    #: The key that cfgrib dates it by, and that date.
    clock: str
    stamp: int
    #: Of its period, which ends at the stamp.
    start: int


def open_grib(path: str, variable: str | None, raw: dict[str, Any]) -> xr.Dataset:
    """If `variable` does not tell which is meant, the Dataset only has their names."""
    if importlib.util.find_spec("cfgrib") is None:
        raise ImportError(f"{path} is GRIB, which needs an extra: pip install 'dcopula[grib]'.")
    messages = _told_apart(_told_apart(_headers(path), "kind_of_level"), "statistic")
    names = list(dict.fromkeys(message.name for message in messages))
    if variable not in names and (variable or len(names) > 1):
        return xr.Dataset(dict.fromkeys(names, ("values", [np.nan])))
    messages = [message for message in messages if message.name == (variable or names[0])]
    _require_one_series(messages)
    first = messages[0]
    options = {
        "indexpath": "",  # or an index file is left beside the input
        "errors": "raise",  # or damaged messages are skipped
        "time_dims": (first.clock,),
        "filter_by_keys": {
            "paramId": first.parameter,
            "typeOfLevel": first.kind_of_level,
            "stepType": first.statistic,
        },
        "ignore_keys": ["dataType"],  # which parts an ensemble's control from its other members
    }
    dataset = xr.open_dataset(path, engine="cfgrib", backend_kwargs=options, **raw)
    (name,) = (name for name in dataset.data_vars if "GRIB_paramId" in dataset[name].attrs)
    dataset = dataset.rename({name: first.name, first.clock: "valid_time"})
    data, time = dataset.variables[first.name], dataset.variables["valid_time"]
    data.attrs["coordinates"] = data.attrs["coordinates"].replace(first.clock, "valid_time")
    if first.statistic in _METHODS and first.clock == "valid_time":
        starts = {message.stamp: message.start for message in messages}
        ends = np.stack([np.vectorize(starts.get)(time.values), time.values], axis=-1)
        time.attrs["bounds"] = "valid_time_bounds"
        data.attrs["cell_methods"] = f"valid_time: {_METHODS[first.statistic]}"
        dataset["valid_time_bounds"] = ((*time.dims, "end"), ends)
    return dataset


def _headers(path: str) -> list[_Message]:
    import cfgrib
    import eccodes
    from cfgrib.messages import ComputedKeysAdapter

    messages = cfgrib.FileStream(path, errors="raise").items()
    try:
        return [_header(ComputedKeysAdapter(each, cfgrib.COMPUTED_KEYS)) for _, each in messages]
    except eccodes.CodesInternalError as error:
        raise ValueError(f"it is damaged or cut short ({error})") from None


def _header(message: Any) -> _Message:
    name = message.get("cfVarName", "unknown")
    # A seasonal forecast's monthly mean is valid at the end of its month, and names that month apart.
    clock = "verifying_time" if message.get("verifyingMonth") else "valid_time"
    stamp, statistic = message[clock], message["stepType"]
    start = stamp
    if statistic in _METHODS and clock == "valid_time":
        hours = _hours(message, "endStep") - _hours(message, "startStep")
        # GRIB 1 may give no range for a sum, which then runs from the start of the forecast.
        start = message["time"] if statistic == "accum" and not hours else stamp - round(hours * _HOUR)
    return _Message(
        message["shortName"] if name in ("unknown", "undef") else name,
        message["paramId"],
        message["typeOfLevel"],
        statistic,
        f"{message['gridType']} of {message['numberOfPoints']:,} points",
        message.get("number"),
        message["level:float"],
        clock,
        stamp,
        start,
    )


def _hours(message: Any, key: str) -> float:
    from cfgrib.cfmessage import from_grib_step

    return from_grib_step(message, f"{key}:int")


def _told_apart(messages: list[_Message], field: str) -> list[_Message]:
    """Where the messages of one name differ in that `field`, it becomes part of their names."""
    kinds = Counter(name for name, _ in {(message.name, getattr(message, field)) for message in messages})
    return [
        each._replace(name=f"{each.name}_{getattr(each, field)}") if kinds[each.name] > 1 else each
        for each in messages
    ]


def _require_one_series(messages: list[_Message]) -> None:
    """cfgrib would take the first of several messages for one step, without a word."""
    name = messages[0].name
    for field in ("parameter", "grid", "clock"):
        if len(found := dict.fromkeys(getattr(message, field) for message in messages)) > 1:
            raise ValueError(
                f"{name} has more than one {field} ({listing(found)}), so keep one with grib_copy"
            )
    if len({message.member is None for message in messages}) > 1:
        raise ValueError(f"only some of {name} belongs to an ensemble, so keep one kind with grib_copy")
    counts = Counter((message.stamp, message.member, message.level) for message in messages)
    if repeated := [np.datetime64(stamp, "s") for (stamp, *_), count in counts.items() if count > 1]:
        raise ValueError(
            f"{name} comes more than once for {min(repeated)}, as several forecasts for one time do, so "
            "keep one lead time and one message of each"
        )

"""Opens one variable of a GRIB file, with the period of each step as CF's bounds."""

import importlib.util
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.lead_times import FORECAST_MONTH
from dcopula.io.reading.selecting import positions_of

#: The keys of `sel` that choose among lead times.
LEADS = ("step", FORECAST_MONTH)

#: CF's names for GRIB's statistics. Means over many forecasts, as reanalyses' monthly ones are, are left
#: out: their steps describe each forecast, and their dates the month.
_METHODS = {"avg": "mean", "accum": "sum", "max": "maximum", "min": "minimum", "diff": "sum"}
_METHODS |= {"rms": "root_mean_square", "sd": "standard_deviation"}
#: ECMWF's sums since the start of a forecast, such as tp, which GRIB 1 may code as instants.
_ACCUMULATED = {8, 9, 20, 44, 45, 50, 57, 58, *range(142, 148), 169, *range(175, 183), 189, 195, 196, 197}
_ACCUMULATED |= {205, *range(208, 214), 228, 239, 240, 228021, 228022, 228129, 228130, 228216, 228251}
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
    #: CF's name for what was done over that period.
    method: str | None
    #: When its forecast began.
    issued: int
    #: By the keys in `LEADS`.
    leads: dict[str, float]
    step_range: str


def open_grib(path: str, variable: str | None, leads: dict[str, Any], raw: dict[str, Any]) -> xr.Dataset:
    """If `variable` does not tell which is meant, the Dataset only has their names."""
    if importlib.util.find_spec("cfgrib") is None:
        raise ImportError(f"{path} is GRIB, which needs an extra: pip install 'dcopula[grib]'.")
    messages = _told_apart(_told_apart(_headers(path), "kind_of_level"), "statistic")
    names = list(dict.fromkeys(message.name for message in messages))
    if variable not in names and (variable or len(names) > 1):
        return xr.Dataset(dict.fromkeys(names, ("values", [np.nan])))
    named = [message for message in messages if message.name == (variable or names[0])]
    messages = _shortest_sums(_at_leads(named, leads))
    _require_one_series(messages)
    first = messages[0]
    kept: dict[str, list[Any]] = {}
    if len(messages) < len(named):
        kept["stepRange"] = list({each.step_range for each in messages})
    if FORECAST_MONTH in leads:  # in a lagged ensemble, one step may end different months
        kept[FORECAST_MONTH] = list({each.leads[FORECAST_MONTH] for each in messages})
    options = {
        "indexpath": "",  # or an index file is left beside the input
        "errors": "raise",  # or damaged messages are skipped
        "time_dims": (first.clock,),
        "filter_by_keys": {
            "paramId": first.parameter,
            "typeOfLevel": first.kind_of_level,
            "stepType": first.statistic,
            **kept,
        },
        "ignore_keys": ["dataType"],  # which parts an ensemble's control from its other members
    }
    dataset = xr.open_dataset(path, engine="cfgrib", backend_kwargs=options, **raw)
    (name,) = (name for name in dataset.data_vars if "GRIB_paramId" in dataset[name].attrs)
    dataset = dataset.rename({name: first.name, first.clock: "valid_time"})
    data, time = dataset.variables[first.name], dataset.variables["valid_time"]
    data.attrs["coordinates"] = data.attrs["coordinates"].replace(first.clock, "valid_time")
    if first.method:
        starts = {message.stamp: message.start for message in messages}
        ends = np.stack([np.vectorize(starts.get)(time.values), time.values], axis=-1)
        time.attrs["bounds"] = "valid_time_bounds"
        data.attrs["cell_methods"] = f"valid_time: {first.method}"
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
    issued, end = message["time"], _hours(message, "endStep")
    method, start, leads = _METHODS.get(statistic), stamp, {"step": end}
    if statistic == "instant" and message["edition"] == 1 and message["paramId"] in _ACCUMULATED:
        method = "sum"
    if clock == "verifying_time":
        method = None
        if month := message.get(FORECAST_MONTH):
            leads[FORECAST_MONTH] = month
    elif method:
        hours = end - _hours(message, "startStep")
        # GRIB 1 may give no range for a sum, which then runs from the start of the forecast.
        start = (
            issued if method == "sum" and statistic != "diff" and not hours else stamp - round(hours * _HOUR)
        )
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
        method,
        issued,
        leads,
        message["stepRange"],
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


def _at_leads(messages: list[_Message], leads: dict[str, Any]) -> list[_Message]:
    for key, wanted in leads.items():
        held = np.unique([each.leads[key] for each in messages if key in each.leads])
        if not len(held):
            raise ValueError(f"{messages[0].name} is no seasonal forecast, so choose a step and not a {key}")
        labels = xr.DataArray(held, {key: held}, name=messages[0].name)
        chosen = set(np.ravel(held[positions_of(labels, {key: wanted})[key]]))
        messages = [each for each in messages if each.leads.get(key) in chosen]
    return messages


def _shortest_sums(messages: list[_Message]) -> list[_Message]:
    """GFS gives each step's sum twice: since the forecast began, and since the last multiple of six hours."""
    by_step = defaultdict(list)
    for each in messages:
        by_step[each.issued, each.stamp, each.member, each.level, each.parameter, each.grid].append(each)
    kept = []
    for same in by_step.values():
        total, last = min(same, key=lambda each: each.start), max(same, key=lambda each: each.start)
        is_pair = len(same) == 2 and total.statistic == "accum" and total.start == total.issued
        kept += [last] if is_pair and last.stamp - last.start <= 6 * _HOUR else same
    return kept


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
        key = FORECAST_MONTH if FORECAST_MONTH in messages[0].leads else "step"
        leads = [f"{lead:g}" for lead in sorted({each.leads[key] for each in messages if key in each.leads})]
        remedy = "Keep one message of each with grib_copy"
        if len(leads) > 1:
            remedy = (
                f'Choose a lead time, as with sel={{"{key}": {leads[0]}}} (--sel {key}={leads[0]}). '
                f"It has: {listing(leads)}"
            )
        raise ValueError(f"{name} comes more than once for {min(repeated)}. {remedy}")

"""Finds the dates that a dimension stands for, where its labels are not dates as xarray has them.

The labels themselves stay as they are, so that a result still lines up with its input.
"""

import re
from collections.abc import Hashable, Mapping
from itertools import takewhile
from typing import TypeVar

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from dcopula._labels.numbered_dates import dates_from_numbers
from dcopula._labels.written_dates import (
    PART_NAMES,
    dates_from_parts,
    dates_from_text,
    looks_like_date,
    month_number,
)

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)

_OF_TIME = re.compile(r"time|date|^(t|day|month|yyyy\w*|ym|ymd|init|start|years?|yr)$", re.IGNORECASE)
_OF_YEARS = re.compile(r"(^|_)(years?|yr)$", re.IGNORECASE)
_UNITS_OF_DATES = re.compile(r"$|.*(year|yr|yy|%y|date)", re.IGNORECASE)
_OF_ENDS = re.compile(r"(^|_)end|End")
_PART_RANGES = {"year": (0, 9999), "month": (1, 12), "day": (1, 31), "hour": (0, 24)}
_HOUR = np.timedelta64(1, "h")
#: Whole numbers outside this span may as well count the steps, unless they are called years.
LIKELY_YEARS = (1500, 2300)


def is_decoded(coord: xr.Variable | xr.DataArray) -> bool:
    """Whether it holds NumPy's, pandas' or cftime's dates."""
    return coord.dtype.kind == "M" or (
        coord.dtype.kind == "O"
        and coord.chunks is None
        and isinstance(next(coord.values.flat, None), cftime.datetime)
    )


def is_named_time(name: Hashable, attrs: Mapping[Hashable, object]) -> bool:
    marked = attrs.get("axis") == "T" or attrs.get("standard_name") == "time"
    return marked or bool(_OF_TIME.search(str(name)) or _OF_YEARS.search(str(name)))


def holds_dates(array: xr.DataArray | xr.Dataset, name: Hashable) -> bool:
    """Whether `dates_of` finds any. It parses no text."""
    own = array.coords.variables.get(name)
    if own is not None and is_decoded(own):
        return True
    if not is_named_time(name, {} if own is None else own.attrs):
        return False
    return bool(dates_beside(array, name)) or (own is not None and spells_dates(name, own))


def dates_of(array: xr.DataArray | xr.Dataset, name: Hashable, date_order: str | None = None) -> np.ndarray:
    """NumPy's or cftime's dates, for a dimension or a coordinate that `holds_dates`."""
    coords = array.coords.variables
    sources = [name] if name in coords and is_decoded(coords[name]) else dates_beside(array, name) or [name]
    first = coords[sources[0]]
    if getattr(first.dtype, "tz", None):
        return _without_zone(pd.DatetimeIndex(first.data))
    if is_decoded(first):
        return in_local_months(first.values)
    dates: np.ndarray | None
    if len(sources) > 1:
        dates = dates_from_parts(*(part_numbers(coords[part].values) for part in sources))
    else:
        dates = _spelled(sources[0], first, date_order)
    if dates is None or (dates.dtype.kind == "M" and np.isnat(dates).any()):
        raise ValueError(
            f"{' and '.join(map(str, sources))} should hold dates, but some of them do not exist in the "
            "standard calendar. Give the steps dates of their own calendar, as xarray.date_range makes."
        )
    return dates.reshape(first.shape)


def with_dates(array: Labelled, dim: Hashable) -> Labelled:
    """With decoded dates as the labels of `dim`, in place of any that spelled them."""
    if not holds_dates(array, dim) or (dim in array.coords and is_decoded(array.coords.variables[dim])):
        return array
    spelled = list(array.xindexes.get_all_coords(dim)) if dim in array.xindexes else []
    return array.drop_vars(spelled).assign_coords({dim: dates_of(array, dim)})


def without_zones(array: xr.DataArray) -> xr.DataArray:
    """With the dates that results can keep: in memory, as an index is, and without a time zone."""
    coords = array.coords.variables
    plain = {
        name: (coord.dims, dates_of(array, name), coord.attrs)
        for name, coord in coords.items()
        if getattr(coord.dtype, "tz", None) and coord.ndim
    }
    for name, coord in coords.items():
        if coord.ndim != 1 or coord.chunks is None:
            continue
        is_dated = coord.dims[0] in coords and is_decoded(coords[coord.dims[0]])
        if not is_dated and (coord.dtype.kind == "M" or is_named_time(name, coord.attrs) or part_named(name)):
            from dcopula._engine.small_reads import read_now  # it needs Dask, which is slow to import

            plain[name] = (coord.dims, read_now(coord.data), coord.attrs)
    return array.assign_coords(plain) if plain else array


def dates_beside(array: xr.DataArray | xr.Dataset, dim: Hashable) -> list[Hashable]:
    """The other coordinates along `dim` that give its dates: one of dates, or a year and a month."""
    along = {
        name: coord
        for name, coord in array.coords.variables.items()
        if coord.dims == (dim,) and coord.chunks is None
    }
    # The end of a period would date it a step late.
    others = sorted(along.keys() - {dim}, key=lambda n: (bool(_OF_ENDS.search(str(n))), list(along).index(n)))
    if decoded := [name for name in others if is_decoded(along[name])]:
        named = [name for name in decoded if along[name].attrs.get("standard_name") == "time"]
        return (named or decoded)[:1]
    by_part = {part_in(name, coord): name for name, coord in along.items()}
    parts = [by_part[part] for part in takewhile(by_part.__contains__, PART_NAMES)]
    if len(parts) > 1 and _tell_apart([along[name] for name in parts]):
        return parts
    if dim in along and spells_dates(dim, along[dim]) and not (parts[1:] and are_whole_years(along[dim])):
        return []
    spelled = [n for n in others if is_named_time(n, along[n].attrs) and spells_dates(n, along[n])]
    # Years that come several times each do not date their steps.
    return [name for name in spelled if _tell_apart([along[name]])][:1] or (parts if parts[1:] else [])


def part_named(name: Hashable) -> str | None:
    """Which part of a date a name stands for, if any."""
    return next((part for part, names in PART_NAMES.items() if re.fullmatch(names, str(name).lower())), None)


def part_in(name: Hashable, coord: xr.Variable) -> str | None:
    """The same, if the values bear it out: dd may be the wind's direction, and mm rain."""
    if (part := part_named(name)) is None or not coord.size:
        return None
    is_sure = str(name).lower() == part and coord.dtype.kind in "fiu"
    return part if is_sure or fit_part(coord.values, part) else None


def fit_part(values: np.ndarray, part: str) -> bool:
    """Whether all could be that part of a date."""
    if values.dtype.kind not in "fiu":
        return part == "month" and bool(part_numbers(values).all())
    least, most = _PART_RANGES[part]
    return bool(((values >= least) & (values <= most) & (values == np.floor(values))).all())


def part_numbers(values: np.ndarray) -> np.ndarray:
    """Whole numbers, also for the names of months."""
    if values.dtype.kind in "fiu":
        return values.astype(np.int64)
    names, codes = np.unique(values.astype(str), return_inverse=True)
    return np.array([month_number(name) for name in names])[codes]


def hours_before_months(dates: np.ndarray) -> np.ndarray:
    """How long before a month each date is, if all could be local starts of months in UTC. Else empty."""
    if dates.dtype.kind != "M" or dates.ndim != 1 or len(dates) < 2 or abs(dates[1] - dates[0]) < 600 * _HOUR:
        return np.empty(0)
    hours = ((dates + 14 * _HOUR).astype("datetime64[M]") - dates) / _HOUR
    # Noon on the last day is a usual stamp of its own month.
    fits = ((hours >= 0) & (hours % 0.5 == 0)).all() and not np.isin(np.unique(hours).tolist(), (0, 12)).all()
    return hours if fits else np.empty(0)


def in_local_months(dates: np.ndarray) -> np.ndarray:
    """Local starts of months that were saved in UTC show by their summer time, as 23:00 and 22:00 do."""
    hours = hours_before_months(dates)
    return dates + (60 * hours).astype("timedelta64[m]") if len(hours) and np.ptp(hours) == 1 else dates


def spells_dates(name: Hashable, coord: xr.Variable) -> bool:
    """Whether labels are dates as text, as digits such as 19810131, or as whole or decimal years."""
    if coord.chunks is not None or not coord.size or is_decoded(coord):
        return False
    labels = coord.values.ravel()
    if labels.dtype.kind not in "fiu":
        first = labels[0].decode(errors="replace") if isinstance(labels[0], bytes) else str(labels[0])
        return labels.dtype.kind in "OSUT" and (looks_like_date(first) or _are_digits(name, labels))
    units = str(coord.attrs.get("units", ""))
    if "since" in units or not _UNITS_OF_DATES.match(units):
        return False
    # The ends alone tell of nearly all that are no dates.
    return all(_from_numbers(name, some, coord.attrs) is not None for some in (labels[[0, -1]], labels))


def are_whole_years(labels: xr.Variable) -> bool:
    """Of labels that spell dates."""
    if labels.dtype.kind not in "fiu" or str(labels.attrs.get("units")).lower().startswith("yyyymm"):
        return False
    return bool(((labels.values % 1 == 0) & (labels.values < 10_000)).all())


def _tell_apart(coords: list[xr.Variable]) -> bool:
    """Whether no two steps have the same labels."""
    return not pd.DataFrame(dict(enumerate(coord.values for coord in coords))).duplicated().any()


def _are_digits(name: Hashable, texts: np.ndarray) -> bool:
    texts = texts.astype(str) if texts.dtype.kind == "S" else np.array([str(text) for text in texts])
    return (
        bool(np.strings.isdecimal(texts).all()) and _from_numbers(name, texts.astype(float), {}) is not None
    )


def _spelled(name: Hashable, coord: xr.Variable, date_order: str | None) -> np.ndarray | None:
    labels = coord.values.ravel()
    if labels.dtype.kind in "fiu":
        return _from_numbers(name, labels, coord.attrs)
    if _are_digits(name, labels):
        return _from_numbers(name, labels.astype(float), coord.attrs)
    dates = dates_from_text(labels, date_order)
    return None if dates is None else in_local_months(dates)


def _from_numbers(name: Hashable, numbers: np.ndarray, attrs: Mapping[Hashable, object]) -> np.ndarray | None:
    units = str(attrs.get("units", ""))
    is_said = _OF_YEARS.search(str(name)) or units.lower().startswith("yyyy")
    least, most = numbers.min(), numbers.max()
    if most < 10_000 and not (is_said or LIKELY_YEARS[0] <= least <= most < LIKELY_YEARS[1]):
        return None
    return dates_from_numbers(numbers, units, str(attrs.get("calendar", "")).lower())


def _without_zone(stamps: pd.DatetimeIndex) -> np.ndarray:
    """Days and months are those of the local clock. Finer steps are moments, which UTC makes comparable."""
    local, utc = stamps.tz_localize(None), stamps.tz_convert(None)
    finer = (np.diff(np.unique(utc)) < np.timedelta64(22, "h")).any()
    dates = (utc if finer or (utc.is_normalized and not local.is_normalized) else local).to_numpy()
    dates = in_local_months(dates)
    if local.equals(utc) and len(hours_before_months(dates)):
        raise ValueError(
            f"{stamps[0]} may end its month, or begin the next by a local clock. Give the dates that clock's "
            "zone with tz_convert, or keep their months with tz_localize(None)."
        )
    return dates

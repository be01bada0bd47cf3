"""Finds the dates that a dimension stands for, where its labels are not dates as xarray has them.

The labels themselves stay as they are, so that a result still lines up with its input.
"""

import re
from collections.abc import Hashable, Mapping
from typing import TypeVar

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from dcopula._labels.written_dates import (
    dates_from_digits,
    dates_from_parts,
    dates_from_text,
    looks_like_date,
)

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)

_OF_TIME = re.compile(r"time|date|^(t|day|month|yyyy\w*|ym|ymd|init|start|years?|yr)$", re.IGNORECASE)
_OF_YEARS = re.compile(r"(^|_)(years?|yr)$", re.IGNORECASE)
_UNITS_OF_DATES = re.compile(r"$|.*(year|yr|yy|%y|date)", re.IGNORECASE)
PARTS = ("year", "month", "day", "hour")
#: Whole numbers outside this span may as well count the steps, unless they are called years.
_LIKELY_YEARS = (1500, 2300)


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
        return first.values
    dates: np.ndarray | None
    if len(sources) > 1:
        dates = dates_from_parts(*(coords[part].values.astype(np.int64) for part in sources))
    else:
        dates = _spelled(sources[0], first.values.ravel(), date_order)
    if dates is None or np.isnat(dates).any():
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
    """No store keeps a time zone, so results have the dates that `dates_of` gives."""
    zoned = {name: c for name, c in array.coords.variables.items() if getattr(c.dtype, "tz", None) and c.ndim}
    plain = {name: (coord.dims, dates_of(array, name), coord.attrs) for name, coord in zoned.items()}
    return array.assign_coords(plain) if plain else array


def dates_beside(array: xr.DataArray | xr.Dataset, dim: Hashable) -> list[Hashable]:
    """The other coordinates along `dim` that give its dates: one of dates, or a year and a month."""
    along = {
        name: coord
        for name, coord in array.coords.variables.items()
        if coord.dims == (dim,) and coord.chunks is None
    }
    numbers = {str(name).lower(): name for name, coord in along.items() if coord.dtype.kind in "fiu"}
    count = next((k for k, part in enumerate(PARTS) if part not in numbers), len(PARTS))
    others = {name: coord for name, coord in along.items() if name != dim}
    decoded = [name for name, coord in others.items() if is_decoded(coord)]
    if decoded:
        named = [name for name in decoded if others[name].attrs.get("standard_name") == "time"]
        return (named or decoded)[:1]
    if count > 1:
        return [numbers[part] for part in PARTS[:count]]
    if dim in along and spells_dates(dim, along[dim]):
        return []
    spelled = [name for name, c in others.items() if is_named_time(name, c.attrs) and spells_dates(name, c)]
    # Years that come several times each do not date their steps.
    return [name for name in spelled if len(np.unique(others[name].values)) == others[name].size][:1]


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
    return all(_from_numbers(name, some) is not None for some in (labels[[0, -1]], labels))


def are_whole_years(labels: xr.Variable) -> bool:
    """Of labels that spell dates."""
    return labels.dtype.kind in "fiu" and bool(((labels.values % 1 == 0) & (labels.values < 10_000)).all())


def _are_digits(name: Hashable, texts: np.ndarray) -> bool:
    texts = texts.astype(str) if texts.dtype.kind == "S" else np.array([str(text) for text in texts])
    return bool(np.strings.isdecimal(texts).all()) and _from_numbers(name, texts.astype(float)) is not None


def _spelled(name: Hashable, labels: np.ndarray, date_order: str | None) -> np.ndarray | None:
    if labels.dtype.kind in "fiu" or _are_digits(name, labels):
        return _from_numbers(name, labels.astype(float))
    return dates_from_text(labels, date_order)


def _from_numbers(name: Hashable, numbers: np.ndarray) -> np.ndarray | None:
    numbers = numbers.astype(float)
    least, most = numbers.min(), numbers.max()
    if (_LIKELY_YEARS[0] <= least and most < _LIKELY_YEARS[1]) or (
        _OF_YEARS.search(str(name)) and 0 <= least <= most < 10_000
    ):
        return _from_years(numbers)
    if not 10**5 <= least <= most < 10**14:
        return None
    whole = np.floor(numbers).astype(np.int64)
    if 10**6 <= least <= most < 10**7:  # a year and a day of that year
        year, day = np.divmod(whole, 1000)
        valid = (whole == numbers) & (day >= 1) & (day <= 366) & (year < _LIKELY_YEARS[1])
        return dates_from_parts(year) + (day - 1) * np.timedelta64(1, "D") if valid.all() else None
    if 10**7 <= least <= most < 10**8 and (days := dates_from_digits(whole)) is not None:
        return days + np.round((numbers - whole) * 1440).astype("timedelta64[m]")
    return dates_from_digits(numbers)


def _from_years(years: np.ndarray) -> np.ndarray:
    """Decimal years are rounded, so a month's may fall just short of its start."""
    distinct = np.unique(years)
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else 1.0
    if step > 0.07:
        year, month = np.divmod(np.floor(12 * years + 0.25).astype(np.int64), 12)
        return dates_from_parts(year, month + 1)
    whole = np.floor(years).astype(np.int64)
    start, stop = dates_from_parts(whole), dates_from_parts(whole + 1)
    return start + (stop - start) * (years - whole + min(step, 1 / 365) / 4)


def _without_zone(stamps: pd.DatetimeIndex) -> np.ndarray:
    """Days and months are those of the local clock. Finer steps are moments, which UTC makes comparable."""
    local, utc = stamps.tz_localize(None), stamps.tz_convert(None)
    finer = (np.diff(np.unique(utc)) < np.timedelta64(22, "h")).any()
    return (utc if finer or (utc.is_normalized and not local.is_normalized) else local).to_numpy()

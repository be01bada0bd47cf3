"""Turns a pandas Series into a DataArray, with the dates of its index."""

import datetime
from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.date_forms import (
    LIKELY_YEARS,
    dates_beside,
    dates_of,
    fit_part,
    holds_dates,
    part_named,
    part_numbers,
    without_zones,
)
from dcopula._labels.written_dates import PART_NAMES
from dcopula._numerics.large_integers import require_distinct


def labelled_series(name: str, given: pd.Series, dim: str) -> xr.DataArray:
    """Of an index with levels, those that give the dates become `dim`, and each other one a dimension."""
    values, index = _values(name, given), given.index
    levels = [_as_dates(index.get_level_values(k)) for k in range(index.nlevels)]
    named = dict(zip(_level_names(name, levels), levels, strict=True))
    rows = xr.Dataset(coords={key: ("row", level.rename(None)) for key, level in named.items()})
    dated = _dating_levels(rows) if len(levels) > 1 else []
    if not dated:
        labels = levels[0] if len(levels) == 1 else index.to_numpy()
        return without_zones(xr.DataArray(values, {dim: (dim, labels)}, (dim,), name=given.name))
    others = [key for key in named if key not in dated]
    dates = dates_of(rows.drop_vars(others), dated[0] if len(dated) == 1 else "row")
    index = pd.MultiIndex.from_arrays([dates, *(named[key] for key in others)], names=[dim, *others])
    if not index.is_unique:
        raise ValueError(f"{name} has several values at {listing(index[index.duplicated()][0])}. Keep one.")
    array = xr.DataArray.from_series(pd.Series(values, index if others else index.get_level_values(0)))
    return array.rename(given.name)


def _level_names(name: str, levels: list[pd.Index]) -> list[Hashable]:
    """Grouping by year and month leaves levels without names, or with the same one. Their order tells."""
    given = [level.name for level in levels]
    unnamed = [k for k, own in enumerate(given) if own is None or given.count(own) > 1]
    names = [f"level_{k}" if k in unnamed else own for k, own in enumerate(given)]
    years = [k for k, own in enumerate(names) if part_named(own) == "year"]
    years += [k for k in unnamed if _could_be(levels[k], "year")]
    if len(levels) == 1 or not years or any(isinstance(level, pd.DatetimeIndex) for level in levels):
        return names
    for k, part in zip(range(years[0], len(levels)), PART_NAMES, strict=False):
        if k in unnamed and _could_be(levels[k], part):
            names[k] = part
            unnamed.remove(k)
        elif part_named(names[k]) != part:
            break
    if unclear := [k for k in unnamed if levels[k].dtype.kind in "fiu"]:
        raise ValueError(
            f"{name} has a level of years, but what level {unclear[0]} of its index counts cannot be told. "
            'Name the levels, as with .rename_axis(["year", "month"]), or give it an index of dates.'
        )
    return names


def _could_be(level: pd.Index, part: str) -> bool:
    values = level.to_numpy()
    if not len(values) or not fit_part(values, part):
        return False
    least, most = part_numbers(values).min(), part_numbers(values).max()
    if part == "year":
        return bool(LIKELY_YEARS[0] <= least <= most < LIKELY_YEARS[1])
    # Numbers from 1 that stop short may count quarters, dekads or members.
    return bool(values.dtype.kind not in "fiu" or least != 1 or most >= (28 if part == "day" else 12))


def _dating_levels(rows: xr.Dataset) -> list[Hashable]:
    """A level that spells dates repeats them for each station, which a coordinate of dates would not."""
    return dates_beside(rows, "row") or [name for name in rows.coords if holds_dates(rows, name)][:1]


def _as_dates(index: pd.Index) -> pd.Index:
    """Periods, intervals and Python's dates as NumPy's."""
    if isinstance(index, pd.CategoricalIndex):
        index = index.astype(index.categories.dtype)
    if isinstance(index, pd.IntervalIndex) and isinstance(index.left, pd.DatetimeIndex):
        return index.mid.rename(index.name)
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        return index
    if index.inferred_type in ("date", "datetime") and isinstance(index[0], datetime.date):
        # Offsets that change with the summer leave pandas with plain objects.
        return pd.to_datetime(index, utc=getattr(index[0], "tzinfo", None) is not None)
    return pd.Index(index.to_numpy(), name=index.name)


def _values(name: str, given: pd.Series) -> np.ndarray:
    """The values, with NaN for those that a nullable type lacks."""
    if not (pd.api.types.is_extension_array_dtype(given) and pd.api.types.is_numeric_dtype(given)):
        return given.to_numpy()
    if pd.api.types.is_integer_dtype(given):
        present = given.dropna().to_numpy()
        if len(present) == len(given):
            return present
        require_distinct(present, name)
    return given.to_numpy(float, na_value=np.nan)

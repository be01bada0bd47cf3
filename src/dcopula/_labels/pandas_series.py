"""Turns a pandas Series into a DataArray, with the dates of its index."""

import datetime
from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.date_forms import dates_beside, dates_of, holds_dates, without_zones
from dcopula._numerics.large_integers import require_distinct


def labelled_series(name: str, given: pd.Series, dim: str) -> xr.DataArray:
    """Of an index with levels, those that give the dates become `dim`, and each other one a dimension."""
    values, index = _values(name, given), given.index
    levels = [_as_dates(index.get_level_values(k)) for k in range(index.nlevels)]
    named = {level.name or f"level_{k}": level for k, level in enumerate(levels)}
    rows = xr.Dataset(coords={key: ("row", level) for key, level in named.items()})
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


def _dating_levels(rows: xr.Dataset) -> list[Hashable]:
    """A level that spells dates repeats them for each station, which a coordinate of dates would not."""
    return dates_beside(rows, "row") or [name for name in rows.coords if holds_dates(rows, name)][:1]


def _as_dates(index: pd.Index) -> pd.Index:
    """Periods and Python's dates as NumPy's."""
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

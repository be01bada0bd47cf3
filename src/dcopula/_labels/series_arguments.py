"""Takes a series in any of the forms in which users have one."""

import pandas as pd
import xarray as xr

from dcopula._labels.arguments import Series, as_array
from dcopula._labels.date_forms import without_zones
from dcopula._labels.pandas_series import labelled_series


def as_series(name: str, given: Series, dim: object = "time") -> xr.DataArray:
    """A DataArray, from one or from a single series, whose dimension is then called `dim`."""
    if isinstance(given, xr.DataArray):
        return as_array(name, without_zones(given))
    dim = dim if isinstance(dim, str) else "time"
    if isinstance(given, pd.Series):
        return as_array(name, labelled_series(name, given, dim))
    array = as_array(name, given)
    if array.ndim != 1:
        raise ValueError(
            f"{name} has {array.ndim} dimensions without names. Pass one series, or name them: "
            'xarray.DataArray(values, dims=("time", ...)).'
        )
    return xr.DataArray(array.data, dims=(dim,))

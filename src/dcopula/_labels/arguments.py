"""Checks arguments, so that a wrong call fails at once and says what would do."""

import numbers
from collections.abc import Collection, Hashable, Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from dcopula._engine.internals import is_unread
from dcopula._numerics.large_integers import EXACT_LIMIT, merging_error

#: What functions of series take.
Series: TypeAlias = xr.DataArray | pd.Series | np.ndarray | list[float]

Choice = TypeVar("Choice")


def listing(names: Iterable[Hashable]) -> str:
    return ", ".join(map(str, names)) or "none"


def one_of(name: str, value: Choice, choices: Collection[Any]) -> Choice:
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"{name} must be one of {listing(map(repr, choices))}, not {value!r}.")
    return value


def whole_number(name: str, value: Any, least: int, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        allowed = f"from {least:,} to {most:,}" if most < np.inf else f"of at least {least:,}"
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def between(name: str, value: Any, low: float, high: float = np.inf) -> float:
    """`value`, which must lie strictly between the bounds."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low < float(value) < high:
        allowed = f"strictly between {low:g} and {high:g}" if high < np.inf else f"above {low:g}"
        raise ValueError(f"{name} must be a number {allowed}, not {value!r}.")
    return float(value)


def finite_numbers(name: str, given: Any) -> np.ndarray:
    """A list of floats, from one number or several."""
    values = as_array(name, np.atleast_1d(given)).values.astype(float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError(f"{name} must be a list of finite numbers, not {given!r}.")
    return values


def probability_levels(name: str, given: Any) -> np.ndarray:
    """The same, each strictly between 0 and 1."""
    return np.array(
        [between(f"Each of {name}", level, 0, 1) for level in finite_numbers(name, given).tolist()]
    )


def as_array(name: str, given: Any) -> xr.DataArray:
    """A DataArray of real numbers, from one or from an unlabelled array."""
    if isinstance(given, xr.Dataset):
        raise TypeError(
            f"{name} must be one variable, not a Dataset. Choose from: {listing(given.data_vars)}."
        )
    if isinstance(given, list | tuple):
        given = _from_list(name, given)
    if not hasattr(given, "dtype"):
        hint = (
            " Open a file with dc.open first."
            if isinstance(given, str) or hasattr(given, "__fspath__")
            else ""
        )
        raise TypeError(f"{name} must be a DataArray or an array, not {type(given).__name__}.{hint}")
    array = given if isinstance(given, xr.DataArray) else xr.DataArray(given)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.")
    if not array.size:
        raise ValueError(f"{name} is empty: its sizes are {dict(array.sizes)}.")
    if not is_unread(array):
        return array
    from dcopula._engine.loading import within_memory  # it needs Zarr, which is slow to import

    return within_memory(array)


def _from_list(name: str, given: list | tuple) -> np.ndarray:
    """NumPy makes floats of a list that mixes types, which must not merge its integers."""
    array = np.asarray(given)
    if array.dtype.kind == "f" and (large := np.isfinite(array) & (np.abs(array) >= EXACT_LIMIT)).any():
        seen: dict[float, int] = {}
        for exact in map(int, np.asarray(given, object)[large]):
            if (other := seen.setdefault(float(exact), exact)) != exact:
                raise merging_error(name, other, exact)
    return array


def variables(name: str, given: Any, needed: list[str], source: str) -> xr.Dataset:
    """A Dataset that has the `needed` variables, as the function `source` gives them."""
    if not isinstance(given, xr.Dataset) or not set(needed) <= set(given.data_vars):
        found = (
            f"one with {listing(given.data_vars)}" if isinstance(given, xr.Dataset) else type(given).__name__
        )
        wanted = " and ".join(listing(needed).rsplit(", ", 1))
        raise TypeError(f"{name} must be a Dataset with {wanted}, as {source} gives, not {found}.")
    return given

"""Takes a result for drawing, and says why if it cannot be drawn."""

import os
from collections.abc import Collection, Hashable
from typing import TypeAlias, TypeVar

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing, variables
from dcopula.io.reading.stored_results import open_result

#: A Dataset, or the path that it was written to.
Result: TypeAlias = xr.Dataset | str | os.PathLike[str]
Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


class NothingToDraw(ValueError):
    """Every value of a figure is missing."""


def checked(
    result: Result, needed: list[str], source: str, name: str = "result", stored_flags: bool = False
) -> xr.Dataset:
    """A result with the `needed` variables, as the function `source` gives them."""
    opened = open_result(result, stored_flags) if isinstance(result, str | os.PathLike) else result
    return variables(name, opened, needed, source)


def just_along(given: Labelled, dims: Collection[Hashable], name: str, what: str) -> Labelled:
    """`given` with no dimensions but `dims`, which make `what` the figure shows."""
    extra = [dim for dim in given.dims if dim not in dims]
    if several := [dim for dim in extra if given.sizes[dim] != 1]:
        example = ", ".join(f"{dim}=0" for dim in several)
        raise ValueError(
            f"The figure shows {what}, but {name} also runs along {listing(several)}. "
            f"Select with .sel, or with .isel({example})."
        )
    return given.squeeze(extra)


def offsets_of(result: xr.Dataset) -> np.ndarray:
    """The offset of each row of a pair copula by `offsets`. Any other result has none."""
    names = [f"offset_{dim}" for dim in str(result.attrs.get("dims", "")).split()]
    if not names or not set(names) <= set(result.coords):
        names = sorted(name for name in map(str, result.coords) if name.startswith("offset_"))
    return np.transpose([np.atleast_1d(result[name].values) for name in names])


def bin_holding(name: str, value: float | None, centres: xr.DataArray, bins: int) -> int:
    """Which of the `centres` is that of the bin that holds `value`, among so many equal ones from 0 to 1."""
    if isinstance(value, int | float | np.number) and 0 <= value <= 1:
        centre = (min(int(value * bins + 1e-9), bins - 1) + 0.5) / bins
        if (fits := np.isclose(centres.values, centre)).any():
            return int(fits.argmax())
    offered = listing(f"{each:.3g}" for each in centres.values)
    raise ValueError(f"{name} must lie in one of the result's bins, around {offered}, not {value!r}.")


def require_values(array: xr.DataArray, what: str, remedy: str = "") -> None:
    if not array.notnull().any():
        raise NothingToDraw(f"There is nothing to draw: {what} is missing throughout. {remedy}".strip())

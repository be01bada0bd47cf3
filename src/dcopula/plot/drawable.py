"""Takes a result for drawing, and says why if it cannot be drawn."""

import os
from collections.abc import Collection, Hashable
from typing import TypeAlias, TypeVar

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing, variables
from dcopula._labels.calendars import date_dims
from dcopula._labels.places import places_of
from dcopula.io.reading.stored_results import open_result
from dcopula.plot.style import in_words

#: A Dataset, or the path that it was written to.
Result: TypeAlias = xr.Dataset | str | os.PathLike[str]
Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)

#: The dimensions that results add to the cells', and the endings of those of lists of thresholds.
_NO_CELLS = ("season", "month", "cause", "quantile", "draw", "pair", "at", "u", "v", "u_bin", "v_bin")
_THRESHOLDS = ("_above", "_below", "_at")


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


def cell_dims(array: xr.DataArray) -> list[Hashable]:
    """Those that latitude and longitude span, or else all but those of dates and of the result's own."""
    if places := places_of(array):
        return list(dict.fromkeys(dim for place in places for dim in place.dims))
    others = {*_NO_CELLS, *date_dims(array)}
    return [dim for dim in array.dims if dim not in others and not str(dim).endswith(_THRESHOLDS)]


def names_along(array: xr.DataArray) -> list[str]:
    """The names of the cells of an array with one dimension, if a coordinate has them."""
    texts = [c for c in array.coords.values() if c.dims == array.dims and c.dtype.kind in "USOT"]
    texts.sort(key=lambda coord: "name" not in str(coord.name).lower())
    return [in_words(name) for name in texts[0].values] if texts else []


def classes_of(array: xr.DataArray) -> dict[int, str]:
    """The meaning of each code, for true and false or for CF's flags. No family counts as missing."""
    meanings = str(array.attrs.get("flag_meanings", "")).split()
    pairs = zip(np.ravel(array.attrs.get("flag_values", [])), meanings, strict=False)
    found = {int(code): name for code, name in pairs if name != "none"}
    return found or ({0: "no", 1: "yes"} if array.dtype == bool else {})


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

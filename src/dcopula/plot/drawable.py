"""Takes a result for drawing, and says why if it cannot be drawn."""

import os
from collections.abc import Collection, Hashable
from typing import TypeAlias, TypeVar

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


def require_values(array: xr.DataArray, what: str, remedy: str = "") -> None:
    if not array.notnull().any():
        raise NothingToDraw(f"There is nothing to draw: {what} is missing throughout. {remedy}".strip())

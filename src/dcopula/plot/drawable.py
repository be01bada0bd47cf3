"""Takes a result for drawing, and says why if it cannot be drawn."""

import os
from collections.abc import Collection, Hashable
from typing import TypeAlias, TypeVar

import numpy as np
import xarray as xr

from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing, variables
from dcopula.io.reading.formats import open_stored
from dcopula.io.writing.destinations import MARKER, ROOT

#: A Dataset, or the path that it was written to.
Result: TypeAlias = xr.Dataset | str | os.PathLike[str]
Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


class NothingToDraw(ValueError):
    """Every value of a figure is missing."""


def open_result(path: str | os.PathLike[str], stored_flags: bool = False) -> xr.Dataset:
    """A written result, lazily.

    `stored_flags` leaves `flag` in int8. Its chunks were sized for the memory of the run that wrote them, and
    decoding one takes ten times as much as reading it.
    """
    source = Source.at(os.fspath(path))
    if _unfinished(source):
        raise ValueError(
            f"{source.url} is from a run that has not finished. Wait for it, or run it again: "
            "it goes on from the tiles that are done."
        )
    if not source.fs.exists(source.path):
        raise FileNotFoundError(f"No result at {source.url}.")
    raw = open_stored(source)
    if stored_flags and "flag" in raw and raw.flag.attrs.get("_FillValue") == np.iinfo(np.int8).min:
        del raw.flag.attrs["_FillValue"]
    stored = xr.decode_cf(raw, decode_timedelta=False)
    # A file that is stored in one piece must not be read in one.
    lazy = stored.assign(
        {
            name: array.chunk(array.encoding.get("preferred_chunks") or "auto")
            for name, array in stored.data_vars.items()
            if array.size and array.dtype.kind != "O"
        }
    )
    lazy.set_close(stored.close)
    return lazy


def _unfinished(source: Source) -> bool:
    fs, path = source.fs, source.path.rstrip("/")
    if any(part.endswith(MARKER) for part in path.split("/")):
        return True
    if not fs.exists(path):
        return bool(fs.exists(f"{path}.{MARKER}"))
    names = [entry.rsplit("/", 1)[-1] for entry in fs.ls(path, detail=False)] if fs.isdir(path) else []
    return not source.is_local and ROOT not in names and any(MARKER in name for name in names)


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

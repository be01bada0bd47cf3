"""Opens a result that dcopula wrote."""

import os
import warnings

import numpy as np
import xarray as xr

from dcopula._engine.sources import Source
from dcopula.io.reading.formats import Stored
from dcopula.io.writing.destinations import MARKER, ROOT
from dcopula.io.writing.layout import FORMAT_VERSION, VERSION_ATTRIBUTE


def require_known_format(result: xr.Dataset, name: str) -> None:
    """A later release may mean other things by the same variables."""
    if (version := result.attrs.get(VERSION_ATTRIBUTE, FORMAT_VERSION)) > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format {version}, and this dcopula reads up to {FORMAT_VERSION}. Upgrade it."
        )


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
    raw = Stored(source).open()
    require_known_format(raw, source.url)
    if stored_flags and "flag" in raw and raw.flag.attrs.get("_FillValue") == np.iinfo(np.int8).min:
        del raw.flag.attrs["_FillValue"]
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):  # of dates in cftime
        stored = xr.decode_cf(raw, decode_timedelta=False)
    # A file that is stored in one piece must not be read in one.
    lazy = stored.assign(
        {
            name: array.chunk(array.encoding.get("preferred_chunks") or "auto")
            for name, array in stored.data_vars.items()
            if array.size and array.dtype.kind != "O"
        }
    )
    lazy.encoding = {"inputs": [source.url] * source.is_local}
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

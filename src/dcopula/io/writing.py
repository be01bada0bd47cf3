"""Writes a result atomically, going on from where an earlier run of it stopped."""

import os
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from dask.base import tokenize
from tqdm import tqdm

from dcopula.engine.running import on_this_machine
from dcopula.engine.sources import Source, sources_of
from dcopula.engine.storing import chunk_keys, store
from dcopula.io.destinations import ROOT, Destination, destination
from dcopula.io.layout import Layout, lay_out
from dcopula.labels.variables import input_paths


def write(
    result: xr.Dataset | xr.DataArray,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: bool | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Compute all variables of a result in one pass, and store them for `xarray.open_zarr`.

    An unfinished run is never found at `path`. The same call again goes on from the finished tiles if the
    parameters and the stored inputs are unchanged, and otherwise starts over.

    Parameters
    ----------
    result
        Lazy or in memory.
    path
        A path or an fsspec URL for a Zarr store, or a path that ends in ``.nc`` for a NetCDF file. It may
        not be, hold or lie inside an input.
    overwrite
        Whether to replace what is at `path`, which stays until the new result is whole. Results on object
        storage are never replaced.
    progress
        Whether to show progress and the time left. By default only on a terminal.
    storage_options
        For the file system of a URL, such as credentials. They are never recorded.

    Examples
    --------
    >>> dc.write(dc.sweep(x, y), "anomalies.zarr")
    >>> xr.open_zarr("anomalies.zarr").attrs["alpha"]
    0.05
    """
    target, inputs = checked_destination(result, path, overwrite, storage_options)
    layout = lay_out(_as_dataset(result))
    fingerprint = _fingerprint(layout, inputs)
    with target.draft(fingerprint or uuid.uuid4().hex) as draft:
        try:
            _fill(draft, layout, target, progress)
            target.publish(_as_netcdf(draft) if _wants_netcdf(target.output) else draft)
        except BaseException as error:
            if not (fingerprint and _stored_keys(draft) - layout.objects.keys()):
                target.discard()
            if isinstance(error, OSError) and error.errno and "Cannot " not in str(error):
                raise OSError(error.errno, f"Cannot write {target.output.url}: {error.strerror}.") from error
            raise


def checked_destination(
    result: xr.Dataset | xr.DataArray,
    path: str | os.PathLike[str],
    overwrite: bool,
    storage_options: Mapping[str, Any] | None = None,
) -> tuple[Destination, list[Source] | None]:
    """Where the result may go, and all the stored inputs that it reads, or None if those cannot be told."""
    if not isinstance(result, xr.Dataset | xr.DataArray):
        raise TypeError(f"result must be a Dataset or a DataArray, not {type(result).__name__}.")
    if not isinstance(path, str | os.PathLike) or not str(path):
        raise TypeError(f"path must be a path or a URL, not {path!r}.")
    output = Source.at(path, storage_options)
    lazy = [v.data for v in _as_dataset(result).variables.values() if v.chunks is not None]
    inputs, complete = sources_of(lazy)
    for source in [*inputs, *(Source.at(path) for path in input_paths(result) if "://" not in path)]:
        if output.overlaps(source):
            raise ValueError(
                f"The output {output.url} is, holds or lies inside the input {source.url}. Choose another path."
            )
    if _wants_netcdf(output) and not output.is_local:
        raise ValueError(f"NetCDF cannot be written to object storage. Write Zarr instead of {output.url}.")
    target = destination(output, overwrite)
    target.check()
    return target, inputs if complete else None


def _as_dataset(result: xr.Dataset | xr.DataArray) -> xr.Dataset:
    return result if isinstance(result, xr.Dataset) else result.to_dataset(name=result.name or "values")


def _wants_netcdf(output: Source) -> bool:
    return output.path.lower().endswith(".nc")


def _fingerprint(layout: Layout, inputs: list[Source] | None) -> str | None:
    """Dask's names cover the parameters, but miss a chunk that was rewritten in place."""
    versions = [source.versions() for source in inputs or []]
    if inputs is None or None in versions:
        return None
    return tokenize(
        layout.objects, {name: array.name for name, array in layout.arrays.items()}, repr(versions)
    )


def _stored_keys(draft: Source) -> set[str]:
    draft.fs.invalidate_cache()
    return {path.removeprefix(f"{draft.path.rstrip('/')}/") for path in draft.fs.find(draft.path)}


def _fill(draft: Source, layout: Layout, target: Destination, progress: bool | None) -> None:
    """Make the draft a whole store. Zarr writes each chunk atomically, so one that exists is finished."""
    fs, folder = draft.fs, draft.path.rstrip("/")
    objects = {f"{folder}/{key}": content for key, content in layout.objects.items() if key != ROOT}
    for parent in {fs._parent(path) for path in objects} if draft.is_local else ():
        fs.makedirs(parent, exist_ok=True)
    fs.pipe(objects)
    stored = (
        zarr.storage.LocalStore(folder)
        if draft.is_local
        else zarr.storage.FsspecStore.from_mapper(fs.get_mapper(folder))
    )
    # Were an empty chunk left out, it could not be told from one that is still to come.
    pairs = [
        (array, zarr.open_array(stored, path=name, mode="r+").with_config({"write_empty_chunks": True}))
        for name, array in layout.arrays.items()
    ]
    shown = sys.stderr.isatty() if progress is None else progress
    bar_format = "{percentage:3.0f}%|{bar:30}| {elapsed} so far, {remaining} left"
    with tqdm(disable=not shown, leave=False, smoothing=0.05, bar_format=bar_format) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        store(pairs, _stored_keys(draft), target.guard(), report)

    target.guard()()
    chunks, found = {key for pair in pairs for key in chunk_keys(*pair)}, _stored_keys(draft)
    if missing := chunks - found:
        raise OSError(
            f"{len(missing):,} chunks did not arrive in {draft.url}. Write to a disk that all workers share."
        )
    for torn in [key for key in found if key.endswith(".partial")]:
        fs.rm_file(f"{folder}/{torn}")
    fs.pipe_file(f"{folder}/{ROOT}", layout.objects[ROOT])


def _as_netcdf(draft: Source) -> Source:
    """One file cannot be written by many workers or resumed, so it is a copy of the finished store."""
    file = Path(draft.path).with_suffix(".nc")
    with xr.open_zarr(draft.path) as dataset:
        for variable in dataset.variables.values():
            if variable.chunks and variable.dtype.kind in "fiub":
                variable.encoding |= {"chunksizes": variable.encoding["chunks"], "zlib": True, "complevel": 1}
            if "flag_values" in variable.attrs:  # CF wants the variable's own type, which JSON has lost
                variable.attrs["flag_values"] = np.array(
                    variable.attrs["flag_values"], variable.encoding["dtype"]
                )
        with on_this_machine():
            dataset.to_netcdf(file, engine="netcdf4")
    return Source.at(file)

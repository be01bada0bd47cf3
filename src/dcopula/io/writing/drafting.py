"""Writes a result atomically, going on from where an earlier run of it stopped."""

import os
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xarray as xr
import zarr
from dask.base import tokenize
from tqdm import tqdm

from dcopula._engine.inputs import Inputs, inputs_of
from dcopula._engine.internals import is_unread
from dcopula._engine.loading import naming, within_memory
from dcopula._engine.running import Progress
from dcopula._engine.sources import Source
from dcopula._engine.storing import Guard, chunk_keys, store
from dcopula.io.writing.conventions import described
from dcopula.io.writing.destinations import MARKER, ROOT, Destination, destination, explained
from dcopula.io.writing.layout import Layout, copy_to_netcdf, lay_out
from dcopula.io.writing.names import require_storable, wants_netcdf
from dcopula.io.writing.protecting import require_apart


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
    parameters and the inputs are provably unchanged, and otherwise starts over.

    Parameters
    ----------
    result
        Lazy or in memory.
    path
        A path or an fsspec URL for a Zarr store, or a path that ends in ``.nc`` or ``.nc4`` for a NetCDF
        file. It may not be, hold or lie inside an input, nor lie inside any Zarr store on a disk.
    overwrite
        Whether to replace a result at `path`, which stays until the new one is whole. What dcopula did not
        write is never replaced, nor is anything on object storage.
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
    versions, dataset = inputs.versions(), _as_dataset(result)
    layout = lay_out(dataset, described(dataset, result, inputs.stored))
    fingerprint = _fingerprint(layout, inputs.digest(versions))
    with target.draft(fingerprint or uuid.uuid4().hex) as draft:
        guard = target.guard()
        try:
            with _progress_bar(progress) as report, naming(inputs.stored):
                _fill(draft, layout, guard, report)
            inputs.require_unchanged(versions)
            with guard():
                _seal(draft, layout)
                whole = _as_netcdf(draft) if wants_netcdf(target.output) else draft
            with explained(target.output.url):
                target.publish(whole)
        except BaseException:
            with suppress(Exception):  # the first failure is the one to tell
                if not (fingerprint and _stored_keys(draft) - layout.objects.keys() - {MARKER}):
                    target.discard()
            raise


def checked_destination(
    result: xr.Dataset | xr.DataArray,
    path: str | os.PathLike[str],
    overwrite: bool,
    storage_options: Mapping[str, Any] | None = None,
) -> tuple[Destination, Inputs]:
    """Where the result may go, and what it reads."""
    if not isinstance(result, xr.Dataset | xr.DataArray):
        raise TypeError(f"result must be a Dataset or a DataArray, not {type(result).__name__}.")
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise TypeError(f"path must be a path or a URL, not {path!r}.")
    output, dataset = Source.at(os.fspath(path), storage_options), _as_dataset(result)
    inputs = inputs_of(v.data for v in dataset.variables.values() if v.chunks is not None)
    require_apart(output, inputs.stored, [result, *dataset.data_vars.values()])
    require_storable(dataset, output)
    target = destination(output, overwrite)
    target.check()
    return target, inputs


def _as_dataset(result: xr.Dataset | xr.DataArray) -> xr.Dataset:
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(
            name=result.name if result.name not in (None, "", *result.coords) else "values"
        )
    unread = {
        name: within_memory(array).variable for name, array in result.data_vars.items() if is_unread(array)
    }
    return result.assign(unread) if unread else result


def _fingerprint(layout: Layout, version: str | None) -> str | None:
    """Dask's names cover the parameters, and the metadata covers the labels and the chunks."""
    return version and tokenize(layout.objects, {name: a.name for name, a in layout.arrays.items()}, version)


@contextmanager
def _progress_bar(shown: bool | None) -> Iterator[Progress]:
    shown = bool(sys.stderr and sys.stderr.isatty()) if shown is None else shown
    bar_format = "{percentage:3.0f}%|{bar:30}| {elapsed} so far, {remaining} left"
    with tqdm(disable=not shown, leave=False, smoothing=0.05, bar_format=bar_format) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report


def _stored_keys(draft: Source) -> set[str]:
    """A machine that crashes can leave a file's name on the disk without its content."""
    draft.fs.invalidate_cache()
    found = draft.fs.find(draft.path, detail=True)
    return {path.removeprefix(f"{draft.path.rstrip('/')}/") for path, info in found.items() if info["size"]}


def _fill(draft: Source, layout: Layout, guard: Guard, report: Progress) -> None:
    """Store all but the root. Zarr writes each chunk atomically, so one that exists is finished."""
    fs, folder = draft.fs, draft.path.rstrip("/")
    objects = {f"{folder}/{key}": content for key, content in layout.objects.items() if key != ROOT}
    with guard():
        for parent in {path.rpartition("/")[0] for path in objects} if draft.is_local else ():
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
    with explained(draft.url):
        finished = _stored_keys(draft)
    store(pairs, finished, guard, report)
    with explained(draft.url):
        found = _stored_keys(draft)
    with guard():
        if missing := {key for pair in pairs for key in chunk_keys(*pair)} - found:
            raise OSError(f"{len(missing):,} chunks did not arrive. Write to a disk that all workers share")


def _seal(draft: Source, layout: Layout) -> None:
    """Make the draft a whole store, without the temporary files of writes that were killed."""
    for torn in Path(draft.path).rglob("*.partial") if draft.is_local else ():
        if torn.is_file():
            torn.unlink()
    draft.fs.pipe_file(f"{draft.path.rstrip('/')}/{ROOT}", layout.objects[ROOT])


def _as_netcdf(draft: Source) -> Source:
    """One file cannot be written by many workers or resumed, so it is a copy of the finished store."""
    file = Path(f"{draft.path}.nc")
    try:
        copy_to_netcdf(Path(draft.path), file)
    except BaseException:
        file.unlink(missing_ok=True)
        raise
    return Source(draft.fs, file.as_posix())

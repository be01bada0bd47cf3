"""Finds all that a lazy result depends on, to tell whether any of it has changed."""

import io
import sys
from collections.abc import Iterable
from importlib.metadata import version
from itertools import islice
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import dask.array as da
import fsspec
import numpy as np
import xarray as xr
import xxhash
import zarr
from dask.base import tokenize
from dask.task_spec import DataNode

from dcopula._engine.graphs import OwnLayer, SharedLayer
from dcopula._engine.internals import managed_path
from dcopula._engine.sources import Source, Version

# Code from anywhere else may have been edited, or may read a file, and nothing would show it.
_LIBRARIES = {
    *("dcopula", "numpy", "scipy", "pandas", "xarray", "dask", "distributed", "toolz", "tlz", "cloudpickle"),
    *("zarr", "numcodecs", "fsspec", "s3fs", "netCDF4", "h5netcdf", "h5py", "cfgrib", "cftime"),
    *("bottleneck", "flox", "numbagg", "numpy_groupies"),
}
_COMPUTING = ("numpy", "scipy", "numba", "pandas", "xarray", "dask")
_PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "units")


class Inputs(NamedTuple):
    """What some graphs start from."""

    stored: list[Source]
    #: The part of those that is read: a file, or an array of a store.
    read: list[Source]
    #: Those arrays as they were opened, by their identity.
    opened: dict[tuple[str, str], zarr.Array]
    in_memory: list[np.ndarray]
    #: Whether that is all.
    complete: bool

    def require_as_opened(self) -> None:
        """Zarr would read an array that is gone as all missing, and new chunks by the old metadata."""
        for source in self.read:
            if source.is_local and not source.fs.exists(source.path):
                raise FileNotFoundError(f"The input {source.url} is gone since it was opened.")
            if (old := self.opened.get(source.identity)) is not None and not _reads_alike(old):
                raise OSError(f"The input {source.url} has been replaced since it was opened. Open it again.")

    def versions(self) -> list[Version | None]:
        """Of what is `read`."""
        self.require_as_opened()
        return [source.version() for source in self.read]

    def digest(self, versions: list[Version | None]) -> str | None:
        """It changes with any of their values, or is None if that cannot be told."""
        if not self.complete or None in versions:
            return None
        return tokenize(versions, sorted(map(_digest, self.in_memory)), list(map(version, _COMPUTING)))

    def require_unchanged(self, versions: list[Version | None]) -> None:
        for source, before, now in zip(self.read, versions, self.versions(), strict=True):
            if before and now and before.written != now.written:
                raise OSError(
                    f"The input {source.url} changed while it was being read. Run again once it is whole."
                )


def inputs_of(arrays: Iterable[da.Array]) -> Inputs:
    layers = {
        name: (layer, not array.dask.dependencies[name])
        for array in arrays
        for name, layer in array.dask.layers.items()
    }
    finder, complete = _Finder(), True
    for layer, is_root in layers.values():
        nodes = list(layer.values()) if is_root and layer.is_materialized() else [layer]
        blocks = [node.value if isinstance(node, DataNode) else node for node in nodes]
        if all(isinstance(block, np.ndarray | np.generic) for block in blocks):
            finder.arrays += blocks
            continue
        is_ours, known = isinstance(layer, OwnLayer), len(finder.stored)
        try:
            # The tasks of one of our layers all run the same code, and its name covers their arrays.
            finder.look_into(list(islice(layer.values(), 1)) if is_ours else layer, with_arrays=not is_ours)
        except Exception:  # whatever an object that cannot be pickled chooses to raise
            complete = False
        complete &= not is_root or len(finder.stored) > known or isinstance(layer, SharedLayer)
    libraries = finder.packages - set(sys.stdlib_module_names)
    stored, narrowed = _distinct(finder.stored), {store.identity for store, _ in finder.members}
    # Other arrays of a store may come and go.
    read = _distinct([part for _, part in finder.members] + [s for s in stored if s.identity not in narrowed])
    return Inputs(stored, read, finder.opened, finder.arrays, complete and libraries <= _LIBRARIES)


def _reads_alike(old: zarr.Array) -> bool:
    """Whether the array that is stored now has the same form. It may have grown."""
    new = zarr.open_array(old.store, path=old.path, mode="r")
    forms = {
        repr((each.dtype, each.chunks, each.shards, *map(each.attrs.get, _PACKING))) for each in (old, new)
    }
    return len(forms) == 1 and all(np.greater_equal(new.shape, old.shape))


def _distinct(sources: list[Source]) -> list[Source]:
    by_identity = {source.identity: source for source in sources}
    return [by_identity[identity] for identity in sorted(by_identity)]


def _digest(block: np.ndarray) -> str:
    """Dask's own hash would take as long as writing the block."""
    if block.dtype.kind not in "fiub" or isinstance(block, np.ma.MaskedArray):
        return tokenize(block)
    content = np.ascontiguousarray(block).view(np.uint8).data
    return f"{block.dtype}{block.shape}{xxhash.xxh3_128_hexdigest(content)}"


class _Finder:
    """Pickling visits every object that a task holds, however xarray and Dask have wrapped it."""

    def __init__(self) -> None:
        self.stored: list[Source] = []
        self.members: list[tuple[Source, Source]] = []
        self.arrays: list[np.ndarray] = []
        self.opened: dict[tuple[str, str], zarr.Array] = {}
        self.packages: set[str] = set()

    def look_into(self, tasks: Any, with_arrays: bool) -> None:
        pickler, self._with_arrays = cloudpickle.Pickler(io.BytesIO()), with_arrays
        pickler.persistent_id = self._note  # type: ignore[method-assign]
        pickler.dump(tasks)

    def _note(self, item: Any) -> int | None:
        """None lets the pickler go on into the item."""
        if isinstance(item, str | int | float | slice | None) or type(item) in (tuple, list, dict):
            return None
        if isinstance(item, np.ndarray):
            self.arrays += [item] * self._with_arrays
        elif isinstance(item, zarr.Array) and (store := _source_of(item.store)):
            self.stored.append(store)
            own = (
                store
                if store.fs.isfile(store.path)
                else Source(store.fs, f"{store.path}/{item.path}".rstrip("/"))
            )
            self.members.append((store, own))
            self.opened[own.identity] = item
        elif source := _source_of(item):
            self.stored.append(source)
        else:
            defined = item if isinstance(item, type | FunctionType | BuiltinFunctionType) else type(item)
            module = item.__name__ if isinstance(item, ModuleType) else defined.__module__ or "builtins"
            self.packages.add(module.partition(".")[0])
            # A decorator can give a function another's name, or hide it in an object of its own.
            if isinstance(item, FunctionType):
                self.packages.add(str(item.__globals__.get("__name__")).partition(".")[0])
            if (inner := getattr(item, "__dict__", {}).get("__wrapped__")) is not None:
                self._note(inner)
            return None
        return 0


def _source_of(item: Any) -> Source | None:
    if isinstance(item, Source):
        return item
    if isinstance(item, zarr.storage.LocalStore):
        return Source.at(item.root)
    if isinstance(item, zarr.storage.ZipStore):
        return Source.at(item.path)
    if isinstance(item, zarr.storage.FsspecStore):
        return _blocking(item)
    if isinstance(item, fsspec.spec.AbstractBufferedFile):
        return Source(item.fs, item.path)
    if isinstance(item, xr.backends.CachingFileManager) and (file := managed_path(item)):
        return Source.at(file)
    return None


def _blocking(store: zarr.storage.FsspecStore) -> Source:
    """Zarr's file systems are asynchronous, or wrap one that is not."""
    if hasattr(store.fs, "sync_fs"):
        return Source(store.fs.sync_fs, store.path)
    options = {name: value for name, value in store.fs.storage_options.items() if name != "asynchronous"}
    return Source(type(store.fs)(*store.fs.storage_args, **options), store.path)

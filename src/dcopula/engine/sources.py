"""Finds the stored inputs that a lazy result reads, and whether they have changed."""

import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import dask.array as da
import fsspec
import numpy as np
import xarray as xr
import zarr
from fsspec.implementations.local import LocalFileSystem

# What the file systems call the marks of an object's version.
_VERSION_KEYS = ("size", "mtime", "ETag", "etag", "LastModified", "last_modified", "generation")


class Source(NamedTuple):
    """A file or a store."""

    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def at(cls, url: object, storage_options: Mapping[str, Any] | None = None) -> "Source":
        return cls(*fsspec.url_to_fs(str(url), **(storage_options or {})))

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def url(self) -> str:
        """The one spelling of its place, without credentials."""
        if self.is_local:
            return Path(self.path).resolve().as_posix()
        return without_secrets(self.fs.unstrip_protocol(self.path)).rstrip("/")

    def overlaps(self, other: "Source") -> bool:
        """Whether one is the other or lies inside it."""
        mine, theirs = self.url.rstrip("/") + "/", other.url.rstrip("/") + "/"
        return mine.startswith(theirs) or theirs.startswith(mine)

    def versions(self) -> list[tuple[object, ...]] | None:
        """The size and the time or ETag of each object in it, or None if the file system keeps neither."""
        self.fs.invalidate_cache()
        found = sorted(self.fs.find(self.path, detail=True).items())
        marks = [(name, *(str(info[key]) for key in _VERSION_KEYS if key in info)) for name, info in found]
        return marks if marks and all(len(mark) > 2 for mark in marks) else None  # type: ignore[return-value]


def without_secrets(text: object) -> str:
    """The text without the user names, passwords and signed queries of any URLs in it."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", re.sub(r"://[^\s/]*@", "://", str(text)))


def sources_of(arrays: Iterable[da.Array]) -> tuple[list[Source], bool]:
    """The sources of the arrays' graphs, and whether those and arrays in memory are all that they read."""
    roots = {
        name: layer
        for array in arrays
        for name, layer in array.dask.layers.items()
        if not array.dask.dependencies[name]
    }
    found, complete = {}, True
    for layer in roots.values():
        if layer.is_materialized() and all(isinstance(value, np.ndarray) for value in layer.values()):
            continue
        finder = _Finder()
        try:
            finder.dump(layer)
        except (TypeError, NotImplementedError):
            complete = False
        found |= {source.url: source for source in finder.found}
        complete &= bool(finder.found)
    return [found[url] for url in sorted(found)], complete


class _Finder(cloudpickle.Pickler):
    """Pickling visits every object that a task holds, however xarray and Dask have wrapped it."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.found: list[Source] = []

    def persistent_id(self, item: Any) -> int | None:
        if isinstance(item, Source):
            self.found.append(item)
        elif isinstance(item, zarr.Array) and isinstance(item.store, zarr.storage.LocalStore):
            self.found.append(Source.at(item.store.root))
        elif isinstance(item, zarr.Array) and isinstance(item.store, zarr.storage.FsspecStore):
            self.found.append(
                Source.at(item.store.fs.unstrip_protocol(item.store.path), _options_of(item.store.fs))
            )
        elif isinstance(item, xr.backends.CachingFileManager):
            _, arguments, *_ = item.__getstate__()
            self.found += [Source.at(path) for path in arguments[:1] if isinstance(path, str | Path)]
        elif not isinstance(item, np.ndarray):
            return None
        return 0


def _options_of(fs: fsspec.AbstractFileSystem) -> dict[str, Any]:
    return {name: value for name, value in fs.storage_options.items() if name not in ("asynchronous", "fs")}

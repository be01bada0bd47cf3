"""Finds the stored inputs that a lazy result reads, and whether they have changed."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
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
from fsspec.implementations.local import LocalFileSystem

# What the file systems call the marks of an object's version.
_VERSION_KEYS = ("mtime", "created", "ETag", "etag", "LastModified", "last_modified", "generation")
# A user's name, or a name and a password. That may hold slashes, so it has to be told from a port.
_USER = r"(?:[^\s/]*@|[^\s/:]*:(?!\d*/)[^\s@]*@)"


class Source(NamedTuple):
    """A file or a store."""

    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def at(cls, url: object, storage_options: Mapping[str, Any] | None = None) -> "Source":
        source = cls(*fsspec.url_to_fs(str(url), **(storage_options or {})))
        if not source.is_local and re.match(_USER, source.path) and ":" in source.path.partition("/")[0]:
            # The file system would take them for a bucket's name, and quote that in its errors.
            raise ValueError(
                f"The URL of {without_secrets(url)} holds credentials. Give them as storage_options, "
                "or in the environment."
            )
        return source

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def url(self) -> str:
        """The one spelling of its place, without credentials."""
        if self.is_local:
            return Path(self.path).resolve().as_posix()
        return without_secrets(self.fs.unstrip_protocol(self.path)).rstrip("/")

    @property
    def identity(self) -> tuple[str, str]:
        """The same in every process and under any credentials. Two servers can hold the same bucket."""
        options = self.fs.storage_options
        endpoint = options.get("endpoint_url") or (options.get("client_kwargs") or {}).get("endpoint_url")
        return self.url, str(endpoint or "")

    def overlaps(self, other: "Source") -> bool:
        """Whether one is the other or lies inside it, as they are spelled or where their links lead."""
        return any(a.startswith(b) or b.startswith(a) for a in self._places() for b in other._places())

    def _places(self) -> set[str]:
        spelled = [os.path.normpath(self.path)] if self.is_local else []
        return {place.rstrip("/") + "/" for place in (self.url, *spelled)}

    def version(self) -> str | None:
        """A digest of the size and the times or ETag of each object in it, or None if they cannot be had."""
        try:
            marks = _local_marks(Path(self.path)) if self.is_local else _remote_marks(self)
        except Exception:  # each file system has errors of its own, and many servers list nothing
            return None
        return tokenize(repr(marks)) if marks else None


def _local_marks(root: Path) -> list[tuple[object, ...]]:
    """Links are followed, and the time of the last change catches a copy that keeps the original's date."""
    inside = (Path(folder, name) for folder, _, names in os.walk(root, followlinks=True) for name in names)
    stats = ((file, file.stat()) for file in (inside if root.is_dir() else [root]))
    return sorted((str(f.relative_to(root)), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f, s in stats)


def _remote_marks(source: Source) -> list[tuple[object, ...]]:
    source.fs.invalidate_cache()
    found = sorted(source.fs.find(source.path, detail=True).items())
    marks = [
        (name, info["size"], *(str(info[k]) for k in _VERSION_KEYS if k in info)) for name, info in found
    ]
    return marks if all(len(mark) > 2 for mark in marks) else []


def without_secrets(text: object) -> str:
    """The text without the user names, passwords and signed queries of any URLs in it."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*=[^\s'\"]*", r"\1", re.sub(f"://{_USER}", "://", str(text)))


class Inputs(NamedTuple):
    """What some graphs start from."""

    stored: list[Source]
    in_memory: list[np.ndarray]
    #: Whether that is all.
    complete: bool

    def version(self) -> str | None:
        """A digest that changes with any of their values, or None if that cannot be told.

        Dask's names miss a chunk that was rewritten in place, also once it has been persisted.
        """
        versions = [source.version() for source in self.stored] if self.complete else [None]
        return None if None in versions else tokenize(versions, sorted(map(_digest, self.in_memory)))


def _digest(block: np.ndarray) -> str:
    """Dask's own hash would take as long as writing the block."""
    if block.dtype.kind not in "fiub" or isinstance(block, np.ma.MaskedArray):
        return tokenize(block)
    content = np.ascontiguousarray(block).view(np.uint8).data
    return f"{block.dtype}{block.shape}{xxhash.xxh3_128_hexdigest(content)}"


def inputs_of(arrays: Iterable[da.Array]) -> Inputs:
    roots = {
        name: layer
        for array in arrays
        for name, layer in array.dask.layers.items()
        if not array.dask.dependencies[name]
    }
    found: dict[tuple[str, str], Source] = {}
    in_memory, complete = [], True
    for layer in roots.values():
        nodes = layer.values() if layer.is_materialized() else [layer]
        blocks = [node.value if isinstance(node, DataNode) else node for node in nodes]
        if all(isinstance(block, np.ndarray | np.generic) for block in blocks):
            in_memory += blocks
            continue
        finder = _Finder()
        try:
            finder.dump(layer)
        except Exception:  # whatever an object that cannot be pickled chooses to raise
            complete = False
        found |= {source.identity: source for source in finder.found}
        complete &= bool(finder.found)
    return Inputs([found[identity] for identity in sorted(found)], in_memory, complete)


class _Finder(cloudpickle.Pickler):
    """Pickling visits every object that a task holds, however xarray and Dask have wrapped it."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.found: list[Source] = []

    def persistent_id(self, item: Any) -> int | None:
        if isinstance(item, Source):
            self.found.append(item)
        elif isinstance(item, zarr.storage.LocalStore):
            self.found.append(Source.at(item.root))
        elif isinstance(item, zarr.storage.FsspecStore):
            self.found.append(_blocking(item))
        elif isinstance(item, fsspec.spec.AbstractBufferedFile):
            self.found.append(Source(item.fs, item.path))
        elif isinstance(item, xr.backends.CachingFileManager):
            _, (file, *_), *_ = item.__getstate__()
            if not isinstance(file, str | Path):
                return None
            self.found.append(Source.at(file))
        elif not isinstance(item, np.ndarray):
            return None
        return 0


def _blocking(store: zarr.storage.FsspecStore) -> Source:
    """Zarr's file systems are asynchronous, or wrap one that is not."""
    if hasattr(store.fs, "sync_fs"):
        return Source(store.fs.sync_fs, store.path)
    options = {name: value for name, value in store.fs.storage_options.items() if name != "asynchronous"}
    return Source(type(store.fs)(*store.fs.storage_args, **options), store.path)

"""Files and stores: where they are, and whether they have changed."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import fsspec
import xxhash
from fsspec.implementations.local import LocalFileSystem, make_path_posix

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
        if "://" not in str(url):  # fsspec would take "::" in a name for a chain of file systems
            return cls(fsspec.filesystem("file"), make_path_posix(str(url)).rstrip("/") or "/")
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

    def member(self, name: str) -> "Source":
        """The array of that name if this is a store, or else the whole file."""
        inside = Source(self.fs, f"{self.path.rstrip('/')}/{name.strip('/')}".rstrip("/"))
        return inside if self.fs.isdir(self.path) and self.fs.exists(inside.path) else self

    def version(self) -> "Version | None":
        """From the size and the times or ETag of each object in it, or None if they cannot be had."""
        try:
            marks = sorted(_local_marks(self.path) if self.is_local else _remote_marks(self))
        except Exception:  # each file system has errors of its own, and many servers list nothing
            return None
        digests = (xxhash.xxh3_128_hexdigest(ascii([mark[k] for mark in marks]).encode()) for k in (0, 1))
        return Version(*digests) if marks else None


class Version(NamedTuple):
    """Digests of a file or a store."""

    #: It changes with any write.
    written: str
    #: It also catches a copy that keeps the original's date, but changes with a `chmod` too.
    touched: str


def _local_marks(root: str, name: str = "") -> Iterator[tuple[object, object]]:
    """Links are followed."""
    if Path(root).is_dir():
        for entry in os.scandir(root):
            yield from (
                _local_marks(entry.path, f"{name}/{entry.name}") if entry.is_dir() else [_mark(entry, name)]
            )
    else:
        yield _mark(Path(root), name)


def _mark(file: os.DirEntry[str] | Path, folder: str) -> tuple[object, object]:
    status = file.stat()
    return (folder, file.name, status.st_size, status.st_mtime_ns), status.st_ctime_ns


def _remote_marks(source: Source) -> list[tuple[object, object]]:
    source.fs.invalidate_cache()
    found = source.fs.find(source.path, detail=True).items()
    marks = [
        (name, info["size"], *(str(info[k]) for k in _VERSION_KEYS if k in info)) for name, info in found
    ]
    return [(mark, 0) for mark in marks] if all(len(mark) > 2 for mark in marks) else []


def without_secrets(text: object) -> str:
    """The text without the user names, passwords and signed queries of any URLs in it."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*=[^\s'\"]*", r"\1", re.sub(f"://{_USER}", "://", str(text)))

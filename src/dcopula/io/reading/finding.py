"""Finds the files and stores that a path, a glob or a list of them names."""

import glob
import os
from collections.abc import Mapping, Sequence
from typing import Any

from fsspec.utils import get_protocol

from dcopula._engine.sources import Source, without_secrets
from dcopula.io.reading.formats import is_unlisted_store

PathLike = str | os.PathLike[str]

#: How each kind of object storage is told to sign no requests.
_ANONYMOUS: dict[str, tuple[str, object]] = dict.fromkeys(("s3", "s3a", "abfs", "az"), ("anon", True))
_ANONYMOUS |= dict.fromkeys(("gs", "gcs"), ("token", "anon"))


def find_sources(
    path: PathLike | Sequence[PathLike], storage_options: Mapping[str, Any] | None, anonymous: bool = False
) -> list[Source]:
    paths = path if isinstance(path, list | tuple) else [path]
    if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise TypeError(f"path must be a path, a URL, a glob or a list of them, not {type(path).__name__}.")
    sources = []
    for each in paths:
        unsigned = _ANONYMOUS.get(get_protocol(str(each)))
        options = dict([unsigned] if unsigned and anonymous else []) | dict(storage_options or {})
        may_be_public = unsigned and not options.keys() & {"anon", "token", "key", "profile"}
        hint = " If the bucket is public, pass anonymous=True (--anonymous)." if may_be_public else ""
        source = Source.at(each, options)
        try:
            matches = _matches(source)
        except Exception as error:  # each file system has its own for want of credentials
            if not hint:
                raise
            raise OSError(f"Cannot reach {source.url}: {without_secrets(error).rstrip('.')}.{hint}") from None
        if not matches:
            raise FileNotFoundError(f"No file or store at {without_secrets(each)}.{hint}")
        sources += [Source(source.fs, match) for match in matches]
    return sources


def _matches(source: Source) -> list[str]:
    """As in a shell, a glob passes over hidden files, such as the ._ ones that macOS leaves."""
    fs, pattern = source
    fs.invalidate_cache()
    if fs.exists(pattern) or (not glob.has_magic(pattern) and is_unlisted_store(source)):
        return [pattern]
    found = sorted(fs.glob(pattern)) if glob.has_magic(pattern) else []
    return [match for match in found if match.count("/.") <= pattern.count("/.")]

"""Keeps machine code on disk. A cache that is damaged or full costs a recompile, never the run.

Numba's own cache takes its folder from a global setting, and fails on a torn file. It has no public means to
put another in its place, so all use of its internals for that is here.
"""

import hashlib
import os
import pickle
import sys
import tempfile
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize

_PACKAGE = Path(__file__).parents[1]
_COMPILED = ("_numerics/*.py", "families/*.py", "**/kernels/*.py")
_CHECKSUM_BYTES = 32


@cache
def cache_folder() -> Path | None:
    """Where machine code is kept, or None if it cannot be made.

    A kernel holds code from many files, and the nodes of a cluster share a home but not a processor. So the
    folder is named after all the sources and the processor.
    """
    versions = numba.__version__, np.__version__, sys.implementation.cache_tag
    digest = hashlib.sha256(f"{versions} {llvmlite.binding.get_host_cpu_name()}".encode())
    for source in sorted(file for pattern in _COMPILED for file in _PACKAGE.glob(pattern)):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("dcopula")
    folder = Path(root, f"kernels-{digest.hexdigest()[:16]}").absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder


def can_keep() -> bool:
    """Whether what is compiled now will serve a later run."""
    with suppress(OSError):
        if folder := cache_folder():
            tempfile.TemporaryFile(dir=folder).close()
            return True
    return False


def keep_on_disk(dispatcher: Any) -> None:
    """Let a Numba function load its machine code from the cache, and save it there."""
    if folder := cache_folder():
        dispatcher._cache = _Files(folder, dispatcher.py_func)


class _Files(caching.NullCache):
    """A file for each signature, which starts with its checksum and takes its place whole."""

    def __init__(self, folder: Path, function: Any) -> None:
        self._folder, self._function = folder, function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(pickled).digest() != checksum:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(pickled))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        pickled, draft = serialize.dumps(compiled._reduce()), self._folder / f"{uuid.uuid4().hex}.partial"
        try:
            draft.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            draft.replace(self._file(signature, compiled.codegen))
        except OSError:
            with suppress(OSError):
                draft.unlink()

    def _file(self, signature: Any, codegen: Any) -> Path:
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        digest = hashlib.sha256(f"{name} {signature} {codegen.magic_tuple()}".encode()).hexdigest()
        return self._folder / f"{name.rpartition('.')[2]}-{digest[:24]}"

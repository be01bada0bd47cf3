"""The whole compile policy: Numba's options, the disk cache, and the notice on first use."""

import gc
import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding
import numba
import platformdirs
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

#: The most float64 values that a processor takes at once.
VECTOR = 8

_PACKAGE = Path(__file__).parents[1]
_COMPILED = ("_numerics/*.py", "families/*.py", "**/kernels/*.py")


def kernel(function: Function, *, variant: str = "", signature: Any = None, on_disk: bool = True) -> Function:
    """Compile a loop on its first call, and keep the machine code on disk.

    It releases the GIL, since Dask owns the threads. Call it with one set of argument types only, or give the
    `signature` that they all convert to, and name each closure's `variant`: processes that add different
    entries to one of Numba's cache indexes at the same moment can swap them.

    A loop around a user's code must not be `on_disk`, where nothing would notice an edit to that code.
    """
    function.__qualname__ += variant and f"_{variant}"
    folder = cache_folder() if on_disk else None
    # Numba reads this setting while it decorates, and other users of Numba must not inherit it.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        return numba.njit(signature, cache=folder is not None, **options)(function)
    finally:
        numba.config.CACHE_DIR = theirs


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it, so that their loops can be vectorised.

    It counts no references, which would cost more than its work, so it must neither make nor return arrays.
    """
    return _inline(function, fastmath={"contract"})


def make_compilable(function: Function) -> Function:
    """Let kernels call a plain function, with none of the limits of `inlined` and none of its speed."""
    return register_jitable(error_model="numpy")(function)


def repeated(times: int) -> Callable[[Function], Function]:
    """Make `step(state, given)` a helper that applies itself so many times, with no loop in its code."""

    def chain(once: Any, times: int) -> Any:
        if times == 1:
            return once
        half = chain(once, times // 2)
        if times % 2:
            return inlined(lambda state, given: half(half(once(state, given), given), given))
        return inlined(lambda state, given: half(half(state, given), given))

    return lambda step: chain(inlined(step), times)


def _inline(function: Function, fastmath: set[str]) -> Function:
    options = {"forceinline": True, "_nrt": False, "no_cfunc_wrapper": True}
    return register_jitable(error_model="numpy", fastmath=fastmath, **options)(function)


def _add(total: float, term: float) -> float:
    return total + term


def _multiply(product: float, factor: float) -> float:
    return product * factor


#: An addition that the compiler may regroup, which lets it vectorise a sum and nothing else.
accumulate = _inline(_add, fastmath={"reassoc", "contract"})
#: The same for a product.
multiply = _inline(_multiply, fastmath={"reassoc"})


@inlined
def whole_vectors(count: int) -> int:
    """`count`, rounded up to what a vectorised loop does without going on one value at a time."""
    return (count + VECTOR - 1) & -VECTOR


@cache
def cache_folder() -> Path | None:
    """Where machine code is kept, or None if nothing can be written there.

    Numba misses edits to the files that a kernel calls into, and the nodes of a cluster share a home but
    not a processor. So the folder is named after all the sources and the processor.
    """
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.binding.get_host_cpu_name()}".encode())
    for source in sorted(file for pattern in _COMPILED for file in _PACKAGE.glob(pattern)):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("dcopula")
    folder = Path(root, f"kernels-{digest.hexdigest()[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


class _Compiling(event.Listener):
    """Explains the pause, once per process, and shortens it.

    Numba makes so many objects that Python would spend a sixth of the time looking for garbage among them.
    """

    explained = False
    #: The kernel for which that is put off. Numba compiles in one thread at a time.
    pausing: Any = None

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if not str(dispatcher.py_func.__module__).startswith("dcopula."):
            return
        if gc.isenabled():
            self.pausing = dispatcher
            gc.disable()
        if not self.explained:
            self.explained = True
            later = "Later runs reuse them." if cache_folder() else "Set NUMBA_CACHE_DIR to keep them."
            logging.getLogger("dcopula").warning(
                "dcopula is compiling the kernels that this call needs, which can take half a minute. %s",
                later,
            )

    def on_end(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self.pausing:
            self.pausing = None
            gc.enable()


event.register("numba:compile", _Compiling())

"""The whole compile policy: Numba's options, what is kept on disk, and the notice on first use."""

import gc
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from dcopula._numerics.kernel_cache import can_keep, keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

#: The most float64 values that a processor takes at once.
VECTOR = 8


def kernel(function: Function, *, variant: str = "", signature: Any = None, on_disk: bool = True) -> Function:
    """Compile a loop on its first call, and keep the machine code on disk.

    It releases the GIL, since Dask owns the threads. Call it with one set of argument types only, or give the
    `signature` that they all convert to, so that nothing compiles after the first run. A closure is known on
    disk by its `variant`, which must name all that it closes over.

    A loop around a user's code must not be `on_disk`, where nothing would notice an edit to that code.
    """
    function.__qualname__ += variant and f"_{variant}"
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if on_disk:
        keep_on_disk(compiled)
    if signature is not None:
        compiled.compile(signature)
        compiled.disable_compile()
    return compiled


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
            later = "Later runs reuse them." if can_keep() else "Set NUMBA_CACHE_DIR to keep them."
            logging.getLogger("dcopula").warning(
                "dcopula is compiling the kernels that this call needs, which can take half a minute. %s",
                later,
            )

    def on_end(self, compilation: Any) -> None:
        if compilation.data["dispatcher"] is self.pausing:
            self.pausing = None
            gc.enable()


event.register("numba:compile", _Compiling())

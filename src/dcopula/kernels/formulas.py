"""Turns a family's NumPy formulas into scalar functions that kernels can inline."""

import sys
from collections.abc import Callable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

from dcopula.families import Family
from dcopula.kernels import elementary
from dcopula.kernels.compiling import inlined


@cache
def scalar_formulas(family: type[Family]) -> ModuleType:
    """A namespace with the family's `cdf`, `logpdf` and `h`, each of (u, v, theta).

    It is a registered module because Numba keys its cache on a pickle of whatever a kernel closes over,
    and a module pickles as its name.
    """
    module = ModuleType(f"{__name__}.{family.name}")
    for name in ("cdf", "logpdf", "h"):
        setattr(module, name, _for_scalars(getattr(family, f"{name}_formula")))
    return sys.modules.setdefault(module.__name__, module)


@cache
def _for_scalars(formula: Callable[..., Any]) -> Callable[..., Any]:
    """The same code, with `np` and the helpers that it calls bound to their scalar versions."""
    scope = {**formula.__globals__, "np": elementary}
    for name in formula.__code__.co_names:
        if isinstance(scope.get(name), FunctionType):
            scope[name] = _for_scalars(scope[name])
    return inlined(FunctionType(formula.__code__, scope))

"""Tells whether a user's function has been edited, down to the helpers and constants that it uses.

A function pickles as its name, and Numba freezes the globals that it reads, so neither notices an edit.
"""

import dataclasses
import hashlib
import sys
import sysconfig
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from numba.extending import is_jitted

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# What Python adds to a class by itself, some of it only once the class is used.
_BOOKKEEPING = {
    *("__abstractmethods__", "__annotations__", "__dict__", "__doc__", "__firstlineno__", "__module__"),
    *("__slotnames__", "__slots__", "__static_attributes__", "__weakref__", "_abc_impl"),
}


def digest(function: Any) -> str:
    """A hexadecimal string that changes with what a function, or a class, computes.

    It covers the code, defaults, closure and globals, and the same of every helper that is the user's own.
    Installed libraries count by name. It ignores files and line numbers, and is the same in every process.

    Examples
    --------
    >>> digest(lambda x: 2 * x) == digest(lambda x: 2 * x), digest(lambda x: 2 * x) == digest(lambda x: 3 * x)
    (True, False)
    """
    described = _Description(home_packages(function)).of(function)
    return hashlib.sha256(repr(described).encode()).hexdigest()[:32]


def home_packages(value: Any) -> set[str]:
    """The packages that define a function or a class, which count as the user's own even if installed."""
    while isinstance(value, partial):
        value = value.func
    definitions = value.__mro__ if isinstance(value, type) else [value]
    packages = {str(getattr(each, "__module__", "")).partition(".")[0] for each in definitions}
    return packages - {"dcopula", "numpy", "scipy", *sys.stdlib_module_names}


def is_users(value: FunctionType | type | ModuleType, home: Collection[str] = ()) -> bool:
    """Whether `value` may be edited, unlike what can be imported from an installed library."""
    if isinstance(value, ModuleType):
        package, file = value.__name__.partition(".")[0], getattr(value, "__file__", None)
        if package == "__main__" or package in home:
            return True
        if file is None:
            return package not in sys.stdlib_module_names
        installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
        return not (package == "dcopula" or installed or file.startswith(_STANDARD_LIBRARY))
    module = sys.modules.get(value.__module__)
    if module is None or is_users(module, home):
        return True
    found: Any = module
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is not value


def used_values(function: FunctionType, home: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The globals that a function reads, and its closure. A user's module is cut down to what it reads."""
    names = sorted(set(_names(function.__code__)))

    def cut_down(value: Any, within: tuple[ModuleType, ...] = ()) -> Any:
        if not isinstance(value, ModuleType) or not is_users(value, home):
            return value
        # Under a name that cannot be imported, it pickles with its contents.
        part, members = ModuleType(f"{value.__name__} (part)"), vars(value)
        for name in names if value not in within else ():
            if name in members:
                setattr(part, name, cut_down(members[name], (*within, value)))
        return part

    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return (
        {name: cut_down(function.__globals__[name]) for name in names if name in function.__globals__},
        {name: cut_down(cell.cell_contents) for name, cell in cells if _is_filled(cell)},
    )


def own_attributes(owner: type | ModuleType) -> dict[str, Any]:
    """What the body of a class or a module defines."""
    return {name: value for name, value in vars(owner).items() if name not in _BOOKKEEPING}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_filled(cell: Any) -> bool:
    try:
        _ = cell.cell_contents
    except ValueError:
        return False
    return True


class _Description:
    """Turns a value into nested lists of text."""

    def __init__(self, home: Collection[str]) -> None:
        self._home = home
        self._seen: dict[Any, int] = {}

    def of(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
            return repr(value)
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if isinstance(value, ModuleType):
            return self.of(own_attributes(value)) if value.__name__.endswith(" (part)") else value.__name__
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, set | frozenset):
            return sorted(repr(self.of(member)) for member in value)
        return [type(value).__name__, *map(self.of, _parts(value))]

    def _definition(self, value: FunctionType | type) -> Any:
        if not is_users(value, self._home):
            return f"{value.__module__}.{value.__qualname__}"
        if value in self._seen:
            return self._seen[value]
        self._seen[value] = len(self._seen)
        if isinstance(value, type):
            return self.of([value.__name__, value.__bases__, own_attributes(value)])
        defaults = value.__defaults__, value.__kwdefaults__
        return self.of([value.__code__, defaults, used_values(value, self._home)])


def _parts(value: Any) -> Collection[Any]:
    """What determines a compound value."""
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, CodeType):
        arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars
        return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, arguments
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if is_jitted(value):
        return [value.py_func]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if hasattr(value, "__dict__") and (dataclasses.is_dataclass(value) or is_users(type(value))):
        return type(value), vars(value)
    try:
        return [hashlib.sha256(cloudpickle.dumps(value)).hexdigest()]
    except (TypeError, cloudpickle.pickle.PicklingError):
        return []  # such as a lock or an open file, which hold no formula

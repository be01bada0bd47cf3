"""Copies a user's family as it is now, so that no later edit and no worker's old import can change it.

Machine code is kept per snapshot, and there is one snapshot for each digest. It pickles as that digest
and its whole code, so Dask's names change with every edit, and workers need neither import nor register it.
"""

import copyreg
import io
import pickle
import threading
from abc import ABCMeta
from types import CellType, CodeType, FunctionType, SimpleNamespace
from typing import Any, TypeVar

import cloudpickle
from numba.extending import is_jitted

from dcopula._numerics.compiling import make_compilable
from dcopula._numerics.digests import digest, home_packages, is_users, own_attributes, used_values

Class = TypeVar("Class", bound=type)

_taken = SimpleNamespace()
_lock = threading.RLock()


class Snapshot(ABCMeta):
    """The type of a class that has been copied."""

    digest: str
    pickled: bytes


def snapshot(family: Class) -> Class:
    """A built-in family itself, or the copy of a user's with the code and constants that it has now."""
    if isinstance(family, Snapshot) or family.__module__ == f"dcopula.families.{getattr(family, 'name', '')}":
        return family  # the usual case, and the next test takes longer than a short fit
    if not is_users(family, home_packages(family)):
        return family
    key = digest(family)
    if not hasattr(_taken, key):
        _Copier(file := io.BytesIO(), family).dump(family)
        _restore(key, file.getvalue())
    return getattr(_taken, key)


def _restore(key: str, pickled: bytes) -> Snapshot:
    with _lock:
        if not hasattr(_taken, key):
            copy = pickle.loads(pickled)
            # cloudpickle leaves a class to `copyreg` only if it can find it under its name.
            names = {"__module__": __name__, "__qualname__": f"_taken.{key}"}
            setattr(
                _taken, key, Snapshot(copy.__name__, (copy,), {"digest": key, "pickled": pickled} | names)
            )
        return getattr(_taken, key)


copyreg.pickle(Snapshot, lambda taken: (_restore, (taken.digest, taken.pickled)))  # type: ignore[arg-type,return-value]


class _Copier(cloudpickle.Pickler):
    """Pickles the user's functions and the family's classes with their contents, wherever they are defined.

    cloudpickle would give a class a random identifier, and on loading it overwrite the original.
    """

    def __init__(self, file: io.BytesIO, family: type) -> None:
        super().__init__(file)
        self._classes, self._home = family.__mro__, home_packages(family)

    def reducer_override(self, value: Any) -> Any:
        if is_jitted(value):
            # Its own machine code may be older than the helpers that it calls.
            return _same, (value.py_func,)
        if isinstance(value, FunctionType) and is_users(value, self._home):
            contents = *used_values(value, self._home), value.__defaults__, value.__kwdefaults__
            return _new_function, (value.__code__,), contents, None, None, _fill_function
        if isinstance(value, type) and value in self._classes and is_users(value, self._home):
            outline = value.__name__, value.__bases__, {"__module__": value.__module__}
            return ABCMeta, outline, own_attributes(value), None, None, _fill_class
        return super().reducer_override(value)


def _same(value: Any) -> Any:
    return value


def _new_function(code: CodeType) -> FunctionType:
    cells = tuple(CellType() for _ in code.co_freevars)
    return FunctionType(code, {"__name__": "snapshot", "__builtins__": __builtins__}, closure=cells)


def _fill_function(function: FunctionType, contents: tuple[Any, ...]) -> None:
    used_globals, closure, function.__defaults__, function.__kwdefaults__ = contents
    function.__globals__.update(used_globals)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        cell.cell_contents = closure.get(name)
    make_compilable(function)


def _fill_class(copy: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(copy, name, value)

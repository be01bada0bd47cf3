"""All use of private parts of Dask and xarray, where they have no public way. A test holds each to them."""

import sys
from pathlib import Path
from typing import Any

import xarray as xr
from dask._task_spec import convert_legacy_graph


def workers_here() -> list[Any]:
    """The Dask workers that run in this process. `get_worker` serves only inside a task."""
    known = sys.modules["distributed"].Worker._instances if "distributed" in sys.modules else ()
    return [worker for worker in known if worker.status.name in ("running", "paused")]


def has_spilled(worker: Any) -> bool:
    """Whether a worker holds any result on its disk."""
    return bool(getattr(worker.data, "slow", None))


def idle_state(worker: Any) -> tuple[int, int] | None:
    """None while a worker runs a task, and otherwise what changes whenever it has run or forgotten one."""
    return None if worker.state.executing_count else (worker.state.executed_count, len(worker.state.tasks))


def as_tasks(graph: Any) -> dict[Any, Any]:
    """Every node of a graph as an object that can be renamed, but for its futures."""
    return dict(convert_legacy_graph(dict(graph)))


def managed_path(manager: xr.backends.CachingFileManager) -> str | Path | None:
    """The file that xarray keeps open for an array, without opening it; None if it was given a stream."""
    _, (file, *_), *_ = manager.__getstate__()
    return file if isinstance(file, str | Path) else None


def is_unread(array: xr.DataArray) -> bool:
    """Whether its values are still in a file, to be read whole as soon as they are asked for."""
    return array.chunks is None and not array.variable._in_memory


def unread_values(variable: xr.Variable) -> Any:
    """What stands for a variable's values, without reading them."""
    return variable._data

"""What a graph may use: memory, threads and scratch space. It is read when the graph is built."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dask.config
from dask.base import get_scheduler
from dask.system import CPU_COUNT
from dask.utils import format_bytes, parse_bytes

#: What a process holds before it has any data: the libraries, the kernels and a graph.
PROCESS_BYTES = 400 * 10**6
#: What a thread may take however little is allowed: a tile of a field with its halo, ranked or transformed.
THREAD_BYTES = 200 * 10**6

_LEAST_TASK_BYTES = 2**20
_TASK_BYTES_WITHOUT_LIMIT = 10**9
# No task gets more values than this, however much memory there is: larger ones are no faster.
_MOST_VALUES = 2**24


@dataclass(frozen=True)
class _Options:
    memory: int | None = None
    scratch: str | None = None
    in_memory: bool = False


_options = ContextVar("options", default=_Options())  # noqa: B039 (frozen)


@contextmanager
def options(
    *, memory: str | int | None = None, scratch: str | os.PathLike[str] | None = None
) -> Iterator[None]:
    """Bound the memory of the results that are built inside this block, whenever they are computed.

    Parameters
    ----------
    memory
        For the whole run, all workers together: a size such as ``"2GB"``, or a number of bytes. By default
        half of this machine's, or the limits of the current client's workers.
    scratch
        A folder for data on its way from one chunking to another. By default Dask's temporary directory.
        On a cluster, name one that all workers share if there is one.

    Examples
    --------
    >>> with dc.options(memory="2GB"):
    ...     result = dc.sweep(x.chunk(time=1), y.chunk(time=1))
    """
    changes: dict[str, object] = {}
    if memory is not None:
        changes["memory"] = memory_bytes(memory)
    if scratch is not None:
        if not Path(scratch).is_dir():
            raise NotADirectoryError(f"scratch must be a folder that exists, and {scratch} is none.")
        changes["scratch"] = str(Path(scratch).resolve())
    with _changed(**changes):
        yield


@contextmanager
def _changed(**changes: object) -> Iterator[None]:
    token = _options.set(replace(_options.get(), **changes))  # type: ignore[arg-type]
    try:
        yield
    finally:
        _options.reset(token)


@contextmanager
def in_memory() -> Iterator[None]:
    """The data is in memory already, so graphs built here need no scratch space."""
    with _changed(in_memory=True):
        yield


def memory_bytes(memory: str | int) -> int:
    """A size such as "2GB", in bytes."""
    try:
        size = parse_bytes(memory)
    except (ValueError, AttributeError, IndexError):
        size = 0
    if size < _LEAST_TASK_BYTES:
        least = format_bytes(_LEAST_TASK_BYTES)
        raise ValueError(
            f'memory must be a size with its unit, such as "2GB", of at least {least}, not {memory!r}.'
        )
    return size


@dataclass(frozen=True)
class Resources:
    """The means of the run that is being planned."""

    threads: int
    task_bytes: int
    scratch: str
    in_memory: bool = False
    #: Whether `scratch` is meant to be seen by every worker, including those that are yet to join.
    scratch_is_common: bool = True

    def values_per_task(self, bytes_per_value: int) -> int:
        """How many values a task may take, if it needs so many bytes for each."""
        return max(1, min(self.task_bytes // bytes_per_value, _MOST_VALUES))

    def holds(self, nbytes: float) -> bool:
        """Whether an array is so small that all of it may be in memory at once."""
        return self.in_memory or nbytes <= min(self.task_bytes // 8, 8 * _MOST_VALUES)

    def require(self, nbytes: float, what: str, remedy: str) -> None:
        """Refuse a task that cannot be divided, and would pass the memory allowed."""
        if nbytes > max(self.task_bytes, THREAD_BYTES) and not self.in_memory:
            raise ValueError(
                f"{what} needs about {format_bytes(int(nbytes))} for each thread, which has "
                f"{format_bytes(self.task_bytes)}. Allow more memory, use fewer threads, or {remedy}."
            )

    def at_hand(self) -> "Resources":
        """The same, for an array that is in memory already."""
        return replace(self, in_memory=True)

    def can_stage(self) -> bool:
        """Whether what one task writes to scratch, any other can read."""
        client = current_client()
        if client is None or not self.scratch_is_common:
            return self.scratch_is_common
        with tempfile.NamedTemporaryFile(prefix="dcopula-probe-", dir=self.scratch) as probe:
            return all(client.run(os.path.exists, probe.name, on_error="ignore").values())


def current_client() -> Any:
    """The `distributed.Client` that would run a graph, or None."""
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def resources() -> Resources:
    """The options in force, completed from the machine or the current client."""
    chosen = _options.get()
    scratch = chosen.scratch or dask.config.get("temporary-directory", None) or tempfile.gettempdir()
    client = None if chosen.in_memory else current_client()
    if client is None:
        threads = dask.config.get("num_workers", None) or CPU_COUNT
        task_bytes = _share(chosen.memory or _machine_memory() // 2, 1, threads)
        return Resources(threads, task_bytes, scratch, chosen.in_memory)

    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    threads = sum(worker["nthreads"] for worker in workers) or 1
    # Dask starts to spill at 60% of a worker's limit.
    shares = [_share(int(0.6 * w["memory_limit"]), 1, w["nthreads"]) for w in workers if w["memory_limit"]]
    if not workers:  # an adaptive cluster starts them only once it has tasks, so plan for small ones
        shares.append(THREAD_BYTES // 2)
    if chosen.memory:
        shares.append(
            _share(chosen.memory, (len(workers) or CPU_COUNT) + 1, threads if workers else CPU_COUNT)
        )
    address = urlsplit(client.scheduler.address)
    one_host = address.scheme == "inproc" or address.hostname in ("127.0.0.1", "localhost", "::1")
    task_bytes = min(shares, default=_TASK_BYTES_WITHOUT_LIMIT)
    return Resources(threads, task_bytes, scratch, scratch_is_common=one_host or chosen.scratch is not None)


def _share(memory: int, processes: int, threads: int) -> int:
    """The bytes for each thread's task. Of a budget too small even for the processes, tasks get a quarter."""
    return max(max(memory - processes * PROCESS_BYTES, memory // 4) // threads, _LEAST_TASK_BYTES)


def _machine_memory() -> int:
    from distributed.system import MEMORY_LIMIT  # knows the limits of containers and batch jobs

    return MEMORY_LIMIT

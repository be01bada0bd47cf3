"""Scratch folders that last exactly as long as some task's result refers to them.

A lazy result can be computed in part, several times and on any scheduler, so no task can be the one that
cleans up. Instead every process that holds a reference keeps a lease file in the folder, and whoever gives
up the last lease removes it. The lease of a process that was killed lapses when its host next looks.
"""

import asyncio
import gc
import shutil
import threading
import weakref
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from dask.callbacks import Callback

from dcopula._engine.internals import has_spilled, idle_state, workers_here
from dcopula._engine.leases import has_lapsed, signed

_PREFIX = "dcopula-scratch"
_POLL_SECONDS = 0.2

_lock = threading.RLock()
_held: weakref.WeakValueDictionary[Path, "Scratch"] = weakref.WeakValueDictionary()
_mine: weakref.WeakValueDictionary[str, "Scratch"] = weakref.WeakValueDictionary()
#: Holds that stand in for the results that a worker has spilled to disk.
_pinned: set["Scratch"] = set()
_watches: weakref.WeakValueDictionary[str, "Watch"] = weakref.WeakValueDictionary()
_watched: weakref.WeakSet[Any] = weakref.WeakSet()


class Scratch:
    """This process's hold on a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.release = weakref.finalize(self, _release, _lease(folder))
        _held[folder] = self
        for worker in set(workers_here()) - set(_watched):
            _watched.add(worker)
            worker.loop.add_callback(_watch, worker)

    def __reduce__(self) -> tuple[Any, ...]:
        # The original may be dropped now, so the pickle needs a lease of its own. But a worker reads what it
        # has spilled many times or never, so there the original is held instead.
        if not workers_here():
            return _redeem, (self.folder, _lease(self.folder))
        _pinned.add(self)
        return _redeem, (self.folder, None)


class _LocalRun:
    """The folders of one computation on this process's own scheduler, which end with it.

    References cannot tell that end: a traceback keeps results alive, and a notebook keeps the traceback.
    """

    def __init__(self) -> None:
        self.folders: weakref.WeakValueDictionary[str, Scratch] = weakref.WeakValueDictionary()
        self.ended = False


# Dask's threads run each task in the context of the thread that called `compute`.
_local_run: ContextVar[_LocalRun | None] = ContextVar("local_run", default=None)


def scratch_for(name: str, root: str) -> Scratch:
    """This process's folder for the step `name`, made under `root` if need be."""
    run = _local_run.get()
    folders = _mine if run is None else run.folders
    with _lock:
        if run is not None and run.ended:
            raise RuntimeError("The computation has ended.")
        scratch = folders.get(name)
        if scratch is None:
            remove_abandoned(root)
            folder = Path(root, signed(_PREFIX))
            folder.mkdir(mode=0o700)
            try:
                scratch = folders[name] = Scratch(folder)
            except OSError:
                folder.rmdir()
                raise
        return scratch


def remove_abandoned(root: str | Path) -> None:
    """Remove what killed processes of this host left under `root`."""
    for folder in Path(root).glob(f"{_PREFIX}@*@*@*"):
        with suppress(OSError):
            # A folder without any lease is being made or removed, and its name says by whom.
            if all(map(has_lapsed, _leases(folder) or [folder])):
                _remove(folder)


def _leases(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if entry.name.startswith("lease@")]


def _lease(folder: Path) -> Path:
    lease = folder / signed("lease")
    with suppress(FileNotFoundError):  # reading from the folder will say what is wrong
        lease.touch()
    return lease


def _release(lease: Path) -> None:
    with suppress(OSError):
        lease.unlink()
        if all(map(has_lapsed, _leases(lease.parent))):
            _remove(lease.parent)
            remove_abandoned(lease.parent.parent)  # the folders of workers that died meanwhile


def _remove(folder: Path) -> None:
    # Under another name, no task that is still running can add a file to it.
    shutil.rmtree(folder.rename(folder.with_name(signed(_PREFIX))))


def _redeem(folder: Path, ticket: Path | None) -> Scratch:
    with _lock:
        scratch = _held.get(folder) or Scratch(folder)
    if ticket:
        _release(ticket)
    return scratch


async def _watch(worker: Any) -> None:
    """Let go of the holds that a worker has no more use for. It spills on this loop, so never meanwhile."""
    last = collected = None
    try:
        while worker in workers_here():
            await asyncio.sleep(_POLL_SECONDS)
            # Only spilled pickles count: a worker keeps the original of whatever it sends.
            if not any(map(has_spilled, workers_here())):
                _pinned.clear()
            # A failed task's traceback is a cycle that holds its arguments, and idleness collects no garbage.
            now = idle_state(worker)
            if _held and now and now == last != collected:
                gc.collect()
                collected = now
            last = now
    finally:
        if not workers_here():
            _pinned.clear()


def _start_local_run(graph: Any) -> None:
    _local_run.set(_LocalRun())


def _end_local_run(graph: Any, state: Any, failed: bool) -> None:
    if (run := _local_run.get()) is not None:
        _local_run.set(None)
        with _lock:
            run.ended = True
        for scratch in list(run.folders.values()):
            scratch.release()


class Watch:
    """While a graph that uses scratch holds this, each computation's folders in this process end with it."""

    def __init__(self) -> None:
        callback = Callback(start=_start_local_run, finish=_end_local_run)
        callback.register()
        weakref.finalize(self, _unregister, callback)

    def __reduce__(self) -> tuple[Any, ...]:
        return watch, ()


def watch() -> Watch:
    """The one that all graphs share."""
    with _lock:
        return _watches.get("all") or _watches.setdefault("all", Watch())


def _unregister(callback: Callback) -> None:
    with suppress(KeyError):  # Dask takes all callbacks away while it computes
        callback.unregister()

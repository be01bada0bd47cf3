"""Scratch folders that last exactly as long as some task's result refers to them.

A lazy result can be computed in part, several times and on any scheduler, so no task can be the one that
cleans up. Instead every process that holds a reference keeps a lease file in the folder, and whoever gives
up the last lease removes it. The lease of a process that was killed lapses when its host next looks.
"""

import os
import shutil
import socket
import tempfile
import threading
import uuid
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from dask.callbacks import Callback

_PREFIX = "dcopula-scratch-"

_lock = threading.Lock()
_held: weakref.WeakValueDictionary[Path, "Scratch"] = weakref.WeakValueDictionary()
_mine: weakref.WeakValueDictionary[str, "Scratch"] = weakref.WeakValueDictionary()


class Scratch:
    """This process's hold on a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.release = weakref.finalize(self, _release, _lease(folder))
        _held[folder] = self

    def __reduce__(self) -> tuple[Any, ...]:
        # The pickle has a lease of its own: a worker that spills a result to disk drops the original.
        return _redeem, (_lease(self.folder),)


def scratch_for(name: str, root: str) -> Scratch:
    """This process's folder for the step `name`, made under `root` if need be."""
    with _lock:
        scratch = _mine.get(name)
        if scratch is None:
            remove_abandoned(root)
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
            scratch = _mine[name] = Scratch(folder)
        return scratch


def remove_abandoned(root: str) -> None:
    """Remove what killed processes of this host left under `root`."""
    for folder in Path(root).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            # A folder without any lease is just being made.
            if leases := list(folder.glob("lease@*")):
                for lease in filter(_has_lapsed, leases):
                    _release(lease)


def _redeem(ticket: Path) -> Scratch:
    with _lock:
        scratch = _held.get(ticket.parent) or Scratch(ticket.parent)
    _release(ticket)
    return scratch


def _lease(folder: Path) -> Path:
    lease = folder / f"lease@{socket.gethostname()}@{os.getpid()}@{uuid.uuid4().hex}"
    with suppress(FileNotFoundError):  # reading from the folder will say what is wrong
        lease.touch()
    return lease


def _release(lease: Path) -> None:
    with suppress(OSError):
        lease.unlink()
        if all(map(_has_lapsed, lease.parent.glob("lease@*"))):
            shutil.rmtree(lease.parent)


def _has_lapsed(lease: Path) -> bool:
    _, host, pid, _ = lease.name.split("@")
    return host == socket.gethostname() and not psutil.pid_exists(int(pid))


def _forget_results(graph: Any, state: dict[str, Any], failed: bool) -> None:
    """A traceback keeps the local scheduler's results alive, and a notebook keeps the traceback."""
    if failed and _held:
        state.get("cache", {}).clear()


Callback(finish=_forget_results).register()

"""Files whose names say which process has made them, so that those of a dead one can be told."""

import os
import socket
import uuid
from contextlib import suppress
from pathlib import Path

import psutil


def signed(kind: str) -> str:
    """A new name, of this host and this process."""
    return f"{kind}@{_host()}@{os.getpid()}-{_started(psutil.Process())}@{uuid.uuid4().hex}"


def is_from_here(name: Path) -> bool:
    return name.name.split("@")[1] == _host()


def has_lapsed(name: Path) -> bool:
    """Whether it is of a process of this host that has ended. Of other hosts nothing is known."""
    pid, _, started = name.name.split("@")[2].partition("-")
    if not is_from_here(name):
        return False
    try:
        process = psutil.Process(int(pid))
        return process.status() == psutil.STATUS_ZOMBIE or started not in ("", _started(process))
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def _started(process: psutil.Process) -> str:
    """A process number is used again. The time is counted from the boot, which no clock's change moves."""
    return f"{100 * (process.create_time() - psutil.boot_time()):.0f}"


def _host() -> str:
    """Containers can share a host's name and disk without seeing each other's processes."""
    with suppress(OSError):
        return f"{socket.gethostname()}-{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()

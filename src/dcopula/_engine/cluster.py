"""Sets up where the commands compute."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from dask.utils import format_bytes

from dcopula._engine.resources import PROCESS_BYTES, THREAD_BYTES, memory_bytes, options


@contextmanager
def computing(
    workers: int | None, memory: str | None, scheduler: str | None, scratch: str | None
) -> Iterator[None]:
    """Compute on the `scheduler` at an address, or else on threads.

    The kernels release the GIL, so on one machine threads are as fast as processes, start at once, open no
    port, and do not each hold the libraries.
    """
    with ExitStack() as stack:
        stack.enter_context(options(memory=memory, scratch=scratch))
        if scheduler is None:
            stack.enter_context(dask.config.set(scheduler="threads", num_workers=_threads(workers, memory)))
        elif workers is not None:
            raise ValueError("--workers sets the threads on this machine, so it cannot go with --scheduler.")
        else:
            client = stack.enter_context(_connected(scheduler))
            stack.enter_context(dask.config.set(scheduler=client.get))
            # Tiles are sized for the workers, and a batch system may not have started any yet.
            if not client.scheduler_info()["workers"]:
                logging.getLogger("dcopula").warning("Waiting for the scheduler's first worker.")
                client.wait_for_workers(1)
        yield


def _connected(scheduler: str) -> Any:
    from distributed import Client

    try:
        return Client(scheduler, set_as_default=False)  # or one that failed would stay the default
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise OSError(
            f"Cannot connect to --scheduler {scheduler} ({str(error).splitlines()[0].rstrip('.')}). "
            "Check the address; TLS needs tls:// and certificates in Dask's configuration."
        ) from None


@contextmanager
def local_cluster(workers: int) -> Iterator[None]:
    """Worker processes on this machine. Whoever reaches a scheduler can run code, so all is on loopback."""
    from distributed import Client, LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, silence_logs=logging.ERROR, **loopback
        ) as cluster,  # type: ignore[arg-type]
        Client(cluster),
    ):
        yield


def _threads(workers: int | None, memory: str | None) -> int:
    if memory is None:
        return workers or CPU_COUNT
    affordable = (memory_bytes(memory) - PROCESS_BYTES) // THREAD_BYTES
    if affordable < (workers or 1):
        least = PROCESS_BYTES + (workers or 1) * THREAD_BYTES
        raise ValueError(
            f"--memory {memory} is too little for {workers or 1} worker(s), which need {format_bytes(least)}."
        )
    return workers or min(CPU_COUNT, affordable)

"""Runs a graph on whichever scheduler is current, and reports how far it has come."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from typing import Any

import dask.config
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.highlevelgraph import HighLevelGraph
from dask.threaded import get as get_on_threads

from dcopula.engine.resources import current_client, resources
from dcopula.engine.scratch import remove_abandoned

#: Is told how many of how many tasks are done.
Progress = Callable[[int, int], None]

_POLL_SECONDS = 0.25


def run(graph: HighLevelGraph, key: Any, work: Collection[str], progress: Progress) -> None:
    """Compute `key`. Progress counts the tasks of the layers named in `work`."""
    names = [name for name in work if name in graph.layers]
    total, client, scratch = (
        sum(len(graph.layers[name]) for name in names),
        current_client(),
        resources().scratch,
    )
    progress(0, total)
    try:
        if client is None:
            _run_here(graph, key, set(names), lambda done: progress(done, total))
        else:
            _run_on(client, graph, key, names, lambda left: progress(total - left, total))
    finally:
        remove_abandoned(scratch)
    progress(total, total)


def on_this_machine() -> AbstractContextManager[Any]:
    """Compute here, one chunk at a time, whatever client there is."""
    return dask.config.set(scheduler="synchronous")


def _run_here(graph: HighLevelGraph, key: Any, work: set[str], report: Callable[[int], None]) -> None:
    done = 0

    def count(finished: Any, *_: object) -> None:
        nonlocal done
        if finished[0] in work:
            done += 1
            report(done)

    with Callback(posttask=count):
        (get_scheduler() or get_on_threads)(graph, key)


def _run_on(
    client: Any, graph: HighLevelGraph, key: Any, work: list[str], report: Callable[[int], None]
) -> None:
    future = client.get(graph, key, sync=False)
    try:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=_POLL_SECONDS)
            if (left := client.run_on_scheduler(_tasks_left, work)) is not None:
                report(left)
        future.result()
    finally:
        if not future.done():
            future.cancel()
        future.release()


def _tasks_left(names: list[str], dask_scheduler: Any) -> int | None:
    """None until the scheduler knows the graph. Holding the tasks' futures instead would hold their results."""
    groups = [dask_scheduler.task_groups[name].states for name in names if name in dask_scheduler.task_groups]
    pending = ("waiting", "queued", "no-worker", "processing")
    return sum(states[state] for states in groups for state in pending) if groups else None

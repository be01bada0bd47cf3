"""Runs a graph on whichever scheduler is current, and reports how far it has come."""

import uuid
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Any

import dask.config
from dask import threaded
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.highlevelgraph import HighLevelGraph

from dcopula._engine.internals import as_tasks
from dcopula._engine.resources import current_client, resources
from dcopula._engine.scratch import remove_abandoned

#: Is told how many of how many tasks are done.
Progress = Callable[[int, int], None]

_POLL_SECONDS = 0.25


def run(graph: HighLevelGraph, key: Any, work: Collection[str], progress: Progress) -> Any:
    """Compute `key`. Progress counts the tasks whose names are in `work`."""
    # Culling renames layers, but not their keys.
    total = sum(_name(each) in work for each in graph.get_all_external_keys())
    client, means = current_client(), resources()
    remove_abandoned(means.scratch)
    progress(0, total)
    if client is None:
        found = _run_here(graph, key, work, means.threads, lambda done: progress(done, total))
    else:
        found = _run_on(client, graph, key, list(work), lambda left: progress(total - left, total))
    progress(total, total)
    return found


def on_this_machine() -> AbstractContextManager[Any]:
    """Compute here, one chunk at a time, whatever client there is."""
    return dask.config.set(scheduler="synchronous")


def _name(key: Any) -> Any:
    return key[0] if isinstance(key, tuple) else key


def _run_here(
    graph: HighLevelGraph, key: Any, work: Collection[str], threads: int, report: Callable[[int], None]
) -> Any:
    done = 0

    def count(finished: Any, *_: object) -> None:
        nonlocal done
        if _name(finished) in work:
            done += 1
            report(done)

    get, options = get_scheduler() or threaded.get, {}
    with ExitStack() as stack:
        if get is threaded.get and not dask.config.get("pool", None):
            # After a failure, tasks in Dask's own pool would go on writing. Leaving this one waits for them.
            options["pool"] = stack.enter_context(threaded.ContextAwareThreadPoolExecutor(threads))
        stack.enter_context(Callback(posttask=count))
        return get(graph, key, **options)


def _run_on(
    client: Any, graph: HighLevelGraph, key: Any, work: list[str], report: Callable[[int], None]
) -> Any:
    # A name may stay the same when a file changes, and what the cluster holds under it would then stand in.
    if client.run_on_scheduler(_holds_any, list({_name(each) for each in graph.get_all_external_keys()})):
        graph, key, work = _renamed(graph, key, work)
    future = client.get(graph, key, sync=False)
    try:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=_POLL_SECONDS)
            if not future.done() and (left := client.run_on_scheduler(_tasks_left, work)) is not None:
                report(left)
        return future.result()
    finally:
        future.release()  # which cancels what is left, even while a traceback holds the future


def _holds_any(names: list[str], dask_scheduler: Any) -> bool:
    return any(name in dask_scheduler.task_groups for name in names)


def _renamed(graph: HighLevelGraph, key: Any, work: list[str]) -> tuple[Any, Any, list[str]]:
    """The same tasks under new keys. Futures, which the user has given as inputs, keep theirs."""
    tasks, mark = as_tasks(graph), uuid.uuid4().hex
    new = {
        old: (f"{old[0]}-{mark}", *old[1:]) if isinstance(old, tuple) else f"{old}-{mark}" for old in tasks
    }
    renamed = {
        new[old]: task.substitute(
            {each: new[each] for each in task.dependencies if each in new}, key=new[old]
        )
        for old, task in tasks.items()
    }
    return renamed, new[key], [f"{name}-{mark}" for name in work]


def _tasks_left(names: list[str], dask_scheduler: Any) -> int | None:
    """None until the scheduler knows the graph. Holding the tasks' futures would hold their results."""
    groups = [dask_scheduler.task_groups[name].states for name in names if name in dask_scheduler.task_groups]
    pending = ("waiting", "queued", "no-worker", "processing")
    return sum(states[state] for states in groups for state in pending) if groups else None

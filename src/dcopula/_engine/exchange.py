"""All-to-all exchange: each source task gives a list of pieces, and any later task can take any of them.

Pieces go through scratch files, so that no memory holds them meanwhile. Where workers share no scratch
disk, each piece is a task of its own, which Dask moves and spills.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import getitem
from typing import Any

from dask.task_spec import Task, TaskRef

from dcopula._engine.graphs import Graph, call, listed
from dcopula._engine.piece_files import Staged, stage

#: Lists the (source, piece) pairs that a task wants. It is called in the task, which keeps graphs small.
Route = Callable[[], Iterable[tuple[int, int]]]


class Exchange:
    """The pieces of `sources`, which are calls that each give (pieces, a small summary)."""

    def __init__(
        self, graph: Graph, label: str, sources: Sequence[Task], nbytes: float, scratch: str | None
    ) -> None:
        self._graph, self._label, self._on_disk = graph, label, scratch is not None
        name = graph.name(label)
        keep = _hold if scratch is None else partial(stage, name, scratch)
        calls = {(k,): call(keep, source) for k, source in enumerate(sources)}
        self._sources = list(graph.add(label, calls, work=True).values())  # type: ignore[arg-type]
        if self._on_disk:
            graph.writes_scratch(name, nbytes)
            self._files = graph.one(f"{label}-files", call(list, listed(self._sources)))

    def summaries(self) -> TaskRef:
        """The list of all sources' summaries."""
        if self._on_disk:
            return self._graph.one(f"{self._label}-summaries", call(_summaries, self._files))
        parts = self._separately("summary", [call(getitem, source, 1) for source in self._sources])
        return self._graph.one(f"{self._label}-summaries", call(list, listed(parts)))

    def take(self, route: Route) -> Task:
        """A call that gives an iterator over the pieces on `route`."""
        if self._on_disk:
            return call(_read, self._files, route)
        calls = [call(_pick, self._sources[source], piece) for source, piece in route()]
        return call(iter, listed(self._separately("piece", calls)))

    def _separately(self, kind: str, calls: list[Task]) -> list[TaskRef]:
        return list(self._graph.add(f"{self._label}-{kind}", {(k,): c for k, c in enumerate(calls)}).values())


def from_each(sources: Iterable[int], piece: int) -> list[tuple[int, int]]:
    """The route to the same piece of several sources."""
    return [(source, piece) for source in sources]


def _hold(given: tuple[Iterable[Any], Any]) -> tuple[list[Any], Any]:
    return list(given[0]), given[1]


def _pick(held: tuple[list[Any], Any], piece: int) -> Any:
    return held[0][piece]


def _summaries(files: list[Staged]) -> list[Any]:
    return [staged.summary for staged in files]


def _read(files: list[Staged], route: Route) -> Iterator[Any]:
    return (files[source].read(piece) for source, piece in route())

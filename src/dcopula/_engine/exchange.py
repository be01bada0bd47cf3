"""All-to-all exchange: each source task gives a list of pieces, and any later task can take any of them.

Pieces go through scratch files, so that no memory holds them meanwhile. Where workers share no scratch
disk, each piece is a task of its own, which Dask moves and spills.
"""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task, TaskRef

from dcopula._engine.graphs import Graph, call, listed
from dcopula._engine.scratch import Scratch, scratch_for

#: Lists the (source, piece) pairs that a task wants. It is called in the task, which keeps graphs small.
Route = Callable[[], Iterable[tuple[int, int]]]


class _Staged(NamedTuple):
    """One source's file: its pieces, then the offsets of all of them."""

    scratch: Scratch
    file: str
    table: int  # where the offsets start
    summary: Any


class Exchange:
    """The pieces of `sources`, which are calls that each give (pieces, a small summary)."""

    def __init__(
        self, graph: Graph, label: str, sources: Sequence[Task], nbytes: float, scratch: str | None
    ) -> None:
        self._graph, self._label, self._on_disk = graph, label, scratch is not None
        name = graph.name(label)
        keep = _hold if scratch is None else partial(_stage, name, scratch)
        calls = {(k,): call(keep, source) for k, source in enumerate(sources)}
        self._sources = list(graph.add(label, calls, work=True).values())  # type: ignore[arg-type]
        if self._on_disk:
            graph.high_level().layers[name].scratch_bytes = nbytes  # type: ignore[attr-defined]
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


def _summaries(files: list[_Staged]) -> list[Any]:
    return [staged.summary for staged in files]


def _stage(name: str, root: str, given: tuple[Iterable[Any], Any]) -> _Staged:
    try:
        return _write(scratch_for(name, root), *given)
    except OSError as error:
        number, reason = error.errno, error.strerror
    # Raised out here, as the first error's traceback would keep the folder alive.
    advice = "Choose a folder with more room, with dc.options(scratch=...) or --scratch."
    raise OSError(number, f"Cannot write scratch data in {root}: {reason}. {advice}")


def _write(scratch: Scratch, pieces: Iterable[Any], summary: Any) -> _Staged:
    file, offsets = uuid.uuid4().hex, [0]
    with (scratch.folder / file).open("wb") as stream:
        for piece in pieces:
            pickle.dump(piece, stream, protocol=5)
            offsets.append(stream.tell())
        stream.write(np.array(offsets, "<i8").tobytes())
    return _Staged(scratch, file, offsets[-1], summary)


def _read(files: list[_Staged], route: Route) -> Iterator[Any]:
    for source, piece in route():
        staged = files[source]
        try:
            with (staged.scratch.folder / staged.file).open("rb", buffering=0) as stream:
                stream.seek(staged.table + 8 * piece)
                stream.seek(int.from_bytes(stream.read(8), "little"))
                yield pickle.load(stream)
        except FileNotFoundError:
            raise FileNotFoundError(
                f"The scratch folder {staged.scratch.folder} is gone, or this worker cannot see it. Build "
                "the result after starting the client, and name a scratch folder only if all share it."
            ) from None

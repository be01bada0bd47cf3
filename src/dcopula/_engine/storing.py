"""Computes arrays into Zarr arrays in one pass, one task to each stored chunk or shard."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from graphlib import TopologicalSorter

import dask.array as da
import numpy as np
import zarr
from dask.blockwise import optimize_blockwise
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import TaskRef

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import Graph, WorkLayer, call, listed
from dcopula._engine.grids import Box
from dcopula._engine.resources import resources
from dcopula._engine.running import Progress, run

#: Is entered around each write, on the worker that makes it.
Guard = Callable[[], AbstractContextManager[None]]


def with_chunks(array: da.Array, block: Sequence[int] | None) -> da.Array:
    """The array in regular chunks, as Zarr needs them: of the shape `block`, or else near its own."""
    chunks = grids.regular(array.shape, block or grids.largest(array.chunks))
    if chunks == array.chunks:
        return array
    graph = Graph(resources(), "regular", array.name)
    source = reader(graph, array, chunks, graph.means)
    return graph.array(
        "regular", {i: source.read(box) for i, box in grids.boxes(chunks).items()}, chunks, array.dtype
    )


def chunk_keys(array: da.Array, target: zarr.Array) -> dict[str, tuple[int, ...]]:
    """The index of each block, by the key of the object that stores it."""
    return {f"{target.path}/{target.metadata.encode_chunk_key(i)}": i for i in np.ndindex(array.numblocks)}


def store(
    pairs: Iterable[tuple[da.Array, zarr.Array]],
    finished: Collection[str],
    guard: Guard,
    progress: Progress,
) -> None:
    """Store each array's blocks, but for those whose keys are `finished`."""
    graph = Graph(resources(), "store", np.random.default_rng().bytes(16))
    writes: list[TaskRef] = []
    for array, target in pairs:
        block, boxes = graph.uses(array), grids.boxes(array.chunks)
        # The target is no task of its own: Dask's threads would run that last, with every tile in memory.
        write = partial(_write, target, guard)
        wanted = [index for key, index in chunk_keys(array, target).items() if key not in finished]
        writes += graph.add("store", {i or (0,): call(write, boxes[i], block(i)) for i in wanted}).values()
    if writes:
        last = graph.one("stored", call(len, listed(writes))).key
        whole = graph.high_level()
        work = {name for name, layer in whole.layers.items() if isinstance(layer, WorkLayer)}
        needed: HighLevelGraph = optimize_blockwise(whole, keys=[last]).cull({last})
        work = work or {str(ref.key[0]) for ref in writes}  # type: ignore[index]
        run(needed, last, work, progress)


def _write(target: zarr.Array, guard: Guard, box: Box, values: np.ndarray) -> None:
    with guard():
        target[tuple(slice(*span) for span in box)] = values


def planned_work(arrays: Sequence[da.Array]) -> tuple[list[tuple[str, int]], int]:
    """The label and the number of tasks of each step, and the most scratch space that they can take."""
    graph = HighLevelGraph.merge(*(array.dask for array in arrays))
    order = TopologicalSorter(graph.dependencies).static_order()
    work = [(name, layer) for name in order if isinstance(layer := graph.layers[name], WorkLayer)]
    return [(name.partition("-")[0], len(layer)) for name, layer in work], sum(
        w.scratch_bytes for _, w in work
    )

"""Computes arrays into Zarr arrays in one pass, one task to each stored chunk or shard."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

import dask.array as da
import numpy as np
import zarr
from dask.blockwise import optimize_blockwise
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, TaskRef

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import AwaitedLayer, Graph, OwnLayer, WorkLayer, call, listed
from dcopula._engine.grids import Box
from dcopula._engine.planning import require_room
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
    awaited: set[str] = set()
    for array, target in pairs:
        block, boxes = graph.uses(array), grids.boxes(array.chunks)
        # The target is no task of its own: Dask's threads would run that last, with every tile in memory.
        write = partial(_write, target, guard)
        wanted = [index for key, index in chunk_keys(array, target).items() if key not in finished]
        writes += graph.add("store", {i or (0,): call(write, boxes[i], block(i)) for i in wanted}).values()
        layers = array.dask.layers.items() if wanted else ()
        awaited |= {
            name for name, layer in layers if isinstance(layer, AwaitedLayer) and layer.size < array.size
        }
    if not writes:
        return
    last, whole = graph.one("stored", call(len, listed(writes))).key, graph.high_level()
    work = {name for name, layer in whole.layers.items() if isinstance(layer, WorkLayer)}
    work = work or {str(ref.key[0]) for ref in writes}  # type: ignore[index]

    def compute(key: Any) -> Any:
        needed: HighLevelGraph = optimize_blockwise(whole, keys=[key]).cull({key})
        require_room(needed, graph.means)
        return run(needed, key, work, progress)

    # These come first and alone, or all the tiles that need one would pile up while they wait for it.
    for name in (name for name in TopologicalSorter(whole.dependencies).static_order() if name in awaited):
        known = OwnLayer({(name, 0): DataNode((name, 0), compute((name, 0)))})
        whole = HighLevelGraph({**whole.layers, name: known}, {**whole.dependencies, name: set()})
    compute(last)


def _write(target: zarr.Array, guard: Guard, box: Box, values: np.ndarray) -> None:
    with guard():
        target[tuple(slice(*span) for span in box)] = values

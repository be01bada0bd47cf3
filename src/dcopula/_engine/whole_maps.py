"""Runs over whole maps, and over whole arrays of one value per cell."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from numpy.typing import DTypeLike

from dcopula._engine import grids
from dcopula._engine.assembling import DirectReader
from dcopula._engine.boxes import reader
from dcopula._engine.cell_tiles import BYTES_PER_STEP
from dcopula._engine.graphs import Array, Graph, call
from dcopula._engine.resources import resources
from dcopula._engine.storing import with_chunks


def fold_maps(
    kernel_for: Callable[[int, int], Callable[[np.ndarray], Any]],
    join: Callable[[Any, Any], Any],
    array: Array,
) -> Any:
    """Compute `kernel_for(start, stop)` on each run of whole maps, and join the results in order."""
    means = resources()
    steps = max(1, means.values_per_task(BYTES_PER_STEP) * len(array) // array.size)
    runs = grids.regular(array.shape, (steps, *array.shape[1:]))
    boxes = grids.boxes(runs)
    if not isinstance(array, da.Array):
        return reduce(join, (kernel_for(*box[0])(array[slice(*box[0])]) for box in boxes.values()))
    graph = Graph(means, "maps", array.name, kernel_for, join)
    source = reader(graph, array, runs, means)
    parts = graph.add(
        "maps", {i: call(kernel_for(*box[0]), source.read(box)) for i, box in boxes.items()}, work=True
    )
    # Results grow with the map, and joining them in pairs keeps the fewest waiting.
    last = graph.fold("join", join, list(parts.values()), fan_in=2).key
    return Delayed(last, graph.high_level(), layer=last[0]).compute()  # type: ignore[index]


def one_by_one(array: Array, looped: Sequence[bool]) -> Any:
    """The array in chunks of length 1 along the `looped` axes, so that no slice keeps another's in memory."""
    if not isinstance(array, da.Array) or not any(looped):
        return array
    return with_chunks(
        array, [1 if loop else int(size) for loop, size in zip(looped, array.chunksize, strict=True)]
    )


def sum_blocks(
    kernel: Callable[..., np.ndarray], array: Array, weights: np.ndarray, axes: tuple[int, ...], count: int
) -> Array:
    """Add up `kernel(block, its weights, axes=axes)`, which keeps `axes` and adds one of `count` sums."""
    if not isinstance(array, da.Array):
        return kernel(array, weights, axes=axes).sum(axes)
    own = [sizes if n > 1 else (1,) for sizes, n in zip(array.chunks, weights.shape, strict=True)]
    chunks = [(1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(array.chunks)]
    return da.map_blocks(
        partial(kernel, axes=axes),
        array,
        da.from_array(weights, own),
        chunks=(*chunks, (count,)),
        new_axis=array.ndim,
        meta=np.empty((0,) * (array.ndim + 1)),
    ).sum(axes)


def map_whole(function: Callable[[np.ndarray], np.ndarray], array: Array, dtype: DTypeLike) -> Array:
    """`function` of all of an array at once, which keeps its shape and its chunks."""
    if not isinstance(array, da.Array):
        return function(array)
    graph = Graph(resources(), function, array.name)
    read = DirectReader(graph, array).read(tuple((0, size) for size in array.shape))
    whole = graph.awaited("whole", call(function, read), array.size)
    parts = {
        index: call(partial(_part, tuple(slice(*span) for span in box)), whole)
        for index, box in grids.boxes(array.chunks).items()
    }
    return graph.array("part", parts, array.chunks, dtype)


def _part(place: tuple[slice, ...], whole: np.ndarray) -> np.ndarray:
    return np.asarray(whole[place])

"""Runs a kernel on the whole series of every cell, a tile of cells at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import getitem

import dask.array as da
import numpy as np

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import Array, Graph, call, is_lazy
from dcopula._engine.grids import Chunks, Index
from dcopula._engine.resources import Resources, resources
from dcopula._numerics.batches import run_in_batches

# The inputs, the results and the copies that storing them takes. It is the same for all kernels but those
# with very large results, so that one function's tiles suit the next.
BYTES_PER_STEP = 64
_FEWEST_VALUES = 2**20  # a smaller tile costs more to schedule than it gains in parallel
_AMPLE_VALUES = 2**23  # below this, storing its many small results is a good part of a tile's time


def map_cells(
    label: str,
    kernel: Callable[..., Mapping[str, np.ndarray]],
    arrays: Sequence[Array],
    axes: tuple[int, ...],
    per_cell: Mapping[str, np.dtype],
    per_step: Mapping[str, np.dtype],
    references: Sequence[Array] = (),
) -> Mapping[str, Array]:
    """Apply `kernel` to the series that run along `axes` of `arrays`, which broadcast against each other.

    The kernel also gets the series of `references`, which have the same cells but steps of their own.
    Results `per_step` have the inputs' axes, and those `per_cell` lack `axes`. A type with a shape, such as
    `np.dtype((float, 3))`, adds axes at the end.
    """
    run, given = partial(_run, kernel, axes, per_cell, per_step, len(arrays)), [*arrays, *references]
    if not any(map(is_lazy, given)):
        return run(*map(np.asarray, given))

    lazy = [array if isinstance(array, da.Array) else da.from_array(array, chunks=-1) for array in given]
    shape, means = np.broadcast_shapes(*(array.shape for array in arrays)), resources()
    lead = max((array for array in given if isinstance(array, da.Array)), key=lambda array: array.size)
    steps = math.prod(shape[axis] for axis in axes)
    stored = sum(t.itemsize for t in per_step.values()) + sum(t.itemsize for t in per_cell.values()) // steps
    borrowed = sum(16 * math.prod(array.shape[axis] for axis in axes) for array in references) // steps
    bytes_per_step = max(BYTES_PER_STEP, 2 * stored) + borrowed
    tiles = plan_tiles(lead.chunks, shape, axes, means, means.holds(lead.nbytes), bytes_per_step)
    graph = Graph(means, run, [array.name for array in lazy], tiles)
    reads = []
    for array, original in zip(lazy, given, strict=True):
        # Along the series, and where it is broadcast, each tile takes all of an array.
        own = tuple(sizes if sum(sizes) == n else (n,) for sizes, n in zip(tiles, array.shape, strict=True))
        source = reader(graph, array, own, means if is_lazy(original) else means.at_hand())
        reads.append((source, own, grids.boxes(own)))
    calls = {
        index: call(run, *(source.read(boxes[_within(index, own)]) for source, own, boxes in reads))
        for index in grids.boxes(tiles)
    }
    results = graph.add(label, calls, work=True)

    arrays_by_name = {}
    for name, dtype in {**per_cell, **per_step}.items():
        kept = [axis for axis in range(len(shape)) if name in per_step or axis not in axes]
        picks = {
            (*(index[axis] for axis in kept), *(0,) * dtype.ndim): call(getitem, ref, name)
            for index, ref in results.items()
        }
        arrays_by_name[name] = graph.array(
            name, picks, (*(tiles[axis] for axis in kept), *((n,) for n in dtype.shape)), dtype.base
        )
    return arrays_by_name


def plan_tiles(
    chunks: Chunks,
    shape: Sequence[int],
    axes: Sequence[int],
    means: Resources,
    whole: bool,
    bytes_per_step: int = BYTES_PER_STEP,
) -> Chunks:
    """Tiles of whole series that fit a task and, where they can, are made of whole chunks.

    If the array can be held `whole`, chunks may be split freely to give every thread work.
    """
    most = means.values_per_task(bytes_per_step)
    share = math.prod(shape) // means.threads
    enough = min(most, max(share // 4, min(share, _AMPLE_VALUES), _FEWEST_VALUES))
    cell_axes = [axis for axis in range(len(shape)) if axis not in axes]
    block = [max(1, shape[axis]) if axis in axes else size for axis, size in enumerate(grids.largest(chunks))]
    if whole or math.prod(block) > most:
        block = grids.shrunk(block, enough, cell_axes)
    return grids.regular(shape, grids.grown(block, shape, enough, reversed(cell_axes)))


def _within(index: Index, chunks: Chunks) -> Index:
    return tuple(k if len(sizes) > 1 else 0 for k, sizes in zip(index, chunks, strict=True))


def _run(
    kernel: Callable[..., Mapping[str, np.ndarray]],
    axes: tuple[int, ...],
    per_cell: Mapping[str, np.dtype],
    per_step: Mapping[str, np.dtype],
    aligned: int,
    *blocks: np.ndarray,
) -> dict[str, np.ndarray]:
    grid_ndim = blocks[0].ndim - len(axes)
    last = tuple(range(grid_ndim, blocks[0].ndim))
    moved = [np.moveaxis(block, axes, last) for block in blocks]
    shape = np.broadcast_shapes(*(block.shape for block in moved[:aligned]))
    series = []
    for place, block in enumerate(moved):
        grid, steps = block.shape[:grid_ndim], block.shape[grid_ndim:]
        # A value per cell, such as a parameter, stays a single column.
        steps = steps if math.prod(steps) == 1 or place >= aligned else shape[grid_ndim:]
        series.append(np.broadcast_to(block, grid + steps).reshape(*grid, math.prod(steps)))
    results = run_in_batches(kernel, series, per_cell, per_step, math.prod(shape[grid_ndim:]))
    return results | {
        name: np.moveaxis(results[name].reshape(shape + dtype.shape), last, axes)
        for name, dtype in per_step.items()
    }

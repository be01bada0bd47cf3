"""Runs a kernel on the whole series of every cell, a tile of cells at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import getitem

import dask.array as da
import numpy as np

from dcopula.engine import grids
from dcopula.engine.boxes import reader
from dcopula.engine.graphs import Array, Graph, call, is_lazy
from dcopula.engine.grids import Chunks
from dcopula.engine.resources import Resources, resources
from dcopula.kernels.batches import run_in_batches

# The inputs, the results and the copies that storing them takes. It is the same for all kernels but those
# with very large results, so that one function's tiles suit the next.
BYTES_PER_STEP = 64
_FEWEST_VALUES = 2**20  # a smaller tile costs more to schedule than it gains in parallel


def map_cells(
    label: str,
    kernel: Callable[..., Mapping[str, np.ndarray]],
    arrays: Sequence[Array],
    axes: tuple[int, ...],
    per_cell: Mapping[str, np.dtype],
    per_step: Mapping[str, np.dtype],
) -> Mapping[str, Array]:
    """Apply `kernel` to the series that run along `axes` of `arrays`, which broadcast against each other.

    Results `per_step` have the inputs' axes, and those `per_cell` lack `axes`. A type with a shape, such as
    `np.dtype((float, 3))`, adds axes at the end.
    """
    run = partial(_run, kernel, axes, per_cell, per_step)
    if not any(map(is_lazy, arrays)):
        return run(*map(np.asarray, arrays))

    lazy = [array if isinstance(array, da.Array) else da.from_array(array, chunks=-1) for array in arrays]
    shape, means = np.broadcast_shapes(*(array.shape for array in arrays)), resources()
    lead = max((array for array in arrays if isinstance(array, da.Array)), key=lambda array: array.size)
    steps = math.prod(shape[axis] for axis in axes)
    stored = sum(t.itemsize for t in per_step.values()) + sum(t.itemsize for t in per_cell.values()) // steps
    tiles = plan_tiles(
        lead.chunks, shape, axes, means, means.holds(lead.nbytes), max(BYTES_PER_STEP, 2 * stored)
    )
    graph = Graph(means, run, [array.name for array in lazy], tiles)
    readers = [
        reader(
            graph, array, _own(tiles, array.shape, shape, (1,)), means if is_lazy(given) else means.at_hand()
        )
        for array, given in zip(lazy, arrays, strict=True)
    ]
    calls = {
        index: call(
            run, *(r.read(_own(box, a.shape, shape, (0, 1))) for r, a in zip(readers, lazy, strict=True))
        )
        for index, box in grids.boxes(tiles).items()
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
    enough = min(most, max(math.prod(shape) // (4 * means.threads), _FEWEST_VALUES))
    cell_axes = [axis for axis in range(len(shape)) if axis not in axes]
    block = [max(1, shape[axis]) if axis in axes else size for axis, size in enumerate(grids.largest(chunks))]
    if whole or math.prod(block) > most:
        block = grids.shrunk(block, enough, cell_axes)
    return grids.regular(shape, grids.grown(block, shape, enough, reversed(cell_axes)))


def _own(per_axis: tuple, own_shape: Sequence[int], shape: Sequence[int], single: tuple[int, ...]) -> tuple:
    """Tiles or a box as one array sees them: `single` along the axes on which it is broadcast."""
    return tuple(part if a == b else single for part, a, b in zip(per_axis, own_shape, shape, strict=True))


def _run(
    kernel: Callable[..., Mapping[str, np.ndarray]],
    axes: tuple[int, ...],
    per_cell: Mapping[str, np.dtype],
    per_step: Mapping[str, np.dtype],
    *blocks: np.ndarray,
) -> dict[str, np.ndarray]:
    grid_ndim = blocks[0].ndim - len(axes)
    last = tuple(range(grid_ndim, blocks[0].ndim))
    moved = [np.moveaxis(block, axes, last) for block in blocks]
    shape = np.broadcast_shapes(*(block.shape for block in moved))
    series = []
    for block in moved:
        grid, steps = block.shape[:grid_ndim], block.shape[grid_ndim:]
        # A value per cell, such as a parameter, stays a single column.
        steps = steps if math.prod(steps) == 1 else shape[grid_ndim:]
        series.append(np.broadcast_to(block, grid + steps).reshape(*grid, math.prod(steps)))
    results = run_in_batches(kernel, series, per_cell, per_step)
    return results | {
        name: np.moveaxis(results[name].reshape(shape + dtype.shape), last, axes)
        for name, dtype in per_step.items()
    }

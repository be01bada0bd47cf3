"""Runs a kernel on the whole series of every cell, a tile of cells at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import Array, Graph, call, is_lazy, listed
from dcopula._engine.grids import Chunks, Index
from dcopula._engine.resources import Resources, resources
from dcopula._numerics.batches import run_in_batches

# The inputs, the results and the copies that storing them takes. It is the same for all kernels but those
# with very large results, so that one function's tiles suit the next.
BYTES_PER_STEP = 64
_MOST_BLOCKS, _GATHERED_BLOCKS = 4096, 256
_FEWEST_VALUES = 2**20  # a smaller tile costs more to schedule than it gains in parallel
_AMPLE_VALUES = 2**23  # below this, storing its many small results is a good part of a tile's time


def map_cells(
    label: str,
    kernel: Callable[..., Mapping[str, np.ndarray]],
    arrays: Sequence[Array],
    axes: tuple[int, ...],
    per_cell: Mapping[str, np.dtype],
    per_step: Mapping[str, np.dtype],
    tables: Mapping[str, Array],
) -> Mapping[str, Array]:
    """Apply `kernel` to the series that run along `axes` of `arrays`, which broadcast against each other.

    The kernel also gets each cell's part of any `tables`, such as a model's variables. They have the arrays'
    axes, with a length of 1 along `axes`, and then axes of their own. Results `per_step` have the inputs'
    axes, and those `per_cell` lack `axes`. A type with a shape, such as `np.dtype((float, 3))`, adds axes at
    the end.
    """
    run, given = partial(_run, kernel, axes, per_cell, per_step, list(tables)), [*arrays, *tables.values()]
    if not any(map(is_lazy, given)):
        return run(*map(np.asarray, given))

    ndim, means = arrays[0].ndim, resources()
    lazy = [array if isinstance(array, da.Array) else da.from_array(array, chunks=-1) for array in given]
    shape = np.broadcast_shapes(*(array.shape[:ndim] for array in given))
    lead = max((array for array in given if isinstance(array, da.Array)), key=lambda array: array.size)
    steps = math.prod(shape[axis] for axis in axes)
    stored = steps * sum(t.itemsize for t in per_step.values()) + sum(t.itemsize for t in per_cell.values())
    looked_up = sum(table.dtype.itemsize * math.prod(table.shape[ndim:]) for table in tables.values())
    bytes_per_cell = max(BYTES_PER_STEP * steps, 2 * stored) + 3 * looked_up
    # A cell with few steps but large tables or results is as much work as one with more steps.
    weight = max(steps, (looked_up + stored) // BYTES_PER_STEP)
    tiles = plan_tiles(
        lead.chunks[:ndim],
        shape,
        axes,
        means,
        means.holds(lead.nbytes),
        bytes_per_cell / steps,
        weight / steps,
    )
    graph = Graph(means, run, [array.name for array in lazy], tiles)
    reads = []
    for array, original in zip(lazy, given, strict=True):
        # Along the series and its own axes, and where it is broadcast, each tile takes all of an array.
        wanted = (*tiles, *((n,) for n in array.shape[ndim:]))
        own = tuple(sizes if sum(sizes) == n else (n,) for sizes, n in zip(wanted, array.shape, strict=True))
        source = reader(graph, array, own, means if is_lazy(original) else means.at_hand())
        reads.append((source, own, grids.boxes(own)))
    shared = graph.shared("kernel", run)
    calls = {
        index: call(_call, shared, *(source.read(boxes[_within(index, own)]) for source, own, boxes in reads))
        for index in grids.boxes(tiles)
    }
    results = graph.add(label, calls, work=True)
    of_cells, cell_chunks = _per_cell_results(graph, results, tiles, axes, per_cell)

    arrays_by_name = {}
    for name, dtype in {**per_cell, **per_step}.items():
        found, chunks = (results, tiles) if name in per_step else (of_cells, cell_chunks)
        picks = {(*index, *(0,) * dtype.ndim): call(getitem, ref, name) for index, ref in found.items()}
        arrays_by_name[name] = graph.array(name, picks, (*chunks, *((n,) for n in dtype.shape)), dtype.base)
    return arrays_by_name


def _call(run: Callable[..., Any], *blocks: np.ndarray) -> Any:
    return run(*blocks)


def _per_cell_results(
    graph: Graph,
    results: dict[Index, TaskRef],
    tiles: Chunks,
    axes: Sequence[int],
    types: Mapping[str, np.dtype],
) -> tuple[dict[Index, TaskRef], Chunks]:
    """Each block's results per cell, and their chunks. Those of very many tiles are gathered.

    Otherwise each variable would have a task and a stored file for every few cells.
    """
    kept = [axis for axis in range(len(tiles)) if axis not in axes]
    chunks = tuple(tiles[axis] for axis in kept)
    found = {tuple(index[axis] for axis in kept): ref for index, ref in results.items()}
    if len(found) <= _MOST_BLOCKS or not types:
        return found, chunks
    shape, names = [sum(sizes) for sizes in chunks], list(types)
    fitting = graph.means.values_per_task(8 * sum(dtype.itemsize for dtype in types.values()))
    cells = min(math.prod(shape) // _GATHERED_BLOCKS, fitting)
    joined = grids.regular(
        shape, grids.grown(grids.largest(chunks), shape, cells, reversed(range(len(shape))))
    )
    # On their own, so that a tile's results per step need not wait for its neighbours.
    small = graph.add("cells", {index: call(partial(_only, names), ref) for index, ref in found.items()})
    cuts, calls = [grids.edges(sizes) for sizes in chunks], {}
    for index, box in grids.boxes(joined).items():
        tile, _, places = zip(*grids.overlaps(cuts, box), strict=True)
        gather = partial(_gather, types, grids.shape_of(box), places)
        calls[index] = call(gather, listed([small[each] for each in tile]))
    return graph.add("gather", calls), joined


def _only(names: Sequence[str], results: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: results[name] for name in names}


def _gather(
    types: Mapping[str, np.dtype],
    shape: Index,
    places: Sequence[Any],
    parts: Sequence[Mapping[str, np.ndarray]],
) -> dict[str, np.ndarray]:
    whole = {name: np.empty(shape, dtype) for name, dtype in types.items()}
    for place, part in zip(places, parts, strict=True):
        for name, values in part.items():
            whole[name][place] = values
    return whole


def plan_tiles(
    chunks: Chunks,
    shape: Sequence[int],
    axes: Sequence[int],
    means: Resources,
    whole: bool,
    bytes_per_step: float = BYTES_PER_STEP,
    weight: float = 1.0,
) -> Chunks:
    """Tiles of whole series that fit a task and, where they can, are made of whole chunks.

    If the array can be held `whole`, chunks may be split freely to give every thread work. Each step is
    as much work as `weight` ordinary ones.
    """
    most = max(1, int(means.values_per_task(math.ceil(bytes_per_step / weight)) / weight))
    share = math.prod(shape) // means.threads
    enough = min(
        most, max(share // 4, min(share, int(_AMPLE_VALUES / weight)), int(_FEWEST_VALUES / weight), 1)
    )
    cell_axes = [axis for axis in range(len(shape)) if axis not in axes]
    block = [max(1, shape[axis]) if axis in axes else size for axis, size in enumerate(grids.largest(chunks))]
    if whole or math.prod(block) > most:
        block = grids.shrunk(block, enough, cell_axes)
    return grids.regular(shape, grids.grown(block, shape, enough, reversed(cell_axes)))


def _within(index: Index, chunks: Chunks) -> Index:
    return tuple(index[axis] if len(sizes) > 1 else 0 for axis, sizes in enumerate(chunks))


def _run(
    kernel: Callable[..., Mapping[str, np.ndarray]],
    axes: tuple[int, ...],
    per_cell: Mapping[str, np.dtype],
    per_step: Mapping[str, np.dtype],
    names: Sequence[str],
    *given: np.ndarray,
) -> dict[str, np.ndarray]:
    blocks, grid_ndim = given[: len(given) - len(names)], given[0].ndim - len(axes)
    tables = {name: table.squeeze(axes) for name, table in zip(names, given[len(blocks) :], strict=True)}
    last = tuple(range(grid_ndim, blocks[0].ndim))
    moved = [np.moveaxis(block, axes, last) for block in blocks]
    grid = np.broadcast_shapes(*(array.shape[:grid_ndim] for array in (*moved, *tables.values())))
    steps = np.broadcast_shapes(*(block.shape[grid_ndim:] for block in moved))
    shape, series = grid + steps, []
    for block in moved:
        # A value per cell, such as a threshold, stays a single column.
        cells, own = block.shape[:grid_ndim], block.shape[grid_ndim:]
        own = own if math.prod(own) == 1 else steps
        series.append(np.broadcast_to(block, cells + own).reshape(*cells, math.prod(own)))
    results = run_in_batches(kernel, series, per_cell, per_step, math.prod(steps), tables)
    return results | {
        name: np.moveaxis(results[name].reshape(shape + dtype.shape), last, axes)
        for name, dtype in per_step.items()
    }

"""Runs a kernel over a block of cells, a cache-sized batch at a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial, wraps

import numpy as np
from numba import types, uint64
from numpy.typing import DTypeLike

from dcopula._numerics.bits import prefetch
from dcopula._numerics.compiling import kernel
from dcopula._numerics.large_integers import OrderOnly, holds_large, in_same_order, require_distinct

#: What a kernel gives, by the names of the variables.
Results = dict[str, np.ndarray]

_BATCH_VALUES = 2**18
# Where steps are far apart in memory, reading this many neighbouring cells at once uses whole cache lines.
_STRIP_CELLS = 16
_STRIP_VALUES = 2**21
_SHORT_TABLE = 512
_LOOKAHEAD = 32  # steps

# glibc returns free memory to the system beyond twice the largest block that it has seen freed, up to 32 MiB.
# Without this one, it would do so after every batch, and a third of a sweep's time would go to page faults.
np.empty(31 * 2**20, np.uint8)


def run_in_batches(
    function: Callable[..., Mapping[str, np.ndarray]],
    blocks: Sequence[np.ndarray],
    per_cell: Mapping[str, DTypeLike],
    per_step: Mapping[str, DTypeLike],
    steps: int,
    tables: Mapping[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """Call `function` on batches of the blocks' cells, and collect the results that are asked for.

    The blocks have steps along their last axis, any layout and any real type; their other axes broadcast.
    `function` gets private copies, which it may overwrite. Results `per_step` have so many `steps`. All
    stay 0 where it leaves them out. Integers that would merge as floats are refused, unless `function`
    is `OrderOnly`.

    Any `tables` have the cells' axes and then their own. `function` gets their rows as they are, not to be
    changed, in the mapping `given`.
    """
    ndim = blocks[0].ndim - 1
    grid = np.broadcast_shapes(*(array.shape[:ndim] for array in (*blocks, *tables.values())))
    results = {name: np.zeros(grid, dtype) for name, dtype in per_cell.items()}
    results |= {name: np.zeros((*grid, steps), dtype) for name, dtype in per_step.items()}
    rows = {
        name: array.reshape(math.prod(grid), *array.shape[len(grid) :]) for name, array in results.items()
    }

    largest_result = max(array[:1].size for array in rows.values())
    # A short table is only looked into, but a long one is a series that gets all the work.
    sizes = [math.prod(table.shape[ndim:]) for table in tables.values()]
    sizes = [size if size > _SHORT_TABLE else size // 8 for size in sizes]
    longest = max(1, largest_result // 4, *sizes, *(block.shape[-1] for block in blocks))
    batch_cells = max(1, _BATCH_VALUES // longest)
    strip_cells = batch_cells * max(1, min(-(-_STRIP_CELLS // batch_cells), _STRIP_VALUES // longest))
    arrays = [np.broadcast_to(array, grid + array.shape[ndim:]) for array in (*blocks, *tables.values())]
    done = 0
    for strip in _strips(arrays, ndim, strip_cells):
        floats = [by_cell(part, isinstance(function, OrderOnly)) for part in strip[: len(blocks)]]
        for start in range(0, len(strip[0]), batch_cells):
            cells = slice(start, start + batch_cells)
            batch = [part[cells] for part in floats]
            given = {name: part[cells] for name, part in zip(tables, strip[len(blocks) :], strict=True)}
            found = function(*batch, given=given) if given else function(*batch)
            for name, array in rows.items():
                if name in found:
                    array[done : done + len(batch[0])] = found[name]
            done += len(batch[0])
    return results


def once_for_empty_cells(function: Callable[..., Results]) -> Callable[..., Results]:
    """For a kernel of several series: cells that lack one throughout, as under a mask, share one result."""

    @wraps(function)
    def run(*series: np.ndarray, **options: object) -> Results:
        empty = np.logical_or.reduce([_is_empty(values) for values in series])
        if "given" in options or empty.sum() < 2:
            return function(*series, **options)
        kept = np.append(np.flatnonzero(~empty), empty.argmax())
        place = np.where(empty, -1, np.cumsum(~empty) - 1)
        found = function(*(values[kept] for values in series), **options)
        return {name: values[place] for name, values in found.items()}

    return run


@kernel
def _is_empty(values: np.ndarray) -> np.ndarray:
    empty = np.empty(len(values), np.bool_)
    for row in range(len(values)):
        present = values.shape[1] and np.isfinite(values[row, 0])
        for step in range(0 if present else values.shape[1]):
            present += np.isfinite(values[row, step])
        empty[row] = not present
    return empty


def rows_of(batch: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The `rows`, which are distinct and in order, for reading: if they are all, the batch itself."""
    return batch if len(rows) == len(batch) else batch[rows]


def flat_floats(values: np.ndarray) -> np.ndarray:
    """A private copy, in the one type that kernels are compiled for."""
    return np.array(values, np.float64, order="C").ravel()


def _strips(arrays: list[np.ndarray], ndim: int, cells: int) -> Iterator[list[np.ndarray]]:
    """Compact runs of at most `cells` cells of the first `ndim` axes, in order, copying no whole array."""
    grid = arrays[0].shape[:ndim]
    try:
        flat = [np.reshape(array, (math.prod(grid), *array.shape[ndim:]), copy=False) for array in arrays]
    except ValueError:
        inner = math.prod(grid[1:])
        if inner > cells:
            for index in range(grid[0]):
                yield from _strips([array[index] for array in arrays], ndim - 1, cells)
            return
        for start in range(0, grid[0], cells // inner):
            parts = [array[start : start + cells // inner] for array in arrays]
            yield [part.reshape(len(part) * inner, *part.shape[ndim:]) for part in parts]
        return
    for start in range(0, len(flat[0]), cells):
        yield [array[start : start + cells] for array in flat]


def by_cell(strip: np.ndarray, order_only: bool = False) -> np.ndarray:
    """A private copy in float64, with each cell's steps next to each other, and as many different values."""
    if not order_only:
        require_distinct(strip)
    elif holds_large(strip):
        strip = in_same_order(strip)
    cells_apart, steps_apart = map(abs, strip.strides)
    if not 0 < cells_apart < steps_apart or len(strip) == 1:
        return np.array(strip, np.float64, order="C")
    floats = strip if strip.dtype in (np.float32, np.float64) else strip.astype(np.float64)
    _transposer(floats.dtype.name)(floats, copy := np.empty(strip.shape))
    return copy


@cache
def _transposer(dtype: str) -> Callable[[np.ndarray, np.ndarray], None]:
    signature = (types.Array(getattr(types, dtype), 2, "A", readonly=True), types.float64[:, ::1])

    @partial(kernel, variant=dtype, signature=signature)
    def transpose(strip: np.ndarray, copy: np.ndarray) -> None:
        """A few steps at a time, so that whole cache lines are read and written."""
        cell_stride, step_stride = strip.strides[0] // strip.itemsize, strip.strides[1] // strip.itemsize
        for start in range(0, strip.shape[1] - 7, 8):
            for step in range(start + _LOOKAHEAD, start + _LOOKAHEAD + 8):
                for cell in range(0, min(len(strip) + 7, 256), 8):
                    prefetch(strip, step * step_stride + cell * cell_stride)
            for cell in range(len(strip)):
                for step in range(8):
                    copy[cell, uint64(start + step)] = strip[cell, uint64(start + step)]
        for step in range(strip.shape[1] & -8, strip.shape[1]):
            for cell in range(len(strip)):
                copy[cell, step] = strip[cell, step]

    return transpose

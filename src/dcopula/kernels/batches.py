"""Runs a kernel over a block of cells, a cache-sized batch at a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike

#: What a kernel gives, by the names of the variables.
Results = dict[str, np.ndarray]

_BATCH_VALUES = 2**16
# Where steps are far apart in memory, reading this many neighbouring cells at once uses whole cache lines.
_STRIP_CELLS = 64
_STRIP_VALUES = 2**21


def run_in_batches(
    function: Callable[..., Mapping[str, np.ndarray]],
    blocks: Sequence[np.ndarray],
    per_cell: Mapping[str, DTypeLike],
    per_step: Mapping[str, DTypeLike],
    steps: int,
) -> dict[str, np.ndarray]:
    """Call `function` on batches of the blocks' cells, and collect the results that are asked for.

    The blocks have steps along their last axis, any layout and any real type; their other axes broadcast.
    `function` gets private copies, which it may overwrite. Results `per_step` have so many `steps`.
    """
    grid = np.broadcast_shapes(*(block.shape[:-1] for block in blocks))
    results = {name: np.empty(grid, dtype) for name, dtype in per_cell.items()}
    results |= {name: np.empty((*grid, steps), dtype) for name, dtype in per_step.items()}
    rows = {
        name: array.reshape(math.prod(grid), *array.shape[len(grid) :]) for name, array in results.items()
    }

    largest_result = max(array[:1].size for array in rows.values())
    longest = max(1, largest_result // 4, *(block.shape[-1] for block in blocks))
    batch_cells = max(1, _BATCH_VALUES // longest)
    strip_cells = max(batch_cells, min(_STRIP_CELLS, _STRIP_VALUES // longest))
    strips = [np.broadcast_to(block, (*grid, block.shape[-1])) for block in blocks]
    done = 0
    for strip in _strips(strips, strip_cells):
        for start in range(0, len(strip[0]), batch_cells):
            batch = [np.array(part[start : start + batch_cells], np.float64, order="C") for part in strip]
            found = function(*batch)
            for name, array in rows.items():
                array[done : done + len(batch[0])] = found[name]
            done += len(batch[0])
    return results


def flat_floats(values: np.ndarray) -> np.ndarray:
    """A private copy, in the one type that kernels are compiled for."""
    return np.array(values, np.float64, order="C").ravel()


def _strips(blocks: list[np.ndarray], cells: int) -> Iterator[list[np.ndarray]]:
    """Compact runs of at most `cells` cells, in order, without ever copying a whole block."""
    *grid, _ = blocks[0].shape
    try:
        flat = [np.reshape(block, (math.prod(grid), block.shape[-1]), copy=False) for block in blocks]
    except ValueError:
        inner = math.prod(grid[1:])
        if inner > cells:
            for index in range(grid[0]):
                yield from _strips([block[index] for block in blocks], cells)
            return
        for start in range(0, grid[0], cells // inner):
            parts = [block[start : start + cells // inner] for block in blocks]
            yield [part.reshape(len(part) * inner, part.shape[-1]) for part in parts]
        return
    for start in range(0, len(flat[0]), cells):
        parts = [block[start : start + cells] for block in flat]
        yield [part if part.flags.forc else part.copy(order="K") for part in parts]

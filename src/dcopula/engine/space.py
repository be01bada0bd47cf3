"""Runs kernels over the tiles of a periodic field, each with the boxes around it that it needs."""

import math
from collections.abc import Sequence

import dask.array as da
import numpy as np
from dask.task_spec import Task

from dcopula.engine import grids
from dcopula.engine.boxes import reader
from dcopula.engine.graphs import Graph
from dcopula.engine.grids import Chunks, Index

_TILE_CELLS = 2**21


def field_tiles(shape: Sequence[int]) -> Chunks:
    """Tiles near to cubes. They follow from the shape alone, so chunks and memory change no rounding."""
    block, cells = list(shape), _TILE_CELLS
    for done, axis in enumerate(np.argsort(shape, kind="stable")):
        side = math.floor(cells ** (1 / (len(shape) - done)) + 1e-6)
        block[axis] = grids.shrunk([shape[axis]], side, [0])[0]
        cells //= min(side, shape[axis])
    return grids.regular(shape, block)


def neighbourhoods(
    graph: Graph, field: da.Array, spans: Sequence[tuple[np.ndarray, np.ndarray]], twice: bool = False
) -> dict[Index, Task]:
    """For each tile, a call that iterates over its boxes: the tile at all offsets of each (low, high) span.

    Say if the calls will be made `twice`, or all chunks would wait in memory for the second time.
    """
    tiles = field_tiles(field.shape)
    wanted = {
        index: [grids.widened(box, *span) for span in spans] for index, box in grids.boxes(tiles).items()
    }
    halos = [box for boxes in wanted.values() for box in boxes] if twice or np.any(spans) else []
    source = reader(graph, field, tiles, graph.means, halos)
    return {index: source.read_each(boxes) for index, boxes in wanted.items()}

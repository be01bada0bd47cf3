"""Gives each tile of a field the boxes around it that a kernel needs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial

import dask.array as da
import numpy as np
from dask.task_spec import Task

from dcopula.engine import grids
from dcopula.engine.boxes import reader
from dcopula.engine.graphs import Graph, call
from dcopula.engine.grids import Box, Chunks, Index

#: The lowest and the highest offset along each axis.
Span = tuple[np.ndarray, np.ndarray]

_TILE_CELLS = 2**21


class Tiling:
    """Tiles near to cubes, which nest in `parts` sub-boxes per axis.

    They follow from the shape alone, so chunks and memory change no rounding.
    """

    def __init__(self, shape: Sequence[int], parts: int = 1, periodic: bool = True) -> None:
        self.shape, self.periodic = tuple(shape), periodic
        self.nowhere: Span = (np.zeros(len(shape), int), np.zeros(len(shape), int))
        longest, cells = list(shape), _TILE_CELLS
        for done, axis in enumerate(np.argsort(shape, kind="stable")):
            longest[axis] = math.floor(cells ** (1 / (len(shape) - done)) + 1e-6)
            cells //= min(longest[axis], shape[axis])
        self._sub_edges = [np.arange(parts + 1) * n // parts for n in shape]
        self.chunks: Chunks = tuple(
            tuple(
                size
                for n in np.diff(edges).tolist()
                for size in grids.regular([n], grids.shrunk([n], side, [0]))[0]
            )
            for edges, side in zip(self._sub_edges, longest, strict=True)
        )
        self.boxes = grids.boxes(self.chunks)

    def sub_box(self, index: Index) -> int:
        """The number of the sub-box that a tile lies in."""
        within = [
            edges.searchsorted(start, "right") - 1
            for edges, (start, _) in zip(self._sub_edges, self.boxes[index], strict=True)
        ]
        return int(np.ravel_multi_index(within, [len(edges) - 1 for edges in self._sub_edges]))

    def around(
        self, graph: Graph, field: da.Array, spans: Sequence[Span], twice: bool = False
    ) -> dict[Index, Task]:
        """For each tile, a call that iterates over its boxes: the tile at all offsets of each span.

        Say if the calls will be made `twice`, or all chunks would wait in memory for the second time.
        """
        wanted = {index: [grids.widened(box, *span) for span in spans] for index, box in self.boxes.items()}
        halos = [box for boxes in wanted.values() for box in boxes] if twice or np.any(spans) else []
        source = reader(graph, field, self.chunks, graph.means, halos)
        if self.periodic:
            return {index: source.read_each(boxes) for index, boxes in wanted.items()}
        return {
            i: call(partial(_blank_outside, self.shape, boxes), source.read_each(boxes))
            for i, boxes in wanted.items()
        }

    def paired(
        self, graph: Graph, fields: Sequence[da.Array], spans: Sequence[Span], twice: bool = False
    ) -> dict[Index, Task]:
        """As `around`: the tile of the first field, then the boxes of the last."""
        if len(fields) == 1:
            return self.around(graph, fields[0], [self.nowhere, *spans], twice)
        # Neither may be read ahead of the other, so both wait in scratch.
        near, far = (
            self.around(graph, fields[0], [self.nowhere], True),
            self.around(graph, fields[1], spans, True),
        )
        return {index: call(itertools.chain, near[index], far[index]) for index in near}


def _blank_outside(shape: Index, boxes: Sequence[Box], wrapped: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Put NaN in the cells of each box, or in their records' values, that lie beyond the field's edges."""
    for box, read in zip(boxes, wrapped, strict=True):
        copy = read.copy() if read.dtype.names else read.astype(np.result_type(read.dtype, np.float32))
        for axis, ((start, _), n) in enumerate(zip(box, shape, strict=True)):
            along = np.moveaxis(copy["value"] if copy.dtype.names else copy, axis, 0)
            along[: max(-start, 0)] = along[max(n - start, 0) :] = np.nan
        yield copy

"""Reads boxes out of a chunked array, whatever its chunks, decoding each chunk once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import dask.array as da
import numpy as np
from dask.task_spec import Task

from dcopula._engine import grids
from dcopula._engine.exchange import Exchange
from dcopula._engine.graphs import Graph, call, listed
from dcopula._engine.grids import Box, Chunks
from dcopula._engine.resources import Resources


class DirectReader:
    """Takes boxes straight from the chunks, which Dask holds until their last box is read."""

    def __init__(self, graph: Graph, array: da.Array) -> None:
        self._block, self._dtype = graph.uses(array), array.dtype
        self._cuts = [grids.edges(sizes) for sizes in array.chunks]

    def read(self, box: Box) -> Task:
        """A call that gives the box's values, perhaps as a view of a chunk."""
        return call(next, self.read_each([box]))

    def read_each(self, boxes: Sequence[Box]) -> Task:
        """A call that gives an iterator over the boxes' values, which holds one box at a time."""
        blocks = [self._block(index) for box in boxes for index, _, _ in grids.overlaps(self._cuts, box)]
        return call(partial(_assemble_each, self._cuts, boxes, self._dtype), call(iter, listed(blocks)))


class StagedReader(DirectReader):
    """Takes boxes from scratch files, which hold the array in pieces cut at the edges of all `boxes`."""

    def __init__(self, graph: Graph, array: da.Array, boxes: Iterable[Box], means: Resources) -> None:
        # Chunks are joined into slabs first, so that their pieces are worth a read each.
        slabs = grids.joined(array.chunks, means.values_per_task(8 * array.dtype.itemsize), range(array.ndim))
        self._slab_cuts = [grids.edges(sizes) for sizes in slabs]
        box_cuts = np.array(list(boxes)).transpose(1, 0, 2)
        self._cuts = [np.union1d(a, b % a[-1]) for a, b in zip(self._slab_cuts, box_cuts, strict=True)]
        self._dtype = array.dtype
        chunks = DirectReader(graph, array)
        cut = [
            call(partial(_cut, self._cuts, slab), chunks.read(slab)) for slab in grids.boxes(slabs).values()
        ]
        self._exchange = Exchange(graph, "stage", cut, array.nbytes, means.scratch)

    def read_each(self, boxes: Sequence[Box]) -> Task:
        pieces = self._exchange.take(partial(_route, self._cuts, self._slab_cuts, boxes))
        return call(partial(_assemble_each, self._cuts, boxes, self._dtype), pieces)


def reader(
    graph: Graph, array: da.Array, tiles: Chunks, means: Resources, halos: Sequence[Box] = ()
) -> DirectReader:
    """The cheapest reader of `tiles`, and of any further boxes `halos`, that keeps memory flat."""
    if means.holds(array.nbytes) or (not halos and _nested(array.chunks, tiles)):
        return DirectReader(graph, array)
    if means.can_stage():
        return StagedReader(graph, array, [*grids.boxes(tiles).values(), *halos], means)
    return DirectReader(graph, array.rechunk(tiles, method="p2p"))


def _nested(chunks: Chunks, tiles: Chunks) -> bool:
    """Whether each chunk lies in one tile."""
    return all(np.isin(grids.edges(b), grids.edges(a)).all() for a, b in zip(chunks, tiles, strict=True))


def _assemble_each(
    cuts: list[np.ndarray], boxes: Sequence[Box], dtype: np.dtype, blocks: Iterator[np.ndarray]
) -> Iterator[np.ndarray]:
    for box in boxes:
        parts = list(grids.overlaps(cuts, box))
        if len(parts) == 1:
            yield np.asarray(next(blocks))[parts[0][1]]
            continue
        # NumPy copies records field by field, and plain bytes many times faster.
        plain = np.dtype((np.void, dtype.itemsize)) if dtype.names else dtype
        values = np.empty(grids.shape_of(box), dtype)
        for _, in_block, in_box in parts:
            part = next(blocks)[in_block]
            values.view(plain)[in_box] = part.view(plain) if dtype.names else part
        yield values


def _cut(cuts: list[np.ndarray], slab: Box, values: np.ndarray) -> tuple[Iterator[np.ndarray], None]:
    return (np.ascontiguousarray(values[in_slab]) for _, _, in_slab in grids.overlaps(cuts, slab)), None


def _route(
    cuts: list[np.ndarray], slab_cuts: list[np.ndarray], boxes: Sequence[Box]
) -> Iterator[tuple[int, int]]:
    """The slab of each piece that the boxes need, and its place among that slab's pieces."""
    firsts = [a.searchsorted(b) for a, b in zip(cuts, slab_cuts, strict=True)]
    for box in boxes:
        indices = np.array([index for index, _, _ in grids.overlaps(cuts, box)]).T
        source = piece = np.zeros(indices.shape[1], np.int64)
        for index, first in zip(indices, firsts, strict=True):
            slab = first.searchsorted(index, side="right") - 1
            source = source * (len(first) - 1) + slab
            piece = piece * np.diff(first)[slab] + index - first[slab]
        yield from zip(source.tolist(), piece.tolist(), strict=True)

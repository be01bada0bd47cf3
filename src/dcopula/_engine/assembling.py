"""Puts boxes together from the blocks that they meet."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

import dask.array as da
import numpy as np
from dask.task_spec import Task

from dcopula._engine import grids
from dcopula._engine.graphs import Graph, call, listed
from dcopula._engine.grids import Box


class Reader(Protocol):
    """Reads boxes out of an array."""

    def read_each(self, boxes: Sequence[Box]) -> Task:
        """A call that gives an iterator over the boxes' values, which holds one box at a time."""

    def read(self, box: Box) -> Task:
        """A call that gives the box's values, perhaps as a view of a chunk."""
        return call(next, self.read_each([box]))


class DirectReader(Reader):
    """Takes boxes straight from the chunks, which Dask holds until their last box is read."""

    def __init__(self, graph: Graph, array: da.Array) -> None:
        self._block, self._dtype = graph.uses(array), array.dtype
        self._cuts = [grids.edges(sizes) for sizes in array.chunks]

    def read_each(self, boxes: Sequence[Box]) -> Task:
        blocks = [self._block(index) for box in boxes for index, _, _ in grids.overlaps(self._cuts, box)]
        # All the cuts of a long record would be most of what is sent with the task.
        cuts = [grids.around(*each) for each in zip(self._cuts, zip(*boxes, strict=True), strict=True)]
        return call(partial(assemble_each, cuts, boxes, self._dtype), listed(blocks))


def assemble_each(
    cuts: list[np.ndarray], boxes: Sequence[Box], dtype: np.dtype, blocks: Iterable[np.ndarray]
) -> Iterator[np.ndarray]:
    """`blocks` gives, for each box in turn, those between the `cuts` that it meets."""
    blocks = iter(blocks)
    for box in boxes:
        parts = list(grids.overlaps(cuts, box))
        if len(parts) == 1:
            yield np.asarray(next(blocks))[parts[0][1]]
            continue
        values = np.empty(grids.shape_of(box), dtype)
        for _, in_block, in_box in parts:
            without_fields(values)[in_box] = without_fields(next(blocks)[in_block])
        yield values


def without_fields(values: np.ndarray) -> np.ndarray:
    """A view of records as plain bytes, which NumPy copies many times faster than field by field."""
    return values.view((np.void, values.itemsize)) if values.dtype.names else values

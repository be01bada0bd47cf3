"""Divides a field into tiles."""

import math
from collections.abc import Sequence

import numpy as np

from dcopula._engine import grids
from dcopula._engine.grids import Chunks, Index

_TILE_CELLS = 2**21


def fixed_slabs(shape: Sequence[int], axis: int, weight: int = 1) -> Chunks:
    """Slabs as large as a tile, if each value counts as `weight` cells. They follow from the shape alone."""
    return grids.slabs(shape, axis, _TILE_CELLS // weight)


class Tiling:
    """Tiles near to cubes, which nest in `parts` sub-boxes per axis, with `scale` times the usual cells.

    They follow from the shape alone, so chunks and memory change no rounding.
    """

    def __init__(self, shape: Sequence[int], parts: int = 1, scale: int = 1) -> None:
        self.shape = tuple(shape)
        longest, cells = list(shape), scale * _TILE_CELLS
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

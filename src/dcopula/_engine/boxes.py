"""Reads boxes out of a chunked array, whatever its chunks, decoding each chunk once."""

import dask.array as da
import numpy as np

from dcopula._engine import grids
from dcopula._engine.assembling import DirectReader, Reader
from dcopula._engine.graphs import Graph
from dcopula._engine.grids import Chunks
from dcopula._engine.resources import Resources
from dcopula._engine.staging import staged_reader


def reader(graph: Graph, array: da.Array, tiles: Chunks, means: Resources, any_box: bool = False) -> Reader:
    """The cheapest reader that keeps memory flat: of each of the `tiles` once, or else of `any_box`."""
    if means.holds(array.nbytes) or (not any_box and _nested(array.chunks, tiles)):
        return DirectReader(graph, array)
    if means.can_stage():
        return staged_reader(graph, array, tiles, means, any_box)
    return DirectReader(graph, array.rechunk(tiles, method="p2p"))


def _nested(chunks: Chunks, tiles: Chunks) -> bool:
    """Whether each chunk lies in one tile."""
    return all(np.isin(grids.edges(b), grids.edges(a)).all() for a, b in zip(chunks, tiles, strict=True))

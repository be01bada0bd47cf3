"""Ranks a whole array exactly, however large it is."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import add, getitem

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import DTypeLike

from dcopula._engine import grids
from dcopula._engine.assembling import DirectReader
from dcopula._engine.boxes import reader
from dcopula._engine.exchange import Exchange, from_each
from dcopula._engine.graphs import Graph, call
from dcopula._engine.grids import Box, Index
from dcopula._engine.resources import resources
from dcopula._numerics import global_ranks, scrambling
from dcopula._numerics.global_ranks import Census, Standing
from dcopula._numerics.ranks import MAX_STEPS

_BYTES_PER_VALUE = 64
_SAMPLES_PER_BUCKET = 1024  # then a bucket is within a tenth of its share
_SPAN = np.dtype([("below", np.int64), ("size", np.int64)])

Finish = Callable[[np.ndarray, Standing], np.ndarray]


def map_standing(array: da.Array, finish: Finish, seed: int | None = None) -> da.Array:
    """The floats that `finish` makes of each value's standing in the whole array. A `seed` breaks ties."""
    graph = Graph(resources(), array.name, finish, seed)
    return rank_whole(graph, array if seed is None else untied_whole(graph, array, seed), finish, np.float64)[
        0
    ]


def untied_whole(graph: Graph, array: da.Array, seed: int) -> da.Array:
    """Floats in the order of the array's values, with its ties broken at random."""
    spans, _ = rank_whole(graph, array, _rank_spans, _SPAN)
    source, boxes = reader(graph, spans, spans.chunks, graph.means, any_box=True), grids.boxes(spans.chunks)
    calls = {i: call(partial(_fingerprint, box, array.shape), source.read(box)) for i, box in boxes.items()}
    mark = graph.fold("mark", add, list(graph.add("fingerprint", calls).values()))
    calls = {
        i: call(partial(_untied, box, array.shape, seed), source.read(box), mark) for i, box in boxes.items()
    }
    return graph.array("untied", calls, spans.chunks, np.float64, work=True)


def rank_whole(graph: Graph, array: da.Array, finish: Finish, dtype: DTypeLike) -> tuple[da.Array, TaskRef]:
    """The array that `finish` makes of each block's values and their standing, and the `Census` of all."""
    means = graph.means
    values = means.values_per_task(_BYTES_PER_VALUE)
    if array.size <= (MAX_STEPS if means.in_memory else values):
        whole = DirectReader(graph, array).read(tuple((0, size) for size in array.shape))
        ranked = graph.one("rank", call(partial(_rank_at_once, finish), whole), work=True)
        calls = {(0,) * array.ndim: call(getitem, ranked, 0)}
        chunks = grids.regular(array.shape, array.shape)
        return graph.array("ranked", calls, chunks, dtype), graph.one("census", call(getitem, ranked, 1))

    axes = range(array.ndim)
    block = grids.grown(
        grids.shrunk(grids.largest(array.chunks), values, axes), array.shape, values, axes[::-1]
    )
    chunks = grids.regular(array.shape, block)
    boxes, source = grids.boxes(chunks), reader(graph, array, chunks, means)
    blocks, buckets = len(boxes), math.ceil(array.size / values) + 1
    exchange = partial(Exchange, graph, scratch=means.scratch if means.can_stage() else None)

    # The values are needed three times, and may be costly to compute, so they wait in scratch.
    share = _SAMPLES_PER_BUCKET / values
    parked = exchange(
        "park", [call(partial(_park, share), source.read(box)) for box in boxes.values()], array.nbytes
    )
    splitters = graph.one("splitters", call(global_ranks.choose_splitters, parked.summaries(), buckets))
    again = [parked.take(partial(from_each, [k], 0)) for k in range(blocks)]
    split = exchange("split", [call(_split, values_again, splitters) for values_again in again], array.nbytes)
    by_bucket = [split.take(partial(from_each, range(blocks), k)) for k in range(buckets)]
    ranks = exchange("rank", [call(global_ranks.rank_bucket, pieces) for pieces in by_bucket], 8 * array.size)
    censuses = ranks.summaries()
    calls = {
        index: call(
            partial(_merge, finish),
            again[k],
            splitters,
            ranks.take(partial(from_each, range(buckets), k)),
            censuses,
        )
        for k, index in enumerate(boxes)
    }
    census = graph.one("census", call(global_ranks.combine, censuses))
    return graph.array("ranked", calls, chunks, dtype, work=True), census


def _rank_at_once(finish: Finish, values: np.ndarray) -> tuple[np.ndarray, Census]:
    below, size, census = global_ranks.rank_all(values)
    return finish(values, Standing(below, size, census.inside, global_ranks.least_of(values))), census


def _rank_spans(values: np.ndarray, standing: Standing) -> np.ndarray:
    spans = np.empty(values.shape, _SPAN)
    spans["below"], spans["size"] = standing.below, standing.size
    return spans


def _fingerprint(box: Box, shape: Index, spans: np.ndarray) -> np.ndarray:
    return scrambling.fingerprint(spans["below"], spans["size"], scrambling.positions(box, shape))


def _untied(box: Box, shape: Index, seed: int, spans: np.ndarray, mark: np.ndarray) -> np.ndarray:
    return scrambling.untied(spans["below"], spans["size"], scrambling.positions(box, shape), mark, seed)


def _park(share: float, values: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    return [values], global_ranks.sample(values, share)


def _split(parked: Iterator[np.ndarray], splitters: np.ndarray) -> tuple[list[tuple[np.ndarray, int]], None]:
    return global_ranks.split(next(parked), splitters), None


def _merge(
    finish: Finish,
    parked: Iterator[np.ndarray],
    splitters: np.ndarray,
    ranked: Iterator[np.ndarray],
    censuses: list[Census],
) -> np.ndarray:
    values = next(parked)
    return finish(values, global_ranks.merge(values, splitters, ranked, censuses))

"""The graph of each statistic of fields: which kernel runs on the tiles, and how their results combine."""

import math
from collections.abc import Mapping
from functools import partial
from operator import add

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef

from dcopula.engine import grids
from dcopula.engine.graphs import Graph, call, listed
from dcopula.engine.grids import Index
from dcopula.engine.ranking import rank_whole
from dcopula.engine.resources import resources
from dcopula.engine.space import field_tiles, neighbourhoods
from dcopula.kernels import copula_table, moments, pair_counts, pair_draws
from dcopula.kernels.convolution import convolve

#: The shape and type of each result, by name.
Outputs = Mapping[str, tuple[Index, str]]


def smoothed(field: da.Array, *, factors: list[np.ndarray]) -> dict[str, da.Array]:
    graph = Graph(resources(), "smooth", field.name, factors)
    reach = sum(np.array(factor.shape) // 2 for factor in factors)
    dtype = np.result_type(field.dtype, np.float32) if field.dtype.kind == "f" else np.dtype(np.float64)
    padded = neighbourhoods(graph, field, [(-reach, reach)])  # type: ignore[list-item]
    smooth = partial(convolve, factors=factors, dtype=dtype)
    calls = {index: call(smooth, call(next, boxes)) for index, boxes in padded.items()}
    return {"smoothed": graph.array("smooth", calls, field_tiles(field.shape), dtype, work=True)}


def all_pairs(
    field: da.Array, *, rows: list[np.ndarray], bins: int, either_way: bool, outputs: Outputs
) -> dict[str, da.Array]:
    graph = Graph(resources(), "pair_copula", field.name, rows, bins, either_way)
    describe = partial(pair_counts.describe_cells, bins=bins)
    cells, census = rank_whole(graph, field, describe, pair_counts.cell_type(field.dtype))
    groups = pair_counts.group_offsets(rows)
    count = partial(pair_counts.sum_pairs, groups=groups, rows=len(rows), bins=bins)
    calls = {
        index: call(count, boxes) for index, boxes in neighbourhoods(graph, cells, _spans(groups)).items()
    }
    sums = graph.fold("sum", pair_counts.PairSums.plus, list(graph.add("count", calls, work=True).values()))
    offsets = np.array([len(row) for row in rows])
    tabulate = partial(copula_table.from_sums, offsets=offsets, either_way=either_way)
    return _fields(graph, graph.one("copula", call(tabulate, sums, census)), outputs)


def random_pairs(
    field: da.Array,
    *,
    rows: list[np.ndarray],
    bins: int,
    either_way: bool,
    outputs: Outputs,
    pairs: int,
    seed: int,
) -> dict[str, da.Array]:
    graph = Graph(resources(), "pair_copula", field.name, rows, bins, either_way, pairs, seed)
    groups = pair_counts.group_offsets(rows)
    sizes = [math.prod(grids.shape_of(box)) for box in grids.boxes(field_tiles(field.shape)).values()]
    allotted = pair_draws.allot_pairs(pairs, sizes, groups, len(rows), seed)
    draw = partial(pair_draws.draw_pairs, groups=groups, either_way=either_way)
    calls = {
        index: call(partial(draw, allotted=allotted[k], seed=[seed, k + 1]), boxes)
        for k, (index, boxes) in enumerate(neighbourhoods(graph, field, _spans(groups)).items())
    }
    drawn = listed(list(graph.add("draw", calls, work=True).values()))
    return _fields(
        graph, graph.one("copula", call(partial(copula_table.from_draws, bins=bins), drawn)), outputs
    )


def distribution(field: da.Array, *, bins: int | np.ndarray, outputs: Outputs) -> dict[str, da.Array]:
    graph = Graph(resources(), "one_point", field.name, bins)
    tiles = neighbourhoods(graph, field, [(np.zeros(field.ndim, int),) * 2], twice=True)  # type: ignore[list-item]
    surveys = graph.add(
        "survey", {index: call(moments.survey, call(next, tile)) for index, tile in tiles.items()}, True
    )
    planned = graph.one("plan", call(partial(moments.plan, bins=bins), listed(list(surveys.values()))))
    tally = partial(moments.tally, bins=bins)
    tallies = graph.add(
        "tally", {index: call(tally, call(next, tile), planned) for index, tile in tiles.items()}, True
    )
    sums = graph.fold("sum", add, list(tallies.values()))
    return _fields(graph, graph.one("moments", call(moments.summarize, sums, planned)), outputs)


def _spans(groups: list[pair_counts.OffsetGroup]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The tile itself, then its partners in each group."""
    nowhere = np.zeros_like(groups[0].low)
    return [(nowhere, nowhere), *((group.low, group.high) for group in groups)]


def _fields(graph: Graph, results: TaskRef, outputs: Outputs) -> dict[str, da.Array]:
    return {name: graph.field(results, name, shape, dtype) for name, (shape, dtype) in outputs.items()}

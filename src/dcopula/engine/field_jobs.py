"""The graph of each statistic of fields: which kernel runs on the tiles, and how their results combine."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from operator import add, getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from dcopula.engine import grids
from dcopula.engine.boxes import DirectReader
from dcopula.engine.graphs import Graph, call, listed
from dcopula.engine.grids import Index
from dcopula.engine.ranking import rank_whole
from dcopula.engine.resources import resources
from dcopula.engine.space import Tiling
from dcopula.kernels.space import (
    cells,
    copula_table,
    excursions,
    jackknife,
    moments,
    pair_counts,
    pair_draws,
    pair_masks,
    shells,
    triplets,
)
from dcopula.kernels.space.convolution import convolve

#: The shape and type of each result, by name.
Outputs = Mapping[str, tuple[Index, str]]
Arrays = dict[str, da.Array]

_PAIRS_ALWAYS_ALLOWED = 200_000
_FFT_SPAN = 64  # offsets per axis in one transform of a tile
_FEWEST_JACKKNIFE_BINS = {2: 32, 3: 16}  # by the number of points; fewer would blur a replicate's new margins


class Pairing(NamedTuple):
    """Which cells to pair."""

    #: The offsets of each row of the result.
    rows: list[np.ndarray]
    bins: int
    #: Whether each offset stands for its opposite too.
    either_way: bool
    periodic: bool
    sub_boxes: int


def smoothed(field: da.Array, *, factors: list[np.ndarray], periodic: bool) -> Arrays:
    graph, tiling = (
        Graph(resources(), "smooth", field.name, factors, periodic),
        Tiling(field.shape, 1, periodic),
    )
    reach = np.sum([np.array(factor.shape) // 2 for factor in factors], axis=0)
    dtype = np.result_type(field.dtype, np.float32) if field.dtype.kind == "f" else np.dtype(np.float64)
    smooth = partial(convolve, factors=factors, dtype=dtype, periodic=periodic)
    calls = {
        i: call(smooth, call(next, box)) for i, box in tiling.around(graph, field, [(-reach, reach)]).items()
    }
    return {"smoothed": graph.array("smooth", calls, tiling.chunks, dtype, work=True)}


def all_pairs(*fields: da.Array, pairing: Pairing, outputs: Outputs) -> Arrays:
    graph = Graph(resources(), "pair_copula", [field.name for field in fields], pairing)
    tiling, groups = (
        Tiling(fields[0].shape, pairing.sub_boxes, pairing.periodic),
        pair_counts.group_offsets(pairing.rows),
    )
    bins = _counting_bins(pairing.bins, pairing.sub_boxes, 2)
    shared: dict[str, Any] = {"groups": groups, "rows": len(pairing.rows)}
    described_with = bins if pairing.periodic else pair_masks.FINE_BINS
    records, censuses = zip(
        *(_described(graph, f, described_with, pairing.periodic) for f in fields), strict=True
    )
    boxes = tiling.paired(graph, records, [group[:2] for group in groups], twice=not pairing.periodic)
    if pairing.periodic:
        sums = _by_sub_box(graph, tiling, boxes, partial(pair_counts.sum_pairs, bins=bins, **shared))
    else:
        weights = _summed(graph, "weigh", boxes, partial(pair_masks.weigh, **shared))
        tables = graph.one(
            "recode", call(partial(pair_masks.recode, bins=bins, either_way=pairing.either_way), weights)
        )
        sums = _by_sub_box(graph, tiling, boxes, partial(pair_masks.sum_pairs, bins=bins, **shared), tables)
    tabulate = partial(copula_table.from_sums, bins=pairing.bins, either_way=pairing.either_way)
    return _results(graph, call(tabulate, sums, *censuses), outputs)


def random_pairs(*fields: da.Array, pairing: Pairing, outputs: Outputs, pairs: int, seed: int) -> Arrays:
    graph = Graph(resources(), "pair_copula", [field.name for field in fields], pairing, pairs, seed)
    tiling, groups = Tiling(fields[0].shape, 1, pairing.periodic), pair_counts.group_offsets(pairing.rows)
    boxes = tiling.paired(graph, fields, [group[:2] for group in groups], twice=True)
    most = max(graph.means.task_bytes // (80 + 16 * len(pairing.rows)), _PAIRS_ALWAYS_ALLOWED)
    if pairs > most and not graph.means.in_memory:
        raise ValueError(
            f"The memory allowed holds {most:,} drawn pairs, not {pairs:,}. Leave out pairs to use all."
        )
    available: list[Any]
    if pairing.periodic:
        offsets = np.array(
            [[len(group.rows.get(row, ())) for row in range(len(pairing.rows))] for group in groups]
        )
        available = [math.prod(grids.shape_of(box)) * offsets for box in tiling.boxes.values()]
    else:
        available = _each(
            graph, "survey", boxes, partial(pair_masks.count_valid, groups=groups, rows=len(pairing.rows))
        )
    allotted = graph.one(
        "allot", call(partial(pair_draws.allot_pairs, pairs=pairs, seed=seed), listed(available))
    )
    draw = partial(
        pair_draws.draw_pairs, groups=groups, either_way=pairing.either_way, periodic=pairing.periodic
    )
    calls = {
        i: call(partial(draw, seed=[seed, k + 1]), boxes[i], call(getitem, allotted, k))
        for k, i in enumerate(boxes)
    }
    drawn = listed(list(graph.add("draw", calls, work=True).values()))
    return _results(graph, call(partial(copula_table.from_draws, bins=pairing.bins), drawn), outputs)


def all_triplets(
    field: da.Array, *, corners: np.ndarray, bins: int, sub_boxes: int, outputs: Outputs
) -> Arrays:
    """Each row of `corners` is the offset of the second corner, followed by that of the third."""
    graph, tiling = (
        Graph(resources(), "triplets", field.name, corners, bins, sub_boxes),
        Tiling(field.shape, sub_boxes),
    )
    fine, groups = _counting_bins(bins, sub_boxes, 3), pair_counts.group_offsets([corners])
    records, census = _described(graph, field, fine)
    spans = [
        span for group in groups for span in zip(np.split(group.low, 2), np.split(group.high, 2), strict=True)
    ]
    count = partial(triplets.sum_triplets, groups=groups, bins=fine)
    sums = _by_sub_box(graph, tiling, tiling.paired(graph, [records], spans), count)
    return _results(graph, call(partial(triplets.tabulate, bins=bins), sums, census), outputs)


def shell_correlations(field: da.Array, *, spacing: np.ndarray, count: int, outputs: Outputs) -> Arrays:
    graph, tiling = Graph(resources(), "shells", field.name, spacing, count), Tiling(field.shape)
    records, _ = _described(graph, field, shells.BINS)
    whole = graph.means.in_memory or field.size <= graph.means.values_per_task(64)
    spans = shells.spans_within(
        count, spacing, 2 * max(field.shape) if whole else _FFT_SPAN ** (4 - field.ndim)
    )
    if whole:
        boxes = {
            (0,) * field.ndim: DirectReader(graph, records).read_each([tuple((0, n) for n in field.shape)])
        }
    else:
        boxes = tiling.paired(graph, [records], spans)
    sums = _by_sub_box(
        graph,
        tiling,
        boxes,
        partial(shells.sum_shells, spans=spans, spacing=spacing, shells=count, whole=whole),
    )
    return _results(graph, call(shells.tabulate, sums), outputs)


def functionals(
    field: da.Array, *, fractions: np.ndarray, spacing: np.ndarray, sub_boxes: int, outputs: Outputs
) -> Arrays:
    graph, tiling = (
        Graph(resources(), "minkowski", field.name, fractions, spacing, sub_boxes),
        Tiling(field.shape, sub_boxes),
    )
    (records, census), one = _described(graph, field, shells.BINS), np.ones(field.ndim, int)
    count = partial(excursions.sum_elements, fractions=fractions, total=field.size)
    sums = _by_sub_box(graph, tiling, tiling.around(graph, records, [(-one, one)]), count)
    return _results(
        graph, call(partial(excursions.tabulate, fractions=fractions, spacing=spacing), sums, census), outputs
    )


def distribution(field: da.Array, *, bins: int | np.ndarray, outputs: Outputs) -> Arrays:
    graph, tiling = Graph(resources(), "one_point", field.name, bins), Tiling(field.shape)
    tiles = {
        i: call(next, boxes) for i, boxes in tiling.around(graph, field, [tiling.nowhere], twice=True).items()
    }
    surveys = listed(_each(graph, "survey", tiles, moments.survey))
    planned = graph.one("plan", call(partial(moments.plan, bins=bins), surveys))
    sums = _summed(graph, "tally", tiles, partial(moments.tally, bins=bins), planned)
    return _results(graph, call(moments.summarize, sums, planned), outputs)


def _counting_bins(bins: int, sub_boxes: int, points: int) -> int:
    return bins if sub_boxes == 1 else bins * -(-_FEWEST_JACKKNIFE_BINS[points] // bins)


def _described(graph: Graph, field: da.Array, bins: int, periodic: bool = True) -> tuple[da.Array, TaskRef]:
    describe = partial(cells.describe, bins=bins, periodic=periodic)
    return rank_whole(graph, field, describe, cells.record_type(field.dtype))


def _each(
    graph: Graph, label: str, boxes: Mapping[Index, Task], kernel: Callable[..., Any], *more: Any
) -> list[TaskRef]:
    return list(
        graph.add(label, {i: call(kernel, each, *more) for i, each in boxes.items()}, work=True).values()
    )


def _summed(
    graph: Graph, label: str, boxes: Mapping[Index, Task], kernel: Callable[..., Any], *more: Any
) -> TaskRef:
    return graph.fold("sum", add, _each(graph, label, boxes, kernel, *more))


def _by_sub_box(
    graph: Graph, tiling: Tiling, boxes: Mapping[Index, Task], kernel: Callable[..., Any], *more: Any
) -> TaskRef:
    calls = {i: call(_in_sub_box, tiling.sub_box(i), call(kernel, each, *more)) for i, each in boxes.items()}
    return graph.fold("sum", jackknife.merged, list(graph.add("count", calls, work=True).values()))


def _in_sub_box(number: int, sums: Any) -> dict[int, Any]:
    return {number: sums}


def _results(graph: Graph, tabulate: Task, outputs: Outputs) -> Arrays:
    results = graph.one("tabulate", tabulate)
    return {name: graph.field(results, name, shape, dtype) for name, (shape, dtype) in outputs.items()}

"""The graph of each statistic of fields: which kernel runs on which boxes, and what finishes the sums."""

import math
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from dcopula.engine import grids
from dcopula.engine.field_graphs import Arrays, FieldGraph, Outputs
from dcopula.engine.graphs import call, listed
from dcopula.kernels.space import (
    copula_table,
    excursions,
    moments,
    pair_counts,
    pair_draws,
    pair_masks,
    shells,
    triplets,
)
from dcopula.kernels.space.convolution import convolve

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
    graph = FieldGraph("smooth", [field], factors, periodic=periodic)
    reach = np.sum([np.array(factor.shape) // 2 for factor in factors], axis=0)
    widened = np.prod(grids.largest(graph.tiling.chunks) + 2 * reach, dtype=float)
    graph.means.require(widened * (32 if periodic else 44), "So wide a window", "coarsen the field first")
    dtype = np.result_type(field.dtype, np.float32) if field.dtype.kind == "f" else np.dtype(np.float64)
    smooth = partial(convolve, factors=factors, dtype=dtype, periodic=periodic)
    calls = {i: call(smooth, call(next, box)) for i, box in graph.around(field, [(-reach, reach)]).items()}
    return {"smoothed": graph.array("smooth", calls, graph.tiling.chunks, dtype, work=True)}


def all_pairs(*fields: da.Array, pairing: Pairing, outputs: Outputs) -> Arrays:
    graph = FieldGraph("pair_copula", fields, pairing, sub_boxes=pairing.sub_boxes, periodic=pairing.periodic)
    groups, bins = pair_counts.group_offsets(pairing.rows), _counting_bins(pairing.bins, pairing.sub_boxes, 2)
    _require_tables(graph, len(pairing.rows) * (2 * bins) ** 2, pairing.sub_boxes)
    shared: dict[str, Any] = {"groups": groups, "rows": len(pairing.rows)}
    described_with = bins if pairing.periodic else pair_masks.FINE_BINS
    records, censuses = zip(*(graph.described(field, described_with) for field in fields), strict=True)
    boxes = graph.paired(records, [group[:2] for group in groups], twice=not pairing.periodic)
    if pairing.periodic:
        sums = graph.by_sub_box(boxes, partial(pair_counts.sum_pairs, bins=bins, **shared))
    else:
        weights = graph.summed("weigh", boxes, partial(pair_masks.weigh, **shared))
        recode = partial(pair_masks.recode, bins=bins, either_way=pairing.either_way)
        tables = graph.one("recode", call(recode, weights))
        sums = graph.by_sub_box(boxes, partial(pair_masks.sum_pairs, bins=bins, **shared), tables)
    tabulate = partial(copula_table.from_sums, bins=pairing.bins, either_way=pairing.either_way)
    return graph.results(outputs, tabulate, sums, *censuses)


def random_pairs(*fields: da.Array, pairing: Pairing, outputs: Outputs, pairs: int, seed: int) -> Arrays:
    graph = FieldGraph("pair_copula", fields, pairing, pairs, seed, periodic=pairing.periodic)
    groups, rows = pair_counts.group_offsets(pairing.rows), len(pairing.rows)
    boxes = graph.paired(fields, [group[:2] for group in groups], twice=True)
    most = max(graph.means.task_bytes // (80 + 16 * rows), _PAIRS_ALWAYS_ALLOWED)
    if pairs > most and not graph.means.in_memory:
        raise ValueError(
            f"The memory allowed holds {most:,} drawn pairs, not {pairs:,}. Leave out pairs to use all."
        )
    available: list[Any]
    if pairing.periodic:
        offsets = np.array([[len(group.rows.get(row, ())) for row in range(rows)] for group in groups])
        available = [math.prod(grids.shape_of(box)) * offsets for box in graph.tiling.boxes.values()]
    else:
        available = graph.each("survey", boxes, partial(pair_masks.count_valid, groups=groups, rows=rows))
    allot = partial(pair_draws.allot_pairs, pairs=pairs, seed=seed)
    allotted = graph.one("allot", call(allot, listed(available)))
    draw = partial(
        pair_draws.draw_pairs, groups=groups, either_way=pairing.either_way, periodic=pairing.periodic
    )
    calls = {
        i: call(partial(draw, seed=[seed, k + 1]), boxes[i], call(getitem, allotted, k))
        for k, i in enumerate(boxes)
    }
    drawn = listed(list(graph.add("draw", calls, work=True).values()))
    return graph.results(outputs, partial(copula_table.from_draws, bins=pairing.bins), drawn)


def all_triplets(
    field: da.Array, *, corners: np.ndarray, bins: int, sub_boxes: int, outputs: Outputs
) -> Arrays:
    """Each row of `corners` is the offset of the second corner, followed by that of the third."""
    graph = FieldGraph("triplets", [field], corners, bins, sub_boxes=sub_boxes)
    fine, groups = _counting_bins(bins, sub_boxes, 3), pair_counts.group_offsets([corners])
    _require_tables(graph, (2 * fine) ** 3, sub_boxes)
    records, census = graph.described(field, fine)
    spans = [
        span for group in groups for span in zip(np.split(group.low, 2), np.split(group.high, 2), strict=True)
    ]
    count = partial(triplets.sum_triplets, groups=groups, bins=fine)
    sums = graph.by_sub_box(graph.paired([records], spans), count)
    return graph.results(outputs, partial(triplets.tabulate, bins=bins), sums, census)


def shell_correlations(field: da.Array, *, spacing: np.ndarray, count: int, outputs: Outputs) -> Arrays:
    graph = FieldGraph("shells", [field], spacing, count)
    records, _ = graph.described(field, shells.BINS)
    whole = graph.means.in_memory or field.size <= graph.means.values_per_task(64)
    width = 2 * max(field.shape) if whole else _FFT_SPAN ** (4 - field.ndim)
    spans = shells.spans_within(count, spacing, width)
    boxes = graph.whole(records) if whole else graph.paired([records], spans)
    add_up = partial(shells.sum_shells, spans=spans, spacing=spacing, shells=count, whole=whole)
    return graph.results(outputs, shells.tabulate, graph.by_sub_box(boxes, add_up))


def functionals(
    field: da.Array, *, fractions: np.ndarray, spacing: np.ndarray, sub_boxes: int, outputs: Outputs
) -> Arrays:
    graph = FieldGraph("minkowski", [field], fractions, spacing, sub_boxes=sub_boxes)
    (records, census), one = graph.described(field, shells.BINS), np.ones(field.ndim, int)
    count = partial(excursions.sum_elements, fractions=fractions, total=field.size)
    sums = graph.by_sub_box(graph.around(records, [(-one, one)]), count)
    tabulate = partial(excursions.tabulate, fractions=fractions, spacing=spacing)
    return graph.results(outputs, tabulate, sums, census)


def distribution(field: da.Array, *, bins: int | np.ndarray, outputs: Outputs) -> Arrays:
    graph = FieldGraph("one_point", [field], bins)
    tiles = {i: call(next, boxes) for i, boxes in graph.around(field, [graph.nowhere], twice=True).items()}
    surveys = listed(graph.each("survey", tiles, moments.survey))
    planned = graph.one("plan", call(partial(moments.plan, bins=bins), surveys))
    sums = graph.summed("tally", tiles, partial(moments.tally, bins=bins), planned)
    return graph.results(outputs, moments.summarize, sums, planned)


def _require_tables(graph: FieldGraph, counters: int, sub_boxes: int) -> None:
    """There is a table of counts for each sub-box, and some wait to be added."""
    tables = sub_boxes ** len(graph.tiling.shape)
    nbytes = counters * (32 * tables + 8 * min(len(graph.tiling.boxes), 8))
    graph.means.require(nbytes, "Counting in so many bins", "choose fewer bins, separations or sub-boxes")


def _counting_bins(bins: int, sub_boxes: int, points: int) -> int:
    return bins if sub_boxes == 1 else bins * -(-_FEWEST_JACKKNIFE_BINS[points] // bins)

"""The graphs of the pair copula: from every pair, or from a random draw of them."""

import math
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from dcopula._engine import grids
from dcopula._engine.graphs import call, listed
from dcopula.fields.count_tables import counting_bins, require_tables
from dcopula.fields.field_graph import Arrays, FieldGraph, Outputs
from dcopula.fields.kernels import copula_table, pair_counts
from dcopula.fields.pairs.kernels import pair_draws, pair_masks

_PAIRS_ALWAYS_ALLOWED = 200_000


class Pairing(NamedTuple):
    """Which cells to pair."""

    #: The offsets of each row of the result.
    rows: list[np.ndarray]
    bins: int
    #: Whether each offset stands for its opposite too.
    either_way: bool
    periodic: bool
    sub_boxes: int
    #: The places of the result that the rows fill, in order. The others have no offsets.
    filled: np.ndarray


def all_pairs(*fields: da.Array, pairing: Pairing, outputs: Outputs) -> Arrays:
    graph = FieldGraph("pair_copula", fields, pairing, sub_boxes=pairing.sub_boxes, periodic=pairing.periodic)
    groups, bins = pair_counts.group_offsets(pairing.rows), counting_bins(pairing.bins, pairing.sub_boxes, 2)
    require_tables(graph, len(pairing.rows) * (2 * bins) ** 2, pairing.sub_boxes)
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
    return graph.results(outputs, partial(_in_places, pairing.filled), call(tabulate, sums, *censuses))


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
        available = graph.each(
            "count-valid", boxes, partial(pair_masks.count_valid, groups=groups, rows=rows)
        )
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
    table = call(partial(copula_table.from_draws, bins=pairing.bins), drawn)
    return graph.results(outputs, partial(_in_places, pairing.filled), table)


def _in_places(filled: np.ndarray, table: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A place without offsets has 0 pairs, and NaN for all else."""
    placed = {}
    for name, rows in table.items():
        placed[name] = np.full(filled.shape + rows.shape[1:], 0 if name == "pairs" else np.nan)
        placed[name][filled] = rows
    return placed

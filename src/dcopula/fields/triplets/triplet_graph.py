"""The graph of the three-point copula."""

from functools import partial

import dask.array as da
import numpy as np

from dcopula.fields.count_tables import counting_bins, require_tables
from dcopula.fields.field_graph import Arrays, FieldGraph, Outputs
from dcopula.fields.kernels import pair_counts
from dcopula.fields.triplets.kernels import triplet_counts


def all_triplets(
    field: da.Array, *, corners: np.ndarray, bins: int, sub_boxes: int, outputs: Outputs
) -> Arrays:
    """Each row of `corners` is the offset of the second corner, followed by that of the third."""
    graph = FieldGraph("triplets", [field], corners, bins, sub_boxes=sub_boxes)
    fine, groups = counting_bins(bins, sub_boxes, 3), pair_counts.group_offsets([corners])
    require_tables(graph, (2 * fine) ** 3, sub_boxes)
    records, census = graph.described(field, fine)
    count = partial(triplet_counts.sum_triplets, groups=groups, bins=fine)
    sums = graph.by_sub_box(graph.paired([records], triplet_counts.spans_of(groups)), count)
    return graph.results(outputs, partial(triplet_counts.tabulate, bins=bins), sums, census)

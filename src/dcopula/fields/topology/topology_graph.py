"""The graph of the Minkowski functionals."""

from functools import partial

import dask.array as da
import numpy as np

from dcopula.fields.field_graph import Arrays, FieldGraph, Outputs
from dcopula.fields.kernels.cell_records import TIE_BINS
from dcopula.fields.topology.kernels import excursions


def functionals(
    field: da.Array, *, fractions: np.ndarray, spacing: np.ndarray, sub_boxes: int, outputs: Outputs
) -> Arrays:
    graph = FieldGraph("minkowski", [field], fractions, spacing, sub_boxes=sub_boxes)
    (records, census), one = graph.described(field, TIE_BINS), np.ones(field.ndim, int)
    count = partial(excursions.sum_elements, fractions=fractions, total=field.size)
    sums = graph.by_sub_box(graph.around(records, [(-one, one)]), count)
    tabulate = partial(excursions.tabulate, fractions=fractions, spacing=spacing)
    return graph.results(outputs, tabulate, sums, census)

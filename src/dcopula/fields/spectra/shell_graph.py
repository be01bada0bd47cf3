"""The graph of the correlation in shells of separation."""

from functools import partial

import dask.array as da
import numpy as np

from dcopula.fields.field_graph import Arrays, FieldGraph, Outputs
from dcopula.fields.kernels.cell_records import TIE_BINS
from dcopula.fields.spectra.kernels import shells

_FFT_SPAN = 64  # offsets per axis in one transform of a tile


def shell_correlations(field: da.Array, *, spacing: np.ndarray, count: int, outputs: Outputs) -> Arrays:
    graph = FieldGraph("shells", [field], spacing, count)
    records, _ = graph.described(field, TIE_BINS)
    whole = graph.means.in_memory or field.size <= graph.means.values_per_task(64)
    width = 2 * max(field.shape) if whole else _FFT_SPAN ** (4 - field.ndim)
    spans = shells.spans_within(count, spacing, width)
    boxes = graph.whole(records) if whole else graph.paired([records], spans)
    add_up = partial(shells.sum_shells, spans=spans, spacing=spacing, shells=count, whole=whole)
    return graph.results(outputs, shells.tabulate, graph.by_sub_box(boxes, add_up))

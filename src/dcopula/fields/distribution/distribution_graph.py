"""The graph of the one-point distribution."""

from functools import partial

import dask.array as da

from dcopula._engine.graphs import call, listed
from dcopula.fields.distribution.kernels import moments
from dcopula.fields.field_graph import Arrays, FieldGraph, Outputs


def distribution(field: da.Array, *, bins: moments.Bins, outputs: Outputs) -> Arrays:
    graph = FieldGraph("one_point", [field], bins)
    tiles = {i: call(next, boxes) for i, boxes in graph.around(field, [graph.nowhere], twice=True).items()}
    surveys = listed(graph.each("survey", tiles, partial(moments.survey, bins=bins)))
    planned = graph.one("plan", call(partial(moments.plan, bins=bins), surveys))
    sums = graph.summed("tally", tiles, partial(moments.tally, bins=bins), planned)
    return graph.results(outputs, moments.summarize, sums, planned)

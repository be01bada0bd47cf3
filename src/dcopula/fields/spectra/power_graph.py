"""The graph of the power spectrum: a transform in slabs of planes, then in slabs of columns."""

from functools import partial
from operator import add

import dask.array as da
import numpy as np
from dask.task_spec import Task

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import call
from dcopula._numerics.large_integers import kept_distinct
from dcopula.fields.field_graph import Arrays, FieldGraph, Outputs
from dcopula.fields.kernels.fourier import Waves
from dcopula.fields.spectra.kernels import mode_sums
from dcopula.fields.spectra.slab_layout import SlabLayout


def power_in_shells(*fields: da.Array, waves: Waves, outputs: Outputs) -> Arrays:
    graph = FieldGraph("power_spectrum", fields, waves)
    layout = SlabLayout(waves, graph.means)
    columns = [_columns(graph, field, layout) for field in fields]
    calls = {
        (k,): call(partial(mode_sums.shell_sums, waves=waves, box=box), *reads)
        for k, (box, *reads) in enumerate(zip(layout.columns, *columns, strict=True))
    }
    sums = graph.fold("sum", add, list(graph.add("shells", calls, work=True).values()))  # type: ignore[arg-type]
    return graph.results(outputs, partial(mode_sums.tabulate, waves=waves), sums)


def _columns(graph: FieldGraph, field: da.Array, layout: SlabLayout) -> list[Task]:
    """Calls that give each slab of columns, transformed across the planes."""
    values = reader(graph, field, layout.plane_chunks, graph.means)
    calls = {
        index: call(mode_sums.modes_of_planes, call(kept_distinct, values.read(box)))
        for index, box in zip(grids.boxes(layout.mode_chunks), layout.planes, strict=True)
    }
    modes = graph.array("planes", calls, layout.mode_chunks, np.complex128, work=True)
    return list(map(reader(graph, modes, layout.column_chunks, graph.means).read, layout.columns))

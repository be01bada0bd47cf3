"""The graph that smooths each tile with its halo."""

from functools import partial

import dask.array as da
import numpy as np

from dcopula._engine import grids
from dcopula._engine.graphs import call
from dcopula.fields.field_graph import Arrays, FieldGraph
from dcopula.fields.smoothing.kernels.convolution import convolve


def smoothed(field: da.Array, *, factors: list[np.ndarray], periodic: bool) -> Arrays:
    graph = FieldGraph("smooth", [field], factors, periodic=periodic)
    reach = np.sum([np.array(factor.shape) // 2 for factor in factors], axis=0)
    widened = np.prod(grids.largest(graph.tiling.chunks) + 2 * reach, dtype=float)
    graph.means.require(widened * (32 if periodic else 44), "So wide a window", "coarsen the field first")
    dtype = np.result_type(field.dtype, np.float32) if field.dtype.kind == "f" else np.dtype(np.float64)
    smooth = partial(convolve, factors=factors, dtype=dtype, periodic=periodic)
    calls = {i: call(smooth, call(next, box)) for i, box in graph.around(field, [(-reach, reach)]).items()}
    return {"smoothed": graph.array("smooth", calls, graph.tiling.chunks, dtype, work=True)}

"""The graph that smooths each tile with its halo."""

from functools import partial

import dask.array as da
import numpy as np

from dcopula._engine import grids
from dcopula._engine.graphs import call
from dcopula.fields.field_graph import Arrays, FieldGraph
from dcopula.fields.smoothing.kernels.convolution import convolve, is_wide_gaussian


def smoothed(field: da.Array, *, factors: list[np.ndarray], periodic: bool) -> Arrays:
    dtype = np.dtype(np.float32 if field.dtype.kind == "f" and field.dtype.itemsize <= 4 else np.float64)
    # A wide Gaussian's halo would be most of an ordinary tile, and its passes take little memory.
    in_passes = periodic and is_wide_gaussian(factors)
    graph = FieldGraph("smooth", [field], factors, periodic=periodic, tile_scale=3 if in_passes else 1)
    reach = np.sum([np.array(factor.shape) // 2 for factor in factors], axis=0)
    widened = np.prod(grids.largest(graph.tiling.chunks) + 2 * reach, dtype=float)
    bytes_per_cell = 4 * dtype.itemsize if in_passes else 32 if periodic else 44
    graph.means.require(widened * bytes_per_cell, "So wide a window", "coarsen the field first")
    wrapped = np.array([periodic and len(sizes) == 1 for sizes in graph.tiling.chunks])
    smooth = partial(convolve, factors=factors, dtype=dtype, periodic=periodic, wrapped=wrapped.tolist())
    boxes = graph.around(field, [(-reach * ~wrapped, reach * ~wrapped)])
    calls = {i: call(smooth, call(next, box)) for i, box in boxes.items()}
    return {"smoothed": graph.array("smooth", calls, graph.tiling.chunks, dtype, work=True)}

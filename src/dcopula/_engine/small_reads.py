"""Reads the labels that decide what a graph does, before it is built."""

import dask.array as da
import numpy as np

from dcopula._engine.graphs import Array
from dcopula._engine.resources import current_client


def read_now(labels: Array) -> np.ndarray:
    """The values of a small array, read in this thread unless a cluster may hold them."""
    if not isinstance(labels, da.Array):
        return np.asarray(labels)
    return labels.compute(scheduler=current_client() or "synchronous")

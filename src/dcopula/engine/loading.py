"""Turns a stored variable into a Dask array whose chunks are worth a task each."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.base import tokenize

from dcopula.engine import grids
from dcopula.engine.cells import BYTES_PER_STEP
from dcopula.engine.resources import resources
from dcopula.engine.sources import Source, without_secrets

_CHUNK_VALUES = 2**22


class _Stored:
    """A lazily indexed variable that names its file when a read fails."""

    def __init__(self, variable: xr.Variable, source: Source, name: str) -> None:
        self.variable, self.source, self.name = variable, source, name
        self.shape, self.ndim, self.dtype = variable.shape, variable.ndim, variable.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        try:
            return self.variable[key].values.astype(self.dtype, copy=False)
        except MemoryError:
            raise
        except Exception as error:
            # Each codec has an error of its own, and a remote one may quote a signed URL.
            reason = without_secrets(error).rstrip(".")
            raise OSError(
                f"Cannot read {self.name} from {self.source.url}, which may be damaged: {reason}."
            ) from None


def lazy_array(
    variable: xr.Variable,
    stored_chunks: Mapping[Any, Sequence[int]],
    source: Source,
    name: str,
    *identity: object,
) -> da.Array:
    """Stored chunks are joined, along the first axis first, and never split: each is decoded once."""
    values = min(resources().values_per_task(BYTES_PER_STEP), _CHUNK_VALUES)
    backward = list(reversed(range(variable.ndim)))
    if stored_chunks:
        stored = tuple(tuple(stored_chunks.get(dim, (size,))) for dim, size in variable.sizes.items())
        chunks = grids.joined(stored, values, [0, *backward][: variable.ndim + 1])
    else:
        chunks = grids.regular(
            variable.shape, grids.grown([1] * variable.ndim, variable.shape, values, backward)
        )
    info = source.fs.info(source.path)
    token = tokenize(source.url, name, chunks, info.get("size"), info.get("mtime"), *identity)
    stored_variable = _Stored(variable, source, name)
    return da.from_array(
        stored_variable, chunks, f"open-{token}", meta=np.empty((0,) * variable.ndim, variable.dtype)
    )

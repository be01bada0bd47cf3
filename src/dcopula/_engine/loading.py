"""Turns a stored variable into a Dask array whose chunks are worth a task each."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import dask.array as da
import numpy as np
import xarray as xr
from dask.base import tokenize

from dcopula._engine import grids
from dcopula._engine.cell_tiles import BYTES_PER_STEP
from dcopula._engine.resources import resources
from dcopula._engine.sources import Source, without_secrets

_CHUNK_VALUES = 2**22
_MOST_NAMED = 4


class Unpack(Protocol):
    """Turns a block of stored numbers into values of `dtype`."""

    @property
    def dtype(self) -> np.dtype: ...

    def __call__(self, block: np.ndarray) -> np.ndarray: ...


class _Stored:
    """A lazily indexed variable that names its file when a read fails."""

    def __init__(self, variable: xr.Variable, source: Source, name: str, unpack: Unpack | None) -> None:
        self.variable, self.source, self.name, self.unpack = variable, source, name, unpack
        self.shape, self.ndim, self.dtype = variable.shape, variable.ndim, (unpack or variable).dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        try:
            block = self.variable[key].values
            return self.unpack(block) if self.unpack else block.astype(self.dtype, copy=False)
        except MemoryError:
            raise
        except Exception as error:
            raise _unreadable(f"{self.name} from {self.source.url}", error) from None


@contextmanager
def naming(sources: Sequence[Source]) -> Iterator[None]:
    """Name the inputs when a read fails in one that xarray opened, whose errors name no file."""
    try:
        yield
    except Exception as error:
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        backends = str(Path(xr.backends.__file__).parent)
        if isinstance(error, MemoryError) or not (sources and any(f.startswith(backends) for f in files)):
            raise
        named = " or ".join(source.url for source in sources[:_MOST_NAMED])
        raise _unreadable(named + " or another input" * (len(sources) > _MOST_NAMED), error) from None


def _unreadable(what: str, error: Exception) -> OSError:
    # Each codec has an error of its own, and a remote one may quote a signed URL.
    return OSError(f"Cannot read {what}, which may be damaged: {without_secrets(error).rstrip('.')}.")


def lazy_array(
    variable: xr.Variable,
    stored_chunks: Mapping[Any, Sequence[int]],
    source: Source,
    name: str,
    *identity: object,
    unpack: Unpack | None = None,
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
    token = tokenize(source.identity, name, chunks, *map(info.get, ("size", "mtime", "ETag")), *identity)
    stored_variable = _Stored(variable, source, name, unpack)
    return da.from_array(
        stored_variable, chunks, f"open-{token}", meta=np.empty((0,) * variable.ndim, stored_variable.dtype)
    )

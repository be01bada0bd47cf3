"""Turns a stored variable into a Dask array whose chunks are worth a task each."""

import uuid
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
from dcopula._engine.inputs import inputs_of
from dcopula._engine.resources import resources
from dcopula._engine.sources import Source, without_secrets

_CHUNK_VALUES = 2**22
_BYTES_IN_MEMORY = 32  # for each value: two inputs and their results
_MOST_CHUNKS = 40_000  # beyond which they grow, if the memory allows
_MOST_NAMED = 4


class Unpack(Protocol):
    """Turns a block of stored numbers into values of `dtype`."""

    @property
    def dtype(self) -> np.dtype: ...

    def __call__(self, block: np.ndarray) -> np.ndarray: ...


class _Stored:
    """A lazily indexed variable that names its file when a read fails."""

    def __init__(
        self, variable: xr.Variable, source: Source, place: str | None, name: str, unpack: Unpack | None
    ) -> None:
        self.place, self.written = place, place and _written(place)
        self.variable, self.source, self.name, self.unpack = variable, source, name, unpack
        self.shape, self.ndim, self.dtype = variable.shape, variable.ndim, (unpack or variable).dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        try:
            block = self.variable[key].values
            if self.place and not Path(self.place).exists():  # Zarr reads what is gone as missing values
                raise FileNotFoundError("it is gone")
            if self.place and _written(self.place) != self.written:
                raise OSError("it has changed since it was opened")
            return self.unpack(block) if self.unpack else block.astype(self.dtype, copy=False)
        except MemoryError:
            raise
        except Exception as error:
            raise _unreadable(f"{self.name} from {self.source.url}", error) from None


def _written(place: str) -> tuple[int, int] | None:
    """A file's size and whole second, which all nodes see alike. A store's chunks may change one by one."""
    status = Path(place).stat()
    return None if Path(place).is_dir() else (status.st_size, int(status.st_mtime))


@contextmanager
def naming(sources: Sequence[Source]) -> Iterator[None]:
    """Add the inputs to any failure, since a read of one that xarray opened fails without naming it."""
    try:
        yield
    except Exception as error:
        if sources and not getattr(error, "errno", None):  # the system's errors name their own files
            named = ", ".join(source.url for source in sources[:_MOST_NAMED])
            error.add_note(f"The inputs were: {named}{' and more' * (len(sources) > _MOST_NAMED)}.")
        raise


def _unreadable(what: str, error: Exception) -> OSError:
    # Each codec has an error of its own, and a remote one may quote a signed URL.
    return OSError(f"Cannot read {what}, which may be damaged: {without_secrets(error).rstrip('.')}.")


def within_memory(array: xr.DataArray) -> xr.DataArray:
    """An array that xarray would read whole gets chunks, if that would pass the memory allowed."""
    whole, means = array.variable.chunk(-1).data, resources()
    inputs = inputs_of([whole])
    if array.size * _BYTES_IN_MEMORY <= means.threads * means.task_bytes:
        inputs.require_as_opened()
        return array
    version = inputs.digest(inputs.versions()) or uuid.uuid4().hex
    stored = array.encoding.get("preferred_chunks") or {}
    regular = {
        dim: grids.regular([array.sizes[dim]], [int(np.max(n))])[0]
        for dim, n in stored.items()
        if dim in array.dims
    }
    chunks = dict(zip(array.dims, _chunks_of(array.variable, regular), strict=True))
    return array.chunk(chunks, token=tokenize(version, whole.name))


def _chunks_of(variable: xr.Variable, stored_chunks: Mapping[Any, Sequence[int]]) -> grids.Chunks:
    """Stored chunks are joined, along the first axis first, and never split: each is decoded once."""
    wanted = max(_CHUNK_VALUES, variable.size // _MOST_CHUNKS)
    values, backward = min(resources().values_per_task(BYTES_PER_STEP), wanted), range(variable.ndim)[::-1]
    if not stored_chunks:
        return grids.regular(
            variable.shape, grids.grown([1] * variable.ndim, variable.shape, values, backward)
        )
    stored = tuple(tuple(stored_chunks.get(dim, (size,))) for dim, size in variable.sizes.items())
    return grids.joined(stored, values, [0, *backward])


def lazy_array(
    variable: xr.Variable,
    stored_chunks: Mapping[Any, Sequence[int]],
    source: Source,
    name: str,
    *identity: object,
    unpack: Unpack | None = None,
) -> da.Array:
    """The variable `name` of a `source`."""
    chunks = _chunks_of(variable, stored_chunks)
    # With the same name, a cluster would take what it holds of an older version for this one.
    own = source.member(name)
    token = tokenize(source.identity, name, chunks, own.version() or uuid.uuid4().hex, *identity)
    stored_variable = _Stored(variable, source, own.path if own.is_local else None, name, unpack)
    return da.from_array(
        stored_variable, chunks, f"open-{token}", meta=np.empty((0,) * variable.ndim, stored_variable.dtype)
    )

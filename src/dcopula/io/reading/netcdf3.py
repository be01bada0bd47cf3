"""Where the values of a NetCDF-3 file lie, by its header.

The NetCDF library does not say, and reads zeros past the end of a file that was cut short. Nor can it read
from a file system of fsspec's, and SciPy's reader takes such a file whole and knows no CDF-5.
"""

import math
from collections.abc import Callable
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr
from xarray.core import indexing

from dcopula._engine.sources import Source

_TYPES = dict(enumerate(["i1", "S1", ">i2", ">i4", ">f4", ">f8", "u1", ">u2", ">u4", ">i8", ">u8"], 1))
_CUT_SHORT = "it is cut short, so copy it again"

Item = TypeVar("Item")


class _Extent(NamedTuple):
    dims: list[str]
    shape: tuple[int, ...]
    dtype: np.dtype
    attrs: dict[str, Any]
    begin: int
    is_record: bool

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize


class Header:
    """Reading it refuses a file that is shorter than it says."""

    def __init__(self, source: Source) -> None:
        self._source, self._size = source, source.fs.size(source.path)
        with source.fs.open(source.path, block_size=2**16) as file:
            self._file: IO[bytes] = file
            version = self._bytes(4)[3]
            self._count_bytes, self._offset_bytes = 8 if version == 5 else 4, 4 if version == 1 else 8
            self._records = self._count()
            self._dims = self._list(lambda: (self._name(), self._count()))
            self.attrs = dict(self._list(self._attribute))
            self._extents = dict(self._list(self._variable))
        rows = [extent.row_bytes for extent in self._extents.values() if extent.is_record]
        # A record is padded to four bytes for each variable, unless there is only one.
        self._record_bytes = sum(row + -row % 4 * (len(rows) > 1) for row in rows)
        for extent in self._extents.values():
            count = extent.shape[0] if extent.shape else 1
            if count and extent.begin + (count - 1) * self._stride(extent) + extent.row_bytes > self._size:
                raise ValueError(_CUT_SHORT)

    def dataset(self) -> xr.Dataset:
        """The variables as they are stored, read by ranges of bytes."""
        variables = {
            name: xr.Variable(
                extent.dims,
                indexing.LazilyIndexedArray(_Ranges(self._source, extent, self._stride(extent))),
                extent.attrs,
            )
            for name, extent in self._extents.items()
        }
        coords = {name: variables.pop(name) for name, _ in self._dims if name in variables}
        return xr.Dataset(variables, xr.Coordinates(coords, indexes={}), self.attrs)

    def _stride(self, extent: _Extent) -> int:
        return self._record_bytes if extent.is_record else extent.row_bytes

    def _bytes(self, count: int) -> bytes:
        if self._file.tell() + count > self._size:
            raise ValueError(_CUT_SHORT)
        return self._file.read(count + -count % 4)[:count]

    def _number(self, size: int) -> int:
        return int.from_bytes(self._bytes(size))

    def _count(self) -> int:
        return self._number(self._count_bytes)

    def _name(self) -> str:
        return self._bytes(self._count()).decode(errors="replace")

    def _list(self, item: Callable[[], Item]) -> list[Item]:
        self._number(4)  # what it is a list of
        return [item() for _ in range(self._count())]

    def _attribute(self) -> tuple[str, Any]:
        name, dtype = self._name(), np.dtype(_TYPES[self._number(4)])
        stored = self._bytes(self._count() * dtype.itemsize)
        if dtype.kind == "S":
            return name, stored.rstrip(b"\0").decode(errors="replace")
        values = np.frombuffer(stored, dtype).astype(dtype.newbyteorder("="))
        return name, values[0] if len(values) == 1 else values

    def _variable(self) -> tuple[str, _Extent]:
        name, dims = self._name(), [self._dims[self._count()] for _ in range(self._count())]
        attrs, dtype = dict(self._list(self._attribute)), np.dtype(_TYPES[self._number(4)])
        self._count()  # its size, which overflows for large ones
        shape, is_record = tuple(size or self._records for _, size in dims), bool(dims) and not dims[0][1]
        begin = self._number(self._offset_bytes)
        return name, _Extent([dim for dim, _ in dims], shape, dtype, attrs, begin, is_record)


class _Ranges(xr.backends.BackendArray):
    def __init__(self, source: Source, extent: _Extent, stride: int) -> None:
        self.source, self.extent, self.stride = source, extent, stride
        self.shape, self.dtype = extent.shape, extent.dtype.newbyteorder("=")

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        rows = np.arange(self.shape[0])[key[0]] if key else np.zeros((), int)
        starts, size = (self.extent.begin + self.stride * np.ravel(rows)).tolist(), self.extent.row_bytes
        # A file object reads ahead, which serves many short rows with one request.
        with self.source.fs.open(self.source.path, block_size=2**20) as file:
            found = []
            for start in starts:
                file.seek(start)
                row = np.frombuffer(file.read(size), self.extent.dtype).reshape(self.shape[1:])
                found.append(np.array(row[key[1:]], self.dtype))
        within = np.broadcast_to(0, self.shape[1:])[key[1:]].shape
        return np.array(found, self.dtype).reshape(np.shape(rows) + within)

"""The stored form of a result: plain Zarr 3, with its format version."""

import warnings
from collections.abc import Hashable
from importlib.metadata import version
from typing import Any, NamedTuple

import dask.array as da
import xarray as xr
import zarr

from dcopula.engine.storing import with_chunks

FORMAT_VERSION = 1

_LARGEST_EAGER_BYTES = 2**20
_KEPT_ENCODING = (
    "dtype",
    "_FillValue",
    "scale_factor",
    "add_offset",
    "units",
    "calendar",
    "chunks",
    "shards",
)


class Layout(NamedTuple):
    """A store in two parts."""

    #: The metadata and the small variables, by key.
    objects: dict[str, bytes]
    #: The other variables, encoded, with a block for each stored chunk or shard.
    arrays: dict[str, da.Array]


def lay_out(result: xr.Dataset) -> Layout:
    """Encode a result, computing none of its numbers."""
    variables = {
        name: _prepared(variable, name in result.xindexes) for name, variable in result.variables.items()
    }
    dataset = xr.Dataset(
        {name: variables[name] for name in result.data_vars},
        {name: variables[name] for name in result.coords},
    )
    dataset.attrs = result.attrs | {
        "dcopula_format_version": FORMAT_VERSION,
        "dcopula_version": version("dcopula"),
    }
    lazy: dict[Hashable, xr.Variable] = {
        name: v for name, v in dataset.variables.items() if v.chunks is not None
    }
    objects: dict[str, Any] = {}
    with warnings.catch_warnings():
        # xarray's readers look for consolidated metadata, which Zarr 3's specification has yet to adopt.
        warnings.simplefilter("ignore", zarr.errors.ZarrUserWarning)
        dataset.to_zarr(zarr.storage.MemoryStore(objects), zarr_format=3, consolidated=True, compute=False)
    arrays = {str(name): xr.conventions.encode_cf_variable(v, name=name).data for name, v in lazy.items()}
    return Layout({key: buffer.to_bytes() for key, buffer in objects.items()}, arrays)


def _prepared(variable: xr.Variable, is_index: bool) -> xr.Variable:
    variable = variable.copy(deep=False)
    encoding = {
        key: value for key, value in variable.encoding.items() if key in _KEPT_ENCODING and value is not None
    }
    if variable.dtype.kind not in "fiub":
        # Fixed-width text is not in the specification either.
        variable = variable.compute().astype(object) if variable.dtype.kind in "US" else variable.compute()
        encoding = {key: encoding[key] for key in ("units", "calendar") if key in encoding}
    elif not is_index and (variable.chunks is not None or variable.nbytes > _LARGEST_EAGER_BYTES):
        variable = variable if variable.chunks is not None else variable.chunk("auto")
        for key in ("chunks", "shards"):
            if key in encoding and len(encoding[key]) != variable.ndim:
                del encoding[key]
        variable = variable.copy(
            deep=False, data=with_chunks(variable.data, encoding.get("shards", encoding.get("chunks")))
        )
        encoding.setdefault("chunks", encoding.get("shards", variable.data.chunksize))
        encoding["compressors"] = [zarr.codecs.BloscCodec(cname="zstd", clevel=1, shuffle="shuffle")]
    variable.encoding = encoding
    return variable

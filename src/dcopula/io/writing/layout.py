"""The stored form of a result: plain Zarr 3, with its format version, or a NetCDF copy of that."""

import json
import warnings
from collections.abc import Hashable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec

from dcopula._engine.running import on_this_machine
from dcopula._engine.storing import with_chunks
from dcopula.io.writing.conventions import name_coordinates, name_grid_mapping

FORMAT_VERSION = 2
VERSION_ATTRIBUTE = "dcopula_format_version"
#: The variables and sizes that were written, so that what a user has made of them is never replaced.
CONTENTS_ATTRIBUTE = "dcopula_contents"

_LARGEST_EAGER_BYTES = 2**20
_PACKING = ("dtype", "_FillValue", "scale_factor", "add_offset")
_KEPT_ENCODING = (*_PACKING, "units", "calendar", "chunks", "shards")


class Layout(NamedTuple):
    """A store in two parts."""

    #: The metadata and the small variables, by key.
    objects: dict[str, bytes]
    #: The other variables, encoded, with a block for each stored chunk or shard.
    arrays: dict[str, da.Array]


def lay_out(result: xr.Dataset, defaults: dict[str, str]) -> Layout:
    """Encode a result, computing none of its numbers. It gets the attributes `defaults` that it lacks."""
    variables = {
        name: _prepared(name, variable, name in result.xindexes)
        for name, variable in result.variables.items()
    }
    dataset = xr.Dataset(
        {name: variables[name] for name in result.data_vars},
        {name: variables[name] for name in result.coords},
    )
    name_coordinates(dataset)
    name_grid_mapping(dataset)
    dataset.attrs = (
        defaults
        | result.attrs
        | {
            CONTENTS_ATTRIBUTE: json.dumps(
                {"variables": sorted(map(str, dataset.variables)), "sizes": dict(dataset.sizes)},
                sort_keys=True,
            ),
            VERSION_ATTRIBUTE: FORMAT_VERSION,
            "dcopula_version": version("dcopula"),
        }
    )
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


def _prepared(name: Hashable, variable: xr.Variable, is_index: bool) -> xr.Variable:
    variable = variable.copy(deep=False)
    encoding = {
        key: value for key, value in variable.encoding.items() if key in _KEPT_ENCODING and value is not None
    }
    if {
        "_Unsigned",
        "missing_value",
    } & variable.encoding.keys():  # then it has an input's packing
        encoding = {key: value for key, value in encoding.items() if key not in _PACKING}
    for key in {"chunks", "shards"} & encoding.keys():
        sizes = encoding.pop(key)
        sizes = (sizes,) * variable.ndim if isinstance(sizes, int) else tuple(sizes)
        if sizes and len(sizes) == variable.ndim:  # a selection keeps the encoding of more dimensions
            encoding[key] = tuple(
                max(n, 1) if s == -1 else s for s, n in zip(sizes, variable.shape, strict=True)
            )
    if "shards" in encoding:
        encoding.setdefault("chunks", encoding["shards"])
    if not variable.size:
        variable = variable.copy(data=np.empty(variable.shape, variable.dtype))
    if variable.dtype.kind not in "fiub":
        # Fixed-width text and bytes are not in the specification either.
        variable = variable.compute().astype(object) if variable.dtype.kind in "US" else variable.compute()
        if variable.dtype == object and any(isinstance(each, bytes) for each in variable.values.flat):
            text = np.char.decode(variable.values.astype(bytes), "utf-8", "backslashreplace")
            variable = xr.Variable(variable.dims, text.astype(object), variable.attrs)
        encoding = {key: encoding[key] for key in ("units", "calendar") if key in encoding}
    elif not is_index and (variable.chunks is not None or variable.nbytes > _LARGEST_EAGER_BYTES):
        block = encoding.get("shards", encoding.get("chunks"))
        variable = variable if variable.chunks is not None else variable.chunk(block or "auto")
        variable.data = with_chunks(variable.data, block)
        encoding.setdefault("chunks", variable.data.chunksize)
        # Flags shrink most under zstd. Floats shrink no more than under lz4, which is three times as fast.
        is_float = np.dtype(encoding.get("dtype", variable.dtype)).kind == "f"
        encoding["compressors"] = [
            BloscCodec(cname="lz4" if is_float else "zstd", clevel=5 if is_float else 1, shuffle="shuffle")
        ]
    numeric = variable.dtype.kind in "fiu"
    stored_type: np.dtype = np.dtype(encoding.get("dtype", variable.dtype) if numeric else object)
    if variable.dtype.kind == "f" and stored_type.kind in "iu" and not is_index:
        encoding.setdefault("_FillValue", np.iinfo(stored_type).min or np.iinfo(stored_type).max)
        check = partial(
            _fitting, name, stored_type, encoding.get("scale_factor"), encoding.get("add_offset", 0)
        )
        lazy = variable.chunks is not None
        variable.data = (
            variable.data.map_blocks(check, dtype=variable.dtype) if lazy else check(variable.data)
        )
    if is_index and stored_type.kind == "f":
        encoding["_FillValue"] = None  # CF allows no missing labels
    elif stored_type.kind in "iu":
        # What a lost chunk reads as. Zarr's 0 would pass for "no flag" or "ok".
        limits = np.iinfo(stored_type)
        encoding["fill_value"] = encoding.get("_FillValue", limits.min or limits.max)
    variable.encoding = encoding
    return variable


def _fitting(
    name: Hashable, stored: np.dtype, scale: float | None, offset: float, values: np.ndarray
) -> np.ndarray:
    """Refuse floats that the integer type cannot hold. An encoding outlives changes to the values."""
    packed, limits = (values - offset) / (scale or 1.0), np.iinfo(stored)
    lost = (packed < limits.min - 0.5) | (packed > limits.max + 0.5)
    if scale is None:
        lost |= np.abs(packed - np.rint(packed)) > 0
    if np.any(lost):
        raise ValueError(
            f"The encoding of {name!r} stores it as {stored}, which cannot hold "
            f"{np.asarray(values)[lost][0]:g}. Write it without, by .drop_encoding()."
        )
    return values


def copy_to_netcdf(store: Path, file: Path) -> None:
    """Copy a whole store, a chunk at a time."""
    stored = zarr.storage.LocalStore(store, read_only=True)
    with xr.open_zarr(stored, decode_times=False, decode_timedelta=False) as dataset, on_this_machine():
        dataset.attrs = _netcdf_attributes(dataset.attrs)
        for variable in dataset.variables.values():
            variable.attrs = _netcdf_attributes(variable.attrs)
            variable.encoding.setdefault("_FillValue", None)
            if variable.chunks and variable.size and variable.dtype.kind in "fiub":
                variable.encoding |= {"chunksizes": variable.data.chunksize, "zlib": True, "complevel": 1}
            # CF wants flags in the variable's own type, which JSON has lost.
            for name in {"flag_values", "flag_masks"} & variable.attrs.keys():
                variable.attrs[name] = np.array(variable.attrs[name], variable.encoding["dtype"])
        # Not every xarray can write NumPy's variable-width text.
        text = {name: v for name, v in dataset.variables.items() if v.dtype.kind == "T" or v.dtype == object}
        # As characters, since CF takes a variable with one dimension and its name for numbers.
        dataset.update(
            {name: (v.dims, v.values.astype(object), v.attrs, {"dtype": "S1"}) for name, v in text.items()}
        )
        dataset.to_netcdf(file, engine="netcdf4")


def _netcdf_attributes(attrs: dict[str, Any]) -> dict[str, Any]:
    """NetCDF holds numbers, text and flat lists of either. Anything else is kept as its JSON."""

    def fits(value: Any) -> bool:
        kinds = set(map(type, value if isinstance(value, list) else [value]))
        return kinds <= {int, float} or kinds == {str}

    return {name: value if fits(value) else json.dumps(value) for name, value in attrs.items()}

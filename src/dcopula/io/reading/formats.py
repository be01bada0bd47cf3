"""Opens a file or a store as it is stored, whatever its name ends in. Nothing is decoded or read."""

import base64
import re
import zipfile
from collections.abc import Hashable, Mapping
from typing import Any

import h5py
import netCDF4
import numpy as np
import xarray as xr
import zarr
from xarray.core import indexing

from dcopula._engine.sources import Source, without_secrets
from dcopula.io.reading.grib import LEADS, open_grib
from dcopula.io.reading.netcdf3 import Header
from dcopula.io.reading.tables import is_table
from dcopula.io.reading.unpacking import UNWRITTEN

TABLE = "table"

_RAW: dict[str, Any] = {"decode_cf": False, "cache": False, "create_default_indexes": False}
_HDF5 = b"\x89HDF\r\n\x1a\n"
_SIGNATURES = {
    "NetCDF-3": rb"CDF[\1\2\5]",
    "HDF5": re.escape(_HDF5),
    "zip": rb"PK[\3\5]",
    ".npy": rb"\x93NUMPY",
    "GRIB": rb".{0,200}GRIB...[\1\2]",  # a bulletin's heading may come first
}
_NAMED_AS_ARRAYS = re.compile(r"\.(nc4?|cdf|h5|he5|hdf5?|gri?b[12]?|npy|zip)$", re.IGNORECASE)
_ZARR_METADATA = ("zarr.json", ".zmetadata", ".zgroup")


class Stored:
    """A file or a store, whose format is told by its contents. `sel` may choose GRIB's lead times."""

    def __init__(self, source: Source, sel: Mapping[Hashable, Any] | None = None) -> None:
        self.source, self.form = source, _form(source)
        #: The part of `sel` that opening settles.
        self.leads = {key: sel[key] for key in LEADS if sel and key in sel and self.form == "GRIB"}

    def open(self, group: str | None = None, variable: str | None = None) -> xr.Dataset:
        """One group's variables. GRIB has no groups, but may mix grids, so there `variable` narrows it."""
        try:
            return self._open(group, variable)
        except (OSError, ValueError, KeyError, IndexError, EOFError, zipfile.BadZipFile) as error:
            if self.form == "GRIB":
                raise OSError(f"In {self.source.url}, {without_secrets(error).rstrip('.')}.") from None
            reason = without_secrets(error).partition("\n")[0].split(". ")[0].rstrip(".")
            raise OSError(
                f"Cannot open {self.source.url} as a whole Zarr store or NetCDF, HDF5, GRIB or .npy file: "
                f"{reason}."
            ) from None

    def grouped_variables(self) -> list[str]:
        """The arrays below the root, as group/name."""
        if self.form == "Zarr":
            members = zarr.open_group(self._zarr_store(), mode="r").members(max_depth=None)
            return [path for path, each in members if "/" in path and isinstance(each, zarr.Array)]
        if self.form != "HDF5":
            return []
        target, options = self._hdf5()
        return [
            f"{path[1:]}/{name}"
            for path, group in xr.open_groups(target, **options, **_RAW).items()
            for name, array in group.data_vars.items()
            if path != "/" and array.ndim
        ]

    def _open(self, group: str | None, variable: str | None) -> xr.Dataset:
        source, form = self.source, self.form
        if form in ("zip", "GRIB", ".npy") and not source.is_local:
            raise ValueError(f"a {form} file must be on a local disk, so download it first")
        if form == "GRIB":
            return open_grib(source.path, variable, self.leads, _RAW)
        if form == ".npy":
            array = _Npy(source.path)
            dims = [f"phony_dim_{axis}" for axis in range(array.ndim)]
            return xr.Dataset({"field": xr.Variable(dims, indexing.LazilyIndexedArray(array))})
        if form == "Zarr":
            # Consolidated metadata goes stale when a store is appended to without it.
            return _zarr(self._zarr_store(), group, consolidated=not source.fs.isdir(source.path))
        if form == "zip":
            inside = f"{_root_in(source.path)}/{group or ''}".strip("/")
            return _zarr(zarr.storage.ZipStore(source.path, mode="r"), inside, consolidated=False)
        options: dict[str, Any]
        if form == "NetCDF-3":
            header = Header(source)
            if not source.is_local:
                return _with_default_fills(header.dataset())
            target, options = source.path, {"engine": "netcdf4"}
        elif form == "HDF5":
            target, options = self._hdf5()
        else:
            raise ValueError("its format is none of those, as when a download has failed")
        return _with_default_fills(xr.open_dataset(target, group=group or None, **options, **_RAW))

    def _zarr_store(self) -> Any:
        if self.source.is_local:  # Zarr would read a path as a URL, and drop what follows a #
            return zarr.storage.LocalStore(self.source.path, read_only=True)
        return self.source.fs.get_mapper(self.source.path)

    def _hdf5(self) -> tuple[Any, dict[str, Any]]:
        """What to hand to xarray. The NetCDF library is the faster, but crashes on types that it lacks."""
        source, plain = self.source, {"engine": "h5netcdf", "phony_dims": "sort"}
        if not source.is_local:
            # Each open file keeps what it has read ahead, by default 50 MB, and a glob can match hundreds.
            return source.fs.open(source.path, block_size=2**20), plain
        with h5py.File(source.path) as file:
            is_netcdf = "_NCProperties" in file.attrs and not _has_odd_floats(file)
        return source.path, {"engine": "netcdf4"} if is_netcdf else plain


def _has_odd_floats(file: h5py.File) -> bool:
    """Such as float16. h5py's own objects would take longer to make than the file to open."""

    def is_odd(name: bytes) -> bool | None:
        if file.id.links.get_info(name).type != h5py.h5l.TYPE_HARD:
            return None
        member = h5py.h5o.open(file.id, name)
        kind = member.get_type() if isinstance(member, h5py.h5d.DatasetID) else None
        # The visit ends at the first answer that is not None.
        return True if isinstance(kind, h5py.h5t.TypeFloatID) and kind.get_size() not in (4, 8) else None

    return bool(file.id.links.visit(is_odd))


def is_unlisted_store(source: Source) -> bool:
    """A web server may serve a Zarr store's files, and yet deny that there is a folder."""
    return not (source.is_local or "?" in source.path) and any(
        source.fs.exists(f"{source.path.rstrip('/')}/{name}") for name in _ZARR_METADATA
    )


def _form(source: Source) -> str | None:
    fs, path = source
    if fs.isdir(path) if source.is_local else is_unlisted_store(source):
        return "Zarr"
    if not source.is_local and not fs.isfile(path):
        return None
    start = fs.cat_file(path, start=0, end=256)[:256]
    form = next((form for form, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL)), None)
    if form and not (form == "zip" and is_table(path)):
        return form
    # HDF5 may follow a block of the user's, of 512 bytes or twice or four times as many, and so on.
    offsets = (2**k for k in range(9, min((fs.size(path) or 0).bit_length(), 24)))
    if not is_table(path) and any(fs.cat_file(path, start=at, end=at + 8) == _HDF5 for at in offsets):
        return "HDF5"
    is_text = b"\0" not in start and not _NAMED_AS_ARRAYS.search(path)
    return TABLE if is_table(path) or is_text else None


def _zarr(store: Any, group: str | None, consolidated: bool) -> xr.Dataset:
    """An array's `fill_value` stands for what was never written. Zarr's default of 0 is a value, though."""
    node = zarr.open(store, mode="r", path=group or None, use_consolidated=False)
    if isinstance(node, zarr.Array):
        raise ValueError("it needs a group of arrays with named dimensions, as xarray's to_zarr writes")
    try:
        opened = xr.backends.ZarrStore.open_group(
            store, mode="r", group=group or None, consolidated=consolidated, use_zarr_fill_value_as_mask=True
        )
    except ValueError:
        raise ValueError("its server lists no files, so its metadata must be consolidated") from None
    dataset = xr.open_dataset(opened, engine="store", **_RAW)
    for name, variable in dataset.variables.items():
        fill, array = variable.attrs.pop("_FillValue", None), opened.members[str(name)]
        if (declared := array.attrs.get("_FillValue")) is not None:
            # xarray writes a float's bytes, since JSON has no NaN.
            is_bytes = variable.dtype.kind == "f" and re.fullmatch(r"[\w+/]{11}=", str(declared))
            variable.attrs["_FillValue"] = (
                np.frombuffer(base64.b64decode(declared), "<f8")[0] if is_bytes else declared
            )
        if fill is not None and variable.dtype.kind in "fiu" and fill != 0:
            variable.encoding[UNWRITTEN] = fill
            if array.metadata.zarr_format == 2:  # where xarray keeps the attribute
                variable.attrs.setdefault("_FillValue", fill)
    return dataset


def _with_default_fills(dataset: xr.Dataset) -> xr.Dataset:
    """NetCDF's marks for what was never written. Bytes and `_Unsigned` integers need those as values."""
    for variable in dataset.variables.values():
        dtype, is_plain = variable.dtype, any(str(dim).startswith("phony_dim_") for dim in variable.dims)
        fill = netCDF4.default_fillvals.get(dtype.str[1:]) if dtype.itemsize > 1 else None
        if dtype.kind in "fiu" and fill and not (is_plain or {"_FillValue", "_Unsigned"} & {*variable.attrs}):
            variable.encoding[UNWRITTEN] = dtype.type(fill)
    return dataset


def _root_in(archive: str) -> str:
    """Zipping a store's folder, and not its contents, puts the store one level down."""
    with zipfile.ZipFile(archive) as opened:
        places = [name.rpartition("/") for name in opened.namelist()]
    roots = [folder for folder, _, name in places if name in ("zarr.json", ".zgroup")]
    if not roots:
        raise ValueError("the archive holds no Zarr store, so unpack it first")
    return min(roots, key=len)


class _Npy(xr.backends.BackendArray):
    """Maps the file anew for each read: a map that is kept would be pickled whole, and stay in memory."""

    def __init__(self, path: str) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.path, self.shape, self.dtype = path, mapped.shape, mapped.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        return np.array(np.load(self.path, mmap_mode="r")[key], order="C")

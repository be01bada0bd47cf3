"""Opens a file or a store as it is stored, whatever its name ends in. Nothing is decoded or read."""

import importlib.util
import zipfile
from typing import Any

import numpy as np
import xarray as xr
import zarr
from xarray.core import indexing

from dcopula._engine.sources import Source, without_secrets

_RAW: dict[str, Any] = {"decode_cf": False, "cache": False, "create_default_indexes": False}
_SIGNATURES = {b"CDF": "NetCDF-3", b"\x89HDF": "HDF5", b"PK": "zip", b"GRIB": "GRIB", b"\x93NUMPY": ".npy"}
_UNNAMED = "it needs a group of arrays with named dimensions, as xarray's to_zarr writes"
#: By the words in a library's error.
_PLAINER = {
    "did not find a match": "its format is unknown",
    "An array already exists": _UNNAMED,
    "Zarr object is missing": _UNNAMED,
}


def open_stored(source: Source, group: str | None = None, variable: str | None = None) -> xr.Dataset:
    """One group's variables. GRIB has no groups, but may mix grids, so there `variable` narrows it."""
    try:
        form = _form(source)
        if form in ("zip", "GRIB", ".npy") and not source.is_local:
            raise ValueError(f"a {form} file must be on a local disk, so download it first")
        if form == "GRIB":
            return _grib(source.path, variable)
        if form == ".npy":
            array = _Npy(source.path)
            dims = [f"phony_dim_{axis}" for axis in range(array.ndim)]
            return xr.Dataset({"field": xr.Variable(dims, indexing.LazilyIndexedArray(array))})
        target, options = _target(source, form, group)
        dataset = xr.open_dataset(target, **options, **_RAW)
        # The NetCDF library reads zeros past the end of such a file.
        if form == "NetCDF-3" and source.fs.size(source.path) < dataset.nbytes:
            raise ValueError("it is cut short, so copy it again")
        return dataset
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        reason = without_secrets(error).partition("\n")[0].split(". ")[0].rstrip(".")
        reason = next((plain for words, plain in _PLAINER.items() if words in reason), reason)
        raise OSError(
            f"Cannot open {source.url} as a whole Zarr store or NetCDF, HDF5, GRIB or .npy file: {reason}."
        ) from None


def grouped_variables(source: Source) -> list[str]:
    """The arrays below the root of an HDF5 or NetCDF-4 file, as group/name."""
    if _form(source) != "HDF5":
        return []
    target, options = _target(source, "HDF5", None)
    return [
        f"{path[1:]}/{name}"
        for path, group in xr.open_groups(target, **options, **_RAW).items()
        for name, array in group.data_vars.items()
        if path != "/" and array.ndim
    ]


def _form(source: Source) -> str | None:
    if source.fs.isdir(source.path):
        return "Zarr"
    start = source.fs.cat_file(source.path, 0, 8)
    return next((form for signature, form in _SIGNATURES.items() if start.startswith(signature)), None)


def _target(source: Source, form: str | None, group: str | None) -> tuple[Any, dict[str, Any]]:
    """What to hand to xarray."""
    options: dict[str, Any] = {"group": group} if group else {}
    # Consolidated metadata goes stale when a store is appended to without it.
    as_zarr = {"engine": "zarr", "consolidated": False}
    if form == "Zarr":
        # Zarr would read a path as a URL, and drop what follows a #.
        store = zarr.storage.LocalStore(source.path, read_only=True) if source.is_local else None
        return store or source.fs.get_mapper(source.path), options | as_zarr
    if form == "zip":
        inside = f"{_root_in(source.path)}/{group or ''}".strip("/")
        return zarr.storage.ZipStore(source.path, mode="r"), {"group": inside or None} | as_zarr
    if source.is_local:
        return source.path, options | ({"engine": "netcdf4"} if form else {})
    if form == "HDF5":
        options |= {"engine": "h5netcdf", "phony_dims": "sort"}
    # Each open file keeps what it has read ahead, by default 50 MB, and a glob can match hundreds.
    return source.fs.open(source.path, block_size=2**20), options


def _root_in(archive: str) -> str:
    """Zipping a store's folder, and not its contents, puts the store one level down."""
    with zipfile.ZipFile(archive) as opened:
        places = [name.rpartition("/") for name in opened.namelist()]
    roots = [folder for folder, _, name in places if name in ("zarr.json", ".zgroup")]
    if not roots:
        raise ValueError("the archive holds no Zarr store, so unpack it first")
    return min(roots, key=len)


def _grib(path: str, variable: str | None) -> xr.Dataset:
    if importlib.util.find_spec("cfgrib") is None:
        raise ImportError(f"{path} is GRIB, which needs an extra: pip install 'dcopula[grib]'.")
    options = {
        "indexpath": "",  # or an index file is left beside the input
        "errors": "raise",  # or damaged messages are skipped
        "time_dims": ("valid_time",),
        # Of several forecasts for one time cfgrib would take the first. This makes it refuse them.
        "extra_coords": {"endStep": "valid_time"},
        "filter_by_keys": {"cfVarName": variable} if variable else {},
    }
    try:
        dataset = xr.open_dataset(
            path, engine="cfgrib", backend_kwargs=options, drop_variables=["endStep"], **_RAW
        )
    except ValueError as error:
        if "cannot be indexed by" in str(error):
            raise ValueError("it has several forecasts for one time, so keep one lead time") from None
        raise ValueError("name one variable, on one grid and one kind of level") from None
    return dataset if dataset.data_vars or not variable else _grib(path, None)


class _Npy(xr.backends.BackendArray):
    """Maps the file anew for each read: a map that is kept would be pickled whole, and stay in memory."""

    def __init__(self, path: str) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.path, self.shape, self.dtype = path, mapped.shape, mapped.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        return np.array(np.load(self.path, mmap_mode="r")[key], order="C")

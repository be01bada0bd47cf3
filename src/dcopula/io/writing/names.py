"""Which format a path asks for, and whether that can hold a result's names."""

import re

import xarray as xr

from dcopula._engine.sources import Source

_NETCDF = (".nc", ".nc4", ".cdf", ".netcdf")
# A store is a folder, which no program would expect under these.
_OTHER_FORMATS = (
    *(
        ".csv",
        ".tsv",
        ".txt",
        ".dat",
        ".json",
        ".xls",
        ".xlsx",
        ".ods",
        ".parquet",
        ".feather",
        ".pkl",
        ".mat",
    ),
    *(".h5", ".hdf", ".hdf5", ".he5", ".nc3", ".grb", ".grb2", ".grib", ".grib2", ".fits", ".npy", ".npz"),
    *(".zip", ".tar", ".gz", ".tgz", ".tif", ".tiff", ".png", ".pdf", ".html", ".shp", ".geojson"),
)
# Each variable is a folder of the store, beside the store's own files.
_NOT_FOR_ZARR = re.compile(r"[/\\\x00-\x1f]|^\.*$|^__|^zarr\.json$|^dcopula-partial$")
_NOT_FOR_NETCDF = re.compile(r"[/\x00-\x1f]|^\W|\s$")


def wants_netcdf(output: Source) -> bool:
    return output.path.lower().endswith(_NETCDF)


def require_storable(result: xr.Dataset, output: Source) -> None:
    """Refuse, before any work, what would fail at the end or come back as something else."""
    if output.path.lower().rstrip("/").endswith(_OTHER_FORMATS):
        raise ValueError(
            f"{output.url} names a format that dcopula does not write. End the path in .zarr or .nc; "
            "for a table, use result.to_dataframe()."
        )
    if wants_netcdf(output) and not output.is_local:
        raise ValueError(f"NetCDF cannot be written to object storage. Write Zarr instead of {output.url}.")
    for name in (*result.variables, *result.dims):
        unfit = not isinstance(name, str) or (name in result.variables and _NOT_FOR_ZARR.search(name))
        if unfit or (wants_netcdf(output) and _NOT_FOR_NETCDF.search(str(name))):
            raise ValueError(f"The name {name!r} cannot be stored. Rename it, with letters, digits and _.")

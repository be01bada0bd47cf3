"""Opens one variable of a Zarr store, a NetCDF file or many files, lazily."""

import glob
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dcopula.engine.loading import lazy_array
from dcopula.engine.sources import Source, without_secrets
from dcopula.io.selecting import select
from dcopula.labels.arguments import listing
from dcopula.labels.calendars import date_dims
from dcopula.labels.grid_matching import on_grid_of
from dcopula.labels.lattice import with_box_size

PathLike = str | os.PathLike[str]


class VariableError(ValueError):
    """A file does not say which variable is meant. The command line names its own option as the remedy."""

    def __init__(self, problem: str, remedy: str = "the second argument of dc.open") -> None:
        super().__init__(f"{problem} Choose one with {remedy}.")
        self.problem = problem


def open(
    path: PathLike | Sequence[PathLike],
    variable: str | None = None,
    *,
    sel: Mapping[Hashable, Any] | None = None,
    box_size: float | Sequence[float] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> xr.DataArray:
    """Open one variable lazily. A time stamp on the end of its bounds is moved to their middle.

    Parameters
    ----------
    path
        A Zarr store or a NetCDF file, as a path or an fsspec URL; or a glob or a list of them, which are
        joined along time.
    variable
        Its name, which may be left out if there is only one.
    sel
        Labels or slices to select, by dimension.
    box_size
        The side of a field's box, or one per dimension. It sets the spatial coordinates.
    storage_options
        For the file system of a URL, such as credentials. They are never recorded.

    Examples
    --------
    >>> _ = x.to_dataset(name="air").to_netcdf("air.nc")
    >>> dc.open("air.nc", sel={"lat": 30}).dims
    ('time', 'lon')
    """
    sources = find_sources(path, storage_options)
    parts = [_open_one(source, variable, sel or {}) for source in sources]
    array = parts[0] if len(parts) == 1 else _joined(parts, sources)
    if box_size is not None:
        array = with_box_size(array, box_size)
    array.encoding = {"inputs": [source.url for source in sources if source.is_local]}
    return array


def find_sources(
    path: PathLike | Sequence[PathLike], storage_options: Mapping[str, Any] | None
) -> list[Source]:
    paths = path if isinstance(path, list | tuple) else [path]
    if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise TypeError(f"path must be a path, a URL, a glob or a list of them, not {type(path).__name__}.")
    sources = []
    for each in paths:
        fs, pattern = Source.at(each, storage_options)
        fs.invalidate_cache()
        matches = (
            [pattern] if fs.exists(pattern) else sorted(fs.glob(pattern)) if glob.has_magic(pattern) else []
        )
        if not matches:
            raise FileNotFoundError(f"No file or store at {without_secrets(each)}.")
        sources += [Source(fs, match) for match in matches]
    return sources


def _open_one(source: Source, variable: str | None, sel: Mapping[Hashable, Any]) -> xr.DataArray:
    dataset = open_dataset(source)
    name = _chosen(dataset, variable, source.url.rsplit("/", 1)[-1])
    array, stored_chunks = select(_centred(dataset)[name], sel)
    lazy = lazy_array(array.variable, stored_chunks, source, name, sel)
    coords = {key: coord.variable.compute() for key, coord in array.coords.items()}
    return xr.DataArray(lazy, coords, array.dims, name, array.attrs)


def open_dataset(source: Source, group: str | None = None) -> xr.Dataset:
    options: dict[str, Any] = {"decode_coords": "all", "decode_timedelta": False, "cache": False}
    options |= {"group": group} if group else {}
    try:
        if source.fs.isdir(source.path):
            store = source.path if source.is_local else source.fs.get_mapper(source.path)
            return xr.open_dataset(store, engine="zarr", consolidated=False, **options)
        # Each open file keeps what it has read ahead, by default 50 MB, and a glob can match hundreds.
        file = source.path if source.is_local else source.fs.open(source.path, block_size=2**20)
        return xr.open_dataset(file, **options)
    except (OSError, ValueError, KeyError) as error:
        reason = without_secrets(error).splitlines()[0].split(". ")[0].rstrip(".")
        reason = "its format is unknown" if "did not find a match" in reason else reason
        raise OSError(f"Cannot open {source.url} as a whole Zarr store or NetCDF file: {reason}.") from None


def _chosen(dataset: xr.Dataset, variable: str | None, file: str) -> str:
    offered = [str(name) for name, array in dataset.data_vars.items() if array.ndim]
    if variable is None and len(offered) == 1:
        return offered[0]
    if variable not in offered:
        found = (
            f"{file} has {len(offered)} variables"
            if variable is None
            else f'No variable "{variable}" in {file}. It has'
        )
        raise VariableError(f"{found}: {listing(offered)}.")
    return str(variable)


def _centred(dataset: xr.Dataset) -> xr.Dataset:
    """A mean stamped with the end of its period would count as the next period."""
    for dim in date_dims(dataset):
        time = dataset[dim]
        if (bounds := time.encoding.get("bounds")) in dataset.variables:
            ends = dataset[bounds].transpose(dim, ...).values
            start, stop = ends.min(axis=1), ends.max(axis=1)
            if (at_end := (time.values == stop) & (start < stop)).any():
                stamps = np.where(at_end, start + (stop - start) / 2, time.values)
                dataset = dataset.assign_coords({dim: (dim, stamps, time.attrs)})
    return dataset


def _joined(parts: list[xr.DataArray], sources: list[Source]) -> xr.DataArray:
    """The files' arrays along time, in the order of their dates and on the first one's grid."""
    first, dated = parts[0], date_dims(parts[0])
    names = [source.url.rsplit("/", 1)[-1] for source in sources]
    if len(dated) != 1:
        raise ValueError(
            f"Several files are joined along time, but {names[0]} has only: {listing(first.dims)}."
        )
    grid = first.isel({dated[0]: 0}, drop=True)
    for place, (part, name) in enumerate(zip(parts, names, strict=True)):
        kinds = [(each.name, each.attrs.get("units"), sorted(map(str, each.dims))) for each in (first, part)]
        if kinds[0] != kinds[1]:
            raise ValueError(
                f"{names[0]} and {name} differ in variable, units or dimensions: {kinds[0]}, {kinds[1]}."
            )
        parts[place] = on_grid_of(grid, part, (names[0], name))
    parts.sort(key=lambda part: part[dated[0]].values.min())
    return xr.concat(parts, dated[0], coords="minimal", compat="override", join="override")

"""Opens one variable of a file, a store or many of them, lazily."""

import glob
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import xarray as xr

from dcopula._engine.loading import lazy_array
from dcopula._engine.sources import Source, without_secrets
from dcopula._labels.arguments import listing
from dcopula._labels.calendars import date_dims
from dcopula._labels.lattice import with_box_size
from dcopula.io.reading.describing import data_names, labelled
from dcopula.io.reading.formats import grouped_variables, open_stored
from dcopula.io.reading.joining import in_order, joined
from dcopula.io.reading.selecting import Positions, meant_by, positions_of, stored_chunks
from dcopula.io.reading.unpacking import Unpacking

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
    """Open one variable lazily, with its steps in the order of their dates.

    Packed values are unpacked and missing ones become NaN. A time stamp on the end of its bounds is moved to
    their middle.

    Parameters
    ----------
    path
        A Zarr store, zipped or not, or a NetCDF, HDF5, GRIB or .npy file, as a path or an fsspec URL; or a
        glob or a list of them, which are joined along time.
    variable
        Its name, which may be left out if there is only one. In a group of an HDF5 file: "group/name".
    sel
        Labels or slices to select, by dimension. "time", "lat", "lon" and "level" find theirs under any name.
        A latitude or a longitude, in either convention, selects the nearest cell or station.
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
    array, _ = open_selected(find_sources(path, storage_options), variable, sel or {})
    return array if box_size is None else with_box_size(array, box_size)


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


def open_selected(
    sources: list[Source], variable: str | None, sel: Mapping[Hashable, Any], lenient: bool = False
) -> tuple[xr.DataArray, dict[Hashable, Hashable]]:
    """The array, and the coordinate that each key of `sel` meant. If `lenient`, a key may mean none."""
    files = [source.path.rstrip("/").rsplit("/", 1)[-1].partition("?")[0] for source in sources]
    if len(set(files)) < len(files):
        files = [source.url for source in sources]
    parts = []
    meant: dict[Hashable, Hashable] = {}
    in_time: dict[Hashable, Any] = {}
    for source, file in zip(sources, files, strict=True):
        stored = _stored(source, variable, file)
        own = {key: name for key in sel if (name := meant_by(stored, key)) is not None}
        # A span of time may leave nothing of one file among many, so it waits until they are joined.
        if len(sources) > 1:
            in_time |= {key: sel[key] for key in sel if key == "time" or own.get(key) in date_dims(stored)}
        now = {key: sel[key] for key in sel if key not in in_time and (key in own or not lenient)}
        parts.append(_lazy(stored, now, source, variable, file))
        meant = own | meant
    array = parts[0]
    if len(parts) > 1:
        array = joined(parts, files)
        array = array.isel(positions_of(array, in_time))
        meant |= {key: date_dims(parts[0])[0] if date_dims(parts[0]) else key for key in in_time}
    array.encoding = {"inputs": [source.url for source in sources if source.is_local]}
    return array, meant


def open_dataset(source: Source, group: str | None = None) -> xr.Dataset:
    """A whole group, as xarray decodes it."""
    return xr.decode_cf(open_stored(source, group), decode_timedelta=False)


def _stored(source: Source, variable: str | None, file: str) -> xr.DataArray:
    """The variable that is meant, unread."""
    group, _, name = (variable or "").strip("/").rpartition("/")
    dataset = open_stored(source, variable=variable)
    if name not in dataset.variables or group:
        offered = data_names(dataset)
        offered += grouped_variables(source) if variable or not offered else []
        if variable is None and len(offered) != 1:
            raise VariableError(f"{file} has {len(offered)} variables: {listing(offered)}.")
        if variable is not None and variable.strip("/") not in offered:
            raise VariableError(f'No variable "{variable}" in {file}. It has: {listing(offered)}.')
        group, _, name = (variable or offered[0]).strip("/").rpartition("/")
        dataset = open_stored(source, group) if group else dataset
    found = dataset.variables[name]
    if found.dtype.kind not in "fiub" or not found.ndim or not found.size:
        raise VariableError(
            f'"{name}" in {file} is no array of real numbers: it has {found.size:,} of type {found.dtype}.'
        )
    try:
        return labelled(dataset, name)
    except ValueError as error:
        raise ValueError(f"In {file}, {error}") from None


def _lazy(
    stored: xr.DataArray, sel: Mapping[Hashable, Any], source: Source, variable: str | None, file: str
) -> xr.DataArray:
    # Serial correlation and events take the steps as they come, and a span of dates needs them in order too.
    order: Positions = {
        dim: in_order(stored[dim], [file])
        for dim in date_dims(stored)
        if not (stored.indexes[dim].is_monotonic_increasing and stored.indexes[dim].is_unique)
    }
    array = stored.isel(order) if order else stored
    positions = positions_of(array, sel)
    array = array.isel(positions) if positions else array
    chunks, unpack = stored_chunks(stored, order, positions), Unpacking(stored.variable)
    data = lazy_array(array.variable, chunks, source, str(array.name), variable, positions, unpack=unpack)
    array = array.copy(deep=False, data=data)
    array.attrs, array.encoding = unpack.attrs, {}
    return array

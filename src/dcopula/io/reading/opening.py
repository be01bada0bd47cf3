"""Opens one variable of a file, a store or many of them, lazily."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dcopula._engine.loading import lazy_array
from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing, one_of
from dcopula._labels.lattice import with_box_size
from dcopula._numerics.usual_marks import NO_MARKS
from dcopula.io.reading.describing import coordinates_of, data_names, indexed, labelled
from dcopula.io.reading.finding import PathLike, find_sources
from dcopula.io.reading.formats import TABLE, Stored
from dcopula.io.reading.groups import with_scope
from dcopula.io.reading.joining import in_order, joined, lone_station, require_one_station
from dcopula.io.reading.missing_marks import Missing, listed_marks, without_marks
from dcopula.io.reading.periods import Periods
from dcopula.io.reading.selecting import Positions, compact, meant_by, positions_of, stored_chunks
from dcopula.io.reading.stacking import stacked
from dcopula.io.reading.stamps import Stamps, decode_time
from dcopula.io.reading.tables import open_table
from dcopula.io.reading.unpacking import Unpacking
from dcopula.io.reading.virtual import pieces_of


@dataclass(frozen=True)
class Reading:
    """The arguments of `open` that say what a file leaves unsaid."""

    variable: str | None = None
    missing: Missing = None
    stamps: str | None = None
    date_order: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        listed_marks(self.missing)
        one_of("stamps", self.stamps, (None, "start", "end"))


class _Part(NamedTuple):
    """One file's variable, unread."""

    source: Source
    file: str
    array: xr.DataArray
    stamps: Stamps | None
    #: The keys of `sel` that opening it has settled.
    settled: tuple[Hashable, ...]
    #: The label of its one station, if it names one.
    station: object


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
    missing: Missing = None,
    stamps: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    anonymous: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> xr.DataArray:
    """Open one variable lazily, with its steps in the order of their dates.

    Packed values are unpacked and missing ones become NaN. A mean or a sum that is stamped at the end of its
    period is dated by the middle, and running sums are parted into their steps.

    Parameters
    ----------
    path
        A Zarr store, zipped or not; a NetCDF, HDF5, GRIB or .npy file; or a table with dates, as text or as a
        workbook. Give a path or an fsspec URL, or a glob or a list of them, which are joined along time.
        Files without dates, such as a suite of simulations, are stacked along a new dimension `box`.
    variable
        Its name, which may be left out if there is only one. In a group: "group/name". Without a name, the
        columns of a table that has one for each station lie along `station`.
    sel
        Labels or slices to select, by dimension. "time", "lat", "lon" and "level" find theirs under any name.
        A latitude or a longitude, in either convention, selects the nearest cell or station.
        "step" or "forecastMonth" chooses a forecast's lead time.
    box_size
        The side of a field's box, or one per dimension. It sets the spatial coordinates.
    missing
        One number or several that mean "missing", such as -9999, where the file does not say so. An empty
        list says that such numbers are values.
    stamps
        For means and sums without bounds: whether their dates are the "start" or the "end" of each period.
    date_order
        "dmy", "mdy" or "ymd", for dates as text whose order cannot be told.
    decimal
        A table's decimal mark, "." or ",", where that cannot be told.
    anonymous
        Whether to read a public bucket without credentials.
    storage_options
        For the file system of a URL, such as credentials. They are never recorded.

    Examples
    --------
    >>> _ = x.to_dataset(name="air").to_netcdf("air.nc")
    >>> dc.open("air.nc", sel={"lat": 30}).dims
    ('time', 'lon')
    """
    reading = Reading(variable, missing, stamps, date_order, decimal)
    array, _ = open_selected(find_sources(path, storage_options, anonymous), reading, sel or {})
    return array if box_size is None else with_box_size(array, box_size)


def open_selected(
    sources: list[Source], reading: Reading, sel: Mapping[Hashable, Any], lenient: bool = False
) -> tuple[xr.DataArray, dict[Hashable, Hashable]]:
    """The array, and the coordinate that each key of `sel` meant. If `lenient`, a key may mean none."""
    files = [source.path.rstrip("/").rsplit("/", 1)[-1].partition("?")[0] for source in sources]
    if len(set(files)) < len(files):
        files = [source.url for source in sources]
    parts = [_part(source, file, reading, sel) for source, file in zip(sources, files, strict=True)]
    first = parts[0]
    meant = {key: name for key in sel if (name := meant_by(first.array, key)) is not None}
    if first.stamps and len(parts) > 1:  # even a file of one map then runs along time
        meant |= {key: first.stamps.name for key in sel if key in ("time", first.stamps.name)}
    sel = {key: label for key, label in sel.items() if key in meant or not (lenient or key in first.settled)}
    meant |= {key: key for key in first.settled}
    if first.stamps is None and len(parts) == 1:
        array = indexed(_lazy(first, {}, sel, reading))
    elif not any(part.stamps for part in parts):
        array = stacked(files, lambda k, within: indexed(_lazy(parts[k], {}, within, reading)), sel)
    else:
        array = _along_time(parts, sel, meant, reading)
    if reading.missing is not None and not np.size(reading.missing):
        array.attrs |= NO_MARKS
    array.encoding = {"inputs": [source.url for source in sources if source.is_local]}
    return array, meant


def _along_time(
    parts: list[_Part], sel: Mapping[Hashable, Any], meant: Mapping[Hashable, Hashable], reading: Reading
) -> xr.DataArray:
    """All files' steps are dated and selected together, so what lies outside the selection is no fault."""
    if undated := next((part for part in parts if part.stamps is None), None):
        dims = listing(undated.array.dims)
        raise ValueError(f"Several files are joined along time, but {undated.file} has only: {dims}.")
    files, stamps = [part.file for part in parts], [part.stamps for part in parts if part.stamps]
    require_one_station([part.station for part in parts], files)
    periods, dim = Periods.of(stamps, files, reading.stamps), stamps[0].name
    in_time = {key: label for key, label in sel.items() if meant.get(key) == dim}
    in_space = {key: label for key, label in sel.items() if key not in in_time}
    wanted = order = periods.in_order()
    if in_time:
        wanted = order[positions_of(periods.dates[order].rename(parts[0].array.name), in_time)[dim]]
    needed = periods.needed_for(wanted)
    needed = needed[in_order(periods.dates[needed], files, periods.origin[needed])]

    starts, arrays = np.searchsorted(periods.origin, np.arange(len(parts) + 1)), {}
    for k in np.unique(periods.origin[needed]):
        own, steps = parts[k].array[stamps[k].name].variable, needed[periods.origin[needed] == k] - starts[k]
        dates = periods.dates.values[starts[k] : starts[k + 1]].reshape(own.shape)
        array = parts[k].array
        if type(dates.flat[0]) is not type(own.values.flat[0]) or not np.array_equal(dates, own.values):
            array = array.assign_coords({stamps[k].name: (own.dims, dates, own.attrs)})
        every = not own.ndim or np.array_equal(steps, np.arange(own.size))
        chosen: Positions = {} if every else {stamps[k].name: compact(steps)}
        array = _lazy(parts[k]._replace(array=array), chosen, in_space, reading)
        if stamps[k].name != dim:
            array = array.drop_vars([dim], errors="ignore").rename({stamps[k].name: dim})
        arrays[files[k], k] = array if own.ndim or len(parts) == 1 else array.expand_dims([dim])
    if len(arrays) > 1:
        array = joined(list(arrays.values()), [file for file, _ in arrays], dim)
    else:
        (array,) = map(indexed, arrays.values())
    is_final = np.array_equal(wanted, needed) and not periods.has_running_values()
    return array if is_final else periods.parted(array, wanted)


def _part(source: Source, file: str, reading: Reading, sel: Mapping[Hashable, Any]) -> _Part:
    stored = Stored(source, sel)
    dataset, name = (
        _of_table(stored, file, reading) if stored.form == TABLE else _of_file(stored, file, reading)
    )
    found = dataset.variables[name]
    if found.dtype.kind not in "fiub" or not found.ndim or not found.size:
        raise VariableError(
            f'"{name}" in {file} is no array of real numbers: it has {found.size:,} of type {found.dtype}.'
        )
    try:
        coords = coordinates_of(dataset, name)
        stamps = decode_time(dataset, name, coords, reading.date_order, sel)
        array = labelled(found, coords, name, stamps and stamps.name)
        return _Part(
            source, file, array, stamps, tuple(stored.leads), lone_station({**dataset.variables, **coords})
        )
    except ValueError as error:
        raise ValueError(f"In {file}, {error}") from None


def _of_file(stored: Stored, file: str, reading: Reading) -> tuple[xr.Dataset, str]:
    """The group that has the variable which is meant, and its name there."""
    variable, dataset = (
        reading.variable and reading.variable.strip("/"),
        stored.open(variable=reading.variable),
    )
    if variable is None or variable not in dataset.variables:
        offered = data_names(dataset)
        offered += stored.grouped_variables() if variable or not offered else []
        variable = _chosen(variable, offered, file)
    group, _, name = variable.rpartition("/")
    if stored.form == "HDF5" and (group or "phony_dim" in str(dataset[name].dims)):  # NetCDF is never virtual
        pieces_of(stored.source, variable)  # refuses a virtual array that has lost a file
    return with_scope(stored, group, name) if group else dataset, name


def _of_table(stored: Stored, file: str, reading: Reading) -> tuple[xr.Dataset, str]:
    """The same for a table, which is read at once, and so can be checked for undeclared marks."""
    table = open_table(
        stored.source, reading.variable, date_order=reading.date_order, decimal=reading.decimal
    )
    for name, column in table.data_vars.items():
        column.values = without_marks(column.values, reading.missing, f'"{name}" in {file}')
    if len(table) > 1:  # columns of flags are often empty
        table = table[[name for name in table.data_vars if table[name].notnull().any()] or list(table)]
    units = {column.attrs.get("units") for column in table.data_vars.values()}
    if table.attrs["layout"] == "wide" and len(table) > 1 and len(units) == 1:
        attrs = next(iter(table.data_vars.values())).attrs
        table = table.to_dataarray("station", "value").T.assign_attrs(attrs).to_dataset()
    return table, _chosen(None, list(map(str, table.data_vars)), file)


def _chosen(variable: str | None, offered: list[str], file: str) -> str:
    if variable is None and len(offered) != 1:
        raise VariableError(f"{file} has {len(offered)} variables: {listing(offered)}.")
    if variable is not None and variable not in offered:
        raise VariableError(f'No variable "{variable}" in {file}. It has: {listing(offered)}.')
    return variable or offered[0]


def _lazy(part: _Part, steps: Positions, sel: Mapping[Hashable, Any], reading: Reading) -> xr.DataArray:
    stored = part.array
    array = stored.isel(steps) if steps else stored
    positions = positions_of(array, sel)
    array = array.isel(positions) if positions else array
    chunks, marks = stored_chunks(stored, steps, positions), listed_marks(reading.missing).tolist()
    unpack = Unpacking(stored.variable, marks)
    data = lazy_array(
        array.variable, chunks, part.source, str(array.name), reading, steps, positions, unpack=unpack
    )
    array = array.copy(deep=False, data=data)
    array.attrs, array.encoding = unpack.attrs, {}
    return array

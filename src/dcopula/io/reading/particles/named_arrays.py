"""The arrays of a store, the columns of a table and those of a .npy file, all behind one interface."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

import dask.array as da
import numpy as np
import xarray as xr

from dcopula._engine.internals import unread_values
from dcopula._engine.loading import lazy_array
from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing
from dcopula.io.reading.formats import Stored
from dcopula.io.reading.tables.column_pairs import refuse_summaries
from dcopula.io.reading.tables.table_body import Table
from dcopula.io.reading.virtual import Piece, pieces_of

_DIMS = ("particle", "axis")
_NUMBER = r"([-+]?[\d.]+(?:e[-+]?\d+)?)"
#: The comments in which Rockstar and Consistent Trees describe a catalogue.
_ROCKSTAR = {
    "box_size": rf"^#(?:Full box size =|Box size:) {_NUMBER}",
    "scale_factor": rf"^#a = {_NUMBER}",
    "omega_matter": rf"^#(?:Om|Omega_M) = {_NUMBER}",
    "omega_lambda": rf"; (?:Ol|Omega_L) = {_NUMBER}",
    "hubble": rf"; h0? = {_NUMBER}",
}


class NamedArrays(Protocol):
    """Arrays that have a row per particle."""

    url: str
    names: list[str]
    #: What the file says of the box, the units and the cosmology.
    header: dict[Hashable, Any]

    def get(self, name: str) -> xr.Variable:
        """One of `names`, lazily."""


class StoredArrays:
    """One group of a Zarr store, or of a NetCDF or HDF5 file."""

    def __init__(self, stored: Stored, group: str = "") -> None:
        self._stored, self._group = stored, group
        self._dataset = xr.decode_cf(stored.open(group or None), decode_timedelta=False)
        self.url = stored.source.url + f" ({group})" * bool(group)
        self.names, self.header = list(map(str, self._dataset.variables)), dict(self._dataset.attrs)
        #: The other files that the virtual arrays among those got are read from.
        self.holders: list[Source] = []

    def get(self, name: str) -> xr.Variable:
        variable, path = self._dataset.variables[name], f"{self._group}/{name}".strip("/")
        if not 1 <= variable.ndim <= 2:
            raise ValueError(f"{name} must have a row per particle, not the shape {variable.shape}.")
        pieces = pieces_of(self._stored.source, path) if self._stored.form == "HDF5" else None
        data = (
            _lazy(variable, self._stored.source, path)
            if pieces is None
            else self._pieced_together(pieces, variable, path)
        )
        return xr.Variable(_DIMS[: variable.ndim], data, variable.attrs)

    def _pieced_together(self, pieces: list[Piece], whole: xr.Variable, path: str) -> da.Array:
        """Each piece is read from its own file, so that one which is gone or has changed is an error."""
        edges = [0, *(piece.rows.stop for piece in pieces)]
        if edges != [*(piece.rows.start for piece in pieces), len(whole)]:
            raise ValueError(
                f"{self._stored.source.url} is virtual, and its pieces do not fill the {len(whole):,} rows "
                f"of {path} one after another. Open the files that hold the particles instead."
            )
        arrays = []
        for piece in pieces:
            group, _, name = piece.name.strip("/").rpartition("/")
            holder = StoredArrays(Stored(piece.source), group)
            array = holder.get(name) if name in holder.names else None
            if array is None or array.shape != (len(piece.rows), *whole.shape[1:]):
                raise ValueError(
                    f"{self._stored.source.url} takes {len(piece.rows):,} rows of {path} from "
                    f"{piece.source.url}, which has {0 if array is None else len(array):,}. "
                    "Put the file of this very snapshot there."
                )
            arrays.append(array.data)
            self.holders.append(piece.source)
        return da.concatenate(arrays)


class NpyColumns:
    """The fields of a structured array, or the columns of a plain one, which are known by their numbers."""

    def __init__(self, stored: Stored) -> None:
        variable = stored.open().field.variable
        if variable.ndim != (1 if variable.dtype.names else 2):
            raise ValueError(
                f"{stored.source.url} must have a row per particle, not the shape {variable.shape}. "
                "A field on a grid is opened with dc.open, or without --cells."
            )
        if variable.ndim == 2 and variable.shape[1] > max(len(variable), 100):
            raise ValueError(
                f"{stored.source.url} must have a row per particle, not the shape {variable.shape}. "
                "Save its transpose."
            )
        self.url = stored.source.url
        self.header: dict[Hashable, Any] = {}
        self.names = list(variable.dtype.names or numbered(variable.shape[1]))
        self._array = _lazy(variable, stored.source, "field")

    def get(self, name: str) -> xr.Variable:
        data = self._array[name] if self._array.dtype.names else self._array[:, self.names.index(name)]
        return xr.Variable(_DIMS[: data.ndim], data)


class TableColumns:
    """A table, which is read at once. `wanted` are names that help to find its header."""

    def __init__(self, source: Source, wanted: Sequence[str], decimal: str | None) -> None:
        self._table = table = Table(source, wanted, decimal)
        self.url, self.header = source.url, _rockstar_header(source)
        self.names = table.names if table.has_header else numbered(len(table.names))

    def get(self, name: str) -> xr.Variable:
        table, column = self._table, self.names.index(name)
        if self.names.count(name) > 1:
            raise ValueError(f'{self.url} has several columns named "{name}": {listing(self.names)}.')
        values = table.numbers(column)
        if len(gaps := table.rows[~np.isfinite(values)]):
            raise ValueError(
                f'Row {gaps[0]} of {self.url} has no number under "{name}". Fill it in, or remove the row.'
            )
        refuse_summaries(table, [values])
        in_heading = re.search(r"[(\[](\D.*)[)\]]", name)
        units = table.units[column] or (in_heading[1] if in_heading else "")
        return xr.Variable("particle", da.from_array(values), {"units": units} if units else {})


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return list(map(str, range(count)))


def _lazy(stored: xr.Variable, source: Source, path: str) -> da.Array:
    stored = xr.Variable(_DIMS[: stored.ndim], unread_values(stored), stored.attrs, stored.encoding)
    rows = stored.encoding.get("chunks") or stored.encoding.get("chunksizes") or ()
    chunks = {"particle": np.diff([*range(0, len(stored), rows[0]), len(stored)]).tolist()} if rows else {}
    return lazy_array(stored, chunks, source, path)


def _rockstar_header(source: Source) -> dict[Hashable, Any]:
    with source.fs.open(source.path, compression="infer") as file:
        top = file.read(2**14).decode(errors="replace")
    matches = {key: re.search(pattern, top, re.MULTILINE) for key, pattern in _ROCKSTAR.items()}
    header: dict[Hashable, Any] = {key: float(match[1]) for key, match in matches.items() if match}
    if scale_factor := header.pop("scale_factor", None):
        header["redshift"] = 1 / scale_factor - 1
    if re.search(r"^#(Units: Positions in|Full box size = \S+) Mpc ?/ ?h", top, re.MULTILINE):
        header["length_unit"] = "Mpc/h"
    return header

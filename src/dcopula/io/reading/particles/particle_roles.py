"""Finds which of a file's arrays or columns are the positions, the velocities and the weights."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula.io.reading.particles.named_arrays import NamedArrays, TableColumns, numbered
from dcopula.io.reading.tables.headings import position_of

#: The name of an array or a column, its number from 0, or several of those.
Names: TypeAlias = str | int | Sequence[str | int]

#: The usual names of an array with a column for each axis, and a pattern for those of the single columns.
_VECTORS = {
    "positions": (
        ("positions", "position", "coordinates", "pos", "intcoordinates", "grouppos", "subhalopos"),
        "(pos|position|halo)?{0}|{0}(pos|c)",
    ),
    "velocities": (
        ("velocities", "velocity", "vel", "groupvel", "subhalovel"),
        "(halo)?(v|vel|velocity){0}c?|{0}vel",
    ),
}
WEIGHTS = ("weights", "weight")
MASSES = ("dynamicalmasses", "masses", "mass")


class Wanted(NamedTuple):
    """The arrays that the user has named. None leaves it to their usual names, and [] asks for none."""

    positions: list[str] | None
    velocities: list[str] | None
    weights: list[str] | None

    @classmethod
    def checked(cls, **given: Names | Literal[False] | None) -> "Wanted":
        return cls(**{role: _listed(role, names) for role, names in given.items()})

    def names(self) -> list[str]:
        return [name for names in self for name in names or ()]

    def group(self) -> str:
        """The group that the names lie in, as "Group" for "Group/GroupPos"."""
        groups = {name.strip("/").rpartition("/")[0] for name in self.names()} - {""}
        if len(groups) > 1:
            raise ValueError(f"The arrays must lie in one group, not in {listing(sorted(groups))}.")
        return groups.pop() if groups else ""

    def within_group(self) -> "Wanted":
        return Wanted(*(names and [name.rpartition("/")[2] for name in names] for names in self))


def particles_in(arrays: NamedArrays, wanted: Wanted) -> xr.Dataset:
    """The positions, and any velocities. The weights are the product of those that are `wanted`."""
    found = {}
    for role, names in (("positions", wanted.positions), ("velocities", wanted.velocities)):
        if chosen := usual_vector(arrays, role) if names is None else _meant(arrays, role, names):
            columns = [arrays.get(name) for name in chosen]
            # One column is taken for the positions along a line only if it was asked for.
            is_whole = len(columns) == 1 and (columns[0].ndim == 2 or role == "velocities" or not names)
            found[role] = columns[0] if is_whole else _side_by_side(columns, role, arrays.url)
    if "positions" not in found:
        example = (
            "[0, 1, 2] (--positions 0,1,2)" if _is_bare(arrays) else '["x", "y", "z"] (--positions x,y,z)'
        )
        raise ValueError(
            f"{arrays.url} does not say which are the positions. It has: {listing(arrays.names)}. "
            f"Name them, as in positions={example}."
        )
    if found["positions"].ndim != 2 or found["positions"].shape[1] > 3:
        raise ValueError(f"positions must have a row per particle, not the shape {found['positions'].shape}.")
    factors = {name: arrays.get(name) for name in _meant(arrays, "weights", wanted.weights or [])}
    for name, array in (found | factors).items():
        if array.dtype.kind not in "fiub" or (name in factors and array.ndim > 1):
            each = "one number" if name in factors else "numbers"
            raise ValueError(f"{name} in {arrays.url} must hold {each} for each particle. Choose another.")
        if len(array) != len(found["positions"]):
            raise ValueError(
                f"{arrays.url} has {len(found['positions']):,} positions, but {len(array):,} rows of {name}."
            )
    if factors:
        first, *others = factors.values()
        for factor in others:
            first = xr.Variable("particle", first.data.astype(float) * factor.data)
        first.attrs["long_name"] = " × ".join(factors)
        found["weights"] = first
    return xr.Dataset(found)


def usual_vector(arrays: NamedArrays, role: str) -> list[str]:
    """The array or the columns that are usually the positions or the velocities, if there are such."""
    whole, pattern = _VECTORS[role]
    if not isinstance(arrays, TableColumns) and (named := usual(arrays, whole)):
        return named
    if _is_bare(arrays):
        return arrays.names if role == "positions" and len(arrays.names) <= 3 else []
    by_axis = [[n for n in arrays.names if re.fullmatch(pattern.format(axis), _plain(n))] for axis in "xyz"]
    # Two axes alone are taken only if no other column could be the third.
    columns = by_axis[:2] if len(arrays.names) == 2 else by_axis
    return [names[0] for names in columns] if all(len(names) == 1 for names in columns) else []


def usual(arrays: NamedArrays, aliases: Sequence[str]) -> list[str]:
    """The first of the `aliases` that the file has, as it spells it, or nothing."""
    return [name for alias in aliases for name in arrays.names if _plain(name) == alias][:1]


def _listed(role: str, names: Names | Literal[False] | None) -> list[str] | None:
    if names is None:
        return None
    if names is False and role != "positions":
        return []
    listed = list(names) if isinstance(names, list | tuple | range) else [names]
    if not listed or not all(type(name) is str or np.issubdtype(type(name), np.integer) for name in listed):
        raise TypeError(f'{role} must name an array, or columns such as ["x", "y", "z"], not {names!r}.')
    if len(set(listed)) < len(listed):
        raise ValueError(f"{role} names a column twice: {listing(listed)}. Name each once.")
    return list(map(str, listed))


def _meant(arrays: NamedArrays, role: str, names: list[str]) -> list[str]:
    """The file's own spellings. A heading may be named without what it has in brackets."""
    found, own = [], arrays.names
    for name in names:
        alike = [each for each in own if _plain(each) == _plain(name)]
        if name not in own and name.isdecimal() and int(name) < len(own):
            alike = [own[int(name)]]
        advice = f"Choose from those with {role}= (--{role})."
        found.append(alike[0] if len(alike) == 1 else own[position_of(name, own, arrays.url, advice)])
    return found


def _side_by_side(columns: list[xr.Variable], role: str, url: str) -> xr.Variable:
    if any(column.shape != (len(columns[0]),) for column in columns):
        shapes = listing(column.shape for column in columns)
        raise ValueError(f"{role} must be one array, or columns of one length. In {url} they are {shapes}.")
    if len(units := {str(column.attrs["units"]) for column in columns if "units" in column.attrs}) > 1:
        raise ValueError(f"The {role} in {url} must share their units, but have {listing(sorted(units))}.")
    data = np.stack([column.data for column in columns], axis=1).rechunk({1: -1})  # type: ignore[attr-defined]
    return xr.Variable(("particle", "axis"), data, {"units": units.pop()} if units else {})


def _is_bare(arrays: NamedArrays) -> bool:
    return arrays.names == numbered(len(arrays.names))


def _plain(name: str) -> str:
    """In lower case, without signs or anything in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.casefold())

"""Gathers the chosen kinds of particles, or the haloes, from the files of a snapshot."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing, whole_number
from dcopula.io.reading.formats import Stored
from dcopula.io.reading.particles.named_arrays import StoredArrays
from dcopula.io.reading.particles.particle_roles import MASSES, WEIGHTS, Wanted, particles_in, usual
from dcopula.io.reading.particles.snapshot_files import (
    Part,
    of_one_snapshot,
    require_alike,
    require_count,
    stated_count,
)
from dcopula.io.reading.particles.snapshot_headers import (
    Entries,
    all_entries,
    described,
    entries_of,
    velocity_exponent,
)

Kinds: TypeAlias = int | str | Sequence[int]

DARK_MATTER = "PartType1"
_HALOES = ("Group", "Subhalo")
_NEUTRINOS = "PartType6"  # in SWIFT


class Gathered(NamedTuple):
    """The particles of each file and kind, their header, and the files that they are read from."""

    pieces: list[xr.Dataset]
    header: dict[Hashable, Any]
    sources: list[Source]


def groups_of(kind: Kinds) -> list[str]:
    """The groups of a snapshot that the argument `kind` names."""
    if isinstance(kind, str):
        if not is_kind(group := kind.capitalize().replace("Parttype", "PartType")):
            raise ValueError(f'kind must be a number, a list of them, "Group" or "Subhalo", not {kind!r}.')
        return [group]
    kinds = list(kind) if isinstance(kind, Sequence | np.ndarray) and len(kind) else [kind]
    groups = [f"PartType{whole_number('kind', each, 0, 99)}" for each in kinds]
    if len(set(groups)) < len(groups):
        raise ValueError(f"kind lists a kind twice: {listing(kinds)}. List each once.")
    return groups


def is_kind(group: str) -> bool:
    return group in _HALOES or bool(re.fullmatch(r"PartType\d+", group))


def is_snapshot(stored: Stored) -> bool:
    """Whether a file has a Gadget-style header, or such groups."""
    counted = any(key.endswith("_ThisFile") for key in entries_of(stored))
    return counted or any(is_kind(name.partition("/")[0]) for name in stored.grouped_variables())


def from_snapshot(files: list[Stored], groups: list[str], wanted: Wanted) -> Gathered:
    parts = of_one_snapshot([Part(stored, entries_of(stored)) for stored in files])
    entries = all_entries(parts[0].stored)
    if groups == [DARK_MATTER] and not _holding(parts, DARK_MATTER) and _holding(parts, "Group"):
        groups = ["Group"]  # a catalogue of haloes needs no `kind`
    header, pieces = described(entries) | {"kind": " ".join(groups)}, []
    holders: dict[str, Source] = {}
    for group in groups:
        if not (holding := _holding(parts, group)):
            raise _none_of(group, parts)
        own = []
        for part in holding:
            arrays = StoredArrays(part.stored, group)
            own.append(_piece(arrays, group, wanted, entries, among_others=len(groups) > 1))
            stated = stated_count(part.header, group, "ThisFile")
            require_count(own[-1].sizes["particle"], stated, group, part.stored.source.url)
            holders |= {source.path: source for source in arrays.holders}
        total = sum(piece.sizes["particle"] for piece in own)
        require_count(total, stated_count(entries, group, "Total"), group, "all files")
        pieces += own
    behind = map(Stored, holders.values())
    require_alike(parts[0], (Part(stored, entries_of(stored)) for stored in behind))
    if "velocities" in pieces[0]:
        header["velocity_exponent"] = velocity_exponent(entries, groups[0], pieces[0].velocities.attrs)
    if any("background" in piece for piece in pieces):
        pieces = [
            piece if "background" in piece else piece.assign(background=piece.weights) for piece in pieces
        ]
    return Gathered(pieces, header, [*(stored.source for stored in files), *holders.values()])


def _holding(parts: list[Part], group: str) -> list[Part]:
    """The files that have some of the group's particles."""

    def holds(part: Part) -> bool:
        if (count := stated_count(part.header, group, "ThisFile")) is not None:
            return count > 0
        return any(name.startswith(f"{group}/") for name in part.stored.grouped_variables())

    return list(filter(holds, parts))


def _none_of(group: str, parts: list[Part]) -> ValueError:
    offered = {name.partition("/")[0] for part in parts for name in part.stored.grouped_variables()}
    kinds = [name.removeprefix("PartType") for name in sorted(offered) if is_kind(name)]
    return ValueError(
        f"The snapshot has no particles of kind {group.removeprefix('PartType')}. "
        f"Choose from: {listing(kinds)}."
    )


def _piece(
    arrays: StoredArrays, group: str, wanted: Wanted, entries: Entries, among_others: bool
) -> xr.Dataset:
    """Particles weigh by their masses, and haloes are counted, unless weights are `wanted`."""
    by_mass = wanted.weights is None and group not in _HALOES
    masses, factors = usual(arrays, MASSES), usual(arrays, WEIGHTS)
    piece = particles_in(arrays, wanted._replace(weights=masses + factors) if by_mass else wanted)
    if piece.positions.dtype.kind in "iu" and usual(arrays, ["intcoordinates"]):
        piece["positions"] = _in_lengths(piece.positions.variable, entries, arrays.url)
    if by_mass and among_others and not masses:
        mass = _tabled_mass(entries, group)
        ones = xr.ones_like(piece.positions.isel(axis=0), float).drop_attrs()
        piece["weights"] = mass * piece.get("weights", ones)
    if by_mass and group == _NEUTRINOS and masses and factors:
        # Weighted neutrinos sample only the departure from the mean density, which their masses make up.
        piece["background"] = arrays.get(masses[0])
    return piece


def _tabled_mass(entries: Entries, group: str) -> float:
    table, kind = np.ravel(entries.get("MassTable", [])), int(group.removeprefix("PartType"))
    if kind >= len(table) or not table[kind] > 0:
        raise ValueError(
            f"Kind {kind} has neither Masses nor a mass in the header's MassTable, so it cannot be weighed "
            "against the others. Leave it out, or count all alike with weights=False (--weights none)."
        )
    return float(table[kind])


def _in_lengths(whole: xr.Variable, entries: Entries, url: str) -> xr.Variable:
    """Gadget-4's integers span the box with their whole range."""
    if not np.all(entries.get("BoxSize", 0)):
        raise ValueError(f"{url} has IntCoordinates, which are shares of the box, but no BoxSize.")
    step = np.asarray(entries["BoxSize"]) / 2.0 ** (8 * whole.dtype.itemsize)
    return xr.Variable(whole.dims, whole.data.astype(f"u{whole.dtype.itemsize}").astype(float) * step)

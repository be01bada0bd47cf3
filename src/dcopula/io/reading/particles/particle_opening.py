"""Opens particles or haloes, from a snapshot or from any file of named arrays."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.cosmology import HEADER_EXAMPLES, agree, completed
from dcopula.io.reading.finding import PathLike, find_sources
from dcopula.io.reading.formats import TABLE, Stored
from dcopula.io.reading.particles.named_arrays import NamedArrays, NpyColumns, StoredArrays, TableColumns
from dcopula.io.reading.particles.particle_roles import (
    MASSES,
    WEIGHTS,
    Names,
    Wanted,
    particles_in,
    usual,
    usual_vector,
)
from dcopula.io.reading.particles.snapshot_headers import all_entries, described
from dcopula.io.reading.particles.snapshot_kinds import (
    DARK_MATTER,
    Gathered,
    Kinds,
    from_snapshot,
    groups_of,
    is_kind,
    is_snapshot,
)


def open_particles(
    path: PathLike | Sequence[PathLike],
    kind: Kinds = 1,
    positions: Names | None = None,
    weights: Names | Literal[False] | None = None,
    *,
    velocities: Names | Literal[False] | None = None,
    header: Mapping[str, Any] | None = None,
    decimal: str | None = None,
    anonymous: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Open particles or haloes for `fields.deposit`, with what their header says.

    Parameters
    ----------
    path
        All the files of one HDF5 snapshot or group catalogue of Gadget, AREPO or SWIFT, as a path, a glob or
        a list. Or a table, a .npy file, a Zarr store, or a NetCDF or HDF5 file, with a row per particle.
    kind
        In a snapshot: the number of a PartType group, which is 1 for dark matter, or a list of them, which
        are weighed by their masses. In a group catalogue: "Group", the default there, or "Subhalo".
    positions, velocities
        The name of an array, such as "Group/GroupPos", or of a column for each axis. Columns may also be
        given by their numbers, from 0. The usual names, such as "pos" or x, y and z, need not be given.
    weights
        The array or column to weigh by, or several to multiply. False counts all particles alike. By default
        particles weigh by their masses, and haloes and the rows of a table are counted.
    header
        What the files do not say, out of "box_size", "length_unit", "redshift", "omega_matter",
        "omega_lambda", "hubble", "velocity_unit" and "velocity_exponent". It may not contradict them.
    decimal, anonymous, storage_options
        As for `open`.

    Returns
    -------
    xarray.Dataset
        `positions`, and `velocities` and `weights` if there are any, all lazy and in the file's units. The
        attributes hold the header, under the names above.

    Examples
    --------
    >>> np.savetxt("haloes.csv", [[1, 2, 3, 5e12], [7, 8, 9, 2e13]], delimiter=",", header="x,y,z,mass")
    >>> haloes = dc.open_particles("haloes.csv", weights="mass", header={"box_size": 10})
    >>> haloes.positions.values
    array([[1., 2., 3.],
           [7., 8., 9.]])
    >>> haloes.box_size
    10.0
    """
    groups = groups_of(kind)
    wanted = Wanted.checked(positions=positions, velocities=velocities, weights=weights)
    sources = find_sources(path, storage_options, anonymous)
    urls = [source.url for source in sources]
    if len(set(urls)) < len(urls):
        raise ValueError(f"The path names {max(urls, key=urls.count)} twice. Name each file once.")

    gathered = _gathered(list(map(Stored, sources)), groups, wanted, decimal)
    particles = _joined(gathered.pieces)
    particles.attrs = completed(gathered.header, header)
    for variable in (particles, *particles.data_vars.values()):
        variable.encoding = {"inputs": [source.url for source in gathered.sources if source.is_local]}
    if "box_size" in particles.attrs:
        # By this `deposit` knows the box of positions that come alone. Unlike attributes, it does not outlive
        # arithmetic, such as a change of units.
        box = {key: particles.attrs[key] for key in ("box_size", "length_unit") if key in particles.attrs}
        particles.positions.encoding |= {"header": box, "header_shape": particles.positions.shape}
    return particles


def _gathered(files: list[Stored], groups: list[str], wanted: Wanted, decimal: str | None) -> Gathered:
    first, has_kind = files[0], groups != [DARK_MATTER]
    if first.form is None:
        raise OSError(
            f"Cannot open {first.source.url}: it is no HDF5, NetCDF or .npy file, Zarr store or table. "
            "Convert a snapshot in Gadget's binary format to HDF5 first."
        )
    group = "" if first.form in (TABLE, ".npy") else wanted.group()
    wanted = wanted.within_group() if group else wanted
    if is_kind(group):
        if has_kind and groups != [group]:
            raise ValueError(f"kind asks for {listing(groups)}, but the arrays named are in {group}.")
        return from_snapshot(files, [group], wanted)

    if group and not any(name.startswith(f"{group}/") for name in first.grouped_variables()):
        raise ValueError(
            f'{first.source.url} has no group "{group}". It has: {listing(first.grouped_variables())}.'
        )
    arrays = _arrays_of(first, group, wanted, decimal)
    if isinstance(arrays, StoredArrays) and not group and not usual_vector(arrays, "positions"):
        if is_snapshot(first):
            return from_snapshot(files, groups, wanted)
        if not wanted.positions and (below := first.grouped_variables()):
            raise ValueError(
                f"{arrays.url} does not say which are the positions. It has: "
                f"{listing(arrays.names + below)}. Name them with positions= (--positions)."
            )
    if has_kind:
        raise ValueError(
            f"kind chooses among a snapshot's particles, but {arrays.url} is none. Leave it out."
        )
    every = [arrays, *(_arrays_of(stored, group, wanted, decimal) for stored in files[1:])]
    if group:
        for stored, each in zip(files, every, strict=True):
            each.header = described(all_entries(stored)) | dict(stored.open().attrs) | each.header
    pieces = [_piece(each, wanted) for each in every]
    holders = [source for each in every if isinstance(each, StoredArrays) for source in each.holders]
    return Gathered(pieces, _shared_header(every), [*(stored.source for stored in files), *holders])


def _arrays_of(stored: Stored, group: str, wanted: Wanted, decimal: str | None) -> NamedArrays:
    if stored.form == TABLE:
        return TableColumns(stored.source, wanted.names() or list("xyz"), decimal)
    return NpyColumns(stored) if stored.form == ".npy" else StoredArrays(stored, group)


def _piece(arrays: NamedArrays, wanted: Wanted) -> xr.Dataset:
    """A store's masses weigh, as a snapshot's do. Those in a table or a .npy file are a catalogue's."""
    if wanted.weights is not None:
        return particles_in(arrays, wanted)
    names = usual(arrays, WEIGHTS) + (usual(arrays, MASSES) if isinstance(arrays, StoredArrays) else [])
    if len(names) > 1:
        raise ValueError(
            f"{arrays.url} has both {names[0]} and {names[1]}. Say what to weigh by: weights={names[0]!r}, "
            f"or weights={names} for their product (--weights {','.join(names)})."
        )
    piece = particles_in(arrays, wanted._replace(weights=names))
    # A snapshot's weighted neutrinos may have been written to a store.
    return piece.assign(background=arrays.get("background")) if "background" in arrays.names else piece


def _shared_header(every: list[NamedArrays]) -> dict[Hashable, Any]:
    first = every[0]
    for other in every[1:]:
        for key in HEADER_EXAMPLES.keys() & first.header.keys() & other.header.keys():
            if not agree(first.header[key], other.header[key], rounding=1e-7):
                raise ValueError(
                    f"{first.url} and {other.url} are not parts of one box: their {key} is "
                    f"{first.header[key]} and {other.header[key]}. Open them one at a time."
                )
    return first.header


def _joined(pieces: list[xr.Dataset]) -> xr.Dataset:
    if not all("velocities" in piece for piece in pieces):
        pieces = [piece.drop_vars("velocities", errors="ignore") for piece in pieces]
    layouts = {
        listing(
            f"{name}{array.shape[1:] or ''} {array.attrs.get('units', '')}".strip()
            for name, array in sorted(piece.items())
        )
        for piece in pieces
    }
    if len(layouts) > 1:
        raise ValueError(
            f"The files must hold the same arrays, but some have {' and others '.join(sorted(layouts))}."
        )
    if len(pieces) == 1:
        return pieces[0]
    return xr.concat(pieces, "particle", data_vars="all", combine_attrs="drop_conflicts")

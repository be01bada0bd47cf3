"""Finds where the values of a virtual HDF5 array are. HDF5 itself reads those that it cannot find as 0."""

import posixpath
from typing import NamedTuple

import h5py

from dcopula._engine.sources import Source


class Piece(NamedTuple):
    """An array of another file that fills some rows of a virtual one."""

    source: Source
    name: str
    rows: range
    #: How many values it gives.
    size: int


def pieces_of(source: Source, name: str) -> list[Piece] | None:
    """The pieces of the array `name` by their first rows, or None if it is not virtual. All files exist."""
    with source.fs.open(source.path, block_size=2**16) as stream, h5py.File(stream) as file:
        array = file.get(name)
        if not isinstance(array, h5py.Dataset) or not array.is_virtual:
            return None
        # `virtual_sources` fails where a piece is empty, as that of a node without such particles is.
        layout, pieces = array.id.get_create_plist(), []
        for k in range(layout.get_virtual_count()):
            place = layout.get_virtual_vspace(k)
            if size := place.get_select_npoints():
                first, last = place.get_select_bounds()
                holder = _holder(source, layout.get_virtual_filename(k), name)
                pieces.append(
                    Piece(holder, layout.get_virtual_dsetname(k), range(first[0], last[0] + 1), size)
                )
    return sorted(pieces, key=lambda piece: piece.rows.start)


def _holder(source: Source, path: str, name: str) -> Source:
    """As HDF5 does, look at the path as it is written and then beside the virtual file."""
    if path == ".":
        return source
    folders = {posixpath.dirname(source.path): None}
    folders |= {posixpath.dirname(source.url): None} if source.is_local else {}  # where a link leads
    for own in (path, posixpath.basename(path)):
        for folder in folders:
            if source.fs.isfile(place := posixpath.join(folder, own)):
                return Source(source.fs, place)
    raise FileNotFoundError(
        f"{source.url} is virtual: it takes {name} from {path}, which is missing. Put that file beside it."
    )

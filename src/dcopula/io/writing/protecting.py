"""Keeps a result from taking the place of an input, even of one that it no longer remembers."""

import json
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import netCDF4
import xarray as xr

from dcopula._engine.sources import Source
from dcopula._labels.provenance import provenance, zarr_marks
from dcopula.io.reading.formats import Stored
from dcopula.io.writing.layout import CONTENTS_ATTRIBUTE, VERSION_ATTRIBUTE

#: The files that file managers and network disks leave in any folder.
LITTER = re.compile(r"\.DS_Store|\._.*|\.directory|Thumbs\.db|desktop\.ini|\.nfs[0-9a-f]+")

_ZARR_METADATA = ("zarr.json", ".zgroup", ".zarray")


def require_apart(output: Source, read: Iterable[Source], parts: Iterable[xr.DataArray | xr.Dataset]) -> None:
    """Refuse an output that is, holds or lies inside what a result will `read`, or its `parts` came from."""
    # What is in memory has no graph, but may remember its files.
    origin = provenance(parts)
    for source in [*read, *(Source.at(path) for path in origin.get("inputs", []) if "://" not in path)]:
        if output.overlaps(source):
            raise ValueError(
                f"The output {output.url} is, holds or lies inside the input {source.url}. "
                "Choose another path."
            )
    if not output.is_local:
        return
    path = Path(output.url)
    if store := next((folder for folder in reversed(path.parents) if _is_zarr(folder)), None):
        raise ValueError(f"The output {path} lies inside the Zarr store {store}. Choose a path outside it.")
    if (marks := set(origin.get("zarr_marks", []))) and _is_zarr(path):
        for name, array in _own_result(path).data_vars.items():
            if marks.intersection(zarr_marks(array)):
                raise ValueError(
                    f"The output {path} may be an input: the result comes from an array that xarray loaded "
                    f'from Zarr, and that looks like its "{name}". Choose another path, or delete it first.'
                )


def is_replaceable(path: Path) -> bool:
    """Whether it is empty or dcopula's own. Anything else may be the only copy of an input."""
    if not (any(path.iterdir()) if path.is_dir() else path.stat().st_size):
        return path.is_dir() or path.is_file()  # a device or a pipe has no size either
    result = _own_result(path)
    names = set(map(str, result.variables))
    if VERSION_ATTRIBUTE not in result.attrs:
        return False
    try:  # format 1 has no list of its contents
        written = json.loads(result.attrs.get(CONTENTS_ATTRIBUTE, "null")) or {
            "variables": names,
            "sizes": {},
        }
    except ValueError:
        return False
    if names != set(written["variables"]) or not written["sizes"].items() <= dict(result.sizes).items():
        return False
    if path.is_file():
        with netCDF4.Dataset(path) as file:
            return not file.groups
    return all(
        not entry.is_symlink() and _is_ours(entry.relative_to(path).parts, names) for entry in path.rglob("*")
    )


def _is_ours(parts: tuple[str, ...], variables: set[str]) -> bool:
    """Whether an entry of a store is metadata, a chunk, or what a file manager leaves everywhere."""
    if LITTER.fullmatch(parts[-1]) or parts == ("zarr.json",):
        return True
    return parts[0] in variables and bool(re.fullmatch(r"|zarr\.json|c(/\d+)*", "/".join(parts[1:])))


def _own_result(path: Path) -> xr.Dataset:
    """The metadata of what dcopula wrote there, and of anything else an empty Dataset."""
    try:
        # Zarr warns of each file in a store that is not its own.
        with warnings.catch_warnings(action="ignore"), Stored(Source.at(path)).open() as stored:
            return stored if VERSION_ATTRIBUTE in stored.attrs else xr.Dataset()
    except (OSError, ImportError):
        return xr.Dataset()


def _is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _ZARR_METADATA)

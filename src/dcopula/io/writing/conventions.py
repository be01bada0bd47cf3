"""What a stored result says of itself, by the CF conventions."""

from collections.abc import Hashable, Sequence
from importlib.metadata import version

import xarray as xr

from dcopula._engine.sources import Source
from dcopula._labels.arguments import listing
from dcopula._labels.date_forms import is_decoded
from dcopula._labels.places import role_of
from dcopula._labels.provenance import provenance

_MOST_FILES = 12
_DEGREES = {"latitude": "degrees_north", "longitude": "degrees_east"}


def described(
    dataset: xr.Dataset, given: xr.Dataset | xr.DataArray, read: Sequence[Source]
) -> dict[str, str]:
    """The attributes that a result gets unless it has them. Files are named without their folders."""
    origin = provenance([given, *dataset.data_vars.values()])
    places = sorted({*(source.url for source in read), *origin.get("inputs", [])})
    files = [place.partition("?")[0].rstrip("/").rpartition("/")[2] for place in places]
    if len(files) > _MOST_FILES:
        files = [*files[: _MOST_FILES - 2], f"{len(files) - _MOST_FILES + 1:,} more", files[-1]]
    inputs = {"input_variables": origin.get("variables"), "input_files": files}
    return {
        "Conventions": "CF-1.11",
        "title": f"dcopula: {listing(list(dataset.data_vars)[:_MOST_FILES])}",
        # A date would make each run's store another, and none could be resumed.
        "history": f"Written by dcopula {version('dcopula')}",
    } | {name: listing(names) for name, names in inputs.items() if names}


def name_coordinates(dataset: xr.Dataset) -> None:
    """CF wants each to say what it is. What an input said stays."""
    for name in dataset.coords:
        variable = dataset.variables[name]
        known, role = {"long_name": str(name)}, role_of(name, variable.attrs)
        if name in dataset.xindexes and is_decoded(variable):
            known = {"standard_name": "time"}
        elif role in _DEGREES and _is_in_degrees(variable, role, bool(_mappings(dataset))):
            known = {"standard_name": role, "units": _DEGREES[role]}
        elif "standard_name" in variable.attrs:
            continue
        variable.attrs = known | variable.attrs


def _is_in_degrees(variable: xr.Variable, role: str, is_projected: bool) -> bool:
    """By its units; or else by its name and its range, if nothing says otherwise."""
    if variable.attrs or is_projected or variable.chunks or variable.dtype.kind not in "fiu":
        return variable.attrs.get("units") == _DEGREES[role]
    return not (abs(variable.values) > (90 if role == "latitude" else 360)).any()


def name_grid_mapping(dataset: xr.Dataset) -> None:
    """A grid mapping comes with a result as a scalar coordinate, but CF wants each variable to name it."""
    mappings = _mappings(dataset)
    for array in dataset.data_vars.values() if len(mappings) == 1 else ():
        array.variable.attrs = {"grid_mapping": mappings[0]} | array.attrs


def _mappings(dataset: xr.Dataset) -> list[Hashable]:
    return [
        name
        for name, coord in dataset.coords.items()
        if {"grid_mapping_name", "crs_wkt"} & coord.attrs.keys()
    ]

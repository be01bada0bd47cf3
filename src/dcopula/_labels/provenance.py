"""Remembers in a result's encoding where its inputs are stored, so that writing it cannot replace them."""

from collections.abc import Iterable

import xarray as xr


def provenance(inputs: Iterable[xr.DataArray | xr.Dataset]) -> dict[str, list[str]]:
    """The encoding by which `write` knows the files that a result came from, even once it is in memory."""
    inputs = list(inputs)
    found = {
        "inputs": {path for given in inputs for path in input_paths(given)},
        "zarr_marks": {mark for given in inputs for mark in zarr_marks(given)},
    }
    names = dict.fromkeys(name for given in inputs for name in given.encoding.get("variables", []))
    return {key: sorted(values) for key, values in found.items() if values} | (
        {"variables": list(names)} if names else {}
    )


def origin_of(inputs: Iterable[xr.DataArray | xr.Dataset]) -> dict[str, list[str]]:
    """The `provenance` of what is computed from the inputs, which names those that are not results."""
    inputs = list(inputs)
    own = (given.encoding.get("variables") or [getattr(given, "name", None)] for given in inputs)
    names = dict.fromkeys(name for names in own for name in names if isinstance(name, str))
    return provenance(inputs) | ({"variables": list(names)} if names else {})


def made_from(inputs: Iterable[xr.DataArray | xr.Dataset], result: xr.Dataset) -> xr.Dataset:
    """`result` with its `provenance`, on each variable too, as users take those out on their own."""
    result.encoding = origin_of(inputs)
    for name in result.data_vars:
        result.variables[name].encoding.update(result.encoding)
    return result


def input_paths(given: xr.DataArray | xr.Dataset) -> list[str]:
    source = given.encoding.get("source")
    return [*given.encoding.get("inputs", []), *([source] if isinstance(source, str) else [])]


def zarr_marks(given: xr.DataArray | xr.Dataset) -> list[str]:
    """What tells the arrays that xarray loaded from Zarr, since it does not record their stores."""
    marks = list(given.encoding.get("zarr_marks", []))
    if isinstance(given, xr.DataArray) and "compressors" in given.encoding and given.chunks is None:
        marks.append(repr((given.name, given.attrs.get("long_name"), given.encoding.get("chunks"))))
    return marks

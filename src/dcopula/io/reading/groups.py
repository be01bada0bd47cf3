"""Gives a group of a file the coordinates that it shares with other groups, as CF scopes them."""

import posixpath

import xarray as xr

from dcopula.io.reading.formats import Stored


def with_scope(stored: Stored, group: str, name: str) -> xr.Dataset:
    """The `group`, with what its ancestors have, and what its variable `name` names by a path."""
    dataset = stored.open(group)
    variables, sizes = dict(dataset.variables), dict(dataset.sizes)
    if name not in variables or any(str(dim).startswith("phony_dim_") for dim in sizes):
        return dataset
    attrs = variables[name].attrs
    named = str(attrs.get("coordinates", "")).split()
    others = [posixpath.normpath(posixpath.join("/", group, word, "..")) for word in named if "/" in word]
    if others:
        attrs["coordinates"] = " ".join(map(posixpath.basename, named))
    ancestors = ["/".join(group.split("/")[:depth]) for depth in range(group.count("/"), -1, -1)]
    for other in dict.fromkeys([*(path.strip("/") for path in others), *ancestors]):
        for key, variable in stored.open(other).variables.items():
            # The nearest of a name wins, and a dimension may have been defined anew.
            if key not in variables and all(sizes.get(dim, n) == n for dim, n in variable.sizes.items()):
                variables[key], sizes = variable, sizes | dict(variable.sizes)
    coords = {key: variables.pop(key) for key in sizes if key in variables}
    return xr.Dataset(variables, xr.Coordinates(coords, indexes={}), dataset.attrs)

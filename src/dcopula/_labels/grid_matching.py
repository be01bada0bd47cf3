"""Puts one input on the grid of another, where they differ only in names, order or convention."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._engine.graphs import checked
from dcopula._engine.small_reads import read_now
from dcopula._labels.arguments import listing
from dcopula._labels.date_forms import Labelled
from dcopula._labels.places import PLACES, role

_REMEDY = "Select or regrid one of them, for instance with y.interp_like(x)."


def on_grid_of(
    x: xr.DataArray,
    y: Labelled,
    names: tuple[str, str],
    skip: Hashable = None,
    ignored: Iterable[Hashable] = (),
) -> Labelled:
    """`y` with x's dimension names, order of cells and coordinates.

    The dimension `skip` matches already, and those `ignored` are y's own, without labels.
    """
    if _labelled_alike(x, y, set(ignored)):
        return y
    y = _with_dims_of(x, y, names)
    shared = [dim for dim in x.dims if dim in y.dims]
    orders = {dim: _order(x, y, dim, names) for dim in shared if dim != skip}
    y = take(y, {dim: order for dim, order in orders.items() if order is not None})
    y = _with_places_checked(x, y, shared, names)
    labels = [name for name in x.coords if set(x[name].dims) <= set(shared) and x[name].ndim]
    stale = [
        name for name in y.coords if name in labels or (y[name].ndim and set(y[name].dims) <= set(x.dims))
    ]
    # Labels that only y has would be lost, so they stay.
    return y.drop_vars([name for name in stale if name in labels or _twin(x, y, name)]).assign_coords(
        x.coords.drop_vars([name for name in x.coords if name not in labels])
    )


def require_same_point(arrays: Sequence[xr.DataArray], other: xr.DataArray, names: tuple[str, str]) -> None:
    """Refuse arrays that were selected at one place or level, where `other` has another or several."""
    for name, theirs in other.coords.variables.items():
        kind = role(other, name)
        if not (kind or "cf_role" in theirs.attrs or name in ("station", "location", "site")):
            continue
        ours = [
            a.coords.variables[key]
            for a in arrays
            for key in a.coords
            if key == name or (kind and role(a, key) == kind)
        ]
        # Where both have several, they are matched as grids.
        if not ours or (theirs.ndim and any(coord.ndim for coord in ours)):
            continue
        here, there = (coord.values.ravel() for coord in (ours[0], theirs))
        if _positions(here, there, kind == "longitude") is None:
            raise ValueError(_difference(name, names, here, there, "Select the same cells of both."))


def take(array: Labelled, positions: dict[Hashable, np.ndarray]) -> Labelled:
    """`isel`, by slices where it can: they copy nothing and keep a graph small."""
    indexers: dict[Hashable, slice | np.ndarray] = {}
    for dim, wanted in positions.items():
        steps = np.diff(wanted)
        if (steps == 1).all():
            if len(wanted) < array.sizes[dim]:
                indexers[dim] = slice(wanted[0], wanted[-1] + 1)
        elif (steps == -1).all():
            indexers[dim] = slice(wanted[0], wanted[-1] - 1 if wanted[-1] else None, -1)
        else:
            indexers[dim] = wanted
    return array.isel(indexers) if indexers else array


def _labelled_alike(x: xr.DataArray, y: Labelled, ignored: set[Hashable]) -> bool:
    """Whether y has x's labels already. Finding that out is much quicker than matching them."""
    if any(x.sizes.get(dim) != size for dim, size in y.sizes.items() if dim not in ignored):
        return False
    ours, theirs = (
        {name: v for name, v in array.coords.variables.items() if v.ndim and set(v.dims) <= set(y.dims)}
        for array in (x, y)
    )
    return ours.keys() == theirs.keys() and all(
        v.chunks is None and theirs[name].chunks is None and v.identical(theirs[name])
        for name, v in ours.items()
    )


def _with_dims_of(x: xr.DataArray, y: Labelled, names: tuple[str, str]) -> Labelled:
    """Rename y's dimensions that are x's under another name. Those left in one input alone broadcast."""
    x_only, y_only = [d for d in x.dims if d not in y.dims], [d for d in y.dims if d not in x.dims]
    renames = {}
    for theirs in y_only:
        twins = [ours for ours in x_only if _same_axis(x, ours, y, theirs)]
        if len(twins) == 1:
            renames[theirs] = twins[0]
            x_only.remove(twins[0])
    x_left = [dim for dim in x_only if x.sizes[dim] > 1]
    y_left = [dim for dim in y_only if dim not in renames and y.sizes[dim] > 1]
    if x_left and y_left and names[1] == "y":
        raise ValueError(
            f"{names[0]} has the dimensions {dict(x.sizes)} and {names[1]} has {dict(y.sizes)}. "
            f"Rename {listing(y_left)} to match {listing(x_left)}, or select one value of it."
        )
    return (
        y.drop_vars([name for name in renames.values() if name in y.coords]).rename(renames) if renames else y
    )


def _same_axis(x: xr.DataArray, ours: Hashable, y: Labelled, theirs: Hashable) -> bool:
    if role(x, ours) and role(y, theirs):
        return role(x, ours) == role(y, theirs)
    if (place := _axis_of_places(x, ours)) and place == _axis_of_places(y, theirs):
        return True  # the places themselves are compared later
    labelled = ours in x.coords and theirs in y.coords
    return labelled and _positions(x[ours].values, y[theirs].values, False) is not None


def _axis_of_places(array: xr.DataArray | xr.Dataset, dim: Hashable) -> tuple[int, tuple[int, ...]] | None:
    """Which axis `dim` is of the latitudes of a curvilinear grid or of stations, and their shape."""
    for name, coord in array.coords.variables.items():
        if name not in array.dims and dim in coord.dims and role(array, name) == "latitude":
            return coord.dims.index(dim), coord.shape
    return None


def _order(x: xr.DataArray, y: Labelled, dim: Hashable, names: tuple[str, str]) -> np.ndarray | None:
    """Where each of x's cells along `dim` is in y; None if they are paired as they come."""
    our_key, their_key = _identifiers(x, y, dim)
    if our_key not in x.coords or their_key not in y.coords:
        if x.sizes[dim] != y.sizes[dim]:
            raise ValueError(
                f"The grids differ along {dim}: {names[0]} has {x.sizes[dim]:,} values, "
                f"and {names[1]} has {y.sizes[dim]:,}. {_REMEDY}"
            )
        return None
    # Air at 2 m may be paired with wind at 10 m, whether or not the heights have a dimension.
    if x.sizes[dim] == y.sizes[dim] == 1 and _is_vertical(x, dim):
        return None
    ours, theirs = _labels(x, our_key), _labels(y, their_key)
    order = _positions(ours, theirs, "longitude" in (role(x, our_key), role(y, their_key)))
    if order is None:
        raise ValueError(_difference(our_key, names, ours, theirs))
    return order


def _identifiers(x: xr.DataArray, y: Labelled, dim: Hashable) -> tuple[Hashable, Hashable]:
    """The coordinates of x and y that tell the cells along `dim` apart. Stations may have names beside it."""
    ours, theirs = (
        {name: coord for name, coord in array.coords.variables.items() if coord.dims == (dim,)}
        for array in (x, y)
    )
    for name in ours:
        if name in theirs and "cf_role" in ours[name].attrs | theirs[name].attrs:
            return name, name
    if dim in ours and dim in theirs:
        return dim, dim
    our_text, their_text = _texts(x, ours), _texts(y, theirs)
    # Names are unique, as the stations' countries are not.
    unique = [name for name, text in our_text.items() if len(set(text)) == len(text)]
    candidates = [(name, name) for name in unique if name in their_text]
    candidates += [(a, b) for a in unique for b in their_text if set(our_text[a]) == set(their_text[b])]
    candidates += [(name, name) for name in our_text if name in their_text]
    return candidates[0] if candidates else (dim, dim)


def _texts(array: xr.DataArray | xr.Dataset, names: Iterable[Hashable]) -> dict[Hashable, np.ndarray]:
    """Those of the named coordinates that hold text."""
    return {name: _as_text(_labels(array, name)) for name in names if array[name].dtype.kind in "OSUT"}


def _labels(array: xr.DataArray | xr.Dataset, name: Hashable) -> np.ndarray:
    """A coordinate's values. Stores are opened with lazy names, which are read as an index would be."""
    coord = array.coords.variables[name]
    return coord.values if coord.chunks is None else read_now(coord.data)


def _is_vertical(array: xr.DataArray, dim: Hashable) -> bool:
    attrs = array[dim].attrs
    marked = attrs.get("axis") == "Z" or "positive" in attrs
    return marked or role(array, dim) == "level" or str(dim).lower() in ("height", "depth")


def _positions(ours: np.ndarray, theirs: np.ndarray, circular: bool) -> np.ndarray | None:
    numeric = ours.dtype.kind in "fiu" and theirs.dtype.kind in "fiu"
    if len(ours) != len(theirs) or (not numeric and (ours.dtype.kind in "fiu" or theirs.dtype.kind in "fiu")):
        return None
    if not numeric:
        ours, theirs = _as_text(ours), _as_text(theirs)
    if np.array_equal(ours, theirs):
        return np.arange(len(ours))
    # The shift keeps a longitude just short of 360 beside 0.
    keys = [
        (labels.astype(float) + 1e-3) % 360 if circular and numeric else labels for labels in (ours, theirs)
    ]
    our_order, order = np.argsort(keys[0], kind="stable"), np.empty(len(ours), int)
    order[our_order] = np.argsort(keys[1], kind="stable")
    if not numeric:
        return order if np.array_equal(ours, theirs[order]) else None
    gaps = np.diff(keys[0][our_order].astype(float))
    return order if _close(ours, theirs[order], circular, 0.25 * gaps[gaps > 0].min(initial=np.inf)) else None


def _as_text(labels: np.ndarray) -> np.ndarray:
    """Labels in one type of text. NumPy itself will not convert tuples, UTF-8 or text of variable width."""
    if labels.dtype.kind not in "OST":
        return labels.astype(str)
    return np.array(
        [each.decode(errors="backslashreplace") if isinstance(each, bytes) else str(each) for each in labels]
    )


def _close(ours: np.ndarray, theirs: np.ndarray, circular: bool, most: float = np.inf) -> bool:
    """Whether labels agree to float32 precision, and within `most`."""
    difference = ours.astype(float) - theirs
    difference = (difference + 180.0) % 360.0 - 180.0 if circular else difference
    scale = 360.0 if circular else np.abs(np.nan_to_num(ours)).max()
    tolerance = min(2 * np.finfo(np.float32).eps * scale, most)
    return bool(((np.abs(difference) <= tolerance) | np.isnan(difference)).all())


def _twin(x: xr.DataArray, y: Labelled, theirs: Hashable) -> Hashable | None:
    """x's latitude or longitude that corresponds to one of y's which is not a dimension."""
    if theirs not in y.dims and role(y, theirs) in PLACES:
        for ours in x.coords:
            if role(x, ours) == role(y, theirs) and set(x[ours].dims) == set(y[theirs].dims):
                return ours
    return None


def _with_places_checked(
    x: xr.DataArray, y: Labelled, shared: list[Hashable], names: tuple[str, str]
) -> Labelled:
    """Curvilinear grids and stations have their places in coordinates that are not dimensions."""
    for theirs in y.coords:
        if y[theirs].ndim and set(y[theirs].dims) <= set(shared) and (ours := _twin(x, y, theirs)):
            check = partial(_check_places, ours, names, role(x, ours) == "longitude")
            places = x[ours].data, y[theirs].transpose(*x[ours].dims).data
            if isinstance(y, xr.Dataset):
                y = y.copy(
                    data={name: checked(part.data, check, *places) for name, part in y.data_vars.items()}
                )
            else:
                y = y.copy(deep=False, data=checked(y.data, check, *places))
    return y


def _check_places(
    name: Hashable, names: tuple[str, str], circular: bool, ours: np.ndarray, theirs: np.ndarray
) -> None:
    if not _close(ours, theirs, circular):
        raise ValueError(_difference(name, names, ours, theirs))


def _difference(
    name: Hashable, names: tuple[str, str], ours: np.ndarray, theirs: np.ndarray, remedy: str = _REMEDY
) -> str:
    ours, theirs = (_as_text(a.ravel()) if a.dtype.kind in "OST" else a.ravel() for a in (ours, theirs))
    shown = [f"{len(labels):,} values from {labels[0]!s} to {labels[-1]!s}" for labels in (ours, theirs)]
    if shown[0] == shown[1]:
        first = np.flatnonzero(_as_text(ours) != _as_text(theirs))[0]
        shown = [f"{labels[first]!s} at position {first}" for labels in (ours, theirs)]
    return (
        f"The grids differ along {name}: {names[0]} has {shown[0]}, and {names[1]} has {shown[1]}. {remedy}"
    )

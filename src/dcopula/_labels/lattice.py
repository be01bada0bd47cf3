"""The lattice of a field: its spatial dimensions, their spacings, and how it came onto them."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import between, listing
from dcopula._labels.cosmology import length_in
from dcopula._labels.places import PLACES, place_names, role

#: The dimension along which `dc.open` stacks the boxes of a suite. It is labelled by their files.
SUITE = "box"
#: The attributes that say how a field was made. What is made of the field keeps them.
ORIGIN = (
    *("particles", "scheme", "kind", "redshift", "weighted_by", "line_of_sight", "shift_per_velocity"),
    *("smoothing_radius", "smoothing_window", "mock"),
)
_ANGULAR = ("deg", "rad", "°")
_OTHER_ANGLES = ("rlat", "rlon", "grid_latitude", "grid_longitude", "ra", "dec")


@dataclass(frozen=True)
class Lattice:
    dims: tuple[Hashable, ...]
    shape: tuple[int, ...]
    spacing: np.ndarray
    units: str

    def require_within_half(self, name: str, distance: float, periodic: bool = True) -> None:
        """Beyond half of a periodic box cells are nearer the other way round; beyond any other are none."""
        sides = self.spacing * self.shape
        most, limit = (
            (0.5 * sides.min(), "half the box")
            if periodic
            else (float(np.linalg.norm(sides)), "the box's diagonal")
        )
        if distance > most * (1 + 1e-9):
            raise ValueError(
                f"{self.length(distance)} is beyond {limit}, {self.length(most)}. Reduce {name}."
            )

    def length(self, value: float) -> str:
        return f"{value:g} {self.units}".strip()


def spatial_dims(field: xr.DataArray, dims: Hashable | Sequence[Hashable] | None) -> tuple[Hashable, ...]:
    """The dimensions that span space, in the field's order. By default, all that have more than one cell."""
    if dims is None:
        wanted = [dim for dim in field.dims if field.sizes[dim] > 1 and not _is_suite(field, dim)]
    else:
        wanted = list(dims) if isinstance(dims, list | tuple) else [dims]
    if unknown := [dim for dim in wanted if dim not in field.dims]:
        raise ValueError(
            f"The field has no dimension {listing(unknown)}. Choose dims from: {listing(field.dims)}."
        )
    if not 1 <= len(set(wanted)) <= 3:
        raise ValueError(
            f"A field has 1 to 3 spatial dimensions, not {len(set(wanted))} ({listing(wanted)}). "
            "Name them with dims; the others are looped over."
        )
    return tuple(dim for dim in field.dims if dim in wanted)


def lattice_of(
    field: xr.DataArray, dims: Hashable | Sequence[Hashable] | None, needs_distances: bool = True
) -> Lattice:
    """Lengths are in the units of the coordinates, or in cells if there are none.

    A map of a sphere is refused, unless the caller can do without distances. Lengths are then in cells.
    """
    dims = spatial_dims(field, dims)
    shape = tuple(field.sizes[dim] for dim in dims)
    if len(dims) > 1 and (angles := _angles(field, dims)):
        if needs_distances:
            raise ValueError(
                f"The field lies on a sphere, along {listing(angles)}, so its cells differ in size. "
                "Project it onto a flat grid, or give pair_copula offsets in cells instead of distances."
            )
        for dim in dims:
            _spacing(field[dim])  # refuses dates and uneven steps
        return Lattice(dims, shape, np.ones(len(dims)), "cells")
    spacing = np.array([_spacing(field[dim]) for dim in dims])
    labelled = [dim for dim in dims if dim in field.coords]
    given = (str(field[dim].attrs["units"]) for dim in labelled if "units" in field[dim].attrs)
    units = {"degrees" if each.startswith("degree") else each for each in given}
    if len(units) > 1 or 0 < len(labelled) < len(dims):
        found = {
            dim: field[dim].attrs.get("units", "no units") if dim in labelled else "cells" for dim in dims
        }
        raise ValueError(f"The spatial coordinates must share their units, but have {found}. Set them alike.")
    # Spacings that differ only by rounding would make a sphere lopsided, and so break ties.
    spacing[np.isclose(spacing, spacing[0], rtol=1e-6, atol=0)] = spacing[0]
    return Lattice(dims, shape, spacing, units.pop() if units else "" if labelled else "cells")


def with_box_size(field: xr.DataArray, box_size: float | Sequence[float]) -> xr.DataArray:
    """The field with coordinates that span `box_size` along x, y and z, or its last numeric dimensions."""
    dims = [dim for dim in field.dims if field[dim].dtype.kind in "fiu" and field.sizes[dim] > 1]
    named = [dim for dim in dims if str(dim).lower() in ("x", "y", "z")]
    dims = named if len(named) > 1 else dims
    sides = list(box_size) if isinstance(box_size, Sequence | np.ndarray) else [box_size] * min(len(dims), 3)
    if not 1 <= len(sides) <= len(dims):
        raise ValueError(f"box_size has {len(sides)} sides, but the spatial dimensions are: {listing(dims)}.")
    coords = {}
    for dim, side in zip(dims[-len(sides) :], sides, strict=True):
        size = field.sizes[dim]
        coords[dim] = (dim, np.arange(size) * (between("box_size", side, 0) / size), field[dim].attrs)
    return field.assign_coords(coords)


def require_same_units(
    fields: Sequence[xr.DataArray], names: Sequence[str], dims: Iterable[Hashable]
) -> None:
    """Refuse fields whose coordinates along the first one's `dims` are in different units."""
    for dim in dims:
        found: dict[str, str] = {}
        for field, name in zip(fields, names, strict=True):
            # A field may have the dimension under another name.
            own = [dim] if dim in field.dims else [d for d in field.dims if d not in fields[0].dims]
            units = [_units_of(field, each) for each in own]
            if all(units) and len(set(units)) == 1:
                found.setdefault(units[0], name)
        if len(found) > 1:
            each = " and ".join(f"{name} has {units}" for units, name in found.items())
            raise ValueError(f"The units of {dim} differ: {each}. Convert the coordinates to one unit.")


def origin_attrs(field: xr.DataArray) -> dict[str, Any]:
    return {key: field.attrs[key] for key in ORIGIN if key in field.attrs}


def origins(field: xr.DataArray) -> list[dict[str, Any]]:
    """How each box was made. What differs within a suite is a coordinate, with "" for what a box lacks."""
    keys = [key for key in ORIGIN if key in field.coords]
    columns = [column.values.ravel().tolist() for column in xr.broadcast(*(field[key] for key in keys))]
    boxes = [
        {key: value for key, value in zip(keys, row, strict=True) if value != ""}
        for row in zip(*columns, strict=True)
    ]
    return [box | origin_attrs(field) for box in boxes or [{}]]


def offset_label(offset: Iterable[int]) -> str:
    """As "(4, 0, 0)"."""
    return f"({listing(map(int, offset))})"


def _is_suite(field: xr.DataArray, dim: Hashable) -> bool:
    return dim == SUITE and field[dim].dtype.kind in "OSTU"


def _units_of(field: xr.DataArray, dim: Hashable) -> str:
    """In one spelling; "" if the coordinate has none."""
    units = str(field[dim].attrs.get("units", "")).strip()
    if length := length_in(units):
        return str(length)
    if units.lower().startswith(("deg", "°")):
        return "degrees"
    return re.sub(r"^(?:(k)ilo)?met(?:er|re)s?$", r"\1m", units)


def _angles(field: xr.DataArray, dims: Sequence[Hashable]) -> list[Hashable]:
    """The `dims` that run over a sphere: angles, or indices of cells that have latitudes and longitudes."""
    placed = [dim for dim in dims if any(dim in field[name].dims for name in place_names(field))]
    indices = [dim for dim in placed if len(placed) > 1 and not _is_length(field, dim)]
    return [dim for dim in dims if dim in indices or _is_angle(field, dim)]


def _is_length(field: xr.DataArray, dim: Hashable) -> bool:
    units = _units_of(field, dim).lower()
    return units not in ("", "1", "-", "none", "index", "cells") and not units.startswith(_ANGULAR)


def _is_angle(field: xr.DataArray, dim: Hashable) -> bool:
    """A latitude or a longitude, also about a rotated pole or on the sky. A flat patch of x and y is none."""
    if dim not in field.coords:
        return False
    attrs = field[dim].attrs
    names = {str(dim).lower(), attrs.get("standard_name")}
    is_angular = str(attrs.get("units", "degrees")).lower().startswith(_ANGULAR)
    return is_angular and (role(field, dim) in PLACES or not names.isdisjoint(_OTHER_ANGLES))


def _spacing(coord: xr.DataArray) -> float:
    if coord.dtype.kind not in "fiu" or coord.size < 2:
        raise ValueError(
            f"{coord.name} is no spatial dimension: it has {coord.size} labels of type {coord.dtype}. "
            "Name the spatial ones with dims; the others are looped over."
        )
    labels = coord.values.astype(float)
    steps, mean = np.diff(labels), (labels[-1] - labels[0]) / (len(labels) - 1)
    rounding = 4 * np.finfo(np.float32).eps * np.abs(labels).max()
    if not mean or not (np.abs(steps - mean) <= max(1e-3 * abs(mean), min(rounding, 0.1 * abs(mean)))).all():
        raise ValueError(
            f"{coord.name} must be evenly spaced, but its steps run from {steps.min():g} to {steps.max():g}. "
            "Interpolate the field onto an even grid, or leave the dimension out of dims."
        )
    return abs(mean)

"""The lattice and the labels of a field that is made here."""

from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import between, whole_number
from dcopula._labels.lattice import with_box_size

AXES = ("x", "y", "z")
_MOST_CELLS = {1: 2**26, 2: 2**17, 3: 2**13}  # per axis


def checked_lattice(
    name: str, cells: Any, box_size: Any, ndim: int
) -> tuple[tuple[int, ...], tuple[float, ...]]:
    per_axis = []
    for label, given in ((name, cells), ("box_size", box_size)):
        if np.shape(given) not in ((), (ndim,)):
            raise ValueError(
                f"{label} must be one number, or one for each of the {ndim} axes, not {given!r}."
            )
        per_axis.append(np.broadcast_to(given, ndim).tolist())
    shape = tuple(whole_number(name, n, 2, _MOST_CELLS[ndim]) for n in per_axis[0])
    return shape, tuple(between("box_size", side, 0) for side in per_axis[1])


def new_field(values: Any, box: tuple[float, ...], attrs: dict[str, Any]) -> xr.DataArray:
    return with_box_size(xr.DataArray(values, dims=AXES[: len(box)], name="delta", attrs=attrs), box)

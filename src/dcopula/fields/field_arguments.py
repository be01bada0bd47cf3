"""Checks the arguments that several statistics of fields share."""

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array, between
from dcopula._labels.grid_matching import on_grid_of
from dcopula._labels.lattice import Lattice, require_same_units
from dcopula.fields.kernels.offsets import offsets_around


def on_the_same_grid(field: xr.DataArray, given: xr.DataArray | np.ndarray, lattice: Lattice) -> xr.DataArray:
    """The argument `other`, with the field's labels."""
    other = as_array("other", given)
    if other.ndim == field.ndim and "dim_0" in (field.dims[0], other.dims[0]):
        # Without names, axes go by position.
        other = xr.DataArray(other.data, dims=field.dims, attrs=other.attrs)
    require_same_units([field, other], ("field", "other"), lattice.dims)
    other = on_grid_of(field, other, ("field", "other"))
    if not set(lattice.dims) <= set(other.dims):
        raise ValueError(f"other has the dimensions {dict(other.sizes)}, but field has {dict(field.sizes)}.")
    return other


def offsets_at(
    separation: float, lattice: Lattice, directions: int | None, periodic: bool = True
) -> np.ndarray:
    """The offsets for one of the argument `separations`: one of each d and −d."""
    lattice.require_within_half("separations", between("Each of separations", separation, 0), periodic)
    offsets = offsets_around(separation, lattice.spacing, directions, None if periodic else lattice.shape)
    if not len(offsets):
        raise ValueError(
            f"No two cells are about {lattice.length(separation)} apart: the nearest are "
            f"{lattice.length(lattice.spacing.min())} apart. Choose larger separations."
        )
    return offsets

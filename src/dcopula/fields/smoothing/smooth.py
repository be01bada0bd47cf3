"""Smooths a field."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array, between, one_of
from dcopula._labels.lattice import lattice_of
from dcopula._labels.provenance import origin_of
from dcopula._labels.results import inherited_coords
from dcopula.fields.smoothing.kernels.windows import WINDOWS, window_factors, window_reach
from dcopula.fields.smoothing.smoothing_graph import smoothed
from dcopula.fields.snapshots import per_snapshot

_MOST_REACH = {1: 2**20, 2: 1024, 3: 128}


def smooth(
    field: xr.DataArray | np.ndarray,
    radius: float,
    *,
    window: str = "tophat",
    periodic: bool = True,
    dims: Sequence[Hashable] | None = None,
) -> xr.DataArray:
    """The mean of a field around each cell.

    The result never leaves the field's range, and cells in an empty void stay exactly equal.

    Parameters
    ----------
    field
        With a value in every cell, if it is periodic.
    radius
        In the units of the coordinates, or in cells if there are none; at most half the box.
    window
        "tophat" is a sphere, whose edge cells count with their volume inside it. For "gaussian", `radius`
        is the standard deviation.
    periodic
        If false, the field ends at its edges, and NaN marks cells outside a survey or a domain.
        They stay NaN, and the others get the mean of the cells inside.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Examples
    --------
    >>> dc.fields.smooth(np.array([0.0, 0.0, 4.0, 0.0, 0.0]), radius=1).values
    array([0., 1., 2., 1., 0.])
    """
    field = as_array("field", field)
    radius, window = between("radius", radius, 0), one_of("window", window, WINDOWS)
    lattice = lattice_of(field, dims)
    lattice.require_within_half("radius", radius, one_of("periodic", periodic, (False, True)))
    reach, most = window_reach(window, radius, lattice.spacing).max(), _MOST_REACH[len(lattice.dims)]
    if reach > most:
        raise ValueError(
            f"A window may reach {most} cells, but radius={radius:g} reaches {reach}. "
            "Average the field onto a coarser grid first, with field.coarsen(...).mean()."
        )

    build = partial(smoothed, factors=window_factors(window, radius, lattice.spacing), periodic=periodic)
    looped, results = per_snapshot(build, [field], lattice.dims)
    attrs = {
        "long_name": f"smoothed {field.attrs.get('long_name', field.name or 'field')}",
        "units": field.attrs.get("units", "1"),
        "smoothing_radius": radius,
        "smoothing_window": window,
    }
    variable = xr.Variable([*looped, *lattice.dims], results["smoothed"], attrs).transpose(*field.dims)
    result = xr.DataArray(variable, inherited_coords([field], field.dims), name=field.name)
    result.encoding = origin_of([field])
    return result

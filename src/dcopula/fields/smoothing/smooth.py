"""Smooths a field."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_array, between, one_of
from dcopula._labels.lattice import Lattice, lattice_of, origin_attrs
from dcopula._labels.provenance import origin_of
from dcopula._labels.results import inherited_coords
from dcopula.fields.smoothing.kernels.windows import WINDOWS, window_factors, window_reach
from dcopula.fields.smoothing.smoothing_graph import smoothed
from dcopula.fields.snapshots import per_snapshot

_MOST_REACH = {1: 2**20, 2: 1024, 3: 128}
#: In cells. A top-hat then lies inside its cell, and a Gaussian gives a neighbour 0.4% of its weight.
_IDLE_RADIUS = {"tophat": 0.5, "gaussian": 0.3}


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
        In the units of the coordinates, or in cells if there are none; at most half the box. A window that
        would stay within one cell is refused.
    window
        "tophat" is a sphere, whose edge cells count with their volume inside it. For "gaussian", `radius`
        is the standard deviation.
    periodic
        If false, the field ends at its edges, and NaN marks cells outside the domain.
        They stay NaN, and the others get the mean of the cells inside.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Examples
    --------
    >>> dc.fields.smooth(np.array([0.0, 0.0, 4.0, 0.0, 0.0]), radius=1).values
    array([0., 1., 2., 1., 0.])
    """
    field = as_array("field", field)
    lattice, window = lattice_of(field, dims), one_of("window", window, WINDOWS)
    radius = checked_radius("radius", radius, lattice, window, one_of("periodic", periodic, (False, True)))

    build = partial(smoothed, factors=window_factors(window, radius, lattice.spacing), periodic=periodic)
    looped, results = per_snapshot(build, [field], lattice.dims)
    attrs = origin_attrs(field) | {
        "long_name": f"smoothed {field.attrs.get('long_name', field.name or 'field')}",
        "units": field.attrs.get("units", "1"),
        "smoothing_radius": radius,
        "smoothing_window": window,
    }
    variable = xr.Variable([*looped, *lattice.dims], results["smoothed"], attrs).transpose(*field.dims)
    result = xr.DataArray(variable, inherited_coords([field], field.dims), name=field.name)
    result.encoding = origin_of([field])
    return result


def checked_radius(
    name: str, radius: float, lattice: Lattice, window: str = "tophat", periodic: bool = True
) -> float:
    """The argument `name`, as the radius of a window that reaches other cells, but not too many."""
    radius, idle = between(name, radius, 0), _IDLE_RADIUS[window] * lattice.spacing.min()
    if radius <= idle:
        raise ValueError(
            f"{name}={radius:g} would smooth nothing: the cells are {lattice.length(lattice.spacing.min())} "
            f"wide. Give a radius above {lattice.length(idle)}, in the units of the coordinates."
        )
    lattice.require_within_half(name, radius, periodic)
    reach, most = window_reach(window, radius, lattice.spacing).max(), _MOST_REACH[len(lattice.dims)]
    if reach > most:
        raise ValueError(
            f"A window may reach {most} cells, but {name}={radius:g} reaches {reach}. "
            "Average the field onto a coarser grid first, with field.coarsen(...).mean()."
        )
    return radius

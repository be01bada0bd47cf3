"""Makes a field from particles."""

from collections.abc import Sequence
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, one_of
from dcopula._labels.provenance import origin_of
from dcopula.fields.making.deposit_graph import deposited
from dcopula.fields.making.kernels.deposition import SCHEMES, Mesh
from dcopula.fields.making.new_fields import AXES, checked_lattice, new_field


def deposit(
    positions: xr.DataArray | ArrayLike,
    cells: int | Sequence[int],
    box_size: float | Sequence[float],
    *,
    scheme: str = "cic",
    weights: xr.DataArray | ArrayLike | None = None,
    velocities: xr.DataArray | ArrayLike | None = None,
    axis: str = "z",
) -> xr.DataArray:
    """The density contrast of particles in a periodic box. Positions outside it wrap.

    Parameters
    ----------
    positions
        A row per particle, with 1 to 3 columns. `dc.open_particles` reads them lazily.
    cells, box_size
        One number, or one per axis. Cell i spans i to i + 1 spacings, and is labelled with its start.
    scheme
        Nearest grid point, "ngp"; cloud in cell, "cic"; or triangular-shaped cloud, "tsc".
    weights
        One per particle.
    velocities
        As lengths, which is v / (aH) for redshift space: a row or one number per particle.
    axis
        "x", "y" or "z": the line of sight, along which `velocities` shift the particles.

    Examples
    --------
    >>> dc.fields.deposit([[0.5], [2.0]], cells=4, box_size=4).values
    array([ 1.,  0.,  0., -1.])
    """
    positions = as_array("positions", positions)
    if positions.ndim != 2 or positions.shape[1] > 3:
        raise ValueError(
            f"positions must have a row per particle and 1 to 3 columns, not the shape {positions.shape}."
        )
    count, ndim = positions.shape
    shape, box = checked_lattice("cells", cells, box_size, ndim)
    others: dict[str, tuple[Any, list[tuple[int, ...]]]] = {
        "weights": (weights, [(count,)]),
        "velocities": (velocities, [(count,), (count, ndim)]),
    }
    arrays = {name: as_array(name, given) for name, (given, _) in others.items() if given is not None}
    for name, array in arrays.items():
        if array.shape not in others[name][1]:
            shapes = " or ".join(map(str, others[name][1]))
            raise ValueError(f"{name} must have the shape {shapes} to go with positions, not {array.shape}.")
    line_of_sight = AXES.index(one_of("axis", axis, AXES if velocities is None else AXES[:ndim]))
    mesh = Mesh(shape, box, SCHEMES[one_of("scheme", scheme, SCHEMES)], line_of_sight)

    data = {name: array.data for name, array in arrays.items()}
    values = deposited(positions.data, data.get("weights"), data.get("velocities"), mesh)
    attrs = {"long_name": "density contrast", "units": "1", "scheme": scheme, "particles": count}
    field = new_field(values, box, attrs | ({"line_of_sight": axis} if "velocities" in arrays else {}))
    for dim in field.dims if "units" in positions.attrs else ():
        field[dim].attrs["units"] = positions.attrs["units"]
    field.encoding = origin_of([positions, *arrays.values()])
    return field

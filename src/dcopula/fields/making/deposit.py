"""Makes a field from particles."""

import os
from collections.abc import Sequence
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, one_of, variables
from dcopula._labels.cosmology import completed
from dcopula._labels.provenance import origin_of
from dcopula.fields.making.deposit_graph import deposited
from dcopula.fields.making.kernels.deposition import SCHEMES, Mesh
from dcopula.fields.making.new_fields import AXES, checked_lattice, new_field
from dcopula.fields.making.redshift_space import shift_per_velocity

_LEAST_SHIFT_IN_KPC = 20.0  # that of 2 km/s; shifts that were worked out in Mpc are some 1 to 10


def deposit(
    positions: xr.Dataset | xr.DataArray | ArrayLike,
    cells: int | Sequence[int],
    box_size: float | Sequence[float] | None = None,
    *,
    scheme: str = "cic",
    redshift_space: str | None = None,
    weights: xr.DataArray | ArrayLike | None = None,
    velocities: xr.DataArray | ArrayLike | None = None,
    axis: str = "z",
) -> xr.DataArray:
    """The density contrast of particles in a periodic box. Positions outside it wrap.

    Parameters
    ----------
    positions
        The particles as `dc.open_particles` gives them, with their weights and their header. Or an array
        with a row per particle and 1 to 3 columns.
    cells
        One number, or one per axis. Cell i spans i to i + 1 spacings, and is labelled with its start.
    box_size
        Likewise, in the units of the positions. It is needed only where no header gives it.
    scheme
        Nearest grid point, "ngp"; cloud in cell, "cic"; or triangular-shaped cloud, "tsc".
    redshift_space
        "x", "y" or "z": the line of sight of a distant observer, along which each particle is shifted by
        v / (aH). The units, the scale factor a and the Hubble rate H come from the header.
    weights
        One per particle, in place of any that the particles have.
    velocities, axis
        Instead of `redshift_space`, shifts of your own along `axis`: lengths in the units of the positions,
        as a row or one number per particle.

    Examples
    --------
    >>> dc.fields.deposit([[0.5], [2.0]], cells=4, box_size=4).values
    array([ 1.,  0.,  0., -1.])

    Today, 200 km/s is a shift of 2 Mpc/h:

    >>> np.save("one.npy", [[0.5, 200.0]])
    >>> header = {"box_size": 4, "length_unit": "Mpc/h", "redshift": 0}
    >>> particles = dc.open_particles("one.npy", positions=0, velocities=1, header=header)
    >>> dc.fields.deposit(particles, 4, redshift_space="x").values
    array([-1., -1.,  3., -1.])
    """
    particles = _as_particles(positions, box_size)
    header, background, shift = particles.attrs, None, 1.0
    if weights is None:
        weights, background = particles.get("weights"), particles.get("background")
    if redshift_space is not None:
        if velocities is not None or axis not in ("z", redshift_space):
            raise ValueError(
                "redshift_space works the shifts out and names their axis. Leave out velocities and axis."
            )
        axis = one_of("redshift_space", redshift_space, AXES[: particles.positions.shape[-1]])
        velocities, shift = _velocities_of(particles), shift_per_velocity(header)

    positions = as_array("positions", particles.positions)
    if positions.ndim != 2 or positions.shape[1] > 3:
        raise ValueError(
            f"positions must have a row per particle and 1 to 3 columns, not the shape {positions.shape}."
        )
    count, ndim = positions.shape
    shape, box = checked_lattice("cells", cells, header["box_size"], ndim)
    others: dict[str, tuple[Any, list[tuple[int, ...]]]] = {
        "weights": (weights, [(count,)]),
        "background": (background, [(count,)]),
        "velocities": (velocities, [(count,), (count, ndim)]),
    }
    arrays = {name: as_array(name, given) for name, (given, _) in others.items() if given is not None}
    for name, array in arrays.items():
        if array.shape not in others[name][1]:
            shapes = " or ".join(map(str, others[name][1]))
            raise ValueError(f"{name} must have the shape {shapes} to go with positions, not {array.shape}.")
    line_of_sight = AXES.index(one_of("axis", axis, AXES if velocities is None else AXES[:ndim]))
    least_shift = _LEAST_SHIFT_IN_KPC * (not redshift_space and header.get("length_unit") in ("kpc", "kpc/h"))
    mesh = Mesh(shape, box, SCHEMES[one_of("scheme", scheme, SCHEMES)], line_of_sight, shift, least_shift)

    data = {name: array.data for name, array in arrays.items()}
    values = deposited(
        positions.data, data.get("weights"), data.get("velocities"), data.get("background"), mesh
    )
    attrs = {"long_name": "density contrast", "units": "1", "scheme": scheme, "particles": count}
    attrs |= {key: header[key] for key in ("kind", "redshift") if key in header}
    if "weights" in arrays:
        attrs["weighted_by"] = arrays["weights"].attrs.get("long_name", "weights")
    attrs |= {"line_of_sight": axis} if "velocities" in arrays else {}
    attrs |= {"shift_per_velocity": shift} if redshift_space else {}
    field = new_field(values, box, attrs)
    for dim in field.dims if "length_unit" in header else ():
        field[dim].attrs["units"] = header["length_unit"]
    field.encoding = origin_of([positions, *arrays.values()])
    return field


def _as_particles(given: xr.Dataset | xr.DataArray | ArrayLike, box_size: Any) -> xr.Dataset:
    """A Dataset whose attributes have the box, and any units that its arrays state."""
    if isinstance(given, str | os.PathLike):
        raise TypeError(
            "positions must be particles or an array, not a path. Open it with dc.open_particles first."
        )
    if isinstance(given, xr.Dataset):
        particles = variables("The particles", given, ["positions"], "dc.open_particles")
        header = dict(particles.attrs)
    else:
        positions = as_array("positions", given)
        particles, header = xr.Dataset({"positions": positions.variable}), {}
        particles.positions.encoding = positions.encoding
        if positions.encoding.get("header_shape") == positions.shape:  # straight from `open_particles`
            header = dict(positions.encoding["header"])
    header = completed(header, {} if box_size is None else {"box_size": box_size})
    if "box_size" not in header:
        raise ValueError("The particles do not say how large their box is. Give box_size (--box-size).")
    for name, key in (("positions", "length_unit"), ("velocities", "velocity_unit")):
        if name in particles and "units" in particles[name].attrs:
            header.setdefault(key, particles[name].attrs["units"])
    return particles.assign_attrs(header)


def _velocities_of(particles: xr.Dataset) -> xr.DataArray:
    if "velocities" not in particles:
        raise ValueError(
            "Redshift space needs velocities, and the particles have none. Pass all that dc.open_particles "
            "gives, and name them there with velocities= (--velocities) if it finds none."
        )
    return particles.velocities

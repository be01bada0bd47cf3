"""Makes fields: from particles, or at random."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, between, one_of, whole_number
from dcopula._labels.lattice import with_box_size
from dcopula._labels.provenance import origin_of
from dcopula.fields.making.kernels.deposition import SCHEMES, Mesh
from dcopula.fields.making.kernels.synthesis import Recipe, tabulated, variance
from dcopula.fields.making.making_graphs import deposited, generated

_AXES = ("x", "y", "z")
_MOST_CELLS = {1: 2**26, 2: 2**17, 3: 2**13}  # per axis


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
    shape, box = _lattice("cells", cells, box_size, ndim)
    others: dict[str, tuple[Any, list[tuple[int, ...]]]] = {
        "weights": (weights, [(count,)]),
        "velocities": (velocities, [(count,), (count, ndim)]),
    }
    arrays = {name: as_array(name, given) for name, (given, _) in others.items() if given is not None}
    for name, array in arrays.items():
        if array.shape not in others[name][1]:
            shapes = " or ".join(map(str, others[name][1]))
            raise ValueError(f"{name} must have the shape {shapes} to go with positions, not {array.shape}.")
    line_of_sight = _AXES.index(one_of("axis", axis, _AXES if velocities is None else _AXES[:ndim]))
    mesh = Mesh(shape, box, SCHEMES[one_of("scheme", scheme, SCHEMES)], line_of_sight)

    data = {name: array.data for name, array in arrays.items()}
    values = deposited(positions.data, data.get("weights"), data.get("velocities"), mesh)
    attrs = {"long_name": "density contrast", "units": "1", "scheme": scheme, "particles": count}
    field = _labelled(values, box, attrs | ({"line_of_sight": axis} if "velocities" in arrays else {}))
    for dim in field.dims if "units" in positions.attrs else ():
        field[dim].attrs["units"] = positions.attrs["units"]
    field.encoding = origin_of([positions, *arrays.values()])
    return field


def generate(
    shape: Sequence[int],
    box_size: float | Sequence[float],
    spectrum: Callable[[np.ndarray], np.ndarray] | tuple[ArrayLike, ArrayLike],
    *,
    margin: Any = None,
    seed: int = 0,
) -> xr.DataArray:
    """A lazy random field with a Gaussian copula and any one-point distribution: the null hypothesis.

    Parameters
    ----------
    shape
        The cells along each of 1 to 3 axes.
    box_size
        One length, or one per axis.
    spectrum
        P(k) of the Gaussian field, whose variance is Σ P(k) / volume; k is in radians per length. A function
        of an array of k > 0, or a table (k, P), which is interpolated as a power law and is 0 outside.
    margin
        A frozen `scipy.stats` distribution for the values; "lognormal" for exp(g − σ²/2) − 1; or None for
        the Gaussian field g itself.
    seed
        The same seed gives the same g, whatever the margin and the memory.

    Examples
    --------
    >>> field = dc.fields.generate((32, 32, 32), 100, lambda k: 50 * np.exp(-(k**2)), margin="lognormal")
    >>> bool(field.min() > -1)
    True
    """
    if np.ndim(shape) != 1 or not 1 <= len(shape) <= 3:
        raise ValueError(f"shape must list the cells along 1 to 3 axes, such as (64, 64, 64), not {shape!r}.")
    cells, box = _lattice("shape", shape, box_size, len(shape))
    if not (margin is None or hasattr(margin, "dist") or (isinstance(margin, str) and margin == "lognormal")):
        raise ValueError(
            f'margin must be None, "lognormal" or a frozen scipy.stats distribution, not {margin!r}.'
        )
    padding = (1,) * (len(cells) == 1)
    recipe = Recipe(
        cells + padding, box + padding, _checked_spectrum(spectrum), whole_number("seed", seed, 0)
    )
    if not any(sum(variance(recipe, j, j + 1)) for j in {0, min(1, recipe.modes[1] - 1)}) and not callable(
        spectrum
    ):
        least = 2 * np.pi / max(box)
        raise ValueError(
            f"spectrum is 0 at the box's wavenumbers, from {least:g} up. k is in radians per length."
        )
    if hasattr(margin, "dist") and np.isnan(margin.support()).any():
        raise ValueError("margin has parameters that its distribution does not allow.")
    values = generated(recipe, margin)
    name = "gaussian" if margin is None else margin if isinstance(margin, str) else margin.dist.name
    attrs = {"long_name": "generated field", "units": "1", "margin": name, "seed": recipe.seed}
    return _labelled(values[:, 0] if padding else values, box, attrs)


def _lattice(name: str, cells: Any, box_size: Any, ndim: int) -> tuple[tuple[int, ...], tuple[float, ...]]:
    per_axis = []
    for label, given in ((name, cells), ("box_size", box_size)):
        if np.shape(given) not in ((), (ndim,)):
            raise ValueError(
                f"{label} must be one number, or one for each of the {ndim} axes, not {given!r}."
            )
        per_axis.append(np.broadcast_to(given, ndim).tolist())
    shape = tuple(whole_number(name, n, 2, _MOST_CELLS[ndim]) for n in per_axis[0])
    return shape, tuple(between("box_size", side, 0) for side in per_axis[1])


def _checked_spectrum(spectrum: Any) -> Callable[[np.ndarray], np.ndarray]:
    if callable(spectrum):
        # It is called later, by when the variables that it closes over may have changed.
        return cloudpickle.loads(cloudpickle.dumps(spectrum))
    table = np.asarray(spectrum if isinstance(spectrum, list | tuple | np.ndarray) else np.nan, float)
    if (
        table.ndim != 2
        or len(table) != 2
        or not (np.diff(table[0], prepend=0) > 0).all()
        or not (table[1] >= 0).all()
    ):
        raise ValueError(
            "spectrum must be a function of k, or a table (k, P) with k rising from above 0 and P ≥ 0."
        )
    return partial(tabulated, *table)


def _labelled(values: Any, box: tuple[float, ...], attrs: dict[str, Any]) -> xr.DataArray:
    return with_box_size(xr.DataArray(values, dims=_AXES[: len(box)], name="delta", attrs=attrs), box)

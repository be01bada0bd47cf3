"""The copula of a field's values at two points."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula.engine.field_jobs import all_pairs, random_pairs
from dcopula.fields.applying import summarized
from dcopula.kernels.offsets import lengths, offsets_around
from dcopula.labels.arguments import as_array, between, whole_number
from dcopula.labels.lattice import Lattice, lattice_of
from dcopula.labels.variables import PAIR_COPULA, unit_square

_MOST_BINS = 1000
_MOST_TABLE_CELLS = 2**22  # separations × bins²
_MOST_DIRECTIONS = 2000
_MOST_PAIRS = 10**8


def pair_copula(
    field: xr.DataArray | np.ndarray,
    separations: ArrayLike | None = None,
    *,
    bins: int = 50,
    offsets: ArrayLike | None = None,
    directions: int | str = 48,
    pairs: int | None = None,
    seed: int = 0,
    dims: Sequence[Hashable] | None = None,
) -> xr.Dataset:
    """The copula of a periodic field's values at two points, beside the Gaussian copula of the same ρ.

    Every cell is paired. A value covers the stretch of (0, 1] that its ranks span in the whole field, and
    adds to each bin in proportion, so ties need no random draw and the margins are exactly uniform.

    Parameters
    ----------
    field
        With a value in every cell.
    separations
        Distances in the units of the coordinates, or in cells if there are none; at most half the box.
    bins
        Along each side of the unit square.
    offsets
        Instead of `separations`, vectors in cells. Each gives a row that pairs cell i with cell i + d.
    directions
        How many of the lattice offsets within half a cell of a separation to use, or "all". They are spread
        over the sphere; d and −d are one direction, and both are counted.
    pairs
        Draw only this many random pairs per row, and rank each side among them.
    seed
        Of that draw.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        Along `separation`: `copula` and `gaussian` at the bins' edges `u` and `v`; `density` and
        `density_ratio` in the bins `u_bin` and `v_bin`; `spearman`, `gaussian_r`, `max_deviation`, `xi`,
        `pairs`, `mean_separation` and `tied_fraction`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(32, 32, 32))
    >>> result = dc.fields.pair_copula(dc.fields.smooth(noise, 3), separations=[2, 8])
    >>> result.spearman.values.round(1) + 0
    array([0.5, 0. ])
    """
    field = as_array("field", field)
    lattice, bins = lattice_of(field, dims), whole_number("bins", bins, 2, _MOST_BINS)
    if (separations is None) == (offsets is None):
        raise ValueError("Give either separations, such as [2, 6], or offsets in cells, such as [(4, 0, 0)].")
    parameters: dict[str, object] = {"bins": bins}
    if offsets is None:
        labels = np.array([between("Each separation", s, 0) for s in np.atleast_1d(separations).tolist()])  # type: ignore[arg-type]
        _check_table(len(labels), bins)
        count = (
            None
            if directions == "all"
            else whole_number('directions, unless "all",', directions, 1, _MOST_DIRECTIONS)
        )
        rows, vectors = [_around(separation, lattice, count) for separation in labels], {}
        parameters["directions"] = count or "all"
    else:
        given = _checked_offsets(offsets, lattice)
        _check_table(len(given), bins)
        labels, rows = lengths(given, lattice.spacing), list(given[:, None])
        vectors = {f"offset_{dim}": given[:, axis] for axis, dim in enumerate(lattice.dims)}

    sizes = {"separation": len(rows), "u": bins + 1, "v": bins + 1, "u_bin": bins, "v_bin": bins}
    outputs = {name: (tuple(sizes[dim] for dim in d.dims), d.dtype) for name, d in PAIR_COPULA.items()}
    build = partial(all_pairs, rows=rows, bins=bins, either_way=offsets is None, outputs=outputs)
    if pairs is not None:
        most = _MOST_PAIRS // len(rows)
        pairs, seed = whole_number("pairs", pairs, 3, most), whole_number("seed", seed, 0)
        build = partial(random_pairs, **build.keywords, pairs=pairs, seed=seed)
        parameters |= {"pairs": pairs, "seed": seed}
    result = summarized(build, field, lattice.dims, PAIR_COPULA, parameters)

    units = lattice.units or "1"
    mean = [lengths(row, lattice.spacing).mean() for row in rows]
    result["mean_separation"] = (
        "separation",
        mean,
        {"long_name": "mean length of the offsets", "units": units},
    )
    coords = {"separation": ("separation", labels, {"long_name": "separation", "units": units})}
    for name, vector in vectors.items():
        coords[name] = ("separation", vector, {"long_name": "offset in cells", "units": "1"})
    return result.assign_coords(coords | unit_square(bins))


def _check_table(rows: int, bins: int) -> None:
    most = _MOST_TABLE_CELLS // bins**2
    if not 0 < rows <= most:
        raise ValueError(f"With bins={bins} there may be 1 to {most:,} separations or offsets, not {rows:,}.")


def _around(separation: float, lattice: Lattice, directions: int | None) -> np.ndarray:
    lattice.require_within_half("separations", separation)
    offsets = offsets_around(separation, lattice.spacing, directions)
    if not len(offsets):
        raise ValueError(
            f"No two cells are about {lattice.length(separation)} apart: the nearest are "
            f"{lattice.length(lattice.spacing.min())} apart. Choose larger separations."
        )
    return offsets


def _checked_offsets(offsets: ArrayLike, lattice: Lattice) -> np.ndarray:
    ndim = len(lattice.dims)
    given = np.array(offsets, object)
    given = given.reshape(-1, 1) if ndim == 1 and given.ndim < 2 else np.atleast_2d(given)
    whole = all(isinstance(d, int | float | np.number) and float(d).is_integer() for d in given.flat)
    if given.shape[1:] != (ndim,) or not whole:
        example = [(4, *[0] * (ndim - 1))]
        raise ValueError(f"offsets must be vectors of {ndim} whole numbers, like {example}, not {offsets!r}.")
    given = given.astype(np.int64)
    if (beyond := (2 * np.abs(given) > lattice.shape).any(axis=1)).any():
        raise ValueError(
            f"The offset {tuple(given[beyond][0].tolist())} is beyond half the box, "
            f"which has {lattice.shape} cells. Choose smaller offsets."
        )
    return given

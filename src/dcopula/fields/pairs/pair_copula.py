"""The copula of a field's values at two points."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, between, one_of, whole_number
from dcopula._labels.grid_matching import on_grid_of
from dcopula._labels.lattice import Lattice, lattice_of
from dcopula._labels.results import unit_square
from dcopula.fields.field_variables import PAIR_COPULA
from dcopula.fields.kernels.offsets import lengths, offsets_around
from dcopula.fields.pairs.pair_graph import Pairing, all_pairs, random_pairs
from dcopula.fields.snapshots import check_table, checked_jackknife, lengths_along, summarized

_MOST_BINS = 1000
_MOST_TABLE_CELLS = 2**23
_MOST_DIRECTIONS = 2000
_MOST_PAIRS = 10**8


def pair_copula(
    field: xr.DataArray | np.ndarray,
    separations: ArrayLike | None = None,
    *,
    bins: int = 50,
    other: xr.DataArray | np.ndarray | None = None,
    offsets: ArrayLike | None = None,
    directions: int | str = 48,
    pairs: int | None = None,
    seed: int = 0,
    jackknife: int | None = None,
    periodic: bool = True,
    dims: Sequence[Hashable] | None = None,
) -> xr.Dataset:
    """The copula of a field's values at two points, beside the Gaussian copula of the same ρ.

    Every cell is paired. A value covers the stretch of (0, 1] that its ranks span in the whole field, and
    adds to each bin in proportion, so ties need no random draw and the margins are exactly uniform.

    Parameters
    ----------
    field
        With a value in every cell, if it is periodic.
    separations
        Distances in the units of the coordinates, or in cells if there are none; at most half the box.
    bins
        Along each side of the unit square.
    other
        A second field on the same grid, for the cross copula: v is then its value. Separation 0 is allowed.
    offsets
        Instead of `separations`, vectors in cells, in the order of the field's dimensions.
        Each gives a row that pairs cell i with cell i + d.
    directions
        How many of the lattice offsets within half a cell of a separation to use, or "all". They are spread
        over the sphere; d and −d are one direction, and both are counted.
    pairs
        Draw only this many random pairs per row, and rank each side among them.
    seed
        Of that draw.
    jackknife
        Add `spearman_se`, `density_se` and `copula_se`, from this many sub-boxes per axis.
    periodic
        If false, the field ends at its edges, and NaN marks cells outside a survey or a domain.
        Each side is then made uniform over the pairs that are left.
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
    fields = [as_array("field", field)]
    lattice, bins = lattice_of(fields[0], dims), whole_number("bins", bins, 2, _MOST_BINS)
    fields += [] if other is None else [_on_the_same_grid(fields[0], other, lattice)]
    sub_boxes, parameters = checked_jackknife(jackknife, lattice)
    parameters |= {"bins": bins, "periodic": int(one_of("periodic", periodic, (False, True)))}
    if (separations is None) == (offsets is None):
        raise ValueError("Give either separations, such as [2, 6], or offsets in cells, such as [(4, 0, 0)].")
    given = None if offsets is None else _checked_offsets(offsets, lattice, periodic)
    # Whatever the bins, a jackknife counts in at least 32, and a mask needs as much again for each row.
    per_row = max(bins, 32 * (sub_boxes > 1)) ** 2 * sub_boxes ** len(lattice.dims) + 2**15 * (not periodic)
    wanted = np.size(separations) if given is None else len(given)  # type: ignore[arg-type]
    check_table("separations × bins squared × sub-boxes", wanted * per_row, _MOST_TABLE_CELLS)

    coords, either_way = {}, given is None and other is None
    if given is None:
        count = (
            None
            if directions == "all"
            else whole_number('directions, unless "all",', directions, 1, _MOST_DIRECTIONS)
        )
        labels = np.ravel(separations).tolist()  # type: ignore[arg-type]
        rows = [_around(separation, lattice, count, periodic, either_way) for separation in labels]
        parameters["directions"] = count or "all"
    else:
        labels, rows = lengths(given, lattice.spacing), list(given[:, None])
        attrs = {"long_name": "offset in cells", "units": "1"}
        coords = {
            f"offset_{dim}": xr.Variable("separation", given[:, k], attrs)
            for k, dim in enumerate(lattice.dims)
        }

    build = partial(all_pairs, pairing=Pairing(rows, bins, either_way, periodic, sub_boxes))
    if pairs is not None:
        if jackknife is not None:
            raise ValueError("jackknife needs every pair, so it cannot go with pairs. Leave one of them out.")
        pairs, seed = whole_number("pairs", pairs, 3, _MOST_PAIRS // len(rows)), whole_number("seed", seed, 0)
        build = partial(random_pairs, **build.keywords, pairs=pairs, seed=seed)
        parameters |= {"pairs": pairs, "seed": seed}
    coords |= unit_square(bins) | {
        "separation": lengths_along("separation", np.array(labels, float), "separation", lattice)
    }
    sizes = {dim: labels.size for dim, labels in coords.items()}
    result = summarized(build, fields, lattice.dims, PAIR_COPULA, sizes, parameters)
    if len(units := {str(each.attrs.get("units", "1")) for each in fields}) > 1:
        result.xi.attrs["units"] = " ".join(f"({each})" for each in sorted(units - {"1"}))
    mean = [lengths(row, lattice.spacing).mean() for row in rows]
    result["mean_separation"] = lengths_along("separation", mean, "mean length of the offsets", lattice)
    return result.assign_coords(coords)


def _on_the_same_grid(
    field: xr.DataArray, given: xr.DataArray | np.ndarray, lattice: Lattice
) -> xr.DataArray:
    other = as_array("other", given)
    if other.ndim == field.ndim and "dim_0" in (field.dims[0], other.dims[0]):
        other = xr.DataArray(
            other.data, dims=field.dims, attrs=other.attrs
        )  # without names, axes go by position
    other = on_grid_of(field, other, ("field", "other"))
    if not set(lattice.dims) <= set(other.dims):
        raise ValueError(f"other has the dimensions {dict(other.sizes)}, but field has {dict(field.sizes)}.")
    return other


def _around(
    separation: float, lattice: Lattice, directions: int | None, periodic: bool, either_way: bool
) -> np.ndarray:
    """One of each d and −d if they count `either_way`, as they do within one field; or else both."""
    if separation == 0 and not either_way:
        return np.zeros((1, len(lattice.dims)), int)
    lattice.require_within_half("separations", between("Each of separations", separation, 0), periodic)
    offsets = offsets_around(separation, lattice.spacing, directions, None if periodic else lattice.shape)
    if not len(offsets):
        raise ValueError(
            f"No two cells are about {lattice.length(separation)} apart: the nearest are "
            f"{lattice.length(lattice.spacing.min())} apart. Choose larger separations."
        )
    return offsets if either_way else np.concatenate([offsets, -offsets])


def _checked_offsets(offsets: ArrayLike, lattice: Lattice, periodic: bool) -> np.ndarray:
    ndim = len(lattice.dims)
    given = np.array(offsets, object)
    given = given.reshape(-1, 1) if ndim == 1 and given.ndim < 2 else np.atleast_2d(given)
    whole = all(isinstance(d, int | float | np.number) and float(d).is_integer() for d in given.flat)
    if given.shape[1:] != (ndim,) or not whole:
        example = [(4, *[0] * (ndim - 1))]
        raise ValueError(f"offsets must be vectors of {ndim} whole numbers, like {example}, not {offsets!r}.")
    given = given.astype(np.int64)
    if (beyond := ((2 * np.abs(given) if periodic else np.abs(given) + 1) > lattice.shape).any(axis=1)).any():
        raise ValueError(
            f"The offset {tuple(given[beyond][0].tolist())} is beyond {'half ' * periodic}the box, "
            f"which has {lattice.shape} cells. Choose smaller offsets."
        )
    return given

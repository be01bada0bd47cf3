"""The copula of a field's values at two points."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, one_of, whole_number
from dcopula._labels.lattice import lattice_of
from dcopula._labels.results import unit_square
from dcopula.fields.field_arguments import on_the_same_grid
from dcopula.fields.field_variables import PAIR_COPULA
from dcopula.fields.pairs.pair_graph import Pairing, all_pairs, random_pairs
from dcopula.fields.pairs.pair_rows import checked_offsets, checked_wedges, rows_around, rows_of_offsets
from dcopula.fields.snapshots import check_table, checked_jackknife, summarized

_MOST_BINS = 1000
_MOST_TABLE_CELLS = 2**23
_MOST_PAIRS = 10**8
_BY_MU = {name: replace(d, dims=("separation", "mu", *d.dims[1:])) for name, d in PAIR_COPULA.items()}


def pair_copula(
    field: xr.DataArray | np.ndarray,
    separations: ArrayLike | None = None,
    *,
    bins: int = 50,
    other: xr.DataArray | np.ndarray | None = None,
    offsets: ArrayLike | None = None,
    directions: int | str = 48,
    los: Hashable | None = None,
    mu_bins: int | None = None,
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
        Each gives a row that pairs cell i with cell i + d, and is labelled `offset`, as "(4, 0, 0)".
    directions
        How many of the lattice offsets within half a cell of a separation to use, or "all". They are spread
        over the sphere; d and −d are one direction, and both are counted.
    los, mu_bins
        Sort the pairs by μ, the cosine of their angle to the dimension `los`, into so many equal bins from 0
        to 1. Either asks for this: `mu_bins` is then 5, and `los` that of a field in redshift space, or "z".
        Each bin gets its own `directions`. One in which the lattice has no offset is NaN.
    pairs
        Draw only this many random pairs per row, and rank each side among them.
    seed
        Of that draw.
    jackknife
        Add `spearman_se`, `density_se` and `copula_se`, from this many sub-boxes per axis.
    periodic
        If false, the field ends at its edges, and NaN marks cells outside the domain.
        Each side is then made uniform over the pairs that are left.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        Along `separation`: `copula` and `gaussian` at the bins' edges `u` and `v`; `density` and
        `density_ratio` in the bins `u_bin` and `v_bin`; `spearman`, `gaussian_r`, `max_deviation`, `xi`,
        `pairs`, `mean_separation` and `tied_fraction`. With `mu_bins` all run along `mu` too, as does
        `mean_mu`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(32, 32, 32))
    >>> result = dc.fields.pair_copula(dc.fields.smooth(noise, 3), separations=[2, 8])
    >>> result.spearman.values.round(1) + 0
    array([0.5, 0. ])
    >>> dc.fields.pair_copula(noise, [6], los="z", mu_bins=2).mu.values
    array([0.25, 0.75])
    """
    fields = [as_array("field", field)]
    if (separations is None) == (offsets is None):
        raise ValueError("Give either separations, such as [2, 6], or offsets in cells, such as [(4, 0, 0)].")
    lattice = lattice_of(fields[0], dims, needs_distances=offsets is None)
    bins = whole_number("bins", bins, 2, _MOST_BINS)
    fields += [] if other is None else [on_the_same_grid(fields[0], other, lattice)]
    sub_boxes, parameters = checked_jackknife(jackknife, lattice)
    parameters |= {"bins": bins, "periodic": int(one_of("periodic", periodic, (False, True)))}
    wedges = checked_wedges(fields, lattice, los, mu_bins)
    if wedges and offsets is not None:
        raise ValueError(
            "los and mu_bins sort the pairs at separations by direction. Leave them or offsets out."
        )
    given = None if offsets is None else checked_offsets(offsets, lattice, periodic)
    # Whatever the bins, a jackknife counts in at least 32, and a mask needs as much again for each row.
    per_row = max(bins, 32 * (sub_boxes > 1)) ** 2 * sub_boxes ** len(lattice.dims) + 2**15 * (not periodic)
    wanted = np.size(separations) * max(len(wedges), 1) if given is None else len(given)  # type: ignore[arg-type]
    what = f"separations{' × mu_bins' * bool(wedges)} × bins squared × sub-boxes"
    check_table(what, wanted * per_row, _MOST_TABLE_CELLS)

    either_way = given is None and other is None
    if given is None:
        rows = rows_around(separations, lattice, directions, wedges, periodic, either_way)
    else:
        rows = rows_of_offsets(given, lattice)
    parameters |= rows.parameters
    build = partial(
        all_pairs, pairing=Pairing(rows.offsets, bins, either_way, periodic, sub_boxes, rows.filled)
    )
    if pairs is not None:
        if jackknife is not None:
            raise ValueError("jackknife needs every pair, so it cannot go with pairs. Leave one of them out.")
        pairs = whole_number("pairs", pairs, 3, _MOST_PAIRS // len(rows.offsets))
        seed = whole_number("seed", seed, 0)
        build = partial(random_pairs, **build.keywords, pairs=pairs, seed=seed)
        parameters |= {"pairs": pairs, "seed": seed}
    coords = rows.coords | unit_square(bins)
    sizes = {dim: labels.size for dim, labels in coords.items()}
    declarations = _BY_MU if wedges else PAIR_COPULA
    result = summarized(build, fields, lattice.dims, declarations, sizes, parameters)
    if len(units := {str(each.attrs.get("units", "1")) for each in fields}) > 1:
        result.xi.attrs["units"] = " ".join(f"({each})" for each in sorted(units - {"1"}))
    result.update(rows.means)
    return result.assign_coords(coords)

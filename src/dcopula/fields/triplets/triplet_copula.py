"""The copula of a field's values at three points."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, between, whole_number
from dcopula._labels.lattice import lattice_of
from dcopula._labels.results import unit_square
from dcopula.fields.field_variables import TRIPLET_COPULA, TRIPLET_TEST
from dcopula.fields.kernels.hotelling import Statistic
from dcopula.fields.kernels.offsets import lengths, triangles
from dcopula.fields.kernels.pair_counts import group_offsets
from dcopula.fields.snapshots import check_table, checked_jackknife, lengths_along, summarized
from dcopula.fields.surrogates.surrogate_test import Surrogates
from dcopula.fields.triplets.kernels import triplet_counts, triplet_test
from dcopula.fields.triplets.triplet_graph import all_triplets

_MOST_TABLE_CELLS = 2**21


def triplet_copula(
    field: xr.DataArray | np.ndarray,
    sides: ArrayLike,
    *,
    bins: int = 10,
    orientations: int = 48,
    jackknife: int | None = None,
    surrogates: int | None = None,
    counts: bool | str = "auto",
    smooth: float | None = None,
    seed: int = 0,
    dims: Sequence[Hashable] | None = None,
) -> xr.Dataset:
    """The copula of a periodic field's values at a triangle's corners, beside the Gaussian one.

    That has the measured ρ along each side, and the field's ties. So what differs is what pairs cannot tell.

    Parameters
    ----------
    field
        With a value in every cell.
    sides
        The lengths from u's corner to v's, from u's to w's, and from v's to w's.
    bins
        Along each side of the unit cube.
    orientations
        The most lattice triangles to use, spread over the sphere. Their sides are within half a cell.
    jackknife
        Add `density_se` and `copula_se`, from this many sub-boxes per axis.
    surrogates, counts, smooth, seed
        Test the result against so many of the surrogates that `gaussianity` draws with these arguments.
        `smooth` is the radius of a top-hat, which is applied to the field before anything is measured.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        As from `pair_copula`, with a third side `w`, and with `spearman`, `gaussian_r` and `mean_side` along
        `side`. `offsets` holds the triangles used. `surrogates` adds `p_value`, `sigma` and `counts`, as in
        `gaussianity`; and the `residual` of the density from the surrogates', with its `residual_sd`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(48, 48, 48))
    >>> result = dc.fields.triplet_copula(dc.fields.smooth(noise, 3), (3, 3, 3), bins=4)
    >>> bool(result.max_deviation < 0.01)
    True
    """
    field = as_array("field", field)
    lattice, bins = lattice_of(field, dims), whole_number("bins", bins, 2)
    sub_boxes, parameters = checked_jackknife(jackknife, lattice)
    counted = bins if sub_boxes == 1 else max(bins, 16)
    check_table("bins cubed × sub-boxes", counted**3 * sub_boxes ** len(lattice.dims), _MOST_TABLE_CELLS)
    if np.shape(sides) != (3,):
        raise ValueError(f"sides must be three lengths, such as (2, 2, 3), not {sides!r}.")
    wanted = np.array([between("Each of sides", side, 0) for side in np.asarray(sides).tolist()])
    lattice.require_within_half("sides", wanted.max())
    if 2 * wanted.max() > wanted.sum() * (1 + 1e-9):
        raise ValueError(
            f"The sides {wanted.tolist()} cannot close: the longest exceeds the other two together."
        )
    corners = triangles(wanted, lattice.spacing, whole_number("orientations", orientations, 1, 1000))
    if not len(corners):
        raise ValueError(
            f"No cells form a triangle with the sides {wanted.tolist()}. Choose longer or other sides."
        )

    build = partial(all_triplets, corners=corners, bins=bins, sub_boxes=sub_boxes)
    cube = unit_square(bins, "uvw")
    sizes = {"side": 3} | {dim: labels.size for dim, labels in cube.items()}
    parameters |= {"bins": bins, "sides": wanted.tolist(), "orientations": len(corners)}
    test = Surrogates(field, lattice, counts, smooth, seed)
    verdict = test.verdict(surrogates, _statistic(corners, bins), TRIPLET_TEST, sizes)
    result = summarized(build, [test.smoothed()], lattice.dims, TRIPLET_COPULA, sizes, parameters)
    result = result.assign(verdict.data_vars).assign_attrs(verdict.attrs)
    second, third = np.hsplit(corners, 2)
    mean = [lengths(side, lattice.spacing).mean() for side in (second, third, third - second)]
    offsets = np.stack([second, third], axis=1)
    return result.assign_coords(cube).assign_coords(
        side=["uv", "uw", "vw"],
        mean_side=lengths_along("side", mean, "mean length of the side", lattice),
        offsets=(
            ("triangle", "corner", "axis"),
            offsets,
            {"long_name": "offset from u's corner in cells", "units": "1"},
        ),
    )


def _statistic(corners: np.ndarray, bins: int) -> Statistic:
    groups, nowhere = group_offsets([corners]), np.zeros(corners.shape[1] // 2, int)
    spans = [(nowhere, nowhere), *triplet_counts.spans_of(groups)]
    measure = partial(triplet_test.measure, groups=groups, bins=bins)
    return Statistic(spans, measure, triplet_test.judge, tested=len(triplet_test.ORDERS) + 3, size=bins**3)

"""Tests whether the copula of a field is Gaussian."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, whole_number
from dcopula._labels.lattice import lattice_of
from dcopula.fields.field_arguments import offsets_at
from dcopula.fields.field_variables import GAUSSIANITY
from dcopula.fields.kernels.hotelling import Statistic
from dcopula.fields.kernels.offsets import lengths
from dcopula.fields.kernels.pair_counts import group_offsets
from dcopula.fields.snapshots import lengths_along
from dcopula.fields.surrogates.surrogate_test import Surrogates
from dcopula.fields.verdicts.kernels import co_moments

_DIRECTIONS = 48
_MOST_SEPARATIONS = 200


def gaussianity(
    field: xr.DataArray | np.ndarray,
    separations: ArrayLike,
    surrogates: int = 99,
    counts: bool | str = "auto",
    smooth: float | None = None,
    seed: int = 0,
    *,
    dims: Sequence[Hashable] | None = None,
) -> xr.Dataset:
    """Test whether a periodic field has a Gaussian copula, whatever the distribution of its values.

    The field is compared with surrogates: random fields that have its values and its correlations, and a
    Gaussian copula. A small p says that no rising function of a Gaussian field would look like this one.

    Parameters
    ----------
    field
        With a value in every cell. Give counts of points as they are, and smooth them with `smooth`.
    separations
        The distances at which pairs of cells are tested; at most half the box.
    surrogates
        How many to draw: at least 4, and 3 more for each separation.
    counts
        If true, the hypothesis is that the field is a Poisson sample of one with a Gaussian copula, so that
        shot noise does not count against it. "auto" is true for whole numbers, their density contrast and
        their departures from the mean, unless neighbouring cells differ too little for a Poisson sample or
        the field is a `mock`.
    smooth
        The radius of a top-hat, which is applied to the field and to each surrogate alike.
    seed
        The same seed gives a field the same surrogates, whatever the chunks and the memory.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        `p_value` along `separation`, and `sigma`, which is Φ⁻¹(1 − p/2); `p_overall` and `sigma_overall` for
        all separations together. `residual` is how far each of three Hermite co-moments of the normal scores
        lies from the Gaussian copula's, and `residual_sd` is its scatter among the surrogates. `counts`
        tells which hypothesis was tested. A field with only one or two different values gets NaN.

    Examples
    --------
    >>> g = dc.fields.generate((32, 32, 32), 32, lambda k: np.exp(-(k**2))).compute()
    >>> bool(dc.fields.gaussianity(np.exp(10 * g), [2], surrogates=19).p_overall > 0.01)
    True
    >>> bool(dc.fields.gaussianity(g**2, [2], surrogates=19).p_overall > 0.01)
    False
    """
    field = as_array("field", field)
    lattice, labels = lattice_of(field, dims), np.ravel(separations).tolist()
    if not 0 < len(labels) <= _MOST_SEPARATIONS:
        raise ValueError(f"There may be 1 to {_MOST_SEPARATIONS} separations, not {len(labels):,}.")
    rows = [offsets_at(separation, lattice, _DIRECTIONS) for separation in labels]
    groups, numbers = group_offsets(rows), len(co_moments.ORDERS) * len(rows)
    spans = [(np.zeros(len(lattice.dims), int),) * 2, *(group[:2] for group in groups)]
    statistic = Statistic(
        spans, partial(co_moments.measure, groups=groups), co_moments.judge, numbers, numbers
    )
    sizes = {"separation": len(rows), "moment": len(co_moments.ORDERS)}
    test = Surrogates(field, lattice, counts, smooth, seed)
    result = test.verdict(whole_number("surrogates", surrogates, 1), statistic, GAUSSIANITY, sizes)
    mean = [lengths(row, lattice.spacing).mean() for row in rows]
    return result.assign_coords(
        separation=lengths_along("separation", np.array(labels, float), "separation", lattice),
        mean_separation=lengths_along("separation", mean, "mean length of the offsets", lattice),
        moment=(
            "moment",
            [f"{j},{k}" for j, k in co_moments.ORDERS],
            {"long_name": "orders of the co-moment"},
        ),
    )

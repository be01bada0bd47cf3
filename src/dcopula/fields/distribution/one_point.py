"""The one-point distribution of a field."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, whole_number
from dcopula._labels.declaration import Declaration
from dcopula._labels.lattice import spatial_dims
from dcopula.fields.distribution.distribution_graph import distribution
from dcopula.fields.distribution.kernels.moments import Bins, Logarithmic
from dcopula.fields.field_variables import ONE_POINT
from dcopula.fields.snapshots import summarized

_MOST_BINS = 100_000
_LOGARITHMIC_BINS = 100
_ORIGIN = {"origin": Declaration("value of an empty cell, from which the bins are logarithmic", power=1)}


def one_point(
    field: xr.DataArray | np.ndarray,
    *,
    bins: int | str | ArrayLike = 100,
    dims: Sequence[Hashable] | None = None,
) -> xr.Dataset:
    """The distribution of a field's values, and its moments. Missing cells are left out.

    Parameters
    ----------
    field
        The field.
    bins
        A number of equal bins over the field's range, or their edges. "log" gives 100 that are equal in the
        logarithm of the density: of the values, or of 1 + δ if some are negative. Any empty cells are in the
        first, which reaches down to them.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        `pdf` along `bin`, with the coordinates `value` and `width`; `n`, `mean`, `variance`, `skewness` and
        excess `kurtosis`; and the hierarchical amplitudes `s3` = κ₃ / κ₂² and `s4` = κ₄ / κ₂³. With "log",
        `origin` is the value of an empty cell, 0 or −1. `pdf` is always per unit of the value.

    Examples
    --------
    >>> result = dc.fields.one_point(np.array([0.0, 0.0, 0.0, 4.0]), bins=2)
    >>> result.pdf.values, float(result.variance)
    (array([0.375, 0.125]), 3.0)
    """
    field = as_array("field", field)
    checked, count = _checked_bins(bins)
    build, space = partial(distribution, bins=checked), spatial_dims(field, dims)
    is_log = isinstance(checked, Logarithmic)
    declarations = ONE_POINT | (_ORIGIN if is_log else {})
    parameters = {"bins": count} | ({"bin_spacing": "log"} if is_log else {})
    result = summarized(build, [field], space, declarations, {"bin": count}, parameters)
    return result.set_coords(["value", "width"])


def _checked_bins(bins: int | str | ArrayLike) -> tuple[Bins, int]:
    """The bins, and how many they are."""
    wrong = ValueError(f'bins must be a count, "log", or finite edges that increase, not {bins!r}.')
    if isinstance(bins, str):
        if bins != "log":
            raise wrong
        return Logarithmic(_LOGARITHMIC_BINS), _LOGARITHMIC_BINS
    if np.ndim(bins) == 0:
        count = whole_number("bins", bins, 1, _MOST_BINS)
        return count, count
    edges = np.asarray(bins, float)
    if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all() or not np.isfinite(edges).all():
        raise wrong
    return edges, len(edges) - 1

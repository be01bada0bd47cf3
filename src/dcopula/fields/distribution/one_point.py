"""The one-point distribution of a field."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, whole_number
from dcopula._labels.lattice import spatial_dims
from dcopula.fields.distribution.distribution_graph import distribution
from dcopula.fields.field_variables import ONE_POINT
from dcopula.fields.snapshots import summarized

_MOST_BINS = 100_000


def one_point(
    field: xr.DataArray | np.ndarray, *, bins: int | ArrayLike = 100, dims: Sequence[Hashable] | None = None
) -> xr.Dataset:
    """The distribution of a field's values, and its moments. Missing cells are left out.

    Parameters
    ----------
    field
        The field.
    bins
        A number of equal bins over the field's range, or their edges.
    dims
        The 1 to 3 spatial dimensions, by default all. The others are looped over.

    Returns
    -------
    xarray.Dataset
        `pdf` along `bin`, with the coordinates `value` and `width`; `n`, `mean`, `variance`, `skewness` and
        excess `kurtosis`; and the hierarchical amplitudes `s3` = κ₃ / κ₂² and `s4` = κ₄ / κ₂³.

    Examples
    --------
    >>> result = dc.fields.one_point(np.array([0.0, 0.0, 0.0, 4.0]), bins=2)
    >>> result.pdf.values, float(result.variance)
    (array([0.375, 0.125]), 3.0)
    """
    field = as_array("field", field)
    if np.ndim(bins) == 0:
        checked: int | np.ndarray = whole_number("bins", bins, 1, _MOST_BINS)
        count = int(checked)
    else:
        checked = np.asarray(bins, float)
        count = checked.size - 1
        if (
            checked.ndim != 1
            or not count
            or not (np.diff(checked) > 0).all()
            or not np.isfinite(checked).all()
        ):
            raise ValueError(f"bins must be a count, or finite edges that increase, not {bins!r}.")
    build, space = partial(distribution, bins=checked), spatial_dims(field, dims)
    result = summarized(build, [field], space, ONE_POINT, {"bin": count}, {"bins": count})
    return result.set_coords(["value", "width"])

"""A generated density field, with a Gaussian copula or without one."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import ndimage

from dcopula._labels.arguments import whole_number

#: In cells of 1 Mpc/h: the widths of the windows that make the large and the small structures from noise.
_WIDTHS = (2.0, 0.8)


def density(cells: int = 64, *, coupling: float = 0.0, seed: int = 0) -> xr.DataArray:
    """A generated density contrast in a periodic box, with lognormal values and cells of 1 Mpc/h.

    It is made from the sum of two Gaussian fields, one of large structures and one of small. So its values
    are far from normal, and yet its copula is Gaussian, with the correlation `density_correlation`.

    Parameters
    ----------
    cells
        Along each side of the box; at least 16.
    coupling
        Above 0, the small structures are stronger where the large ones are dense, and the copula is no longer
        Gaussian. The field keeps exactly the same values, in other places.
    seed
        Of the random numbers.

    Examples
    --------
    >>> plain, coupled = dc.examples.density(32), dc.examples.density(32, coupling=0.2)
    >>> bool(plain.max() == coupled.max()), plain.equals(coupled)
    (True, False)
    """
    cells, random = whole_number("cells", cells, 16), np.random.default_rng(whole_number("seed", seed, 0))
    if not 0 <= coupling <= 1:
        raise ValueError(f"coupling must be from 0 to 1, not {coupling!r}.")
    smooth = (ndimage.gaussian_filter(random.normal(size=(cells,) * 3), w, mode="wrap") for w in _WIDTHS)
    large, small = (each / each.std() for each in smooth)
    values = np.expm1((large + small) / np.sqrt(2) - 0.5).astype("float32")
    if coupling:
        order = np.argsort(large + small * np.exp(coupling * large), axis=None)
        values.flat[order] = np.sort(values, axis=None)
    coords = {dim: (dim, np.arange(float(cells)), {"units": "Mpc/h"}) for dim in "xyz"}
    attrs = {"long_name": "generated density contrast", "units": "1"}
    return xr.DataArray(values, coords, tuple("xyz"), "delta", attrs)


def density_correlation(distance: ArrayLike) -> np.ndarray:
    """The correlation of the Gaussian copula of `density` without coupling, at a distance in Mpc/h.

    Examples
    --------
    >>> round(float(dc.examples.density_correlation(2)), 2)
    0.49
    """
    return np.mean([np.exp(-((np.asarray(distance) / (2 * width)) ** 2)) for width in _WIDTHS], axis=0)

"""Seeded inputs for the tests."""

import numpy as np
import xarray as xr
from scipy import ndimage

from dcopula.examples.generated_climate import small_climate as climate

__all__ = ["climate", "field"]


def field(shape=(12, 10, 14), spacing=0.5, seed=0, dtype="float64"):
    """A periodic Gaussian field, correlated over a cell or two."""
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.2, mode="wrap")
    coords = {
        dim: (dim, np.arange(n) * spacing, {"units": "Mpc/h"}) for dim, n in zip("xyz", shape, strict=False)
    }
    return xr.DataArray((values / values.std()).astype(dtype), coords, name="delta", attrs={"units": "1"})

"""Seeded inputs for the tests."""

import numpy as np
import xarray as xr
from scipy import ndimage, special

from dcopula.families import Frank


def climate(steps=360, lats=4, lons=6, theta=-4.0, freq="MS", calendar="standard", seed=0, dtype="float32"):
    """Two series on a grid, with seasonal cycles around anomalies that have a Frank copula."""
    time = xr.date_range("1991-01-01", periods=steps, freq=freq, calendar=calendar)
    coords = {
        "time": time,
        "lat": ("lat", np.linspace(-30.0, 60.0, lats), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(lons) * 360.0 / lons, {"units": "degrees_east"}),
    }
    u, v = Frank(np.full((lats, lons), theta)).sample(steps, seed).swapaxes(0, 1)
    cycle = np.cos(2 * np.pi * xr.DataArray(time).dt.dayofyear.values / 365)[:, None, None]
    x = xr.DataArray(
        (280 + 10 * cycle + special.ndtri(u)).astype(dtype), coords, name="air", attrs={"units": "K"}
    )
    y = xr.DataArray((20 + 5 * cycle + 2 * special.ndtri(v)).astype(dtype), coords, name="water")
    return x, y


def field(shape=(12, 10, 14), spacing=0.5, seed=0, dtype="float64"):
    """A periodic Gaussian field, correlated over a cell or two."""
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.2, mode="wrap")
    coords = {
        dim: (dim, np.arange(n) * spacing, {"units": "Mpc/h"}) for dim, n in zip("xyz", shape, strict=False)
    }
    return xr.DataArray((values / values.std()).astype(dtype), coords, name="delta", attrs={"units": "1"})

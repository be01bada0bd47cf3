"""The demo's generated data, whose right answers are known."""

import numpy as np
import xarray as xr
from scipy import fft, special

from dcopula.families import Frank

_CELLS, _SPACING, _CORRELATION_LENGTH = 128, 0.5, 2.0


def climate() -> tuple[xr.DataArray, xr.DataArray, xr.Dataset]:
    """Heat and rain with seasonal cycles, a Frank copula that turns with latitude, and one drought."""
    coords = {
        "time": xr.date_range("1961-01", "2020-12", freq="MS"),
        "lat": ("lat", np.linspace(-80, 80, 17), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(0, 360, 5.0), {"units": "degrees_east"}),
    }
    grid = xr.DataArray(np.zeros((720, 17, 72)), coords, ("time", "lat", "lon"))
    theta = (grid.lat / 10).broadcast_like(grid[0])
    u, v = Frank(theta.values).sample(len(grid), seed=1).swapaxes(0, 1)
    drought = (grid.time.dt.year == 2003) & (grid.lat == 50) & (grid.lon < 50)
    u[drought.values], v[drought.values] = 0.9 + 0.1 * u[drought.values], 0.02 * v[drought.values]

    summer = -np.cos(2 * np.pi * (grid.time.dt.month - 1) / 12) * grid.lat / 90
    heat = grid.copy(data=1.5 * special.ndtri(u)) + 288 + 15 * summer
    rain = grid.copy(data=special.gammaincinv(4.0, v)) * (1 + 0.5 * summer)
    return (
        heat.astype("float32").rename("heat").assign_attrs(long_name="generated temperature", units="K"),
        rain.astype("float32").rename("rain").assign_attrs(long_name="generated rain", units="mm day-1"),
        xr.Dataset({"theta": theta, "drought": drought}),
    )


def correlation(distance: np.ndarray | float) -> np.ndarray:
    """Of the Gaussian field beneath `density`."""
    return np.exp(-0.5 * (np.asarray(distance) / _CORRELATION_LENGTH) ** 2)


def density() -> xr.DataArray:
    """A lognormal density contrast: far from Gaussian itself, but with a Gaussian copula."""
    position = np.arange(_CELLS) * _SPACING
    power = np.abs(fft.fft(correlation(np.minimum(position, _CELLS * _SPACING - position))))
    amplitude = np.sqrt(np.einsum("i,j,k", power, power, power[: _CELLS // 2 + 1]))
    noise = fft.rfftn(np.random.default_rng(2).normal(size=(_CELLS,) * 3))
    # Random phases alone: a box this small would otherwise miss its own spectrum by some percent.
    gaussian = fft.irfftn(noise / np.abs(noise) * amplitude, norm="ortho")
    coords = {dim: (dim, position, {"units": "Mpc/h"}) for dim in "xyz"}
    attrs = {"long_name": "generated density contrast", "units": "1"}
    return xr.DataArray(np.expm1(gaussian - 0.5).astype("float32"), coords, tuple("xyz"), "delta", attrs)

"""Generated temperature and rain, with a known copula."""

import numpy as np
import xarray as xr
from scipy import special

from dcopula._labels.arguments import whole_number
from dcopula.examples.land import land
from dcopula.families import Frank

_STEPS = {"monthly": ("1961-01-01", "MS"), "daily": ("2011-01-01", "D")}
_WARMING_PER_YEAR = 0.025


def climate(kind: str = "monthly", *, seed: int = 0) -> tuple[xr.DataArray, xr.DataArray]:
    """Generated temperature and rain on the world's land, in cells of 5°.

    Both have seasons, and the temperature rises by 0.25 °C a decade. The rain is skewed, and often exactly 0
    in the dry season of the subtropics. Their anomalies have a Frank copula: warm is dry in the tropics, and
    wet in the far north. A drought strikes western Siberia from June to August 2020. Apart from it, all cells
    and steps are independent. `climate_truth` gives what was planted.

    Parameters
    ----------
    kind
        "monthly" runs from 1961 to 2020. "daily" runs from 2011 to 2020, and has dry days everywhere.
        "small" is the `x` and `y` of the manual's short examples: `air` in kelvins and `water`, for the
        months of 1991 to 2020 in 4 × 6 cells. They have seasons and a Frank copula of θ = −4, and no sea,
        trend, dry steps or drought.
    seed
        Of the random numbers.

    Returns
    -------
    tuple of xarray.DataArray
        `heat` in °C and `rain` in mm a day, along `time`, `lat` and `lon`. The sea is NaN.

    Examples
    --------
    >>> heat, rain = dc.examples.climate()
    >>> heat.shape, rain.units
    ((720, 27, 72), 'mm day-1')
    >>> x, y = dc.examples.climate("small")
    """
    seed = whole_number("seed", seed, 0)
    if kind == "small":
        return small_climate(seed=seed)
    if kind not in _STEPS:
        raise ValueError(f'kind must be "monthly", "daily" or "small", not {kind!r}.')
    truth, on_land = _truth(kind), land()
    rows, columns = np.nonzero(on_land.values)
    lat, copula = truth.lat.values[rows], Frank(truth.theta.values[rows, columns])
    u, v = copula.sample(truth.sizes["time"], seed).swapaxes(0, 1)
    drought = truth.drought.values[:, rows, columns]
    u[drought], v[drought] = 0.85 + 0.1 * u[drought], 0.01 * v[drought]

    dates = truth.time.dt
    day, year = dates.dayofyear.values[:, None], dates.year.values[:, None]
    summer = np.cos(2 * np.pi * (day - 190) / 365.25) * np.tanh(lat / 15)
    heat = _heat(u, lat, summer) + _WARMING_PER_YEAR * (year + day / 365.25 - 1991)
    rain = _rain(v, lat, summer, daily=kind == "daily")

    def mapped(values: np.ndarray, name: str, long_name: str, units: str) -> xr.DataArray:
        maps = np.full(truth.drought.shape, np.nan, "float32")
        maps[:, rows, columns] = values
        attrs = {"long_name": long_name, "units": units}
        return xr.DataArray(maps, truth.coords, truth.drought.dims, name, attrs)

    return (
        mapped(heat, "heat", "generated temperature", "degC"),
        mapped(rain, "rain", "generated rain", "mm day-1"),
    )


def climate_truth() -> xr.Dataset:
    """What was planted in the monthly `climate`.

    Returns
    -------
    xarray.Dataset
        `theta` of each cell's Frank copula, and `drought`, which is true in the drought's cells and months.

    Examples
    --------
    >>> round(float(dc.examples.climate_truth().theta.min()))
    -5
    """
    return _truth("monthly")


def _truth(kind: str) -> xr.Dataset:
    start, frequency = _STEPS[kind]
    dates = xr.date_range(start, "2020-12-31", freq=frequency)
    time, on_land = xr.DataArray(dates, {"time": dates}), land()
    lat, lon = on_land.lat, on_land.lon
    theta = -5 * np.cos(np.pi * (abs(lat) - 15) / 70)
    struck = ((lat - 62) / 9) ** 2 + ((lon - 75) / 28) ** 2 < 1
    drought = (time.dt.year == 2020) & (time.dt.season == "JJA") & struck & on_land
    planted = {"theta": theta.where(on_land), "drought": drought}
    unlabelled = {name: (each.dims, each.values) for name, each in planted.items()}
    return xr.Dataset(unlabelled, {"time": dates, "lat": lat.variable, "lon": lon.variable})


def _heat(quantile: np.ndarray, lat: np.ndarray, summer: np.ndarray) -> np.ndarray:
    """Normal around a seasonal mean. `summer` runs from −1 in midwinter to 1."""
    poleward = abs(lat) / 90
    return 27 - 48 * poleward**2 + 22 * poleward * summer + (0.8 + poleward) * special.ndtri(quantile)


def _rain(quantile: np.ndarray, lat: np.ndarray, summer: np.ndarray, *, daily: bool) -> np.ndarray:
    """0 in the dry share of the steps, and Weibull-distributed in the others."""
    subtropical = np.exp(-(((abs(lat) - 22) / 8) ** 2))
    dry_season = subtropical * (summer < 0) * (subtropical > 0.5)
    dry_share, shape = (0.4 + 0.4 * dry_season, 0.9) if daily else (0.4 * dry_season, 2.2)
    scale = (2.2 + 5 * np.exp(-((lat / 12) ** 2)) - subtropical) * (1 + 0.4 * summer)
    among_wet = np.maximum(quantile - dry_share, 0) / (1 - dry_share)
    return scale * (-np.log1p(-among_wet)) ** (1 / shape)


def small_climate(
    steps: int = 360,
    lats: int = 4,
    lons: int = 6,
    theta: float = -4.0,
    freq: str = "MS",
    calendar: str = "standard",
    seed: int = 0,
    dtype: str = "float32",
) -> tuple[xr.DataArray, xr.DataArray]:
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

"""The functions of series, on float32 data in memory with time first."""

from functools import partial

import bottleneck
import numpy as np
import pyvinecopulib as pv
import xarray as xr
import xskillscore
from scipy import special, stats

import dcopula as dc
from benchmarks.timing import Race

VALUES = 4_000_000


def generated(steps, cells, seed=0):
    """Monthly or daily series with seasonal cycles, and Frank's θ from −8 to 8 across the cells."""
    time = xr.date_range("1979-01-01", periods=steps, freq="MS" if steps < 2000 else "D")
    cycle = 3 * np.cos(2 * np.pi * time.day_of_year.values / 365)[:, None]
    pairs = dc.families.Frank(np.linspace(-8, 8, cells)).sample(steps, seed)
    series = ((cycle + special.ndtri(pairs[:, side])).astype("float32") for side in (0, 1))
    return [xr.DataArray(values, {"time": time}, ("time", "cell")) for values in series]


def per_cell(function, x, y):
    columns = (np.ascontiguousarray(array.values.T, float) for array in (x, y))
    return np.array([function(a, b) for a, b in zip(*columns, strict=True)])


def composed_sweep(x, y):
    """NumPy's standardising, bottleneck's ranks, then pyvinecopulib's τ, fit and h in each cell."""
    month, uniforms = x.time.dt.month.values, []
    for values in (x.values.astype(float), y.values.astype(float)):
        for steps in (month == m for m in range(1, 13)):
            season = values[steps]
            values[steps] = (season - season.mean(axis=0)) / season.std(axis=0)
        uniforms.append(bottleneck.nanrankdata(values, axis=0) / (len(values) + 1))
    u, v = uniforms
    tau, theta, p = np.empty(u.shape[1]), np.empty(u.shape[1]), np.empty(u.shape)
    copula = pv.Bicop(family=pv.families.frank)
    for cell in range(u.shape[1]):
        pairs = np.array([u[:, cell], v[:, cell]]).T
        tau[cell] = pv.utils.wdm(pairs[:, 0], pairs[:, 1], "kendall")
        copula.fit(pairs)
        theta[cell], p[:, cell] = copula.parameters[0, 0], copula.hfunc1(pairs)
    return tau, theta, ((p > 0.95) & (u < 0.5)).astype("int8") - ((p < 0.05) & (u > 0.5))


def sweeps_agree(ours, theirs):
    tau, theta, flag = theirs
    np.testing.assert_allclose(ours.kendall, tau, atol=1e-9)
    np.testing.assert_allclose(ours.theta, theta, atol=1e-4)
    assert (ours.flag != flag).mean() < 1e-5  # a few steps sit on the bound


def races():
    for steps in (541, 16_436):
        yield from _races(*generated(steps, VALUES // steps))
    yield from _daily_races()


def grouped_anomalies(x):
    months = x.groupby("time.month")
    return (months - months.mean()).groupby("time.month") / months.std()


def _daily_races():
    """Daily sweeps against our own monthly one on as many values: ratios of 1/1.5 and 1/2 are allowed."""
    (x, y), monthly = generated(16_436, VALUES // 16_436), generated(541, 16_436 * (VALUES // 16_436) // 541)
    peer, size = {"monthly sweep": lambda: dc.sweep(*monthly)}, ("16,436 steps", x.size)
    rain = (dc.standardize(y) - 0.43).clip(min=0).astype("float32")

    def same_range(ours, theirs):
        np.testing.assert_allclose(
            ours.theta.quantile([0.1, 0.9]), theirs.theta.quantile([0.1, 0.9]), atol=0.4
        )

    yield Race("daily sweep", *size, lambda: dc.sweep(x, y), peer, 0.67, same_range)
    yield Race("daily sweep, 2/3 dry", *size, lambda: dc.sweep(x, rain), peer, 0.5, same_range)


def _races(x, y):
    size = (f"{len(x):,} steps", x.size)
    grouped = {"xarray with flox": lambda: grouped_anomalies(x)}
    close = partial(np.testing.assert_allclose, atol=1e-3)
    yield Race("standardize", *size, lambda: dc.standardize(x, by="month"), grouped, 3, close)
    ranks = {"bottleneck": lambda: bottleneck.nanrankdata(x.values, axis=0)}
    yield Race("rank", *size, lambda: dc.rank(x, "time"), ranks, 2)
    rhos = {"xskillscore": lambda: xskillscore.spearman_r(x, y, dim="time")}
    yield Race("spearman", *size, lambda: dc.spearman(x, y), rhos, 2)
    taus = {
        "SciPy": lambda: per_cell(lambda a, b: stats.kendalltau(a, b).statistic, x, y),
        "pyvinecopulib": lambda: per_cell(lambda a, b: pv.utils.wdm(a, b, "kendall"), x, y),
    }
    yield Race("kendall", *size, lambda: dc.kendall(x, y), taus, 5)
    composed = {"composition": lambda: composed_sweep(x, y)}
    yield Race("sweep", *size, lambda: dc.sweep(x, y, by="month"), composed, 15, sweeps_agree)

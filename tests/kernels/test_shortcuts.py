"""Each quick way round must give what the plain way gives."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import integrate, optimize, signal, stats

import dcopula as dc
from dcopula._labels.calendars import Timeline
from dcopula._labels.steps import Steps
from dcopula._numerics.inversions import inversions
from dcopula.families import Frank
from dcopula.fields.kernels.shifted import dot, weighted_sums
from dcopula.series.margins.kernels.learning import Correction, Learner
from dcopula.series.margins.kernels.margin import Choices
from dcopula.series.margins.seasons import Calendar
from tests.generated import climate


@pytest.mark.parametrize("n", [0, 1, 2, 63, 64, 65, 2047, 2049, 65_537, 140_001])
def test_inversions_equal_scipys_count(n):
    ranks = np.random.default_rng(n).permutation(n)
    pairs = n * (n - 1) // 2
    expected = round(pairs * (1 - stats.kendalltau(np.arange(n), ranks).statistic) / 2) if n > 1 else 0
    rows = np.array([ranks, np.arange(n)[::-1], np.arange(n)], np.uint32)
    assert inversions(rows, np.full(3, n)).tolist() == [expected, pairs, 0]


@pytest.mark.parametrize(("freq", "steps"), [("MS", 700), ("D", 2000), ("D", 500), ("6h", 6000)])
@pytest.mark.parametrize("missing", [0, 0.01, 0.5])
@pytest.mark.parametrize("winters", [False, True])
def test_a_mass_is_found_wherever_a_season_has_one(freq, steps, missing, winters):
    rng, time = np.random.default_rng(0), xr.date_range("2001", periods=steps, freq=freq)
    time = time[time.month.isin([12, 1, 2])] if winters else time
    given = Steps(xr.DataArray(time, {"time": time}), ["time"])
    seasons, _ = Calendar.of("auto", given).seasons(given)
    members = np.array([np.isin(seasons.slot, window) for window in seasons.windows], float)
    values = rng.normal(size=(400, len(time)))
    for row in values:  # one season gets a mass whose share is near the bound
        row[(members[rng.integers(len(members))] > 0) & (rng.random(len(row)) < rng.uniform(0.03, 0.25))] = -9
    values[rng.random(values.shape) < missing] = np.nan
    times, size = (values == -9) @ members.T, np.isfinite(values) @ members.T
    expected = ((times >= 5) & (times > 0.1 * size) & (times < size)).any(axis=1)
    assert 0 < expected.sum() < len(values)
    found = Learner(values, seasons, Choices("ranks", False, False)).corrections() & Correction.MASS
    np.testing.assert_array_equal(found > 0, expected)


@pytest.mark.parametrize(
    "call",
    [
        dc.sweep,
        dc.significance,
        dc.kendall,
        lambda x, y: dc.fit(x, y, per="season"),
        lambda x, y: dc.quantile_regression(x, y, family="frank"),
        lambda x, y: dc.sweep(x, y, baseline=("1991", "2005"), margins=("norm", "ranks"), probability=True),
    ],
)
def test_cells_under_a_mask_give_what_they_give_alone(call):
    x, y = (each.stack(cell=["lat", "lon"], create_index=False) for each in climate(lats=2, lons=4))
    x[:, [0, 3, 4]], y[:, [4, 6]], x[:-1, 2] = np.nan, np.inf, np.nan
    together = call(x, y)
    for cell in range(8):
        xr.testing.assert_equal(together.isel(cell=[cell]), call(x[:, [cell]], y[:, [cell]]))


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
@pytest.mark.parametrize("start", ["1679-01-31", "1899-12-01", "1969-07-31 23:00", "2096-02-29"])
def test_dates_have_the_fields_that_pandas_gives(unit, start):
    stamps = pd.date_range(start, periods=70_000, freq="19h").as_unit(unit)[::-1]
    found = Timeline(xr.DataArray(stamps))
    np.testing.assert_array_equal(found.month, 12 * stamps.year + stamps.month - 1)
    np.testing.assert_array_equal([found.day, found.second], [stamps.day - 1, 3600 * stamps.hour])
    assert found.step == 19 / 24


@pytest.mark.parametrize("theta", [-150, -6, -1e-7, 0, 0.3, 6, 150])
@pytest.mark.parametrize("level", [1e-6, 0.05, 0.5, 0.97])
def test_franks_kendall_function_equals_its_integral(theta, level):
    copula = Frank(theta)

    def below_the_curve(u):
        return copula.h(u, optimize.brentq(lambda v: copula.cdf(u, v) - level, 0, 1, xtol=1e-15))

    bends = level + (1 - level) * np.geomspace(1e-7, 0.5, 15)
    expected = level + integrate.quad(below_the_curve, level, 1, points=bends, epsabs=1e-8, limit=200)[0]
    assert copula.kendall_cdf(level) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("shape", "window"),
    [((7, 40, 61), (3, 5, 3)), ((1, 9, 2500), (1, 3, 7)), ((1, 1, 3000), (1, 1, 10)), ((9, 4, 5), (6, 1, 1))],
)
def test_sums_over_shifted_boxes_equal_scipys(shape, window):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=shape), rng.integers(0, 2, window) + 0.0
    weights.flat[0] = 2
    expected = signal.correlate(values, weights, "valid", "direct")
    np.testing.assert_allclose(weighted_sums(values, weights), expected, atol=1e-12)
    near, shifts = rng.normal(size=expected.shape), np.ravel_multi_index(np.nonzero(weights), shape)
    product = (near * signal.correlate(values, np.sign(weights), "valid", "direct")).sum()
    assert dot(near, values, shifts) == pytest.approx(product, abs=1e-9)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_on_the_edges_of_bins_fall_where_numpy_puts_them(dtype):
    values = (np.arange(-70, 231) / 10).astype(dtype)
    expected, _ = np.histogram(values.astype(float), 100, density=True)
    np.testing.assert_allclose(dc.fields.one_point(values).pdf, expected)

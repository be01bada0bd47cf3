import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from tests.generated import climate


def with_gaps(array, seed):
    return array.where(np.random.default_rng(seed).random(array.shape) > 0.1)


@pytest.mark.parametrize(("freq", "steps"), [("MS", 245), ("D", 3300)])
@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
def test_by_month_equals_groupby(freq, steps, calendar):
    x = with_gaps(climate(steps, 2, 2, freq=freq, calendar=calendar, dtype="float64")[0], 0)
    months = x.groupby("time.month")
    expected = ((months - months.mean()).groupby("time.month") / months.std()).drop_vars("month")
    xr.testing.assert_allclose(dc.standardize(x, by="month"), expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize(("calendar", "year"), [("noleap", 365), ("360_day", 360)])
@pytest.mark.parametrize(("freq", "per_day"), [("D", 1), ("12h", 2)])
def test_by_day_of_year_equals_a_window_loop(calendar, year, freq, per_day):
    x = with_gaps(climate(900 * per_day, 1, 1, freq=freq, calendar=calendar, dtype="float64")[0], 1).squeeze()
    day, hour, values = x.time.dt.dayofyear.values, x.time.dt.hour.values, x.values
    near = (np.abs((day[:, None] - day + year // 2) % year - year // 2) <= 15) & (hour[:, None] == hour)
    expected = [(v - np.nanmean(values[w])) / np.nanstd(values[w]) for v, w in zip(values, near, strict=True)]
    np.testing.assert_allclose(dc.standardize(x), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("freq", "by"),
    [
        ("YS", "none"),
        ("QS", "month"),
        ("MS", "month"),
        ("W", "dayofyear"),
        ("D", "dayofyear"),
        ("6h", "dayofyear"),
    ],
)
def test_auto_follows_the_steps(freq, by):
    assert dc.standardize(climate(60, 1, 1, freq=freq)[0]).attrs["by"] == by


def test_steps_without_dates_are_one_season():
    np.testing.assert_allclose(dc.standardize([1.0, 2.0, 6.0]), stats.zscore([1.0, 2.0, 6.0]))
    with pytest.raises(ValueError, match="by='month' needs one dimension of dates"):
        dc.standardize([1.0, 2.0, 6.0], by="month")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_constant_month_is_missing_not_noise(dtype):
    x = climate(dtype=dtype)[0]
    july = x.time.dt.month == 7
    anomalies = dc.standardize(x.where(~july, 0.1).astype(dtype))
    assert (anomalies.isnull() == july).all()


def test_tiny_variations_on_a_large_mean_survive():
    k = np.random.default_rng(0).permutation(240)
    x = pd.Series(1 + k * 1e-12, pd.date_range("2000", periods=240, freq="MS"))
    expected = pd.Series(k, x.index).groupby(x.index.month).transform(stats.zscore)
    np.testing.assert_allclose(dc.standardize(x), expected, atol=1e-3)


def test_each_series_is_standardised_on_its_own_steps_then_ranked_on_the_shared_ones():
    x, y = (with_gaps(array, seed) for seed, array in enumerate(climate()))
    a, b = dc.standardize(x), dc.standardize(y)
    pairs = dc.pseudo_observations(x, y)
    np.testing.assert_array_equal(pairs.u, dc.to_uniform(a.where(b.notnull())))
    np.testing.assert_array_equal(pairs.v, dc.to_uniform(b.where(a.notnull())))
    assert not pairs.u_width.any()


def test_an_ensemble_is_pooled():
    x, y = (array.rename(lon="member").drop_vars("member") for array in climate(steps=60))
    pooled = dc.sweep(x, y, ["member", "time"])
    months = np.repeat(np.arange(60) % 12, 6)
    a, b = (
        pd.Series(v[:, 1].values.ravel().astype(float)).groupby(months).transform(stats.zscore)
        for v in (x, y)
    )
    assert pooled.n[1] == 360
    assert pooled.kendall[1] == pytest.approx(stats.kendalltau(a, b).statistic)
    assert pooled.flag.dims == x.dims

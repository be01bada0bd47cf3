"""Seasonal cycles, trends, baselines and seasons with copulas of their own, in seeded simulations."""

import numpy as np
import pytest
import xarray as xr
from scipy import signal, stats

import dcopula as dc
from dcopula.families import Frank
from dcopula.series.significance.kernels.correlation_test import discoveries
from tests.generated import climate


def dated(values, freq="MS", calendar="standard"):
    time = xr.date_range("1961-01-01", periods=len(values), freq=freq, calendar=calendar)
    return xr.DataArray(values, {"time": time}, ("time", "cell"))


def remembering(phi, steps, cells, seed):
    noise = np.random.default_rng(seed).normal(size=(steps + 60, cells))
    return dated(signal.lfilter([1], [1, -phi], noise, axis=0)[60:])


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day", "all_leap", "julian"])
def test_a_seasonal_cycle_does_not_pass_for_dependence(calendar):
    x, y = climate(40 * 365, 4, 5, theta=0.0, freq="D", calendar=calendar)
    result = dc.sweep(x, y)
    assert abs(result.kendall.mean()) < 2 / (3 * np.sqrt(len(x)))  # one cell's sampling error
    assert dc.sweep(x, y, by="month").kendall.mean() > 0.05
    day, month = x.time.dt.day, x.time.dt.month
    for months in ((3, 4, 5), (9, 10, 11)):
        for sign in (-1, 1):
            early, late = (
                (result.flag[month.isin(months) & days] == sign).mean() for days in (day <= 5, day > 25)
            )
            assert abs(early - late) < 0.007


def test_nor_does_it_at_the_ends_of_a_single_season():
    x, y = (
        array.sel(time=array.time.dt.month.isin([3, 4, 5]))
        for array in climate(40 * 365, theta=0.0, freq="D")
    )
    result = dc.sweep(x, y)
    assert abs(result.kendall.mean()) < 2 / (3 * np.sqrt(len(x)))  # one cell's sampling error
    assert abs(dc.standardize(x).groupby("time.dayofyear").mean(...)).max() < 0.3


@pytest.mark.parametrize("cycle", [0.0, 0.8])
def test_dry_days_whose_share_and_wet_days_vary(cycle):
    u, v = Frank(np.full(12, 5.0)).sample(30 * 365, seed=0).swapaxes(0, 1)
    season = np.cos(2 * np.pi * np.arange(len(u)) / 365)[:, None]
    rain = dated(np.maximum(v - 2 / 3 + 0.1 * cycle * season, 0) * (1 + cycle * season), "D", "noleap")
    result = dc.sweep(dated(stats.norm.ppf(u) + 8 * season, "D", "noleap"), rain)
    assert float(result.theta.mean()) == pytest.approx(5, rel=0.05)
    assert not (result.flag.where(rain == 0) == -1).any()


def test_detrending_equals_least_squares_per_month():
    x = climate(240, dtype="float64")[0][:, 0, 0] + np.linspace(0, 5, 240)
    found = dc.standardize(x, detrend=True, baseline=("1993", "2005"))
    for month in (1, 7):
        values, years = x.values[month - 1 :: 12], np.arange(1991, 2011)
        residual = values - np.polyval(np.polyfit(years[2:15], values[2:15], 1), years)
        np.testing.assert_allclose(found[month - 1 :: 12], residual / residual[2:15].std(), atol=1e-8)


def test_a_perfect_line_leaves_no_anomalies():
    assert dc.standardize(np.arange(50) * 0.1, detrend=True).isnull().all()


@pytest.mark.parametrize(
    "keywords", [{}, {"detrend": True}, {"margins": ("norm", "ranks")}, {"per": "season"}]
)
@pytest.mark.parametrize("dry", [False, True])
@pytest.mark.parametrize("freq", ["MS", "D"])
def test_later_data_changes_nothing_inside_the_baseline(keywords, dry, freq):
    x, y = climate(480 if freq == "MS" else 14_610, 2, 2, freq=freq)
    y, later = (
        y.clip(min=y.groupby("time.month").median().sel(month=y.time.dt.month).drop_vars("month"))
        if dry
        else y,
        x.time.dt.year > 2020,
    )
    x, y = x + 50 * later, y + 50 * later
    keywords = {"detrend": False} | keywords  # as a baseline keeps in the flags any trend that "auto" finds
    alone = dc.sweep(x[~later], y[~later], probability=True, **keywords)
    by_span = dc.sweep(x, y, baseline=("1991", "2020"), probability=True, **keywords)
    counts = ["n_low", "n_high"]
    xr.testing.assert_allclose(
        by_span.sel(time=~later).drop_vars([*counts, "extrapolated"]), alone.drop_vars(counts), rtol=1e-9
    )
    assert ((by_span.p[later] >= 0) & (by_span.p[later] <= 1)).all()

    by_arrays = dc.sweep(x[later], y[later], baseline=(x[~later], y[~later]), probability=True, **keywords)
    xr.testing.assert_allclose(
        by_arrays.drop_vars(counts), by_span.sel(time=later).drop_vars(counts), rtol=1e-6
    )

    per = keywords.get("per", "auto")
    preparing = {name: value for name, value in keywords.items() if name != "per"}
    pairs = dc.pseudo_observations(x[later], y[later], baseline=(x[~later], y[~later]), **preparing)
    model = dc.fit(pairs, family="frank", per=per)
    xr.testing.assert_allclose(model, by_arrays[list(model)], rtol=1e-6)
    pairs = dc.pseudo_observations(x, y, baseline=("1991", "2020"), **preparing)
    assert 0 < pairs.u.min() <= pairs.u.max() < 1
    model = dc.fit(pairs, family="frank", per=per)
    xr.testing.assert_equal(model, by_span[list(model)])
    np.testing.assert_array_equal(dc.flag_anomalies(model, pairs), by_span.flag)


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        (("1961", "2000"), "within the data: 1991-01 to 2020-12"),
        (("2000", "1995"), "within the data"),
        (("1995", "1996"), "too short: it has 2 steps in one of the seasons"),
        (("1995-01", "1995-06"), "too short: it has 1 steps"),
        ("1981:2010", "two dates"),
        (("then", "now"), "two dates"),
        (climate(800, freq="D"), "baseline has daily steps"),
        (climate(lons=5), "baseline has 5 values"),
    ],
)
def test_bad_baselines(baseline, message):
    with pytest.raises(ValueError, match=message):
        dc.sweep(*climate(), baseline=baseline)


def test_seasons_of_two_values_give_no_fit():
    assert (dc.sweep(*climate(24)).status == 1).all()


def test_opposite_seasons_get_their_own_copulas():
    x = dated(np.zeros((1200, 30)))
    theta = 6.0 * x.time.dt.month.isin([12, 1, 2]) - 6.0 * x.time.dt.month.isin([6, 7, 8])
    u, v = Frank(theta.broadcast_like(x).values).sample(1, seed=0)[0]
    result = dc.sweep(x + u, x + v, per="season")
    assert result.theta.dims == ("cell", "season")
    np.testing.assert_allclose(
        result.theta.mean("cell").sel(season=["DJF", "MAM", "JJA"]), [6, 0, -6], atol=0.25
    )
    np.testing.assert_allclose((result.flag != 0).groupby("time.season").mean(...), 0.05, atol=0.006)
    cycle = 5 * x.time.dt.month
    monthly = dc.fit(x + u + cycle, x + v + cycle, family="frank", per="month")
    xr.testing.assert_equal(
        monthly.sel(month=7, drop=True), dc.fit((x + u)[6::12], (x + v)[6::12], family="frank")
    )
    curves = dc.quantile_regression(x + u, x + v, at=[0.1, 0.9], quantiles=0.5, family="frank", per="season")
    assert (curves.sel(season="DJF").diff("at") > 0.4).all()
    assert (curves.sel(season="JJA").diff("at") < -0.4).all()


def test_vancouver(shared):
    x, y = (
        dc.open(shared("data/ahccd_stations.nc"), name, sel={"location": "Vancouver"})
        for name in ("tasmax", "pr")
    )
    rho = dc.sweep(x, y, per="month").spearman.sel(month=[1, 7])
    np.testing.assert_allclose(rho, [0.35, -0.54], atol=0.05)


@pytest.mark.parametrize("phi", [0.0, 0.8])
@pytest.mark.parametrize("steps", [132, 541])
def test_p_values_allow_for_memory(phi, steps):
    x, y = (remembering(phi, steps, 6000, seed) for seed in (0, 1))
    found = dc.significance(x, y)
    assert 0.035 < (found.p_value < 0.05).mean() < 0.065
    assert float(found.n_effective.median()) == pytest.approx(
        (steps - 23 * (not phi)) * (1 - phi**2) / (1 + phi**2), rel=0.25
    )


def test_few_grids_without_dependence_have_any_discovery():
    x, y = (remembering(0.8, 541, 40_000, seed).astype("float32") for seed in (2, 3))
    grids = dc.significance(x, y).p_value.values.reshape(400, 100)
    assert np.mean([discoveries(p, fdr=0.05).any() for p in grids]) < 0.07


@pytest.mark.parametrize("dry", [False, True])
def test_a_shared_trend_is_not_significant(dry):
    x, y = (remembering(0.0, 600, 100, seed) + np.linspace(-2, 2, 600)[:, None] for seed in (4, 5))
    x, y = (x.clip(min=-0.5), y.clip(min=-0.5)) if dry else (x, y)
    assert (dc.significance(x, y, detrend=False).spearman > 0.3).all()
    assert not dc.significance(x, y).significant.any()


def test_without_memory_or_seasons_it_is_close_to_scipys_test():
    x, y = Frank(0.6).sample(400, seed=1).T
    found, expected = dc.significance(x, y, detrend=False), stats.spearmanr(x, y)
    assert found.spearman == pytest.approx(expected.statistic)
    assert found.p_value == pytest.approx(expected.pvalue, rel=0.15)


def test_false_discovery_control():
    p = np.array([0.001, 0.012, 0.035, 0.038, 0.06, 0.2, 0.4, 0.6, 0.8, 0.9])
    assert discoveries(np.append(p, [np.nan] * 30), fdr=0.1).tolist() == [True] * 4 + [False] * 36
    p = np.random.default_rng(0).random(500) ** 3
    np.testing.assert_array_equal(discoveries(p, fdr=0.05), stats.false_discovery_control(p) <= 0.05)


def test_a_baseline_makes_no_discoveries():
    found = dc.significance(
        *(remembering(0.0, 1032, 1500, seed) for seed in (6, 7)), baseline=("1961", "1990")
    )
    assert (found.p_value < 0.05).mean() < 0.065
    assert not found.significant.any()


@pytest.mark.parametrize("tie", [np.round, lambda values: values.clip(min=0.0)])
@pytest.mark.parametrize("theta", [0.0, 5.0])
def test_trends_leave_heavily_tied_series_too(tie, theta):
    scores = stats.norm.ppf(Frank(np.full(20, theta)).sample(960, seed=0)).swapaxes(0, 1)
    x, y = (tie(dated(side) + np.linspace(-1.5, 1.5, 960)[:, None]) for side in scores)
    assert dc.sweep(x, y, detrend=False).theta.mean() > theta + 2
    for detrend in (True, "auto"):
        assert float(dc.sweep(x, y, detrend=detrend).theta.mean()) == pytest.approx(theta, abs=0.15, rel=0.05)


def test_the_order_of_steps_changes_no_test():
    x, y = (remembering(0.8, 240, 5, seed) for seed in (0, 1))
    shuffled = [array[np.argsort(np.arange(240) % 12, kind="stable")] for array in (x, y)]
    xr.testing.assert_identical(dc.significance(*shuffled), dc.significance(x, y))
    with pytest.raises(ValueError, match="needs the steps in order"):
        dc.sweep(*shuffled, standard_error=True)


def test_dates_that_are_not_decoded_do_not_pass_for_no_seasons():
    x, y = (array[:, 0, 0].to_series() for array in climate())
    assert dc.sweep(*(s.set_axis(s.index.date) for s in (x, y))).theta == dc.sweep(x, y).theta
    assert dc.sweep(*(s.set_axis(s.index.strftime("%Y-%m-%d")) for s in (x, y))).theta == dc.sweep(x, y).theta
    with pytest.raises(ValueError, match="not decoded"):
        dc.standardize(xr.DataArray(x.values, [("time", range(360), {"units": "months since 1991-01"})]))


def test_curves_per_season_say_why_they_are_missing():
    x, y = climate()
    curves = dc.quantile_regression(x.where(x.time.dt.month != 7), y, family="frank", per="month")
    assert (curves.status.isel(lat=0, lon=0) == (x.time.dt.month == 7)).all()

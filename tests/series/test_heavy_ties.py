"""Dry days: a value that fills a tenth of a season says only that the rank lies in an interval."""

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, stats

import dcopula as dc
from dcopula.families import Frank
from tests.generated import climate


def dry(steps, freq="MS", cells=20, in_x=0.0, in_y=2 / 3, cycle=True):
    """Frank θ = 5, with the lowest share of each variable set to 0."""
    time = xr.date_range("1950", periods=steps, freq=freq)
    scale = 1 + 0.8 * cycle * np.cos(2 * np.pi * time.day_of_year.values / 365)[:, None]
    uv = Frank(np.full(cells, 5.0)).sample(steps, seed=3).swapaxes(0, 1)
    x, y = (
        np.maximum(w - share, 0) * (scale if share else 1) for w, share in zip(uv, (in_x, in_y), strict=True)
    )
    return (xr.DataArray(values, {"time": time}, ("time", "cell")) for values in (x, y))


@pytest.mark.parametrize(("in_x", "in_y"), [(0, 2 / 3), (2 / 3, 0), (0.4, 2 / 3)])
@pytest.mark.parametrize(("freq", "steps"), [("MS", 1200), ("D", 3650)])
@pytest.mark.parametrize("method", ["mle", "itau"])
def test_theta_comes_back(in_x, in_y, freq, steps, method):
    x, y = dry(steps, freq, in_x=in_x, in_y=in_y)
    result = dc.sweep(x, y, method=method)
    assert float(result.theta.mean()) == pytest.approx(5, rel=0.05)
    assert not (result.status != 0).any()


def test_a_dry_day_is_not_flagged_low_where_dry_days_are_the_rule():
    x, y = dry(3650, "D")
    flag = dc.sweep(x, y).flag
    assert not (flag.where(y == 0) == -1).any()
    assert (flag == 1).any()


def test_dry_steps_take_their_months_share_and_wet_ones_the_rest():
    x, y = (array[:, 0] for array in dry(600))
    pairs = dc.pseudo_observations(x, y, margins="ranks", detrend=False)
    share = (y == 0).groupby("time.month").mean().sel(month=y.time.dt.month).values
    np.testing.assert_allclose(pairs.v_width, np.where(y == 0, share, 0))
    np.testing.assert_allclose(pairs.v[y == 0], share[y == 0] / 2)
    within = ((pairs.v - share) / (1 - share))[y > 0]
    np.testing.assert_allclose(np.sort(within), np.arange(1, len(within) + 1) / (len(within) + 1))
    np.testing.assert_array_equal(pairs.u, dc.to_uniform(dc.standardize(x)))


def test_counts_are_ranked_within_their_seasons():
    x, y = (array[:, 0] for array in dry(240, in_y=0, cycle=False))
    counts = y.copy(data=stats.poisson(1.5).ppf(y))
    by_month = counts.to_series().groupby(y.time.dt.month.values)
    pairs, times = dc.pseudo_observations(x, counts), by_month.rank("max") - by_month.rank("min") + 1
    np.testing.assert_allclose(pairs.v, (by_month.rank() - 0.5) / 20)
    at_an_end = (counts.values == by_month.transform("min")) | (counts.values == by_month.transform("max"))
    # Only a mass reaches 0 or 1.
    np.testing.assert_allclose(pairs.v_width, times / 20 - 2e-5 * (at_an_end & (times < 5)))


@pytest.mark.parametrize(
    ("years", "times", "heavy"),
    [(20, 4, False), (20, 5, True), (50, 5, False), (50, 6, True), (20, 20, False)],
)
@pytest.mark.parametrize("end", [0.0, 100.0])
def test_what_counts_as_a_mass(years, times, heavy, end):
    x, y = climate(12 * years, 1, 1)
    y[3 : 12 * times : 12] = end
    width = dc.pseudo_observations(x, y).v_width
    assert bool(((width > 0) & (width < 1)).any()) == heavy


def test_a_tie_within_the_range_is_flagged_by_its_middle_and_a_mass_as_a_whole():
    model = xr.Dataset({"family": 0, "rotation": 0, "theta": 0.0, "df": np.nan})
    pairs = xr.Dataset(
        {"u": ("time", [0.7] * 3), "v": ("time", [0.04, 0.04, 0.02]), "v_width": ("time", [0.06, 0.08, 0.04])}
    )
    assert dc.flag_anomalies(model, pairs).values.tolist() == [-1, 0, -1]


def test_the_fit_maximises_the_likelihood_of_the_rectangles():
    x, y = (array[:, 0] for array in dry(300, in_x=0.3, in_y=0.5, cycle=False))
    pairs = dc.pseudo_observations(x, y, by=None)
    u, v, du, dv = (pairs[name].values for name in ("u", "v", "u_width", "v_width"))
    du, dv = np.maximum(du, 1e-4) / 2, np.maximum(dv, 1e-4) / 2

    def loglik(theta):
        cdf = Frank(theta).cdf
        mass = sum(
            a * b * cdf(np.clip(u + a * du, 0, 1), np.clip(v + b * dv, 0, 1))
            for a in (1, -1)
            for b in (1, -1)
        )
        return np.log(mass / (4 * du * dv)).sum()

    best, model = (
        optimize.minimize_scalar(lambda t: -loglik(t), bounds=(1, 12)),
        dc.fit(pairs, family="frank"),
    )
    assert float(model.theta) == pytest.approx(best.x, abs=2e-3)
    assert float(model.loglik) == pytest.approx(-best.fun, abs=1e-3)
    assert float(model.kendall) == pytest.approx(stats.kendalltau(x, y).statistic)


def test_the_three_steps_agree_with_the_sweep():
    x, y = dry(600, in_x=0.2)
    pairs = dc.pseudo_observations(x, y)
    model, result = dc.fit(pairs, family="frank"), dc.sweep(x, y)
    xr.testing.assert_equal(model, result[list(model)])
    xr.testing.assert_equal(dc.flag_anomalies(model, pairs), result.flag)


def test_a_continuous_margin_gives_way_to_ranks():
    x, y = dry(600, cycle=False)
    found = dc.sweep(x, y, by=None, margins=("ranks", "expon"))
    xr.testing.assert_equal(found, dc.sweep(x, y, by=None))
    curves = (
        dc.quantile_regression(y, y + x * (y > 0), family="frank", margins=m)
        for m in ("ranks", ("expon", "expon"))
    )
    xr.testing.assert_equal(*curves)


def test_ties_of_different_seasons_have_no_order_in_the_empirical_copula():
    pairs = dc.pseudo_observations(*dry(7300, "D", cells=4, in_y=0.5))
    right, wrong = (
        dc.fit(pairs, family=name, goodness=True).cramer_von_mises for name in ("frank", "gumbel")
    )
    assert (right < 0.15).all()
    assert (wrong > 1.5 * right).all()
    density = dc.empirical_copula(pairs, bins=5).density.mean("cell")
    np.testing.assert_allclose(density[:, 0], density[:, 1], atol=0.02)


@pytest.mark.parametrize("last", ["1993", "1995"])
def test_units_change_nothing_where_a_baseline_is_too_short_for_heavy_ties(last):
    x, y = climate(steps=240, dtype="float64")
    rain = dc.standardize(y).clip(min=0)
    ours, scaled = (dc.sweep(x, each, baseline=("1991", last)) for each in (rain, rain * 86_400))
    xr.testing.assert_allclose(ours, scaled)

"""Margins other than ranks, and quantile regression."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from dcopula.families import Clayton, Frank, Gaussian
from tests.generated import climate

X, Y = stats.expon(scale=5), stats.norm(100, 4)


def worked_example(n=500):
    u, v = Clayton(6, rotation=180).sample(n, seed=0).T
    return X.ppf(u), Y.ppf(v)


@pytest.mark.parametrize("margins", ["ranks", (X, Y), ("expon", "norm"), ("gamma", "ranks")])
def test_the_worked_example(margins):
    x, y = worked_example()
    curves = dc.quantile_regression(
        x, y, margins=margins, family=["gaussian", "clayton", "frank"], standard_error=True
    )
    assert (curves.coords["family"], curves.rotation) == (Clayton.code, 180)
    assert abs(curves.theta - 6) < 3 * curves.theta_se
    assert (curves.diff("quantile") > 0).all()
    assert ((curves[:, 0] < y) & (y < curves[:, 2])).mean() == pytest.approx(0.9, abs=0.025)


def test_normal_margins_and_copula_are_linear_regression():
    x, y = stats.multivariate_normal([3, 10], [[4, -3], [-3, 9]]).rvs(400, random_state=0).T
    at = np.array([-2.0, 3.0, 12.0])
    curves = dc.quantile_regression(
        x, y, at=at, quantiles=[0.1, 0.5], margins=("norm", "norm"), family="gaussian"
    )
    line = np.polyval(np.polyfit(x, y, 1), at)
    residual = np.std(y) * np.sqrt(1 - np.corrcoef(x, y)[0, 1] ** 2)
    np.testing.assert_allclose(curves, line[:, None] + residual * stats.norm.ppf([0.1, 0.5]), atol=1e-4)


def test_with_ranks_the_curves_follow_the_samples():
    x, y = worked_example()
    y[7] = np.nan
    curves = dc.quantile_regression(x, xr.DataArray(y, dims="time", attrs={"units": "mm"}), family="frank")
    xs, ys = np.sort(np.delete([x, y], 7, axis=1))
    v = Frank(curves.theta).h_inverse(np.interp(x, xs, np.arange(1, 500) / 500), 0.95)
    np.testing.assert_allclose(curves.sel(quantile=0.95), np.quantile(ys, v, method="weibull"))
    assert curves.attrs["units"] == "mm"
    far = dc.quantile_regression(x, y, at=1e6, family="frank")
    np.testing.assert_allclose(far, curves[np.argmax(x)])


def test_given_a_dry_day_the_curves_span_all_dry_days():
    u, v = Gaussian(0.8).sample(20_000, seed=0).T
    x, y = np.maximum(u - 0.6, 0), Y.ppf(v)
    curves = dc.quantile_regression(x, y, at=0, family="gaussian")
    np.testing.assert_allclose(curves, np.quantile(y[x == 0], [0.05, 0.5, 0.95]), atol=0.15)


@pytest.mark.parametrize("name", ["norm", "expon", "lognorm", "gamma"])
@pytest.mark.parametrize("shape", [0.2, 3, 400])
def test_fitted_margins_equal_scipys(name, shape):
    x = stats.gamma(shape, scale=2).rvs(200, random_state=0)
    family = getattr(stats, name)
    expected = family(*(family.fit(x) if name == "norm" else family.fit(x, floc=0))).cdf(x)
    np.testing.assert_allclose(dc.pseudo_observations(x, -x, margins=(name, "ranks")).u, expected, atol=1e-8)


def test_margins_describe_the_anomalies():
    x, y = climate()
    pairs = dc.pseudo_observations(x, y, margins=(stats.t(5), "norm"))
    np.testing.assert_allclose(pairs.u, stats.t(5).cdf(dc.standardize(x)))
    np.testing.assert_allclose(pairs.v, stats.norm.cdf(dc.standardize(y)), atol=1e-12)


def test_a_discrete_margin_gives_intervals():
    u, v = Frank(6).sample(4000, seed=0).T
    counts = stats.poisson(1.5)
    result = dc.sweep(counts.ppf(u), Y.ppf(v), margins=(counts, Y))
    assert result.theta == pytest.approx(6, rel=0.05)


@pytest.mark.parametrize(
    ("margin", "value"), [("gamma", 0.0), ("expon", -1.0), (stats.uniform(0, 100), 101.0)]
)
def test_a_value_outside_the_support_costs_its_cell_alone(margin, value):
    x, y = climate()
    y[5, 0, 0] = value
    result = dc.sweep(x, y, by=None, margins=("ranks", margin))
    assert result.status[0, :2].values.tolist() == [5, 0]
    assert result.flag[:, 0, 0].isnull().all()
    model = dc.fit(dc.pseudo_observations(x, y, by=None, margins=("ranks", margin)), family="frank")
    xr.testing.assert_equal(model, result[list(model)])


@pytest.mark.parametrize(
    ("margins", "message"),
    [
        (("norm", "gamma"), "gamma, which is for positive values, but anomalies have both signs"),
        ((X, "norm"), r"expon\(scale=5\), which is for positive"),
        ("norm", "or a pair for x and y"),
        ((stats.norm, "norm"), "frozen scipy.stats"),
        ((stats.norm(0, -1), "norm"), "single, valid numbers"),
    ],
)
def test_bad_margins(margins, message):
    with pytest.raises(ValueError, match=message):
        dc.sweep(*climate(), margins=margins)

"""Margins other than ranks, and quantile regression."""

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import dcopula as dc
from dcopula.families import Clayton, Frank, Gaussian
from dcopula.series.margins.kernels.distributions import Distribution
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


SCIPY = {"gev": stats.genextreme, "genpareto": stats.genpareto, "pearson3": stats.pearson3}
SHAPES = {"gev": (-0.3, 0, 0.4, 2), "genpareto": (-1.5, -0.2, 0, 0.3), "pearson3": (-3, -0.5, 0, 1, 2.5)}
by_l_moments = pytest.mark.parametrize("name", SCIPY)


def extremes(name, steps=60):
    """Yearly values with gaps, in a cell for each shape."""
    shapes = np.array(SHAPES[name])
    values = SCIPY[name](shapes, 300, 4).rvs((steps, len(shapes)), random_state=0)
    values[3, 0], values[7, 1] = np.nan, -np.inf
    time = xr.date_range("1950", periods=steps, freq="YS")
    return xr.DataArray(values, {"time": time}, ("time", "cell"))


def fitted(name, x):
    """Each cell's sample, and the distribution that `train` gives it."""
    model = dc.train(x, -x, margins=(name, "ranks"), family="independence")
    for sample, (location, scale, shape) in zip(
        x.values.T, model.margin_parameters[:, 0].values, strict=True
    ):
        yield np.sort(sample[np.isfinite(sample)]), SCIPY[name](shape, location, scale)


@by_l_moments
def test_a_fit_has_the_l_moments_of_its_sample(name):
    # The tanh-sinh rule, which takes the quantile function's infinite ends.
    t = np.arange(-48, 49) / 16
    p = special.expit(np.pi * np.sinh(t))
    weights = np.pi * np.cosh(t) * p * (1 - p) / 16
    for sample, distribution in fitted(name, extremes(name)):
        n, rank = len(sample), np.arange(len(sample))
        b0, b1, b2 = (np.mean(special.comb(rank, r) / special.comb(n - 1, r) * sample) for r in range(3))
        own = [weights @ (distribution.ppf(p) * special.eval_sh_legendre(r, p)) for r in range(3)]
        # Hosking's approximation for Pearson's shape is good to 5e-5.
        np.testing.assert_allclose(own, [b0, 2 * b1 - b0, 6 * b2 - 6 * b1 + b0], atol=5e-5 * own[1])


@by_l_moments
def test_fits_equal_lmoments3s(name):
    peer = getattr(
        pytest.importorskip("lmoments3.distr"), {"genpareto": "gpa", "pearson3": "pe3"}.get(name, name)
    )
    for sample, distribution in fitted(name, extremes(name)):
        # Its GEV shape is an approximation, to about 1e-6.
        np.testing.assert_allclose(distribution.args, list(peer.lmom_fit(sample).values()), 1e-5, 1e-6)


@by_l_moments
def test_probabilities_and_quantiles_equal_scipys(name):
    shapes = np.array([-2.5, -0.3, -0.009, -1e-12, 1e-12, 0.009, 0.011, 0.3, 2.5])
    ours = Distribution(name, np.column_stack(np.broadcast_arrays(10.0, 2.0, shapes)))
    theirs = SCIPY[name](shapes[:, None], 10, 2)
    values, p = (
        np.tile(row, (len(shapes), 1)) for row in ([-90, 7, 9.5, 10, 13, 19, 99], [1e-3, 0.4, 0.999])
    )
    # Near no skewness, Pearson's distribution is Wilson and Hilferty's approximation.
    np.testing.assert_allclose(ours.uniform(values)[0], theirs.cdf(values), atol=2e-7)
    np.testing.assert_allclose(ours.quantile(p), theirs.ppf(p), rtol=1e-5)


@by_l_moments
@pytest.mark.parametrize("by", [None, "month"])
def test_with_l_moments_the_copula_is_fitted_to_ranks(name, by):
    x, y = climate()
    x[:, 0, 0], y[:, 0, 1], y[2:, 0, 2] = np.nan, 7.0, np.nan
    y[:, 0, 3] = np.maximum(y[:, 0, 3], 20)
    ranked = dc.sweep(x, y, by=by, margins="ranks", detrend=False)
    xr.testing.assert_equal(dc.sweep(x, y, by=by, margins=(name, name)), ranked)
    model = dc.train(x, y, by=by, margins=(name, name), family="frank")
    xr.testing.assert_equal(model[["theta", "status"]], ranked[["theta", "status"]])
    assert dc.apply(model, x + 50, y - 50).flag[:, 1:].notnull().all()


@by_l_moments
def test_a_model_judges_and_predicts_by_the_distribution(name):
    x = extremes(name)
    model = dc.train(-x, x, margins=("ranks", name), family="independence")
    v, levels = dc.apply(model, -x, x).v, dc.predict(model, -x[:1], quantiles=[0.1, 0.999])[0]
    for cell, (_, distribution) in enumerate(fitted(name, x)):
        expected = distribution.cdf(x[:, cell])
        inside = (expected > 0) & (expected < 1)
        np.testing.assert_allclose(v[inside, cell], expected[inside], atol=2e-7)
        np.testing.assert_allclose(levels[cell], distribution.ppf([0.1, 0.999]))


def test_rounded_maxima_keep_their_distribution_but_a_mass_does_not():
    x = extremes("gev", 200)[:, 1:3].copy()
    x[:, 0], x[:, 1] = 2 * np.round(x[:, 0] / 2), np.maximum(x[:, 1], 300)
    model = dc.train(x, -x, margins=("gev", "ranks"), family="independence")
    assert model.margin_tied[:, 0].values.tolist() == [0, 1]


def test_a_value_that_the_fit_excludes_is_judged_by_its_rank():
    u, v = Gaussian(0.8).sample(300, seed=0).T
    x, y, margins = stats.gamma(3).ppf(u), Y.ppf(v), ("genpareto", "ranks")
    model = dc.train(x, y, margins=margins, family="gaussian")
    excluded = x < model.margin_parameters.values[0, 0]
    assert excluded.sum() > 5
    # The table is a line between knots, which in the tail are at most 0.02 apart.
    np.testing.assert_allclose(dc.apply(model, x, y).u[excluded], dc.to_uniform(x)[excluded], atol=0.02)
    named, ranked = (dc.quantile_regression(x, y, margins=m, family="gaussian") for m in (margins, "ranks"))
    np.testing.assert_allclose(named[excluded], ranked[excluded])

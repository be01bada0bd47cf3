import numpy as np
import pytest
import pyvinecopulib as pv
import xarray as xr
from scipy import optimize, stats

import dcopula as dc
from dcopula.families import Frank
from tests.climates import PLAIN
from tests.generated import climate


def by_hand(x, y, months):
    """One cell's ρ, τ, θ and flags, from NumPy, SciPy and pyvinecopulib."""
    x, y = x.astype(float), y.astype(float)
    for month in range(1, 13):
        for values in (x, y):
            part = values[months == month]
            values[months == month] = (part - part.mean()) / part.std()
    u, v = stats.rankdata([x, y], axis=1) / (len(x) + 1)
    copula = pv.Bicop(family=pv.families.frank)
    copula.fit(np.column_stack([u, v]))
    p = copula.hfunc1(np.column_stack([u, v]))
    flag = ((p > 0.95) & (u < 0.5)).astype(int) - ((p < 0.05) & (u > 0.5))
    clear = np.abs(np.abs(p - 0.5) - 0.45) > 1e-6
    return np.corrcoef(u, v)[0, 1], stats.kendalltau(x, y).statistic, copula, flag, clear


def assert_equals_a_loop(x, y):
    result, months = dc.sweep(x, y, rule="quadrant", **PLAIN), x[x.dims[0]].dt.month.values
    found = {name: result[name].values for name in result}
    x, y = x.values, y.values
    for i, j in np.ndindex(x.shape[1:]):
        rho, tau, copula, flag, clear = by_hand(x[:, i, j], y[:, i, j], months)
        assert abs(found["spearman"][i, j] - rho) < 1e-12
        assert abs(found["kendall"][i, j] - tau) < 1e-12
        assert abs(found["theta"][i, j] - copula.parameters[0, 0]) < 1e-4
        assert -1e-6 < found["loglik"][i, j] - copula.loglik() < 1e-5
        assert np.array_equal(found["flag"][clear, i, j], flag[clear])
    return result


def test_equals_a_loop_over_cells():
    assert_equals_a_loop(*climate())


def test_equals_a_loop_on_the_navy_winds(shared):
    x, y = (dc.open(shared("data/navy_winds.nc"), name).load() for name in ("UWND", "VWND"))
    result = assert_equals_a_loop(x, y)
    assert (result.status == 0).sum() == 10_512
    assert (round(float(result.theta.min()), 3), round(float(result.theta.max()), 3)) == (-7.601, 7.555)
    assert (result.n_low.sum(), result.n_high.sum()) == (31_843, 32_417)
    opposite = dc.sweep(x, y, **PLAIN)
    assert (opposite.n_low.sum(), opposite.n_high.sum()) == (32_582, 31_899)
    miami = result.sel(FNOCY=25, FNOCX=280)
    assert (round(float(miami.kendall), 6), round(float(miami.theta), 4)) == (0.097155, 0.8679)
    assert (miami.n_low, miami.n_high) == (4, 4)


@pytest.mark.parametrize("method", ["mle", "itau"])
@pytest.mark.parametrize("rule", ["opposite", "quadrant", "band"])
def test_the_three_steps_give_the_same(method, rule):
    x, y = climate()
    x[::7, 0], x[:, 1, 0], y[:, 1, 1], y[15:, 1, 2] = np.nan, 3.0, np.nan, np.nan
    pairs = dc.pseudo_observations(x, y)
    model = dc.fit(pairs, family="frank", method=method)
    result = dc.sweep(x, y, method=method, rule=rule, alpha=0.1)
    xr.testing.assert_equal(model, result[list(model)])
    xr.testing.assert_equal(dc.flag_anomalies(model, pairs, rule=rule, alpha=0.1), result.flag)
    assert result.status[1, :3].values.tolist() == [2, 1, 1]
    assert result.flag[:, 1, :3].isnull().all()
    assert (result.flag[::7, 0].isnull()).all()


@pytest.mark.parametrize("steps", [5, 20, 200])
def test_the_maximum_is_found_at_any_strength(steps):
    taus = np.tanh(np.linspace(-2.6, 2.6, 61))
    u, v = (
        xr.DataArray(w, dims=("time", "cell"))
        for w in Frank.from_kendall(taus).sample(steps, 0).swapaxes(0, 1)
    )
    pairs = dc.pseudo_observations(u, v)
    model, bound = dc.fit(pairs, family="frank", min_samples=3), Frank.from_kendall(0.98).theta
    assert set(model.status.values) <= {0, 3}
    for cell in range(len(taus)):
        a, b = pairs.u.values[:, cell], pairs.v.values[:, cell]
        best = optimize.minimize_scalar(
            lambda t, a=a, b=b: -Frank(t).logpdf(a, b).sum(), bounds=(-bound, bound)
        )
        assert model.loglik[cell] > -best.fun - 1e-7
        assert model.loglik[cell] == pytest.approx(Frank(model.theta[cell]).logpdf(a, b).sum(), abs=1e-7)


def test_itau_inverts_kendalls_tau():
    model = dc.fit(*climate(), family="frank", method="itau")
    np.testing.assert_allclose(Frank(model.theta).kendall, model.kendall, rtol=1e-12)
    np.testing.assert_allclose(model.aic, 2 - 2 * model.loglik)
    np.testing.assert_allclose(model.bic, np.log(360) - 2 * model.loglik)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("method", ["mle", "itau"])
def test_perfect_dependence_is_at_the_bound_without_flags(sign, method):
    x = np.random.default_rng(0).normal(size=500)
    result = dc.sweep(x, sign * x, method=method)
    assert (result.spearman, result.status) == (sign, 3)
    assert Frank(result.theta).kendall == pytest.approx(sign * 0.98)
    assert (result.flag == 0).all()


def test_missing_steps_are_dropped_pairwise():
    model = dc.fit([1, 2, 2, np.nan, 5, 6, 7], [2, 1, 4, 9, np.nan, 4, 8], min_samples=5)
    assert model.n == 5
    assert model.kendall == pytest.approx(2 / 3)


@pytest.mark.parametrize(("rule", "share"), [("opposite", 0.05), ("band", 0.1)])
def test_the_share_of_flags(rule, share):
    result = dc.sweep(*climate(2400, theta=5.0), rule=rule, probability=True)
    assert float((result.flag != 0).mean()) == pytest.approx(share, abs=0.003)
    assert stats.kstest(result.p.values.ravel(), "uniform").statistic < 0.01
    xr.testing.assert_equal(result.n_low, (result.flag == -1).sum("time"))


def test_any_dataset_with_u_and_v_serves_as_pairs():
    u, v = stats.rankdata(Frank(3).sample(400, seed=0), axis=0).T / 400
    pairs = xr.Dataset({"u": ("time", u), "v": ("time", v)})
    model = dc.fit(pairs, family="frank")
    assert float(model.theta) == pytest.approx(3, abs=0.7)
    flag = dc.flag_anomalies(model, pairs, rule="band")
    assert flag.notnull().all()
    assert flag[np.argmax(v)] == 1
    with pytest.raises(ValueError, match="u must lie between 0 and 1"):
        dc.fit(pairs * 400)
    with pytest.raises(TypeError, match="pairs must be a Dataset with u and v"):
        dc.flag_anomalies(model, pairs[["u"]])


def test_conditional_quantiles_are_those_of_each_cell():
    x, y = climate()
    x[:, 0, 0] = np.nan
    pairs = dc.pseudo_observations(x, y)
    model = dc.fit(pairs, family="frank")
    curves = dc.conditional_quantile(model, pairs.u, [0.05, 0.95])
    assert curves.dims == ("time", "lat", "lon", "quantile")
    np.testing.assert_array_equal(curves.sel(quantile=0.95), Frank(model.theta).h_inverse(pairs.u, 0.95))
    outside = (pairs.v < curves.sel(quantile=0.05)) | (pairs.v > curves.sel(quantile=0.95))
    assert (outside == (abs(dc.flag_anomalies(model, pairs, rule="band")) == 1)).all()
    single = dc.conditional_quantile(model, 0.9, 0.5)
    np.testing.assert_array_equal(single, Frank(model.theta).h_inverse(0.9, 0.5))


def test_a_model_on_another_grid_is_refused():
    pairs = dc.pseudo_observations(*climate())
    with pytest.raises(ValueError, match="grids differ along lon: pairs has 6 values"):
        dc.flag_anomalies(dc.fit(pairs).isel(lon=[0, 1]), pairs)

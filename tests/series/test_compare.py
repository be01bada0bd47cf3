"""`compare`, against formulas and in climates of which one part changed."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from dcopula.families import Frank, Gaussian
from dcopula.series.probabilities.kernels.attribution import shapley
from tests.climates import Climate
from tests.generated import climate
from tests.known_laws import normal_pair

EVENT = {"x": dc.above(quantile=0.85), "y": dc.above(quantile=0.85)}


def trained(theta=3, seed=0, shift=0.0):
    return dc.train(*normal_pair(Frank(theta), 540, 100, seed=seed, shift=shift), family="frank")


def test_contributions_are_the_mean_over_the_orders_of_change():
    means, correlations, models = [(0, 0), (0.7, -0.2)], [], []
    for mean, rho in zip(means, (0.2, 0.7), strict=True):
        pair = (
            each[:, 0] + shift for each, shift in zip(normal_pair(Gaussian(rho), 99, 1), mean, strict=True)
        )
        models.append(
            dc.train(*pair, by=None, family="gaussian", margins=[stats.norm(each) for each in mean])
        )
        correlations.append(float(models[-1].theta))

    def chance(x, y, dependence):
        rho = correlations[dependence]
        return stats.multivariate_normal([means[x][0], means[y][1]], [[1, rho], [rho, 1]]).cdf([-1, 0.5])

    expected = np.zeros(3)
    for order in ([0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]):
        state = [0, 0, 0]
        for cause in order:
            before, state[cause] = chance(*state), 1
            expected[cause] += (chance(*state) - before) / 6
    found = dc.compare(*models, {"x": dc.below(-1), "y": dc.below(0.5)})
    assert found.cause.values.tolist() == ["x", "y", "dependence"]
    np.testing.assert_allclose(found.contribution, expected, atol=1e-9)
    np.testing.assert_allclose(found.ratio, chance(1, 1, 1) / chance(0, 0, 0), rtol=1e-7)


def test_shapley_takes_any_number_of_causes():
    """Each cause keeps what it adds alone, and those that act only together share it evenly."""
    found = shapley(lambda changed: np.array(sum(changed) + 6.0 * ({0, 1, 4} <= changed)), range(5))
    np.testing.assert_allclose(list(found.values()), [2, 3, 2, 3, 6])


@pytest.mark.parametrize(("second", "cause"), [({"shift": 0.7}, "x"), ({"theta": 8}, "dependence")])
def test_the_change_goes_to_what_changed(second, cause):
    found = dc.compare(trained(), trained(seed=1, **second), EVENT)
    np.testing.assert_allclose(found.contribution.sum("cause"), found.second - found.first, atol=1e-15)
    shares = found.contribution.mean("cell") / (found.second - found.first).mean()
    assert abs(shares.drop_sel(cause=cause)).sum() < 0.1


def test_each_side_is_the_probability_of_its_model():
    worlds = Climate(trends=(2, 0)), Climate(30, theta_cycle=2, trends=(4, 1))
    models = [dc.train(*world.generate(values=1)[:2], family="frank") for world in worlds]
    event = {"x": dc.above(283), "y": dc.below(33)}
    found = dc.compare(*models, event, months=[7, 8])
    for name, model in zip(("first", "second"), models, strict=True):
        np.testing.assert_allclose(found[name], dc.probability(model, event, months=[7, 8]).probability)


def test_quantiles_are_those_of_all_the_first_models_years():
    x, y, _ = Climate(trends=(4, 0)).generate(values=1)
    first, second = (dc.train(each, y, family="frank") for each in (x, x + 1))
    found = dc.compare(first, second, {"x": dc.above(quantile=0.8)})
    np.testing.assert_allclose(found.first, 0.2, atol=1e-4)
    limit = x.groupby("time.month").quantile(0.8)
    assert found.second.mean() == pytest.approx(
        float(((x + 1).groupby("time.month") > limit).mean()), rel=0.08
    )
    assert (found.contribution.drop_sel(cause="x") == 0).all()


def test_models_may_differ_in_units_and_in_the_order_of_cells():
    x, y = climate(dtype="float64")
    celsius = (x - 273.15).assign_attrs(units="degC").rename("t2m")
    first, second = dc.train(x, y, family="frank"), dc.train(celsius[:, ::-1], y, family="frank")
    for hot in (dc.above(quantile=0.8), dc.above("10 degC")):
        found = dc.compare(first, second, {"air": hot, "water": dc.below(22)})
        np.testing.assert_allclose(found.ratio, 1, rtol=1e-5)  # the margins are in single precision
    with pytest.raises(
        ValueError, match="K in the first model and degC in the second, so its threshold must"
    ):
        dc.compare(first, second, {"air": dc.above(280)})


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda x, y: (x[:, :2], y[:, :2]), "grids differ along lat: the first model has 4 values"),
        (lambda x, y: (x[:, 0, 0], y[:, 0, 0]), "grids differ along lat"),
        (lambda x, y: (y, x), "same names, in the same order"),
        (lambda x, y: ({"a": x, "b": y},), "same names"),
        (lambda x, y: climate(1200, freq="D"), "monthly steps, and the second has daily steps"),
        (lambda x, y: (x.assign_attrs(units="mm"), y), "do not convert"),
        (lambda x, y: (x[x.time.dt.month < 7], y), "second has 1, 2, 3, 4, 5, 6. Name some"),
    ],
)
def test_models_that_differ_are_refused(other, message):
    first, second = (dc.train(*pair, family="frank") for pair in (climate(), other(*climate())))
    with pytest.raises(ValueError, match=message):
        dc.compare(first, second, EVENT)


def test_a_cell_that_one_model_lacks_has_its_status():
    x, y = climate()
    first, second = (dc.train(each, y, family="frank") for each in (x, x.where(x.lat > 0)))
    found = dc.compare(first, second, EVENT)
    xr.testing.assert_equal(found.status, second.status)
    assert found.first.notnull().all()
    assert (found.contribution.isnull() == (second.status > 0)).all()

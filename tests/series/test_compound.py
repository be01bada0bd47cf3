import numpy as np
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from dcopula.families import BB1, Clayton, Frank, Gaussian, Gumbel, Independence, Joe, Student
from tests.generated import climate

COPULAS = [Independence(), Gaussian(-0.7), Student(0.5, 3), Clayton(3, 90), Gumbel(8), Frank(-6), Joe(2, 180)]
COPULAS += [BB1(0.8, 1.5, 270)]
CORNERS = ["high-high", "high-low", "low-high", "low-low"]


def model_of(copula):
    parameters = {each.name: getattr(copula, each.name) for each in copula.parameters}
    return xr.Dataset(
        {"family": copula.code, "rotation": copula.rotation, "theta": 0.0, "df": np.nan} | parameters
    )


def pairs_of(u, v):
    return xr.Dataset({"u": ("time", u), "v": ("time", v)})


def test_known_values():
    found = dc.compound(model_of(Gumbel(2)), u=0.9, v=0.9, corner="high-high")
    expected = {"probability": 0.061567159, "lmf": 6.156716, "return_and": 16.242426, "return_or": 7.223719}
    expected |= {"return_kendall": 13.468901, "chi": 0.585786, "chi_bar": 0.652004}
    np.testing.assert_allclose([found[name] for name in expected], list(expected.values()), atol=5e-7)
    found = dc.compound(model_of(Independence()), u=0.9, v=0.9)
    np.testing.assert_allclose([found.lmf, found.return_kendall], [1, 51.770648], atol=5e-7)


def test_a_low_side_is_a_reflection():
    expected = dc.compound(model_of(Gumbel(2)), u=0.9, v=0.9)
    for rotation, corner, u, v in (
        (270, "high-low", 0.9, 0.1),
        (90, "low-high", 0.1, 0.9),
        (180, "low-low", 0.1, 0.1),
    ):
        xr.testing.assert_allclose(
            dc.compound(model_of(Gumbel(2, rotation)), u=u, v=v, corner=corner),
            expected.assign(u_used=u, v_used=v),
        )
    assert dc.compound(model_of(Gumbel(2)), u=0.9, v=0.9, corner="high-low").chi.isnull()


@pytest.mark.parametrize("copula", COPULAS, ids=repr)
@pytest.mark.parametrize("corner", CORNERS)
def test_agrees_with_simulation(copula, corner):
    u, v = copula.sample(50_000, seed=0).T
    model, (x_side, y_side) = model_of(copula), corner.split("-")
    found = dc.compound(model, u=0.6, v=0.45, corner=corner)
    x_passes, y_passes = (u > 0.6) == (x_side == "high"), (v > 0.45) == (y_side == "high")
    assert found.probability == pytest.approx((x_passes & y_passes).mean(), abs=0.007)
    assert 1 / found.return_or == pytest.approx((x_passes | y_passes).mean(), abs=0.007)

    index = dc.joint_index(model, pairs_of(u, v), corner=corner)
    assert stats.kstest(index, "norm").statistic < 0.008
    at_threshold = dc.joint_index(model, pairs_of([0.6], [0.45]), corner=corner)
    assert 1 / found.return_kendall == pytest.approx(stats.norm.sf(at_threshold[0]), abs=1e-3)


@pytest.mark.parametrize("theta", [1.0, 2.0, 10.0])
def test_the_index_equals_gumbels_closed_form(theta):
    u, v = Gumbel(theta).sample(2000, seed=0).T
    level, model = Gumbel(theta).cdf(u, v), model_of(Gumbel(theta))
    np.testing.assert_allclose(
        dc.joint_index(model, pairs_of(u, v), scale="msdi"), stats.norm.ppf(level), atol=1e-8
    )
    towards_high = dc.joint_index(model, pairs_of(u, v), scale="msdi", corner="high-high")
    np.testing.assert_allclose(stats.norm.cdf(towards_high), 1 - u - v + level, atol=1e-12)
    expected = stats.norm.ppf(level - level * np.log(level) / theta)
    np.testing.assert_allclose(dc.joint_index(model, pairs_of(u, v)), expected, atol=1e-4)


def seasonal(per):
    """Pairs whose dependence changes sign over the year, and their model."""
    x, y = climate()
    pairs = dc.pseudo_observations(x, y * xr.where(x.time.dt.month < 7, 1, -1))
    return pairs, dc.fit(pairs, family="frank", per=per)


AT_PROBABILITIES = {
    "u dated": lambda model, p: dc.conditional_quantile(model, p.u, 0.1).to_dataset(),
    "q dated": lambda model, p: dc.conditional_quantile(model, [0.2, 0.9], p.v[:, 0, 0]).to_dataset(),
    "several q": lambda model, p: dc.conditional_quantile(model, p.u, [0.1, 0.5]).to_dataset(),
    "both dated": lambda model, p: dc.compound(model, u=p.u, v=p.v, corner="high-low"),
    "v dated": lambda model, p: dc.compound(model, u=0.9, v=p.v.isel(lat=0, lon=0, drop=True)),
}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("per", ["season", "month"])
@pytest.mark.parametrize("case", AT_PROBABILITIES)
def test_dated_probabilities_take_the_copula_of_their_own_season(case, per, lazy):
    (pairs, model), call = seasonal(per), AT_PROBABILITIES[case]
    pairs = pairs.isel(time=slice(2, 11))  # so that some months do not occur
    own = [
        call(model.sel({per: label}), steps).drop_vars(per, errors="ignore")
        for label, steps in pairs.groupby(f"time.{per}")
    ]
    found = call(model.chunk(lat=1), pairs.chunk(time=4)) if lazy else call(model, pairs)
    assert bool(found.chunks) == lazy
    xr.testing.assert_allclose(found, xr.concat(own, "time").sortby("time"))


def test_probabilities_without_dates_keep_the_seasons():
    pairs, model = seasonal("season")
    assert dc.compound(model, u=0.9, v=0.9).lmf.dims == model.theta.dims
    assert "season" in dc.conditional_quantile(model, pairs.u.drop_vars("time"), 0.5).dims


def test_a_pandas_series_has_dates_too():
    pairs, model = (each.isel(lat=0, lon=0, drop=True) for each in seasonal("season"))
    found = dc.conditional_quantile(model, pairs.u.to_series(), 0.5)
    assert found.dims == ("time",)
    np.testing.assert_array_equal(found, dc.conditional_quantile(model, pairs.u, 0.5))


def test_a_step_whose_season_has_no_copula_is_refused():
    pairs, model = seasonal("season")
    with pytest.raises(ValueError, match=r"copulas for JJA alone\. Select those steps"):
        dc.compound(model.sel(season=["JJA"]), u=0.9, v=pairs.v)


def test_thresholds_on_different_dates_are_refused():
    pairs, model = seasonal("season")
    series = pairs.isel(lat=0, lon=0, drop=True)
    with pytest.raises(ValueError, match="time"):
        dc.compound(model, u=series.u[:12], v=series.v[6:18])

"""`probability` and `sample`, against formulas and counts."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from scipy import integrate, stats

import dcopula as dc
from dcopula.families import Clayton, Frank, Gaussian
from tests.climates import dated
from tests.generated import climate
from tests.known_laws import HOT_AND_DRY, hot_and_dry, normal_pair

EVENT = {"air": dc.above(271), "water": dc.below(14)}
NORMAL = {"by": None, "margins": (stats.norm(), stats.norm())}


@pytest.fixture(scope="module")
def model():
    x, y = climate()
    return dc.train({"air": x, "water": y.assign_attrs(units="kg m-2 s-1")}, family="frank")


def chance(*arguments, **keywords):
    return dc.probability(*arguments, **keywords).probability.values


def assert_counted(count, n, expected):
    """Within 4.5 standard errors of a binomial count, which one comparison in 150,000 is not."""
    assert (np.abs(count - n * expected) <= 4.5 * np.sqrt(n * expected * (1 - expected)) + 1).all()


def test_boxes_are_those_of_the_bivariate_normal():
    known = dc.train(
        *(each[:, 0] for each in normal_pair(Gaussian(0.6), 200, 1)), family="gaussian", **NORMAL
    )
    rho = float(known.theta)
    law = stats.multivariate_normal(cov=[[1, rho], [rho, 1]])
    sides = [
        (dc.above(1.5), 1.5, 9),
        (dc.below(-0.5), -9, -0.5),
        ([dc.above(-1), dc.below(0.3)], -1, 0.3),
    ]
    for x, x_from, x_to in sides:
        for y, y_from, y_to in sides:
            both, ours = (
                law.cdf([x_to, y_to], lower_limit=[x_from, y_from]),
                np.diff(stats.norm.cdf([x_from, x_to])),
            )
            theirs = np.diff(stats.norm.cdf([y_from, y_to]))
            found = dc.probability(known, {"x": x, "y": y})
            np.testing.assert_allclose(found.probability, both, rtol=1e-7)
            np.testing.assert_allclose(found.lmf, both / ours / theirs, rtol=1e-7)
            np.testing.assert_allclose(found.return_period, 1 / (12 * both), rtol=1e-7)
        np.testing.assert_allclose(chance(known, {"y": y}, {"x": x}), both / ours, rtol=1e-7)
    exact = stats.norm.sf(1.0, 2 * rho, np.sqrt(1 - rho**2))
    np.testing.assert_allclose(chance(known, {"y": dc.above(1)}, {"x": 2}), exact, rtol=1e-9)


def test_either_variable_can_be_given_under_a_rotated_copula():
    pair = (each[:, 0] for each in normal_pair(Clayton(2, rotation=90), 400, 1))
    known = dc.train(*pair, family="clayton", **NORMAL)
    copula, (u, v) = Clayton(float(known.theta), int(known.rotation)), stats.norm.cdf([0.8, -0.3])
    along_u, along_v = (
        integrate.quad(copula.pdf, u, 1, (v,)),
        integrate.quad(lambda v: copula.pdf(u, v), v, 1),
    )
    np.testing.assert_allclose(chance(known, {"x": dc.above(0.8)}, {"y": -0.3}), along_u[0], rtol=1e-6)
    np.testing.assert_allclose(chance(known, {"y": dc.above(-0.3)}, {"x": 0.8}), along_v[0], rtol=1e-6)


@pytest.mark.parametrize("name", HOT_AND_DRY)
def test_generated_climates_are_within_8_percent(name):
    world = HOT_AND_DRY[name]
    x, y, _ = world.generate(values=400_000)
    trained = dc.train(x, y, family="frank")
    for months in (None, [6, 7, 8])[: 1 + (world.per_year > 1)]:
        event, truth = hot_and_dry(x, y, months, chance=0.25)
        assert chance(trained, event, months=months).mean() == pytest.approx(truth, rel=0.08)


def test_the_defaults_are_within_8_percent_of_a_rarer_event():
    x, y, _ = HOT_AND_DRY["seasons and trends"].generate(values=200_000)
    event, truth = hot_and_dry(x, y, None, chance=0.15)
    assert chance(dc.train(x, y), event).mean() == pytest.approx(truth, rel=0.08)


@pytest.mark.parametrize(
    "months", ["DJF", "dec-feb", "dec:feb", "12-2", "December to February", "dec jan, feb", ["dec", 1, 2]]
)
def test_months_may_be_text(model, months):
    assert dc.probability(model, EVENT, months=months).attrs["months"] == "1 2 12"


def test_many_draws_take_little_more_memory_than_they_fill(model):
    cell = model.isel(lat=0, lon=0)
    dc.sample(cell, 2)
    tracemalloc.start()
    draws = dc.sample(cell, 1_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * draws.nbytes


@pytest.mark.parametrize("name", ["month", "draw", "status"])
def test_draws_lose_no_variable_to_a_name_of_their_own(name):
    x, y = climate(lats=1, lons=1)
    with pytest.raises(ValueError, match="needs the name"):
        dc.sample(dc.train({name: x, "y": y}, family="frank"), 2)


@pytest.mark.parametrize(
    "name", ["a warming monsoon", "rounded to 0.5 sd", "a dry season", "dry days and a trend"]
)
def test_draws_reproduce_the_probability(name):
    x, y, _ = (each[:, :2] for each in HOT_AND_DRY[name].generate(values=1))
    trained, n = dc.train(x, y, family="frank"), 50_000
    hot, dry = float(x.median()), float(y.quantile(0.3, method="lower"))
    for month, year in ((None, None), (3, 1975)):
        draws = dc.sample(trained, n, month, year=year)
        expected = chance(trained, {"x": dc.above(hot), "y": dc.below(dry)}, months=month, year=year)
        assert_counted(((draws.x > hot) & (draws.y <= dry)).sum("draw"), n, expected)
    assert set(draws.month.values.ravel()) == {3}
    assert draws.y.min() >= 0


def test_draws_follow_their_seed_and_differ_between_cells(model):
    first, again, other = (dc.sample(model, 400, month=7, seed=seed) for seed in (1, 1, 2))
    xr.testing.assert_identical(first, again)
    assert first.air.attrs["units"] == "K"
    for unrelated in (other.air[0, 0], first.air[0, 1]):
        assert abs(np.corrcoef(first.air[0, 0], unrelated)[0, 1]) < 4.5 / np.sqrt(400)


def test_an_exact_value_weighs_the_months_by_its_density(model):
    """A narrow range around the value needs no density. With a spread of 1, ±0.15 moves little."""
    dry = {"water": dc.below(20)}
    exact, near = (
        chance(model, dry, {"air": 281}),
        chance(model, dry, {"air": [dc.above(280.85), dc.below(281.15)]}),
    )
    np.testing.assert_allclose(exact, near, atol=0.02)


def test_quantiles_give_what_compound_does(model):
    found = dc.probability(model, {"air": dc.above(quantile=0.9), "water": dc.below(quantile=0.2)})
    expected = dc.compound(model, u=0.9, v=0.2, corner="high-low")
    for ours, theirs in (("probability",) * 2, ("lmf",) * 2, ("return_period", "return_years")):
        np.testing.assert_allclose(found[ours], expected[theirs], rtol=1e-9)


def test_dry_days_are_counted_exactly():
    x, y, _ = HOT_AND_DRY["a dry season"].generate(values=1)
    trained, september = dc.train(x, y, family="frank", detrend=False), y[8::12]
    share, dry = (september == 0).mean("time").values, dc.below(0)
    assert share.min() > 0.2
    for condition, expected in (
        (dry, share),
        (dc.below(quantile=0.01), share),
        (dc.above(0), 1 - share),
        (dc.below(0, inclusive=False), 0),
        (dc.above(-1), 1),
    ):
        np.testing.assert_allclose(chance(trained, {"y": condition}, months=9), expected, atol=1e-7)
    hot = {"x": dc.above(quantile=0.8)}
    np.testing.assert_allclose(chance(trained, hot, {"y": 0}), chance(trained, hot, {"y": dry}), rtol=1e-9)


def test_counts_are_not_split_in_half():
    rng = np.random.default_rng(0)
    x, y = dated(rng.normal(size=(540, 100))), dated(rng.poisson(6, (540, 100)))
    trained = dc.train(x, y, family="frank")
    for condition, expected in (
        (dc.above(8), stats.poisson(6).sf(8)),
        (dc.above(8.9), stats.poisson(6).sf(8)),
        (dc.above(8, inclusive=True), stats.poisson(6).sf(7)),
    ):
        assert chance(trained, {"y": condition}).mean() == pytest.approx(expected, rel=0.08)
    assert (dc.sample(trained, 50).y % 1 == 0).all()


def test_durations_agree_with_their_counts():
    """Half of them are 1, so a line between mean ranks would make the long ones 15% too common."""
    rng = np.random.default_rng(0)
    duration = xr.DataArray(rng.geometric(0.5, (300, 100)), dims=("time", "cell"))
    trained = dc.train(duration, duration * rng.gamma(3, 0.3, duration.shape), family="gumbel")
    for steps in (1, 2, 3, 4):
        assert chance(trained, {"x": dc.above(steps)}).mean() == pytest.approx(0.5**steps, rel=0.08)


def test_a_year_has_its_own_climate_and_only_the_years_trained_on_count():
    x, y = normal_pair(Frank(3), 1200, 40)
    x = x + dated(np.linspace(-3, 3, 1200)[:, None]).squeeze("cell")
    hot = {"x": dc.above(1)}
    trained = dc.train(x, y, family="frank")
    assert chance(trained, hot, year=2020).mean() == pytest.approx(stats.norm.sf(1, 1.17), rel=0.08)

    gapped = np.r_[:300, 900:1200]
    for record, kept in ((x.where(x.time >= x.time[600]), x[600:]), (x[gapped], x[gapped])):
        trained = dc.train(record, y, family="frank")
        assert chance(trained, hot).mean() == pytest.approx(float((kept > 1).mean()), rel=0.08)
    with pytest.raises(ValueError, match="1951 to 1975, 2026 to 2050"):
        dc.probability(trained, hot, year=2000)


@pytest.mark.parametrize("per", ["season", "month"])
def test_separate_seasons_are_averaged(per):
    trained = dc.train(*climate(), family="frank", per=per)
    event, label = {"x": dc.above(quantile=0.9), "y": dc.below(quantile=0.1)}, "JJA" if per == "season" else 7
    each = dc.compound(trained, u=0.9, v=0.1, corner="high-low").probability
    np.testing.assert_allclose(chance(trained, event), each.mean(per))
    np.testing.assert_allclose(chance(trained, event, months=7), each.sel({per: label}))
    np.testing.assert_allclose(chance(trained.sel({per: label}), event), each.sel({per: label}))


def test_a_record_of_winters_has_winters_alone():
    x, y = (each[each.time.dt.season == "DJF"] for each in climate(3600, 1, 2, freq="D", calendar="360_day"))
    trained, event = dc.train(x, y, family="frank"), {"x": dc.above(quantile=0.9)}
    np.testing.assert_allclose(dc.probability(trained, event).return_period, 1 / (0.1 * 90))
    with pytest.raises(ValueError, match="months has July, which the model lacks: it has January, Feb"):
        dc.probability(trained, event, months=[1, 7])


def test_runs_are_counted_by_their_rate():
    x, y = (each.where(np.random.default_rng(0).random(each.shape) < 0.3) for each in climate())
    rate = (x.count("time") / 30).chunk()
    trained = dc.train(x, y.assign_coords(runs_per_year=rate), family="frank")
    assert trained.attrs["by"] == "none"
    found = dc.probability(trained, {"x": dc.above(quantile=0.9), "y": dc.above(quantile=0.8)})
    np.testing.assert_allclose(found.return_period, 1 / (rate * found.probability))
    np.testing.assert_allclose(dc.compound(trained, u=0.9, v=0.8).return_years, found.return_period)


def test_units_are_converted(model):
    expected = chance(model, EVENT)
    for air, water in (("-2.15 degC", f"{14 * 86400} mm/day"), ("28.13 °F", "14 mm s-1"), ("271K", "14")):
        np.testing.assert_allclose(chance(model, {"air": dc.above(air), "water": dc.below(water)}), expected)


def test_converting_leaves_pint_as_it_was():
    code = (
        "import pint; before = pint.get_application_registry().get();"
        "from dcopula._labels.units import conversion; assert conversion('degC', 'K')(0) == 273.15;"
        "assert pint.get_application_registry().get() is before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_thresholds_may_be_lists_maps_or_by_month(model):
    listed = dc.probability(model, {"air": dc.above([270, 271])}).probability
    np.testing.assert_array_equal(listed.sel(air_above=271), chance(model, {"air": dc.above(271)}))

    celsius = (xr.full_like(model.theta, -2.15) - (model.lat > 0)).assign_attrs(units="degC")
    found = chance(model, {"air": dc.above(celsius[::-1].rename(lat="latitude").chunk())})
    np.testing.assert_allclose(
        found, listed.sel(air_above=271).where(model.lat <= 0, listed.sel(air_above=270))
    )

    by_month = climate()[0].groupby("time.month").median()
    np.testing.assert_allclose(chance(model, {"air": dc.above(by_month)}).mean(), 0.5, rtol=0.08)


def test_a_cell_without_an_answer_says_why(model):
    def meanings(result):
        return set(np.array(result.status.flag_meanings.split())[result.status.values.ravel()])

    for impossible in (dc.above(400), 400, [dc.above([280]), dc.below(270)]):
        found = dc.probability(model, {"water": dc.below(14)}, {"air": impossible})
        assert meanings(found) == {"impossible_condition"}
        assert found.probability.isnull().all()
    assert meanings(dc.probability(model, {"air": dc.above(model.theta * np.nan)})) == {"missing_threshold"}

    x, y = climate()
    summerless = dc.train(x.where(x.time.dt.month != 7), y, family="frank")
    assert meanings(dc.probability(summerless, {"x": dc.above(280)}, months="JJA")) == {"not_observed"}
    assert meanings(dc.probability(summerless, {"x": dc.above(280)}, months=6)) == {"ok"}

    never = dc.probability(model, {"air": dc.above(400)})
    assert (never.probability == 0).all()
    assert np.isinf(never.return_period).all()
    assert never.extrapolated.all()
    assert not dc.probability(model, EVENT).extrapolated.any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"event": {"air": dc.above("3 mm")}}, "units mm, which do not convert to K"),
        ({"event": {"air": dc.above("3 furlings")}}, "units furlings, which do not convert"),
        ({"event": {"wind": dc.above(3)}}, "'wind', but the model has air and water"),
        ({"event": {"air": 3}}, "dc.above or dc.below"),
        ({"event": {}}, "event is empty"),
        ({"event": dc.above(3)}, "must map variables"),
        ({"event": {"air": [dc.above(3), dc.above(4)]}}, "one dc.above and one dc.below"),
        ({"event": {"air": dc.above(climate()[0])}}, "dimension time"),
        ({"event": {"air": dc.above(climate(lats=3)[0][0])}}, "grids differ along lat"),
        ({"given": {"air": 280}}, "air is both in event and in given"),
        ({"event": {"air": [dc.above("0 degC"), dc.below(270)]}}, "no value meets"),
        ({"months": "junk"}, "jun-aug or JJA"),
        ({"months": "jun-"}, "jun-aug or JJA"),
        ({"year": 2021}, "trained on: 1991 to 2020"),
        ({"interval": 0.9}, "interval needs replicates"),
        ({"model": dc.fit([1, 2, 3], [1, 3, 2], family="frank")}, "no margins"),
    ],
)
def test_wrong_calls(model, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dc.probability(**{"model": model, "event": EVENT} | keywords)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"value": 1, "quantile": 0.5},
        {"quantile": 90},
        {"value": "warm"},
        {"value": "1,5 mm"},
        {"value": np.nan},
    ],
)
def test_wrong_conditions(keywords):
    with pytest.raises((TypeError, ValueError), match=r"value|quantile"):
        dc.above(**keywords)


def test_a_model_without_seasons_or_units_refuses_them():
    trained = dc.train(*climate(), by=None, family="frank")
    with pytest.raises(ValueError, match="no seasons"):
        dc.probability(trained, {"x": dc.above(280)}, months=7)
    with pytest.raises(ValueError, match="does not know its units"):
        dc.probability(trained, {"water": dc.above("1 mm")})


def test_hot_dry_summer_days_at_stations(shared):
    heat, rain = (dc.open(shared("data/ahccd_stations.nc"), name).load() for name in ("tasmax", "pr"))
    event = {"tasmax": dc.above("25 degC"), "pr": dc.below("1 mm/day")}
    found = dc.probability(dc.train(heat, rain), event, months=[6, 7, 8]).probability
    summer = (heat + rain).notnull() & (heat.time.dt.season == "JJA")
    by_year = ((heat > 25) & (rain <= 1)).where(summer).groupby("time.year").mean()
    # Hot days come in spells, so the count's error is judged from year to year.
    error = by_year.std("year") / np.sqrt(by_year.count("year"))
    assert (abs(found - by_year.mean("year")) < 3 * error).all()

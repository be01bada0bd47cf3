"""The defaults in climates with trends, skewed rain and seasonal dependence, generated and real."""

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, signal, special, stats

import dcopula as dc
from dcopula.families import Clayton, Frank, Gaussian, Gumbel, Student
from tests.climates import PLAIN, WORLDS, Climate, dated, remembering, score

CORNERS = ["high-high", "high-low", "low-high", "low-low"]


def share(marks):
    return float(marks.mean())


def normal_pairs(shape, r=0.5, seed=0):
    a, b = np.random.default_rng(seed).standard_normal((2, *shape))
    return a, r * a + np.sqrt(1 - r * r) * b


@pytest.mark.parametrize("name", WORLDS)
def test_the_sweep_finds_the_true_flags(name):
    world, least_found = WORLDS[name]
    x, y, truth = world.generate(values=400_000)
    found, least, most, error = score(world, dc.sweep(x, y, **world.keywords), truth)
    assert found >= least_found
    assert 0.7 <= least <= most <= 1.35
    assert not abs(error) > 0.06


@pytest.mark.parametrize(
    "name", ["a warming monsoon", "a dry season", "daily rain", "yearly steps with trends"]
)
@pytest.mark.parametrize("baseline", [None, ("1951", "1965")])
@pytest.mark.parametrize("family", ["frank", "auto"])
def test_the_three_steps_give_the_sweep(name, baseline, family):
    x, y, _ = (each[:, :6] for each in WORLDS[name][0].generate(values=0))
    pairs = dc.pseudo_observations(x, y, baseline=baseline)
    model, result = (
        dc.fit(pairs, family=family, min_samples=10),
        dc.sweep(x, y, baseline=baseline, family=family, min_samples=10),
    )
    xr.testing.assert_equal(model, result[list(model)])
    np.testing.assert_array_equal(dc.flag_anomalies(model, pairs), result.flag)


@pytest.mark.parametrize("world", [Climate(), Climate(theta=-6, years=15), Climate(10, 365, cycle=1)])
def test_clean_series_are_left_alone(world):
    x, y, _ = world.generate(values=200 * world.years * world.per_year)
    assert share((dc.sweep(x, y).flag == dc.sweep(x, y, **PLAIN).flag).all("time")) >= 0.95


def test_auto_is_off_without_seasons_or_dates():
    x, y, _ = WORLDS["a warming monsoon"][0].generate(values=0)
    plain = dc.sweep(x, y, by=None, **PLAIN)
    for result in (dc.sweep(x, y, by=None), dc.sweep(x.drop_vars("time"), y.drop_vars("time"))):
        assert [result.attrs[name] for name in ("detrend", "margins", "per")] == [0, "ranks ranks", "none"]
        np.testing.assert_array_equal(result.flag, plain.flag)


def test_each_cell_says_what_was_done():
    x, y, _ = Climate(86, trends=(6, 0), rain=(0.0, 0.5), dry=(0.3, 0)).generate(values=0)
    result = dc.sweep(x, y)
    bits = dict(zip(result.x_corrections.flag_meanings.split(), result.x_corrections.flag_masks, strict=True))
    assert (result.x_corrections == bits["trend"]).all()
    assert (result.y_corrections & ~bits["trend"] == bits["roots"] + bits["mass"]).all()


def test_the_small_values_of_a_lognormal_series_keep_their_order():
    a, b = normal_pairs((600, 5))
    rain = dated(10.0 ** (2 * b))
    pairs = dc.pseudo_observations(dated(a), rain)
    assert not pairs.v_width.any()
    np.testing.assert_array_equal(
        np.argsort(pairs.v.values[::12], axis=0), np.argsort(rain.values[::12], axis=0)
    )


@pytest.mark.parametrize(
    "observed",
    [
        lambda v, season: stats.poisson(1.5 + season).ppf(v),
        lambda v, season: stats.poisson(12 + 6 * season).ppf(v),
        lambda v, season: np.minimum(90 + 5 * season + 10 * special.ndtri(v), 100),
        lambda v, season: np.minimum(90 + 5 * season + 10 * special.ndtri(v), 100).round(),
        lambda v, season: np.maximum(special.ndtri(v), 0) - season,  # anomalies of rain
    ],
)
def test_counts_and_saturation_keep_theta(observed):
    u, v = Frank(np.full(100, 4.0)).sample(720, seed=0).swapaxes(0, 1)
    season = np.cos(np.pi * (np.arange(720) % 12) / 6)[:, None]
    assert share(dc.sweep(dated(special.ndtri(u)), dated(observed(v, season))).theta) == pytest.approx(
        4, rel=0.05
    )


def test_the_sign_of_x_changes_no_flag():
    x, y, _ = Climate(theta=0.5, theta_cycle=4, trends=(3, 0)).generate(values=20_000)
    for family in ("frank", "auto"):
        assert share(dc.sweep(x, y, family=family).flag != dc.sweep(-x, y, family=family).flag) < 0.002


def test_quadrant_never_mirrors():
    x, y, _ = Climate(theta=-4).generate(values=20_000)
    u = dc.pseudo_observations(x, y).u
    assert (u.where(dc.sweep(x, y, rule="quadrant").flag == -1) > 0.5).sum() > 0
    assert not (u.where(dc.sweep(x, y, rule="quadrant").flag == -1) < 0.5).any()
    assert not (u.where(dc.sweep(x, y).flag == -1) > 0.5).any()


@pytest.mark.parametrize("name", ["gaussian", "student", "clayton", "gumbel", "frank", "joe"])
def test_every_family_follows_the_season(name):
    family, rng = dc.families.FAMILIES[name], np.random.default_rng(0)
    tau = np.tanh(0.1 + 0.45 * np.cos(2 * np.pi * (np.arange(12) + 0.5) / 12 - 1))
    rotation = {"rotation": np.where(tau < 0, 270, 0)} if issubclass(family, dc.families.OneSided) else {}
    copula = family.from_kendall(tau, **rotation, **({"df": 4} if name == "student" else {}))
    draws = [copula.sample(200, rng) for _ in range(12)]
    u, v = (dated(np.stack([each[:, k].ravel() for each in draws], axis=1)) for k in (0, 1))
    model = dc.fit(xr.Dataset({"u": u, "v": v}), criterion="bic")
    assert share(model.family == family.code) >= 0.75
    # τ has an error of about 0.6 √(3 / 2400) in a cell, and there are twelve.
    np.testing.assert_allclose(model.tau_by_month.mean("cell"), tau, atol=0.025)
    flag = dc.flag_anomalies(model, xr.Dataset({"u": u, "v": v}), rule="band")
    np.testing.assert_allclose((flag != 0).groupby("time.month").mean(...), 0.1, atol=0.025)


@pytest.mark.parametrize("family", [Frank, Gaussian, Gumbel])
def test_the_seasonal_fit_is_the_likelihoods_maximum(family):
    angle = 2 * np.pi * (np.arange(1200) % 12 + 0.5) / 12
    waves = np.array([np.ones(1200), np.cos(angle), np.sin(angle)])
    u, v = family.from_kendall(np.tanh([0.45, 0.25, -0.1] @ waves)).sample(1, seed=0)[0]
    pairs = xr.Dataset({"u": dated(u[:, None]), "v": dated(v[:, None])})
    model = dc.fit(pairs, family=family.name).isel(cell=0)
    best = optimize.minimize(
        lambda b: -family.from_kendall(np.tanh(b @ waves)).logpdf(u, v).sum(),
        [0.5, 0, 0],
        method="Nelder-Mead",
    )
    assert float(model.loglik) == pytest.approx(-best.fun, abs=0.05)  # a tenth of a standard error's worth
    assert float(model.aic) == pytest.approx(6 - 2 * model.loglik)
    np.testing.assert_allclose(model.theta, dc.fit(pairs, family=family.name, per=None).theta)


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0.08, 0.17), (2, 0.45, 1), (-2, 0.45, 1)])
@pytest.mark.parametrize("r", [0.5, -0.7])
def test_far_beyond_a_baseline_only_a_real_shift_is_flagged(shift, least, most, r):
    a, b = normal_pairs((720, 300), r)
    later = (np.arange(720) >= 360)[:, None]
    x, y = dated(a + 6 * later), dated(b + (6 * r + shift) * later)
    result = dc.sweep(x, y, baseline=("1951", "1980"), rule="band").isel(time=slice(360, None))
    assert share(result.extrapolated) > 0.98
    assert least < share(result.flag != 0) < most


@pytest.mark.parametrize("world", [Climate(130), Climate(130, 365, memory=0.5)])
def test_a_line_that_is_extended_allows_for_its_error(world):
    x, y, _ = world.generate()
    flag = dc.sweep(x, y, baseline=("1951", "1980"), detrend=True).flag
    assert share(flag.sel(time=slice("2071", None)) != 0) < 0.07


def test_a_baseline_shows_the_change_but_fits_the_copula_without_it():
    x, y, _ = Climate(60, theta=0.0, trends=(6, -6)).generate(values=50_000)
    result = dc.sweep(x, y, baseline=("1951", "1980"), rule="quadrant")
    assert abs(share(result.theta)) < 0.15
    assert share(result.flag[-120:] == -1) > 0.5


def nulls(case, rng, shape=(600, 3000)):
    """A series that has nothing to do with another one like it."""
    time = np.arange(shape[0])[:, None]
    if case == "curved trend":
        return dated(remembering(rng, shape, 0.3) + 5 * (time / 600) ** 3)
    if case == "curved trend without dates":
        return nulls("curved trend", rng).drop_vars("time")
    if case == "year to year":
        return dated(signal.lfilter([1], [1, *[0] * 11, -0.6], rng.standard_normal(shape), axis=0))
    if case == "quasi-biennial":
        swing = signal.lfilter(
            [0.08], [1, -1.92 * np.cos(np.pi / 14), 0.96**2], rng.standard_normal(shape), axis=0
        )
        return dated(swing + 0.7 * rng.standard_normal(shape))
    if case == "dry season":
        return dated(np.maximum(rng.standard_normal(shape) + 2.5 * np.cos(np.pi * time / 6) - 1, 0))
    forced = 2 * remembering(np.random.default_rng(7), (240, 1), 0.9)
    return xr.concat([dated(forced + rng.standard_normal((240, 1500))) for _ in range(5)], "member")


@pytest.mark.parametrize(
    "case",
    [
        "curved trend",
        "curved trend without dates",
        "year to year",
        "quasi-biennial",
        "dry season",
        "ensemble",
    ],
)
def test_significance_keeps_its_level(case):
    rng = np.random.default_rng(0)
    x, y = nulls(case, rng), nulls(case, rng)
    found = dc.significance(x, y, ["member", "time"] if case == "ensemble" else "time")
    assert 0.02 < share(found.p_value < 0.05) < 0.08


def test_an_ensemble_against_one_series_counts_its_shared_signal_once():
    rng = np.random.default_rng(0)
    shared, index = dated(rng.standard_normal((240, 2000))), dated(rng.standard_normal((240, 2000)))
    members = xr.concat([shared + 0.5 * dated(rng.standard_normal((240, 2000))) for _ in range(4)], "member")
    assert 0.02 < share(dc.significance(members, index, ["member", "time"]).p_value < 0.05) < 0.08


def test_significance_per_season():
    a, b = normal_pairs((600, 1000), 0.0)
    x = dated(a)
    found = dc.significance(x, dated(b) + 0.6 * x * (x.time.dt.season == "JJA"), per="season")
    assert share(found.significant.sel(season="JJA")) > 0.99
    assert 0.03 < share(found.p_value.drop_sel(season="JJA") < 0.05) < 0.07


@pytest.mark.parametrize("corner", CORNERS)
@pytest.mark.parametrize("copula", [Frank(-3), Gumbel(1.5), Student(-0.4, 4), Clayton(1, 90)], ids=repr)
def test_with_dry_days_the_index_is_normal_in_its_upper_tail(corner, copula):
    u, v = copula.sample(4 * 10_950, seed=0).T.reshape(2, -1, 4)
    pairs = dc.pseudo_observations(dated(special.ndtri(u), "D"), dated(np.maximum(v - 0.6, 0), "D"))
    index = dc.joint_index(dc.fit(pairs, family=copula.name), pairs, corner=corner)
    for level in (0.1, 0.02):
        # Sampling, and an error of the second order in the table's cells, 0.2 wide in normal scores.
        allowed = 4 * np.sqrt(level / index.size) + 0.5 * 0.2**2 * stats.norm.pdf(special.ndtri(level))
        assert share(index > -special.ndtri(level)) == pytest.approx(level, abs=allowed)


def test_compound_equals_the_count_with_seasons_and_dry_days():
    world = Climate(40, 365, theta=-1, theta_cycle=3, cycle=0, rain=(0, 0), dry=(0.5, 0.3))
    x, y, _ = world.generate()
    model, hot_and_dry = dc.sweep(x, y, family="frank"), (x > 280 + special.ndtri(0.9)) & (y == 0)
    for months in (list(range(1, 13)), [6, 7, 8], 1):
        found = dc.compound(model.sel(month=months), u=0.9, v=0.1, corner="high-low")
        counted = hot_and_dry.sel(time=x.time.dt.month.isin(months))
        error = 4 / np.sqrt(float(counted.sum()))
        assert share(found.probability) == pytest.approx(share(counted), rel=error)
        assert share(1 / found.return_years) == pytest.approx(
            float(counted.sum()) / 40 / x.sizes["cell"], rel=error
        )
        assert share(found.v_used) == pytest.approx(share((y == 0).sel(time=counted.time)), abs=0.005)


def test_a_season_of_its_own_has_its_own_years():
    x, y, _ = Climate().generate(values=0)
    model = dc.sweep(x, y, family="frank", per="season")
    for chosen in (model, model.sel(season="JJA")):
        found = dc.compound(chosen, u=0.9, v=0.9)
        np.testing.assert_allclose(found.return_years, found.return_and / 3)
    assert dc.compound(model.sel(season="JJA", drop=True), u=0.9, v=0.9).return_years.isnull().all()


def test_compound_refuses_a_family_that_nobody_chose():
    x, y, _ = Climate().generate(values=0)
    with pytest.raises(ValueError, match='family="auto"'):
        dc.compound(dc.sweep(x, y), u=0.9, v=0.9)


def test_ipsl_flags_the_same_share_in_its_first_and_last_decades(shared):
    flag = dc.sweep(dc.open(shared("data/ipsl_tas.nc")), dc.open(shared("data/ipsl_pr.nc"))).flag.compute()
    for decade in (flag[:120], flag[-120:]):
        assert 0.018 < share(decade == -1) < 0.034
        assert 0.018 < share(decade == 1) < 0.034


def test_two_runs_that_share_only_their_warming_are_independent(shared):
    x, y = (dc.open(shared(f"data/um_{run}.nc"), sel={"time": slice("2000", None)}) for run in ("a1b", "e1"))
    assert abs(share(dc.sweep(x, y).theta)) < 0.5


def test_in_vancouver_warm_days_are_wet_in_winter_and_dry_in_summer(shared):
    x, y = (
        dc.open(shared("data/ahccd_stations.nc"), name, sel={"location": "Vancouver"})
        for name in ("tasmax", "pr")
    )
    january, july = dc.sweep(x, y).tau_by_month.sel(month=[1, 7]).values
    assert july < 0 < january


def _independent_days(cells=100):
    time = xr.date_range("1980", periods=20 * 365, freq="D")
    values = np.random.default_rng(3).normal(size=(2, len(time), cells))
    return [xr.DataArray(each, {"time": time}, ("time", "cell")) for each in values]


@pytest.mark.parametrize("kind", ["sea ice", "monsoon"])
def test_a_sharp_season_passes_neither_for_a_trend_nor_for_dependence(kind):
    x, y = _independent_days()
    day = x.time.dt.dayofyear
    if kind == "sea ice":
        x, y = ((10 * each + 60 + 80 * np.cos(2 * np.pi * day / 365)).clip(0, 100) for each in (x, y))
    else:
        x, y = (each + 3 * ((day > 160) & (day < 265)) for each in (x, y))
    assert (dc.sweep(x, y).x_corrections % 2).mean() < 0.1
    assert (dc.significance(x, y).p_value < 0.05).mean() < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 100)


def test_pairs_that_were_ranked_over_the_whole_year_have_one_mass_in_every_month():
    x, y = _independent_days(3)
    rain = np.maximum(y + 2 * np.cos(np.pi * y.time.dt.month / 6), 0)
    mass = dc.fit(x, rain, family="gumbel").mass.sel(end="y_low")
    np.testing.assert_allclose(mass - (rain == 0).mean("time"), 0, atol=1e-6)

"""Training a model, storing it, and using it on other steps."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import dcopula as dc
from dcopula.families import Frank
from tests.climates import MONSOON, Climate, dated
from tests.generated import climate

RAIN = {"rain": (-0.3, 0.3), "dry": (0.5, 0.2)}


def split(world, years=30, values=0):
    """The first years of x and y, and the rest."""
    x, y, _ = world.generate(values=values)
    cut = years * world.per_year
    return (x[:cut], y[:cut]), (x[cut:], y[cut:])


@pytest.mark.parametrize(
    "keywords",
    [
        {"family": "frank"},
        {"family": "auto", "per": "season"},
        {"family": "bb1", "per": None, "detrend": True},
        {"family": "gaussian", "margins": (stats.t(5), "norm")},
    ],
)
@pytest.mark.parametrize(
    "world",
    [
        Climate(33, theta_cycle=4, trends=(2, 0), gaps=0.05, **MONSOON),
        Climate(31, 365, theta_cycle=3, **RAIN),
    ],
    ids=["monthly", "daily"],
)
def test_applying_equals_a_sweep_with_a_baseline(world, keywords, tmp_path):
    old, new = ([each[:, :4] for each in part] for part in split(world))
    keywords = {"detrend": False} | keywords
    expected = dc.sweep(*new, baseline=old, probability=True, **keywords)
    model = dc.train(*old, **keywords)
    xr.testing.assert_equal(model[["theta", "family", "spearman"]], expected[["theta", "family", "spearman"]])
    dc.write(model, tmp_path / "model.nc")
    results = ["flag", "p", "extrapolated"]
    for steps in (slice(None), [7], 7, [0, 5, 17]):
        found = dc.apply(tmp_path / "model.nc", *(each[steps] for each in new))
        xr.testing.assert_equal(found[results], expected[results].isel(time=steps))
    found = dc.apply(model, *new)
    np.testing.assert_array_equal(dc.flag_anomalies(model, found), found.flag)


def test_a_stored_model_serves_another_process(tmp_path):
    old, new = split(Climate(32, trends=(3, 0), **MONSOON))
    dc.write(dc.train({"heat": old[0], "rain": old[1]}), tmp_path / "model.zarr")
    xr.Dataset({"rain": new[1], "heat": new[0]}).to_netcdf(tmp_path / "new.nc")
    script = "import dcopula as dc, xarray as xr; new = xr.open_dataset('new.nc')"
    script += "; dc.write(dc.apply('model.zarr', new), 'out.zarr')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "out.zarr"), dc.apply(dc.train(*old), *new))


def test_with_a_baseline_a_model_judges_as_the_sweep_does():
    x, y, _ = Climate(50, trends=(4, 1)).generate(values=0)
    model = dc.train(x, y, baseline=("1951", "1980"), family="frank")
    expected = dc.sweep(x, y, baseline=("1951", "1980"), probability=True)
    xr.testing.assert_equal(dc.apply(model, x[360:], y[360:]).p, expected.p[360:])


def test_one_map_gets_the_flags_that_it_gets_among_many():
    x, y = climate()
    y = y.assign_coords(time=y.time + np.timedelta64(14, "D"))
    many = dc.sweep(x[300:], y[300:], baseline=(x[:300], y[:300]))
    one = dc.sweep(x[300:301], y[300:301], baseline=(x[:300], y[:300]))
    xr.testing.assert_equal(one[["theta", "flag"]], many[["theta", "flag"]].isel(time=[0]))
    with pytest.raises(ValueError, match="no step in common"):
        dc.apply(dc.train(x[:300], y[:300]), x[300], y[301])


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.parametrize("freq", ["D", "6h", "7D"])
def test_margins_between_their_knots_are_close_to_exact(freq, calendar):
    x, y = climate({"D": 7300, "6h": 14_600, "7D": 2080}[freq], 1, 2, freq=freq, calendar=calendar)
    found, exact = dc.apply(dc.train(x, y, family="frank"), x, y), dc.pseudo_observations(x, y)
    # The table's nodes are 0.04 apart in the middle, and ranks bend between them by √(0.04 / n).
    assert float(abs(found.u - exact.u).mean()) < 0.02


def test_thirty_years_of_days_take_under_a_tenth_of_their_size(tmp_path):
    x, y, _ = (
        each.astype("float32") for each in Climate(30, 365, trends=(2, 0), **RAIN).generate(values=2_000_000)
    )
    model = dc.train(x, y, family="frank")
    assert model.nbytes < 0.1 * (x.nbytes + y.nbytes)
    dc.write(model, tmp_path / "model.zarr")
    dc.write(xr.Dataset({"x": x, "y": y}), tmp_path / "inputs.zarr")
    stored, inputs = (
        sum(file.stat().st_size for file in (tmp_path / name).rglob("*") if file.is_file())
        for name in ("model.zarr", "inputs.zarr")
    )
    assert stored < 0.1 * inputs


@pytest.mark.parametrize(
    "world",
    [
        Climate(60),
        Climate(60, theta=-3, **MONSOON),
        Climate(60, theta=0.5, theta_cycle=4, rain=(-0.5, 1.0)),
        Climate(40, 365, memory=0.5, cycle=8),
    ],
)
def test_the_outer_curves_leave_a_tenth_outside_in_every_month(world):
    old, (x, y) = split(world, values=200_000)
    curves = dc.predict(dc.train(*old), x)
    assert (curves.diff("quantile") >= 0).all()
    outside = (y < curves.sel(quantile=0.05)) | (y > curves.sel(quantile=0.95))
    np.testing.assert_allclose(outside.groupby("time.month").mean(...), 0.1, atol=0.03)


def test_with_normal_pairs_the_curves_are_the_regression():
    a, b = np.random.default_rng(0).standard_normal((2, 6000, 20))
    cycle = 5 * np.cos(np.pi * np.arange(6000) / 6)[:, None]
    x, y = (
        dated(10 + 2 * a + cycle, start="1700"),
        dated(3 * (0.6 * a + 0.8 * b) - cycle, start="1700").assign_attrs(units="mm"),
    )
    at = np.array([-9, -7, -5.5, -2.5, -1, 0, 0.5, 1.5, 2.5, 5.5, 7, 9])[
        :, None
    ]  # far beyond the range at both ends
    curves = dc.predict(
        dc.train(x, y, family="gaussian"), x[:12].copy(data=10 + 2 * at + cycle[:12] + 0 * a[:12]), 0.9
    )
    expected = 3 * (0.6 * at + 0.8 * special.ndtri(0.9)) - cycle[:12]
    np.testing.assert_allclose(curves.mean("cell"), expected, atol=0.15, rtol=0.05)
    assert curves.attrs["units"] == "mm"


@pytest.mark.parametrize(
    "keywords",
    [{}, {"detrend": True}, {"margins": ("norm", "norm")}, {"by": None, "margins": ("norm", "gamma")}],
    ids=str,
)
@pytest.mark.parametrize("rain", [MONSOON, RAIN])
def test_predicting_inverts_applying(keywords, rain):
    old, (x, _) = split(Climate(35, trends=(3, 0.5), theta_cycle=3, **rain))
    model, x = dc.train(*old, **keywords), x + 4 * (x.time.dt.year == 1985)
    high = dc.predict(model, x, 0.9).squeeze("quantile", drop=True).reset_coords(drop=True)
    found = dc.apply(model, x, high)
    p = found.p.where((found.v_width == 0) & (found.v < 1 - 1e-9))  # nearer 1, v has too few digits
    assert p.count() > 0.5 * p.size or (model.status == 5).all()
    assert not (abs(p - 0.9) > 1e-4).any()


def test_given_a_dry_driver_and_for_a_dry_response():
    (x, y), (new_x, new_y) = split(Climate(40, 365, theta=4, **RAIN))
    low, high = dc.predict(dc.train(y, x, family="frank"), new_y, [0.05, 0.95]).transpose("quantile", ...)
    assert float(((new_x < low) | (new_x > high)).where(new_y == 0).mean()) == pytest.approx(0.1, abs=0.01)
    curves = dc.predict(dc.train(x, y, family="frank"), new_x, [0.01, 0.95])
    assert (curves >= 0).all()
    assert float((curves.sel(quantile=0.01) == 0).mean()) > 0.99
    assert float((new_y > curves.sel(quantile=0.95)).mean()) == pytest.approx(0.05, abs=0.005)


def test_a_trend_is_held_at_the_end_of_the_record():
    x, y, _ = Climate(40, trends=(8, 0), cycle=0).generate(values=50_000)
    steady, _, _ = Climate(40, cycle=0).generate(seed=1, values=50_000)
    later = {"time": xr.date_range("2040", periods=480, freq="MS", calendar="noleap")}
    found = dc.apply(
        dc.train(x, y, family="frank"), (steady + 8).assign_coords(later), y.assign_coords(later)
    )
    assert float(found.u.mean()) == pytest.approx(0.5, abs=0.01)


def test_a_new_record_past_a_mass_is_flagged():
    u, v = Frank(np.zeros(5)).sample(372, seed=0).swapaxes(0, 1)
    x, y = dated(special.ndtri(u)), dated(np.maximum(special.ndtri(v), 0) - 1.8)  # a sea that freezes
    model = dc.train(x[:360], y[:360])
    for value, flag in ((-1.8, 0), (-1.8001, 0), (-4, -1)):
        assert (dc.apply(model, 0 * x[360:], 0 * y[360:] + value, rule="band").flag == flag).all()


def test_an_ensemble_trains_one_model_for_any_members():
    x, y = (xr.concat([climate(seed=seed)[k] for seed in range(3)], "member") for k in (0, 1))
    model = dc.train(x, y, ["member", "time"], family="frank")
    every = dc.apply(model, x[:, :5], y[:, :5])
    xr.testing.assert_equal(every.isel(member=1), dc.apply(model, x[1, :5], y[1, :5]))


def test_a_trained_model_serves_as_a_fit_does(tmp_path):
    x, y = climate()
    pairs, model = dc.pseudo_observations(x, y), dc.train(x, y)
    dc.write(model, tmp_path / "model.zarr")
    for call in (
        lambda given: dc.compound(given, u=0.9, v=0.1, corner="high-low"),
        lambda given: dc.flag_anomalies(given, pairs),
        lambda given: dc.joint_index(given, pairs),
        lambda given: dc.conditional_quantile(given, 0.3, [0.1, 0.9]),
    ):
        xr.testing.assert_equal(call(tmp_path / "model.zarr"), call(dc.fit(pairs)))


def test_a_result_records_its_own_span_and_parameters():
    x, y = climate()
    model, pairs = (
        dc.sweep(x[:240], y[:240], family="frank", alpha=0.2),
        dc.pseudo_observations(x[240:], y[240:]),
    )
    trained = dc.train(x[:240], y[:240])
    for result in (
        dc.flag_anomalies(model, pairs.isel(time=slice(60, None)), alpha=0.01),
        dc.joint_index(model, pairs.isel(time=slice(60, None))),
        dc.apply(trained, x[300:], y[300:], alpha=0.01),
        dc.predict(trained, x[300:]),
    ):
        assert result.attrs["common_span"] == "2016-01 to 2020-12"
        assert result.attrs["model_span"] == "1991-01 to 2010-12"
        assert result.attrs.get("alpha", 0.01) == 0.01
    assert not {"alpha", "rule"} & set(dc.compound(model, u=0.9, v=0.9).attrs)


def summers(array):
    return array.sel(time=array.time.dt.season == "JJA")


DAYS = climate(1500, freq="D")
WRONG = {
    "grid": (lambda m, x, y: dc.apply(m, x[..., :5], y[..., :5]), "grids differ along lon"),
    "one cell": (lambda m, x, y: dc.apply(m, x[:, 0, 0], y[:, 0, 0]), "grids differ along lat"),
    "another cell": (
        lambda m, x, y: dc.apply(m.isel(lat=1, lon=0), x[:, 0, 0], y[:, 0, 0]),
        "grids differ along lat",
    ),
    "finer": (lambda m, x, y: dc.apply(m, *DAYS), "x has daily steps, but the model has monthly steps"),
    "finer y": (lambda m, x, y: dc.apply(m, x[:1], DAYS[1]), "y has daily steps"),
    "yearly means": (
        lambda m, x, y: dc.predict(m, x.resample(time="YS").mean()),
        "yearly steps, but the model has monthly",
    ),
    "quarters": (lambda m, x, y: dc.predict(m, x.resample(time="QS-DEC").mean()), "steps of 3 months"),
    "coarser": (
        lambda m, x, y: dc.apply(dc.train(*DAYS), x[:2], y[:2]),
        "monthly steps, but the model has daily",
    ),
    "names": (
        lambda m, x, y: dc.apply(m, {"heat": x, "rain": y}),
        r"x \(air\) and y \(water\).* got heat, rain",
    ),
    "swapped": (lambda m, x, y: dc.apply(m, y, x), "x is water, but the model has air and then water"),
    "units": (
        lambda m, x, y: dc.apply(m, x.assign_attrs(units="degC"), y),
        "units degC, but the model has K",
    ),
    "units of a baseline": (
        lambda m, x, y: dc.sweep(x.assign_attrs(units="degC"), y, baseline=(x, y)),
        "baseline has K",
    ),
    "season": (
        lambda m, x, y: dc.apply(dc.train(summers(x), summers(y)), x[0], y[0]),
        "June, July, August, but not January",
    ),
    "day": (lambda m, x, y: dc.predict(dc.train(*map(summers, DAYS)), DAYS[0][243]), "but not September"),
    "one month a year": (
        lambda m, x, y: dc.predict(dc.train(x[6::12], y[6::12]), x[0]),
        "July, but not January",
    ),
    "no dates": (lambda m, x, y: dc.predict(m, x.drop_vars("time")), "dates"),
    "no margins": (lambda m, x, y: dc.apply(dc.sweep(x, y), x, y), "no margins.*dc.train"),
    "some margins": (lambda m, x, y: dc.apply(m.drop_vars("margin_table"), x, y), "margin_table"),
    "later format": (lambda m, x, y: dc.apply(m.assign_attrs(dcopula_format_version=99), x, y), "format 99"),
    "one variable": (lambda m, x, y: dc.train(x), "two to four variables"),
    "five variables": (lambda m, x, y: dc.train(dict.fromkeys("abcde", x)), "got 5: a, b, c, d, e"),
}


@pytest.mark.parametrize("case", WRONG)
def test_what_does_not_suit_the_model_is_named(case):
    (x, y), (call, message) = climate(), WRONG[case]
    with pytest.raises(ValueError, match=message):
        call(dc.train(x, y, family="frank"), x, y)


def test_what_is_only_spelled_otherwise_suits_it():
    x, y = climate()
    model = dc.train(x, y.assign_attrs(units="mm/day"), family="frank")
    expected = dc.apply(model, x, y).p
    other = [each.rename(lat="latitude", time="valid_time")[:, ::-1] for each in (x, y)]
    found = dc.apply(model, other[0].assign_attrs(units="kelvin"), other[1].assign_attrs(units="mm d-1"))
    np.testing.assert_array_equal(found.p[:, ::-1], expected)
    xr.testing.assert_equal(dc.apply(model, xr.Dataset({"water": y, "air": x, "wind": x})).p, expected)
    xr.testing.assert_equal(dc.apply(model, x[6::12], y[6::12]).p, expected[6::12])


def test_theta_may_have_a_dimension_of_its_own():
    model = dc.fit(*climate(), family="frank")
    shifts = xr.DataArray([-1, 0, 1], dims="bound")
    found = dc.compound(model.assign(theta=model.theta + shifts), u=0.9, v=0.1, corner="high-low")
    for k, shift in enumerate(shifts.values):
        xr.testing.assert_equal(
            found.isel(bound=k),
            dc.compound(model.assign(theta=model.theta + shift), u=0.9, v=0.1, corner="high-low"),
        )


def test_cells_under_two_names_are_not_crossed():
    x, y, _ = Climate().generate(values=0)
    pairs = dc.pseudo_observations(x, y)
    model = dc.fit(pairs, family="frank").rename(cell="station")
    for call in (
        lambda: dc.flag_anomalies(model, pairs),
        lambda: dc.conditional_quantile(model, pairs.u, 0.5),
        lambda: dc.apply(dc.train(x, y).rename(cell="station"), x, y),
    ):
        with pytest.raises(ValueError, match="cell, and the model has station"):
            call()


def test_a_selection_from_pairs_with_a_baseline_is_not_ignored():
    x, y = climate()
    y = y * xr.where(y.time.dt.season == "JJA", -1, 1)
    pairs = summers(dc.pseudo_observations(x[180:], y[180:], baseline=(x[:180], y[:180])))
    with pytest.raises(ValueError, match="Select along baseline_time too"):
        dc.fit(pairs)
    assert (
        dc.fit(pairs.sel(baseline_time=pairs.baseline_time.dt.season == "JJA"), family="frank").theta.mean()
        > 3
    )
    assert (
        dc.fit(summers(dc.pseudo_observations(x, y, baseline=("1991", "2005"))), family="frank").theta.mean()
        > 3
    )


def steady(years=40, cells=40, freq="MS", rho=0.6, seed=0):
    """Standard normal pairs without seasons or trends."""
    time = xr.date_range("1980", periods=years * (12 if freq == "MS" else 1), freq=freq)
    a, b = np.random.default_rng(seed).normal(size=(2, len(time), cells))
    return [
        xr.DataArray(each, {"time": time}, ("time", "cell"))
        for each in (a, rho * a + np.sqrt(1 - rho**2) * b)
    ]


@pytest.mark.parametrize("end", [271.35, -1.8])
@pytest.mark.parametrize("sign", [1, -1], ids=["floor", "ceiling"])
def test_a_mass_is_known_again_in_single_precision(end, sign):
    x, y = steady()
    frozen = end + sign * np.maximum(y, 0)
    model = dc.train(x[:360], frozen[:360])
    found = dc.apply(model, x[360:], frozen[360:].astype("f4"))
    assert (found.v_width > 0).where(y[360:] < 0, True).all()


def test_rain_is_predicted_neither_negative_nor_absurd():
    x, y = steady()
    drizzle = np.maximum(2.5 + y, 0.01 * np.abs(x))
    assert dc.predict(dc.train(x, drizzle), x - 4).min() >= 0
    # Beyond the record, equal steps of the driver bring equal steps of rain, as they would not through roots.
    far = dc.predict(dc.train(x, np.exp(y)), xr.concat([0 * x[:1] + z for z in (20, 40, 60)], "far"), [0.5])
    np.testing.assert_allclose(far.diff("far", 2), 0, atol=1e-6)
    np.testing.assert_allclose(
        dc.apply(dc.train(x, np.exp(y)), 0 * x[:1] + 20, far.isel(far=0, quantile=0, drop=True)).p,
        0.5,
        atol=1e-3,  # a probability within 3e-14 of 1 holds its normal score to 4e-4
    )


def test_both_trends_are_held_at_the_last_step_that_both_series_have():
    x, y = steady(45, 100)
    warming = xr.DataArray(0.1 * np.minimum(np.arange(540) / 12, 40), {"time": x.time})
    model = dc.train((x + warming)[:480].where(x.time.dt.year < 2000), (y + warming)[:480])
    later = dc.apply(model, x[480:] + 2.0, y[480:] + 2.0, rule="band")  # the climate of 1999
    assert 0.07 < abs(later.flag).mean() < 0.15


def test_a_forecast_is_judged_by_the_date_that_it_is_for():
    x, y = steady(cells=3)
    x = x + 10 * np.cos(np.pi * x.time.dt.month / 6)
    model, start = dc.train(x, y), np.datetime64("2019-01-01", "ns")
    expected = dc.apply(model, x[-6:], y[-6:]).p
    forecast = [
        each[-6:].rename(time="valid_time").assign_coords(step=("valid_time", range(6)), time=start)
        for each in (x, y)
    ]
    forecast = [each.swap_dims(valid_time="step") for each in forecast]
    np.testing.assert_array_equal(dc.apply(model, *forecast).p, expected)
    np.testing.assert_array_equal(dc.apply(model, *(each[0] for each in forecast)).p, expected[0])


def test_one_map_of_an_ensemble_meets_a_single_map():
    x, y = steady(cells=3)
    model, members = dc.train(x, y), x[0] + xr.DataArray([-0.3, 0, 0.1, 0.3], dims="member")
    found = dc.apply(model, members, y[0]).p
    np.testing.assert_array_equal(found.isel(member=1), dc.apply(model, x[0], y[0]).p)


def test_years_may_be_stamped_at_either_end():
    (x, y), (x_end, y_end) = steady(freq="YS"), steady(freq="YE")
    model = dc.train(x, y, detrend=False)
    np.testing.assert_array_equal(dc.apply(model, x_end, y_end).p, dc.apply(model, x, y).p)


def test_a_baseline_without_seasons_serves_the_whole_year():
    x, _ = steady(cells=2)
    expected = (x - x[:6].mean("time")) / x[:6].std("time")
    np.testing.assert_allclose(dc.standardize(x, by=None, baseline=("1980-01", "1980-06")), expected)


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ({"node": slice(None, None, 2)}, "along node"),
        ({"power": [0, 1]}, "along power"),
        ({"wave": [0, 1]}, "along wave"),
        ({"month": 6}, "month that the model lacks"),
    ],
)
def test_a_model_that_was_cut_along_its_own_dimensions_is_refused(cut, message):
    x, y = steady(cells=2)
    with pytest.raises(ValueError, match=message):
        dc.apply(dc.train(x, y).isel(cut), x[0], y[0])


def test_a_trend_in_one_cell_changes_nothing_in_the_margins_of_another():
    x, y = steady(cells=2)
    x[:, 0] += np.linspace(0, 5, len(x))
    x[400:, 1] = np.nan
    xr.testing.assert_equal(dc.train(x, y).isel(cell=[1]), dc.train(x[:, [1]], y[:, [1]]))

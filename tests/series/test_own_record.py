"""Answers rest on what each cell's own record has: its runs, months, years and values."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from dcopula.series.dependence.kernels.selection import NoAnswer

FRANK = {"family": "frank"}


def noise(steps, freq="MS", cells=2, seed=0):
    time = xr.date_range("1950", periods=steps, freq=freq)
    values = np.random.default_rng(seed).normal(size=(steps, cells))
    return xr.DataArray(values, {"time": time, "cell": np.arange(cells)}, attrs={"units": "K"})


def ask(model, condition, **keywords):
    return dc.probability(model, {"x": condition}, **keywords)


def test_runs_are_counted_in_the_span_that_is_learnt_from():
    x = noise(1440) + np.linspace(0, 1, 1440)[:, None]
    x[:360, 1] = np.nan
    runs = dc.runs(x, above=1, partner=noise(1440, seed=1))
    both, early = runs[["peak", "partner"]], slice("1950", "2009")
    first, long = both.sel(time=early), both.where(runs.duration > 1)
    apart = both.isel(time=np.r_[:480, 960:1440])
    own_arrays = dc.train(both, baseline=[first.peak, first.partner], **FRANK)
    for model, kept, years in (
        (dc.train(first, **FRANK), first, [60, 30]),
        (dc.train(both.chunk(cell=1), baseline=early, **FRANK), first, [60, 30]),
        (dc.fit(first.peak, first.partner, **FRANK), first, [60, 30]),
        (dc.sweep(runs.peak, runs.partner, baseline=early), first, [60, 30]),
        (own_arrays, first, [60, 30]),
        (dc.train(long, **FRANK), long, [120, 90]),
        (dc.train(apart, **FRANK), apart, [80, 50]),
    ):
        # The first step's length is taken as the mean, so the time is right to a step or two.
        np.testing.assert_allclose(model.runs_per_year, kept.peak.count("time") / years, rtol=2 / 360)
    found = dc.probability(model, {"peak": dc.above(quantile=0.5)})
    np.testing.assert_allclose(found.return_period, 2 / model.runs_per_year)
    with pytest.raises(ValueError, match="is of runs"):
        dc.probability(model, {"peak": dc.above(2)}, year=1960)


@pytest.mark.parametrize(("freq", "text"), [("D", "48 h"), ("MS", "2 months")])
def test_a_duration_may_be_asked_for_in_units_of_time(freq, text):
    runs = dc.runs(noise(600, freq), above=0)
    model = dc.train(runs.duration, runs.severity, **FRANK)
    np.testing.assert_allclose(*(ask(model, dc.above(each)).probability for each in (text, 2)))


@pytest.mark.parametrize(("per", "variables"), [("auto", "xy"), ("season", "xy"), ("auto", "xyz")])
def test_each_cell_has_its_own_months(per, variables):
    series = {name: noise(480, seed=seed) for seed, name in enumerate(variables)}
    summer = series["x"].time.dt.season == xr.DataArray(["JJA", "DJF"], dims="cell")
    series["x"] = x = series["x"].where(summer)
    model = dc.train(series, per=per, **FRANK)
    np.testing.assert_allclose(ask(model, dc.above(quantile=0.8)).return_period, 1 / (3 * 0.2))
    np.testing.assert_allclose(ask(model, dc.above(0)).probability, (x > 0).sum("time") / 120, atol=0.03)
    for found in (ask(model, dc.above(quantile=0.8), months=6), dc.sample(model, 5, month="jun")):
        assert found.status.values.tolist() == [0, NoAnswer.NOT_OBSERVED]
        assert next(iter(found.values()))[1].isnull().all()
    draws = dc.sample(model, 100)
    assert draws.x.notnull().all()
    assert [set(own) for own in draws.month.values] == [{6, 7, 8}, {12, 1, 2}]
    np.testing.assert_allclose(dc.compare(model, model, {"x": dc.above(0), "y": dc.above(0)}).ratio, 1)
    if len(variables) == 2:
        both = dc.compound(model, u=0.8, v=0.8).dropna("cell", how="all")
        steps = 1 / (both.return_years * both.probability).values
        np.testing.assert_allclose(steps[np.isfinite(steps)], [3, 3])


def test_a_fit_counts_the_months_that_each_cell_has():
    x, y = noise(480), noise(480, seed=1).clip(0)
    x = x.where((x.time.dt.season == "JJA") | (x.cell == 1))
    swept, summers = (
        dc.sweep(x, y, **FRANK),
        dc.sweep(x[:, 0].dropna("time"), y[:, 0].where(x[:, 0] > -9), **FRANK),
    )
    found, expected = (dc.compound(model, u=0.8, v=0.1, corner="high-low") for model in (swept, summers))
    np.testing.assert_allclose(1 / (found.return_years * found.probability), [3, 12], rtol=0.01)
    assert found.v_used[0] == pytest.approx(float(expected.v_used), abs=0.01)


def test_each_cell_has_its_own_years():
    x = noise(840, cells=20) + np.linspace(0, 3, 840)[:, None]
    x = x.where((x.time.dt.year < 1955) | (x.time.dt.year > 1995) | (x.cell == 0))
    model = dc.train(x, noise(840, cells=20, seed=1), **FRANK)
    counted = float((x[:, 1:] > 3).sum() / x[:, 1:].count())
    assert ask(model, dc.above(3)).probability[1:].mean() == pytest.approx(counted, rel=0.05)
    assert (dc.sample(model, 2000).x[1:] > 3).mean() == pytest.approx(counted, rel=0.08)
    assert ask(model, dc.above(3), year=1975).status[:2].values.tolist() == [0, NoAnswer.NOT_OBSERVED]
    for year in (1950, 1954, 1996, 2019):
        assert ask(model, dc.above(3), year=year).probability.notnull().all()


def test_a_threshold_beyond_the_months_record_is_marked_on_either_side():
    x, rain = noise(480), noise(480, seed=1).clip(0)
    x = x.where(x.time.dt.month != 1, np.tanh(x))  # January has no tails
    model = dc.train(x, rain, **FRANK)
    assert ask(model, dc.above(1.01), months=1).extrapolated.all()
    assert not ask(model, dc.above(1.01)).extrapolated.any()
    for condition in (dc.below("-1 degC"), dc.above(-30)):
        assert ask(model, condition).extrapolated.all()
    for condition in (dc.below(0), dc.above(0), dc.above(0, inclusive=True)):
        assert not dc.probability(model, {"y": condition}).extrapolated.any()
    lost_units = dc.train((x + 273).drop_attrs(), rain, **FRANK)
    assert dc.compare(model, lost_units, {"x": dc.above(quantile=0.9)}).extrapolated.all()


def test_a_gev_leaves_room_for_the_values_that_it_was_trained_on():
    y = noise(50, "YS", 200)
    x = y.copy(data=stats.genextreme.rvs(0.25, 35, 2, size=y.shape, random_state=1))
    model = dc.train(x, y, margins=("gev", "gev"), **FRANK)
    location, scale, shape = model.margin_parameters[:, 0].values.T
    excluded = (shape > 0) & (location + scale / shape < x.max("time").values)
    model, top = model.isel(cell=excluded), x.max("time")[excluded]
    np.testing.assert_allclose(ask(model, dc.above(top - 1e-4)).probability, 1 / 51, rtol=0.01)
    assert (dc.sample(model, 20_000).x > top).mean() == pytest.approx(1 / 51, rel=0.15)
    with pytest.raises(ValueError, match="detrend=True"):
        ask(model, dc.above(40), year=1960)


@pytest.mark.parametrize("by", ["auto", None])
def test_a_baseline_may_be_the_whole_record(by):
    x, y, keywords = noise(240), noise(240, seed=1), {"by": by, "detrend": False, **FRANK}
    for function, name in ((dc.train, "theta"), (dc.sweep, "flag")):
        whole = function(x, y, baseline=("1950", "1969"), **keywords)
        xr.testing.assert_equal(whole[name], function(x, y, **keywords)[name])


def test_an_undeclared_mark_is_no_drought():
    index = noise(60, cells=4).drop_vars("cell").rename(cell="lat").expand_dims(lon=[0.0, 10.0, 20.0])
    index = index.assign_coords(lat=[0.0, 10.0, 20.0, 30.0])
    missing = (index.time.dt.month == 3) & (index.lat == 10)
    marked, declared = index.where(~missing, -999), index.where(~missing)
    xr.testing.assert_equal(*(dc.runs(each, below=-1) for each in (marked, declared)))
    assert dc.events(marked, below=-1).equals(dc.events(declared, below=-1))
    assert dc.runs(marked.assign_attrs(undeclared_marks="none"), below=-1).peak.min() == -999

"""The recipes of the manual, taken from its page: right, lazy, and bounded in memory in front of `train`."""

import doctest
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate
from tests.series.test_areas import peak_bytes
from tests.test_rules import never_compute

MANUAL = {"xr": xr}
for example in doctest.DocTestParser().get_examples(
    (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8")
):
    if example.source.startswith("def "):
        exec(example.source, MANUAL)

RECIPES = {
    name: partial(MANUAL[name], **keywords)
    for name, keywords in {
        "seasonal_means": {},
        "one_season": {"first_month": 12},
        "local_summer": {},
        "yearly_maxima": {},
        "accumulated": {"steps": 6},
        "lagged": {"steps": 2},
    }.items()
}


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_the_recipes_give_what_they_say(calendar):
    x = climate(48, 2, 1, calendar=calendar, dtype="float64")[0][..., 0]
    x[18] = np.nan
    south, north = x.values.T
    threes = np.convolve(south, np.ones(3) / 3, "valid")  # by their first month
    expected = {
        "seasonal_means": [np.nan, *threes[2::3], np.nan],
        "one_season": [np.nan, *threes[11::12], np.nan],
        "local_summer": [np.nan, *threes[11::12], np.nan],
        "yearly_maxima": south.reshape(4, 12).max(axis=1),
        "accumulated": [*[np.nan] * 5, *np.convolve(south, np.ones(6), "valid")],
        "lagged": [np.nan, np.nan, *south[:-2]],
    }
    for name, recipe in RECIPES.items():
        np.testing.assert_allclose(recipe(x).isel(lat=0), expected[name], err_msg=name)
        assert recipe(x).units == "K"
    summers = north.reshape(4, 12)[:, 5:8].mean(axis=1)
    np.testing.assert_allclose(RECIPES["local_summer"](x).isel(lat=1), [np.nan, *summers])


@pytest.mark.parametrize(("freq", "calendar"), [("MS", "standard"), ("D", "noleap")])
def test_gaps_in_the_dates_become_missing_steps(freq, calendar):
    x = climate(30, 1, 1, freq=freq, calendar=calendar)[0]
    kept = xr.DataArray(np.arange(30) % 12 < 6, {"time": x.time})
    at_noon = x.assign_coords(time=x.indexes["time"].shift(12, "h"))
    with never_compute():
        filled = MANUAL["on_all_dates"](at_noon[kept.values].chunk(time=4), freq)
    xr.testing.assert_identical(filled.compute(), x.where(kept).rename(x.name).assign_attrs(x.attrs))


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_a_recipe_stays_lazy_and_its_model_judges_new_data(recipe):
    x, y = climate(312, 2, 2, dtype="float64")
    y["time"] = y.time + np.timedelta64(14, "D")
    with never_compute():
        model = dc.train(recipe(x.chunk(time=100)), recipe(y.chunk(time=-1)), family="gaussian")
    model, given = model.compute(), [recipe(x), recipe(y)]
    assert (model.n == given[0].count("time")).all()
    assert (model.status == 0).all()
    # What is NaN at either end counts for nothing.
    xr.testing.assert_allclose(
        model.tau, dc.train(*(each.dropna("time", how="all") for each in given), family="gaussian").tau
    )
    latest = [recipe(each[-30:]) for each in (x, y)]
    assert (dc.apply(model, *latest).p.notnull() == latest[0].notnull()).all()


@pytest.mark.parametrize("name", ["local_summer", "accumulated", "lagged"])
def test_the_record_is_never_held_whole(name, starved):
    shape = (288, 60, 100)
    coords = {
        "time": xr.date_range("1991", periods=shape[0], freq="MS"),
        "lat": np.linspace(-80, 80, shape[1]),
    }
    x = xr.DataArray(
        da.random.default_rng(0).random(shape, chunks=(6, -1, -1)), coords, ("time", "lat", "lon")
    )
    plain = {"family": "independence", "margins": "ranks", "detrend": False, "per": None}
    with starved(task_bytes=2**21):
        series = RECIPES[name](x)
        model = dc.train(series, series, **plain)
    dc.train(*climate(30, 1, 1), **plain)  # kernels take memory to load
    assert peak_bytes(model.n.compute) < x.nbytes

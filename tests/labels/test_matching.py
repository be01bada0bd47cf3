import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate


def shifted(array, amount, unit):
    return array.assign_coords(time=array.time + np.timedelta64(amount, unit))


@pytest.mark.parametrize(
    ("freq", "amount", "unit"),
    [("MS", 14, "D"), ("D", 12, "h"), ("YS", 180, "D"), ("h", 30, "m"), ("D", -1, "us"), ("6h", -2, "ms")],
)
def test_steps_match_by_period(freq, amount, unit):
    x, y = climate(50, freq=freq)
    a, b = dc.align(x, shifted(y, amount, unit))
    xr.testing.assert_equal(b, y)
    assert a.attrs["x_steps_dropped"] == 0


def test_29_february_is_dropped_and_counted():
    x, y = climate(1095, freq="D", calendar="noleap")[0], climate(1096, freq="D")[1]
    a, b = dc.align(x, y)
    assert (a.attrs["x_steps_dropped"], a.attrs["y_steps_dropped"]) == (0, 1)
    np.testing.assert_array_equal(b, y.drop_sel(time="1992-02-29"))
    xr.testing.assert_identical(b.time, x.time)


def test_unsorted_steps_and_gaps():
    x, y = climate(60)
    a, b = dc.align(x, y[np.random.default_rng(0).permutation(60)[:55]])
    xr.testing.assert_equal(b, y.sel(time=a.time))
    assert a.attrs["x_steps_dropped"] == 5


def test_float32_latitudes_on_a_fine_grid():
    lat = np.arange(-900, 901) * 0.1
    x = xr.DataArray(np.arange(1801.0), {"lat": lat.astype("float32")})
    xr.testing.assert_equal(dc.align(x, x.assign_coords(lat=lat))[1], x)
    with pytest.raises(ValueError, match="grids differ along lat"):
        dc.align(x, x.assign_coords(lat=lat + 0.001))


def test_stations_match_by_name():
    x, y = (
        a.isel(lat=0, drop=True).rename(lon="site").assign_coords(site=list("abcdef")) for a in climate(30)
    )
    xr.testing.assert_equal(dc.align(x, y[:, ::-1].rename(site="station"))[1], y)
    with pytest.raises(ValueError, match="x has c at position 2, and y has z at position 2"):
        dc.align(x, y.assign_coords(site=list("abzdef")))


@pytest.mark.parametrize("lazy", [False, True])
def test_curvilinear_grids_are_compared(lazy):
    x, y = (a.rename(lat="j", lon="i").drop_vars(["j", "i"]) for a in climate(30))
    places = np.arange(24.0).reshape(4, 6)
    x = x.assign_coords(lat=(("j", "i"), places))
    same, other = (y.assign_coords(latitude=(("j", "i"), places + shift)) for shift in (0, 1))
    x, same, other = (array.chunk(2) if lazy else array for array in (x, same, other))
    xr.testing.assert_equal(dc.spearman(x, same), dc.spearman(x, y))
    with pytest.raises(ValueError, match="grids differ along lat"):
        dc.spearman(x, other).compute()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: climate(60, freq="D")[1], "x has monthly steps and y has daily steps"),
        (lambda y: y[::3], "y has steps of 3 months"),
        (lambda y: y[[0, 1, 1, 2, 3]], "y has several steps in 1991-02"),
        (lambda y: y.isel(time=0, drop=True), "y has no time dimension. Its dimensions are: lat, lon"),
        (
            lambda y: y.assign_coords(lon=y.lon + 1),
            "x has 6 values from 0.0 to 300.0, and y has 6 values from 1.0",
        ),
        (lambda y: y.drop_vars("lon").rename(lon="member"), "Rename member to match lon"),
        (lambda y: y.assign_coords(time=np.arange(60)), "grids differ along time"),
        (lambda y: y[:50].drop_vars("time"), "grids differ along time"),
    ],
)
def test_anything_else_is_an_error_that_shows_both(spoil, message):
    x, y = climate(60)
    with pytest.raises(ValueError, match=message):
        dc.align(x, spoil(y))


def test_stacked_dimensions():
    x, y = climate(60)
    found = dc.sweep(*(array.stack(cell=["lat", "lon"]) for array in (x, y)))
    xr.testing.assert_equal(found.theta.unstack(), dc.sweep(x, y).theta)


def test_hours_around_29_february_are_in_order():
    x, y = climate(steps=2000, freq="6h", lats=1, lons=1)
    assert dc.fit(x, y, family="frank", standard_error=True).theta_se.item() > 0

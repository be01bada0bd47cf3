import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate


def total(*series):
    return {"total": sum(series), "count": np.isfinite(series[-1]).sum(axis=1)}


def totals(*arrays, **keywords):
    return dc.map_cells(total, *arrays, per_cell="count", per_step="total", **keywords)


@pytest.mark.parametrize("lazy", [False, True])
def test_three_inputs_share_their_steps_and_gaps(lazy):
    x, y = (a.astype(float) for a in climate(60))
    z = (x * y).rename(None)
    x[20, 0, 0], y[21, 0, 0] = np.inf, np.nan
    expected = (x + y + z)[6:50].where(np.isfinite)
    moved = z[::-1, ::-1].assign_coords(time=z.time[::-1] + np.timedelta64(14, "D")).rename(lat="latitude")
    found = totals(x[2:], y[:50], moved[:-6].chunk(7) if lazy else moved[:-6])
    xr.testing.assert_allclose(found.total, expected)
    xr.testing.assert_equal(found["count"], expected.count("time"))
    assert found.common_span == "1991-07 to 1995-02"
    assert [found.attrs[f"{name}_steps_dropped"] for name in ("x", "y", "input3")] == [14, 6, 10]
    assert (found.function, found.inputs) == ("total", f"{x.name}, {y.name}, input3")


def test_later_inputs_are_matched_where_the_first_has_no_grid():
    x, y = (a.astype(float) for a in climate(30))
    index = x.isel(lat=0, lon=0, drop=True)
    xr.testing.assert_allclose(totals(index, x, y[:, ::-1]).total, index + x + y)
    with pytest.raises(ValueError, match=r"grids differ along lat.*y is input3"):
        totals(index, x, y[:, 1:])
    with pytest.raises(ValueError, match="No step is common to all inputs"):
        totals(index, x[:10], y[10:])


@pytest.mark.parametrize("steps", [1, 30])
def test_an_ensemble_is_pooled_against_a_single_series(steps):
    x, y = (a[:steps].astype(float) for a in climate(30))
    members = xr.concat([x, 2 * x], pd.Index([1, 2], name="member"))
    found = totals(members.chunk(member=1), y, dim=["member", "time"])
    xr.testing.assert_allclose(found.total, members + y)
    assert found["count"].dims == ("lat", "lon")
    assert (found["count"] == 2 * steps).all()


@pytest.mark.parametrize("lazy", [False, True])
def test_the_function_may_overwrite_its_arguments(lazy):
    def spoil(a, b):
        a += 1
        b *= 2
        return {"flag": a + b}

    x = xr.DataArray(np.arange(25.0).reshape(5, 5), dims=("cell", "time"))
    given = x.chunk() if lazy else x
    found = dc.map_cells(spoil, given, given, per_step="flag").flag
    np.testing.assert_array_equal(found, 3 * np.arange(25.0).reshape(5, 5) + 1)
    np.testing.assert_array_equal(given.values.ravel(), np.arange(25))
    assert "flag_values" not in found.attrs


def test_different_functions_have_different_names():
    x = climate(30)[0].chunk(5)
    functions = [lambda a, k=k: {"first": a[:, 0] * k} for k in (1, 2)] + [lambda a: {"first": -a[:, 0]}]
    found = [dc.map_cells(function, x, per_cell="first")["first"] for function in functions]
    assert len({each.data.name for each in found}) == 3
    np.testing.assert_array_equal(xr.concat(found, "k"), [x[0], 2 * x[0], -x[0]])


def test_masked_results_are_missing():
    found = dc.map_cells(lambda a: {"low": np.ma.masked_greater(a, 1)}, [1, 2], per_step="low")
    np.testing.assert_array_equal(found.low, [1, np.nan])


@pytest.mark.parametrize("cells", [1, 3, 6])
@pytest.mark.parametrize(
    ("function", "keyword", "message"),
    [
        (lambda a: a[:, 0], "per_cell", "must return a dict with m, not ndarray"),
        (lambda a: {"mean": a[:, 0]}, "per_cell", "returned no m. It returned: mean"),
        (lambda a: {"m": a.mean()}, "per_cell", r"shape \(\) for 'm'"),
        (lambda a: {"m": a.mean(axis=0)}, "per_cell", r"shape \(6,\) for 'm'"),
        (lambda a: {"m": a}, "per_cell", "per_cell needs the shape"),
        (lambda a: {"m": a[0]}, "per_step", "per_step needs the shape"),
        (lambda a: {"m": a[:, :1]}, "per_step", "per_step needs the shape"),
        (lambda a: {"m": a.T}, "per_step", "per_step needs the shape"),
        (lambda a: {"m": a * 1j}, "per_step", "real numbers for 'm'"),
    ],
)
def test_wrong_results_are_refused(function, keyword, message, cells):
    x = xr.DataArray(np.ones((6, cells)), dims=("time", "cell"))
    for given in (x, x.chunk()):
        with pytest.raises((TypeError, ValueError), match=message):
            dc.map_cells(function, given, **{keyword: "m"}).compute()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: dc.map_cells(total, x), "both empty"),
        (lambda x: dc.map_cells(total, x, per_cell=["a", "a"]), "a more than once"),
        (lambda x: dc.map_cells(total, x, per_cell="a", per_step="a"), "a more than once"),
        (lambda x: dc.map_cells(total, x, per_cell=""), "per_cell must be a name"),
        (lambda x: dc.map_cells(total, x, per_cell="lat"), "needs the name 'lat'"),
        (lambda x: dc.map_cells(total, per_cell="a"), "at least one array"),
        (lambda x: dc.map_cells(x, total, per_cell="a"), "function must be callable"),
    ],
)
def test_wrong_calls_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(climate(30)[0].chunk(5))

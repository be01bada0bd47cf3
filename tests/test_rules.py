"""The rules that every public function keeps, each tested over the whole catalogue."""

from collections import Counter
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcopula as dc
from tests.catalogue import CATALOGUE, NOT_STATISTICS, random_chunks, variables


def over(*kinds):
    chosen = {name: entry for name, entry in CATALOGUE.items() if not kinds or entry.takes in kinds}
    return pytest.mark.parametrize("entry", chosen.values(), ids=chosen)


def never_compute():
    def refuse(*_, **__):
        raise AssertionError("something was computed")

    return dask.config.set(scheduler=refuse)


def assert_same_values(found, expected):
    xr.testing.assert_equal(found, expected)
    assert [v.dtype for v in variables(found)] == [v.dtype for v in variables(expected)]


def test_every_public_function_is_in_the_catalogue():
    public = {*dc.__all__, *(f"fields.{name}" for name in dc.fields.__all__)}
    assert public - NOT_STATISTICS == {name.partition("[")[0] for name in CATALOGUE}


@over()
def test_lazy_in_lazy_out(entry):
    with never_compute():
        lazy = entry.call(*(array.chunk(5) for array in entry.inputs()))
    # The mean length of the offsets follows from the lattice alone.
    assert all(v.chunks is not None for v in variables(lazy) if v.name != "mean_separation")
    assert all(isinstance(v.data, np.ndarray) for v in variables(entry.call(*entry.inputs())))


@over("xy")
def test_one_lazy_input_makes_the_result_lazy(entry):
    x, y = entry.inputs()
    with never_compute():
        lazy = entry.call(x, y.chunk(time=7))
    xr.testing.assert_identical(lazy.compute(), entry.call(x, y))


@over()
def test_a_client_gives_the_same(entry, client):
    lazy = entry.call(*(array.chunk(5) for array in entry.inputs()))
    xr.testing.assert_identical(lazy.compute(), entry.call(*entry.inputs()))


@over()
@pytest.mark.parametrize("seed", range(3))
def test_chunks_change_nothing(entry, seed):
    rng = np.random.default_rng(seed)
    lazy = entry.call(*(random_chunks(array, rng) for array in entry.inputs()))
    expected = entry.call(*entry.inputs())
    assert [v.dtype for v in variables(lazy)] == [v.dtype for v in variables(expected)]
    xr.testing.assert_identical(lazy.compute(), expected)


@over()
@pytest.mark.parametrize("route", ["scratch", "scratch on a cluster", "no shared disk"])
def test_little_memory_changes_nothing(entry, route, starved):
    rng = np.random.default_rng(0)
    with starved(route):
        found = entry.call(*(random_chunks(array, rng) for array in entry.inputs())).compute()
        expected = entry.call(*entry.inputs())
    if entry is CATALOGUE["fields.rank_correlation"]:  # it then transforms tiles, not the whole box
        xr.testing.assert_allclose(found, expected, rtol=1e-12)
    else:
        xr.testing.assert_identical(found, expected)


@over()
def test_inputs_are_left_alone(entry):
    inputs = [array.astype("float64") for array in entry.inputs()]
    inputs[-1].values.flat[5] = 0.0 if entry.takes == "field" else np.nan
    before = [array.copy(deep=True) for array in inputs]
    entry.call(*inputs)
    for array, copy in zip(inputs, before, strict=True):
        xr.testing.assert_identical(array, copy)


@over()
def test_labels_survive(entry):
    first, *others = entry.inputs()
    order = (first.dims[2], first.dims[0], first.dims[1])
    first = first.transpose(*order).assign_coords(
        height=2.0, label=(order[0], np.arange(first.shape[2]) + 10)
    )
    first.encoding = {"dtype": "int16", "scale_factor": 0.01, "chunks": (1, 2, 2)}
    first[order[0]].encoding = {"dtype": "float32"}
    result = entry.call(first, *others)

    assert set(entry.records) <= set(result.attrs)
    assert result.height == 2.0
    for variable in variables(result):
        kept = [dim for dim in variable.dims if dim in order]
        assert kept == [dim for dim in order if dim in kept]
        for name, coord in first.coords.items():
            if set(coord.dims) <= set(kept):
                xr.testing.assert_identical(variable.coords[name].variable, coord.variable)
                assert not variable.coords[name].encoding
        assert variable.attrs["long_name"]
        assert variable.attrs["units"]
        assert not {"scale_factor", "chunks"} & set(variable.encoding)
        if variable.name in ("flag", "status", "family"):
            assert len(variable.attrs["flag_values"]) == len(variable.attrs["flag_meanings"].split())


@over()
def test_results_can_be_stored(entry, tmp_path):
    result = entry.call(*(array.chunk(5) for array in entry.inputs()))
    dc.write(result, tmp_path / "result.zarr")
    stored = xr.open_zarr(tmp_path / "result.zarr")
    xr.testing.assert_equal(stored if isinstance(result, xr.Dataset) else stored[result.name], result)


@over()
def test_no_variable_of_a_result_can_replace_its_input(entry, tmp_path):
    first, *others = entry.inputs()
    first.to_netcdf(tmp_path / "input.nc")
    result = entry.call(dc.open(tmp_path / "input.nc").load(), *others)
    with pytest.raises(ValueError, match="the input"):
        dc.write(variables(result)[0], tmp_path / "input.nc", overwrite=True)


@over("x", "xy")
@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf])
def test_missing_steps_are_dropped(entry, gap):
    inputs = entry.inputs()
    missing = inputs[0].time.isin(inputs[0].time[[3, 40, 41]])
    found = entry.call(*(array.where(~missing, gap) for array in inputs))
    expected = entry.call(*(array.sel(time=~missing) for array in inputs))
    if "time" in found.dims:
        assert all(v.sel(time=missing).isnull().all() for v in variables(found) if _is_stepwise(v))
        found = found.sel(time=~missing)
    if "n_effective" in getattr(found, "data_vars", ()):
        found, expected = found.spearman, expected.spearman  # memory fades over a gap too
    xr.testing.assert_allclose(found, expected, rtol=1e-9)


def _is_stepwise(variable):
    return "time" in variable.dims and not variable.name.endswith(("width", "excess", "extrapolated"))


@over("x", "xy")
def test_one_bad_cell_spoils_no_other(entry):
    if entry in (CATALOGUE["rank[whole]"], CATALOGUE["gaussianize[whole]"]):
        pytest.skip("all cells are pooled")
    x, *others = entry.inputs()
    bad = x.copy()
    bad[:, 0, 0], bad[:, 0, 1], bad[2:, 0, 2] = np.nan, 7.0, np.nan
    found = entry.call(bad, *others)
    assert_same_values(found.isel(lat=slice(1, None)), entry.call(x, *others).isel(lat=slice(1, None)))
    if "status" in getattr(found, "data_vars", ()):
        assert found.status[0].values.tolist() == [1, 2, 1, entry.call(x, *others).status[0, 3]]
        first = found.get("theta", variables(found)[0])
        assert first[0].isnull().values.reshape(4, -1).all(axis=1).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("name", "keyword"), [(name, keyword) for name, entry in CATALOGUE.items() for keyword in entry.wrong]
)
def test_a_wrong_call_fails_at_once(name, keyword):
    entry = CATALOGUE[name]
    inputs = [array.chunk(5) for array in entry.inputs()]
    with never_compute(), pytest.raises(ValueError, match=rf"\b{keyword}\b"):
        entry.call(*inputs, **{keyword: entry.wrong[keyword]})


@over()
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: a.to_dataset(), "Dataset"),
        (lambda a: a.astype(str), "real numbers"),
        (lambda a: a.astype(complex), "real numbers"),
        (lambda a: a[:0], "empty"),
        (lambda a: "air.nc", "dc.open"),
    ],
)
def test_a_wrong_input_fails_at_once(entry, spoil, message):
    first, *others = entry.inputs()
    with pytest.raises((TypeError, ValueError), match=message):
        entry.call(spoil(first), *others)


@over("xy")
def test_two_inputs_are_matched(entry):
    x, y = entry.inputs()
    other = y.assign_coords(time=y.time + np.timedelta64(14, "D"), lon=(y.lon + 180) % 360 - 180).sortby(
        "lon"
    )
    other = other.assign_coords(lat=other.lat.astype("float32"))[:, ::-1].transpose("lon", "time", "lat")
    other = other.rename(time="valid_time", lat="latitude", lon="longitude")
    xr.testing.assert_identical(entry.call(x, other), entry.call(x, y))


@over("xy")
def test_the_common_span_is_used_and_recorded(entry):
    x, y = entry.inputs()
    found = entry.call(x[:84], y[6:])
    assert_same_values(found, entry.call(x[6:84], y[6:84]))
    assert found.attrs["common_span"] == "1991-07 to 1997-12"
    assert (found.attrs["x_steps_dropped"], found.attrs["y_steps_dropped"]) == (6, 12)


@over("xy")
def test_an_extra_dimension_broadcasts(entry):
    x, y = entry.inputs()
    levels = xr.concat([y, -y], pd.Index([850, 500], name="level"))
    assert_same_values(entry.call(x, levels).sel(level=500, drop=True), entry.call(x, -y))
    assert_same_values(entry.call(levels.chunk(2), x).sel(level=500, drop=True), entry.call(-y, x))


@over("xy")
def test_inputs_that_differ_are_refused(entry):
    x, y = (array.chunk(5) for array in entry.inputs())
    with never_compute():
        with pytest.raises(ValueError, match=r"lat: x has 3 values from -30.0 to 60.0, and y has 2 values"):
            entry.call(x, y[:, :2])
        with pytest.raises(ValueError, match="x covers 1991-01 to 1994-12 and y covers 1995-01 to 1998-12"):
            entry.call(x[:48], y[48:])


@over("x", "xy")
def test_single_series_need_no_labels(entry):
    if entry is CATALOGUE["to_uniform[pooled]"]:
        pytest.skip("it names a second dimension")
    series = [array.isel(lat=0, lon=0, drop=True) for array in entry.inputs()]
    assert_same_values(entry.call(*(s.to_series() for s in series)), entry.call(*series))
    undated = entry.call(*(s.drop_vars("time") for s in series))
    assert_same_values(entry.call(*(s.values for s in series)), undated)


def test_no_two_source_files_share_a_name():
    names = Counter(file.name for file in Path(dc.__file__).parent.rglob("*.py") if file.stem != "__init__")
    assert [name for name, count in names.items() if count > 1] == []

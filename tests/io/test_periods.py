"""Which period a step stands for, and dates in other forms than CF's. All values are generated."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcopula as dc

STARTS = pd.date_range("2001-01-01", periods=25, freq="MS")
EDGES = (STARTS - STARTS[0]).days.to_numpy(float)
MONTHS, BOUNDS = STARTS[:-1], np.column_stack([EDGES[:-1], EDGES[1:]])
UNITS = "days since 2001-01-01"
MEAN = {"cell_methods": "area: time: mean"}


@pytest.fixture
def opened(tmp_path):
    def write_and_open(time, others=None, attrs=None, dim="time", **keywords):
        coords = {dim: (dim, *time)} if time else {}
        size = len(time[0]) if time else len(MONTHS)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.nc"
        xr.Dataset({"v": (dim, np.arange(size, dtype=float), attrs), **(others or {})}, coords).to_netcdf(
            path
        )
        return dc.open(path, **keywords)

    return write_and_open


def assert_months(array):
    assert list(array.indexes[array.dims[0]].to_period("M")) == list(MONTHS.to_period("M"))


@pytest.mark.parametrize(
    ("named", "others"),
    [
        ({"bounds": "time_bnds"}, {"time_bound": (("time", "d2"), BOUNDS)}),
        ({}, {"time_bnds": (("d2", "time"), BOUNDS.T)}),
        ({"bounds": "b"}, {"b": (("time", "d2"), 24 * BOUNDS + 24, {"units": "hours since 2000-12-31"})}),
    ],
)
def test_bounds_are_found_under_any_name(opened, named, others):
    assert_months(opened((EDGES[1:], {"units": UNITS} | named), others, MEAN))


@pytest.mark.parametrize(("named", "attrs"), [({"bounds": "time_bnds"}, {}), ({}, MEAN)])
def test_means_without_bounds_that_start_late_are_asked_about(opened, named, attrs):
    late = (EDGES[1:], {"units": UNITS} | named)
    with pytest.raises(ValueError, match=r'2001-02 may begin its period .* stamps="end"'):
        opened(late, attrs=attrs)
    assert_months(opened(late, attrs=attrs, stamps="end"))
    assert opened(late, attrs=attrs, stamps="start").time[0] == STARTS[1]
    assert_months(opened((EDGES[:-1], {"units": UNITS} | named), attrs=attrs))


def test_xarray_leaves_the_bounds_behind_so_that_is_refused(opened, tmp_path):
    right = opened((EDGES[1:], {"units": UNITS, "bounds": "b"}), {"b": (("time", "d2"), BOUNDS)}).load()
    with pytest.raises(ValueError, match=r"y starts at 2001-02.*dc\.open"):
        dc.spearman(right, xr.load_dataset(tmp_path / "0.nc").v)


def test_an_instant_stays_where_it_is(opened):
    time, bounds = (EDGES[1:], {"units": UNITS, "bounds": "b"}), {"b": (("time", "d2"), BOUNDS)}
    assert list(opened(time, bounds, {"cell_methods": "time: point"}).time) == list(STARTS[1:])


@pytest.mark.parametrize("zone", [" +10:00", "+10", " -3:30", " +0530"])
def test_months_and_days_are_local_and_hours_are_moments(opened, zone):
    assert list(opened((EDGES[:-1], {"units": f"{UNITS} 00:00:00{zone}"})).time) == list(MONTHS)
    hours = opened((np.arange(3), {"units": f"hours since 2001-01-01 00:00:00{zone}"}))
    ahead = {" +10:00": 10, "+10": 10, " -3:30": -3.5, " +0530": 5.5}[zone]
    assert hours.time[0] == STARTS[0] - pd.Timedelta(hours=ahead)


@pytest.mark.parametrize(
    ("unit", "per_day"),
    [("h since", 24), ("hrs since", 24), ("d since", 1), ("s since", 86400), ("mins after", 1440)],
)
def test_symbols_of_units(opened, unit, per_day):
    assert_months(opened((EDGES[:-1] * per_day, {"units": f"{unit} 2001-01-01"})))


def characters(dim, texts):
    return (dim, "length"), np.array([list(text) for text in texts], "S1")


@pytest.mark.parametrize(
    ("dim", "time", "others"),
    [
        ("date", (MONTHS.strftime("%Y%m%d").astype(int),), {}),
        ("time", (MONTHS.strftime("%Y%m").astype(int),), {}),
        ("time", (MONTHS.strftime("%Y%j").astype(int),), {}),
        ("time", (MONTHS.strftime("%Y%m%d").astype(float) + 0.5,), {}),
        ("time", (MONTHS.strftime("%Y-%m").to_numpy(str),), {}),
        ("time", (MONTHS.strftime("%Y%m%d").to_numpy(str),), {}),
        ("time", (np.round(2001 + np.arange(24) / 12, 2),), {}),
        ("time", (np.float32(2001 + (np.arange(24) + 0.5) / 12), {"units": "year A.D."}), {}),
        ("time", (np.arange(24),), {"year": ("time", MONTHS.year), "month": ("time", MONTHS.month)}),
        ("record", None, {"date": ("record", MONTHS.strftime("%Y%m%d").astype(int))}),
        (
            "Time",
            None,
            {
                "Times": ("Time", MONTHS.strftime("%Y-%m-%d_%H:%M:%S").to_numpy("S")),
                "XTIME": ("Time", EDGES[:-1] * 1440, {"units": "minutes since simulation start"}),
            },
        ),
    ],
)
def test_dates_in_other_forms(opened, dim, time, others):
    assert_months(opened(time, others, dim=dim))


def test_plain_years_stay_numbers_and_join(tmp_path):
    for first in (1990, 1980):
        years = np.arange(first, first + 10)
        xr.DataArray(years * 1.0, {"year": years}, name="v").to_netcdf(tmp_path / f"{2000 - first}.nc")
    found = dc.open(tmp_path / "*.nc", sel={"time": slice(1985, 1994)})
    assert list(found.year) == list(found) == list(range(1985, 1995))


def test_a_forecast_is_dated_by_when_it_is_valid(opened):
    issued = (EDGES[:-1] - 10, {"units": UNITS, "standard_name": "forecast_reference_time"})
    assert_months(
        opened(issued, {"valid_time": ("time", EDGES[:-1], {"units": UNITS, "standard_name": "time"})})
    )


def test_steps_repeated_outside_the_selection_are_no_fault(tmp_path):
    x = xr.DataArray(np.arange(24.0), {"time": MONTHS}, name="v")
    x[:20].to_netcdf(tmp_path / "a_1.nc"), x[19:].to_netcdf(tmp_path / "a_2.nc")
    assert list(dc.open(tmp_path / "a_*.nc", sel={"time": "2001"})) == list(range(12))
    with pytest.raises(ValueError, match=r"repeated in a_1\.nc and a_2\.nc: 2002-08"):
        dc.open(tmp_path / "a_*.nc", sel={"time": "2002"})


def test_coordinates_in_other_groups(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for dim, size in {"time": 24, "cell": 2, "d2": 2}.items():
            file.createDimension(dim, size)
        time = file.createVariable("time", "f8", ("time",))
        time[:], time.units, time.bounds = EDGES[1:], UNITS, "time_bnds"
        file.createVariable("time_bnds", "f8", ("time", "d2"))[:] = BOUNDS
        for name, values in {"lat": [10, 20], "lon": [30, 40]}.items():
            file.createVariable(f"geo/{name}", "f8", ("cell",))[:] = values
        data = file.createVariable("model/run/v", "f8", ("time", "cell"))
        data[:], data.coordinates = [[1, 2]] * 24, "/geo/lat ../../geo/lon"
    found = dc.open(tmp_path / "a.nc", "model/run/v", sel={"lat": 19, "lon": 39})
    assert_months(found)
    assert (found == 2).all()


def test_a_zarr_group_has_its_parents_time(tmp_path):
    tree = {"/": xr.Dataset(coords={"time": MONTHS}), "/model": xr.Dataset({"v": ("time", np.ones(24))})}
    xr.DataTree.from_dict(tree).to_zarr(tmp_path / "a.zarr", consolidated=False)
    assert_months(dc.open(tmp_path / "a.zarr", "model/v"))

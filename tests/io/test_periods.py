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


@pytest.mark.parametrize(
    ("time", "others"),
    [
        ((MONTHS.year + MONTHS.month / 100,), {}),
        ((MONTHS.strftime("%Y%m%d").astype(int).to_numpy("f4"),), {}),
        ((np.arange(24),), {"yr": ("time", MONTHS.year), "mon": ("time", MONTHS.month)}),
    ],
)
def test_more_numbers_as_dates(opened, time, others):
    assert_months(opened(time, others))


def test_digits_of_a_models_calendar(opened):
    early = opened((100 * (MONTHS.year - 2000) + MONTHS.month, {"units": "YYYYMM"}))
    assert str(early.time.values[13])[:7] == "0002-02"
    assert list(opened(([20000229, 20000230], {"calendar": "360_day"})).time.dt.day) == [29, 30]


def test_the_finest_source_of_dates_wins(opened):
    parts = {"year": ("time", [2000] * 3), "month": ("time", [1, 1, 2])}
    assert list(opened(([20000130, 20000131, 20000201],), parts).time.dt.day) == [30, 31, 1]


def test_the_start_of_a_period_wins_over_its_end(opened):
    ends = {"xtime_endMonthly": STARTS[1:], "xtime_startMonthly": MONTHS}
    texts = {
        name: ("Time", dates.strftime("%Y-%m-%d_%H:%M:%S").to_numpy("S")) for name, dates in ends.items()
    }
    assert_months(opened(None, texts, dim="Time"))


@pytest.mark.parametrize(
    ("late", "bounds", "methods"),
    [
        (0, np.where(BOUNDS == 59, np.nan, BOUNDS), "time: mean"),
        (0.5, BOUNDS, "time: mean"),
        (0, BOUNDS, "time: mean (comment: sampled as time: point)"),
    ],
)
def test_flawed_bounds_still_date_their_steps(opened, late, bounds, methods):
    time = (EDGES[1:] + late, {"units": UNITS, "bounds": "b"})
    assert_months(opened(time, {"b": (("time", "d2"), bounds)}, {"cell_methods": methods}))


@pytest.mark.parametrize("days", [[365, 730, 1095], [0.25, 0.5, 0.75]])
def test_years_and_hours_that_lost_their_bounds_are_asked_about(opened, days):
    with pytest.raises(ValueError, match='stamps="end"'):
        opened((days, {"units": UNITS, "bounds": "lost"}), attrs=MEAN)


def test_some_files_lost_their_bounds(opened, tmp_path):
    opened((EDGES[1:12], {"units": UNITS}), {"b": (("time", "d2"), BOUNDS[:11])}, variable="v")
    opened((EDGES[12:], {"units": UNITS}))
    with pytest.raises(ValueError, match=r"steps of 1\.nc"):
        dc.open(tmp_path / "*.nc", "v")
    assert_months(dc.open(tmp_path / "*.nc", "v", stamps="end"))


def test_plain_years_have_no_end_stamps(opened):
    with pytest.raises(ValueError, match="plain years"):
        opened(([2001, 2002],), stamps="end")


def test_local_months_that_were_saved_in_utc(opened):
    assert_months(opened((MONTHS.tz_localize("Europe/Berlin").tz_convert(None),)))
    unchanging = (MONTHS.tz_localize("Asia/Tokyo").tz_convert(None),)
    with pytest.raises(ValueError, match="local clock"):
        opened(unchanging)
    assert_months(opened(unchanging, stamps="start"))
    assert_months(opened((STARTS[1:] - pd.Timedelta("1h"),), stamps="end"))
    bounds = {"b": (("time", "d2"), BOUNDS - 1 / 24)}
    assert_months(opened((EDGES[:-1] - 1 / 24, {"units": UNITS, "bounds": "b"}), bounds))


@pytest.mark.parametrize(
    ("lead", "starts"),
    [
        ({"forecastMonth": [1, 3]}, MONTHS - pd.DateOffset(months=2)),
        ({"step": ("step", [1, 3], {"units": "days"})}, MONTHS - pd.Timedelta("3D")),
    ],
)
def test_a_forecast_of_one_lead_time_is_dated_by_when_it_is_valid(tmp_path, lead, starts):
    (key,) = lead
    values = (("forecast_reference_time", key), np.arange(48.0).reshape(24, 2))
    forecast = xr.Dataset({"v": values}, {"forecast_reference_time": starts, **lead}).v
    for k, (kept, sel) in enumerate([(slice(None), {key: 3}), ([1], {}), (1, {})]):
        forecast[:, kept].to_netcdf(tmp_path / f"{k}.nc")
        assert_months(found := dc.open(tmp_path / f"{k}.nc", sel=sel))
    found.to_netcdf(tmp_path / "again.nc")
    assert_months(dc.open(tmp_path / "again.nc"))
    with pytest.raises(ValueError, match="y is a forecast that is dated by its start"):
        dc.align(found, forecast[:, 1])

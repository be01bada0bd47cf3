"""Where the cells of WRF, ICON, POP and NEMO lie, and how large they are. All values are generated."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcopula as dc

MONTHS = pd.date_range("1981-01-01", periods=4, freq="MS")
ROW, COLUMN = np.mgrid[:6, :8].astype(float)
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}


def area_of_a_degree(lat):
    return (np.pi * 6371 / 180) ** 2 * np.cos(np.radians(lat))


def one_flag():
    """At the second step, in row 3 and column 2."""
    flag = np.zeros((len(MONTHS), *ROW.shape))
    flag[1, 3, 2] = 1
    return flag


def wrf(drift=0.0):
    dims, moved = ("Time", "south_north", "west_east"), drift * np.arange(len(MONTHS))[:, None, None]
    coords = {"XLAT": (dims, 40 + ROW + moved, NORTH), "XLONG": (dims, 5 + COLUMN + moved, EAST)}
    return xr.DataArray(one_flag(), coords | {"XTIME": ("Time", MONTHS)}, dims, "T2")


def test_places_that_are_repeated_at_every_step(tmp_path):
    wrf()[:2].to_netcdf(tmp_path / "wrfout_1"), wrf()[2:].to_netcdf(tmp_path / "wrfout_2")
    assert list(dc.open(tmp_path / "wrfout_*", sel={"lat": 43.1, "lon": 7.1})) == [0, 1, 0, 0]
    for flag in (dc.open(tmp_path / "wrfout_*"), wrf()):
        (event,) = dc.events(flag).itertuples()
        assert (event.lat, event.lon, event.start) == (43, 7, MONTHS[1])
        assert event.peak_area == pytest.approx(area_of_a_degree(43), rel=1e-3)


def test_a_moving_nest_is_refused(tmp_path):
    wrf(drift=0.5).to_netcdf(tmp_path / "wrfout")
    with pytest.raises(ValueError, match="changes with time"):
        dc.open(tmp_path / "wrfout")


@pytest.mark.parametrize("units", ["m2", "m^2", "steradian"])
def test_radians_and_cell_measures(units, tmp_path):
    lat, lon = (a.ravel() for a in np.meshgrid(np.arange(-85.0, 90, 10), np.arange(-175.0, 180, 10)))
    places = {"clat": (lat, "latitude"), "clon": (lon, "longitude")}
    coords = {
        k: ("cell", np.radians(v), {"standard_name": n, "units": "radian"}) for k, (v, n) in places.items()
    }
    polar = ("time", "cell"), np.tile(np.abs(lat) > 60, (4, 1)) * 1.0, {"cell_measures": "area: size"}
    variables = {"tas": polar, "size": ("cell", np.cos(np.radians(lat)), {"units": units})}
    xr.Dataset(variables, coords | {"time": MONTHS}).to_netcdf(tmp_path / "icon.nc")
    place = dc.open(tmp_path / "icon.nc", sel={"lat": 46, "lon": 14})
    np.testing.assert_allclose([place.clat, place.clon], [45, 15])
    np.testing.assert_allclose(dc.flagged_area(dc.open(tmp_path / "icon.nc")).high, 1 - np.sin(np.pi / 3))


def test_a_staggered_grid_with_its_own_areas(tmp_path):
    dims = ("nlat", "nlon")
    variables = {"TLONG": (dims, COLUMN, EAST), "TLAT": (dims, ROW, NORTH)}
    variables |= {"ULONG": (dims, COLUMN + 0.5, EAST), "ULAT": (dims, ROW + 0.5, NORTH)}
    variables["TAREA"] = (dims, 1e14 + 1e12 * ROW, {"units": "centimeter^2"})
    for name, grid in {"SST": "T", "UVEL": "U"}.items():
        attrs = {"coordinates": f"{grid}LONG {grid}LAT time", "cell_measures": "area: TAREA", "grid": "gn"}
        variables[name] = (("time", *dims), one_flag(), attrs)
    xr.Dataset(variables, {"time": MONTHS}).to_netcdf(tmp_path / "pop.nc")
    assert dc.open(tmp_path / "pop.nc", "SST", sel={"lat": 2.6, "lon": 1.6}).sum() == 1
    assert dc.open(tmp_path / "pop.nc", "UVEL", sel={"lat": 3.9, "lon": 2.9}).sum() == 1
    (event,) = dc.events(dc.open(tmp_path / "pop.nc", "UVEL")).itertuples()
    assert (event.lat, event.lon, event.peak_area) == pytest.approx((3.5, 2.5, 10_300))


@pytest.mark.parametrize("nowhere", [-1.0, 0.0, np.nan, 1e20])
def test_no_places_over_land(nowhere, tmp_path):
    land = (ROW < 3) & (COLUMN < 3)
    places = {"nav_lat": 40 + ROW, "nav_lon": 20 + COLUMN}
    coords = {name: (("y", "x"), np.where(land, nowhere, place)) for name, place in places.items()}
    flag = xr.DataArray(
        np.where(land, np.nan, one_flag()), coords | {"time": MONTHS}, ("time", "y", "x"), "sst"
    )
    flag.to_netcdf(tmp_path / "nemo.nc")
    for given in (flag, dc.open(tmp_path / "nemo.nc")):
        assert dc.events(given).peak_area.item() == pytest.approx(area_of_a_degree(43), rel=1e-3)
    with pytest.raises(ValueError, match="nothing at"):
        dc.open(tmp_path / "nemo.nc", sel={"lat": 0, "lon": 0})

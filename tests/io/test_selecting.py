import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import dcopula as dc
from dcopula.cli import main
from tests.generated import climate

X, Y = climate(48)
WESTERN = Y.assign_coords(lon=(Y.lon + 180) % 360 - 180).sortby("lon")[:, ::-1].rename(lat="latitude")
STATIONS = X.stack(site=["lat", "lon"]).reset_index("site").assign_coords(site=[f"s{k}" for k in range(24)])
CURVED = xr.DataArray(
    X.values[..., :4],
    {"time": X.time, **{c.name: (("j", "i"), c.values) for c in xr.broadcast(X.lat, X.lon[:4])}},
    ("time", "j", "i"),
    "air",
)
LEVELS = X.expand_dims(plev=np.float32([0.1, 0.7]))


@pytest.fixture
def select(tmp_path):
    def opened(array, **sel):
        array.to_netcdf(tmp_path / "input.nc")
        return dc.open(tmp_path / "input.nc", sel=sel)

    return opened


@pytest.mark.parametrize(
    ("array", "sel", "expected"),
    [
        (X, {"lat": 25.76, "lon": -80.19}, X[:, 2, 5]),
        (X, {"latitude": 0, "lon": 355}, X[:, 1, 0]),
        (WESTERN, {"lat": 25.76, "lon": 279.81}, Y[:, 2, 5]),
        (Y, {"lat": 15, "lon": 30}, Y[:, 2, 1]),
        (WESTERN, {"lat": 15, "lon": 30}, Y[:, 2, 1]),
        (X, {"lon": slice(-70, 70)}, X[..., [0, 1, 5]]),
        (X, {"lon": slice(-180, 180), "lat": slice(0, None)}, X[:, 1:]),
        (WESTERN, {"lon": slice(170, -110), "lat": 0}, Y[:, 1, 3:5]),
        (X, {"lat": [0, 60]}, X[:, [1, 3]]),
        (X[::-1].rename(time="T"), {"time": slice(1992, 1993)}, X[12:36]),
        (X.convert_calendar("noleap"), {"time": slice("1992", None)}, X[12:]),
        (LEVELS, {"level": 0.7}, X),
        (STATIONS, {"lat": 25.76, "lon": -80.19}, X[:, 2, 5]),
        (STATIONS, {"site": "s7"}, X[:, 1, 1]),
        (STATIONS, {"lat": slice(20, 40)}, X[:, 2]),
        (CURVED, {"lat": 25, "lon": -230}, X[:, 2, 2]),
        (CURVED, {"lat": slice(-5, 35), "lon": slice(50, 130)}, X[:, 1:3, 1:3]),
    ],
)
def test_what_is_selected(select, array, sel, expected):
    np.testing.assert_array_equal(select(array, **sel), expected, strict=True)


@pytest.mark.parametrize(
    ("array", "sel", "message"),
    [
        (LEVELS, {"level": 0.6}, "nothing at plev=0.6. Its plev holds: 0.1, 0.7"),
        (X[..., :3], {"lon": -100}, "nothing at lon=-100"),
        (X, {"lat": slice(1, 2)}, "nothing at lat=1:2"),
        (X, {"lat": "north"}, "lat takes a number"),
        (X, {"time": "2020"}, "48 values from 1991-01-01"),
        (CURVED, {"lat": -60, "lon": -90}, "nothing at lat=-60, lon=-90"),
        (CURVED, {"lat": 30}, "one latitude and one longitude"),
    ],
)
def test_what_is_not_there(select, array, sel, message):
    with pytest.raises(ValueError, match=message):
        select(array, **sel)


def test_a_span_that_leaves_out_whole_files(tmp_path):
    for year, part in X.groupby("time.year"):
        part.to_netcdf(tmp_path / f"{year}.nc")
    opened = dc.open(tmp_path / "*.nc", sel={"time": slice("1992-07", "1993"), "lat": 29})
    xr.testing.assert_identical(opened, X[18:36, 2])


@pytest.mark.parametrize("span", ["1992:", "1992-01-01T00:00:1994-12-31T18:00"])
def test_one_place_is_one_command(span, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_netcdf("air.nc")
    WESTERN.rename(time="valid_time").to_netcdf("water.nc")
    command = f"sweep air.nc water.nc --sel lat=25.76 --sel lon=-80.19 --sel time={span} -o out.zarr"
    done = CliRunner().invoke(main, command, catch_exceptions=False)
    assert "X is at   lat=30, lon=300\nY is at   latitude=30, lon=-60\n" in done.stdout
    written = xr.open_zarr("out.zarr", consolidated=False)
    np.testing.assert_allclose(written.theta, dc.sweep(X[12:, 2, 5], Y[12:, 2, 5]).theta, rtol=1e-6)

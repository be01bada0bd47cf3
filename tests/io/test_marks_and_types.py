"""The option `missing`, and files with odd types, places or contents. All values are generated."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcopula as dc
from dcopula._numerics.usual_marks import undeclared_marks

NAN = np.nan
PACKED = {"scale_factor": 0.01, "add_offset": 273.15}


@pytest.mark.parametrize(
    ("stored", "attrs", "missing", "expected"),
    [
        (np.int16([-999, -32768, 0]), PACKED, [-999, -32768], [263.16, NAN, 273.15]),
        (np.int16([-9999, 5]), {"scale_factor": 0.1}, -999.9, [NAN, 0.5]),
        (np.float32([-999, -999.25]), {"scale_factor": 1.0}, -999, [NAN, -999.25]),
        (np.int8([0, -15, -1]), {"_Unsigned": "true"}, [-9999, 1e20, 255], [0, 241, NAN]),
        (np.int8([-15, -1]), {"_Unsigned": "true", "missing_value": [-9999, -1]}, None, [241, NAN]),
        (np.float32([-99.9, 1e20, 1]).astype(float), {}, [-99.9, 1e20], [NAN, NAN, 1]),
    ],
)
def test_only_what_is_marked_is_missing(tmp_path, stored, attrs, missing, expected):
    xr.DataArray(stored, name="v", attrs=attrs).to_netcdf(tmp_path / "a.nc")
    np.testing.assert_allclose(dc.open(tmp_path / "a.nc", missing=missing), expected)


@pytest.mark.parametrize(
    "mark", [-99.9000015258789, -3.4028234663852886e38, -9.99e33, 32767, -8888, 999, 99.99]
)
def test_the_advice_on_a_mark_works(tmp_path, mark):
    path = tmp_path / "a.csv"
    path.write_text(f"date,v\n2000-01-01,1.5\n2000-01-02,{mark}\n2000-01-03,2.5\n")
    with pytest.raises(ValueError, match="--missing") as error:
        dc.open(path)
    advised = float(str(error.value).split("missing=")[1].split()[0])
    np.testing.assert_array_equal(dc.open(path, missing=advised), [1.5, NAN, 2.5])


def test_rain_counts_and_heat_contents_are_no_marks():
    series = np.array(
        [[0, 3, 20, 99.99], [0, 9, 150, 999], [1e21, 2e21, 3e21, 9e22], [-3e21, 5e18, 4e21, 2e22]]
    )
    assert np.isnan(undeclared_marks(series)).all()


def test_float16_that_was_added_to_netcdf(tmp_path):
    xr.DataArray([1.0], name="v").to_netcdf(tmp_path / "a.nc")
    with h5py.File(tmp_path / "a.nc", "a") as file:
        file["half"] = np.float16([1, 2])
    assert list(dc.open(tmp_path / "a.nc", "half").values) == [1, 2]


def test_places_that_jitter_and_those_of_mpas(tmp_path):
    dims, time = ("time", "cell"), {"time": pd.date_range("2000", periods=2)}
    jittering = {"lat": (dims, [[30, 60], [30.0001, 60]]), "lon": (dims, [[0, 9], [0.0001, 9]])}
    mpas = {"latCell": ("cell", np.radians([30, 60])), "lonCell": ("cell", np.radians([0, 9]))}
    for k, places in enumerate([jittering, mpas]):
        xr.Dataset({"v": (dims, [[1.0, 2]] * 2), **places}, time).to_netcdf(tmp_path / f"{k}.nc")
        assert list(dc.open(tmp_path / f"{k}.nc", sel={"lat": 59, "lon": 8}).values) == [2, 2]


@pytest.mark.parametrize(("name", "text"), [("a.nc", ""), ("a.grib", "<html>Please log in</html>")])
def test_a_failed_download_is_no_table(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(OSError, match="download has failed"):
        dc.open(tmp_path / name)

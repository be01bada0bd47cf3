"""Which stored numbers are missing, and files that take care to open. All values are generated."""

import functools
import http.server
import os
import threading

import fsspec
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

import dcopula as dc
from tests.generated import climate

X = climate(36)[0]
NAN = np.nan


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("dtype", "fill", "attrs", "expected"),
    [
        ("f4", 0, {}, [0, 2, 0, 0]),
        ("i2", 0, {}, [0, 2, 0, 0]),
        ("f4", 0, {"_FillValue": 0.0}, [NAN, 2, NAN, NAN]),
        ("i2", 0, {"missing_value": 0}, [NAN, 2, NAN, NAN]),
        ("f4", -9999, {}, [0, 2, NAN, NAN]),
        ("u1", 255, {}, [0, 2, NAN, NAN]),
        ("f8", 1e20, {"_FillValue": 2}, [0, NAN, NAN, NAN]),
    ],
)
def test_zarrs_fill_value(version, dtype, fill, attrs, expected, tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=version)

    def create(name, attrs, **keywords):
        named = {"_ARRAY_DIMENSIONS": ["time"]} if version == 2 else {}
        keywords |= {"dimension_names": ["time"]} if version == 3 else {}
        return group.create_array(name, shape=4, chunks=2, attributes=attrs | named, **keywords)

    create("time", {"units": "days since 2000-01-01"}, dtype="i8", fill_value=0)[:] = np.arange(4)
    create("v", attrs, dtype=dtype, fill_value=fill)[:2] = [0, 2]
    np.testing.assert_array_equal(dc.open(tmp_path / "a.zarr"), expected)


@pytest.mark.parametrize("version", [2, 3])
def test_a_fill_value_as_xarray_writes_it(version, tmp_path):
    given = X.where(X.mean() < X)
    encoding = {"air": {"_FillValue": -5.5}}
    given.to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=False, encoding=encoding)
    xr.testing.assert_equal(dc.open(tmp_path / "a.zarr"), given)


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "u4", "i8", "f4"])
def test_what_was_never_written(dtype, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("step", 3)
        file.createVariable("v", dtype, ("step",))[:2] = [0, 7]
    np.testing.assert_array_equal(dc.open(tmp_path / "a.nc"), [0, 7, NAN])


@pytest.mark.parametrize(
    ("dtype", "attrs", "stored", "expected"),
    [
        ("u1", {}, [0, 255], [0, 255]),
        ("i2", {"_Unsigned": "true"}, [-32767, -2], [32769, 65534]),
        ("i1", {"_Unsigned": "true", "missing_value": np.int16(255)}, [-56, -1], [200, NAN]),
        ("i1", {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [-56, -2], [200, NAN]),
    ],
)
def test_unsigned_integers(dtype, attrs, stored, expected, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("step", 2)
        variable = file.createVariable("v", dtype, ("step",))
        variable[:] = stored
        variable.setncatts(attrs)
    np.testing.assert_array_equal(dc.open(tmp_path / "a.nc"), expected)


@pytest.mark.parametrize("encoding", [{}, {"dtype": "i2", "scale_factor": 0.1, "_FillValue": 32767}])
def test_the_option_missing(encoding, tmp_path):
    xr.DataArray(np.float32([1, -99.9, -999]), name="v").to_netcdf(
        tmp_path / "a.nc", encoding={"v": encoding}
    )
    np.testing.assert_allclose(dc.open(tmp_path / "a.nc", missing=-99.9), [1, NAN, -999])
    np.testing.assert_allclose(dc.open(tmp_path / "a.nc", missing=[-99.9, -999]), [1, NAN, NAN])


def netcdf3(path, form, unlimited):
    given = X.to_dataset().assign(count=("time", np.arange(36, dtype="i2")), height=2.0)
    given = given.assign_attrs(history="merged " * 300)
    given.to_netcdf(path, format=form, engine="netcdf4", unlimited_dims=["time"] * unlimited)
    return path


FORMS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


@pytest.mark.parametrize("unlimited", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_netcdf_3_whole_remote_and_cut_short(form, unlimited, tmp_path):
    path = netcdf3(tmp_path / "a.nc", form, unlimited)
    fsspec.filesystem("memory").pipe("/remote/a.nc", path.read_bytes())
    for place in (path, "memory://remote/a.nc"):
        xr.testing.assert_identical(dc.open(place, "air"), X)
        xr.testing.assert_identical(dc.open(place, "air", sel={"lat": 30, "time": "1992"}), X[12:24, 2])
        assert list(dc.open(place, "count")) == list(range(36))
    for size in (path.stat().st_size - 4, 100):
        os.truncate(path, size)
        with pytest.raises(OSError, match="cut short"):
            dc.open(path, "air")


@pytest.mark.parametrize("user_block", [None, 512, 4096])
def test_hdf5_in_half_precision_and_after_a_user_block(user_block, tmp_path):
    values = np.random.default_rng(0).normal(size=(4, 4, 4)).astype("f2")
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=user_block) as file:
        file["delta"] = values
    np.testing.assert_array_equal(dc.open(tmp_path / "a.mat"), values)


def test_a_glob_passes_over_hidden_files(tmp_path):
    folder = tmp_path / ".cache"
    folder.mkdir()
    X.to_netcdf(folder / "a.nc")
    (folder / "._a.nc").write_bytes(b"\0\5\x16\7" + bytes(4092))
    xr.testing.assert_identical(dc.open(folder / "*.nc"), X)


@pytest.fixture
def served(tmp_path):
    class Files(http.server.SimpleHTTPRequestHandler):
        def list_directory(self, path):
            self.send_error(404)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Files, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_zarr_on_a_server_that_lists_nothing(version, served, tmp_path):
    X.to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=True)
    xr.testing.assert_identical(dc.open(f"{served}/a.zarr"), X)
    X.to_zarr(tmp_path / "b.zarr", zarr_format=version, consolidated=False)
    with pytest.raises(OSError, match="must be consolidated"):
        dc.open(f"{served}/b.zarr")

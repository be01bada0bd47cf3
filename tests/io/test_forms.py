"""One clean pair, rewritten as users have it, gives the same sweep."""

import pickle
import shutil

import netCDF4
import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate

STEPS = 60
# In 64ths, so that every form holds the values exactly.
X, Y = ((array * 64).round() / 64 for array in climate(STEPS))
X[7, 1, 2] = Y[20:23, 0, 0] = Y[40, 3, 5] = np.nan
SHUFFLED = np.random.default_rng(0).permutation(STEPS)
GRID = ("time", "lat", "lon")


def netcdf(change=lambda array: array, **keywords):
    def write(array, path):
        change(array).to_netcdf(path, **keywords)
        return path

    return write


def zarr(shards=None, **keywords):
    def write(array, path):
        layout = {"chunks": (7, 2, 3)} | ({"shards": shards} if shards else {})
        array.to_dataset().to_zarr(path, encoding={array.name: layout}, **{"consolidated": False} | keywords)
        return path

    return write


def zipped(with_folder, version):
    def write(array, path):
        zarr(zarr_format=version)(array, path)
        return shutil.make_archive(path, "zip", *((path.parent, path.name) if with_folder else (path,)))

    return write


def files(pieces, as_list=False, write_one=None):
    def write(array, path):
        path.mkdir()
        paths = [
            (write_one or netcdf())(piece, path / f"{99 - k}.nc") for k, piece in enumerate(pieces(array))
        ]
        return paths if as_list else path / "*.nc"

    return write


def years(array):
    return [year for _, year in array.groupby("time.year")]


def stored(encode, dtype, fill=None, form="NETCDF4", **attrs):
    """The numbers and attributes go into the file as they are."""

    def write(array, path):
        array.coords.to_dataset().to_netcdf(path, format=form)
        with netCDF4.Dataset(path, "a") as file:
            endian = "big" if dtype.startswith(">") else "native"
            variable = file.createVariable(array.name, dtype, GRID, fill_value=fill, endian=endian)
            variable.set_auto_maskandscale(False)
            variable.setncatts(attrs)
            variable[:] = encode(array.values).astype(dtype)
        return path

    return write


def marked(*marks, scale=1, offset=0):
    """The missing values take the marks in turn."""

    def encode(values):
        values = (values.astype(float) - offset) * scale
        values[np.isnan(values)] = np.resize(marks, np.isnan(values).sum())
        return values

    return encode


def timed(numbers, units, name="time", **attrs):
    return lambda array: array.assign_coords(time=("time", numbers, {"units": units, **attrs})).rename(
        time=name
    )


def with_bounds(array):
    dataset = timed(
        np.arange(1, STEPS + 1) * 30, "days since 1991-01-01", calendar="360_day", bounds="edges"
    )(array).to_dataset()
    dataset["edges"] = (("time", "end"), dataset.time.values[:, None] - [30, 0])
    dataset["lat_bnds"] = (("lat", "end"), dataset.lat.values[:, None] + [-15, 15])
    dataset["crs"], dataset["areas"] = ("one", [0]), (GRID[1:], np.ones(array.shape[1:]))
    dataset[array.name].attrs |= {"grid_mapping": "crs", "cell_measures": "area: areas volume: elsewhere"}
    return dataset


def curvilinear(array):
    lat, lon = xr.broadcast(array.lat, array.lon)
    dims = (f"row_{array.name}", f"column_{array.name}")
    coords = {"time": array.time, "nav_lat": (dims, lat.values), "nav_lon": (dims, lon.values)}
    return xr.DataArray(array.values, coords, ("time", *dims), array.name)


def stations(array):
    listed = array.stack(site=GRID[1:]).reset_index("site").T
    listed = listed.assign_coords(label=("site", np.array([f"site {k}" for k in range(24)], "S")))
    return listed[::-1] if array.name == "water" else listed


def grib(array, path, leads=(0,)):
    eccodes = pytest.importorskip("eccodes")
    message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
    keys = {"Ni": 6, "Nj": 4, "iDirectionIncrementInDegrees": 60, "jDirectionIncrementInDegrees": 30}
    keys |= {"latitudeOfFirstGridPointInDegrees": 60, "latitudeOfLastGridPointInDegrees": -30}
    keys |= {"longitudeOfFirstGridPointInDegrees": 0, "longitudeOfLastGridPointInDegrees": 300}
    with path.open("wb") as file:
        for lead in leads:
            for step in array:
                start = step.time - np.timedelta64(lead, "h")
                when = {
                    "dataDate": int(start.dt.strftime("%Y%m%d").item()),
                    "dataTime": 0,
                    "forecastTime": lead,
                }
                for key, value in (keys | when | {"bitmapPresent": 1, "bitsPerValue": 24}).items():
                    eccodes.codes_set(message, key, value)
                eccodes.codes_set_values(message, step.fillna(9999).values[::-1].ravel().astype(float))
                eccodes.codes_write(message, file)
    eccodes.codes_release(message)
    return path


PACKED = {"scale_factor": np.float32(1 / 64), "add_offset": np.float32(100)}
MONTHS = np.arange(STEPS)
DIGITS = (1991 + MONTHS // 12) * 10_000 + (MONTHS % 12 + 1) * 100 + 15.5
FORMS = {
    "NetCDF-3": netcdf(format="NETCDF3_CLASSIC"),
    "NetCDF-4": netcdf(),
    "Zarr 2, consolidated": zarr(zarr_format=2, consolidated=True),
    "Zarr 3, sharded": zarr(shards=(14, 4, 6)),
    "zipped Zarr 2": zipped(False, 2),
    "zipped folder of Zarr 3": zipped(True, 3),
    "GRIB": grib,
    "glob of years": files(years),
    "list of years": files(years, as_list=True),
    "interleaved files": files(lambda array: [array[1::2], array[::2, ::-1].T]),
    "files of one step": files(list, write_one=netcdf(format="NETCDF3_CLASSIC")),
    "unsorted steps": netcdf(lambda array: array[SHUFFLED]),
    "valid_time": netcdf(lambda array: array.rename(time="valid_time")),
    "time beside its dimension": netcdf(lambda array: array.rename(time="t").swap_dims(t="record")),
    "noleap": netcdf(lambda array: array.convert_calendar("noleap")),
    "julian": netcdf(lambda array: array.convert_calendar("julian")),
    "months since": netcdf(timed(MONTHS, "months since 1991-01-31", "TIME")),
    "mid-months since": netcdf(
        timed(np.float32(MONTHS + 372.5), "months since 1960-01-01", "T", calendar="360")
    ),
    "years since": netcdf(timed(np.float32(MONTHS / 12), "Years since 1991-1-1")),
    "hours since the year 1": netcdf(timed(17_444_400 + 730.5 * MONTHS, "hours since 1-1-1 00:00:0.0")),
    "dates as digits": netcdf(timed(DIGITS, "day as %Y%m%d.%f")),
    "bounds and a grid mapping": netcdf(with_bounds),
    "packed": stored(marked(-32767, scale=64, offset=100), "i2", -32767, **PACKED),
    "unsigned": stored(
        lambda values: marked(65535, scale=128)(values).astype("u2").view("i2"),
        "i2",
        -1,
        "NETCDF3_CLASSIC",
        scale_factor=1 / 128,
        _Unsigned="true",
    ),
    "integers": stored(marked(-1, scale=64), "i4", -1),
    "big-endian": stored(marked(np.nan), ">f4"),
    "two marks": stored(marked(-999, 1e20), "f4", 1e20, missing_value=np.float32(-999)),
    "a float64 mark": stored(marked(1e20), "f4", missing_value=1e20),
    "a mark as text": stored(marked(-99.9), "f4", missing_value="-99.9"),
    "never written": stored(marked(netCDF4.default_fillvals["f4"]), "f4"),
    "valid range": stored(marked(-5, 500), "f4", valid_range=np.float32([0, 400])),
    "packed valid range": stored(
        marked(32000, scale=64, offset=100), "i2", valid_max=np.int16(20000), **PACKED
    ),
    "unpacked valid range": stored(
        marked(32000, scale=64, offset=100), "i2", valid_range=np.float32([0, 400]), **PACKED
    ),
    "heights of length 1": netcdf(lambda array: array.expand_dims(height=[len(array.name)], axis=1)),
    "time last": netcdf(lambda array: array.transpose("lat", "lon", "time")),
}
#: These change the grid, which the result takes from x.
FORMS_OF_Y = {
    "other names": netcdf(lambda array: array.rename(lat="latitude", lon="X").T),
    "a stale range of longitudes": netcdf(
        lambda array: array.assign_coords(lon=array.lon.assign_attrs(valid_range=[-180.0, 180.0]))
    ),
    "southward": netcdf(lambda array: array[:, ::-1]),
    "±180": netcdf(lambda array: array.assign_coords(lon=(array.lon + 180) % 360 - 180).sortby("lon")),
    "a level": netcdf(lambda array: array.expand_dims(level=[850])),
}
FORMS_OF_BOTH = {"curvilinear": netcdf(curvilinear), "stations": netcdf(stations, format="NETCDF3_CLASSIC")}


@pytest.fixture(scope="module")
def clean():
    return dc.sweep(X, Y)


def assert_same(result, clean, in_time="time"):
    result = result.compute()
    assert (result.attrs["by"], result.attrs["common_span"]) == ("month", "1991-01 to 1995-12")
    np.testing.assert_array_equal(result.n.values.ravel(), clean.n.values.ravel())
    np.testing.assert_allclose(result.theta.values.ravel(), clean.theta.values.ravel(), rtol=1e-6)
    np.testing.assert_array_equal(
        result.flag.transpose(in_time, ...).values.ravel(), clean.flag.values.ravel()
    )


@pytest.mark.parametrize("form", [*FORMS, *FORMS_OF_Y])
def test_one_input_in_any_form(form, clean, tmp_path):
    y = dc.open((FORMS | FORMS_OF_Y)[form](Y, tmp_path / "water.dat"))
    assert y.chunks is not None
    assert_same(dc.sweep(X, pickle.loads(pickle.dumps(y))), clean)


@pytest.mark.parametrize("form", [*FORMS_OF_BOTH, "unsorted steps", "heights of length 1", "packed"])
def test_both_inputs(form, clean, tmp_path):
    x, y = (dc.open((FORMS | FORMS_OF_BOTH)[form](array, tmp_path / array.name)) for array in (X, Y))
    assert_same(dc.sweep(x, y), clean)


def test_repeated_steps_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"repeated in air\.nc: 1991-02, 1991-04\. Keep one"):
        dc.open(netcdf()(X[[0, 1, 2, 3, 1, 3]], tmp_path / "air.nc"))
    late = X[11:24].assign_coords(time=X.time[11:24] + np.timedelta64(14, "D"))
    with pytest.raises(ValueError, match=r"repeated in 99\.nc and 98\.nc: 1991-12\."):
        dc.open(files(lambda array: [array[:12], late])(X, tmp_path / "years"))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (X[12:].convert_calendar("noleap"), "different calendars"),
        (X[12:].assign_coords(level=500), "is at level=500 and 99.nc at 850"),
        (X[12:].assign_attrs(units="degC"), "differ in variable, units or dimensions"),
    ],
)
def test_files_that_do_not_belong_together(second, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        dc.open(files(lambda array: [array[:12].assign_coords(level=850), second])(X, tmp_path / "years"))


def test_files_on_either_side_of_numpys_last_date(tmp_path):
    pieces = [timed(np.arange(12) + 12 * k, "months since 2261-01-01")(X[:12]) for k in range(3)]
    opened = dc.open(files(lambda _: pieces)(X, tmp_path / "years"))
    np.testing.assert_array_equal(opened.time.dt.year, np.repeat([2261, 2262, 2263], 12))


def test_a_netcdf3_file_cut_short(tmp_path):
    path = stored(marked(np.nan), "f4", form="NETCDF3_CLASSIC")(X, tmp_path / "air.nc")
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(OSError, match="cut short"):
        dc.open(path)


def test_time_units_that_give_no_dates(tmp_path):
    with pytest.raises(ValueError, match=r'In air\.nc, time has the units "days since the start"'):
        dc.open(netcdf(timed(MONTHS, "days since the start"))(X, tmp_path / "air.nc"))


def test_a_variable_of_grib_by_name(tmp_path):
    path = grib(X[:3], tmp_path / "air.grib")
    np.testing.assert_array_equal(dc.open(path, "t", sel={"lat": 0}), X[:3, 1])
    with pytest.raises(ValueError, match=r'No variable "tas" in air\.grib\. It has: t\.'):
        dc.open(path, "tas")


def test_grib_with_two_forecasts_of_one_time(tmp_path):
    with pytest.raises(OSError, match="Choose a lead time"):
        dc.open(grib(X[:3], tmp_path / "air.grib", leads=(0, 24)))
    assert [path.name for path in tmp_path.iterdir()] == ["air.grib"]


@pytest.mark.parametrize("form", ["npy", "fortran", "hdf5", "group"])
def test_fields_without_labels(form, tmp_path):
    values, path = np.random.default_rng(0).normal(size=(32, 32, 32)).astype(">f4"), tmp_path / "delta"
    if form in ("npy", "fortran"):
        with path.open("wb") as file:
            np.save(file, np.asfortranarray(values) if form == "fortran" else values)
    else:
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.create_dataset(
                "fields/delta" if form == "group" else "delta", data=values, chunks=(8, 32, 5)
            )
    opened = dc.open(path, box_size=64)
    assert (opened.dims, opened.dtype, opened.z[1]) == (("x", "y", "z"), np.float32, 2)
    assert len(pickle.dumps(opened)) < values.nbytes / 4
    np.testing.assert_array_equal(opened, values)
    np.testing.assert_array_equal(dc.open(path, sel={"x": slice(3, 5), "z": 7}), values[3:6, :, 7])

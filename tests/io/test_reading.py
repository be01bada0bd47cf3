import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate, field


@pytest.fixture
def both(tmp_path):
    x, y = climate(48)
    xr.merge([x, y]).to_netcdf(tmp_path / "both.nc")
    return tmp_path / "both.nc"


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4", "zarr2", "zarr3"])
def test_formats(form, tmp_path):
    x = climate(48)[0]
    if form.startswith("zarr"):
        x.chunk(time=1).to_dataset().to_zarr(tmp_path / "air", zarr_format=int(form[-1]), consolidated=False)
    else:
        x.to_netcdf(tmp_path / "air", format=form)
    opened = dc.open(tmp_path / "air")
    assert opened.chunks is not None
    xr.testing.assert_identical(opened, x)


def test_many_files_in_any_order(tmp_path):
    x = climate(48)[0]
    for name, year in zip("cadb", range(1991, 1995), strict=True):
        x.sel(time=str(year)).to_netcdf(tmp_path / f"air_{name}.nc")
    xr.testing.assert_identical(dc.open(tmp_path / "air_*.nc"), x)
    climate(60)[0][48:, :2].to_netcdf(tmp_path / "air_e.nc")
    with pytest.raises(ValueError, match=r"air_a\.nc has 4 values .* air_e\.nc has 2 values"):
        dc.open(sorted(tmp_path.iterdir()))


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_a_stamp_on_the_end_of_its_bounds_moves_to_their_middle(calendar, tmp_path):
    x = climate(25, calendar=calendar)[0]
    late = x[:-1].assign_coords(time=x.time[1:].values).to_dataset()
    late["time_bounds"] = (("time", "end"), np.column_stack([x.time[:-1], x.time[1:]]))
    late.time.attrs["bounds"], late.time.encoding["units"] = "time_bounds", "days since 1990-01-01"
    late.to_netcdf(tmp_path / "late.nc")
    opened = dc.open(tmp_path / "late.nc")
    np.testing.assert_array_equal(opened.time.dt.month, x.time[:-1].dt.month)
    assert dc.spearman(opened, x).min() == 1


def test_selection(both):
    x = climate(48)[0]
    xr.testing.assert_identical(
        dc.open(both, "air", sel={"lat": 30, "time": "1992"}), x.sel(lat=30, time="1992")
    )
    xr.testing.assert_identical(dc.open(both, "air", sel={"lat": slice(40, -5)}), x[:, 1:3])
    xr.testing.assert_identical(
        dc.open(both, "air", sel={"lat": 0, "lon": 60, "time": x.time[0]}), x[0, 1, 1]
    )


def test_box_size_sets_the_coordinates(tmp_path):
    field((8, 8, 8)).drop_vars(list("xyz")).to_netcdf(tmp_path / "box.nc")
    np.testing.assert_allclose(dc.open(tmp_path / "box.nc", box_size=420).z, np.arange(8) * 52.5)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "both.nc has 2 variables: air, water. Choose one"),
        ({"variable": "tas"}, 'No variable "tas" in both.nc. It has: air, water.'),
        ({"variable": "air", "sel": {"level": 1000}}, "air has the dimensions time, lat, lon"),
        ({"variable": "air", "sel": {"lat": 91}}, "nothing at lat=91. Its lat holds: -30.0, 0.0, 30.0, 60.0"),
        ({"variable": "air", "box_size": -1}, "box_size must be a number above 0"),
    ],
)
def test_bad_calls(both, keywords, message):
    with pytest.raises(ValueError, match=message):
        dc.open(both, **keywords)


def test_what_is_no_data(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"No file or store at .*absent\.nc"):
        dc.open(tmp_path / "absent.nc")
    (tmp_path / "notes.txt").write_text("no data here")
    with pytest.raises(ValueError, match=r"notes\.txt has no row with"):
        dc.open(tmp_path / "notes.txt")
    (tmp_path / "picture").write_bytes(bytes(range(256)))
    for path in (tmp_path / "picture", tmp_path):
        with pytest.raises(OSError, match="as a whole Zarr store or NetCDF"):
            dc.open(path)

import io
import sys

import cartopy
import numpy as np
import pytest
import shapefile
import xarray as xr
from cartopy import crs
from cartopy.mpl.feature_artist import FeatureArtist
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import dcopula as dc
from dcopula.plot.maps import coastlines
from tests.generated import climate


@pytest.fixture(scope="module")
def result():
    return dc.sweep(*climate())


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    monkeypatch.setattr("cartopy.io.Downloader.acquire_resource", lambda *_: pytest.fail("a download"))


@pytest.fixture
def _florida(tmp_path, monkeypatch):
    with shapefile.Writer(tmp_path / "shapefiles/natural_earth/physical/ne_110m_coastline") as shapes:
        shapes.field("name")
        shapes.line([[[-80.2, 25.8], [-80.0, 27.0]]])
        shapes.record("Florida")
    monkeypatch.setitem(cartopy.config, "pre_existing_data_dir", tmp_path)
    monkeypatch.setattr(coastlines, "_shores", coastlines._shores.__wrapped__)


def grid(values, name="value"):
    values = np.asarray(values, float)
    coords = {"lat": 40 + 5.0 * np.arange(len(values)), "lon": 5.0 * np.arange(values.shape[1])}
    return xr.DataArray(values, coords, name=name)


def colour_at(ax, lon, lat):
    """The pixel at that place, once the figure is rendered."""
    file, figure = io.BytesIO(), ax.figure
    figure.savefig(file, format="raw", dpi=figure.dpi)
    pixels = np.frombuffer(file.getvalue(), np.uint8).reshape(int(figure.bbox.height), -1, 4)
    x, y = ax.transData.transform(ax.projection.transform_point(lon, lat, crs.PlateCarree()))
    return pixels[-1 - int(y), int(x)] / 255


def test_a_new_figure_is_made_without_ax(result):
    pyplot.close("all")
    assert dc.plot.map(result).figure is pyplot.gcf()
    pyplot.close("all")


def test_a_map_puts_each_value_in_its_place_and_centres_zero(result, ax):
    shuffled = result.isel(lat=[2, 0, 3, 1]).transpose("lon", ...).chunk(lon=2)
    assert dc.plot.map(shuffled, "theta", ax=ax) is ax
    mesh = ax.collections[0]
    np.testing.assert_array_equal(mesh.get_array(), result.theta)
    assert mesh.get_clim() == (result.theta.min(), -result.theta.min())
    assert ax.get_xlim() == (-30, 330)


def test_a_region_across_the_seam_is_drawn_in_one_piece(result, ax):
    dc.plot.map(result.assign_coords(lon=[0, 10, 20, 330, 340, 350]), "n_low", ax=ax)
    assert ax.get_xlim() == (-35, 25)
    np.testing.assert_array_equal(ax.collections[0].get_array(), result.n_low.roll(lon=3))


def test_families_are_named_and_no_fit_is_missing(result, ax):
    family = result.family.copy()
    family[0, 0] = -1
    dc.plot.map(family, ax=ax)
    mesh = ax.collections[0]
    assert mesh.get_array().mask.sum() == 1
    assert mesh.colorbar.ax.get_yticklabels()[int(mesh.get_array()[1, 1])].get_text() == "frank"


def test_stations_and_curvilinear_grids(result, ax):
    rho = result.spearman
    dc.plot.map(rho.stack(station=["lat", "lon"]).reset_index("station"), coastlines=False, ax=ax)
    assert ax.collections[0].get_offsets()[1].tolist() == [60, -30]
    lat, lon = (each.values for each in xr.broadcast(rho.lat, rho.lon / 10 + rho.lat / 20))
    lon = lon if lon.shape == rho.shape else lon.T
    rotated = xr.DataArray(rho.values, {"lat": (("j", "i"), lat), "lon": (("j", "i"), lon)}, ("j", "i"))
    dc.plot.map(rotated, coastlines=False, ax=ax)
    corners = ax.collections[1].get_coordinates()
    np.testing.assert_allclose((corners[1:, 1:] + corners[:-1, :-1])[..., 0] / 2, lon, atol=1e-9)


@pytest.mark.usefixtures("_florida")
def test_coastlines_follow_the_grid_s_longitudes(result, ax):
    dc.plot.map(result, ax=ax)
    (shores,) = (each for each in ax.collections if isinstance(each, LineCollection))
    points = np.concatenate([path.vertices for path in shores.get_paths()])
    assert np.nanmin(np.hypot(*(points - [279.8, 25.8]).T)) < 1.5  # Miami


def test_without_the_extra_there_are_no_coastlines(result, ax, monkeypatch):
    monkeypatch.setitem(sys.modules, "cartopy", None)
    monkeypatch.setattr(coastlines, "_shores", coastlines._shores.__wrapped__)
    assert len(dc.plot.map(result, ax=ax).collections) == 1


@pytest.mark.usefixtures("_florida")
@pytest.mark.parametrize(
    "projection", [crs.Robinson(180), crs.LambertConformal(5, 45)], ids=["world", "cone"]
)
def test_a_cell_lies_at_its_place_on_cartopy_s_axes(projection):
    ax = Figure(dpi=30).subplots(subplot_kw={"projection": projection})
    array = grid(np.arange(60).reshape(3, 20)).assign_coords(lon=20.0 + 5 * np.arange(20))
    mesh = dc.plot.map(array, ax=ax, add_colorbar=False).collections[0]
    np.testing.assert_allclose(colour_at(ax, 55, 45), mesh.to_rgba(27.0), atol=0.01)
    assert any(isinstance(each, FeatureArtist) for each in ax.get_children())


def test_a_grid_around_the_pole_is_a_mesh_on_a_projection():
    x, y = np.meshgrid(*[np.linspace(-3, 3, 4)] * 2)
    places = {"lat": (("j", "i"), 90 - 5 * np.hypot(x, y)), "lon": (("j", "i"), np.degrees(np.arctan2(y, x)))}
    array = xr.DataArray(np.arange(16.0).reshape(4, 4), places, ("j", "i"))
    ax = Figure(dpi=30).subplots(subplot_kw={"projection": crs.NorthPolarStereo()})
    mesh = dc.plot.map(array, ax=ax, add_colorbar=False).collections[0]
    cell = array[1, 1]
    np.testing.assert_allclose(colour_at(ax, float(cell.lon), float(cell.lat)), mesh.to_rgba(5.0), atol=0.01)


def test_an_extent_that_was_set_stays(result):
    ax = Figure().subplots(subplot_kw={"projection": crs.PlateCarree()})
    ax.set_extent([0, 40, 10, 50], crs.PlateCarree())
    np.testing.assert_allclose(dc.plot.map(result, ax=ax).get_extent(), [0, 40, 10, 50], atol=1)


def test_panels_share_one_scale_and_have_plain_titles():
    array = xr.concat([grid([[1, 2], [3, 4]]), grid([[1, 2], [3, -8]])], "case")
    panels = dc.plot.map(array.assign_coords(case=["a", "$b$"]), col="case", projection=crs.PlateCarree())
    assert [ax.get_title() for ax in panels.axs.flat] == ["case = a", r"case = \$b\$"]
    assert [ax.collections[0].get_clim() for ax in panels.axs.flat] == [(-8, 8)] * 2
    assert panels.axs[0, 1].collections[0].get_array()[1, 1] == -8


def test_dots_lie_in_the_cells_that_are_marked(ax):
    array = grid([[1, 2, 3], [4, 5, 6]])
    result = xr.Dataset({"value": array, "marked": (array % 3 == 0).T}).isel(lat=[1, 0])
    dots = dc.plot.map(result, "value", stipple="marked", coastlines=False, ax=ax).collections[1]
    assert dots.get_offsets().tolist() == [[10, 40], [10, 45]]


def test_stations_have_their_names_and_a_missing_one_shows(ax):
    places = {"lat": ("site", [49.0, 68.0]), "lon": ("site", [-123.0, -115.0]), "site": ["Van$1$", "Kug"]}
    points = dc.plot.map(xr.DataArray([1.0, np.nan], places, "site"), ax=ax).collections[0]
    assert [(text.get_text(), text.xy) for text in ax.texts] == [
        (r"Van\$1\$", (-123, 49)),
        ("Kug", (-115, 68)),
    ]
    assert not np.ma.is_masked(points.get_offsets())


def test_xarray_s_keywords(ax):
    array = grid(np.append(np.arange(99.0), 1e6).reshape(10, 10))
    robust = dc.plot.map(array, robust=True, coastlines=False, ax=ax).collections[0]
    np.testing.assert_allclose(robust.get_clim(), np.percentile(array, [2, 98]))
    assert robust.colorbar.extend == "both"
    stepped = dc.plot.map(array, levels=[0, 10, 50], add_colorbar=False, coastlines=False, ax=ax).collections[
        1
    ]
    assert stepped.colorbar is None
    assert stepped.to_rgba(11.0) == stepped.to_rgba(49.0) != stepped.to_rgba(51.0)


def test_colours_fit_values_far_from_zero(ax):
    assert dc.plot.map(grid([[280, 290], [285, 300]]), ax=ax).collections[0].get_clim() == (280, 300)


@pytest.mark.parametrize("name", ["family", "rotation"])
def test_theta_that_does_not_compare_gives_way_to_tau(result, ax, name):
    mixed = result.copy(deep=True)
    mixed[name][0, 0] += 1
    mesh = dc.plot.map(mixed, "theta", ax=ax).collections[0]
    np.testing.assert_array_equal(mesh.get_array(), result.tau)
    assert "τ" in mesh.colorbar.ax.get_ylabel()


def test_an_infinite_return_period_is_beyond_the_scale_and_not_missing(ax):
    mesh = dc.plot.map(grid([[1, 10], [100, np.inf], [np.nan, 1]], "return_period"), ax=ax).collections[0]
    assert isinstance(mesh.norm, LogNorm)
    assert mesh.get_clim() == (1, 100)
    assert mesh.get_array().mask.ravel().nonzero()[0].tolist() == [4]
    assert mesh.get_array()[1, 1] > 100
    assert mesh.colorbar.extend == "max"
    assert "∞" in mesh.colorbar.ax.get_ylabel()


@pytest.mark.parametrize("name", ["lmf", "ratio", "lmf_low"])
def test_factors_are_centred_on_one(ax, name):
    mesh = dc.plot.map(grid([[0, 0.5], [1, 4]], name), ax=ax).collections[0]
    np.testing.assert_allclose(mesh.norm([0.5, 1, 4]), [0.25, 0.5, 1])
    np.testing.assert_array_equal(mesh.to_rgba(mesh.get_array())[0, 0], mesh.cmap.get_under())


def test_uneven_levels_stay_blue_below_the_centre_and_red_above(ax):
    mesh = dc.plot.map(grid([[0.1, 0.5], [1, 4]], "lmf"), levels=[0.5, 1, 2, 4, 8], ax=ax).collections[0]
    red, _, blue, _ = mesh.to_rgba(np.array([0.1, 0.9, 1.1, 9])).T
    assert (red > blue).tolist() == [False, False, True, True]


def test_a_wrong_call_says_what_would_do(result, ax):
    for keywords, message in (
        ({"stipple": "theta"}, "true or false"),
        ({"stipple": (result.theta < 0)[1:]}, "other cells"),
        ({"col": "level"}, "among spearman's lat, lon"),
        ({"projection": crs.Robinson(), "ax": ax}, "not both"),
        ({"projection": "Robinson"}, "one of Cartopy's"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            dc.plot.map(result, **keywords)
    with pytest.raises(ValueError, match="no latitude and longitude"):
        dc.plot.map(xr.DataArray(np.eye(2)), projection=crs.Robinson())

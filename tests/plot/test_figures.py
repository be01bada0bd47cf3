import io
import subprocess
import sys

import cartopy
import numpy as np
import pytest
import shapefile
import xarray as xr
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import dcopula as dc
from dcopula.plot import coastlines
from tests.generated import climate, field


@pytest.fixture
def ax():
    """Axes that must render once the test is over."""
    figure = Figure(dpi=30)
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="raw")


@pytest.fixture(scope="module")
def result():
    return dc.sweep(*climate())


@pytest.fixture
def cell():
    return [each[:, 1, 2].copy() for each in climate()]


@pytest.fixture(scope="module")
def pairs():
    return dc.fields.pair_copula(field((24, 24, 24)), [1, 2], bins=20, jackknife=2)


def named(artists, label):
    (found,) = (each for each in artists if each.get_label() == label)
    return found


def test_matplotlib_loads_only_for_a_figure():
    script = (
        "import sys, dcopula, dcopula.cli; dcopula.cli.main(['report', '--help'], standalone_mode=False);"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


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


def test_coastlines_follow_the_grid_s_longitudes(result, ax, tmp_path, monkeypatch):
    with shapefile.Writer(tmp_path / "shapefiles/natural_earth/physical/ne_110m_coastline") as shapes:
        shapes.field("name")
        shapes.line([[[-80.2, 25.8], [-80.0, 27.0]]])
        shapes.record("Florida")
    monkeypatch.setitem(cartopy.config, "pre_existing_data_dir", tmp_path)
    monkeypatch.setattr(coastlines, "_shores", coastlines._shores.__wrapped__)
    dc.plot.map(result, ax=ax)
    (shores,) = (each for each in ax.collections if isinstance(each, LineCollection))
    points = np.concatenate([path.vertices for path in shores.get_paths()])
    assert np.nanmin(np.hypot(*(points - [279.8, 25.8]).T)) < 1.5  # Miami


def test_without_the_extra_there_are_no_coastlines(result, ax, monkeypatch):
    monkeypatch.setitem(sys.modules, "cartopy", None)
    monkeypatch.setattr(coastlines, "_shores", coastlines._shores.__wrapped__)
    assert len(dc.plot.map(result, ax=ax).collections) == 1


def test_the_scatter_marks_the_sweep_s_flags_beyond_its_curves(cell, ax):
    model, pairs = dc.sweep(*cell, alpha=0.1, rule="band"), dc.pseudo_observations(*cell)
    dc.plot.rank_scatter(model, pairs, ax=ax)
    np.testing.assert_array_equal(named(ax.collections, "low").get_offsets()[:, 0], pairs.u[model.flag == -1])
    u, v = named(ax.lines, "10%").get_data()
    np.testing.assert_allclose(dc.families.Frank(float(model.theta)).h(u, v), 0.1, atol=1e-6)


def test_anomalies_in_a_model_calendar(ax):
    x, y = (each[:, 0, 0] for each in climate(calendar="360_day"))
    result = dc.sweep(x, y)
    dc.plot.anomalies(x, y, flag=result, ax=ax)
    years, values = named(ax.lines, "y: water").get_data()
    np.testing.assert_allclose(years, 1991 + np.arange(360) / 12)
    np.testing.assert_array_equal(values, dc.standardize(y))
    assert len(named(ax.collections, "high").get_offsets()) == result.n_high


def test_margins_are_densities_despite_gaps(cell, ax):
    cell[0][:20] = np.nan
    for patch in dc.plot.margins(*cell, ax=ax).patches:
        density, edges, _ = patch.get_data()
        assert density @ np.diff(edges) == pytest.approx(1)


@pytest.mark.parametrize("at", [None, [290.0, 270.0, 280.0]])
def test_regression_is_in_the_data_s_units(cell, ax, at):
    curves = dc.quantile_regression(*cell, at=at, family="frank")
    dc.plot.quantile_regression(*cell, curves, ax=ax)
    order = np.argsort(cell[0].values if at is None else at)
    np.testing.assert_array_equal(named(ax.lines, "95%").get_ydata(), curves.sel(quantile=0.95)[order])
    assert ax.get_xlabel() == "air (K)"


def test_the_area_flagged_low_lies_below_the_axis(result, ax):
    dc.plot.flagged_area(result, ax=ax)
    heights = named(ax.collections, "low").get_paths()[0].vertices[:, 1]
    assert heights.min() == pytest.approx(-100 * float(dc.flagged_area(result).low.max()))
    assert heights.max() == 0


def test_no_area_is_drawn_across_a_gap(result, ax):
    dc.plot.flagged_area(result.sel(time=result.time.dt.season == "JJA"), ax=ax)
    assert len(named(ax.collections, "low").get_paths()) == 30


def test_dollars_start_no_mathtext(cell, ax):
    x = cell[0].assign_attrs(long_name=r"$\nonsense{$", units=r"US$ per \$^^$")
    dc.plot.quantile_regression(x, cell[1], dc.quantile_regression(x, cell[1], family="frank"), ax=ax)
    dc.plot.margins(x, cell[1], ax=ax.inset_axes((0, 0, 0.5, 0.5)))
    assert ax.get_xlabel().startswith(r"\$\nonsense{\$")


def test_contours_lie_at_the_paper_s_levels(pairs, ax):
    measured, gaussian = dc.plot.copula(pairs, 2, ax=ax).collections
    assert measured.get_linestyle()[0][1] is None
    assert gaussian.get_linestyle()[0][1]
    reference = dc.families.Gaussian(float(pairs.gaussian_r[1]))
    for level, path in zip([0.1, 0.3, 0.5, 0.7, 0.9], gaussian.get_paths(), strict=True):
        np.testing.assert_allclose(reference.cdf(*path.vertices.clip(0, 1).T), level, atol=0.003)
    assert "2 Mpc/h" in ax.get_title()


def test_the_ratio_is_centred_on_one_with_u_across(ax):
    box = field((24, 24, 24))
    cross = dc.fields.pair_copula(box, [0], other=box**2, bins=6)
    (mesh,) = dc.plot.density_ratio(cross, ax=ax).collections
    assert mesh.norm(1.0) == pytest.approx(0.5)
    np.testing.assert_allclose(mesh.get_array(), cross.density_ratio[0].T, atol=1e-8)


def test_curves_show_their_values_and_differ_in_colour(pairs, ax):
    box = field((24, 24, 24))
    topology, distribution = dc.fields.minkowski(box, [0.9, 0.5, 0.1]), dc.fields.one_point(box, bins=8)
    dc.plot.rank_correlation(pairs, label="rho", ax=ax)
    dc.plot.genus(topology, label="genus", ax=ax)
    dc.plot.one_point(distribution, label="pdf", log=False, ax=ax)
    lines = [named(ax.lines, name) for name in ("rho", "genus", "pdf")]
    np.testing.assert_array_equal(lines[0].get_ydata(), pairs.spearman)
    np.testing.assert_array_equal(lines[1].get_ydata(), topology.genus)
    assert np.diff(lines[2].get_xdata()) @ lines[2].get_ydata()[:-1] == pytest.approx(1)
    assert len({line.get_color() for line in lines}) == 3


@pytest.mark.parametrize(
    "name", ["map", "flagged_area", "copula", "density_ratio", "one_point", "rank_correlation", "genus"]
)
def test_what_is_no_result_is_refused(name, tmp_path):
    draw = getattr(dc.plot, name)
    with pytest.raises(TypeError, match=r"must be a Dataset with .*not one with air"):
        draw(climate()[0].to_dataset())
    (tmp_path / "out.zarr.dcopula-partial").mkdir()
    with pytest.raises(ValueError, match="has not finished"):
        draw(tmp_path / "out.zarr")


def test_a_missing_cell_is_refused(cell):
    x, y = cell[0], cell[1] * np.nan
    for draw in (dc.plot.anomalies, dc.plot.margins, dc.plot.quantile_regression):
        with pytest.raises(ValueError, match="the cell's y is missing throughout"):
            draw(x, y)
    with pytest.raises(ValueError, match="missing throughout"):
        dc.plot.rank_scatter(dc.sweep(x, y), dc.pseudo_observations(x, y))
    with pytest.raises(ValueError, match="too_few_samples"):
        dc.plot.rank_scatter(dc.sweep(*cell, min_samples=999), dc.pseudo_observations(*cell))


def test_too_much_for_one_figure_is_refused(result, pairs):
    with pytest.raises(ValueError, match="one cell, but x also runs along lat, lon"):
        dc.plot.anomalies(*climate())
    with pytest.raises(ValueError, match=r"isel\(time=0\)"):
        dc.plot.map(result, "flag")
    for separation in (None, 3):
        with pytest.raises(ValueError, match="one of the result's, 1, 2"):
            dc.plot.copula(pairs, separation)

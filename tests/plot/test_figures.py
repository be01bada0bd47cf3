import subprocess
import sys

import numpy as np
import pytest

import dcopula as dc
from tests.generated import climate, field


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


def test_the_scatter_marks_the_sweep_s_flags_beyond_its_curves(cell, ax):
    model, pairs = dc.sweep(*cell, alpha=0.1, rule="band"), dc.pseudo_observations(*cell)
    dc.plot.rank_scatter(model, pairs, ax=ax)
    np.testing.assert_array_equal(named(ax.collections, "low").get_offsets()[:, 0], pairs.u[model.flag == -1])
    u, v = named(ax.lines, "10%").get_data()
    np.testing.assert_allclose(dc.families.Frank(float(model.theta)).h(u, v), 0.1, atol=1e-6)


@pytest.mark.parametrize(("per", "label", "months"), [("season", "DJF", [12, 1, 2]), ("month", 7, [7])])
def test_the_scatter_of_a_season_has_only_its_steps(cell, ax, per, label, months):
    pairs = dc.pseudo_observations(*cell)
    model = dc.fit(pairs, family="frank", per=per).sel({per: label})
    dc.plot.rank_scatter(model, pairs, ax=ax)
    shown = np.concatenate([points.get_offsets()[:, 0] for points in ax.collections])
    np.testing.assert_array_equal(np.sort(shown), np.sort(pairs.u[pairs.time.dt.month.isin(months)]))
    u, v = named(ax.lines, "95%").get_data()
    np.testing.assert_allclose(dc.families.Frank(float(model.theta)).h(u, v), 0.95, atol=1e-6)


def test_the_scatter_follows_a_seasonal_dependence(cell, ax):
    x, y = cell
    y = y.where(y.time.dt.month.isin([10, 11, 12, 1, 2, 3]), -y)
    model, pairs = dc.sweep(x, y), dc.pseudo_observations(x, y)
    for months, sign in (([12, 1, 2], -1), ("JJA", 1)):
        ax.clear()
        dc.plot.rank_scatter(model, pairs, months=months, ax=ax)
        assert (sign * np.diff(named(ax.lines, "50%").get_ydata()) > 0).all()
    ax.clear()
    dc.plot.rank_scatter(model, pairs, ax=ax)
    np.testing.assert_array_equal(named(ax.collections, "low").get_offsets()[:, 0], pairs.u[model.flag == -1])


def test_axes_fit_a_skewed_series(cell, ax):
    x, y = cell[0], np.exp(cell[1])
    assert dc.plot.anomalies(x, y, ax=ax).get_ylim()[0] > -0.8 * ax.get_ylim()[1]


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

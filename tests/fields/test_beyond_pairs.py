"""Masks, cross copulas, errors, shells, triangles and topology."""

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage, stats
from skimage import measure

import dcopula as dc
from dcopula.fields.kernels import gaussian_reference
from dcopula.fields.smoothing.kernels.windows import window_factors
from tests.fields import brute_force
from tests.generated import field


def null(seed, side=64, margin=None):
    return dc.fields.generate(
        (side,) * 3, side, lambda k: 30 * np.exp(-((1.5 * k) ** 2)), margin=margin, seed=seed
    ).compute()


def holed(values):
    return values.where(np.random.default_rng(1).random(values.shape) > 0.3)


def ends_of_pairs(a, b, offsets, periodic):
    reach = np.abs(offsets).max()
    padded = np.pad(b, reach, "wrap") if periodic else np.pad(b, reach, constant_values=np.nan)
    far = [
        padded[tuple(slice(reach + k, reach + k + n) for k, n in zip(d, a.shape, strict=True))]
        for d in offsets
    ]
    ends = np.array([np.tile(a.ravel(), len(offsets)), np.ravel(far)])
    return ends[:, np.isfinite(ends).all(axis=0)]


def assert_is_the_copula_of(row, ends, atol=1e-9):
    bins = row.sizes["u_bin"]
    mass = brute_force.bin_shares(ends[0], bins).T @ brute_force.bin_shares(ends[1], bins) / ends.shape[1]
    np.testing.assert_allclose(row.copula[1:, 1:], mass.cumsum(0).cumsum(1), atol=atol)
    assert row.spearman == pytest.approx(stats.spearmanr(*ends).statistic, abs=max(atol, 1e-7))
    assert (row.xi, row.pairs) == (pytest.approx(np.cov(ends, ddof=0)[0, 1]), ends.shape[1])


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize("cross", [True, False])
@pytest.mark.parametrize("shape", [(12, 10, 14), (31, 17), (101,)])
def test_equals_brute_force(periodic, cross, shape, starved):
    a = field(shape).clip(min=-0.3)
    b = np.rint(3 * a + field(shape, seed=1)) if cross else a
    a, b = (a, b) if periodic else (holed(a), holed(b) if not cross else b.where(b < 4))
    keywords = {"other": b.chunk(4) if cross else None, "periodic": periodic, "bins": 6}
    offsets = np.array([(0, 0, 0), (-2, 4, 3)])[:, : len(shape)]
    with starved():
        around = dc.fields.pair_copula(a.chunk(5), 1.2, directions="all", **keywords).squeeze().compute()
        each = dc.fields.pair_copula(a.chunk(5), offsets=offsets, **keywords).compute()
    shell = brute_force.shell(1.2, [0.5] * len(shape))
    assert_is_the_copula_of(around, ends_of_pairs(a.values, b.values, shell, periodic))
    for k, offset in enumerate(offsets):
        assert_is_the_copula_of(
            each.isel(separation=k), ends_of_pairs(a.values, b.values, [offset], periodic)
        )


def test_a_large_mask_is_uniform_to_a_ten_thousandth():
    values = holed(field((400, 400)))
    found = dc.fields.pair_copula(values, offsets=[(150, 1)], periodic=False, bins=20).squeeze()
    assert_is_the_copula_of(found, ends_of_pairs(values.values, values.values, [(150, 1)], False), atol=2e-5)


def test_pairs_drawn_inside_a_mask():
    values = holed(field((40, 30, 30)))
    every, drawn = (
        dc.fields.pair_copula(values, [1], periodic=False, pairs=n, bins=5) for n in (None, 80_000)
    )
    assert drawn.pairs == 80_000
    np.testing.assert_allclose(drawn.copula, every.copula, atol=0.004)
    with pytest.raises(ValueError, match="No two cells with values"):
        dc.fields.pair_copula(values.where(values.x == 0), offsets=[(1, 0, 0)], periodic=False, pairs=10)


@pytest.mark.parametrize("radius", [1.5, 7])
def test_smoothing_inside_a_mask(radius, starved):
    values, (weights,) = holed(field((20, 16, 18), spacing=1)), window_factors("tophat", radius, np.ones(3))
    total, weight = (
        ndimage.convolve(a.values, weights, mode="constant")
        for a in (values.fillna(0), 1.0 * values.notnull())
    )
    with starved(tile_cells=700):
        found = dc.fields.smooth(values.chunk(3), radius, periodic=False)
    np.testing.assert_allclose(
        found, np.where(values.notnull(), total / np.maximum(weight, 1), np.nan), atol=1e-11
    )
    assert set(np.unique(dc.fields.smooth(0 * values + 0.1, radius, periodic=False).fillna(0.1))) == {0.1}


@pytest.mark.parametrize("shape", [(12, 10, 14), (31, 17), (101,)])
@pytest.mark.parametrize("tiled", [False, True])
def test_shells_equal_all_directions(shape, tiled, starved, monkeypatch):
    values = field(shape).clip(min=0)
    expected = dc.fields.pair_copula(values, [0.5, 1, 1.5, 2, 2.5], directions="all")
    monkeypatch.setattr("dcopula.fields.spectra.shell_graph._FFT_SPAN", 2)
    with starved(task_bytes=2**12):
        found = dc.fields.rank_correlation(values.chunk(4) if tiled else values, 2.5).compute()
    xr.testing.assert_allclose(found, expected[list(found)], atol=1e-9)


@pytest.mark.parametrize("shape", [(12, 10, 14), (21, 17)])
def test_triplets_equal_brute_force(shape, starved):
    values = field(shape).clip(min=-0.2)
    with starved():
        found = dc.fields.triplet_copula(values.chunk(5), (1, 1.5, 2), bins=4).compute()
    corners = np.pad(found.offsets.values, ((0, 0), (1, 0), (0, 0))).swapaxes(0, 1)
    ends = np.array([ends_of_pairs(values.values, values.values, offsets, True)[1] for offsets in corners])
    mass = np.einsum("ni,nj,nk", *(brute_force.bin_shares(end, 4) for end in ends)) / ends.shape[1]
    np.testing.assert_allclose(found.density, 64 * mass, atol=1e-9)
    np.testing.assert_allclose(found.spearman, stats.spearmanr(ends.T).statistic[[0, 0, 1], [1, 2, 2]])
    sides = np.linalg.norm(corners[[1, 2, 2]] - corners[[0, 0, 1]], axis=-1) * 0.5
    assert np.abs(sides.T - [1, 1.5, 2]).max() <= 0.25
    np.testing.assert_allclose(found.mean_side, sides.mean(axis=1))


def test_the_three_point_gaussian_copula_equals_scipys():
    found = gaussian_reference.at_edges([0.8, 0.5, 0.3], [np.empty((0, 2))] * 3, 5)
    normal = stats.multivariate_normal(cov=[[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]], seed=0)
    assert found[1, 2, 4] == pytest.approx(normal.cdf(stats.norm.ppf([0.2, 0.4, 0.8])), abs=2e-5)
    np.testing.assert_allclose(found[-1], dc.families.Gaussian(0.3).cdf(*np.ogrid[0:1:6j, 0:1:6j]), atol=1e-8)


@pytest.mark.parametrize("shape", [(18, 15, 16), (40, 31)])
def test_euler_numbers_equal_scikit_images(shape, starved):
    # A rim of the lowest value makes the periodic box one with edges.
    values, fractions = np.pad(field(shape).values, 1, constant_values=-9), np.array([0.03, 0.2, 0.5])
    with starved(tile_cells=400):
        found = dc.fields.minkowski(xr.DataArray(values).chunk(7), fractions).compute()
    sets = [
        values > np.sort(values, None)[-round(volume * values.size) - 1] for volume in found.volume.values
    ]
    np.testing.assert_allclose(found.volume, fractions, atol=1 / values.size)
    np.testing.assert_array_equal(found.euler, [measure.euler_number(each) for each in sets])


def test_the_functionals_of_a_ball():
    position = np.arange(60) * 0.5
    cube = xr.DataArray(np.zeros((60, 60, 75)), {"x": position, "y": position, "z": np.arange(75) * 0.4})
    distance = np.sqrt(cube + (cube.x - 15.1) ** 2 + (cube.y - 14.8) ** 2 + (cube.z - 15.05) ** 2)
    found = dc.fields.minkowski(-distance, [4 / 3 * np.pi * 10**3 / 30**3]).squeeze()
    np.testing.assert_allclose(
        [found.surface * 30**3, found.curvature * 30**3], [400 * np.pi, 40 * np.pi], rtol=0.02
    )
    assert (found.euler, found.genus) == (1, -1)


def measured(values):
    return (
        dc.fields.pair_copula(values, [2], bins=5, jackknife=4).squeeze(),
        dc.fields.triplet_copula(values, (2, 2, 3), bins=4, orientations=12, jackknife=4),
        dc.fields.minkowski(values, [0.03, 0.1, 0.2], jackknife=4),
    )


@pytest.mark.parametrize("tied", [0, 0.72])
def test_the_null_holds_within_errors_that_match_the_scatter(tied):
    fields = (null(seed, margin="lognormal") for seed in range(30))
    runs = zip(*(measured(f.clip(min=f.quantile(tied).item())) for f in fields), strict=True)
    pairs, triplets, topology = (xr.concat(each, "seed", data_vars="all") for each in runs)
    for result, name in ((pairs, "spearman"), (pairs, "density"), (triplets, "density"), (topology, "genus")):
        ratio = result[f"{name}_se"].mean("seed") / result[name].std("seed", ddof=1)
        assert 1 / 1.5 < ratio.median() < 1.5
    for result in (pairs, triplets):
        assert (abs(result.copula - result.gaussian) < 3 * result.copula_se + 1e-6).mean() > 0.98
        assert abs((result.copula - result.gaussian).mean("seed")).max() < result.copula_se.mean("seed").max()
    difference = topology.genus - topology.gaussian_genus
    assert (abs(difference) < 3 * topology.genus_se).mean() > 0.95
    assert (abs(difference.mean("seed")) < 4 * difference.std("seed") / np.sqrt(30)).all()
    assert topology.genus_shift.isnull().all() if tied else abs(topology.genus_shift.mean()) < 0.02


def test_the_null_holds_inside_a_mask():
    fields = (null(seed) for seed in range(30))
    inside = (f.where((f.x - 32) ** 2 + (f.y - 32) ** 2 + (f.z - 32) ** 2 < 36**2) for f in fields)
    runs = xr.concat(
        [dc.fields.pair_copula(f, [2], bins=5, jackknife=4, periodic=False) for f in inside],
        "seed",
        data_vars="all",
    )
    assert 1 / 1.5 < runs.spearman_se.mean() / runs.spearman.std(ddof=1) < 1.5
    assert (abs(runs.copula - runs.gaussian) < 3 * runs.copula_se + 1e-6).mean() > 0.98


def test_a_field_made_non_gaussian_is_detected():
    pairs, triplets, topology = measured(null(0, 96) ** 2 + null(1, 96) ** 2)
    for result in (pairs, triplets):
        assert (abs(result.copula - result.gaussian) > 5 * result.copula_se + 1e-6).any()
    assert (abs(topology.genus - topology.gaussian_genus) > 5 * topology.genus_se).any()


def test_a_monotone_bias_changes_no_rank_statistic():
    values = null(0, 32)
    for before, after in zip(measured(values), measured(np.exp(values) ** 1.5), strict=True):
        xr.testing.assert_identical(*(each.drop_vars("xi", errors="ignore") for each in (before, after)))


def test_initial_against_final(shared):
    initial, final = (
        dc.fields.smooth(dc.open(shared(f"data/nbody_{name}.zarr")), 1) for name in ("initial", "z0")
    )
    assert float(dc.fields.pair_copula(initial, [0], other=final).spearman[0]) == pytest.approx(
        0.1527, abs=0.002
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_a_large_mean_costs_xi_no_digits(lazy, starved):
    values = field().chunk(4) if lazy else field()
    with starved():
        for measure_ in (dc.fields.pair_copula, dc.fields.rank_correlation):
            np.testing.assert_allclose(measure_(values + 1e7, 1.0).xi, measure_(values, 1.0).xi, rtol=1e-7)


def test_an_empty_snapshot_spoils_no_other(starved):
    snapshots = field().where(field().x > 0)
    with starved():
        found = (
            dc.fields.pair_copula(snapshots.chunk(y=3), [1], periodic=False, dims=["y", "z"])
            .squeeze()
            .compute()
        )
    assert (found.pairs[0], found.spearman[0].isnull(), found.copula[0, -1, -1].isnull()) == (0, True, True)
    assert found.spearman[3] == dc.fields.pair_copula(snapshots[3], [1], periodic=False).spearman


def test_offsets_are_chosen_among_those_that_fit():
    assert dc.fields.pair_copula(field((200, 4, 4), spacing=1), [30], periodic=False).pairs > 0


def test_unnamed_axes_match_by_position():
    expected = dc.fields.pair_copula(field(), [0], other=field(seed=1)).spearman.values
    assert dc.fields.pair_copula(field().values, [0], other=field(seed=1)).spearman.values == expected
    assert dc.fields.pair_copula(field(), [0], other=field(seed=1).values).spearman.values == expected

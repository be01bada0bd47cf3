import numpy as np
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from dcopula._numerics.global_ranks import Census
from dcopula.families import Gaussian
from dcopula.fields.kernels.copula_table import from_sums
from dcopula.fields.kernels.jackknife import merged
from dcopula.fields.kernels.offsets import lengths, offsets_around
from dcopula.fields.kernels.pair_counts import PairSums
from tests.fields import brute_force
from tests.generated import field

TIES = {
    "untied": lambda f: f,
    "floor": lambda f: f.clip(min=0.6),
    "few values": lambda f: np.rint(f * 2),
    "many small ties": lambda f: np.rint(f * 40).astype("int16"),
}


def assert_equals_brute_force(row, values, offsets):
    bins = row.sizes["u_bin"]
    density, rho, xi = brute_force.pair_copula(values, offsets, bins)
    np.testing.assert_allclose(row.density, density, atol=1e-10)
    np.testing.assert_allclose(row.copula[1:, 1:], density.cumsum(0).cumsum(1) / bins**2, atol=1e-12)
    np.testing.assert_allclose([row.spearman, row.xi], [rho, xi], rtol=1e-10, atol=1e-12)
    np.testing.assert_allclose([row.copula[-1], row.copula[:, -1]], [row.u, row.u], atol=1e-13)
    assert row.pairs == values.size * len(offsets)


@pytest.mark.parametrize("tie", TIES.values(), ids=TIES)
@pytest.mark.parametrize("shape", [(12, 10, 14), (31, 17), (101,)])
@pytest.mark.parametrize("bins", [2, 7, 50])
def test_equals_brute_force(tie, shape, bins):
    values = tie(field(shape))
    offsets = np.array([(1, 0, 0), (-2, 5, 3), (0, 0, 0), (6, -5, -7)])[:, : len(shape)]
    by_offset = dc.fields.pair_copula(values, offsets=offsets, bins=bins)
    for k, offset in enumerate(offsets):
        assert_equals_brute_force(by_offset.isel(separation=k), values.values, [offset])
    around = dc.fields.pair_copula(values, 1.2, directions="all", bins=bins).isel(separation=0)
    assert_equals_brute_force(around, values.values, brute_force.shell(1.2, [0.5] * len(shape)))


@pytest.mark.parametrize("route", ["scratch", "no shared disk"])
def test_halos_wider_than_chunks_and_tiles(route, starved):
    values = field((140, 9)).clip(min=0)
    offsets = [(70, 0), (-69, 4), (3, -4), (-20, 1)]
    with starved(route, tile_cells=150):
        found = dc.fields.pair_copula(values.chunk(x=4), offsets=offsets, bins=6).compute()
    for k, offset in enumerate(offsets):
        assert_equals_brute_force(found.isel(separation=k), values.values, [offset])


def test_unequal_spacings_and_snapshots():
    values = field().assign_coords(z=np.arange(14) * 0.3)
    snapshots = xr.concat([values, values**2], xr.DataArray([0.0, 2.0], dims="redshift", name="redshift"))
    found = dc.fields.pair_copula(snapshots, [1.0], directions="all", bins=5, dims=["x", "y", "z"])
    assert_equals_brute_force(
        found.isel(redshift=1, separation=0), values.values**2, brute_force.shell(1, [0.5, 0.5, 0.3])
    )


@pytest.mark.parametrize("keywords", [{}, {"pairs": 2000}])
def test_unchanged_by_exp(keywords):
    values = field().clip(min=-0.5)
    before, after = (
        dc.fields.pair_copula(f, [1, 2], **keywords).drop_vars("xi") for f in (values, np.exp(values))
    )
    xr.testing.assert_identical(before, after)


@pytest.mark.parametrize("tied", [0, 0.72])
def test_a_gaussian_field_has_the_gaussian_copula_tied_or_not(tied):
    values = field((700, 700))
    found = dc.fields.pair_copula(
        values.clip(min=values.quantile(tied).item()), offsets=[(2, 0)], bins=20
    ).squeeze()
    assert found.gaussian_r == pytest.approx(float(xr.corr(values, values.roll(x=2))), abs=0.005)
    assert found.max_deviation < 0.002
    assert found.tied_fraction == pytest.approx(tied, abs=1e-4)
    assert abs(found.density_ratio - 1).median() < 0.04


def test_the_untied_reference_is_the_gaussian_copula():
    found = dc.fields.pair_copula(field(), 1.0, bins=10).squeeze()
    assert found.gaussian_r == pytest.approx(2 * np.sin(np.pi * float(found.spearman) / 6))
    np.testing.assert_allclose(
        found.gaussian, Gaussian(found.gaussian_r).cdf(found.u.values[:, None], found.v)
    )
    assert found.max_deviation == abs(found.copula - found.gaussian).max()


def test_a_constant_field_has_no_correlation_to_give():
    found = dc.fields.pair_copula(np.ones((6, 6)), [1], bins=4).squeeze()
    assert np.isnan([found.spearman, found.gaussian_r]).all()
    np.testing.assert_allclose(found.density, 1)
    assert found.tied_fraction == 1


def test_drawn_pairs():
    values = field((40, 40, 40))
    every = dc.fields.pair_copula(values, [1, 2], bins=8)
    drawn, other = (
        dc.fields.pair_copula(values, [1, 2], bins=8, pairs=100_003, seed=seed) for seed in (0, 1)
    )
    assert (drawn.pairs == 100_003).all()
    np.testing.assert_allclose(drawn.spearman, every.spearman, atol=0.01)
    np.testing.assert_allclose(drawn.xi, every.xi, atol=0.015)
    np.testing.assert_allclose(drawn.copula, every.copula, atol=0.004)
    np.testing.assert_allclose([drawn.density.mean("u_bin"), drawn.density.mean("v_bin")], 1)
    assert (drawn.spearman != other.spearman).all()


def test_drawn_pairs_keep_the_direction_of_an_offset():
    ramp = np.arange(100.0)
    found = dc.fields.pair_copula(ramp, offsets=[25], bins=4, pairs=20_000).density.squeeze()
    assert found[0, 1] > 3.5
    assert found[1, 0] == 0


@pytest.mark.parametrize("separation", [3, 4, 5.5, 12, 100])
@pytest.mark.parametrize("count", [12, 48])
def test_directions_are_spread_and_their_mean_length_is_right(separation, count):
    spacing = np.ones(3)
    offsets = offsets_around(separation, spacing, count)
    length = lengths(offsets, spacing)
    assert len(np.unique(np.vstack([offsets, -offsets]), axis=0)) == 2 * count
    assert np.abs(length - separation).max() <= 0.5
    if separation > 3 or count < 48:  # the lattice has only 49 directions there
        assert length.mean() == pytest.approx(separation, rel=0.01)
    unit = offsets / length[:, None]
    np.testing.assert_allclose(unit.T @ unit / count, np.eye(3) / 3, atol=0.5 / np.sqrt(count))
    assert stats.kstest(np.abs(unit[:, 0]), "uniform").pvalue > 0.05


def test_counts_stay_exact_past_32_bits():
    part = PairSums(np.diag([2**33 + 1, 2**33 + 1, 0, 0])[None], np.ones((1, 2, 3)))
    found = from_sums(merged({0: part}, {0: part}), Census(2**35, 0, 1), bins=2, either_way=True)
    assert found["pairs"][0] == 8 * (2**33 + 1)
    np.testing.assert_allclose(found["density"][0], [[2, 0], [0, 2]])


def test_the_simulated_box(shared):
    smoothed = dc.fields.smooth(dc.open(shared("data/nbody_z0.zarr")).load(), 1)
    along_x = dc.fields.pair_copula(smoothed, offsets=[(4, 0, 0), (12, 0, 0)])
    np.testing.assert_allclose(along_x.spearman, [0.4917, 0.1333], atol=2e-4)
    np.testing.assert_allclose(along_x.xi, [5.69, 0.47], atol=0.01)
    np.testing.assert_allclose(along_x.max_deviation, [0.0046, 0.0010], atol=1e-4)
    around = dc.fields.pair_copula(smoothed, [2, 6], directions="all")
    np.testing.assert_array_equal(around.pairs / 256**3, [210, 1814])
    np.testing.assert_allclose(around.mean_separation, [2.030, 6.015], atol=5e-4)
    np.testing.assert_allclose(around.spearman, [0.4852, 0.1308], atol=2e-4)
    np.testing.assert_allclose(around.xi, [5.68, 0.69], atol=0.01)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"separations": [1, 2.6]}, "2.6 Mpc/h is beyond half the box, 2.5 Mpc/h"),
        ({"separations": [0.1]}, "nearest are 0.5 Mpc/h apart"),
        ({"separations": [np.nan]}, "above 0"),
        ({"separations": []}, "cells, not 0"),
        ({}, "either separations"),
        ({"separations": [1], "offsets": [(1, 0, 0)]}, "either separations"),
        ({"offsets": [(1, 0)]}, "3 whole numbers"),
        ({"offsets": [(0.5, 0, 0)]}, "3 whole numbers"),
        ({"offsets": [(0, -6, 0)]}, r"\(0, -6, 0\) is beyond half the box"),
        ({"separations": [1] * 9, "bins": 1000}, "may have 1 to 8,388,608 cells"),
    ],
)
def test_bad_calls(keywords, message):
    with pytest.raises(ValueError, match=message):
        dc.fields.pair_copula(field(), **keywords)


@pytest.mark.parametrize(
    "call",
    [
        lambda f: dc.fields.pair_copula(f, [1]),
        lambda f: dc.fields.pair_copula(f, [1], pairs=10),
        lambda f: dc.fields.smooth(f, 1),
    ],
)
def test_a_periodic_field_has_no_gaps(call):
    values = field()
    values[3, 3, 3] = np.nan
    lazy = call(values.chunk(4))
    for compute in (lazy.compute, lambda: call(values)):
        with pytest.raises(ValueError, match="NaN or infinite"):
            compute()


def test_uneven_coordinates_are_refused():
    with pytest.raises(ValueError, match="x must be evenly spaced"):
        dc.fields.pair_copula(field().assign_coords(x=np.arange(12.0) ** 2), [1])


@pytest.mark.parametrize("pairs", [2**20, 2**32, 2**45])
def test_the_covariance_is_right_however_many_pairs_there_are(pairs):
    sums = PairSums.zeros(1, 2)
    sums.counts[0, :2, :2] = pairs // 4
    sums.moments[0] = [[0, pairs, pairs], [6.5 * pairs, 2 * pairs, 3 * pairs]]
    assert from_sums({0: sums}, Census(pairs, 0, 1), bins=2, either_way=False)["xi"] == 0.5


@pytest.mark.parametrize(
    "call",
    [
        lambda f: dc.fields.pair_copula(f, [1, 2, 3], jackknife=10),
        lambda f: dc.fields.triplet_copula(f, (2, 2, 2), jackknife=8),
    ],
)
def test_tables_that_the_memory_cannot_hold_are_refused_at_once(call):
    with dc.options(memory="800MB"), pytest.raises(ValueError, match="fewer bins, separations or sub-boxes"):
        call(field((20, 20, 20)).chunk())

"""Pairs by their direction, and which lengths a lattice has."""

import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from dcopula.fields.kernels.offsets import (
    Wedge,
    cosines,
    lengths,
    offsets_around,
    shell_lengths,
    spread_among,
)
from tests.fields import brute_force


def noise(shape, spacing):
    values = np.random.default_rng(0).normal(size=shape)
    coords = {dim: np.arange(n) * step for dim, n, step in zip("xyz", shape, spacing, strict=False)}
    return xr.DataArray(values + np.roll(values, 1, 0), coords)


@pytest.mark.parametrize(("shape", "spacing", "los"), [((8, 9, 7), (1, 1, 1), "x"), ((12, 9), (1, 1.5), "y")])
def test_bins_of_mu_equal_brute_force(shape, spacing, los):
    field, axis = noise(shape, spacing), "xyz".index(los)
    result = dc.fields.pair_copula(
        field.chunk(5), [1, 3], bins=3, los=los, mu_bins=4, directions="all"
    ).compute()
    assert result.copula.dims == ("separation", "mu", "u", "v")
    for separation in (1, 3):
        shell = brute_force.shell(separation, spacing)
        length = np.linalg.norm(shell * spacing, axis=1)
        mu = np.abs(shell[:, axis]) * spacing[axis] / length
        for k in range(4):
            row, inside = result.sel(separation=separation).isel(mu=k), np.minimum(mu * 4 // 1, 3) == k
            assert row.pairs == inside.sum() * field.size
            if not inside.any():
                assert row[["spearman", "copula", "mean_mu"]].to_dataarray().isnull().all()
                continue
            density, rho, xi = brute_force.pair_copula(field.values, shell[inside], 3)
            np.testing.assert_allclose(row.density, density, atol=1e-10)
            found = [row.spearman, row.xi, row.mean_mu, row.mean_separation]
            np.testing.assert_allclose(found, [rho, xi, mu[inside].mean(), length[inside].mean()], atol=1e-10)
    assert not result.pairs.all()


@pytest.mark.parametrize("axis", [0, 2])
def test_a_few_directions_stand_for_their_whole_bin(axis):
    for number in range(4):
        offsets = spread_among(
            offsets_around(15, np.ones(3), None), 15, np.ones(3), 24, Wedge(axis, number, 4)
        )
        assert len(np.unique(offsets, axis=0)) == 24
        assert lengths(offsets, np.ones(3)).mean() == pytest.approx(15, rel=0.01)
        assert cosines(offsets, np.ones(3), axis).mean() == pytest.approx((number + 0.5) / 4, abs=0.03)


def test_the_line_of_sight_follows_a_field_in_redshift_space():
    field = dc.fields.smooth(noise((8, 8, 8), (1, 1, 1)).assign_attrs(line_of_sight="y").chunk(), 1)
    assert dc.fields.pair_copula(field, [2], mu_bins=2).los == "y"
    for keywords, message in [({"los": "w"}, "los must be one of 'x'"), ({"mu_bins": 0}, "mu_bins must be")]:
        with pytest.raises(ValueError, match=message):
            dc.fields.pair_copula(field, [2], **keywords)


@pytest.mark.parametrize("spacing", [(0.5, 0.5, 0.5), (1, 2, 1.3), (1, 0.7), (2,)])
def test_the_mean_length_of_shells(spacing):
    shells = [brute_force.shell(k * max(spacing), np.array(spacing)) * spacing for k in (1, 2, 3)]
    every = np.linalg.norm(np.unique(np.concatenate(shells), axis=0), axis=1)
    expected = [every[(every / max(spacing) + 0.5).astype(int) == k].mean() for k in (1, 2, 3)]
    np.testing.assert_allclose(shell_lengths(3, np.array(spacing, float)), expected)


@pytest.mark.parametrize("names", [("lat", "lon"), ("rlat", "rlon"), ("dec", "ra")])
def test_a_sphere_has_offsets_but_no_distances(names):
    flat = noise((12, 12), (5, 5))
    sphere = flat.rename(x=names[0], y=names[1])
    for measure, length in [
        ("pair_copula", [10]),
        ("smooth", 10),
        ("rank_correlation", 10),
        ("minkowski", 0.5),
    ]:
        with pytest.raises(ValueError, match="lies on a sphere"):
            getattr(dc.fields, measure)(sphere, length)
    found = dc.fields.pair_copula(sphere, offsets=[(2, 0), (0, 2)], bins=3)
    assert found.offset.values.tolist() == ["(2, 0)", "(0, 2)"]
    assert (found.separation.values.tolist(), found.separation.units) == ([2, 2], "cells")
    np.testing.assert_array_equal(
        found.copula, dc.fields.pair_copula(flat, offsets=[(2, 0), (0, 2)], bins=3).copula
    )


@pytest.mark.parametrize(("radius", "window"), [(1, "tophat"), (250, "tophat"), (1, "gaussian")])
def test_a_window_within_one_cell_is_refused(radius, window):
    with pytest.raises(ValueError, match="would smooth nothing: the cells are 500 wide"):
        dc.fields.smooth(noise((8, 8), (500, 500)), radius, window=window)

"""The figures of directions, triplets, logarithmic bins and verdicts show their results' own numbers."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import dcopula as dc

NOISE = np.random.default_rng(0).normal(size=(12, 12, 12))


@pytest.fixture
def ax():
    return Figure().subplots()


def curves(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines if not line.get_label().startswith("_")}


def test_bins_of_mu(ax):
    result = dc.fields.pair_copula(NOISE, [1, 4], bins=3, mu_bins=4)
    row = result.sel(separation=4)
    np.testing.assert_array_equal(
        curves(dc.plot.anisotropy(result, ax=ax))["4 cells"].T, [row.mean_mu, row.spearman]
    )
    assert len(curves(ax)["1 cells"]) == 3  # no neighbour has a cosine from 0.25 to 0.5
    along = curves(dc.plot.rank_correlation(result, ax=ax))["μ = 0.88"]
    np.testing.assert_array_equal(along.T, [result.mean_separation[:, -1], result.spearman[:, -1]])
    assert dc.plot.copula(result, 4, mu=0.5, ax=ax).get_title().startswith("separation 4 cells, μ = 0.62")
    with pytest.raises(ValueError, match="mu must lie in one of"):
        dc.plot.copula(result, 4, ax=ax)


def test_offsets_of_one_length_are_told_apart(ax):
    result = dc.fields.pair_copula(NOISE, offsets=[(2, 0, 0), (0, 0, 2), (4, 0, 0)], bins=3)
    found = curves(dc.plot.rank_correlation(result, ax=ax))
    np.testing.assert_array_equal(found["along (1, 0, 0)"][:, 1], result.spearman[[0, 2]])
    assert dc.plot.density_ratio(result, offset=(0, 0, 2), ax=ax).get_title().startswith("offset (0, 0, 2)")
    np.testing.assert_array_equal(ax.collections[-1].get_array(), result.density_ratio[1].T)
    with pytest.raises(ValueError, match=r"offset must pick one of the result's, \(2, 0, 0\)"):
        dc.plot.copula(result, 2, ax=ax)


def test_triplets(ax):
    result = dc.fields.triplet_copula(NOISE, (2, 2, 3), bins=3)
    excess = np.einsum("iii->i", (result.copula - result.gaussian).values)
    np.testing.assert_array_equal(
        curves(dc.plot.triplet_diagonal(result, label="a", ax=ax))["a"][:, 1], excess
    )
    drawn = dc.plot.triplet_ratio(result, 0.5, ax=ax).collections[-1].get_array()
    np.testing.assert_array_equal(drawn, result.density_ratio[:, :, 1].T)


def test_a_density_contrast_is_drawn_against_one_plus_delta(ax):
    density = np.exp(NOISE) * (np.arange(12) > 2)
    dc.plot.one_point(dc.fields.one_point(density - 1, bins="log"), ax=ax)
    edges = curves(ax)["25% of the cells empty"][:, 0]
    np.testing.assert_allclose(edges[[0, -1]], [density[density > 0].min(), density.max()])
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "1 + δ")

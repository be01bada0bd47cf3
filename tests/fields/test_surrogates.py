"""The tests against surrogates. `benchmarks/surrogates.py` measures their level and power in full."""

import numpy as np
import pytest
import xarray as xr
from numpy.polynomial import hermite_e
from scipy import special, stats

import dcopula as dc
from dcopula.fields.kernels import hermite, hotelling
from dcopula.fields.kernels.pair_counts import group_offsets
from dcopula.fields.surrogates.kernels import poisson_mixture, whole_counts
from dcopula.fields.verdicts.kernels import co_moments
from tests.generated import field


def gaussian(shape=(24, 24, 24), seed=0):
    return field(shape, spacing=1, seed=seed)


def sampled(intensity, mean, seed=0):
    return intensity.copy(data=np.random.default_rng(seed).poisson(mean * intensity / intensity.mean()))


def verdict(given, separations=2, surrogates=12, **options):
    return dc.fields.gaussianity(given, separations, surrogates, **options)


def test_co_moments_equal_numpy_sums():
    """Without ties the scores are Hermite polynomials, and a Gaussian copula has only (2, 2), which is r²."""
    grades = np.random.default_rng(0).permutation(30**3).reshape(30, 30, 30).astype(np.uint16)
    grades[:, :, 1::2] = np.sort(grades[:, :, 1::2], axis=0)
    counts, offsets = np.ones(grades.size, int), np.array([[1, 0, 0], [2, 0, -2]])
    (group,) = group_offsets([offsets])
    far = np.pad(grades, 2, "wrap")[tuple(map(slice, 2 + group.low, 32 + group.high))]
    found = co_moments.measure(counts, [iter([grades, far])], groups=[group])

    scores = hermite.orthonormal_scores(counts, 3)
    z = special.ndtri((np.arange(grades.size) + 0.5) / grades.size)
    np.testing.assert_allclose(
        scores[2, 300:-300], hermite_e.hermeval(z, [0, 0, 0, 6**-0.5])[300:-300], atol=0.01
    )
    h = scores[:, grades]
    moments = (
        np.array([np.einsum("jxyz,kxyz->jk", h, np.roll(h, -d, (1, 2, 3))) for d in offsets]) / grades.size
    )
    m = 0.5 * (moments + moments.swapaxes(1, 2))
    expected = np.mean([m[:, 0, 1], m[:, 1, 1] - m[:, 0, 0] ** 2, m[:, 0, 2]], axis=1)
    np.testing.assert_allclose(found["excess"][0], expected, atol=1e-4)  # 27,000 steps for a polynomial


def test_the_covariance_of_a_sign_is_the_arcsine_law():
    coefficients = hermite.integrals(np.ones(2)) @ [-1.0, 1.0]
    found, inner = hermite.covariances(coefficients, coefficients, 1.0), np.abs(hermite.CORRELATIONS) < 0.8
    np.testing.assert_allclose(found[inner], 2 / np.pi * np.arcsin(hermite.CORRELATIONS[inner]), atol=0.8**33)


def test_hotellings_p_is_uniform_for_normal_statistics():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(1000, 10, 5)) @ rng.normal(size=(5, 5))
    p, sigma = np.transpose([hotelling.p_and_sigma(each[:, :3], each[:, 3:]) for each in draws])
    assert stats.kstest(p, "uniform").pvalue > 0.001
    np.testing.assert_allclose(sigma, stats.norm.isf(p / 2))


def test_sigma_goes_on_where_p_underflows():
    statistics = np.random.default_rng(0).normal(size=(400, 2))
    statistics[0] = 1000
    p, sigma = hotelling.p_and_sigma(statistics)
    assert p == 0
    assert 38 < sigma < np.inf


NULLS = {
    "lognormal": (np.exp, None),
    "tied": (lambda g: np.maximum(g, 0.52), None),
    "counts": (lambda g: sampled(np.exp(g), 1), None),
    "smoothed counts": (lambda g: sampled(-special.log_ndtr(g), 20) / 20 - 1, 2),
}


@pytest.mark.parametrize("kind", NULLS)
def test_a_true_null_has_uniform_p(kind):
    make, radius = NULLS[kind]
    found = [verdict(make(gaussian((64, 48), seed)), smooth=radius) for seed in range(12)]
    assert {int(each.counts) for each in found} == {int("counts" in kind)}
    assert stats.kstest([each.p_overall for each in found], "uniform").pvalue > 0.001


def test_all_three_tests_tell_a_square_from_an_exponential():
    g = gaussian()
    for given, is_null in ((np.exp(g), True), (g**2, False)):
        p = [
            verdict(given, 1, 19).p_overall,
            dc.fields.triplet_copula(given, (1, 1, 1.4), bins=4, orientations=6, surrogates=19).p_value,
            dc.fields.minkowski(given, 0.3, surrogates=19).p_overall,
        ]
        assert [each > 0.001 for each in p] == [is_null] * 3


def test_shot_noise_counts_only_if_asked():
    counts = sampled(np.exp(1.5 * gaussian((32, 32, 32))), 1)
    assert verdict(counts, 1, 19, counts=False).p_overall < 0.001 < verdict(counts, 1, 19).p_overall


def test_anisotropy_is_no_departure():
    stretched = gaussian((64, 256)).values[:, ::4] + 0.0
    stretched = sum(np.roll(stretched, step, 0) for step in range(6))
    assert verdict(np.exp(stretched / 3), [2, 4], 19).p_overall > 0.001


def test_only_the_order_of_the_values_matters():
    g = gaussian((12, 10, 14))
    xr.testing.assert_equal(verdict(g), verdict(np.exp(3 * g)))
    assert verdict(g).p_overall != verdict(g, seed=1).p_overall


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mean", [0.02, 1, 3.7, 900])
def test_counts_are_seen_in_their_contrast(mean, dtype):
    counts = sampled(np.exp(0.5 * gaussian()), mean).values
    for values in (counts.astype(dtype), (counts / counts.mean() - 1).astype(dtype)):
        np.testing.assert_array_equal(whole_counts.tally(np.array_split(values, 3)).counted(values), counts)


@pytest.mark.parametrize("mean", [0.05, 1.1, 20])
def test_counts_are_seen_to_the_precision_that_they_have(mean):
    counts = sampled(np.exp(gaussian()), mean).values
    contrast, less = counts / counts.mean() - 1, counts - counts.mean()
    rounded = (contrast.round(5), contrast.round(3).astype("float32"), less.round(4))
    for values in (*rounded, contrast.astype("float16"), less, less.astype("float32"), less / less.std()):
        np.testing.assert_array_equal(whole_counts.tally([values]).counted(values), counts)


def test_counts_less_a_whole_mean_are_counts():
    counts = np.random.default_rng(0).multinomial(3000, np.full(1000, 0.001))
    np.testing.assert_array_equal(whole_counts.tally([counts - 3.0]).counted(counts - 3.0), counts)


def test_rounding_alone_makes_no_counts():
    g = gaussian().values
    for values in (g.round(1), g.round(2), g.round(5), g.astype("float16"), np.exp(g).astype("float16")):
        assert whole_counts.tally([values]) is None


def test_a_mock_of_counts_is_no_poisson_sample():
    found = verdict(dc.fields.mock(sampled(np.exp(gaussian()), 1)))
    assert not found.counts
    assert found.p_overall > 0.001


def test_only_a_snapshot_is_exempt_for_being_a_cube():
    density = dc.fields.deposit(np.random.default_rng(0).random((8**3, 3)), 8, 1)
    for given in (density, density.assign_attrs(kind="Group"), dc.gaussianize(density, ...)):
        with pytest.raises(ValueError, match="--scheme ngp"):
            verdict(given, 0.25)
    assert not verdict(density.assign_attrs(kind="PartType1"), 0.25).counts


def test_counts_that_were_transformed_are_refused():
    density = dc.fields.deposit(np.random.default_rng(0).random((900, 3)), 8, 1, scheme="ngp")
    with pytest.raises(ValueError, match="only in counts"):
        verdict(dc.gaussianize(density, ..., ties="random"), 0.25)


@pytest.mark.parametrize("first", ["cic", "ngp"])
def test_a_suite_remembers_its_shot_noise(first, tmp_path):
    for k, scheme in enumerate([first, "cic"]):
        points = np.random.default_rng(k).random((300 + k, 3))
        dc.fields.deposit(points, 8, 1, scheme=scheme).to_netcdf(tmp_path / f"{k}.nc")
    suite = dc.open(f"{tmp_path}/?.nc")
    for given in (suite, suite.isel(box=1)):
        with pytest.raises(ValueError, match='scheme="cic"'):
            verdict(given, 0.25)


def test_other_values_are_not_taken_for_counts():
    g = gaussian()
    assert not verdict(np.rint(100 + 4 * g)).counts  # whole, but far too smooth
    assert whole_counts.tally([np.expm1(g.values).astype("float32")]) is None
    with pytest.raises(ValueError, match="counts=False"):
        verdict(g, counts=True)


def test_the_intensity_of_a_negative_binomial_is_gamma():
    counts = np.arange(400.0)
    tally = whole_counts.Tally(counts, np.rint(1e6 * stats.nbinom(2, 1 / 11).pmf(counts)), 1.0, 0.0)
    tally = tally._replace(counts=counts[tally.cells > 0], cells=tally.cells[tally.cells > 0])
    levels = np.array([0.1, 0.5, 0.9, 0.999])
    found = poisson_mixture.fitted_intensity(tally).plausible(levels, np.random.default_rng(0))
    # A quantile of a million cells is known to about half a percent.
    np.testing.assert_allclose(found, stats.gamma(2, scale=10).ppf(levels), rtol=0.02)


def test_shot_noise_that_cannot_be_allowed_for_is_refused(caplog):
    rng = np.random.default_rng(0)
    points = rng.random((3000, 3))
    with pytest.raises(ValueError, match='scheme="ngp"'):
        verdict(dc.fields.deposit(12 * points, 12, 12))
    with pytest.raises(ValueError, match="no weights"):
        verdict(dc.fields.deposit(12 * points, 12, 12, scheme="ngp", weights=rng.random(3000)))
    assert verdict(dc.fields.deposit(12 * points, 12, 12, scheme="ngp", weights=np.full(3000, 2.5))).counts
    verdict(dc.fields.smooth(gaussian((20, 20)), 2))
    assert "smooth=" in caplog.text


def test_fields_without_a_copula_to_test():
    g = gaussian((20, 20))
    for given in (0 * g, g > 0):
        assert np.isnan(verdict(given).p_overall)
    with pytest.raises(ValueError, match="NaN"):
        verdict(g.where(g < 1))
    with pytest.raises(ValueError, match="surrogates must be at least 13"):
        verdict(g, [1, 2, 3])


def test_snapshots_are_tested_apart():
    boxes = [gaussian((200,), seed) for seed in range(2)]
    found = verdict(xr.concat(boxes, "time"), dims="x")
    xr.testing.assert_identical(found.isel(time=1), verdict(boxes[1]))


def test_files_give_the_same_as_memory(starved, monkeypatch):
    counts = sampled(np.exp(gaussian((12, 10, 14))), 2)

    def found():
        return dc.fields.minkowski(counts.chunk(5), 0.3, surrogates=10, smooth=1.2).compute()

    with starved(tile_cells=900) as scratch:
        in_files = found()
        monkeypatch.setattr("dcopula._engine.resources._share", lambda *_: 10**9)
        xr.testing.assert_identical(found(), in_files)
    assert not list(scratch.iterdir())
    xr.testing.assert_allclose(in_files.genus, dc.fields.minkowski(dc.fields.smooth(counts, 1.2), 0.3).genus)


@pytest.mark.parametrize("dim", ["x", "y"])
def test_a_piece_of_a_box_is_refused(dim, starved):
    with starved(), pytest.raises(ValueError, match="not periodic"):
        verdict(gaussian((64, 64)).isel({dim: slice(40)}))

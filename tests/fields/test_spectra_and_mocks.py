import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import dcopula as dc
from tests.generated import field


def numpy_spectrum(a, b, sides):
    waves = np.ix_(*(np.fft.fftfreq(n, side / n) for n, side in zip(a.shape, sides, strict=True)))
    k = np.sqrt(sum(wave**2 for wave in waves)).ravel()
    shell, product = (
        np.rint(k * max(sides)).astype(int),
        (np.fft.fftn(a) * np.fft.fftn(b).conj()).real.ravel(),
    )
    modes, k, power = (np.bincount(shell, weights)[1:] for weights in (None, k, product))
    return (
        modes,
        2 * np.pi * k / np.maximum(modes, 1),
        power / np.maximum(modes, 1) * np.prod(sides) / a.size**2,
    )


def same_values(a, b):
    return a.dtype == b.dtype and np.array_equal(np.sort(a, axis=None), np.sort(b, axis=None))


@pytest.mark.parametrize(
    ("shape", "sides"),
    [((12, 12, 12), (6, 6, 6)), ((9, 14, 11), (4.1, 7, 5.3)), ((16, 9), (8, 4.7)), ((31,), (5,))],
)
def test_the_spectrum_equals_a_numpy_sum(shape, sides, starved):
    coords = {dim: np.arange(n) * side / n for dim, n, side in zip("xyz", shape, sides, strict=False)}
    a, b = (field(shape, seed=seed, dtype="float32").assign_coords(coords) + 100 for seed in (0, 1))
    with starved():
        found = dc.fields.power_spectrum(a.chunk(5), b).compute()
    a, b, kept = a.values.astype(float), b.values.astype(float), slice(found.k.size)
    modes, k, power = (each[kept] for each in numpy_spectrum(a, a, sides))
    other, cross = (numpy_spectrum(first, b, sides)[2][kept] for first in (b, a))
    nyquist = np.pi * min(np.divide(shape, sides))
    assert found.k[-1] <= nyquist * (1 + 1e-9) < found.k[-1] + found.k[0]
    np.testing.assert_array_equal(found.modes, modes)
    np.testing.assert_allclose(found.mean_k, k)
    np.testing.assert_allclose([found.power, found.other_power], [power, other])
    np.testing.assert_allclose(found.correlation, cross / np.sqrt(power * other))


def test_the_spectrum_is_the_one_that_was_generated():
    found = dc.fields.power_spectrum(
        dc.fields.generate((32, 48, 40), (64, 96, 80), lambda k: 30 * k)
    ).compute()
    # A mode and its opposite are one complex number, whose power is exponential.
    assert (abs(found.power / (30 * found.mean_k) - 1) < 4 * np.sqrt(2 / found.modes)).all()


def test_the_spectrum_agrees_with_pylians():
    library = pytest.importorskip("Pk_library")
    cells = np.arange(16)
    # Its shells lie half a mode higher, so these waves are ones that both put in the same shell.
    values = np.cos(np.pi * cells / 4)[:, None, None] + 2 * np.sin(5 * np.pi * cells / 8) + np.zeros((16, 1))
    theirs = library.Pk(values.astype("float32"), 16.0, 0, "None", 1, False)
    ours = dc.fields.power_spectrum(values)
    np.testing.assert_allclose(
        ours.power * ours.modes / 2, (theirs.Pk[:, 0] * theirs.Nmodes3D)[:8], 1e-5, 1e-5
    )


def test_the_spectrum_has_units_and_refuses_gaps():
    found = dc.fields.power_spectrum(field().assign_attrs(units="K"))
    assert (found.power.units, found.k.units) == ("(K)^2 (Mpc/h)^3", "(Mpc/h)^-1")
    with pytest.raises(ValueError, match="NaN"):
        dc.fields.power_spectrum(field().where(field() < 2))


@pytest.mark.parametrize("shape", [(10, 8, 9), (20, 30), (300,)])
def test_a_mock_has_exactly_the_values(shape, starved):
    counts = np.maximum(3 * field(shape), 0).astype("int16")
    with starved():
        found = dc.fields.mock(counts.chunk(7)).compute()
        xr.testing.assert_identical(found, dc.fields.mock(counts))
    assert same_values(found, counts)
    assert not found.equals(counts)
    assert same_values(dc.fields.mock(0 * counts, match=True), 0 * counts)


def test_a_mock_has_the_spectrum_and_a_gaussian_copula():
    given = field((96, 96), spacing=1) ** 2
    mocks = [dc.fields.mock(given, seed) for seed in range(8)]
    own, found = (
        dc.fields.power_spectrum(given),
        sum(dc.fields.power_spectrum(each).power for each in mocks) / 8,
    )
    # Up to half the Nyquist frequency, within the scatter of a single field.
    assert (abs(np.log(found / own.power)) < 3 * np.sqrt(2 / own.modes))[:24].all()
    p = [dc.fields.gaussianity(each, 1, 19).p_overall for each in (given, mocks[0])]
    assert p[0] < 0.001 < p[1]


def test_a_matched_mock_has_the_power_and_records_it():
    given = np.exp(field((24, 24, 24), spacing=1)) + np.random.default_rng(0).random((24, 24, 24))
    found = dc.fields.mock(given.chunk(9), match=True).compute()
    ratio = (dc.fields.power_spectrum(found).power / dc.fields.power_spectrum(given).power).values
    assert same_values(found, given)
    assert abs(ratio - 1).max() < 0.03
    assert found.power_ratio == pytest.approx(ratio[np.abs(np.log(ratio)).argmax()])


def test_matching_a_box_beyond_memory_is_refused():
    large = dc.fields.generate((512, 512, 512), 1, np.ones_like)
    with dc.options(memory="4GB"), pytest.raises(ValueError, match="match=True"):
        dc.fields.mock(large, match=True)


def test_the_mocks_of_two_fields_are_independent():
    noise = xr.DataArray(np.random.default_rng(0).random((2, 50, 50)), dims=("time", "x", "y"))
    first, second = dc.fields.mock(noise, dims=["x", "y"]).values.reshape(2, -1)
    assert abs(np.corrcoef(first, second)[0, 1]) < 4 / 50


@pytest.mark.parametrize("dim", [..., "y", ["y", "x"]])
def test_random_ties_make_counts_exactly_normal(dim, starved):
    counts = xr.DataArray(np.random.default_rng(0).poisson(0.5, (20, 60)).astype(float), dims=("x", "y"))
    counts[:, 3] = np.nan
    found = dc.gaussianize(counts, dim, ties="random", seed=1)
    with starved():
        xr.testing.assert_identical(
            dc.gaussianize(counts.chunk(7), dim, ties="random", seed=1).compute(), found
        )
    assert not found.equals(dc.gaussianize(counts, dim, ties="random"))
    assert found.isnull().equals(counts.isnull())
    values, scores = (each.values[:1] if dim == "y" else each.values for each in (counts, found))
    values, scores = values[~np.isnan(values)], scores[~np.isnan(values)]
    np.testing.assert_allclose(
        np.sort(scores), special.ndtri(np.arange(1, len(scores) + 1) / (len(scores) + 1)), atol=1e-12
    )
    assert (np.diff(values[scores.argsort()]) >= 0).all()


def test_two_arrays_break_their_ties_independently():
    sparse = np.zeros((2, 2500))
    sparse[0, 0] = sparse[1, 1] = 1
    a, b = (dc.gaussianize(row, ties="random").values for row in sparse)
    assert min(stats.pearsonr(a, other).pvalue for other in (b, np.roll(a, 1), np.arange(2500))) > 0.001

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

import dcopula as dc
from dcopula.fields.smoothing.kernels.windows import window_factors
from tests.fields import brute_force
from tests.generated import field


@pytest.mark.parametrize("radius", [0.5, 1.0, 1.3])
@pytest.mark.parametrize("spacing", [(0.5, 0.5, 0.5), (0.5, 0.7, 0.4), (0.5, 0.3), (0.4,)])
def test_the_tophat_weighs_cells_by_their_volume_inside(radius, spacing):
    values = field((12, 10, 14)[: len(spacing)])
    values = values.assign_coords(
        {d: np.arange(values.sizes[d]) * s for d, s in zip(values.dims, spacing, strict=True)}
    )
    weights = brute_force.sphere(radius, spacing, points=[100_000, 500, 30][len(spacing) - 1])
    expected = ndimage.convolve(values.values, weights, mode="wrap")
    np.testing.assert_allclose(dc.fields.smooth(values, radius), expected, atol=1e-3)


def test_the_gaussian_window_equals_scipys():
    values = field()
    expected = ndimage.gaussian_filter(values.values, 2.0, mode="wrap", truncate=5)
    np.testing.assert_allclose(dc.fields.smooth(values, 1.0, window="gaussian"), expected, atol=1e-10)


@pytest.mark.parametrize("radius", [2, 7.5])
def test_wide_and_narrow_windows_across_tiles(radius, starved):
    values = field((20, 16, 18), spacing=1)
    (weights,) = window_factors("tophat", radius, np.ones(3))
    with starved(tile_cells=500):
        found = dc.fields.smooth(values.chunk(3), radius)
    np.testing.assert_allclose(
        found, ndimage.convolve(values.values, weights / weights.sum(), mode="wrap"), atol=1e-13
    )


@pytest.mark.parametrize("radius", [2, 7])
@pytest.mark.parametrize("floor", [0.0, -1.0, 0.1])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_voids_stay_tied_and_mass_is_kept(radius, floor, dtype):
    values = np.full((24, 24, 24), floor, dtype)
    values[3, 4, 5] = 1e4
    smoothed = dc.fields.smooth(values, radius).values
    (weights,) = window_factors("tophat", radius, np.ones(3))
    assert smoothed.dtype == dtype
    assert smoothed.min() == values.min()
    assert (smoothed > smoothed.min()).sum() == np.count_nonzero(weights)
    assert smoothed.sum(dtype=float) == pytest.approx(values.sum(dtype=float), rel=1e-6)


def test_the_order_of_the_axes_breaks_no_tie():
    counts = xr.DataArray(np.random.default_rng(0).poisson(0.1, (14, 14, 14)), dims=tuple("xyz"))
    xr.testing.assert_identical(dc.fields.smooth(counts.T, 2.2).T, dc.fields.smooth(counts, 2.2))


def test_a_radius_beyond_half_the_box_is_refused():
    with pytest.raises(ValueError, match=r"3 Mpc/h is beyond half the box, 2\.5 Mpc/h. Reduce radius"):
        dc.fields.smooth(field(), 3)


def test_a_window_that_the_memory_cannot_hold_is_refused_at_once():
    large = xr.DataArray(da.zeros((512,) * 3, chunks=128))
    with (
        dc.options(memory="800MB"),
        pytest.raises(ValueError, match=r"window needs about 1\.\d+ GiB for each thread"),
    ):
        dc.fields.smooth(large, 120)
    with dc.options(memory="800MB"):
        assert dc.fields.smooth(large, 20).shape == large.shape


@pytest.mark.parametrize("tile_cells", [2**21, 3000])
@pytest.mark.parametrize(
    ("window", "radius"), [("tophat", 2), ("tophat", 7), ("gaussian", 1), ("gaussian", 4)]
)
@pytest.mark.parametrize("kind", ["mild", "twelve decades", "far from 0", "tiny", "huge"])
def test_single_precision_keeps_the_order_of_a_fields_values(window, radius, kind, tile_cells, starved):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(36, 30, 33)), 5, mode="wrap")
    noise /= noise.std()
    made = {"mild": noise, "twelve decades": 100**noise, "far from 0": 280 + 10 * noise}
    values = (made | {"tiny": 1e-36 * np.exp(noise), "huge": 1e37 * noise})[kind].astype("f4")
    with starved(tile_cells=tile_cells):
        found = dc.fields.smooth(values, radius, window=window).values
    expected = values.astype(float)
    for factor in window_factors(window, radius, np.ones(3)):
        expected = ndimage.convolve(expected, factor / factor.sum(), mode="wrap")
    assert found.dtype == np.float32
    # A hundredth of the distance from the least value, and the rounding of a sum of the values' own size.
    assert (abs(found - expected) < 0.01 * (expected - values.min()) + 1e-5 * abs(expected)).all()
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("tile_cells", [2**21, 3000])
@pytest.mark.parametrize(("window", "radius"), [("tophat", 2), ("tophat", 6), ("gaussian", 0.9)])
@pytest.mark.parametrize("level", [-0.7, 0.0, 0.3])
def test_a_plateau_within_the_range_stays_tied_in_single_precision(
    window, radius, level, tile_cells, starved
):
    values = np.full((40, 24, 24), level, "f4")
    values[:8] += np.random.default_rng(0).normal(size=(8, 24, 24)).astype("f4")
    with starved(tile_cells=tile_cells):
        assert (dc.fields.smooth(values, radius, window=window).values[15:33] == np.float32(level)).all()


def test_a_wide_gaussian_leaves_a_void_tied():
    values = np.full((90, 8, 8), -1, "f4")
    values[0] = 50
    smoothed = dc.fields.smooth(values, 4, window="gaussian").values
    assert (smoothed[21:70] == -1).all()
    assert (np.diff(smoothed[:18], axis=0) < 0).all()


def _with(values, *outliers):
    values.flat[[0, values.size // 2][: len(outliers)]] = outliers
    return values


HARD_FOR_SINGLE_PRECISION = {
    "pressure": lambda z: 101_325 + z,
    "near 1": lambda z: 1 + 1e-5 * z,
    "voids": lambda z: np.maximum(np.exp(3 * ndimage.gaussian_filter(z, 3, mode="wrap") / 0.03) - 3, 0) - 1,
    "a spike": lambda z: _with(z, 3e6),
    "two spikes": lambda z: _with(z, 1e10, -1e10),
    "a fill value": lambda z: _with(z, 1e20),
}


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize(
    ("window", "radius"), [("tophat", 4), ("tophat", 7), ("gaussian", 1), ("gaussian", 3.3)]
)
@pytest.mark.parametrize("kind", HARD_FOR_SINGLE_PRECISION)
def test_offsets_voids_and_outliers_move_no_rank(kind, window, radius, periodic):
    values = HARD_FOR_SINGLE_PRECISION[kind](np.random.default_rng(0).normal(size=(40, 36, 36))).astype("f4")
    sums, weight = values.astype(float), np.ones(values.shape)
    for factor in window_factors(window, radius, np.ones(3)):
        edges = "wrap" if periodic else "constant"
        sums, weight = (ndimage.convolve(each, factor / factor.sum(), mode=edges) for each in (sums, weight))
    expected = (sums / weight).astype("f4").ravel()
    found = dc.fields.smooth(values, radius, window=window, periodic=periodic).values.ravel()
    # Errors of a thousandth of a decile move a value past a few ten-thousandths of the others.
    ordered, ulp = np.sort(expected), np.spacing(abs(expected))
    low, high = np.minimum(found, expected) + ulp, np.maximum(found, expected) - ulp
    assert (ordered.searchsorted(high) - ordered.searchsorted(low, "right")).max() < 1e-3 * len(ordered)

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

import dcopula as dc
from dcopula.fields.smoothing.kernels.windows import window_factors
from tests.fields import brute_force
from tests.generated import field


@pytest.mark.parametrize("radius", [0.2, 0.5, 1.0, 1.3])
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

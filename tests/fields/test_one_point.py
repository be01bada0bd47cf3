import numpy as np
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from tests.generated import field


@pytest.mark.parametrize("bins", [13, np.geomspace(0.1, 5, 9)])
def test_equals_numpy_and_scipy(bins, starved):
    values = np.exp(field())
    values[0, 0] = np.nan
    with starved():
        found = dc.fields.one_point(values.chunk(5), bins=bins).compute()
    flat = values.values[np.isfinite(values.values)]
    counts, edges = np.histogram(flat, bins)
    np.testing.assert_allclose(found.pdf, counts / len(flat) / np.diff(edges))
    np.testing.assert_allclose(found.value - found.width / 2, edges[:-1])
    variance, skewness, kurtosis = flat.var(), stats.skew(flat), stats.kurtosis(flat)
    expected = [
        len(flat),
        flat.mean(),
        variance,
        skewness,
        kurtosis,
        skewness / variance**0.5,
        kurtosis / variance,
    ]
    names = ["n", "mean", "variance", "skewness", "kurtosis", "s3", "s4"]
    np.testing.assert_allclose([found[name] for name in names], expected)


def test_a_constant_field_has_no_shape():
    found = dc.fields.one_point(np.full(30, 0.1))
    assert found.variance == 0
    assert np.isnan([found.skewness, found.s3]).all()
    assert dc.fields.one_point(np.array([0.3, 0.1 + 0.2, 0.3])).n == 3
    empty = dc.fields.one_point(np.full(3, np.nan))
    assert (empty.n, empty["mean"].isnull(), empty.pdf.isnull().all()) == (0, True, True)


@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning")  # the density is beyond any float
def test_a_range_of_the_smallest_floats():
    found = dc.fields.one_point(np.array([0, 1e-310, 9e-311, 2e-311]), bins=4)
    np.testing.assert_array_equal(found.pdf > 0, [True, False, False, True])


@pytest.mark.parametrize("origin", [0, -1])
@pytest.mark.parametrize("empty", [0, 300])
def test_logarithmic_bins_hold_every_cell(origin, empty):
    density = np.exp(2 * np.random.default_rng(0).normal(size=1000))
    density[:empty] = 0
    found = dc.fields.one_point(xr.DataArray(density + origin).chunk(170), bins="log").compute()
    edges = np.geomspace(density[empty:].min(), density.max(), 100 if empty else 101)
    counts = np.histogram(density[empty:].clip(edges[0] * 1.001, edges[-1] / 1.001), edges)[0]
    np.testing.assert_allclose(found.pdf * found.width * 1000, [empty, *counts] if empty else counts)
    np.testing.assert_allclose(found.width[bool(empty) :], np.diff(edges), rtol=1e-9)
    assert found.origin == origin


def test_logarithmic_bins_of_fields_that_have_no_logarithm():
    for value in (-1.0, -0.5, 0.0, 3.0):
        found = dc.fields.one_point(np.full(5, value), bins="log")
        assert (found.pdf * found.width).sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="falls to -2"):
        dc.fields.one_point(np.array([-2.0, 1.0]), bins="log")

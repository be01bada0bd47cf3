import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import stats

import dcopula as dc
from tests.generated import climate

NAN = np.nan


def scipy_ranks(values, axis=None):
    values = np.asarray(values, float)
    ranks = stats.rankdata(np.where(np.isfinite(values), values, NAN), axis=axis, nan_policy="omit")
    return ranks.reshape(values.shape)


@given(
    hnp.arrays(
        st.sampled_from(["f4", "f8", ">f8", "i2", "u1", "?"]),
        hnp.array_shapes(min_dims=2, max_dims=2, max_side=40),
    )
)
def test_ranks_equal_scipys(values):
    found = dc.rank(xr.DataArray(values, dims=("time", "cell")), "time")
    np.testing.assert_array_equal(found, scipy_ranks(values, axis=0))


@pytest.mark.parametrize("spread", [1e-12, 2.0**-52])
@pytest.mark.parametrize("n", [7, 30, 5000])
def test_float64_values_that_differ_in_their_last_bits(n, spread):
    k = np.random.default_rng(n).permutation(n)
    np.testing.assert_array_equal(dc.rank(1 + k * spread), k + 1)
    mixed = np.concatenate([-1 - k // 2 * spread, [NAN, 5.0, -np.inf], 3 + k % 5 * spread])
    np.testing.assert_array_equal(dc.rank(mixed), scipy_ranks(mixed))


def test_the_two_zeros_tie():
    np.testing.assert_array_equal(dc.rank([0.0, -0.0, -5e-324, 5e-324]), [2.5, 2.5, 1, 4])


def test_ranks_over_both_dimensions():
    values = xr.DataArray([[10, 40], [20, 30]], dims=("a", "b"))
    for dim in (..., ["a", "b"]):
        np.testing.assert_array_equal(dc.rank(values, dim), [[1, 4], [2, 3]])
    np.testing.assert_array_equal(dc.rank(values.values, ...), [[1, 4], [2, 3]])


def test_uniform_and_normal_scores():
    values = [3.0, NAN, 1.0, 3.0, 2.0]
    np.testing.assert_array_equal(dc.to_uniform(values), scipy_ranks(values) / 5)
    np.testing.assert_allclose(dc.gaussianize(values), stats.norm.ppf(scipy_ranks(values) / 5))


@pytest.mark.parametrize("route", ["scratch", "no shared disk"])
@pytest.mark.parametrize(
    "kind", ["random", "sorted", "mostly equal", "constant", "few values", "gaps", "all missing"]
)
def test_whole_arrays_rank_exactly_out_of_core(kind, route, starved):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(20, 11, 13))
    values = {
        "random": values.astype("float32"),
        "sorted": np.sort(values, axis=None).reshape(values.shape),
        "mostly equal": np.where(np.abs(values) < 1.8, 0.0, values),
        "constant": np.ones_like(values),
        "few values": np.rint(values * 3).astype("int16"),
        "gaps": np.where(values > 1, np.inf, np.where(values < -1, NAN, 1 + values * 1e-13)),
        "all missing": values * NAN,
    }[kind]
    with starved(route, task_bytes=2**15):
        lazy = dc.rank(xr.DataArray(values).chunk({"dim_0": 3}), ...)
        assert lazy.data.npartitions > 4
        np.testing.assert_array_equal(lazy, scipy_ranks(values))


def test_no_two_ranks_collide_past_single_precision(tmp_path):
    n = 2**24 + 2**12
    order = np.arange(n) * 7919 % n
    with dc.options(memory="1GB", scratch=tmp_path):
        ranks = dc.rank(xr.DataArray(order * 0.37).chunk(2**21), ...)
    assert ranks.data.npartitions > 1
    assert np.array_equal(ranks, order + 1)


@pytest.mark.parametrize(
    ("x", "y", "rho", "tau"),
    [
        ([1, 2, 2, NAN, 5, 6, 7], [2, 1, 4, 9, NAN, 4, 8], 0.763158, 2 / 3),
        ([0, 0, 0, 0, 0, 0, 1, 2, 3, 4], [3, 1, 4, 2, 6, 5, 7, 9, 8, 10], 0.873970, 0.762063),
        ([1, 2, NAN], [1, 2, 3], NAN, NAN),
        ([1, 1, 1, 1], [1, 2, 3, 4], NAN, NAN),
    ],
)
def test_known_correlations(x, y, rho, tau):
    np.testing.assert_allclose([dc.spearman(x, y), dc.kendall(x, y)], [rho, tau], atol=5e-7)


@pytest.mark.parametrize("steps", [3, 63, 64, 65, 2047, 2049, 70_000])
@pytest.mark.parametrize("levels", [(None, None), (3, None), (None, 40), (5, 7)])
def test_correlations_equal_scipys(steps, levels):
    rng = np.random.default_rng(steps)
    x = rng.normal(size=steps) + np.arange(steps) % 3 * 5
    x, y = (
        v if k is None else np.rint(v * k / 9)
        for v, k in zip((x, x + rng.normal(size=steps)), levels, strict=True)
    )
    x[5::7] = NAN
    both = np.isfinite(x)
    assert dc.spearman(x, y) == pytest.approx(stats.spearmanr(x[both], y[both]).statistic, abs=1e-12)
    assert dc.kendall(x, y) == pytest.approx(stats.kendalltau(x[both], y[both]).statistic, abs=1e-12)


def test_four_million_steps_of_two_values():
    rng = np.random.default_rng(0)
    x = rng.random(4_000_000) < 0.5
    y = x ^ (rng.random(x.size) < 0.2)
    assert dc.kendall(x, y) == pytest.approx(stats.kendalltau(x, y).statistic, abs=1e-12)


def test_every_memory_layout_gives_the_same():
    x, _ = climate(steps=700, lats=30, lons=40)
    expected = scipy_ranks(x.values, axis=0)
    for order in (("time", "lat", "lon"), ("lat", "time", "lon"), ("lon", "lat", "time")):
        stored = x.transpose(*order).copy(data=np.ascontiguousarray(x.transpose(*order)))
        np.testing.assert_array_equal(dc.rank(stored).transpose(*x.dims), expected)
    np.testing.assert_array_equal(dc.rank(x[:, ::-1, 1::3]), expected[:, ::-1, 1::3])

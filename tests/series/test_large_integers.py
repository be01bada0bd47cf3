"""Integers beyond 2**53 give what small ones in the same order give, or an error."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import special, stats

import dcopula as dc

LEVELS = {
    "close": np.array([2**60 + k for k in range(60)], np.int64),
    "mixed": np.array([start + k for start in (-(2**63), -10, 2**63 - 20) for k in range(20)], np.int64),
    "unsigned": np.array([start + k for start in (0, 2**53 - 10, 2**64 - 20) for k in range(20)], np.uint64),
}
each_kind = pytest.mark.parametrize("levels", LEVELS.values(), ids=LEVELS)


def drawn(levels, seed=0, shape=(80, 4, 5), dims=("time", "lat", "lon")):
    """Large integers, and small ones with the same order and ties."""
    small = xr.DataArray(np.random.default_rng(seed).integers(len(levels), size=shape), dims=dims)
    return small.copy(data=levels[small.values]), small


@each_kind
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("dim", "axis"), [("time", 0), (..., None)])
def test_ranks_are_exact(levels, lazy, dim, axis):
    large, small = drawn(levels)
    large = large.chunk(time=9) if lazy else large
    ranks = stats.rankdata(small, axis=axis).reshape(small.shape)
    uniform = ranks / (1 + (small.size if axis is None else len(small)))
    np.testing.assert_array_equal(dc.rank(large, dim), ranks)
    np.testing.assert_allclose(dc.to_uniform(large, dim), uniform)
    np.testing.assert_allclose(dc.gaussianize(large, dim), special.ndtri(uniform), atol=1e-12)


@each_kind
@pytest.mark.parametrize("in_order", [False, True])
def test_ranks_are_exact_out_of_core(levels, in_order, starved):
    large, small = drawn(levels)
    if in_order:  # some blocks then hold only small values
        large, small = (a.copy(data=np.sort(a, axis=None).reshape(a.shape)) for a in (large, small))
    with starved():
        found = dc.rank(large.chunk(time=9), ...)
        assert found.data.npartitions > 1
        np.testing.assert_array_equal(found.values.ravel(), stats.rankdata(small))


@each_kind
@pytest.mark.parametrize("lazy", [False, True])
def test_dependence_is_exact(levels, lazy):
    (x, small_x), (y, small_y) = drawn(levels), drawn(levels, seed=1)
    x, cell = x.chunk(time=9) if lazy else x, (small_x[:, 1, 2], small_y[:, 1, 2])
    assert float(dc.spearman(x, y)[1, 2]) == pytest.approx(stats.spearmanr(*cell).statistic)
    assert float(dc.kendall(x, y)[1, 2]) == pytest.approx(stats.kendalltau(*cell).statistic)
    xr.testing.assert_equal(dc.fit(x, y, family="frank"), dc.fit(small_x, small_y, family="frank"))


@each_kind
@pytest.mark.parametrize("lazy", [False, True])
def test_the_ranks_of_fields_are_exact(levels, lazy, starved):
    large, small = drawn(levels, shape=(12, 12, 12), dims=("x", "y", "z"))
    with starved():
        found, expected = (
            dc.fields.pair_copula(field.chunk(5) if lazy else field, [1], bins=4).compute()
            for field in (large, small)
        )
    xr.testing.assert_equal(found.copula, expected.copula)
    xr.testing.assert_equal(found.spearman, expected.spearman)
    if levels is LEVELS["close"]:  # a shift changes no covariance
        xr.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    "call",
    [
        dc.standardize,
        lambda x: dc.sweep(x, x),
        lambda x: dc.map_cells(lambda a: {"a": a}, x, per_step="a"),
        lambda x: dc.fields.one_point(x.rename(time="z")),
        lambda x: dc.fields.smooth(x.rename(time="z"), 1),
        lambda x: dc.fields.pair_copula(x.rename(time="z"), [1], pairs=100),
    ],
)
def test_functions_of_the_values_refuse_to_merge_them(call):
    large, _ = drawn(LEVELS["close"], shape=(30, 12, 12))
    for given in (large, large.chunk(7)):
        with pytest.raises(ValueError, match="same number in float64"):
            call(given).compute()


def test_large_integers_that_stay_distinct_are_used():
    large, small = drawn(np.arange(60) * 2**56)
    xr.testing.assert_allclose(dc.standardize(large), dc.standardize(small))


def test_lists_and_nullable_series():
    values = [2**60 + 1, 2**60, 3]
    for given in (values, pd.Series(values, dtype="Int64")):
        assert dc.rank(given).values.tolist() == [3, 2, 1]
    for given in ([*values, np.nan], pd.Series([*values, None], dtype="Int64")):
        with pytest.raises(ValueError, match=r"x holds .* same number in float64"):
            dc.rank(given)

import numba
import numpy as np
import pytest

from dcopula._numerics import elementary, global_ranks
from dcopula._numerics.global_ranks import Census
from dcopula._numerics.maximize import maximize

MAGNITUDES = np.geomspace(1e-300, 700, 20_000)


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("exp", np.concatenate([MAGNITUDES, -MAGNITUDES, np.linspace(-40, 40, 9999)])),
        ("expm1", np.concatenate([MAGNITUDES, -MAGNITUDES, np.linspace(-40, 40, 9999)])),
        ("log", np.concatenate([MAGNITUDES, 1 / MAGNITUDES, np.linspace(0.3, 3, 9999)])),
        ("log1p", np.concatenate([MAGNITUDES, np.linspace(-0.999, 3, 9999)])),
    ],
)
def test_elementary_functions_are_good_to_the_last_bits(name, x):
    function = getattr(elementary, name)
    found = numba.njit(lambda values: np.array([function(value) for value in values]))(x)
    np.testing.assert_allclose(found, getattr(np, name)(x), rtol=1e-15)


@pytest.mark.parametrize(
    "shape",
    [lambda d: -(d**2), lambda d: -np.log1p(d**2), lambda d: d - np.exp(d), lambda d: -np.hypot(d, 1)],
)
def test_maximize_from_any_start(shape):
    rng = np.random.default_rng(0)
    peak, start = rng.uniform(-25, 25, 2000), rng.uniform(-22, 22, 2000)
    found = maximize(lambda x: shape(x - peak), start, -20.0, 20.0)
    assert found.converged.all()
    np.testing.assert_allclose(found.argument, peak.clip(-20, 20), atol=5e-3)
    np.testing.assert_allclose(found.value, shape(peak.clip(-20, 20) - peak), atol=1e-4)
    assert (np.abs(found.argument[np.abs(peak) > 20.01]) == 20).all()


def test_maximize_reports_a_function_without_values():
    assert not maximize(lambda x: x * np.nan, np.zeros(1), -1.0, 1.0).converged[0]


def test_ranks_stay_exact_past_32_bits():
    values, splitters = np.array([9.0, 5.0, 7.0]), np.array([5.0, np.inf])
    censuses = [Census(2**33, 2**34, 2**34), Census(2**31 - 1, 0, 1)]
    ranked = [np.empty((2, 0), np.uint32), np.array([[2**31 - 2, 4], [1, 1]], np.uint32)]
    standing = global_ranks.merge(values, splitters, ranked, censuses)
    expected = [2**33 + 2**34 + 2**31 - 1, 2**33 + (2**34 + 1) / 2, 2**33 + 2**34 + 5]
    assert standing.mean_ranks().tolist() == expected

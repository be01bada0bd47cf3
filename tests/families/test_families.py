"""One suite for every family."""

from functools import cache

import numba
import numpy as np
import pandas as pd
import pytest
import pyvinecopulib as pv
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dcopula.families import FITTED, Frank, Gaussian
from dcopula.kernels.formulas import scalar_formulas

# Beyond |τ| = 0.8 pyvinecopulib loses digits, and the reference values take over.
COPULAS = [family.from_kendall(tau) for family in (Frank, Gaussian) for tau in (-0.8, -0.3, 0.02, 0.5, 0.8)]
each_copula = pytest.mark.parametrize("copula", COPULAS, ids=repr)
U, V = np.random.default_rng(0).uniform(0.001, 0.999, (2, 500))


def oracle(copula):
    return pv.Bicop(family=getattr(pv.families, copula.name), parameters=np.array([[copula.theta]]))


def test_reference_values(shared):
    rows = pd.read_csv(shared("reference/family_values.csv")).query("family == 'frank'")
    assert len(rows) == 70
    copula = Frank(rows.theta)
    for name in ("cdf", "h", "h_inverse"):
        np.testing.assert_allclose(getattr(copula, name)(rows.u, rows.v), rows[name], rtol=1e-11)
    np.testing.assert_allclose(copula.logpdf(rows.u, rows.v), rows.logpdf, rtol=1e-11, atol=1e-14)


def test_frank_where_the_textbook_formulas_fail():
    assert Frank(100).cdf(0.6, 0.6) == pytest.approx(0.593068528194, abs=1e-12)
    assert Frank(-100).cdf(0.6, 0.6) == pytest.approx(0.200000000021, abs=1e-12)
    assert Frank(60).h_inverse(0.9, 0.95) == pytest.approx(0.948306968045, abs=1e-12)
    assert Frank(3e-6).kendall == pytest.approx(3.33333e-7, abs=1e-12)
    assert Frank(5000).cdf(0.3, 0.6) == pytest.approx(0.3)
    assert Frank(-5000).h_inverse(0.3, 0.5) == pytest.approx(0.7)


@pytest.mark.parametrize("copula", [Frank(0), Gaussian(0)], ids=repr)
def test_zero_is_independence(copula):
    np.testing.assert_allclose(copula.cdf(U, V), U * V, rtol=1e-11)
    np.testing.assert_allclose(copula.pdf(U, V), 1, rtol=1e-13)
    np.testing.assert_allclose([copula.h(U, V), copula.h_inverse(U, V)], [V, V], rtol=1e-12)
    assert (copula.kendall, copula.spearman, copula.tail_dependence) == (0, 0, (0, 0))


@each_copula
def test_agrees_with_pyvinecopulib(copula):
    points, other = np.column_stack([U, V]), oracle(copula)
    np.testing.assert_allclose(copula.cdf(U, V), other.cdf(points), atol=1e-7)
    np.testing.assert_allclose(copula.pdf(U, V), other.pdf(points), rtol=1e-5, atol=1e-12)
    np.testing.assert_allclose(copula.h(U, V), other.hfunc1(points), atol=1e-6)
    assert copula.kendall == pytest.approx(other.tau, abs=1e-7)


def test_gaussian_agrees_with_scipy():
    u, v = np.array([0.5, 0.5, 0.2, 0.9, 1e-4]), np.array([0.5, 0.3, 0.5, 0.1, 0.02])
    normal = stats.multivariate_normal(cov=[[1, 0.7], [0.7, 1]])
    np.testing.assert_allclose(Gaussian(0.7).cdf(u, v), normal.cdf(stats.norm.ppf([u, v]).T), rtol=1e-7)
    np.testing.assert_allclose(
        Gaussian.theta_from_spearman(np.array([0.474, 0.139])), [0.4913, 0.1454], atol=5e-5
    )


@each_copula
def test_h_inverse_undoes_h(copula):
    np.testing.assert_allclose(copula.h(U, copula.h_inverse(U, V)), V, atol=1e-10)


@each_copula
def test_the_edges_of_the_square(copula):
    np.testing.assert_allclose([copula.cdf(U, 1), copula.cdf(1, U)], [U, U], atol=1e-14)
    np.testing.assert_allclose([copula.cdf(U, 0), copula.cdf(0, U)], 0, atol=1e-14)
    u, v = np.meshgrid(*[[0, 1e-300, 0.5, 1 - 1e-16, 1]] * 2)
    for values in (copula.cdf(u, v), copula.h(u, v), copula.h_inverse(u, v)):
        assert ((values >= 0) & (values <= 1)).all()
    assert np.isnan([copula.cdf(np.nan, 0.5), copula.h(0.5, np.nan), copula.pdf(np.nan, 0.5)]).all()


@each_copula
def test_samples_and_spearman(copula):
    sample = copula.sample(20_000, seed=1)
    np.testing.assert_array_equal(sample, copula.sample(20_000, seed=1))
    assert stats.kstest(sample[:, 1], "uniform").pvalue > 1e-3
    assert stats.kendalltau(*sample.T).statistic == pytest.approx(copula.kendall, abs=0.015)
    nodes, weights = np.polynomial.legendre.leggauss(300)
    grid = copula.cdf((nodes[:, None] + 1) / 2, (nodes + 1) / 2)
    assert copula.spearman == pytest.approx(3 * weights @ grid @ weights - 3, abs=1e-7)


@pytest.mark.parametrize("family", [Frank, Gaussian])
@given(tau=st.floats(-0.999, 0.999))
def test_from_kendall_inverts_kendall(family, tau):
    assert family.from_kendall(tau).kendall == pytest.approx(tau, rel=1e-10, abs=1e-30)


@pytest.mark.parametrize("family", FITTED.values())
@pytest.mark.parametrize("tau", [-0.98, -0.4, 1e-9, 0.4, 0.98])
def test_compiled_formulas_equal_the_plain_ones(family, tau):
    copula, every = family.from_kendall(tau), _compiled_loop(scalar_formulas(family))
    expected = [copula.cdf(U, V), copula.logpdf(U, V), copula.h(U, V)]
    np.testing.assert_allclose(every(U, V, copula.theta), expected, rtol=1e-11, atol=1e-14)


@cache
def _compiled_loop(formulas):
    def loop(u, v, theta):
        found = np.empty((3, len(u)))
        for k in range(len(u)):
            found[0, k], found[2, k] = formulas.cdf(u[k], v[k], theta), formulas.h(u[k], v[k], theta)
            found[1, k] = formulas.logpdf(u[k], v[k], theta)
        return found

    return numba.njit(loop)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian(1.2), "between -1 and 1, not 1.2"),
        (lambda: Frank(np.inf), "Frank's theta"),
        (lambda: Frank.from_kendall(1), "tau"),
        (lambda: Frank(2).cdf([0.5, 1.01], 0.5), "u must lie between 0 and 1, but holds 1.01"),
        (lambda: Frank(2).h_inverse(0.5, -1), "p must"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()

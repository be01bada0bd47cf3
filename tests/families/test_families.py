"""One suite for every family."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pyvinecopulib as pv
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from dcopula.families import BB1, FAMILIES, Clayton, Frank, Gaussian, Gumbel, Independence, Joe, Student

# Beyond |τ| = 0.8 pyvinecopulib loses digits, and the reference values take over.
COPULAS = [family.from_kendall(tau) for family in (Frank, Gaussian, Student) for tau in (-0.8, 0.02, 0.5)]
COPULAS += [
    family.from_kendall(tau, rotation)
    for family in (Clayton, Gumbel, Joe, BB1)
    for tau, rotation in ((0.02, 0), (0.8, 0), (-0.3, 90), (0.5, 180), (-0.6, 270))
]
each_copula = pytest.mark.parametrize("copula", COPULAS, ids=repr)
WITH_THETA = [family for family in FAMILIES.values() if family.parameters]
U, V = np.random.default_rng(0).uniform(0.001, 0.999, (2, 500))


def oracle(copula):
    parameters = np.array(copula.values)[:, None]
    return pv.Bicop(
        family=getattr(pv.families, copula.name), rotation=int(copula.rotation), parameters=parameters
    )


def test_reference_values():
    """The table was computed from each closed-form C in 1,500-digit arithmetic."""
    table = pd.read_csv(Path(__file__).with_name("family_values.csv"))
    assert set(table.family) == {"clayton", "gumbel", "frank", "joe"}
    for name, rows in table.groupby("family"):
        copula = FAMILIES[name](rows.theta)
        for method in ("cdf", "h", "h_inverse"):
            np.testing.assert_allclose(
                getattr(copula, method)(rows.u, rows.v), rows[method], rtol=1e-11, atol=1e-300
            )
        np.testing.assert_allclose(copula.logpdf(rows.u, rows.v), rows.logpdf, rtol=1e-11, atol=1e-14)


def test_known_values_at_extremes():
    assert Gumbel(120).pdf(0.999, 0.999) == pytest.approx(29937.3932908, abs=1e-6)
    assert Clayton(200).cdf(0.01, 0.01) == pytest.approx(0.00996540262828, abs=1e-14)
    assert Student(0.5, 2.5).cdf(0.05, 0.07) == pytest.approx(0.0228285, abs=5e-8)


@pytest.mark.parametrize("df", [1, 2.5, 7, 50, 1e5])
def test_student_agrees_with_scipy(df):
    copula, (x, y) = Student(0.6, df), stats.t.ppf([U, V], df)
    joint = stats.multivariate_t(shape=[[1, 0.6], [0.6, 1]], df=df).logpdf(np.column_stack([x, y]))
    np.testing.assert_allclose(copula.logpdf(U, V), joint - stats.t.logpdf([x, y], df).sum(0), atol=1e-9)

    def h(u, v):
        x, y = stats.t.ppf([u, v], df)
        return stats.t.cdf((y - 0.6 * x) / np.sqrt((df + x * x) * 0.64 / (df + 1)), df + 1)

    np.testing.assert_allclose(copula.h(U, V), h(U, V), atol=1e-10)
    for u, v in ((0.5, 0.3), (0.9, 0.499), (0.01, 0.98)):
        assert copula.cdf(u, v) == pytest.approx(integrate.quad(h, 0, u, (v,), epsabs=1e-11)[0], abs=1e-9)


@pytest.mark.parametrize(
    "copula", [Student(0.5, 3), Clayton(2), Clayton(2, 180), Gumbel(2), Joe(2, 180), Joe(2, 90)], ids=repr
)
def test_tail_dependence_is_the_limit_along_the_diagonal(copula):
    q = 1e-8
    limits = copula.cdf(q, q) / q, (copula.cdf(1 - q, 1 - q) - 1 + 2 * q) / q
    np.testing.assert_allclose(copula.tail_dependence, limits, atol=1e-3)


def test_everything_broadcasts():
    theta, rotation = np.array([1.5, 3.0, np.nan])[:, None, None], np.array([0, 270])
    found = Gumbel(theta, rotation).h(U[:4, None], 0.3)
    assert found.shape == (3, 4, 2)
    np.testing.assert_array_equal(found[1, :, 1], Gumbel(3, 270).h(U[:4], 0.3))
    assert np.isnan(found[2]).all()
    np.testing.assert_array_equal(Student(0.2, [3, 9]).cdf(0.4, 0.7)[1], Student(0.2, 9).cdf(0.4, 0.7))
    assert Joe([2, 3]).sample(5, seed=0).shape == (5, 2, 2)
    assert Joe(2).pdf([], []).shape == (0,)


def test_frank_where_the_textbook_formulas_fail():
    assert Frank(100).cdf(0.6, 0.6) == pytest.approx(0.593068528194, abs=1e-12)
    assert Frank(-100).cdf(0.6, 0.6) == pytest.approx(0.200000000021, abs=1e-12)
    assert Frank(60).h_inverse(0.9, 0.95) == pytest.approx(0.948306968045, abs=1e-12)
    assert Frank(3e-6).kendall == pytest.approx(3.33333e-7, abs=1e-12)
    assert Frank(5000).cdf(0.3, 0.6) == pytest.approx(0.3)
    assert Frank(-5000).h_inverse(0.3, 0.5) == pytest.approx(0.7)


@pytest.mark.parametrize(
    "copula", [Independence(), Frank(0), Gaussian(0), Clayton(0), Gumbel(1), Joe(1), BB1(0, 1)], ids=repr
)
def test_zero_is_independence(copula):
    np.testing.assert_allclose(copula.cdf(U, V), U * V, rtol=1e-11)
    np.testing.assert_allclose(copula.pdf(U, V), 1, rtol=1e-13)
    np.testing.assert_allclose([copula.h(U, V), copula.h_inverse(U, V)], [V, V], rtol=1e-12)
    np.testing.assert_allclose([copula.kendall, copula.spearman, *copula.tail_dependence], 0, atol=1e-14)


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


@pytest.mark.parametrize("family", WITH_THETA)
@pytest.mark.parametrize("tau", [1e-7, 0.3, -0.9, 0.98])
def test_h_inverse_holds_far_into_the_corners(family, tau):
    copula, (u, p) = family.from_kendall(tau), special.expit(np.random.default_rng(0).normal(0, 6, (2, 5000)))
    v = copula.h_inverse(u, p)
    assert (np.abs(copula.h(u, v) - p) < 1e-12 * (1 + copula.pdf(u, v))).all()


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


@pytest.mark.parametrize("family", WITH_THETA)
@given(tau=st.floats(-0.999, 0.999))
def test_from_kendall_inverts_kendall(family, tau):
    assert family.from_kendall(tau).kendall == pytest.approx(tau, rel=1e-10, abs=1e-15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian(1.2), "between -1 and 1, not 1.2"),
        (lambda: Clayton(-2), "at least 0, not -2. For negative dependence, use rotation=90 or 270"),
        (lambda: Joe(2, rotation=45), "0, 90, 180 or 270, not 45"),
        (lambda: Gumbel.from_kendall(-0.5, rotation=180), "90 and 270 are for negative"),
        (lambda: Student(0.5, 0), "at least 1"),
        (lambda: BB1(1, 0.5), "BB1's delta must be at least 1, not 0.5.$"),
        (lambda: BB1.from_kendall(0.2, delta=2), "no nearer to tau = 0.2 than 0.5. Choose another delta"),
        (lambda: Independence.from_kendall(0.3), "tau = 0"),
        (lambda: Frank(np.inf), "Frank's theta"),
        (lambda: Frank.from_kendall(1), "tau"),
        (lambda: Frank(2).cdf([0.5, 1.01], 0.5), "u must lie between 0 and 1, but holds 1.01"),
        (lambda: Frank(2).h_inverse(0.5, -1), "p must"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()

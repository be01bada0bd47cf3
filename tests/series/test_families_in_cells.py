"""Fitting, choosing and using every family, with a different one in every cell."""

import numpy as np
import pytest
import pyvinecopulib as pv
import xarray as xr
from scipy import optimize, signal, special, stats

import dcopula as dc
from dcopula.families import AUTO, FAMILIES, Clayton, Frank, Gaussian, Gumbel, Independence, Joe, Student

NAMES = [family.name for family in AUTO if family.parameters]
BY_CODE = {family.code: family for family in FAMILIES.values()}


def cells(samples):
    """x and y, with a cell for each sample."""
    return [xr.DataArray(side, dims=("time", "cell")) for side in np.stack(samples, axis=-1).swapaxes(0, 1)]


def copula_of(cell):
    return BY_CODE[cell.family.item()].from_variables(
        {name: cell[name].item() for name in cell if not cell[name].ndim}
    )


def assert_no_worse_than_pyvinecopulib(pairs, name):
    model = dc.fit(pairs, family=name)
    assert set(model.status.values) <= {0, 3}
    for k in range(pairs.sizes["cell"]):
        points, cell = np.column_stack([pairs.u[:, k], pairs.v[:, k]]), model.isel(cell=k)
        assert cell.loglik == pytest.approx(copula_of(cell).logpdf(*points.T).sum(), abs=5e-7)
        for rotation in (0, 90, 180, 270) if name in ("clayton", "gumbel", "joe") else (0,):
            theirs = pv.Bicop(family=getattr(pv.families, name), rotation=rotation)
            theirs.fit(points)
            # Their estimate by our formula, as theirs loses digits at strong dependence.
            theta, df = np.append(theirs.parameters, np.nan)[:2]
            copula = FAMILIES[name].from_variables({"theta": theta, "df": df, "rotation": rotation})
            assert cell.loglik > copula.logpdf(*points.T).sum() - 1e-6


@pytest.mark.parametrize("name", NAMES)
def test_no_fit_is_worse_than_pyvinecopulibs(name):
    taus = (0.02, -0.02, 0.3, -0.7, 0.95)
    samples = [
        FAMILIES[of].from_kendall(tau).sample(150, seed)
        for seed, (of, tau) in enumerate((o, t) for o in NAMES for t in taus)
    ]
    assert_no_worse_than_pyvinecopulib(dc.pseudo_observations(*cells(samples)), name)


@pytest.mark.parametrize("name", NAMES)
def test_nor_on_real_cells(name, shared):
    x, y = (
        dc.open(shared("data/navy_winds.nc"), variable)[:, 3::9, ::18].load() for variable in ("UWND", "VWND")
    )
    assert_no_worse_than_pyvinecopulib(
        dc.pseudo_observations(x, y).stack(cell=x.dims[1:]).drop_vars(x.dims[0]).rename({x.dims[0]: "time"}),
        name,
    )


TRUTHS = [
    Independence(),
    Gaussian(-0.6),
    Student(0.5, 3),
    Clayton(2, 90),
    Clayton(2, 180),
    Gumbel(2, 270),
    Frank(6),
    Joe(1.6),
]


@pytest.mark.parametrize("method", ["mle", "itau"])
def test_auto_finds_each_cells_family(method):
    x, y = cells([copula.sample(6000, seed) for seed, copula in enumerate(TRUTHS)])
    result = dc.sweep(x, y, family="auto", method=method, criterion="bic", rule="band", probability=True)
    pairs = dc.pseudo_observations(x, y)
    medians = dc.conditional_quantile(result, pairs.u, 0.5)
    for k, truth in enumerate(TRUTHS):
        found = copula_of(result.isel(cell=k))
        assert (found.name, found.rotation) == (truth.name, truth.rotation)
        assert found.theta == pytest.approx(truth.theta, rel=0.07)
        np.testing.assert_array_equal(result.p[:, k], found.h(pairs.u[:, k], pairs.v[:, k]))
        np.testing.assert_array_equal(medians[:, k], found.h_inverse(pairs.u[:, k], 0.5))
    assert result.df[2] == pytest.approx(3, abs=0.6)
    np.testing.assert_allclose((result.flag != 0).mean("time"), 0.1, atol=0.008)
    xr.testing.assert_equal(dc.flag_anomalies(result, pairs, rule="band"), result.flag)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_the_lowest_criterion_wins(criterion):
    x, y = cells([Student(0.15, 9).sample(200, seed) for seed in range(40)])
    each = xr.concat([dc.fit(x, y, family=family.name) for family in AUTO], "candidate")
    xr.testing.assert_equal(
        dc.fit(x, y, criterion=criterion), each.isel(candidate=each[criterion].argmin("candidate"))
    )
    np.testing.assert_allclose(
        each.aic + 2 * each.loglik, np.outer([0, 2, 4, 2, 2, 2, 2], np.ones(40)), atol=1e-12
    )


@pytest.mark.parametrize(("name", "theta"), [("clayton", 5.5), ("gumbel", 3.75)])
def test_negative_dependence_is_a_rotation(name, theta):
    model = dc.fit([1, 2, 3, 4, 5, 6], [6, 4, 5, 2, 3, 1], family=name, method="itau", min_samples=5)
    assert (model.kendall, model.theta) == (pytest.approx(-11 / 15), pytest.approx(theta))
    assert model.rotation in (90, 270)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("method", ["mle", "itau"])
@pytest.mark.parametrize("sign", [1, -1])
def test_fits_reach_the_bound(name, method, sign):
    x = np.arange(500.0)
    result = dc.sweep(x, sign * x, family=name, method=method)
    assert result.status == 3
    assert copula_of(result).kendall == pytest.approx(sign * 0.98)
    assert not result.flag.any()


@pytest.mark.parametrize("truth", TRUTHS[1:], ids=repr)
@pytest.mark.parametrize("dry_x", [0, 0.3])
def test_heavy_ties_in_every_family(truth, dry_x):
    x, y = cells([truth.sample(1500, seed) for seed in range(4)])
    model = dc.fit(x.clip(min=dry_x), y.clip(min=0.5), family=truth.name)
    assert (model.rotation == truth.rotation).all()
    assert float(model.theta.mean()) == pytest.approx(truth.theta, rel=0.07)


def dependent_pairs(truth, steps, count, phi):
    """Series whose normal scores remember with AR(1) coefficient `phi`, and have the copula `truth`."""
    noise = np.random.default_rng(7).normal(size=(2, steps + 100, count))
    u, p = special.ndtr(signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise, axis=1)[:, 100:])
    return (xr.DataArray(side, dims=("time", "cell")) for side in (u, truth.h_inverse(u, p)))


@pytest.mark.parametrize(
    "truth", [Gaussian(0.6), Student(0.5, 5), Clayton(2, 90), Gumbel(2), Frank(-5), Joe(2, 180)], ids=repr
)
@pytest.mark.parametrize("method", ["mle", "itau"])
@pytest.mark.parametrize(("phi", "least", "most"), [(0.0, 0.93, 0.97), (0.8, 0.90, 1.0)])
def test_standard_errors_cover_the_truth(truth, method, phi, least, most):
    model = dc.fit(
        *dependent_pairs(truth, 541, 1500, phi), family=truth.name, method=method, standard_error=True
    )
    assert least <= (abs(model.theta - truth.theta) < 1.96 * model.theta_se).mean() <= most


def test_standard_errors_with_dry_days_and_gaps():
    x, y = dependent_pairs(Frank(5), 541, 1500, 0.0)
    model = dc.fit(x.where(x.time % 5 > 0), y.clip(min=0.6), family="frank", standard_error=True)
    assert 0.93 <= (abs(model.theta - 5) < 1.96 * model.theta_se).mean() <= 0.97


def test_goodness_equals_its_definition_and_tells_a_wrong_family():
    u, v = Clayton(3).sample(300, seed=0).T.round(2)
    right, wrong = (dc.fit(u, v, family=name, goodness=True) for name in ("clayton", "gaussian"))
    empirical = ((u <= u[:, None]) & (v <= v[:, None])).mean(axis=1)
    fitted = copula_of(right).cdf(*stats.rankdata([u, v], "max", axis=1) / 301)
    assert right.cramer_von_mises == pytest.approx(((empirical - fitted) ** 2).sum())
    assert wrong.cramer_von_mises > 3 * right.cramer_von_mises


def test_the_empirical_copula_equals_brute_force():
    from tests.fields.brute_force import bin_shares

    u, v = Joe(2).sample(103, seed=0).T
    u, v[5] = u.round(1), np.nan
    found = dc.empirical_copula(xr.Dataset({"u": ("time", u), "v": ("time", v)}), bins=7)
    mass = bin_shares(np.delete(u, 5), 7).T @ bin_shares(np.delete(v, 5), 7) / 102
    np.testing.assert_allclose(found.density, mass * 49, atol=1e-12)
    np.testing.assert_allclose(found.copula[1:, 1:], mass.cumsum(0).cumsum(1), atol=1e-12)


def test_student_reaches_the_joint_maximum():
    pairs = dc.pseudo_observations(*Student(0.7, 4).sample(3000, seed=1).T)
    u, v = pairs.u.values, pairs.v.values
    best = optimize.minimize(
        lambda p: -Student(*p).logpdf(u, v).sum(), [0.6, 5], method="Nelder-Mead", tol=1e-9
    )
    assert dc.fit(u, v, family="student").loglik == pytest.approx(-best.fun, abs=1e-7)


def test_df_at_its_bound_is_reported_and_keeps_the_standard_error():
    truths = [Student(0.5, 1), Student(0.5, 5)]
    x, y = cells([copula.sample(3000, seed=0) for copula in truths])
    model = dc.fit(x, y, family="student", standard_error=True)
    assert (model.df[0], model.status.values.tolist()) == (2, [3, 0])
    assert (model.theta_se > 0).all()
    light = dc.fit(*np.random.default_rng(0).uniform(size=(2, 3000)).cumsum(axis=0), family="student")
    assert (light.df, light.status) == (50, 3)

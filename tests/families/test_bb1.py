"""BB1, the family with two parameters that both shape τ."""

import itertools
from decimal import Decimal, localcontext

import numpy as np
import pytest
import pyvinecopulib as pv
import xarray as xr
from scipy import special

import dcopula as dc
from dcopula.families import BB1, Clayton, Frank, Gaussian, Gumbel, Independence, Joe, Student

U, V = np.random.default_rng(0).uniform(0.001, 0.999, (2, 500))
ROTATIONS = (0, 90, 180, 270)


def pairs_of(samples):
    sides = np.stack(samples, axis=-1).swapaxes(0, 1)
    return dc.pseudo_observations(*(xr.DataArray(side, dims=("time", "cell")) for side in sides))


@pytest.mark.parametrize("rotation", ROTATIONS)
@pytest.mark.parametrize("values", [(0.01, 1.0), (0.1, 3.0), (1.0, 1.5), (3.0, 1.1), (2.0, 2.5)])
def test_agrees_with_pyvinecopulib(values, rotation):
    ours, points = BB1(*values, rotation), np.column_stack([U, V])
    theirs = pv.Bicop(family=pv.families.bb1, rotation=rotation, parameters=np.array(values)[:, None])
    np.testing.assert_allclose(ours.cdf(U, V), theirs.cdf(points), atol=1e-12)
    np.testing.assert_allclose(ours.pdf(U, V), theirs.pdf(points), rtol=1e-8, atol=1e-12)
    np.testing.assert_allclose(ours.h(U, V), theirs.hfunc1(points), atol=1e-9)
    np.testing.assert_allclose(ours.transposed().h(V, U), theirs.hfunc2(points), atol=1e-9)
    np.testing.assert_allclose(ours.h_inverse(U, V), theirs.hinv1(points), atol=1e-8)
    assert ours.kendall == pytest.approx(theirs.tau, abs=1e-14)
    np.testing.assert_allclose(ours.tail_dependence, np.diag(theirs.taildep), atol=1e-14)


@pytest.mark.parametrize("values", [(1e-9, 1.000001), (1e-5, 50), (7, 7), (98, 1.01), (98, 50)])
@pytest.mark.parametrize("point", [(0.3, 0.3001), (1e-6, 1.0002e-6), (0.999, 0.99901)])
def test_agrees_with_long_decimals_at_the_bounds(values, point):
    with localcontext(prec=200):
        theta, delta, u, v, step = map(Decimal, (*values, *point, "1e-40"))

        def cdf(u, v):
            return (1 + ((u**-theta - 1) ** delta + (v**-theta - 1) ** delta) ** (1 / delta)) ** (-1 / theta)

        low, high = ((cdf(u + step, w) - cdf(u, w)) / step for w in (v, v + step))
        expected = [float(cdf(u, v)), float(low), float((high - low) / step)]
    copula = BB1(*values)
    # Rounding in ln u is magnified by θδ.
    np.testing.assert_allclose(
        [copula.cdf(*point), copula.h(*point), copula.pdf(*point)], expected, rtol=1e-10
    )


@pytest.mark.parametrize(
    ("ours", "limit"),
    [(BB1(0, 2), Gumbel(2)), (BB1(0, 50), Gumbel(50)), (BB1(3, 1), Clayton(3)), (BB1(98, 1), Clayton(98))],
    ids=repr,
)
def test_its_edges_are_gumbel_and_clayton(ours, limit):
    for method in ("cdf", "pdf", "h", "h_inverse"):
        np.testing.assert_allclose(getattr(ours, method)(U, V), getattr(limit, method)(U, V), rtol=1e-10)
    np.testing.assert_allclose([ours.kendall, *ours.tail_dependence], [limit.kendall, *limit.tail_dependence])


@pytest.mark.parametrize("values", list(itertools.product([0, 1e-3, 1, 98], [1, 1.0001, 2, 50])), ids=str)
def test_h_inverse_holds_over_the_whole_range(values):
    copula, (u, p) = BB1(*values), special.expit(np.random.default_rng(0).normal(0, 6, (2, 5000)))
    v = copula.h_inverse(u, p)
    assert (np.abs(copula.h(u, v) - p) < 1e-12 * (1 + copula.pdf(u, v))).all()


SOURCES = [Independence(), BB1(0.1, 1.05), BB1(1, 2, 90), BB1(7, 7), BB1(4, 1, 180), BB1(0, 4, 270)]
SOURCES += [Gaussian(-0.1), Gaussian(0.95), Student(0, 2), Student(-0.6, 3), Frank(3), Frank(-25), Joe(3)]


def shortfalls(steps, seeds):
    """By how much each fit's log-likelihood is below the best of pyvinecopulib's four rotations."""
    samples = [copula.sample(steps, [seed, k]) for k, copula in enumerate(SOURCES) for seed in seeds]
    pairs = pairs_of(samples)
    model = dc.fit(pairs, family="bb1")
    assert set(model.status.values) <= {0, 3}
    loglik = BB1(*(model[name].values for name in ("theta", "delta", "rotation"))).logpdf(pairs.u, pairs.v)
    np.testing.assert_allclose(model.loglik, loglik.sum(axis=0), atol=1e-6)
    best = np.full(len(samples), -np.inf)
    for k, rotation in itertools.product(range(len(samples)), ROTATIONS):
        points = np.column_stack([pairs.u[:, k], pairs.v[:, k]])
        theirs = pv.Bicop(family=pv.families.bb1, rotation=rotation)
        theirs.fit(points)
        # Their estimate by our formula, as theirs loses digits at strong dependence.
        best[k] = max(best[k], BB1(*theirs.parameters.ravel(), rotation).logpdf(*points.T).sum())
    return best - model.loglik.values


@pytest.mark.parametrize(("steps", "seeds"), [(20, 10), (50, 5), (300, 2), (2000, 1)])
def test_no_fit_is_worse_than_pyvinecopulibs(steps, seeds):
    assert shortfalls(steps, range(seeds)).max() < 1e-4


def test_either_parameter_at_its_bound_is_reported():
    pairs = pairs_of([copula.sample(2000, seed=1) for copula in (BB1(1, 2), Clayton(3), Joe(3))])
    model = dc.fit(pairs, family="bb1", standard_error=True)
    on_bound = (model.theta == 0) | (model.delta == 1)
    np.testing.assert_array_equal(model.status, 3 * on_bound)
    np.testing.assert_array_equal(model.theta_se.isnull(), model.theta == 0)
    assert on_bound.values.tolist()[::2] == [False, True]


@pytest.mark.parametrize("method", ["mle", "itau"])
def test_fits_reach_the_strongest_dependence(method):
    truths = [Clayton.from_kendall(0.98), Gumbel.from_kendall(-0.98), BB1.from_kendall(0.98)]
    samples = [copula.sample(2000, seed=0) for copula in truths] + [
        np.arange(2000.0).repeat(2).reshape(-1, 2)
    ]
    model = dc.fit(pairs_of(samples), family="bb1", method=method)
    tau = BB1(model.theta, model.delta, model.rotation).kendall
    np.testing.assert_allclose(tau[:3], [0.98, -0.98, 0.98], atol=0.003)
    assert (tau[3] > 0.98, model.status[3]) == (True, 3)


def test_inversion_keeps_the_samples_tau():
    model = dc.fit(pairs_of([c.sample(300, seed=2) for c in SOURCES]), family="bb1", method="itau")
    np.testing.assert_allclose(
        BB1(model.theta, model.delta, model.rotation).kendall, model.kendall, atol=1e-10
    )


@pytest.mark.parametrize("method", ["mle", "itau"])
def test_standard_errors_cover_the_truth(method):
    samples = BB1(np.full(1000, 1.0), 1.6, 90).sample(800, seed=0)
    model = dc.fit(
        pairs_of(list(samples.transpose(2, 0, 1))), family="bb1", method=method, standard_error=True
    )
    # With two tails, the opposite rotation sometimes wins, and its θ describes the other one.
    covered = (abs(model.theta - 1) < 1.96 * model.theta_se)[model.rotation == 90].values
    assert len(covered) > 500
    assert covered.mean() == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / len(covered)))


def test_it_is_fitted_only_when_named_and_the_model_serves_from_disk(tmp_path):
    pairs = pairs_of([BB1(1.5, 1.5).sample(3000, seed=0), Frank(5).sample(3000, seed=0)])
    automatic, model = dc.fit(pairs), dc.fit(pairs, family=["auto", "bb1"])
    assert "delta" not in automatic
    assert model.family.flag_meanings == f"{automatic.family.flag_meanings} bb1"
    assert (model.family.values.tolist(), model.delta.isnull().values.tolist()) == ([7, 5], [False, True])
    dc.write(model, tmp_path / "model.zarr")
    found = dc.conditional_quantile(xr.open_zarr(tmp_path / "model.zarr"), 0.9, 0.3)
    assert found[0] == BB1(model.theta[0], model.delta[0]).h_inverse(0.9, 0.3)
    assert dc.plot.rank_scatter(model.isel(cell=0), pairs.isel(cell=0)).lines
    with pytest.raises(TypeError, match="df and delta"):
        dc.compound(model.drop_vars("delta"), u=0.9, v=0.9)

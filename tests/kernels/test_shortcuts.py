"""Each quick way round must give what the plain way gives."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import integrate, optimize, signal, stats

import dcopula as dc
from dcopula._labels.calendars import Timeline
from dcopula._labels.steps import Steps
from dcopula._numerics.inversions import inversions
from dcopula._numerics.ranks import rank_rows
from dcopula.families import BB1, Clayton, Frank, Gaussian, Gumbel, Independence, Joe
from dcopula.fields.kernels.shifted import dot, dots
from dcopula.fields.smoothing.kernels.window_sums import weighted_sums
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.likelihood import Likelihood
from dcopula.series.dependence.kernels.samples import Sample
from dcopula.series.kernels.pairs import Pairs
from dcopula.series.margins.kernels.learning import Correction, Learner
from dcopula.series.margins.kernels.margin import Choices
from dcopula.series.margins.seasons import Calendar
from dcopula.series.probabilities.kernels import kendall_tables
from dcopula.series.probabilities.kernels.kendall_integral import integrated
from tests.generated import climate


@pytest.mark.parametrize("n", [0, 1, 2, 63, 64, 65, 2047, 2049, 65_537, 140_001])
def test_inversions_equal_scipys_count(n):
    ranks = np.random.default_rng(n).permutation(n)
    pairs = n * (n - 1) // 2
    expected = round(pairs * (1 - stats.kendalltau(np.arange(n), ranks).statistic) / 2) if n > 1 else 0
    rows = np.array([ranks, np.arange(n)[::-1], np.arange(n)], np.int32)
    assert inversions(rows, np.full(3, n)).tolist() == [expected, pairs, 0]


@pytest.mark.parametrize(("freq", "steps"), [("MS", 700), ("D", 2000), ("D", 500), ("6h", 6000)])
@pytest.mark.parametrize("missing", [0, 0.01, 0.5])
@pytest.mark.parametrize("winters", [False, True])
def test_a_mass_is_found_wherever_a_season_has_one(freq, steps, missing, winters):
    rng, time = np.random.default_rng(0), xr.date_range("2001", periods=steps, freq=freq)
    time = time[time.month.isin([12, 1, 2])] if winters else time
    given = Steps(xr.DataArray(time, {"time": time}), ["time"])
    seasons, _ = Calendar.of("auto", given).seasons(given)
    members = np.array([np.isin(seasons.slot, window) for window in seasons.windows], float)
    values = rng.normal(size=(400, len(time)))
    for row in values:  # one season gets a mass whose share is near the bound
        row[(members[rng.integers(len(members))] > 0) & (rng.random(len(row)) < rng.uniform(0.03, 0.25))] = -9
    values[rng.random(values.shape) < missing] = np.nan
    times, size = (values == -9) @ members.T, np.isfinite(values) @ members.T
    expected = ((times >= 5) & (times > 0.1 * size) & (times < size)).any(axis=1)
    assert 0 < expected.sum() < len(values)
    found = Learner(values, seasons, Choices("ranks", False, False)).corrections() & Correction.MASS
    np.testing.assert_array_equal(found > 0, expected)


@pytest.mark.parametrize(
    "call",
    [
        dc.sweep,
        dc.significance,
        dc.kendall,
        lambda x, y: dc.fit(x, y, per="season"),
        lambda x, y: dc.quantile_regression(x, y, family="frank"),
        lambda x, y: dc.sweep(x, y, baseline=("1991", "2005"), margins=("norm", "ranks"), probability=True),
    ],
)
def test_cells_under_a_mask_give_what_they_give_alone(call):
    x, y = (each.stack(cell=["lat", "lon"], create_index=False) for each in climate(lats=2, lons=4))
    x[:, [0, 3, 4]], y[:, [4, 6]], x[:-1, 2] = np.nan, np.inf, np.nan
    together = call(x, y)
    for cell in range(8):
        xr.testing.assert_equal(together.isel(cell=[cell]), call(x[:, [cell]], y[:, [cell]]))


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
@pytest.mark.parametrize("start", ["1679-01-31", "1899-12-01", "1969-07-31 23:00", "2096-02-29"])
def test_dates_have_the_fields_that_pandas_gives(unit, start):
    stamps = pd.date_range(start, periods=70_000, freq="19h").as_unit(unit)[::-1]
    found = Timeline(xr.DataArray(stamps))
    np.testing.assert_array_equal(found.month, 12 * stamps.year + stamps.month - 1)
    np.testing.assert_array_equal([found.day, found.second], [stamps.day - 1, 3600 * stamps.hour])
    assert found.step == 19 / 24


@pytest.mark.parametrize(
    "copula",
    [
        *map(Frank, [-150, -6, -1e-7, 0, 0.3, 6, 150]),
        *map(Clayton, [0, 1e-7, 0.5, 40]),
        *(family(theta) for family in (Gumbel, Joe) for theta in (1, 1.5, 40)),
        *(BB1(0, 2), BB1(0.7, 1.4), Independence()),
    ],
    ids=repr,
)
@pytest.mark.parametrize("level", [1e-6, 0.05, 0.5, 0.97])
def test_a_formula_for_kendalls_function_equals_its_integral(copula, level):
    def below_the_curve(u):
        return copula.h(u, optimize.brentq(lambda v: copula.cdf(u, v) - level, 0, 1, xtol=1e-15))

    bends = level + (1 - level) * np.geomspace(1e-7, 0.5, 15)
    expected = level + integrate.quad(below_the_curve, level, 1, points=bends, epsabs=1e-8, limit=200)[0]
    assert copula.kendall_cdf(level) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("shape", "window"),
    [((7, 40, 61), (3, 5, 3)), ((1, 9, 2500), (1, 3, 7)), ((1, 1, 3000), (1, 1, 11)), ((9, 4, 5), (7, 1, 1))],
)
def test_sums_over_shifted_boxes_equal_scipys(shape, window):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=shape), rng.integers(0, 2, window) + 0.0
    weights.flat[0] = 2
    for axis in range(3):
        weights = weights + np.flip(weights, axis)
    expected = signal.correlate(values, weights, "valid", "direct")
    np.testing.assert_allclose(weighted_sums(values, weights)[0], expected, atol=1e-12)
    near, shifts = rng.normal(size=expected.shape), np.ravel_multi_index(np.nonzero(weights), shape)
    product = (near * signal.correlate(values, np.sign(weights), "valid", "direct")).sum()
    assert dot(near, values, shifts) == pytest.approx(product, abs=1e-9)
    rows = np.split(shifts, [1, len(shifts) - 1])
    np.testing.assert_allclose(dots(near, values, rows), [dot(near, values, row) for row in rows], atol=1e-9)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_on_the_edges_of_bins_fall_where_numpy_puts_them(dtype):
    values = (np.arange(-70, 231) / 10).astype(dtype)
    expected, _ = np.histogram(values.astype(float), 100, density=True)
    np.testing.assert_allclose(dc.fields.one_point(values).pdf, expected)


@pytest.mark.parametrize(("family", "rotation"), [(Gaussian, 0), (Clayton, 180), (Gumbel, 180), (Joe, 90)])
def test_kendalls_function_from_the_tables_equals_its_integral(family, rotation):
    rng = np.random.default_rng(0)
    tau = rng.uniform(-0.5 if family is Gaussian else 0, 0.9, 200) ** [[1], [3]]
    theta = np.append(family.theta_at(tau), family.parameters[0].bounds)
    copulas = Copulas((family,), np.full(402, family.code), np.full(402, rotation), {"theta": theta})
    score = rng.uniform(-1, 1, (402, 4)) * kendall_tables.FARTHEST
    found = kendall_tables.tabulated(copulas, score)
    expected = stats.norm.ppf(integrated(copulas, stats.norm.cdf(score)))
    served = ~np.isnan(found) & (abs(expected) < kendall_tables.FARTHEST)
    assert served.mean() > 0.4
    # The check is at every other level, and an interpolation's error is largest about the middle.
    np.testing.assert_allclose(found[served], expected[served], atol=5 * kendall_tables.TOLERANCE, rtol=0)
    alone = kendall_tables._Table(family, rotation).at(theta[:1], score[:1])
    np.testing.assert_array_equal(alone, found[:1])


@pytest.mark.parametrize("steps", [21, 100, 497, 3000])
@pytest.mark.parametrize(
    "truth", [Frank(-150), Frank(-4), Frank(0), Frank(30), Clayton(3), Joe(2, 90)], ids=repr
)
def test_the_slopes_lead_to_the_peak_that_scipy_finds(truth, steps):
    draws = truth.sample(8 * steps, seed=steps).T.reshape(2, 8, steps)
    u, v = stats.rankdata(draws, axis=-1) / (steps + 1)
    u[::2, ::7] = v[::2, ::7] = np.nan
    model = dc.fit(
        xr.Dataset({"u": (("cell", "time"), u), "v": (("cell", "time"), v)}), family="frank", min_samples=9
    )
    for cell in range(8):

        def loglik(theta, cell=cell):
            return np.nansum(Frank(theta).logpdf(u[cell], v[cell]))

        best = optimize.minimize_scalar(
            lambda theta: -loglik(theta), bounds=Frank.parameters[0].bounds, options={"xatol": 1e-7}
        )
        found = model.isel(cell=cell)
        assert found.loglik == pytest.approx(loglik(float(found.theta)), abs=1e-7)
        assert found.loglik > -best.fun - 1e-7


@pytest.mark.parametrize("theta", [-198, -3, -0.021, -0.019, 0, 1e-9, 0.019, 0.021, 0.5, 198])
def test_an_expansion_gives_the_likelihood_at_any_theta(theta):
    u, v = np.random.default_rng(0).random((2, 1, 700))
    found = Likelihood(Sample(Pairs.points(u, v)), Frank, np.zeros(1), [])(np.array([theta], float))
    assert found == pytest.approx(Frank(theta).logpdf(u, v).sum(), abs=5e-8, rel=1e-13)


HARD_TO_RANK = {
    "one far outlier": lambda z: np.append(z[1:], 1e300),
    "the whole range of floats": lambda z: np.append(z[2:] * 1e307, [1.7e308, -1.7e308]),
    "subnormal": lambda z: np.round(z * 50) * 5e-324,
    "last bits": lambda z: np.append(1.0 + np.round(z[1:] * 30) * 2.0**-52, -5.0),
    "dry days and drizzle": lambda z: np.where(z < 0, 0.0, z**12),
    "near ties": lambda z: np.round(z, 1) + 1e-12 * np.sign(np.sin(1e6 * z)),
    "both zeros": lambda z: np.round(z) * 0.0,
}


@pytest.mark.parametrize("steps", [3, 128, 129, 700, 2**14, 2**14 + 1])
@pytest.mark.parametrize("kind", HARD_TO_RANK)
def test_values_that_short_keys_cannot_tell_apart_get_scipys_ranks(kind, steps):
    z = np.random.default_rng(steps).normal(size=(4, steps)).clip(-4, 4)
    values = np.array([z[0], HARD_TO_RANK[kind](z[1]), HARD_TO_RANK[kind](z[2]), z[3] * np.nan])
    values[2, ::3] = np.nan
    ranking = rank_rows(values)
    np.testing.assert_array_equal(ranking.mean_ranks(), stats.rankdata(values, axis=1, nan_policy="omit"))
    sizes = [np.unique(row[np.isfinite(row)], return_counts=True)[1] for row in values]
    assert ranking.tied_pairs.tolist() == [(size * (size - 1) // 2).sum() for size in sizes]

"""Models of three and four variables, against pyvinecopulib, closed forms and counts, on generated data."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import pyvinecopulib as pv
import xarray as xr
from click.testing import CliRunner
from scipy import integrate, special, stats

import dcopula as dc
from dcopula.cli import main
from dcopula.families import AUTO
from dcopula.series.dependence.kernels.joint_law import JointLaw, dependence_variables
from dcopula.series.dependence.kernels.sides import Within
from dcopula.series.dependence.kernels.vines import pair_paths
from dcopula.series.kernels.pairs import Known

NAMES = ["heat", "rain", "wind", "crop"]
CORRELATION = np.array([[1, -0.6, 0.3, -0.5], [-0.6, 1, 0.2, 0.6], [0.3, 0.2, 1, 0.1], [-0.5, 0.6, 0.1, 1]])
SIZES = pytest.mark.parametrize("size", [3, 4])
PLAIN = {"by": None, "margins": "ranks"}


def chosen(size):
    return [*range(size - 1), 3]


def variables(size, steps=600, dry=(), seed=0, df=4, cells=()):
    """Monthly values with a Student copula, of which those named `dry` are 0 in 40% of the steps."""
    scale = CORRELATION[np.ix_(chosen(size), chosen(size))]
    scores = stats.multivariate_t(shape=scale, df=df, seed=seed).rvs((steps, *cells))
    coords, dims = {"time": pd.date_range("1901", periods=steps, freq="MS")}, ("time", *["cell"] * len(cells))
    found = {}
    for name, values in zip([NAMES[k] for k in chosen(size)], np.moveaxis(scores, -1, 0), strict=True):
        values = special.ndtri(stats.t.cdf(values, df))
        found[name] = xr.DataArray(np.maximum(values + 0.25, 0) ** 2 if name in dry else values, coords, dims)
    return found


def law_of(model):
    return JointLaw(
        {name: model[name].values[None] for name in dependence_variables(AUTO) if name in model}, AUTO, None
    )


def ranks(array):
    """As `train` ranks a single season, with the dry steps as an interval."""
    values, n = array.values, array.size
    dry, centre = values == 0, stats.rankdata(values) / (n + 1)
    pairs = dc.pseudo_observations(array, array, **PLAIN)
    np.testing.assert_allclose(pairs.u.values[~dry], centre[~dry])
    return Known(pairs.u.values[None], pairs.u_width.values[None])


def theirs(model, discrete):
    """The same vine in pyvinecopulib, with its variables by place."""
    size, trees = model.sizes["place"], {}
    for path, pair in zip(pair_paths(size), model.pair.values, strict=True):
        own = model.sel(pair=pair)
        name = AUTO[[each.code for each in AUTO].index(own.family)].name
        parameters = {"independence": [], "student": [own.theta, own.df]}.get(name, [own.theta])
        copula = pv.Bicop(
            family=getattr(pv.BicopFamily, {"independence": "indep"}.get(name, name)),
            rotation=int(360 - own.rotation if own.swapped else own.rotation) % 360,
            parameters=np.reshape(parameters, (len(parameters), bool(parameters) * 1)).astype(float),
        )
        trees.setdefault(len(path), []).append(copula)
    structure = pv.DVineStructure(order=list(range(1, size + 1)))
    return pv.Vinecop.from_structure(structure, pair_copulas=list(trees.values()), var_types=discrete)


def their_data(known):
    high, low = (np.column_stack([(c + sign * w / 2)[0] for c, w in known]).clip(0, 1) for sign in (1, -1))
    return np.asfortranarray(np.hstack([high, low])), ["d" if each.width.any() else "c" for each in known]


@SIZES
@pytest.mark.parametrize("dry", [(), ("rain",), ("heat", "crop"), NAMES])
def test_the_likelihood_and_the_transform_are_pyvinecopulibs(size, dry):
    # Its Student's distribution function is exact only for a whole df.
    given = variables(size, dry=dry)
    model = dc.train(given, family=["gaussian", "clayton", "gumbel", "joe"] if dry else "auto", **PLAIN)
    known = [ranks(array) for array in given.values()]
    by_place = [known[k] for k in model.order.values]
    data, kinds = their_data(by_place)
    assert model.loglik == pytest.approx(theirs(model, kinds).loglik(data), rel=1e-6)

    # It transforms from its last variable to its first, so the row is turned round.
    turned = model.isel(
        pair=[pair_paths(size).index(tuple(size - 1 - k for k in p[::-1])) for p in pair_paths(size)]
    )
    turned = turned.assign(swapped=~turned.swapped).assign_coords(pair=model.pair)
    data, kinds = their_data(by_place[::-1])
    expected = theirs(turned, kinds).rosenblatt(data, randomize_discrete=False)[:, ::-1]
    found = np.column_stack([high[0] for _, high in law_of(model).independent(known)])
    np.testing.assert_allclose(found, expected, atol=1e-6)


@SIZES
def test_no_order_is_better(size):
    given = variables(size, 300)
    data = np.asfortranarray(np.column_stack([ranks(array).centre[0] for array in given.values()]))
    families = [
        getattr(pv.BicopFamily, name) for name in ("indep", "gaussian", "clayton", "gumbel", "frank", "joe")
    ]
    controls = pv.FitControlsVinecop(family_set=families, selection_criterion="aic", preselect_families=False)
    best = min(
        pv.Vinecop.from_data(data, structure=pv.DVineStructure(order=[*order, size]), controls=controls).aic(
            data
        )
        for order in permutations(range(1, size))
    )
    ours = dc.train(given, family=["independence", "gaussian", "clayton", "gumbel", "frank", "joe"], **PLAIN)
    # Each pair is fitted to within 1e-6, and the later pairs feel the earlier ones' last digits.
    assert ours.aic == pytest.approx(best, abs=0.02)


def gaussian(loadings):
    """The law whose correlations are products of the `loadings`, so that its boxes are single integrals."""
    size, matrix = len(loadings), np.outer(loadings, loadings) + np.diag(1 - np.square(loadings))
    inverses = (np.linalg.inv(matrix[np.ix_(path, path)]) for path in pair_paths(size))
    theta = np.array([[-own[0, -1] / np.sqrt(own[0, 0] * own[-1, -1]) for own in inverses]])
    pairs = {"family": 0 * theta + dc.families.Gaussian.code, "theta": theta, "df": theta}
    model = pairs | {"rotation": 0 * theta, "swapped": 0 * theta, "order": np.arange(size)[None]}
    return JointLaw(model, AUTO, None, [None] * size)


def by_its_factor(loadings, sides):
    def integrand(factor):
        found = stats.norm.pdf(factor)
        for loading, side in zip(loadings, sides, strict=True):
            given = stats.norm(loading * factor, np.sqrt(1 - loading**2))
            if isinstance(side, float):
                found *= given.pdf(z := special.ndtri(side)) / stats.norm.pdf(z)
            elif side:
                found *= given.cdf(special.ndtri(side[1])) - given.cdf(special.ndtri(side[0]))
        return found

    factors = np.linspace(-9, 9, 4001)
    return integrate.trapezoid(integrand(factors), factors)


@pytest.mark.parametrize("strength", [0.6, 0.98])
@pytest.mark.parametrize(
    "sides",
    [
        [(0.9, 1), (0, 0.1), (0.9, 1)],
        [(0.999, 1), (0, 0.003), (0.998, 1)],
        [(0.2, 0.6), None, (0.4, 0.9)],
        [0.99, (0, 0.5), (0.95, 1)],
        [0.9, None, 0.8],
        [(0.5, 1), 0.02, 0.9],
        [(0.99, 1), (0, 0.01), (0.98, 1), (0, 0.02)],
        [(0.9, 1), None, None, (0, 0.2)],
        [None, (0, 0.3), (0.6, 0.9), (0, 0.2)],
        [0.95, (0, 0.2), 0.9, (0, 0.1)],
        [0.9, None, (0.7, 1), 0.2],
    ],
)
def test_gaussian_boxes_match_the_closed_form(sides, strength):
    loadings = strength * np.array([1, -0.95, 0.9, -1])[: len(sides)]

    def ours(side):
        if isinstance(side, float):
            return Known.point(np.array([[side]]))
        return side and Within(*(None if end in (0, 1) else np.array([[end]]) for end in side))

    expected = by_its_factor(loadings, sides)
    assert expected > 1e-6
    assert gaussian(loadings).chance(list(map(ours, sides))).item() == pytest.approx(expected, rel=1e-6)


@SIZES
@pytest.mark.parametrize("dry", [(), ("heat", "rain")])
def test_probabilities_match_draws(size, dry):
    model = dc.train(variables(size, dry=dry))
    draws = dc.sample(model, 100_000, month=7)
    event = {"heat": dc.above(0.3), "rain": dc.below(0.0), "crop": dc.below(-0.5)}
    met = {"heat": draws.heat > 0.3, "rain": draws.rain <= 0, "crop": draws.crop <= -0.5}
    for asked, given in [
        ("heat rain crop", ""),
        ("heat crop", ""),
        ("crop", "heat rain"),
        ("rain", "crop heat"),
    ]:
        asked, given = asked.split(), given.split()
        counted = np.all([met[name] for name in asked], axis=0)[
            np.all([True | met["heat"], *map(met.get, given)], 0)
        ]
        found = dc.probability(
            model, *({name: event[name] for name in own} or None for own in (asked, given)), months=7
        )
        assert found.probability == pytest.approx(counted.mean(), abs=4 * stats.sem(counted))


def test_draws_of_other_families_match_pyvinecopulibs():
    model = dc.train(variables(4), family=["clayton", "gumbel", "joe"], **PLAIN)
    draws = theirs(model, ["c"] * 4).sample(200_000, seeds=[1])[:, np.argsort(model.order.values)]
    counted = (draws[:, 0] > 0.8) & (draws[:, 1] <= 0.2) & (draws[:, 3] <= 0.1)
    event = {"heat": dc.above(quantile=0.8), "rain": dc.below(quantile=0.2), "crop": dc.below(quantile=0.1)}
    assert dc.probability(model, event).probability == pytest.approx(
        counted.mean(), abs=4 * stats.sem(counted)
    )


@SIZES
def test_later_steps_are_flagged_at_their_rate_and_predicted_alike(size):
    given = variables(size, 1440, dry=["rain"], cells=[12])
    model, later = (
        dc.train({name: a[:720] for name, a in given.items()}),
        {n: a[720:] for n, a in given.items()},
    )
    band, opposite = (dc.apply(model, later, rule=rule) for rule in ("band", "opposite"))
    # Both the steps judged and the 720 trained on have their sampling error.
    for found, rate in ((band, 0.1), (opposite, 0.05)):
        assert abs(found.flag).mean() == pytest.approx(rate, abs=4 * np.sqrt(2 * rate / found.flag.size))
    low = dc.predict(model, later, 0.05).squeeze("quantile")
    assert ((later["crop"] < low) == (band.flag == -1)).mean() > 0.999


def test_a_step_that_is_improbable_only_given_both_drivers():
    heat, rain, noise = np.random.default_rng(0).normal(size=(3, 2000))
    given = {"heat": heat, "rain": rain, "crop": rain - heat + 0.2 * noise}
    step = {"heat": [-0.6], "rain": [0.6], "crop": [0.1]}
    assert dc.apply(dc.train(given), step).flag.item() == -1
    for driver in ("heat", "rain"):
        assert (
            dc.apply(dc.train(given[driver], given["crop"]), step[driver], step["crop"], rule="band").flag
            == 0
        )


def test_far_beyond_the_record_it_is_the_regression():
    given = variables(3, 2400, df=1e6)
    model = dc.train(given, **PLAIN)
    slopes = np.linalg.solve(CORRELATION[:2, :2], CORRELATION[:2, 3])
    far = {name: given[name][:1] * 0 + value for name, value in (("heat", 6.0), ("rain", -1.0))}
    # The slopes and the margins' spreads are each good to about 0.02, six standard deviations out.
    assert dc.predict(model, far, 0.5).item() == pytest.approx(slopes @ [6, -1], abs=0.5)
    found = dc.apply(
        model, far | {"crop": dc.predict(model, far, 0.3).squeeze("quantile", drop=True).rename(None)}
    )
    assert (found.extrapolated.item(), found.p.item()) == (True, pytest.approx(0.3, abs=1e-3))


@pytest.mark.parametrize("per", ["auto", "season"])
def test_the_order_of_the_drivers_changes_nothing(per):
    given = variables(4, 480, dry=["rain"], cells=[3])
    given["wind"] = given["wind"] + given["heat"] * np.cos(np.pi * given["heat"].time.dt.month / 6) * 2
    event, found = {"crop": dc.below(-1), "wind": dc.above(0)}, []
    for names in (["heat", "rain", "wind", "crop"], ["wind", "heat", "rain", "crop"]):
        model = dc.train({name: given[name] for name in names}, per=per, family=["clayton", "frank"])
        answers = [
            dc.apply(model, given),
            dc.probability(model, event, months=1, year=1920),
            dc.sample(model, 5),
        ]
        found.append([model[["theta", "aic"]], *answers])
    assert per == "season" or abs(model.tau_waves[..., 1]).max() > 0.3
    for ours, other in zip(*found, strict=True):
        xr.testing.assert_equal(ours, other)


@pytest.mark.parametrize("dry", [(), ("rain",)])
@pytest.mark.parametrize("family", ["auto", "frank"])
def test_short_records_and_repeated_drivers(family, dry):
    given = variables(3, dry=dry)
    repeated = {"again": 2 * given["rain"]} | given
    assert dc.train(repeated, family=family).status == 3
    short = {name: array[::12][:17] for name, array in repeated.items()}
    assert dc.train(short, family=family).status == 1
    assert dc.probability(dc.train(short), {"crop": dc.below(0), "heat": dc.above(0)}).status == 1
    assert dc.train(short, family=family, min_samples=10).status in (0, 3)


@pytest.mark.parametrize("by", [None, "auto"])
def test_a_coarsely_rounded_driver_stands_for_its_interval(by):
    heat, rain, noise = np.random.default_rng(0).normal(size=(3, 2400))
    values = {"heat": heat, "rain": rain.round(), "crop": rain + 0.3 * heat + 0.3 * noise}
    given = {name: variables(3, 2400)["crop"].copy(data=own) for name, own in values.items()}
    model = dc.train(given, by=by, family="gaussian")
    flagged = dc.apply(model, given, rule="band").flag != 0
    assert flagged.mean() == pytest.approx(0.1, abs=4 * np.sqrt(0.09 / 2400))
    counted = values["crop"][values["rain"] == 1] > 1.4
    found = dc.probability(model, {"crop": dc.above(1.4)}, {"rain": 1}).probability
    assert found == pytest.approx(counted.mean(), abs=4 * stats.sem(counted))


def test_a_constant_variable_says_so():
    given = variables(4)
    assert [dc.train(given | {name: 0 * given[name]}, family="frank").status for name in given] == [2] * 4


def test_drivers_that_never_came_together_are_extrapolated():
    heat, *noise = np.random.default_rng(0).normal(size=(3, 600))
    model = dc.train({"heat": heat, "rain": heat + 0.1 * noise[0], "crop": heat + noise[1]})
    drivers = {"heat": [1.0, 1.0], "rain": [1.0, -1.0]}
    assert list(dc.apply(model, drivers | {"crop": [1.0, 1.0]}).extrapolated) == [False, True]
    low, high = dc.predict(model, drivers, [0.05, 0.95]).T
    assert high[1] - low[1] > 1.2 * (high[0] - low[0])


def test_compare_and_its_intervals():
    given = variables(3, 360)
    first, second = (
        dc.train(own, family="gaussian", replicates=20)
        for own in (given, {"rain": given["rain"], "heat": given["heat"] + 1, "crop": given["crop"]})
    )
    found = dc.compare(first, second, {"heat": dc.above(1), "rain": dc.below(0), "crop": dc.below(0)}, 7, 0.9)
    assert found.contribution.sel(cause="heat") == pytest.approx(float(found.second - found.first), rel=1e-3)
    assert 0 < found.ratio_low < found.ratio < found.ratio_high < np.inf


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda given, _: dc.train({"heat": given["heat"]}), "two to four variables.* got 1: heat"),
        (lambda given, _: dc.train(given | {"a": given["heat"], "b": given["heat"]}), "got 5"),
        (
            lambda given, _: dc.train(given | {"rain": given["rain"][:99], "crop": given["crop"][99:]}),
            "No step is common.*heat, rain, crop",
        ),
        (lambda given, _: dc.train(given, margins=("norm", "norm")), "one for each of heat, rain, crop"),
        (lambda given, model: dc.apply(model, given["heat"], given["crop"]), "needs 3 by their names"),
        (lambda given, _: dc.train(*given.values()), "three or four variables by name"),
        (lambda given, model: dc.predict(model, {"heat": given["heat"]}), "needs heat, rain"),
        (lambda given, model: dc.apply(model, given, rule="quadrant"), "single driver"),
        (lambda given, model: dc.apply(model.isel(pair=0), given), "vine is not whole"),
        (lambda _, model: dc.compound(model, u=0.9, v=0.9), "more than two variables"),
        (
            lambda _, model: dc.probability(model, {"crop": dc.below(0)}, {"crop": dc.below(1)}),
            "both in event and in given",
        ),
    ],
)
def test_bad_calls(call, words):
    given = variables(3, 240)
    with pytest.raises((TypeError, ValueError), match=words):
        call(given, dc.train(given, family="frank"))


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = xr.Dataset(variables(3, 240, cells=[3]), {"lat": ("cell", [0, 5, 9]), "lon": ("cell", [1, 7, 3])})
    given.to_netcdf("all.nc")
    for name in given:
        given[name].to_netcdf(f"{name}.nc")
    for command in (
        "train heat.nc rain.nc crop.nc --family frank -o model.zarr",
        "train all.nc --x-var heat --x-var rain --y-var crop --family frank -o model.nc",
        "apply model.nc all.nc -o flags.zarr",
        "probability model.zarr --event 'crop < -1' --given 'heat = 1' --given 'rain < 0' -o p.zarr",
        "report model.zarr -o model.html",
    ):
        done = CliRunner().invoke(main, command)
        assert done.exit_code == 0, done.output
    model = dc.train(given, family="frank")
    xr.testing.assert_allclose(xr.load_dataset("flags.zarr", consolidated=False).p, dc.apply(model, given).p)
    expected = dc.probability(model, {"crop": dc.below(-1)}, {"heat": 1, "rain": dc.below(0)}).probability
    np.testing.assert_allclose(xr.load_dataset("p.zarr", consolidated=False).probability, expected)
    assert "The driver next to crop" in (tmp_path / "model.html").read_text()

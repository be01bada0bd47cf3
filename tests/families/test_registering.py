"""Families of a user's own."""

import importlib
import math
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, special, stats

import dcopula as dc
from dcopula.families import FAMILIES, Clayton, Family, Formulas, Frank, OneSided, Parameter, register
from dcopula.families.family_checks import RESERVED, check_formulas
from dcopula.families.family_snapshots import snapshot
from dcopula.series.dependence.kernels.copulas import Copulas, copula_variables
from dcopula.series.dependence.model_families import families_of
from tests.generated import climate

U, V = np.random.default_rng(0).uniform(0.001, 0.999, (2, 200))


def below(u, v, theta):
    return 1 - theta * (1 - u) * (1 - v)


class AliMikhailHaq(Family):
    """Neither one-sided nor radially symmetric."""

    name, code = "amh", 64
    parameters = (Parameter("theta", (-1, 0.999), 0),)
    formulas = Formulas(
        cdf=lambda u, v, t: u * v / below(u, v, t),
        logpdf=lambda u, v, t: math.log(((1 - t) * below(u, v, t) + 2 * t * u * v) / below(u, v, t) ** 3),
        h=lambda u, v, t: v * (1 - t * (1 - v)) / below(u, v, t) ** 2,
    )


def skewed_cdf(u, v, theta, share):
    return u ** (1 - share) * (u ** (-share * theta) + v**-theta - 1) ** (-1 / theta)


def skewed_h(u, v, theta, share):
    a, b = u ** (-share * theta), v**-theta
    return skewed_cdf(u, v, theta, share) / u * (1 - share + share * a / (a + b - 1))


def skewed_logpdf(u, v, theta, share):
    a, b = u ** (-share * theta), v**-theta
    factor = b / (a + b - 1) * (1 - share + share * (1 + theta) * a / (a + b - 1))
    return np.log(skewed_cdf(u, v, theta, share) / (u * v) * factor)


class Skewed(OneSided):
    """Clayton's copula made asymmetric by Khoudraji's device."""

    name, code, exchangeable = "skewed", 65, False
    parameters = (Parameter("theta", (0.01, 15), 1), Parameter("share", (0.05, 1), 0.7))
    formulas = Formulas(cdf=skewed_cdf, logpdf=skewed_logpdf, h=skewed_h)


@pytest.fixture(autouse=True)
def _registered():
    before = dict(FAMILIES)
    register(AliMikhailHaq), register(Skewed)
    yield
    for name in FAMILIES.keys() - before.keys():
        dc.families.unregister(name)


def model_of(copula):
    parameters = {each.name: getattr(copula, each.name) for each in copula.parameters}
    return xr.Dataset({"family": copula.code, "rotation": copula.rotation, "df": np.nan} | parameters)


def draws(copula, n):
    """By constructions that use none of the family's formulas."""
    rng = np.random.default_rng(1)
    if isinstance(copula, AliMikhailHaq):
        frailty = rng.geometric(1 - copula.theta, n)
        return (1 - copula.theta) / (np.exp(rng.exponential(size=(2, n)) / frailty) - copula.theta)
    u, v = Clayton(copula.theta).sample(n, rng).T
    u = np.maximum(u ** (1 / copula.share), rng.random(n) ** (1 / (1 - copula.share)))
    return np.array([1 - u if copula.rotation in (90, 180) else u, 1 - v if copula.rotation >= 180 else v])


def test_the_numerical_defaults_equal_the_closed_forms():
    theta = np.array([-1, -0.4, 0.3, 0.9, 0.999])
    tau = 1 - 2 * (theta + (1 - theta) ** 2 * np.log1p(-theta)) / (3 * theta**2)
    np.testing.assert_allclose(AliMikhailHaq(theta).kendall, tau, atol=1e-7)
    np.testing.assert_allclose(AliMikhailHaq.from_kendall(tau[1:-1]).theta, theta[1:-1], atol=1e-6)
    with pytest.raises(ValueError, match=r"no nearer to tau = 0\.5 than 0\.33"):
        AliMikhailHaq.from_kendall(0.5)
    for strength in (0.5, 15):
        ours, clayton = Skewed(strength, 1), Clayton(strength)
        np.testing.assert_allclose(ours.h_inverse(U, V), clayton.h_inverse(U, V), rtol=1e-11)
        np.testing.assert_allclose(ours.transposed().h(V, U), clayton.h(V, U), atol=1e-8)
        assert ours.kendall == pytest.approx(clayton.kendall, abs=1e-6)


@pytest.mark.parametrize("truth", [AliMikhailHaq(0.7), Skewed(5, 0.5, 270)], ids=repr)
def test_a_fit_reaches_the_maximum(truth):
    pairs = dc.pseudo_observations(*draws(truth, 2000))
    model = dc.fit(pairs, family=["auto", truth.name], standard_error=True, goodness=True)
    best = optimize.minimize(
        lambda p: -type(truth)(*p, *[270][: len(p) - 1]).logpdf(pairs.u, pairs.v).sum(),
        truth.values,
        method="Nelder-Mead",
        tol=1e-9,
    )
    assert (model.family, model.rotation, model.status) == (truth.code, truth.rotation, 0)
    assert model.loglik == pytest.approx(-best.fun, abs=1e-6)
    inverted = dc.fit(pairs, family=truth.name, method="itau", standard_error=True)
    for each in (model, inverted):
        assert abs(each.theta - truth.theta) < 3 * each.theta_se
    families = families_of(inverted)
    row = {name: inverted[name].values[None] for name in copula_variables(families)}
    assert Copulas.of(row, families).kendall() == pytest.approx([inverted.kendall.item()], abs=1e-9)
    assert dc.plot.rank_scatter(model, pairs).lines


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize("side", [0, 1])
def test_intervals_of_a_family_that_is_not_exchangeable(rotation, side):
    truth = Skewed(5, 0.5, rotation)
    points, widths = draws(truth, 3000), np.zeros((2, 3000))
    points[side], widths[side] = (np.floor(4 * points[side]) + 0.5) / 4, 0.25
    names = ("u", "v", "u_width", "v_width")
    model = dc.fit(
        xr.Dataset({k: ("time", a) for k, a in zip(names, [*points, *widths], strict=True)}), family="skewed"
    )
    # A point is a very thin rectangle.
    found, half = Skewed(model.theta, model.share, model.rotation), np.maximum(widths / 2, 1e-7)
    corners = ((a * b, points[0] + a * half[0], points[1] + b * half[1]) for a in (-1, 1) for b in (-1, 1))
    mass = sum(sign * found.cdf(u, v) for sign, u, v in corners)
    assert model.loglik == pytest.approx(np.log(mass / (4 * half.prod(axis=0))).sum(), abs=1e-3)
    assert (model.rotation, model.share) == (rotation, pytest.approx(0.5, abs=0.05))


@pytest.mark.parametrize("copula", [AliMikhailHaq(0.95), Skewed(8, 0.4), Skewed(8, 0.4, 90)], ids=repr)
@pytest.mark.parametrize("corner", ["high-high", "high-low", "low-high", "low-low"])
def test_every_corner_agrees_with_simulation(copula, corner):
    n, (u, v), (flip_u, flip_v) = (
        100_000,
        draws(copula, 100_000),
        (side == "low" for side in corner.split("-")),
    )
    a, b = 1 - u if flip_u else u, 1 - v if flip_v else v
    found = dc.compound(model_of(copula), u=0.3 if flip_u else 0.7, v=0.4 if flip_v else 0.6, corner=corner)

    def level(a, b):
        """P(A ≤ a, B ≤ b)."""
        x, y = 1 - a if flip_u else a, 1 - b if flip_v else b
        below_y = y - copula.cdf(x, y) if flip_u else copula.cdf(x, y)
        return a - below_y if flip_v else below_y

    counted = np.mean([(a > 0.7) & (b > 0.6), (a > 0.7) | (b > 0.6), level(a, b) > level(0.7, 0.6)], axis=1)
    expected = 1 / np.array([found.return_and, found.return_or, found.return_kendall])
    assert (np.abs(counted - expected) < 4 * np.sqrt(expected * (1 - expected) / n)).all()
    index = dc.joint_index(model_of(copula), xr.Dataset({"u": ("time", u), "v": ("time", v)}), corner=corner)
    assert stats.kstest(index, "norm").pvalue > 1e-3


def test_a_transposed_copula_is_that_of_the_swapped_pairs():
    copula = Skewed(4, 0.5, 90)
    model = {name: values.values[None] for name, values in model_of(copula).items()}
    swapped, u, v = Copulas.of(model, (Skewed,)).transposed(), U[None], V[None]
    np.testing.assert_allclose(swapped.evaluate("pdf", v, u), copula.pdf(u, v))
    np.testing.assert_allclose(swapped.mirrored(True, False).evaluate("pdf", 1 - v, u), copula.pdf(u, v))
    np.testing.assert_allclose(swapped.evaluate("h", v, swapped.evaluate("h_inverse", v, u)), u, atol=1e-8)


def test_a_family_without_parameters_competes_by_its_likelihood():
    @register
    class Fixed(Family):
        name, code, parameters = "fixed", 70, ()
        formulas = Formulas(
            cdf=lambda u, v: u * v * (1 + (1 - u) * (1 - v)),
            logpdf=lambda u, v: math.log1p((1 - 2 * u) * (1 - 2 * v)),
            h=lambda u, v: v * (1 + (1 - 2 * u) * (1 - v)),
        )

    pairs = dc.pseudo_observations(*Fixed().sample(500, seed=0).T)
    model = dc.fit(pairs, family=["independence", "fixed"])
    assert (model.family, Fixed().kendall) == (70, pytest.approx(2 / 9))
    assert model.aic == pytest.approx(-2 * np.log1p((1 - 2 * pairs.u) * (1 - 2 * pairs.v)).sum())


def test_a_subclass_of_a_built_in_family_keeps_its_own_methods():
    @register
    class Heavy(dc.families.Student):
        name, code = "heavy", 71
        parameters = (dc.families.Student.parameters[0], Parameter("df", (1, 3), 2))

        def unrotated_kendall(self):
            return super().unrotated_kendall()

    model = dc.fit(*dc.families.Student(0.5, 1.3).sample(3000, seed=0).T, family=["student", "heavy"])
    assert (model.family, model.df) == (71, pytest.approx(1.3, abs=0.15))
    assert snapshot(Heavy)(0.5, 2).kendall == pytest.approx(1 / 3)


def test_a_model_finds_its_families_by_name():
    model = dc.fit(*draws(AliMikhailHaq(0.7), 300), family="amh")
    expected = dc.compound(model, u=0.9, v=0.9)
    assert model.family.flag_meanings.split()[-2:] == ["joe", "amh"]
    dc.families.unregister("amh")
    with pytest.raises(ValueError, match=r"'amh', which is not registered.*dc\.families\.register"):
        dc.compound(model.chunk(), u=0.9, v=0.9)
    register(type("Renumbered", (AliMikhailHaq,), {"code": 99}))
    xr.testing.assert_identical(dc.compound(model, u=0.9, v=0.9), expected)


def test_workers_need_not_register_and_compile_once(client):
    x, y = climate()
    expected = dc.sweep(x, y, family=["frank", "amh"])
    lazy = dc.sweep(x.chunk(lat=1), y.chunk(lat=1), family=["frank", "amh"])
    xr.testing.assert_identical(lazy.compute(), expected)
    xr.testing.assert_identical(*(dc.compound(m, u=0.9, v=0.9).compute() for m in (lazy, expected)))
    assert not any(client.run(lambda: "amh" in dc.families.FAMILIES).values())
    taken = snapshot(AliMikhailHaq)
    assert pickle.loads(pickle.dumps(taken)) is taken is snapshot(AliMikhailHaq)


HELPERS = """
SCALE = 1.0
def strength(theta):
    return SCALE * theta
"""
FARLIE = """
import math
import own_helpers
from dcopula.families import Family, Formulas, Parameter, register

@register
class Farlie(Family):
    name, code = "farlie", 66
    parameters = (Parameter("theta", (-1, 1), 0),)
    formulas = Formulas(
        cdf=lambda u, v, t: u * v * (1 + own_helpers.strength(t) * (1 - u) * (1 - v)),
        logpdf=lambda u, v, t: math.log1p(own_helpers.strength(t) * (1 - 2 * u) * (1 - 2 * v)),
        h=lambda u, v, t: v * (1 + own_helpers.strength(t) * (1 - 2 * u) * (1 - v)),
    )
"""


def test_an_edit_takes_effect_and_renames_lazy_results(tmp_path, monkeypatch):
    (tmp_path / "own_helpers.py").write_text(HELPERS)
    (tmp_path / "own_family.py").write_text(FARLIE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = importlib.import_module("own_family")
    pairs = dc.pseudo_observations(*Frank(0.5).sample(2000, seed=0).T).chunk()
    model = model_of(module.Farlie(0.5)).chunk()

    def results():
        return dc.fit(pairs, family="farlie").theta, dc.conditional_quantile(model, pairs.u, 0.5)

    first = results()
    importlib.reload(module)
    assert [each.data.name for each in results()] == [each.data.name for each in first]
    (tmp_path / "own_helpers.py").write_text(HELPERS.replace("SCALE * theta", "SCALE * theta / 2"))
    importlib.reload(module.own_helpers)
    second = results()
    module.own_helpers.SCALE = -1.0
    assert len({each.data.name for each in (*first, *second, *results())}) == 6
    assert module.Farlie(1).cdf(0.5, 0.5) == 0.25 * (1 - 0.5 / 4)
    # Each lazy result keeps the formulas that it was made with.
    assert float(second[0]) == pytest.approx(2 * float(first[0]), rel=1e-4)
    del sys.modules["own_family"], sys.modules["own_helpers"]


def test_a_script_gets_new_code_once_edited_and_else_the_same_names(tmp_path):
    script = FARLIE.replace("@register", "") + (
        "import dcopula as dc, xarray as xr\n"
        "dc.families.FAMILIES['farlie'] = Farlie\n"
        "pairs = xr.Dataset({'u': ('time', [0.2, 0.4]), 'v': ('time', [0.3, 0.1])}).chunk()\n"
        "print(Farlie(1).cdf(0.5, 0.5), dc.fit(pairs, family='farlie').theta.data.name)"
    )
    (tmp_path / "script.py").write_text(script)

    def run(helpers):
        (tmp_path / "own_helpers.py").write_text(helpers)
        command, random_hashes = [sys.executable, "-B", tmp_path / "script.py"], {"PYTHONHASHSEED": "random"}
        return subprocess.check_output(command, text=True, env=os.environ | random_hashes).split()

    first, again, edited = run(HELPERS), run(HELPERS), run(HELPERS.replace("1.0", "0.5"))
    assert first == again
    assert (first[0], edited[0]) == ("0.3125", "0.28125")
    assert first[1] != edited[1]


def changed(**formulas):
    return {"formulas": replace(AliMikhailHaq.formulas, **formulas)}


def with_second(name):
    return {"parameters": (Skewed.parameters[0], Parameter(name, (0.1, 1), 0.5))}


@pytest.mark.parametrize(
    ("base", "attributes", "message"),
    [
        (object, {}, "must be a subclass"),
        (Family, {}, "lacks parameters and formulas"),
        (AliMikhailHaq, {"name": "frank"}, "name 'frank' is taken"),
        (AliMikhailHaq, {"name": "My copula"}, "must be one word"),
        (AliMikhailHaq, {"code": 64}, "code 64 is taken by 'amh'"),
        (AliMikhailHaq, {"code": 200}, "from 0 to 127, not 200"),
        (AliMikhailHaq, {"parameters": (Parameter("rho", (0, 1), 0),)}, "first is 'theta'"),
        (Skewed, with_second("aic"), "cannot be called 'aic'"),
        (Skewed, with_second("code"), "cannot be called 'code'"),
        (AliMikhailHaq, changed(h=None), r"h must be a function of \(u, v, theta\)"),
        (AliMikhailHaq, changed(h=lambda u, v: v), r"h must be a function of \(u, v, theta\)"),
        (AliMikhailHaq, changed(cdf=lambda u, v, t: special.ndtr(u)), "cannot compile Wrong's cdf"),
        (AliMikhailHaq, changed(h=lambda u, v, t: v), "h must be ∂C/∂u"),
        (AliMikhailHaq, changed(logpdf=lambda u, v, t: 0), "logpdf must be the logarithm"),
        (AliMikhailHaq, changed(logpdf=lambda u, v, t: t / t), r"logpdf of Wrong\(theta=0.0\) is NaN"),
        (AliMikhailHaq, {"negated_by_mirroring": True}, "must only negate theta"),
        (Skewed, {"exchangeable": True}, "unless exchangeable = False"),
        (
            Clayton,
            {"formulas": dc.families.Gumbel.formulas, "parameters": dc.families.Gumbel.parameters},
            "must be the τ",
        ),
    ],
)
def test_a_wrong_family_is_refused(base, attributes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        register(type("Wrong", (base,), {"name": "wrong", "code": 90} | attributes))
    assert "wrong" not in FAMILIES


@pytest.mark.parametrize("family", list(FAMILIES.values()))
def test_the_built_in_families_pass_the_checks(family):
    check_formulas(family)


def test_every_variable_of_a_model_is_reserved():
    result = dc.sweep(*climate(), per="season", standard_error=True, goodness=True, probability=True)
    assert set(result.data_vars) - RESERVED == {"theta", "df"}


def test_franks_slopes_are_those_of_its_density():
    check_formulas(Frank)


def farlie_slopes(u, v, a, b, theta):
    density = 1 + theta * (1 - 2 * u) * (1 - 2 * v)
    r = (1 - 2 * u) * (1 - 2 * v) / density
    return density, r, -(r**2), 2 * r**3, -6 * r**4, 24 * r**5


class Farlie(Family):
    name, code = "farlie", 66
    parameters = (Parameter("theta", (-1, 1), 0),)
    formulas = Formulas(
        cdf=lambda u, v, t: u * v * (1 + t * (1 - u) * (1 - v)),
        logpdf=lambda u, v, t: math.log(1 + t * (1 - 2 * u) * (1 - 2 * v)),
        h=lambda u, v, t: v * (1 + t * (1 - 2 * u) * (1 - v)),
        slopes=farlie_slopes,
    )


def test_a_family_is_fitted_by_its_own_slopes_if_they_are_right():
    register(Farlie)
    x, y = climate()
    pairs = dc.pseudo_observations(x, y)
    model = dc.fit(pairs, family="farlie", per=None)
    for cell in np.ndindex(model.theta.shape):
        u, v = (pairs[name].values[:, *cell] for name in "uv")
        grid = np.linspace(-1, 1, 2001)
        best = Farlie(grid[:, None]).logpdf(u, v).sum(axis=1)
        assert model.theta[cell] == pytest.approx(grid[best.argmax()], abs=1e-3)
        assert model.loglik[cell] > best.max() - 1e-7

    class Wrong(Farlie):
        name, code = "wrong", 67
        formulas = replace(
            Farlie.formulas, slopes=lambda u, v, a, b, t: (*farlie_slopes(u, v, a, b, t)[:5], 0.0)
        )

    with pytest.raises(ValueError, match="five derivatives"):
        register(Wrong)


@pytest.mark.parametrize("theta", [450, -900])
def test_where_slopes_fail_the_density_serves(theta):
    class Wide(Frank):
        name, code = "wide", 70
        parameters = (Parameter("theta", (-2000, 2000), 1.0, domain=(-np.inf, np.inf)),)

    register(Wide)
    x, y = Frank(theta).sample(3000, seed=1).T
    model, (u, v) = dc.fit(x, y, family="wide"), stats.rankdata([x, y], axis=1) / 3001
    best = optimize.minimize_scalar(lambda t: -Frank(t).logpdf(u, v).sum(), bounds=(-2000, 2000))
    assert model.loglik == pytest.approx(-best.fun, abs=1e-5)

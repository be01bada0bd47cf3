"""Checks a user's family before it is fitted, as a wrong formula would give plausible numbers."""

import inspect
import itertools
import keyword
import re
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from dcopula._numerics.digests import home_packages, is_users
from dcopula.families.base import Family, OneSided
from dcopula.families.evaluation import slopes_at
from dcopula.families.family_snapshots import snapshot
from dcopula.families.specification import Formulas, Parameter

#: The variables and dimensions that a model may have beside its parameters.
RESERVED = {
    *("family", "rotation", "kendall", "tau", "tau_by_month", "spearman", "loglik", "aic", "bic", "n"),
    *("status", "theta_se", "cramer_von_mises", "flag", "p", "n_low", "n_high", "y_quantile"),
    *("y_quantile_at", "at", "quantile", "season", "month", "time", "u", "v"),
    *("tau_waves", "wave", "mass", "end", "x_corrections", "y_corrections", "extrapolated", "margin", "knot"),
    *("has_pairs", "months_seen", "month_least", "month_greatest", "record_span", "record_shares", "stretch"),
    *("month_of_year", "order", "swapped", "corrections", "pair", "place", "replicate"),
}

_LEADING_ARGUMENTS = {
    "cdf": ("u", "v"),
    "logpdf": ("u", "v"),
    "h": ("u", "v"),
    "h_inverse": ("u", "p"),
    "h_transposed": ("v", "u"),
    "score": ("u",),
    "slopes": ("u", "v", "a", "b"),
    "factor": ("u",),
    "kendall_cdf": ("level",),
}
_U, _V = (side.ravel() for side in np.meshgrid([0.11, 0.37, 0.62, 0.9], [0.08, 0.41, 0.66, 0.87]))
_STEP = 1e-5  # of central differences


def check_declarations(family: Any) -> None:
    """Raise an error unless the class declares all that a family needs."""
    if not (isinstance(family, type) and issubclass(family, Family)):
        raise TypeError(f"family must be a subclass of dc.families.Family, not {family!r}.")
    title = family.__name__
    if missing := [name for name in ("name", "code", "parameters", "formulas") if not hasattr(family, name)]:
        raise TypeError(f"{title} lacks {' and '.join(missing)}. A family declares them in its class.")
    if not (isinstance(family.name, str) and re.fullmatch(r"[a-z][a-z0-9_]*", family.name)):
        raise ValueError(f"{title}'s name must be one word of a-z, 0-9 and _, not {family.name!r}.")
    if not (isinstance(family.code, int) and 0 <= family.code <= 127):
        raise ValueError(f"{title}'s code must be a whole number from 0 to 127, not {family.code!r}.")
    _check_parameters(title, family.parameters)
    _check_arguments(family)


def _check_parameters(title: str, parameters: Any) -> None:
    if not (isinstance(parameters, tuple | list) and all(isinstance(each, Parameter) for each in parameters)):
        raise TypeError(f"{title}'s parameters must be a tuple of dc.families.Parameter, not {parameters!r}.")
    names = [parameter.name for parameter in parameters]
    if len(names) > 2 or names[:1] not in ([], ["theta"]):
        raise ValueError(f"{title} may have two parameters, of which the first is 'theta', but has {names}.")
    for name in names[1:]:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"{title}'s second parameter needs the name of an argument, not {name!r}.")
        if name in {*RESERVED, *dir(OneSided), *Family.__annotations__}:
            raise ValueError(
                f"{title}'s second parameter cannot be called {name!r}, as a model or a family has another "
                "use for that name. Choose another, such as 'delta'."
            )


def _check_arguments(family: type[Family]) -> None:
    title, formulas = family.__name__, family.formulas
    if not isinstance(formulas, Formulas):
        raise TypeError(f"{title}'s formulas must be dc.families.Formulas(cdf=..., logpdf=..., h=...).")
    if formulas.score and not (family.exchangeable or formulas.h_transposed):
        raise TypeError(f"{title} has a score and is not exchangeable, so its formulas need h_transposed.")
    if formulas.slopes and (len(family.parameters) != 1 or formulas.unpack):
        raise TypeError(f"{title} has slopes, which are for a family with theta alone and no unpack.")
    for name, leading in _LEADING_ARGUMENTS.items():
        formula = getattr(formulas, name)
        if formulas.unpack or (formula is None and name not in ("cdf", "logpdf", "h")):
            continue
        arguments = [*leading, *(parameter.name for parameter in family.parameters)]
        try:
            inspect.signature(formula).bind(*arguments)
        except TypeError:
            raise TypeError(f"{title}'s {name} must be a function of ({', '.join(arguments)}).") from None


def check_formulas(family: type[Family]) -> None:
    """Raise an error unless the formulas compile, and agree with each other and with what is declared."""
    start = family(*(parameter.start for parameter in family.parameters))
    _check_compiling(start)
    for values in itertools.product(*((each.start, *each.bounds) for each in family.parameters)):
        copula = family(*values)
        for name in ("cdf", "logpdf", "h"):
            if np.isnan(getattr(copula, name)(_U, _V)).any():
                raise ValueError(
                    f"The {name} of {copula} is NaN. Give the formula that case, or move the start or the "
                    "bounds away from it."
                )
    # Only near the start: at the bounds, differences of a correct formula may have no digits left.
    near = [[each.start + 0.1 * (end - each.start) for end in each.bounds] for each in family.parameters]
    for values in itertools.product(*near):
        copula = family(*values)
        _check_derivatives(copula)
        _check_symmetries(copula)
        _check_kendall(copula)
        _check_score(copula)
        _check_slopes(copula)


def _check_compiling(copula: Family) -> None:
    for name in ("cdf", "logpdf", "h", "h_inverse", "h_transposed", "kendall_cdf"):
        try:
            if getattr(copula.formulas, name):
                method = copula.transposed().h if name == "h_transposed" else getattr(copula, name)
                method(*[0.5] * len(_LEADING_ARGUMENTS[name]))
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise TypeError(
                f"Numba cannot compile {type(copula).__name__}'s {name}, or what that calls. A formula "
                "returns one number, and may use arithmetic, math, NumPy and plain functions of your own, "
                "but not SciPy. Numba's reason is above."
            ) from error


def _check_derivatives(copula: Family) -> None:
    margins = copula.cdf(_U, 1.0 - _STEP), copula.cdf(1.0 - _STEP, _U)
    _require(copula, "cdf must have uniform margins", margins, [_U, _U])
    sides = {"h must be ∂C/∂u": copula}
    if not copula.exchangeable:
        sides["h_transposed(v, u) must be ∂C/∂v"] = copula.transposed()
    for rule, side in sides.items():
        slope = (side.cdf(_U + _STEP, _V) - side.cdf(_U - _STEP, _V)) / (2 * _STEP)
        _require(copula, rule, side.h(_U, _V), slope)
    density = (copula.h(_U, _V + _STEP) - copula.h(_U, _V - _STEP)) / (2 * _STEP)
    _require(copula, "logpdf must be the logarithm of ∂h/∂v", copula.pdf(_U, _V), density)
    _require(copula, "h_inverse must undo h", copula.h(_U, copula.h_inverse(_U, _V)), _V)


def _check_symmetries(copula: Family) -> None:
    cdf = copula.cdf(_U, _V)
    if copula.exchangeable:
        _require(copula, "C(u, v) must be C(v, u), unless exchangeable = False", cdf, copula.cdf(_V, _U))
    if copula.negated_by_mirroring:
        rule = "mirroring u or v must only negate theta, unless negated_by_mirroring = False"
        negated = type(copula)(*(-value if k == 0 else value for k, value in enumerate(copula.values)))
        mirrored = _V - negated.cdf(1.0 - _U, _V), _U - negated.cdf(_U, 1.0 - _V)
        _require(copula, rule, mirrored, [cdf, cdf])


def _check_score(copula: Family) -> None:
    score: Any = copula.formulas.score
    # Those of the built-in families need no check, and some run only when compiled.
    if (
        score
        and copula.parameters
        and not copula.formulas.unpack
        and is_users(score, home_packages(type(copula)))
    ):
        thetas, others = (copula.theta, copula.parameters[0].start), copula.values[1:]
        _require(
            copula, "score must not change with theta", *([score(u, t, *others) for u in _U] for t in thetas)
        )


def _check_slopes(copula: Family) -> None:
    """Each of any `slopes` must be the difference quotient of the one before."""
    if not copula.formulas.slopes:
        return
    at = slopes_at(snapshot(type(copula)))  # type: ignore[arg-type]
    theta, step = float(copula.theta), 1e-3 * (1.0 + abs(copula.theta))
    for u, v in zip(_U, _V, strict=True):
        below, own, above = (np.array(at(u, v, theta + k * step)) for k in (-1, 0, 1))
        # Where any is NaN, a fit uses none of them.
        if not np.isnan(below + above).any():
            _require(copula, "slopes must start with the density", own[0], copula.pdf(u, v))
            below[0], above[0] = np.log(below[0]), np.log(above[0])
            rule = "slopes must go on with five derivatives of its logarithm"
            _require(copula, rule, own[1:], (above - below)[:-1] / (2.0 * step))


def _check_kendall(copula: Family) -> None:
    tau = Family.unrotated_kendall(copula)
    _require(copula, "unrotated_kendall must be the τ of the formulas", copula.kendall, tau)
    if copula.parameters:
        theta, others = copula.theta_at(copula.kendall, *copula.values[1:]), copula.values[1:]
        reached = type(copula)(np.clip(theta, *copula.parameters[0].bounds), *others).kendall
        _require(copula, "theta_at must give the theta with that τ", reached, tau)
    if copula.formulas.kendall_cdf:
        levels = (np.arange(2000) + 0.5) / 2000
        mean = copula.kendall_cdf(levels).mean()
        _require(copula, "kendall_cdf must integrate to (3 − τ) / 4", mean, (3.0 - tau) / 4.0)


def _require(copula: Family, rule: str, found: Any, expected: Any) -> None:
    found, expected = np.ravel(found), np.ravel(expected)
    wrong = ~np.isclose(found, expected, rtol=1e-3, atol=2e-4)
    if wrong.any():
        raise ValueError(
            f"{type(copula).__name__} contradicts itself: {rule}. For {copula}, one value is "
            f"{found[wrong][0]:.6g} where {expected[wrong][0]:.6g} is due."
        )

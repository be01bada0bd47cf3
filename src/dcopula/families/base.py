"""What all families share: checking, broadcasting, rotating and sampling."""

import copy
import inspect
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dcopula._numerics.chebyshev import gauss_rule
from dcopula._numerics.root_finding import solve_between
from dcopula.families.evaluation import loop
from dcopula.families.family_snapshots import snapshot
from dcopula.families.specification import Formulas, Parameter, Real, inside

ROTATIONS = (0, 90, 180, 270)

_ROWS_AT_ONCE = 2**14
_KENDALL_NODES = 32


class _Arguments:
    """The signature of a family's constructor, which follows from its parameters."""

    def __get__(self, instance: object, family: "type[Family]") -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        arguments = [inspect.Parameter(each.name, kind) for each in getattr(family, "parameters", ())]
        if issubclass(family, OneSided):
            arguments.append(inspect.Parameter("rotation", kind, default=0))
        return inspect.Signature(arguments)


class Family:
    """A bivariate copula. All arguments broadcast, its parameters included, and NaN gives NaN.

    A subclass holds only its mathematics. It declares `name`, `code`, `parameters` and `formulas`, and takes
    its parameters as arguments. It may add closed forms for `unrotated_kendall`, `theta_at` and
    `unrotated_tails`. `register` has an example.
    """

    name: ClassVar[str]
    #: Stands for the family in stored results, so it never changes.
    code: ClassVar[int]
    #: None, θ, or θ and one more.
    parameters: ClassVar[tuple[Parameter, ...]]
    formulas: ClassVar[Formulas]
    #: Whether C(u, v) = C(v, u).
    exchangeable: ClassVar[bool] = True
    #: Whether the copula of (1 − U, V), and of (U, 1 − V), is the one at −θ.
    negated_by_mirroring: ClassVar[bool] = False

    theta: Real = 0.0
    rotation: Any = 0

    __signature__ = _Arguments()
    _if_theta_is_too_low = ""
    _is_transposed = False

    def __init__(self, *values: ArrayLike, **named: ArrayLike) -> None:
        title = type(self).__name__
        try:
            given = self.__signature__.bind(*values, **named).arguments
        except TypeError as error:
            raise TypeError(f"{title}{self.__signature__}: {error}.") from None
        for parameter in self.parameters:
            name, advice = parameter.name, self._if_theta_is_too_low * (parameter.name == "theta")
            setattr(self, name, parameter.checked(given[name], f"{title}'s {name}", advice))
        if "rotation" in given:
            self.rotation = _checked_rotation(given["rotation"])

    def __repr__(self) -> str:
        shown = [f"{parameter.name}={getattr(self, parameter.name)}" for parameter in self.parameters]
        shown += [f"rotation={self.rotation}"] * bool(np.any(self.rotation))
        return f"{type(self).__name__}({', '.join(shown)}){'.transposed()' * self._is_transposed}"

    @classmethod
    def from_kendall(cls, tau: ArrayLike, **others: Any) -> Self:
        """The member of the family whose Kendall's τ is `tau`. A second parameter defaults to its start."""
        return cls._with_kendall(inside("tau", tau, -1, 1), others)

    @classmethod
    def _with_kendall(cls, tau: Real, others: dict[str, Any]) -> Self:
        held = {
            each.name: each.checked(others.get(each.name, each.start), f"{cls.__name__}'s {each.name}")
            for each in cls.parameters[1:]
        }
        copula = cls(cls.theta_at(tau, *held.values()), **others | held) if cls.parameters else cls(**others)
        reached, wanted = np.broadcast_arrays(copula.unrotated_kendall(), tau)
        if (missed := np.abs(reached - wanted) > 1e-6).any():
            raise ValueError(
                f"{cls.__name__} comes no nearer to tau = {wanted[missed][0]:g} than {reached[missed][0]:g}. "
                f"Choose another {' or '.join([*held, 'family'])}."
            )
        return copula

    @classmethod
    def from_variables(cls, model: Mapping[str, Any]) -> Self:
        """The copula that a model's `rotation` and parameters describe, if it is of this family."""
        copula = cls(*(model[parameter.name] for parameter in cls.parameters))
        if not cls.negated_by_mirroring:
            copula.rotation = _checked_rotation(model["rotation"])
        return copula

    @classmethod
    def theta_at(cls, tau: Real, *others: Real) -> Real:
        """The θ at which the unrotated copula has Kendall's `tau`, given a second parameter if it has one.

        Without a closed form it is searched for, and is the nearer bound where `tau` is out of reach.
        """
        target = np.broadcast_arrays(np.asarray(tau, np.float64), *others)[0]
        return solve_between(lambda theta: cls(theta, *others).kendall, target, *cls.parameters[0].bounds)[()]

    @staticmethod
    def parameter_rows(*values: np.ndarray) -> np.ndarray:
        """The numbers that the formulas need, a row for each copula. θ is first, and in no other column."""
        return np.column_stack(values)

    @property
    def values(self) -> tuple[Real, ...]:
        """Those of the parameters, in their order."""
        return tuple(getattr(self, parameter.name) for parameter in self.parameters)

    def transposed(self) -> Self:
        """The copula of (V, U), whose `h` is therefore ∂C/∂v."""
        other = copy.copy(self)
        other.rotation = (360 - self.rotation) % 360
        other._is_transposed = not (self.exchangeable or self._is_transposed)
        return other

    @property
    def kendall(self) -> Real:
        """Kendall's τ."""
        return (1 - 2 * (self.rotation % 180 > 0)) * self.unrotated_kendall()

    def unrotated_kendall(self) -> Real:
        """Kendall's τ at rotation 0. Without a closed form, it is 4 E[C(U, V)] − 1 by quadrature."""
        nodes, weights = gauss_rule(_KENDALL_NODES)
        # In u and p = h(u, v) the integrand is smooth at any strength but for the ends, where nodes crowd.
        p = np.sin(0.25 * np.pi * (nodes + 1.0)) ** 2
        weights = 0.25 * np.pi * np.cos(0.5 * np.pi * nodes) * weights
        u, q, weight = np.repeat(p, len(p)), np.tile(p, len(p)), np.outer(weights, weights).ravel()
        values = np.broadcast_arrays(*self.values or [0.0])
        tau = np.full(values[0].shape, np.nan)
        known, at_once = np.flatnonzero(~np.isnan(sum(values))), 2**17 // len(u)
        for start in range(0, len(known), at_once):
            rows = known[start : start + at_once]
            some = type(self)(*(value.flat[rows][:, None] for value in values[: len(self.parameters)]))
            tau.flat[rows] = 4.0 * (some.cdf(u, some.h_inverse(u, q)) * weight).sum(axis=-1) - 1.0
        return tau[()]

    @property
    def spearman(self) -> Real:
        """Spearman's ρ."""
        # 12 E[UV] − 3 by the trapezoidal rule in logits, where the integrand stays smooth at any strength.
        logit = np.linspace(-24.0, 24.0, 193)
        p = 1.0 / (1.0 + np.exp(-logit))
        weight, trailing = p * (1.0 - p) * (logit[1] - logit[0]), (1,) * len(self._shape)
        v = self.h_inverse(p.reshape(-1, 1, *trailing), p.reshape(-1, *trailing))
        return 12.0 * np.einsum("i,j,ij...", weight * (p - 0.5), weight, v - 0.5)

    @property
    def tail_dependence(self) -> tuple[Real, Real]:
        """The coefficients of lower and upper tail dependence."""
        lower, upper = self.unrotated_tails()
        same, swapped = self.rotation == 0, self.rotation == 180
        return same * lower + swapped * upper, same * upper + swapped * lower

    def unrotated_tails(self) -> tuple[Real, Real]:
        """The same at rotation 0. They are limits that no quadrature finds, so NaN without a closed form."""
        return np.nan * self.theta, np.nan * self.theta

    def cdf(self, u: ArrayLike, v: ArrayLike) -> Real:
        """C(u, v) = P(U ≤ u, V ≤ v)."""
        return self._evaluate("cdf", u=u, v=v)

    def pdf(self, u: ArrayLike, v: ArrayLike) -> Real:
        """The density c(u, v)."""
        return self._evaluate("pdf", u=u, v=v)

    def logpdf(self, u: ArrayLike, v: ArrayLike) -> Real:
        """The logarithm of the density."""
        return self._evaluate("logpdf", u=u, v=v)

    def h(self, u: ArrayLike, v: ArrayLike) -> Real:
        """∂C/∂u = P(V ≤ v given U = u)."""
        return self._evaluate("h", u=u, v=v)

    def h_inverse(self, u: ArrayLike, p: ArrayLike) -> Real:
        """The v at which h(u, v) = p."""
        return self._evaluate("h_inverse", u=u, p=p)

    def kendall_cdf(self, level: ArrayLike) -> Real:
        """Kendall's distribution function, K(level) = P(C(U, V) ≤ level), where it has a formula."""
        if self.formulas.kendall_cdf is None or np.any(self.rotation):
            raise NotImplementedError(f"{self} has no formula for kendall_cdf. dc.compound integrates it.")
        return self._evaluate("kendall_cdf", level=level, again=level)

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Real:
        """Draw `n` pairs (u, v), as an array of shape (n, 2) followed by the shape of the parameters."""
        draws = np.random.default_rng(seed).random((2, n, *self._shape))
        draws[1] = self.h_inverse(*draws)
        return draws.swapaxes(0, 1)

    @property
    def _shape(self) -> tuple[int, ...]:
        return np.broadcast(*self.values, self.rotation).shape

    def _evaluate(self, method: str, **arguments: ArrayLike) -> Real:
        """The axes along which the parameters vary become the rows of a loop, and the others its columns."""
        given = [np.asarray(values, np.float64) for values in arguments.values()]
        shape = np.broadcast_shapes(self._shape, *(values.shape for values in given))
        own = (1,) * (len(shape) - len(self._shape)) + self._shape
        order = sorted(range(len(shape)), key=lambda axis: own[axis] == 1)
        out = np.empty([shape[axis] for axis in order])
        table = (math.prod(own), out.size // max(math.prod(own), 1))
        first, second = (
            np.ascontiguousarray(np.broadcast_to(v, shape).transpose(order)).reshape(table) for v in given
        )
        rotation, *columns = (
            np.full(self._shape, v, np.float64).ravel() for v in (self.rotation, self.theta, *self.values[1:])
        )

        evaluate = loop(snapshot(type(self)), method, self._is_transposed)  # type: ignore[arg-type]
        for rows in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(rotation), _ROWS_AT_ONCE)):
            parameters = self.parameter_rows(*(column[rows] for column in columns))
            if evaluate(first[rows], second[rows], parameters, rotation[rows], out.reshape(table)[rows]):
                for name, values in arguments.items():
                    probabilities(name, values)
        return out.transpose(np.argsort(order))[()]


class OneSided(Family):
    """A family with positive dependence only, and one heavier tail. Rotations give it the other corners.

    C₉₀ = v − C(1 − u, v), C₁₈₀ = u + v − 1 + C(1 − u, 1 − v) and C₂₇₀ = u − C(u, 1 − v).
    """

    _if_theta_is_too_low = " For negative dependence, use rotation=90 or 270."

    @classmethod
    def from_kendall(cls, tau: ArrayLike, rotation: ArrayLike | None = None, **others: Any) -> Self:
        """The member whose Kendall's τ is `tau`; by default rotated by 90° if that is negative."""
        checked = inside("tau", tau, -1, 1)
        others["rotation"] = 90 * (checked < 0) if rotation is None else rotation
        copula = cls._with_kendall(np.abs(checked), others)
        if np.any((copula.rotation % 180 > 0) & (checked > 0) | (copula.rotation % 180 == 0) & (checked < 0)):
            raise ValueError(
                f"rotation={rotation!r} cannot give tau={tau!r}: 90 and 270 are for negative dependence."
            )
        return copula


def _checked_rotation(rotation: Any) -> Any:
    if not np.isin(rotation, ROTATIONS).all():
        raise ValueError(f"rotation must be one of 0, 90, 180 or 270, not {rotation!r}.")
    return np.asarray(rotation, int)[()]


def probabilities(name: str, values: ArrayLike) -> np.ndarray:
    """`values` as floats, after checking that none lies outside [0, 1]."""
    array = np.asarray(values, dtype=np.float64)
    if np.fmin.reduce(array, None, initial=0.0) < 0 or np.fmax.reduce(array, None, initial=1.0) > 1:
        raise ValueError(
            f"{name} must lie between 0 and 1, but holds {array[(array < 0) | (array > 1)][0]:g}. "
            "Values in physical units become probabilities through to_uniform or pseudo_observations."
        )
    return array

"""What all families share: checking, broadcasting, rotating and sampling."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dcopula.families.evaluation import loop

#: A float, or an array of them where the arguments are arrays.
Real: TypeAlias = Any

ROTATIONS = (0, 90, 180, 270)

_ROWS_AT_ONCE = 2**14


class Family(ABC):
    """A bivariate copula. All arguments broadcast, its parameters included, and NaN gives NaN.

    A family's module holds only its mathematics, as scalar formulas for the unrotated copula on the open
    unit square. The methods here and the fitting kernels both compile them:

    - `score(u, theta)`, a transform of one margin that does not change with θ, so a fit makes it once;
    - `logpdf(x, y, theta)` and `h(x, y, theta)`, of two scores;
    - `cdf(u, v, theta)` and `h_inverse(u, p, theta)`.

    One that keeps its form when mirrored may add `kendall_cdf`, as Frank does, to spare an integral.
    """

    name: ClassVar[str]
    #: Stands for the family in stored results, so it never changes.
    code: ClassVar[int]
    #: How many parameters a fit estimates: none, θ, or θ and `df`.
    free: ClassVar[int] = 1
    #: The open interval of valid θ.
    domain: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    df: Real = np.nan
    rotation: Any = 0

    def __init__(self, theta: ArrayLike) -> None:
        self.theta: Real = inside(f"{type(self).__name__}'s theta", theta, *self.domain)

    def __repr__(self) -> str:
        shown = [f"{name}={getattr(self, name)}" for name in ("theta", "df")[: self.free]]
        shown += [f"rotation={self.rotation}"] * bool(np.any(self.rotation))
        return f"{type(self).__name__}({', '.join(shown)})"

    @classmethod
    def from_kendall(cls, tau: ArrayLike, **others: Any) -> Self:
        """The member of the family whose Kendall's τ is `tau`."""
        return cls(cls.theta_at(inside("tau", tau, -1, 1)), **others)

    @classmethod
    def from_model(cls, theta: Real, df: Real, rotation: Any) -> Self:
        """From a model's variables, of which a family takes those that it has."""
        return cls(theta)

    @staticmethod
    @abstractmethod
    def theta_at(tau: Real) -> Real:
        """The θ at which the unrotated copula has Kendall's `tau`."""

    @staticmethod
    def parameter_rows(theta: np.ndarray, df: np.ndarray) -> np.ndarray:
        """The numbers that the formulas need, a row for each copula, starting with θ."""
        return theta[:, None].copy()

    @property
    @abstractmethod
    def kendall(self) -> Real:
        """Kendall's τ."""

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
        return 0.0 * abs(self.theta), 0.0 * abs(self.theta)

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

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Real:
        """Draw `n` pairs (u, v), as an array of shape (n, 2) followed by the shape of the parameters."""
        draws = np.random.default_rng(seed).random((2, n, *self._shape))
        draws[1] = self.h_inverse(*draws)
        return draws.swapaxes(0, 1)

    @property
    def _shape(self) -> tuple[int, ...]:
        return np.broadcast(self.theta, self.df, self.rotation).shape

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
        theta, df, rotation = (
            np.full(self._shape, v, np.float64).ravel() for v in (self.theta, self.df, self.rotation)
        )

        evaluate = loop(type(self).__module__, method)
        for rows in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(theta), _ROWS_AT_ONCE)):
            parameters = self.parameter_rows(theta[rows], df[rows])
            if evaluate(first[rows], second[rows], parameters, rotation[rows], out.reshape(table)[rows]):
                for name, values in arguments.items():
                    probabilities(name, values)
        return out.transpose(np.argsort(order))[()]


class OneSided(Family):
    """A family with positive dependence only, and one heavier tail. Rotations give it the other corners.

    C₉₀ = v − C(1 − u, v), C₁₈₀ = u + v − 1 + C(1 − u, 1 − v) and C₂₇₀ = u − C(u, 1 − v).
    """

    #: The θ of independence, which is the least.
    independent: ClassVar[float]

    def __init__(self, theta: ArrayLike, rotation: ArrayLike = 0) -> None:
        super().__init__(theta)
        if np.any(self.theta < self.independent):
            raise ValueError(
                f"{type(self).__name__}'s theta must be at least {self.independent:g}, not "
                f"{np.nanmin(self.theta):g}. For negative dependence, use rotation=90 or 270."
            )
        if not np.isin(rotation, ROTATIONS).all():
            raise ValueError(f"rotation must be one of 0, 90, 180 or 270, not {rotation!r}.")
        self.rotation = np.asarray(rotation, int)[()]

    @classmethod
    def from_kendall(cls, tau: ArrayLike, rotation: ArrayLike | None = None) -> Self:  # type: ignore[override]
        """The member whose Kendall's τ is `tau`; by default rotated by 90° if that is negative."""
        checked = inside("tau", tau, -1, 1)
        copula = cls(cls.theta_at(np.abs(checked)), 90 * (checked < 0) if rotation is None else rotation)
        if np.any(copula.kendall * checked < 0):
            raise ValueError(
                f"rotation={rotation!r} cannot give tau={tau!r}: 90 and 270 are for negative dependence."
            )
        return copula

    @classmethod
    def from_model(cls, theta: Real, df: Real, rotation: Any) -> Self:
        return cls(theta, rotation)

    @property
    def kendall(self) -> Real:
        return (1 - 2 * (self.rotation % 180 > 0)) * self.unrotated_kendall()

    @property
    def tail_dependence(self) -> tuple[Real, Real]:
        lower, upper = self.unrotated_tails()
        same, swapped = self.rotation == 0, self.rotation == 180
        return same * lower + swapped * upper, same * upper + swapped * lower

    @abstractmethod
    def unrotated_kendall(self) -> Real: ...

    @abstractmethod
    def unrotated_tails(self) -> tuple[Real, Real]: ...


def probabilities(name: str, values: ArrayLike) -> np.ndarray:
    """`values` as floats, after checking that none lies outside [0, 1]."""
    array = np.asarray(values, dtype=np.float64)
    if np.fmin.reduce(array, None, initial=0.0) < 0 or np.fmax.reduce(array, None, initial=1.0) > 1:
        raise ValueError(
            f"{name} must lie between 0 and 1, but holds {array[(array < 0) | (array > 1)][0]:g}. "
            "Values in physical units become probabilities through to_uniform or pseudo_observations."
        )
    return array


def inside(name: str, values: ArrayLike, low: float, high: float) -> Real:
    """`values` as floats, after checking that all lie strictly between the bounds."""
    array = np.asarray(values, dtype=np.float64)
    outside = (array <= low) | (array >= high)
    if outside.any():
        raise ValueError(f"{name} must lie strictly between {low:g} and {high:g}, not {array[outside][0]:g}.")
    return array[()]

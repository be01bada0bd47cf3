"""What all families share: checking, broadcasting and sampling."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

#: A float or an array of floats. Every formula serves both.
Real: TypeAlias = Any


class Family(ABC):
    """A bivariate copula with parameter `theta`.

    A subclass holds only mathematics, as static formulas in plain NumPy. The methods here call them on
    arrays, and the kernels compile the very same formulas for scalars. All arguments broadcast, `theta`
    included, and NaN gives NaN.
    """

    name: ClassVar[str]
    #: Stands for the family in stored results, so it never changes.
    code: ClassVar[int]
    #: The open interval of valid `theta`.
    domain: ClassVar[tuple[float, float]]

    def __init__(self, theta: ArrayLike) -> None:
        self.theta: Real = _inside(f"{type(self).__name__}'s theta", theta, *self.domain)[()]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(theta={self.theta})"

    @classmethod
    def from_kendall(cls, tau: ArrayLike) -> Self:
        """The member of the family whose Kendall's τ is `tau`."""
        return cls(cls.theta_formula(_inside("tau", tau, -1, 1)))

    def cdf(self, u: ArrayLike, v: ArrayLike) -> Real:
        """C(u, v) = P(U ≤ u, V ≤ v)."""
        return np.clip(self._evaluate(self.cdf_formula, u=u, v=v), 0.0, 1.0)

    def pdf(self, u: ArrayLike, v: ArrayLike) -> Real:
        """The density c(u, v)."""
        return np.exp(self.logpdf(u, v))

    def logpdf(self, u: ArrayLike, v: ArrayLike) -> Real:
        """The logarithm of the density."""
        return self._evaluate(self.logpdf_formula, u=u, v=v)

    def h(self, u: ArrayLike, v: ArrayLike) -> Real:
        """∂C/∂u = P(V ≤ v given U = u)."""
        return self._evaluate(self.h_formula, u=u, v=v)

    def h_inverse(self, u: ArrayLike, p: ArrayLike) -> Real:
        """The v at which h(u, v) = p."""
        return self._evaluate(self.h_inverse_formula, u=u, p=p)

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Real:
        """Draw `n` pairs (u, v), as an array of shape (n, 2) followed by the shape of `theta`."""
        u, p = np.random.default_rng(seed).random((2, n, *np.shape(self.theta)))
        return np.stack([u, self.h_inverse(u, p)], axis=1)

    def _evaluate(self, formula: Callable[..., Real], **arguments: ArrayLike) -> Real:
        checked = [probabilities(name, values) for name, values in arguments.items()]
        # Formulas pass through infinities on the square's edges, and in branches that they discard.
        with np.errstate(all="ignore"):
            return np.asarray(formula(*checked, self.theta))[()]

    @property
    @abstractmethod
    def kendall(self) -> Real:
        """Kendall's τ."""

    @property
    @abstractmethod
    def spearman(self) -> Real:
        """Spearman's ρ."""

    @property
    def tail_dependence(self) -> tuple[Real, Real]:
        """The coefficients of lower and upper tail dependence."""
        return 0.0 * abs(self.theta), 0.0 * abs(self.theta)

    @staticmethod
    @abstractmethod
    def cdf_formula(u: Real, v: Real, theta: Real) -> Real: ...

    @staticmethod
    @abstractmethod
    def logpdf_formula(u: Real, v: Real, theta: Real) -> Real: ...

    @staticmethod
    @abstractmethod
    def h_formula(u: Real, v: Real, theta: Real) -> Real: ...

    @staticmethod
    @abstractmethod
    def h_inverse_formula(u: Real, p: Real, theta: Real) -> Real: ...

    @staticmethod
    @abstractmethod
    def theta_formula(tau: Real) -> Real: ...


def probabilities(name: str, values: ArrayLike) -> np.ndarray:
    """`values` as floats, after checking that none lies outside [0, 1]."""
    array = np.asarray(values, dtype=np.float64)
    outside = (array < 0) | (array > 1)
    if outside.any():
        raise ValueError(
            f"{name} must lie between 0 and 1, but holds {array[outside][0]:g}. "
            "Values in physical units become probabilities through to_uniform or pseudo_observations."
        )
    return array


def _inside(name: str, values: ArrayLike, low: float, high: float) -> np.ndarray:
    array = np.asarray(values, dtype=np.float64)
    outside = (array <= low) | (array >= high)
    if outside.any():
        raise ValueError(f"{name} must lie strictly between {low:g} and {high:g}, not {array[outside][0]:g}.")
    return array

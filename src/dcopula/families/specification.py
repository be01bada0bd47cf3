"""What a family declares: its parameters and its formulas."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

#: A float, or an array of them where the arguments are arrays.
Real: TypeAlias = Any

#: The bounds of the built-in families let a fit reach this Kendall's τ.
MAX_KENDALL = 0.98


@dataclass(frozen=True)
class Parameter:
    """One parameter of a family.

    Parameters
    ----------
    name
        Of the argument, the attribute and the model's variable. The first parameter is "theta".
    bounds
        The finite range that a fit searches, ends included. A fit that ends on one is `at_bound`.
    start
        Where the search starts. That for θ starts from the sample's τ instead, if τ determines θ.
    domain
        The range of valid values, by default `bounds`. Its finite ends are valid, unless it is `strict`.
    strict
        Whether the ends of the domain are excluded, as ±1 are for a correlation.
    scale
        A function of arrays and its inverse, such as ``(np.log, np.exp)``. The search runs on that scale,
        and is quickest where the likelihood is near a parabola about as wide as 1.
    long_name
        Of the model's variable.

    Examples
    --------
    >>> Parameter("theta", bounds=(0, 20), start=1, domain=(0, np.inf)).valid_range
    (0, inf)
    """

    name: str
    bounds: tuple[float, float]
    start: float
    _: KW_ONLY
    domain: tuple[float, float] | None = None
    strict: bool = False
    scale: tuple[Callable[[Real], Real], Callable[[Real], Real]] = (np.positive, np.positive)
    long_name: str = ""

    def __post_init__(self) -> None:
        if np.shape(self.bounds) != (2,) or not -np.inf < self.bounds[0] < self.bounds[1] < np.inf:
            raise ValueError(
                f"The bounds of {self.name} must be two finite numbers, lowest first, not {self.bounds!r}."
            )
        if not self.bounds[0] <= self.start <= self.bounds[1]:
            raise ValueError(f"The start of {self.name} must lie within {self.bounds}, not {self.start!r}.")
        self.checked(self.bounds, f"Each bound of {self.name}")

    @property
    def valid_range(self) -> tuple[float, float]:
        """The `domain`, or else the `bounds`."""
        return self.domain or self.bounds

    def checked(self, values: ArrayLike, label: str, if_too_low: str = "") -> Real:
        """`values` as floats, after checking that all are valid or NaN."""
        array, (low, high) = np.asarray(values, np.float64), self.valid_range
        if self.strict:
            return inside(label, array, low, high)
        if np.isinf(array).any():
            raise ValueError(f"{label} must be finite, not {array[np.isinf(array)][0]:g}.")
        if (array < low).any():
            raise ValueError(f"{label} must be at least {low:g}, not {np.nanmin(array):g}.{if_too_low}")
        if (array > high).any():
            raise ValueError(f"{label} must be at most {high:g}, not {np.nanmax(array):g}.")
        return array[()]


@dataclass(frozen=True, kw_only=True)
class Formulas:
    """The mathematics of an unrotated copula, as functions of numbers that Numba can compile.

    Each takes the family's parameters after the arguments shown, and sees only the open unit square.

    Parameters
    ----------
    cdf
        C(u, v).
    logpdf
        The logarithm of the density at (u, v).
    h
        ∂C/∂u at (u, v).
    h_inverse
        Of (u, p): the v at which h is p. By default it is searched for.
    h_transposed
        Of (v, u): ∂C/∂v, for a family that is not exchangeable. By default, differences of `cdf`.
    score
        Of u: a transform that does not change with θ, so that a fit makes it once. If it is given, `logpdf`,
        `h` and `h_transposed` get the scores of u and v in their place.
    kendall_cdf
        Of a level: P(C(U, V) ≤ level). It spares an integral.
    slopes
        Of (u, v, a, b), for a family with θ alone: the density, and the first five derivatives of its
        logarithm in θ. They make a fit several times faster, and may be NaN where they would lose their
        digits: there `logpdf` serves.
    factor
        Of u: the costly part of the `slopes`, which get it for u as a, and for v as b. By default u itself.
    unpack
        Of a row of the family's `parameter_rows` alone: the tuple that the formulas take as parameters.

    Examples
    --------
    >>> product = Formulas(cdf=lambda u, v: u * v, logpdf=lambda u, v: 0.0, h=lambda u, v: v)
    >>> product.cdf(0.5, 0.4)
    0.2
    """

    cdf: Callable[..., float]
    logpdf: Callable[..., float]
    h: Callable[..., float]
    h_inverse: Callable[..., float] | None = None
    h_transposed: Callable[..., float] | None = None
    score: Callable[..., float] | None = None
    kendall_cdf: Callable[..., float] | None = None
    slopes: Callable[..., tuple[float, ...]] | None = None
    factor: Callable[..., float] | None = None
    unpack: Callable[[np.ndarray], tuple[Any, ...]] | None = None


def inside(name: str, values: ArrayLike, low: float, high: float) -> Real:
    """`values` as floats, after checking that all lie strictly between the bounds."""
    array = np.asarray(values, dtype=np.float64)
    outside = (array <= low) | (array >= high)
    if outside.any():
        raise ValueError(f"{name} must lie strictly between {low:g} and {high:g}, not {array[outside][0]:g}.")
    return array[()]

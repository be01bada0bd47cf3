"""The independence copula: C = uv."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dcopula._numerics.compiling import inlined
from dcopula.families.base import Family, Real


class Independence(Family):
    """The copula of two variables that say nothing of each other. It has no parameter; `theta` reads 0.

    Examples
    --------
    >>> print(Independence().cdf(0.5, 0.4))
    0.2
    """

    name = "independence"
    code = 0
    free = 0

    def __init__(self) -> None:
        super().__init__(0.0)

    @classmethod
    def from_kendall(cls, tau: ArrayLike = 0.0) -> Self:  # type: ignore[override]
        if np.any(tau):
            raise ValueError(f"Independence has tau = 0, not {tau!r}. Choose another family.")
        return cls()

    @classmethod
    def from_model(cls, theta: Real, df: Real, rotation: Any) -> Self:
        return cls()

    @staticmethod
    def theta_at(tau: Real) -> Real:
        return np.zeros_like(tau)

    @property
    def kendall(self) -> Real:
        return 0.0

    @property
    def spearman(self) -> Real:
        return 0.0


@inlined
def score(u: float, theta: float) -> float:
    return u


@inlined
def cdf(u: float, v: float, theta: float) -> float:
    return u * v


@inlined
def logpdf(u: float, v: float, theta: float) -> float:
    return 0.0


@inlined
def h(u: float, v: float, theta: float) -> float:
    return v


h_inverse = h

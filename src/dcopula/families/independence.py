"""The independence copula: C = uv."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dcopula._numerics.compiling import inlined
from dcopula._numerics.elementary import log
from dcopula.families.base import Family
from dcopula.families.specification import Formulas, Real


@inlined
def score(u: float) -> float:
    return u


@inlined
def cdf(u: float, v: float) -> float:
    return u * v


@inlined
def logpdf(u: float, v: float) -> float:
    return 0.0


@inlined
def h(u: float, v: float) -> float:
    return v


@inlined
def kendall_cdf(level: float) -> float:
    return level - level * log(level)


class Independence(Family):
    """The copula of two variables that say nothing of each other. It has no parameter; `theta` reads 0.

    Examples
    --------
    >>> print(Independence().cdf(0.5, 0.4))
    0.2
    """

    name = "independence"
    code = 0
    parameters = ()
    formulas = Formulas(cdf=cdf, logpdf=logpdf, h=h, h_inverse=h, score=score, kendall_cdf=kendall_cdf)
    negated_by_mirroring = True

    @classmethod
    def from_kendall(cls, tau: ArrayLike = 0.0) -> Self:  # type: ignore[override]
        if np.any(tau):
            raise ValueError(f"Independence has tau = 0, not {tau!r}. Choose another family.")
        return cls()

    def unrotated_kendall(self) -> Real:
        return 0.0

    def unrotated_tails(self) -> tuple[Real, Real]:
        return 0.0, 0.0

    @property
    def spearman(self) -> Real:
        return 0.0

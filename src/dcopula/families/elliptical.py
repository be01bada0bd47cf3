"""What the Gaussian and Student copulas share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dcopula._numerics.compiling import inlined
from dcopula._numerics.elementary import where
from dcopula.families.base import Family
from dcopula.families.specification import MAX_KENDALL, Parameter, Real

_STRONGEST = np.sin(0.5 * np.pi * MAX_KENDALL)

#: It is searched as Fisher's z, as its likelihood narrows without end towards ±1.
CORRELATION = Parameter(
    "theta", (-_STRONGEST, _STRONGEST), 0.0, domain=(-1.0, 1.0), strict=True, scale=(np.arctanh, np.tanh)
)


class Elliptical(Family):
    """A family whose `theta` is a correlation."""

    negated_by_mirroring = True

    @staticmethod
    def theta_at(tau: Real, *others: Real) -> Real:
        return np.sin(0.5 * np.pi * tau)

    def unrotated_kendall(self) -> Real:
        return 2.0 / np.pi * np.arcsin(self.theta)


@inlined
def spread(theta: float) -> float:
    """√(1 − θ²)."""
    return np.sqrt((1.0 - theta) * (1.0 + theta))


def owens_formula(wedge: Callable[[float, float, Any], float]) -> Callable[..., float]:
    """C from the scores x and y, given the mass T(x, a) of a spherical law beyond x and under the slope a."""

    @inlined
    def cdf(u: float, v: float, x: float, y: float, theta: float, law: Any) -> float:
        # It divides by both scores; the nudge is far below any score that is not 0.
        x, y = x + 1e-100, y + 1e-100
        wedges = wedge(x, (y / x - theta) / spread(theta), law) + wedge(
            y, (x / y - theta) / spread(theta), law
        )
        return 0.5 * (u + v) - wedges - where(x * y < 0.0, 0.5, 0.0)

    return cdf

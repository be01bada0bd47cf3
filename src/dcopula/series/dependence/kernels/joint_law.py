"""The copula of all of a model's variables, at each step: the chance of a box, and draws from it.

Everything that asks about events or simulates goes through these methods, with a list entry per variable.
Nothing else there knows how many variables a copula joins.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from dcopula.families import Family
from dcopula.series.dependence.kernels.copulas import Copulas, copula_variables
from dcopula.series.dependence.kernels.seasonal_copulas import Year, under_copulas
from dcopula.series.kernels.pairs import intervals


class Within(NamedTuple):
    """A variable's probability lies above `low` and up to `high`. None stands for 0 or for 1."""

    low: np.ndarray | None
    high: np.ndarray | None

    @property
    def width(self) -> np.ndarray:
        if self.high is None:
            assert self.low is not None
            return 1.0 - self.low
        return self.high if self.low is None else np.maximum(self.high - self.low, 0.0)


class Known(NamedTuple):
    """A variable's probability is `centre`, or where it is tied lies in an interval around that."""

    centre: np.ndarray
    width: np.ndarray


#: What is asked of one variable; None if nothing is.
Side: TypeAlias = Within | Known | None


def dependence_variables(families: Sequence[type[Family]]) -> list[str]:
    """Those of a model that a `JointLaw` reads, where the model has them."""
    return [*copula_variables(families), "tau_waves"]


class JointLaw:
    """For the rows of a batch of a model, at the steps of `year`. All arrays are (row, step)."""

    def __init__(
        self, model: Mapping[str, np.ndarray], families: tuple[type[Family], ...], year: Year | None
    ) -> None:
        self._model = {name: model[name] for name in dependence_variables(families) if name in model}
        self._families, self._year = families, year

    def chance(self, sides: Sequence[Side]) -> np.ndarray:
        """The probability of the sides that are `Within`, times the copula's density at those `Known`.

        So the ratio of two chances with the same known sides is a conditional probability.
        """
        asked = [side for side in sides if side is not None]
        if len(asked) == 1:
            return asked[0].width if isinstance(asked[0], Within) else 1.0 + 0.0 * asked[0].centre
        first, second = asked
        if isinstance(first, Within) and isinstance(second, Within):
            return self._box(first, second)
        known, within = (first, second) if isinstance(first, Known) else (second, first)
        assert isinstance(known, Known)
        assert isinstance(within, Within)
        return self._given(known, within, transposed=known is second)

    def draw(self, independent: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each variable's probabilities, from as many independent uniform ones."""
        u, p = independent
        return [u, self._each(lambda copulas, u, p: copulas.evaluate("h_inverse", u, p), u, p)]

    def independent(self, observed: Sequence[Known]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The inverse of `draw`, Rosenblatt's transform: the ends of the interval that each step lies in."""
        first, second = observed
        ends = intervals(*second) if second.width.any() else [second.centre]
        found = [self._given(first, Within(None, end), transposed=False) for end in ends]
        return [intervals(*first), (found[0], found[-1])]

    def _box(self, first: Within, second: Within) -> np.ndarray:
        (flip_u, u_ends), (flip_v, v_ends) = _from_zero(first), _from_zero(second)

        def cdf(copulas: Copulas, u: np.ndarray, v: np.ndarray) -> np.ndarray:
            return copulas.mirrored(flip_u, flip_v).evaluate("cdf", u, v)

        return np.maximum(sum(a * b * self._each(cdf, u, v) for a, u in u_ends for b, v in v_ends), 0.0)

    def _given(self, known: Known, within: Within, transposed: bool) -> np.ndarray:
        flip, ends = _from_zero(within)

        def conditional(copulas: Copulas, u: np.ndarray, v: np.ndarray, width: np.ndarray) -> np.ndarray:
            ordered = copulas.transposed() if transposed else copulas
            return ordered.mirrored(False, flip).conditional(u, width, v)

        terms = (sign * self._each(conditional, known.centre, v, known.width) for sign, v in ends)
        return np.maximum(sum(terms), 0.0)

    def _each(self, function: Callable[..., np.ndarray], *steps: np.ndarray) -> np.ndarray:
        """`function(copulas, *steps)`, with each step under its own copula."""
        return under_copulas(
            lambda fitted, *own: {"found": function(fitted.copulas, *own)},
            self._model,
            self._families,
            self._year,
            steps,
        )["found"]


def _from_zero(side: Within) -> tuple[bool, list[tuple[float, np.ndarray]]]:
    """Whether to mirror the variable, and the signed intervals from 0 that then add up to the side.

    An upper tail is mirrored, as 1 − u − v + C cancels just where it matters.
    """
    if side.low is None or side.high is None:
        return side.high is None, [(1.0, side.width)]
    return False, [(1.0, side.high), (-1.0, np.minimum(side.low, side.high))]

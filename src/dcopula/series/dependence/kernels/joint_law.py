"""The copula of all of a model's variables, at each step: the chance of a box, and draws from it.

Everything that asks about events or simulates goes through these methods, with a list entry per variable.
Nothing else there knows how many variables a copula joins.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.families import Family
from dcopula.series.dependence.kernels import vine_chances
from dcopula.series.dependence.kernels.seasonal_copulas import Year
from dcopula.series.dependence.kernels.sides import Side, Within
from dcopula.series.dependence.kernels.vines import (
    Vine,
    joining_variables,
    probability_given,
    quantile_given,
    under_vines,
)
from dcopula.series.kernels.pairs import Known, intervals


def dependence_variables(families: Sequence[type[Family]]) -> list[str]:
    """Those of a model that a `JointLaw` reads, where the model has them."""
    return [*joining_variables(families), "order"]


class JointLaw:
    """For the rows of a batch of a model, at the steps of `year`. All arrays are (row, step).

    `bodies` has the range between the masses of each variable that has any. A vine was fitted given that a
    variable in its middle lies in such a mass, wherever in it, and is used in the same way.
    """

    def __init__(
        self,
        model: Mapping[str, np.ndarray],
        families: tuple[type[Family], ...],
        year: Year | None,
        bodies: Sequence[Within | None] = (),
    ) -> None:
        self._model = {name: model[name] for name in dependence_variables(families) if name in model}
        self._families, self._year, self._bodies = families, year, list(bodies)

    def chance(self, sides: Sequence[Side]) -> np.ndarray:
        """The probability of the sides that are `Within`, times the copula's density at those `Known`.

        So the ratio of two chances with the same known sides is a conditional probability.
        """
        asked = [side for side in sides if side is not None]
        if len(asked) == 1:
            return asked[0].width if isinstance(asked[0], Within) else 1.0 + 0.0 * asked[0].centre
        return self._each(lambda *own: [vine_chances.chance(*own)], sides)[0]

    def draw(self, independent: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each variable's probabilities, from as many independent uniform ones."""
        return self._each(_draw, [Within(None, p) for p in independent])

    def independent(self, observed: Sequence[Known]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The inverse of `draw`, Rosenblatt's transform: the ends of the interval that each step lies in."""
        ends = self._each(_independent, observed)
        return list(zip(ends[::2], ends[1::2], strict=True))

    def _each(self, function: Callable[..., list[np.ndarray]], sides: Sequence[Side]) -> list[np.ndarray]:
        """`function(vine, sides, bodies)`, with each step under its own copulas."""
        given: list[Any] = [*sides, *self._bodies]

        def kernel(vine: Vine, *steps: np.ndarray) -> Results:
            parts = iter(steps)
            own = [
                side and type(side)(*(part if part is None else next(parts) for part in side))
                for side in given
            ]
            return {
                str(k): each for k, each in enumerate(function(vine, own[: len(sides)], own[len(sides) :]))
            }

        steps = [part for side in given for part in side or () if part is not None]
        return list(under_vines(kernel, self._model, self._families, self._year, steps).values())


def _draw(vine: Vine, independent: Sequence[Within], bodies: Sequence[Within | None]) -> list[np.ndarray]:
    drawn: list[np.ndarray] = []
    known: list[Known] = []
    conditionals, zero = vine.conditionals(known), np.zeros((len(independent[0].width), 1))
    if has_masses := any(bodies):
        floors, ceilings = map(
            vine.by_place, zip(*(body or (zero, zero + 1.0) for body in bodies), strict=True)
        )
    for place, side in enumerate(independent):
        drawn.append(p := quantile_given(vine.leading_to(place, conditionals), side.width))
        in_middle = 0 < place < vine.size - 1 and has_masses
        known.append(_with_masses(p, floors[place], ceilings[place]) if in_middle else Known.point(p))
    return vine.by_variable(drawn)


def _with_masses(p: np.ndarray, floor: np.ndarray, ceiling: np.ndarray) -> Known:
    low = np.where(p > ceiling, ceiling, np.where(p < floor, 0.0, p))
    high = np.where(p < floor, floor, np.where(p > ceiling, 1.0, p))
    return Known(0.5 * (low + high), np.nan_to_num(high - low))


def _independent(vine: Vine, observed: Sequence[Known], _: object) -> list[np.ndarray]:
    known, found = vine.known_by_place(observed), []
    conditionals = vine.conditionals(known)
    for place, own in enumerate(known):
        ends = intervals(*own) if own.width.any() else [own.centre]
        given = [probability_given(vine.leading_to(place, conditionals), end) for end in ends]
        found += [given[0], given[-1]]
    return found

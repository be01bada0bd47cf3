"""The chance of a box under a vine.

Once the variables in the middle are known, the pair that joins the two ends gives it. So those in the middle
are integrated out, one or two of them, in normal scores. A mass, such as dry days, is a single node.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from dcopula._numerics.quadrature import integrate
from dcopula.series.dependence.kernels import sides as of_pair
from dcopula.series.dependence.kernels.sides import Side, Within
from dcopula.series.dependence.kernels.vines import Path, Vine, pair_paths
from dcopula.series.kernels.pairs import Known

# The ends of the first panels. Beyond them lies a probability of 3 × 10⁻¹⁴.
_SCORES = np.array([-7.5, -3.5, 0.0, 3.5, 7.5])
# By how many variables are still to be integrated out.
_PANELS_AT_ONCE = {1: 2**12, 2: 2**9}


def chance(vine: Vine, sides: Sequence[Side], bodies: Sequence[Within | None]) -> np.ndarray:
    """As `JointLaw.chance`, for two sides or more. `bodies` are the ranges between each variable's masses."""
    if vine.order is None:
        return of_pair.chance(vine.copulas(0, 1), *sides)  # type: ignore[arg-type]
    shape = np.broadcast_shapes(*(part.shape for side in sides for part in side or () if part is not None))
    found = np.empty(shape)
    orders, kinds = np.unique(vine.order, axis=0, return_inverse=True)
    for kind, order in enumerate(orders):
        rows = np.flatnonzero(kinds.ravel() == kind)
        # The vine without a variable at one of its ends is that of the others.
        asked = [place for place, variable in enumerate(order) if sides[variable] is not None]
        whole = _Box(
            vine,
            tuple(range(asked[0], asked[-1] + 1)),
            *([each[k] for k in order] for each in (sides, bodies)),
        )
        found[rows] = whole.at(rows, slice(None), shape).chance(np.ones((len(rows), shape[1])))
    return found


class _Box(NamedTuple):
    """Sides and bodies by place, with a row for each of the vine's."""

    vine: Vine
    path: Path
    sides: list[Any]
    bodies: list[Any]

    def at(self, rows: np.ndarray, steps: Any, shape: tuple[int, ...]) -> "_Box":
        """Whole `rows`, or with a row of `steps` for each."""
        index = (rows, steps) if isinstance(steps, slice) else (rows[:, None], steps)

        def taken(side: Any) -> Any:
            parts = (None if part is None else np.broadcast_to(part, shape)[index] for part in side or ())
            return side and type(side)(*parts)

        return _Box(
            self.vine.rows(rows), self.path, *([*map(taken, own)] for own in (self.sides, self.bodies))
        )

    def knowing(self, place: int, known: Known) -> "_Box":
        return self._replace(sides=[known if k == place else side for k, side in enumerate(self.sides)])

    def chance(self, weight: np.ndarray) -> np.ndarray:
        """`weight` is how much each step counts beside the others of its row."""
        unknown = [place for place in self.path[1:-1] if not isinstance(self.sides[place], Known)]
        if not unknown:
            return self._with_middle_known()
        place, shape = unknown[0], weight.shape
        parts = (part for side in self.sides for part in side or () if part is not None)
        missing = 0.0 * sum(parts) + 0.0 * self.vine.pairs[0].copulas.theta[:, None]
        low, high = _ends(self.sides[place], missing)
        floor, ceiling = _ends(self.bodies[place], missing)
        body = np.maximum(low, floor), np.minimum(high, ceiling)
        found = missing + self._over_body(place, *body, weight, _PANELS_AT_ONCE[len(unknown)])
        for start, stop in ((missing, floor), (ceiling, missing + 1.0)):
            share = np.minimum(high, stop) - np.maximum(low, start)
            if len((at := np.nonzero(share > 0))[0]):
                mass = Known(0.5 * (start + stop)[at][:, None], (stop - start)[at][:, None])
                own = self.at(at[0], at[1][:, None], shape).knowing(place, mass)
                found[at] += share[at] * own.chance((weight * share)[at][:, None])[:, 0]
        return found

    def _over_body(
        self, place: int, low: np.ndarray, high: np.ndarray, weight: np.ndarray, panels_at_once: int
    ) -> np.ndarray:
        shape, (row, step) = weight.shape, np.indices(weight.shape).reshape(2, -1)

        def integrand(which: np.ndarray, scores: np.ndarray) -> np.ndarray:
            own = self.at(row[which], np.broadcast_to(step[which, None], scores.shape), shape)
            density = np.exp(-0.5 * scores * scores) / np.sqrt(2.0 * np.pi)
            known = own.knowing(place, Known.point(special.ndtr(scores)))
            return density * known.chance(density * weight.ravel()[which, None])

        # Beside a variable that is known, strong dependence leaves a peak that the nodes could miss.
        peaks = [
            self.vine.copulas(other, place).evaluate(
                "h_inverse", self.sides[other].centre, np.full(shape, 0.5)
            )
            for other in (place - 1, place + 1)
            if isinstance(self.sides[other], Known)
        ]
        low, high, *peaks = (
            special.ndtri(p).reshape(-1, 1).clip(*_SCORES[[0, -1]]) for p in (low, high, *peaks)
        )
        cuts = np.hstack([np.broadcast_to(_SCORES, (len(row), len(_SCORES))), *peaks])
        edges = np.minimum(np.maximum(np.sort(cuts, axis=1), low), high)
        return integrate(integrand, edges, weight.ravel(), row, panels_at_once).reshape(shape)

    def _with_middle_known(self) -> np.ndarray:
        conditionals, found = self.vine.conditionals(self.sides), np.ones(())
        for path in pair_paths(self.vine.size):
            are_known = all(isinstance(self.sides[end], Known) for end in (path[0], path[-1]))
            if path == self.path or (are_known and {*path} <= {*self.path}):
                copulas = self.vine.copulas(path[0], path[-1])
                found = found * of_pair.chance(copulas, *conditionals.ends_of(path))
        return found


def _ends(side: Within | None, zeros: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = side or (None, None)
    return zeros + (0.0 if low is None else low), zeros + (1.0 if high is None else high)

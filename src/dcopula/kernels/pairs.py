"""Pseudo-observations: points in the unit square, or rectangles where values are tied."""

from typing import NamedTuple

import numpy as np

from dcopula.families.numerics.compiling import inlined
from dcopula.kernels.ranks import Ranking, rank_pairs

# The widths that mark why a step has no u and v.
CONSTANT_SEASON = 1.0  # its value says nothing of its rank
OUTSIDE_SUPPORT = np.inf  # of the margin that was asked for; then the whole row has none


class Pairs(NamedTuple):
    """Each step lies in the rectangle u ± u_width / 2, v ± v_width / 2, which is mostly a point.

    A missing step has NaN for both u and v.
    """

    u: np.ndarray
    v: np.ndarray
    u_width: np.ndarray
    v_width: np.ndarray

    def take(self, steps: np.ndarray | None) -> "Pairs":
        """Some of the steps, or all."""
        return self if steps is None else Pairs(*(part.take(steps, axis=1) for part in self))


class Ranked(NamedTuple):
    """Pairs, with the rankings of their u and of their v."""

    pairs: Pairs
    x: Ranking
    y: Ranking

    @classmethod
    def of(cls, pairs: Pairs) -> "Ranked":
        return cls(pairs, *rank_pairs(pairs.u, pairs.v))


def intervals(centre: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each tied interval."""
    return np.maximum(centre - 0.5 * width, 0.0), np.minimum(centre + 0.5 * width, 1.0)


#: The same for one interval in a kernel.
interval = inlined(intervals)



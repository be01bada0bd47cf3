"""Each row's valid pairs, grouped so that every loop over them does one thing."""

from functools import cached_property

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.elementary import log
from dcopula.series.kernels.pairs import Pairs, interval

# The four sides of a step's rectangle. A point has only the low ones.
U_LOW, V_LOW, U_HIGH, V_HIGH = range(4)


class Sample:
    """The groups are points, intervals of u, intervals of v, and rectangles. They are made on first use."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        #: Where each row's groups end.
        self.ends = np.empty((len(pairs.u), 4), np.int64)
        _count_groups(pairs.u, pairs.u_width, pairs.v_width, self.ends)
        self.count, self.tied = self.ends[:, -1], self.ends[:, 0] < self.ends[:, -1]

    def rows(self, chosen: np.ndarray) -> "Sample":
        return Sample(self.pairs.rows(chosen))

    def moved(self, sides: np.ndarray) -> "Sample":
        """The same groups with other `sides`."""
        other = Sample(self.pairs)
        other.sides = sides
        return other

    @cached_property
    def sides(self) -> np.ndarray:
        """By side, row and place."""
        return self._grouped(np.empty((0, 0), np.int64))

    @cached_property
    def log_widths(self) -> np.ndarray:
        """Summed over each row."""
        return _log_widths(self.sides, self.ends) if self.tied.any() else np.zeros(len(self.ends))

    def places(self) -> np.ndarray:
        """Where each step stands in the `sides`; missing steps come last."""
        self._grouped(found := np.empty(self.pairs.u.shape, np.int64))
        return found

    def _grouped(self, places: np.ndarray) -> np.ndarray:
        _group(*self.pairs, self.ends, sides := np.empty((4, *self.pairs.u.shape)), places)
        return sides


@kernel
def _count_groups(u: np.ndarray, u_width: np.ndarray, v_width: np.ndarray, ends: np.ndarray) -> None:
    for row in range(len(u)):
        valid = wide_u = wide_v = both = 0
        for step in range(u.shape[1]):
            valid += np.isfinite(u[row, step])
        for step in range(u.shape[1] if u_width.shape[1] == u.shape[1] else 0):
            across = np.isfinite(u[row, step]) & (u_width[row, step] > 0.0)
            along = np.isfinite(u[row, step]) & (v_width[row, step] > 0.0)
            wide_u, wide_v, both = wide_u + across, wide_v + along, both + (across & along)
        ends[row, 0], ends[row, 1] = valid - wide_u - wide_v + both, valid - wide_v
        ends[row, 2], ends[row, 3] = valid - both, valid


@kernel
def _group(
    u: np.ndarray,
    v: np.ndarray,
    u_width: np.ndarray,
    v_width: np.ndarray,
    ends: np.ndarray,
    sides: np.ndarray,
    places: np.ndarray,
) -> None:
    steps, following, has_widths = u.shape[1], np.empty(5, np.int64), u_width.shape[1] == u.shape[1]
    for row in range(len(u)):
        if ends[row, 0] == steps and not len(places):
            for step in range(steps):
                sides[U_LOW, row, step], sides[V_LOW, row, step] = u[row, step], v[row, step]
            continue
        for group in range(5):
            following[group] = ends[row, group - 1] if group else 0
        for step in range(steps):
            across, along = u_width[row, uint64(step * has_widths)], v_width[row, uint64(step * has_widths)]
            group = uint64((across > 0.0) + 2 * (along > 0.0) if np.isfinite(u[row, step]) else 4)
            place = uint64(following[group])
            following[group] += 1
            sides[U_LOW, row, place], sides[U_HIGH, row, place] = interval(u[row, step], across)
            sides[V_LOW, row, place], sides[V_HIGH, row, place] = interval(v[row, step], along)
            if len(places):
                places[row, step] = place


@kernel
def _log_widths(sides: np.ndarray, ends: np.ndarray) -> np.ndarray:
    found = np.empty(len(ends))
    for row in range(len(ends)):
        total = 0.0
        for place in range(uint64(ends[row, 0]), uint64(ends[row, 3])):
            across = sides[U_HIGH, row, place] - sides[U_LOW, row, place]
            along = sides[V_HIGH, row, place] - sides[V_LOW, row, place]
            total = accumulate(total, log((across or 1.0) * (along or 1.0)))
        found[row] = total
    return found

"""Where steps lie in the year and in the record: those that a margin is learnt from, and any others."""

from functools import cached_property, lru_cache

import numpy as np

# Whole vectors of one season and of months, and whole years of daily to hourly steps on each calendar. A
# short list will do, since a period only buys speed.
_PERIODS = (8, 24, 48, *sorted(days * steps for days in (360, 365, 1461) for steps in (1, 4, 8, 24)))


class Slots:
    """Each step's slot in the year, such as its month, and its time.

    Time runs from −1 at the first step that is learnt from to 1 at the last.
    """

    def __init__(self, slot: np.ndarray, time: np.ndarray) -> None:
        self.slot, self.time = np.array(slot, np.uint32), np.array(time, np.float64)
        periods = (p for p in _PERIODS if p * p >= min(len(slot), 48 * 48))
        period = next((p for p in periods if (self.slot[p:] == self.slot[:-p]).all()), len(slot))
        #: The first slots, which then repeat. Loops over one such cycle at a time are vectorised.
        self.cycle = self.slot[:period]


class Seasons(Slots):
    """The steps that are learnt from. A step's season is a window of slots around its own.

    `windows` has a row of slots per slot, padded with `len(windows)`, which no step has. They are mutual:
    a slot lies in the window of each slot that lies in its own. `phase` is each slot's place in the year,
    from 0 to 1, and a year has `per_year` steps.
    """

    def __init__(
        self, slot: np.ndarray, time: np.ndarray, windows: np.ndarray, phase: np.ndarray, per_year: int
    ) -> None:
        super().__init__(slot, time)
        self.windows, self.phase, self.per_year = np.array(windows, np.uint32, order="C"), phase, per_year
        in_slot = np.bincount(self.slot, minlength=len(self.windows) + 1)
        #: The fewest steps that a season has.
        self.shortest = int(in_slot[self.windows].sum(axis=1).min())
        #: How many seasons there are that do not overlap.
        self.count = float((in_slot[:-1] / np.maximum(in_slot[self.windows].sum(axis=1), 1)).sum())

    def __reduce__(self) -> tuple[object, ...]:
        # Arrays can reach a worker read-only, which Numba would compile anew for.
        return Seasons, (self.slot, self.time, self.windows, self.phase, self.per_year)

    @staticmethod
    @lru_cache(maxsize=16)
    def one(steps: int) -> "Seasons":
        """A single season."""
        return Seasons(np.zeros(steps), np.linspace(-1, 1, steps), np.zeros((1, 1)), np.zeros(1), 1)

    @property
    def single(self) -> bool:
        """Whether all steps are one season."""
        return len(self.windows) == 1

    @cached_property
    def runs(self) -> np.ndarray:
        """The windows as rows (slot, other, length): so many slots on, each has the next other in its own."""
        others = self.windows.T.astype(np.int64)
        starts = np.flatnonzero((np.diff(others, prepend=-2) != 1) | (others == len(self.windows)))
        runs = np.column_stack(
            [starts % len(self.windows), others.flat[starts], np.diff(starts, append=others.size)]
        )
        return runs[runs[:, 1] < len(self.windows)].astype(np.uint64)

    @cached_property
    def cut(self) -> np.ndarray:
        """The slots whose windows reach days that no step has."""
        return np.flatnonzero((self.windows == len(self.windows)).any(axis=1))

    @cached_property
    def waves(self) -> np.ndarray:
        """1, and the cosine and the sine of the year, in each slot."""
        angle = 2 * np.pi * self.phase
        return np.array([np.ones(len(angle)), np.cos(angle), np.sin(angle)])


class Placement(Slots):
    """Steps among the knots, which are the times of year at which a margin is kept.

    Each slot lies `weight` of the way from the knot `before` it to the one `after`.
    """

    def __init__(
        self, slot: np.ndarray, time: np.ndarray, before: np.ndarray, after: np.ndarray, weight: np.ndarray
    ) -> None:
        super().__init__(slot, time)
        self.before, self.after, self.weight = before, after, weight

    def __reduce__(self) -> tuple[object, ...]:
        return Placement, (self.slot, self.time, self.before, self.after, self.weight)

    def between(self, at_knots: np.ndarray) -> np.ndarray:
        """A quantity in each slot, along the last axis, by a line between its knots."""
        found = at_knots.take(self.before, axis=-1).astype(np.float64, copy=False)
        if self.weight.any():
            found += self.weight * (at_knots.take(self.after, axis=-1) - found)
        return found

    def nearest(self, at_knots: np.ndarray) -> np.ndarray:
        """The same from the nearest knot alone, for values that must stay exact."""
        return at_knots.take(np.where(self.weight > 0.5, self.after, self.before), axis=-1)

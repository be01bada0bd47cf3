"""Takes the seasonal cycle out of each row."""

from functools import cached_property, lru_cache

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import where

# Whole vectors of one season and of months, and whole years of daily to hourly steps on each calendar. A
# short list will do, since a period only buys speed.
_PERIODS = (8, 24, 48, *sorted(days * steps for days in (360, 365, 1461) for steps in (1, 4, 8, 24)))


class Seasons:
    """Each step has a slot, such as its month or its day of the year; its season is a window of slots.

    `windows` has a row of slots per slot, padded with `len(windows)`, which no step has. They are mutual:
    a slot lies in the window of each slot that lies in its own. None makes a single season.
    """

    def __init__(self, slot: np.ndarray, windows: np.ndarray | None, time: np.ndarray) -> None:
        self.slot = np.array(slot, np.uint32)
        self.windows = np.array([[0]] if windows is None else windows, np.uint32, order="C")
        #: Of each step, in any unit, for trends.
        self.time = np.array(time, np.float64)
        in_slot = np.bincount(self.slot, minlength=len(self.windows) + 1)
        #: The number of steps in each slot's season.
        self.lengths = in_slot[self.windows].sum(axis=1)
        self.shortest = int(self.lengths[self.slot].min(initial=len(slot)))
        #: How many seasons there are that do not overlap.
        self.count = float((in_slot[:-1] / np.maximum(self.lengths, 1)).sum())
        #: A number of steps after which the slots repeat, and which comes no more often than it is long.
        periods = (p for p in _PERIODS if p * p >= min(len(slot), 48 * 48))
        self.period = next((p for p in periods if (self.slot[p:] == self.slot[:-p]).all()), len(slot))

    def __reduce__(self) -> tuple[object, ...]:
        # Arrays can reach a worker read-only, which Numba would compile anew for.
        return Seasons, (self.slot, self.windows, self.time)

    @staticmethod
    @lru_cache(maxsize=16)
    def one(steps: int) -> "Seasons":
        """A single season."""
        return Seasons(np.zeros(steps), None, np.arange(steps))

    @property
    def as_one(self) -> "Seasons":
        return Seasons.one(len(self.slot))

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
    def blocks(self) -> tuple[np.ndarray, int]:
        """Each step's block of slots, as wide as a window, and the most blocks that one season touches."""
        width, own = self.windows.shape[1], np.arange(len(self.windows), dtype=np.uint32)[:, None]
        touched = np.sort(np.where(self.windows < len(self.windows), self.windows, own) // width, axis=1)
        return self.slot // np.uint32(width), 1 + int((np.diff(touched, axis=1) > 0).sum(axis=1).max())

    def take(self, steps: np.ndarray) -> "Seasons":
        """The seasons of some of the steps."""
        return Seasons(self.slot[steps], self.windows, self.time[steps])


def standardize(
    values: np.ndarray, seasons: Seasons, reference: np.ndarray, reference_seasons: Seasons, fewest: int
) -> np.ndarray:
    """(x − mean) / sd, by the reference's values in each season.

    It is NaN where a value is missing or those are constant, and infinite where they are under `fewest`.
    """
    slot = reference_seasons.slot[: reference_seasons.period]
    means, spreads = _moments(reference, slot, seasons.windows, seasons.runs, seasons.cut, fewest)
    return _standardize(values, seasons.slot[: seasons.period], means, spreads)


# The rows of a table of sums. Squares are taken about the origin, which is one of the values summed: then
# they do not cancel, and are exactly 0 for equal values, where a rounded mean would leave noise.
_COUNT, _TOTAL, _SQUARES, _ORIGIN = range(4)


@kernel
def _moments(
    values: np.ndarray, slot: np.ndarray, windows: np.ndarray, runs: np.ndarray, cut: np.ndarray, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the deviation of each row's seasons."""
    phases = np.empty((4, len(slot)))
    by_slot = np.empty((4, len(windows) + 1))
    pooled = np.empty((4, len(windows)))
    means, spreads = np.empty((len(values), len(windows))), np.empty((len(values), len(windows)))
    by_season = pooled if windows.shape[1] > 1 else by_slot
    for row in range(len(values)):
        _sum_slots(values, row, slot, phases, by_slot)
        if windows.shape[1] > 1:
            _sum_windows(by_slot, windows, runs, pooled)
        for here in range(len(windows)):
            n = by_season[_COUNT, here]
            mean, about_origin = by_season[_TOTAL, here] / n, by_season[_SQUARES, here] / n
            spread = np.sqrt(about_origin - (mean - by_season[_ORIGIN, here]) ** 2)
            means[row, here] = where(n < fewest, -np.inf, mean)
            spreads[row, here] = where(n < fewest, 1.0, where(about_origin > 0.0, spread, np.nan))
        for here in cut:
            if by_season[_COUNT, here] >= max(fewest, 3):
                plain = means[row, here], spreads[row, here]
                means[row, here], spreads[row, here] = _centred(by_slot, windows[here], *plain)
    return means, spreads


@inlined
def _sum_slots(
    values: np.ndarray, row: int, slot: np.ndarray, phases: np.ndarray, by_slot: np.ndarray
) -> None:
    """Sums go from steps to their phase in the period, which is vectorised, and then to slots."""
    series, period = values[row], len(slot)
    count, total, squares, origin = phases[_COUNT], phases[_TOTAL], phases[_SQUARES], phases[_ORIGIN]
    for k in range(4):
        for here in range(by_slot.shape[1]):
            by_slot[k, here] = 0.0
    for phase in range(period):
        first = phase
        while first < len(series) and not np.isfinite(series[uint64(first)]):
            first += period
        if first < len(series):
            by_slot[_ORIGIN, slot[phase]] = series[uint64(first)]
    for phase in range(period):
        count[phase] = 0.0
        total[phase] = 0.0
        squares[phase] = 0.0
        origin[phase] = by_slot[_ORIGIN, slot[phase]]
    for start in range(0, len(series), max(period, 1)):
        # Two loops, as the compiler will not vectorise one that may overlap itself in so many ways.
        for phase in range(uint64(min(period, len(series) - start))):
            value = series[uint64(start) + phase]
            count[phase] += np.isfinite(value)
            total[phase] += where(np.isfinite(value), value, 0.0)
        for phase in range(uint64(min(period, len(series) - start))):
            value = series[uint64(start) + phase]
            squares[phase] += where(np.isfinite(value), value - origin[phase], 0.0) ** 2
    for phase in range(period):
        for k in (_COUNT, _TOTAL, _SQUARES):
            by_slot[k, slot[phase]] += phases[k, phase]


@inlined
def _sum_windows(by_slot: np.ndarray, windows: np.ndarray, runs: np.ndarray, pooled: np.ndarray) -> None:
    """An empty slot is all 0, so it needs no branch."""
    for here in range(len(windows)):
        first = here
        for k in range(0 if by_slot[_COUNT, here] else windows.shape[1]):
            first = windows[here, k] if by_slot[_COUNT, windows[here, k]] else first
        pooled[_COUNT, here] = pooled[_TOTAL, here] = pooled[_SQUARES, here] = 0.0
        pooled[_ORIGIN, here] = by_slot[_ORIGIN, first]
    count, total, squares, origin = by_slot[_COUNT], by_slot[_TOTAL], by_slot[_SQUARES], by_slot[_ORIGIN]
    for run in range(len(runs)):
        here, other, length = runs[run, 0], runs[run, 1], runs[run, 2]
        for k in (_COUNT, _TOTAL):
            for on in range(length):
                pooled[k, here + on] += by_slot[k, other + on]
        for on in range(length):
            n, shift = count[other + on], origin[other + on] - pooled[_ORIGIN, here + on]
            excess = total[other + on] - n * origin[other + on]
            pooled[_SQUARES, here + on] += squares[other + on] + shift * (2.0 * excess + n * shift)


@kernel
def _standardize(values: np.ndarray, slot: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    anomalies, steps, period = np.empty(values.shape), values.shape[1], max(len(slot), 1)
    mean, spread = np.empty(period), np.empty(period)
    for row in range(len(values)):
        for phase in range(len(slot)):
            mean[phase], spread[phase] = means[row, slot[phase]], spreads[row, slot[phase]]
        for cycle in range(-(-steps // period)):
            start = uint64(cycle * period)
            for phase in range(uint64(min(period, steps - cycle * period))):
                value = values[row, start + phase]
                anomaly = (value - mean[phase]) / spread[phase]
                anomalies[row, start + phase] = anomaly if np.isfinite(value) else np.nan
    return anomalies


@inlined
def _centred(by_slot: np.ndarray, window: np.ndarray, mean: float, spread: float) -> tuple[float, float]:
    """The mean and deviation that a cut window would have if it were whole, by the line through its days.

    At the ends of data for one season a year, the plain mean is that of a day a week further in.
    """
    n = days = squares = products = 0.0
    for k in range(len(window)):
        count, day = by_slot[_COUNT, window[k]], k - len(window) // 2
        n, days, squares = n + count, days + count * day, squares + count * day * day
        products += day * (by_slot[_TOTAL, window[k]] - count * mean)
    reach, whole_reach = squares / n - (days / n) ** 2, (len(window) ** 2 - 1) / 12
    if reach < 0.1 * whole_reach:
        return mean, spread
    slope = products / n / reach
    return mean - slope * days / n, np.sqrt(spread**2 + slope**2 * (whole_reach - reach))

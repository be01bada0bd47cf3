"""Takes the seasonal cycle out of each row."""

from functools import cached_property, lru_cache

import numpy as np
from numba import uint64

from dcopula.families.numerics import elementary
from dcopula.families.numerics.compiling import inlined, kernel

# Whole years of monthly steps, and of daily to hourly ones on each calendar. A short list will do, since
# a period only buys speed.
_PERIODS = (48, *sorted(days * steps for days in (360, 365, 1461) for steps in (1, 4, 8, 24)))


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
        #: A number of steps after which the slots repeat.
        self.period = next((p for p in _PERIODS if (self.slot[p:] == self.slot[:-p]).all()), len(slot))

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
    means, spreads = _moments(
        reference, reference_seasons.slot[: reference_seasons.period], seasons.windows, fewest
    )
    return _standardize(values, seasons.slot[: seasons.period], means, spreads)


# The rows of a table of sums. Squares are taken about the origin, which is one of the values summed: then
# they do not cancel, and are exactly 0 for equal values, where a rounded mean would leave noise.
_COUNT, _TOTAL, _ORIGIN, _SQUARES = range(4)
_Sums = tuple[float, float, float, float]


@kernel
def _moments(
    values: np.ndarray, slot: np.ndarray, windows: np.ndarray, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sums go from steps to their phase in the period, which is vectorised, then to slots and seasons."""
    steps, period, slots = values.shape[1], max(len(slot), 1), len(windows)
    cycles, cut = -(-steps // period), np.zeros(slots, np.bool_)
    for here in range(slots):
        for k in range(windows.shape[1]):
            cut[here] |= windows[here, k] == slots
    phases, by_slot = np.empty((4, period)), np.empty((4, slots + 1))
    count, total, origin, squares = phases[_COUNT], phases[_TOTAL], phases[_ORIGIN], phases[_SQUARES]
    means, spreads = np.empty((len(values), slots)), np.empty((len(values), slots))
    for row in range(len(values)):
        for sums in (phases, by_slot):
            sums.fill(0.0)
        for cycle in range(cycles):
            start, length = uint64(cycle * period), uint64(min(period, steps - cycle * period))
            # Two loops, as the compiler will not vectorise one that writes to four arrays.
            for phase in range(length):
                value = values[row, start + phase]
                origin[phase] = elementary.where(count[phase] > 0.0, origin[phase], value)
                count[phase] += np.isfinite(value)
            for phase in range(length):
                value = values[row, start + phase]
                total[phase] += elementary.where(np.isfinite(value), value, 0.0)
                squares[phase] += elementary.where(np.isfinite(value), value - origin[phase], 0.0) ** 2
        for phase in range(len(slot)):
            pooled = _pooled(_column(by_slot, slot[phase]), _column(phases, phase))
            for k in range(4):
                by_slot[k, slot[phase]] = pooled[k]
        for here in range(slots):
            pooled = _in_window(by_slot, windows, here)
            n = pooled[_COUNT]
            means[row, here], about_origin = pooled[_TOTAL] / n, pooled[_SQUARES] / n
            variance = about_origin - (means[row, here] - pooled[_ORIGIN]) ** 2
            spreads[row, here] = np.sqrt(variance) if about_origin > 0.0 else np.nan
            if cut[here] and n > 2:
                means[row, here], spreads[row, here] = _centred(
                    by_slot, windows[here], means[row, here], spreads[row, here]
                )
            if n < fewest:
                means[row, here], spreads[row, here] = -np.inf, 1.0
    return means, spreads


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


@inlined
def _column(table: np.ndarray, k: int) -> _Sums:
    return table[_COUNT, k], table[_TOTAL, k], table[_ORIGIN, k], table[_SQUARES, k]


@inlined
def _in_window(by_slot: np.ndarray, windows: np.ndarray, here: int) -> _Sums:
    """The sums of a season. An empty slot is all 0, so it needs no branch."""
    first = uint64(here)
    for k in range(0 if by_slot[_COUNT, first] else windows.shape[1]):
        first = uint64(windows[here, k]) if by_slot[_COUNT, windows[here, k]] else first
    count, total, origin, squares = 0.0, 0.0, by_slot[_ORIGIN, first], 0.0
    for k in range(windows.shape[1]):
        sums = _column(by_slot, windows[here, k])
        count, total, squares = count + sums[_COUNT], total + sums[_TOTAL], squares + _about(origin, sums)
    return count, total, origin, squares


@inlined
def _pooled(ours: _Sums, theirs: _Sums) -> _Sums:
    """Two sets of sums as one, about our origin."""
    if not (theirs[_COUNT] and ours[_COUNT]):
        return theirs if theirs[_COUNT] else ours
    count, total, origin, squares = ours
    return count + theirs[_COUNT], total + theirs[_TOTAL], origin, squares + _about(origin, theirs)


@inlined
def _about(origin: float, sums: _Sums) -> float:
    """The squares about another origin."""
    shift, excess = sums[_ORIGIN] - origin, sums[_TOTAL] - sums[_COUNT] * sums[_ORIGIN]
    return sums[_SQUARES] + shift * (2.0 * excess + sums[_COUNT] * shift)

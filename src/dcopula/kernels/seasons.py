"""Takes the seasonal cycle out of each row."""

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
    a slot lies in the window of each slot that lies in its own. By default each slot stands alone.
    """

    def __init__(self, slot: np.ndarray, windows: np.ndarray | None = None) -> None:
        if windows is None:
            windows = np.arange(slot.max(initial=0) + 1)[:, None]
        self.slot = np.array(slot, np.uint32)
        self.windows = np.array(windows, np.uint32, order="C")
        steps_in_slot = np.bincount(self.slot, minlength=len(windows) + 1)
        #: The number of steps in the shortest season.
        self.shortest = int(steps_in_slot[self.windows].sum(axis=1)[self.slot].min(initial=len(slot)))
        #: A number of steps after which the slots repeat.
        self.period = next((p for p in _PERIODS if (self.slot[p:] == self.slot[:-p]).all()), len(slot))

    def __reduce__(self) -> tuple[object, ...]:
        # Arrays can reach a worker read-only, which Numba would compile anew for.
        return Seasons, (self.slot, self.windows)


def standardize(values: np.ndarray, seasons: Seasons) -> np.ndarray:
    """(x − mean) / sd within each season; NaN where a value is missing or its season is constant."""
    return _standardize(values, seasons.slot[: seasons.period], seasons.windows)


# The rows of a table of sums. Squares are taken about the origin, which is one of the values summed: then
# they do not cancel, and are exactly 0 for equal values, where a rounded mean would leave noise.
_COUNT, _TOTAL, _ORIGIN, _SQUARES = range(4)


@kernel
def _standardize(values: np.ndarray, slot: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Sums go from steps to their phase in the period, which is vectorised, then to slots and seasons."""
    anomalies = np.empty(values.shape)
    steps, period, slots = values.shape[1], max(len(slot), 1), len(windows)
    cycles = -(-steps // period)
    phases, by_slot, by_season = np.empty((4, period)), np.empty((4, slots + 1)), np.empty((4, slots))
    count, total, origin, squares = phases[_COUNT], phases[_TOTAL], phases[_ORIGIN], phases[_SQUARES]
    season_mean, season_spread = np.empty(slots), np.empty(slots)
    mean, spread = np.empty(period), np.empty(period)
    for row in range(len(values)):
        for sums in (phases, by_slot, by_season):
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
            _pool(by_slot, slot[phase], phases, phase)
        for here in range(slots):
            for k in range(windows.shape[1]):
                _pool(by_season, here, by_slot, windows[here, k])
            season_mean[here] = by_season[_TOTAL, here] / by_season[_COUNT, here]
            about_origin = by_season[_SQUARES, here] / by_season[_COUNT, here]
            variance = about_origin - (season_mean[here] - by_season[_ORIGIN, here]) ** 2
            season_spread[here] = np.sqrt(variance) if about_origin > 0.0 else np.nan
        for phase in range(len(slot)):
            mean[phase], spread[phase] = season_mean[slot[phase]], season_spread[slot[phase]]
        for cycle in range(cycles):
            start, length = uint64(cycle * period), uint64(min(period, steps - cycle * period))
            for phase in range(length):
                anomaly = (values[row, start + phase] - mean[phase]) / spread[phase]
                anomalies[row, start + phase] = anomaly if np.isfinite(anomaly) else np.nan
    return anomalies


@inlined
def _pool(pooled: np.ndarray, to: int, sums: np.ndarray, part: int) -> None:
    """Add one column of sums to another."""
    count = sums[_COUNT, part]
    if count:
        if not pooled[_COUNT, to]:
            pooled[_ORIGIN, to] = sums[_ORIGIN, part]
        shift = sums[_ORIGIN, part] - pooled[_ORIGIN, to]
        excess = sums[_TOTAL, part] - count * sums[_ORIGIN, part]
        pooled[_COUNT, to] += count
        pooled[_TOTAL, to] += sums[_TOTAL, part]
        pooled[_SQUARES, to] += sums[_SQUARES, part] + shift * (2.0 * excess + count * shift)

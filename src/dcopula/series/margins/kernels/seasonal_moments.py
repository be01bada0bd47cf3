"""The mean and the spread of each row's seasons, and anomalies from them."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import where
from dcopula.series.margins.kernels.timing import Seasons, Slots

#: A season with few values, such as the wet days of a dry month, borrows so many from the whole year.
BORROWED = 3.0

_STEEP = 1.1  # the factor by which a slope must raise some window's variance


class Moments(NamedTuple):
    """For each row and slot. The spread has ddof 0, and is NaN where the season is constant."""

    mean: np.ndarray
    spread: np.ndarray
    size: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, seasons: Seasons, sparse: np.ndarray | None = None, level: bool = False
    ) -> "Moments":
        """The rows marked `sparse` may have seasons with few values or none, and still get moments.

        In spring and autumn, a window's spread has the seasonal cycle's slope in it. With `level` that is
        taken out, in the rows where it matters.
        """
        found = cls(*np.empty((3, len(values), len(seasons.windows))))
        measure = _measuring(seasons.windows.shape[1] > 1)
        measure(values, seasons.cycle, seasons.windows, seasons.runs, seasons.cut, level, *found)
        if sparse is not None and sparse.any():
            mean, spread, size = (np.nan_to_num(part[sparse]) for part in found)
            weight = size / np.maximum(size.sum(axis=1, keepdims=True), 1.0)
            pooled = (weight * spread**2).sum(axis=1, keepdims=True)
            found.mean[sparse] = np.where(size > 0, mean, (weight * mean).sum(axis=1, keepdims=True))
            # Where no season has two different values, their size is all that tells the scale.
            pooled = np.where(pooled > 0, pooled, (weight * mean**2).sum(axis=1, keepdims=True))
            variance = (size * spread**2 + BORROWED * pooled) / (size + BORROWED)
            found.spread[sparse] = np.sqrt(np.where(variance > 0, variance, 1.0))
        return found

    def anomalies(self, values: np.ndarray, slots: Slots) -> np.ndarray:
        """(x − mean) / spread; NaN where any of them is missing."""
        return _standardize(values, slots.cycle, self.mean, self.spread)


# The rows of a table of sums. Squares are taken about the origin, which is one of the values summed: then
# they do not cancel, and are exactly 0 for equal values, where a rounded mean would leave noise.
_COUNT, _TOTAL, _SQUARES, _ORIGIN = range(4)


@cache
def _measuring(in_windows: bool) -> Callable[..., None]:
    """Months need none of the code for windows, which would take as long to compile as all else."""

    @partial(kernel, variant="windows" if in_windows else "slots")
    def measure(
        values: np.ndarray,
        slot: np.ndarray,
        windows: np.ndarray,
        runs: np.ndarray,
        cut: np.ndarray,
        level: bool,
        means: np.ndarray,
        spreads: np.ndarray,
        sizes: np.ndarray,
    ) -> None:
        phases, by_slot = np.empty((4, len(slot))), np.empty((4, len(windows) + 1))
        by_season = np.empty((4, len(windows))) if in_windows else by_slot
        for row in range(len(values)):
            _sum_slots(values, row, slot, phases, by_slot)
            if in_windows:
                _sum_windows(by_slot, windows, runs, by_season)
            for here in range(len(windows)):
                n = by_season[_COUNT, here]
                mean, about_origin = by_season[_TOTAL, here] / n, by_season[_SQUARES, here] / n
                spread = np.sqrt(about_origin - (mean - by_season[_ORIGIN, here]) ** 2)
                means[row, here], sizes[row, here] = mean, n
                spreads[row, here] = where(about_origin > 0.0, spread, np.nan)
            if not in_windows:
                continue
            for here in cut:
                if by_season[_COUNT, here] >= 3:
                    plain = means[row, here], spreads[row, here]
                    means[row, here], spreads[row, here] = _centred(by_slot, windows[here], *plain)
            if level:
                scratch = by_season[_TOTAL], by_season[_SQUARES]
                _level(by_slot, runs, means[row], spreads[row], sizes[row], *scratch)

    return measure


@inlined
def _level(
    by_slot: np.ndarray,
    runs: np.ndarray,
    mean: np.ndarray,
    spread: np.ndarray,
    size: np.ndarray,
    own: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """Measure `spread` about each day's own mean, if that changes it much. `own` and `pooled` are scratch."""
    for here in range(len(mean)):
        n, shift = by_slot[_COUNT, here], by_slot[_ORIGIN, here] - mean[here]
        excess = by_slot[_TOTAL, here] - n * by_slot[_ORIGIN, here]
        own[here] = where(n > 0, by_slot[_SQUARES, here] + shift * (2.0 * excess + n * shift), 0.0)
        pooled[here] = 0.0
    for run in range(len(runs)):
        here, other, length = runs[run, 0], runs[run, 1], runs[run, 2]
        for on in range(length):
            pooled[here + on] += own[other + on]
    steep = 0
    for here in range(len(mean)):
        steep += spread[here] ** 2 * size[here] > _STEEP * pooled[here]
    for here in range(len(mean) if steep else 0):
        spread[here] = np.sqrt(pooled[here] / size[here]) + 0.0 * spread[here]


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

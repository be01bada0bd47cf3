"""Coarse ties, as of counts: finding them, and ranking such series within their seasons.

Standardising would spread one value over as many anomalies as there are seasons, and so invent an order
among equal values. That does no harm where the ties are fine, as those of ordinary rounding are.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.ranks import Ranking, extremes, rank_rows
from dcopula.series.margins.kernels.timing import Seasons

#: A value is a heavy tie if it comes so many times in a season, and holds more than such a share of it.
FEWEST_TIED, HEAVY_SHARE = 5, 0.1
# The chance that two values of a season are equal, when they are rounded to about half a standard deviation.
_COARSE = 0.15
# An interval that reaches 0 or 1 is a mass, so a season's other extreme values stop this far short.
_SHORT_OF_END = 1e-5


class Survey(NamedTuple):
    """A quick look at each row, which tells the few that need a closer one."""

    least: np.ndarray
    most: np.ndarray
    #: How often the commoner of those two comes.
    at_an_end: np.ndarray
    #: How many values equal the one a year before, and how many have one.
    repeats: np.ndarray
    compared: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, seasons: Seasons) -> "Survey":
        return cls(*_survey(values, seasons.per_year))


def are_coarse(repeats: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """Whether ties are so common in each row that its values must stand for intervals."""
    return (repeats >= FEWEST_TIED) & (repeats > _COARSE * compared)


def have_heavy_tie(ranking: Ranking) -> np.ndarray:
    """Whether each row has one, taken as a single season."""
    largest = ranking.size.max(axis=1, initial=0)
    return (largest >= FEWEST_TIED) & (largest > HEAVY_SHARE * ranking.count)


def rank_in_seasons(values: np.ndarray, seasons: Seasons) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the width of each value's interval among the m values of its season.

    k equal values take k / m of it. In a single season all are rank / (m + 1), as in the textbook, and a tie
    reaches from the rank before it to the rank after it. A constant season gives NaN.
    """
    ranking = rank_rows(values)
    return _rank_in_seasons(ranking.count, ranking.order, ranking.size, seasons.slot, seasons.windows)


@kernel
def _survey(values: np.ndarray, lag: int) -> tuple[np.ndarray, ...]:
    rows, steps = values.shape
    ends, counts = np.empty((2, rows)), np.empty((3, rows), np.int64)
    for row in range(rows):
        least, most, _ = extremes(values, row)
        at_least = at_most = repeats = compared = 0
        for step in range(steps):
            at_least += values[row, step] == least
            at_most += values[row, step] == most
        for step in range(uint64(max(steps - lag, 0))):
            change = values[row, step + uint64(lag)] - values[row, step]
            repeats += change == 0.0
            compared += np.isfinite(change)
        ends[0, row], ends[1, row] = least, most
        counts[0, row], counts[1, row], counts[2, row] = max(at_least, at_most), repeats, compared
    return ends[0], ends[1], counts[0], counts[1], counts[2]


@kernel
def _rank_in_seasons(
    count: np.ndarray, order: np.ndarray, size: np.ndarray, slot: np.ndarray, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Walk up the values, counting those passed in every season."""
    centre, width = np.full(order.shape, np.nan), np.zeros(order.shape)
    counters = np.zeros((3, len(windows) + 1), np.int64)
    length, passed, spare = counters[0], counters[1], counters[2]
    overlap = int(len(windows) == 1)
    for row in range(len(count)):
        length[:], passed[:], steps = 0, 0, order[row]
        _tally(length, steps, 0, count[row], slot, windows, spare)
        start = 0
        while start < count[row]:
            stop = start + size[row, uint64(steps[start])]
            for place in range(uint64(start), uint64(stop)):
                step = uint64(steps[place])
                centre[row, step] = passed[slot[step]]
            _tally(passed, steps, start, stop, slot, windows, spare)
            for place in range(uint64(start), uint64(stop)):
                step = uint64(steps[place])
                below, season = centre[row, step], length[slot[step]]
                times = passed[slot[step]] - below
                span, whole = times + overlap, season + overlap
                centre[row, step] = (below + 0.5 * span) / whole if times < season else np.nan
                is_mass = overlap or (times >= FEWEST_TIED and times > HEAVY_SHARE * season)
                inset = 2.0 * _SHORT_OF_END * (not is_mass and (below == 0 or below + times == season))
                width[row, step] = span / whole - inset if overlap < times < season else 0.0
            start = stop
    return centre, width


@inlined
def _tally(
    counts: np.ndarray,
    steps: np.ndarray,
    start: int,
    stop: int,
    slot: np.ndarray,
    windows: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Count `steps[start:stop]` in every season that they belong to. `spare` is all 0, before and after."""
    if stop - start <= len(windows):
        for place in range(uint64(start), uint64(stop)):
            here = slot[uint64(steps[place])]
            for k in range(windows.shape[1]):
                counts[windows[here, k]] += 1
        return
    for place in range(uint64(start), uint64(stop)):
        spare[slot[uint64(steps[place])]] += 1
    for here in range(len(windows)):
        for k in range(windows.shape[1]):
            counts[windows[here, k]] += spare[here]
        spare[here] = 0

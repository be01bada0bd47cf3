"""Heavy ties, such as dry days: finding them, and ranking such series within their seasons.

A series is heavily tied if, in some season that is not constant, one value comes at least five times and
holds over a tenth of it. Standardising would spread that one value over as many anomalies as there are
seasons, and so invent an order among equal values.
"""

import numpy as np
from numba import uint64

from dcopula.families.numerics.compiling import inlined, kernel
from dcopula.kernels.ranks import Ranking, ordered_bits
from dcopula.kernels.seasons import Seasons

_FEWEST = 5
_SHARE = 10  # one part in this many


def suspects(values: np.ndarray, seasons: Seasons) -> np.ndarray:
    """The rows that may be heavily tied. It misses none, and spares most rows a sort."""
    return np.flatnonzero(_repeats_a_value(values, seasons.shortest))


def heavily_tied(ranking: Ranking, seasons: Seasons) -> np.ndarray:
    """Whether each row is heavily tied."""
    return _heavily_tied(ranking.count, ranking.order, ranking.size, seasons.slot, seasons.windows)


def rank_within_seasons(ranking: Ranking, seasons: Seasons) -> tuple[np.ndarray, np.ndarray]:
    """Each step's rank / (m + 1) among the m steps of its season, and the width of its tied interval.

    A tie reaches from the rank before it to the rank after it, so the lowest starts at exactly 0. A value
    that is not tied has width 0, and a constant season gives NaN.
    """
    return _rank_within_seasons(ranking.count, ranking.order, ranking.size, seasons.slot, seasons.windows)


@kernel
def _repeats_a_value(values: np.ndarray, shortest_season: int) -> np.ndarray:
    steps = values.shape[1]
    bits = 8
    while bits < 15 and 1 << bits < 8 * steps:
        bits += 1
    buckets = np.empty(1 << bits, np.uint16)
    bucket = np.empty(steps, np.uint16)
    repeats = np.empty(len(values), np.bool_)
    for row in range(len(values)):
        missing = 0
        for step in range(steps):
            finite = np.isfinite(values[row, step])
            missing += not finite
            # Fibonacci hashing; missing steps are spread out so that they do not pass for a tie.
            key = uint64(ordered_bits(values[row, step]) if finite else step)
            bucket[step] = ((key ^ (key >> uint64(32))) * uint64(0x9E3779B97F4A7C15)) >> uint64(64 - bits)
        enough = min(max(_FEWEST, (shortest_season - missing) // _SHARE), 60_000)
        buckets[:] = 0
        repeats[row] = False
        for step in range(steps):
            buckets[bucket[step]] += 1
            if buckets[bucket[step]] >= enough:
                repeats[row] = True
                break
    return repeats


@kernel
def _heavily_tied(
    count: np.ndarray, order: np.ndarray, size: np.ndarray, slot: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    tied = np.zeros(len(count), np.bool_)
    length, equal = np.empty(len(windows) + 1, np.int64), np.zeros(len(windows) + 1, np.int64)
    in_slot = np.empty_like(length)
    for row in range(len(count)):
        shortest = _season_lengths(length, in_slot, size[row], slot, windows)
        start = 0
        while start < count[row] and not tied[row]:
            run = order[row, start : start + size[row, order[row, start]]]
            start += len(run)
            if len(run) >= _FEWEST and len(run) * _SHARE > shortest:
                _tally(equal, run, slot, windows, 1)
                for step in run:
                    times, season = equal[slot[step]], length[slot[step]]
                    tied[row] |= (times >= _FEWEST) & (times * _SHARE > season) & (times < season)
                _tally(equal, run, slot, windows, -1)
    return tied


@kernel
def _rank_within_seasons(
    count: np.ndarray, order: np.ndarray, size: np.ndarray, slot: np.ndarray, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    centre, width = np.full(order.shape, np.nan), np.zeros(order.shape)
    length, passed = np.empty(len(windows) + 1, np.int64), np.empty(len(windows) + 1, np.int64)
    in_slot = np.empty_like(length)
    for row in range(len(count)):
        _season_lengths(length, in_slot, size[row], slot, windows)
        passed[:] = 0
        start = 0
        while start < count[row]:
            run = order[row, start : start + size[row, order[row, start]]]
            start += len(run)
            for step in run:
                centre[row, step] = passed[slot[step]]
            _tally(passed, run, slot, windows, 1)
            for step in run:
                below, season = centre[row, step], length[slot[step]]
                times = passed[slot[step]] - below
                centre[row, step] = (below + 0.5 * (times + 1)) / (season + 1) if times < season else np.nan
                width[row, step] = (times + 1) / (season + 1) if 1 < times < season else 0.0
    return centre, width


@inlined
def _tally(counts: np.ndarray, steps: np.ndarray, slot: np.ndarray, windows: np.ndarray, change: int) -> None:
    """Count the steps in every season that they belong to."""
    for step in steps:
        for k in range(windows.shape[1]):
            counts[windows[slot[step], k]] += change


@inlined
def _season_lengths(
    length: np.ndarray, in_slot: np.ndarray, size: np.ndarray, slot: np.ndarray, windows: np.ndarray
) -> int:
    """Fill in the number of valid steps in each slot's season, and return the smallest that occurs."""
    in_slot[:] = 0
    for step in range(len(slot)):
        in_slot[slot[step]] += size[step] > 0
    shortest = len(slot)
    for here in range(len(windows)):
        length[here] = 0
        for k in range(windows.shape[1]):
            length[here] += in_slot[windows[here, k]]
        if in_slot[here]:
            shortest = min(shortest, length[here])
    return shortest

"""Heavy ties, such as dry days: finding them, and ranking such series within their seasons.

A series is heavily tied if, in some season that is not constant, one value comes at least five times and
holds over a tenth of it. Standardising would spread that one value over as many anomalies as there are
seasons, and so invent an order among equal values.
"""

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.ranks import Ranking, ordered_bits
from dcopula.series.margins.kernels.seasonal_moments import Seasons

_FEWEST = 5
_SHARE = 10  # one part in this many


def suspects(values: np.ndarray, seasons: Seasons) -> np.ndarray:
    """The rows that may be heavily tied. It misses none, and spares most rows a sort."""
    enough = np.maximum(
        _FEWEST, _shortest_season(values, seasons.slot, seasons.windows, seasons.shortest) // _SHARE
    )
    rows = np.flatnonzero(_repeats_a_value(values, seasons.as_one.slot, enough))
    if len(rows) and len(seasons.windows) > 1:
        # Rounded values recur all through a long series, but seldom within a few weeks of the year.
        block, blocks_per_season = seasons.blocks
        rows = rows[_repeats_a_value(values[rows], block, -(-enough[rows] // blocks_per_season))]
    return rows


def heavily_tied(ranking: Ranking, seasons: Seasons) -> np.ndarray:
    """Whether each row is heavily tied."""
    return _heavily_tied(ranking.count, ranking.order, ranking.size, seasons.slot, seasons.windows)


def rank_among(
    values: np.ndarray,
    ranking: Ranking,
    seasons: Seasons,
    reference: np.ndarray,
    reference_ranking: Ranking,
    reference_seasons: Seasons,
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's rank / (m + 1) among the reference's m values in its season, and the width of its tie.

    A tie reaches from the rank before it to the rank after it, so the lowest starts at exactly 0. A value
    that the reference lacks lies halfway between two ranks. A constant season gives NaN.
    """
    among = (reference, reference_ranking.count, reference_ranking.order, reference_ranking.size)
    return _rank_among(
        *among,
        reference_seasons.slot,
        seasons.windows,
        values,
        ranking.count,
        ranking.order,
        ranking.size,
        seasons.slot,
    )


@kernel
def _shortest_season(
    values: np.ndarray, slot: np.ndarray, windows: np.ndarray, if_complete: int
) -> np.ndarray:
    """In each row, the fewest values that a season has, of those that have enough to be tied."""
    shortest, in_slot = np.full(len(values), if_complete), np.empty(len(windows) + 1, np.int64)
    for row in range(len(values)):
        missing = 0
        for step in range(len(slot)):
            missing += not np.isfinite(values[row, step])
        if missing * _SHARE <= if_complete:
            shortest[row] -= missing
            continue
        in_slot[:], shortest[row] = 0, len(slot)
        for step in range(len(slot)):
            in_slot[slot[step]] += np.isfinite(values[row, step])
        for here in range(len(windows)):
            length = 0
            for k in range(windows.shape[1]):
                length += in_slot[windows[here, k]]
            shortest[row] = min(shortest[row], length) if length > _FEWEST else shortest[row]
    return shortest


@kernel
def _repeats_a_value(values: np.ndarray, block: np.ndarray, enough: np.ndarray) -> np.ndarray:
    """Whether a value may come `enough` times in one block of steps. Values that share a hash pass too."""
    steps = values.shape[1]
    bits = 8
    while bits < 15 and 1 << bits < 8 * steps:
        bits += 1
    buckets = np.empty(1 << bits, np.uint16)
    bucket = np.empty(steps, np.uint16)
    repeats = np.zeros(len(values), np.bool_)
    for row in range(len(values)):
        for step in range(steps):
            # Fibonacci hashing; missing steps are spread out so that they do not pass for a tie.
            value = values[row, step]
            key = uint64(ordered_bits(value) + block[step] if np.isfinite(value) else step)
            bucket[step] = ((key ^ (key >> uint64(32))) * uint64(0x9E3779B97F4A7C15)) >> uint64(64 - bits)
        buckets[:], most = 0, min(enough[row], 60_000)
        for step in range(steps):
            buckets[bucket[step]] += 1
            if buckets[bucket[step]] >= most:
                repeats[row] = True
                break
    return repeats


@kernel
def _heavily_tied(
    count: np.ndarray, order: np.ndarray, size: np.ndarray, slot: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    tied = np.zeros(len(count), np.bool_)
    counters = np.zeros((3, len(windows) + 1), np.int64)
    length, equal, spare = counters[0], counters[1], counters[2]
    for row in range(len(count)):
        length[:], steps = 0, order[row]
        _tally(length, steps, 0, count[row], slot, windows, spare)
        shortest = count[row]
        for here in range(len(windows)):
            shortest = min(shortest, length[here] or shortest)
        start = 0
        while start < count[row] and not tied[row]:
            stop = start + size[row, uint64(steps[start])]
            if stop - start >= _FEWEST and (stop - start) * _SHARE > shortest:
                equal[:] = 0
                _tally(equal, steps, start, stop, slot, windows, spare)
                for here in range(len(windows)):
                    times, season = equal[here], length[here]
                    tied[row] |= (times >= _FEWEST) & (times * _SHARE > season) & (times < season)
            start = stop
    return tied


@kernel
def _rank_among(
    reference: np.ndarray,
    reference_count: np.ndarray,
    reference_order: np.ndarray,
    reference_size: np.ndarray,
    reference_slot: np.ndarray,
    windows: np.ndarray,
    values: np.ndarray,
    count: np.ndarray,
    order: np.ndarray,
    size: np.ndarray,
    slot: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Walk up both, counting the reference's values passed in every season."""
    centre, width = np.full(values.shape, np.nan), np.zeros(values.shape)
    counters = np.zeros((3, len(windows) + 1), np.int64)
    length, passed, spare = counters[0], counters[1], counters[2]
    for row in range(len(count)):
        length[:], passed[:] = 0, 0
        theirs, total = reference_order[row], reference_count[row]
        _tally(length, theirs, 0, total, reference_slot, windows, spare)
        start = reached = 0
        while start < count[row]:
            first = uint64(order[row, start])
            stop, lower = start + size[row, first], reached
            while reached < total and reference[row, uint64(theirs[reached])] < values[row, first]:
                reached += 1
            _tally(passed, theirs, lower, reached, reference_slot, windows, spare)
            for place in range(uint64(start), uint64(stop)):
                step = uint64(order[row, place])
                centre[row, step] = passed[slot[step]]
            if reached < total and reference[row, uint64(theirs[reached])] == values[row, first]:
                lower, reached = reached, reached + reference_size[row, uint64(theirs[reached])]
                _tally(passed, theirs, lower, reached, reference_slot, windows, spare)
            for place in range(uint64(start), uint64(stop)):
                step = uint64(order[row, place])
                below, season = centre[row, step], length[slot[step]]
                times = passed[slot[step]] - below
                centre[row, step] = (below + 0.5 * (times + 1)) / (season + 1) if times < season else np.nan
                width[row, step] = (times + 1) / (season + 1) if 1 < times < season else 0.0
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

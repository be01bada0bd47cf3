"""How many years each series was observed for."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import inlined, kernel


class YearSlots(NamedTuple):
    """The year, cut into equal slots such as days or months."""

    #: The slot of each step.
    of_step: np.ndarray
    in_year: int
    #: So many slots in a row are out of season, if they are never observed.
    off_season: int
    #: The length of a step in years.
    step: float


def years_observed(values: np.ndarray, place: np.ndarray, slots: YearSlots) -> np.ndarray:
    """The finite steps of each row, over those that a whole year of it has.

    A record of 20 winters has 20 years, not 5: its summers are out of season, and no runs are sought there.
    """
    return _years_observed(values, place, slots.of_step.astype(np.int64), *slots[1:])


@kernel
def _years_observed(
    values: np.ndarray, place: np.ndarray, slot: np.ndarray, in_year: int, off_season: int, step_years: float
) -> np.ndarray:
    years, seen, when_whole = np.empty(len(values)), np.empty(in_year, np.bool_), np.nan
    for row in range(len(values)):
        count = 0
        for step in range(len(slot)):
            count += np.isfinite(values[row, step])
        if not count or (count == len(slot) and when_whole > 0):
            years[row] = when_whole if count else np.nan
            continue
        for k in range(in_year):
            seen[k] = False
        first, last = place.max(), 0
        for step in range(len(slot)):
            if np.isfinite(values[row, step]):
                seen[uint64(slot[step])] = True
                first, last = min(first, place[step]), max(last, place[step])
        # Only a record that comes round again can show that it skips a season.
        comes_round = (last - first + 0.5) * step_years > 1.0
        skipped = _skipped(seen, off_season) if comes_round else 0
        years[row] = count * step_years * in_year / (in_year - skipped)
        when_whole = years[row] if count == len(slot) else when_whole
    return years


@inlined
def _skipped(seen: np.ndarray, off_season: int) -> int:
    """The slots that lie in long stretches of unseen ones, which may reach over the turn of the year."""
    start = skipped = stretch = 0
    while not seen[start]:
        start += 1
    for k in range(start + 1, start + len(seen) + 1):
        if seen[k - len(seen) * (k >= len(seen))]:
            skipped, stretch = skipped + stretch * (stretch >= off_season), 0
        else:
            stretch += 1
    return skipped

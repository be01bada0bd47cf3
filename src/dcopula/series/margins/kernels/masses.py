"""Masses at the ends of a series' range: dry days at its floor, or saturation at its ceiling.

A step in a mass says only that its probability lies in an interval, which is as wide as the mass's share of
the season. The other steps are the series' body.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import maximum, minimum, where
from dcopula.series.margins.kernels.ties import FEWEST_TIED, HEAVY_SHARE, Survey
from dcopula.series.margins.kernels.timing import Seasons, Slots

# Anomalies of rain have another dry value in each month. Rounding can tie a month's least value too, but
# seldom so often.
_OWN_FLOOR_SHARE = 0.25
# Relative to the greatest value: how far below 0 noise may reach, and how far above it a heap of it.
_NEGATIVE_NOISE, _POSITIVE_NOISE = 1e-3, 1e-6


class Masses(NamedTuple):
    """For each row and slot. A row without a floor, or without a ceiling, has NaN for it."""

    floor: np.ndarray
    floor_share: np.ndarray
    ceiling: np.ndarray
    ceiling_share: np.ndarray
    #: The number of values in the season, those in the masses included.
    total: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, seasons: Seasons) -> "Masses":
        found = cls(*np.zeros((5, len(values), len(seasons.windows))))
        _find(values, seasons.cycle, seasons.windows, 1.0, found.floor, found.floor_share, found.total)
        _find(values, seasons.cycle, seasons.windows, -1.0, found.ceiling, found.ceiling_share, found.total)
        return found._replace(ceiling=-found.ceiling)

    def rows(self, chosen: np.ndarray) -> "Masses":
        return Masses(*(part[chosen] for part in self))

    def present(self) -> np.ndarray:
        """Whether each row has any."""
        return (np.isfinite(self.floor) | np.isfinite(self.ceiling)).any(axis=1)

    def body(self, values: np.ndarray, slots: Slots) -> np.ndarray:
        """The values, with NaN for those in a mass."""
        return _body(values, slots.slot, self.floor, self.ceiling)

    def uniform(self, values: np.ndarray, in_body: np.ndarray, slots: Slots) -> tuple[np.ndarray, np.ndarray]:
        """The middle and the width of each value's interval of probability, given that within the body."""
        return _uniform(values, in_body, slots.slot, *self)

    def split(self, p: np.ndarray, slots: Slots) -> tuple[np.ndarray, np.ndarray]:
        """For each probability, that within the body; and the value of its mass, or NaN if it is in none."""
        floor, below, ceiling, above, _ = (part.take(slots.slot, axis=1) for part in self)
        value = np.where(p <= below, floor, np.where(p >= 1.0 - above, ceiling, np.nan))
        return np.clip((p - below) / np.maximum(1.0 - below - above, 1e-9), 0.0, 1.0), value


def noise_level(values: np.ndarray, survey: Survey) -> np.ndarray:
    """For each row, the level up to which values may be a model's rounding noise around 0; or else 0.

    Tiny negative values show its size. Tiny positive ones are noise only if a gap parts them from the rest.
    """
    near_zero = (survey.least > -_NEGATIVE_NOISE * survey.most) & (survey.most > 0)
    level = np.where(near_zero & (survey.least < 0), -2.0 * survey.least, 0.0)
    rows = np.flatnonzero(near_zero & (survey.least <= _POSITIVE_NOISE * survey.most))
    if len(rows):
        edges = np.outer(survey.most[rows], _POSITIVE_NOISE * np.array([1.0, 1e2, 1e4]))
        heap, gap, beyond = np.diff(_count_up_to(values, rows, edges), prepend=0).T
        level[rows] = np.maximum(level[rows], edges[:, 0] * ((10 * gap < heap) & (gap < beyond)))
    return level


def bottom_of(survey: Survey) -> np.ndarray:
    """0 for each row that has no negative values but noise, and otherwise −∞."""
    return np.where(survey.least >= -_NEGATIVE_NOISE * np.maximum(survey.most, 0.0), 0.0, -np.inf)


def without_noise(values: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The values, with 0 for those up to each row's `level`, if it has one."""
    if not level.any():
        return values
    return _without_noise(values, np.array(level, np.float64))


@kernel
def _without_noise(values: np.ndarray, level: np.ndarray) -> np.ndarray:
    cleaned = np.empty(values.shape)
    for row in range(len(values)):
        top = where(level[row] > 0, level[row], np.nan)
        for step in range(values.shape[1]):
            cleaned[row, step] = where(
                (values[row, step] <= top) & (values[row, step] > -np.inf), 0.0, values[row, step]
            )
    return cleaned


@kernel
def _count_up_to(values: np.ndarray, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    counts = np.empty(edges.shape, np.int64)
    for k, row in enumerate(rows):
        for column in range(edges.shape[1]):
            count, edge = 0, edges[k, column]
            for step in range(values.shape[1]):
                count += values[row, step] <= edge
            counts[k, column] = count
    return counts


@kernel
def _find(
    values: np.ndarray,
    cycle: np.ndarray,
    windows: np.ndarray,
    sign: float,
    floor: np.ndarray,
    share: np.ndarray,
    total: np.ndarray,
) -> None:
    """Fill in the floors of the values times `sign`, their shares, and the seasons' sizes."""
    steps, period = values.shape[1], max(len(cycle), 1)
    by_phase, by_slot = np.empty((3, period)), np.empty((3, len(windows) + 1))
    least, times, size = by_slot[0], by_slot[1], by_slot[2]
    for row in range(len(values)):
        for phase in range(period):
            by_phase[0, phase], by_phase[1, phase], by_phase[2, phase] = np.inf, 0.0, 0.0
        for start in range(0, steps, period):
            for phase in range(uint64(min(period, steps - start))):
                value, lowest = sign * values[row, uint64(start) + phase], by_phase[0, phase]
                value += 0.0 * value  # NaN if it is infinite
                by_phase[0, phase] = minimum(lowest, value)
                by_phase[1, phase] = where(value < lowest, 1.0, by_phase[1, phase] + (value == lowest))
                by_phase[2, phase] += value == value
        for here in range(len(least)):
            least[here], times[here], size[here] = np.inf, 0.0, 0.0
        for phase, here in enumerate(cycle):
            own, lowest = by_phase[0, phase], least[here]
            times[here] = (own <= lowest) * by_phase[1, phase] + (own >= lowest) * times[here]
            least[here], size[here] = minimum(lowest, own), size[here] + by_phase[2, phase]
        for here in range(len(windows)):
            count = 0.0
            for k in range(windows.shape[1]):
                count += size[windows[here, k]]
            total[row, here] = count
        _floors(least, times, windows, total[row], floor[row], share[row])


@inlined
def _floors(
    least: np.ndarray,
    times: np.ndarray,
    windows: np.ndarray,
    total: np.ndarray,
    floor: np.ndarray,
    share: np.ndarray,
) -> None:
    """Fill in one row's `floor` and `share`, from the `least` value of each slot and the `times` it comes."""
    overall, at_overall, is_mass = np.inf, 0.0, False
    for here in range(len(windows)):
        overall = minimum(overall, least[here])
    for here in range(len(windows)):
        at_overall += (least[here] == overall) * times[here]
    for here in range(len(windows) if at_overall >= FEWEST_TIED else 0):
        count = 0.0
        for k in range(windows.shape[1]):
            count += (least[windows[here, k]] == overall) * times[windows[here, k]]
        share[here] = count / maximum(total[here], 1.0)
        is_mass |= (count >= FEWEST_TIED) & (HEAVY_SHARE < share[here] < 1.0)
    for here in range(len(windows)):
        floor[here], share[here] = where(is_mass, overall, np.nan), is_mass * share[here]
        own = times[here] / total[here]
        if windows.shape[1] == 1 and times[here] >= FEWEST_TIED and _OWN_FLOOR_SHARE < own < 1.0:
            floor[here], share[here] = least[here], own


@kernel
def _body(values: np.ndarray, slot: np.ndarray, floor: np.ndarray, ceiling: np.ndarray) -> np.ndarray:
    body = np.empty(values.shape)
    for row in range(len(values)):
        for step in range(values.shape[1]):
            value, here = values[row, step], uint64(slot[step])
            body[row, step] = where(
                (value <= floor[row, here]) | (value >= ceiling[row, here]), np.nan, value
            )
    return body


@kernel
def _uniform(
    values: np.ndarray,
    in_body: np.ndarray,
    slot: np.ndarray,
    floor: np.ndarray,
    floor_share: np.ndarray,
    ceiling: np.ndarray,
    ceiling_share: np.ndarray,
    total: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    centre, width = np.empty(values.shape), np.empty(values.shape)
    for row in range(len(values)):
        for step in range(values.shape[1]):
            value, here = values[row, step], uint64(slot[step])
            low, high = value <= floor[row, here], value >= ceiling[row, here]
            below, above = floor_share[row, here], ceiling_share[row, here]
            # What a season has never seen, such as rain in a desert's July, counts as seen half a time.
            half = 0.5 / total[row, here]
            mass = minimum(maximum(where(low, below, above), half), 1.0 - half)
            body = maximum(1.0 - below - above, half)
            u = below * (1.0 - body) / maximum(below + above, 1e-300) + body * in_body[row, step]
            centre[row, step] = where(low, 0.5 * mass, where(high, 1.0 - 0.5 * mass, u)) + 0.0 * value
            width[row, step] = where((low | high) & np.isfinite(value), mass, 0.0)
    return centre, width

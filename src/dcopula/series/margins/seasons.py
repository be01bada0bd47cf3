"""Sorts steps into the seasons that anomalies are taken in, and finds other steps' places among them.

A step's *key* is its time of year: 0 without seasons, its month from 0, or its day of the year from 0, plus a
year's days for each hour of the day in finer data.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dcopula._labels.arguments import one_of
from dcopula._labels.calendars import Timeline
from dcopula._labels.steps import Steps
from dcopula.series.margins.kernels.timing import Seasons

_WINDOW_DAYS = 31
# A window's mean and spread change so slowly that a line between weekly knots is off by about 0.01 spreads.
_DAYS_BETWEEN_KNOTS = 7


class Calendar(NamedTuple):
    """How steps get their keys."""

    by: str
    days_in_year: int = 365
    hourly: bool = False

    @classmethod
    def of(cls, by: str | None, steps: Steps) -> "Calendar":
        if one_of("by", by, ("auto", "month", "dayofyear", None)) == "auto":
            steps.require_decoded()
            period = steps.timeline.period if steps.timeline else "year"
            by = {"year": None, "month": "month"}.get(period, "dayofyear")
        if by is None:
            return cls("none")
        timeline = steps.dates(f"by={by!r}")
        return cls(by, timeline.days_in_year, by == "dayofyear" and timeline.period == "part of a day")

    def keys(self, steps: Steps) -> np.ndarray:
        """Of each date; without seasons, one for all."""
        if self.by == "none":
            return np.zeros(1, int)
        dates = steps.dates(f"Finding the season by {self.by}")
        if self.by == "month":
            return dates.month % 12
        day = dates.day_of_year * self.days_in_year // dates.days_in_year
        return self.hourly * (dates.second // 3600) * self.days_in_year + day

    def seasons(self, steps: Steps) -> tuple[Seasons, np.ndarray]:
        """With a slot for each key that occurs; and those keys."""
        keys, year = self.keys(steps), self.days_in_year
        used = np.flatnonzero(np.bincount(keys))
        number = np.full(24 * year, len(used), np.uint32)
        number[used] = np.arange(len(used))
        windows, phase = number[used, None], used / 12
        if self.by == "dayofyear":
            wrapped = np.pad(number.reshape(24, year), ((0, 0), (_WINDOW_DAYS // 2,) * 2), "wrap")
            around = np.lib.stride_tricks.sliding_window_view(wrapped, _WINDOW_DAYS, axis=1)
            windows, phase = around[used // year, used % year], used % year / year
        time = steps.time()
        # Weekly steps come round a day or two short of a year.
        per_year = 1 if self.by == "none" else int((np.abs(time - time[0]) > 0.994).argmax()) or 1
        scaled = scaled_time(time, time.min(), time.max())
        return Seasons(steps.spread(number[keys]), scaled, windows, phase, per_year), used

    def knots(self, used: np.ndarray) -> np.ndarray:
        """The slots at which a margin is kept: for days, one a week and the ends of each run."""
        if self.by != "dayofyear":
            return np.arange(len(used))
        hour, day = np.divmod(used, self.days_in_year)
        joined = (np.diff(hour) == 0) & (np.diff(day) <= _WINDOW_DAYS // 2)
        within_week = joined & (np.diff(day // _DAYS_BETWEEN_KNOTS) == 0)
        return np.flatnonzero(~(np.append(False, within_week) & np.append(joined, False)))

    def among(self, keys: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each key, the knots before and after it, and its way between them; NaN if none are near."""
        if self.by != "dayofyear":
            place = np.searchsorted(knots, keys).clip(max=len(knots) - 1)
            return place, place, np.where(knots[place] == keys, 0.0, np.nan)
        # Each hour has a year of days, with those of the years before and after on either side.
        year = self.days_in_year
        ours, theirs = (each + 2 * year * (each // year) for each in (keys, knots))
        line = np.concatenate([theirs - year, theirs, theirs + year])
        order = np.argsort(line)
        line, knot = np.concatenate([[-np.inf], line[order], [np.inf]]), np.pad(order % len(knots), 1)
        after = np.searchsorted(line, ours)
        before = after - (line[after] > ours)
        gap = line[after] - line[before]
        near = gap <= _WINDOW_DAYS // 2 + _DAYS_BETWEEN_KNOTS
        weight = np.divide(ours - line[before], np.maximum(gap, 1), np.full(len(keys), np.nan), where=near)
        return knot[before], knot[after], weight


def scaled_time(time: np.ndarray, first: float, last: float) -> np.ndarray:
    """−1 at the `first` time and 1 at the `last`."""
    return 2.0 * (time - first) / ((last - first) or 1.0) - 1.0


def in_span(timeline: Timeline, span: Sequence[object]) -> np.ndarray:
    """Which dates lie in a span of years, months or days, both ends included."""
    ends = [re.fullmatch(r"(\d{1,4})(?:-(\d\d?)(?:-(\d\d?))?)?([ T].*)?", str(end).strip()) for end in span]
    if not (ends[0] and ends[1]) or not all(
        0 < int(e[2] or 1) < 13 and 0 < int(e[3] or 1) < 32 for e in ends if e
    ):
        raise ValueError(
            f'baseline must be two dates, such as ("1981", "2010"), or two arrays, not {span!r}.'
        )
    first = (12 * int(ends[0][1]) + int(ends[0][2] or 1) - 1) * 31 + int(ends[0][3] or 1) - 1
    last = (12 * int(ends[1][1]) + int(ends[1][2] or 12) - 1) * 31 + int(ends[1][3] or 31) - 1
    date = timeline.month * 31 + timeline.day
    # Data for one season a year, or stamped mid-year, starts and ends inside its first and last years.
    if first > last or first // 372 < date.min() // 372 or last // 372 > date.max() // 372:
        covered = timeline.span(np.arange(len(date)))
        raise ValueError(
            f"baseline is {span[0]} to {span[1]}, but must be a span within the data: {covered}."
        )
    return (date >= first) & (date <= last)

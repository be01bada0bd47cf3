"""Sorts steps into the seasons that anomalies are taken in."""

import re
from collections.abc import Sequence

import numpy as np

from dcopula._labels.arguments import one_of
from dcopula._labels.calendars import Timeline
from dcopula._labels.steps import Steps
from dcopula.series.margins.kernels.seasonal_moments import Seasons

_WINDOW_DAYS = 31


def seasons_of(by: str | None, steps: Steps, *others: Steps) -> tuple[list[Seasons], str]:
    """The seasons of `steps` and of any `others`, numbered alike, and the name of the choice made."""
    if one_of("by", by, ("auto", "month", "dayofyear", None)) == "auto":
        steps.require_decoded()
        period = steps.timeline.period if steps.timeline else "year"
        by = {"year": None, "month": "month"}.get(period, "dayofyear")
    every, windows = (steps, *others), None
    timelines = [each.dates(f"by={by!r}") for each in every if by]
    if by == "dayofyear":
        slots, windows = _day_windows(timelines)
    elif by == "month":
        slots, windows = [timeline.month % 12 for timeline in timelines], np.arange(12)[:, None]
    else:
        slots = [np.zeros(1, int)] * len(every)
    origin = steps.time()[0]
    found = [
        Seasons(each.spread(slot), windows, each.time() - origin)
        for each, slot in zip(every, slots, strict=True)
    ]
    return found, by or "none"


def _day_windows(timelines: list[Timeline]) -> tuple[list[np.ndarray], np.ndarray]:
    """A slot for each day of the year, and hour for finer data, that occurs; its window is its neighbours."""
    year, hourly = timelines[0].days_in_year, timelines[0].period == "part of a day"
    keys = [
        hourly * (each.second // 3600) * year + each.day_of_year * year // each.days_in_year
        for each in timelines
    ]
    used = np.flatnonzero(np.bincount(np.concatenate(keys)))
    number = np.full(24 * year, len(used), np.uint32)
    number[used] = np.arange(len(used))
    wrapped = np.pad(number.reshape(24, year), ((0, 0), (_WINDOW_DAYS // 2,) * 2), "wrap")
    windows = np.lib.stride_tricks.sliding_window_view(wrapped, _WINDOW_DAYS, axis=1)
    return [number[key] for key in keys], windows[used // year, used % year]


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

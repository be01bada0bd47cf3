"""Sorts steps into seasons: those that anomalies are taken in, and those that get a copula each."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from dcopula.kernels.seasons import Seasons
from dcopula.labels.arguments import listing, one_of
from dcopula.labels.calendars import Timeline, holds_dates

_WINDOW_DAYS = 31
_GROUP_LABELS = {"season": np.array(["DJF", "MAM", "JJA", "SON"]), "month": np.arange(1, 13)}


class Steps:
    """The steps of an array's series along `dims`, flattened as the kernels see them."""

    def __init__(self, array: xr.DataArray, dims: Sequence[Hashable], in_order: bool = False) -> None:
        self.dims, self._shape = dims, [array.sizes[dim] for dim in dims]
        self._dated = [dim for dim in dims if holds_dates(array, dim)]
        self._last = array.coords.get(dims[-1]) if dims else None
        self.timeline = Timeline(array[self._dated[0]]) if len(self._dated) == 1 else None
        if in_order and self.timeline and not self.timeline.is_ordered():
            raise ValueError(
                f"standard_error needs the steps in order. Sort them with .sortby({dims[-1]!r})."
            )

    def dates(self, needed_by: str) -> Timeline:
        if self.timeline is None:
            found = (
                f"{len(self._dated) or 'none'} among {listing(self.dims)}" if self.dims else "a single step"
            )
            raise ValueError(f"{needed_by} needs one dimension of dates, but found {found}.")
        return self.timeline

    def require_decoded(self) -> None:
        """Dates that are still text or numbers would pass for steps without seasons."""
        if self.timeline is None and self._last is not None:
            first, units = self._last.values[0], str(self._last.attrs.get("units"))
            if " since " in units or re.match(r"\d{4}[-/]\d|\d\d?[-/.]\d\d?[-/.]\d{4}", str(first)):
                raise ValueError(
                    f"{self._last.name} holds dates that are not decoded, such as {first!s}. Decode them by "
                    "pandas.to_datetime or xarray.decode_cf, or pass by=None to leave the seasons in."
                )

    def spread(self, per_date: np.ndarray | int) -> np.ndarray:
        """A value for each step of every pooled series. Dates run along the last dimension."""
        return np.broadcast_to(per_date, self._shape).ravel()

    def time(self) -> np.ndarray:
        """In years, or in steps without dates."""
        return self.spread(self.timeline.years if self.timeline else np.arange(self._shape[-1]))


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


class Groups(NamedTuple):
    """The parts of the year that get a copula each."""

    dim: str
    labels: np.ndarray

    @classmethod
    def of(cls, per: str | None, steps: Steps) -> "Groups | None":
        """Those that occur in `steps`."""
        if one_of("per", per, (None, *_GROUP_LABELS)) is None:
            return None
        every = cls(str(per), _GROUP_LABELS[str(per)])
        return cls(every.dim, every.labels[[len(members) > 0 for members in every.members(steps)]])

    def members(self, steps: Steps) -> list[np.ndarray]:
        """The steps in each."""
        month = steps.dates(f"per={self.dim!r}").month % 12
        label = steps.spread(
            _GROUP_LABELS[self.dim][(month + 1) % 12 // 3 if self.dim == "season" else month]
        )
        return [np.flatnonzero(label == own) for own in self.labels]

    def coordinate(self) -> xr.Variable:
        return xr.Variable(self.dim, self.labels, {"long_name": f"{self.dim} of the year"})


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

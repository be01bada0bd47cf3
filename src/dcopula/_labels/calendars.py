"""Dates on any CF calendar: which dimension holds them, and how far apart they are."""

import math
from collections.abc import Hashable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from typing import TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.date_forms import dates_beside, dates_of, holds_dates, is_decoded, is_named_time
from dcopula._numerics.ranks import MAX_STEPS

#: One dimension, or several to pool.
Dim: TypeAlias = Hashable | Sequence[Hashable]

_DAY = 86_400
# Stamps decoded from floats fall a hair short of midnight or the hour.
_HALF_SECOND = timedelta(milliseconds=500)
_MONTH_STARTS = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])


def date_dims(array: xr.DataArray | xr.Dataset, among: Sequence[Hashable] | None = None) -> list[Hashable]:
    """Labels that only spell dates, as plain years do, count where no dimension has decoded ones."""
    found = [dim for dim in (array.dims if among is None else among) if holds_dates(array, dim)]
    coords = array.coords.variables
    return [dim for dim in found if dim in coords and is_decoded(coords[dim])] or found


def scalar_dates(array: xr.DataArray) -> list[Hashable]:
    """The coordinates that hold a single date, as a map that was selected from a series has."""
    return [
        name for name, coord in array.coords.variables.items() if not coord.ndim and holds_dates(array, name)
    ]


def find_dims(name: str, array: xr.DataArray, dim: Dim) -> list[Hashable]:
    """The dimensions that `dim` stands for: "time" finds dates under any name."""
    found = []
    for wanted in dim if isinstance(dim, list | tuple) else [dim]:
        if wanted == "time" and wanted not in array.dims:
            dated = date_dims(array)
            if len(dated) != 1:
                raise ValueError(_no_single_time(name, array, dated))
            wanted = dated[0]
        if wanted not in array.dims:
            raise ValueError(f"{name} has no dimension {wanted!r}. Choose dim from: {listing(array.dims)}.")
        found.append(wanted)
    if not found:
        raise ValueError(f"dim is empty. Choose from: {listing(array.dims)}.")
    require_short(array.sizes, found)
    # Dates come last, so that the steps of each pooled series stay next to each other.
    dated = date_dims(array, found)
    return sorted((d for d in array.dims if d in found), key=lambda d: (d in dated, is_named_time(d, {})))


def _no_single_time(name: str, array: xr.DataArray, dated: list[Hashable]) -> str:
    problem = f"several dimensions of dates ({listing(dated)})" if dated else "no time dimension"
    remedy = "Name the one that the series run along with dim."
    if not dated:
        remedy += " Steps without dates keep their seasons."
    for dim in array.dims if not dated else ():
        if is_named_time(dim, {}):
            remedy = (
                f"{dim} has no dates. Open the file with dc.open, which finds them in other variables, or "
                f'assign some. With dim="{dim}" alone, the steps keep their seasons.'
            )
            break
        if dates_beside(array, dim):
            remedy = f'If the series run along {dim}, which has dates, say so with .rename({dim}="time").'
    return f"{name} has {problem}. Its dimensions are: {listing(array.dims)}. {remedy}"


def require_short(sizes: Mapping[Hashable, int], dims: Sequence[Hashable]) -> None:
    """Refuse series that are too long to rank."""
    if (steps := math.prod(sizes[dim] for dim in set(dims))) > MAX_STEPS:
        raise ValueError(
            f"A series may have {MAX_STEPS:,} steps, but those along {listing(dims)} have {steps:,}."
        )


def describe_step(days: float) -> str:
    """Steps that are so many days apart, in words."""
    if np.isnan(days):
        return "a single step"
    units, period = {"year": 365.25, "month": 30.44, "day": 1.0, "part of a day": 1 / 24}, _period(days)
    count, unit = days / units[period], period.replace("part of a day", "hour")
    count = round(count, 2) if unit == "hour" else round(count)
    return {"day": "daily"}.get(unit, f"{unit}ly") + " steps" if count == 1 else f"steps of {count:g} {unit}s"


def _period(days: float) -> str:
    if days < 27:
        return "day" if days > 0.9 else "part of a day"
    return "month" if days < 350 else "year"


class Timeline:
    """The stamps of one dimension, as fields that mean the same on every calendar."""

    def __init__(self, stamps: xr.DataArray) -> None:
        values = dates_of(stamps, stamps.dims[0])
        if values.dtype.kind == "M":
            if np.isnat(values).any():
                raise ValueError(f"{stamps.name} has steps without a date (NaT). Drop those steps first.")
            per_second = np.array(1, "datetime64[s]").astype(values.dtype).view(np.int64)
            seconds = (values.view(np.int64) + per_second // 2) // per_second
            # NumPy is slow to find the month of each stamp, so it finds the start of each month.
            first, last = np.array([seconds.min(), seconds.max()], "datetime64[s]").astype("datetime64[M]")
            months, days = np.arange(first.astype(np.int64), last.astype(np.int64) + 1), seconds // _DAY
            starts = months.view("datetime64[M]").astype("datetime64[D]").view(np.int64)
            month = np.minimum(((days - starts[0] + 5) * (12 / 365.2425)).astype(np.int64), len(starts) - 1)
            month -= starts[month] > days  # no month begins 5 days off its mean place
            self.month, self.day = month + (months[0] + 1970 * 12), days - starts[month]
            self.second, self.days_in_year, self._elapsed = seconds - days * _DAY, 365, seconds
        else:
            fields = [
                (12 * t.year + t.month - 1, t.day - 1, t.toordinal(), t.hour, t.minute, t.second)
                for t in (t + _HALF_SECOND if t.microsecond else t for t in values)
            ]
            self.month, self.day, ordinal, *clock = np.array(fields).T
            self.second = np.dot([3600, 60, 1], clock)
            self.days_in_year = 360 if values[0].calendar == "360_day" else 365
            self._elapsed = ordinal * _DAY + self.second

    def order(self) -> np.ndarray:
        """The positions that sort the dates."""
        return np.argsort(self._elapsed, kind="stable")

    def gaps(self) -> np.ndarray:
        """The days from each date to the next later one."""
        gaps = np.diff(self._elapsed)
        return (gaps if (gaps > 0).all() else np.diff(np.unique(self._elapsed))) / _DAY

    @cached_property
    def step(self) -> float:
        """The usual time between steps in days, whatever the gaps; NaN for a single step."""
        gaps = self.gaps()
        middle = (len(gaps) - 1) // 2
        return float(np.partition(gaps, middle)[middle]) if len(gaps) else np.nan

    @property
    def period(self) -> str:
        """The calendar period that one step stands for."""
        return _period(self.step)

    def describe_step(self) -> str:
        if self._parts_of_months() is not None:  # whose usual length depends on where they are stamped
            return describe_step(30 / round(30 / self.step))
        return describe_step(self.step)

    def at(self, chosen: np.ndarray) -> "Timeline":
        """Some of the dates, as steps of the same length."""
        some = object.__new__(Timeline)
        for name in ("month", "day", "second", "_elapsed"):
            setattr(some, name, getattr(self, name)[chosen])
        some.days_in_year, some.step = self.days_in_year, self.step
        return some

    def periods(self, like: "Timeline") -> np.ndarray:
        """A number for the period of each step, at the resolution of `like`."""
        if like.period in ("year", "month"):
            # A single step may stand for a month as well as for a year.
            return self.month // (12 if like.step >= 350 else 1)
        date = self.month * 31 + self.day
        if like.period == "day":
            parts = self._parts_of_months()
            return date if parts is None or like._parts_of_months() is None else parts
        step = round(like.step * _DAY)
        return date * _DAY + (self.second + min(30, step // 4)) // step

    def _parts_of_months(self) -> np.ndarray | None:
        """Numbers for half months, dekads or pentads, on whichever of their days they are stamped."""
        count = next((n for n in (2, 3, 6) if abs(self.step - 30 / n) <= 0.15 * 30 / n), None)
        if count is None:
            return None
        # The last part of a month varies in length, and so its stamp varies.
        part = np.minimum((self.day - self.day.min() + 2) * count // 30, count - 1)
        recurring = len(np.unique(self.day[part < count - 1])) < count < len(part)
        return self.month * count + part if recurring else None

    def starts_late(self) -> bool:
        """Whether months or days are stamped at midnight from the second of a year, as their ends are."""
        first = self._elapsed.argmin()
        second = {"monthly steps": 31, "daily steps": 1}.get(self.describe_step())
        return self.on_boundaries() and self.day_of_year[first] == second

    def on_boundaries(self) -> bool:
        """Whether each stamp could end one month or day as well as begin the next."""
        return not (self.second.any() or (self.period != "day" and self.day.any()))

    def label(self, index: int) -> str:
        """One step's period, as text."""
        year, month = divmod(int(self.month[index]), 12)
        hour, minute = divmod(int(self.second[index]) // 60, 60)
        full = f"{year:04}-{month + 1:02}-{self.day[index] + 1:02} {hour:02}:{minute:02}"
        cut = {"year": -12, "month": -9, "day": -6}.get(self.period) if self.step > 0 else -6
        return full[:cut]

    def span(self, steps: np.ndarray) -> str:
        """From the earliest of some steps to the latest, as text."""
        moments = self._elapsed[steps]
        return f"{self.label(steps[moments.argmin()])} to {self.label(steps[moments.argmax()])}"

    @cached_property
    def years(self) -> np.ndarray:
        """Each step's time since the year 0."""
        return self.month // 12 + (self.day_of_year + self.second / _DAY) / self.days_in_year

    def is_ordered(self) -> bool:
        """Forwards or backwards."""
        gaps = np.diff(self._elapsed)
        return bool((gaps >= 0).all() or (gaps <= 0).all())

    def without_gap(self) -> np.ndarray:
        """Of each step but the first, whether it follows the one before at once. They must be in order."""
        return np.diff(self._elapsed) < 1.5 * self.step * _DAY

    @cached_property
    def day_of_year(self) -> np.ndarray:
        """From 0, with 29 February counted as the 28th so that dates line up across years."""
        month = self.month - self.month // 12 * 12
        if self.days_in_year == 360:
            return 30 * month + self.day
        return np.minimum(_MONTH_STARTS[month] + self.day, (_MONTH_STARTS[1:] - 1)[month])

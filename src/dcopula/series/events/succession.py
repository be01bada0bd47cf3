"""Which steps follow each other, and how much of a year each stands for."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from dcopula._labels.calendars import Timeline
from dcopula._labels.date_forms import dates_beside, holds_dates, with_dates
from dcopula._labels.grid_matching import take
from dcopula.series.events.kernels.time_observed import YearSlots

_DAYS_IN_YEAR = {"360_day": 360, "noleap": 365, "all_leap": 366}
_DAYS_IN_MONTH = 30.44
# A part of the year is out of season if it lasts so many days, and is never observed.
_SHORTEST_OFF_SEASON = 28


def in_order(name: str, array: xr.DataArray, time: Hashable) -> xr.DataArray:
    """The array with its steps, if they have labels, from the earliest to the latest."""
    if time not in array.indexes or array[time].dtype.kind not in "iuf" or dates_beside(array, time):
        array = with_dates(array, time)  # text does not sort as its dates do
    if time not in array.indexes or not (holds_dates(array, time) or array[time].dtype.kind in "iufm"):
        return array
    if (stamps := array.indexes[time]).has_duplicates:
        raise ValueError(
            f"{name} has several steps at {stamps[stamps.duplicated()][0]}. "
            f"Keep one of each, for instance with .drop_duplicates({time!r})."
        )
    return array if stamps.is_monotonic_increasing else take(array, {time: stamps.argsort()})


def places(array: xr.DataArray, time: Hashable) -> np.ndarray:
    """Each step's number, had the record no gaps in its dates, which must be in order."""
    if not holds_dates(array, time) or array.sizes[time] == 1:
        return np.arange(array.sizes[time])
    dates = Timeline(array[time])
    if len(days := dates.gaps()) < array.sizes[time] - 1:
        raise ValueError(
            f"{time} has steps less than a second apart. Drop its dates with .drop_vars({time!r})."
        )
    if dates.step <= 1 and not _has_leap_days(dates):
        # Matching with a calendar that lacks 29 February drops it, which makes no gap.
        days = np.diff(dates.years) * dates.days_in_year
    return np.append(0, np.maximum(np.floor(days / dates.step + 0.5), 1).astype(np.int64).cumsum())


def year_slots(array: xr.DataArray, time: Hashable) -> YearSlots | None:
    """None without dates, or with a single one."""
    if not holds_dates(array, time) or array.sizes[time] == 1:
        return None
    dates = Timeline(array[time])
    if dates.period in ("month", "year"):
        months = (
            round(dates.step / _DAYS_IN_MONTH) if dates.period == "month" else 12 * round(dates.step / 365)
        )
        count = max(12 // months, 1)
        return YearSlots(dates.month % 12 * count // 12, count, 1, months / 12)
    calendar = getattr(array[time].values[0], "calendar", "standard")
    # The mean, as steps such as thirds of a month differ in length.
    step = dates.gaps()[dates.without_gap()].mean() / _DAYS_IN_YEAR.get(calendar, 365.25)
    return YearSlots(dates.day_of_year, dates.days_in_year, _SHORTEST_OFF_SEASON, step)


def days_in_step(array: xr.DataArray, time: Hashable) -> float | None:
    """With the mean month and year, as units have them. None without dates, or with a single one."""
    if (slots := year_slots(array, time)) is None:
        return None
    dates = Timeline(array[time])
    return slots.step * 365.25 if dates.period in ("month", "year") else dates.step


def _has_leap_days(dates: Timeline) -> bool:
    return bool(((dates.month % 12 == 1) & (dates.day == 28)).any())

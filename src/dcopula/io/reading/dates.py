"""Turns the numbers of a time coordinate into dates."""

import re
import warnings
from collections.abc import Hashable
from datetime import timedelta

import cftime
import numpy as np
import xarray as xr

_CALENDARS = {"360": "360_day", "365": "365_day", "366": "366_day", "no_leap": "noleap", "": "standard"}
_SINCE = re.compile(r"\s*(\w+?)s?\s+since\s+(.+)", re.IGNORECASE)
_MONTHS_IN = {"month": 1, "year": 12, "yr": 12, "common_year": 12}
#: CDO's absolute time axes, and what makes a date of eight digits of each.
_DIGITS = {"day as %Y%m%d.%f": (1, 0), "month as %Y%m.%f": (100, 1), "year as %Y.%f": (10_000, 101)}
_EPOCH = "days since 1970-01-01"


def counts_time(coord: xr.Variable) -> bool:
    units = str(coord.attrs.get("units"))
    return coord.dtype.kind in "fiu" and bool(_SINCE.match(units) or units in _DIGITS)


def as_dates(name: Hashable, coord: xr.Variable, bounds: np.ndarray | None = None) -> xr.Variable:
    """A stamp on the end of its `bounds` would count as the next period, so it moves to their middle."""
    attrs, numbers = dict(coord.attrs), coord.values
    units, calendar = attrs.pop("units"), str(attrs.pop("calendar", "")).strip().lower()
    calendar = _CALENDARS.get(calendar, calendar)
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} has steps without a date. Drop those steps first.")
    if bounds is not None:
        start, stop = bounds.min(axis=-1), bounds.max(axis=-1)
        at_end = (np.abs(numbers - stop) <= 1e-4 * (stop - start)) & (start < stop)
    try:
        # They warn of dates that need cftime, and of years of fewer than four digits.
        with warnings.catch_warnings(action="ignore"):
            if bounds is None or not at_end.any():
                return xr.Variable(coord.dims, _decoded(numbers, units, calendar), attrs)
            stamps, first, last = _decoded(np.stack([numbers, start, stop]), units, calendar)
            return xr.Variable(coord.dims, np.where(at_end, first + (last - first) / 2, stamps), attrs)
    except (ValueError, OverflowError):
        raise ValueError(
            f'{name} has the units "{units}" and the calendar "{calendar}", which give no dates. '
            'Set them as CF does, such as "days since 1950-01-01" and "standard".'
        ) from None


def _decoded(numbers: np.ndarray, units: str, calendar: str) -> np.ndarray:
    if units in _DIGITS:
        numbers, units = _from_digits(numbers, *_DIGITS[units], calendar), _EPOCH
    elif since := _SINCE.match(units):
        units = f"{since[1].lower()}s since {since[2]}"
        if months := _MONTHS_IN.get(since[1].lower()):
            numbers, units = _from_months(numbers.astype(float) * months, since[2], calendar), _EPOCH
    # In float32 the decoding itself would be minutes off.
    numbers = numbers.astype(float) if numbers.dtype.kind == "f" else numbers
    counted = xr.Variable("step", numbers.ravel(), {"units": units, "calendar": calendar})
    return xr.coders.CFDatetimeCoder().decode(counted).values.reshape(numbers.shape)


def _from_months(months: np.ndarray, origin: str, calendar: str) -> np.ndarray:
    """Calendar months, as such files mean them. UDUNITS' 30.44 days would drift across their ends."""
    start = cftime.num2date(0, f"days since {origin}", calendar, has_year_zero=True)
    into_month = (start - start.replace(day=1, hour=0, minute=0, second=0)) / timedelta(days=1)
    whole = np.floor(months + 1e-3)
    index = 12 * start.year + start.month - 1 + whole.astype(int)
    first, following = (_first_day(month, calendar) for month in (index, index + 1))
    length = following - first
    return first + np.minimum(into_month, length - 1) + (months - whole).clip(0) * length


def _from_digits(numbers: np.ndarray, factor: int, rest: int, calendar: str) -> np.ndarray:
    digits = numbers.astype(int) * factor + rest
    month = 12 * (digits // 10_000) + digits // 100 % 100 - 1
    return _first_day(month, calendar) + digits % 100 - 1 + (numbers % 1 if factor == 1 else 0)


def _first_day(months: np.ndarray, calendar: str) -> np.ndarray:
    """Of months counted from the year 0, in days since the epoch."""
    dates = [cftime.datetime(month // 12, month % 12 + 1, 1, calendar=calendar) for month in months.flat]
    return np.reshape(cftime.date2num(dates, _EPOCH, calendar), months.shape)

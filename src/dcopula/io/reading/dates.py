"""Turns the numbers of a time coordinate into dates."""

import re
import warnings
from collections.abc import Hashable
from datetime import timedelta

import cftime
import numpy as np
import xarray as xr

_CALENDARS = {"360": "360_day", "365": "365_day", "366": "366_day", "no_leap": "noleap", "": "standard"}
_SINCE = re.compile(r"\s*(\w+?)s?(?:\s+(?:since|after|from|ref)\s+|\s*@\s*)(.+)", re.IGNORECASE)
#: UDUNITS' other spellings, without their last s.
_UNITS = {"d": "day", "h": "hour", "hr": "hour", "min": "minute", "s": "second", "sec": "second"}
_UNITS |= {"msec": "millisecond", "u": "microsecond", "n": "nanosecond"}
_ZONE = re.compile(r"(.*\d[ T]\d\d?(?::[\d:.]+)?)\s*(?:UTC|GMT)?\s*([-+])(\d\d?):?(\d\d)?\s*")
_MONTHS_IN = {"month": 1, "year": 12, "yr": 12, "common_year": 12}
#: CDO's absolute time axes, and what makes a date of eight digits of each.
_DIGITS = {"day as %Y%m%d.%f": (1, 0), "month as %Y%m.%f": (100, 1), "year as %Y.%f": (10_000, 101)}
_EPOCH = "days since 1970-01-01"


def counts_time(coord: xr.Variable) -> bool:
    units = str(coord.attrs.get("units"))
    since = _SINCE.match(units)
    # Only "since" is sure: "m from the coast" is no time.
    is_time = since and ("since" in units.lower() or re.match(r"\d+-\d", since[2]))
    return coord.dtype.kind in "fiu" and bool(is_time or units in _DIGITS)


def as_dates(name: Hashable, coord: xr.Variable) -> xr.Variable:
    """On the clock of its units, which is `utc_offset` ahead."""
    attrs, numbers = dict(coord.attrs), coord.values
    units, calendar = attrs.pop("units"), str(attrs.pop("calendar", "")).strip().lower()
    calendar = _CALENDARS.get(calendar, calendar)
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} has steps without a date. Drop those steps first.")
    try:
        # They warn of dates that need cftime, and of years of fewer than four digits.
        with warnings.catch_warnings(action="ignore"):
            return xr.Variable(coord.dims, _decoded(numbers, _ZONE.sub(r"\1", units), calendar), attrs)
    except (ValueError, OverflowError):
        raise ValueError(
            f'{name} has the units "{units}" and the calendar "{calendar}", which give no dates. '
            'Set them as CF does, such as "days since 1950-01-01" and "standard".'
        ) from None


def utc_offset(coord: xr.Variable) -> int:
    """Of the time zone in its units, in seconds."""
    zone = _ZONE.fullmatch(str(coord.attrs.get("units")))
    return int(f"{zone[2]}1") * (3600 * int(zone[3]) + 60 * int(zone[4] or 0)) if zone else 0


def _decoded(numbers: np.ndarray, units: str, calendar: str) -> np.ndarray:
    # In float32 the decoding itself would be minutes off.
    numbers = numbers.astype(float) if numbers.dtype.kind == "f" else numbers
    if units in _DIGITS:
        numbers, units = _from_digits(numbers, *_DIGITS[units], calendar), _EPOCH
    elif since := _SINCE.match(units):
        unit = "millisecond" if units.startswith("ms ") else _UNITS.get(since[1].lower(), since[1].lower())
        units = f"{unit}s since {since[2]}"
        if months := _MONTHS_IN.get(unit):
            numbers, units = _from_months(numbers.astype(float) * months, since[2], calendar), _EPOCH
        elif unit == "week":
            numbers, units = 7.0 * numbers, f"days since {since[2]}"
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

"""Dates that are written as one number each, in a coordinate or in a table's column."""

import cftime
import numpy as np

from dcopula._labels.written_dates import dates_from_digits, dates_from_parts

_DAY = np.timedelta64(1, "D")
#: The calendars with days that the standard one lacks.
_WIDER_CALENDARS = ("360_day", "366_day", "all_leap")
_FLOAT32_EXACT = 2**24


def dates_from_numbers(numbers: np.ndarray, units: str = "", calendar: str = "") -> np.ndarray | None:
    """The dates of whole or decimal years, YYYY.MM, YYYYDDD, or digits such as 20000131; or else None.

    The `units` "YYYYMM" and "YYYYMMDD" tell how to read a model's years, which may have fewer digits.

    Examples
    --------
    >>> dates_from_numbers(np.array([1999.12, 2000.01])).astype("datetime64[D]").tolist()
    [datetime.date(1999, 12, 1), datetime.date(2000, 1, 1)]
    """
    is_float32, numbers, form = numbers.dtype == np.float32, numbers.astype(float), units.lower()
    least, most = numbers.min(), numbers.max()
    if not 0 <= least <= most < 10**14:
        return None
    whole = numbers.astype(np.int64)
    if form == "yyyymm":
        dates = dates_from_parts(whole // 100, whole % 100)
    elif form == "yyyymmdd" or 10**7 <= least <= most < 10**8:
        if is_float32 and most > _FLOAT32_EXACT:
            # The days are rounded, so only months can be told apart.
            are_months = len(np.unique(whole // 100)) == len(whole)
            return dates_from_numbers(whole // 100, "yyyymm") if are_months else None
        return _from_days(whole, numbers - whole, calendar)
    elif most < 10_000:
        dates = _from_years(numbers)
    elif 10**6 <= least <= most < 10**7:
        dates = dates_from_days_of_year(whole // 1000, whole % 1000)
        dates[(whole != numbers) | (whole >= 2_300_000)] = None  # Julian days are no YYYYDDD
    else:
        return dates_from_digits(numbers) if least >= 10**5 else None
    return None if np.isnat(dates).any() else dates


def dates_from_days_of_year(year: np.ndarray, day: np.ndarray) -> np.ndarray:
    """NaT where the year has no such day."""
    dates = dates_from_parts(year) + (day - 1) * _DAY
    dates[(day < 1) | (dates > dates_from_parts(year, 12, 31))] = None
    return dates


def resemble_dates(numbers: np.ndarray) -> bool:
    """Whether labels that give no dates stand for some all the same, and do not just count their steps."""
    if len(numbers) <= 12 or not np.isfinite(numbers).all():
        return False
    numbers = np.sort(numbers).astype(float)
    # As YYYYMMDD with days that are rounded or of another calendar.
    if numbers[0] >= 10**7 and dates_from_digits(numbers // 100) is not None and numbers[-1] < 3 * 10**7:
        return True
    # As YYYYMM or YYYYMMDD of a model's years.
    for months in (numbers % 100, numbers // 100 % 100):
        if np.array_equal(np.unique(months), np.arange(1, 13)) and np.diff(numbers).max() > 80:
            return True
    # As days, hours, seconds or their fractions since some origin, such as a spreadsheet's or Unix time.
    for per_day in (1, 24, 86400, 86400e3, 86400e6, 86400e9):
        step = np.median(np.diff(numbers)) / per_day
        if numbers[0] / per_day > 3650 and (step == 1 or 28 <= step <= 31):
            return True
    return False


def _from_days(digits: np.ndarray, fraction: np.ndarray, calendar: str) -> np.ndarray | None:
    parts = digits // 10_000, digits // 100 % 100, digits % 100
    clock = np.round(fraction * 1440).astype("timedelta64[m]")
    if calendar not in _WIDER_CALENDARS:
        dates = dates_from_parts(*parts) + clock
        return None if np.isnat(dates).any() else dates
    try:
        days = [cftime.datetime(*day, calendar=calendar) for day in np.transpose(parts).tolist()]
    except ValueError:
        return None
    return np.array(days) + clock.astype(object)


def _from_years(years: np.ndarray) -> np.ndarray:
    year, hundredths = years.astype(np.int64), 100 * (years % 1)
    month = np.round(hundredths).astype(np.int64)
    if ((abs(hundredths - month) < 0.02) & (month >= 1) & (month <= 12)).all():  # 2000.01 to 2000.12
        return dates_from_parts(year, month)
    distinct = np.unique(years)
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else 1.0
    # Months are written as twelfths, at their starts or their middles, and often with only two decimals.
    for twelfths in (12 * years, 12 * years - 0.5):
        if step > 0.07 and (abs(twelfths - np.round(twelfths)) < 0.15).all():
            year, month = np.divmod(np.round(twelfths).astype(np.int64), 12)
            return dates_from_parts(year, month + 1)
    # Rounding may leave a date just short of the start of its step.
    start = dates_from_parts(year)
    dates = start + (dates_from_parts(year + 1) - start) * (years - year + min(step, 1 / 365) / 4)
    return dates.astype("datetime64[D]").astype(dates.dtype) if step > 0.7 / 365 else dates

"""Dates that are written as text, as digits, or in parts.

Texts that differ only in their digits have one shape, as "00/00/0000". Each shape is matched once, and
says where the digits of all its texts are. That is many times as fast as a format of pandas, takes
several forms in one column, and leaves the order of day and month to be told from all the dates at once.
"""

import re
from datetime import date

import numpy as np
import pandas as pd

from dcopula._labels.arguments import one_of

DATE_ORDERS = ("dmy", "mdy", "ymd")
#: What coordinates, levels and columns with a part of a date are called, in lower case.
PART_NAMES = {
    "year": r"years?|yr|yy|yyyy|jahr|année|annee|año|ano|anno",
    "month": r"months?|mon|mnth|mo|mm|monat|mois|mes",
    "day": r"day|dy|dd|da|dayofmonth|tag|jour|día|dia",
    "hour": r"hour|hr|hh|stunde|heure|hora",
}

_MONTH_NAMES = (
    "january januar janvier enero djf",
    "february februar février febrero jfm",
    "march märz mrz mars marzo fma",
    "april avril abril mam",
    "may mai mayo amj",
    "june juni juin junio mjj",
    "july juli juillet julio jja",
    "august août agosto jas",
    "september septembre septiembre aso",
    "october oktober octobre octubre son",
    "november novembre noviembre ond",
    "december dezember décembre diciembre ndj",
)
_SEPARATOR = r"[-/., ]*"
_FIELD = r"(?:0+(?!0)|[^\W\d_]{3,})"
_CLOCK = r"""
    (?:(?:t|[_:]|,?\ +)(?P<hour>00?)
       (?::?(?P<minute>00)(?::?(?P<second>00)(?:[.,](?P<fraction>0{1,6})0*)?)?)?
       \ *(?P<half>[ap]m)?
       \ *(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?
    )?"""
_SHAPES = [
    re.compile(rf"\s*{pattern}\s*", re.VERBOSE)
    for pattern in (
        r"(?P<year>0000)[-\ ]?q(?P<quarter>0)",
        r"q(?P<quarter>0)[-/\ ]?(?P<year>0000)",
        r"(?P<year>0000)(?:[-/m]|-m)(?P<month>00?)",
        r"(?P<month>00?(?=[-/])|00)[-/.](?P<year>0000)",
        rf"(?P<month>[^\W\d_]{{3,}}){_SEPARATOR}'?(?P<year>0000|00)",
        rf"(?P<year>0000|00){_SEPARATOR}(?P<month>[^\W\d_]{{3,}})",
        rf"(?P<year>0000)(?P<month>00)(?P<day>00)(?=[t_:\ ]0){_CLOCK}",
        r"(?P<year>0000)_(?P<month>00)_(?P<day>00)",
        rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ +)?
             (?P<first>{_FIELD})(?:st|nd|rd|th)?{_SEPARATOR}(?P<middle>{_FIELD})(?:st|nd|rd|th)?{_SEPARATOR}
             (?P<last>0000|00?)(?!0){_CLOCK}""",
    )
]
_LONGEST_DATE = 48  # characters
_AS_ZEROS = str.maketrans("123456789", "000000000")
#: The texts of one shape: their indices, the shape's match, and their numbers by the match's groups.
_Group = tuple[np.ndarray, re.Match[str], dict[str, np.ndarray]]


class InvalidDate(ValueError):
    """One text among dates is none. `position` is its index."""

    def __init__(self, text: str, position: int) -> None:
        super().__init__(f"{text[:_LONGEST_DATE]!r} is no date, or not in the order of the other dates.")
        self.position = position


def dates_from_text(texts: np.ndarray, date_order: str | None = None) -> np.ndarray | None:
    """The dates that texts spell, or None if most of them spell none. Plain numbers are not dates.

    A month or a quarter is dated by its first day. Times with an offset are moved to UTC, unless all are
    at one time of day: those stand for local days or months.

    Parameters
    ----------
    texts
        Strings or bytes, along one axis.
    date_order
        "dmy", "mdy" or "ymd", for dates such as 01/02/2000. Without it, the order is the only one under
        which all dates exist, or else the only one under which they are evenly spaced.

    Examples
    --------
    >>> dates_from_text(np.array(["1.2.2000", "13.2.2000"])).astype("datetime64[D]").tolist()
    [datetime.date(2000, 2, 1), datetime.date(2000, 2, 13)]
    """
    orders = DATE_ORDERS if date_order is None else [one_of("date_order", date_order, DATE_ORDERS)]
    texts = _fixed_width(np.asarray(texts))
    groups = _by_shape(texts)
    if 2 * sum(len(rows) for rows, _, _ in groups) <= len(texts):
        return None
    by_roles: dict[tuple[str, ...], str] = {}
    for order in orders:
        by_roles.setdefault(tuple(_roles(shape, order, bool(date_order)) for _, shape, _ in groups), order)
    readings = {order: _reading(groups, roles, len(texts)) for roles, order in by_roles.items()}
    whole = {order: dates for order, dates in readings.items() if not np.isnat(dates).any()}
    if whole:
        return _only_reading(whole, texts)
    invalid = min(map(np.isnat, readings.values()), key=np.count_nonzero)
    if date_order is None and invalid.mean() >= 0.5:
        return None
    raise InvalidDate(_text_at(texts, invalid.argmax()), int(invalid.argmax()))


def dates_from_digits(numbers: np.ndarray) -> np.ndarray | None:
    """The dates of whole numbers that are all YYYY, YYYYMM, YYYYMMDD or YYYYMMDDHH[MM[SS]], or else None.

    Examples
    --------
    >>> dates_from_digits(np.array([199912, 200001])).astype("datetime64[D]").tolist()
    [datetime.date(1999, 12, 1), datetime.date(2000, 1, 1)]
    """
    numbers = np.asarray(numbers)
    if numbers.dtype.kind not in "iuf" or not numbers.size or not ((numbers > 0) & (numbers < 1e14)).all():
        return None
    whole = numbers.astype(np.int64)
    digits = len(str(whole.max()))
    # A series that reaches four digits may begin before the year 1000.
    if digits < 4 or digits % 2 or (whole != numbers).any():
        return None
    year, rest = np.divmod(whole, 10 ** (digits - 4))
    dates = dates_from_parts(year, *(rest // 10**place % 100 for place in range(digits - 6, -1, -2)))
    return None if np.isnat(dates).any() or not year.all() else dates


def dates_from_parts(
    year: np.ndarray,
    month: np.ndarray | int = 1,
    day: np.ndarray | int = 1,
    hour: np.ndarray | int = 0,
    minute: np.ndarray | int = 0,
    second: np.ndarray | int = 0,
) -> np.ndarray:
    """Dates from whole numbers, and NaT where there is no such date. 24:00 ends its day."""
    exists = (year >= 0) & (year <= 9999) & (month >= 1) & (month <= 12)
    months = np.where(exists, 12 * year + month - 1, 12 * 1970)
    # Looking the months up is several times as fast as converting each.
    earliest = months.min()
    starts = (
        (np.arange(earliest, months.max() + 2) - 12 * 1970).astype("datetime64[M]").astype("datetime64[D]")
    )
    months -= earliest
    exists &= (day >= 1) & (day <= np.diff(starts).astype(int)[months])
    seconds = (hour * 60 + minute) * 60 + second
    exists &= (seconds >= 0) & (seconds <= 86400) & (minute < 60) & (second <= 60)
    dates = starts.astype("datetime64[us]")[months] + ((day - 1) * 86400 + seconds) * 10**6
    dates[~exists] = np.datetime64("NaT", "us")
    return dates


def full_years(years: np.ndarray) -> np.ndarray:
    """Years of two digits, as the shortest span that holds them all and does not end in the future."""
    present = np.unique(years)
    gaps = np.diff(present, append=present[0] + 100)
    if gaps.max() == 1:
        raise ValueError("Years of two digits that span a century cannot be told apart. Write them in full.")
    last, now = present[gaps.argmax()], date.today().year
    return now - (now - last) % 100 - (last - years) % 100


def month_number(name: str) -> int:
    """1 to 12 for a month's name or its start, or for the middle of a season such as DJF. Otherwise 0."""
    name = name.strip(" .").casefold()
    found = [
        number
        for number, names in enumerate(_MONTH_NAMES, 1)
        if any(each.startswith(name) for each in names.split())
    ]
    return found[0] if len(found) == 1 and len(name) >= 3 else 0


def looks_like_date(text: str) -> bool:
    """Whether a text has the shape of a date, be there such a day or not."""
    return _matched(text.translate(_AS_ZEROS)) is not None


def distinct_texts(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `pandas.factorize` for texts of a fixed width, by their bytes: that makes no object of each."""
    words = texts.view(f"S{texts.itemsize}").astype(f"S{-(-texts.itemsize // 8) * 8}")[:, None].view(np.int64)
    codes = pd.factorize(words[:, 0])[0]
    for word in words.T[1:]:
        is_short = word.min(initial=0) >= 0 and word.max(initial=0) < 2**32
        own = word if is_short else pd.factorize(word)[0]
        codes = pd.factorize(codes * (own.max(initial=0) + 1) + own)[0]
    places = np.empty(codes.max(initial=-1) + 1, np.intp)
    places[codes] = np.arange(len(codes))
    return codes, texts[places]


def _matched(shape: str) -> re.Match[str] | None:
    if len(shape) > _LONGEST_DATE:
        return None
    for match in filter(None, (pattern.fullmatch(shape.lower()) for pattern in _SHAPES)):
        fields = [match.groupdict().get(name) or "" for name in ("first", "middle", "month")]
        if all(month_number(field) for field in fields if field.isalpha()):
            return match
    return None


def _fixed_width(texts: np.ndarray) -> np.ndarray:
    """As bytes if they are ASCII, and otherwise as Unicode, so that each character has one place."""
    if texts.dtype.kind == "O" and pd.api.types.infer_dtype(texts, skipna=False) == "bytes":
        texts = texts.astype(bytes)
    if texts.dtype.kind == "S":
        texts = np.ascontiguousarray(texts)
        return (
            texts if texts.view(np.uint8).max(initial=0) < 128 else np.strings.decode(texts, errors="replace")
        )
    # One long remark among the texts must not widen them all.
    longest = max(map(len, map(str, texts.tolist())), default=0)
    return texts.astype(f"U{min(longest, _LONGEST_DATE) + 1}")


def _text_at(texts: np.ndarray, position: int | np.integer) -> str:
    return str(texts[position].astype(str))


def _by_shape(texts: np.ndarray) -> list[_Group]:
    """Texts that have no date's shape are left out."""
    points: np.ndarray = texts[:, None].view(np.uint8 if texts.dtype.kind == "S" else np.uint32)
    digits = points - ord("0")
    zeroed = points - digits * (digits < 10)
    shapes = zeroed.view(texts.dtype).ravel()
    alike = len(texts) > 0 and bool((zeroed == zeroed[0]).all())
    codes = np.zeros(0) if alike else distinct_texts(shapes)[0]
    groups = []
    for rows in [np.arange(len(texts))] if alike else pd.Series(codes).groupby(codes).indices.values():
        if match := _matched(_text_at(shapes, rows[0])):
            own = digits if alike else digits[rows]
            fields = {
                name: _number(own, *match.span(name))
                if text[0] == "0"
                else np.full(len(rows), month_number(text))
                for name, text in match.groupdict().items()
                if text
            }
            groups.append((rows, match, fields))
    return groups


def _number(digits: np.ndarray, start: int, stop: int) -> np.ndarray:
    number = np.zeros(len(digits), np.int32)
    for place in range(start, stop):
        number = 10 * number + digits[:, place].astype(np.int32)
    return number


def _roles(shape: re.Match[str], order: str, is_given: bool) -> str:
    """The order of a shape's three fields: the one that it shows, or else the one asked for."""
    if "first" not in shape.re.groupindex or shape["first"] == "0000":
        return "ymd"
    if shape["first"].isalpha():
        return "mdy"
    if shape["middle"].isalpha():
        return "ymd" if order == "ymd" and is_given else "dmy"
    return "dmy" if order == "ymd" and shape["last"] == "0000" and not is_given else order


def _reading(groups: list[_Group], roles: tuple[str, ...], size: int) -> np.ndarray:
    """The dates under one order, and NaT for the texts that are then none."""
    parts = np.zeros((6, size), np.int64)
    short_year, (microseconds, offset) = np.zeros(size, bool), np.zeros((2, size), np.int64)
    for (rows, shape, fields), order in zip(groups, roles, strict=True):
        names = {"y": "year", "m": "month", "d": "day"}
        if "first" in fields:
            names = dict(zip(order, ("first", "middle", "last"), strict=True))
        if len(shape[names["y"]]) not in (2, 4):
            continue
        hour = fields.get("hour", 0)
        if "half" in fields:
            hour = hour % 12 + 12 * (shape["half"] == "pm")
        month = 3 * fields["quarter"] - 2 if "quarter" in fields else fields[names["m"]]
        day, minute, second = fields.get(names["d"], 1), fields.get("minute", 0), fields.get("second", 0)
        for part, values in zip(parts, (fields[names["y"]], month, day, hour, minute, second), strict=True):
            part[rows] = values
        short_year[rows] = len(shape[names["y"]]) == 2
        if "fraction" in fields:
            microseconds[rows] = fields["fraction"] * 10 ** (6 - len(shape["fraction"]))
        if "sign" in fields:
            minutes = 60 * fields["zone_hour"] + fields.get("zone_minute", 0)
            offset[rows] = minutes if shape["sign"] == "+" else -minutes
    if short_year.any():
        parts[0, short_year] = full_years(parts[0, short_year])
    local = dates_from_parts(*parts) + microseconds
    return local if (parts[3:] == parts[3:, :1]).all() else local - offset * np.timedelta64(1, "m")


def _only_reading(readings: dict[str, np.ndarray], texts: np.ndarray) -> np.ndarray:
    first, *others = readings.values()
    if all((first == other).all() for other in others):
        return first
    even = [dates for dates in readings.values() if _evenly_spaced(dates)]
    if even and all((even[0] == other).all() for other in even):
        return even[0]
    at = np.argmax(np.any([first != other for other in others], axis=0))
    meanings = " or ".join(
        f'{dates[at].astype("datetime64[D]")} ("{order}")' for order, dates in readings.items()
    )
    raise ValueError(
        f"The date {_text_at(texts, at).strip()} may be {meanings}, and the other dates do not tell. "
        "Say which with date_order= (--date-order)."
    )


def _evenly_spaced(dates: np.ndarray) -> bool:
    """By the clock, or by calendar months."""
    steps = np.unique(dates)
    spacings = np.diff(steps), np.diff(steps.astype("datetime64[M]"))
    return any(spacing.all() and (spacing == spacing[:1]).all() for spacing in spacings)

"""Finds a table's dates: in one column, split over several, or partly in the headings."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcopula._labels.arguments import listing
from dcopula._labels.numbered_dates import dates_from_days_of_year, dates_from_numbers
from dcopula._labels.written_dates import (
    InvalidDate,
    dates_from_parts,
    dates_from_text,
    full_years,
    month_number,
)
from dcopula.io.reading.tables.cell_kinds import is_summary, kind_of, text_of
from dcopula.io.reading.tables.headings import TIME_ROLES, is_water_year
from dcopula.io.reading.tables.table_body import Table

_EXCEL_EPOCH = np.datetime64("1899-12-30", "us")
#: As the MEI heads its columns. Each belongs to the second of its months.
_PAIRS_OF_MONTHS = ["dj", "jf", "fm", "ma", "am", "mj", "jj", "ja", "as", "so", "on", "nd"]
_OF_STARTS = re.compile(r"start|begin|\bfrom\b|\bvon\b", re.IGNORECASE)


class Dates(NamedTuple):
    #: For each row one date, or one for each of the columns `across`.
    values: np.ndarray
    #: The columns that the dates come from.
    used: list[int]
    #: The columns whose headings complete the dates, as Jan to Dec do. They hold one variable.
    across: list[int]


def find_dates(table: Table, date_order: str | None) -> Dates:
    """Also takes the rows of totals out of the table, since they have no date."""
    written = _date_column(table)
    _drop_summaries(table, [*written, *table.with_role("date", "year", "month")])
    if written:
        _refuse_spans_of_years(table, written[0])
        return _with_time_of_day(table, Dates(_written(table, written[0], date_order)[:, None], written, []))
    if parts := _named_parts(table):
        return _with_time_of_day(table, _from_parts(table, parts))
    for column in table.with_role("date", "time", "month", "day", "year"):
        if table.is_numeric(column) and (dates := _numbered(table, column)) is not None:
            return _with_time_of_day(table, Dates(dates[:, None], [column], []))
    if found := _from_headings(table, date_order) or _unnamed(table):
        return found
    raise ValueError(
        f"{table.url} has no column of dates among {listing(filter(None, table.names[:12]))}. Write them "
        'as 2000-01-31 under "date", or in columns named "year", "month" and "day".'
    )


def _date_column(table: Table) -> list[int]:
    """The column of written dates that dates the rows, or none."""
    written = [k for k, kind in enumerate(table.kinds) if kind == "date"]
    headed = [k for k in written if table.roles[k] in TIME_ROLES]
    headed += [k for k in written if _OF_STARTS.search(table.names[k])]
    if not headed and any(not np.array_equal(table.cells(k), table.cells(written[0])) for k in written[1:]):
        raise ValueError(
            f"{table.url} has dates under {listing(table.names[k] for k in written)}. "
            'Head the column that dates the values "date"; of a period, that is its start.'
        )
    return (headed or written)[:1]


def _refuse_spans_of_years(table: Table, column: int) -> None:
    """The winters 2000-01 to 2011-12 would pass for months."""
    cells = list(dict.fromkeys(map(text_of, table.cells(column)[:1000])))
    spans = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", cell.strip()) for cell in cells]
    if len(spans) > 1 and all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans):
        raise ValueError(
            f'{table.url} has spans of two years under "{table.names[column]}", such as {cells[0]}. '
            'Write the one year that each counts for, under "year".'
        )


def _drop_summaries(table: Table, columns: list[int]) -> None:
    for column in columns:
        cells = table.cells(column)
        # Subtotals come with a total, or follow each group, so the last rows show all their labels.
        for label in set(filter(is_summary, cells[-20:])):
            table.keep(table.cells(column) != label)


def _no_date(table: Table, position: int, found: object) -> ValueError:
    return ValueError(
        f"Row {table.rows[position]} of {table.url} has {text_of(found)[:40]!r}, which is no date, "
        "or not in the order of the others. Mend it, or remove the row."
    )


def _written(table: Table, column: int, date_order: str | None, before: str = "") -> np.ndarray:
    """The dates of a column's texts, with `before` in front of each."""
    codes, texts = table.labels(column)
    try:
        dates = dates_from_text(before + texts if before else texts, date_order)
    except InvalidDate as error:
        raise _no_date(table, int(np.argmax(codes == error.position)), texts[error.position]) from None
    if dates is None:
        raise _no_date(table, 0, texts[0])
    return dates[codes]


def _with_time_of_day(table: Table, dates: Dates) -> Dates:
    """Adds the times from columns of their own to dates that have none."""
    timed = table.with_role("time", "hour") if table.has_header else [dates.used[-1] + 1]
    clocks = [k for k in timed if table.kinds[k : k + 1] == ["clock"]]
    hours = [k for k in table.with_role("hour") if _are_within(table.cells(k), 0, 24)]
    digits = [k for k in timed if table.has_header and k not in dates.used and _is_hhmm(table, k)]
    if (
        not (clocks or hours or digits)
        or dates.across
        or (dates.values != dates.values.astype("datetime64[D]")).any()
    ):
        return dates
    if clocks:
        used, times = (
            clocks[:1],
            _written(table, clocks[0], "ymd", "1970-01-01 ") - np.datetime64("1970-01-01"),
        )
    elif not hours:
        used, (hour, minute) = digits[:1], np.divmod(_whole(table, digits[0]), 100)
        times = (60 * hour + minute).astype("timedelta64[m]")
    else:
        # Straight after the hour, these are no minimum and no millimetres.
        following = [
            k for k, name in enumerate(table.names) if k == hours[0] + 1 and name.casefold() in ("min", "mm")
        ]
        used = [hours[0], *(table.with_role("minute") or following)[:1]]
        times = (60 * _whole(table, used[0]) + sum(_whole(table, k) for k in used[1:])).astype(
            "timedelta64[m]"
        )
    return Dates(dates.values + times[:, None], [*dates.used, *used], [])


def _is_hhmm(table: Table, column: int) -> bool:
    cells, is_value = table.cells(column), table.names[column].casefold() in ("t", "period")
    return (
        not is_value and _are_within(cells, 0, 2400) and cells.max() >= 100 and bool((cells % 100 < 60).all())
    )


def _whole(table: Table, column: int) -> np.ndarray:
    """A column of parts of dates, where a month may be given by its name, and a quarter as Q1."""
    if _are_within(table.cells(column), 0, 9999):
        return table.cells(column).astype(np.int64)
    codes, distinct = table.labels(column)
    numbers = distinct
    if distinct.dtype.kind in "OS":
        texts = map(text_of, distinct)
        numbers = pd.to_numeric([month_number(text) or text.lstrip("Qq") for text in texts], errors="coerce")
    if (wrong := ~((numbers >= 0) & (numbers <= 9999) & (np.floor(numbers) == numbers))).any():
        raise _no_date(table, int(np.argmax(wrong[codes])), distinct[wrong.argmax()])
    return numbers.astype(np.int64)[codes]


def _named_parts(table: Table) -> dict[str, int]:
    """The columns of the year and of the smaller parts that follow from it without a gap."""
    first = {role: k for k in reversed(range(len(table.roles))) if (role := table.roles[k])}
    if years := table.with_role("year"):
        first["year"] = min(years, key=lambda k: is_water_year(table.names[k]))
    short = [name.casefold() for name in table.names]
    if {"y", "m"} <= set(short):
        first = {role: short.index(role[0]) for role in ("year", "month", "day") if role[0] in short} | first
    if "year" not in first or _are_decimal(table.cells(first["year"])):
        return {}
    if (
        "month" in first
        and short[first["month"]] == "mm"
        and not _are_within(table.cells(first["month"]), 1, 12)
    ):
        del first["month"]  # rain
    chains = [("month", "day"), ("day of year",), ("day",), ("month",), ("quarter",), ()]
    chain = next(chain for chain in chains if set(chain) <= set(first))
    if not chain and any(_are_within(table.cells(k), 10**5, 10**14) for k in table.with_role("date", "time")):
        return {}
    return {role: first[role] for role in ("year", *chain)}


def _are_within(cells: np.ndarray, least: float, most: float) -> bool:
    """Whether all are whole numbers in that range."""
    return (
        cells.dtype.kind in "iuf"
        and bool(least <= cells.min() <= cells.max() <= most)
        and not _are_decimal(cells)
    )


def _are_decimal(cells: np.ndarray) -> bool:
    return cells.dtype.kind == "f" and bool((np.floor(cells) < cells).any())


def _from_parts(table: Table, columns: dict[str, int]) -> Dates:
    parts = {role: _whole(table, column)[:, None] for role, column in columns.items()}
    if parts["year"].max() < 100:
        parts["year"] = full_years(parts["year"])
    month = columns.get("month")
    if month is not None and table.names[month].casefold().startswith("seas") and table.is_numeric(month):
        raise ValueError(
            f'{table.url} has numbers under "{table.names[month]}", which do not tell the months. Write the '
            'seasons as DJF, MAM, JJA and SON, or head the column "quarter" if 1 is January to March.'
        )
    if "quarter" in parts:
        parts["month"] = 3 * parts.pop("quarter") - 2
    across: dict[int, int] = {}
    if "month" not in parts and "day of year" not in parts and (across := _month_columns(table)):
        parts["month"] = np.array(list(across))
    elif "month" in parts and "day" not in parts and (across := _numbered_columns(table, 31, "day")):
        parts["day"] = np.array(list(across))
    if len(parts) > 1:
        parts["year"] = _calendar_years(table, table.names[columns["year"]], parts, across)
    if "month" not in parts and (day := parts.pop("day of year", parts.pop("day", None))) is not None:
        dates = dates_from_days_of_year(parts["year"], day)
    else:
        dates = dates_from_parts(**dict(zip(parts, np.broadcast_arrays(*parts.values()), strict=True)))
    # Under headings, a day such as 30 February has a cell, but no date.
    if (wrong := np.isnat(dates).all(axis=1)).any():
        position = int(wrong.argmax())
        raise _no_date(table, position, " ".join(str(table.cells(k)[position]) for k in columns.values()))
    return Dates(dates, list(columns.values()), list(across.values()))


def _calendar_years(
    table: Table, heading: str, parts: dict[str, np.ndarray], across: dict[int, int]
) -> np.ndarray:
    """A table's year may begin in another month than January. Only a water year's name tells how."""
    year, month = parts["year"], parts.get("month")
    if month is None:
        first = None
    elif month.ndim == 1:  # in the headings
        in_order = np.array(sorted(across, key=across.__getitem__))
        first = _first_month(np.repeat([0, 1], len(in_order)), np.tile(in_order, 2))
    else:
        first = _first_month(year[:, 0], month[:, 0])
    if month is not None and first == 10 and is_water_year(heading):
        return year - (month >= 10)  # it is named for the year in which it ends
    if first is not None or is_water_year(heading):
        raise ValueError(
            f'In {table.url}, a year under "{heading}" spans two calendar years, and which two cannot be '
            'told. Give each row its calendar year, in the columns "year" and "month", or write dates.'
        )
    return year


def _first_month(year: np.ndarray, month: np.ndarray) -> int | None:
    """The month with which each year begins, if the months run on past December within a year."""
    years_on, months_on = np.diff(year), np.diff(month)
    turns, wraps = np.flatnonzero(years_on == 1), np.count_nonzero((years_on == 0) & (months_on < 0))
    # Rows in any other order go back more often, or begin their years with different months.
    if not len(turns) or not 0 < wraps <= np.count_nonzero(years_on) + 1 or (months_on[turns] <= 0).any():
        return None
    firsts = np.unique(month[turns + 1])
    return int(firsts[0]) if len(firsts) == 1 else None


def _month_columns(table: Table) -> dict[int, int]:
    """By month. Columns for seasons and the year may follow those for the months."""
    if not table.has_header:
        return {month: month for month in range(1, 13)} if len(table.names) in (13, 14) else {}
    short = [name.casefold() for name in table.names]
    if set(_PAIRS_OF_MONTHS) <= set(short):
        return {month: short.index(pair) for month, pair in enumerate(_PAIRS_OF_MONTHS, 1)}
    named = {month: k for k, name in reversed(list(enumerate(table.names))) if (month := month_number(name))}
    # A few such names among many are places, as Mars and Mayo are.
    are_months = len(named) > 2 and 2 * len(named) > table.kinds.count("number") - 1
    return dict(sorted(named.items())) if are_months else _numbered_columns(table, 12, "month")


def _numbered_columns(table: Table, count: int, word: str) -> dict[int, int]:
    """The columns headed 1 to `count`, if there are just those. The word, its initial or R's X may lead."""
    bare = (name.casefold().removeprefix(word).lstrip(f"{word[0]}x _") for name in table.names)
    found = {int(name): k for k, name in enumerate(bare) if name.isdecimal()}
    return found if sorted(found) == list(range(1, count + 1)) else {}


def _numbered(table: Table, column: int) -> np.ndarray | None:
    """The dates of digits such as 20000131, of decimal years, or of a spreadsheet's days."""
    codes, distinct = table.labels(column)
    numbers = distinct
    if distinct.dtype.kind == "O":
        numbers = table.numbers(column)[np.unique(codes, return_index=True)[1]]
    dates = _dates_of(numbers)
    if (
        dates is None
        and table.roles[column] == "date"
        and numbers.min() > 60
        and 9999 < numbers.max() < 110_000
    ):
        dates = _EXCEL_EPOCH + np.round(numbers * 86400).astype("timedelta64[s]")
    return None if dates is None else dates[codes]


def _dates_of(numbers: np.ndarray) -> np.ndarray | None:
    """Without units, small numbers count steps, and those with decimals from 3000 up are no years."""
    are_counts = numbers.min() < 1000 or (3000 <= numbers.max() < 10_000 and _are_decimal(numbers))
    return None if are_counts else dates_from_numbers(numbers)


def _from_headings(table: Table, date_order: str | None) -> Dates | None:
    """A table on its side: a column for each date or year, and a row for each station or month."""
    dated = [k for k, name in enumerate(table.names) if kind_of(name) == "date"]
    years = [k for k, name in enumerate(table.names) if name.isdecimal()]
    # Beside an unnamed column of years, the headings are stations' numbers.
    if len(across := dated or years) < 2 or (not dated and not table.names[0] and _unnamed(table)):
        return None
    headings = np.array([table.names[k] for k in across])
    dates = dates_from_text(headings, date_order) if dated else _dates_of(headings.astype(float))
    if dates is None:
        return None
    first = text_of(table.cells(0)[0])
    months = table.with_role("month") or ([0] if month_number(first) and len(table.rows) == 12 else [])
    if dated or not months:
        return Dates(np.tile(dates, (len(table.rows), 1)), [], across)
    used = [months[0], *table.with_role("day")[:1]]
    parts = np.broadcast_arrays(headings.astype(int), *(_whole(table, k)[:, None] for k in used))
    return Dates(dates_from_parts(*parts), used, across)


def _unnamed(table: Table) -> Dates | None:
    """Dates as numbers without a heading: a year and as many parts as set the rows apart, or one number."""
    for column in range(min(2, len(table.names)) if not table.has_header else int(not table.names[0])):
        if _are_within(table.cells(column), 1000, 2999):
            parts = {"year": column}
            for k, (role, most) in enumerate({"month": 12, "day": 31, "hour": 24}.items(), column + 1):
                repeat = pd.DataFrame({each: table.cells(each) for each in range(k)}).duplicated().any()
                if not (repeat and k < len(table.names) and _are_within(table.cells(k), 0, most)):
                    break
                parts[role] = k
            return _from_parts(table, parts)
        if table.is_numeric(column) and (dates := _numbered(table, column)) is not None:
            return Dates(dates[:, None], [column], [])
    return None

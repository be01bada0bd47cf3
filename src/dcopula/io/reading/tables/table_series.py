"""Opens a table as series by date and station."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from dcopula._engine.sources import Source
from dcopula.io.reading.tables.cell_kinds import text_of
from dcopula.io.reading.tables.headings import TIME_ROLES, position_of
from dcopula.io.reading.tables.table_body import Table
from dcopula.io.reading.tables.table_dates import Dates, find_dates

#: A result may have this many values, or this many for each value in the table, whichever is more.
MOST_VALUES, MOST_VALUES_PER_CELL = 10**8, 10
_PLACE_UNITS = {"lat": "degrees_north", "lon": "degrees_east"}


class _Labels(NamedTuple):
    """The stations, or the variables, of the rows."""

    codes: np.ndarray
    names: np.ndarray
    columns: list[int]


class _Series(NamedTuple):
    """Where a variable's values are in the table."""

    name: str
    columns: list[int]
    units: str
    rows: np.ndarray | slice = slice(None)


def open_table(
    source: Source, variable: str | None = None, *, date_order: str | None = None, decimal: str | None = None
) -> xr.Dataset:
    """Reads a table with dates into memory.

    Parameters
    ----------
    source
        A text file or a workbook.
    variable
        The one variable to read, in any letter case. Without it all are read, so a stray word in any
        column of numbers is an error.
    date_order
        "dmy", "mdy" or "ymd", where the dates leave it open.
    decimal
        "." or ",", where the numbers leave it open.

    Returns
    -------
    xarray.Dataset
        Floats along `time`, and along `station` if the rows name several. The attribute `layout` is "long"
        if the rows name their station, and otherwise "wide".
    """
    table = Table(source, [variable] if variable else [], decimal)
    dates = find_dates(table, date_order)
    steps, times = _steps(dates.values)
    variables = _variables(table, dates)
    stations = _stations(table, dates, steps, variables)
    places = _places(table, stations)
    taken = {*dates.used, *stations.columns, *variables.columns, *places}
    series = _chosen(table, dates, variables, taken, variable)

    shape = len(times), len(stations.names)
    _refuse_sparse(table, shape, series, steps.size)
    cells = steps * shape[1] + stations.codes[:, None]
    cells[steps < 0] = -1
    _refuse_repeats(table, dates, cells, stations, variables)
    coords = {str(table.roles[column]): values for column, values in places.items()}
    if stations.columns:
        coords["station"] = np.array(list(map(text_of, stations.names)))
    return xr.Dataset(
        {each.name: _on_grid(table, each, cells, shape) for each in series},
        {"time": times} | {name: _by_station(name, values) for name, values in coords.items()},
        {"layout": "long" if stations.columns else "wide"},
    )


def _steps(dates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each date's index into the distinct ones, or -1 for NaT, and those in order."""
    flat = dates.ravel()
    if _ascend(flat):
        return np.arange(len(flat)).reshape(dates.shape), flat
    steps, times = pd.factorize(flat)
    if not _ascend(times):
        order = times.argsort()
        steps, times = np.append(order.argsort(), -1)[steps], times[order]
    return steps.reshape(dates.shape), times


def _ascend(values: np.ndarray) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _unlabelled(table: Table) -> _Labels:
    return _Labels(np.zeros(len(table.rows), np.int64), np.array([""]), [])


def _variables(table: Table, dates: Dates) -> _Labels:
    """The variable of each row, where one column names it and the values have no names of their own."""
    named = table.with_role("variable")
    if named and (dates.across or table.with_role("value") or len(_numeric(table, {*dates.used})) == 1):
        return _Labels(*table.labels(named[0]), named[:1])
    return _unlabelled(table)


def _stations(table: Table, dates: Dates, steps: np.ndarray, variables: _Labels) -> _Labels:
    """From a column that is named so, or else from one that sets apart the rows of one date."""
    if named := [
        k for k in table.with_role("station") if k not in dates.used and table.kinds[k] != "missing"
    ]:
        codes, names = table.labels(named[0])
        # Where no date comes twice, a column "Well" or "Gauge" holds measurements, unless it changes rarely.
        in_blocks = np.count_nonzero(codes[1:] != codes[:-1]) < len(names) <= len(codes) / 2
        if dates.across or steps.max() + 1 < len(codes) or in_blocks or not table.is_numeric(named[0]):
            return _Labels(codes, names, named)
    moments = steps[:, 0] * len(variables.names) + variables.codes
    # A few repeated dates are a mistake, even if a column of flags happens to differ between them.
    if _ascend(moments) or 3 * len(pd.unique(moments)) > 2 * len(moments):
        return _unlabelled(table)
    words = [k for k, kind in enumerate(table.kinds) if kind == "word" and table.roles[k] != "units"]
    free = [
        k
        for k in dict.fromkeys([*table.with_role("label"), *words])
        if k not in (*dates.used, *variables.columns)
    ]
    candidates = [_Labels(*table.labels(k), [k]) for k in free if pd.notna(table.cells(k)[0])]
    if table.with_role("lat") and table.with_role("lon"):
        (rows, lats), (columns, lons) = (table.labels(table.with_role(role)[0]) for role in ("lat", "lon"))
        codes, pairs = pd.factorize(rows * len(lons) + columns)
        names = np.array([f"{lats[pair // len(lons)]} {lons[pair % len(lons)]}" for pair in pairs])
        candidates.append(_Labels(codes, names, table.with_role("lat")[:1]))
    # Of those that set the most rows apart, the one with the fewest labels: remarks may differ in every row.
    return max(
        candidates,
        key=lambda each: (len(pd.unique(moments * len(each.names) + each.codes)), -len(each.names)),
        default=_unlabelled(table),
    )


def _places(table: Table, stations: _Labels) -> dict[int, np.ndarray]:
    """Each station's value, by the columns of positions that are constant per station."""
    places = {}
    for role in (*_PLACE_UNITS, "elevation"):
        for column in table.with_role(role)[:1]:
            if table.cells(column).dtype.kind in "iuf":
                values, own = table.numbers(column), np.full(len(stations.names), np.nan)
                given = ~np.isnan(values)
                own[stations.codes[given]] = values[given]
                if (own[stations.codes] == values)[given].all():
                    places[column] = own
    return places


def _numeric(table: Table, taken: set[int]) -> list[int]:
    return [
        k for k in range(len(table.names)) if k not in taken and table.is_numeric(k) and _measures(table, k)
    ]


def _measures(table: Table, column: int) -> bool:
    """Whether a column of numbers does more than count, label or date the rows."""
    name, role, cells = table.names[column], table.roles[column], table.cells(column)
    if role == "row number":
        return bool(name) and not (cells.dtype.kind == "i" and _ascend(cells))
    # Beside the dates, these are a temperature, rain, any values, and a wave's period.
    return role not in ("label", *TIME_ROLES) or name.casefold() in ("t", "mm", "data", "period")


def _chosen(
    table: Table, dates: Dates, variables: _Labels, taken: set[int], name: str | None
) -> list[_Series]:
    """The variable of that name, or all of them."""
    numeric = _numeric(table, taken)
    if variables.columns:
        columns = dates.across or table.with_role("value")[:1] or numeric
        series = []
        for code, rows in pd.Series(variables.codes).groupby(variables.codes).indices.items():
            units = {
                str(cell).strip()
                for k in table.with_role("units")
                for cell in pd.unique(table.cells(k)[rows])
                if pd.notna(cell)
            }
            series.append(
                _Series(text_of(variables.names[code]), columns, units.pop() if len(units) == 1 else "", rows)
            )
    elif dates.across:
        series = [_Series("value", dates.across, table.units[dates.across[0]])]
    else:
        # A column of words that is asked for gets the error that names a row.
        offered = [k for k, own in enumerate(table.names) if own and k not in taken] if name else numeric
        series = [_Series(table.names[k], [k], table.units[k]) for k in offered]
    if name:
        return [series[position_of(name, [each.name for each in series], table.url, "Choose one of them.")]]
    if not series:
        raise ValueError(f"{table.url} has no column of numbers beside its dates.")
    repeated, count = Counter(each.name for each in series).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f'{table.url} has {count} columns named "{repeated}". Choose one, as "{repeated} 2".'
        )
    return series


def _refuse_sparse(table: Table, shape: tuple[int, int], series: list[_Series], count: int) -> None:
    given = count * len({column for each in series for column in each.columns[:1]})
    if shape[0] * shape[1] * len(series) > max(MOST_VALUES, MOST_VALUES_PER_CELL * given):
        raise ValueError(
            f"{table.url} has {shape[0]:,} times and {shape[1]:,} stations in only {len(table.rows):,} "
            "rows, so its series would be almost all gaps. Round the times to common steps, or keep fewer "
            "stations."
        )


def _refuse_repeats(
    table: Table, dates: Dates, cells: np.ndarray, stations: _Labels, variables: _Labels
) -> None:
    keys = (cells * len(variables.names) + variables.codes[:, None]).ravel()
    ordered = np.sort(keys)
    ordered = ordered[np.searchsorted(ordered, 0) :]
    if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
        positions = np.flatnonzero(keys == twice[0])[:2]
        first, second = positions // cells.shape[1]
        what = str(dates.values.flat[positions[0]].astype("datetime64[s]")).removesuffix("T00:00:00")
        for labels in (stations, variables):
            what += f' for "{labels.names[labels.codes[first]]}"' if labels.columns else ""
        advice = "Remove one" + (
            "."
            if stations.columns
            else ', or name the column that sets them apart "station" if it tells places.'
        )
        for k in table.with_role("other period", "hour", "minute", "time"):
            is_unread = k not in dates.used and not _measures(table, k)
            if is_unread and table.cells(k)[first] != table.cells(k)[second]:
                advice = (
                    f'"{table.names[k]}" is not read as a part of the date, so write whole dates under '
                    '"date", as 2000-01-31 or 2000-01-31 06:30.'
                )
        raise ValueError(
            f"Rows {table.rows[first]} and {table.rows[second]} of {table.url} both hold {what}. {advice}"
        )


def _on_grid(table: Table, series: _Series, cells: np.ndarray, shape: tuple[int, int]) -> tuple[Any, ...]:
    # The last place takes the cells without a date.
    grid = np.full(shape[0] * shape[1] + 1, np.nan)
    for k, column in enumerate(series.columns):
        grid[cells[series.rows, k]] = table.numbers(column, series.rows)
    attrs = {"units": series.units} if series.units else {}
    return (
        (("time", "station"), grid[:-1].reshape(shape), attrs) if shape[1] > 1 else ("time", grid[:-1], attrs)
    )


def _by_station(name: str, values: np.ndarray) -> tuple[Any, ...]:
    """A lone station is no dimension, so that its series pairs with another station's, or with a grid."""
    attrs = {"units": _PLACE_UNITS[name]} if name in _PLACE_UNITS else {}
    return ("station", values, attrs) if len(values) > 1 else ((), values[0], attrs)

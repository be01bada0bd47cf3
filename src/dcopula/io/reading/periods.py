"""Dates the steps of one file or many by the periods that they stand for."""

from collections.abc import Hashable
from typing import NamedTuple

import cftime
import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import Timeline
from dcopula._labels.date_forms import is_decoded
from dcopula.io.reading.stamps import Stamps, seconds

_DAY = 86_400


class Periods(NamedTuple):
    """The steps of all files, one file after the other."""

    dates: xr.DataArray
    #: Which file each is from.
    origin: np.ndarray
    #: A running sum or mean covers the step before it too. That step, or else its own position.
    previous: np.ndarray
    #: The seconds that each value covers as it is stored.
    covered: np.ndarray
    method: str | None

    @classmethod
    def of(cls, parts: list[Stamps], files: list[str], stamped: str | None) -> "Periods":
        """`stamped` is the option `stamps`."""
        first, values = parts[0], np.concatenate(_on_one_calendar([part.dates for part in parts], files))
        origin = np.repeat(np.arange(len(parts)), [len(part.dates) for part in parts])
        start, stop = np.concatenate([part.reach for part in parts]).T
        if not is_decoded(xr.Variable("step", values)):  # plain years
            return cls(_labelled(values, first.name), origin, np.arange(len(values)), stop - start, None)

        time = Timeline(_labelled(values, "time"))
        at_end = (np.abs(stop) <= 1e-4 * (stop - start)) & (start < stop) & (first.method != "point")
        previous = _previous(seconds(values - values[0]), start, at_end)
        runs_on = previous != np.arange(len(values))
        if runs_on.any() and first.method not in ("sum", "mean"):
            raise ValueError(
                f"The steps of {files[0]} cover ever longer periods from one start. Only sums and means can "
                f"be parted into single steps, but its method is {first.method or 'not given'}."
            )
        since = np.where(runs_on, start - start[previous], start)
        if runs_on.any():  # one that lacks its predecessor will be missing, and takes the usual length
            since = np.where(runs_on, since, np.maximum(since, np.median(since[runs_on])))
        shift = np.where(at_end, since / 2, 0.0)
        if stamped == "end":
            shift = np.where(np.isnan(start), _half_step_back(values, time), shift)
        elif stamped is None and np.isnan(start).all():
            _require_plain_stamps(time, parts, files[0])
        # Days and months are those of the local clock. Finer steps are moments, which UTC makes comparable.
        if min(np.nan_to_num([time.step * _DAY, np.max(stop - start)], nan=np.inf)) < 0.9 * _DAY:
            shift = shift - np.array([part.utc_offset for part in parts])[origin]
        return cls(_labelled(_plus(values, shift), first.name), origin, previous, stop - start, first.method)

    def in_order(self) -> np.ndarray:
        """The steps by date, but for the sum over no time at all with which a forecast begins."""
        order = np.argsort(self.dates.values, kind="stable")
        is_empty = (self.covered == 0) & (self.method == "sum") & (self.covered > 0).any()
        return order[~is_empty[order]]

    def has_running_values(self) -> bool:
        return bool((self.previous != np.arange(len(self.previous))).any())

    def needed_for(self, wanted: np.ndarray) -> np.ndarray:
        """The steps to read."""
        return np.union1d(wanted, self.previous[wanted])

    def parted(self, array: xr.DataArray, wanted: np.ndarray) -> xr.DataArray:
        """The `wanted` steps, each for its own period, from an array with the steps `needed_for` them."""
        before, dim = self.previous[wanted], self.dates.name
        runs_on = before != wanted
        now, earlier = (array.sel({dim: self.dates.values[steps]}) for steps in (wanted, before))
        if not self.has_running_values():
            return now
        length = self.covered[wanted] - runs_on * self.covered[before]
        # A file may begin in the middle of a forecast, where the steps before are not to be had.
        added = self.covered - self.covered[self.previous]
        whole = runs_on | (length < 1.25 * np.median(added[added > 0]))
        hours = length[whole] / 3600
        if self.method == "sum" and len(hours) and hours.min() < 0.75 * hours.max():
            raise ValueError(
                f"{array.name} holds running sums, whose steps cover from {hours.min():g} to "
                f"{hours.max():g} hours. Select a span of time in which they are alike."
            )
        weight = runs_on * (self.covered[before] / length if self.method == "mean" else 1.0)
        weight = np.where(whole, weight, np.nan)
        weight = xr.Variable(now[dim].dims, weight.astype(np.result_type(array.dtype, np.float32)))
        own = now.variable * (1 + weight) if self.method == "mean" else now.variable
        return now.copy(data=(own - earlier.variable * weight).data)


def _labelled(dates: np.ndarray, name: Hashable) -> xr.DataArray:
    return xr.DataArray(dates, {name: (name, dates, {"axis": "T"})}, (name,))[name]


def _previous(elapsed: np.ndarray, start: np.ndarray, at_end: np.ndarray) -> np.ndarray:
    order, previous = np.argsort(elapsed, kind="stable"), np.arange(len(elapsed))
    same_start = np.abs(np.diff((elapsed + start)[order])) < 1
    runs_on = same_start & (np.diff(elapsed[order]) > 0) & at_end[order][1:] & at_end[order][:-1]
    previous[order[1:][runs_on]] = order[:-1][runs_on]
    return previous


def _half_step_back(dates: np.ndarray, time: Timeline) -> float:
    """A single step is taken for a month if it is stamped on a 1st, and otherwise for a day."""
    return -0.5 * _DAY * (time.step if len(dates) > 1 else 1 if time.day[0] else 30)


def _require_plain_stamps(time: Timeline, parts: list[Stamps], file: str) -> None:
    """Means without bounds may be stamped at either end. Ask where that may well be the later one."""
    lost = any(part.lost_bounds for part in parts) and parts[0].method != "point"
    of_periods = lost or parts[0].method not in (None, "point")
    first = time.order()[0]
    months_from_mid_year = time.period != "day" and time.on_boundaries() and time.month[first] % 12
    if (of_periods and time.starts_late()) or (lost and months_from_mid_year):
        raise ValueError(
            f"The steps of {file} stand for periods but have no bounds, so {time.label(first)} may begin its "
            'period or end the one before. Say which with stamps="start" or stamps="end" (--x-stamps, '
            "--y-stamps). Models such as CESM stamp the end."
        )


def _plus(dates: np.ndarray, shift: np.ndarray) -> np.ndarray:
    if not shift.any():
        return dates
    durations = np.round(shift * 1e6).astype("timedelta64[us]")
    return dates + (durations if dates.dtype.kind == "M" else durations.astype(object))


def _on_one_calendar(parts: list[np.ndarray], files: list[str]) -> list[np.ndarray]:
    """Standard dates past 2262 come as cftime's, and earlier ones as NumPy's."""
    kinds = [
        getattr(part[0], "calendar", "standard" if part.dtype.kind == "M" else "years") for part in parts
    ]
    found = dict(zip(kinds, files, strict=True))
    if len({(kind, part.dtype.kind == "M") for kind, part in zip(kinds, parts, strict=True)}) == 1:
        return parts
    if not set(found) <= {"standard", "proleptic_gregorian"}:
        shown = listing(f"{calendar} in {file}" for calendar, file in found.items())
        raise ValueError(f"The files have different calendars: {shown}. Name the files of one.")
    return [
        np.array([cftime.DatetimeProlepticGregorian(*date.timetuple()[:6]) for date in dates])
        for dates in (
            part.astype("datetime64[s]").tolist() if part.dtype.kind == "M" else part for part in parts
        )
    ]

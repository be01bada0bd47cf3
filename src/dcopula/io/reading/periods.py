"""Dates the steps of one file or many by the periods that they stand for."""

from collections.abc import Hashable
from typing import NamedTuple

import cftime
import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import Timeline
from dcopula._labels.date_forms import hours_before_months, in_local_months, is_decoded
from dcopula.io.reading.stamps import Stamps, plus_seconds, seconds

_DAY = 86_400
#: The methods whose running values can be parted into single steps.
_PARTED = ("sum", "mean")
_ASK_FOR_STAMPS = 'Say which with stamps="start" or stamps="end" (--x-stamps, --y-stamps).'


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
            if stamped == "end":
                raise ValueError(
                    f'{files[0]} has plain years, which name their periods, so leave out stamps="end". '
                    "If they are one too high, subtract it from the labels."
                )
            return cls(_labelled(values, first.name), origin, np.arange(len(values)), stop - start, None)

        unbounded, covered = np.isnan(start), stop - start
        values = in_local_months(values) if unbounded.all() else values
        time = Timeline(_labelled(values, "time"))
        early = hours_before_months(values)
        # A stamp on the end of its period, outside it, or hours before its month would name another period.
        misleads = (stop <= 1e-4 * covered) | (start > 1e-4 * covered) | (len(early) > 0)
        misleads &= (covered > 0) & (first.method != "point")
        previous = _previous(seconds(values - values[0]), start, misleads)
        runs_on, own = previous != np.arange(len(values)), covered
        if runs_on.any() and first.method in _PARTED:
            added = covered - covered[previous]
            # One that lacks its predecessor will be missing, and takes the usual length.
            own = np.where(runs_on, added, np.minimum(covered, np.median(added[runs_on])))
        shift = np.where(misleads, stop - own / 2, 0.0)
        if stamped == "end":
            shift = np.where(unbounded, _half_step_back(values, time), shift)
        elif stamped == "start" and len(early):
            shift = np.where(unbounded, 3600 * early, shift)
        elif stamped is None and unbounded.any():
            file, bare = files[origin[unbounded.argmax()]], time.at(unbounded)
            if len(early):
                raise ValueError(
                    f"In {file}, {values[0].astype('datetime64[m]')} may end its month, or begin the next by "
                    f"a local clock. {_ASK_FOR_STAMPS}"
                )
            if misleads.any() or _may_be_ends(bare, [parts[k] for k in np.unique(origin[unbounded])]):
                raise ValueError(
                    f"The steps of {file} stand for periods but have no bounds, so "
                    f"{bare.label(bare.order()[0])} may begin its period or end the one before. "
                    f"{_ASK_FOR_STAMPS} Models such as CESM stamp the end."
                )
        # Days and months are those of the local clock. Finer steps are moments, which UTC makes comparable.
        if min(np.nan_to_num([time.step * _DAY, np.max(stop - start)], nan=np.inf)) < 0.9 * _DAY:
            shift = shift - np.array([part.utc_offset for part in parts])[origin]
        return cls(
            _labelled(plus_seconds(values, shift), first.name), origin, previous, covered, first.method
        )

    def in_order(self) -> np.ndarray:
        """The steps by date, but for the sum over no time at all with which a forecast begins."""
        order = np.argsort(self.dates.values, kind="stable")
        is_empty = (self.covered == 0) & (self.method == "sum") & (self.covered > 0).any()
        return order[~is_empty[order]]

    def has_running_values(self) -> bool:
        return self.method in _PARTED and bool((self.previous != np.arange(len(self.previous))).any())

    def needed_for(self, wanted: np.ndarray) -> np.ndarray:
        """The steps to read."""
        before = self.previous[wanted]
        if self.method in _PARTED:
            return np.union1d(wanted, before)
        if np.isin(before[before != wanted], wanted).any():
            remedy = 'Choose one step of each run: by its file, by its date, or in GRIB as sel={"step": 6}.'
            if self.method is None:
                remedy = 'If they are sums or means, give the variable cell_methods such as "time: sum".'
            raise ValueError(
                "The steps cover ever longer periods from one start. Only sums and means can be parted into "
                f"single steps, but their method is {self.method or 'not given'}. {remedy}"
            )
        return np.unique(wanted)

    def parted(self, array: xr.DataArray, wanted: np.ndarray) -> xr.DataArray:
        """The `wanted` steps, each for its own period, from an array with the steps `needed_for` them."""
        before, dim = self.previous[wanted], self.dates.name
        runs_on = before != wanted
        now = array.sel({dim: self.dates.values[wanted]})
        if not self.has_running_values():
            return now
        earlier = array.sel({dim: self.dates.values[before]})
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


def _may_be_ends(time: Timeline, parts: list[Stamps]) -> bool:
    """Means without bounds may be stamped at either end. Whether that may well be the later one."""
    if parts[0].method == "point":
        return False
    if not any(part.lost_bounds for part in parts):
        return parts[0].method is not None and time.starts_late()
    if time.period == "part of a day":
        return not (time.second % max(round(time.step * _DAY), 1)).any()
    from_mid_year = time.period != "day" and time.month[time.order()[0]] % 12 > 0
    return time.starts_late() or (time.on_boundaries() and (from_mid_year or time.step >= 350))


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

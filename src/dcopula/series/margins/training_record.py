"""What margins were learnt from, and whether other data is like it. A model keeps this as JSON."""

import calendar as month_names
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import Timeline, describe_step
from dcopula._labels.steps import Steps
from dcopula._labels.units import holds_differences, same_units
from dcopula.series.margins.kernels.timing import Placement
from dcopula.series.margins.seasons import Calendar, scaled_time

# As a month and a day, both from 0.
_TURN_OF_YEAR = {(0, 0), (11, 29), (11, 30)}


@dataclass(frozen=True)
class Variable:
    """One series that was learnt from."""

    #: What the model calls it.
    name: str
    #: The array's own name and attributes, where it had them.
    source: str | None
    standard_name: str | None
    units: str | None
    #: Whether it is a difference of temperatures, whose units convert without an offset.
    difference: bool = False
    #: For a duration that counts steps, the days in one.
    days_in_step: float | None = None

    @classmethod
    def of(cls, name: str, array: xr.DataArray) -> "Variable":
        said = (array.name, array.attrs.get("standard_name"), array.attrs.get("units"))
        source, standard_name, units = (None if each in (None, "") else str(each) for each in said)
        days = float(array.attrs["days_in_step"]) if "days_in_step" in array.attrs else None
        return cls(name, source, standard_name, units, holds_differences(array.attrs), days)

    def describe(self) -> str:
        """Its name, and that of its array if it had another."""
        return self.name + f" ({self.source})" * (self.source not in (None, self.name))


@dataclass(frozen=True)
class Training:
    variables: list[Variable]
    calendar: Calendar
    #: The first and the last time, in years, or in steps without dates.
    span: tuple[float, float]
    #: The values that one date's season had: mostly the number of years.
    season_size: float
    #: The days from one step to the next, the months from 0, and the usual day of the month from 0.
    step: float | None = None
    months: Sequence[int] = ()
    day: int = 0
    #: The times before and after each stretch of whole years that has no steps.
    gaps: Sequence[Sequence[float]] = ()

    @classmethod
    def of(cls, variables: list[Variable], steps: Steps, calendar: Calendar, per_year: int) -> "Training":
        time, dates = steps.time(), steps.timeline
        common = variables, calendar, (float(time.min()), float(time.max())), len(time) / per_year
        if dates is None or np.isnan(dates.step):
            return cls(*common)
        months = np.flatnonzero(np.bincount(dates.month % 12)).tolist()
        times = np.sort(dates.years)
        before = np.flatnonzero(np.diff(times) > 1.5 * max(dates.step / 365.25, 1.0))
        gaps = np.column_stack([times[before], times[before + 1]]).tolist()
        return cls(*common, dates.step, months, int(np.bincount(dates.day).argmax()), gaps)

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"calendar": self.calendar._asdict()}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "Training":
        fields: dict[str, Any] = json.loads(text)
        fields["variables"] = [Variable(**each) for each in fields["variables"]]
        fields["calendar"] = Calendar(**fields["calendar"])
        return cls(**fields)

    def describe_variables(self) -> str:
        return " and ".join(listing(each.describe() for each in self.variables).rsplit(", ", 1))

    def time_at(self, share: np.ndarray) -> np.ndarray:
        """The scaled time by which this `share` of the record has passed. Its gaps do not count."""
        first, last = self.span
        time = first + share * (last - first - sum(end - start for start, end in self.gaps))
        for start, end in self.gaps:
            time = time + (end - start) * (time > start)
        return scaled_time(time, first, last)

    def require_like(self, arrays: Sequence[xr.DataArray], whose: str) -> None:
        """Refuse arrays that are not the first variables, in their units. `whose` names what was learnt."""
        for ours, array in zip(self.variables, arrays, strict=False):
            theirs = Variable.of(ours.name, array)
            others = {each.source for each in self.variables} - {ours.source, None}
            if theirs.source in others:
                order = " and then ".join(str(each.source or each.name) for each in self.variables)
                raise ValueError(f"{ours.name} is {theirs.source}, but {whose} has {order}. Swap them.")
            if ours.units and theirs.units and not same_units(ours.units, theirs.units):
                raise ValueError(
                    f"{ours.name} has the units {theirs.units}, but {whose} has {ours.units}. "
                    "Convert its values, and set its attribute units to say so."
                )
            if ours.standard_name and theirs.standard_name not in (None, ours.standard_name):
                raise ValueError(
                    f"{ours.name} has the standard_name {theirs.standard_name}, but {whose} has "
                    f"{ours.standard_name}. Give the same variable, or set that attribute if it is."
                )

    def require_frequency(self, name: str, dates: Timeline, whose: str) -> None:
        """Refuse steps that are closer than those learnt from, or evenly farther apart.

        A few steps picked here and there pass, and so does one month of each year.
        """
        if self.step is None or not len(gaps := dates.gaps()):
            return
        least, usual = gaps.min(), describe_step(self.step)
        even = (gaps < 1.15 * least).sum() > max(len(gaps) / 2, 1)
        a_period = describe_step(least) in ("daily steps", "monthly steps", "yearly steps")
        coarser = least > 1.4 * self.step and (even or (len(gaps) == 1 and a_period))
        if dates.step < 0.75 * self.step or (coarser and not self._is_one_month_a_year(dates)):
            picked = " If they were picked from such steps, select them from the result instead." * bool(
                coarser
            )
            raise ValueError(
                f"{name} has {dates.describe_step()}, but {whose} has {usual}. "
                f"Bring them to one frequency.{picked}"
            )

    def place(self, steps: Steps, knots: np.ndarray, whose: str) -> Placement:
        """Where the steps lie among the keys `knots`. Steps without dates come after the training."""
        keys, dates = self.calendar.keys(steps), steps.timeline
        used, slot = np.unique(keys, return_inverse=True)
        before, after, weight = self.calendar.among(used, knots)
        if dates and len(dates.month) and self.months and not self._both_stamp_years(dates):
            unknown = np.isnan(weight)[slot] | ~np.isin(dates.month % 12, self.months)
            if unknown.any():
                raise ValueError(self._unknown_season(dates, int(unknown.argmax()), whose))
        time = scaled_time(steps.time(), *self.span) if dates and self.step else steps.spread(1)
        return Placement(steps.spread(slot), time, before, after, weight)

    def _both_stamp_years(self, dates: Timeline) -> bool:
        """Whether these and the steps learnt from are years, stamped at their start or at their end."""
        stamps = {(self.months[0], self.day), (dates.month[0] % 12, dates.day[0])}
        yearly = self.calendar.by == "none" and describe_step(self.step or 0) == "yearly steps"
        return yearly and stamps <= _TURN_OF_YEAR

    def _is_one_month_a_year(self, dates: Timeline) -> bool:
        """Yearly means look alike, but are stamped at the turn of the year or otherwise than months are."""
        month, day = dates.month[0] % 12, dates.day[0]
        of_months = describe_step(self.step or 0) == "monthly steps" and dates.period == "year"
        return of_months and abs(day - self.day) <= 3 and (month, day) not in _TURN_OF_YEAR

    def _unknown_season(self, dates: Timeline, step: int, whose: str) -> str:
        month = dates.month[step] % 12
        if month in self.months:
            clock = f"{dates.second[step] // 3600:02}:00 on " * self.calendar.hourly
            unknown, known = (
                f"{clock}{dates.day[step] + 1} {month_names.month_name[month + 1]}",
                "other times",
            )
        else:
            unknown = month_names.month_name[month + 1]
            known = listing(month_names.month_name[each + 1] for each in self.months)
        return (
            f"The step {dates.label(step)} lies in a season that {whose} lacks: it has {known}, but not "
            f"{unknown}. Select the steps that it covers, or learn from a record that has that season."
        )

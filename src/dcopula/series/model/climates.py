"""A trained model as a climate: the months and years that it can be asked about, and dates for them."""

import calendar as month_names
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing, whole_number
from dcopula.series.cellwise import Table
from dcopula.series.margins import stored_margins
from dcopula.series.margins.kernels.distributions import is_named
from dcopula.series.margins.kernels.margin import Choices
from dcopula.series.margins.kernels.timing import Placement
from dcopula.series.margins.seasons import scaled_time
from dcopula.series.margins.training_record import Training, Variable
from dcopula.series.model.checking import Model, ModelLike, open_model, trained_model
from dcopula.series.model.kernels.coverage import STRETCHES
from dcopula.series.model.kernels.dates_asked import Nodes, Period
from dcopula.series.model.kernels.model_batches import Use
from dcopula.series.model.month_lists import month_numbers

# The points of Gauss's rule over the years, and over the days of a month.
_YEARS, _DAYS = 8, 3
_DAYS_IN_MONTH = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])


class _Rule(NamedTuple):
    """Places from 0 to 1, and their weights."""

    place: np.ndarray
    weight: np.ndarray

    @classmethod
    def gauss(cls, count: int) -> "_Rule":
        place, weight = np.polynomial.legendre.leggauss(count)
        return cls(0.5 * (place + 1.0), 0.5 * weight)

    @classmethod
    def even(cls, count: int) -> "_Rule":
        return cls((np.arange(count) + 0.5) / count, np.full(count, 1 / count))


class _Seasons(NamedTuple):
    """Times of year: their keys among the margins' knots, their months and days from 0, and their weights."""

    key: np.ndarray
    month: np.ndarray
    day: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Climate:
    """A checked model, with what its margins were learnt from."""

    #: What errors call it.
    name: str
    model: Model
    training: Training
    choices: tuple[Choices, ...]
    knots: np.ndarray

    @classmethod
    def of(
        cls, model: ModelLike, name: str, with_replicates: bool = False, beside: "Climate | None" = None
    ) -> "Climate":
        """On its own grid, or on that of a climate `beside` it."""
        stored = open_model(model)
        checked = trained_model(
            stored, name, with_replicates, (beside.name, beside.model) if beside else None
        )
        training, choices = stored_margins.training_of(stored), stored_margins.choices_in(stored)
        if "record_shares" not in checked.tables:  # then each cell has the gaps that all have
            time = training.time_at(_Rule.even(16 * STRETCHES).place)
            shares = xr.DataArray(np.histogram(time, STRETCHES, (-1, 1))[0] / len(time), dims="stretch")
            checked = replace(checked, tables=checked.tables | {"record_shares": Table(shares, ["stretch"])})
        return cls(name, checked, training, choices, stored.knot.values)

    @property
    def variables(self) -> list[Variable]:
        return self.training.variables

    @property
    def has_seasons(self) -> bool:
        return self.training.calendar.by != "none"

    @property
    def is_of_runs(self) -> bool:
        return "steps_per_year" in self.model.tables

    def checked_months(self, months: Any, argument: str = "months") -> np.ndarray:
        """Those that are asked for, by default all that the model has, from 0."""
        known = self.model.parts.months
        if months is None:
            return known
        asked = np.unique(month_numbers(argument, months)) - 1
        if not len(asked):
            raise ValueError(f"{argument} is empty. Give months from 1 to 12, or None for all.")
        if not self.has_seasons and not np.array_equal(asked, known):
            raise ValueError(
                f"{argument} is {listing(asked + 1)}, but {self.name} has no seasons, so it cannot tell "
                f"months apart. Leave out {argument}, or train on the steps of those months alone."
            )
        if self.is_of_runs and not np.array_equal(asked, known):
            raise ValueError(
                f"{argument} is {listing(asked + 1)}, but {self.name} is of runs, and has one number of them "
                f"for the whole year. Leave out {argument}, or train on the runs of those months alone."
            )
        if len(lacking := np.setdiff1d(asked, known)):
            raise ValueError(
                f"{argument} has {_named(lacking)}, which {self.name} lacks: it has {_named(known)}."
            )
        return asked

    def checked_year(self, year: Any, places: Iterable[int]) -> int | None:
        """For a question about the variables at these `places`."""
        if year is None:
            return None
        year, (first, last) = whole_number("year", year, 0), self.training.span
        if self.training.step is None:
            raise ValueError(f"year is {year}, but {self.name} was trained without dates. Leave it out.")
        if self.is_of_runs:
            raise ValueError(
                f"year is {year}, but {self.name} is of runs, and has one number of them a year for all its "
                "years. Leave it out, or train on the runs of the years around it."
            )
        for place in places:
            if is_named(self.choices[place].margin) and not self.choices[place].detrend:
                raise ValueError(
                    f"year is {year}, but {self.variables[place].describe()} has a named margin without a "
                    "trend, so all its years are alike. Leave it out, or train with detrend=True."
                )
        ends = np.floor([first, *np.ravel(self.training.gaps), last]).astype(int).reshape(-1, 2)
        if not ((ends[:, 0] <= year) & (year <= ends[:, 1])).any():
            spans = listing(f"{start} to {end}" for start, end in ends)
            raise ValueError(f"year is {year}, but must be one that {self.name} was trained on: {spans}.")
        return year

    def period(self, months: np.ndarray, named: bool, year: int | None, every_day: bool = False) -> Period:
        """For checked `months`, which were `named` or are all, of a checked `year` or of all years."""
        seasons = self._seasons(months, _Rule.even(31) if every_day else _Rule.gauss(_DAYS))
        slots, steps = np.arange(len(seasons.key)), self.model.parts.monthly_steps
        nodes = [self._nodes(seasons, slots, self._time_in(year, seasons), seasons.weight)]
        if year is not None:
            start, end = scaled_time(np.array([year, year + 1]), *self.training.span)
            return Period(nodes, months, named, steps, (start, end))
        for years in () if every_day else (_Rule.gauss(_YEARS), _Rule.even(STRETCHES)):
            count, time = len(years.place), np.repeat(2.0 * years.place - 1.0, len(slots))
            weight = np.outer(years.weight, seasons.weight).ravel()
            nodes.append(self._nodes(seasons, np.tile(slots, count), time, weight, count))
        return Period(nodes, months, named, steps, None)

    def _time_in(self, year: int | None, seasons: _Seasons) -> np.ndarray:
        """The scaled time of each season in that year."""
        if year is None:
            return np.zeros(len(seasons.key))
        return scaled_time(year + (seasons.month + seasons.day / 31) / 12, *self.training.span)

    def _seasons(self, months: np.ndarray, days: _Rule) -> _Seasons:
        calendar, parts = self.training.calendar, self.model.parts
        if not (self.has_seasons or parts.separate):
            middle = months[len(months) // 2] if len(months) else 0
            return _Seasons(np.zeros(1, int), np.array([middle]), np.array([self.training.day]), np.ones(1))
        share = parts.monthly_steps[months] / parts.monthly_steps[months].sum()
        if calendar.by != "dayofyear":
            day = self.training.day if parts.monthly_steps.max() < 1.5 else 15
            return _Seasons(months * self.has_seasons, months, np.full(len(months), day), share)

        year, found = calendar.days_in_year, []
        lengths = np.full(12, 30) if year == 360 else _DAYS_IN_MONTH
        hours = np.unique(self.knots // year)
        for month, weight in zip(months, share / len(hours), strict=True):
            for hour in hours:
                start = hour * year + lengths[:month].sum()
                # A record of one season may cover only part of its first and its last month.
                known = np.flatnonzero(
                    np.isfinite(calendar.among(start + np.arange(lengths[month]), self.knots)[2])
                )
                if len(known):
                    day = known[(days.place * len(known)).astype(int)]
                    found.append((start + day, np.full(len(day), month), day, weight * days.weight))
        if len(lacking := np.setdiff1d(months, [own[1][0] for own in found])):
            raise self._not_whole(lacking)
        seasons = _Seasons(*map(np.concatenate, zip(*found, strict=True)))
        return seasons._replace(weight=seasons.weight / seasons.weight.sum())

    def _nodes(
        self,
        seasons: _Seasons,
        slot: np.ndarray,
        time: np.ndarray,
        weight: np.ndarray,
        years: int = 1,
    ) -> Nodes:
        before, after, way = self.training.calendar.among(seasons.key, self.knots)
        if np.isnan(way).any():
            raise self._not_whole(seasons.month[np.isnan(way)])
        parts, month = self.model.parts, seasons.month[slot]
        year = parts.year_at(month, seasons.day[slot]) if parts.per != "none" else None
        placement = Placement(slot, time, before, after, way)
        use = Use(self.model.families, self.choices, placement, year, self.training.season_size)
        return Nodes(use, month, weight, years, years > 1, self.has_seasons or parts.separate)

    def _not_whole(self, months: np.ndarray) -> ValueError:
        return ValueError(f"The margins of {self.name} lack {_named(months)}. Select nothing along knot.")


def _named(months: np.ndarray) -> str:
    return listing(month_names.month_name[month + 1] for month in months)

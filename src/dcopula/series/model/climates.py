"""A trained model as a climate: the months and years that it can be asked about, and dates for them."""

import calendar as month_names
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dcopula._labels.arguments import listing, whole_number
from dcopula.series.margins import stored_margins
from dcopula.series.margins.kernels.margin import Choices
from dcopula.series.margins.kernels.timing import Placement
from dcopula.series.margins.seasons import scaled_time
from dcopula.series.margins.training_record import Training, Variable
from dcopula.series.model.checking import Model, ModelLike, open_model, trained_model
from dcopula.series.model.kernels.dates_asked import Nodes, Period
from dcopula.series.model.kernels.model_batches import Use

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
        return cls(name, checked, training, choices, stored.knot.values)

    @property
    def variables(self) -> list[Variable]:
        return self.training.variables

    @property
    def has_seasons(self) -> bool:
        return self.training.calendar.by != "none"

    def checked_months(self, months: Any, argument: str = "months") -> np.ndarray:
        """Those that are asked for, by default all that the model has, from 0."""
        known = self.model.parts.months
        if months is None:
            return known
        listed = list(months) if isinstance(months, set | range) else np.ravel(months).tolist()
        asked = np.unique([whole_number(f"Each of {argument}", month, 1, 12) - 1 for month in listed])
        if not len(asked):
            raise ValueError(f"{argument} is empty. Give months from 1 to 12, or None for all.")
        if not self.has_seasons and not np.array_equal(asked, known):
            raise ValueError(
                f"{argument} is {listing(asked + 1)}, but {self.name} has no seasons, so it cannot tell "
                f"months apart. Leave out {argument}, or train on the steps of those months alone."
            )
        if len(lacking := np.setdiff1d(asked, known)):
            raise ValueError(
                f"{argument} has {_named(lacking)}, which {self.name} lacks: it has {_named(known)}."
            )
        return asked

    def checked_year(self, year: Any) -> int | None:
        if year is None:
            return None
        year, (first, last) = whole_number("year", year, 0), self.training.span
        if self.training.step is None:
            raise ValueError(f"year is {year}, but {self.name} was trained without dates. Leave it out.")
        ends = np.floor([first, *np.ravel(self.training.gaps), last]).astype(int).reshape(-1, 2)
        if not ((ends[:, 0] <= year) & (year <= ends[:, 1])).any():
            spans = listing(f"{start} to {end}" for start, end in ends)
            raise ValueError(f"year is {year}, but must be one that {self.name} was trained on: {spans}.")
        return year

    def period(self, months: np.ndarray, year: int | None) -> Period:
        """For checked `months` of a checked `year`, or of all years."""
        seasons, steps = self._seasons(months, _Rule.gauss(_DAYS)), self.model.parts.monthly_steps
        slots, per_year = np.arange(len(seasons.key)), steps[months].sum() if len(steps) else np.nan
        steady = self._nodes(seasons, slots, self._time_in(year, seasons), seasons.weight)
        if year is not None:
            return Period(steady, steady, per_year)
        years = _Rule.gauss(_YEARS)
        time = np.repeat(self.training.time_at(years.place), len(slots))
        weight = np.outer(years.weight, seasons.weight).ravel()
        return Period(
            self._nodes(seasons, np.tile(slots, _YEARS), time, weight, _YEARS, True), steady, per_year
        )

    def random_dates(self, months: np.ndarray, year: int | None, count: int, seed: int) -> Nodes:
        """So many of the same dates, drawn independently."""
        every_day = _Rule((np.arange(31) + 0.5) / 31, np.full(31, 1 / 31))
        seasons, (season, share) = (
            self._seasons(months, every_day),
            np.random.default_rng(seed).random((2, count)),
        )
        slot = np.searchsorted(seasons.weight.cumsum(), season).clip(max=len(seasons.key) - 1)
        time = self.training.time_at(share) if year is None else self._time_in(year, seasons)[slot]
        return self._nodes(seasons, slot, time, np.full(count, 1 / count), over_record=year is None)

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
        over_record: bool = False,
    ) -> Nodes:
        before, after, way = self.training.calendar.among(seasons.key, self.knots)
        if np.isnan(way).any():
            raise self._not_whole(seasons.month[np.isnan(way)])
        parts, month = self.model.parts, seasons.month[slot]
        year = parts.year_at(month, seasons.day[slot]) if parts.per != "none" else None
        placement = Placement(slot, time, before, after, way)
        use = Use(self.model.families, self.choices, placement, year, self.training.season_size)
        return Nodes(use, month, weight, years, over_record)

    def _not_whole(self, months: np.ndarray) -> ValueError:
        return ValueError(f"The margins of {self.name} lack {_named(months)}. Select nothing along knot.")


def _named(months: np.ndarray) -> str:
    return listing(month_names.month_name[month + 1] for month in months)

"""The keyword `per`: which parts of the year a model tells apart, and which part each step lies in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing, one_of
from dcopula._labels.calendars import Timeline
from dcopula._labels.declaration import Declaration
from dcopula._labels.steps import Steps
from dcopula.series.dependence.kernels.seasonal_copulas import ENDS, WAVES, Year, waves_at
from dcopula.series.kernels.folding import Folding

#: The values of `per` that fit each part on its own, and the parts' labels.
SEPARATE = {"season": np.array(["DJF", "MAM", "JJA", "SON"]), "month": np.arange(1, 13)}

_MONTHS = np.arange(12)


@dataclass(frozen=True)
class Parts:
    """What a model has along the year."""

    #: "season" or "month" for separate fits, "auto" for harmonics where they show, or "none".
    per: str
    #: Those of the separate fits, or else the months from 1. There are none for yearly or undated steps.
    labels: np.ndarray
    #: How many steps each month has in a year. It is empty without dates.
    monthly_steps: np.ndarray
    #: Whether the pairs are anomalies from seasons, rather than ranks among all steps.
    has_seasons: bool = True

    @classmethod
    def of(cls, per: str | None, steps: Steps, has_seasons: bool = True) -> "Parts":
        """Those that occur in `steps`. "auto" is off unless the pairs are anomalies from seasons."""
        dates = (
            steps.dates(f"per={per!r}")
            if one_of("per", per, ("auto", None, *SEPARATE)) in SEPARATE
            else steps.timeline
        )
        if dates is None:
            return cls("none", _MONTHS[:0], np.empty(0))
        counts = _monthly_steps(dates)
        if per in SEPARATE:
            return cls(str(per), SEPARATE[str(per)][np.unique(_part_of_month(str(per))[counts > 0])], counts)
        months = np.flatnonzero(counts) + 1 if dates.period != "year" else _MONTHS[:0]
        return cls("auto" if per and has_seasons and len(months) > 2 else "none", months, counts, has_seasons)

    @property
    def dim(self) -> str:
        return self.per if self.per in SEPARATE else "month"

    @property
    def separate(self) -> bool:
        return self.per in SEPARATE

    @property
    def record(self) -> dict[str, object]:
        steps = {"steps_by_month": self.monthly_steps.round(6).tolist()} if len(self.monthly_steps) else {}
        return {"per": self.per, **steps}

    @property
    def months(self) -> np.ndarray:
        """Those that have steps and a copula, from 0."""
        has_steps = np.flatnonzero(self.monthly_steps)
        return has_steps[self._columns()[has_steps] >= 0] if len(self.labels) else has_steps

    def steps_in_each(self) -> np.ndarray:
        """How many steps a year has in each of `labels`."""
        return np.bincount(self._columns() + 1, self.monthly_steps, len(self.labels) + 1)[1:]

    def year(self, steps: Steps, *, whole_months: bool = False, every_part: bool = False) -> Year | None:
        """The parts that `steps` lie in, or with `every_part` all separate ones. None if there is just one.

        Harmonics are taken at each third of a month where steps are finer than months, unless `whole_months`.
        """
        if not len(self.labels) or (steps.timeline is None and not self.separate):
            return None
        dates, columns = steps.dates(f"A copula per {self.dim}"), self._columns()
        month = dates.month % 12
        # One fit serves months that it has never seen, but not those that were selected away from it.
        lacking = (columns[month] < 0) & (
            self.separate or (self.per == "auto" and self.monthly_steps[month] > 0)
        )
        if lacking.any():
            raise ValueError(
                f"The step {dates.label(int(lacking.argmax()))} lies in a {self.dim} that the "
                f"model lacks: it has copulas for {listing(self.labels)} alone. Select those steps."
            )
        return self.year_at(steps.spread(month), steps.spread(dates.day), whole_months, every_part)

    def year_at(
        self, month: np.ndarray, day: np.ndarray, whole_months: bool = False, every_part: bool = False
    ) -> Year:
        """The same for steps on these months and days of the month, both from 0, which the model has."""
        columns = self._columns()
        if self.separate:
            key, count = columns[month], len(self.labels)
        else:
            thirds = 3 if self.per == "auto" and not whole_months and self.monthly_steps.max() > 1.5 else 1
            key, count = month * thirds + np.minimum(day // 10, thirds - 1), 12 * thirds
        occurs = (np.bincount(key, minlength=count) > 0) | (every_part and self.separate)
        used = np.flatnonzero(occurs)
        folding = Folding((np.cumsum(occurs) - 1)[key], len(used))
        if self.separate:
            return Year(folding, used, True)
        year = Year(folding, columns[used * 12 // count], False, self.has_seasons)
        return self._with_waves(year, (used + 0.5) / count)

    def whole_year(self) -> Year:
        """With each of the model's months as a step."""
        each = np.arange(len(self.labels))
        return self._with_waves(Year(Folding(each, len(each)), each, False), (self.labels - 0.5) / 12)

    def declarations(self, per_fit: Mapping[str, Declaration]) -> dict[str, Declaration]:
        """Those of results that come once for each fit, with the dimension of any separate parts."""
        along = (self.dim,) * self.separate
        return {
            name: replace(own, dims=(*along, *own.dims)) if not own.per_step else own
            for name, own in per_fit.items()
        }

    def coordinates(self) -> dict[str, xr.Variable]:
        return {
            self.dim: xr.Variable(self.dim, self.labels, {"long_name": f"{self.dim} of the year"}),
            "wave": xr.Variable("wave", np.array(WAVES), {"long_name": "annual harmonic"}),
            "end": xr.Variable("end", np.array(ENDS), {"long_name": "end of a variable's range"}),
        }

    def _with_waves(self, year: Year, phase: np.ndarray) -> Year:
        if self.per != "auto":
            return year
        return replace(year, waves=waves_at(phase), monthly_waves=waves_at((self.labels - 0.5) / 12))

    def _columns(self) -> np.ndarray:
        """For each month from 0, its place among the `labels`, or −1."""
        place = {label: k for k, label in enumerate(self.labels.tolist())}
        return np.array(
            [place.get(label, -1) for label in SEPARATE[self.dim][_part_of_month(self.dim)].tolist()]
        )


def _part_of_month(dim: str) -> np.ndarray:
    return (_MONTHS + 1) % 12 // 3 if dim == "season" else _MONTHS


def _monthly_steps(dates: Timeline) -> np.ndarray:
    """The mean number of steps in each calendar month, over the years that have any."""
    first = dates.month.min() // 12 * 12
    counts = np.bincount(dates.month - first, minlength=(dates.month.max() // 12 + 1) * 12 - first).reshape(
        -1, 12
    )
    mean = counts.sum(axis=0) / np.maximum((counts > 0).sum(axis=0), 1)
    # Yearly steps may drift from one month to the next, and longer ones skip years.
    return mean / mean.sum() / round(dates.step / 365.25) if dates.step >= 350 else mean

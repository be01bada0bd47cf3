"""A series' margin: how it is distributed at each date. It turns values into probabilities, and back.

A value that is not in a mass, as a dry day is, goes through its roots, its season's mean and spread, the
trend, and the table of quantiles.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from scipy import special

from dcopula._numerics.compiling import kernel
from dcopula._numerics.elementary import maximum, minimum, where
from dcopula._numerics.usual_marks import far_outside, is_usual, suspect_rows
from dcopula.series.kernels.pairs import OUTSIDE_SUPPORT
from dcopula.series.margins.kernels import quantile_table
from dcopula.series.margins.kernels.distributions import Distribution, is_named
from dcopula.series.margins.kernels.masses import Masses, without_noise
from dcopula.series.margins.kernels.seasonal_moments import Moments
from dcopula.series.margins.kernels.square_roots import rooted, unrooted
from dcopula.series.margins.kernels.timing import Placement
from dcopula.series.margins.kernels.trends import Trend, moved_intervals

#: A model has the variables of its margins under their names after this.
PREFIX = "margin_"
#: The variables of a margin, in groups that a model has or lacks together, and the type that each is kept in.
#: Single precision halves a model, and suits all but the values that others are compared with.
ALWAYS = dict.fromkeys(("mean", "floor", "ceiling", "noise", "top"), "float64") | {
    **dict.fromkeys(
        ("spread", "size", "floor_share", "ceiling_share", "total", "table", "bottom"), "float32"
    ),
    **{"table_size": "int32", "roots": "int8"},
}
OF_TREND = dict.fromkeys(("polynomial", "scatter", "stretch", "span"), "float32") | {"trend": "int8"}
OF_DISTRIBUTION = {"parameters": "float64", "tied": "int8"}
#: What is asked of rounded values needs these, and does without them in a model that has none.
OF_THRESHOLDS = {"least": "float64", "resolution": "float64"}
OF_ONE_SEASON = {"unrounded_table": "float32"}

#: Another type or packing moves a mass's value by up to this share of itself.
STORAGE_ERROR = 2e-5

# A value farther than this beyond a mass, in spreads, is a new record and no part of it.
_PAST_A_MASS = 0.1
# Up to so many spreads, a new value is drawn in as it would be had it been one more member of its season.
_DRAWN_IN = 3.0
# A rounding step is coarse if it spans so many normal scores, which none does among many levels.
_COARSE, _MOST_LEVELS = 0.4, 100
_SPREADS = 4.0  # below the lowest season's mean, about where a record's values end


class TrendOf(IntEnum):
    """What a row's trend was fitted to."""

    NONE = 0
    ANOMALIES = 1
    NORMAL_SCORES = 2


@dataclass(frozen=True)
class Choices:
    """What the user chose for one series."""

    #: "auto", "ranks", or a distribution.
    margin: Any
    #: False, True for a line per season, or "auto".
    detrend: bool | str
    #: Whether a distribution describes the values as they are, and not their anomalies.
    plain: bool
    #: Whether a value such as −999, far from all others, is taken for a mark that was not declared.
    screened: bool = True


class Placed(NamedTuple):
    """Values as probabilities: the middle and the width of each one's interval."""

    centre: np.ndarray
    #: None if all are points.
    width: np.ndarray | None
    #: Whether a value lies beyond the range that the margin was learnt from.
    beyond: np.ndarray
    #: The part of its normal score that a probability cannot hold.
    excess: np.ndarray


class Margin:
    """For each row of a batch, at the steps of `placement`. `kept` has its variables, at the knots."""

    #: Whether it judges steps that it was not learnt from, and so allows for its own errors.
    _for_new_steps = True

    def __init__(self, kept: Mapping[str, np.ndarray], choices: Choices, placement: Placement) -> None:
        self._kept, self._choices, self._steps = kept, choices, placement
        self._moments = Moments(*(placement.between(kept[name]) for name in Moments._fields))
        self._roots, self._top = np.array(kept["roots"], np.int8), np.array(kept["top"], np.float64)
        self._table = tuple(np.array(kept[name], np.float64, order="C") for name in ("table", "table_size"))

        floor, ceiling = (placement.nearest(kept[name]) for name in ("floor", "ceiling"))
        self._mass_rows = rows = np.flatnonzero((np.isfinite(floor) | np.isfinite(ceiling)).any(axis=1))
        below, above, total = (
            placement.between(kept[name][rows]) for name in ("floor_share", "ceiling_share", "total")
        )
        self._masses = Masses(floor[rows], below, ceiling[rows], above, total)

    def uniform(self, values: np.ndarray, extrapolated: np.ndarray | None = None) -> Placed:
        """Where the values lie in their distributions.

        The response is told which steps are `extrapolated`, and the driver finds them. Those steps are not
        drawn in, as their regression allows for the margins' errors itself.
        """
        values = self._without_marks(values)
        placed = self._placed(values, extrapolated, self._table[0])
        return self._with_rounding(values, placed) if extrapolated is None else placed

    def _with_rounding(self, values: np.ndarray, placed: Placed) -> Placed:
        """A driver that is coarsely rounded stands for an interval, as it did in the fit.

        As a point it would tell more of the response than it does, and too many steps would be flagged.
        """
        step = self._kept.get("resolution", np.zeros(len(values)))[:, None]
        step = np.where(step * _MOST_LEVELS > (self._top - self._kept.get("least", 0.0))[:, None], step, 0.0)
        if not step.any():
            return placed
        # Without seasons the usual table is right only at the values themselves, not halfway between them.
        table = np.array(self._kept.get("unrounded_table", self._table[0]), np.float64, order="C")
        low, high = (self._placed(values + side * step, None, table).centre for side in (-0.5, 0.5))
        width = np.zeros(values.shape) if placed.width is None else placed.width
        coarse = (special.ndtri(high) - special.ndtri(low) > _COARSE) & (width == 0) & ~placed.beyond
        centre = np.where(coarse, 0.5 * (low + high), placed.centre)
        return placed._replace(centre=centre, width=np.where(coarse, high - low, width))

    def _placed(self, values: np.ndarray, extrapolated: np.ndarray | None, table: np.ndarray) -> Placed:
        values = without_noise(values, self._kept["noise"])
        anomalies = self._anomalies(values)
        drawn_in = _drawn_in(anomalies, self._steps.cycle, self._moments.size, False)
        if extrapolated is not None:
            np.copyto(drawn_in, anomalies, where=extrapolated)
        far = anomalies if extrapolated is None else drawn_in
        centre, beyond, excess = quantile_table.look_up(drawn_in, far, table, self._table[1])

        width = np.zeros(centre.shape) if len(self._mass_rows) or is_named(self._choices.margin) else None
        if width is not None:
            self._place_masses(values, centre, width, beyond, excess)
        if width is not None and is_named(self._choices.margin):
            rows, distribution = self._distribution()
            described = (values if self._choices.plain else anomalies)[rows]
            described[~np.isfinite(anomalies[rows])] = np.nan
            outside, (uniform, mass) = distribution.outside(described), distribution.uniform(described)
            # A value that the fit excludes has happened all the same, so the table says how rare it is.
            by_table = distribution.excludes(uniform)
            centre[rows] = np.where(outside, np.nan, np.where(by_table, centre[rows], uniform))
            excess[rows] = np.where(by_table, excess[rows], 0.0)
            width[rows] = np.where(outside, OUTSIDE_SUPPORT, mass)

        rows, mean, spread = self._trend(TrendOf.NORMAL_SCORES)
        if len(rows):
            width = np.zeros(centre.shape) if width is None else width
            centre[rows], width[rows] = moved_intervals(centre[rows], width[rows], mean, spread)
        return Placed(centre, width, beyond != 0, excess)

    def quantile(self, p: np.ndarray, excess: np.ndarray, extrapolated: np.ndarray | bool) -> np.ndarray:
        """The response's value at each probability and excess score: the inverse of `uniform`."""
        in_body, massed = p.copy(), self._mass_rows
        rows, mean, spread = self._trend(TrendOf.NORMAL_SCORES)
        in_body[rows] = special.ndtr(mean + spread * special.ndtri(p[rows]))
        in_body[massed], in_mass = self._masses.split(in_body[massed], self._steps)

        anomalies = drawn_in = quantile_table.quantiles(in_body, excess, *self._table)
        if self._for_new_steps:
            anomalies = _drawn_in(drawn_in, self._steps.cycle, self._moments.size, True)
            np.copyto(anomalies, drawn_in, where=extrapolated)
        if is_named(self._choices.margin):
            named, distribution = self._distribution()
            anomalies[named] = described = distribution.quantile(p[named])
        rows, mean, spread = self._trend(TrendOf.ANOMALIES)
        anomalies[rows] = mean + spread * anomalies[rows]
        values = self._each_step(self._moments.mean) + self._each_step(self._moments.spread) * anomalies
        values = np.maximum(unrooted(values, self._roots, self._top), self._kept["bottom"][:, None])
        if is_named(self._choices.margin) and self._choices.plain:
            values[named] = described

        floor, ceiling = self._each_step(self._masses.floor), self._each_step(self._masses.ceiling)
        bounded = np.fmin(np.fmax(values[massed], floor), ceiling) + 0.0 * values[massed]
        values[massed] = np.where(np.isnan(in_mass), bounded, in_mass)
        return values

    def _without_marks(self, values: np.ndarray) -> np.ndarray:
        """A value such as −999 is missing, if it lies far from those that were learnt from."""
        if not (self._choices.screened and len(rows := suspect_rows(values))):
            return values
        lowest = np.fmin.reduce((self._moments.mean - _SPREADS * self._moments.spread)[rows], axis=1)
        least = np.where((self._roots[rows] > 0) | (self._kept["bottom"][rows] == 0), 0.0, lowest)
        own, values = np.where(np.isinf(values[rows]), np.nan, values[rows]), values.copy()
        values[rows] = np.where(
            is_usual(own) & far_outside(own, least[:, None], self._top[rows, None]), np.nan, own
        )
        return values

    def _anomalies(self, values: np.ndarray) -> np.ndarray:
        anomalies = self._moments.anomalies(self._rooted(values), self._steps)
        rows, mean, spread = self._trend(TrendOf.ANOMALIES)
        anomalies[rows] = (anomalies[rows] - mean) / spread
        return anomalies

    def _each_step(self, by_slot: np.ndarray) -> np.ndarray:
        return by_slot.take(self._steps.slot, axis=1)

    def _rooted(self, values: np.ndarray) -> np.ndarray:
        return rooted(values, self._roots, self._top) if self._roots.any() else values

    def _distribution(self) -> tuple[np.ndarray, Distribution]:
        """The rows that the named distribution describes, which are those without heavy ties, and it."""
        rows = np.flatnonzero(self._kept["tied"] == 0)
        return rows, Distribution(self._choices.margin, self._kept["parameters"][rows])

    def _trend(self, fitted_to: TrendOf) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows with such a trend, and its mean and spread at each step."""
        rows = np.flatnonzero(self._kept.get("trend", TrendOf.NONE) == fitted_to)
        if not len(rows):
            return rows, np.empty((0, 1)), np.empty((0, 1))
        trend = Trend(*(self._kept[name][rows].astype(float) for name in Trend._fields)).between(self._steps)
        extended = self._choices.detrend is True
        mean, spread = trend.curves(self._steps, extended)
        if extended and self._for_new_steps:
            # A line's slope is uncertain, which counts for more the farther a step lies from the record.
            away = (self._steps.time - trend.span.mean(axis=1, keepdims=True)) / np.diff(trend.span, axis=1)
            spread *= np.sqrt(1.0 + 12.0 * away**2 / self._each_step(self._moments.size[rows]))
        return rows, mean, spread

    def _place_masses(
        self,
        values: np.ndarray,
        centre: np.ndarray,
        width: np.ndarray,
        beyond: np.ndarray,
        excess: np.ndarray,
    ) -> None:
        """Turn probabilities within the body into those of the whole, in place."""
        rows, masses = self._mass_rows, self._masses
        # Roots make 0 of any negative value, so nothing lies past such a floor.
        margin = np.where(self._roots[rows, None], np.inf, _PAST_A_MASS * self._moments.spread[rows])
        own = values[rows]
        lenient = masses._replace(
            floor=masses.floor + STORAGE_ERROR * np.abs(masses.floor),
            ceiling=masses.ceiling - STORAGE_ERROR * np.abs(masses.ceiling),
        )
        centre[rows], width[rows] = lenient.uniform(own, centre[rows], self._steps)
        ends = masses.floor - margin, masses.ceiling + np.minimum(margin, 0.01 * np.abs(masses.ceiling))
        _mark_records(own, rows, self._steps.slot, *ends, masses.total, centre, width, beyond, excess)


@kernel
def _drawn_in(anomalies: np.ndarray, cycle: np.ndarray, size: np.ndarray, inverse: bool) -> np.ndarray:
    """The anomaly that a new value would have had as one more member of a season of `size` values.

    Those of the steps learnt from are smaller than a new step's, as each has pulled the mean and the spread
    towards itself. Far out this would level off and hide a record's size, so there it goes on straight.
    """
    found, share = np.empty(anomalies.shape), np.empty(anomalies.shape[1])
    for row in range(len(anomalies)):
        for step in range(len(cycle)):
            share[step] = 1.0 / size[row, uint64(cycle[step])]
        for start in range(len(cycle), len(share), max(len(cycle), 1)):
            for phase in range(uint64(min(len(cycle), len(share) - start))):
                share[uint64(start) + phase] = share[phase]
        for step in range(0 if inverse else anomalies.shape[1]):
            z = anomalies[row, step]
            near = minimum(maximum(z, -_DRAWN_IN), _DRAWN_IN)
            found[row, step] = near / np.sqrt(1.0 + share[step] * (1.0 + near * near)) + (z - near)
        for step in range(anomalies.shape[1] if inverse else 0):
            z, edge = anomalies[row, step], _DRAWN_IN / np.sqrt(1.0 + share[step] * (1.0 + _DRAWN_IN**2))
            near = minimum(maximum(z, -edge), edge)
            found[row, step] = near * np.sqrt((1.0 + share[step]) / (1.0 - share[step] * near**2)) + (
                z - near
            )
    return found


@kernel
def _mark_records(
    values: np.ndarray,
    rows: np.ndarray,
    slot: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
    total: np.ndarray,
    centre: np.ndarray,
    width: np.ndarray,
    beyond: np.ndarray,
    excess: np.ndarray,
) -> None:
    """On a side with a mass, only a value well past it lies beyond the range, and that is a single point."""
    for k, row in enumerate(rows):
        for step in range(values.shape[1]):
            value, here = values[k, step], uint64(slot[step])
            side = np.int8(value > most[k, here]) - np.int8(value < least[k, here])
            if side and np.isfinite(value):
                half = 0.5 / (total[k, here] + 1.0)
                centre[row, step], width[row, step] = 0.5 + side * (0.5 - half), 0.0
                beyond[row, step], excess[row, step] = side, 0.0
            elif width[row, step] or np.isfinite(where(beyond[row, step] > 0, most[k, here], least[k, here])):
                beyond[row, step], excess[row, step] = 0, 0.0

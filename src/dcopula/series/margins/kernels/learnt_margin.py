"""A margin as the distribution of the steps that it was learnt from, so that it agrees with their counts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from dcopula.families.evaluation import EDGE
from dcopula.series.margins.kernels import quantile_table
from dcopula.series.margins.kernels.distributions import RANKS, by_l_moments, is_named
from dcopula.series.margins.kernels.margin import STORAGE_ERROR, Choices, Margin, TrendOf
from dcopula.series.margins.kernels.square_roots import unrooted
from dcopula.series.margins.kernels.timing import Placement

# A density is the mean over so many spreads on either side, as the table is too rough for its own slope.
_BANDWIDTH = 0.15
# A threshold within so many steps of a rounded value is that value.
_SAME_VALUE = 0.01


class AtValue(NamedTuple):
    """What is known of a variable that has one exact value."""

    #: The middle and the width of its interval of probability, which is a point unless it is in a mass.
    centre: np.ndarray
    width: np.ndarray
    #: How likely that value is at each step: the mass, or else the density.
    weight: np.ndarray


class LearntMargin(Margin):
    """All arguments and results have a row for each cell and a column for each step of the placement."""

    _for_new_steps = False

    def __init__(self, kept: Mapping[str, np.ndarray], choices: Choices, placement: Placement) -> None:
        super().__init__({**kept, "table": kept.get("unrounded_table", kept["table"])}, choices, placement)
        self._least = kept.get("least", kept["bottom"])[:, None]
        self._bottom = kept["bottom"][:, None]
        self._resolution = kept.get("resolution", np.zeros(len(self._top)))[:, None]
        if is_named(choices.margin):  # it is taken at its word
            described = kept["tied"][:, None] == 0
            self._resolution = np.where(described, 0.0, self._resolution)
            self._bottom = np.where(described & choices.plain, -np.inf, self._bottom)

    def up_to(self, values: np.ndarray, inclusive: bool = True, rounded: bool = True) -> np.ndarray:
        """The probability of these values or less, or if not `inclusive` of less.

        Unless `rounded`, a series that was rounded counts as what it was before.
        """
        cut = np.array(values, np.float64, order="C")
        step = self._resolution if rounded else np.zeros_like(self._resolution)
        if len(rows := np.flatnonzero(step)):
            steps = (cut[rows] - self._least[rows]) / step[rows] + (1 if inclusive else -1) * _SAME_VALUE
            cut[rows] = self._least[rows] + (np.floor(steps) + 0.5) * step[rows]

        p = self._within_body(cut, inclusive)
        if (cut <= self._bottom).any():
            reached = inclusive & (self._least <= self._bottom)
            p *= (cut > self._bottom) | (reached & (cut == self._bottom))
        if len(rows := self._mass_rows):
            p[rows] = self._with_masses(p[rows], cut[rows], step[rows], inclusive)
        return self._without_trend(p)

    def body(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The probabilities between the mass at the low end and that at the high end, if any row has one."""
        if not len(rows := self._mass_rows):
            return None
        _, below, _, above = self._masses_by_step
        low, high = (np.full((len(self._top), len(self._steps.slot)), end) for end in (0.0, 1.0))
        low[rows], high[rows] = below, 1.0 - above
        return self._without_trend(low), self._without_trend(high)

    def up_to_quantile(self, quantile: float, inclusive: bool = True) -> np.ndarray:
        """`up_to` each step's own quantile. That is the quantile itself, unless it falls into a mass."""
        p = np.full((len(self._top), len(self._steps.slot)), quantile)
        if body := self.body():
            rows = self._mass_rows
            low, high = (end[rows] for end in body)
            from_ceiling = np.where(quantile > high, 1.0 if inclusive else high, quantile)
            p[rows] = np.where(quantile <= low, low * inclusive, from_ceiling) + 0.0 * low
        return p if self._is_constant is None else np.where(self._is_constant, float(inclusive), p)

    def at_value(self, values: np.ndarray) -> AtValue:
        low, high = (self.up_to(values, inclusive, rounded=False) for inclusive in (False, True))
        if self._resolution.any():  # a value that a rounded series can have stands for its interval
            below, up_to = self.up_to(values, False), self.up_to(values, True)
            low, high = np.where(up_to > below, below, low), np.where(up_to > below, up_to, high)
        centre, width = 0.5 * (low + high), high - low
        # A value that some step has as a mass is infinitely likelier there than at any other.
        density = self._density(values) * ((centre > 0.0) & (centre < 1.0))
        return AtValue(centre, width, np.where((width > 0).any(axis=1, keepdims=True), width, density))

    def smooth_values(self, p: np.ndarray) -> np.ndarray:
        """The value at each probability, before any rounding."""
        values = self.quantile(p, np.zeros(p.shape), False)
        if ends := self._excluded_ends:
            ranked = LearntMargin(self._kept, replace(self._choices, margin=RANKS), self._steps)
            by_table = ranked.quantile(p, np.zeros(p.shape), False)
            values = np.where(p < ends[0], np.minimum(values, by_table), values)
            values = np.where(p > ends[1], np.maximum(values, by_table), values)
        if self._is_constant is not None:
            values = np.where(self._is_constant, self._each_step(self._moments.mean) + 0.0 * p, values)
        return values

    def values_at(self, p: np.ndarray) -> np.ndarray:
        """The value at each probability, as the series would have it: the inverse of `up_to`."""
        values = self.smooth_values(p)
        if len(rows := np.flatnonzero(self._resolution)):
            least, step = self._least[rows], self._resolution[rows]
            values[rows] = least + np.rint((values[rows] - least) / step) * step
        # The table serves all seasons, so in some it reaches past the end of the range. Those values go just
        # inside it, as on the end they would add to its mass, or make one.
        if (past := (values <= self._bottom) & (self._least > self._bottom)).any():
            inside = np.where(self._resolution > 0, self._least, self._least * (0.5 + 0.5 * p))
            values[past] = inside[past]
        if len(rows := self._mass_rows):
            floor, below, ceiling, above = self._masses_by_step
            own, level, step = values[rows], self._with_trend(p)[rows], self._resolution[rows]
            size = np.fmax(np.abs(self._top[rows, None]), np.abs(floor))
            noise = self._kept["noise"][rows, None]
            inset = np.where(step > 0, step, (noise + STORAGE_ERROR * size) * (2.0 + level))
            own = np.where(own <= floor + noise + 0.5 * step, floor + inset, own)
            own = np.where(own >= ceiling - 0.5 * step, ceiling - inset, own)
            own = np.where(level <= below, floor, np.where(level > 1.0 - above, ceiling, own))
            values[rows] = own + 0.0 * below
        return values

    @cached_property
    def _masses_by_step(self) -> tuple[np.ndarray, ...]:
        """The floor, its share, the ceiling and its share. The shares are NaN in a season without values."""
        floor, below, ceiling, above, total = self._masses
        known = np.where(total > 0, 1.0, np.nan)
        below, above = known * below * np.isfinite(floor), known * above * np.isfinite(ceiling)
        return tuple(map(self._each_step, (floor, below, ceiling, above)))

    @cached_property
    def _is_constant(self) -> np.ndarray | None:
        """The steps whose season always has one value, as sunshine has in a polar night; None if none has."""
        constant = np.isnan(self._moments.spread) & np.isfinite(self._moments.mean)
        return self._each_step(constant) if constant.any() else None

    @cached_property
    def _excluded_ends(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The probabilities of the least and the greatest value, where a fit by L-moments excludes them.

        Those have happened all the same, so beyond them the tail is no lighter than the table's. Other rows
        have 0 and 1.
        """
        if not by_l_moments(self._choices.margin):
            return None
        (table, size), (rows, distribution) = self._table, self._distribution()
        ends = np.column_stack([self._least, self._top]) if self._choices.plain else table[:, [0, -1]]
        tails = np.zeros(ends.shape)
        excluded = distribution.excludes(distribution.uniform(ends[rows])[0]) & np.isfinite(ends[rows])
        tails[rows] = excluded / (size[rows, None] + 1.0)
        return (tails[:, :1], 1.0 - tails[:, 1:]) if tails.any() else None

    def _within_body(self, cut: np.ndarray, inclusive: bool) -> np.ndarray:
        anomalies = self._anomalies(cut)
        p, _, excess = quantile_table.look_up(anomalies, anomalies, *self._table)
        # So far out, a copula's formulas have no digits left.
        p = np.where(excess != 0, excess > 0, p) + 0.0 * anomalies
        if is_named(self._choices.margin):
            rows, distribution = self._distribution()
            described = (cut if self._choices.plain else anomalies)[rows]
            centre, width = distribution.uniform(described)
            level = centre + (0.5 if inclusive else -0.5) * width
            level = np.where((level <= EDGE) | (level >= 1.0 - EDGE), np.rint(level), level)
            median = distribution.quantile(np.full((len(rows), 1), 0.5))
            if ends := self._excluded_ends:
                low, high = (end[rows] for end in ends)
                level = np.clip(level, np.minimum(p[rows], low), np.maximum(p[rows], high))
            p[rows] = np.where(distribution.outside(described), described > median, level) + 0.0 * median
        if self._is_constant is not None:
            mean = self._each_step(self._moments.mean)
            passed = np.where(np.abs(cut - mean) <= STORAGE_ERROR * np.abs(mean), inclusive, cut > mean)
            p = np.where(self._is_constant, passed + 0.0 * cut, p)
        return p

    def _with_masses(
        self, body: np.ndarray, cut: np.ndarray, step: np.ndarray, inclusive: bool
    ) -> np.ndarray:
        """In a rounded series, a `cut` lies halfway between two values, so it is never on a mass."""
        floor, below, ceiling, above = self._masses_by_step
        p = below + np.maximum(1.0 - below - above, 0.0) * body
        slack = self._kept["noise"][self._mass_rows, None] + 0.75 * step
        for value, before, after, side in ((floor, 0.0, below, -1.0), (ceiling, 1.0 - above, 1.0, 1.0)):
            if np.isfinite(value).any():
                near = np.abs(cut - value) <= slack + STORAGE_ERROR * np.abs(value)
                passed = np.where(near & (step == 0), inclusive, cut > value)
                p = np.where(near | (side * (cut - value) > 0), np.where(passed, after, before), p)
        return p + 0.0 * below

    def _without_trend(self, p: np.ndarray) -> np.ndarray:
        """From probabilities over the whole record to those at each step's date, in place."""
        rows, mean, spread = self._trend_of_scores
        p[rows] = special.ndtr((special.ndtri(p[rows]) - mean) / spread)
        return p

    def _with_trend(self, p: np.ndarray) -> np.ndarray:
        """The inverse of that, as a copy."""
        (rows, mean, spread), pooled = self._trend_of_scores, p.copy()
        pooled[rows] = special.ndtr(mean + spread * special.ndtri(p[rows]))
        return pooled

    @cached_property
    def _trend_of_scores(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._trend(TrendOf.NORMAL_SCORES)

    def _density(self, values: np.ndarray) -> np.ndarray:
        reach = _BANDWIDTH * np.nan_to_num(self._each_step(self._moments.spread))
        rows, _, spread = self._trend(TrendOf.ANOMALIES)
        reach[rows] *= spread
        middle = self._rooted(np.array(values, np.float64, order="C"))
        low, high = (unrooted(middle + side * reach, self._roots, self._top) for side in (-1, 1))
        if len(rows := self._mass_rows):
            floor, _, ceiling, _ = self._masses_by_step
            low[rows], high[rows] = np.fmax(low[rows], floor), np.fmin(high[rows], ceiling)
        between = self.up_to(high, False, rounded=False) - self.up_to(low, True, rounded=False)
        return np.divide(np.maximum(between, 0.0), high - low, 0.0 * between, where=high > low)

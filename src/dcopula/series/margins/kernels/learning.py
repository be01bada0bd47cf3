"""Learns the margins of a batch of series, and gives the steps that it learns from their exact ranks."""

from collections.abc import Sequence
from enum import IntFlag
from functools import cached_property

import numpy as np

from dcopula._numerics.batches import rows_of
from dcopula._numerics.compiling import kernel
from dcopula._numerics.elementary import where
from dcopula._numerics.ranks import Ranking, drop_unpaired, rank_rows
from dcopula._numerics.usual_marks import undeclared_marks
from dcopula.series.kernels.pairs import (
    CONSTANT_SEASON,
    OUTSIDE_SUPPORT,
    UNDECLARED_MISSING,
    Known,
    drop_unshared,
)
from dcopula.series.kernels.serial import memory_of
from dcopula.series.margins.kernels import quantile_table, ties, trends
from dcopula.series.margins.kernels.distributions import (
    AUTO,
    Distribution,
    by_l_moments,
    is_discrete,
    is_named,
)
from dcopula.series.margins.kernels.margin import ALWAYS, OF_DISTRIBUTION, OF_TREND, Choices, TrendOf
from dcopula.series.margins.kernels.masses import Masses, bottom_of, noise_level, without_noise
from dcopula.series.margins.kernels.seasonal_moments import BORROWED, Moments
from dcopula.series.margins.kernels.square_roots import take_roots
from dcopula.series.margins.kernels.timing import Seasons
from dcopula.series.margins.kernels.trends import Trend

#: Two values standardise to ±1 whatever they are, so a season with fewer than this gives no pairs.
FEWEST_IN_SEASON = 3

# In a season of so few steps, different values can have anomalies that are equal but for rounding.
_SHORT_SEASON = 8
# Where masses hold more than this share of a series, a trend has to move their shares too.
_WEIGHTY = 0.05


class Correction(IntFlag):
    """What was done to a series."""

    TREND = 1
    ROOTS = 2
    MASS = 4
    COARSE_TIES = 8


def learn(
    series: Sequence[np.ndarray], seasons: Seasons, choices: Sequence[Choices]
) -> tuple[list[Known], list[Ranking], list["Learner"]]:
    """The probabilities of the series, which it may overwrite; their rankings; and what was learnt of each.

    Each series is standardised on its own steps, and made uniform on those that all have.
    """
    learners = [Learner(values, seasons, own) for values, own in zip(series, choices, strict=True)]
    x, *others = learners
    lost, with_values = np.sum([_lost_steps(x.values, x.anomalies, y.values, y.anomalies) for y in others], 0)
    for learner in learners if with_values else ():
        learner.mark_constant(np.all([np.isfinite(each.values) for each in learners], axis=0))
    if lost:
        drop_unshared([each.anomalies for each in learners])
        for learner in learners:
            drop_unpaired(learner.anomalies, learner.values)

    uniform, rankings, changed = zip(*(learner.make_uniform() for learner in learners), strict=True)
    if np.any(changed):
        unequal = np.ptp([np.isfinite(each).sum(axis=1) for each in uniform], axis=0) > 0
        drop_unshared(uniform)
        for own, ranking, rows in zip(uniform, rankings, changed, strict=True):
            _rank_again(ranking, own, rows | unequal)
    marked = np.any([learner.marked for learner in learners], axis=0)
    for learner in learners if marked.any() else ():
        learner.width[marked] = UNDECLARED_MISSING
    points = all(learner.widths is None for learner in learners)
    known = [
        Known.point(own) if points else Known(own, each.width)
        for own, each in zip(uniform, learners, strict=True)
    ]
    return known, list(rankings), learners


class Learner:
    """One series of a batch, on its way from values to probabilities.

    Making it finds the masses and the `anomalies`, from the series' own steps.
    """

    def __init__(self, values: np.ndarray, seasons: Seasons, choices: Choices) -> None:
        self.values, self._seasons, self._choices = values, seasons, choices
        #: The widths of tied intervals, which most batches never need.
        self.widths: np.ndarray | None = None
        rows, survey = len(values), ties.Survey.of(values, seasons)
        #: The rows that hold an undeclared mark of missing values. Nothing is learnt from them.
        self.marked = ~np.isnan(undeclared_marks(values, np.array(survey[:2]))) & choices.screened
        if self.marked.any():
            values[self.marked] = np.nan
            survey = ties.Survey.of(values, seasons)
        self._survey = survey
        self._noise = noise_level(values, survey) if choices.margin == AUTO else np.zeros(rows)
        self._has_mass, self._coarse = np.zeros(rows, bool), np.zeros(rows, bool)
        #: The rows whose probabilities come from masses or tied ranks, once `make_uniform` has found them.
        self._tied = np.zeros(rows, bool)
        self._body = self._set_masses_aside(survey)

        self._moments = Moments.of(self._body, seasons, self._has_mass, level=choices.margin == AUTO)
        self._fewest = 0 if choices.plain else FEWEST_IN_SEASON + (choices.detrend is True)
        self._moments.mean[(self._moments.size < self._fewest) & ~self._has_mass[:, None]] = np.nan
        self.anomalies = self._moments.anomalies(self._body, seasons)
        self._find_coarse_ties(survey)
        self._roots = np.zeros(rows, np.int8)
        if choices.margin == AUTO and (allowed := (survey.least >= 0) | (self._noise > 0)).any():
            self._roots = take_roots(
                self._body, allowed, self._has_mass, seasons, self._moments, self.anomalies
            )

        self._trend_of, self._trends = np.zeros(rows, np.int8), list[tuple[np.ndarray, Trend]]()
        self._trend_in_scores = self._coarse | self._has_mass
        if choices.detrend:
            self._take_out_trends()
        if seasons.shortest <= _SHORT_SEASON and not seasons.single:
            self.anomalies.round(10, out=self.anomalies)
        self._hold_places_of_masses()

    @property
    def width(self) -> np.ndarray:
        self.widths = np.zeros(self.values.shape) if self.widths is None else self.widths
        return self.widths

    def mark_constant(self, paired: np.ndarray) -> None:
        """Among the `paired` steps, mark those that have no anomaly because their season is constant."""
        size = self._moments.size.copy()
        size[self._has_mass] = self._masses.total
        lost = paired & np.isnan(self.anomalies) & (size >= self._fewest).take(self._seasons.slot, axis=1)
        if lost.any():
            self.width[lost] = CONSTANT_SEASON

    def make_uniform(self) -> tuple[np.ndarray, Ranking, np.ndarray]:
        """The probabilities; the ranking of the body; and the rows whose probabilities are not just its."""
        seasons, massed = self._seasons, self._has_mass
        if massed.any():
            self.anomalies[massed] += 0.0 * self._body[massed]
        self._ranking = rank_rows(self._in_exact_order() if seasons.single else self.anomalies)
        uniform = self._ranking.uniform()

        # In a single season ranks are exact, so there they serve every heavy tie.
        by_ranks = self._coarse
        if seasons.single and not is_discrete(self._choices.margin):
            by_ranks = massed | ties.have_heavy_tie(self._ranking) | (by_ranks & bool(self._choices.detrend))
        changed = self._tied = by_ranks | massed
        if len(rows := np.flatnonzero(massed & ~by_ranks)):
            masses = self._masses.rows(~by_ranks[massed])
            self._put(
                uniform, rows, *masses.uniform(rows_of(self.values, rows), rows_of(uniform, rows), seasons)
            )
        if len(rows := np.flatnonzero(by_ranks)):
            self._put(uniform, rows, *ties.rank_in_seasons(self.values[rows], seasons))
        if self._choices.detrend and self._trend_in_scores.any():
            self._take_trends_out_of_scores(uniform)
        if is_named(self._choices.margin) and not by_l_moments(self._choices.margin):
            self._describe_by_distribution(uniform)
            changed = np.ones(len(uniform), bool)
        # The caller ranks the changed rows again, and the table still needs their bodies' ranking.
        return uniform, Ranking(*map(np.copy, self._ranking)) if changed.any() else self._ranking, changed

    def corrections(self) -> np.ndarray:
        """Each row's `Correction`s."""
        done = (self._trend_of > 0, self._roots > 0, self._has_mass, self._coarse & self._tied)
        return np.sum([int(flag) * rows for flag, rows in zip(Correction, done, strict=True)], axis=0)

    def kept(self, knots: np.ndarray) -> dict[str, np.ndarray]:
        """The variables of the margin, at the slots `knots`, as a model holds them."""
        rows, seasons, named = len(self.values), self._seasons, is_named(self._choices.margin)
        size = self._moments.size + BORROWED * self._has_mass[:, None]
        if seasons.single or seasons.windows.shape[1] > 1:  # only then are a season's steps neighbours
            size = size / memory_of(self.anomalies)[:, None]
        moments = self._moments._replace(size=np.maximum(size, 1.0))
        masses = Masses(*(np.full((rows, len(knots)), blank) for blank in (np.nan, 0.0, np.nan, 0.0, 0.0)))
        for whole, part in zip(masses, self._masses, strict=True):
            whole[self._has_mass] = part[:, knots]
        trend = Trend.none(rows, len(knots))
        for own, fitted in self._trends:
            fitted = fitted._replace(
                polynomial=fitted.polynomial[..., knots], scatter=fitted.scatter[:, knots]
            )
            if self._choices.detrend == AUTO:
                fitted = fitted.held_within(trends.spans(rows_of(self.values, own), seasons.time))
            trend.put(own, fitted)
        found = {name: part[:, knots] for name, part in moments._asdict().items()} | {
            **masses._asdict(),
            **trend._asdict(),
            "noise": self._noise,
            "bottom": bottom_of(self._survey),
            "top": self._survey.most,
            "roots": self._roots,
            "trend": self._trend_of,
            "table": quantile_table.tabulate(self.anomalies, self._ranking),
            "table_size": self._ranking.count,
            # A fit by L-moments judges no step that it is made from, so rounded values do it no harm.
            "tied": self._has_mass if by_l_moments(self._choices.margin) else self._tied,
            "parameters": self._distribution.parameters if named else np.full((rows, 3), np.nan),
        }
        return {
            name: found[name].astype(kind) for name, kind in (ALWAYS | OF_TREND | OF_DISTRIBUTION).items()
        }

    def _set_masses_aside(self, survey: ties.Survey) -> np.ndarray:
        """Find the masses, and give the body. A quick survey spares nearly all other rows the search."""
        own_floors = self._seasons.windows.shape[1] == 1 and not self._seasons.single
        suspect = (
            (survey.at_an_end >= ties.FEWEST_TIED) | (self._noise > 0) | (survey.repeats > 1) & own_floors
        )
        rows = np.flatnonzero(suspect & (not is_discrete(self._choices.margin)))
        if not len(rows):
            self._noise[:], self._masses = 0.0, Masses(*np.empty((5, 0, len(self._seasons.windows))))
            return self.values
        cleaned = without_noise(rows_of(self.values, rows), self._noise[rows])
        masses = Masses.of(cleaned, self._seasons)
        present = masses.present()
        rows, cleaned, self._masses = (
            rows[present],
            rows_of(cleaned, np.flatnonzero(present)),
            masses.rows(present),
        )
        self._has_mass[rows] = True
        self._noise *= self._has_mass
        if not len(rows):
            return self.values
        self.values[rows], body = cleaned, self.values.copy()
        body[rows] = self._masses.body(cleaned, self._seasons)
        return body

    def _find_coarse_ties(self, survey: ties.Survey) -> None:
        """Neither the masses nor constant seasons count towards them."""
        rows = np.flatnonzero(ties.are_coarse(survey.repeats, survey.compared))
        if len(rows) and not is_discrete(self._choices.margin):
            rest = ties.Survey.of(self._body[rows] + 0.0 * self.anomalies[rows], self._seasons)
            self._coarse[rows] = ties.are_coarse(rest.repeats, survey.compared[rows])

    def _hold_places_of_masses(self) -> None:
        """Give the steps in a mass an anomaly for now, unless their season is too short."""
        if len(rows := np.flatnonzero(self._has_mass)):
            usable = self._masses.total >= self._fewest
            _hold_places(self.anomalies, self.values, self._body, rows, usable, self._seasons.slot)

    def _in_exact_order(self) -> np.ndarray:
        """The values themselves where they have the anomalies' order, which rounding could only blur."""
        steady = np.isfinite(self.anomalies) & (self._trend_of == TrendOf.NONE)[:, None]
        return np.where(steady, self.values, self.anomalies)

    def _take_out_trends(self) -> None:
        if self._choices.detrend is True:
            rows = np.flatnonzero(~self._trend_in_scores)
            trend, self.anomalies[rows] = trends.lines(self.anomalies[rows], self._seasons)
        else:
            masses, weighty = self._masses, np.zeros(len(self.values), bool)
            in_masses = (masses.total * (masses.floor_share + masses.ceiling_share)).sum(axis=1)
            weighty[self._has_mass] = in_masses > _WEIGHTY * masses.total.sum(axis=1)
            self._trend_in_scores = self._coarse | weighty
            rows, trend = trends.slow_changes(
                self.anomalies, self._seasons, self._has_mass, ~self._trend_in_scores
            )
        self._trend_of[rows] = TrendOf.ANOMALIES
        self._trends.append((rows, trend))

    def _take_trends_out_of_scores(self, uniform: np.ndarray) -> None:
        rows = np.flatnonzero(self._trend_in_scores)
        found, trend = trends.of_intervals(
            rows_of(uniform, rows), rows_of(self.width, rows), self._seasons, self._choices.detrend is True
        )
        if not len(rows := rows[found]):
            return
        self._put(
            uniform,
            rows,
            *trends.moved_intervals(uniform[rows], self.width[rows], *trend.curves(self._seasons)),
        )
        self._trend_of[rows] = TrendOf.NORMAL_SCORES
        self._trends.append((rows, trend))

    @property
    def _described(self) -> np.ndarray:
        """What a named distribution is the distribution of."""
        return self.values if self._choices.plain else self.anomalies

    @cached_property
    def _distribution(self) -> Distribution:
        return Distribution.fitted(self._choices.margin, self._described)

    def _describe_by_distribution(self, uniform: np.ndarray) -> None:
        """No continuous margin describes a value that keeps coming back, so tied rows stay as they are."""
        described, distribution = self._described, self._distribution
        rows, outside = ~self._tied, distribution.outside(described)
        self._put(uniform, rows, *(part[rows] for part in distribution.uniform(described)))
        uniform[outside.any(axis=1)], self.width[outside] = np.nan, OUTSIDE_SUPPORT

    def _put(self, uniform: np.ndarray, rows: np.ndarray, centre: np.ndarray, width: np.ndarray) -> None:
        """Steps without a probability keep the mark in their width."""
        uniform[rows], self.width[rows] = centre, np.where(np.isnan(centre), self.width[rows], width)


def _rank_again(ranking: Ranking, uniform: np.ndarray, rows: np.ndarray) -> None:
    if rows.any():
        ranking.put(rows, rank_rows(uniform[rows]))


@kernel
def _lost_steps(x: np.ndarray, x_score: np.ndarray, y: np.ndarray, y_score: np.ndarray) -> tuple[int, int]:
    """How many steps lack a score, and how many of those have both values."""
    lost = with_values = 0
    for row in range(len(x)):
        before = lost
        for step in range(x.shape[1]):
            lost += not (np.isfinite(x_score[row, step]) & np.isfinite(y_score[row, step]))
        for step in range(x.shape[1] if lost > before else 0):
            scored = np.isfinite(x_score[row, step]) & np.isfinite(y_score[row, step])
            with_values += (not scored) & np.isfinite(x[row, step]) & np.isfinite(y[row, step])
    return lost, with_values


@kernel
def _hold_places(
    anomalies: np.ndarray,
    values: np.ndarray,
    body: np.ndarray,
    rows: np.ndarray,
    usable: np.ndarray,
    slot: np.ndarray,
) -> None:
    for k, row in enumerate(rows):
        for step in range(len(slot)):
            held = where(np.isnan(body[row, step]), 0.0 * values[row, step], anomalies[row, step])
            anomalies[row, step] = where(usable[k, np.uint64(slot[step])], held, np.nan)

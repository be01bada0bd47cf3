"""From two batches of series to their pseudo-observations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dcopula._numerics.compiling import kernel
from dcopula._numerics.ranks import drop_unpaired, rank_pairs, rank_rows
from dcopula.series.kernels.pairs import CONSTANT_SEASON, OUTSIDE_SUPPORT, Pairs, Ranked
from dcopula.series.margins.kernels import ties, trends
from dcopula.series.margins.kernels.distributions import RANKS, Distribution, is_discrete
from dcopula.series.margins.kernels.seasonal_moments import Seasons, standardize

#: Two values standardise to ±1 whatever they are, so a season with fewer than this gives no pairs.
FEWEST_IN_SEASON = 3
# A longer season of only two values is heavily tied.
_LONGEST_TWO_VALUED = 8


class Baseline(NamedTuple):
    seasons: Seasons
    #: Its steps among the series', or None if it comes as series of its own.
    steps: np.ndarray | None


@dataclass(frozen=True)
class Preparation:
    """How series become anomalies, and those pairs."""

    seasons: Seasons
    detrend: bool = False
    baseline: Baseline | None = None
    margins: tuple[Any, Any] = (RANKS, RANKS)

    def references(self, series: Sequence[np.ndarray], own: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        """The baseline's batch for each of `series`, which are their own if there is none."""
        if self.baseline is None:
            return series
        return (
            own
            if self.baseline.steps is None
            else [values.take(self.baseline.steps, axis=1) for values in series]
        )

    @property
    def reference_seasons(self) -> Seasons:
        return self.baseline.seasons if self.baseline else self.seasons


def anomalies(
    values: np.ndarray, reference: np.ndarray, preparation: Preparation, fewest: int = 0
) -> np.ndarray:
    """By the reference's seasons. They are infinite in a season where it has under `fewest` values."""
    theirs = preparation.reference_seasons
    ours = theirs if values is reference else preparation.seasons
    found = standardize(values, ours, reference, theirs, fewest)
    if not preparation.detrend:
        return found
    fitted = found if values is reference else standardize(reference, theirs, reference, theirs, fewest)
    return trends.detrend(found, ours, fitted, theirs)


@dataclass
class _Side:
    """One series of a pair, on its way to being uniform."""

    values: np.ndarray
    score: np.ndarray
    #: Most batches never need any.
    widths: np.ndarray | None = None

    @property
    def width(self) -> np.ndarray:
        self.widths = np.zeros(self.score.shape) if self.widths is None else self.widths
        return self.widths


def pseudo_observations(series: Sequence[np.ndarray], preparation: Preparation) -> tuple[Ranked, Pairs]:
    """The pairs of the baseline, to fit, and those of every step; the same if there is no baseline.

    `series` is x and y, then the baseline's x and y if it has its own. Each is standardised on its own
    steps, and made uniform on those that both have.
    """
    x, y, *own = series
    references = preparation.references((x, y), own)
    # Every step's anomalies come first, as making the baseline's drops its unpaired values.
    others: list[Any] = _sides((x, y), references, preparation) if preparation.baseline else [None, None]
    sides = _sides(references, references, preparation)

    # The rows whose scores become uniform here, and so need no ranks.
    uniform_rows = [
        _make_uniform(*each, preparation) for each in zip(sides, others, preparation.margins, strict=True)
    ]
    rankings = rank_pairs(sides[0].score, sides[1].score)
    uniforms = [ranking.uniform() for ranking in rankings]
    for uniform, side, rows in zip(uniforms, sides, uniform_rows, strict=True):
        uniform[rows] = side.score[rows]
    ranked = Ranked(_pairs(uniforms, sides), *rankings)
    if preparation.baseline is None:
        return ranked, ranked.pairs

    ours, theirs = preparation.seasons.as_one, preparation.reference_seasons.as_one
    for k, (side, other, rows) in enumerate(zip(sides, others, uniform_rows, strict=True)):
        uniforms[k], _ = ties.rank_among(
            other.score, rank_rows(other.score), ours, side.score, rankings[k], theirs
        )
        uniforms[k][rows] = other.score[rows]
    drop_unpaired(*uniforms)
    return ranked, _pairs(uniforms, others)


def _pairs(uniforms: Sequence[np.ndarray], sides: Sequence[_Side]) -> Pairs:
    if all(side.widths is None for side in sides):
        return Pairs.points(*uniforms)
    return Pairs(uniforms[0], uniforms[1], sides[0].width, sides[1].width)


def _sides(
    series: Sequence[np.ndarray], references: Sequence[np.ndarray], preparation: Preparation
) -> list[Any]:
    """Both series with their anomalies. Steps that either lacks, or loses with its season, are dropped."""
    sides, one_season = [], len(preparation.seasons.windows) == 1
    for values, reference in zip(series, references, strict=True):
        score = anomalies(
            values, reference, preparation, 0 if one_season else FEWEST_IN_SEASON + preparation.detrend
        )
        if one_season and not preparation.detrend:
            # Margins then describe the values themselves, whose order rounding could only blur.
            np.copyto(score, values, where=np.isfinite(score))
        elif preparation.reference_seasons.shortest <= _LONGEST_TWO_VALUED:
            # Seasons such as (0, 0, a) and (0, 0, b) have equal anomalies, which rounding would put in order.
            score.round(10, out=score)
        sides.append(_Side(values, score))
    x, y = sides
    lost, constant = _lost_steps(x.values, x.score, y.values, y.score)
    for side in sides if constant else ():
        side.width[np.isnan(side.score) & np.isfinite(x.values) & np.isfinite(y.values)] = CONSTANT_SEASON
    if lost:
        for first, second in ((x.score, y.score), (x.score, x.values), (y.score, y.values)):
            drop_unpaired(first, second)
    return sides


def _make_uniform(side: _Side, other: _Side | None, margin: Any, preparation: Preparation) -> np.ndarray:
    if margin == RANKS:
        return _rank_heavy_ties(
            side, other, ties.suspects(side.values, preparation.reference_seasons), preparation
        )
    distribution = Distribution(margin, side.score)
    unfit = np.asarray(distribution.outside(side.score).any(axis=1))
    for each in (side,) if other is None else (side, other):
        outside = distribution.outside(each.score)
        uniform, mass = distribution.uniform(each.score)
        each.width[:] += np.where(outside, OUTSIDE_SUPPORT, mass)
        each.score[:] = np.where(outside | unfit[:, None], np.nan, uniform)
    if not is_discrete(margin):
        # No continuous margin describes a value that keeps coming back.
        rows = ties.suspects(side.values, preparation.reference_seasons)
        _rank_heavy_ties(side, other, rows[~unfit[rows]], preparation)
    return np.arange(len(unfit))


def _rank_heavy_ties(
    side: _Side, other: _Side | None, rows: np.ndarray, preparation: Preparation
) -> np.ndarray:
    """Of the suspect `rows`, rank those that are heavily tied within their seasons, and return them."""
    if not len(rows):
        return rows
    seasons, ranking = preparation.reference_seasons, rank_rows(side.values[rows])
    tied = ties.heavily_tied(ranking, seasons)
    if not tied.any():
        return rows[tied]
    rows, ranking = rows[tied], ranking if tied.all() else ranking.rows(tied)
    among = (side.values[rows], ranking, seasons)
    own = ties.rank_among(*among, *among)
    placed = [(side, own, seasons)]
    if other is not None:
        values, ours = other.values[rows], preparation.seasons
        placed.append((other, ties.rank_among(values, rank_rows(values), ours, *among), ours))
    for each, (centre, width), its_seasons in placed:
        if preparation.detrend:
            centre, width = trends.detrend_intervals(centre, width, its_seasons, (*own, seasons))
        each.score[rows] = centre
        each.width[rows] += width
    return rows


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

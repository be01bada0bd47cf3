"""From two batches of series to their pseudo-observations."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dcopula.families.numerics.compiling import inlined, kernel
from dcopula.kernels import ties
from dcopula.kernels.margins import RANKS, Distribution
from dcopula.kernels.ranks import Ranking, drop_unpaired, rank_pairs, rank_rows
from dcopula.kernels.seasons import Seasons, standardize

# The widths that mark why a step has no u and v.
CONSTANT_SEASON = 1.0  # its value says nothing of its rank
OUTSIDE_SUPPORT = np.inf  # of the margin that was asked for; then the whole row has none


class Pairs(NamedTuple):
    """Each step lies in the rectangle u ± u_width / 2, v ± v_width / 2, which is mostly a point.

    A missing step has NaN for both u and v.
    """

    u: np.ndarray
    v: np.ndarray
    u_width: np.ndarray
    v_width: np.ndarray


class Ranked(NamedTuple):
    """Pairs, with the rankings of their u and of their v."""

    pairs: Pairs
    x: Ranking
    y: Ranking

    @classmethod
    def of(cls, pairs: Pairs) -> "Ranked":
        return cls(pairs, *rank_pairs(pairs.u, pairs.v))


@dataclass(frozen=True)
class Preparation:
    """How two series become pairs."""

    seasons: Seasons
    margins: tuple[Any, Any] = (RANKS, RANKS)


def intervals(centre: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each tied interval."""
    return np.maximum(centre - 0.5 * width, 0.0), np.minimum(centre + 0.5 * width, 1.0)


#: The same for one interval in a kernel.
interval = inlined(intervals)


def pseudo_observations(x: np.ndarray, y: np.ndarray, preparation: Preparation) -> Ranked:
    """Standardise each series on its own steps, and make it uniform on those that both have."""
    seasons = preparation.seasons
    scores = [_anomalies(x, seasons), _anomalies(y, seasons)]
    widths = [np.empty(x.shape), np.empty(x.shape)]
    _mark_constant_seasons(x, y, *scores, *widths)
    drop_unpaired(x, y)

    # The rows whose scores become uniform here, and so need no ranks.
    uniform_rows = [
        _rank_heavy_ties(values, score, width, seasons)
        if margin == RANKS
        else _transform(values, score, width, margin)
        for values, score, width, margin in zip((x, y), scores, widths, preparation.margins, strict=True)
    ]
    rankings = rank_pairs(*scores)
    u, v = (ranking.uniform() for ranking in rankings)
    for uniform, score, rows in zip((u, v), scores, uniform_rows, strict=True):
        uniform[rows] = score[rows]
    return Ranked(Pairs(u, v, *widths), *rankings)


def _rank_heavy_ties(
    values: np.ndarray, score: np.ndarray, width: np.ndarray, seasons: Seasons
) -> np.ndarray:
    rows = ties.suspects(values, seasons)
    if len(rows):
        ranking = rank_rows(values[rows])
        tied = ties.heavily_tied(ranking, seasons)
        rows = rows[tied]
        score[rows], tie_width = ties.rank_within_seasons(ranking.rows(tied), seasons)
        width[rows] += tie_width
    return rows


def _transform(values: np.ndarray, score: np.ndarray, width: np.ndarray, margin: Any) -> np.ndarray:
    score[np.isnan(values)] = np.nan
    distribution = Distribution(margin, score)
    outside = distribution.outside(score)
    score[:], mass = distribution.uniform(score)
    width += np.where(outside, OUTSIDE_SUPPORT, mass)
    score[outside.any(axis=1)] = np.nan
    return np.arange(len(score))


def _anomalies(values: np.ndarray, seasons: Seasons) -> np.ndarray:
    anomalies = standardize(values, seasons)
    if len(seasons.windows) == 1:
        # One season keeps the order, and rounding could only merge values that differ.
        np.copyto(anomalies, values, where=np.isfinite(anomalies))
    return anomalies


@kernel
def _mark_constant_seasons(
    x: np.ndarray,
    y: np.ndarray,
    x_anomaly: np.ndarray,
    y_anomaly: np.ndarray,
    x_width: np.ndarray,
    y_width: np.ndarray,
) -> None:
    """Set the widths to 1 at steps that only a constant season loses, and drop those steps."""
    for row in range(len(x)):
        lost = 0
        for step in range(x.shape[1]):
            lost += np.isnan(x_anomaly[row, step]) | np.isnan(y_anomaly[row, step])
            x_width[row, step] = y_width[row, step] = 0.0
        for step in range(x.shape[1] if lost else 0):
            x_lost, y_lost = np.isnan(x_anomaly[row, step]), np.isnan(y_anomaly[row, step])
            if (x_lost | y_lost) and np.isfinite(x[row, step]) and np.isfinite(y[row, step]):
                x_width[row, step], y_width[row, step] = x_lost, y_lost
                x[row, step] = np.nan

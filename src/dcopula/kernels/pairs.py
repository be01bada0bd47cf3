"""From two batches of series to their pseudo-observations."""

from typing import NamedTuple

import numpy as np

from dcopula.kernels import ties
from dcopula.kernels.compiling import kernel
from dcopula.kernels.ranks import Ranking, drop_unpaired, rank_pairs, rank_rows
from dcopula.kernels.seasons import Seasons, standardize


class Pairs(NamedTuple):
    """Each step lies in the rectangle u ± u_width / 2, v ± v_width / 2, which is mostly a point.

    A missing step has NaN for both u and v. If it was lost to a constant season, where a value says
    nothing of its rank, that series has width 1 there.
    """

    u: np.ndarray
    v: np.ndarray
    u_width: np.ndarray
    v_width: np.ndarray


def pseudo_observations(x: np.ndarray, y: np.ndarray, seasons: Seasons) -> tuple[Pairs, Ranking, Ranking]:
    """Standardise each series on its own steps, and rank it on those that both have."""
    scores = [_anomalies(x, seasons), _anomalies(y, seasons)]
    widths = [np.empty(x.shape), np.empty(x.shape)]
    _mark_constant_seasons(x, y, *scores, *widths)
    drop_unpaired(x, y)

    tied_rows = []
    for values, score, width in zip((x, y), scores, widths, strict=True):
        rows = ties.suspects(values, seasons)
        ranking = rank_rows(values[rows])
        tied = ties.heavily_tied(ranking, seasons)
        rows = rows[tied]
        score[rows], tie_width = ties.rank_within_seasons(ranking.rows(tied), seasons)
        width[rows] += tie_width
        tied_rows.append(rows)

    rankings = rank_pairs(*scores)
    uniforms = [ranking.uniform() for ranking in rankings]
    for uniform, score, rows in zip(uniforms, scores, tied_rows, strict=True):
        uniform[rows] = score[rows]
    return Pairs(*uniforms, *widths), *rankings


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

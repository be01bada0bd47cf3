"""Finds the step that a series was rounded to, as counts are to 1 and old thermometers to half a degree.

A threshold that such a series can equal divides it halfway to the next value, which a smooth margin has to
be told.
"""

import numpy as np

from dcopula._numerics.batches import Results
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.ranks import extremes, rank_rows
from dcopula.series.margins.kernels import quantile_table
from dcopula.series.margins.kernels.learning import Learner
from dcopula.series.margins.kernels.margin import TrendOf
from dcopula.series.margins.kernels.square_roots import rooted

# A step under this share of the usual change between values moves a probability by about a hundredth.
_FINEST = 0.01
# How far from a multiple of the step a value may lie, in steps.
_TOLERANCE = 0.02
_CHANGES_TRIED = 256


def least_and_resolution(values: np.ndarray) -> Results:
    """The resolution is 0 for a row that has no step, or one that is too fine to matter."""
    return dict(zip(("least", "resolution"), _measure(values), strict=True))


def for_thresholds(learner: Learner, kept: Results, one_season: bool) -> Results:
    """The variables that a margin needs for thresholds, beside those that were `kept` of it."""
    found = least_and_resolution(learner.values)
    if one_season:
        found["unrounded_table"] = table = kept["table"].copy()
        if len(rows := np.flatnonzero((found["resolution"] > 0) & (kept["trend"] != TrendOf.ANOMALIES))):
            body = learner.values[rows] + 0.0 * learner.anomalies[rows]
            table[rows] = _unrounded_table(
                body, found["resolution"][rows], {k: v[rows] for k, v in kept.items()}
            )
    return found


def _unrounded_table(body: np.ndarray, step: np.ndarray, kept: Results) -> np.ndarray:
    """With equal values spread evenly over their step, a table is right halfway from each to the next.

    The usual one is right at their mean ranks, and between them far off for durations and their like. Seasons
    and trends spread equal values by themselves.
    """
    ordered = np.sort(body, axis=1)
    ranking = rank_rows(ordered)
    place = (np.arange(ordered.shape[1]) - ranking.below + 0.5) / np.maximum(ranking.size, 1)
    spread_out = rooted(ordered + step[:, None] * (place - 0.5), kept["roots"], kept["top"])
    anomalies = (spread_out - kept["mean"]) / kept["spread"]
    return quantile_table.tabulate(anomalies, rank_rows(anomalies))


@kernel
def _measure(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    least, resolution, changes = np.empty(len(values)), np.empty(len(values)), np.empty(_CHANGES_TRIED)
    for row in range(len(values)):
        least[row], resolution[row] = extremes(values, row)[0], 0.0
        count, smallest, total = _first_changes(values[row], changes)
        for parts in range(1, 4):  # in a short series, no change may be of a single step
            if count > 2 and smallest / parts > _FINEST * total / count:
                # The smallest change has the values' rounding error, which the sum of all averages out.
                steps = 0.0
                for k in range(count):
                    steps += np.rint(changes[k] * parts / smallest)
                if _are_multiples(values[row], least[row], total / steps):
                    resolution[row] = total / steps
                    break
    return least, resolution


@inlined
def _first_changes(series: np.ndarray, changes: np.ndarray) -> tuple[int, float, float]:
    """Fill in the sizes of the first changes that are not 0. It gives their number, least and sum."""
    count, smallest, total, previous = 0, np.inf, 0.0, np.nan
    for value in series:
        if np.isfinite(value):
            change, previous = abs(value - previous), value
            if change > 0.0:
                changes[count], smallest, total = change, min(smallest, change), total + change
                count += 1
                if count == len(changes):
                    break
    return count, smallest, total


@inlined
def _are_multiples(series: np.ndarray, origin: float, step: float) -> bool:
    for value in series:
        steps = (value - origin) / step
        if abs(steps - np.rint(steps)) > _TOLERANCE:
            return False
    return True

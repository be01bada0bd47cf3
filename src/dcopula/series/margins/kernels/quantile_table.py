"""One table of quantiles for each row's anomalies, which stands in for their ranks at other steps.

Its knots are evenly spaced in normal scores, from the least of n anomalies, at probability 1 / (n + 1), to
the greatest. Between them it is linear in probability, and beyond them in normal scores.
"""

import numpy as np
from numba import uint32, uint64

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import maximum, minimum, where
from dcopula._numerics.normal import normal_cdf, normal_quantile
from dcopula._numerics.ranks import Ranking

KNOTS = 65
#: A probability near 1 cannot tell larger normal scores apart, so what lies beyond is kept on its own.
LARGEST_SCORE = 7.5

_MIDDLE = KNOTS // 2
# A tail's slope is measured from the median to so many knots short of the end, which one value would sway.
_INSET = 8
_LEAST_SLOPE = 0.05


def tabulate(anomalies: np.ndarray, ranking: Ranking) -> np.ndarray:
    """The table of each row. Tied values stand at their mean rank."""
    return _tabulate(anomalies, *ranking)


@inlined
def _reach(n: float) -> float:
    """The normal score of the last knot."""
    return -normal_quantile(1.0 / (maximum(n, 2.0) + 1.0))


@inlined
def _fill_levels(levels: np.ndarray, reach: float) -> None:
    for k in range(KNOTS):
        levels[k] = normal_cdf(reach * (k - _MIDDLE) / _MIDDLE)


@inlined
def _tail_slopes(table: np.ndarray, row: int, reach: float) -> tuple[float, float]:
    """The anomaly per unit of normal score, below the table and above it."""
    span, median = reach * (_MIDDLE - _INSET) / _MIDDLE, table[row, _MIDDLE]
    lower, upper = median - table[row, _INSET], table[row, KNOTS - 1 - _INSET] - median
    return maximum(lower / span, _LEAST_SLOPE), maximum(upper / span, _LEAST_SLOPE)


@kernel
def _tabulate(
    anomalies: np.ndarray, count: np.ndarray, order: np.ndarray, below: np.ndarray, size: np.ndarray
) -> np.ndarray:
    table, levels, known = np.empty((len(count), KNOTS)), np.empty(KNOTS), -1
    for row in range(len(count)):
        n = count[row]
        if n != known:
            _fill_levels(levels, _reach(n))
            known = n
        for k in range(KNOTS):
            if n < 2:  # as in a desert with one wet day: all that is known is the scale
                table[row, k] = normal_quantile(levels[k])
                continue
            place = levels[k] * (n + 1) - 1.0
            own = uint64(order[row, uint64(min(max(place + 0.5, 0.0), n - 1.0))])
            start, length = np.int64(below[row, own]), np.int64(size[row, own])
            middle = start + 0.5 * (length - 1)
            other = uint64(
                order[row, uint64(min(start + length, n - 1) if place > middle else max(start - 1, 0))]
            )
            gap = below[row, other] + 0.5 * (size[row, other] - 1.0) - middle
            share = (place - middle) / gap if gap else 0.0
            table[row, k] = anomalies[row, own] + share * (anomalies[row, other] - anomalies[row, own])
    return table


@kernel
def look_up(
    anomalies: np.ndarray, far: np.ndarray, table: np.ndarray, count: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each anomaly's probability; whether it lies below the table (−1) or above (1); and its excess score.

    An anomaly beyond the table goes by its value in `far`.
    """
    rows, steps = anomalies.shape
    u, beyond, excess = np.empty((rows, steps)), np.empty((rows, steps), np.int8), np.zeros((rows, steps))
    levels, knot, known, reach = np.empty(KNOTS), np.empty(steps, np.uint32), -1.0, 0.0
    for row in range(rows):
        if count[row] != known:
            known, reach = count[row], _reach(count[row])
            _fill_levels(levels, reach)
        first, last, outside = table[row, 0], table[row, KNOTS - 1], 0
        # A binary search without branches, in step for all values so that their loads overlap.
        for step in range(steps):
            knot[step] = _MIDDLE * (table[row, _MIDDLE] <= anomalies[row, step])
        for half in (16, 8, 4, 2, 1):
            for step in range(steps):
                knot[step] += uint32(half) * (table[row, uint64(knot[step] + half)] <= anomalies[row, step])
        for step in range(steps):
            z, k = anomalies[row, step], uint64(knot[step])
            left, right = table[row, k], table[row, k + uint64(1)]
            share = (z - left) / maximum(right - left, 1e-300)
            u[row, step] = levels[k] + share * (levels[k + uint64(1)] - levels[k])
            beyond[row, step] = np.int8(z > last) - np.int8(z < first)
            outside += (z > last) | (z < first)
        if outside:
            lower, upper = _tail_slopes(table, row, reach)
            for step in range(steps):
                if beyond[row, step]:
                    z = far[row, step]
                    score = where(z > last, (z - last) / upper + reach, (z - first) / lower - reach)
                    held = minimum(maximum(score, -LARGEST_SCORE), LARGEST_SCORE)
                    u[row, step], excess[row, step] = normal_cdf(held), score - held
    return u, beyond, excess


@kernel
def quantiles(p: np.ndarray, excess: np.ndarray, table: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The anomaly at each probability and excess score: the inverse of `look_up`."""
    found, levels, scores = np.empty(p.shape), np.empty(KNOTS), np.empty(p.shape[1])
    for row in range(len(p)):
        reach = _reach(count[row])
        _fill_levels(levels, reach)
        lower, upper = _tail_slopes(table, row, reach)
        for step in range(p.shape[1]):
            scores[step] = normal_quantile(p[row, step]) + excess[row, step]
        for step in range(p.shape[1]):
            score = scores[step]
            if np.isnan(p[row, step]):
                found[row, step] = np.nan
            elif score >= reach:
                found[row, step] = table[row, KNOTS - 1] + (score - reach) * upper
            elif score <= -reach:
                found[row, step] = table[row, 0] + (score + reach) * lower
            else:
                k = min(int((score / reach + 1.0) * _MIDDLE), KNOTS - 2)
                share = (p[row, step] - levels[k]) / (levels[k + 1] - levels[k])
                found[row, step] = table[row, k] + share * (table[row, k + 1] - table[row, k])
    return found

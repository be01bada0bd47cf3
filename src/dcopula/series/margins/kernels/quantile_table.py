"""One table of quantiles for each row's anomalies, which stands in for their ranks at other steps.

Its knots are evenly spaced in normal scores, from the least of n anomalies, at probability 1 / (n + 1), to
the greatest. Between them it is linear in probability, and beyond them in normal scores.
"""

import numpy as np
from numba import uint64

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
    return _tabulate(anomalies, ranking.count, ranking.order, ranking.below, ranking.size)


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


@inlined
def _find_knots(anomalies: np.ndarray, table: np.ndarray, single: np.ndarray, knot: np.ndarray) -> None:
    """The knot below each anomaly. Counting them in single precision is vectorised, as a search is not."""
    for step in range(len(anomalies)):
        single[step], knot[step] = anomalies[step], 0.0
    for start in range(1, KNOTS - 1, 7):
        a, b, c = np.float32(table[start]), np.float32(table[start + 1]), np.float32(table[start + 2])
        d, e = np.float32(table[start + 3]), np.float32(table[start + 4])
        f, g = np.float32(table[start + 5]), np.float32(table[start + 6])
        for step in range(len(anomalies)):
            z = single[step]
            passed = np.float32(a <= z) + np.float32(b <= z) + (np.float32(c <= z) + np.float32(d <= z))
            knot[step] += passed + (np.float32(e <= z) + np.float32(f <= z) + np.float32(g <= z))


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
    levels, known, reach = np.empty(KNOTS), -1.0, 0.0
    single, knot = np.empty(steps, np.float32), np.empty(steps, np.float32)
    for row in range(rows):
        if count[row] != known:
            known, reach = count[row], _reach(count[row])
            _fill_levels(levels, reach)
        _find_knots(anomalies[row], table[row], single, knot)
        for step in range(steps):
            k = uint64(np.int32(knot[step]))
            left, right = table[row, k], table[row, k + uint64(1)]
            share = (anomalies[row, step] - left) / maximum(right - left, 1e-300)
            u[row, step] = levels[k] + minimum(maximum(share, 0.0), 1.0) * (levels[k + uint64(1)] - levels[k])

        first, last, outside = table[row, 0], table[row, KNOTS - 1], 0
        for step in range(steps):
            beyond[row, step] = np.int8(anomalies[row, step] > last) - np.int8(anomalies[row, step] < first)
            outside += beyond[row, step] != 0
        (lower, upper), step = _tail_slopes(table, row, reach), 0
        for _ in range(outside):
            while not beyond[row, uint64(step)]:
                step += 1
            z = far[row, step]
            score = where(
                beyond[row, step] > 0, max(z - last, 0.0) / upper + reach, min(z - first, 0.0) / lower - reach
            )
            held = minimum(maximum(score, -LARGEST_SCORE), LARGEST_SCORE)
            u[row, step], excess[row, step] = normal_cdf(held), score - held
            step += 1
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
